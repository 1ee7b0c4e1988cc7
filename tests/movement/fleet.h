/* A seeded fleet in a `local` CRS, for live runs. It moves in milliseconds, so that a silence needs
 * no long wait. */
#ifndef TESTS_MOVEMENT_FLEET_H
#define TESTS_MOVEMENT_FLEET_H

#include "support/stores.h"

#include <geowake/movement.h>

enum { PERIOD_MS = 10, MOST_DELAY_MS = 40, MOST_REPORTS = 1024, KINDS = 5 };

#define EPOCH_MS INT64_C(1593475200000)

typedef struct {
    char id[8];
    int64_t time_ms, arrival_ms;
    gw_point point;
    bool is_valid; /* The others fail the filter `valid`, and take back the fix at their time. */
} report;

/* In order of arrival. */
typedef struct {
    report all[MOST_REPORTS];
    size_t count;
} fleet;

/* It has stops, spikes, silences, corrections, and fixes up to MOST_DELAY_MS out of order. */
const fleet *make_fleet(uint64_t seed, int vehicles, int fixes);

extern gw_store *store;
extern gw_type *vans, *yards;

/* Creates the types, and the zones of `yards`. */
void open_world(void);
void close_world(void);

/* Another type like `vans`, with three partitions. */
gw_type *create_boats(void);

void put_yard(const char *id, const char *wkt);
void put_reports_in(gw_type *type, const report *reports, size_t count, const char *label);
/* In `vans`. */
void put_reports(const report *reports, size_t count, const char *label);

/* Of the nth kind: its name, and options that suit the fleet, as `name=value name=value`. */
const char *kind_name(int nth);
const char *kind_options(int nth);

/* With those options and `more`. It lasts until the world is closed. */
gw_question *question_of(int nth, const char *more);

#endif
