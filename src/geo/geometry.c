#include "geo/geometry.h"

#include "base/text.h"
#include "geo/wkb.h"

#include <stdio.h>
#include <sys/param.h>

/* Published outlines overshoot the edge of the world by a rounding error: 180.00000000000006. */
static const double OUTLINE_SLACK_DEGREES = 1e-9;

const char *gw_geometry_type_name(gw_geometry_type type)
{
    static const char *const names[] = {
        "Geometry",   "Point",           "LineString",   "Polygon",
        "MultiPoint", "MultiLineString", "MultiPolygon", "GeometryCollection"};
    return names[type];
}

gw_geometry_type gw_geometry_type_of(const gw_geometry *geometry)
{
    if (!geometry->wkb.data) return GW_POINT;
    gw_walk walk;
    gw_walk_start(&walk, geometry);
    return gw_walk_part(&walk).type;
}

gw_box gw_crs_extent(const gw_crs *crs)
{
    if (crs->geographic) return (gw_box){-180, -90, 180, 90};
    return (gw_box){-GW_PLANE_LIMIT, -GW_PLANE_LIMIT, GW_PLANE_LIMIT, GW_PLANE_LIMIT};
}

static gw_status check_range(const char *name, double value, double limit, double slack,
                             gw_error *err)
{
    if (isfinite(value) && fabs(value) <= limit + slack) return GW_OK;
    if (!isfinite(value))
        return gw_fail(err, GW_ERR_INVALID, "%s is %s, expected a finite number", name,
                       isnan(value) ? "NaN" : "infinite");
    return gw_fail(err, GW_ERR_INVALID, "%s is %.15g, expected %g to %g", name, value, -limit,
                   limit);
}

static gw_status check_point(gw_point point, const gw_crs *crs, double slack, gw_error *err)
{
    const bool degrees = crs && crs->geographic;
    const gw_box extent = crs ? gw_crs_extent(crs) : (gw_box){.east = INFINITY, .north = INFINITY};
    const gw_status status =
        check_range(degrees ? "longitude" : "x", point.x, extent.east, slack, err);
    if (status != GW_OK) return status;
    return check_range(degrees ? "latitude" : "y", point.y, extent.north, slack, err);
}

static gw_status check_path(const gw_part *part, const gw_path *path, const gw_crs *crs,
                            gw_error *err)
{
    const double slack = part->type == GW_POINT ? 0 : OUTLINE_SLACK_DEGREES;
    for (uint32_t i = 0; i < path->count; i++) {
        gw_status status = check_point(gw_path_point(path, i), crs, slack, err);
        for (int dimension = 2; dimension < path->dimensions && status == GW_OK; dimension++)
            status = check_range(dimension == 2 && part->has_z ? "z" : "m",
                                 gw_path_number(path, i, dimension), INFINITY, 0, err);
        if (status != GW_OK) return status;
    }
    if (part->type == GW_LINESTRING && path->count == 1)
        return gw_fail(err, GW_ERR_INVALID, "a line has 1 position, expected at least 2");
    if (part->type != GW_POLYGON) return GW_OK;
    if (path->count < 4)
        return gw_fail(err, GW_ERR_INVALID, "a ring has %u positions, expected at least 4",
                       path->count);
    const gw_point first = gw_path_point(path, 0), last = gw_path_point(path, path->count - 1);
    if (first.x == last.x && first.y == last.y) return GW_OK;
    return gw_fail(err, GW_ERR_INVALID,
                   "a ring is not closed: it starts at (%.15g %.15g) and ends at (%.15g %.15g)",
                   first.x, first.y, last.x, last.y);
}

static gw_status check_head(const gw_part *part, const gw_part *parent, const gw_crs *crs,
                            gw_error *err)
{
    if (part->srid && crs) {
        char name[sizeof crs->name];
        snprintf(name, sizeof name, "EPSG:%u", part->srid);
        if (strcmp(name, crs->name) != 0)
            return gw_fail(err, GW_ERR_INVALID, "the geometry's SRID is %u, expected %s",
                           part->srid, crs->name);
    }
    if (!parent || parent->type == GW_GEOMETRYCOLLECTION) return GW_OK;
    if (part->type != gw_member_type(parent->type))
        return gw_fail(err, GW_ERR_INVALID, "a %s holds a %s", gw_geometry_type_name(parent->type),
                       gw_geometry_type_name(part->type));
    if (part->count && (part->has_z != parent->has_z || part->has_m != parent->has_m))
        return gw_fail(err, GW_ERR_INVALID, "the members of a %s differ in Z or M",
                       gw_geometry_type_name(parent->type));
    return GW_OK;
}

static gw_status check_part(gw_walk *walk, const gw_part *parent, int depth, const gw_crs *crs,
                            gw_error *err)
{
    if (depth > GW_GEOMETRY_MAX_DEPTH)
        return gw_fail(err, GW_ERR_INVALID, "the geometry is nested more than %d deep",
                       GW_GEOMETRY_MAX_DEPTH);
    gw_part part;
    if (!gw_walk_try_part(walk, &part))
        return gw_fail(err, GW_ERR_INVALID, "the WKB is cut short, or has an unknown type");
    gw_status status = check_head(&part, parent, crs, err);
    for (uint32_t i = 0; i < gw_part_paths(&part) && status == GW_OK; i++) {
        gw_path path;
        if (!gw_walk_try_path(walk, &part, &path))
            return gw_fail(err, GW_ERR_INVALID, "the WKB is cut short");
        status = check_path(&part, &path, crs, err);
    }
    if (part.type <= GW_POLYGON) return status;
    for (uint32_t i = 0; i < part.count && status == GW_OK; i++)
        status = check_part(walk, &part, depth + 1, crs, err);
    return status;
}

gw_status gw_geometry_check(const gw_geometry *geometry, const gw_crs *crs, gw_error *err)
{
    if (!geometry->wkb.data) return check_point(geometry->point, crs, 0, err);
    gw_walk walk;
    gw_walk_start(&walk, geometry);
    const gw_status status = check_part(&walk, NULL, 1, crs, err);
    if (status != GW_OK || walk.at == walk.end) return status;
    return gw_fail(err, GW_ERR_INVALID, "%td bytes follow the WKB", walk.end - walk.at);
}

gw_status gw_box_check(const gw_box *box, const gw_crs *crs, gw_error *err)
{
    static const char *const names[] = {"box: west", "box: south", "box: east", "box: north"};
    const double edges[] = {box->west, box->south, box->east, box->north};
    const bool degrees = crs && crs->geographic;
    for (size_t i = 0; i < GW_COUNT_OF(edges); i++) {
        const double limit = !degrees ? (double)INFINITY : i % 2 ? 90 : 180;
        const gw_status status = check_range(names[i], edges[i], limit, 0, err);
        if (status != GW_OK) return status;
    }
    if (box->south > box->north)
        return gw_fail(err, GW_ERR_INVALID, "box: south (%.15g) is greater than north (%.15g)",
                       box->south, box->north);
    if (box->west > box->east && crs && !degrees)
        return gw_fail(err, GW_ERR_INVALID, "box: west (%.15g) is greater than east (%.15g)",
                       box->west, box->east);
    return GW_OK;
}

size_t gw_box_split(const gw_box *box, gw_box halves[2])
{
    halves[0] = halves[1] = *box;
    if (halves[0].west <= halves[0].east) return 1;
    halves[0].east = 180;
    halves[1].west = -180;
    return 2;
}

gw_box gw_edge_box(const gw_edge *edge)
{
    gw_box box = gw_box_of_point(edge->from);
    const gw_box end = gw_box_of_point(edge->to);
    gw_box_include(&box, &end);
    return box;
}

gw_box gw_path_bounds(const gw_path *path)
{
    gw_box bounds = GW_NO_BOUNDS;
    for (uint32_t i = 0; i < path->count; i++) {
        const gw_box vertex = gw_box_of_point(gw_path_point(path, i));
        gw_box_include(&bounds, &vertex);
    }
    return bounds;
}

bool gw_geometry_bounds(const gw_geometry *geometry, gw_box *bounds)
{
    if (!geometry->wkb.data) {
        *bounds = gw_box_of_point(geometry->point);
        return true;
    }
    *bounds = GW_NO_BOUNDS;
    gw_walk walk;
    gw_walk_start(&walk, geometry);
    for (gw_path path; gw_walk_next(&walk, &path);) {
        const gw_box part = gw_path_bounds(&path);
        gw_box_include(bounds, &part);
    }
    return bounds->west <= bounds->east;
}

void gw_extent_add(gw_extent *extent, const gw_geometry *geometry)
{
    gw_walk walk;
    gw_walk_start(&walk, geometry);
    for (gw_path path; gw_walk_next(&walk, &path);) {
        const gw_box part = gw_path_bounds(&path);
        gw_box_include(&extent->box, &part);
        const bool spans_greenwich = part.west < 0 && part.east >= 0;
        const double turn = part.west < 0 ? 360 : 0;
        extent->west = MIN(extent->west, spans_greenwich ? 0 : part.west + turn);
        extent->east = MAX(extent->east, spans_greenwich ? 360 : part.east + turn);
    }
}

bool gw_extent_box(const gw_extent *extent, const gw_crs *crs, gw_box *box)
{
    *box = extent->box;
    const double width = box->east - box->west;
    if (crs->geographic && width > 180 && extent->east - extent->west < width)
        *box = (gw_box){extent->west, box->south, extent->east, box->north};
    return box->west <= box->east;
}

bool gw_geometry_extent(const gw_geometry *geometry, const gw_crs *crs, gw_box *box)
{
    if (!gw_geometry_bounds(geometry, box)) return false;
    if (!crs->geographic || box->east - box->west <= 180) return true;
    gw_extent extent = GW_NO_EXTENT;
    gw_extent_add(&extent, geometry);
    return gw_extent_box(&extent, crs, box);
}

bool gw_geometry_centre(const gw_geometry *geometry, const gw_crs *crs, gw_point *centre)
{
    gw_box box;
    if (!gw_geometry_extent(geometry, crs, &box)) return false;
    *centre = gw_box_centre(&box);
    if (crs->geographic && centre->x > 180) centre->x -= 360;
    return true;
}

gw_status gw_box_parse(const char *text, gw_box *box, gw_error *err)
{
    double n[4];
    if (gw_reals_parse(text, n, 4) != 4)
        return gw_fail(err, GW_ERR_INVALID, "'%.*s' is not four numbers: west,south,east,north",
                       GW_QUOTED(gw_text_of(text)));
    *box = (gw_box){n[0], n[1], n[2], n[3]};
    return GW_OK;
}
