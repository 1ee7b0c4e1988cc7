/* Filters through the public API: the standard's test suite, live and replayed, and listeners. */
#include "base/json.h"
#include "geo/geojson.h"
#include "support/support.h"

#include <geowake/geowake.h>

#include <stdlib.h>

enum { MOST_ATTRIBUTES = 32 };

static struct {
    gw_arena *arena;
    gw_store *store;
    gw_type *type;
    gw_writer *writer;
    gw_view *live, *replay;
    gw_filter *filter;
} it;

static void open_type(const char *spec)
{
    it.arena = gw_arena_new();
    const gw_store_options options = {
        .data = scratch_path("data"), .brokers = "", .kafka_config = ""};
    ASSERT_OK(gw_store_open(&options, &it.store, &failure));
    const gw_type_options type = {.name = "things", .spec = spec};
    ASSERT_OK(gw_store_create_type(it.store, &type, &it.type, &failure));
    ASSERT_OK(gw_writer_open(it.type, &it.writer, &failure));
}

static void close_type(void)
{
    gw_view_close(it.live);
    gw_view_close(it.replay);
    gw_filter_free(it.filter);
    gw_writer_close(it.writer, NULL);
    gw_store_close(it.store);
    gw_arena_free(it.arena);
}

TestSuite(views, .fini = close_type);

static int64_t flush(void)
{
    ASSERT_OK(gw_writer_flush(it.writer, &failure));
    return gw_writer_count(it.writer).log_time_ms;
}

static void open_views(void)
{
    const int64_t log_time_ms = flush();
    ASSERT_OK(gw_view_open_live(it.type, NULL, &it.live, &failure));
    ASSERT_OK(gw_view_open_replay(it.type, &(gw_replay_options){.log_time_ms = &log_time_ms},
                                  &it.replay, &failure));
}

static const gw_filter *parsed(const char *text)
{
    gw_filter_free(it.filter);
    ASSERT_OK(gw_filter_parse(text, &it.filter, &failure));
    return it.filter;
}

static uint64_t count_of(gw_view *view, const char *filter)
{
    uint64_t count = 0;
    ASSERT_OK(gw_view_count(view, &(gw_query){.filter = parsed(filter)}, &count, &failure));
    return count;
}

static void put_geojson(const gw_json *feature)
{
    const gw_schema *schema = gw_type_schema(it.type);
    gw_value values[MOST_ATTRIBUTES] = {{.kind = GW_GEOMETRY}};
    ASSERT_OK(gw_geometry_from_json(gw_json_get(feature, "geometry"), it.arena, &values[0].geometry,
                                    &failure));
    for (size_t i = 1; i < schema->attribute_count; i++) {
        const gw_attribute *attribute = &schema->attributes[i];
        const gw_json *cell = gw_json_get(gw_json_get(feature, "properties"), attribute->name);
        if (!cell || cell->kind == GW_JSON_NULL) continue;
        if (attribute->kind == GW_BOOLEAN)
            values[i] = gw_boolean_value(cell->kind == GW_JSON_TRUE);
        else
            ASSERT_OK(gw_value_parse(attribute, cell->text, it.arena, &values[i], &failure));
    }
    ASSERT_OK(gw_writer_put(it.writer, gw_json_get(feature, "id")->text.data, values,
                            schema->attribute_count, &failure));
}

/* The suite gives 2 for both, but its data has three names that start with Ch, and one with Chis.
 */
static uint64_t corrected(const char *filter, uint64_t published)
{
    if (strcmp(filter, "ACCENTI(name) LIKE accenti('Ch%')") == 0) return 3;
    if (strcmp(filter, "ACCENTI(CASEI(name)) LIKE accenti(casei('Chiș%'))") == 0) return 1;
    return published;
}

/* Returns how many predicates the suite has for the collection. */
static int run_suite(const char *collection, const char *spec)
{
    const gw_text geojson = read_file(shared_data(formatted("cql2/%s.geojson", collection)));
    char *lines = (char *)formatted("%s", read_file(shared_data("cql2/predicates.tsv")).data);
    open_type(spec);
    gw_json *root = NULL;
    ASSERT_OK(gw_json_parse(geojson, it.arena, &root, &failure));
    for (const gw_json *json = gw_json_get(root, "features")->first; json; json = json->next)
        put_geojson(json);
    open_views();

    int count = 0;
    for (char *line = NULL; (line = strsep(&lines, "\n")) && *line;) {
        strsep(&line, "\t");
        if (strcmp(strsep(&line, "\t"), collection) != 0) continue;
        const char *filter = strsep(&line, "\t");
        const uint64_t expected = corrected(filter, strtoull(line, NULL, 10));
        cr_expect_eq(count_of(it.live, filter), expected, "live: %s", filter);
        cr_expect_eq(count_of(it.replay, filter), expected, "replayed: %s", filter);
        count++;
    }
    return count;
}

Test(views, conformance_on_countries)
{
    cr_expect_eq(run_suite("ne_110m_admin_0_countries", "geom:Geometry,NAME:String,POP_EST:Double"),
                 38);
}

Test(views, conformance_on_places)
{
    cr_expect_eq(run_suite("ne_110m_populated_places_simple",
                           "geom:Point,name:String,nameascii:String,pop_max:Long,pop_min:Long,"
                           "pop_other:Integer,date:Date,start:Timestamp,end:Timestamp,"
                           "boolean:Boolean"),
                 187);
}

Test(views, conformance_on_rivers)
{
    cr_expect_eq(run_suite("ne_110m_rivers_lake_centerlines", "geom:Geometry,name:String"), 9);
}

static void put_ship(const char *id, double x, double y, double sog)
{
    const gw_value values[] = {gw_point_value(x, y), gw_real_value(sog)};
    ASSERT_OK(gw_writer_put(it.writer, id, values, GW_COUNT_OF(values), &failure));
}

Test(views, queens_touches_itself_and_still_filters)
{
    const gw_text boroughs = read_file(shared_data("geofences/nyc_boroughs.geojson"));
    open_type("geom:Point,sog:Double");
    put_ship("Jamaica", -73.79, 40.70, 0);
    put_ship("Midtown", -73.98, 40.75, 0);
    open_views();
    gw_json *root = NULL;
    ASSERT_OK(gw_json_parse(boroughs, it.arena, &root, &failure));
    const gw_json *queens = gw_json_get(root, "features")->first;
    while (strcmp(gw_json_get(gw_json_get(queens, "properties"), "name")->text.data, "Queens") != 0)
        queens = queens->next;
    gw_buffer filter = {0};
    gw_buffer_add_string(&filter, "{\"op\":\"s_within\",\"args\":[{\"property\":\"geom\"},");
    gw_json_add(&filter, gw_json_get(queens, "geometry"));
    gw_buffer_add_string(&filter, "]}");
    cr_expect_eq(count_of(it.live, gw_buffer_string(&filter)), 1);
    gw_buffer_free(&filter);
}

Test(views, a_log_time_selects_the_replay)
{
    open_type("geom:Point,sog:Double");
    put_ship("a", 0, 0, 1);
    const int64_t then_ms = flush();
    while (gw_now_ms() <= then_ms)
        continue;
    put_ship("a", 0, 0, 2);
    flush();

    char then[GW_TIME_TEXT_SIZE];
    const char *filter = formatted("KafkaLogTime = %s AND sog = 1", gw_time_format(then_ms, then));
    const gw_replay_options options = {.log_time_ms = gw_filter_log_time(parsed(filter))};
    ASSERT_OK(gw_view_open_replay(it.type, &options, &it.replay, &failure));
    cr_expect_eq(count_of(it.replay, filter), 1);

    ASSERT_OK(gw_view_open_live(it.type, NULL, &it.live, &failure));
    uint64_t count = 0;
    ASSERT_FAILS(gw_view_count(it.live, &(gw_query){.filter = it.filter}, &count, &failure),
                 GW_ERR_INVALID, "needs a replay");
}

static void on_changed(const gw_feature *before, const gw_feature *after, void *heard)
{
    (void)before;
    gw_buffer_printf(heard, "%s=%g ", gw_feature_id(after), gw_feature_get(after, 1).real);
}

static void on_removed(const gw_feature *before, gw_removal cause, void *heard)
{
    gw_buffer_printf(heard, "%s %s ", gw_feature_id(before),
                     cause == GW_REMOVED_BY_FILTER ? "left" : "gone");
}

Test(views, a_listener_hears_what_its_filter_matches)
{
    open_type("geom:Point,sog:Double");
    open_views();
    gw_buffer heard = {0};
    gw_listener listener = {.changed = on_changed, .removed = on_removed, .ctx = &heard};
    listener.filter = parsed("sgo > 1");
    ASSERT_FAILS(gw_view_listen(it.live, &listener, &failure), GW_ERR_INVALID, "did you mean");
    listener.filter = parsed("sog > 1 AND WITHIN(geom, POLYGON((0 0, 9 0, 0 9, 0 0)))");
    ASSERT_OK(gw_view_listen(it.live, &listener, &failure));

    put_ship("a", 1, 1, 2);
    put_ship("b", 1, 1, 0);
    put_ship("a", 2, 2, 3);
    put_ship("a", 8, 8, 3);
    put_ship("b", 1, 1, 4);
    ASSERT_OK(gw_writer_delete(it.writer, "a", &failure));
    ASSERT_OK(gw_writer_delete(it.writer, "b", &failure));
    flush();
    ASSERT_OK(gw_view_sync(it.live, &failure));
    gw_view_unlisten(it.live, &listener);
    cr_expect_str_eq(gw_buffer_string(&heard), "a=2 a=3 a left b=4 b gone ");
    gw_buffer_free(&heard);
}
