#include "history/newest.h"

#include "base/hash.h"
#include "base/pages.h"

#include <stdatomic.h>

enum { MOST_FULL_TENTHS = 9, PLAIN_PER_DOUBTFUL = 8, AHEAD = 24 };

typedef struct {
    _Atomic uint64_t low, high; /* Of an id's long hash. `low` is 0 only in an empty slot. */
} slot;

typedef struct {
    gw_long_hash hash;
    uint32_t run, row;
} candidate;

/* One slab is read at a time, and has one current version of each feature. So the lanes never look
 * for an id that another is adding, and need no lock. */
typedef struct {
    slot *slots; /* The ids whose older versions are of no use. */
    size_t capacity;
    _Atomic size_t count;
    uint64_t seed;
    int64_t rival_ms; /* No slab that is yet to be read has a later version. */
    bool adds_ids;
    gw_text_set *apart;
    gw_newest_fn *visit;
    void *ctx;
    gw_buffer candidates[GW_MOST_THREADS];
} reading;

static gw_long_hash hash_of(const reading *job, gw_text id)
{
    gw_long_hash hash = gw_hash_long(id.data, id.size, job->seed);
    hash.low |= 1;
    return hash;
}

static size_t home_of(const reading *job, gw_long_hash hash)
{
    return (hash.low >> 32) * job->capacity >> 32;
}

static bool has(const reading *job, gw_long_hash hash)
{
    for (size_t at = home_of(job, hash);; at = at + 1 < job->capacity ? at + 1 : 0) {
        const uint64_t low = atomic_load_explicit(&job->slots[at].low, memory_order_relaxed);
        if (low == 0) return false;
        if (low == hash.low && job->slots[at].high == hash.high) return true;
    }
}

static void add(reading *job, gw_long_hash hash)
{
    size_t at = home_of(job, hash);
    while (atomic_load_explicit(&job->slots[at].low, memory_order_relaxed) ||
           !atomic_compare_exchange_strong(&job->slots[at].low, &(uint64_t){0}, hash.low))
        at = at + 1 < job->capacity ? at + 1 : 0;
    atomic_store_explicit(&job->slots[at].high, hash.high, memory_order_relaxed);
}

static size_t room_left(const reading *job)
{
    return job->capacity / 10 * MOST_FULL_TENTHS - job->count;
}

/* The next slab mostly has the same ids, so twice the room saves growing. */
static gw_status reserve(reading *job, size_t more, gw_error *err)
{
    if (more <= room_left(job)) return GW_OK;
    slot *const old = job->slots;
    const size_t old_capacity = job->capacity, capacity = (job->count + more) * 9 / 4 + 64;
    slot *slots = capacity < UINT32_MAX ? gw_pages_grow(NULL, 0, capacity * sizeof *slots) : NULL;
    if (!slots) return gw_fail_memory(err);
    job->slots = slots;
    job->capacity = capacity;
    for (size_t i = 0; i < old_capacity; i++)
        if (old[i].low) add(job, (gw_long_hash){old[i].low, old[i].high});
    GW_FREE_PAGES(old, old_capacity);
    return GW_OK;
}

static size_t list_candidates(const reading *job, const gw_block *block, candidate *list)
{
    size_t count = 0;
    for (uint32_t run = 0; run < block->context.runs.count; run++) {
        const uint8_t *chosen = gw_block_first_chosen(block, run);
        if (!chosen) continue;
        list[count++] = (candidate){hash_of(job, gw_block_id(block, run)), run,
                                    (uint32_t)(chosen - block->chosen)};
        if (count <= AHEAD) __builtin_prefetch(&job->slots[home_of(job, list[count - 1].hash)]);
    }
    return count;
}

static gw_status set_apart(const reading *job, gw_lane *lane, const candidate *doubtful,
                           gw_error *err)
{
    lane->block->chosen[doubtful->row] = 0;
    pthread_mutex_lock(gw_history_scan_sink_mutex(lane->scan));
    const uint32_t number = gw_text_set_add(job->apart, gw_block_id(lane->block, doubtful->run));
    pthread_mutex_unlock(gw_history_scan_sink_mutex(lane->scan));
    return number == GW_NO_NUMBER ? gw_fail_memory(err) : GW_OK;
}

/* Leaves in the list those whose older versions are of no use from now on. */
static gw_status drop_superseded(const reading *job, gw_lane *lane, candidate *list, size_t *count,
                                 gw_error *err)
{
    gw_block *block = lane->block;
    const size_t listed = list_candidates(job, block, list);
    gw_status status = GW_OK;
    for (const candidate *each = list; status == GW_OK && each < list + listed; each++) {
        if (list + listed - each > AHEAD) {
            const slot *home = &job->slots[home_of(job, each[AHEAD].hash)];
            __builtin_prefetch(home);
            __builtin_prefetch(home + 2);
        }
        if (has(job, each->hash)) {
            block->chosen[each->row] = 0;
            continue;
        }
        const bool is_doubtful =
            gw_block_numbers(block, GW_COLUMN_TIME)[each->row] <= job->rival_ms;
        if (is_doubtful && job->apart) status = set_apart(job, lane, each, err);
        if (job->adds_ids && (!is_doubtful || job->apart)) list[(*count)++] = *each;
    }
    return status;
}

static gw_status choose_newest(gw_lane *lane, gw_error *err)
{
    reading *job = lane->scan->ctx;
    gw_block *block = lane->block;
    candidate *list = (candidate *)gw_buffer_reserve(&job->candidates[lane->index],
                                                     block->context.runs.count * sizeof *list);
    if (!list) return gw_fail_memory(err);
    size_t count = 0;
    gw_status status = job->slots ? gw_block_read(block, GW_COLUMN_IDS, err) : GW_OK;
    if (status == GW_OK && job->slots) status = drop_superseded(job, lane, list, &count, err);
    if (status == GW_OK && job->visit && gw_block_any_chosen(block, 0, block->rows))
        status = job->visit(lane, job->ctx, err);
    /* Only now, since a lane that gives way leaves its block to be read again. */
    if (status != GW_OK || count == 0) return status;
    if (atomic_fetch_add(&job->count, count) + count >= job->capacity)
        return gw_fail(err, GW_ERR_CORRUPT, "it has more features than it says");
    for (size_t i = 0; i < count; i++)
        add(job, list[i].hash);
    return GW_OK;
}

/* The parts of one keyframe have no feature in common. */
static int64_t rival_ms_of(const gw_slabs *slabs, size_t index)
{
    const int64_t keyframe = slabs->all[index].keyframe;
    for (size_t i = index + 1; i < slabs->count; i++)
        if (!keyframe || slabs->all[i].keyframe != keyframe) return slabs->all[i].max_ms;
    return INT64_MIN;
}

bool gw_newest_are_plain(const gw_slabs *slabs)
{
    double features = 0, doubtful = 0;
    for (size_t i = 0; i < slabs->count; i++) {
        const gw_slab *slab = &slabs->all[i];
        const int64_t rival_ms = rival_ms_of(slabs, i);
        features += (double)slab->features;
        if (rival_ms >= slab->min_ms)
            doubtful += (double)slab->features * ((double)rival_ms - (double)slab->min_ms + 1) /
                        ((double)slab->max_ms - (double)slab->min_ms + 1);
    }
    return doubtful * PLAIN_PER_DOUBTFUL <= features;
}

gw_status gw_read_newest(gw_history_scan *scan, const gw_slabs *slabs, gw_text_set *apart,
                         gw_newest_fn *visit, void *ctx, gw_error *err)
{
    reading *job = &(reading){.seed = gw_random(), .apart = apart, .visit = visit, .ctx = ctx};
    gw_status status = apart ? reserve(job, apart->count, err) : GW_OK;
    for (uint32_t i = 0; status == GW_OK && apart && i < apart->count; i++, job->count++)
        add(job, hash_of(job, gw_text_set_get(apart, i)));
    scan->probe = gw_history_scan_of_all(NULL, NULL).probe;
    scan->visit = choose_newest;
    scan->ctx = job;
    for (size_t i = 0; status == GW_OK && i < slabs->count; i++) {
        const gw_slab *slab = &slabs->all[i];
        job->rival_ms = rival_ms_of(slabs, i);
        job->adds_ids = job->rival_ms != INT64_MIN &&
                        gw_slab_hands_over(slab, scan->decoder->schema, scan->known_ms);
        if (job->adds_ids) status = reserve(job, (size_t)slab->features, err);
        if (status == GW_OK) status = gw_history_scan_run(scan, slab, 1, err);
    }
    scan->ctx = NULL;
    GW_FREE_PAGES(job->slots, job->capacity);
    for (size_t i = 0; i < GW_MOST_THREADS; i++)
        gw_buffer_free(&job->candidates[i]);
    return status;
}
