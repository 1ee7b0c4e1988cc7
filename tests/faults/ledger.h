/* The records that the tests write, and what their writers were told. The ledger is in shared
 * memory, so it outlives a writer that is killed.
 *
 * Each lane has its own ids, and one writer at a time. Its records are numbered from 0, and take
 * the ids in turn. A few are deletes, and some changes come late. */
#ifndef TESTS_FAULTS_LEDGER_H
#define TESTS_FAULTS_LEDGER_H

#include "faults/children.h"

#define FLEET "fleet"

enum { LANES = 3, IDS = 40, LANE_CAPACITY = 1 << 20, PARTITIONS = 3, ROUND = 100 };

typedef enum { UNKNOWN, STORED, REFUSED } fate;

typedef struct {
    int64_t written_ms, time_ms;
    bool is_delete;
    _Atomic fate fate;
} ledger_line;

typedef struct {
    _Atomic int taken;
    _Atomic int settled; /* The writer will hear no more of the lines before this. */
    ledger_line lines[LANE_CAPACITY];
} ledger_lane;

extern ledger_lane *ledger; /* One for each lane. */

/* Makes a new store with the type FLEET in tiny slabs, and an empty ledger. */
void start_fleet(bool kafka, int64_t retention_ms);

/* Opens a store, with notices kept, and FLEET in it. Children may call it. */
gw_type *open_fleet(const char *machine);
void close_fleet(gw_type *fleet);

/* Enters the lane's next record in the ledger, and gives its number. */
int enter_line(int lane);
gw_status write_line(gw_writer *writer, int lane, int number);

/* Writes the lane's next ROUND records, flushes, and enters their fates. */
gw_status write_round(gw_type *fleet, gw_writer *writer, int lane);

/* The same, so many times, with a writer of its own. */
gw_status write_rounds(gw_type *fleet, int lane, int rounds);

/* How many records have been written, in all lanes. */
int64_t records_written(void);

/* How many offsets this machine's history has. Fetches nothing. */
int64_t offsets_held(gw_type *type);

gw_view *open_live(gw_type *type, const gw_live_options *options);

/* One pass of indexing, merging and pruning, whatever it costs. */
gw_status tidy(gw_type *fleet);

/* The line that a change was written from. False if it is none, to the last bit. */
bool identify(const gw_feature *feature, int *lane, int *number);

/* False if it is no id of the fleet. */
bool parse_id(const char *id, int *lane, int *index);

#endif
