/* The inside of a run. It feeds the engine from the history (past.c) and then from the logs
 * (present.c), both through one merge by time of arrival, so that both give the same events. */
#ifndef GW_FENCE_RUN_H
#define GW_FENCE_RUN_H

#include "fence/backfill.h"
#include "fence/engine.h"
#include "segments/lock.h"
#include "store/feed.h"
#include "store/view.h"

#include <geowake/writer.h>

/* One of the two types. */
typedef struct {
    gw_fence_run *run;
    gw_fence_side side;
    gw_type *type; /* May be a layer. NULL for the fences of proximity. */
    gw_decoder decoder;
    gw_positions done; /* Where the live run has got to, or will begin. */
    int64_t read_ms;   /* The history has been read up to this time. */
    gw_feed feed;
    gw_positions ends; /* Of this round. */
    bool has_keeper;
} gw_fence_input;

/* Where events go. */
typedef struct {
    gw_schema *schema;
    gw_buffer packed;
    gw_feature feature;
    gw_writer *writer;
    gw_buffer label;
    gw_view *written; /* The events of earlier runs, until this one has caught up. */
    size_t lookups;
} gw_fence_outlet;

/* The saved place. */
typedef struct {
    gw_file_path path; /* Empty if the run saves nothing. */
    gw_lock lock;
    uint64_t steps, events; /* At the last save. */
    int64_t saved_at_ms, cost_ms;
    bool is_urgent; /* The file may hold what has been erased since. */
} gw_fence_bookmark;

struct gw_fence_run {
    gw_fence_options options; /* Without its pointers to times and text. */
    int64_t from_ms, to_ms;   /* Events detected outside these are dropped. */
    enum { GW_RUN_PAST, GW_RUN_PRESENT, GW_RUN_ENDED } phase;
    bool has_begun;
    gw_error failure;
    gw_fence_counts counts;
    uint64_t steps; /* Records applied. */

    gw_fence_engine *engine;
    gw_fence_input inputs[GW_SIDES];
    gw_merge merge;
    gw_backfill backfill;
    gw_lens lens;          /* On the features. */
    int64_t clock_ms;      /* The latest arrival applied. */
    int64_t read_until_ms; /* Where the past ends: no timer fires later than what has been read. */
    gw_basis basis;

    gw_view *fences; /* Moved by hand, so that edits fall between the right fixes. */
    gw_listener listener;
    gw_fence_origin edit; /* The record that the view is being given. */

    /* A round reads both logs to their ends. */
    bool is_in_round, is_idle, is_cut_off;
    bool has_had_round;
    bool is_abreast;            /* What the logs held when the run began has been applied. */
    int64_t round_ms;           /* When it began. */
    int64_t newest_ms, safe_ms; /* The latest log time read; and that, before the round. */

    gw_fence_outlet outlet;
    gw_fence_bookmark bookmark;
};

static inline gw_type *gw_run_features(const gw_fence_run *run)
{
    return run->inputs[GW_OF_FEATURES].type;
}

/* run.c */

/* The events rest on this too. */
void gw_run_rest_on(const gw_fence_input *input, gw_basis basis);

/* inputs.c */

/* Gives the paused engine the state of one side at a moment. If that is the present, `done` is set
 * to where it ends. */
gw_status gw_run_load(gw_fence_run *run, gw_fence_side side, const gw_moment *moment,
                      gw_error *err);

/* A gw_release_fn whose context is the run. */
gw_status gw_run_apply(gw_fence_side side, const gw_update *update, int64_t arrival_ms, void *ctx,
                       gw_error *err);

/* Lets time pass, for the features and the fences. */
gw_status gw_run_advance(gw_fence_run *run, int64_t arrival_ms, gw_error *err);

/* past.c */

gw_status gw_run_open_past(gw_fence_run *run, gw_error *err);
gw_status gw_run_poll_past(gw_fence_run *run, gw_error *err);

/* present.c */

/* From the inputs' `done` on. */
gw_status gw_run_open_present(gw_fence_run *run, gw_error *err);
gw_status gw_run_poll_present(gw_fence_run *run, int wait_ms, bool *caught_up, gw_error *err);
void gw_run_close_present(gw_fence_run *run);

/* outlet.c */

gw_status gw_run_open_outlet(gw_fence_run *run, const char *into, gw_error *err);

/* A gw_fence_event_fn whose context is the run. */
gw_status gw_run_emit(const gw_fence_event *event, void *ctx, gw_error *err);

/* Returns once the events so far are safe. */
gw_status gw_run_flush(gw_fence_run *run, gw_error *err);
void gw_run_close_outlet(gw_fence_run *run);

/* bookmark.c */

gw_status gw_run_claim(gw_fence_run *run, const char *name, gw_error *err);

/* Sets `counts.resumed` if there was a saved place. */
gw_status gw_run_restore(gw_fence_run *run, gw_error *err);

/* Flushes and saves. Unless `now`, only if there is news and it is not too soon. */
gw_status gw_run_save(gw_fence_run *run, bool now, gw_error *err);

#endif
