#include "store/uncovered.h"

#include "store/view.h"

#include <stdlib.h>

void gw_uncovered_free(gw_uncovered *uncovered)
{
    gw_text_set_free(&uncovered->ids);
    free(uncovered->before_ms);
    *uncovered = (gw_uncovered){0};
}

gw_status gw_view_note_erasure(gw_view *view, const gw_erasure *erasure, gw_error *err)
{
    if (view->live) view->type->erasures++;
    if (erasure->from_ms == INT64_MIN) return GW_OK;
    gw_uncovered *uncovered = &view->uncovered;
    const size_t count = uncovered->ids.count;
    const uint32_t number = GW_RESERVE(uncovered->before_ms, uncovered->capacity, count + 1)
                                ? gw_text_set_add(&uncovered->ids, erasure->id)
                                : GW_NO_NUMBER;
    if (number == GW_NO_NUMBER) return gw_fail_memory(err);
    if (number == count || erasure->from_ms > uncovered->before_ms[number])
        uncovered->before_ms[number] = erasure->from_ms;
    return GW_OK;
}

/* It is not enough to ask whose version was erased: a slow reader may have skipped that one. */
static gw_status list_doubtful(gw_view *view, gw_text *ids, size_t *count, gw_error *err)
{
    const gw_uncovered *uncovered = &view->uncovered;
    gw_status status = GW_OK;
    for (uint32_t i = 0; status == GW_OK && i < uncovered->ids.count; i++) {
        const gw_text id = gw_text_set_get(&uncovered->ids, i);
        gw_selection held;
        status = gw_state_select(
            view->state, &(gw_probe){.ids = &id, .id_count = 1, .with_hidden = true}, &held, err);
        if (held.count == 0 || held.features[0]->time_ms < uncovered->before_ms[i])
            ids[(*count)++] = id;
        gw_state_release(view->state, &held);
    }
    return status;
}

gw_status gw_view_uncover(gw_view *view, const gw_moment *moment, const gw_positions *until,
                          bool heard, gw_error *err)
{
    if (view->uncovered.ids.count == 0) return GW_OK;
    gw_text *ids = calloc(view->uncovered.ids.count, sizeof *ids);
    gw_probe probe = {.ids = ids};
    gw_view *fresh = NULL;
    gw_status status = ids ? list_doubtful(view, ids, &probe.id_count, err) : gw_fail_memory(err);
    if (status == GW_OK && probe.id_count > 0)
        status = moment ? gw_view_new(view->lens.type, false, &fresh, err)
                        : gw_view_new_caught_up(view->lens.type, false, INT64_MAX,
                                                &(gw_catch_up){0}, &fresh, err);
    if (status == GW_OK && fresh) {
        if (moment) fresh->moment = *moment;
        status = gw_view_load(fresh, false, NULL, err);
    }
    if (status == GW_OK && fresh) status = gw_view_adopt(view, fresh, &probe, until, heard, err);
    gw_view_close(fresh);
    free(ids);
    if (status == GW_OK) gw_uncovered_free(&view->uncovered);
    return status;
}
