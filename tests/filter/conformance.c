/* The test suite of the CQL2 standard, and other real data. */
#include "table.h"

#include "base/json.h"
#include "geo/geojson.h"

#include <stdlib.h>

enum { MOST_ATTRIBUTES = 16 };

static gw_arena *arena;

static void start(void)
{
    arena = gw_arena_new();
}

static void finish(void)
{
    table_free();
    gw_arena_free(arena);
}

TestSuite(conformance, .init = start, .fini = finish);

static const gw_json *first_feature(const char *name)
{
    gw_json *root = NULL;
    ASSERT_OK(gw_json_parse(read_file(shared_data(name)), arena, &root, &failure));
    return gw_json_get(root, "features")->first;
}

/* Every id is a dot, so that the matches read as a row of dots. */
static void put_geojson(const gw_json *feature)
{
    const gw_schema *schema = table_schema();
    gw_value values[MOST_ATTRIBUTES] = {{.kind = GW_GEOMETRY}};
    ASSERT_OK(gw_geometry_from_json(gw_json_get(feature, "geometry"), arena, &values[0].geometry,
                                    &failure));
    for (size_t i = 1; i < schema->attribute_count; i++) {
        const gw_attribute *attribute = &schema->attributes[i];
        const gw_json *cell = gw_json_get(gw_json_get(feature, "properties"), attribute->name);
        if (!cell || cell->kind == GW_JSON_NULL) continue;
        if (attribute->kind == GW_BOOLEAN)
            values[i] = gw_boolean_value(cell->kind == GW_JSON_TRUE);
        else
            ASSERT_OK(gw_value_parse(attribute, cell->text, arena, &values[i], &failure));
    }
    table_add(gw_text_of("."), values, schema->attribute_count);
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
    const gw_json *json = first_feature(formatted("cql2/%s.geojson", collection));
    char *lines = (char *)formatted("%s", read_file(shared_data("cql2/predicates.tsv")).data);
    TABLE(spec, NULL);
    for (; json; json = json->next)
        put_geojson(json);

    int count = 0;
    for (char *line = NULL; (line = strsep(&lines, "\n")) && *line;) {
        strsep(&line, "\t");
        if (strcmp(strsep(&line, "\t"), collection) != 0) continue;
        const char *filter = strsep(&line, "\t");
        const uint64_t expected = corrected(filter, strtoull(line, NULL, 10));
        const char *dots = matching(filter);
        cr_expect(strspn(dots, ".") == expected && !dots[expected], "%s: %s", filter, dots);
        count++;
    }
    return count;
}

Test(conformance, countries)
{
    cr_expect_eq(run_suite("ne_110m_admin_0_countries", "geom:Geometry,NAME:String,POP_EST:Double"),
                 38);
}

Test(conformance, places)
{
    cr_expect_eq(run_suite("ne_110m_populated_places_simple",
                           "geom:Point,name:String,nameascii:String,pop_max:Long,pop_min:Long,"
                           "pop_other:Integer,date:Date,start:Timestamp,end:Timestamp,"
                           "boolean:Boolean"),
                 187);
}

Test(conformance, rivers)
{
    cr_expect_eq(run_suite("ne_110m_rivers_lake_centerlines", "geom:Geometry,name:String"), 9);
}

Test(conformance, queens_touches_itself_and_still_filters)
{
    const gw_json *queens = first_feature("geofences/nyc_boroughs.geojson");
    TABLE("geom:Point", "Jamaica|POINT (-73.79 40.70)", "Midtown|POINT (-73.98 40.75)");
    while (strcmp(gw_json_get(gw_json_get(queens, "properties"), "name")->text.data, "Queens") != 0)
        queens = queens->next;
    gw_buffer filter = {0};
    gw_buffer_add_string(&filter, "{\"op\":\"s_within\",\"args\":[{\"property\":\"geom\"},");
    gw_json_add(&filter, gw_json_get(queens, "geometry"));
    gw_buffer_add_string(&filter, "]}");
    expect_ids(gw_buffer_string(&filter), "Jamaica");
    gw_buffer_free(&filter);
}
