/* Columns of 64-bit integers, packed into as few bits as their steps need. docs/formats.md gives
 * the bytes. */
#ifndef GW_COLUMN_NUMBERS_H
#define GW_COLUMN_NUMBERS_H

#include "base/varint.h"

/* A run is one feature's versions, whose values tend to follow from each other. None is empty. */
typedef struct {
    const uint32_t *starts; /* Where each begins, and then where the last ends. */
    size_t count;
} gw_runs;

static inline size_t gw_runs_rows(gw_runs runs)
{
    return runs.starts[runs.count];
}

/* Numbers are read eight at a time, so this many bytes after them must be readable, and an array
 * that takes them needs this many more. */
enum { GW_NUMBER_SLACK = 16 };

/* What suited a column's last blocks, which is tried first on the next. Zero at first. */
typedef struct {
    int order, blocks_to_trial;
} gw_number_habit;

/* A failure of `scratch` is passed on to `out`. */
void gw_numbers_add(gw_buffer *out, const int64_t *numbers, gw_runs runs, gw_number_habit *habit,
                    gw_buffer *scratch);

/* `scratch` has room for two numbers a run, and the slack. */
void gw_numbers_take(gw_unread *in, int64_t *numbers, gw_runs runs, int64_t *scratch);

/* The same for numbers that do not follow from each other. Adding spoils them. */
void gw_unrelated_numbers_add(gw_buffer *out, int64_t *numbers, size_t count);
void gw_unrelated_numbers_take(gw_unread *in, int64_t *numbers, size_t count);

#endif
