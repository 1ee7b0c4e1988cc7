#include "allocation/trial.h"

#include "allocation/failing.h"
#include "base/clock.h"

#include <dirent.h>
#include <stdlib.h>

enum {
    SHIPS = 12,
    MINUTES = 8,
    FIRST_DEPTH = 3,
    RANDOM_TRIALS = 20,
    MOST_MORE = 30,
    PATIENCE_MS = 60000
};

static void sail(gw_type *ships, int from, int to)
{
    gw_writer *writer = open_writer(ships);
    for (int minute = from; minute < to; minute++)
        for (int i = 0; i < SHIPS; i++) {
            const gw_value values[] = {gw_string_value(formatted("Ship %d", i % 5)),
                                       gw_real_value(i + minute), gw_time_value(minute * 60000),
                                       gw_point_value(minute, i)};
            ASSERT_OK(gw_writer_put(writer, formatted("s%02d", i), values, 4, &failure));
        }
    ASSERT_OK(gw_writer_delete(writer, "s00", &failure));
    ASSERT_OK(gw_writer_close(writer, &failure));
}

void make_fleet(bool kafka)
{
    intercept_sqlite();
    use_new_store(kafka);
    gw_store *store = open_store(NULL);
    gw_type *ships;
    const gw_type_options type = {.name = "ships",
                                  .spec = "name:String,sog:Double,dtg:Date,*geom:Point",
                                  .time_attribute = "dtg"};
    ASSERT_OK(gw_store_create_type(store, &type, &ships, &failure));
    sail(ships, 0, MINUTES - 2);
    index_history(ships);
    sail(ships, MINUTES - 2, MINUTES);
    const gw_ingest_input ports = {
        scratch_file("ports.csv", "id,wkt\np,\"POLYGON((2.5 1.5,5.5 1.5,4 6.5,2.5 1.5))\"\n"), 0,
        0};
    gw_ingest_report report;
    ASSERT_OK(gw_ingest(store, &ports, 1, &(gw_ingest_options){.type.name = "ports", .id = "id"},
                        &report, &failure));
    gw_store_close(store);
}

gw_status print_view(gw_view *view, const gw_query *query, gw_output_options options, FILE *answer)
{
    options.sink = gw_file_sink;
    options.sink_ctx = answer;
    gw_output *output = NULL;
    gw_status status = gw_output_open(gw_view_schema(view), &options, &output, &failure);
    if (status == GW_OK) status = gw_view_query(view, query, gw_output_visit, output, &failure);
    if (status == GW_OK) status = gw_output_finish(output, &failure);
    gw_output_free(output);
    return status;
}

gw_status print_type(gw_store *store, const char *name, FILE *answer)
{
    gw_type *type;
    gw_view *view;
    TRY(gw_store_open_type(store, name, &type, &failure));
    TRY(gw_view_open_replay(type, NULL, &view, &failure));
    const gw_status status =
        print_view(view, &(gw_query){.sort = "fid"}, (gw_output_options){0}, answer);
    gw_view_close(view);
    return status;
}

void clear_type(gw_store *store, const char *name)
{
    gw_type *type;
    if (gw_store_open_type(store, name, &type, NULL) == GW_ERR_NOT_FOUND) return;
    gw_writer *writer = open_writer(type);
    ASSERT_OK(gw_writer_clear(writer, &failure));
    ASSERT_OK(gw_writer_close(writer, &failure));
}

static int count_descriptors(void)
{
    int count = 0;
    DIR *folder = opendir("/proc/self/fd");
    cr_assert(folder);
    while (readdir(folder))
        count++;
    closedir(folder);
    return count;
}

typedef struct {
    const char *answer; /* NULL after an error. */
    failure_tally tally;
} outcome;

static outcome attempt(const trial *each, gw_store *store, failure_plan plan, bool may_fail)
{
    char *text = NULL;
    size_t size;
    FILE *answer = open_memstream(&text, &size);
    cr_assert(answer);
    failure = (gw_error){0};
    start_failing(plan);
    const gw_status status = each->work(store, answer);
    outcome ended = {.tally = stop_failing()};
    if (ended.tally.has_failed) set_context(place_of_failure());
    if (!(may_fail || ended.tally.has_failed) || !strstr(failure.message, "memory"))
        ASSERT_OK(status);
    cr_assert_neq(status, GW_ERR_CORRUPT, "%s: %s", place_of_failure(), failure.message);
    cr_assert_neq(status, GW_ERR_INVALID, "%s: %s", place_of_failure(), failure.message);
    if (status == GW_OK && each->read_back) ASSERT_OK(each->read_back(store, answer));
    fclose(answer);
    if (status == GW_OK) ended.answer = formatted("%s", text);
    free(text);
    return ended;
}

static outcome run_trial(const trial *each, failure_plan plan)
{
    gw_store *store;
    ASSERT_OK(gw_store_open(NULL, &store, &failure));
    if (each->prepare) each->prepare(store);
    outcome ended = attempt(each, store, plan, false);
    const int64_t deadline_ms = gw_monotonic_ms() + (each->recovers_later ? PATIENCE_MS : 0);
    for (int tries = 0; !ended.answer; tries++) {
        if (tries) gw_sleep_us(50000);
        ended.answer = attempt(each, store, (failure_plan){0}, gw_ms_until(deadline_ms) > 0).answer;
    }
    if (each->clean_up) each->clean_up();
    gw_store_close(store);
    return ended;
}

static bool verify(gw_type *type, void *ctx)
{
    (void)ctx;
    uint64_t records;
    ASSERT_OK(gw_type_verify(type, NULL, NULL, &records, &failure));
    return true;
}

void run_trials(trial each)
{
    const outcome right = run_trial(&each, (failure_plan){0});
    cr_assert(strchr(right.answer, '\n') && right.tally.allocations > 0);
    const int descriptors = count_descriptors();
    uint64_t allocations = right.tally.allocations;
    for (int round = 0; round < seed_count(1); round++) {
        uint64_t seed = (uint64_t)round;
        failure_plan plan = {.depth = FIRST_DEPTH + round};
        for (int left = RANDOM_TRIALS; left > 0;) {
            plan.more = random_below(&seed, 3) ? 0 : (int)random_below(&seed, MOST_MORE);
            if (!plan.depth) plan.nth = 1 + random_below(&seed, allocations);
            const outcome ended = run_trial(&each, plan);
            ASSERT_TEXT(ended.answer, right.answer);
            cr_assert_leq(count_descriptors(), descriptors, "%s", place_of_failure());
            if (ended.tally.has_failed) {
                left -= !plan.depth;
                continue;
            }
            /* First calls and other threads make the count vary, so a trial may end too soon. */
            plan.depth = 0;
            allocations = ended.tally.allocations;
            cr_assert_gt(allocations, 0);
        }
    }
    gw_store *store = open_store(NULL);
    ASSERT_OK(gw_store_each_type(store, verify, NULL, &failure));
    gw_store_close(store);
}
