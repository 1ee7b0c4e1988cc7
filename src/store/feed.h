/* A type's updates from given positions on. What it reads from Kafka, it also puts in the history.
 */
#ifndef GW_STORE_FEED_H
#define GW_STORE_FEED_H

#include "history/window.h"
#include "segments/appender.h"
#include "store/store.h"

/* Set the first three, and `positions`; leave the rest zero. */
typedef struct {
    gw_type *type;
    gw_decoder *decoder;
    bool keeps_history;
    gw_positions positions; /* Past all that has been handed on. */
    gw_consumer *consumer;
    int partitions; /* That the consumer reads. */
    gw_appender *copies;
} gw_feed;

/* Hands on what has come, or waits up to `timeout_ms` for it. Sets `idle` if nothing came. */
gw_status gw_feed_poll(gw_feed *feed, int timeout_ms, gw_update_sink sink, bool *idle,
                       gw_error *err);

/* Waits until the history has all that was handed on. */
gw_status gw_feed_flush(gw_feed *feed, gw_error *err);

void gw_feed_close(gw_feed *feed);

#endif
