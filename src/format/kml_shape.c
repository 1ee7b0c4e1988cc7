#include "format/kml_shape.h"

#include "base/text.h"

static const char *skip_spaces(const char *at)
{
    while (gw_is_space(*at))
        at++;
    return at;
}

bool gw_kml_take_tuple(const char **at, bool has_commas, gw_text tuple[3])
{
    tuple[2] = gw_text_of("");
    for (int i = 0; i < 3; i++) {
        tuple[i] = (gw_text){*at, strcspn(*at, ", \t\r\n")};
        if (!gw_real_parse(tuple[i], &(double){0})) return false;
        *at = skip_spaces(*at + tuple[i].size);
        if (**at == ',')
            *at = skip_spaces(*at + 1);
        else if (has_commas || !**at)
            return i > 0;
    }
    return !**at;
}

static bool has_altitudes(const gw_kml_part *parts, size_t count)
{
    gw_text tuple[3];
    double altitude;
    for (size_t i = 0; i < count; i++)
        for (const char *at = parts[i].coordinates; gw_kml_take_tuple(&at, true, tuple);)
            if (gw_real_parse(tuple[2], &altitude) && altitude != 0) return true;
    return false;
}

static bool add_tuples(gw_buffer *wkt, const gw_kml_part *part, bool has_z)
{
    const char *at = part->coordinates;
    gw_text tuple[3], first[3];
    bool is_closed = true;
    for (char before = '('; before == '(' || *at; before = ',') {
        if (!gw_kml_take_tuple(&at, true, tuple)) return false;
        if (!tuple[2].size) tuple[2] = gw_text_of("0");
        if (before == '(') memcpy(first, tuple, sizeof first);
        is_closed = gw_text_equals(tuple[0], first[0]) && gw_text_equals(tuple[1], first[1]);
        for (int i = 0; i < 2 + has_z; i++) {
            gw_buffer_add_char(wkt, (char)(i ? ' ' : before));
            gw_buffer_add(wkt, tuple[i].data, tuple[i].size);
        }
    }
    /* Google Earth closes a ring that is left open, so files have them. */
    for (int i = 0; part->kind >= GW_KML_OUTER_RING && !is_closed && i < 2 + has_z; i++) {
        gw_buffer_add_char(wkt, i ? ' ' : ',');
        gw_buffer_add(wkt, first[i].data, first[i].size);
    }
    gw_buffer_add_char(wkt, ')');
    return true;
}

bool gw_kml_add_wkt(gw_buffer *wkt, const gw_kml_part *parts, size_t count)
{
    static const char *const names[] = {"POINT", "LINESTRING", "POLYGON"};
    size_t members = 0;
    bool is_mixed = false;
    for (size_t i = 0; i < count; i++) {
        const bool is_hole = parts[i].kind == GW_KML_INNER_RING;
        if (is_hole && (i == 0 || parts[i - 1].kind < GW_KML_OUTER_RING)) return false;
        members += !is_hole;
        is_mixed |= !is_hole && parts[i].kind != parts->kind;
    }
    const bool has_z = has_altitudes(parts, count);
    const char *z = has_z ? " Z " : " ";
    if (members > 1)
        gw_buffer_printf(wkt, "%s%s%s(", is_mixed ? "GEOMETRYCOLLECTION" : "MULTI",
                         is_mixed ? "" : names[parts->kind], z);
    for (const gw_kml_part *part = parts, *end = parts + count; part < end; part++) {
        if (part > parts) gw_buffer_add_char(wkt, ',');
        if (part->kind != GW_KML_INNER_RING && (is_mixed || members == 1))
            gw_buffer_printf(wkt, "%s%s", names[part->kind], z);
        if (part->kind == GW_KML_OUTER_RING) gw_buffer_add_char(wkt, '(');
        if (!add_tuples(wkt, part, has_z)) return false;
        if (part->kind >= GW_KML_OUTER_RING &&
            (part + 1 == end || part[1].kind != GW_KML_INNER_RING))
            gw_buffer_add_char(wkt, ')');
    }
    if (members > 1) gw_buffer_add_char(wkt, ')');
    return true;
}
