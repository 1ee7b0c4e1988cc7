/* The inside of a view. One thread at a time moves it: a live view's own, or else the one that
 * holds `moving`. */
#ifndef GW_STORE_VIEW_H
#define GW_STORE_VIEW_H

#include "history/snapshot.h"
#include "store/catch_up.h"
#include "store/listeners.h"
#include "store/matching.h"
#include "store/store.h"
#include "store/uncovered.h"
#include "store/visibility.h"

#include <geowake/query.h>

typedef struct gw_live gw_live;
typedef struct gw_stepper gw_stepper;

struct gw_view {
    gw_type *type; /* Never a layer: that is the visibility filter's type. */
    gw_state *state;
    gw_listeners listeners;
    const gw_schema *_Atomic schema;
    gw_schema *schema_with_log_time; /* Of a replay by log time. */
    bool can_step;
    gw_live *_Atomic live;
    _Atomic size_t unread; /* About how many features `partial` stands for; 0 once it has gone. */
    /* Nothing written before this is unread. It is the view's present: features expire by it. */
    _Atomic int64_t read_until_ms;
    _Atomic bool is_stale;             /* Of a replay. A live view goes by `read_until_ms`. */
    _Atomic int64_t gone_before_ms;    /* 0 unless it is partial. */
    _Atomic int64_t thinned_before_ms; /* 0 unless its moment is in a thinned span. */
    _Atomic int64_t grown; /* Bytes of blocks and tree that tasks' selections have added. */

    pthread_mutex_t moving;
    gw_decoder decoder;
    gw_visibility visibility;
    gw_tally tally;
    gw_moment moment;
    int64_t read_behind_ms; /* Or the type's expiry; 0 for neither. */
    gw_snapshot *partial;
    gw_stepper *stepper;
    gw_uncovered uncovered; /* By the erasures that gw_view_advance has applied. */
    bool is_heard;          /* Listeners are told of what gw_view_load reads. */

    pthread_mutex_t mutex; /* Guards the rest. */
    gw_view_info info;
    gw_error failure;
};

/* An empty view, aimed at the present. */
gw_status gw_view_new(gw_type *type, bool reports, gw_view **view, gw_error *err);

/* The same, after gw_type_catch_up. */
gw_status gw_view_new_caught_up(gw_type *type, bool reports, int64_t needed_ms, gw_catch_up *caught,
                                gw_view **view, gw_error *err);

/* Reads the history into the view, which is at its `moment`. Unless `whole`, blocks are left until
 * a selection needs them. `ends` may be NULL. */
gw_status gw_view_load(gw_view *view, bool whole, gw_positions *ends, gw_error *err);

/* Another view of the same type, with all that the log now holds. Close it after a failure too. */
gw_status gw_view_open_present(gw_view *view, bool is_limited, gw_positions *ends,
                               gw_view **present, gw_error *err);

/* gw_state_select, after reading what is still on disk. */
gw_status gw_view_select(gw_view *view, const gw_probe *probe, gw_selection *selection,
                         gw_error *err);

/* The same, but where a replay would have to load its whole state, `matching` may instead visit
 * the features that it lacks in the history's columns. It is opened and closed here. */
gw_status gw_view_select_beside(gw_view *view, const gw_probe *probe, gw_matching *matching,
                                gw_selection *selection, gw_error *err);

/* As gw_view_query, but `visit_block` may first get some of the matches. It must not wait for
 * anyone, as the view is then locked. */
gw_status gw_view_scan(gw_view *view, const gw_query *query, gw_cells_fn *visit_block,
                       gw_feature_fn visit, void *ctx, gw_error *err);

/* Gives the view the schema that goes with its decoder's. */
gw_status gw_view_focus(gw_view *view, gw_error *err);

/* Applies updates as the visibility filter shows them, and tells the listeners if `heard`. */
gw_status gw_view_apply(gw_view *view, const gw_update *updates, size_t count, bool heard,
                        gw_error *err);

/* Applies updates that come in order, with the notice for each clear that `clears` sees finish.
 * Only those at or after `heard_from` are heard; it may be NULL. */
gw_status gw_view_advance(gw_view *view, const gw_update *updates, size_t count, gw_tally *clears,
                          const gw_positions *heard_from, gw_error *err);

gw_status gw_view_expire(gw_view *view, int64_t now_ms, bool heard, gw_error *err);

/* The features that were written before that time are heard to expire. */
gw_status gw_view_prune(gw_view *view, int64_t log_time_ms, gw_error *err);

/* Takes over the features that `probe` finds in `other`, unless they lie at or after `until`. */
gw_status gw_view_adopt(gw_view *view, gw_view *other, const gw_probe *probe,
                        const gw_positions *until, bool heard, gw_error *err);

/* Makes the tally what gw_view_describe gives. */
void gw_view_publish(gw_view *view);

/* The view rests on that catch-up. */
void gw_view_rest_on(gw_view *view, const gw_catch_up *caught);

/* Gives the view the moment of its present, for gw_view_load. */
void gw_view_aim_at_present(gw_view *view);

/* Follows the log from `positions` on, which is where the view's state is. */
gw_status gw_live_resume(gw_view *view, const gw_positions *positions, gw_error *err);
void gw_live_stop(gw_live *live);
void gw_stepper_free(gw_stepper *stepper);

static inline int64_t gw_oldest_at(int64_t time_ms, int64_t read_behind_ms)
{
    int64_t oldest_ms;
    return read_behind_ms == 0 || __builtin_sub_overflow(time_ms, read_behind_ms, &oldest_ms)
               ? INT64_MIN
               : oldest_ms;
}

#endif
