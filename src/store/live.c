/* The thread that keeps a view up with the log. */
#include "base/clock.h"
#include "history/pruning.h"
#include "store/catch_up.h"
#include "store/feed.h"
#include "store/view.h"
#include "wire/branch.h"

#include <stdatomic.h>
#include <stdlib.h>

/* How late an expiry is told, and how long closing waits, at most. */
enum { POLL_MS = 20 };
/* After so many empty polls, one that can be woken and has nothing to expire waits longer. */
enum { POLLS_BEFORE_DOZING = 5, DOZE_MS = 500 };
enum { RETRY_MS = 1000, PRUNING_CHECK_MS = 1000 };

struct gw_live {
    gw_view *view;
    pthread_t thread;
    bool has_thread, all_events;
    _Atomic bool closing;

    /* The thread's own. */
    enum { FROM_HISTORY, FROM_START, FROM_POSITIONS } origin;
    gw_feed feed;
    gw_positions heard_from;
    const gw_schema *applied; /* Whose expiry is in force. */
    bool lacks_versions;      /* It has let go of some that now count. The history has them. */
    int64_t expired_by_ms;    /* The present, when it last let features expire. */
    int64_t retry_at_ms;
    int64_t checks_pruning_at_ms, pruned_records;
    uint64_t empty_polls;

    /* Guarded by the view's mutex. */
    pthread_cond_t moved;
    bool is_loaded;
    uint32_t revision;
    uint64_t rounds;
    gw_positions reached, goal;
};

/* By event time, a change that was passed over as late shows once a sweep from before it comes. */
static bool uncovers_versions(const gw_view *view, const gw_update *updates, size_t count)
{
    const gw_schema *schema = view->decoder.schema;
    if (!gw_dialect_of(schema).clears_by_time || schema->time_index < 0 ||
        view->type->partitions < 2)
        return false;
    int64_t latest_ms = view->tally.log_time_ms;
    for (const gw_update *update = updates; update < updates + count; update++) {
        if (update->kind == GW_UPDATE_CLEAR && update->place.log_time_ms <= latest_ms) return true;
        if (update->place.log_time_ms > latest_ms) latest_ms = update->place.log_time_ms;
    }
    return false;
}

/* Any thread may move the view's present on. It goes back only with the clock. */
static void read_until(gw_view *view, int64_t time_ms)
{
    int64_t known_ms = view->read_until_ms;
    while (time_ms && (time_ms > known_ms || known_ms > gw_now_ms()) &&
           !atomic_compare_exchange_weak(&view->read_until_ms, &known_ms, time_ms))
        continue;
}

static gw_status expire(gw_live *live, gw_error *err)
{
    const bool heard = live->is_loaded || live->origin == FROM_POSITIONS;
    const int64_t present_ms = live->view->read_until_ms;
    /* A clock that was ahead has been put right. */
    live->lacks_versions |= live->view->read_behind_ms &&
                            gw_now_ms() < live->expired_by_ms - GW_CLOCK_TOLERANCE_MS &&
                            present_ms < live->expired_by_ms;
    live->expired_by_ms = present_ms;
    return gw_view_expire(live->view, present_ms, heard, err);
}

/* A feature that had run out is heard to expire before it comes back, however late that is read. */
static gw_status advance_expiring(gw_live *live, const gw_update *updates, size_t count,
                                  gw_error *err)
{
    gw_view *view = live->view;
    gw_status status = GW_OK;
    for (size_t first = 0, end = 0; status == GW_OK && first < count; first = end) {
        const gw_place *place = &updates[first].place;
        while (end < count &&
               (!live->is_loaded || updates[end].place.log_time_ms == place->log_time_ms))
            end++;
        read_until(view, gw_horizon_before(live->feed.horizon, place));
        status = expire(live, err);
        if (status == GW_OK)
            status = gw_view_advance(view, updates + first, end - first, &view->tally,
                                     &live->heard_from, err);
    }
    return status;
}

/* When a clock that was ahead is put right, the history dates its last records anew. The view
 * may have read them before. */
static gw_status follow_clock_back(gw_live *live, int64_t log_time_ms, gw_error *err)
{
    gw_view *view = live->view;
    const int64_t right_ms = view->tally.log_time_ms - GW_CLOCK_TOLERANCE_MS;
    if (log_time_ms >= right_ms || gw_now_ms() >= right_ms) return GW_OK;
    view->tally.log_time_ms = log_time_ms;
    return gw_state_redate(view->state, gw_now_ms() + GW_CLOCK_TOLERANCE_MS, log_time_ms, err);
}

static gw_status take(const gw_update *updates, size_t count, void *ctx, gw_error *err)
{
    gw_live *live = ctx;
    gw_view *view = live->view;
    if (live->closing) return gw_fail(err, GW_ERR_UNAVAILABLE, "the view is closing");
    view->listeners.progress++;
    live->lacks_versions |= uncovers_versions(view, updates, count);
    for (size_t i = 0; live->is_loaded && i < count; i++)
        if (updates[i].kind == GW_UPDATE_LOST)
            gw_notify(&view->type->store->notifier,
                      "%s: Kafka dropped records of partition %d before they were read; its "
                      "features are missing until they report again",
                      view->decoder.schema->name, updates[i].place.partition);
    const gw_status status = follow_clock_back(live, updates->place.log_time_ms, err);
    if (status != GW_OK) return status;
    return view->read_behind_ms
               ? advance_expiring(live, updates, count, err)
               : gw_view_advance(view, updates, count, &view->tally, &live->heard_from, err);
}

static bool is_limited(const gw_live *live, const gw_schema *schema)
{
    return schema->of_events && !live->all_events;
}

/* A longer expiry brings back features that the view had let go, and a new schema may make rejected
 * records readable. If they cannot be read now, the old schema stays in force until they can. */
static gw_status apply_schema(gw_live *live, gw_error *err)
{
    gw_view *view = live->view, *present = NULL;
    const gw_schema *schema = view->decoder.schema = gw_type_schema(view->type);
    const bool is_longer =
        view->read_behind_ms && (!schema->expiry_ms || schema->expiry_ms > view->read_behind_ms);
    live->lacks_versions |=
        gw_dialect_of(schema).is_transcoded && view->tally.rejected > 0 && schema != live->applied;
    const bool limited = is_limited(live, schema);
    const bool needs_history = is_longer || live->lacks_versions ||
                               (!limited && gw_state_whole_from(view->state) != INT64_MIN);
    if (needs_history && gw_ms_until(live->retry_at_ms) > 0) return GW_OK;
    gw_status status = gw_view_focus(view, err);
    if (status == GW_OK && needs_history)
        status = gw_view_open_present(view, limited, NULL, &present, err);
    if (status == GW_ERR_UNAVAILABLE || status == GW_ERR_IO) {
        live->retry_at_ms = gw_monotonic_ms() + RETRY_MS;
        return GW_OK;
    }
    live->applied = schema;
    live->empty_polls = 0;
    live->lacks_versions = false;
    view->read_behind_ms = schema->expiry_ms;
    gw_horizon_keep_close(live->feed.horizon, schema->expiry_ms != 0);
    if (status == GW_OK) status = gw_state_limit(view->state, limited, err);
    if (status == GW_OK) status = expire(live, err);
    if (status == GW_OK && present) {
        const bool heard = live->is_loaded || live->origin != FROM_HISTORY;
        status = gw_view_adopt(view, present, &(gw_probe){.all = true}, &live->feed.positions,
                               heard, err);
        gw_state_adopt_evictions(view->state, present->state);
        if (present->tally.rejected < view->tally.rejected)
            view->tally.rejected = present->tally.rejected;
        if (present->tally.log_time_ms - GW_CLOCK_TOLERANCE_MS > gw_now_ms())
            view->tally.log_time_ms = present->tally.log_time_ms;
    }
    gw_view_close(present);
    return status;
}

/* On a full disk the topic has to do. While neither can be read, those features are missing. */
static gw_status uncover(gw_live *live, gw_error *err)
{
    if (gw_ms_until(live->retry_at_ms) > 0) return GW_OK;
    const bool heard = live->is_loaded || live->origin != FROM_HISTORY;
    gw_view *view = live->view;
    const gw_positions *until = &live->feed.positions;
    gw_status status = live->feed.keeps_history
                           ? gw_view_uncover(view, GW_FROM_HISTORY, until, heard, err)
                           : GW_ERR_IO;
    if (status == GW_ERR_IO && view->type->store->log->is_remote)
        status = gw_view_uncover(view, GW_FROM_TOPIC, until, heard, err);
    if (status != GW_ERR_UNAVAILABLE && status != GW_ERR_IO) return status;
    live->retry_at_ms = gw_monotonic_ms() + RETRY_MS;
    return GW_OK;
}

/* Any process may prune the history. While that cannot be read, the events stay. */
static gw_status follow_pruning(gw_live *live, gw_error *err)
{
    if (!live->feed.keeps_history || gw_ms_until(live->checks_pruning_at_ms) > 0) return GW_OK;
    live->checks_pruning_at_ms = gw_monotonic_ms() + PRUNING_CHECK_MS;
    const gw_history *history = &live->view->type->history;
    gw_db *db = NULL;
    const gw_status status = gw_history_begin(history, &db, NULL);
    const int64_t records = status == GW_OK ? gw_db_fact(db, "pruned") : 0;
    const int64_t before_ms =
        status == GW_OK && records != live->pruned_records ? gw_pruned_wholly_before(db) : 0;
    if (gw_history_end(history, db, status, NULL) != GW_OK) return GW_OK;
    live->pruned_records = records;
    return before_ms ? gw_view_prune(live->view, before_ms, err) : GW_OK;
}

static int poll_ms(gw_live *live)
{
    gw_view *view = live->view;
    const bool dozes = live->empty_polls >= POLLS_BEFORE_DOZING &&
                       !view->type->store->log->is_remote &&
                       !(view->read_behind_ms && gw_state_count(view->state) > 0);
    return dozes ? DOZE_MS : POLL_MS;
}

static gw_status follow_once(gw_live *live, gw_error *err)
{
    gw_view *view = live->view;
    bool idle = false;
    gw_status status =
        live->applied != gw_type_schema(view->type) ? apply_schema(live, err) : GW_OK;
    if (status == GW_OK)
        status = gw_feed_poll(&live->feed, poll_ms(live), (gw_update_sink){take, live}, &idle, err);
    live->empty_polls = idle ? live->empty_polls + 1 : 0;
    if (status == GW_OK && live->lacks_versions && live->is_loaded)
        status = apply_schema(live, err);
    if (status == GW_OK && view->uncovered.ids.count > 0 && live->is_loaded)
        status = uncover(live, err);
    if (status == GW_OK && view->decoder.schema->of_events && live->is_loaded)
        status = follow_pruning(live, err);
    if (status != GW_OK) return status;
    read_until(view, live->feed.read_until_ms);
    return view->read_behind_ms ? expire(live, err) : GW_OK;
}

static void publish(gw_live *live, bool is_loaded)
{
    gw_view_publish(live->view);
    GW_LOCK_SCOPE(&live->view->mutex);
    gw_positions_extend(&live->reached, &live->feed.positions);
    if (!is_loaded) gw_positions_align(&live->goal, &live->reached);
    live->revision = live->applied ? live->applied->revision : 0;
    live->is_loaded = is_loaded;
    live->rounds++;
    pthread_cond_broadcast(&live->moved);
}

static gw_status is_pruned(gw_type *type, bool *pruned, gw_error *err)
{
    gw_db *db = NULL;
    const gw_status status = gw_history_begin(&type->history, &db, err);
    *pruned = status == GW_OK && gw_pruned_log_time(db) != 0;
    return gw_history_end(&type->history, db, status, err);
}

static gw_status load(gw_live *live, gw_error *err)
{
    gw_view *view = live->view;
    gw_type *type = view->type;
    gw_status status = GW_OK;
    /* With its start gone, the embedded log is heard as the features that it has left. */
    if (live->origin == FROM_START && !type->store->log->is_remote)
        status = is_pruned(type, &view->is_heard, err);
    /* On a full disk the history may not even open. The topic then has to do. */
    gw_positions ends;
    if (status == GW_OK && live->feed.keeps_history &&
        (live->origin == FROM_HISTORY || view->is_heard) &&
        !(type->store->log->is_remote && gw_history_ends(type, &ends, NULL) == GW_ERR_IO))
        status = gw_view_load(view, true, &live->feed.positions, err);
    const int64_t asked_ms = gw_now_ms();
    gw_log *log = type->store->log;
    gw_positions written;
    if (status == GW_OK)
        status =
            log->written_ends(log, gw_type_schema(type)->topic, log->timeout_ms, &written, err);
    if (status == GW_OK)
        status = gw_topic_ends(type, &live->feed.positions, log->timeout_ms, &ends, err);
    if (status != GW_OK) return status;
    if (live->origin == FROM_HISTORY && type->store->log->is_remote) live->heard_from = ends;
    pthread_mutex_lock(&view->mutex);
    live->goal = ends;
    pthread_mutex_unlock(&view->mutex);

    status = apply_schema(live, err);
    while (status == GW_OK && !live->closing &&
           !gw_positions_reached(&live->feed.positions, &ends)) {
        status = follow_once(live, err);
        gw_positions_align(&ends, &live->feed.positions);
        publish(live, false);
    }
    if (status == GW_OK && !live->closing)
        view->read_until_ms = gw_type_read_until(type, &live->feed.positions, &written, asked_ms);
    if (status == GW_OK && live->lacks_versions) status = apply_schema(live, err);
    if (status == GW_OK) status = uncover(live, err);
    type->erasures++;
    /* Packing the tree once is quicker than moving every old version through it. */
    return status == GW_OK ? gw_state_build_tree(view->state, err) : status;
}

static void *run(void *argument)
{
    gw_live *live = argument;
    gw_view *view = live->view;
    gw_error failure;
    gw_status status = load(live, &failure);
    live->feed.outlasts_outages = true;
    while (status == GW_OK && !live->closing) {
        publish(live, true);
        status = follow_once(live, &failure);
    }
    gw_feed_close(&live->feed);
    if (live->closing) return NULL;
    if (status == GW_ERR_NOT_FOUND) gw_type_check(view->visibility.type, &failure);
    pthread_mutex_lock(&view->mutex);
    view->failure = failure;
    pthread_cond_broadcast(&live->moved);
    pthread_mutex_unlock(&view->mutex);
    if (live->is_loaded) gw_listeners_tell_failed(&view->listeners, &failure);
    return NULL;
}

static bool has_reached(const gw_live *live, gw_positions *goal)
{
    gw_positions_align(goal, &live->reached);
    return gw_positions_reached(&live->reached, goal);
}

/* Waits for as long as the view makes progress. With `goal` NULL, until it is loaded. */
static gw_status await(gw_live *live, gw_positions *goal, uint32_t revision, gw_error *err)
{
    gw_view *view = live->view;
    const int64_t timeout_ms = view->type->store->log->timeout_ms;
    int64_t deadline = 0, left = 0;
    uint64_t calls = 0, rounds = 0;
    gw_status status = GW_OK;
    GW_LOCK_SCOPE(&view->mutex);
    while ((status = gw_error_copy(err, &view->failure)) == GW_OK &&
           !(live->is_loaded && live->revision >= revision && (!goal || has_reached(live, goal)))) {
        if (live->revision < revision) gw_feed_wake(&live->feed);
        /* Reading the history and packing the tree need no broker, and so no deadline. */
        const bool is_local =
            !goal && (live->goal.count == 0 || gw_positions_reached(&live->reached, &live->goal));
        /* Slow listeners within one round count as progress, but a busy partition beside one that
         * is stuck does not. */
        const int64_t now_left = gw_positions_short_of(&live->reached, goal ? goal : &live->goal);
        const bool is_telling = rounds == live->rounds && calls != view->listeners.progress;
        if (!deadline || is_local || is_telling || now_left != left)
            deadline = gw_monotonic_ms() + timeout_ms;
        left = now_left;
        calls = view->listeners.progress;
        rounds = live->rounds;
        if (gw_ms_until(deadline) == 0) {
            status =
                gw_type_fail_stalled(view->type, &live->reached, goal ? goal : &live->goal, err);
            break;
        }
        gw_cond_wait_until(&live->moved, &view->mutex, gw_monotonic_ms() + timeout_ms / 4 + 1);
    }
    return status;
}

/* `positions` is NULL for a view that is still empty. */
static gw_status start(gw_view *view, const gw_live_options *options, const gw_positions *positions,
                       gw_error *err)
{
    const bool keeps_history = !options->without_history || !view->type->store->log->is_remote;
    gw_live *live = calloc(1, sizeof *live);
    if (!live) return gw_fail_memory(err);
    live->view = view;
    live->origin = positions                    ? FROM_POSITIONS
                   : options->listen_from_start ? FROM_START
                                                : FROM_HISTORY;
    live->all_events = options->all_events;
    live->feed = (gw_feed){.type = view->type, .decoder = &view->decoder, .state = view->state};
    if (keeps_history && view->type->store->log->is_remote)
        live->feed.copier = (gw_copier){.type = view->type, .fills_gaps = true};
    if (positions) live->feed.positions = *positions;
    gw_cond_init(&live->moved);
    view->live = live;
    const gw_schema *schema = gw_type_schema(view->type);
    gw_status status = gw_feed_watch(&live->feed, view->visibility.type, keeps_history,
                                     schema->expiry_ms != 0, err);
    if (status == GW_OK) status = gw_state_limit(view->state, is_limited(live, schema), err);
    if (status != GW_OK) return status;
    live->has_thread = gw_thread_start(&live->thread, run, live);
    return live->has_thread ? await(live, NULL, 0, err)
                            : gw_fail(err, GW_ERR_NOMEM, "cannot start a thread");
}

gw_status gw_live_resume(gw_view *view, const gw_positions *positions, gw_error *err)
{
    return start(view, &(gw_live_options){0}, positions, err);
}

gw_status gw_view_open_live(gw_type *type, const gw_live_options *options, gw_view **view,
                            gw_error *err)
{
    static const gw_live_options defaults;
    if (!view) return gw_fail(err, GW_ERR_INVALID, "live: view is NULL");
    *view = NULL;
    if (!options) options = &defaults;
    gw_view *opened = NULL;
    gw_status status = gw_type_refresh(type, err);
    if (status == GW_OK) status = gw_view_new(type, true, &opened, err);
    if (status == GW_OK && options->listener)
        status = gw_view_listen(opened, options->listener, err);
    if (status == GW_OK) status = start(opened, options, NULL, err);
    if (status == GW_OK)
        *view = opened;
    else
        gw_view_close(opened);
    return status;
}

void gw_live_stop(gw_live *live)
{
    if (!live) return;
    live->closing = true;
    gw_feed_wake(&live->feed);
    if (live->has_thread) pthread_join(live->thread, NULL);
    gw_feed_unwatch(&live->feed);
    free(live);
}

/* A topic that has lost its tail and grown again may end just where the view is. */
static gw_status find_goal(gw_live *live, gw_positions *goal, gw_error *err)
{
    gw_type *type = live->view->type;
    const gw_log *log = type->store->log;
    if (!log->is_remote) return gw_type_ends(type, log->timeout_ms, goal, err);
    pthread_mutex_lock(&live->view->mutex);
    const gw_positions reached = live->reached;
    pthread_mutex_unlock(&live->view->mutex);
    return gw_topic_ends(type, &reached, log->timeout_ms, goal, err);
}

gw_status gw_view_sync(gw_view *view, gw_error *err)
{
    if (!view) return gw_fail(err, GW_ERR_INVALID, "sync: view is NULL");
    gw_live *live = view->live;
    if (!live) return GW_OK;
    if (pthread_equal(pthread_self(), live->thread))
        return gw_fail(err, GW_ERR_INVALID, "a listener cannot sync its own view");
    gw_positions ends;
    gw_status status = gw_type_refresh(view->visibility.type, err);
    const int64_t asked_ms = gw_now_ms();
    gw_log *log = view->type->store->log;
    const gw_schema *schema = gw_type_schema(view->type);
    /* Only these ends show that no transaction hides records, and they cost a request. */
    gw_positions written;
    const bool moves_present = status == GW_OK && (schema->expiry_ms || gw_view_basis(view).stale);
    if (moves_present)
        status = log->written_ends(log, schema->topic, log->timeout_ms, &written, err);
    if (status == GW_OK) status = find_goal(live, &ends, err);
    if (status == GW_OK) status = await(live, &ends, schema->revision, err);
    if (status != GW_OK || !moves_present) return status;
    gw_positions_align(&written, &ends);
    if (gw_positions_reached(&ends, &written)) read_until(view, asked_ms);
    return GW_OK;
}
