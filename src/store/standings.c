#include "store/standings.h"

#include <stdlib.h>

/* `label`, `next` and the heads of lists count from 1, and 0 is none. */
typedef struct gw_last_version {
    gw_place place; /* At offset -1 if only deletes are known. */
    int64_t time_ms;
    uint32_t label, deletes, spans;
} last_version;

/* The times of the first and the last version of one id that have this label. */
typedef struct gw_label_span {
    int64_t first_ms, last_ms;
    uint32_t label, next;
} label_span;

/* A list has the latest in the log first. */
typedef struct gw_removal {
    gw_place place;
    uint32_t next;
} removal;

static gw_status add_removal(gw_standings *self, uint32_t *list, gw_place place, gw_error *err)
{
    if (self->removal_count == UINT32_MAX ||
        !GW_RESERVE(self->removals, self->removal_capacity, self->removal_count + 1))
        return gw_fail_memory(err);
    while (*list && gw_place_before(&place, &self->removals[*list - 1].place))
        list = &self->removals[*list - 1].next;
    if (*list && !gw_place_before(&self->removals[*list - 1].place, &place)) return GW_OK;
    self->removals[self->removal_count++] = (removal){place, *list};
    *list = (uint32_t)self->removal_count;
    return GW_OK;
}

/* With `later` NULL, up to the log's end. */
static bool has_between(const gw_standings *self, uint32_t list, const gw_place *earlier,
                        const gw_place *later)
{
    for (; list && gw_place_before(earlier, &self->removals[list - 1].place);
         list = self->removals[list - 1].next)
        if (!later || gw_place_before(&self->removals[list - 1].place, later)) return true;
    return false;
}

static bool is_removed(const gw_standings *self, uint32_t deletes, const gw_place *change,
                       const gw_place *before)
{
    return has_between(self, deletes, change, before) ||
           has_between(self, self->clears[change->partition], change, before) ||
           has_between(self, self->sweeps, change, before);
}

/* Time decides, unless the earlier in the log was removed before the other was written. */
static bool supersedes(const gw_standings *self, const gw_update *change, const last_version *held)
{
    if (held->place.offset < 0) return true;
    if (gw_place_before(&held->place, &change->place))
        return change->time_ms >= held->time_ms ||
               is_removed(self, held->deletes, &held->place, &change->place);
    return change->time_ms > held->time_ms &&
           !is_removed(self, held->deletes, &change->place, &held->place);
}

static last_version *version_of(gw_standings *self, gw_text id)
{
    const size_t count = self->ids.count;
    if (!GW_RESERVE(self->versions, self->version_capacity, count + 1)) return NULL;
    const uint32_t number = gw_text_set_add(&self->ids, id);
    if (number == count) self->versions[number] = (last_version){.place.offset = -1};
    return number == GW_NO_NUMBER ? NULL : &self->versions[number];
}

static gw_text label_of(const gw_standings *self, const last_version *version)
{
    return version->label ? gw_text_set_get(&self->labels, version->label - 1) : gw_text_of("");
}

static label_span *find_span(const gw_standings *self, uint32_t list, gw_text label)
{
    for (; list; list = self->spans[list - 1].next)
        if (gw_text_equals(label, gw_text_set_get(&self->labels, self->spans[list - 1].label - 1)))
            return &self->spans[list - 1];
    return NULL;
}

/* Gives the number of the change's label; 0 if memory has run out. */
static uint32_t extend_span(gw_standings *self, last_version *held, const gw_update *change)
{
    const int64_t time_ms = change->time_ms;
    label_span *span = find_span(self, held->spans, change->label);
    if (span) {
        if (time_ms < span->first_ms) span->first_ms = time_ms;
        if (time_ms > span->last_ms) span->last_ms = time_ms;
        return span->label;
    }
    const uint32_t label = gw_text_set_add(&self->labels, change->label) + 1;
    if (!label || self->span_count == UINT32_MAX ||
        !GW_RESERVE(self->spans, self->span_capacity, self->span_count + 1))
        return 0;
    self->spans[self->span_count++] = (label_span){time_ms, time_ms, label, held->spans};
    held->spans = (uint32_t)self->span_count;
    return label;
}

static gw_status take_for_id(gw_standings *self, const gw_update *update, gw_error *err)
{
    last_version *held = version_of(self, gw_bytes_text(update->key));
    if (!held) return gw_fail_memory(err);
    if (update->kind == GW_UPDATE_DELETE)
        return add_removal(self, &held->deletes, update->place, err);
    const uint32_t label = update->label.size ? extend_span(self, held, update) : 0;
    if (update->label.size && !label) return gw_fail_memory(err);
    if (!supersedes(self, update, held)) return GW_OK;
    held->place = update->place;
    held->time_ms = update->time_ms;
    held->label = label;
    return GW_OK;
}

/* The version that shows in place of an erased one may have the latest label from before. */
static void take_erasure(gw_standings *self, const gw_update *update)
{
    const gw_erasure *erasure = &update->erasure;
    const uint32_t number = gw_text_set_find(&self->ids, erasure->id);
    last_version *held = number == GW_NO_NUMBER ? NULL : &self->versions[number];
    if (!held || !gw_erasure_covers(erasure, &update->place, held->time_ms, &held->place)) return;
    int64_t latest_ms = INT64_MIN;
    for (uint32_t list = held->spans; list; list = self->spans[list - 1].next) {
        const label_span *span = &self->spans[list - 1];
        if (span->first_ms >= erasure->from_ms || span->last_ms < latest_ms) continue;
        latest_ms = span->last_ms;
        held->label = span->label;
    }
}

static gw_status take_gap(gw_standings *self, gw_place place, gw_error *err)
{
    self->has_gap = true;
    const gw_status status = add_removal(self, &self->gaps[place.partition], place, err);
    return status == GW_OK ? add_removal(self, &self->clears[place.partition], place, err) : status;
}

gw_status gw_standings_take(const gw_update *updates, size_t count, void *standings, gw_error *err)
{
    gw_standings *self = standings;
    gw_status status = GW_OK;
    for (const gw_update *update = updates; status == GW_OK && update < updates + count; update++) {
        if (update->kind == GW_UPDATE_CHANGE || update->kind == GW_UPDATE_DELETE)
            status = take_for_id(self, update, err);
        else if (update->kind == GW_UPDATE_CLEAR && update->is_sweep)
            status = add_removal(self, &self->sweeps, update->place, err);
        else if (update->kind == GW_UPDATE_CLEAR)
            status = add_removal(self, &self->clears[update->place.partition], update->place, err);
        else if (update->kind == GW_UPDATE_LOST)
            status = take_gap(self, update->place, err);
        else if (update->kind == GW_UPDATE_ERASURE)
            take_erasure(self, update);
    }
    return status;
}

static bool exists(const gw_standings *self, const last_version *version)
{
    return !is_removed(self, version->deletes, &version->place, NULL);
}

bool gw_standings_find(const gw_standings *standings, gw_text id, gw_standing *standing)
{
    const uint32_t number = gw_text_set_find(&standings->ids, id);
    const last_version *version = number == GW_NO_NUMBER ? NULL : &standings->versions[number];
    const bool is_known = version && version->place.offset >= 0;
    *standing = is_known ? (gw_standing){exists(standings, version), version->time_ms,
                                         .label = label_of(standings, version)}
                         : (gw_standing){0};
    standing->is_in_doubt = is_known
                                ? has_between(standings, standings->gaps[version->place.partition],
                                              &version->place, NULL)
                                : standings->has_gap;
    return is_known;
}

bool gw_standings_all_labels(const gw_standings *standings, gw_label_fn *accepts, void *ctx)
{
    for (size_t i = 0; i < standings->ids.count; i++) {
        const last_version *version = &standings->versions[i];
        if (version->label && exists(standings, version) &&
            !accepts(label_of(standings, version), ctx))
            return false;
    }
    return true;
}

static uint32_t spans_of(const gw_standings *self, gw_text id)
{
    const uint32_t number = gw_text_set_find(&self->ids, id);
    return number == GW_NO_NUMBER ? 0 : self->versions[number].spans;
}

static bool accepts_spans(const gw_standings *self, uint32_t list, const gw_standings *other,
                          uint32_t other_list, int64_t from_ms, int64_t to_ms, gw_label_fn *accepts,
                          void *ctx)
{
    for (; list; list = self->spans[list - 1].next) {
        const label_span *span = &self->spans[list - 1];
        const gw_text label = gw_text_set_get(&self->labels, span->label - 1);
        if (span->first_ms > to_ms) continue;
        if (span->last_ms < from_ms) span = find_span(other, other_list, label);
        if (span && span->last_ms >= from_ms && !accepts(label, ctx)) return false;
    }
    return true;
}

bool gw_standings_labels_in(const gw_standings *some, const gw_standings *more, gw_text id,
                            int64_t from_ms, int64_t to_ms, gw_label_fn *accepts, void *ctx)
{
    const uint32_t in_some = spans_of(some, id), in_more = spans_of(more, id);
    return accepts_spans(some, in_some, more, in_more, from_ms, to_ms, accepts, ctx) &&
           accepts_spans(more, in_more, some, in_some, from_ms, to_ms, accepts, ctx);
}

void gw_standings_free(gw_standings *standings)
{
    gw_text_set_free(&standings->ids);
    gw_text_set_free(&standings->labels);
    free(standings->versions);
    free(standings->removals);
    free(standings->spans);
    *standings = (gw_standings){0};
}
