#include "history/thinning_rule.h"

#include "base/hash.h"

#include <stdlib.h>

enum { PAGE_WORDS = 8, PAGE_OFFSETS = 64 * PAGE_WORDS };

/* What a removal applies to, if that is no id: one partition, by its number, or all. */
static const uint64_t ALL_PARTITIONS = GW_MAX_PARTITIONS;

/* Ids whose hashes collide share their deletes, which only keeps more versions. */
typedef struct gw_scoped_removal {
    uint64_t scope;
    gw_place place;
} removal;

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

typedef struct {
    int64_t partition, number;
} page_key;

#define AS_TEXT(key) ((gw_text){(const char *)&(key), sizeof(key)})

int64_t gw_thinner_interval(const gw_thinner *thinner, int64_t time_ms)
{
    const int64_t rest_ms = time_ms % thinner->every_ms;
    return time_ms - rest_ms - (rest_ms < 0 ? thinner->every_ms : 0);
}

static uint64_t scope_of_id(gw_bytes id)
{
    return gw_hash(id.data, id.size, 0);
}

/* A sweep goes by log time alone, so it stands before the records of its instant. */
static bool add_removal(gw_thinner *self, uint64_t scope, gw_place place)
{
    if (!GW_RESERVE(self->removals, self->removal_capacity, self->removal_count + 1)) return false;
    if (scope == ALL_PARTITIONS) place = (gw_place){place.log_time_ms, place.log_time_ms, -1};
    self->removals[self->removal_count++] = (removal){scope, place};
    return true;
}

gw_status gw_thinner_take_removals(const gw_update *updates, size_t count, void *thinner,
                                   gw_error *err)
{
    bool done = true;
    for (const gw_update *update = updates; done && update < updates + count; update++) {
        if (update->kind == GW_UPDATE_DELETE)
            done = add_removal(thinner, scope_of_id(update->key), update->place);
        else if (update->kind == GW_UPDATE_CLEAR || update->kind == GW_UPDATE_LOST)
            done = add_removal(thinner, (uint64_t)update->place.partition, update->place);
        if (done && update->kind == GW_UPDATE_CLEAR && update->is_sweep)
            done = add_removal(thinner, ALL_PARTITIONS, update->place);
    }
    return done ? GW_OK : gw_fail_memory(err);
}

static bool comes_before(const removal *a, const removal *b)
{
    return a->scope != b->scope ? a->scope < b->scope : gw_place_before(&a->place, &b->place);
}

static int by_scope_and_place(const void *a, const void *b)
{
    return comes_before(b, a) - comes_before(a, b);
}

/* How many removals come before that place of that scope. */
static uint64_t rank_of(const gw_thinner *self, uint64_t scope, gw_place place)
{
    size_t low = 0;
    for (size_t high = self->removal_count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (comes_before(&self->removals[middle], &(removal){scope, place}))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool lies_between(const gw_thinner *self, uint64_t scope, gw_place earlier, gw_place later)
{
    return rank_of(self, scope, earlier) < rank_of(self, scope, later);
}

static bool outlasts(const gw_thinner *self, const gw_update *change, gw_place old)
{
    const gw_place new = change->place;
    return new.partition == old.partition &&
           (new.offset > old.offset || !(lies_between(self, scope_of_id(change->key), new, old) ||
                                         lies_between(self, (uint64_t) new.partition, new, old) ||
                                         lies_between(self, ALL_PARTITIONS, new, old)));
}

static void forget_interval(gw_thinner *self)
{
    gw_text_set_free(&self->ids);
    gw_text_set_free(&self->labels);
    self->candidate_count = 0;
}

/* False if memory has run out. */
static bool drop(gw_thinner *self, int partition, int64_t offset)
{
    const page_key key = {partition, offset / PAGE_OFFSETS};
    const size_t known = self->pages.count;
    if (!GW_RESERVE(self->dropped, self->dropped_capacity, (known + 1) * PAGE_WORDS)) return false;
    const size_t page = gw_text_set_add(&self->pages, AS_TEXT(key));
    if (page == GW_NO_NUMBER) return false;
    uint64_t *words = self->dropped + page * PAGE_WORDS;
    if (page == known) memset(words, 0, PAGE_WORDS * sizeof *words);
    words[offset / 64 % PAGE_WORDS] |= UINT64_C(1) << offset % 64;
    return true;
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
    if (!thinner->are_sorted && thinner->removal_count > 0)
        qsort(thinner->removals, thinner->removal_count, sizeof(removal), by_scope_and_place);
    thinner->are_sorted = true;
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
        if ((is_corrected || !old->is_pinned) &&
            !drop(thinner, old->place.partition, old->place.offset))
            return gw_fail_memory(err);
        spare = next.earlier;
        next.earlier = old->earlier;
    }
    own->latest = spare ? spare : (uint32_t)++thinner->candidate_count;
    thinner->candidates[own->latest - 1] = next;
    return GW_OK;
}

bool gw_thinner_drops(const gw_thinner *thinner, const gw_place *place)
{
    const page_key key = {place->partition, place->offset / PAGE_OFFSETS};
    const size_t page = gw_text_set_find(&thinner->pages, AS_TEXT(key));
    return page != GW_NO_NUMBER &&
           thinner->dropped[page * PAGE_WORDS + place->offset / 64 % PAGE_WORDS] >>
                   place->offset % 64 &
               1;
}

void gw_thinner_reset(gw_thinner *thinner)
{
    forget_interval(thinner);
    gw_text_set_free(&thinner->pages);
}

void gw_thinner_free(gw_thinner *thinner)
{
    gw_thinner_reset(thinner);
    free(thinner->removals);
    free(thinner->stretches);
    free(thinner->candidates);
    free(thinner->dropped);
}
