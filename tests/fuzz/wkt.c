#include "geometry.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    gw_arena *arena = gw_arena_new();
    gw_geometry geometry;
    gw_error err;
    if (gw_geometry_parse((gw_text){(const char *)data, size}, arena, &geometry, &err) == GW_OK)
        exercise(&geometry, arena);
    gw_arena_free(arena);
    return 0;
}
