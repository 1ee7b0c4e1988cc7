/* A store with one type of points, and clients that read its streams as a browser would. */
#ifndef TESTS_STREAMS_READER_H
#define TESTS_STREAMS_READER_H

#include "http/streams/stream.h"
#include "support/stores.h"

enum { IDS = 6000 };

typedef struct {
    gw_store *store;
    gw_type *type;
    gw_writer *writer;
    gw_view *view;
    gw_streams *streams;
} stage;

/* The type has a Long `v` and a point. Ids are numbers below IDS. */
stage open_stage(const gw_stream_limits *limits, int64_t expiry_ms);

/* Also checks that all that was held has been released. */
void close_stage(stage *s);

gw_stream_counts counts_of(const stage *s);

void put(stage *s, int id, int64_t v, double x, double y);

/* Waits until the view has all that was written. */
void settle(stage *s);

typedef struct {
    gw_stream *stream;
    gw_stream_order order;
    _Atomic bool is_woken;
    bool has_ended, is_ready;
    char last_id[64], resumed_id[64];
    int snapshots, heartbeats;
    int64_t shown[IDS];   /* The `v` of each feature that it holds; otherwise 0. */
    int64_t latest[IDS];  /* The last `v` that it heard. */
    gw_buffer transcript; /* `change:7 remove:7:delete `, without a snapshot's features. */
} reader;

/* `filter` may be NULL. It lasts until the test ends. */
reader *open_reader(stage *s, const char *filter);

/* Connects again, with the last id. */
void resume(stage *s, reader *r);
void hang_up(reader *r);

/* Takes one piece, unless the stream is waiting to be woken. It checks that no feature goes back
 * in time, is heard twice, or is removed without having been there. */
void read_piece(reader *r);

/* Reads until the transcript ends with `words`, then gives it and starts another. */
const char *read_until(reader *r, const char *words);

/* Reads until it holds what a query gives. */
void read_until_current(stage *s, reader *r);

#endif
