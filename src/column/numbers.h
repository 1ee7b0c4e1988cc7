/* Columns of 64-bit integers, as the steps within their runs if those are smaller. */
#ifndef GW_COLUMN_NUMBERS_H
#define GW_COLUMN_NUMBERS_H

#include "column/bits.h"

/* A run is one feature's versions, whose values tend to follow from each other. None is empty. */
typedef struct {
    const uint32_t *starts; /* Where each begins, and then where the last ends. */
    size_t count;
    /* If set, a reader fills in the rows of these runs alone. */
    const gw_range *wanted;
    size_t wanted_count;
} gw_runs;

static inline size_t gw_wanted_count(gw_runs runs)
{
    return runs.wanted ? runs.wanted_count : 1;
}

static inline gw_range gw_wanted_runs(gw_runs runs, size_t i)
{
    return runs.wanted ? runs.wanted[i] : (gw_range){0, (uint32_t)runs.count};
}

static inline gw_range gw_wanted_rows(gw_runs runs, size_t i)
{
    const gw_range wanted = gw_wanted_runs(runs, i);
    return (gw_range){runs.starts[wanted.first], runs.starts[wanted.end]};
}

static inline size_t gw_runs_rows(gw_runs runs)
{
    return runs.starts[runs.count];
}

/* What suited a column's last blocks, which is tried first on the next. Zero at first. */
typedef struct {
    int way, blocks_to_trial;
} gw_number_habit;

/* A failure of `scratch` is passed on to `out`. */
void gw_numbers_add(gw_buffer *out, const int64_t *numbers, gw_runs runs, gw_number_habit *habit,
                    gw_buffer *scratch);

/* Fails only for lack of memory: bytes that make no sense set `in->failed`. */
gw_status gw_numbers_take(gw_unread *in, int64_t *numbers, gw_runs runs, gw_buffer *scratch,
                          gw_error *err);

#endif
