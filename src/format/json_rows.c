#include "format/json_rows.h"

#include "base/number.h"
#include "base/text.h"
#include "format/json_envelope.h"
#include "format/parser.h"
#include "geo/geometry.h"
#include "geo/transform.h"

static bool is_kind(const gw_json *json, gw_json_kind kind)
{
    return json && json->kind == kind;
}

static gw_text type_of(const gw_json *object)
{
    const gw_json *type = gw_json_get(object, "type");
    return is_kind(type, GW_JSON_STRING) ? type->text : gw_text_of("");
}

bool gw_json_has_type(const gw_json *object, const char *type)
{
    return gw_text_equals(type_of(object), gw_text_of(type));
}

static bool is_geometry(const gw_json *json)
{
    if (!gw_json_get(json, "coordinates") && !gw_json_get(json, "geometries") && json->count > 1)
        return false;
    const gw_text name = type_of(json);
    for (gw_geometry_type type = GW_POINT; name.size && type <= GW_GEOMETRYCOLLECTION; type++)
        if (gw_text_is(name, gw_geometry_type_name(type))) return true;
    return false;
}

/* True if it has `member`, and nothing that GeoJSON would not have beside it. */
static bool has_only(const gw_json *object, const char *member)
{
    return gw_json_get(object, member) &&
           object->count == 1U + !!gw_json_get(object, "type") + !!gw_json_get(object, "bbox");
}

static gw_status add_cell(gw_json_rows *rows, uint32_t column, const gw_json *value, gw_error *err)
{
    if (!GW_RESERVE(rows->cells, rows->capacity, rows->count + 1)) return gw_fail_memory(err);
    gw_cell *cell = &rows->cells[rows->count++];
    *cell = (gw_cell){.text = value->text, .json = value, .column = column, .kind = GW_CELL_PLAIN};
    switch (value->kind) {
    case GW_JSON_NULL: cell->kind = GW_CELL_NULL; break;
    case GW_JSON_FALSE: cell->text = gw_text_of("false"); break;
    case GW_JSON_TRUE: cell->text = gw_text_of("true"); break;
    case GW_JSON_NUMBER: break;
    case GW_JSON_STRING: cell->kind = GW_CELL_STRING; break;
    default:
        cell->kind =
            column == GW_OWN_GEOMETRY || is_geometry(value) ? GW_CELL_GEOMETRY : GW_CELL_NESTED;
    }
    return GW_OK;
}

static bool opens(const gw_json_rows *rows, const gw_json *value, bool flatten)
{
    if (value->count == 0) return false;
    const gw_reader_options *options = &rows->options;
    const gw_text path = gw_buffer_text(&rows->path);
    for (size_t i = 0; i < options->path_count; i++) {
        const char *wanted = options->paths[i];
        if (strlen(wanted) >= path.size && memcmp(wanted, path.data, path.size) == 0 &&
            (wanted[path.size] == '.' || !wanted[path.size]))
            return wanted[path.size] == '.';
    }
    return flatten && value->kind == GW_JSON_OBJECT && !is_geometry(value);
}

/* Adds a cell for each member, named by its path with dots between the steps. */
static gw_status add_members(gw_json_rows *rows, const gw_json *parent, bool flatten, gw_error *err)
{
    gw_buffer *path = &rows->path;
    const size_t parent_size = path->size;
    gw_status status = GW_OK;
    int64_t index = 0;
    for (const gw_json *value = parent->first; value && status == GW_OK; value = value->next) {
        if (parent_size) gw_buffer_add_char(path, '.');
        if (parent->kind == GW_JSON_ARRAY) gw_buffer_add_integer(path, index++);
        gw_buffer_add(path, value->key.data, value->key.size);
        if (path->failed) return gw_fail_memory(err);
        uint32_t column;
        if (opens(rows, value, flatten)) {
            status = add_members(rows, value, flatten, err);
        } else if (!flatten || value->count || value->kind != GW_JSON_OBJECT) {
            status = gw_columns_add(rows->options.columns, gw_buffer_text(path), &column, err);
            if (status == GW_OK) status = add_cell(rows, column, value, err);
        }
        path->size = parent_size;
    }
    return status;
}

static const char *bbox_fault(const gw_json *object)
{
    const gw_json *bbox = gw_json_get(object, "bbox");
    if (!bbox || bbox->kind == GW_JSON_NULL) return NULL;
    bool sound = bbox->kind == GW_JSON_ARRAY && (bbox->count == 4 || bbox->count == 6);
    for (const gw_json *edge = bbox->first; edge; edge = edge->next)
        sound = sound && edge->kind == GW_JSON_NUMBER;
    return sound ? NULL : "'bbox' must be an array of 4 or 6 numbers";
}

static bool is_object_or_null(const gw_json *json)
{
    return is_kind(json, GW_JSON_OBJECT) || is_kind(json, GW_JSON_NULL);
}

static const char *feature_fault(const gw_json *feature)
{
    const gw_json *id = gw_json_get(feature, "id"), *geometry = gw_json_get(feature, "geometry");
    if (feature->kind != GW_JSON_OBJECT) return "each of the 'features' must be an object";
    if (!gw_json_has_type(feature, "Feature")) return "the 'type' of a feature must be \"Feature\"";
    if (!is_object_or_null(geometry)) return "a Feature needs a 'geometry': an object, or null";
    if (!is_object_or_null(gw_json_get(feature, "properties")))
        return "a Feature needs 'properties': an object, or null";
    if (id && id->kind != GW_JSON_STRING && id->kind != GW_JSON_NUMBER && id->kind != GW_JSON_NULL)
        return "the 'id' of a Feature must be a string or a number";
    return bbox_fault(feature);
}

gw_status gw_geojson_crs(const gw_json *object, gw_crs *crs, gw_error *err)
{
    const gw_json *member = gw_json_get(object, "crs");
    if (!member || member->kind == GW_JSON_NULL) return GW_OK;
    const gw_json *properties = gw_json_get(member, "properties");
    const gw_json *name = properties ? gw_json_get(properties, "name") : member;
    if (!name) name = gw_json_get(properties, "code");
    if (!name || name->text.size == 0)
        return gw_fail(err, GW_ERR_INVALID, "the 'crs' member names no EPSG code");
    return gw_crs_parse(name->text.data, crs, err);
}

gw_status gw_json_rows_read_crs(gw_json_rows *rows, const gw_json *object, gw_error *err)
{
    gw_file_layout *layout = rows->options.layout;
    gw_crs crs = {0};
    const gw_status status = gw_geojson_crs(object, &crs, err);
    if (status != GW_OK || !crs.name[0]) return status;
    if (layout->has_crs && !gw_crs_equals(&crs, &layout->crs))
        return gw_fail(err, GW_ERR_INVALID, "the 'crs' is %s here, but was %s before", crs.name,
                       layout->crs.name);
    layout->crs = crs;
    layout->has_crs = true;
    return GW_OK;
}

static gw_status add_shared(gw_json_rows *rows, const gw_json *record, gw_error *err)
{
    gw_status status = GW_OK;
    for (size_t i = 0; status == GW_OK && i < rows->options.path_count; i++) {
        const char *path = rows->options.paths[i];
        const gw_json *value = gw_json_follow(rows->envelope, path);
        if (!value || value->kind >= GW_JSON_ARRAY || gw_json_follow(record, path)) continue;
        uint32_t column;
        status = gw_columns_add(rows->options.columns, gw_text_of(path), &column, err);
        if (status == GW_OK) status = add_cell(rows, column, value, err);
    }
    return status;
}

/* Passes on the cells gathered so far, unless `status` says that gathering them failed. */
static gw_status pass_on(gw_json_rows *rows, gw_row *row, gw_status status, gw_error *err)
{
    if (!GW_RESERVE(rows->cells, rows->capacity, 1)) return gw_fail_memory(err);
    row->cells = rows->cells;
    row->count = rows->count;
    rows->count = 0;
    if (status != GW_OK) return gw_at_line(status, row->line, err);
    if (row->detail && !row->fault) row->fault = "invalid GeoJSON";
    return rows->options.on_row(row, rows->options.ctx, err);
}

gw_status gw_json_rows_add_feature(gw_json_rows *rows, const gw_json *feature, uint64_t line,
                                   gw_error *err)
{
    gw_row row = {.line = line, .json = feature, .detail = feature_fault(feature)};
    if (row.detail) return pass_on(rows, &row, GW_OK, err);
    const gw_json *id = gw_json_get(feature, "id");
    row.literal = is_kind(id, GW_JSON_STRING);
    gw_status status = gw_json_rows_read_crs(rows, feature, err);
    if (status == GW_OK && id && id->kind != GW_JSON_NULL)
        status = add_cell(rows, GW_OWN_ID, id, err);
    if (status == GW_OK)
        status = add_cell(rows, GW_OWN_GEOMETRY, gw_json_get(feature, "geometry"), err);
    if (status == GW_OK) status = add_members(rows, gw_json_get(feature, "properties"), false, err);
    return pass_on(rows, &row, status, err);
}

gw_status gw_json_rows_add_collection(gw_json_rows *rows, const gw_json *collection, uint64_t line,
                                      gw_error *err)
{
    const gw_json *features = gw_json_get(collection, "features");
    const char *fault = bbox_fault(collection);
    if (!is_kind(features, GW_JSON_ARRAY)) fault = "a FeatureCollection needs 'features': an array";
    if (!gw_json_has_type(collection, "FeatureCollection"))
        fault = "the 'type' of a collection of features must be \"FeatureCollection\"";
    if (fault) return gw_fail_line(line, err, "invalid GeoJSON: %s", fault);
    gw_status status = gw_at_line(gw_json_rows_read_crs(rows, collection, err), line, err);
    for (const gw_json *item = features->first; item && status == GW_OK; item = item->next)
        status = gw_json_rows_add_feature(rows, item, line, err);
    return status;
}

gw_status gw_json_rows_add(gw_json_rows *rows, const gw_json *value, uint64_t line, gw_error *err)
{
    const gw_text type = type_of(value);
    if (gw_text_is(type, "FeatureCollection") || has_only(value, "features"))
        return gw_json_rows_add_collection(rows, value, line, err);
    if (gw_text_equals(type, gw_text_of("Feature")) ||
        (gw_json_get(value, "geometry") && gw_json_get(value, "properties")))
        return gw_json_rows_add_feature(rows, value, line, err);

    gw_row row = {.line = line, .json = value};
    gw_status status = GW_OK;
    if (value->kind != GW_JSON_OBJECT) {
        row.fault = "not a JSON object";
        row.detail = "each row must be an object, as in {\"lon\": 4.9, \"lat\": 52.4}";
    } else if (has_only(value, "coordinates") ||
               (is_geometry(value) &&
                value->count <= 2U + !!gw_json_get(value, "bbox") + !!gw_json_get(value, "crs"))) {
        status = gw_json_rows_read_crs(rows, value, err);
        if (status == GW_OK) status = add_cell(rows, GW_OWN_GEOMETRY, value, err);
    } else {
        status = add_members(rows, value, true, err);
        if (status == GW_OK && rows->envelope) status = add_shared(rows, value, err);
    }
    return pass_on(rows, &row, status, err);
}
