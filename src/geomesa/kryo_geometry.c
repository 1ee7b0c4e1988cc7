/* Kryo's full precision: like WKB, but with varints and without a byte order. */
#include "geo/wkb.h"
#include "geomesa/geometry.h"

#include <math.h>

enum {
    ABSENT,
    FULL_PRECISION,
    /* Older writers' Point, LineString and Polygon, whose paths each give their dimensions. */
    OLD_POINT = 8,
    OLD_POLYGON = 10
};

/* By default GeoMesa reads a geometry with collections deeper than this as null. */
enum { DEEPEST_WRITTEN = 4 };

static void read_path(gw_java_reader *in, gw_geometry_type type, int dimensions, bool old)
{
    const uint32_t count = type == GW_POINT ? 1 : gw_java_reader_varint_count(in);
    if (type != GW_POINT) gw_wkb_add_count(&in->raw, count);
    const uint64_t stored = old ? gw_take_varint(&in->unread) : (uint64_t)dimensions;
    if (old && stored != 2 && stored != 3)
        gw_java_reader_fail(in, "a position is neither 2-D nor 3-D");
    for (uint32_t i = 0; i < count && gw_java_reader_ok(in); i++)
        for (int d = 0; d < dimensions; d++)
            gw_wkb_add_number(&in->raw, d < (int)stored ? gw_java_reader_double(in) : (double)NAN);
}

static void read_full(gw_java_reader *in, int depth)
{
    uint64_t code = gw_take_varint(&in->unread);
    const bool old = code >= OLD_POINT && code <= OLD_POLYGON;
    if (old) code += 1000 + GW_POINT - OLD_POINT;
    const gw_geometry_type type = (gw_geometry_type)(code % 1000);
    if (code >= 4000 || type < GW_POINT ||
        type > (code < 1000 ? GW_GEOMETRYCOLLECTION : GW_POLYGON))
        gw_java_reader_fail(in, "the geometry has an unknown type");
    if (!gw_java_reader_ok(in)) return;
    const bool has_z = code / 1000 & 1, has_m = code / 1000 & 2;
    const int dimensions = 2 + has_z + has_m;
    gw_wkb_add_head(&in->raw, type, has_z, has_m);
    if (type == GW_POINT && !gw_java_reader_left(in) && depth == 1) {
        /* An empty point has no body, which only the end of its attribute shows. */
        gw_wkb_add_empty(&in->raw, &(gw_part){type, .has_z = has_z, .has_m = has_m});
    } else if (type < GW_POLYGON) {
        read_path(in, type, dimensions, old);
    } else if (type == GW_POLYGON) {
        const size_t place = gw_wkb_add_count(&in->raw, 0);
        read_path(in, type, dimensions, old);
        const uint32_t holes = gw_java_reader_varint_count(in);
        gw_wkb_set_count(&in->raw, place, holes + 1);
        for (uint32_t i = 0; i < holes && gw_java_reader_ok(in); i++)
            read_path(in, type, dimensions, old);
    } else {
        const uint32_t count = gw_java_reader_varint_count(in);
        gw_wkb_add_count(&in->raw, count);
        for (uint32_t i = 0; i < count && gw_java_reader_may_nest(in, depth + 1); i++) {
            if (gw_java_reader_byte(in) != FULL_PRECISION)
                gw_java_reader_fail(in, "a member has no head");
            read_full(in, depth + 1);
        }
    }
}

static bool read_plain_point(gw_java_reader *in, gw_value *value)
{
    const uint8_t *start = in->unread.at;
    if (gw_java_reader_left(in) <= sizeof(gw_point) || *start != GW_POINT) return false;
    in->unread.at++;
    const double x = gw_java_reader_double(in), y = gw_java_reader_double(in);
    *value = (gw_value){GW_GEOMETRY, .geometry = {.point = {x, y}}};
    if (isnan(x)) in->unread.at = start; /* It may be empty. */
    return !isnan(x);
}

void gw_kryo_read_geometry(gw_java_reader *in, gw_value *value)
{
    value->kind = GW_NULL;
    const uint8_t head = gw_java_reader_byte(in);
    if (head == ABSENT || (head == FULL_PRECISION && read_plain_point(in, value))) return;
    gw_buffer_clear(&in->raw);
    if (head == FULL_PRECISION)
        read_full(in, 1);
    else
        gw_twkb_read(in, head, 1);
    if (in->raw.failed) in->out_of_memory = in->unread.failed = true;
    gw_java_reader_wkb(in, gw_buffer_bytes(&in->raw), value);
}

static void add_path(gw_buffer *out, gw_walk *walk, const gw_part *part)
{
    const gw_path path = gw_walk_path(walk, part);
    if (part->type != GW_POINT) gw_buffer_add_varint(out, path.count);
    for (uint32_t i = 0; i < path.count; i++)
        for (int dimension = 0; dimension < path.dimensions; dimension++)
            gw_buffer_add_ordinate(out, gw_path_number(&path, i, dimension));
}

static gw_status add_part(gw_buffer *out, gw_walk *walk, int depth, gw_error *err)
{
    const gw_part part = gw_walk_part(walk);
    if (part.type == GW_POINT && !part.count)
        return gw_fail(err, GW_ERR_INVALID, "GeoMesa's Kryo cannot hold an empty point");
    gw_buffer_add_char(out, FULL_PRECISION);
    if (part.type > GW_POLYGON) {
        if (depth > DEEPEST_WRITTEN)
            return gw_fail(err, GW_ERR_INVALID,
                           "GeoMesa's Kryo cannot hold collections nested over %d deep",
                           DEEPEST_WRITTEN);
        gw_buffer_add_varint(out, part.type);
        gw_buffer_add_varint(out, part.count);
        gw_status status = GW_OK;
        for (uint32_t i = 0; i < part.count && status == GW_OK; i++)
            status = add_part(out, walk, depth + 1, err);
        return status;
    }
    gw_buffer_add_varint(out, part.type + 1000U * part.has_z + 2000U * part.has_m);
    if (part.type == GW_POLYGON && !part.count) {
        gw_buffer_add_fixed(out, 0, 2); /* No positions, and no holes. */
        return GW_OK;
    }
    add_path(out, walk, &part);
    if (part.type == GW_POLYGON) gw_buffer_add_varint(out, part.count - 1);
    for (uint32_t i = 1; i < gw_part_paths(&part); i++)
        add_path(out, walk, &part);
    return GW_OK;
}

gw_status gw_kryo_add_geometry(gw_buffer *out, const gw_geometry *geometry, gw_error *err)
{
    gw_walk walk;
    gw_walk_start(&walk, geometry);
    return add_part(out, &walk, 1, err);
}
