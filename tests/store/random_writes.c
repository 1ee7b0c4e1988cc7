/* Random histories through the public API, on both logs, against the model. */
#include "store/model.h"
#include "store/writer.h"

#include <stdlib.h>

enum { ROUNDS = 5, WRITES_PER_ROUND = 60, IDS = 12 };

typedef struct {
    uint64_t seed;
    model log;
    int clears;
    bool erases;
    /* A clear's copies get their log times between these two, and the model knows only the last. */
    int64_t clearing_ms[ROUNDS * WRITES_PER_ROUND][2];
} trial;

static int64_t random_event_time(trial *run)
{
    const model *log = &run->log;
    const int64_t now_ms = gw_now_ms();
    switch (random_below(&run->seed, 8)) {
    case 0: return NO_EVENT_TIME;
    case 1: return now_ms + 86400000;
    case 2: return 1593475200000 + (int64_t)random_below(&run->seed, 5);
    case 3:
    case 4:
        if (log->count == 0) return now_ms;
        return model_time(log, &log->records[random_below(&run->seed, (uint64_t)log->count)]);
    default: return now_ms - (int64_t)random_below(&run->seed, 20);
    }
}

static void write_one(trial *run, gw_writer *writer)
{
    model *log = &run->log;
    const uint64_t choice = random_below(&run->seed, 100);
    const int id = (int)random_below(&run->seed, IDS), first = log->count;
    const int64_t event_time_ms = random_event_time(run);
    model_record *record = &log->records[log->count++];
    *record = (model_record){
        choice < 82   ? CHANGE
        : choice < 97 ? DELETE
                      : CLEAR,
        id,
        model_partition(log, id),
        .event_time_ms = event_time_ms,
        .has_point = choice % 10 != 0,
        .point = {random_between(&run->seed, -10, 10), random_between(&run->seed, -10, 10)}};
    gw_value values[3];
    model_values(log, first, values);
    if (record->kind == CHANGE) ASSERT_OK(gw_writer_put(writer, model_id(id), values, 3, &failure));
    if (record->kind == DELETE) ASSERT_OK(gw_writer_delete(writer, model_id(id), &failure));
    if (record->kind == CLEAR) {
        run->clearing_ms[run->clears][0] = gw_now_ms();
        ASSERT_OK(gw_writer_clear(writer, &failure));
        for (log->count = first; log->count < first + log->partitions; log->count++)
            log->records[log->count] = (model_record){CLEAR, .partition = log->count - first};
    }
    ASSERT_OK(gw_writer_flush(writer, &failure));
    for (int i = first; i < log->count; i++)
        log->records[i].log_time_ms = gw_writer_count(writer).log_time_ms;
    if (record->kind == CLEAR) run->clearing_ms[run->clears++][1] = record->log_time_ms;
}

/* Only the records are written, so the history carries them out at any moment, or not yet. */
static void erase_some(trial *run, gw_writer *writer)
{
    model *log = &run->log;
    const int id = (int)random_below(&run->seed, IDS), first = log->count;
    const gw_erasure erasure = model_erase(log, id, 0, &run->seed);
    if (gw_erasure_is_whole(&erasure))
        log->records[log->count++] =
            (model_record){DELETE, id, .partition = model_partition(log, id)};
    ASSERT_OK(gw_writer_erase(writer, &erasure, 1, &failure));
    for (int i = first; i < log->count; i++)
        log->records[i].log_time_ms = gw_writer_count(writer).log_time_ms;
}

static int64_t random_time(trial *run)
{
    const model_record *record =
        &run->log.records[random_below(&run->seed, (uint64_t)run->log.count)];
    int64_t time_ms =
        random_below(&run->seed, 2) ? record->log_time_ms : model_time(&run->log, record);
    time_ms += (int64_t)random_below(&run->seed, 3) - 1;
    for (int i = 0; i < run->clears; i++)
        if (time_ms >= run->clearing_ms[i][0] && time_ms < run->clearing_ms[i][1])
            time_ms = run->clearing_ms[i][1];
    return time_ms;
}

static void check_replays(trial *run, gw_type *type)
{
    for (int i = 0; i < 12; i++) {
        const int64_t at_ms = random_time(run), log_time_ms = random_time(run);
        const gw_replay_options options = {i % 3 != 1 ? &at_ms : NULL,
                                           i % 3 != 0 ? &log_time_ms : NULL, i % 4 == 3 ? 15 : 0};
        const model_moment moment = {.at_ms = options.at_ms ? at_ms : log_time_ms,
                                     .log_time_ms = options.log_time_ms ? log_time_ms : INT64_MAX,
                                     .read_behind_ms = options.read_behind_ms};
        gw_view *view = NULL;
        ASSERT_OK(gw_view_open_replay(type, &options, &view, &failure));
        ASSERT_TEXT(state_of(view, NULL), model_state_text(&run->log, moment));
        gw_view_close(view);
    }
}

/* Each round is a restart, on one of two machines if the log is Kafka. */
static void run_round(trial *run, int round, bool kafka)
{
    gw_store *store = open_store(kafka && round % 3 == 2 ? "other" : NULL);
    gw_type *type = NULL;
    const gw_type_options options = {
        .name = formatted("t%d%d", run->log.partitions, run->log.by_event_time),
        .spec = MODEL_SPEC,
        .time_attribute = run->log.by_event_time ? "dtg" : NULL,
        .partitions = run->log.partitions};
    ASSERT_OK(gw_store_ensure_type(store, &options, &type, &failure));
    set_slab_size(type, 25);
    int shown[MODEL_IDS];
    model_state(&run->log, MODEL_PRESENT, shown);
    mirror heard;
    const gw_live_options live = {&heard.listener, .listen_from_start = round == 3,
                                  .without_history = round == 4};
    mirror_start(&heard, live.listen_from_start ? NULL : shown);
    const int clears_unheard = live.listen_from_start ? 0 : run->clears;
    gw_view *view = NULL;
    ASSERT_OK(gw_view_open_live(type, &live, &view, &failure));
    ASSERT_TEXT(state_of(view, NULL), model_text(&run->log, shown, NULL));

    gw_writer *writer = open_writer(type);
    for (int i = 0; i < WRITES_PER_ROUND; i++)
        (run->erases && i % 6 == 5 ? erase_some : write_one)(run, writer);
    ASSERT_OK(gw_writer_close(writer, &failure));
    ASSERT_OK(gw_view_sync(view, &failure));
    model_state(&run->log, MODEL_PRESENT, shown);
    const gw_box box = {-5, -10, 10, 3};
    ASSERT_TEXT(state_of(view, NULL), model_text(&run->log, shown, NULL));
    ASSERT_TEXT(state_of(view, &(gw_query){.box = &box}), model_text(&run->log, shown, &box));
    const gw_view_info info = gw_view_describe(view);
    gw_view_close(view);
    ASSERT_TEXT(model_text(&run->log, heard.shown, NULL), model_text(&run->log, shown, NULL));
    cr_assert(heard.misfits == 0 && heard.clears == run->clears - clears_unheard);
    /* A reader counts the erased records only if it was in time for them. */
    if (!run->erases)
        cr_assert(info.records == (uint64_t)run->log.count && info.late == model_late(&run->log));

    check_replays(run, type);
    index_history(type);
    check_replays(run, type);
    ASSERT_OK(gw_type_verify(type, NULL, NULL, NULL, &failure));
    gw_store_close(store);
}

static void run_trial(uint64_t seed, int partitions, bool by_event_time, bool erases)
{
    static trial run;
    run =
        (trial){seed, .log = {.by_event_time = by_event_time, .partitions = partitions, .ids = IDS},
                .erases = erases};
    for (int round = 0; round < ROUNDS; round++)
        run_round(&run, round, store_brokers()[0]);
    ASSERT_TEXT(notices(), "");
}

TEST_ON_BOTH_LOGS(random_writes, one_partition)
{
    run_trial(1, 1, true, false);
    run_trial(2, 1, false, false);
}

TEST_ON_BOTH_LOGS(random_writes, six_partitions)
{
    run_trial(3, 6, true, false);
    run_trial(4, 6, false, false);
}

TEST_ON_BOTH_LOGS(random_writes, with_erasures)
{
    run_trial(5, 3, true, true);
    run_trial(6, 1, false, true);
}
