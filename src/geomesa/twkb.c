/* GeoMesa's TWKB. Unlike the standard's, its rings are open and its sums wrap at 32 bits. */
#include "geo/wkb.h"
#include "geomesa/geometry.h"

enum { HAS_BOX = 0x01, HAS_MORE_DIMENSIONS = 0x08, IS_EMPTY = 0x10 };

typedef struct {
    gw_java_reader *in;
    bool has_z, has_m;
    int dimensions;
    double scale[4];
    uint32_t last[4];
} reader;

/* For -8 to 7 digits. */
static double scale_of(int64_t digits)
{
    static const double powers[] = {1e-8, 1e-7, 1e-6, 1e-5, 1e-4, 1e-3, 1e-2, 1e-1,
                                    1,    1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7};
    return powers[digits + 8];
}

static void read_positions(reader *r, uint32_t count, bool close)
{
    double first[4] = {0};
    for (uint32_t i = 0; i < count && gw_java_reader_ok(r->in); i++)
        for (int d = 0; d < r->dimensions; d++) {
            r->last[d] = (uint32_t)gw_step_from(r->last[d], gw_take_varint(&r->in->unread));
            const double ordinate = (int32_t)r->last[d] / r->scale[d];
            if (i == 0) first[d] = ordinate;
            gw_wkb_add_number(&r->in->raw, ordinate);
        }
    if (close) gw_buffer_add(&r->in->raw, first, (size_t)r->dimensions * sizeof *first);
}

static void read_body(reader *r, gw_geometry_type type, int depth)
{
    gw_java_reader *in = r->in;
    const uint32_t count = type == GW_POINT ? 1 : gw_java_reader_varint_count(in);
    gw_wkb_begin(&in->raw, &(gw_part){type, r->has_z, r->has_m, .count = count});
    if (type < GW_POLYGON) {
        read_positions(r, count, false);
        return;
    }
    for (uint32_t i = 0; i < count && gw_java_reader_ok(in); i++) {
        if (type == GW_POLYGON) {
            const uint32_t positions = gw_java_reader_varint_count(in);
            gw_wkb_add_count(&in->raw, positions ? positions + 1 : 0);
            read_positions(r, positions, positions > 0);
        } else if (type != GW_GEOMETRYCOLLECTION) {
            read_body(r, gw_member_type(type), depth + 1);
        } else if (gw_java_reader_may_nest(in, depth + 1)) {
            gw_twkb_read(in, gw_java_reader_byte(in), depth + 1);
        }
    }
}

void gw_twkb_read(gw_java_reader *in, uint8_t head, int depth)
{
    const gw_geometry_type type = (gw_geometry_type)(head & 15);
    const uint8_t flags = gw_java_reader_byte(in);
    if (type < GW_POINT || type > GW_GEOMETRYCOLLECTION ||
        (flags & ~(HAS_BOX | HAS_MORE_DIMENSIONS | IS_EMPTY))) {
        gw_java_reader_fail(in, "the TWKB has an unknown type or flag");
        return;
    }
    const double scale = scale_of(gw_step_from(0, head >> 4));
    const uint8_t more = flags & HAS_MORE_DIMENSIONS ? gw_java_reader_byte(in) : 0;
    reader r = {in, more & 1, more & 2, 2, .scale = {scale, scale}};
    if (r.has_z) r.scale[r.dimensions++] = scale_of(more >> 2 & 7);
    if (r.has_m) r.scale[r.dimensions++] = scale_of(more >> 5);
    for (int i = 0; (flags & HAS_BOX) && i < 2 * r.dimensions; i++)
        gw_take_varint(&in->unread);
    if (type == GW_POINT && (flags & IS_EMPTY))
        gw_wkb_begin(&in->raw, &(gw_part){.type = type});
    else
        read_body(&r, type, depth);
}
