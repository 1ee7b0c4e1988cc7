/* A type's updates from given positions on. */
#ifndef GW_STORE_FEED_H
#define GW_STORE_FEED_H

#include "history/excerpt.h"
#include "log/horizon.h"
#include "store/copier.h"
#include "store/vanished.h"
#include "wire/transcoder.h"

/* Set the first three, and `positions`; leave the rest zero. */
typedef struct {
    gw_type *type;
    gw_decoder *decoder;
    gw_copier copier;
    gw_positions positions; /* Past all that has been handed on. */
    gw_state *state;        /* May be set: what the reader has made of all that. */
    gw_consumer *consumer;
    pthread_mutex_t waking; /* Held to change `consumer`, and by other threads to use it. */
    gw_transcoder transcoder;
    int partitions;        /* That the consumer reads. */
    bool outlasts_outages; /* May be set at any time: a log that is unavailable is tried again. */
    int64_t retry_at_ms;   /* 0 unless it is. */
    int branchings;        /* Of the type, that it has followed. */
    bool is_adrift;        /* The topic no longer holds what it has read. */
    bool has_met_thinning;
    int64_t newest_ms;       /* The latest log time that has been read. */
    bool keeps_dates;        /* The history does: it is the clocks that have gone back. */
    const gw_record *unread; /* What is left of the consumer's last poll. */
    size_t unread_count;
    bool has_sought_deletes; /* For the first of those. */
    gw_vanished vanished;
    gw_record *branched; /* Records with their offsets on the reader's branches. */
    size_t branched_capacity;

    /* Once it is watched. */
    gw_type *watched;
    bool keeps_history;
    gw_horizon *horizon;
    int64_t read_until_ms; /* Nothing written before this is unread. 0 while that is not known. */
} gw_feed;

/* For a reader that stays. Its polls then keep `read_until_ms`, and fail once `type`, which may be
 * a layer over the feed's, is dropped or its topic is spoilt. `is_close` is as for gw_horizon_open.
 * Unwatch it after a failure too. */
gw_status gw_feed_watch(gw_feed *feed, gw_type *type, bool keeps_history, bool is_close,
                        gw_error *err);
void gw_feed_unwatch(gw_feed *feed);

/* Hands on what has come, or waits up to `timeout_ms` for it. Sets `idle` if nothing came. */
gw_status gw_feed_poll(gw_feed *feed, int timeout_ms, gw_update_sink sink, bool *idle,
                       gw_error *err);

/* From any thread: ends the wait of a poll of the embedded log. */
void gw_feed_wake(gw_feed *feed);

void gw_feed_close(gw_feed *feed);

#endif
