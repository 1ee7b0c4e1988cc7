#include "base/arena.h"
#include "common/bench.h"
#include "fence/copy.h"
#include "fence/engine.h"
#include "fence/work.h"
#include "geo/wkb.h"

#include <pthread.h>
#include <stdlib.h>

static gw_error *const err = &ships_error;

typedef struct {
    gw_store *store;
    gw_type *ships, *fences;
    const ship_report *reports;
    size_t report_count;
    _Atomic bool is_written;
} stage;

/* It borrows from `wkb`. */
static gw_value fence_value(const polygon *fence, gw_buffer *wkb)
{
    gw_buffer_clear(wkb);
    gw_wkb_add_head(wkb, GW_POLYGON, false, false);
    gw_wkb_add_count(wkb, 1);
    gw_wkb_add_count(wkb, CORNERS + 1);
    for (int i = 0; i <= CORNERS; i++)
        gw_wkb_add_point(wkb, fence->ring[i]);
    return (gw_value){GW_GEOMETRY, .geometry.wkb = gw_buffer_bytes(wkb)};
}

static void put_fences(gw_writer *writer, const work *w)
{
    gw_buffer wkb = {0};
    for (size_t i = 0; i < w->count; i++) {
        char id[24];
        snprintf(id, sizeof id, "%zu", i);
        const gw_value value = fence_value(&w->fences[i], &wkb);
        ships_require(gw_writer_put(writer, id, &value, 1, err));
    }
    gw_buffer_free(&wkb);
}

static void open_stage(stage *s, const work *w, const char *brokers)
{
    *s = (stage){ships_open_store(brokers), .reports = w->reports, .report_count = w->report_count};
    s->ships = ships_create(s->store, 1);
    const gw_type_options options = {.name = "fences", .spec = "*geom:Polygon"};
    gw_writer *writer = NULL;
    ships_require(gw_store_create_type(s->store, &options, &s->fences, err));
    ships_require(gw_writer_open(s->fences, &writer, err));
    put_fences(writer, w);
    ships_require(gw_writer_close(writer, err));
}

static void close_stage(stage *s, gw_fence_run *run)
{
    bench_require(!run || gw_fence_run_count(run).fixes == s->report_count,
                  "the run has missed fixes");
    ships_require(gw_fence_run_close(run, err));
    ships_require(gw_type_drop(s->ships, err));
    ships_require(gw_type_drop(s->fences, err));
    gw_store_close(s->store);
}

static void *write_reports(void *argument)
{
    stage *s = argument;
    gw_writer *writer = NULL;
    ships_require(gw_writer_open(s->ships, &writer, err));
    for (size_t i = 0; i < s->report_count; i++)
        ships_put(writer, &s->reports[i]);
    ships_require(gw_writer_close(writer, err));
    s->is_written = true;
    return NULL;
}

static gw_status note(const gw_fence_event *event, void *ctx, gw_error *unused)
{
    (void)unused;
    answer_add(ctx, event->kind, event->feature, event->fence);
    return GW_OK;
}

static gw_fence_run *open_run(const stage *s, bool follow, answer *found)
{
    gw_fence_run *run = NULL;
    const gw_fence_options options = {s->fences, .follow = follow, .event = note, .ctx = found};
    ships_require(gw_fence_run_open(s->ships, &options, &run, err));
    return run;
}

static void catch_up(gw_fence_run *run, int wait_ms)
{
    for (bool caught_up = false; !caught_up;)
        ships_require(gw_fence_run_poll(run, wait_ms, &caught_up, err));
}

result geowake_live(const work *w, const char *brokers)
{
    stage s;
    result measured = {0};
    open_stage(&s, w, brokers);
    gw_fence_run *run = open_run(&s, true, &measured.answer);
    catch_up(run, 0);
    const double start = bench_wall_seconds();
    pthread_t writer;
    bench_require(pthread_create(&writer, NULL, write_reports, &s) == 0, "cannot start a thread");
    while (gw_fence_run_count(run).fixes < w->report_count && !s.is_written)
        ships_require(gw_fence_run_poll(run, 10, &(bool){false}, err));
    catch_up(run, 0);
    measured.rate = (double)w->report_count / (bench_wall_seconds() - start) / 1000;
    pthread_join(writer, NULL);
    close_stage(&s, run);
    return measured;
}

result geowake_past(const work *w)
{
    stage s;
    result measured = {0};
    open_stage(&s, w, "");
    write_reports(&s);
    gw_fence_run *run = open_run(&s, false, &measured.answer);
    const double start = bench_cpu_seconds();
    catch_up(run, 0);
    measured.rate = (double)w->report_count / (bench_cpu_seconds() - start) / 1000;
    close_stage(&s, run);
    return measured;
}

typedef struct {
    gw_feature *all;
    size_t count;
    gw_arena *arena;
} features;

static bool keep(const gw_feature *feature, void *ctx)
{
    features *kept = ctx;
    gw_feature *copy = &kept->all[kept->count++];
    const gw_bytes packed = gw_feature_packed(feature);
    *copy = *feature;
    copy->id = gw_arena_string(kept->arena, feature->id);
    copy->packed = gw_arena_copy(kept->arena, packed.data, packed.size);
    return copy->id && copy->packed;
}

static features read_features(gw_type *type, size_t count, gw_arena *arena)
{
    features kept = {bench_array(count, sizeof *kept.all), 0, arena};
    ships_require(gw_type_history(type, NULL, keep, &kept, err));
    bench_require(kept.count == count, "the history lacks features");
    return kept;
}

static void put_batch(gw_fence_engine *engine, const features *fixes, size_t first)
{
    gw_text ids[GW_FENCE_BATCH];
    size_t count = 0;
    for (; count < GW_FENCE_BATCH && first + count < fixes->count; count++)
        ids[count] = gw_text_of(fixes->all[first + count].id);
    gw_fence_engine_expect(engine, ids, count);
    gw_status status = GW_OK;
    for (size_t i = first; status == GW_OK && i < first + count; i++) {
        const gw_fence_origin origin = {fixes->all[i].log_time_ms, (int64_t)i, .partition = 0};
        status = gw_fence_engine_put(engine, &fixes->all[i], &origin, err);
    }
    ships_require(status);
}

result geowake_in_memory(const work *w)
{
    stage s;
    result measured = {0};
    open_stage(&s, w, "");
    write_reports(&s);
    gw_arena *arena = gw_arena_new();
    const features fences = read_features(s.fences, w->count, arena);
    const features fixes = read_features(s.ships, w->report_count, arena);
    gw_fence_engine *engine = NULL;
    const gw_fence_engine_options options = {gw_type_schema(s.ships), gw_type_schema(s.fences),
                                             .emit = note, .ctx = &measured.answer};
    ships_require(gw_fence_engine_new(&options, &engine, err));
    for (const gw_feature *fence = fences.all; fence < fences.all + fences.count; fence++)
        ships_require(gw_fence_engine_edit(engine, fence->id, fence, &(gw_fence_origin){0}, err));

    /* The first fixes pack the tree, which is not timed for Shapely either. */
    put_batch(engine, &fixes, 0);
    const double start = bench_cpu_seconds();
    for (size_t i = GW_FENCE_BATCH; i < fixes.count; i += GW_FENCE_BATCH)
        put_batch(engine, &fixes, i);
    measured.rate = ((double)fixes.count - GW_FENCE_BATCH) / (bench_cpu_seconds() - start) / 1000;
    gw_fence_engine_free(engine);
    free(fences.all);
    free(fixes.all);
    gw_arena_free(arena);
    close_stage(&s, NULL);
    return measured;
}
