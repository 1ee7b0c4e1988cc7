#include "geo/wkb.h"

#include "base/arena.h"
#include "geo/geometry.h"

/* The first byte of WKB in this machine's order. */
enum { NATIVE_ORDER = __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ };

/* PostGIS flags the type code, where ISO adds thousands to it. */
static const uint32_t FLAG_Z = 0x80000000, FLAG_M = 0x40000000, FLAG_SRID = 0x20000000;

static bool take_integer(gw_walk *walk, bool swapped, uint32_t *integer)
{
    if ((size_t)(walk->end - walk->at) < sizeof *integer) return false;
    memcpy(integer, walk->at, sizeof *integer);
    if (swapped) *integer = __builtin_bswap32(*integer);
    walk->at += sizeof *integer;
    return true;
}

static gw_path path_at(const gw_walk *walk, const gw_part *part, uint32_t count)
{
    return (gw_path){walk->at, count, (uint8_t)(2 + part->has_z + part->has_m), part->swapped};
}

void gw_walk_start(gw_walk *walk, const gw_geometry *geometry)
{
    *walk = (gw_walk){0};
    gw_bytes wkb = geometry->wkb;
    if (!wkb.data) {
        const uint32_t type = GW_POINT;
        walk->point[0] = NATIVE_ORDER;
        memcpy(walk->point + 1, &type, sizeof type);
        memcpy(walk->point + 1 + sizeof type, &geometry->point, sizeof geometry->point);
        wkb = (gw_bytes){walk->point, sizeof walk->point};
    }
    walk->at = wkb.data;
    walk->end = wkb.data + wkb.size;
}

bool gw_walk_try_part(gw_walk *walk, gw_part *part)
{
    *part = (gw_part){0};
    if (walk->at == walk->end || *walk->at > 1) return false;
    part->swapped = *walk->at++ != NATIVE_ORDER;
    uint32_t code;
    if (!take_integer(walk, part->swapped, &code)) return false;
    if ((code & FLAG_SRID) && !take_integer(walk, part->swapped, &part->srid)) return false;
    const uint32_t iso = code & ~(FLAG_Z | FLAG_M | FLAG_SRID);
    if (iso >= 4000 || iso % 1000 < GW_POINT || iso % 1000 > GW_GEOMETRYCOLLECTION) return false;
    part->type = (gw_geometry_type)(iso % 1000);
    part->has_z = (code & FLAG_Z) || (iso / 1000 & 1);
    part->has_m = (code & FLAG_M) || (iso / 1000 & 2);

    if (part->type == GW_POINT) {
        if ((size_t)(walk->end - walk->at) < sizeof(gw_point)) return false;
        const gw_path path = path_at(walk, part, 1);
        const gw_point point = gw_path_point(&path, 0);
        part->count = !(isnan(point.x) && isnan(point.y));
        return true;
    }
    if (!take_integer(walk, part->swapped, &part->count)) return false;
    if (part->type == GW_POLYGON && part->count == 1) {
        /* Some writers give an empty polygon one empty ring. */
        const uint8_t *ring = walk->at;
        if (!take_integer(walk, part->swapped, &part->count)) return false;
        if (part->count) walk->at = ring;
        part->count = part->count != 0;
    }
    return true;
}

bool gw_walk_try_path(gw_walk *walk, const gw_part *part, gw_path *path)
{
    *path = path_at(walk, part, part->count);
    if (part->type == GW_POLYGON && !take_integer(walk, part->swapped, &path->count)) return false;
    path->data = walk->at;
    const uint64_t stored = part->type == GW_POINT ? 1 : path->count;
    const uint64_t size = stored * path->dimensions * sizeof(double);
    if (size > (uint64_t)(walk->end - walk->at)) return false;
    walk->at += size;
    return true;
}

gw_part gw_walk_part(gw_walk *walk)
{
    gw_part part;
    gw_walk_try_part(walk, &part);
    return part;
}

gw_path gw_walk_path(gw_walk *walk, const gw_part *part)
{
    gw_path path;
    gw_walk_try_path(walk, part, &path);
    return path;
}

bool gw_walk_next(gw_walk *walk, gw_path *path)
{
    do {
        walk->ring++;
        /* A collection's members simply follow its head, so no stack is needed. */
        while (!walk->paths_left) {
            if (!gw_walk_try_part(walk, &walk->part)) return false;
            walk->paths_left = gw_part_paths(&walk->part);
            walk->ring = 0;
        }
        walk->paths_left--;
        if (!gw_walk_try_path(walk, &walk->part, path)) return false;
    } while (!path->count);
    return true;
}

void gw_wkb_add_head(gw_buffer *wkb, gw_geometry_type type, bool has_z, bool has_m)
{
    gw_buffer_add_char(wkb, NATIVE_ORDER);
    gw_wkb_add_count(wkb, type + 1000U * has_z + 2000U * has_m);
}

void gw_wkb_add_part(gw_buffer *wkb, const gw_part *part)
{
    if (!part->srid) {
        gw_wkb_add_head(wkb, part->type, part->has_z, part->has_m);
        return;
    }
    gw_buffer_add_char(wkb, NATIVE_ORDER);
    gw_wkb_add_count(wkb, part->type | FLAG_SRID | FLAG_Z * part->has_z | FLAG_M * part->has_m);
    gw_wkb_add_count(wkb, part->srid);
}

void gw_wkb_add_number(gw_buffer *wkb, double number)
{
    gw_buffer_add(wkb, &number, sizeof number);
}

void gw_wkb_add_point(gw_buffer *wkb, gw_point point)
{
    gw_buffer_add(wkb, &point, sizeof point);
}

size_t gw_wkb_add_count(gw_buffer *wkb, uint32_t count)
{
    const size_t place = wkb->size;
    gw_buffer_add(wkb, &count, sizeof count);
    return place;
}

void gw_wkb_set_count(gw_buffer *wkb, size_t place, uint32_t count)
{
    if (!wkb->failed) memcpy(wkb->data + place, &count, sizeof count);
}

gw_geometry gw_geometry_of_wkb(gw_bytes wkb)
{
    const gw_geometry geometry = {.wkb = wkb};
    gw_walk walk;
    if (wkb.size != sizeof walk.point) return geometry;
    gw_walk_start(&walk, &geometry);
    gw_path path;
    if (!gw_walk_next(&walk, &path) || walk.part.type != GW_POINT) return geometry;
    return (gw_geometry){.point = gw_path_point(&path, 0)};
}

gw_status gw_wkb_finish(const gw_buffer *wkb, gw_arena *arena, gw_geometry *geometry, gw_error *err)
{
    if (wkb->failed) return gw_fail_memory(err);
    gw_geometry built = {.wkb = gw_buffer_bytes(wkb)};
    const gw_status status = gw_geometry_check(&built, NULL, err);
    if (status != GW_OK) return status;
    built = gw_geometry_of_wkb(built.wkb);
    if (built.wkb.data && !(built.wkb.data = gw_arena_copy(arena, wkb->data, wkb->size)))
        return gw_fail_memory(err);
    *geometry = built;
    return GW_OK;
}

/* A box without width or height is a line. */
static void add_box(gw_buffer *wkb, const gw_box *box)
{
    const gw_point corners[] = {{box->west, box->south},
                                {box->east, box->south},
                                {box->east, box->north},
                                {box->west, box->north}};
    const bool flat = box->west == box->east || box->south == box->north;
    gw_wkb_add_head(wkb, flat ? GW_LINESTRING : GW_POLYGON, false, false);
    if (!flat) gw_wkb_add_count(wkb, 1);
    gw_wkb_add_count(wkb, flat ? 2 : 5);
    for (int i = 0; i < (flat ? 3 : 5); i += flat ? 2 : 1)
        gw_wkb_add_point(wkb, corners[i % 4]);
}

gw_status gw_geometry_of_box(const gw_box *box, gw_arena *arena, gw_geometry *geometry,
                             gw_error *err)
{
    gw_box halves[2];
    const size_t count = gw_box_split(box, halves);
    GW_SCOPED(gw_buffer_free) gw_buffer wkb = {0};
    if (count > 1) gw_wkb_begin(&wkb, &(gw_part){GW_GEOMETRYCOLLECTION, .count = 2});
    for (size_t i = 0; i < count; i++)
        add_box(&wkb, &halves[i]);
    return gw_wkb_finish(&wkb, arena, geometry, err);
}

static gw_status map_path(const gw_path *path, gw_point_map_fn map, void *ctx, gw_buffer *wkb,
                          gw_error *err)
{
    for (uint32_t i = 0; i < path->count; i++) {
        gw_point point = gw_path_point(path, i);
        const gw_status status = map(&point, ctx, err);
        if (status != GW_OK) return status;
        gw_wkb_add_point(wkb, point);
        for (int dimension = 2; dimension < path->dimensions; dimension++)
            gw_wkb_add_number(wkb, gw_path_number(path, i, dimension));
    }
    return GW_OK;
}

void gw_wkb_add_empty(gw_buffer *wkb, const gw_part *part)
{
    if (part->type != GW_POINT)
        gw_wkb_add_count(wkb, 0);
    else
        for (int i = 0; i < 2 + part->has_z + part->has_m; i++)
            gw_wkb_add_number(wkb, NAN);
}

void gw_wkb_begin(gw_buffer *wkb, const gw_part *part)
{
    gw_wkb_add_head(wkb, part->type, part->has_z, part->has_m);
    if (!part->count)
        gw_wkb_add_empty(wkb, part);
    else if (part->type != GW_POINT)
        gw_wkb_add_count(wkb, part->count);
}

gw_status gw_geometry_map(const gw_geometry *geometry, gw_point_map_fn map, void *ctx,
                          gw_arena *arena, gw_geometry *mapped, gw_error *err)
{
    if (!geometry->wkb.data) {
        *mapped = *geometry;
        return map(&mapped->point, ctx, err);
    }
    gw_status status = GW_OK;
    GW_SCOPED(gw_buffer_free) gw_buffer wkb = {0};
    gw_walk walk;
    gw_walk_start(&walk, geometry);
    for (gw_part part; status == GW_OK && gw_walk_try_part(&walk, &part);) {
        gw_wkb_begin(&wkb, &part);
        for (uint32_t i = 0; i < gw_part_paths(&part) && status == GW_OK; i++) {
            const gw_path path = gw_walk_path(&walk, &part);
            if (part.type == GW_POLYGON) gw_wkb_add_count(&wkb, path.count);
            status = map_path(&path, map, ctx, &wkb, err);
        }
    }
    return status == GW_OK ? gw_wkb_finish(&wkb, arena, mapped, err) : status;
}
