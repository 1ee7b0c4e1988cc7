/* Views of one moment, read from the history. */
#include "base/task.h"
#include "feature/schema.h"
#include "store/catch_up.h"
#include "store/view.h"

static gw_status take_recent(const gw_update *updates, size_t count, void *ctx, gw_error *err)
{
    gw_view *view = ctx;
    view->listeners.progress++;
    return gw_view_apply(view, updates, count, view->is_heard, err);
}

/* These come in no order, so one that is older than another says nothing. */
static gw_status take_indexed(const gw_update *updates, size_t count, void *ctx, gw_error *err)
{
    gw_view *view = ctx;
    const uint64_t late = view->tally.late;
    const gw_status status = take_recent(updates, count, view, err);
    view->tally.late = late;
    return status;
}

gw_status gw_view_load(gw_view *view, bool whole, gw_positions *ends, gw_error *err)
{
    const gw_snapshot_source source = {&view->type->history, &view->decoder,      view->moment,
                                       {take_indexed, view}, {take_recent, view}, view->is_heard};
    gw_status status =
        gw_snapshot_read(&source, &view->tally, ends, whole ? NULL : &view->partial, err);
    if (status == GW_OK) status = gw_view_focus(view, err);
    if (view->partial) view->unread = gw_snapshot_size(view->partial) + 1;
    return status;
}

gw_status gw_view_open_present(gw_view *view, bool is_limited, gw_positions *ends,
                               gw_view **present, gw_error *err)
{
    gw_status status = gw_view_new_caught_up(view->visibility.type, false, INT64_MAX,
                                             &(gw_catch_up){0}, present, err);
    if (status == GW_OK) status = gw_state_limit((*present)->state, is_limited, err);
    return status == GW_OK ? gw_view_load(*present, true, ends, err) : status;
}

/* A slab was replaced under the view. The new ones give the same moment. */
static gw_status load_again(gw_view *view, gw_error *err)
{
    if (view->moment.at_ms == INT64_MAX)
        view->moment.at_ms = view->moment.known_ms = view->tally.log_time_ms;
    gw_state_drop_tree(view->state);
    gw_update wipe = {.kind = GW_UPDATE_CLEAR, .place.offset = INT64_MAX};
    gw_status status = GW_OK;
    for (; status == GW_OK && wipe.place.partition < GW_MAX_PARTITIONS; wipe.place.partition++)
        status = gw_view_apply(view, &wipe, 1, false, err);
    gw_tally_free(&view->tally);
    if (status == GW_OK) status = gw_view_load(view, true, NULL, err);
    gw_view_publish(view);
    return status;
}

static gw_status read_for(gw_view *view, const gw_probe *probe, double *rest, gw_error *err)
{
    if (probe->all) {
        gw_state_drop_tree(view->state);
        gw_state_reserve(view->state, view->unread);
    }
    gw_status status = gw_snapshot_fill(view->partial, probe, rest, err);
    const bool is_replaced = status == GW_ERR_GONE;
    if (is_replaced) {
        *rest = INFINITY;
        status = load_again(view, err);
    }
    if (status != GW_OK || (!is_replaced && !gw_snapshot_is_whole(view->partial))) return status;
    gw_snapshot_free(view->partial);
    view->partial = NULL;
    view->unread = 0;
    return GW_OK;
}

static void hold_still(gw_view *view)
{
    if (pthread_mutex_trylock(&view->moving) == 0) return;
    gw_task_rest(NULL);
    pthread_mutex_lock(&view->moving);
}

static gw_status list_held(gw_state *state, gw_text_set *ids, gw_error *err)
{
    gw_selection held;
    gw_status status =
        gw_state_select(state, &(gw_probe){.all = true, .with_hidden = true}, &held, err);
    for (size_t i = 0; status == GW_OK && i < held.count; i++)
        if (gw_text_set_add(ids, gw_stored_id(held.features[i])) == GW_NO_NUMBER)
            status = gw_fail_memory(err);
    gw_state_release(state, &held);
    return status;
}

static gw_status scan_unread(gw_view *view, gw_matching *matching, bool *is_done, gw_error *err)
{
    GW_SCOPED(gw_text_set_free) gw_text_set held = {0};
    gw_status status = gw_matching_open(matching, view->decoder.schema, err);
    if (status == GW_OK) status = list_held(view->state, &held, err);
    if (status == GW_OK && held.count <= view->unread / 2)
        status = gw_snapshot_visit(view->partial, &held, gw_matching_visit, matching, is_done, err);
    gw_matching_close(matching);
    return status;
}

static gw_status read_and_select(gw_view *view, const gw_probe *probe, gw_matching *matching,
                                 gw_selection *selection, gw_error *err)
{
    if (view->unread == 0) return gw_state_select(view->state, probe, selection, err);
    double rest = INFINITY;
    bool is_scanned = false;
    hold_still(view);
    gw_status status = view->partial && matching && probe->all
                           ? scan_unread(view, matching, &is_scanned, err)
                           : GW_OK;
    if (status == GW_OK && view->partial && !is_scanned) status = read_for(view, probe, &rest, err);
    if (status == GW_OK) status = gw_state_select(view->state, probe, selection, err);
    pthread_mutex_unlock(&view->moving);
    if (rest < selection->rest) selection->rest = rest;
    return status;
}

gw_status gw_view_select_beside(gw_view *view, const gw_probe *probe, gw_matching *matching,
                                gw_selection *selection, gw_error *err)
{
    *selection = (gw_selection){0};
    if (!gw_thread_task) return read_and_select(view, probe, matching, selection, err);
    const int64_t before = gw_task_memory();
    gw_status status = gw_task_check(err);
    if (status == GW_OK) status = read_and_select(view, probe, matching, selection, err);
    view->grown += gw_task_memory() - before - gw_selection_bytes(selection);
    return status;
}

gw_status gw_view_select(gw_view *view, const gw_probe *probe, gw_selection *selection,
                         gw_error *err)
{
    return gw_view_select_beside(view, probe, NULL, selection, err);
}

static gw_status check_time(const int64_t *time_ms, gw_error *err)
{
    if (!time_ms || (*time_ms >= GW_TIME_MIN && *time_ms <= GW_TIME_MAX)) return GW_OK;
    return gw_fail(err, GW_ERR_INVALID, "replay: the time is outside the years 0001 to 9999");
}

static gw_status load_moment(gw_view *view, const gw_replay_options *options, gw_error *err)
{
    const int64_t *at_ms = options->at_ms ? options->at_ms : options->log_time_ms;
    if (options->read_behind_ms) view->read_behind_ms = options->read_behind_ms;
    gw_view_aim_at_present(view);
    if (options->log_time_ms) view->moment.known_ms = *options->log_time_ms;
    if (at_ms) {
        view->moment.at_ms = *at_ms < view->moment.known_ms ? *at_ms : view->moment.known_ms;
        view->moment.oldest_ms = gw_oldest_at(*at_ms, view->read_behind_ms);
    }
    view->can_step = options->at_ms && !options->log_time_ms;
    gw_status status = gw_view_load(view, false, NULL, err);
    if (status == GW_OK && options->log_time_ms)
        status = gw_schema_with_log_time(view->schema, &view->schema_with_log_time, err);
    gw_view_publish(view);
    return status;
}

gw_status gw_view_open_replay(gw_type *type, const gw_replay_options *options, gw_view **view,
                              gw_error *err)
{
    static const gw_replay_options present;
    if (!view) return gw_fail(err, GW_ERR_INVALID, "replay: view is NULL");
    *view = NULL;
    if (!options) options = &present;
    if (options->read_behind_ms < 0)
        return gw_fail(err, GW_ERR_INVALID, "replay: the read-behind is negative");
    const int64_t *needed_ms = options->log_time_ms ? options->log_time_ms : options->at_ms;
    gw_view *opened = NULL;
    gw_status status = check_time(options->at_ms, err);
    if (status == GW_OK) status = check_time(options->log_time_ms, err);
    if (status == GW_OK)
        status = gw_view_new_caught_up(type, true, needed_ms ? *needed_ms : INT64_MAX,
                                       &(gw_catch_up){0}, &opened, err);
    if (status == GW_OK) status = load_moment(opened, options, err);
    if (status == GW_OK)
        *view = opened;
    else
        gw_view_close(opened);
    return status;
}
