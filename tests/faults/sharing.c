/* Several processes use one data directory at once. */
#include "faults/broker.h"
#include "faults/checker.h"

#include "base/clock.h"
#include "segments/reader.h"
#include "store/store.h"

#include <stdatomic.h>

enum { BURSTS = 12, ROUNDS_PER_BURST = 6, PAUSE_US = 5000, MOST_CHILDREN = 8 };

static struct {
    _Atomic int ready, writers_done;
    int readers;
} * crowd;

static bool all_written(void)
{
    return crowd->writers_done == LANES;
}

/* Each burst has a store of its own, so that connections come and go under the others. */
static void be_writer(int lane)
{
    AWAIT(crowd->ready == crowd->readers);
    for (int i = 0; i < BURSTS; i++) {
        gw_type *fleet = open_fleet(NULL);
        CHILD_OK(write_rounds(fleet, lane, ROUNDS_PER_BURST));
        close_fleet(fleet);
        gw_sleep_us(10 * PAUSE_US);
    }
    crowd->writers_done++;
}

static void be_indexer(int unused)
{
    (void)unused;
    gw_type *fleet = open_fleet(NULL);
    for (crowd->ready++; !all_written(); gw_sleep_us(PAUSE_US))
        CHILD_OK(tidy(fleet));
    CHILD_OK(tidy(fleet));
    close_fleet(fleet);
}

static void be_auditor(int unused)
{
    (void)unused;
    gw_type *fleet = open_fleet(NULL);
    for (crowd->ready++; !all_written(); gw_sleep_us(PAUSE_US))
        child_passes(fault_in_history(fleet));
    close_fleet(fleet);
}

typedef struct {
    gw_type *fleet;
    bool is_slow;
    int changes, overtaken;
    int next[LANES][IDS];
} hearing;

static int64_t offsets_indexed(gw_type *fleet)
{
    gw_db *db = NULL;
    gw_positions first;
    CHILD_OK(gw_history_begin(&fleet->history, &db, &failure));
    CHILD_OK(gw_history_end(&fleet->history, db, gw_segments_span(db, &first, NULL, &failure),
                            &failure));
    int64_t count = 0;
    for (int i = 0; i < first.count; i++)
        count += first.of[i].offset;
    return count;
}

static void hear(const gw_feature *before, const gw_feature *after, void *ctx)
{
    (void)before;
    hearing *heard = ctx;
    int lane, number;
    if (!identify(after, &lane, &number) || number < heard->next[lane][number % IDS])
        child_passes("a listener heard a change twice, out of order or garbled");
    heard->next[lane][number % IDS] = number + 1;
    if (heard->changes++ % 4000 != 0 || !heard->is_slow) return;
    /* Waits until records that the view cannot have read yet have left the segments. */
    const int64_t held = offsets_held(heard->fleet);
    AWAIT(offsets_indexed(heard->fleet) > held || all_written());
    heard->overtaken += offsets_indexed(heard->fleet) > held;
}

static void be_listener(int is_slow)
{
    hearing heard = {.fleet = open_fleet(NULL), .is_slow = is_slow};
    const gw_listener listener = {.changed = hear, .ctx = &heard};
    gw_view *live = open_live(heard.fleet, &(gw_live_options){.listener = &listener});
    crowd->ready++;
    AWAIT(all_written());
    child_passes(fault_in_view(heard.fleet, live));
    int unheard = -heard.changes - (int)gw_view_describe(live).late;
    for (int lane = 0; lane < LANES; lane++)
        for (int i = 0; i < ledger[lane].taken; i++)
            unheard += !ledger[lane].lines[i].is_delete;
    if (unheard != 0) child_passes(formatted("a listener missed %d changes", unheard));
    if (is_slow && heard.overtaken == 0) child_passes("the slow listener was never overtaken");
    gw_view_close(live);
    close_fleet(heard.fleet);
}

/* Opens one view after another: each joins the history where another has left it. */
static void be_visitor(int from_start)
{
    gw_type *fleet = open_fleet(NULL);
    for (crowd->ready++; !all_written(); gw_sleep_us(PAUSE_US))
        gw_view_close(open_live(fleet, &(gw_live_options){.listen_from_start = from_start}));
    close_fleet(fleet);
}

typedef struct {
    void (*run)(int argument);
    int argument;
} role;

static void gather(bool kafka, int64_t retention_ms, const role *roles)
{
    start_fleet(kafka, retention_ms);
    crowd = shared_memory(sizeof *crowd);
    pid_t children[LANES + MOST_CHILDREN];
    int count = 0;
    for (; roles[count].run; count++)
        children[count] = start_child(roles[count].run, roles[count].argument);
    crowd->readers = count;
    for (int lane = 0; lane < LANES; lane++)
        children[count++] = start_child(be_writer, lane);
    while (count > 0)
        cr_assert_eq(finish_child(children[--count]), 0);
    cr_assert_eq(records_written(), LANES * BURSTS * ROUNDS_PER_BURST * ROUND);
    ASSERT_SOUND(fault_in_store(NULL));
}

Test(sharing, writers_indexers_and_readers)
{
    gather(false, 0,
           (const role[]){{be_indexer, 0},
                          {be_indexer, 0},
                          {be_auditor, 0},
                          {be_listener, false},
                          {be_listener, true},
                          {be_visitor, false},
                          {be_visitor, true},
                          {0}});
}

Test(sharing, readers_while_others_prune)
{
    gather(false, 200, (const role[]){{be_indexer, 0}, {be_indexer, 0}, {be_auditor, 0}, {0}});
}

Test(broker, several_followers_fill_one_history)
{
    share_broker();
    gather(true, 0,
           (const role[]){{be_indexer, 0},
                          {be_auditor, 0},
                          {be_listener, false},
                          {be_listener, false},
                          {be_visitor, false},
                          {be_visitor, true},
                          {0}});
}
