#include "format/parquet_fields.h"

#include "base/arena.h"
#include "base/text.h"
#include "base/time.h"
#include "feature/value_text.h"
#include "geo/transform.h"

static bool is_text(const gw_json *json, const char *text)
{
    return json && gw_text_equals(json->text, gw_text_of(text));
}

/* Moves past the leaves of a field, and returns the type of the last. It may have none. */
static const carquet_logical_type_t *pass_leaves(gw_parquet_fields *fields,
                                                 const struct ArrowSchema *field)
{
    const carquet_schema_t *schema = carquet_reader_schema(fields->file);
    for (int64_t i = 0; i < field->n_children; i++)
        pass_leaves(fields, field->children[i]);
    while (!field->n_children && ++fields->element < carquet_schema_num_elements(schema)) {
        const carquet_schema_node_t *node = carquet_schema_get_element(schema, fields->element);
        if (carquet_schema_node_is_leaf(node)) return carquet_schema_node_logical_type(node);
    }
    return NULL;
}

/* The boxes that only help to search a file, and the numbers that pandas gave its rows. */
static bool is_index(const gw_parquet_fields *fields, const struct ArrowSchema *field)
{
    const gw_json *columns = gw_json_get(fields->geo, "columns");
    for (const gw_json *each = columns ? columns->first : NULL; each; each = each->next) {
        const gw_json *xmin =
            gw_json_get(gw_json_get(gw_json_get(each, "covering"), "bbox"), "xmin");
        if (xmin && is_text(xmin->first, field->name)) return true;
    }
    return strcmp(field->name, "__index_level_0__") == 0 && strcmp(field->format, "l") == 0;
}

/* Writes what the file says of the system as GeoArrow's metadata would, unless it has that. */
static gw_status find_crs(gw_parquet_fields *fields, gw_parquet_field *field,
                          const gw_json *described, const char *of_type, gw_error *err)
{
    GW_SCOPED(gw_buffer_free) gw_buffer json = {0};
    const gw_json *crs = gw_json_get(described, "crs");
    if (crs) {
        gw_json_add(&json, described);
    } else if (described || of_type) {
        const bool is_code = !described && strncmp(of_type, "srid:", 5) == 0;
        gw_buffer_add_string(&json, "{\"crs\":");
        gw_json_add_string(&json, gw_text_of(described || !*of_type ? "EPSG:4326"
                                             : is_code              ? of_type + 5
                                                                    : of_type));
        gw_buffer_add_char(&json, '}');
    }
    if (json.failed) return gw_fail_memory(err);
    gw_arrow_column column = field->source;
    if (json.size) column.geo_metadata = gw_buffer_text(&json);
    /* To others null is unknown, which mostly means that nobody named the degrees. */
    if (fields->is_result && crs && crs->kind == GW_JSON_NULL)
        return gw_crs_parse("local", &field->crs, err);
    return gw_arrow_column_crs(&column, fields->arena, &field->crs, err);
}

static bool is_named_as_wkb(const char *name)
{
    static const char *const names[] = {"geometry", "geom", "wkb", "wkb_geometry", "the_geom"};
    for (size_t i = 0; i < GW_COUNT_OF(names); i++)
        if (gw_text_is(gw_text_of(name), names[i])) return true;
    return false;
}

static gw_status take_geometry(gw_parquet_fields *fields, gw_parquet_field *field,
                               const gw_json *described, const carquet_logical_type_t *type,
                               gw_error *err)
{
    gw_arrow_column *source = &field->source;
    const char *of_type = !type                                   ? NULL
                          : type->id == CARQUET_LOGICAL_GEOMETRY  ? type->params.geometry.crs
                          : type->id == CARQUET_LOGICAL_GEOGRAPHY ? type->params.geography.crs
                                                                  : NULL;
    const bool is_wkb = source->kind == GW_BYTES;
    if (source->kind != GW_GEOMETRY) {
        if (!described && !(is_wkb && (of_type || is_named_as_wkb(source->name)))) return GW_OK;
        const bool is_point = source->layout == GW_LAYOUT_STRUCT && source->child_count == 2 &&
                              source->children[0].kind == GW_DOUBLE &&
                              source->children[1].kind == GW_DOUBLE;
        if (!is_wkb && !is_point)
            return gw_fail(err, GW_ERR_INVALID,
                           "its geometries cannot be read: encode them as WKB");
        source->item_kind = source->kind;
        source->kind = GW_GEOMETRY;
    }
    return fields->options->ignores_crs ? GW_OK : find_crs(fields, field, described, of_type, err);
}

static gw_status name_field(gw_parquet_fields *fields, gw_parquet_field *field, gw_attribute type,
                            gw_error *err)
{
    const gw_reader_options *options = fields->options;
    const gw_text name = gw_buffer_text(&fields->path);
    if (!gw_utf8_valid(name) || !name.size)
        return gw_fail(err, GW_ERR_INVALID, "its name is empty, or not UTF-8");
    if (!fields->count && type.kind == GW_STRING &&
        (gw_text_equals(name, gw_text_of("fid")) || gw_text_equals(name, gw_text_of("_fid")))) {
        fields->is_result = true;
        return GW_OK;
    }
    const gw_status status = gw_columns_add(options->columns, name, &field->column, err);
    if (status != GW_OK) return status;
    for (size_t i = 0; i < fields->count; i++)
        if (fields->items[i].column == field->column)
            return gw_fail(err, GW_ERR_INVALID, "two columns have this name");
    gw_columns_declare(options->columns, field->column, type);
    gw_file_layout *layout = options->layout;
    const gw_json *primary = gw_json_get(fields->geo, "primary_column");
    if (type.kind != GW_GEOMETRY ||
        (primary ? !is_text(primary, field->source.name) : layout->has_crs))
        return GW_OK;
    options->columns->declared[field->column].is_position = field->crs.name[0] || primary;
    layout->crs = field->crs;
    layout->has_crs = field->crs.name[0];
    return GW_OK;
}

static gw_status add_field(gw_parquet_fields *fields, const struct ArrowSchema *schema,
                           gw_parquet_field field, const gw_json *described, gw_error *err)
{
    const carquet_logical_type_t *logical = pass_leaves(fields, schema);
    gw_arrow_column *source = &field.source;
    gw_error why;
    gw_status status = gw_arrow_column_open(schema, fields->arena, source, &why);
    /* What no list or map can hold is kept as JSON. */
    const bool is_json = status == GW_ERR_INVALID;
    if (is_json) status = gw_arrow_column_open_nested(schema, fields->arena, source, &why);
    if (status == GW_OK && logical && logical->id == CARQUET_LOGICAL_INTERVAL)
        status =
            gw_fail(&why, GW_ERR_INVALID, "no attribute holds an interval: convert it to seconds");
    if (status == GW_ERR_INVALID && !described) {
        if (!fields->has_told)
            gw_notify(&fields->options->notifier, "Left out '%.*s' of %s: %s.",
                      GW_QUOTED(gw_buffer_text(&fields->path)), fields->options->name, why.message);
        return GW_OK;
    }
    if (status != GW_OK) return gw_error_copy(err, &why);
    if (logical && logical->id == CARQUET_LOGICAL_UUID && source->layout == GW_LAYOUT_FIXED &&
        source->width == 16)
        source->kind = GW_UUID;
    const char *format = schema->format;
    field.is_day = strncmp(format, "td", 2) == 0;
    field.lacks_zone = strncmp(format, "ts", 2) == 0 && strlen(format) == strlen("tsu:");
    status = take_geometry(fields, &field, described, logical, err);
    const gw_attribute type = {.kind = is_json ? GW_STRING : source->kind,
                               .key_kind = source->key_kind,
                               .item_kind = source->item_kind};
    if (status == GW_OK) status = name_field(fields, &field, type, err);
    if (status == GW_ERR_INVALID)
        gw_error_prefix(err, "column '%.*s'", GW_QUOTED(gw_buffer_text(&fields->path)));
    if (status != GW_OK) return status;
    if (!GW_RESERVE(fields->items, fields->capacity, fields->count + 1)) return gw_fail_memory(err);
    fields->items[fields->count++] = field;
    return GW_OK;
}

/* To Parquet, a duration or a period is a bare number. */
static void restore(struct ArrowSchema *field, const struct ArrowSchema *stored)
{
    field->metadata = stored->metadata;
    if (strcmp(field->format, "l") == 0 && strncmp(stored->format, "tD", 2) == 0)
        field->format = stored->format;
}

/* The members of a struct become columns such as `vehicle.id`, as those of JSON do. */
static gw_status add_members(gw_parquet_fields *fields, const struct ArrowSchema *parent,
                             gw_parquet_field field, gw_error *err)
{
    gw_buffer *path = &fields->path;
    const size_t parent_size = path->size;
    const bool is_top = field.depth++ == 0;
    gw_status status = GW_OK;
    for (int64_t i = 0; status == GW_OK && i < parent->n_children; i++) {
        struct ArrowSchema copy = *parent->children[i], *member = &copy;
        if (is_top && i < fields->stored->n_children) restore(member, fields->stored->children[i]);
        if (!member->name) return gw_fail(err, GW_ERR_INVALID, "a column has no name");
        field.steps[field.depth - 1] = i;
        path->size = parent_size;
        gw_buffer_printf(path, "%s%s", is_top ? "" : ".", member->name);
        const gw_json *described =
            is_top ? gw_json_get(gw_json_get(fields->geo, "columns"), member->name) : NULL;
        if (path->failed)
            status = gw_fail_memory(err);
        else if (is_top && is_index(fields, member))
            pass_leaves(fields, member);
        else if (strcmp(member->format, "+s") == 0 && !described &&
                 field.depth < GW_MAX_STRUCT_DEPTH)
            status = add_members(fields, member, field, err);
        else
            status = add_field(fields, member, field, described, err);
    }
    return status;
}

gw_status gw_parquet_fields_read(gw_parquet_fields *fields, const struct ArrowSchema *schema,
                                 gw_error *err)
{
    gw_arena_reset(fields->arena);
    fields->count = fields->path.size = 0;
    fields->element = 0;
    const char *text = carquet_reader_find_metadata(fields->file, "geo");
    gw_json *geo = NULL;
    gw_status status = text ? gw_json_parse(gw_text_of(text), fields->arena, &geo, err) : GW_OK;
    if (status == GW_ERR_INVALID) gw_error_prefix(err, "its GeoParquet metadata");
    fields->geo = geo;
    if (status == GW_OK) status = add_members(fields, schema, (gw_parquet_field){0}, err);
    fields->has_told = true;
    return status;
}

/* A time that has no zone is written with none, so that the user's applies. */
static gw_status add_time(const gw_parquet_field *field, const gw_value *value, gw_buffer *text,
                          gw_error *err)
{
    char time[GW_TIME_TEXT_SIZE];
    const gw_text whole = gw_text_of(gw_time_format(value->time_ms, time));
    int64_t again;
    if (!gw_time_parse_iso(whole, &again) || again != value->time_ms)
        return gw_fail(err, GW_ERR_INVALID, "the time is outside the years 0001 to 9999");
    gw_buffer_add(text, time,
                  field->is_day ? strlen("2020-06-13") : whole.size - field->lacks_zone);
    return GW_OK;
}

/* Each states its system, as a file's columns may differ in that. */
static gw_status add_geometry(const gw_parquet_field *field, gw_value *value, gw_arena *arena,
                              gw_buffer *text, gw_error *err)
{
    const gw_crs *crs = &field->crs;
    const gw_status status = gw_geometry_take_crs(&value->geometry, arena, &crs, err);
    const char *code = strchr(crs->name, ':');
    if (code) gw_buffer_printf(text, "SRID=%s;", code + 1);
    if (status == GW_OK) gw_buffer_add_value(text, value);
    return status;
}

gw_status gw_parquet_field_text(const gw_parquet_field *field, const struct ArrowArray *rows,
                                int64_t row, gw_arena *arena, gw_buffer *text, gw_cell_kind *kind,
                                gw_error *err)
{
    *kind = GW_CELL_NULL;
    const struct ArrowArray *array = rows;
    for (int i = 0; i < field->depth; i++) {
        const uint8_t *validity = array->n_buffers ? array->buffers[0] : NULL;
        row += array->offset;
        if (validity && !(validity[row / 8] >> row % 8 & 1)) return GW_OK;
        if (field->steps[i] >= array->n_children || row >= array->children[field->steps[i]]->length)
            return gw_fail(err, GW_ERR_INVALID, "the column ends too soon");
        array = array->children[field->steps[i]];
    }
    gw_value value;
    gw_status status = gw_arrow_column_read(&field->source, array, row, arena, &value, err);
    if (status != GW_OK || value.kind == GW_NULL) return status;
    const size_t start = text->size;
    if (value.kind == GW_DATE)
        status = add_time(field, &value, text, err);
    else if (value.kind == GW_GEOMETRY)
        status = add_geometry(field, &value, arena, text, err);
    else
        gw_buffer_add_value(text, &value);
    if (status == GW_OK && (value.kind == GW_STRING || value.kind >= GW_LIST) &&
        !gw_utf8_valid((gw_text){gw_buffer_text(text).data + start, text->size - start}))
        status = gw_fail(err, GW_ERR_INVALID, "the text is not UTF-8");
    const bool is_string = value.kind == GW_STRING && field->source.layout != GW_LAYOUT_TIME;
    if (status == GW_OK) *kind = is_string ? GW_CELL_STRING : GW_CELL_PLAIN;
    return status;
}
