#include "geometry.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const gw_geometry geometry = {.wkb = {data, size}};
    gw_error err;
    if (gw_geometry_check(&geometry, NULL, &err) != GW_OK) return 0;
    gw_arena *arena = gw_arena_new();
    exercise(&geometry, arena);
    gw_arena_free(arena);
    return 0;
}
