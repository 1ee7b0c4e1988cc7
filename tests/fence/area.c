/* Areas against GEOS, and against the geodesic distances of queries. */
#include "fence/area.h"

#include "geo/distance.h"
#include "geo/wkb.h"
#include "support/support.h"

#include <stdlib.h>

/* On a coarse grid, points fall on edges and corners, and rings touch and cross themselves. */
static gw_point grid_point(uint64_t *seed)
{
    const double x = (double)random_below(seed, 9);
    return (gw_point){x / 8, 50 + (double)random_below(seed, 9) / 8};
}

static gw_point loose_point(uint64_t *seed)
{
    const double x = random_between(seed, -0.2, 1.2);
    return (gw_point){x, random_between(seed, 49.8, 51.2)};
}

static gw_geometry random_polygons(uint64_t *seed, gw_point (*corner)(uint64_t *), uint32_t corners,
                                   gw_arena *arena)
{
    gw_buffer wkb = {0};
    gw_wkb_add_head(&wkb, GW_MULTIPOLYGON, false, false);
    gw_wkb_add_count(&wkb, 2);
    for (int part = 0; part < 2; part++) {
        gw_wkb_add_head(&wkb, GW_POLYGON, false, false);
        gw_wkb_add_count(&wkb, 1);
        gw_wkb_add_count(&wkb, corners + 1);
        const gw_point first = corner(seed);
        for (uint32_t i = 0; i <= corners; i++)
            gw_wkb_add_point(&wkb, i % corners ? corner(seed) : first);
    }
    gw_geometry geometry;
    ASSERT_OK(gw_wkb_finish(&wkb, arena, &geometry, &failure));
    gw_buffer_free(&wkb);
    return geometry;
}

static bool is_within(gw_ruler *ruler, gw_point point, double metres)
{
    bool within;
    ASSERT_OK(gw_ruler_within(ruler, &(gw_geometry){.point = point}, metres, &within, &failure));
    return within;
}

static void check_passage(const gw_zone *zone, gw_ruler *ruler, const gw_edge *step, int *passages)
{
    if (gw_zone_holds(zone, step->from) || gw_zone_holds(zone, step->to)) return;
    const gw_passage passage = gw_zone_passage(zone, step);
    for (int i = 1; i < 40; i++)
        if (i / 40.0 < passage.first - 1e-6 || i / 40.0 > passage.last + 1e-6)
            cr_assert_not(is_within(ruler, gw_edge_along(step, i / 40.0), zone->metres));
    if (passage.first > passage.last) return;
    ++*passages;
    cr_assert(is_within(ruler, gw_edge_along(step, passage.first), zone->metres + 1e-3));
    cr_assert(is_within(ruler, gw_edge_along(step, passage.last), zone->metres + 1e-3));
}

Test(area, agrees_with_shapes_and_rulers)
{
    uint64_t seed = 1;
    gw_crs crs;
    gw_surface surface;
    ASSERT_OK(gw_crs_parse(NULL, &crs, &failure));
    cr_assert_eq(gw_surface_init(&surface, &crs, NULL), GW_OK);
    gw_arena *arena = gw_arena_new();
    gw_pool pool = {0};
    gw_area *area = NULL;
    int passages = 0;
    for (int round = 0; round < 90; round++) {
        gw_point (*corner)(uint64_t *) = round % 2 ? grid_point : loose_point;
        const uint32_t corners = round % 2 ? 3 : round % 10 ? 5 : 30;
        const gw_geometry geometry = random_polygons(&seed, corner, corners, arena);
        gw_ruler *ruler = NULL;
        ASSERT_OK(gw_ruler_new(&geometry, &crs, &ruler, &failure));
        cr_assert(gw_area_trace(&pool, &area, &geometry));
        const gw_zone zone = {area, &surface, round % 3 ? 0 : 3000};
        for (int i = 0; i < 30; i++) {
            const gw_point from = corner(&seed), to = corner(&seed);
            /* Where GEOS unites polygons, rounding moves their edges a little. */
            cr_assert_eq(gw_zone_holds(&zone, from), is_within(ruler, from, zone.metres + 1e-5),
                         "round %d, point %d", round, i);
            if (i < 10) check_passage(&zone, ruler, &(gw_edge){from, to}, &passages);
        }
        gw_ruler_free(ruler);
    }
    cr_assert_gt(passages, 100);
    gw_area_free(&pool, area);
    gw_pool_free(&pool);
    gw_arena_free(arena);
}

Test(area, holds_its_own_corners)
{
    uint64_t seed = 2;
    gw_arena *arena = gw_arena_new();
    gw_pool pool = {0};
    gw_area *area = NULL;
    for (int round = 0; round < 500; round++) {
        const gw_geometry geometry = random_polygons(&seed, loose_point, 3, arena);
        cr_assert(gw_area_trace(&pool, &area, &geometry));
        gw_walk walk;
        gw_walk_start(&walk, &geometry);
        for (gw_path ring; gw_walk_next(&walk, &ring);)
            for (uint32_t i = 0; i < ring.count; i++)
                cr_assert(gw_area_holds(area, gw_path_point(&ring, i)), "round %d", round);
    }
    gw_area_free(&pool, area);
    gw_pool_free(&pool);
    gw_arena_free(arena);
}

/* A compiler for x86 fuses only when it is told of the instruction, so the test above would pass
 * there with build flags that fail on ARM64. */
#ifdef __x86_64__
__attribute__((target("fma"), flatten, noinline)) static double
side_with_fma(gw_point a, gw_point b, gw_point point)
{
    return gw_side(a, b, point);
}

Test(area, the_build_fuses_no_multiply_and_add)
{
    const bool can_fuse = __builtin_cpu_supports("fma");
    uint64_t seed = 3;
    for (int round = 0; round < 100; round++) {
        const gw_point from = loose_point(&seed), to = loose_point(&seed);
        const volatile gw_point same = to;
        cr_assert_eq(can_fuse ? side_with_fma(from, to, same) : gw_side(from, to, same), 0);
    }
}
#endif
