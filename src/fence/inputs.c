/* From the records and states of the two types to calls on the engine. */
#include "fence/run.h"

static gw_fence_origin origin_of(const gw_update *update, int64_t arrival_ms)
{
    return (gw_fence_origin){arrival_ms, update->place.offset,
                             .partition = update->place.partition};
}

static void edit(gw_fence_run *run, const char *id, const gw_feature *fence,
                 const gw_fence_origin *origin)
{
    if (run->failure.status == GW_OK)
        gw_fence_engine_edit(run->engine, id, fence, origin, &run->failure);
}

static void on_changed(const gw_feature *before, const gw_feature *after, void *ctx)
{
    (void)before;
    gw_fence_run *run = ctx;
    edit(run, after->id, after, &run->edit);
}

static void on_removed(const gw_feature *before, gw_removal cause, void *ctx)
{
    (void)cause;
    gw_fence_run *run = ctx;
    edit(run, before->id, NULL, &run->edit);
}

static void on_expired(const gw_feature *before, void *ctx)
{
    gw_fence_run *run = ctx;
    edit(run, before->id, NULL,
         &(gw_fence_origin){.arrival_ms = before->time_ms + run->fences->read_behind_ms});
}

static gw_status hand_over(gw_fence_run *run, gw_fence_side side, gw_view *view, gw_error *err)
{
    gw_selection all;
    gw_status status = gw_view_select(view, &(gw_probe){.all = true}, &all, err);
    for (size_t i = 0; status == GW_OK && i < all.count; i++) {
        const gw_feature feature = gw_stored_feature(all.features[i], all.schema, NULL);
        const gw_update update = gw_stored_update(all.features[i], all.schema);
        const gw_fence_origin origin =
            origin_of(&update, gw_backfill_arrival(&run->backfill, side, &update).time_ms);
        status = side == GW_OF_FENCES
                     ? gw_fence_engine_edit(run->engine, feature.id, &feature, &origin, err)
                     : gw_fence_engine_put(run->engine, &feature, &origin, err);
    }
    gw_state_release(view->state, &all);
    return status;
}

gw_status gw_run_load(gw_fence_run *run, gw_fence_side side, const gw_moment *moment, gw_error *err)
{
    gw_fence_input *input = &run->inputs[side];
    if (!input->type) return GW_OK;
    gw_view *view = NULL;
    gw_status status = gw_view_new(input->type, true, &view, err);
    if (status == GW_OK && moment) {
        view->moment = *moment;
        view->moment.oldest_ms = gw_oldest_at(moment->at_ms, view->read_behind_ms);
    }
    if (status == GW_OK) status = gw_view_load(view, true, moment ? NULL : &input->done, err);
    /* What is replayed from a moment has the basis of its span. */
    if (status == GW_OK && !moment) {
        gw_view_publish(view);
        gw_run_rest_on(input, gw_view_basis(view));
    }
    if (status == GW_OK) status = hand_over(run, side, view, err);
    if (status != GW_OK || side == GW_OF_FEATURES) {
        gw_view_close(view);
        return status;
    }
    run->fences = view;
    run->listener = (gw_listener){
        .changed = on_changed, .removed = on_removed, .expired = on_expired, .ctx = run};
    return gw_view_listen(view, &run->listener, err);
}

static gw_status expire_fences(gw_fence_run *run, int64_t arrival_ms, gw_error *err)
{
    if (arrival_ms > run->clock_ms) run->clock_ms = arrival_ms;
    if (!run->fences || !run->fences->read_behind_ms ||
        (run->phase == GW_RUN_PAST && !run->options.fences_of_the_time))
        return GW_OK;
    const gw_status status = gw_view_expire(run->fences, run->clock_ms, true, err);
    return status == GW_OK ? gw_error_copy(err, &run->failure) : status;
}

/* While the log is out of reach, those fences are missing. */
static gw_status uncover_fences(gw_fence_run *run, gw_error *err)
{
    const gw_status status = run->fences
                                 ? gw_view_uncover(run->fences, GW_FROM_HISTORY,
                                                   &run->inputs[GW_OF_FENCES].done, true, err)
                                 : GW_OK;
    return status == GW_OK || status == GW_ERR_UNAVAILABLE ? gw_error_copy(err, &run->failure)
                                                           : status;
}

gw_status gw_run_advance(gw_fence_run *run, int64_t arrival_ms, gw_error *err)
{
    gw_status status = expire_fences(run, arrival_ms, err);
    if (status == GW_OK) status = uncover_fences(run, err);
    return status == GW_OK ? gw_fence_engine_advance(run->engine, arrival_ms, err) : status;
}

static gw_status apply_to_fences(gw_fence_run *run, const gw_update *update, int64_t arrival_ms,
                                 gw_error *err)
{
    gw_view *view = run->fences;
    run->edit = origin_of(update, arrival_ms);
    gw_status status =
        gw_decoder_reach(&view->decoder, run->inputs[GW_OF_FENCES].decoder.schema->revision, err);
    if (status == GW_OK) status = gw_view_apply(view, update, 1, true, err);
    return status == GW_OK ? gw_error_copy(err, &run->failure) : status;
}

static gw_status apply_change(gw_fence_run *run, const gw_update *update,
                              const gw_fence_origin *origin, gw_error *err)
{
    gw_status status = gw_lens_focus(&run->lens, run->inputs[GW_OF_FEATURES].decoder.schema, err);
    if (status == GW_OK) status = gw_lens_pass(&run->lens, &update, 1, err);
    if (status != GW_OK) return status;
    const gw_feature feature = {.schema = run->lens.schema,
                                .id = (const char *)update->key.data,
                                .packed = update->packed.data,
                                .time_ms = update->time_ms,
                                .log_time_ms = update->place.log_time_ms,
                                .distance_m = NAN};
    if (gw_update_is_hidden(update))
        return gw_fence_engine_hide(run->engine, feature.id, feature.time_ms, origin, err);
    run->counts.fixes++;
    return gw_fence_engine_put(run->engine, &feature, origin, err);
}

static gw_status apply_erasure(gw_fence_run *run, gw_fence_side side, const gw_update *update,
                               const gw_fence_origin *origin, gw_error *err)
{
    run->bookmark.is_urgent = true;
    if (side == GW_OF_FEATURES)
        return gw_fence_engine_erase(run->engine, &update->erasure, origin, err);
    gw_status status = apply_to_fences(run, update, origin->arrival_ms, err);
    if (status == GW_OK) status = gw_view_note_erasure(run->fences, &update->erasure, err);
    return status == GW_OK ? uncover_fences(run, err) : status;
}

gw_status gw_run_apply(gw_fence_side side, const gw_update *update, int64_t arrival_ms, void *ctx,
                       gw_error *err)
{
    gw_fence_run *run = ctx;
    gw_fence_origin origin = origin_of(update, arrival_ms);
    gw_status status = expire_fences(run, arrival_ms, err);
    run->steps++;
    if (status == GW_OK && update->kind == GW_UPDATE_ERASURE)
        return apply_erasure(run, side, update, &origin, err);
    if (status != GW_OK || update->kind > GW_UPDATE_LOST) return status;
    if (side == GW_OF_FENCES) return apply_to_fences(run, update, arrival_ms, err);
    if (update->kind == GW_UPDATE_CHANGE) return apply_change(run, update, &origin, err);
    if (update->kind == GW_UPDATE_DELETE)
        return gw_fence_engine_remove(run->engine, (const char *)update->key.data, GW_FENCE_DELETED,
                                      &origin, err);
    const bool is_clear = update->kind == GW_UPDATE_CLEAR;
    status = gw_fence_engine_remove(run->engine, NULL, is_clear ? GW_FENCE_CLEARED : GW_FENCE_LOST,
                                    &origin, err);
    origin.partition = GW_FENCE_EARLIER_ARRIVALS;
    return status == GW_OK && is_clear && update->is_sweep
               ? gw_fence_engine_remove(run->engine, NULL, GW_FENCE_CLEARED, &origin, err)
               : status;
}
