#include "aggregate/members.h"

#include "base/arena.h"
#include "base/hash.h"
#include "base/pages.h"
#include "base/parallel.h"
#include "base/task.h"

enum {
    WORTH_TIDYING = 32 << 20, /* Bytes. */
    WORTH_A_THREAD = 1 << 20,
    GROUPS_AT_ONCE = 256,
    ROOMY_SLOTS = 1 << 15
};

/* Some of one group's ids. */
typedef struct gw_member_list {
    int64_t *ids;
    uint32_t size;
    uint32_t link; /* The group; or once chained, one more than the index of its list before. */
} list;

/* Finds one group's distinct ids at a time. */
typedef struct {
    const list *lists;
    const uint32_t *lasts; /* By group: one more than the index of its last list. */
    uint64_t multiplier;
    int64_t *slots;
    size_t capacity, used;
} sieve;

/* Its `lasts` is NULL if memory has run out. */
static sieve chain(gw_members *members, size_t group_count)
{
    uint32_t *lasts = gw_pages_grow(NULL, 0, (group_count + 1) * sizeof *lasts);
    for (uint32_t i = 0; lasts && i < members->count; i++) {
        uint32_t *last = &lasts[members->lists[i].link];
        members->lists[i].link = *last;
        *last = i + 1;
    }
    return (sieve){members->lists, lasts, .multiplier = gw_random() | 1};
}

static void free_chain(const sieve *self, size_t group_count)
{
    gw_pages_free((void *)self->lasts, (group_count + 1) * sizeof *self->lasts);
}

static inline size_t slot_of(int64_t id, uint64_t multiplier, int shift)
{
    /* Multiplying once would now and then crowd ids that are numbered in a row. */
    const uint64_t hash = (uint64_t)id * multiplier;
    return (hash ^ hash >> 32) * UINT64_C(0x9e3779b97f4a7c15) >> shift;
}

static size_t sift_list(const sieve *self, const list *some)
{
    int64_t *slots = self->slots;
    const size_t mask = self->used - 1;
    const uint64_t multiplier = self->multiplier;
    const int shift = __builtin_clzll(mask);
    size_t added = 0;
    for (const int64_t *id = some->ids, *end = id + some->size; id < end; id++) {
        size_t at = slot_of(*id, multiplier, shift);
        /* One branch for both an empty slot and a repeat, which would be hard to predict. */
        while ((unsigned __int128)(uint64_t)slots[at] * (uint64_t)(slots[at] ^ *id) != 0)
            at = (at + 1) & mask;
        added += slots[at] == GW_NO_WORD;
        slots[at] = *id;
    }
    return added;
}

/* Gives the number of ids in each of the groups from `first` on, and fetches them. It follows all
 * their chains a step at a time, so that it waits for many lists at once. */
static void measure(const sieve *self, size_t first, size_t group_count,
                    size_t sizes[GROUPS_AT_ONCE])
{
    struct {
        uint32_t group, link;
    } walks[GROUPS_AT_ONCE];
    size_t walking = 0;
    for (uint32_t i = 0; i < GROUPS_AT_ONCE && first + i < group_count; i++) {
        sizes[i] = 0;
        walks[walking].group = i;
        walking += (walks[walking].link = self->lasts[first + i]) != 0;
    }
    while (walking > 0) {
        size_t going_on = 0;
        for (size_t i = 0; i < walking; i++)
            __builtin_prefetch(&self->lists[walks[i].link - 1]);
        for (size_t i = 0; i < walking; i++) {
            const list *some = &self->lists[walks[i].link - 1];
            for (size_t step = 0; step < 4; step++)
                __builtin_prefetch(some->ids + some->size * step / 3);
            sizes[walks[going_on].group = walks[i].group] += some->size;
            going_on += (walks[going_on].link = some->link) != 0;
        }
        walking = going_on;
    }
}

/* Leaves the group's distinct ids in the used slots, and counts them. -1 if memory has run out. */
static int64_t sift(sieve *self, size_t group, size_t size)
{
    /* Few ids collide in a roomy table, but a large one must fit the cache and the memory. */
    const size_t least = size * 8 <= ROOMY_SLOTS ? size * 8 : size + size / 4 + ROOMY_SLOTS / 2;
    self->used = (size_t)2 << (63 - __builtin_clzll(least | 1));
    if (self->used > self->capacity) {
        GW_FREE_PAGES(self->slots, self->capacity);
        self->slots = NULL;
        self->capacity = 0;
        if (!GW_RESERVE_PAGES(self->slots, self->capacity, self->used)) return -1;
    } else {
        memset(self->slots, 0, self->used * sizeof *self->slots);
    }
    size_t count = 0;
    for (uint32_t i = self->lasts[group]; i; i = self->lists[i - 1].link)
        count += sift_list(self, &self->lists[i - 1]);
    return (int64_t)count;
}

static bool reserve_lists(gw_members *members, size_t more)
{
    return members->count + more < UINT32_MAX &&
           GW_RESERVE_PAGES(members->lists, members->capacity, members->count + more);
}

static bool append(gw_members *members, const uint32_t *groups, const uint32_t *sizes, size_t count,
                   const int64_t *ids)
{
    if (!members->arenas.size) {
        gw_arena *first =
            gw_buffer_reserve(&members->arenas, sizeof(void *)) ? gw_arena_new() : NULL;
        if (!first) return false;
        gw_buffer_add(&members->arenas, (void *)&first, sizeof(void *));
    }
    size_t bytes = 0;
    for (size_t i = 0; i < count; i++)
        bytes += sizes[i] * sizeof *ids;
    int64_t *kept = gw_arena_copy(*(gw_arena **)members->arenas.data, ids, bytes);
    if (!kept || !reserve_lists(members, count)) return false;
    for (size_t i = 0; i < count; kept += sizes[i++])
        members->lists[members->count++] = (list){kept, sizes[i], groups[i]};
    members->bytes += bytes + count * sizeof(list);
    return true;
}

static bool drop_repeats(gw_members *members, size_t group_count)
{
    gw_members tidy = {0};
    sieve own = chain(members, group_count);
    size_t sizes[GROUPS_AT_ONCE];
    bool is_done = own.lasts != NULL;
    for (uint32_t group = 0; is_done && group < group_count; group++) {
        if (group % GROUPS_AT_ONCE == 0) measure(&own, group, group_count, sizes);
        is_done = sift(&own, group, sizes[group % GROUPS_AT_ONCE]) >= 0;
        uint32_t size = 0;
        for (size_t i = 0; is_done && i < own.used; i++) {
            const int64_t id = own.slots[size] = own.slots[i];
            size += id != GW_NO_WORD;
        }
        is_done = is_done && append(&tidy, &group, &size, 1, own.slots);
    }
    GW_FREE_PAGES(own.slots, own.capacity);
    free_chain(&own, group_count);
    gw_members_free(members);
    *members = tidy;
    members->tidy_bytes = members->bytes;
    return is_done;
}

bool gw_members_add(gw_members *members, const uint32_t *groups, const uint32_t *sizes,
                    size_t count, const int64_t *ids, size_t group_count)
{
    return append(members, groups, sizes, count, ids) &&
           (members->bytes <= 2 * members->tidy_bytes + WORTH_TIDYING ||
            drop_repeats(members, group_count));
}

bool gw_members_merge(gw_members *members, gw_members *other, const uint32_t *groups,
                      const uint32_t *stems)
{
    gw_buffer_add(&members->arenas, other->arenas.data, other->arenas.size);
    if (members->arenas.failed) return false;
    other->arenas.size = 0;
    if (!reserve_lists(members, other->count)) return false;
    for (size_t i = 0; i < other->count; i++) {
        list some = other->lists[i];
        some.link = groups[some.link];
        for (size_t j = 0; stems && j < some.size; j++)
            some.ids[j] = gw_word_moved(some.ids[j], stems);
        members->lists[members->count++] = some;
    }
    members->bytes += other->bytes;
    return true;
}

typedef struct {
    sieve model;
    size_t group_count;
    int64_t *counts;
    _Atomic size_t next;
    _Atomic bool lacks_memory;
    gw_meanwhile_fn *meanwhile;
    void *ctx;
    gw_status status; /* Of the first thread. */
    gw_error *err;
} counting;

static void count_share(size_t thread, void *ctx)
{
    counting *job = ctx;
    sieve own = job->model;
    const size_t count = job->group_count;
    if (thread == 0 && job->meanwhile) job->status = job->meanwhile(job->ctx, job->err);
    while (thread ? gw_task_may_spread(gw_thread_task)
                  : job->status == GW_OK && (job->status = gw_task_check(job->err)) == GW_OK) {
        const size_t first = (job->next += GROUPS_AT_ONCE) - GROUPS_AT_ONCE;
        if (first >= count) break;
        size_t sizes[GROUPS_AT_ONCE];
        measure(&own, first, count, sizes);
        for (size_t i = 0; i < GROUPS_AT_ONCE && first + i < count; i++) {
            job->counts[first + i] =
                sizes[i] < 2 ? (int64_t)sizes[i] : sift(&own, first + i, sizes[i]);
            if (job->counts[first + i] < 0) job->lacks_memory = true;
        }
    }
    if (thread == 0) job->next = count;
    GW_FREE_PAGES(own.slots, own.capacity);
}

gw_status gw_members_count(gw_members *members, size_t group_count, int64_t *counts,
                           gw_meanwhile_fn *meanwhile, void *ctx, gw_error *err)
{
    counting job = {chain(members, group_count), group_count, .meanwhile = meanwhile, .ctx = ctx,
                    .err = err};
    job.counts = counts;
    if (!job.model.lasts) return gw_fail_memory(err);
    gw_run_in_parallel(gw_threads_for(members->bytes, WORTH_A_THREAD), count_share, &job);
    free_chain(&job.model, group_count);
    return job.status == GW_OK && job.lacks_memory ? gw_fail_memory(err) : job.status;
}

void gw_members_free(gw_members *members)
{
    for (size_t i = 0; i < members->arenas.size / sizeof(void *); i++)
        gw_arena_free(((gw_arena **)members->arenas.data)[i]);
    gw_buffer_free(&members->arenas);
    GW_FREE_PAGES(members->lists, members->capacity);
    *members = (gw_members){0};
}
