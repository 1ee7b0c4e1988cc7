/* A table that is to be written: its batches, and what each of its columns is for. */
#ifndef GW_ARROW_FRAME_H
#define GW_ARROW_FRAME_H

#include "arrow/column.h"
#include "base/error.h"

typedef struct {
    gw_arrow_column source;
    const char *attribute; /* NULL if the column only gives the id or a coordinate. */
    bool is_geometry;
    bool is_blank;         /* It has no value that tells its type. */
    bool starts_with_time; /* Its first value is a time, or can be read as one. */
    gw_crs crs;            /* Of a geometry, if anything says; otherwise it has no name. */
    int index;             /* Of its attribute in the schema. */
} gw_frame_column;

typedef struct {
    const gw_arrow_options *options;
    gw_notifier notifier;
    gw_arena *arena, *row_arena;
    struct ArrowSchema schema;
    struct ArrowArray *batches;
    size_t batch_count, batch_capacity;
    /* A longitude stands for the point that it makes with `lat`. */
    gw_frame_column *columns, *id, *time, *geometry, *lat;
    size_t column_count;
    size_t largest_size; /* Of the rows that have been checked: encoded, with the id. */
    uint64_t largest_number;
} gw_frame;

/* Reads the whole stream. Free the frame after a failure too. */
gw_status gw_frame_read(struct ArrowArrayStream *stream, const gw_arrow_options *options,
                        gw_frame *frame, gw_error *err);
void gw_frame_free(gw_frame *frame);

/* Chooses the id, time and geometry, and names the attributes. `schema` is NULL for a new type. */
gw_status gw_frame_assign(gw_frame *frame, const gw_schema *schema, gw_error *err);

/* A place in a frame. Start with zero. */
typedef struct {
    size_t batch;
    int64_t row;
    uint64_t number; /* In the whole frame, from 1; 0 before the first row. */
} gw_frame_row;

/* Moves to the next row, and drops the values of the last. False at the end. */
bool gw_frame_next(gw_frame *frame, gw_frame_row *row);

gw_status gw_frame_value(gw_frame *frame, const gw_frame_column *column, const gw_frame_row *row,
                         gw_value *value, gw_error *err);

/* Puts the row, and the column unless it is NULL, before the message. Returns `status`. */
gw_status gw_frame_blame(const gw_frame_row *row, const gw_frame_column *column, gw_status status,
                         gw_error *err);

#endif
