/* Puts what a feed reads from Kafka into this machine's history. */
#ifndef GW_STORE_COPIER_H
#define GW_STORE_COPIER_H

#include "segments/appender.h"
#include "store/store.h"

/* Set the first two, and leave the rest zero. With no type it does nothing. */
typedef struct {
    gw_type *type;
    /* For a live view, which must not depend on the history. A failure to write is then only a
     * notice: the feed's records are left out until a second reader has filled the gap.
     * Otherwise the feed must start where the history ends. */
    bool fills_gaps;
    gw_appender *appender;
    struct gw_filler *filler;
    bool has_gap, has_failed;
    int64_t retry_at_ms, pause_ms;
} gw_copier;

/* Call before each read, with the feed's positions. Sets `busy` if it has more to do at once. */
gw_status gw_copier_prepare(gw_copier *copier, const gw_positions *positions, bool *busy,
                            gw_error *err);

/* The records that follow `positions`; also if there are none. */
gw_status gw_copier_add(gw_copier *copier, const gw_positions *positions, const gw_record *records,
                        size_t count, int64_t min_time_ms, gw_error *err);

gw_status gw_copier_flush(gw_copier *copier, gw_error *err);

/* Stores what it has, and starts afresh at the next read: the feed is about to move. */
gw_status gw_copier_restart(gw_copier *copier, gw_error *err);
void gw_copier_close(gw_copier *copier);

#endif
