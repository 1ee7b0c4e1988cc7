#include "feature/antimeridian.h"

#include "geo/geometry.h"
#include "geo/wkb.h"

#include <math.h>

static gw_status wrap_point(gw_point *point, void *from_180, gw_error *err)
{
    (void)err;
    if (gw_is_past_180(point->x) || (*(const bool *)from_180 && point->x >= 180)) point->x -= 360;
    return GW_OK;
}

/* A step from 359 to 1 crosses Greenwich, the short way. */
static bool crosses_180(const gw_path *path, uint32_t step)
{
    const double a = gw_path_point(path, step - 1).x, b = gw_path_point(path, step).x;
    return gw_is_past_180(a) != gw_is_past_180(b) && fabs(a - b) <= 180;
}

static bool any_step_crosses(const gw_geometry *geometry)
{
    gw_walk walk;
    gw_walk_start(&walk, geometry);
    for (gw_path path; gw_walk_next(&walk, &path);)
        for (uint32_t i = 1; i < path.count; i++)
            if (crosses_180(&path, i)) return true;
    return false;
}

bool gw_goes_long_way(const gw_geometry *geometry)
{
    if (!geometry->wkb.data) return false;
    gw_walk walk;
    gw_walk_start(&walk, geometry);
    for (gw_path path; gw_walk_next(&walk, &path);)
        for (uint32_t i = 1; i < path.count; i++) {
            const double a = gw_path_point(&path, i - 1).x, b = gw_path_point(&path, i).x;
            if (fabs(a - b) > 180 && fmax(fabs(a), fabs(b)) < 180) return true;
        }
    return false;
}

/* Adds the position `share` of the way from vertex `from` to the next, at longitude `x`. */
static void add_position(gw_buffer *wkb, const gw_path *path, uint32_t from, double share, double x)
{
    gw_wkb_add_number(wkb, x);
    for (int d = 1; d < path->dimensions; d++) {
        const double start = gw_path_number(path, from, d);
        gw_wkb_add_number(
            wkb, share > 0 ? start + share * (gw_path_number(path, from + 1, d) - start) : start);
    }
}

/* Adds the pieces of a line, and returns how many. */
static uint32_t add_pieces(gw_buffer *wkb, const gw_part *line, const gw_path *path)
{
    uint32_t pieces = 0;
    for (uint32_t next = 0; next < path->count;) {
        const size_t start = wkb->size;
        gw_wkb_add_head(wkb, GW_LINESTRING, line->has_z, line->has_m);
        const size_t place = gw_wkb_add_count(wkb, 0);
        uint32_t count = 0, i = next;
        for (; i < path->count; i++) {
            const double x = gw_path_point(path, i).x;
            if (i > 0 && crosses_180(path, i)) {
                const double before = gw_path_point(path, i - 1).x;
                const double own_side = i == next ? x : before;
                if (own_side < 180 || gw_is_past_180(own_side)) {
                    add_position(wkb, path, i - 1, (180 - before) / (x - before),
                                 own_side < 180 ? 180 : -180);
                    count++;
                }
                if (i > next) break;
            }
            add_position(wkb, path, i, 0, gw_is_past_180(x) ? x - 360 : x);
            count++;
        }
        next = i;
        gw_wkb_set_count(wkb, place, count);
        if (count < 2) wkb->size = start; /* It only touches the edge. */
        pieces += count >= 2;
    }
    return pieces;
}

gw_status gw_wrap_longitudes(gw_geometry *geometry, gw_arena *arena, gw_error *err)
{
    gw_box bounds;
    bool from_180 = gw_geometry_bounds(geometry, &bounds) && bounds.west >= 180;
    if (from_180 || !any_step_crosses(geometry))
        return gw_geometry_map(geometry, wrap_point, &from_180, arena, geometry, err);
    const gw_geometry_type type = gw_geometry_type_of(geometry);
    if (type != GW_LINESTRING && type != GW_MULTILINESTRING)
        return gw_fail(err, GW_ERR_INVALID,
                       "the %s reaches across longitude 180: cut it there first, as ogr2ogr "
                       "-wrapdateline does",
                       gw_geometry_type_name(type));
    gw_walk walk;
    gw_walk_start(&walk, geometry);
    const gw_part whole = gw_walk_part(&walk);
    GW_SCOPED(gw_buffer_free) gw_buffer wkb = {0};
    gw_wkb_add_head(&wkb, GW_MULTILINESTRING, whole.has_z, whole.has_m);
    const size_t place = gw_wkb_add_count(&wkb, 0);
    uint32_t pieces = 0;
    gw_walk_start(&walk, geometry);
    for (gw_path path; gw_walk_next(&walk, &path);)
        pieces += add_pieces(&wkb, &walk.part, &path);
    gw_wkb_set_count(&wkb, place, pieces);
    return gw_wkb_finish(&wkb, arena, geometry, err);
}
