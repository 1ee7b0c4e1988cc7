/* What live and replay views have in common. */
#include "store/view.h"

#include "base/clock.h"
#include "feature/schema.h"
#include "log/horizon.h"
#include "store/basis.h"

#include <stdatomic.h>
#include <stdlib.h>

gw_status gw_view_new(gw_type *type, bool reports, gw_view **view, gw_error *err)
{
    gw_view *made = *view = calloc(1, sizeof *made);
    if (!made) return gw_fail_memory(err);
    made->type = type->source;
    made->visibility.type = type;
    made->decoder = gw_type_decoder(type->source, reports);
    made->read_behind_ms = made->decoder.schema->expiry_ms;
    made->read_until_ms = gw_now_ms();
    gw_view_aim_at_present(made);
    made->state = gw_state_new(made->decoder.schema);
    gw_listeners_init(&made->listeners, &type->store->notifier);
    pthread_mutex_init(&made->moving, NULL);
    pthread_mutex_init(&made->mutex, NULL);
    return made->state ? gw_view_focus(made, err) : gw_fail_memory(err);
}

gw_status gw_view_new_caught_up(gw_type *type, bool reports, int64_t needed_ms, gw_catch_up *caught,
                                gw_view **view, gw_error *err)
{
    gw_status status = gw_type_catch_up(type, needed_ms, caught, err);
    if (status == GW_OK) status = gw_view_new(type, reports, view, err);
    if (status != GW_OK) return status;
    gw_view_rest_on(*view, caught);
    gw_view_aim_at_present(*view);
    return GW_OK;
}

void gw_view_close(gw_view *view)
{
    if (!view) return;
    gw_live_stop(view->live);
    gw_stepper_free(view->stepper);
    gw_snapshot_free(view->partial);
    gw_state_free(view->state);
    gw_listeners_free(&view->listeners);
    gw_tally_free(&view->tally);
    gw_uncovered_free(&view->uncovered);
    gw_visibility_free(&view->visibility);
    gw_schema_free(view->schema_with_log_time);
    free(view);
}

void gw_view_rest_on(gw_view *view, const gw_catch_up *caught)
{
    view->read_until_ms = caught->read_until_ms;
    view->is_stale = caught->basis.stale;
}

void gw_view_aim_at_present(gw_view *view)
{
    view->moment =
        (gw_moment){INT64_MAX, INT64_MAX, gw_oldest_at(view->read_until_ms, view->read_behind_ms)};
}

static void tell(const gw_change *changes, size_t count, void *ctx)
{
    gw_view *view = ctx;
    gw_listeners_tell(&view->listeners, changes, count, view->visibility.schema);
}

gw_status gw_view_focus(gw_view *view, gw_error *err)
{
    const gw_status status = gw_visibility_focus(&view->visibility, view->decoder.schema, err);
    if (status != GW_OK || view->schema == view->visibility.schema) return status;
    view->schema = view->visibility.schema;
    gw_state_set_schema(view->state, view->visibility.schema);
    return GW_OK;
}

static gw_status apply_shown(gw_view *view, const gw_update *updates, size_t count, bool heard,
                             gw_error *err)
{
    const gw_watcher watcher = {tell, view};
    return gw_state_apply(view->state, updates, count, heard ? &watcher : NULL, &view->tally.late,
                          err);
}

gw_status gw_view_apply(gw_view *view, const gw_update *updates, size_t count, bool heard,
                        gw_error *err)
{
    gw_status status = gw_view_focus(view, err);
    if (status == GW_OK) status = gw_visibility_pass(&view->visibility, &updates, count, err);
    return status == GW_OK ? apply_shown(view, updates, count, heard, err) : status;
}

static bool is_heard(const gw_update *update, const gw_positions *heard_from)
{
    return !heard_from || gw_place_at_or_after(&update->place, heard_from);
}

gw_status gw_view_advance(gw_view *view, const gw_update *updates, size_t count, gw_tally *clears,
                          const gw_positions *heard_from, gw_error *err)
{
    gw_status status = GW_OK;
    for (size_t first = 0, end = 0; status == GW_OK && first < count; first = end) {
        const bool heard = is_heard(&updates[first], heard_from);
        const uint64_t finished = clears->finished_clears;
        const size_t holes = view->tally.hole_count;
        while (status == GW_OK && end < count && clears->finished_clears == finished &&
               is_heard(&updates[end], heard_from) == heard) {
            const gw_update *update = &updates[end++];
            status = gw_tally_note(clears, update, err);
            if (status == GW_OK && update->kind == GW_UPDATE_ERASURE)
                status = gw_view_note_erasure(view, &update->erasure, err);
        }
        /* So that no answer lacks the lost features before it says so. */
        if (view->tally.hole_count > holes) gw_view_publish(view);
        if (status == GW_OK) status = gw_view_apply(view, updates + first, end - first, heard, err);
        if (status == GW_OK && heard && clears->finished_clears > finished)
            gw_listeners_tell_cleared(&view->listeners);
    }
    return status;
}

gw_status gw_view_expire(gw_view *view, int64_t now_ms, bool heard, gw_error *err)
{
    const gw_watcher watcher = {tell, view};
    return gw_state_expire(view->state, gw_oldest_at(now_ms, view->read_behind_ms),
                           heard ? &watcher : NULL, err);
}

gw_status gw_view_prune(gw_view *view, int64_t log_time_ms, gw_error *err)
{
    return gw_state_prune(view->state, log_time_ms, &(gw_watcher){tell, view}, err);
}

gw_status gw_view_adopt(gw_view *view, gw_view *other, const gw_probe *probe,
                        const gw_positions *until, bool heard, gw_error *err)
{
    gw_selection selection;
    const uint64_t late = view->tally.late;
    gw_probe whole = *probe;
    whole.with_hidden = true;
    gw_status status = gw_view_select(other, &whole, &selection, err);
    if (status == GW_OK) status = gw_decoder_reach(&view->decoder, selection.schema->revision, err);
    if (status == GW_OK) status = gw_view_focus(view, err);
    for (size_t i = 0; status == GW_OK && i < selection.count; i++) {
        const gw_update update = gw_stored_update(selection.features[i], selection.schema);
        if (!until || !gw_place_at_or_after(&update.place, until))
            status = apply_shown(view, &update, 1, heard, err);
    }
    gw_state_release(other->state, &selection);
    view->tally.late = late;
    return status;
}

/* Whether they are events, all of which the retention would have removed by now. */
static bool are_losses_outlived(const gw_tally *tally, const gw_schema *schema)
{
    bool are_outlived = schema->of_events && schema->retention_ms;
    for (size_t i = 0; are_outlived && i < tally->hole_count; i++)
        are_outlived = tally->holes[i].cause == GW_HOLE_PRUNED ||
                       tally->holes[i].end_ms < tally->log_time_ms - schema->retention_ms;
    return are_outlived;
}

void gw_view_publish(gw_view *view)
{
    const gw_tally *tally = &view->tally;
    /* A record that was lost later may have had an earlier event time. */
    const bool by_event_time = view->decoder.schema->time_index >= 0;
    const int64_t bearing_ms = by_event_time ? view->moment.known_ms : view->moment.at_ms;
    const int64_t earliest_ms = gw_tally_earliest(tally);
    const int64_t oldest_ms = view->live ? gw_oldest_at(view->read_until_ms, view->read_behind_ms)
                                         : view->moment.oldest_ms;
    /* What would have gone anyway is not missed. */
    const bool partial = earliest_ms >= oldest_ms &&
                         !are_losses_outlived(tally, view->decoder.schema) &&
                         gw_tally_lost_before(tally, bearing_ms, by_event_time);
    view->gone_before_ms = partial ? earliest_ms : 0;
    view->thinned_before_ms = gw_thinning_basis(tally, view->moment.at_ms).thinned_before_ms;
    GW_LOCK_SCOPE(&view->mutex);
    view->info = (gw_view_info){
        .records = tally->records,
        .late = tally->late,
        .future_dated = tally->future_dated,
        .rejected = tally->rejected,
        .unfinished_clears = gw_tally_unfinished_clears(tally),
        .log_time_ms = tally->log_time_ms ? tally->log_time_ms : GW_TIME_MIN,
        .earliest_ms = earliest_ms,
        .partial = partial,
        .thinned_before_ms = tally->thinned_before_ms ? tally->thinned_before_ms : GW_TIME_MIN};
}

gw_view_info gw_view_describe(gw_view *view)
{
    GW_LOCK_SCOPE(&view->mutex);
    return view->info;
}

gw_basis gw_view_basis(gw_view *view)
{
    gw_basis basis = gw_type_basis(view->type);
    basis.gone_before_ms = view->gone_before_ms;
    basis.partial = basis.gone_before_ms != 0;
    basis.thinned_before_ms = view->thinned_before_ms;
    basis.thinned = basis.thinned_before_ms != 0;
    const int64_t whole_from_ms = gw_state_whole_from(view->state);
    basis.newest_only = whole_from_ms != INT64_MIN;
    basis.events_from_ms = basis.newest_only ? whole_from_ms : 0;
    const int64_t read_until_ms = view->read_until_ms;
    basis.stale = view->live ? gw_now_ms() - read_until_ms > GW_FRESH_MS : view->is_stale;
    basis.as_of_ms = basis.stale ? read_until_ms : 0;
    return basis;
}

const gw_schema *gw_view_schema(gw_view *view)
{
    if (view->schema_with_log_time) return view->schema_with_log_time;
    return view->live ? gw_type_schema(view->visibility.type) : view->schema;
}

gw_type *gw_view_type(const gw_view *view)
{
    return view->visibility.type;
}

gw_status gw_view_check(gw_view *view, gw_error *err)
{
    if (!view->live) return gw_state_check(view->state, err);
    pthread_mutex_lock(&view->mutex);
    const gw_status status = gw_error_copy(err, &view->failure);
    pthread_mutex_unlock(&view->mutex);
    return status == GW_OK ? gw_type_check(view->visibility.type, err) : status;
}

size_t gw_view_size(gw_view *view)
{
    return gw_state_count(view->state);
}

int64_t gw_view_take_growth(gw_view *view)
{
    return atomic_exchange(&view->grown, 0);
}

gw_status gw_view_listen(gw_view *view, const gw_listener *listener, gw_error *err)
{
    if (!view || !listener)
        return gw_fail(err, GW_ERR_INVALID, "listen: %s is NULL", view ? "listener" : "view");
    return gw_listeners_add(&view->listeners, listener, gw_view_schema(view), err);
}

void gw_view_unlisten(gw_view *view, const gw_listener *listener)
{
    if (view) gw_listeners_remove(&view->listeners, listener);
}
