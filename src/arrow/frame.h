/* A table that is to be written: its batches, as rows for the survey and the mapping of `ingest`.
 */
#ifndef GW_ARROW_FRAME_H
#define GW_ARROW_FRAME_H

#include "format/arrow_column.h"
#include "ingest/loader.h"

typedef struct {
    gw_arrow_column source;
    int column; /* Among the job's, or GW_NO_COLUMN. */
    gw_crs crs; /* Of a geometry, if its metadata says; otherwise it has no name. */
} gw_frame_column;

typedef struct {
    gw_arena *arena;
    struct ArrowSchema schema;
    struct ArrowArray *batches;
    size_t batch_count, batch_capacity;
    uint64_t row_count;
    gw_frame_column *columns;
    size_t column_count;
    gw_loader *job;
} gw_frame;

/* Reads the whole stream. Free the frame after a failure too. */
gw_status gw_frame_read(struct ArrowArrayStream *stream, gw_frame *frame, gw_error *err);
void gw_frame_free(gw_frame *frame);

/* survey.c: opens and names the columns, and tells its survey their types and what bears on roles.
 */
gw_status gw_frame_survey(gw_frame *frame, gw_error *err);

/* A place in a frame. Start with zero. */
typedef struct {
    size_t batch;
    int64_t row;
    uint64_t number; /* In the whole frame, from 1; 0 before the first row. */
} gw_frame_row;

/* These two need no `job`, but columns whose `source` is open. The first is false at the end. */
bool gw_frame_advance(const gw_frame *frame, gw_frame_row *row);
gw_status gw_frame_cell(const gw_frame *frame, const gw_frame_column *column,
                        const gw_frame_row *row, gw_arena *arena, gw_value *value, gw_error *err);

/* Moves to the next row, and drops the values of the last. False at the end. */
bool gw_frame_next(gw_frame *frame, gw_frame_row *row);

gw_status gw_frame_value(gw_frame *frame, const gw_frame_column *column, const gw_frame_row *row,
                         gw_value *value, gw_error *err);

/* Puts the row, and the column unless it is NULL, before the message. Returns `status`. */
gw_status gw_frame_blame(const gw_frame_row *row, const char *column, gw_status status,
                         gw_error *err);

#endif
