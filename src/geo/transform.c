#include "geo/transform.h"

#include "base/arena.h"
#include "geo/geometry.h"
#include "geo/wkb.h"

#include <math.h>

typedef struct {
    const gw_crs *from, *to;
} direction;

static gw_status move_point(gw_point *point, void *ctx, gw_error *err)
{
    const direction *d = ctx;
    return gw_transform_point(d->from, d->to, point, err);
}

gw_status gw_transform_geometry(const gw_crs *from, const gw_crs *to, const gw_geometry *geometry,
                                gw_arena *arena, gw_geometry *moved, gw_error *err)
{
    if (!gw_crs_equals(from, to))
        return gw_geometry_map(geometry, move_point, &(direction){from, to}, arena, moved, err);
    *moved = *geometry;
    return GW_OK;
}

static gw_status swap_point(gw_point *point, void *ctx, gw_error *err)
{
    (void)ctx, (void)err;
    *point = (gw_point){point->y, point->x};
    return GW_OK;
}

gw_status gw_geometry_swap_axes(gw_geometry *geometry, gw_arena *arena, gw_error *err)
{
    return gw_geometry_map(geometry, swap_point, NULL, arena, geometry, err);
}

/* Positive for a counterclockwise ring. Measured from its first corner, so that a small ring far
 * from the origin keeps its sign. */
static double twice_the_area(const gw_path *ring)
{
    const gw_point origin = gw_path_point(ring, 0);
    double sum = 0;
    for (uint32_t i = 2; i < ring->count; i++) {
        const gw_point a = gw_path_point(ring, i - 1), b = gw_path_point(ring, i);
        sum += (a.x - origin.x) * (b.y - origin.y) - (a.y - origin.y) * (b.x - origin.x);
    }
    return sum;
}

gw_status gw_geometry_wind(gw_geometry *geometry, bool is_mirrored, gw_arena *arena, gw_error *err)
{
    const gw_geometry given = *geometry;
    uint8_t *copy = NULL;
    gw_walk walk;
    gw_walk_start(&walk, &given);
    for (gw_path ring; gw_walk_next(&walk, &ring);) {
        if (walk.part.type != GW_POLYGON) continue;
        const double area = twice_the_area(&ring);
        if ((walk.ring > 0) == is_mirrored ? area >= 0 : area <= 0) continue;
        if (!copy) copy = gw_arena_copy(arena, given.wkb.data, given.wkb.size);
        if (!copy) return gw_fail_memory(err);
        uint8_t *turned = copy + (ring.data - given.wkb.data);
        const size_t size = ring.dimensions * sizeof(double);
        for (size_t i = 0; i < ring.count; i++)
            memcpy(turned + i * size, ring.data + (ring.count - 1 - i) * size, size);
        geometry->wkb.data = copy;
    }
    return GW_OK;
}

enum { GRID_STEPS = 16 };

/* Far from home, a projection fails or folds over: then a point does not come back. Returns how
 * far it strays, in the units of `to`, on a second trip; infinity if it is lost. */
static double move_and_return(const gw_crs *from, const gw_crs *to, gw_point *point)
{
    const gw_point start = *point;
    if (gw_transform_point(from, to, point, NULL) != GW_OK) return INFINITY;
    gw_point back = *point;
    if (gw_transform_point(to, from, &back, NULL) != GW_OK) return INFINITY;
    const double tolerance = from->geographic ? 0.01 : 1000;
    if (hypot(back.x - start.x, back.y - start.y) > tolerance) return INFINITY;
    if (gw_transform_point(from, to, &back, NULL) != GW_OK) return INFINITY;
    return hypot(back.x - point->x, back.y - point->y);
}

/* Samples a grid, not just the outline, which can enclose a pole. The room to spare is the longest
 * step between neighbours, so a leap over the antimeridian widens the cover to every longitude. */
gw_status gw_transform_box(const gw_crs *from, const gw_crs *to, const gw_box *box, gw_box *cover,
                           gw_error *err)
{
    const gw_box given = *box, extent = gw_crs_extent(to);
    *cover = given;
    const gw_status status = gw_transform_check(from, to, err);
    if (status != GW_OK || gw_crs_equals(from, to)) return status;

    *cover = extent;
    gw_box bounds = GW_NO_BOUNDS;
    gw_point row[GRID_STEPS + 1], step = {0, 0};
    double stray = to->geographic ? 1e-7 : 0.01;
    for (int j = 0; j <= GRID_STEPS; j++)
        for (int i = 0; i <= GRID_STEPS; i++) {
            gw_point point = {given.west + (given.east - given.west) * i / GRID_STEPS,
                              given.south + (given.north - given.south) * j / GRID_STEPS};
            stray = fmax(stray, move_and_return(from, to, &point));
            if (isinf(stray)) return GW_OK;
            const gw_point left = i ? row[i - 1] : point, below = j ? row[i] : point;
            step.x = fmax(step.x, fmax(fabs(point.x - left.x), fabs(point.x - below.x)));
            step.y = fmax(step.y, fmax(fabs(point.y - left.y), fabs(point.y - below.y)));
            row[i] = point;
            const gw_box sample = gw_box_of_point(point);
            gw_box_include(&bounds, &sample);
        }
    *cover = (gw_box){fmax(extent.west, bounds.west - step.x - 2 * stray),
                      fmax(extent.south, bounds.south - step.y - 2 * stray),
                      fmin(extent.east, bounds.east + step.x + 2 * stray),
                      fmin(extent.north, bounds.north + step.y + 2 * stray)};
    return GW_OK;
}
