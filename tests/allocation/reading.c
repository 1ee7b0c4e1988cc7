#include "allocation/trial.h"
#include "base/files.h"

#include <geowake/serving.h>

#include <carquet/carquet.h>
#include <stdlib.h>

static const int64_t MIDWAY_MS = 4 * 60000, END_MS = 10 * 60000;

static gw_status open_and_read(gw_store *unused, FILE *answer)
{
    (void)unused;
    gw_store *store;
    TRY(gw_store_open(NULL, &store, &failure));
    const gw_status status = print_type(store, "ships", answer);
    gw_store_close(store);
    return status;
}

Test(reading, a_new_store)
{
    make_fleet(false);
    run_trials((trial){.work = open_and_read});
}

static gw_status print_groups(gw_groups *groups, FILE *answer)
{
    gw_output *output = NULL;
    const gw_output_options options = {.sink = gw_file_sink, .sink_ctx = answer};
    gw_status status = gw_output_open(gw_groups_schema(groups), &options, &output, &failure);
    if (status == GW_OK) {
        gw_groups_each(groups, gw_output_visit, output);
        status = gw_output_finish(output, &failure);
    }
    gw_output_free(output);
    gw_groups_free(groups);
    return status;
}

static gw_status ask_queries(gw_view *view, FILE *answer)
{
    const gw_query in_box = {.box = &(gw_box){0, 2, 9, 8}, .sort = "name,-sog"};
    const gw_query nearest = {.near = &(gw_point){7, 3.2}, .limit = 4};
    const gw_grouping by_name = {.by = "name", .measures = "count,median(sog),distinct(fid)"};
    TRY(print_view(view, &in_box, (gw_output_options){.format = GW_OUTPUT_GEOJSON}, answer));
    TRY(print_view(view, &nearest, (gw_output_options){.format = GW_OUTPUT_TABLE, .columns = "sog"},
                   answer));
    gw_groups *groups;
    TRY(gw_view_group(view, NULL, &by_name, &groups, &failure));
    return print_groups(groups, answer);
}

static gw_status query_live(gw_store *store, FILE *answer)
{
    gw_type *type;
    gw_view *view;
    TRY(gw_store_open_type(store, "ships", &type, &failure));
    TRY(gw_view_open_live(type, NULL, &view, &failure));
    const gw_status status = ask_queries(view, answer);
    gw_view_close(view);
    return status;
}

Test(reading, queries_on_a_live_view)
{
    make_fleet(false);
    run_trials((trial){.work = query_live});
}

static gw_view *kept_view;

static void close_kept_view(void)
{
    gw_view_close(kept_view);
    kept_view = NULL;
}

/* A replay reads what each query needs. One that has failed for good says so, and is replaced. */
static gw_status query_replay(gw_store *store, FILE *answer)
{
    gw_type *type;
    TRY(gw_store_open_type(store, "ships", &type, &failure));
    if (kept_view && gw_view_check(kept_view, NULL) != GW_OK) close_kept_view();
    if (!kept_view)
        TRY(gw_view_open_replay(type, &(gw_replay_options){.at_ms = &MIDWAY_MS}, &kept_view,
                                &failure));
    return ask_queries(kept_view, answer);
}

Test(reading, queries_on_a_replay_that_is_kept)
{
    make_fleet(false);
    run_trials((trial){.work = query_replay, .clean_up = close_kept_view});
}

static gw_status step(gw_store *store, FILE *answer)
{
    gw_type *type;
    gw_view *view;
    TRY(gw_store_open_type(store, "ships", &type, &failure));
    TRY(gw_view_open_replay(type, &(gw_replay_options){.at_ms = &MIDWAY_MS}, &view, &failure));
    const gw_query all = {.sort = "fid"};
    gw_status status = print_view(view, &all, (gw_output_options){0}, answer);
    if (status == GW_OK) status = gw_view_step(view, END_MS, &failure);
    if (status == GW_OK) status = print_view(view, &all, (gw_output_options){0}, answer);
    gw_view_close(view);
    return status;
}

Test(reading, a_replay_that_steps)
{
    make_fleet(false);
    run_trials((trial){.work = step});
}

static gw_status print_history(gw_type *type, const gw_history_query *query, FILE *answer)
{
    gw_output *output = NULL;
    const gw_output_options options = {.sink = gw_file_sink, .sink_ctx = answer};
    gw_status status = gw_output_open(gw_type_schema(type), &options, &output, &failure);
    if (status == GW_OK) status = gw_type_history(type, query, gw_output_visit, output, &failure);
    if (status == GW_OK) status = gw_output_finish(output, &failure);
    gw_output_free(output);
    return status;
}

static gw_status read_history(gw_store *store, FILE *answer)
{
    gw_type *type;
    TRY(gw_store_open_type(store, "ships", &type, &failure));
    TRY(print_history(type, &(gw_history_query){.box = &(gw_box){2, 2, 9, 8}}, answer));
    gw_track *track;
    TRY(gw_type_track(type, &(gw_history_query){.id = "s03"}, &track, &failure));
    fprintf(answer, "%f\n", gw_track_distance(track));
    gw_track_free(track);
    const gw_grouping grouping = {.by = "name", .measures = "max(sog)", .every_ms = MIDWAY_MS};
    gw_groups *groups;
    TRY(gw_type_group(type, NULL, &grouping, &groups, &failure));
    return print_groups(groups, answer);
}

Test(reading, the_history)
{
    make_fleet(false);
    run_trials((trial){.work = read_history});
}

/* carquet loses a few bytes if it runs out of memory while it sets a writer up, so it is spared. */
void *unfailing_realloc(void *memory, size_t size) __asm__("__real_realloc");

static void *reallocate(void *memory, size_t size, void *ctx)
{
    (void)ctx;
    return unfailing_realloc(memory, size);
}

static void *allocate(size_t size, void *ctx)
{
    return reallocate(NULL, size, ctx);
}

static void release(void *memory, void *ctx)
{
    (void)ctx;
    free(memory);
}

static const char *lake;

static gw_status export_ships(gw_store *store, FILE *answer)
{
    gw_type *type;
    gw_export_report first, second;
    TRY(gw_store_open_type(store, "ships", &type, &failure));
    gw_remove_tree(lake);
    TRY(gw_type_export(type, lake, NULL, &first, &failure));
    TRY(gw_type_export(type, lake, NULL, &second, &failure));
    fprintf(answer, "%d %d\n", (int)first.rows, (int)second.days_unchanged);
    return GW_OK;
}

Test(reading, an_export)
{
    make_fleet(false);
    carquet_set_allocator(&(carquet_allocator_t){allocate, reallocate, release, NULL});
    lake = scratch_path("lake");
    run_trials((trial){.work = export_ships});
}

static void put_back_file(gw_store *store)
{
    (void)store;
    gw_remove_tree(lake);
    ASSERT_OK(gw_make_directories(scratch_path("lake/day=1970-01-01"), 0777, &failure));
    ASSERT_OK(gw_file_copy(scratch_path("first/day=1970-01-01/part-0.parquet"),
                           scratch_path("lake/day=1970-01-01/part-0.parquet"), &failure));
}

static gw_status export_later_days(gw_store *store, FILE *answer)
{
    (void)answer;
    gw_type *type;
    TRY(gw_store_open_type(store, "ships", &type, &failure));
    return gw_type_export(type, lake, &(gw_export_options){.from_ms = &(int64_t){INT32_MAX}}, NULL,
                          &failure);
}

static gw_status count_exported(gw_store *store, FILE *answer)
{
    (void)store;
    carquet_file_info_t info;
    cr_assert_eq(
        carquet_get_file_info(scratch_path("lake/day=1970-01-01/part-0.parquet"), &info, NULL),
        CARQUET_OK);
    cr_assert_eq(info.num_rows, 88);
    fprintf(answer, "%d\n", (int)info.num_rows);
    return GW_OK;
}

Test(reading, an_export_that_erases_from_a_file_and_converts_it)
{
    make_fleet(false);
    GEOWAKE("export", "ships", scratch_path("first"));
    GEOWAKE("erase", "ships", "s03");
    GEOWAKE("alter", "ships", "--add", "fuel:Long");
    carquet_set_allocator(&(carquet_allocator_t){allocate, reallocate, release, NULL});
    lake = scratch_path("lake");
    run_trials((trial){put_back_file, export_later_days, .read_back = count_exported});
}

static gw_status apply_filter(gw_type *type, const gw_filter *filter, FILE *answer)
{
    gw_view *view;
    TRY(print_history(type, &(gw_history_query){.filter = filter}, answer));
    TRY(gw_view_open_replay(type, NULL, &view, &failure));
    const gw_query query = {.filter = filter, .sort = "fid"};
    const gw_status status = print_view(view, &query, (gw_output_options){0}, answer);
    gw_view_close(view);
    return status;
}

static gw_status apply_filters(gw_store *store, FILE *answer)
{
    static const char *const texts[] = {
        "(CASEI(name) LIKE CASEI('%ip 1') OR name IN ('Ship 2', 'Ship 3')) AND sog * 2 > 12 AND "
        "S_INTERSECTS(geom, POLYGON((0 0, 9 0, 9 12, 0 0))) OR DWITHIN(geom, POINT(7 9), 5, "
        "meters)",
        "{\"op\": \"in\", \"args\": [{\"property\": \"sog\"}, [8, 9.0, 15]]}"};
    gw_type *type;
    TRY(gw_store_open_type(store, "ships", &type, &failure));
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++) {
        gw_filter *filter;
        TRY(gw_filter_parse(texts[i], &filter, &failure));
        const gw_status status = apply_filter(type, filter, answer);
        gw_filter_free(filter);
        TRY(status);
    }
    return GW_OK;
}

Test(reading, filters)
{
    make_fleet(false);
    run_trials((trial){.work = apply_filters});
}
