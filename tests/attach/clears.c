/* Random topics with GeoMesa's clears and labels, whose partitions arrive out of step, against the
 * model. */
#include "attach/mesa.h"
#include "store/model.h"

#include <inttypes.h>
#include <stdlib.h>

enum { PARTITIONS = 4, RECORDS = 260, MINUTE_MS = 60000 };

typedef struct {
    uint64_t seed;
    const char *name;
    model planned, sent; /* Serials are those of `sent`. */
    int next[PARTITIONS];
    int64_t start_ms, end_ms;
    int clears;
} trial;

static int64_t below(trial *run, int64_t limit)
{
    return (int64_t)random_below(&run->seed, (uint64_t)limit);
}

/* Many records share a millisecond. */
static void plan(trial *run)
{
    model *log = &run->planned;
    run->start_ms = run->end_ms = gw_now_ms() - MINUTE_MS;
    for (; log->count < RECORDS; log->count++) {
        run->end_ms += below(run, 2);
        const int id = (int)below(run, log->ids);
        const int64_t choice = below(run, 100);
        log->records[log->count] = (model_record){
            .kind = choice < 3   ? SWEEP
                    : choice < 8 ? DELETE
                                 : CHANGE,
            .id = id,
            .partition = choice < 3 ? (int)below(run, PARTITIONS) : model_partition(log, id),
            .log_time_ms = run->end_ms,
            .event_time_ms = run->end_ms - below(run, 60),
            .has_point = true,
            .point = {(double)below(run, 20), 0},
            .is_hidden = below(run, 6) == 0};
    }
}

/* Sends the next few records of one partition. */
static void send_some(trial *run)
{
    const int partition = (int)below(run, PARTITIONS);
    int *next = &run->next[partition];
    for (int64_t left = below(run, 30); left > 0 && *next < RECORDS; ++*next) {
        const model_record *record = &run->planned.records[*next];
        if (record->partition != partition) continue;
        left--;
        gw_value values[3];
        run->sent.records[run->sent.count] = *record;
        model_values(&run->sent, run->sent.count++, values);
        run->clears += record->kind == SWEEP;
        mesa_send((mesa_record){run->name, record->kind == SWEEP ? "" : model_id(record->id),
                                record->kind == CHANGE ? MODEL_SPEC : NULL, values,
                                record->is_hidden ? "a&b" : "a|b", (gw_geomesa_form)below(run, 2),
                                partition, record->log_time_ms});
    }
}

static void check_replays(trial *run, gw_type *type)
{
    for (int i = 0; i < 4; i++) {
        const int64_t known_ms = run->start_ms + below(run, run->end_ms - run->start_ms + 2);
        const int64_t at_ms = known_ms - below(run, 30);
        ASSERT_TEXT(replayed(type, &at_ms, i % 2 ? &known_ms : NULL),
                    model_state_text(&run->sent,
                                     (model_moment){.at_ms = at_ms,
                                                    .log_time_ms = i % 2 ? known_ms : INT64_MAX}));
    }
    ASSERT_TEXT(replayed(type, NULL, NULL), model_state_text(&run->sent, MODEL_PRESENT));
}

static void check_stepping(trial *run, gw_type *type)
{
    model_moment moment = {.at_ms = run->start_ms + below(run, 40), .log_time_ms = INT64_MAX};
    gw_view *view = NULL;
    ASSERT_OK(
        gw_view_open_replay(type, &(gw_replay_options){.at_ms = &moment.at_ms}, &view, &failure));
    for (int i = 0; i < 5; i++) {
        ASSERT_OK(gw_view_step(view, moment.at_ms += below(run, 30), &failure));
        ASSERT_TEXT(state_of(view, NULL), model_state_text(&run->sent, moment));
    }
    ASSERT_OK(gw_view_follow(view, &failure));
    ASSERT_TEXT(state_of(view, NULL), model_state_text(&run->sent, MODEL_PRESENT));
    gw_view_close(view);
}

static void check_start(trial *run, const char *machine)
{
    gw_store *store = open_store(machine);
    gw_type *type = open_type(store, run->name);
    gw_view *view = open_live(type);
    ASSERT_TEXT(state_of(view, NULL), model_state_text(&run->sent, MODEL_PRESENT));
    gw_view_close(view);
    check_replays(run, type);
    ASSERT_OK(gw_type_verify(type, NULL, NULL, NULL, &failure));
    gw_store_close(store);
}

static void run_trial(uint64_t seed, bool by_event_time)
{
    static trial run;
    run = (trial){.seed = seed, .name = formatted("seed%" PRIu64, seed)};
    set_context(run.name);
    run.sent = run.planned = (model){
        .by_event_time = by_event_time, .has_sweeps = true, .partitions = PARTITIONS, .ids = 12};
    plan(&run);
    kafka_create_topic(mesa_topic(run.name), PARTITIONS);
    gw_store *store = open_store(NULL);
    gw_type *type = NULL;
    const gw_type_options options = {
        .name = run.name, .spec = MODEL_SPEC, .time_attribute = by_event_time ? "dtg" : NULL};
    ASSERT_OK(gw_store_attach_type(store, &options, mesa_topic(run.name), &type, &failure));
    mirror heard;
    mirror_start(&heard, NULL);
    gw_view *live = NULL, *restarted = NULL;
    ASSERT_OK(
        gw_view_open_live(type, &(gw_live_options){.listener = &heard.listener}, &live, &failure));
    set_slab_size(type, 20);

    for (int round = 0; run.sent.count < RECORDS; round++) {
        send_some(&run);
        const char *expected = model_state_text(&run.sent, MODEL_PRESENT);
        ASSERT_TEXT(synced_state(live), expected);
        ASSERT_TEXT(model_text(&run.sent, heard.shown, NULL), expected);
        check_replays(&run, type);
        if (below(&run, 2)) index_history(type);
        if (round == 8) restarted = open_live(type);
        if (restarted) ASSERT_TEXT(synced_state(restarted), expected);
    }
    gw_view_close(live);
    gw_view_close(restarted);
    cr_assert(heard.clears == run.clears && heard.misfits == 0);
    check_stepping(&run, type);
    gw_store_close(store);
    check_start(&run, NULL);
    check_start(&run, "another");
}

/* GEOWAKE_TEST_SEEDS=N tries N seeds in each test, in place of 2. */
static void run_trials(bool by_event_time)
{
    mesa_start();
    setenv("GEOWAKE_AUTHS", "a", 1);
    for (uint64_t seed = 1; seed <= (uint64_t)seed_count(2); seed++)
        run_trial(seed, by_event_time);
}

Test(clears, by_log_time)
{
    run_trials(false);
}

Test(clears, by_event_time)
{
    run_trials(true);
}

Test(clears, a_stamp_from_a_wrong_clock_does_not_move_a_clear)
{
    mesa_start();
    mesa_create("ships", SHIP_SPEC, 2);
    const int64_t start_ms = gw_now_ms() - MINUTE_MS;
    const gw_value values[] = {gw_integer_value(1), gw_point_value(1, 0)};
    mesa_send((mesa_record){"ships", "a", SHIP_SPEC, values, .stamp_ms = start_ms + 10});
    mesa_send((mesa_record){"ships", "", .stamp_ms = gw_now_ms() + 30 * MINUTE_MS});
    mesa_send((mesa_record){"ships", "b", SHIP_SPEC, values, .stamp_ms = start_ms});
    mesa_send(
        (mesa_record){"ships", "c", SHIP_SPEC, values, .partition = 1, .stamp_ms = start_ms + 9});
    mesa_send(
        (mesa_record){"ships", "d", SHIP_SPEC, values, .partition = 1, .stamp_ms = start_ms + 10});
    gw_store *store = open_store(NULL);
    gw_type *type = open_type(store, "ships");
    gw_view *view = open_live(type);
    ASSERT_TEXT(state_of(view, NULL), "b=1 d=1 ");
    ASSERT_TEXT(replayed(type, &(int64_t){start_ms + 9}, NULL), "c=1 ");
    ASSERT_TEXT(replayed(type, &(int64_t){start_ms + 10}, NULL), "b=1 d=1 ");
    gw_view_close(view);
    gw_store_close(store);
}

Test(clears, one_that_is_read_last_uncovers_a_late_change)
{
    mesa_start();
    kafka_create_topic(mesa_topic("ships"), 2);
    GEOWAKE("attach", "ships", "--topic", mesa_topic("ships"), "--spec", MODEL_SPEC, "--time",
            "dtg");
    const int64_t start_ms = gw_now_ms() - MINUTE_MS;
    for (int serial = 0; serial < 2; serial++) {
        const gw_value values[] = {gw_integer_value(serial), gw_time_value(start_ms - serial),
                                   gw_point_value(0, 0)};
        mesa_send((mesa_record){"ships", "a", MODEL_SPEC, values,
                                .stamp_ms = start_ms + (serial ? 20 : 0)});
    }
    gw_store *store = open_store(NULL);
    gw_type *type = open_type(store, "ships");
    ASSERT_TEXT(replayed(type, NULL, NULL), "a=0 ");
    gw_view *view = open_live(type);
    mesa_send((mesa_record){"ships", "", .partition = 1, .stamp_ms = start_ms + 10});
    ASSERT_TEXT(synced_state(view), "a=1 ");
    ASSERT_TEXT(replayed(type, NULL, NULL), "a=1 ");
    gw_view_close(view);
    gw_store_close(store);
}
