#include "http/shares.h"
#include "base/clock.h"

#include <stdatomic.h>
#include <stdlib.h>

enum {
    CONTENDED_FOR_US = 1000000,
    IDLE_BYTES = 12 << 20, /* In connections to histories, threads and requests that are kept. */
    LONGEST_QUICK_US = 500,
    PAUSE_FOR_EACH_SLOW_US =
        200 /* So that hardly one in a hundred of others' requests meets one. */
};

const gw_limit_words gw_limits[GW_LIMIT_COUNT] = {
    [GW_LIMIT_CONNECTIONS] = {"connections", "connections"},
    [GW_LIMIT_WORKERS] = {"workers", "workers"},
    [GW_LIMIT_REPLAYS] = {"past_moments", "the past moments that can be read at once"},
    [GW_LIMIT_FIRST_PAGES] = {"first_pages", "sorted listings"},
    [GW_LIMIT_LISTINGS] = {"listings", "sorted listings"},
    [GW_LIMIT_FILE_BYTES] = {"temporary_bytes", "the room for temporary files"},
    [GW_LIMIT_MEMORY] = {"memory_bytes", "the server's memory"},
    [GW_LIMIT_BODY_BYTES] = {"body_bytes", "the memory for bodies"},
    [GW_LIMIT_STREAM_BYTES] = {"stream_bytes", "the memory for streams"},
    [GW_LIMIT_PAGE_BYTES] = {"page_bytes", "the memory for sorted listings"}};

bool gw_shares_init(gw_shares *shares, size_t count, int cores)
{
    shares->each = calloc(count, sizeof *shares->each);
    if (!shares->each) return false;
    shares->count = count;
    shares->cores = cores;
    for (size_t i = 0; i < count; i++)
        shares->each[i].all = shares;
    pthread_mutex_init(&shares->mutex, NULL);
    TAILQ_INIT(&shares->works);
    return true;
}

void gw_shares_free(gw_shares *shares)
{
    free(shares->each);
}

void gw_shares_set_memory(gw_shares *shares, int64_t bytes)
{
    shares->capacity[GW_LIMIT_MEMORY] = bytes;
    shares->capacity[GW_LIMIT_BODY_BYTES] = shares->capacity[GW_LIMIT_STREAM_BYTES] = bytes / 4;
    shares->capacity[GW_LIMIT_PAGE_BYTES] = bytes / 16;
}

/* Work learns that it has grown too much only afterwards, and small blocks go uncounted. */
static int64_t usable(const gw_shares *all, gw_limit limit)
{
    const int64_t capacity = all->capacity[limit];
    return limit == GW_LIMIT_MEMORY ? capacity - capacity / 4 - IDLE_BYTES : capacity;
}

static int64_t part_of(const gw_share *share, int64_t left)
{
    return share->all->count == 1 ? left : left - left / 4;
}

int64_t gw_share_allowance(const gw_share *share, gw_limit limit)
{
    const gw_shares *all = share->all;
    return part_of(share, usable(all, limit) - (all->held[limit] - share->held[limit]));
}

int64_t gw_share_most(const gw_share *share, gw_limit limit)
{
    return part_of(share, usable(share->all, limit));
}

static bool fits(const gw_share *share, gw_limit limit, int64_t amount)
{
    return amount <= gw_share_allowance(share, limit) - share->held[limit];
}

bool gw_share_has_room(const gw_share *share, gw_limit limit, int64_t amount)
{
    return fits(share, limit, amount) &&
           (limit <= GW_LIMIT_MEMORY || fits(share, GW_LIMIT_MEMORY, amount));
}

bool gw_share_take(gw_share *share, gw_limit limit, int64_t amount)
{
    GW_LOCK_SCOPE(&share->all->mutex);
    const bool has_room = gw_share_has_room(share, limit, amount);
    if (has_room) gw_share_count(share, limit, amount);
    return has_room;
}

void gw_share_count(gw_share *share, gw_limit limit, int64_t amount)
{
    gw_shares *all = share->all;
    if (limit > GW_LIMIT_MEMORY) gw_share_count(share, GW_LIMIT_MEMORY, amount);
    share->held[limit] += amount;
    const int64_t held = atomic_fetch_add(&all->held[limit], amount) + amount;
    if (limit != GW_LIMIT_MEMORY) return;
    if (held > all->peak_memory) all->peak_memory = held;
    if (amount < 0) all->freed_memory -= amount;
}

void gw_share_recount(gw_share *share, gw_limit limit, int64_t *counted, int64_t amount)
{
    if (amount == *counted) return;
    gw_share_count(share, limit, amount - *counted);
    *counted = amount;
}

bool gw_share_yields_to(const gw_share *holder, const gw_share *taker, gw_limit limit)
{
    return holder == taker || holder->held[limit] > taker->held[limit];
}

void gw_want_add(gw_want *want, gw_share *share, gw_limit limit)
{
    *want = (gw_want){.share = share, .limit = limit};
    LIST_INSERT_HEAD(&share->all->wants, want, link);
    share->all->waiting[limit]++;
}

void gw_want_remove(gw_want *want)
{
    LIST_REMOVE(want, link);
    want->share->all->waiting[want->limit]--;
    want->share = NULL;
}

void gw_want_begin(gw_want *want, gw_share *share, gw_limit limit)
{
    GW_LOCK_SCOPE(&share->all->mutex);
    gw_want_add(want, share, limit);
}

void gw_want_end(gw_want *want)
{
    if (!want->share) return;
    gw_shares *all = want->share->all;
    GW_LOCK_SCOPE(&all->mutex);
    gw_want_remove(want);
}

bool gw_share_must_yield(const gw_share *share, gw_limit limit)
{
    gw_shares *all = share->all;
    if (!all->waiting[limit]) return false;
    GW_LOCK_SCOPE(&all->mutex);
    const gw_want *want = LIST_FIRST(&all->wants);
    while (want && !(want->limit == limit && gw_share_yields_to(share, want->share, limit)))
        want = LIST_NEXT(want, link);
    return want != NULL;
}

void gw_share_note_active(gw_share *share, int64_t now_us)
{
    gw_shares *all = share->all;
    const gw_share *last = all->last_active;
    if (last == share) return;
    all->last_active = share;
    if (last) all->contended_until_us = now_us + CONTENDED_FOR_US;
}

void gw_share_note_slow(gw_share *share, int64_t spent_us, int64_t now_us)
{
    if (spent_us <= LONGEST_QUICK_US || !gw_shares_are_contended(share->all, now_us)) return;
    const int64_t pause_us = (spent_us - LONGEST_QUICK_US) * PAUSE_FOR_EACH_SLOW_US;
    share->slow_until_us = now_us + (pause_us < CONTENDED_FOR_US ? pause_us : CONTENDED_FOR_US);
}
