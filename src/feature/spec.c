#include "feature/spec.h"

#include "base/arena.h"
#include "base/text.h"
#include "feature/schema.h"
#include "geo/geometry.h"

#include <stdlib.h>

#define WORD "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"
#define SPACE " \t\r\n\f"

/* The first spelling is the one that is written. */
static const char *const kind_spellings[][7] = {
    [GW_NULL] = {"Null"},
    [GW_STRING] = {"String", "string", "java.lang.String"},
    [GW_INTEGER] = {"Integer", "Int", "int", "java.lang.Integer", "0"},
    [GW_LONG] = {"Long", "long", "java.lang.Long"},
    [GW_FLOAT] = {"Float", "float", "java.lang.Float", "0.0f"},
    [GW_DOUBLE] = {"Double", "double", "java.lang.Double", "0.0"},
    [GW_BOOLEAN] = {"Boolean", "boolean", "bool", "java.lang.Boolean", "true", "false"},
    [GW_DATE] = {"Date"},
    [GW_TIMESTAMP] = {"Timestamp"},
    [GW_UUID] = {"UUID"},
    [GW_BYTES] = {"Bytes", "byte[]"},
    [GW_LIST] = {"List", "list", "java.util.List"},
    [GW_MAP] = {"Map", "map", "java.util.Map"},
    [GW_GEOMETRY] = {"Geometry"},
};

const char *gw_kind_name(gw_kind kind)
{
    return (size_t)kind < GW_COUNT_OF(kind_spellings) ? kind_spellings[kind][0] : "Unknown";
}

typedef struct {
    gw_text key;
    const char *value; /* Escaped, without its quotes. */
} entry;

typedef struct {
    const char *at;
    gw_arena *arena;
    gw_error *err;
    gw_buffer scratch;
    entry *entries; /* The options or user data being read. */
    size_t entry_count, entry_capacity;
} parser;

static gw_status expected(const parser *p, const char *what)
{
    if (!*p->at) return gw_fail(p->err, GW_ERR_INVALID, "expected %s, but the spec ends", what);
    int shown = (int)strnlen(p->at, 20);
    while ((p->at[shown] & 0xc0) == 0x80)
        shown++;
    return gw_fail(p->err, GW_ERR_INVALID, "expected %s, found '%.*s'", what, shown, p->at);
}

static void skip_space(parser *p)
{
    p->at += strspn(p->at, SPACE);
}

/* Takes `mark` if it is next, and the white space around it. */
static bool accept(parser *p, char mark)
{
    skip_space(p);
    if (*p->at != mark) return false;
    p->at++;
    skip_space(p);
    return true;
}

static gw_text take(parser *p, size_t size)
{
    p->at += size;
    return (gw_text){p->at - size, size};
}

/* Moves the scratch text to the arena. */
static gw_status keep_scratch(parser *p, const char **kept)
{
    *kept = p->scratch.failed ? NULL : gw_arena_copy(p->arena, p->scratch.data, p->scratch.size);
    gw_buffer_clear(&p->scratch);
    return *kept ? GW_OK : gw_fail_memory(p->err);
}

static bool is_spelt(gw_text name, const char *spelling, gw_suggestion *nearest)
{
    gw_suggestion_offer(nearest, spelling);
    return gw_text_equals(name, gw_text_of(spelling));
}

static gw_status read_type_name(parser *p, gw_kind *kind, gw_geometry_type *geometry_type)
{
    gw_text name = {p->at, strncmp(p->at, "byte[]", 6) == 0 ? 6 : strspn(p->at, WORD ".")};
    if (name.size == 0) return expected(p, "a type such as String, Double, Date or Point");
    gw_suggestion nearest = {.wanted = name};
    *kind = GW_NULL;
    for (gw_kind k = GW_STRING; k < GW_GEOMETRY && !*kind; k++)
        for (const char *const *spelling = kind_spellings[k]; *spelling; spelling++)
            if (is_spelt(name, *spelling, &nearest)) *kind = k;
    for (gw_geometry_type t = GW_ANY_GEOMETRY; t <= GW_GEOMETRYCOLLECTION && !*kind; t++)
        if (is_spelt(name, gw_geometry_type_name(t), &nearest))
            *kind = GW_GEOMETRY, *geometry_type = t;
    if (!*kind && nearest.best)
        return gw_fail(p->err, GW_ERR_INVALID, "unknown type '%.*s'; did you mean %s?",
                       GW_QUOTED(name), nearest.best);
    if (!*kind)
        return gw_fail(p->err, GW_ERR_INVALID,
                       "unknown type '%.*s'; expected String, Integer, Long, Float, Double, "
                       "Boolean, Date, Timestamp, UUID, Bytes, List, Map, or a geometry such as "
                       "Point",
                       GW_QUOTED(name));
    p->at += name.size;
    return GW_OK;
}

static gw_status read_item_type(parser *p, gw_kind *kind, char after)
{
    const char *start = p->at;
    gw_geometry_type unused;
    const gw_status status = read_type_name(p, kind, &unused);
    if (status != GW_OK) return status;
    if (*kind == GW_LIST || *kind == GW_MAP || *kind == GW_GEOMETRY) {
        p->at = start;
        return gw_fail(p->err, GW_ERR_INVALID, "a list or map cannot hold a %s",
                       gw_kind_name(*kind));
    }
    return accept(p, after) ? GW_OK : expected(p, after == ',' ? "',' and the value type" : "']'");
}

static gw_status read_type(parser *p, gw_attribute *a)
{
    gw_status status = read_type_name(p, &a->kind, &a->geometry_type);
    if (status != GW_OK) return status;
    if (a->kind != GW_LIST && a->kind != GW_MAP) {
        a->type_name = a->kind == GW_GEOMETRY ? gw_geometry_type_name(a->geometry_type)
                                              : gw_kind_name(a->kind);
        return GW_OK;
    }
    const bool map = a->kind == GW_MAP;
    a->key_kind = map ? GW_STRING : GW_NULL;
    a->item_kind = GW_STRING;
    if (accept(p, '[')) {
        if (map) status = read_item_type(p, &a->key_kind, ',');
        if (status == GW_OK) status = read_item_type(p, &a->item_kind, ']');
        if (status != GW_OK) return status;
    }
    gw_buffer_printf(&p->scratch, "%s[%s%s%s]", gw_kind_name(a->kind),
                     map ? gw_kind_name(a->key_kind) : "", map ? "," : "",
                     gw_kind_name(a->item_kind));
    return keep_scratch(p, &a->type_name);
}

static const char escape_letters[] = "\\'bfnrt/\"", escaped_characters[] = "\\'\b\f\n\r\t/\"";

/* Adds a UTF-16 unit as it stands between single quotes. */
static void add_unit(gw_buffer *buffer, unsigned unit)
{
    const char *escaped = unit && unit < 0x80 ? strchr(escaped_characters, (int)unit) : NULL;
    if (escaped && unit != '/')
        gw_buffer_printf(buffer, "\\%c", escape_letters[escaped - escaped_characters]);
    else if (unit < ' ' || unit > '~')
        gw_buffer_printf(buffer, "\\u%04X", unit);
    else
        gw_buffer_add_char(buffer, (char)unit);
}

static void copy_character(parser *p)
{
    unsigned code = (uint8_t)*p->at++;
    if (code >= 0xc0) code &= code < 0xe0 ? 0x1f : code < 0xf0 ? 0x0f : 0x07;
    while ((*p->at & 0xc0) == 0x80)
        code = code << 6 | (*p->at++ & 0x3f);
    if (code > 0xffff) {
        add_unit(&p->scratch, 0xd800 + ((code - 0x10000) >> 10));
        code = 0xdc00 + (code & 0x3ff);
    }
    add_unit(&p->scratch, code);
}

static gw_status copy_escape(parser *p)
{
    const char *letter = p->at[1] ? strchr(escape_letters, p->at[1]) : NULL;
    unsigned unit = letter ? (uint8_t)escaped_characters[letter - escape_letters] : 0;
    for (int i = 2; !letter && i < 6; i++) {
        if (p->at[1] != 'u' || gw_hex_digit(p->at[i]) < 0)
            return expected(p, "an escape such as \\\\, \\', \\n or \\u00E9");
        unit = unit << 4 | (unsigned)gw_hex_digit(p->at[i]);
    }
    add_unit(&p->scratch, unit);
    p->at += letter ? 2 : 6;
    return GW_OK;
}

static gw_status copy_quoted(parser *p)
{
    const char quote = *p->at++;
    gw_status status = GW_OK;
    while (status == GW_OK && *p->at != quote) {
        if (!*p->at) return expected(p, "a closing quote");
        if ((uint8_t)*p->at < ' ' || *p->at == 0x7f)
            return gw_fail(p->err, GW_ERR_INVALID, "a control character in quotes needs an escape");
        if (*p->at == '\\')
            status = copy_escape(p);
        else
            copy_character(p);
    }
    p->at += status == GW_OK;
    return status;
}

/* Reads `key=value`. A key that is there already takes the new value. */
static gw_status read_entry(parser *p, bool user_data)
{
    const gw_text key = take(p, strspn(p->at, WORD ".-"));
    if (key.size == 0) return expected(p, user_data ? "key='value'" : "an option, as key=value");
    if (!accept(p, '=')) return expected(p, "'=' and a value");
    if (*p->at == '\'' || *p->at == '"') {
        const gw_status status = copy_quoted(p);
        if (status != GW_OK) return status;
    } else {
        const char *end = p->at + (user_data ? strcspn(p->at, "'\",") : strspn(p->at, WORD));
        if (end == p->at) return expected(p, "a word or a value in quotes");
        while (p->at < end)
            copy_character(p);
    }
    size_t i = 0;
    while (i < p->entry_count && !gw_text_equals(p->entries[i].key, key))
        i++;
    if (i == GW_SPEC_MAX_OPTIONS)
        return gw_fail(p->err, GW_ERR_INVALID, "more than %d options", GW_SPEC_MAX_OPTIONS);
    if (!GW_RESERVE(p->entries, p->entry_capacity, i + 1)) return gw_fail_memory(p->err);
    p->entry_count += i == p->entry_count;
    p->entries[i].key = key;
    return keep_scratch(p, &p->entries[i].value);
}

/* Reads entries up to the last `separator`, and gives their plain form. */
static gw_status read_entries(parser *p, char separator, const char **plain)
{
    const bool user_data = separator == ',';
    p->entry_count = 0;
    do {
        const gw_status status = read_entry(p, user_data);
        if (status != GW_OK) return status;
    } while (accept(p, separator));
    for (size_t i = 0; i < p->entry_count; i++) {
        const entry *e = &p->entries[i];
        const char *quote = user_data || !*e->value || e->value[strspn(e->value, WORD)] ? "'" : "";
        if (i > 0 || !user_data) gw_buffer_add_char(&p->scratch, separator);
        gw_buffer_printf(&p->scratch, "%.*s=%s%s%s", (int)e->key.size, e->key.data, quote, e->value,
                         quote);
    }
    return keep_scratch(p, plain);
}

static gw_status read_name(parser *p, const char **kept)
{
    const gw_text name = {p->at, strcspn(p->at, "*:," SPACE)};
    if (name.size == 0) return expected(p, "an attribute, as name:Type");
    if (name.size > GW_MAX_NAME_SIZE)
        return gw_fail(p->err, GW_ERR_INVALID, "a name is longer than %d bytes", GW_MAX_NAME_SIZE);
    for (size_t i = 0; i < name.size; i++)
        if (gw_control_size(name, i))
            return gw_fail(p->err, GW_ERR_INVALID, "a name holds a control character");
    p->at += name.size;
    gw_buffer_add(&p->scratch, name.data, name.size);
    return keep_scratch(p, kept);
}

static gw_status read_attribute(parser *p, gw_spec_attribute *read)
{
    const char *start = p->at;
    *read = (gw_spec_attribute){.attribute.options = "", .starred = *p->at == '*'};
    gw_attribute *a = &read->attribute;
    p->at += read->starred;
    gw_status status = read_name(p, &a->name);
    if (status != GW_OK) return status;
    if (!accept(p, ':')) return expected(p, "':' and a type after the name");
    status = read_type(p, a);
    if (status != GW_OK) return status;
    if (read->starred && a->kind != GW_GEOMETRY) {
        p->at = start;
        return gw_fail(p->err, GW_ERR_INVALID, "* marks the default geometry, but %s is a %s",
                       a->name, a->type_name);
    }
    skip_space(p);
    if (*p->at != ':') return GW_OK;
    p->at++; /* GeoMesa takes no space here. */
    status = read_entries(p, ':', &a->options);
    for (size_t i = 0; status == GW_OK && a->kind == GW_GEOMETRY && i < p->entry_count; i++)
        if (gw_text_equals(p->entries[i].key, gw_text_of("srid"))) read->srid = p->entries[i].value;
    return status;
}

static gw_status read_spec(parser *p, gw_spec *spec)
{
    gw_status status = GW_OK;
    skip_space(p);
    for (bool more = *p->at && *p->at != ';'; more; more = accept(p, ',')) {
        if (spec->count == GW_MAX_ATTRIBUTES)
            return gw_fail(p->err, GW_ERR_INVALID, "more than %d attributes", GW_MAX_ATTRIBUTES);
        if (!GW_RESERVE(spec->attributes, spec->capacity, spec->count + 1))
            return gw_fail_memory(p->err);
        status = read_attribute(p, &spec->attributes[spec->count]);
        if (status != GW_OK) return status;
        spec->count++;
    }
    if (!accept(p, ';')) return *p->at ? expected(p, "',' and another attribute") : GW_OK;
    if (*p->at) status = read_entries(p, ',', &spec->user_data);
    return status == GW_OK && *p->at ? expected(p, "',' and more user data") : status;
}

gw_status gw_spec_parse(const char *text, gw_arena *arena, gw_spec *spec, gw_error *err)
{
    *spec = (gw_spec){0};
    if (strlen(text) > GW_MAX_SPEC_SIZE)
        return gw_fail(err, GW_ERR_INVALID, "the spec is longer than %d KiB",
                       GW_MAX_SPEC_SIZE >> 10);
    if (!gw_utf8_valid(gw_text_of(text)))
        return gw_fail(err, GW_ERR_INVALID, "the spec is not UTF-8");
    parser p = {.at = text, .arena = arena, .err = err};
    const gw_status status = read_spec(&p, spec);
    if (status == GW_ERR_INVALID)
        gw_error_prefix(err, "spec, character %zu",
                        gw_character_count((gw_text){text, (size_t)(p.at - text)}) + 1);
    gw_buffer_free(&p.scratch);
    free(p.entries);
    return status;
}

void gw_spec_free(gw_spec *spec)
{
    free(spec->attributes);
    *spec = (gw_spec){0};
}

void gw_buffer_add_spec(gw_buffer *buffer, const gw_spec *spec)
{
    for (size_t i = 0; i < spec->count; i++) {
        const gw_attribute *a = &spec->attributes[i].attribute;
        gw_buffer_printf(buffer, "%s%s%s:%s%s", i ? "," : "",
                         spec->attributes[i].starred ? "*" : "", a->name, a->type_name, a->options);
    }
    if (spec->user_data) gw_buffer_printf(buffer, ";%s", spec->user_data);
}
