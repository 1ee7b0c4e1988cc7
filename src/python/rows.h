/* Rows of values, into tables and out of Arrow streams. None of this needs the GIL. */
#ifndef GW_PYTHON_ROWS_H
#define GW_PYTHON_ROWS_H

#include "arrow/frame.h"

/* A table of rows that are no features, and so have no id. */
typedef struct {
    gw_schema *schema;
    gw_table *table; /* Whoever takes it leaves NULL. */
    gw_arena *arena;
} native_results;

/* Free the results after a failure too. */
gw_status native_results_open(const char *spec, native_results *results, gw_error *err);
void native_results_free(native_results *results);

/* One value for each column. Bytes of a string that are not UTF-8 become `?`. */
gw_status native_results_add(native_results *results, gw_value *values, gw_error *err);

/* Reads a stream's rows in order. */
typedef struct {
    gw_frame frame;
    gw_frame_row row;
    gw_arena *arena; /* For the row at hand. */
} native_reader;

/* Free the reader after a failure too. */
gw_status native_reader_open(struct ArrowArrayStream *stream, native_reader *reader, gw_error *err);
void native_reader_free(native_reader *reader);

/* Drops the values of the last row. False at the end. */
bool native_reader_next(native_reader *reader);

gw_status native_reader_value(native_reader *reader, size_t column, gw_value *value, gw_error *err);

#endif
