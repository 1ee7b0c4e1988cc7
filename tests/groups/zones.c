/* The threads that group a history by zone share one index of the zones. */
#include "support/stores.h"

#include "base/buffer.h"

#include <inttypes.h>

enum { PLACES = 100, ROUNDS = 60 };

static gw_type *create(gw_store *store, gw_type_options options)
{
    gw_type *type = NULL;
    ASSERT_OK(gw_store_create_type(store, &options, &type, &failure));
    return type;
}

static void put_zone(gw_writer *writer, const char *id, gw_value radius, const char *wkt)
{
    gw_arena *arena = gw_arena_new();
    gw_value values[] = {radius, {.kind = GW_GEOMETRY}};
    ASSERT_OK(gw_geometry_parse(gw_text_of(wkt), arena, &values[1].geometry, &failure));
    ASSERT_OK(gw_writer_put(writer, id, values, 2, &failure));
    gw_arena_free(arena);
}

/* An area from 0 to 5 degrees east, and a circle of about 0.9 degrees around its end. */
static gw_type *create_zones(gw_store *store, const char *name, const char *crs, double degree)
{
    gw_type *zones =
        create(store, (gw_type_options){name, .spec = "radius:Double,*geom:Geometry", .crs = crs});
    gw_writer *writer = open_writer(zones);
    const double end = 5 * degree;
    put_zone(writer, "area", (gw_value){0},
             formatted("POLYGON((0 -1, %f -1, %f 1, 0 1, 0 -1))", end, end));
    put_zone(writer, "circle", gw_real_value(100000), formatted("POINT(%f 0)", end));
    ASSERT_OK(gw_writer_close(writer, &failure));
    return zones;
}

static bool add_row(const gw_feature *group, void *text)
{
    const int last = (int)gw_feature_schema(group)->attribute_count - 1;
    const gw_text zone = gw_feature_get(group, 0).text;
    gw_buffer_printf(text, "%.*s=%" PRId64 " ", (int)zone.size, zone.data,
                     gw_feature_get(group, last).integer);
    return true;
}

Test(zones, are_found_by_several_threads_at_once)
{
    use_new_store(false);
    gw_store *store = open_store(NULL);
    gw_type *fixes = create(store, (gw_type_options){"fixes", .spec = "*geom:Point"});
    set_slab_size(fixes, 1024); /* So that there are enough blocks to share. */
    gw_writer *writer = open_writer(fixes);
    for (int i = 0; i < PLACES * ROUNDS; i++) {
        const gw_value place = gw_point_value(i % PLACES * 0.1 + 0.05, 0);
        ASSERT_OK(gw_writer_put(writer, formatted("f%d", i), &place, 1, &failure));
    }
    ASSERT_OK(gw_writer_close(writer, &failure));
    index_history(fixes);

    gw_type *const zones[] = {create_zones(store, "degrees", NULL, 1),
                              create_zones(store, "metres", "EPSG:3857", 111319.49)};
    for (size_t i = 0; i < 2; i++) {
        gw_groups *groups = NULL;
        ASSERT_OK(gw_type_group(fixes, NULL, &(gw_grouping){.zones = zones[i]}, &groups, &failure));
        gw_buffer text = {0};
        gw_groups_each(groups, add_row, &text);
        ASSERT_TEXT(gw_buffer_string(&text),
                    formatted("area=%d circle=%d ", 50 * ROUNDS, 18 * ROUNDS));
        gw_buffer_free(&text);
        gw_groups_free(groups);
    }
    gw_store_close(store);
}
