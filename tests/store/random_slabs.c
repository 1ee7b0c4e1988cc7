/* Long random histories with chosen log times, cut into tiny slabs, against the model. */
#include "store/random_slabs.h"

#include "geo/geometry.h"
#include "history/upkeep.h"
#include "store/view.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#define DAY_MS INT64_C(86400000)

static void add_change(trial *run)
{
    model *log = &run->log;
    const int turn = log->count, per_vehicle = 2400 / log->ids + 1;
    const int id = run->order == BY_VEHICLE ? turn / per_vehicle % log->ids
                                            : (int)below(run, (uint64_t)log->ids);
    int64_t event_ms = run->clock_ms;
    if (run->order == A_LITTLE_LATE) event_ms -= (int64_t)below(run, below(run, 20) ? 8 : 600) - 2;
    if (run->order == ANY_TIME) event_ms = run->start_ms - 500 + (int64_t)below(run, 3000);
    if (run->order == BY_VEHICLE) event_ms = run->start_ms - 9000 + turn % per_vehicle * 7;
    if (run->order == BACKWARDS) event_ms = run->start_ms - turn / 2;
    if (run->order == AHEAD) event_ms = (event_ms + (int64_t)below(run, 1600) - 500) / 50 * 50;
    gw_point *at = &run->positions[id];
    const double reach = at->x == 0 || below(run, 10) == 0 ? 20 : 0.1;
    *at = (gw_point){fmod(at->x + random_between(&run->seed, 0, reach), 20),
                     fmod(at->y + random_between(&run->seed, 0, reach), 20)};
    log->records[log->count++] = (model_record){CHANGE,
                                                id,
                                                model_partition(log, id),
                                                run->clock_ms,
                                                below(run, 200) ? event_ms : NO_EVENT_TIME,
                                                below(run, 30) != 0,
                                                *at,
                                                .is_hidden = below(run, 1000) < run->secrets};
}

void trial_add_records(trial *run, int count)
{
    model *log = &run->log;
    for (int i = 0; i < count; i++) {
        run->clock_ms += (int64_t)below(run, 3);
        const int id = (int)below(run, (uint64_t)log->ids);
        if (run->erasures && !run->is_pruned && below(run, 1000) < run->erasures) {
            model_erase(log, id, run->clock_ms, &run->seed);
        } else if (below(run, 1000) >= run->removals) {
            add_change(run);
        } else if (below(run, 30)) {
            log->records[log->count++] =
                (model_record){DELETE, id, model_partition(log, id), .log_time_ms = run->clock_ms};
        } else {
            for (int partition = 0; partition < log->partitions; partition++)
                log->records[log->count++] =
                    (model_record){CLEAR, run->clears, partition, .log_time_ms = run->clock_ms};
            run->clears++;
        }
    }
}

void trial_append(trial *run, gw_appender *appender, int serial)
{
    const model_record *source = &run->log.records[serial];
    gw_buffer value = {0};
    gw_value values[3];
    model_values(&run->log, serial, values);
    if (source->kind == CHANGE)
        ASSERT_OK(gw_encode_labelled(run->type->schema, values, 3,
                                     gw_text_of(source->is_hidden ? "secret" : ""), &value,
                                     &failure));
    if (source->kind == CLEAR) gw_encode_clear((uint64_t)source->id, run->log.partitions, &value);
    gw_record record = {
        .place = {run->offsets[source->partition]++, source->log_time_ms, source->partition},
        .key =
            source->kind == CLEAR ? GW_CLEAR_KEY : gw_text_bytes(gw_text_of(model_id(source->id))),
        .value = gw_buffer_bytes(&value)};
    uint8_t key[GW_ERASURE_KEY_SIZE];
    if (source->kind == ERASURE) {
        gw_encode_erasure(&(gw_erasure){gw_bytes_text(record.key), source->from_ms, source->to_ms},
                          key, &value);
        record.key = (gw_bytes){key, sizeof key};
        record.value = gw_buffer_bytes(&value);
    }
    ASSERT_OK(gw_appender_add(appender, &record, 1, model_time(&run->log, source), &failure));
    gw_buffer_free(&value);
}

/* A commit has a segment for each partition, so slabs see the partitions out of step. */
static void write_more(trial *run)
{
    gw_appender *appender = NULL;
    ASSERT_OK(gw_appender_open(&run->type->history.file, GW_APPEND_COPIES, &appender, &failure));
    for (uint64_t commits = 1 + below(run, 3); commits > 0; commits--) {
        const int first = run->log.count;
        trial_add_records(run, 1 + (int)below(run, 250));
        for (int serial = first; serial < run->log.count; serial++)
            trial_append(run, appender, serial);
        ASSERT_OK(gw_appender_flush(appender, &failure));
    }
    gw_appender_close(appender);
}

void trial_index_somehow(trial *run)
{
    gw_decoder decoder = gw_type_decoder(run->type, false);
    gw_upkeep upkeep = {.all_segments = below(run, 2)};
    ASSERT_OK(gw_history_upkeep(&run->type->history, &decoder, &upkeep, &failure));
}

static int64_t random_time(trial *run)
{
    const model_record *record = &run->log.records[below(run, (uint64_t)run->log.count)];
    const int64_t time_ms = (below(run, 3) ? model_time(&run->log, record) : record->log_time_ms) +
                            (int64_t)below(run, 3) - 1;
    return time_ms < run->held_from_ms ? run->held_from_ms + (int64_t)below(run, 50) : time_ms;
}

static gw_box random_box(trial *run)
{
    const double x = random_between(&run->seed, -1, 18), y = random_between(&run->seed, -1, 18);
    return (gw_box){x, y, x + random_between(&run->seed, 0, 5),
                    y + random_between(&run->seed, 0, 5)};
}

static const char *nearest_text(const trial *run, const int *shown, gw_point from, int limit)
{
    const char *text = "";
    for (double last = -1; limit > 0; limit--) {
        int best = -1;
        double least = INFINITY;
        for (int id = 0; id < run->log.ids; id++) {
            if (shown[id] < 0 || !run->log.records[shown[id]].has_point) continue;
            const gw_point at = run->log.records[shown[id]].point;
            const double distance = hypot(at.x - from.x, at.y - from.y);
            if (distance <= last || distance >= least) continue;
            best = id;
            least = distance;
        }
        if (best >= 0) text = formatted("%s%s=%d ", text, model_id(best), shown[best]);
        last = least;
    }
    return text;
}

/* The narrow queries come first, while the view has read little. */
typedef struct {
    int shown[MODEL_IDS];
    const trial *run;
    _Atomic int doubles;
} scanned;

static void note_serial(scanned *found, int64_t serial)
{
    int *shown = &found->shown[found->run->log.records[serial].id];
    found->doubles += *shown >= 0;
    *shown = (int)serial;
}

static gw_status note_cells(const gw_cells *cells, size_t thread, void *found, gw_error *err)
{
    (void)thread;
    gw_status status = gw_block_list_chosen(cells->block, err);
    if (status == GW_OK) status = gw_cells_read(cells, 0, err);
    for (size_t i = 0; status == GW_OK && i < cells->block->listed_count; i++)
        note_serial(found, gw_cells_column(cells, 0)->numbers[cells->block->listed[i]]);
    return status;
}

static bool note_held(const gw_feature *feature, void *found)
{
    note_serial(found, gw_feature_get(feature, 0).integer);
    return true;
}

static int states_scanned;

static void check_scan(trial *run, gw_view *view, const int shown[MODEL_IDS])
{
    const int least = (int)below(run, 2) * (int)below(run, (uint64_t)run->log.count);
    gw_filter *filter = NULL;
    if (least) ASSERT_OK(gw_filter_parse(formatted("serial >= %d", least), &filter, &failure));
    scanned found = {.run = run};
    int expected[MODEL_IDS];
    uint64_t count = 0, counted;
    for (int i = 0; i < run->log.ids; i++) {
        found.shown[i] = -1;
        expected[i] = shown[i] >= least ? shown[i] : -1;
        count += expected[i] >= 0;
    }
    const gw_query query = {.filter = filter};
    ASSERT_OK(gw_view_scan(view, &query, note_cells, note_held, &found, &failure));
    states_scanned += view->unread > 0;
    cr_assert_eq(found.doubles, 0);
    ASSERT_TEXT(model_text(&run->log, found.shown, NULL), model_text(&run->log, expected, NULL));
    ASSERT_OK(gw_view_count(view, &query, &counted, &failure));
    cr_assert_eq(counted, count);
    gw_filter_free(filter);
}

static void check_replay(trial *run)
{
    const int64_t at_ms = random_time(run), log_time_ms = random_time(run);
    const uint64_t form = below(run, run->held_from_ms > GW_TIME_MIN ? 2 : 5);
    const bool reaches_behind = below(run, 4) == 0 && run->held_from_ms == GW_TIME_MIN;
    const gw_replay_options options = {form != 2 ? &at_ms : NULL,
                                       form >= 2 && form < 4 ? &log_time_ms : NULL,
                                       reaches_behind ? 1 + (int64_t)below(run, 2000) : 0};
    int shown[MODEL_IDS];
    model_state(&run->log,
                (model_moment){.at_ms = options.at_ms ? at_ms : log_time_ms,
                               .log_time_ms = options.log_time_ms ? log_time_ms : INT64_MAX,
                               .read_behind_ms = options.read_behind_ms ? options.read_behind_ms
                                                                        : run->expiry_ms},
                shown);
    gw_view *view = NULL;
    ASSERT_OK(gw_view_open_replay(run->type, &options, &view, &failure));
    for (int i = 0; i < 3; i++) {
        if (below(run, 10) == 0) trial_index_somehow(run);
        const gw_box box = random_box(run);
        const gw_point from = {box.west, box.south};
        const int id = (int)below(run, (uint64_t)run->log.ids);
        switch (below(run, 4)) {
        case 3: check_scan(run, view, shown); break;
        case 0:
            ASSERT_TEXT(state_of(view, &(gw_query){.box = &box}),
                        model_text(&run->log, shown, &box));
            break;
        case 1:
            ASSERT_TEXT(state_of(view, &(gw_query){.near = &from, .limit = 3}),
                        nearest_text(run, shown, from, 3));
            break;
        default:
            ASSERT_TEXT(state_of(view, &(gw_query){.id = model_id(id)}),
                        shown[id] < 0 ? "" : formatted("%s=%d ", model_id(id), shown[id]));
        }
    }
    ASSERT_TEXT(state_of(view, NULL), model_text(&run->log, shown, NULL));
    gw_view_close(view);
}

typedef struct {
    const model *log;
    int64_t last_ms;
    int count, faults;
    bool seen[MODEL_RECORDS];
} listing;

static bool list_version(const gw_feature *feature, void *ctx)
{
    listing *list = ctx;
    const int64_t serial = gw_feature_get(feature, 0).integer;
    list->faults += list->seen[serial] || gw_feature_time(feature) < list->last_ms ||
                    gw_feature_log_time(feature) != list->log->records[serial].log_time_ms;
    list->seen[serial] = true;
    list->last_ms = gw_feature_time(feature);
    return true;
}

static bool has_likely_event_time(const model *log, const model_record *record)
{
    return log->by_event_time && record->kind == CHANGE &&
           record->event_time_ms <= record->log_time_ms + 1000;
}

static bool is_corrected(const model *log, const model_record *record)
{
    if (!has_likely_event_time(log, record)) return false;
    for (const model_record *later = record + 1; later < log->records + log->count; later++)
        if (later->id == record->id && later->event_time_ms == record->event_time_ms &&
            has_likely_event_time(log, later) && !later->is_erased)
            return true;
    return false;
}

static void check_history(trial *run)
{
    const int64_t from_ms = random_time(run), to_ms = from_ms + (int64_t)below(run, 1500);
    const gw_box box = random_box(run);
    const int id = (int)below(run, (uint64_t)run->log.ids);
    const gw_history_query query = {&from_ms, &to_ms, below(run, 3) ? NULL : model_id(id),
                                    .box = below(run, 3) ? NULL : &box, .corrected = below(run, 2)};
    listing list = {&run->log, .last_ms = INT64_MIN};
    ASSERT_OK(gw_type_history(run->type, &query, list_version, &list, &failure));
    cr_assert_eq(list.faults, 0);
    for (int i = 0; i < run->log.count; i++) {
        const model_record *record = &run->log.records[i];
        const int64_t time_ms = model_time(&run->log, record);
        const gw_box at = gw_box_of_point(record->point);
        const bool wanted = record->kind == CHANGE && !record->is_hidden && !record->is_erased &&
                            time_ms >= from_ms && time_ms <= to_ms &&
                            (!query.id || record->id == id) &&
                            (!query.box || (record->has_point && gw_box_meets(&box, &at))) &&
                            !(query.corrected && is_corrected(&run->log, record));
        cr_assert_eq(list.seen[i], wanted, "version %d at %" PRId64 " from %" PRId64, i, time_ms,
                     from_ms);
    }
}

static bool take_count(const gw_feature *group, void *count)
{
    *(int64_t *)count = gw_feature_get(group, 0).integer;
    return true;
}

/* Groups count no version that is corrected. */
void trial_check_corrections(trial *run)
{
    const model *log = &run->log;
    int64_t expected = 0, count = 0;
    for (const model_record *each = log->records; each < log->records + log->count; each++)
        expected += each->kind == CHANGE && !each->is_erased && !each->is_hidden &&
                    model_time(log, each) >= run->held_from_ms && !is_corrected(log, each);
    gw_groups *groups = NULL;
    ASSERT_OK(gw_type_group(run->type, &(gw_history_query){.from_ms = &run->held_from_ms},
                            &(gw_grouping){.measures = "count"}, &groups, &failure));
    gw_groups_each(groups, take_count, &count);
    gw_groups_free(groups);
    ASSERT_TEXT(formatted("%" PRId64, count), formatted("%" PRId64, expected));
}

static void check_stepping(trial *run, bool follows)
{
    model_moment moment = {random_time(run), INT64_MAX, .read_behind_ms = run->expiry_ms};
    int shown[MODEL_IDS];
    model_state(&run->log, moment, shown);
    mirror heard;
    mirror_start(&heard, shown);
    gw_view *view = NULL;
    ASSERT_OK(gw_view_open_replay(run->type, &(gw_replay_options){.at_ms = &moment.at_ms}, &view,
                                  &failure));
    ASSERT_OK(gw_view_listen(view, &heard.listener, &failure));
    for (int i = 0; i < 6; i++) {
        moment.at_ms += (int64_t)below(run, i % 2 ? 10 : 700);
        ASSERT_OK(gw_view_step(view, moment.at_ms, &failure));
        ASSERT_TEXT(state_of(view, NULL), model_state_text(&run->log, moment));
    }
    if (follows) {
        write_more(run);
        ASSERT_OK(gw_view_follow(view, &failure));
        write_more(run);
        ASSERT_OK(gw_view_sync(view, &failure));
        moment.at_ms = gw_now_ms();
        ASSERT_TEXT(state_of(view, NULL), model_state_text(&run->log, moment));
    }
    gw_view_close(view);
    ASSERT_TEXT(model_text(&run->log, heard.shown, NULL), model_state_text(&run->log, moment));
    cr_assert_eq(heard.misfits, 0);
}

/* From the start, the live view gets its records back from the slabs. */
static void check_live(trial *run, bool from_start)
{
    mirror heard;
    mirror_start(&heard, NULL);
    gw_view *view = NULL;
    ASSERT_OK(gw_view_open_live(
        run->type, &(gw_live_options){&heard.listener, .listen_from_start = from_start}, &view,
        &failure));
    const char *expected = model_state_text(
        &run->log, (model_moment){INT64_MAX, INT64_MAX, run->expiry_ms, gw_now_ms()});
    ASSERT_TEXT(state_of(view, NULL), expected);
    const gw_view_info info = gw_view_describe(view);
    gw_view_close(view);
    if (!(run->erasures && from_start)) cr_assert_eq(info.records, (uint64_t)run->log.count);
    if (!run->expiry_ms && !run->erasures) cr_assert_eq(info.late, model_late(&run->log));
    if (from_start) ASSERT_TEXT(model_text(&run->log, heard.shown, NULL), expected);
    cr_assert(heard.misfits == 0 && (from_start || heard.changes == 0));
}

void trial_check_all(trial *run)
{
    for (int i = 0; i < 10; i++)
        check_replay(run);
    for (int i = 0; i < (run->order == AHEAD ? 4 : 1); i++)
        check_history(run);
    check_stepping(run, false);
    ASSERT_OK(gw_type_verify(run->type, NULL, NULL, NULL, &failure));
}

/* The retention counts from the newest record. */
void trial_prune(gw_type *type, int64_t newest_ms, int64_t cut_ms)
{
    const int64_t retention_ms = newest_ms + GW_CLOCK_TOLERANCE_MS - cut_ms;
    ASSERT_OK(gw_type_alter(type, &(gw_alteration){.retention_ms = &retention_ms}, &failure));
    ASSERT_OK(gw_type_alter(type, &(gw_alteration){.retention_ms = &(int64_t){0}}, &failure));
}

static void check_pruning(trial *run)
{
    const int64_t cut_ms = (run->start_ms + run->clock_ms) / 2;
    trial_prune(run->type, run->clock_ms, cut_ms);
    gw_type_info info;
    ASSERT_OK(gw_type_status(run->type, &info, &failure));
    run->held_from_ms = info.log.earliest_ms;
    cr_assert(run->held_from_ms <= cut_ms && !info.log.partial);
    if (run->order == IN_ORDER && !run->erasures) cr_assert(run->held_from_ms > run->start_ms);
    if (run->held_from_ms == GW_TIME_MIN) return;
    char earliest[GW_TIME_TEXT_SIZE];
    gw_view *view = NULL;
    ASSERT_FAILS(gw_view_open_replay(
                     run->type, &(gw_replay_options){.at_ms = &(int64_t){run->held_from_ms - 1}},
                     &view, &failure),
                 GW_ERR_GONE, gw_time_format(run->held_from_ms, earliest));
    /* The model keeps the pruned versions, which an erasure would uncover. */
    run->is_pruned = true;
    write_more(run);
    trial_index_somehow(run);
    trial_check_all(run);
    check_live(run, false);
}

void trial_create_type(trial *run, const char *name)
{
    const gw_type_options options = {name,
                                     MODEL_SPEC,
                                     run->log.by_event_time ? "dtg" : NULL,
                                     "local",
                                     .expiry_ms = run->expiry_ms,
                                     .partitions = run->log.partitions};
    ASSERT_OK(gw_store_create_type(run->store, &options, &run->type, &failure));
    set_slab_size(run->type, 20 + (int64_t)below(run, 400));
}

void trial_begin(trial *run, uint64_t seed)
{
    static const int ids[] = {2, 30, MODEL_IDS};
    static const uint64_t removals[] = {0, 20, 150};
    *run = (trial){seed, .order = seed % ORDERS, .held_from_ms = GW_TIME_MIN,
                   .store = open_store(NULL)};
    if (seed % 7 == 3) run->order = AHEAD;
    run->log.by_event_time = run->order != IN_ORDER || seed % 2;
    run->log.partitions = below(run, 2) ? 1 : 6;
    run->log.ids = ids[below(run, 3)];
    run->removals = removals[below(run, 3)];
    run->secrets = seed % 3 ? 0 : 300;
    run->erasures = seed % 4 < 2 ? 0 : run->order == AHEAD ? 60 : 15;
    run->expiry_ms = below(run, 4) ? 0 : 300;
    run->clock_ms = run->start_ms = gw_now_ms() - DAY_MS;
    trial_create_type(run, formatted("seed%" PRIu64, seed));
}

static void run_trial(uint64_t seed)
{
    static trial run;
    trial_begin(&run, seed);
    while (run.log.count < 2400) {
        write_more(&run);
        if (below(&run, run.erasures ? 2 : 4)) trial_index_somehow(&run);
        /* Otherwise a reader would carry the erasures out before it answers. */
        gw_lock indexer = {0};
        if (run.erasures && below(&run, 4)) hold_indexer(run.type, &indexer);
        trial_check_all(&run);
        trial_check_corrections(&run);
        gw_lock_close(&indexer);
    }
    check_live(&run, false);
    check_live(&run, true);
    check_stepping(&run, true);
    check_pruning(&run);
    gw_store_close(run.store);
}

void run_trials(void (*run)(uint64_t seed), uint64_t first_seed)
{
    use_new_store(false);
    for (uint64_t seed = first_seed; seed < first_seed + (uint64_t)seed_count(REPEATS(10, 4));
         seed++) {
        set_context(formatted("seed %" PRIu64, seed));
        run(seed);
    }
}

Test(random_slabs, first_seeds)
{
    run_trials(run_trial, 0);
    cr_assert_geq(states_scanned, REPEATS(10, 1));
}

Test(random_slabs, second_seeds)
{
    run_trials(run_trial, 1000000);
}
