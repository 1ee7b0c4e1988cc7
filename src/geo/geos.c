#include "geo/geos.h"

#include "geo/wkb.h"

#define GEOS_USE_ONLY_R_API
#include <geos_c.h>
#include <stdlib.h>

enum { POINTS, LINES, AREAS, DIMENSIONS };

/* GEOS is unreliable on collections that mix dimensions, so they are kept apart. NULL: none. */
typedef struct {
    GEOSGeometry *of[DIMENSIONS];
} layers;

typedef struct {
    GEOSGeometry **items;
    size_t count, capacity;
} list;

struct gw_geos {
    GEOSContextHandle_t context;
    layers layers;
    const GEOSPreparedGeometry *prepared[DIMENSIONS];
    GEOSGeometry *whole; /* Made when a test first needs it. */
    const GEOSPreparedGeometry *prepared_whole;
    /* Set by GEOS's error handler too, and read once, when a call here ends. */
    gw_error failure;
};

static void keep_message(const char *message, void *geos)
{
    gw_error_set(&((gw_geos *)geos)->failure, GW_ERR_INVALID, "cannot compare the geometries: %s",
                 message);
}

static bool failed(const gw_geos *g)
{
    return g->failure.status != GW_OK;
}

static gw_status take_status(gw_geos *g, gw_error *err)
{
    const gw_status status = gw_error_copy(err, &g->failure);
    g->failure.status = GW_OK;
    return status;
}

static void destroy(const gw_geos *g, GEOSGeometry *geometry)
{
    if (geometry) GEOSGeom_destroy_r(g->context, geometry);
}

static void destroy_layers(const gw_geos *g, layers *doomed)
{
    for (int i = 0; i < DIMENSIONS; i++)
        destroy(g, doomed->of[i]);
}

static void append(gw_geos *g, list *to, GEOSGeometry *geometry)
{
    if (!geometry) return;
    if (GW_RESERVE(to->items, to->capacity, to->count + 1)) {
        to->items[to->count++] = geometry;
        return;
    }
    destroy(g, geometry);
    (void)gw_fail_memory(&g->failure);
}

/* Empties the list into one geometry. NULL if it held nothing. */
static GEOSGeometry *collect(gw_geos *g, list *from, int type)
{
    GEOSGeometry *all = from->count == 1 ? from->items[0] : NULL;
    if (from->count > 1)
        all = GEOSGeom_createCollection_r(g->context, type, from->items, (unsigned)from->count);
    free(from->items);
    *from = (list){0};
    return all;
}

static GEOSGeometry *make_point(const gw_geos *g, gw_point point)
{
    return GEOSGeom_createPointFromXY_r(g->context, point.x, point.y);
}

static GEOSGeometry *make_curve(const gw_geos *g, const gw_path *path, bool ring)
{
    GEOSCoordSequence *sequence = GEOSCoordSeq_create_r(g->context, path->count, 2);
    if (!sequence) return NULL;
    for (uint32_t i = 0; i < path->count; i++) {
        const gw_point point = gw_path_point(path, i);
        GEOSCoordSeq_setXY_r(g->context, sequence, i, point.x, point.y);
    }
    return (ring ? GEOSGeom_createLinearRing_r : GEOSGeom_createLineString_r)(g->context, sequence);
}

static bool is_one_point(const gw_path *path)
{
    const gw_point first = gw_path_point(path, 0);
    for (uint32_t i = 1; i < path->count; i++) {
        const gw_point point = gw_path_point(path, i);
        if (point.x != first.x || point.y != first.y) return false;
    }
    return true;
}

static GEOSGeometry *make_polygon(gw_geos *g, gw_walk *walk, gw_path path)
{
    list rings = {0};
    do
        append(g, &rings, make_curve(g, &path, true));
    while (walk->ring + 1 < walk->part.count && gw_walk_next(walk, &path));
    GEOSGeometry *polygon = NULL;
    if (rings.count)
        polygon = GEOSGeom_createPolygon_r(g->context, rings.items[0], rings.items + 1,
                                           (unsigned)rings.count - 1);
    free(rings.items);
    return polygon;
}

static void add_copies(gw_geos *g, list lists[DIMENSIONS], const GEOSGeometry *geometry)
{
    if (!geometry || GEOSisEmpty_r(g->context, geometry)) return;
    if (GEOSGeomTypeId_r(g->context, geometry) < GEOS_MULTIPOINT) {
        append(g, &lists[GEOSGeom_getDimensions_r(g->context, geometry)],
               GEOSGeom_clone_r(g->context, geometry));
        return;
    }
    for (int i = 0; i < GEOSGetNumGeometries_r(g->context, geometry); i++)
        add_copies(g, lists, GEOSGetGeometryN_r(g->context, geometry, i));
}

/* A ring that crosses itself becomes several, and one that has collapsed becomes a line. */
static void add_repaired(gw_geos *g, list lists[DIMENSIONS], GEOSGeometry *polygon)
{
    GEOSGeometry *repaired = polygon ? GEOSMakeValid_r(g->context, polygon) : NULL;
    add_copies(g, lists, repaired);
    destroy(g, repaired);
    destroy(g, polygon);
}

static GEOSGeometry *dissolve(const gw_geos *g, GEOSGeometry *members)
{
    GEOSGeometry *united = members ? GEOSUnaryUnion_r(g->context, members) : NULL;
    destroy(g, members);
    return united;
}

/* Repair is slow. For what a test of intersection is given, it matters only if there are holes,
 * which may stray outside their shell. */
static layers make_layers(gw_geos *g, const gw_geometry *geometry, bool repair)
{
    list lists[DIMENSIONS] = {0};
    gw_walk walk;
    gw_walk_start(&walk, geometry);
    for (gw_path path; gw_walk_next(&walk, &path);)
        if (walk.part.type == GW_POLYGON && (repair || walk.part.count > 1))
            add_repaired(g, lists, make_polygon(g, &walk, path));
        else if (walk.part.type == GW_POLYGON)
            append(g, &lists[AREAS], make_polygon(g, &walk, path));
        else if (is_one_point(&path))
            append(g, &lists[POINTS], make_point(g, gw_path_point(&path, 0)));
        else
            append(g, &lists[LINES], make_curve(g, &path, false));

    const bool may_overlap = repair && lists[AREAS].count > 1;
    layers made;
    for (int i = 0; i < DIMENSIONS; i++)
        made.of[i] = collect(g, &lists[i], GEOS_MULTIPOINT + i);
    if (may_overlap && made.of[AREAS] && GEOSisValid_r(g->context, made.of[AREAS]) != 1)
        made.of[AREAS] = dissolve(g, made.of[AREAS]);
    return made;
}

/* Takes the layers, and gives one geometry in which none overlaps another. */
static GEOSGeometry *unite(gw_geos *g, layers parts)
{
    list present = {0};
    for (int i = 0; i < DIMENSIONS; i++)
        append(g, &present, parts.of[i]);
    const size_t count = present.count;
    GEOSGeometry *all = collect(g, &present, GEOS_GEOMETRYCOLLECTION);
    if (count == 0) return GEOSGeom_createEmptyPolygon_r(g->context);
    return count == 1 ? all : dissolve(g, all);
}

static bool prepare_whole(gw_geos *g)
{
    if (g->prepared_whole) return true;
    layers copy = {0};
    for (int i = 0; i < DIMENSIONS; i++)
        if (g->layers.of[i]) copy.of[i] = GEOSGeom_clone_r(g->context, g->layers.of[i]);
    destroy(g, g->whole);
    g->whole = unite(g, copy);
    if (!failed(g)) g->prepared_whole = GEOSPrepare_r(g->context, g->whole);
    return !failed(g);
}

gw_status gw_geos_prepare(const gw_geometry *geometry, gw_geos **geos, gw_error *err)
{
    gw_geos *g = calloc(1, sizeof *g);
    if (!g || !(g->context = GEOS_init_r())) {
        free(g);
        return gw_fail_memory(err);
    }
    GEOSContext_setErrorMessageHandler_r(g->context, keep_message, g);
    g->layers = make_layers(g, geometry, true);
    for (int i = 0; i < DIMENSIONS; i++)
        if (g->layers.of[i]) g->prepared[i] = GEOSPrepare_r(g->context, g->layers.of[i]);
    const gw_status status = take_status(g, err);
    if (status == GW_OK)
        *geos = g;
    else
        gw_geos_free(g);
    return status;
}

void gw_geos_free(gw_geos *geos)
{
    if (!geos) return;
    for (int i = 0; i < DIMENSIONS; i++)
        if (geos->prepared[i]) GEOSPreparedGeom_destroy_r(geos->context, geos->prepared[i]);
    if (geos->prepared_whole) GEOSPreparedGeom_destroy_r(geos->context, geos->prepared_whole);
    destroy_layers(geos, &geos->layers);
    destroy(geos, geos->whole);
    GEOS_finish_r(geos->context);
    free(geos);
}

static bool intersects(gw_geos *g, const gw_geometry *geometry)
{
    layers tested = geometry->wkb.data ? make_layers(g, geometry, false)
                                       : (layers){.of[POINTS] = make_point(g, geometry->point)};
    bool found = false;
    for (int i = 0; i < DIMENSIONS; i++)
        for (int j = 0; j < DIMENSIONS && g->prepared[i] && !found; j++)
            found = tested.of[j] &&
                    GEOSPreparedIntersects_r(g->context, g->prepared[i], tested.of[j]) == 1;
    destroy_layers(g, &tested);
    return found;
}

static bool holds_for(gw_geos *g, gw_relation relation, const GEOSGeometry *tested, bool is_point)
{
    GEOSContextHandle_t context = g->context;
    const GEOSPreparedGeometry *whole = g->prepared_whole;
    switch (relation) {
    case GW_EQUALS: return GEOSEquals_r(context, g->whole, tested) == 1;
    case GW_TOUCHES:
        /* Only containment uses the prepared index. */
        return is_point ? GEOSPreparedContains_r(context, whole, tested) == 0
                        : GEOSPreparedTouches_r(context, whole, tested) == 1;
    case GW_CROSSES: return GEOSPreparedCrosses_r(context, whole, tested) == 1;
    case GW_OVERLAPS: return GEOSPreparedOverlaps_r(context, whole, tested) == 1;
    case GW_WITHIN: return GEOSPreparedContains_r(context, whole, tested) == 1;
    case GW_CONTAINS: return GEOSPreparedWithin_r(context, whole, tested) == 1;
    case GW_COVERED_BY: return GEOSPreparedCovers_r(context, whole, tested) == 1;
    default: return GEOSPreparedCoveredBy_r(context, whole, tested) == 1;
    }
}

gw_status gw_geos_test(gw_geos *geos, gw_relation relation, const gw_geometry *geometry,
                       bool *holds, gw_error *err)
{
    /* Every relation needs a point in common, and that test is by far the quickest. */
    *holds = intersects(geos, geometry);
    if (*holds && relation != GW_INTERSECTS && prepare_whole(geos)) {
        GEOSGeometry *tested = unite(geos, make_layers(geos, geometry, true));
        *holds = !failed(geos) && holds_for(geos, relation, tested, !geometry->wkb.data);
        destroy(geos, tested);
    }
    return take_status(geos, err);
}

gw_status gw_geos_relate(gw_geos *geos, const gw_geometry *geometry, char matrix[9], gw_error *err)
{
    GEOSGeometry *tested = unite(geos, make_layers(geos, geometry, true));
    char *found = prepare_whole(geos) && !failed(geos)
                      ? GEOSRelate_r(geos->context, tested, geos->whole)
                      : NULL;
    if (found) memcpy(matrix, found, 9);
    GEOSFree_r(geos->context, found);
    destroy(geos, tested);
    return take_status(geos, err);
}
