/* GeoJSON (RFC 7946), as a collection or as lines. */
#include "format/output.h"

#include "base/arena.h"
#include "base/basis.h"
#include "base/json.h"
#include "feature/value_text.h"
#include "geo/geojson.h"

static void make_labels(gw_output *output)
{
    gw_buffer *label = &output->cells;
    for (size_t i = 0; i < output->column_count && !label->failed; i++) {
        gw_output_column *column = &output->columns[i];
        label->size = 0;
        gw_json_add_string(label, gw_text_of(column->name));
        gw_buffer_add_char(label, ':');
        const char *kept = gw_arena_copy(output->arena, label->data, label->size);
        if (kept) column->label = (gw_text){kept, label->size};
        label->failed |= !kept;
    }
}

/* RFC 7946 knows WGS 84 only; GDAL and QGIS still read this member of the 2008 format. */
static void add_crs(gw_output *output)
{
    const char *name = output->crs.name, *code = strchr(name, ':');
    if (strcmp(name, "EPSG:4326") == 0) return;
    gw_buffer_printf(&output->text,
                     ",\"crs\":{\"type\":\"name\",\"properties\":{\"name\":\"%s%s\"}}",
                     code ? "urn:ogc:def:crs:EPSG:" : "", code ? code : name);
}

/* Ends the object that the caller began. */
static void add_feature_members(const gw_output *output, gw_buffer *text)
{
    const size_t first = output->column_count > 0 && output->columns[0].value == &output->id;
    const bool has_geometry = output->geometry && output->geometry->kind == GW_GEOMETRY;
    gw_json_open_feature(text, first ? output->id.text : (gw_text){0},
                         has_geometry ? &output->geometry->geometry : NULL);
    for (size_t i = first; i < output->column_count; i++) {
        const gw_output_column *column = &output->columns[i];
        if (i > first) gw_buffer_add_char(text, ',');
        gw_buffer_add(text, column->label.data, column->label.size);
        gw_json_add_value(text, column->value);
    }
    gw_buffer_add_string(text, "}}");
}

void gw_geojson_add_row(const gw_output *output, gw_buffer *text)
{
    gw_buffer_add_string(text, "{\"type\":\"Feature\"");
    add_feature_members(output, text);
}

static void begin_collection(gw_output *output)
{
    make_labels(output);
    gw_buffer_add_string(&output->text, "{\"type\":\"FeatureCollection\"");
    add_crs(output);
    gw_buffer_add_string(&output->text, ",\"features\":[");
}

static void add_to_collection(gw_output *output)
{
    if (output->rows > 0) gw_buffer_add_char(&output->text, ',');
    gw_buffer_add_char(&output->text, '\n');
    gw_geojson_add_row(output, &output->text);
}

static void end_collection(gw_output *output)
{
    gw_buffer_add_string(&output->text, "\n]");
    if (output->basis) gw_json_add_basis(&output->text, output->basis);
    gw_buffer_add_string(&output->text, "}\n");
}

static void add_line(gw_output *output)
{
    gw_buffer *text = &output->text;
    gw_buffer_add_string(text, "{\"type\":\"Feature\"");
    if (output->event) {
        gw_json_add_after(text, ",\"event\":", output->event);
        gw_json_add_after(text, ",\"typeName\":", output->schema->name);
    }
    add_crs(output);
    if (output->basis) gw_json_add_basis(text, output->basis);
    if (output->has_feature)
        add_feature_members(output, text);
    else
        gw_buffer_add_string(text, ",\"geometry\":null,\"properties\":null}");
    gw_buffer_add_char(text, '\n');
}

const gw_output_writer gw_geojson_output = {
    .name = "geojson", .begin = begin_collection, .row = add_to_collection, .end = end_collection};

const gw_output_writer gw_geojsonl_output = {
    .name = "geojsonl", .begin = make_labels, .row = add_line};
