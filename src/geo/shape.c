#include "geo/shape.h"

#include "base/arena.h"
#include "base/text.h"
#include "geo/geometry.h"
#include "geo/geos.h"
#include "geo/transform.h"
#include "geo/wkb.h"

#include <math.h>
#include <stdlib.h>

struct gw_shape {
    gw_box boxes[2]; /* Its bounds, or each side of a box over the antimeridian. */
    size_t box_count;
    bool is_box; /* It fills `boxes`. */
    bool reprojects;
    gw_box covers[2]; /* Of `boxes`, in `tested_crs`. */
    gw_crs crs, tested_crs;
    gw_geometry geometry;
    gw_arena *arena;   /* Holds `geometry`. */
    gw_arena *scratch; /* Holds a reprojected geometry during its test. */
    gw_geos *geos;
};

gw_relation gw_relation_converse(gw_relation relation)
{
    switch (relation) {
    case GW_WITHIN: return GW_CONTAINS;
    case GW_CONTAINS: return GW_WITHIN;
    case GW_COVERED_BY: return GW_COVERS;
    case GW_COVERS: return GW_COVERED_BY;
    default: return relation;
    }
}

/* NULL if memory has run out. */
static gw_shape *new_shape(const gw_crs *crs, const gw_crs *tested_crs)
{
    gw_shape *s = malloc(sizeof *s);
    if (!s) return NULL;
    *s = (gw_shape){.reprojects = !gw_crs_equals(crs, tested_crs),
                    .crs = *crs,
                    .tested_crs = *tested_crs,
                    .arena = gw_arena_new(),
                    .scratch = gw_arena_new()};
    if (s->arena && s->scratch) return s;
    gw_shape_free(s);
    return NULL;
}

/* Hands the shape over, or frees it if anything has failed. */
static gw_status finish_shape(gw_shape *s, gw_status status, gw_shape **shape, gw_error *err)
{
    if (status == GW_OK) status = gw_transform_check(&s->tested_crs, &s->crs, err);
    for (size_t i = 0; i < s->box_count && status == GW_OK; i++)
        status = gw_transform_box(&s->crs, &s->tested_crs, &s->boxes[i], &s->covers[i], err);
    if (status == GW_OK)
        *shape = s;
    else
        gw_shape_free(s);
    return status;
}

gw_status gw_shape_of_geometry(const gw_geometry *geometry, const gw_crs *crs,
                               const gw_crs *tested_crs, gw_shape **shape, gw_error *err)
{
    *shape = NULL;
    gw_status status = gw_geometry_check(geometry, crs, err);
    if (status != GW_OK) return status;
    gw_shape *s = new_shape(crs, tested_crs);
    if (!s) return gw_fail_memory(err);
    s->is_box = !geometry->wkb.data;
    s->box_count = gw_geometry_bounds(geometry, &s->boxes[0]);
    s->geometry = *geometry;
    gw_bytes *wkb = &s->geometry.wkb;
    if (wkb->data && !(wkb->data = gw_arena_copy(s->arena, wkb->data, wkb->size)))
        status = gw_fail_memory(err);
    return finish_shape(s, status, shape, err);
}

static double within_plane(double coordinate)
{
    return fmax(-2 * GW_PLANE_LIMIT, fmin(2 * GW_PLANE_LIMIT, coordinate));
}

gw_status gw_shape_of_box(const gw_box *box, const gw_crs *crs, const gw_crs *tested_crs,
                          gw_shape **shape, gw_error *err)
{
    *shape = NULL;
    gw_status status = gw_box_check(box, crs, err);
    if (status != GW_OK) return status;
    const gw_box limited = {within_plane(box->west), within_plane(box->south),
                            within_plane(box->east), within_plane(box->north)};
    gw_shape *s = new_shape(crs, tested_crs);
    if (!s) return gw_fail_memory(err);
    s->is_box = true;
    s->box_count = gw_box_split(&limited, s->boxes);
    status = gw_geometry_of_box(&limited, s->arena, &s->geometry, err);
    return finish_shape(s, status, shape, err);
}

void gw_shape_free(gw_shape *shape)
{
    if (!shape) return;
    gw_geos_free(shape->geos);
    gw_arena_free(shape->arena);
    gw_arena_free(shape->scratch);
    free(shape);
}

size_t gw_shape_boxes(const gw_shape *shape, const gw_box **boxes)
{
    *boxes = shape->covers;
    return shape->box_count;
}

/* Gives the geometry in the shape's CRS, or an empty one if it is nowhere near the shape: there, a
 * projection may fail, or fold it onto the shape. */
static gw_status reproject(gw_shape *shape, const gw_geometry *geometry, gw_geometry *moved,
                           gw_error *err)
{
    static const uint8_t empty[9] = {1, GW_GEOMETRYCOLLECTION};
    gw_box bounds;
    bool near = false;
    if (gw_geometry_bounds(geometry, &bounds))
        for (size_t i = 0; i < shape->box_count; i++)
            near |= gw_box_meets(&shape->covers[i], &bounds);
    gw_arena_reset(shape->scratch);
    const gw_status status = near ? gw_transform_geometry(&shape->tested_crs, &shape->crs, geometry,
                                                          shape->scratch, moved, NULL)
                                  : GW_ERR_INVALID;
    if (status != GW_OK) *moved = (gw_geometry){.wkb = {empty, sizeof empty}};
    return status == GW_ERR_NOMEM ? gw_fail_memory(err) : GW_OK;
}

static gw_status need_geos(gw_shape *shape, gw_error *err)
{
    return shape->geos ? GW_OK : gw_geos_prepare(&shape->geometry, &shape->geos, err);
}

typedef enum { NO, YES, UNKNOWN } verdict;

static verdict judge_by_bounds(const gw_shape *shape, gw_relation relation,
                               const gw_geometry *geometry)
{
    const bool is_point = !geometry->wkb.data;
    gw_box bounds = gw_box_of_point(geometry->point);
    if (!is_point && !gw_geometry_bounds(geometry, &bounds))
        return relation == GW_EQUALS && !shape->box_count ? YES : NO;
    bool meets = false, covered = false, clear_of_edges = false, covers = true;
    for (size_t i = 0; i < shape->box_count; i++) {
        const gw_box *box = &shape->boxes[i];
        meets |= gw_box_meets(box, &bounds);
        covered |= gw_box_covers(box, &bounds);
        covers &= gw_box_covers(&bounds, box);
        clear_of_edges |= box->west < bounds.west && bounds.east < box->east &&
                          box->south < bounds.south && bounds.north < box->north;
    }
    if (!meets) return NO;
    const bool in_box = shape->is_box && covered, deep_in_box = shape->is_box && clear_of_edges;
    const bool may_be_covered = covered || shape->box_count > 1;
    switch (relation) {
    case GW_INTERSECTS: return in_box ? YES : UNKNOWN;
    case GW_COVERED_BY: return in_box ? YES : may_be_covered ? UNKNOWN : NO;
    case GW_WITHIN: return deep_in_box ? YES : may_be_covered ? UNKNOWN : NO;
    case GW_EQUALS: return covers && may_be_covered ? UNKNOWN : NO;
    case GW_CONTAINS:
    case GW_COVERS: return covers ? UNKNOWN : NO;
    case GW_TOUCHES: return deep_in_box ? NO : UNKNOWN;
    default: return is_point || deep_in_box ? NO : UNKNOWN;
    }
}

gw_status gw_shape_test(gw_shape *shape, gw_relation relation, const gw_geometry *geometry,
                        bool *holds, gw_error *err)
{
    const bool negated = relation == GW_DISJOINT;
    if (negated) relation = GW_INTERSECTS;
    gw_status status = GW_OK;
    gw_geometry moved;
    if (shape->reprojects) {
        status = reproject(shape, geometry, &moved, err);
        geometry = &moved;
    }
    const verdict quick = judge_by_bounds(shape, relation, geometry);
    bool found = quick == YES;
    if (quick == UNKNOWN && (status = need_geos(shape, err)) == GW_OK)
        status = gw_geos_test(shape->geos, relation, geometry, &found, err);
    *holds = status == GW_OK && found != negated;
    return status;
}

gw_status gw_relate_pattern_check(gw_text pattern, gw_error *err)
{
    bool valid = pattern.size == 9;
    for (size_t i = 0; i < pattern.size && valid; i++)
        valid = pattern.data[i] && strchr("TtFf*012", pattern.data[i]);
    if (valid) return GW_OK;
    return gw_fail(err, GW_ERR_INVALID,
                   "'%.*s' is no DE-9IM pattern: expected 9 of T, F, *, 0, 1 and 2",
                   GW_QUOTED(pattern));
}

static bool cell_matches(char wanted, char cell)
{
    if (wanted == 'T' || wanted == 't') return cell != 'F';
    return wanted == '*' || cell == (wanted == 'f' ? 'F' : wanted);
}

gw_status gw_shape_relate(gw_shape *shape, gw_text pattern, bool shape_first,
                          const gw_geometry *geometry, bool *holds, gw_error *err)
{
    gw_geometry tested = *geometry;
    char matrix[9];
    gw_status status = gw_relate_pattern_check(pattern, err);
    if (status == GW_OK && shape->reprojects) status = reproject(shape, geometry, &tested, err);
    if (status == GW_OK) status = need_geos(shape, err);
    if (status == GW_OK) status = gw_geos_relate(shape->geos, &tested, matrix, err);
    *holds = status == GW_OK;
    for (int i = 0; i < 9 && *holds; i++)
        *holds = cell_matches(pattern.data[i], matrix[shape_first ? i % 3 * 3 + i / 3 : i]);
    return status;
}
