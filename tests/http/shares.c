/* The rule for shares, and the turns of work. */
#include "base/clock.h"
#include "http/work.h"
#include "support/support.h"

#include <stdlib.h>

enum { MIB = 1 << 20, DEADLINE_MS = 60000, FOR_EVER_MS = 3600000 };

static gw_shares all;

/* Of the memory, 180 MiB can be used; a token alone may have 135, and one piece of its work 101. */
static gw_share *open_shares(size_t count, int cores)
{
    cr_assert(gw_shares_init(&all, count, cores));
    all.capacity[GW_LIMIT_REPLAYS] = 32;
    gw_shares_set_memory(&all, (int64_t)256 * MIB);
    return all.each;
}

static void close_shares(void)
{
    gw_shares_free(&all);
}

TestSuite(shares, .fini = close_shares);

static int take_all(gw_share *share)
{
    int count = 0;
    while (gw_share_take(share, GW_LIMIT_REPLAYS, 1))
        count++;
    return count;
}

Test(shares, one_share_has_everything)
{
    cr_assert_eq(take_all(open_shares(1, 2)), 32);
}

Test(shares, each_takes_three_quarters_of_what_is_left_and_the_greedy_become_equal)
{
    gw_share *each = open_shares(3, 2);
    cr_assert_eq(take_all(&each[0]), 24);
    cr_assert_eq(take_all(&each[1]), 6);
    for (int turn = 0; turn < 100; turn++) {
        gw_share_count(&each[turn % 2], GW_LIMIT_REPLAYS, -1);
        take_all(&each[!(turn % 2)]);
        take_all(&each[turn % 2]);
    }
    cr_assert_leq(llabs(each[0].held[GW_LIMIT_REPLAYS] - each[1].held[GW_LIMIT_REPLAYS]), 4);
    cr_assert_gt(take_all(&each[2]), 0);
}

Test(shares, only_the_same_token_or_one_with_more_must_yield)
{
    gw_share *each = open_shares(3, 2);
    for (int i = 0; i < 3; i++)
        gw_share_count(&each[i], GW_LIMIT_REPLAYS, i);
    gw_want want;
    gw_want_begin(&want, &each[1], GW_LIMIT_REPLAYS);
    for (int i = 0; i < 3; i++)
        cr_assert_eq(gw_share_must_yield(&each[i], GW_LIMIT_REPLAYS), i > 0);
    gw_want_end(&want);
    cr_assert_not(gw_share_must_yield(&each[2], GW_LIMIT_REPLAYS));
}

/* Work whose check may wait, and so is made on another thread. */
typedef struct {
    gw_work work;
    pthread_t thread;
    gw_status status;
} probe;

static void *make_check(void *argument)
{
    probe *p = argument;
    p->status = p->work.task.check(&p->work.task, NULL);
    return NULL;
}

static gw_status check_now(probe *p, int mib)
{
    p->work.task.memory = (int64_t)mib * MIB;
    return p->work.task.check(&p->work.task, &failure);
}

static void begin(probe *p, gw_share *share)
{
    *p = (probe){0};
    gw_work_begin(&p->work, share, 0, FOR_EVER_MS);
    p->work.is_repeatable = true;
}

static bool waits(probe *p)
{
    pthread_mutex_lock(&all.mutex);
    const bool is_waiting = p->work.state == GW_WORK_WAITING;
    pthread_mutex_unlock(&all.mutex);
    return is_waiting;
}

static void check_and_wait(probe *p, int mib)
{
    p->work.task.memory = (int64_t)mib * MIB;
    cr_assert(gw_thread_start(&p->thread, make_check, p));
    for (const int64_t deadline_ms = gw_monotonic_ms() + DEADLINE_MS; !waits(p); gw_sleep_us(1000))
        cr_assert(gw_ms_until(deadline_ms), "it did not have to wait");
}

static gw_status outcome(const probe *p)
{
    pthread_join(p->thread, NULL);
    return p->status;
}

Test(shares, a_token_with_no_core_gets_one_and_its_further_work_waits)
{
    gw_share *each = open_shares(2, 2);
    probe first, second, third, other;
    begin(&first, &each[0]), begin(&second, &each[0]), begin(&third, &each[0]);
    begin(&other, &each[1]);
    ASSERT_OK(check_now(&first, 0));
    ASSERT_OK(check_now(&second, 0));
    check_and_wait(&third, 0);
    ASSERT_OK(check_now(&other, 0));

    /* A core is left for the other token's next request. */
    all.contended_until_us = INT64_MAX;
    gw_work_end(&other.work);
    gw_work_end(&first.work);
    cr_assert(waits(&third));
    gw_work_end(&second.work);
    cr_assert_eq(outcome(&third), GW_OK);
    gw_work_end(&third.work);
}

Test(shares, work_that_is_blocked_loses_its_core)
{
    gw_share *share = open_shares(1, 1);
    probe blocked, next;
    begin(&blocked, share), begin(&next, share);
    ASSERT_OK(check_now(&blocked, 0));
    check_and_wait(&next, 0);
    for (const int64_t deadline_ms = gw_monotonic_ms() + DEADLINE_MS; waits(&next);
         gw_sleep_us(10000)) {
        cr_assert(gw_ms_until(deadline_ms));
        gw_work_tend(&all);
    }
    cr_assert_eq(outcome(&next), GW_OK);
    gw_work_end(&blocked.work), gw_work_end(&next.work);
}

Test(shares, only_the_largest_grows_far_and_it_displaces_one_that_waits)
{
    gw_share *each = open_shares(2, 8);
    probe large, follower, small;
    begin(&large, &each[0]), begin(&follower, &each[0]), begin(&small, &each[0]);
    ASSERT_OK(check_now(&large, 60));
    ASSERT_OK(check_now(&follower, 10));
    check_and_wait(&follower, 25);
    ASSERT_OK(check_now(&small, 1));
    gw_work_end(&small.work);
    ASSERT_OK(check_now(&large, 90));
    cr_assert(waits(&follower));

    gw_share_count(&each[0], GW_LIMIT_MEMORY, (int64_t)20 * MIB);
    check_and_wait(&large, 100);
    cr_assert_eq(outcome(&follower), GW_ERR_UNAVAILABLE);
    cr_assert_eq(follower.work.fate, GW_WORK_DISPLACED);
    gw_work_end(&follower.work);
    cr_assert_eq(outcome(&large), GW_OK);

    cr_assert_eq(check_now(&large, 102), GW_ERR_UNAVAILABLE);
    ASSERT_HOLDS(failure.message, "too large");
    gw_work_end(&large.work);
    cr_assert_eq(all.held[GW_LIMIT_MEMORY], (int64_t)20 * MIB);
}

Test(shares, work_that_waits_to_start_holds_nothing_and_can_be_stopped)
{
    gw_share *each = open_shares(2, 8);
    gw_share_count(&each[0], GW_LIMIT_MEMORY, (int64_t)130 * MIB);
    probe waiting, other;
    begin(&waiting, &each[0]), begin(&other, &each[1]);
    check_and_wait(&waiting, 50);
    ASSERT_OK(check_now(&other, 30));
    gw_work_stop(&waiting.work, &each[0]);
    cr_assert_eq(outcome(&waiting), GW_ERR_UNAVAILABLE);
    gw_work_end(&waiting.work), gw_work_end(&other.work);
    cr_assert_eq(all.waiting[GW_LIMIT_MEMORY], 0);
}
