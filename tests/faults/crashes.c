/* A process that writes, follows and indexes dies: by kill -9, or with the machine's power. */
#include "faults/broker.h"
#include "faults/checker.h"
#include "faults/phases.h"

#include "base/clock.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    RETENTION_MS = 300,
    PAUSE_US = 4000,
    LONGEST_LIFE_US = 150000,
    USUAL_CRASHES = REPEATS(4, 2) * PHASES
};

/* The victim dies at one of the phase's first so many steps on the disk. */
static const uint64_t STEPS[PHASES] = {300, 400, 100, 100, 100, 100, 20, 1};

typedef enum { KILL, POWER_CUT, POWER_CUT_WITHOUT_SYNCS } cause;

static struct {
    cause cause;
    uint64_t seed;
    _Atomic phase target;
    _Atomic int steps_left;
    phase struck; /* Written by the victim as it dies. */
} * plan;

static _Noreturn void die(phase now)
{
    static const double surviving_shares[] = {0, 0.5, 0.95};
    plan->struck = now;
    if (plan->cause != KILL)
        cut_power(plan->cause == POWER_CUT ? surviving_shares[plan->seed % 3] : 0, plan->seed);
    raise(SIGKILL);
    abort();
}

static void count_step(disk_activity activity)
{
    const phase now = current_phase(activity);
    if (now == plan->target && atomic_fetch_sub(&plan->steps_left, 1) == 1) die(now);
}

static _Noreturn void *keep_writing(void *fleet)
{
    gw_writer *writer = NULL;
    CHILD_OK(gw_writer_open(fleet, &writer, &failure));
    for (;; gw_sleep_us(PAUSE_US)) {
        CHILD_OK(write_round(fleet, writer, 0));
        if (plan->target != MERGING) continue;
        /* Only small slabs are merged, so the writer must not outrun the indexer. */
        CHILD_OK(gw_type_status(fleet, &(gw_type_info){0}, &failure));
        CHILD_OK(tidy(fleet));
    }
}

static _Noreturn void *keep_tidying(void *fleet)
{
    for (;; gw_sleep_us(PAUSE_US))
        CHILD_OK(tidy(fleet));
}

static void be_victim(int unused)
{
    (void)unused;
    use_test_disk(
        (disk_options){count_step, plan->cause != KILL, plan->cause == POWER_CUT_WITHOUT_SYNCS});
    gw_type *fleet = open_fleet(NULL);
    open_live(fleet, NULL);
    /* There was too little to recover: leave more for the next. */
    if (plan->target == RECOVERY) plan->target = INGEST;
    pthread_t threads[2];
    gw_thread_start(&threads[0], keep_writing, fleet);
    gw_thread_start(&threads[1], keep_tidying, fleet);
    gw_sleep_us((int64_t)random_below(&(uint64_t){plan->seed}, LONGEST_LIFE_US));
    if (plan->target == ANY_TIME) die(ANY_TIME);
    pthread_join(threads[0], NULL);
}

static int deaths[PHASES];

static void crash(cause how, phase target, uint64_t *seed)
{
    if (!plan) plan = shared_memory(sizeof *plan);
    do {
        plan->cause = how;
        plan->target = target;
        plan->struck = PHASES;
        plan->steps_left = 1 + (int)random_below(seed, STEPS[target]);
        plan->seed = random_next(seed);
        cr_assert_eq(finish_child(start_child(be_victim, 0)), 128 + SIGKILL,
                     "the victim did not die in %s", phase_name(target));
        cr_assert(plan->struck < PHASES);
        restore_power(getenv("GEOWAKE_DATA"));
        deaths[plan->struck]++;
        ledger->settled = ledger->taken;
    } while (plan->struck != target);
}

/* Every other store keeps all its records, and so never prunes. The rest prune so soon that on a
 * slow machine no slab would grow large enough to be merged or to get a keyframe. */
static void crash_often(cause how, bool kafka, int wanted, uint64_t seed)
{
    int total = 0;
    for (int store = 0; total < wanted; store++) {
        const bool prunes = !kafka && store % 2 == 0;
        start_fleet(kafka, prunes ? RETENTION_MS : 0);
        const int first = (int)random_below(&seed, PHASES);
        for (int i = 0; i < PHASES && total < wanted; i++) {
            const phase target = (phase)((first + i) % PHASES);
            if (prunes ? target == MERGING || target == KEYFRAMES : target == PRUNING) continue;
            crash(how, target, &seed);
            const char *fault = fault_in_store(NULL);
            cr_assert(!fault, "after crash %d, in %s: %s", total, phase_name(target), fault);
            total++;
        }
    }
    for (phase each = 0; each < PHASES; each++)
        cr_assert(deaths[each] > 0 || (kafka && each == PRUNING), "none in %s", phase_name(each));
}

static void crash_on_embedded_log(cause how, const char *what)
{
    const char *long_run = getenv("GEOWAKE_TEST_CRASHES");
    crash_often(how, false, long_run ? (int)strtol(long_run, NULL, 10) : USUAL_CRASHES, how);
    for (phase each = 0; long_run && each < PHASES; each++)
        fprintf(stderr, "%s, %s: %d\n", what, phase_name(each), deaths[each]);
}

Test(crashes, kills)
{
    crash_on_embedded_log(KILL, "kills");
}

Test(crashes, power_cuts)
{
    crash_on_embedded_log(POWER_CUT, "power cuts");
}

Test(crashes, a_disk_that_ignores_syncs_is_found_out)
{
    uint64_t seed = 1;
    start_fleet(false, 0);
    while (ledger->lines[0].fate != STORED)
        crash(POWER_CUT_WITHOUT_SYNCS, BUILDING, &seed);
    const char *fault = fault_in_store(NULL);
    cr_assert(fault && strstr(fault, "is lost"), "%s", fault ? fault : "nothing was lost");
}

Test(broker, kills_of_a_follower)
{
    share_broker();
    crash_often(KILL, true, PHASES - 1, 1);
}

Test(broker, power_cuts_under_a_follower)
{
    share_broker();
    crash_often(POWER_CUT, true, PHASES - 1, 2);
}
