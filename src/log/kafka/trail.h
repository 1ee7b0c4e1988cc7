/* What a group remembers of a partition in place of a history: prints of a few records, ever
 * sparser into the past. They show whether Kafka has lost what was read, and from about where. */
#ifndef GW_LOG_KAFKA_TRAIL_H
#define GW_LOG_KAFKA_TRAIL_H

#include "log/log.h"

enum {
    GW_TRAIL_LEVELS = 7,
    GW_TRAIL_MARKS = 2 * GW_TRAIL_LEVELS,
    GW_TRAIL_TEXT_SIZE = (3 + GW_TRAIL_MARKS) * 17 + 1
};

/* Zero is empty. */
typedef struct {
    gw_position read;               /* Its offset follows the last record that was passed. */
    uint64_t marks[GW_TRAIL_MARKS]; /* Where the last two spans of 8, 64, 512... offsets begin. */
} gw_trail;

/* Only a record after which the reader can stop needs `is_last`. */
void gw_trail_pass(gw_trail *trail, const gw_record *record, bool is_last);

/* Of a reader at `offset`. The text of another offset, as a mirror of the cluster may have copied
 * it, gives an empty trail. */
void gw_trail_write(const gw_trail *trail, int64_t offset, char text[GW_TRAIL_TEXT_SIZE]);
gw_trail gw_trail_parse(const char *text, int64_t offset);

/* Starts each empty trail with the records just before its position. */
gw_status gw_trails_begin(gw_trail *trails, gw_log *log, const char *topic,
                          const gw_positions *positions, const gw_positions *ends, gw_error *err);

/* Moves `offset` back to just after the latest mark that the partition still holds, or else to 0.
 * The trail then ends there. */
gw_status gw_trail_retrace(gw_trail *trail, gw_log *log, const char *topic, int partition,
                           int64_t end, int64_t *offset, gw_error *err);

#endif
