/* Moving a replay view forward through its history. */
#include "history/excerpt.h"
#include "store/basis.h"
#include "store/catch_up.h"
#include "store/view.h"

#include <math.h>
#include <stdlib.h>

enum {
    FEATURES_PER_CHANGE = 16, /* With fewer, stepping gains little on reading afresh. */
    MOST_STEPS_AHEAD = 64
};

struct gw_stepper {
    gw_view *view;
    gw_excerpt excerpt; /* Read ahead, since a block is read whole however short the step. */
    int64_t reach_ms;   /* How far past a step to read ahead, unless it is 0. */
    size_t next;
    gw_tally clears;
    const gw_positions *until; /* Records from here on are left to the live view. May be NULL. */
    bool has_cleared;
    gw_entries deleted;
};

void gw_stepper_free(gw_stepper *stepper)
{
    if (!stepper) return;
    gw_excerpt_free(&stepper->excerpt);
    gw_tally_free(&stepper->clears);
    gw_entries_free(&stepper->deleted);
    free(stepper);
}

static bool is_left_out(const gw_stepper *stepper, const gw_update *update)
{
    return stepper->until && gw_place_at_or_after(&update->place, stepper->until);
}

static gw_status take(const gw_update *updates, size_t count, void *ctx, gw_error *err)
{
    gw_stepper *stepper = ctx;
    gw_view *view = stepper->view;
    gw_status status = GW_OK;
    for (size_t first = 0, end = 0; status == GW_OK && first < count; first = end) {
        end++;
        if (is_left_out(stepper, &updates[first])) continue;
        /* Features may expire between any two instants. */
        while (end < count && !is_left_out(stepper, &updates[end]) &&
               (!view->read_behind_ms || updates[end].time_ms == updates[first].time_ms))
            end++;
        status = gw_view_expire(view, updates[first].time_ms, true, err);
        if (status == GW_OK)
            status =
                gw_view_advance(view, updates + first, end - first, &stepper->clears, NULL, err);
    }
    for (size_t i = 0; status == GW_OK && view->decoder.schema->time_index >= 0 && i < count; i++) {
        stepper->has_cleared |=
            updates[i].kind == GW_UPDATE_CLEAR || updates[i].kind == GW_UPDATE_LOST;
        if (updates[i].kind == GW_UPDATE_DELETE)
            status = gw_entries_add(&stepper->deleted, &updates[i], 1, err);
    }
    return status;
}

/* A change written after a delete or clear, but dated before it, shows from that removal on. */
static gw_status restore_rewritten(gw_stepper *stepper, gw_error *err)
{
    gw_view *view = stepper->view, *fresh = NULL;
    const gw_probe probe = {.all = stepper->has_cleared,
                            .ids = stepper->deleted.ids,
                            .id_count = stepper->deleted.id_count};
    if (!probe.all && probe.id_count == 0) return GW_OK;
    gw_status status = gw_view_new(view->visibility.type, false, &fresh, err);
    if (status == GW_OK) {
        fresh->moment = view->moment;
        status = gw_view_load(fresh, false, NULL, err);
    }
    if (status == GW_OK) status = gw_view_adopt(view, fresh, &probe, stepper->until, true, err);
    gw_view_close(fresh);
    stepper->has_cleared = false;
    gw_entries_free(&stepper->deleted);
    return status;
}

static gw_status read_ahead(gw_stepper *stepper, int64_t to_ms, gw_error *err)
{
    gw_view *view = stepper->view;
    gw_excerpt *excerpt = &stepper->excerpt;
    const int64_t now_ms = gw_now_ms();
    const int64_t end_ms = stepper->reach_ms ? to_ms + stepper->reach_ms : INT64_MAX;
    const gw_span span = {view->moment.at_ms + 1, end_ms, &(gw_probe){.all = true},
                          .with_removals = true};
    stepper->next = 0;
    gw_catch_up caught;
    gw_status status = gw_type_catch_up(view->visibility.type, to_ms, &caught, err);
    if (status == GW_OK)
        status = gw_excerpt_read(excerpt, &view->type->history, &view->decoder, &span, err);
    /* The history's end is no promise about the time to come. */
    const int64_t known_ms = caught.held_until_ms < now_ms ? caught.held_until_ms : now_ms;
    if (excerpt->until_ms > known_ms && excerpt->until_ms > to_ms)
        excerpt->until_ms = known_ms > to_ms ? known_ms : to_ms;
    if (status != GW_OK) excerpt->until_ms = INT64_MIN;
    if (status == GW_OK && !stepper->until) gw_view_rest_on(view, &caught);
    return status;
}

static gw_status step_within_excerpt(gw_stepper *stepper, int64_t to_ms, gw_error *err)
{
    gw_view *view = stepper->view;
    const gw_excerpt *excerpt = &stepper->excerpt;
    if (to_ms > excerpt->until_ms) to_ms = excerpt->until_ms;
    gw_status status = gw_tally_check_held(&excerpt->tally, view->decoder.schema->name,
                                           view->moment.at_ms + 1, to_ms, err);
    if (status != GW_OK) return status;
    view->thinned_before_ms =
        gw_thinning_basis(&excerpt->tally, view->moment.at_ms).thinned_before_ms;
    const size_t first = stepper->next;
    while (stepper->next < excerpt->entries.count &&
           excerpt->entries.all[stepper->next].time_ms <= to_ms)
        stepper->next++;
    if (stepper->next > first)
        status =
            gw_entries_emit(&excerpt->entries, &excerpt->entries.all[first], stepper->next - first,
                            &view->decoder, (gw_update_sink){take, stepper}, err);
    view->moment.at_ms = to_ms;
    view->thinned_before_ms = gw_thinning_basis(&excerpt->tally, to_ms).thinned_before_ms;
    return status;
}

static gw_status step(gw_stepper *stepper, int64_t to_ms, gw_error *err)
{
    gw_view *view = stepper->view;
    gw_status status = GW_OK;
    while (status == GW_OK && view->moment.at_ms < to_ms) {
        if (view->moment.at_ms >= stepper->excerpt.until_ms)
            status = read_ahead(stepper, to_ms, err);
        if (status == GW_OK) status = step_within_excerpt(stepper, to_ms, err);
        const int64_t at_ms =
            view->moment.at_ms == INT64_MAX ? view->read_until_ms : view->moment.at_ms;
        view->moment.oldest_ms = gw_oldest_at(at_ms, view->read_behind_ms);
        if (status == GW_OK) status = gw_view_expire(view, at_ms, true, err);
        if (status == GW_OK) status = restore_rewritten(stepper, err);
    }
    return status;
}

/* On success the caller holds `moving`, and the view is whole. */
static gw_status begin(gw_view *view, gw_error *err)
{
    if (!view) return gw_fail(err, GW_ERR_INVALID, "step: view is NULL");
    if (!view->can_step || view->live)
        return gw_fail(err, GW_ERR_INVALID,
                       "only a replay view that was opened with at_ms alone can be stepped");
    if (view->unread) {
        gw_selection everything;
        const gw_status status = gw_view_select(view, &(gw_probe){.all = true}, &everything, err);
        gw_state_release(view->state, &everything);
        if (status != GW_OK) return status;
    }
    pthread_mutex_lock(&view->moving);
    if (!view->stepper && (view->stepper = calloc(1, sizeof *view->stepper))) {
        view->stepper->view = view;
        view->stepper->excerpt.until_ms = INT64_MIN;
    }
    if (view->stepper) return GW_OK;
    pthread_mutex_unlock(&view->moving);
    return gw_fail_memory(err);
}

gw_status gw_view_step(gw_view *view, int64_t to_ms, gw_error *err)
{
    gw_status status = begin(view, err);
    if (status != GW_OK) return status;
    if (to_ms < view->moment.at_ms || to_ms > GW_TIME_MAX)
        status = gw_fail(err, GW_ERR_INVALID,
                         "step: a view moves only forward, and not past the year 9999");
    else
        status = step(view->stepper, to_ms, err);
    pthread_mutex_unlock(&view->moving);
    return status;
}

bool gw_view_is_ready_to_step(const gw_view *view)
{
    return view->can_step && !view->live && view->unread == 0;
}

bool gw_view_step_if_near(gw_view *view, int64_t to_ms)
{
    const int64_t at_ms = view->moment.at_ms;
    double changes = 0;
    const double features = (double)gw_state_count(view->state);
    gw_activity ahead = {at_ms + 1, to_ms - at_ms, &changes, .slices = 1};
    if (to_ms > GW_TIME_MAX || gw_view_describe(view).partial ||
        gw_type_activity(view->visibility.type, &ahead, NULL) != GW_OK ||
        changes * FEATURES_PER_CHANGE > features || begin(view, NULL) != GW_OK)
        return false;
    /* What is read ahead should take no more time or memory than the view itself. */
    const double steps = fmin(features / (changes + 1), MOST_STEPS_AHEAD);
    view->stepper->reach_ms = 1 + (int64_t)(steps * (double)ahead.step_ms);
    const gw_status status = step(view->stepper, to_ms, NULL);
    view->stepper->reach_ms = 0;
    pthread_mutex_unlock(&view->moving);
    return status == GW_OK;
}

/* Removes what `present` does not have in the same version, or a newer one. */
static gw_status remove_outdated(gw_view *view, gw_view *present, gw_error *err)
{
    gw_selection own;
    gw_status status =
        gw_state_select(view->state, &(gw_probe){.all = true, .with_hidden = true}, &own, err);
    for (size_t i = 0; status == GW_OK && i < own.count; i++) {
        const gw_text id = gw_stored_id(own.features[i]);
        gw_update removal = {.kind = GW_UPDATE_DELETE,
                             .place = gw_stored_place(own.features[i]),
                             .key = gw_text_bytes(id)};
        gw_selection found;
        status = gw_state_select(present->state,
                                 &(gw_probe){.ids = &id, .id_count = 1, .with_hidden = true},
                                 &found, err);
        const bool stands =
            found.count > 0 && found.features[0]->time_ms >= own.features[i]->time_ms;
        gw_state_release(present->state, &found);
        removal.place.offset++;
        if (status == GW_OK && !stands) status = gw_view_apply(view, &removal, 1, true, err);
    }
    gw_state_release(view->state, &own);
    return status;
}

/* Steps through the log up to where a reading of the present ends, then makes up for the records
 * that came with times which the view had already passed. */
static gw_status reach_present(gw_view *view, gw_positions *ends, gw_error *err)
{
    gw_view *present = NULL;
    gw_status status = gw_view_open_present(view, false, ends, &present, err);
    if (status == GW_OK) view->read_until_ms = present->read_until_ms;
    view->stepper->until = ends;
    view->stepper->excerpt.until_ms = INT64_MIN;
    if (status == GW_OK) status = step(view->stepper, INT64_MAX, err);
    view->stepper->until = NULL;
    if (status == GW_OK) {
        view->read_behind_ms = present->read_behind_ms;
        status = gw_view_expire(view, view->read_until_ms, true, err);
    }
    if (status == GW_OK) {
        const gw_update sweep = gw_sweep_at(gw_state_swept(present->state));
        status = gw_view_apply(view, &sweep, 1, true, err);
    }
    if (status == GW_OK) status = remove_outdated(view, present, err);
    if (status == GW_OK)
        status = gw_view_adopt(view, present, &(gw_probe){.all = true}, NULL, true, err);
    if (status == GW_OK) {
        const gw_tally own = view->tally;
        view->tally = present->tally;
        present->tally = own;
        gw_stepper_free(view->stepper);
        view->stepper = NULL;
    }
    gw_view_close(present);
    return status;
}

gw_status gw_view_follow(gw_view *view, gw_error *err)
{
    gw_status status = begin(view, err);
    if (status != GW_OK) return status;
    gw_positions ends;
    status = reach_present(view, &ends, err);
    if (status == GW_OK) status = gw_live_resume(view, &ends, err);
    pthread_mutex_unlock(&view->moving);
    return status;
}
