/* Random histories that adopt parts of each other, against the model. */
#include "history/draft.h"
#include "history/graft.h"
#include "history/turn.h"
#include "history/upkeep.h"
#include "store/random_slabs.h"
#include "store/store.h"

#include <inttypes.h>

/* What a machine has read of a partition, as serial numbers: up to `end`, but for a gap. */
typedef struct {
    int gap_start, gap_end, end;
} reading;

static void append_gap(gw_appender *appender, gw_place last_missing, int64_t start_ms)
{
    uint8_t value[GW_HOLE_VALUE_SIZE];
    gw_encode_hole(start_ms, value);
    const gw_record gap = {GW_RECORD_LOST, .place = last_missing, .value = {value, sizeof value}};
    ASSERT_OK(gw_appender_add(appender, &gap, 1, INT64_MIN, &failure));
}

/* Gives the log time of the last record. The history drops those that it has. */
static int64_t read_log(trial *run, const reading *readings, gw_type *type)
{
    struct {
        int64_t read_ms;
        bool is_in_gap;
    } of[GW_MAX_PARTITIONS] = {0};
    int64_t newest_ms = 0;
    run->type = type;
    memset(run->offsets, 0, sizeof run->offsets);
    gw_appender *appender = NULL;
    ASSERT_OK(gw_appender_open(&type->history.file, GW_APPEND_COPIES, &appender, &failure));
    for (int serial = 0; serial < run->log.count; serial++) {
        const int i = run->log.records[serial].partition;
        const int64_t log_time_ms = run->log.records[serial].log_time_ms;
        if (serial >= readings[i].end) continue;
        if (serial >= readings[i].gap_start && serial < readings[i].gap_end) {
            of[i].is_in_gap = true;
            run->offsets[i]++;
            continue;
        }
        if (of[i].is_in_gap)
            append_gap(appender, (gw_place){run->offsets[i] - 1, log_time_ms, i},
                       of[i].read_ms ? of[i].read_ms : INT64_MIN);
        of[i].is_in_gap = false;
        trial_append(run, appender, serial);
        of[i].read_ms = newest_ms = log_time_ms;
        if (below(run, 200)) continue;
        ASSERT_OK(gw_appender_flush(appender, &failure));
        trial_index_somehow(run);
    }
    gw_appender_close(appender);
    return newest_ms;
}

static uint64_t adopt(gw_type *taker, gw_type *donor, const gw_subset *partitions)
{
    gw_decoder decoder = gw_type_decoder(taker, false);
    gw_db *offered = NULL, *draft = NULL;
    gw_turn turn;
    uint64_t gained = 0;
    ASSERT_OK(gw_db_open(&donor->history.file, &offered, &failure));
    ASSERT_OK(gw_draft_make(offered, scratch_path("draft"), &decoder, &draft, &failure));
    ASSERT_OK(gw_turn_begin(&turn, &taker->history, false, &failure));
    ASSERT_OK(gw_history_index_all(turn.db, &decoder, &failure));
    ASSERT_OK(gw_graft(turn.db, draft, &decoder, partitions, &gained, &failure));
    /* As in a copy of Kafka, not every offset is counted. */
    gw_db_begin_write(turn.db);
    gw_db_set_fact(turn.db, "restored", 1);
    ASSERT_OK(gw_turn_end(&turn, gw_db_end(turn.db, GW_OK, &failure)));
    gw_draft_discard(draft);
    gw_db_close(offered);
    return gained;
}

static gw_type *new_reader(trial *run, const char *role, const reading *readings, int prunes_until)
{
    trial_create_type(run, formatted("%s%" PRIu64, role, run->seed));
    const int64_t newest_ms = read_log(run, readings, run->type);
    if (prunes_until && newest_ms)
        trial_prune(run->type, newest_ms, run->log.records[prunes_until].log_time_ms);
    return run->type;
}

/* Two donors have less and more of the log, and the second has all that the taker has missed. */
static void run_adoption(uint64_t seed)
{
    enum { RECORDS = 1200, PARTITIONS = 6 };
    static trial run;
    trial_begin(&run, seed);
    trial_add_records(&run, RECORDS);
    reading lesser[PARTITIONS], greater[PARTITIONS], taken[PARTITIONS], all[PARTITIONS];
    for (int i = 0; i < PARTITIONS; i++) {
        const int start = below(&run, 2) ? 0 : (int)below(&run, RECORDS / 2);
        const int end = start + (int)below(&run, RECORDS / 4);
        taken[i] = (reading){start, end, below(&run, 3) ? (int)below(&run, RECORDS) : start};
        greater[i] = (reading){.end = RECORDS * 7 / 8 + (int)below(&run, RECORDS / 8)};
        lesser[i] = (reading){.end = (int)below(&run, RECORDS)};
        all[i] = (reading){.end = run.log.count};
    }
    /* The model keeps the pruned versions, which an erasure would uncover. */
    const bool taker_prunes = !run.erasures && below(&run, 2),
               donor_prunes = !run.erasures && below(&run, 2);
    gw_type *taker = new_reader(&run, "taker", taken, taker_prunes * (int)below(&run, RECORDS / 2));
    if (!taker_prunes) adopt(taker, new_reader(&run, "lesser", lesser, 0), &(gw_subset){0});
    gw_type *donor =
        new_reader(&run, "donor", greater, donor_prunes * (int)below(&run, RECORDS * 3 / 4));
    adopt(taker, donor, &(gw_subset){true, {5}});
    adopt(taker, donor, &(gw_subset){0});
    cr_assert_eq(adopt(taker, donor, &(gw_subset){0}), 0);

    read_log(&run, all, taker);
    gw_type_info info;
    ASSERT_OK(gw_type_status(taker, &info, &failure));
    run.held_from_ms = info.log.earliest_ms;
    cr_assert(!info.log.partial &&
              (taker_prunes || donor_prunes || run.held_from_ms == GW_TIME_MIN));
    for (int round = 0; round < 2; round++) {
        trial_check_all(&run);
        trial_check_corrections(&run);
        index_history(taker);
    }
    gw_store_close(run.store);
}

Test(random_adoption, seeds)
{
    run_trials(run_adoption, 10);
}
