/* If this machine's clock is ahead along with the broker's, a consumer believes them both. Once
 * they are right again, what was read meanwhile takes the time of the next record. */
#ifndef GW_STORE_REDATING_H
#define GW_STORE_REDATING_H

#include "store/copier.h"

typedef struct {
    int64_t newest_ms; /* The latest log time that has been read. */
    bool is_refused;   /* The history keeps its times: it is the clocks that have gone back. */
} gw_redating;

gw_redating gw_redating_from(const gw_positions *positions);

/* Looks at a poll of Kafka. True if it has dated the history and `positions` anew: those records
 * must then be read again. */
bool gw_redating_poll(gw_redating *redating, gw_type *type, gw_copier *copier,
                      gw_positions *positions, const gw_record *records, size_t count);

#endif
