/* The streams of each share that has any. Thread-safe. */
#ifndef GW_HTTP_STREAM_TABLE_H
#define GW_HTTP_STREAM_TABLE_H

#include "http/streams/stream.h"

typedef struct gw_stream_table gw_stream_table;

/* NULL if memory has run out. */
gw_stream_table *gw_stream_table_new(void);

/* Close every stream first. */
void gw_stream_table_free(gw_stream_table *table);

gw_status gw_stream_table_open(gw_stream_table *table, gw_share *share,
                               const gw_stream_order *order, gw_stream **stream, gw_error *err);

/* Ends the threads of shares that follow nothing. */
void gw_stream_table_tend(gw_stream_table *table);

gw_stream_counts gw_stream_table_count(gw_stream_table *table);

#endif
