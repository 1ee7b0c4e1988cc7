#include "history/thinning_rule.h"

#include "history/tombstones.h"

#include <stdlib.h>

/* `latest` and `earlier` count the candidates from 1, and 0 is none. */
typedef struct gw_stretch {
    uint32_t label, latest;
} stretch;

/* A version that nothing has outlasted so far. */
typedef struct gw_candidate {
    int64_t time_ms;
    gw_place place;
    uint32_t earlier;
    bool is_pinned;
} candidate;

int64_t gw_thinner_interval(const gw_thinner *thinner, int64_t time_ms)
{
    const int64_t rest_ms = time_ms % thinner->every_ms;
    return time_ms - rest_ms - (rest_ms < 0 ? thinner->every_ms : 0);
}

/* A sweep goes by log time alone, so it stands before the records of its instant. */
static bool outlasts(const gw_thinner *self, const gw_update *change, gw_place old)
{
    const gw_place place = change->place;
    if (place.partition != old.partition) return false;
    if (place.offset > old.offset) return true;
    if (self->removals.swept_ms > place.log_time_ms &&
        gw_sweep_before(self->db, old.log_time_ms) > place.log_time_ms)
        return false;
    return !gw_removals_separate(&self->removals, self->db, gw_bytes_text(change->key), &place,
                                 &old);
}

static void forget_interval(gw_thinner *self)
{
    gw_text_set_free(&self->ids);
    gw_text_set_free(&self->labels);
    self->candidate_count = 0;
}

/* NULL if memory has run out. */
static stretch *stretch_of(gw_thinner *self, const gw_update *change)
{
    const size_t known = self->ids.count;
    const uint32_t id = gw_text_set_add(&self->ids, gw_bytes_text(change->key));
    const uint32_t label =
        gw_text_set_add(&self->labels, change->label.size ? change->label : gw_text_of(""));
    if (id == GW_NO_NUMBER || label == GW_NO_NUMBER ||
        !GW_RESERVE(self->stretches, self->stretch_capacity, known + 1))
        return NULL;
    if (id == known || self->stretches[id].label != label)
        self->stretches[id] = (stretch){.label = label};
    return &self->stretches[id];
}

gw_status gw_thinner_take(gw_thinner *thinner, const gw_update *change, gw_error *err)
{
    const int64_t start_ms = gw_thinner_interval(thinner, change->time_ms);
    if (start_ms != thinner->start_ms) forget_interval(thinner);
    thinner->start_ms = start_ms;

    stretch *own = stretch_of(thinner, change);
    if (!own ||
        !GW_RESERVE(thinner->candidates, thinner->candidate_capacity, thinner->candidate_count + 1))
        return gw_fail_memory(err);
    candidate next = {change->time_ms, change->place, own->latest,
                      !own->latest && change->label.size > 0};
    uint32_t spare = 0;
    while (next.earlier && outlasts(thinner, change, thinner->candidates[next.earlier - 1].place)) {
        const candidate *old = &thinner->candidates[next.earlier - 1];
        /* A correction takes the place of what it corrects. */
        const bool is_corrected = old->time_ms == next.time_ms;
        next.is_pinned |= old->is_pinned && is_corrected;
        if (is_corrected || !old->is_pinned) gw_places_add(&thinner->dropped, old->place);
        spare = next.earlier;
        next.earlier = old->earlier;
    }
    own->latest = spare ? spare : (uint32_t)++thinner->candidate_count;
    thinner->candidates[own->latest - 1] = next;
    return thinner->dropped.failed ? gw_fail_memory(err) : GW_OK;
}

void gw_thinner_reset(gw_thinner *thinner)
{
    forget_interval(thinner);
    gw_places_free(&thinner->dropped);
}

void gw_thinner_free(gw_thinner *thinner)
{
    gw_thinner_reset(thinner);
    gw_removals_free(&thinner->removals);
    free(thinner->stretches);
    free(thinner->candidates);
}
