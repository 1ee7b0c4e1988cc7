#include "store/standings.h"

#include <stdlib.h>

/* `label`, `next` and the heads of lists count from 1, and 0 is none. */
typedef struct gw_last_version {
    gw_place place; /* At offset -1 if only deletes are known. */
    int64_t time_ms;
    uint32_t label, deletes;
} last_version;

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

static gw_status take_for_id(gw_standings *self, const gw_update *update, gw_error *err)
{
    last_version *held = version_of(self, gw_bytes_text(update->key));
    if (!held) return gw_fail_memory(err);
    if (update->kind == GW_UPDATE_DELETE)
        return add_removal(self, &held->deletes, update->place, err);
    if (!supersedes(self, update, held)) return GW_OK;
    held->place = update->place;
    held->time_ms = update->time_ms;
    if (update->label.size == 0) held->label = 0;
    if (gw_text_equals(update->label, label_of(self, held))) return GW_OK;
    held->label = gw_text_set_add(&self->labels, update->label) + 1;
    return held->label ? GW_OK : gw_fail_memory(err);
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
        else if (update->kind == GW_UPDATE_CLEAR || update->kind == GW_UPDATE_LOST)
            status = add_removal(self, &self->clears[update->place.partition], update->place, err);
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
                                         label_of(standings, version)}
                         : (gw_standing){0};
    return is_known;
}

gw_status gw_standing_copy_label(gw_standing *standing, gw_buffer *copy, gw_error *err)
{
    gw_buffer_clear(copy);
    gw_buffer_add(copy, standing->label.data, standing->label.size);
    standing->label = gw_buffer_text(copy);
    return gw_buffer_status(copy, err);
}

bool gw_standings_all_labels(const gw_standings *standings, bool (*accepts)(gw_text, void *ctx),
                             void *ctx)
{
    for (size_t i = 0; i < standings->ids.count; i++) {
        const last_version *version = &standings->versions[i];
        if (version->label && exists(standings, version) &&
            !accepts(label_of(standings, version), ctx))
            return false;
    }
    return true;
}

void gw_standings_free(gw_standings *standings)
{
    gw_text_set_free(&standings->ids);
    gw_text_set_free(&standings->labels);
    free(standings->versions);
    free(standings->removals);
    *standings = (gw_standings){0};
}
