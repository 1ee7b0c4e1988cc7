/* Movement over a span of the past. Its rows are those of a run over the whole history that meet
 * the span, so each feature is read from as far back, and as far on, as its own rows need. */
#ifndef GW_ANALYSIS_PAST_H
#define GW_ANALYSIS_PAST_H

#include "analysis/fixes.h"

typedef struct {
    gw_movement_options options;
    gw_fix_source sources[GW_FIX_SOURCES];
    const gw_text *ids; /* They come first, and are the only ones that seek encounters. */
    size_t id_count;
    gw_basis *basis;

    /* Takes the engine's rows, now and then and at the end. `done` is from 0 to 1. */
    gw_status (*take)(gw_movement *engine, double done, bool is_last, bool *goes_on, void *ctx,
                      gw_error *err);
    void *ctx;
} gw_past_run;

/* Fails with GW_ERR_GONE, before any row, if the span has a start and records of it are gone. */
gw_status gw_past_check(const gw_past_run *run, gw_error *err);

gw_status gw_past_read(const gw_past_run *run, gw_movement *engine, gw_error *err);

/* Each look beyond a span goes so many times farther than the one before. */
enum { GW_FIRST_LOOK_MS = 30 * 60 * 1000, GW_LOOK_GROWTH = 4 };

/* Lowers `first_ms` to the time of the query's first version. */
gw_status gw_past_find_first(gw_type *type, gw_history_query query, int64_t *first_ms,
                             gw_error *err);

#endif
