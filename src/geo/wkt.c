/* Well-known text, to and from WKB. */
#include "base/number.h"
#include "base/text.h"
#include "geo/geometry.h"
#include "geo/wkb.h"

static const char *const KEYWORDS[] = {
    [GW_POINT] = "POINT",
    [GW_LINESTRING] = "LINESTRING",
    [GW_POLYGON] = "POLYGON",
    [GW_MULTIPOINT] = "MULTIPOINT",
    [GW_MULTILINESTRING] = "MULTILINESTRING",
    [GW_MULTIPOLYGON] = "MULTIPOLYGON",
    [GW_GEOMETRYCOLLECTION] = "GEOMETRYCOLLECTION",
};

/* By has_z + 2 * has_m. */
static const char *const TAGS[] = {"", "Z", "M", "ZM"};

typedef struct {
    gw_text text;
    gw_text token; /* The next one: a word, a number or a mark. Empty at the end. */
    gw_buffer wkb;
    gw_error *err;
} parser;

static bool is_mark(char c)
{
    return c == '(' || c == ')' || c == ',' || c == ';' || c == '=';
}

static gw_text token_after(const parser *p, gw_text token)
{
    const char *start = token.data + token.size, *end = p->text.data + p->text.size;
    while (start < end && gw_is_space(*start))
        start++;
    const char *stop = start;
    while (stop < end && !gw_is_space(*stop) && !is_mark(*stop))
        stop++;
    return (gw_text){start, stop == start ? start < end : (size_t)(stop - start)};
}

static void advance(parser *p)
{
    p->token = token_after(p, p->token);
}

static bool take(parser *p, const char *word)
{
    if (!gw_text_is(p->token, word)) return false;
    advance(p);
    return true;
}

/* Like every function of the parser, returns whether to go on. */
static bool expected(const parser *p, const char *what)
{
    const size_t place = (size_t)(p->token.data - p->text.data) + 1;
    if (p->token.size)
        gw_error_set(p->err, GW_ERR_INVALID, "WKT: expected %s at character %zu, found '%.*s'",
                     what, place, GW_QUOTED(p->token));
    else
        gw_error_set(p->err, GW_ERR_INVALID, "WKT: expected %s, but the text ends", what);
    return false;
}

static bool read_position(parser *p, const gw_part *part)
{
    for (int i = 0; i < 2 + part->has_z + part->has_m; i++) {
        double number;
        if (!gw_real_parse(p->token, &number)) return expected(p, "a number");
        gw_wkb_add_number(&p->wkb, number);
        advance(p);
    }
    return true;
}

/* Without a tag, the first position tells: a third number is Z and a fourth is M. */
static void infer_dimensions(const parser *p, gw_part *part)
{
    gw_text token = p->token;
    if (!gw_text_is(token, "(")) return;
    while (token.size && (is_mark(*token.data) || gw_text_is(token, "EMPTY")))
        token = token_after(p, token);
    int numbers = 0;
    for (; numbers < 4 && token.size && !is_mark(*token.data); numbers++)
        token = token_after(p, token);
    part->has_z = numbers >= 3;
    part->has_m = numbers == 4;
}

/* Reads `POINT`, `POINT Z` or `POINTZ`. */
static bool read_keyword(parser *p, gw_part *part)
{
    for (int type = GW_POINT; type <= GW_GEOMETRYCOLLECTION; type++) {
        const size_t size = strlen(KEYWORDS[type]);
        if (p->token.size < size || !gw_text_is((gw_text){p->token.data, size}, KEYWORDS[type]))
            continue;
        part->type = (gw_geometry_type)type;
        p->token.size = size;
        advance(p);
        for (int tag = 1; tag < 4; tag++)
            if (take(p, TAGS[tag])) {
                part->has_z = tag & 1;
                part->has_m = tag & 2;
                return true;
            }
        if (type != GW_GEOMETRYCOLLECTION) infer_dimensions(p, part);
        return true;
    }
    return expected(p, "a geometry such as POINT (1 2)");
}

static bool read_geometry(parser *p, uint32_t srid, int depth);
static bool read_body(parser *p, const gw_part *part, int depth);

/* One of the things between a part's commas. */
static bool read_item(parser *p, const gw_part *part, int depth)
{
    gw_part member = {.has_z = part->has_z, .has_m = part->has_m};
    switch (part->type) {
    case GW_LINESTRING: return read_position(p, part);
    case GW_POLYGON: member.type = GW_LINESTRING; return read_body(p, &member, depth);
    case GW_GEOMETRYCOLLECTION: return read_geometry(p, 0, depth + 1);
    default: break;
    }
    member.type = gw_member_type(part->type);
    gw_wkb_add_part(&p->wkb, &member);
    const bool bare =
        member.type == GW_POINT && !gw_text_is(p->token, "(") && !gw_text_is(p->token, "EMPTY");
    return bare ? read_position(p, &member) : read_body(p, &member, depth);
}

static bool read_body(parser *p, const gw_part *part, int depth)
{
    if (take(p, "EMPTY")) {
        gw_wkb_add_empty(&p->wkb, part);
        return true;
    }
    if (!take(p, "(")) return expected(p, "'('");
    if (part->type == GW_POINT)
        return read_position(p, part) && (take(p, ")") || expected(p, "')'"));
    const size_t place = gw_wkb_add_count(&p->wkb, 0);
    uint32_t count = 0;
    do {
        if (!read_item(p, part, depth)) return false;
        count++;
    } while (take(p, ","));
    gw_wkb_set_count(&p->wkb, place, count);
    return take(p, ")") || expected(p, "',' or ')'");
}

static bool read_geometry(parser *p, uint32_t srid, int depth)
{
    if (depth > GW_GEOMETRY_MAX_DEPTH) {
        gw_error_set(p->err, GW_ERR_INVALID, "WKT: the geometry is nested more than %d deep",
                     GW_GEOMETRY_MAX_DEPTH);
        return false;
    }
    gw_part part = {.srid = srid};
    if (!read_keyword(p, &part)) return false;
    gw_wkb_add_part(&p->wkb, &part);
    return read_body(p, &part, depth);
}

/* PostGIS's `SRID=4326;` is kept, so that a check against another CRS refuses the geometry. */
static bool read_text(parser *p)
{
    int64_t srid = 0;
    if (take(p, "SRID")) {
        if (!take(p, "=")) return expected(p, "'='");
        if (!gw_integer_parse(p->token, &srid) || srid < 0 || srid > INT32_MAX)
            return expected(p, "an EPSG code");
        advance(p);
        if (!take(p, ";")) return expected(p, "';'");
    }
    return read_geometry(p, (uint32_t)srid, 1) && (!p->token.size || expected(p, "the end"));
}

gw_status gw_geometry_parse(gw_text wkt, gw_arena *arena, gw_geometry *geometry, gw_error *err)
{
    if (!arena || !geometry)
        return gw_fail(err, GW_ERR_INVALID, "WKT: %s is NULL", arena ? "geometry" : "arena");
    if (!wkt.data) wkt = gw_text_of("");
    parser p = {.text = wkt, .token = {wkt.data, 0}, .err = err};
    advance(&p);
    const gw_status status =
        read_text(&p) ? gw_wkb_finish(&p.wkb, arena, geometry, err) : GW_ERR_INVALID;
    gw_buffer_free(&p.wkb);
    return status;
}

static void add_path(gw_buffer *buffer, gw_path path)
{
    for (uint32_t i = 0; i < path.count; i++)
        for (int dimension = 0; dimension < path.dimensions; dimension++) {
            gw_buffer_add_string(buffer, dimension ? " " : i ? ", " : "(");
            gw_buffer_add_double(buffer, gw_path_number(&path, i, dimension));
        }
    gw_buffer_add_string(buffer, path.count ? ")" : "EMPTY");
}

static void add_part(gw_buffer *buffer, gw_walk *walk, bool with_keyword)
{
    const gw_part part = gw_walk_part(walk);
    if (with_keyword) {
        gw_buffer_add_string(buffer, KEYWORDS[part.type]);
        gw_buffer_add_char(buffer, ' ');
        gw_buffer_add_string(buffer, TAGS[part.has_z + 2 * part.has_m]);
        if (part.has_z || part.has_m) gw_buffer_add_char(buffer, ' ');
    }
    if (part.type < GW_POLYGON) {
        add_path(buffer, gw_walk_path(walk, &part));
        return;
    }
    for (uint32_t i = 0; i < part.count; i++) {
        gw_buffer_add_string(buffer, i ? ", " : "(");
        if (part.type == GW_POLYGON)
            add_path(buffer, gw_walk_path(walk, &part));
        else
            add_part(buffer, walk, part.type == GW_GEOMETRYCOLLECTION);
    }
    gw_buffer_add_string(buffer, part.count ? ")" : "EMPTY");
}

void gw_buffer_add_wkt(gw_buffer *buffer, const gw_geometry *geometry)
{
    gw_walk walk;
    gw_walk_start(&walk, geometry);
    add_part(buffer, &walk, true);
}
