/* Server-sent events of live views: a snapshot of what a query matches, then each change to it.
 * docs/streams.md gives the events. Thread-safe, but for one stream at a time. */
#ifndef GW_HTTP_STREAM_H
#define GW_HTTP_STREAM_H

#include "base/buffer.h"
#include "http/shares.h"

#include <geowake/query.h>

typedef struct gw_streams gw_streams;
typedef struct gw_stream gw_stream;

typedef struct {
    int64_t heartbeat_ms;
    int64_t linger_ms;        /* For how long a filter is followed after its last stream. */
    size_t lingering;         /* How many filters are. */
    int64_t snapshot_ms;      /* For a client to read one snapshot. */
    size_t snapshot_features; /* Held by all the large snapshots. One more waits its turn. */
    int64_t filter_debt_ms;   /* What a filter may take beyond half of all the time. */
    size_t journal_bytes;     /* Of the events kept for all streams. */
    size_t inbox_bytes;       /* Of one view's changes that the filters have yet to see. */
} gw_stream_limits;

extern const gw_stream_limits gw_default_stream_limits;

/* The streams of one share, with a thread of their own while they follow anything. The limits on
 * memory are lower where the share's allowance is. */
gw_status gw_streams_new(const gw_stream_limits *limits, gw_share *share, gw_streams **streams,
                         gw_error *err);

/* Close every stream first. */
void gw_streams_free(gw_streams *streams);

typedef struct {
    size_t streams, filters, journal_bytes;
    uint64_t events;  /* Encoded, each once for all who take it in the same form. */
    uint64_t resyncs; /* Snapshots sent because events were lost. */
} gw_stream_counts;

/* Adds its counts to `sum`. */
void gw_streams_count(gw_streams *streams, gw_stream_counts *sum);

/* Whoever the stream is for. Each call may come on any thread. */
typedef struct {
    void (*wake)(void *ctx); /* There may be something to pull. It must not wait. */
    /* Between these two, keep the order's view and all that it points to. */
    void (*hold)(void *ctx);
    void (*release)(void *ctx);
    void *ctx;
} gw_stream_client;

/* It must last until the stream is closed. */
typedef struct {
    gw_view *view;
    gw_query query;            /* With no order and no limit. */
    const char *columns, *crs; /* As in gw_output_options. */
    bool is_north_first;       /* In the events. */
    const char *key;           /* Equal only for orders that ask the same. */
    const char *last_event_id; /* NULL unless the client resumes. */
    gw_stream_client client;
} gw_stream_order;

gw_status gw_stream_open(gw_streams *streams, const gw_stream_order *order, gw_stream **stream,
                         gw_error *err);

/* The rest take a gw_stream, and are those of a gw_http_feed. */

/* Appends a bounded piece of what is ready, and returns soon. False once the stream has ended. */
bool gw_stream_pull(void *ctx, gw_buffer *out);

/* Whether the next pull is part of a snapshot, and so may take milliseconds. */
bool gw_stream_is_slow(void *ctx);

void gw_stream_close(void *ctx);

#endif
