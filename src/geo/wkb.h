/* Walking and building well-known binary. Readers expect geometry that gw_geometry_check passed. */
#ifndef GW_GEO_WKB_H
#define GW_GEO_WKB_H

#include "base/buffer.h"

#include <geowake/geometry.h>

/* The head of a geometry, or of a member of one. */
typedef struct {
    gw_geometry_type type;
    bool has_z, has_m;
    bool swapped;   /* Its numbers are not in this machine's byte order. */
    uint32_t count; /* Of a line's positions, a polygon's rings or a collection's members. A point
                       counts 1, or 0 if it is empty. */
    uint32_t srid;  /* The EPSG code that extended WKB may carry; 0 if it has none. */
} gw_part;

/* How many paths follow the head. */
static inline uint32_t gw_part_paths(const gw_part *part)
{
    return part->type == GW_POLYGON ? part->count : part->type < GW_POLYGON;
}

/* What a collection's members must be. */
static inline gw_geometry_type gw_member_type(gw_geometry_type type)
{
    if (type == GW_GEOMETRYCOLLECTION) return GW_ANY_GEOMETRY;
    return (gw_geometry_type)(type - (GW_MULTIPOINT - GW_POINT));
}

/* The positions of one point, line or ring. */
typedef struct {
    const uint8_t *data;
    uint32_t count;
    uint8_t dimensions; /* Numbers in each position: x, y, then z and m if the part has them. */
    bool swapped;
} gw_path;

static inline double gw_path_number(const gw_path *path, size_t index, int dimension)
{
    uint64_t bits;
    memcpy(&bits, path->data + (index * path->dimensions + (size_t)dimension) * 8, sizeof bits);
    if (path->swapped) bits = __builtin_bswap64(bits);
    double number;
    memcpy(&number, &bits, sizeof number);
    return number;
}

static inline gw_point gw_path_point(const gw_path *path, size_t index)
{
    return (gw_point){gw_path_number(path, index, 0), gw_path_number(path, index, 1)};
}

gw_box gw_path_bounds(const gw_path *path);

/* Reads a geometry from front to back. It holds a plain point's bytes itself: do not copy it. */
typedef struct {
    gw_part part;  /* For gw_walk_next: the point, line or polygon that the path belongs to, */
    uint32_t ring; /* and which of its rings it is, from 0. */
    /* Private. */
    const uint8_t *at, *end;
    uint32_t paths_left;
    uint8_t point[21];
} gw_walk;

void gw_walk_start(gw_walk *walk, const gw_geometry *geometry);

/* To follow the structure: read a part. Then read one path if it is a point or a line (even an
 * empty one), `count` paths if it is a polygon, or else `count` parts in the same way. */
gw_part gw_walk_part(gw_walk *walk);
gw_path gw_walk_path(gw_walk *walk, const gw_part *part);

/* The same, on any bytes: false if they end too soon or name no type. */
bool gw_walk_try_part(gw_walk *walk, gw_part *part);
bool gw_walk_try_path(gw_walk *walk, const gw_part *part, gw_path *path);

/* To ignore the structure: gives each path that is not empty, and then false. */
bool gw_walk_next(gw_walk *walk, gw_path *path);

/* Building. Add a head, and then for a point its numbers (NaN if it is empty); for a line a count
 * and its numbers; for a polygon a count and, for each ring, a count and its numbers; for a
 * collection a count and its members. */
void gw_wkb_add_head(gw_buffer *wkb, gw_geometry_type type, bool has_z, bool has_m);
void gw_wkb_add_number(gw_buffer *wkb, double number);
void gw_wkb_add_point(gw_buffer *wkb, gw_point point);

/* The head of `part`, with its SRID if it has one; and what follows the head if it is empty. */
void gw_wkb_add_part(gw_buffer *wkb, const gw_part *part);
void gw_wkb_add_empty(gw_buffer *wkb, const gw_part *part);

/* Its head without an SRID, and all else that comes before its paths or members. */
void gw_wkb_begin(gw_buffer *wkb, const gw_part *part);

/* Returns the count's place, for gw_wkb_set_count if it is known only later. */
size_t gw_wkb_add_count(gw_buffer *wkb, uint32_t count);
void gw_wkb_set_count(gw_buffer *wkb, size_t place, uint32_t count);

/* Checks what was built, in any range, and copies it to `arena` unless it is a plain point. */
gw_status gw_wkb_finish(const gw_buffer *wkb, gw_arena *arena, gw_geometry *geometry,
                        gw_error *err);

/* Borrows checked WKB, or makes a plain point of it if it is one. */
gw_geometry gw_geometry_of_wkb(gw_bytes wkb);

/* A checked box as a polygon in `arena`, or as two if it crosses the antimeridian. */
gw_status gw_geometry_of_box(const gw_box *box, gw_arena *arena, gw_geometry *geometry,
                             gw_error *err);

typedef gw_status (*gw_point_map_fn)(gw_point *point, void *ctx, gw_error *err);

/* A copy in `arena` with every x and y passed through `map`, and no SRID. `mapped` may be
 * `geometry`. */
gw_status gw_geometry_map(const gw_geometry *geometry, gw_point_map_fn map, void *ctx,
                          gw_arena *arena, gw_geometry *mapped, gw_error *err);

#endif
