/* WKB as Java's geometry library has it. */
#include "geo/geometry.h"
#include "geo/wkb.h"
#include "geomesa/geometry.h"

static const uint32_t FLAG_Z = 0x80000000;

bool gw_java_reader_may_nest(gw_java_reader *in, int depth)
{
    if (depth > GW_GEOMETRY_MAX_DEPTH) gw_java_reader_fail(in, "the geometry is nested too deep");
    return gw_java_reader_ok(in);
}

typedef struct {
    bool z, m;
} dimensions;

/* Reads the body of a point, line or polygon, and leaves in `kept` what all its positions have. */
static bool narrow_to_paths(gw_walk *walk, const gw_part *part, dimensions *kept, bool *any)
{
    for (uint32_t i = 0; i < gw_part_paths(part); i++) {
        gw_path path;
        if (!gw_walk_try_path(walk, part, &path)) return false;
        for (uint32_t j = 0; j < path.count; j++) {
            *any = true;
            kept->z = kept->z && part->has_z && !isnan(gw_path_number(&path, j, 2));
            kept->m = kept->m && part->has_m && !isnan(gw_path_number(&path, j, 2 + part->has_z));
        }
    }
    return true;
}

/* Looks ahead over the body of anything but a GeometryCollection. False if it is not whole. */
static bool find_dimensions(gw_walk ahead, const gw_part *part, dimensions *kept)
{
    *kept = (dimensions){true, true};
    bool any = false, whole = narrow_to_paths(&ahead, part, kept, &any);
    for (uint32_t i = 0; whole && part->type > GW_POLYGON && i < part->count; i++) {
        gw_part member;
        whole = gw_walk_try_part(&ahead, &member) && member.type == gw_member_type(part->type) &&
                narrow_to_paths(&ahead, &member, kept, &any);
    }
    if (!any) *kept = (dimensions){false, false};
    return whole;
}

static void copy_part(gw_walk *walk, const gw_part *part, dimensions kept, gw_buffer *out)
{
    gw_wkb_begin(out, &(gw_part){part->type, kept.z, kept.m, .count = part->count});
    for (uint32_t i = 0; i < gw_part_paths(part); i++) {
        const gw_path path = gw_walk_path(walk, part);
        if (part->type == GW_POLYGON) gw_wkb_add_count(out, path.count);
        for (uint32_t j = 0; j < path.count; j++) {
            gw_wkb_add_point(out, gw_path_point(&path, j));
            if (kept.z) gw_wkb_add_number(out, gw_path_number(&path, j, 2));
            if (kept.m) gw_wkb_add_number(out, gw_path_number(&path, j, 2 + part->has_z));
        }
    }
}

static void copy_geometry(gw_java_reader *in, gw_walk *walk, int depth)
{
    gw_part part;
    dimensions kept = {false, false};
    if (!gw_walk_try_part(walk, &part) ||
        (part.type != GW_GEOMETRYCOLLECTION && !find_dimensions(*walk, &part, &kept))) {
        gw_java_reader_fail(in, "the geometry is cut short, or has a part of the wrong type");
        return;
    }
    copy_part(walk, &part, kept, &in->scratch);
    if (part.type <= GW_POLYGON) return;
    for (uint32_t i = 0; i < part.count && gw_java_reader_may_nest(in, depth + 1); i++) {
        if (part.type == GW_GEOMETRYCOLLECTION) {
            copy_geometry(in, walk, depth + 1);
        } else {
            const gw_part member = gw_walk_part(walk);
            copy_part(walk, &member, kept, &in->scratch);
        }
    }
}

void gw_java_reader_wkb(gw_java_reader *in, gw_bytes wkb, gw_value *value)
{
    if (!wkb.size) gw_java_reader_fail(in, NULL);
    if (!gw_java_reader_ok(in)) return;
    *value = (gw_value){GW_GEOMETRY, .geometry = gw_geometry_of_wkb(wkb)};
    if (!value->geometry.wkb.data) return;
    gw_walk walk;
    gw_walk_start(&walk, &value->geometry);
    copy_geometry(in, &walk, 1);
    if (walk.at != walk.end) gw_java_reader_fail(in, "bytes follow the geometry");
    const gw_text kept = gw_java_reader_keep(in, &in->scratch);
    value->geometry = gw_geometry_of_wkb(gw_text_bytes(kept));
}

static void add_positions(gw_buffer *out, const gw_part *part, const gw_path *path, bool has_z)
{
    const uint32_t stored = part->type == GW_POINT ? 1 : path->count;
    for (uint32_t i = 0; i < stored; i++)
        for (int dimension = 0; dimension < 2 + has_z; dimension++) {
            const bool given = path->count && dimension < path->dimensions;
            gw_buffer_add_ordinate(out, given ? gw_path_number(path, i, dimension) : (double)NAN);
        }
}

gw_status gw_avro_add_wkb(gw_buffer *out, const gw_geometry *geometry, gw_error *err)
{
    gw_walk walk;
    bool has_z = false;
    gw_walk_start(&walk, geometry);
    for (gw_path path; gw_walk_next(&walk, &path);) {
        if (walk.part.has_m)
            return gw_fail(err, GW_ERR_INVALID, "GeoMesa's Avro cannot hold M; its Kryo can");
        has_z |= walk.part.has_z;
    }
    gw_walk_start(&walk, geometry);
    for (gw_part part; gw_walk_try_part(&walk, &part);) {
        gw_buffer_add_char(out, 0); /* Big-endian. */
        gw_buffer_add_fixed(out, part.type | FLAG_Z * has_z, 4);
        if (part.type != GW_POINT) gw_buffer_add_fixed(out, part.count, 4);
        for (uint32_t i = 0; i < gw_part_paths(&part); i++) {
            const gw_path path = gw_walk_path(&walk, &part);
            if (part.type == GW_POLYGON) gw_buffer_add_fixed(out, path.count, 4);
            add_positions(out, &part, &path, has_z);
        }
    }
    return GW_OK;
}
