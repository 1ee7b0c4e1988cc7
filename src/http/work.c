#include "http/work.h"

#include "base/clock.h"

#include <sched.h>
#include <stdatomic.h>

enum {
    TURN_US = 200,
    LONGEST_TURN_US = 50000, /* Of work that makes no check. */
    YOUNG_US = 2000,
    GRANTED_AHEAD = 64 << 10,
    ALWAYS_SMALL = 3 << 20, /* Opening a history takes most of it. */
    RETRY_US = 10000
};

gw_status gw_share_refuse(gw_share *share, gw_limit limit, gw_error *err)
{
    share->all->refusals[limit]++;
    return gw_fail(err, GW_ERR_UNAVAILABLE, "%s of %s is in use; try again",
                   share->all->count == 1 ? "all" : "all of this token's share",
                   gw_limits[limit].lack);
}

static int64_t most_for_one(const gw_share *share, gw_limit limit)
{
    const int64_t most = gw_share_most(share, limit);
    return limit == GW_LIMIT_MEMORY ? most - most / 4 : most; /* The rest is for small work. */
}

gw_status gw_share_check_size(gw_share *share, gw_limit limit, int64_t bytes, gw_error *err)
{
    const int64_t most = most_for_one(share, limit);
    if (bytes <= most) return GW_OK;
    share->all->refusals[limit]++;
    return gw_fail(err, GW_ERR_UNAVAILABLE,
                   "the request is too large: one may use at most %.1f MiB of %s",
                   (double)most / (1 << 20), gw_limits[limit].lack);
}

static gw_status tell_fate(const gw_work *work, gw_error *err)
{
    switch (atomic_load(&work->fate)) {
    case GW_WORK_GOES_ON: return GW_OK;
    case GW_WORK_STOPPED: return gw_fail(err, GW_ERR_UNAVAILABLE, "the connection has ended");
    default: return gw_fail(err, GW_ERR_UNAVAILABLE, "the server's memory is in use; try again");
    }
}

/* The functions from here to `count_memory` need the mutex. */

static void note_lack(gw_work *work, bool is_lacking, bool wants, int64_t now_us)
{
    if (!is_lacking || !work->lacking_since_us) work->lacking_since_us = is_lacking ? now_us : 0;
    if (wants && !work->want.share) gw_want_add(&work->want, work->share, GW_LIMIT_MEMORY);
    if (!wants && work->want.share) gw_want_remove(&work->want);
}

static void set_state(gw_work *work, int state, int64_t now_us)
{
    const int cores = (state == GW_WORK_RUNNING) - (work->state == GW_WORK_RUNNING);
    if (work->state == GW_WORK_RUNNING) work->run_us += now_us - work->since_us;
    work->share->overruns -= work->overruns;
    work->overruns = false;
    work->share->cores += cores;
    work->share->all->cores_taken += cores;
    work->state = state;
    work->since_us = now_us;
    work->turn_ends_us = state == GW_WORK_RUNNING ? now_us + TURN_US : 0;
    note_lack(work, false, false, now_us);
}

/* Work that rests may be waiting for its client, so the others must not wait for it to end. */
static void measure(gw_shares *all)
{
    for (gw_work *work = TAILQ_FIRST(&all->works); work; work = TAILQ_NEXT(work, link)) {
        work->share->largest = NULL;
        work->share->busy_bytes = 0;
    }
    for (gw_work *work = TAILQ_FIRST(&all->works); work; work = TAILQ_NEXT(work, link)) {
        gw_share *share = work->share;
        if (work->state == GW_WORK_RESTING) continue;
        share->busy_bytes += work->counted;
        if (!share->largest || work->counted > share->largest->counted) share->largest = work;
    }
}

static bool is_small(const gw_work *work)
{
    return work->needed <= ALWAYS_SMALL + work->share->all->capacity[GW_LIMIT_MEMORY] / 256;
}

static void judge_memory(gw_work *work, int64_t now_us)
{
    const gw_share *share = work->share;
    const int64_t allowance = gw_share_allowance(share, GW_LIMIT_MEMORY);
    const int64_t uncounted = work->needed - work->counted;
    const int64_t beside_largest = share->busy_bytes - share->largest->counted + uncounted;
    const bool is_full = share->held[GW_LIMIT_MEMORY] + uncounted > allowance;
    /* Any turn may end with a large block more, so a share that is full gives few. */
    const bool grows =
        work->needed > work->granted || (is_full && work->is_repeatable && work != share->largest);
    const bool is_crowded =
        work != share->largest && beside_largest > allowance / (is_small(work) ? 4 : 8);
    note_lack(work, grows && (is_full || is_crowded), grows && is_full, now_us);
}

/* Whether it stands in the way of `blocked`, which is the largest of its share. */
static bool should_make_way(const gw_work *work, const gw_work *blocked)
{
    return work != blocked && work->lacking_since_us && work->is_repeatable && work->counted &&
           work->counted <= blocked->counted &&
           (work->share == blocked->share || (work->want.share && !is_small(work)));
}

static void displace_for(gw_shares *all, const gw_work *blocked)
{
    gw_work *chosen = NULL;
    for (gw_work *work = TAILQ_FIRST(&all->works); work; work = TAILQ_NEXT(work, link)) {
        if (work->fate == GW_WORK_DISPLACED) return; /* That may be enough. */
        if (should_make_way(work, blocked) && (!chosen || work->counted >= chosen->counted))
            chosen = work;
    }
    gw_work_fate fate = GW_WORK_GOES_ON;
    if (chosen && atomic_compare_exchange_strong(&chosen->fate, &fate, GW_WORK_DISPLACED))
        pthread_cond_signal(&chosen->called);
}

static bool has_core_for(const gw_share *share, int64_t now_us)
{
    const gw_shares *all = share->all;
    return !share->cores || all->cores_taken < all->cores - gw_shares_are_contended(all, now_us);
}

/* In steps that grow, so that long work is seldom switched. */
static int age_of(const gw_work *work)
{
    return (64 - __builtin_clzll((uint64_t)work->run_us / YOUNG_US * 2 + 1)) / 2;
}

static bool goes_before(const gw_work *work, const gw_work *other)
{
    return work->share->cores != other->share->cores ? work->share->cores < other->share->cores
                                                     : age_of(work) < age_of(other);
}

static gw_work *choose_next(gw_shares *all, int64_t now_us)
{
    measure(all);
    gw_work *next = NULL;
    for (gw_work *work = TAILQ_FIRST(&all->works); work; work = TAILQ_NEXT(work, link)) {
        if (work->state != GW_WORK_WAITING) continue;
        judge_memory(work, now_us);
        if (!work->lacking_since_us && has_core_for(work->share, now_us) &&
            (!next || goes_before(work, next)))
            next = work;
    }
    return next;
}

static void schedule(gw_shares *all, int64_t now_us)
{
    for (gw_work *next; (next = choose_next(all, now_us));) {
        set_state(next, GW_WORK_RUNNING, now_us);
        gw_share_recount(next->share, GW_LIMIT_MEMORY, &next->counted, next->needed);
        if (next->needed > next->granted || next->needed + GRANTED_AHEAD < next->granted)
            next->granted = next->needed + GRANTED_AHEAD;
        pthread_cond_signal(&next->called);
    }
    for (gw_work *work = TAILQ_FIRST(&all->works); work; work = TAILQ_NEXT(work, link))
        if (work->want.share && work == work->share->largest) displace_for(all, work);
}

/* Work that has yet to start holds nothing: what it has counted is what it will need. */
static void count_memory(gw_work *work, bool has_started)
{
    const int64_t memory = work->task.memory;
    work->needed = memory > 0 ? memory : 0;
    if (has_started || work->needed < work->counted)
        gw_share_recount(work->share, GW_LIMIT_MEMORY, &work->counted, work->needed);
}

static void refuse(gw_work *work)
{
    atomic_compare_exchange_strong(&work->fate, &(gw_work_fate){GW_WORK_GOES_ON}, GW_WORK_REFUSED);
}

static gw_status check(gw_task *task, gw_error *err)
{
    gw_work *work = (gw_work *)task;
    const int64_t now_us = gw_monotonic_us();
    if (work->deadline_ms && now_us / 1000 >= work->deadline_ms)
        return gw_fail(err, GW_ERR_UNAVAILABLE, "the query has run past its time limit");
    if (now_us < work->turn_ends_us && task->memory <= work->granted) return GW_OK;
    gw_shares *all = work->share->all;
    gw_share_note_active(work->share, now_us);
    /* The system would let it keep the core for milliseconds, while another's request is ready. */
    if (work->turn_ends_us && now_us >= work->turn_ends_us && gw_shares_are_contended(all, now_us))
        sched_yield();
    pthread_mutex_lock(&all->mutex);
    count_memory(work, work->granted > 0);
    if (work->needed > most_for_one(work->share, GW_LIMIT_MEMORY)) refuse(work);
    set_state(work, GW_WORK_WAITING, now_us);
    if (work->fate == GW_WORK_GOES_ON) schedule(all, now_us);
    while (work->state == GW_WORK_WAITING && work->fate == GW_WORK_GOES_ON)
        pthread_cond_wait(&work->called, &all->mutex);
    const gw_work_fate fate = work->fate;
    if (fate != GW_WORK_GOES_ON) set_state(work, GW_WORK_RESTING, now_us);
    pthread_mutex_unlock(&all->mutex);
    if (fate != GW_WORK_REFUSED) return tell_fate(work, err);
    const gw_status status = gw_share_check_size(work->share, GW_LIMIT_MEMORY, task->memory, err);
    return status == GW_OK ? gw_share_refuse(work->share, GW_LIMIT_MEMORY, err) : status;
}

static gw_status rest(gw_task *task, gw_error *err)
{
    gw_work *work = (gw_work *)task;
    gw_shares *all = work->share->all;
    pthread_mutex_lock(&all->mutex);
    count_memory(work, true);
    if (work->state != GW_WORK_RESTING) {
        const int64_t now_us = gw_monotonic_us();
        set_state(work, GW_WORK_RESTING, now_us);
        schedule(all, now_us);
    }
    pthread_mutex_unlock(&all->mutex);
    return tell_fate(work, err);
}

/* Only if there is a core for it, and memory to spare. The work's own thread makes no check
 * meanwhile, so this keeps its turn. */
static bool may_spread(gw_task *task)
{
    gw_work *work = (gw_work *)task;
    gw_share *share = work->share;
    const int64_t now_us = gw_monotonic_us();
    gw_share_note_active(share, now_us);
    GW_LOCK_SCOPE(&share->all->mutex);
    count_memory(work, true);
    const bool may = work->fate == GW_WORK_GOES_ON && work->state == GW_WORK_RUNNING &&
                     has_core_for(share, now_us) &&
                     work->counted <= most_for_one(share, GW_LIMIT_MEMORY) &&
                     gw_share_has_room(share, GW_LIMIT_MEMORY, 0);
    if (may) set_state(work, GW_WORK_RUNNING, now_us);
    return may;
}

void gw_work_begin(gw_work *work, gw_share *share, int64_t memory, int64_t patience_ms)
{
    work->task = (gw_task){memory, check, rest, may_spread};
    work->share = share;
    work->patience_ms = patience_ms;
    work->is_repeatable = false;
    pthread_getcpuclockid(pthread_self(), &work->clock);
    gw_cond_init(&work->called);
    GW_LOCK_SCOPE(&share->all->mutex);
    if (work->fate != GW_WORK_STOPPED) work->fate = GW_WORK_GOES_ON;
    work->granted = 0;
    TAILQ_INSERT_TAIL(&share->all->works, work, link);
}

void gw_work_end(gw_work *work)
{
    gw_shares *all = work->share->all;
    const int64_t now_us = gw_monotonic_us();
    pthread_mutex_lock(&all->mutex);
    gw_share_recount(work->share, GW_LIMIT_MEMORY, &work->counted, 0);
    set_state(work, GW_WORK_RESTING, now_us);
    TAILQ_REMOVE(&all->works, work, link);
    schedule(all, now_us);
    pthread_mutex_unlock(&all->mutex);
    pthread_cond_destroy(&work->called);
}

void gw_work_stop(gw_work *work, gw_share *share)
{
    GW_LOCK_SCOPE(&share->all->mutex);
    work->fate = GW_WORK_STOPPED;
    work->turn_ends_us = 0;
    if (work->state == GW_WORK_WAITING) pthread_cond_signal(&work->called);
}

gw_status gw_work_take(gw_work *work, gw_limit limit, int64_t amount, gw_error *err)
{
    gw_share *share = work->share;
    if (gw_share_take(share, limit, amount)) return GW_OK;
    const int64_t deadline_ms = gw_monotonic_ms() + work->patience_ms;
    gw_want want = {0};
    gw_status status;
    while ((status = rest(&work->task, err)) == GW_OK && !gw_share_take(share, limit, amount)) {
        if (gw_ms_until(deadline_ms) == 0) {
            status = gw_share_refuse(share, limit, err);
            break;
        }
        const bool lacks_memory =
            limit > GW_LIMIT_MEMORY && !gw_share_has_room(share, GW_LIMIT_MEMORY, amount);
        gw_want_end(&want);
        gw_want_begin(&want, share, lacks_memory ? GW_LIMIT_MEMORY : limit);
        gw_sleep_us(RETRY_US);
    }
    gw_want_end(&want);
    return status;
}

/* Work that is blocked has no use for its core. Work that is busy would keep its share's small
 * requests waiting, so one such may run on out of turn. */
static void end_long_turn(gw_work *work, int64_t now_us)
{
    const int64_t clock_us = gw_clock_us(work->clock);
    const bool is_busy = clock_us != work->clock_us;
    work->clock_us = clock_us;
    if (is_busy && work->share->overruns) return;
    set_state(work, GW_WORK_RESTING, now_us);
    work->overruns = is_busy;
    work->share->overruns += is_busy;
}

void gw_work_tend(gw_shares *shares)
{
    const int64_t now_us = gw_monotonic_us();
    GW_LOCK_SCOPE(&shares->mutex);
    for (gw_work *work = TAILQ_FIRST(&shares->works); work; work = TAILQ_NEXT(work, link)) {
        if (work->state == GW_WORK_RUNNING && now_us - work->since_us > LONGEST_TURN_US)
            end_long_turn(work, now_us);
        if (!work->lacking_since_us || now_us - work->lacking_since_us < work->patience_ms * 1000)
            continue;
        refuse(work);
        pthread_cond_signal(&work->called);
    }
    schedule(shares, now_us);
}
