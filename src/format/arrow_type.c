/* What an Arrow type means as an attribute. */
#include "format/arrow_column.h"

#include "base/arena.h"
#include "base/json.h"
#include "base/text.h"

#include <stdlib.h>

enum { MAX_DEPTH = 16, DAY_MS = 86400000 };

static const struct {
    const char *format; /* One that ends in a colon has parameters. */
    gw_kind kind;
    gw_arrow_layout layout;
    int width, times, over;
} formats[] = {
    {"n", GW_NULL, GW_LAYOUT_NULL, 0, 0, 0},
    {"b", GW_BOOLEAN, GW_LAYOUT_BITS, 0, 0, 0},
    {"c", GW_INTEGER, GW_LAYOUT_SIGNED, 1, 0, 0},
    {"C", GW_INTEGER, GW_LAYOUT_UNSIGNED, 1, 0, 0},
    {"s", GW_INTEGER, GW_LAYOUT_SIGNED, 2, 0, 0},
    {"S", GW_INTEGER, GW_LAYOUT_UNSIGNED, 2, 0, 0},
    {"i", GW_INTEGER, GW_LAYOUT_SIGNED, 4, 0, 0},
    {"I", GW_LONG, GW_LAYOUT_UNSIGNED, 4, 0, 0},
    {"l", GW_LONG, GW_LAYOUT_SIGNED, 8, 0, 0},
    {"L", GW_LONG, GW_LAYOUT_UNSIGNED, 8, 0, 0},
    {"f", GW_FLOAT, GW_LAYOUT_REAL, 4, 0, 0},
    {"g", GW_DOUBLE, GW_LAYOUT_REAL, 8, 0, 0},
    {"d:", GW_DOUBLE, GW_LAYOUT_DECIMAL, 16, 0, 0},
    {"tdD", GW_DATE, GW_LAYOUT_TIME, 4, DAY_MS, 1},
    {"tdm", GW_DATE, GW_LAYOUT_TIME, 8, 1, 1},
    {"tss:", GW_DATE, GW_LAYOUT_TIME, 8, 1000, 1},
    {"tsm:", GW_DATE, GW_LAYOUT_TIME, 8, 1, 1},
    {"tsu:", GW_DATE, GW_LAYOUT_TIME, 8, 1, 1000},
    {"tsn:", GW_DATE, GW_LAYOUT_TIME, 8, 1, 1000000},
    {"u", GW_STRING, GW_LAYOUT_OFFSETS, 4, 0, 0},
    {"U", GW_STRING, GW_LAYOUT_OFFSETS, 8, 0, 0},
    {"vu", GW_STRING, GW_LAYOUT_VIEWS, 0, 0, 0},
    {"z", GW_BYTES, GW_LAYOUT_OFFSETS, 4, 0, 0},
    {"Z", GW_BYTES, GW_LAYOUT_OFFSETS, 8, 0, 0},
    {"vz", GW_BYTES, GW_LAYOUT_VIEWS, 0, 0, 0},
    {"w:", GW_BYTES, GW_LAYOUT_FIXED, 0, 0, 0},
    {"+l", GW_LIST, GW_LAYOUT_LIST, 4, 0, 0},
    {"+L", GW_LIST, GW_LAYOUT_LIST, 8, 0, 0},
    {"+w:", GW_LIST, GW_LAYOUT_FIXED_LIST, 0, 0, 0},
    {"+m", GW_MAP, GW_LAYOUT_LIST, 4, 0, 0},
    {"tDs", GW_DOUBLE, GW_LAYOUT_TIME, 8, 1000, 1},
    {"tDm", GW_DOUBLE, GW_LAYOUT_TIME, 8, 1, 1},
    {"tDu", GW_DOUBLE, GW_LAYOUT_TIME, 8, 1, 1000},
    {"tDn", GW_DOUBLE, GW_LAYOUT_TIME, 8, 1, 1000000},
    {"tts", GW_STRING, GW_LAYOUT_TIME, 4, 1000, 1},
    {"ttm", GW_STRING, GW_LAYOUT_TIME, 4, 1, 1},
    {"ttu", GW_STRING, GW_LAYOUT_TIME, 8, 1, 1000},
    {"ttn", GW_STRING, GW_LAYOUT_TIME, 8, 1, 1000000},
    {"+s", GW_MAP, GW_LAYOUT_STRUCT, 0, 0, 0},
};

static gw_text take_counted(const char **at)
{
    int32_t size;
    memcpy(&size, *at, sizeof size);
    const gw_text text = {*at + sizeof size, (size_t)size};
    *at = text.data + size;
    return text;
}

static gw_text metadata_value(const struct ArrowSchema *schema, const char *key)
{
    int32_t count = 0;
    if (schema->metadata) memcpy(&count, schema->metadata, sizeof count);
    for (const char *at = count ? schema->metadata + sizeof count : NULL; count-- > 0;) {
        const gw_text found = take_counted(&at), value = take_counted(&at);
        if (gw_text_equals(found, gw_text_of(key))) return value;
    }
    return gw_text_of("");
}

static gw_status read_format(const char *format, gw_arrow_column *column, gw_error *err)
{
    const size_t name_size = strcspn(format, ":") + 1;
    for (size_t i = 0; i < GW_COUNT_OF(formats); i++) {
        if (strncmp(format, formats[i].format, name_size) != 0) continue;
        column->kind = formats[i].kind;
        column->layout = formats[i].layout;
        column->width = formats[i].width;
        column->times = formats[i].times;
        column->over = formats[i].over;
        if (column->layout == GW_LAYOUT_FIXED || column->layout == GW_LAYOUT_FIXED_LIST)
            column->width = (int)strtol(format + name_size, NULL, 10);
        if (column->layout != GW_LAYOUT_DECIMAL) return GW_OK;
        char *end;
        const long precision = strtol(format + name_size, &end, 10);
        column->scale = (int)strtol(end + 1, &end, 10);
        if (*end) column->width = (int)strtol(end + 1, NULL, 10) / 8;
        /* Whole numbers beyond 15 digits would not survive as doubles. */
        if (column->scale == 0 && precision > 0) column->kind = GW_LONG;
        if (column->width <= 16) return GW_OK;
    }
    return gw_fail(err, GW_ERR_INVALID,
                   "no attribute holds its Arrow type ('%.20s'): convert it to a number or text",
                   format);
}

/* A struct is a map from its fields' names, which is how a column of dictionaries arrives. */
static gw_status find_item_kinds(gw_arrow_column *column, gw_error *err)
{
    const gw_arrow_column *items = column->children;
    size_t count = column->child_count;
    column->key_kind = GW_STRING;
    if (column->kind == GW_MAP && column->layout == GW_LAYOUT_LIST) {
        column->key_kind = items->children[0].kind;
        items = &items->children[1];
    }
    for (; count > 0; count--, items++) {
        if (items->kind >= GW_LIST || column->key_kind >= GW_LIST)
            return gw_fail(err, GW_ERR_INVALID, "a list or map cannot hold another, or a geometry");
        if (items->kind && column->item_kind && items->kind != column->item_kind)
            return gw_fail(err, GW_ERR_INVALID,
                           "its fields differ in type: give each a column of its own");
        if (items->kind) column->item_kind = items->kind;
    }
    if (!column->item_kind) column->item_kind = GW_STRING;
    return GW_OK;
}

static gw_status apply_extension(const struct ArrowSchema *schema, gw_arrow_column *column,
                                 gw_error *err)
{
    static const char geoarrow[] = "geoarrow.";
    const gw_text name = metadata_value(schema, "ARROW:extension:name");
    /* Its numbers count months or days, and would pass for plain ones. */
    if (gw_text_is(name, "pandas.period"))
        return gw_fail(err, GW_ERR_INVALID,
                       "no attribute holds a period: convert it to a time or text");
    if (gw_text_is(name, "arrow.uuid") && column->layout == GW_LAYOUT_FIXED && column->width == 16)
        column->kind = GW_UUID;
    if (name.size < strlen(geoarrow) || memcmp(name.data, geoarrow, strlen(geoarrow)) != 0)
        return GW_OK;
    const bool is_encoded = column->kind == GW_STRING || column->kind == GW_BYTES;
    const bool is_flat_point =
        gw_text_is(name, "geoarrow.point") && column->child_count &&
        column->children->kind == GW_DOUBLE &&
        (column->layout == GW_LAYOUT_STRUCT ? (int)column->child_count : column->width) == 2;
    if (!is_encoded && !is_flat_point)
        return gw_fail(err, GW_ERR_INVALID, "this %.*s cannot be read: encode it as WKB",
                       GW_QUOTED(name));
    column->item_kind = column->kind;
    column->kind = GW_GEOMETRY;
    column->geo_metadata = metadata_value(schema, "ARROW:extension:metadata");
    return GW_OK;
}

static gw_status open_column(const struct ArrowSchema *schema, int depth, gw_arena *arena,
                             gw_arrow_column *column, gw_error *err)
{
    *column = (gw_arrow_column){.name = schema->name ? schema->name : "",
                                .child_count = (size_t)schema->n_children};
    if (depth > MAX_DEPTH) return gw_fail(err, GW_ERR_INVALID, "its type is nested too deeply");
    gw_status status = read_format(schema->format, column, err);
    if (status != GW_OK) return status;
    column->children = gw_arena_alloc(arena, (column->child_count + 1) * sizeof *column);
    if (!column->children) return gw_fail_memory(err);
    for (size_t i = 0; status == GW_OK && i < column->child_count; i++)
        status = open_column(schema->children[i], depth + 1, arena, &column->children[i], err);
    if (status == GW_OK && schema->dictionary) {
        column->dictionary = column->children;
        status = open_column(schema->dictionary, depth + 1, arena, column->dictionary, err);
        column->kind = column->dictionary->kind;
    }
    return status == GW_OK ? apply_extension(schema, column, err) : status;
}

gw_status gw_arrow_column_open_nested(const struct ArrowSchema *schema, gw_arena *arena,
                                      gw_arrow_column *column, gw_error *err)
{
    return open_column(schema, 1, arena, column, err);
}

gw_status gw_arrow_column_open(const struct ArrowSchema *schema, gw_arena *arena,
                               gw_arrow_column *column, gw_error *err)
{
    const gw_status status = open_column(schema, 1, arena, column, err);
    if (status != GW_OK || (column->kind != GW_LIST && column->kind != GW_MAP)) return status;
    return column->dictionary ? gw_fail(err, GW_ERR_INVALID, "a category cannot be a list or a map")
                              : find_item_kinds(column, err);
}

gw_status gw_arrow_column_crs(const gw_arrow_column *column, gw_arena *arena, gw_crs *crs,
                              gw_error *err)
{
    gw_json *metadata = NULL;
    const gw_status status = column->geo_metadata.size
                                 ? gw_json_parse(column->geo_metadata, arena, &metadata, err)
                                 : GW_OK;
    const gw_json *given = gw_json_get(metadata, "crs");
    if (status != GW_OK || !given || given->kind == GW_JSON_NULL) return status;
    if (given->kind == GW_JSON_STRING && given->text.data[0] != '{')
        return gw_crs_parse(given->text.data, crs, err);
    gw_json *projjson = NULL;
    if (given->kind == GW_JSON_STRING &&
        gw_json_parse(given->text, arena, &projjson, NULL) == GW_OK)
        given = projjson;
    const gw_json *id = gw_json_get(given, "id");
    const gw_json *authority = gw_json_get(id, "authority"), *code = gw_json_get(id, "code");
    if (!authority || !code)
        return gw_fail(err, GW_ERR_INVALID,
                       "its CRS has no EPSG code: reproject it, or give the code as `crs`");
    char name[64];
    snprintf(name, sizeof name, "%.*s:%.*s", (int)authority->text.size, authority->text.data,
             (int)code->text.size, code->text.data);
    return gw_crs_parse(name, crs, err);
}
