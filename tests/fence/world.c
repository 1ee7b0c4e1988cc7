#include "fence/world.h"

#include "base/clock.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

gw_store *store;
gw_type *ships, *zones;
gw_writer *ship_writer, *zone_writer;
listening live;
int64_t epoch_ms = 1593475200000;

static bool is_near_run;

void open_world(gw_type_options ship_options, gw_type_options zone_options)
{
    store = open_store("data");
    ship_options.name = "ships";
    zone_options.name = "zones";
    if (!ship_options.spec) ship_options.spec = "kind:String,dtg:Date,*geom:Geometry";
    if (!zone_options.spec)
        zone_options.spec =
            "name:String,radius:String,filter:String,direction:String,*geom:Geometry";
    ASSERT_OK(gw_store_create_type(store, &ship_options, &ships, &failure));
    ASSERT_OK(gw_store_create_type(store, &zone_options, &zones, &failure));
    ship_writer = open_writer(ships);
    zone_writer = open_writer(zones);
}

static void forget(listening *l)
{
    gw_fence_run_close(l->run, NULL);
    gw_buffer_free(&l->brief);
    gw_buffer_free(&l->whole);
    *l = (listening){0};
}

void close_world(void)
{
    forget(&live);
    gw_writer_close(ship_writer, NULL);
    gw_writer_close(zone_writer, NULL);
    gw_store_close(store);
    store = NULL;
    ship_writer = zone_writer = NULL;
}

void open_usual_world(gw_fence_rules rules)
{
    open_world((gw_type_options){.time_attribute = "dtg", .partitions = 2}, (gw_type_options){0});
    put_zone("F", BOX);
    start_live((gw_fence_options){.rules = rules});
}

static void add_time(gw_buffer *text, const char *before, int64_t time_ms)
{
    if (llabs(time_ms - epoch_ms) > GW_FENCE_BACKFILL_MS)
        gw_buffer_printf(text, "%snow", before);
    else
        gw_buffer_printf(text, "%s%g", before, (double)(time_ms - epoch_ms) / 1000);
}

static gw_status hear(const gw_fence_event *e, void *ctx, gw_error *err)
{
    listening *l = ctx;
    const char *kind = gw_fence_kind_name(e->kind), *reason = gw_fence_reason_name(e->reason);
    const char *direction = gw_fence_direction_name(e->direction);
    const char *fence = e->fence ? e->fence : "-";
    gw_buffer_printf(&l->brief, "%s %s %s", kind, e->feature, fence);
    /* An edit's time depends on how long the test has taken. */
    if ((e->reason == GW_FENCE_EDITED || e->reason == GW_FENCE_REMOVED) &&
        llabs(e->time_ms - epoch_ms) <= GW_FENCE_BACKFILL_MS)
        gw_buffer_add_string(&l->brief, " then");
    else
        add_time(&l->brief, " ", e->time_ms);
    if (e->exit_ms != e->time_ms) add_time(&l->brief, "-", e->exit_ms);
    if (e->reason) gw_buffer_printf(&l->brief, " %s", reason);
    if (e->direction) gw_buffer_printf(&l->brief, " %s", direction);
    gw_buffer_add_string(&l->brief, "; ");
    gw_buffer_printf(
        &l->whole, "%s %s %s %s %s %s %" PRId64 " %" PRId64 " %" PRId64 " %" PRId64 " %.9f %.9f\n",
        e->feature, fence, kind, e->id, reason, direction, e->time_ms, e->exit_ms, e->detected_ms,
        e->duration_ms, e->position.x, e->position.y);
    l->last = *e;
    return gw_buffer_status(&l->whole, err);
}

gw_status try_run(listening *l, gw_fence_options options, bool is_proximity)
{
    is_near_run = is_proximity;
    options.fences = is_proximity ? NULL : zones;
    options.event = hear;
    options.ctx = l;
    return gw_fence_run_open(ships, &options, &l->run, &failure);
}

void start_live(gw_fence_options options)
{
    options.follow = true;
    ASSERT_OK(try_run(&live, options, false));
}

void stop_run(listening *l)
{
    gw_fence_run *run = l->run;
    l->run = NULL;
    ASSERT_OK(gw_fence_run_close(run, &failure));
}

void settle_writer(gw_writer *writer)
{
    ASSERT_OK(gw_writer_flush(writer, &failure));
    wait_past(gw_writer_count(writer).log_time_ms);
}

void put_kind(const char *id, const char *kind, double seconds, double x, double y)
{
    const gw_value values[] = {gw_string_value(kind),
                               gw_time_value(epoch_ms + llround(seconds * 1000)),
                               isnan(x) ? (gw_value){0} : gw_point_value(x, y)};
    ASSERT_OK(gw_writer_put(ship_writer, id, values, GW_COUNT_OF(values), &failure));
    settle_writer(ship_writer);
}

void fix(const char *id, double seconds, double x, double y)
{
    put_kind(id, "tug", seconds, x, y);
}

void put_wkt(gw_type *type, const char *id, const char *wkt, const char *name, const char *value)
{
    const gw_schema *schema = gw_type_schema(type);
    gw_writer *writer = type == ships ? ship_writer : zone_writer;
    gw_arena *arena = gw_arena_new();
    gw_value values[16] = {0};
    const int indexes[] = {schema->geometry_index, name ? gw_schema_index(schema, name) : -1};
    const char *texts[] = {wkt, value};
    for (size_t i = 0; i < 2 && indexes[i] >= 0; i++)
        ASSERT_OK(gw_value_parse(&schema->attributes[indexes[i]], gw_text_of(texts[i]), arena,
                                 &values[indexes[i]], &failure));
    ASSERT_OK(gw_writer_put(writer, id, values, schema->attribute_count, &failure));
    settle_writer(writer);
    gw_arena_free(arena);
}

void put_zone(const char *id, const char *wkt)
{
    put_wkt(zones, id, wkt, NULL, NULL);
}

void remove_id(gw_writer *writer, const char *id)
{
    ASSERT_OK(id ? gw_writer_delete(writer, id, &failure) : gw_writer_clear(writer, &failure));
    settle_writer(writer);
}

const char *news_of(listening *l)
{
    for (bool caught_up = false; !caught_up;)
        ASSERT_OK(gw_fence_run_poll(l->run, 0, &caught_up, &failure));
    const char *news = formatted("%s", gw_buffer_string(&l->brief));
    gw_buffer_clear(&l->brief);
    return news;
}

const char *next_news(void)
{
    const int64_t deadline_ms = gw_monotonic_ms() + 120000;
    while (live.brief.size == 0 && gw_ms_until(deadline_ms) > 0)
        ASSERT_OK(gw_fence_run_poll(live.run, 50, &(bool){false}, &failure));
    return news_of(&live);
}

static int by_text(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

const char *all_events(const listening *l)
{
    const gw_text text = gw_buffer_text(&l->whole);
    char *copy = strndup(text.data, text.size), *rest = NULL;
    char **lines = calloc(text.size + 1, sizeof *lines);
    cr_assert(copy && lines);
    size_t count = 0;
    for (char *line = strtok_r(copy, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest))
        lines[count++] = line;
    qsort((void *)lines, count, sizeof *lines, by_text);
    gw_buffer sorted = {0};
    for (size_t i = 0; i < count; i++)
        gw_buffer_printf(&sorted, "%s\n", lines[i]);
    const char *result = formatted("%s", gw_buffer_string(&sorted));
    gw_buffer_free(&sorted);
    free((void *)lines);
    free(copy);
    return result;
}

const char *past_events(gw_fence_options options, const char **whole)
{
    listening past = {0};
    ASSERT_OK(try_run(&past, options, is_near_run));
    const char *brief = news_of(&past);
    if (whole) *whole = all_events(&past);
    stop_run(&past);
    forget(&past);
    return brief;
}

void assert_history_agrees(gw_fence_rules rules)
{
    const char *whole;
    news_of(&live);
    past_events((gw_fence_options){.rules = rules, .fences_of_the_time = true}, &whole);
    ASSERT_TEXT(whole, all_events(&live));
}
