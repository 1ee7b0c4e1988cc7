#include "geo/helpers.h"

#include "base/arena.h"
#include "geo/geometry.h"

gw_arena *test_arena(void)
{
    static gw_arena *arena;
    return arena ? arena : (arena = gw_arena_new());
}

const gw_crs *crs_named(const char *name)
{
    gw_crs *crs = gw_arena_alloc(test_arena(), sizeof *crs);
    ASSERT_OK(gw_crs_parse(name, crs, &failure));
    return crs;
}

gw_geometry from_wkt(const char *wkt)
{
    gw_geometry geometry;
    ASSERT_OK(gw_geometry_parse(gw_text_of(wkt), test_arena(), &geometry, &failure));
    return geometry;
}

const char *to_wkt(const gw_geometry *geometry)
{
    gw_buffer buffer = {0};
    gw_buffer_add_wkt(&buffer, geometry);
    const char *wkt = gw_arena_copy(test_arena(), buffer.data, buffer.size);
    gw_buffer_free(&buffer);
    return wkt;
}
