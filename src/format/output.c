#include "format/output.h"

#include "base/arena.h"
#include "base/files.h"
#include "base/text.h"
#include "feature/feature.h"
#include "feature/schema.h"
#include "geo/transform.h"

#include <math.h>
#include <stdlib.h>

gw_status gw_file_sink(gw_text piece, void *file, gw_error *err)
{
    if (fwrite(piece.data, 1, piece.size, file) == piece.size && fflush(file) == 0) return GW_OK;
    return gw_fail_errno(err, "write", "the output");
}

static void add_column(gw_output *output, const char *name, gw_kind kind, gw_value *value)
{
    output->columns[output->column_count++] =
        (gw_output_column){.name = name, .kind = kind, .value = value};
}

static void add_attribute(gw_output *output, size_t index)
{
    const gw_attribute *attribute = &output->schema->attributes[index];
    if (&output->values[index] != output->geometry)
        add_column(output, attribute->name, attribute->kind, &output->values[index]);
    if (output->value_count <= index) output->value_count = index + 1;
}

int gw_output_attribute_of(const gw_output *output, size_t column)
{
    const uintptr_t index =
        ((uintptr_t)output->columns[column].value - (uintptr_t)output->values) / sizeof(gw_value);
    return index < output->value_count ? (int)index : -1;
}

const char *gw_output_unused_name(gw_output *output, const char *wanted)
{
    return gw_arena_string(output->arena,
                           gw_schema_unused_name(output->schema, wanted, false).text);
}

/* Columns that are no attributes. One has no name if it is not wanted, or has its place. */
enum { EXTRA_COLUMNS = 3, LOG_TIME_COLUMN = 2 };

/* With `name` NULL, places all that are left. */
static bool place_extras(gw_output *output, gw_output_column *extras, const char *name)
{
    const size_t before = output->column_count;
    for (gw_output_column *extra = extras; extra < extras + EXTRA_COLUMNS; extra++) {
        if (!extra->name || (name && strcmp(name, extra->name) != 0)) continue;
        output->columns[output->column_count++] = *extra;
        extra->name = NULL;
    }
    return output->column_count > before;
}

static gw_status add_named_columns(gw_output *output, const char *names, gw_output_column *extras,
                                   gw_error *err)
{
    bool *taken = gw_arena_alloc(output->arena, output->schema->attribute_count * sizeof *taken);
    if (!taken) return gw_fail_memory(err);
    for (bool more = true; more;) {
        const size_t size = strcspn(names, ",");
        const gw_text trimmed = gw_text_trim((gw_text){names, size});
        const char *name = gw_arena_copy(output->arena, trimmed.data, trimmed.size);
        if (!name) return gw_fail_memory(err);
        more = names[size] != 0;
        names += size + 1;
        if (place_extras(output, extras, name)) continue;
        if (strcmp(name, "fid") != 0 || gw_schema_index(output->schema, name) >= 0) {
            int index;
            const gw_status status = gw_schema_find(output->schema, name, &index, err);
            if (status != GW_OK) return status;
            if (taken[index])
                return gw_fail(err, GW_ERR_INVALID, "the column %s is named twice", name);
            taken[index] = true;
            add_attribute(output, (size_t)index);
        }
    }
    return GW_OK;
}

static gw_status choose_columns(gw_output *output, const gw_output_options *options, gw_error *err)
{
    const gw_schema *schema = output->schema;
    const size_t count = schema->attribute_count;
    output->values = gw_arena_alloc(output->arena, count * sizeof *output->values);
    output->columns =
        gw_arena_alloc(output->arena, (1 + count + EXTRA_COLUMNS) * sizeof *output->columns);
    const char *time = options->with_time ? gw_output_unused_name(output, "time") : NULL;
    const char *distance =
        options->with_distance ? gw_output_unused_name(output, "distance") : NULL;
    gw_output_column extras[EXTRA_COLUMNS] = {
        {.name = time, .kind = GW_DATE, .value = &output->time},
        {.name = distance, .kind = GW_DOUBLE, .value = &output->distance},
        {.name = options->with_time || options->with_log_time ? GW_LOG_TIME_ATTRIBUTE : NULL,
         .kind = GW_DATE,
         .value = &output->log_time}};
    if (!output->values || !output->columns || (options->with_time && !time) ||
        (options->with_distance && !distance))
        return gw_fail_memory(err);

    if (!options->without_id) add_column(output, "fid", GW_STRING, &output->id);
    if ((options->format == GW_OUTPUT_GEOJSON || options->format == GW_OUTPUT_GEOJSONL) &&
        schema->geometry_index >= 0) {
        output->geometry = &output->values[schema->geometry_index];
        add_attribute(output, (size_t)schema->geometry_index);
    }
    for (size_t i = 0; !options->columns && i < count; i++)
        add_attribute(output, i);
    const gw_status status =
        options->columns ? add_named_columns(output, options->columns, extras, err) : GW_OK;
    if (!options->with_log_time) extras[LOG_TIME_COLUMN].name = NULL;
    place_extras(output, extras, NULL);
    return status;
}

static gw_status choose_crs(gw_output *output, const gw_output_options *options, gw_error *err)
{
    const gw_crs *own = &output->schema->crs;
    output->crs = *own;
    if (!options->crs && (options->format != GW_OUTPUT_GEOJSONL || strcmp(own->name, "local") == 0))
        return GW_OK;
    const gw_status status = gw_crs_parse(options->crs, &output->crs, err);
    if (status != GW_OK || gw_crs_equals(own, &output->crs)) return status;
    output->row_arena = gw_arena_new();
    return output->row_arena ? gw_transform_check(own, &output->crs, err) : gw_fail_memory(err);
}

gw_status gw_output_open_as(const gw_output_writer *writer, const gw_schema *schema,
                            const gw_output_options *options, gw_output **output, gw_error *err)
{
    gw_output *opened = malloc(sizeof *opened);
    if (!opened) return gw_fail_memory(err);
    *opened = (gw_output){.writer = writer,
                          .schema = schema,
                          .basis = options->basis,
                          .sink = options->sink,
                          .sink_ctx = options->sink_ctx,
                          .arena = gw_arena_new()};
    gw_status status = opened->arena ? choose_columns(opened, options, err) : gw_fail_memory(err);
    if (status == GW_OK) status = choose_crs(opened, options, err);
    if (status == GW_OK) {
        writer->begin(opened);
        status = gw_error_copy(err, &opened->failure);
    }
    if (status != GW_OK) {
        gw_output_free(opened);
        return status;
    }
    *output = opened;
    return GW_OK;
}

void gw_output_send(gw_output *output)
{
    gw_error *failure = &output->failure;
    if (failure->status != GW_OK) return;
    if (output->text.failed || output->cells.failed)
        failure->status = gw_fail_memory(failure);
    else if (output->text.size)
        failure->status = output->sink(gw_buffer_text(&output->text), output->sink_ctx, failure);
    gw_buffer_clear(&output->text);
}

static void reproject(gw_output *output, gw_value *value)
{
    if (!value || value->kind != GW_GEOMETRY || output->failure.status != GW_OK) return;
    if (gw_transform_geometry(&output->schema->crs, &output->crs, &value->geometry,
                              output->row_arena, &value->geometry, &output->failure) != GW_OK)
        gw_error_prefix(&output->failure, "feature '%.*s'", GW_QUOTED(output->id.text));
    else if (output->swaps_axes)
        gw_geometry_swap_axes(&value->geometry, output->row_arena, &output->failure);
}

static void read_row(gw_output *output, const gw_feature *feature)
{
    /* Field by field: copying a value that was just built stalls the processor. */
    output->id.kind = GW_STRING;
    output->id.text = gw_text_of(feature->id);
    gw_feature_get_all(feature, output->values, output->value_count);
    output->time.kind = GW_DATE;
    output->time.time_ms = feature->time_ms;
    output->log_time.kind = GW_DATE;
    output->log_time.time_ms = feature->log_time_ms;
    output->distance.kind = isfinite(feature->distance_m) ? GW_DOUBLE : GW_NULL;
    if (output->distance.kind) output->distance.real = round(feature->distance_m * 1000) / 1000;
    if (!output->row_arena) return;
    gw_arena_reset(output->row_arena);
    /* Before reprojection, which can tear a ring apart at the antimeridian or around a pole. */
    if (output->winds_rings && output->geometry->kind == GW_GEOMETRY)
        gw_geometry_wind(&output->geometry->geometry, output->is_mirrored, output->row_arena,
                         &output->failure);
    reproject(output, output->geometry);
    for (size_t i = 0; i < output->column_count; i++)
        reproject(output, output->columns[i].value);
}

static gw_status add_row(gw_output *output, const char *event, const gw_feature *feature,
                         gw_error *err)
{
    output->event = event;
    output->has_feature = feature != NULL;
    if (feature) read_row(output, feature);
    if (output->failure.status == GW_OK) {
        output->writer->row(output);
        output->rows++;
        if (output->text.size >= GW_OUTPUT_PIECE_SIZE) gw_output_send(output);
    }
    return gw_error_copy(err, &output->failure);
}

gw_status gw_output_add(gw_output *output, const gw_feature *feature, gw_error *err)
{
    if (!feature) return gw_fail(err, GW_ERR_INVALID, "output: feature is NULL");
    return add_row(output, NULL, feature, err);
}

gw_status gw_output_write_feature(gw_output *output, const gw_feature *feature, gw_buffer *text,
                                  gw_error *err)
{
    read_row(output, feature);
    if (output->cells.failed) return gw_fail_memory(err);
    if (output->failure.status == GW_OK) gw_geojson_add_row(output, text);
    return gw_error_copy(err, &output->failure);
}

gw_status gw_output_orient(gw_output *output, bool swaps_axes, gw_error *err)
{
    const gw_schema *schema = output->schema;
    output->swaps_axes = swaps_axes;
    output->winds_rings =
        output->geometry && schema->attributes[schema->geometry_index].geometry_type != GW_POINT;
    if (!swaps_axes && !output->winds_rings) return GW_OK;
    if (!output->row_arena) output->row_arena = gw_arena_new();
    if (!output->row_arena) return gw_fail_memory(err);
    return output->winds_rings ? gw_crs_is_mirrored(&schema->crs, &output->is_mirrored, err)
                               : GW_OK;
}

bool gw_output_visit(const gw_feature *feature, void *output)
{
    return gw_output_add(output, feature, NULL) == GW_OK;
}

gw_status gw_output_add_event(gw_output *output, const char *event, const gw_feature *feature,
                              gw_error *err)
{
    if (output->writer != &gw_geojsonl_output || !event)
        return gw_fail(err, GW_ERR_INVALID, "output: an event needs a name, and GeoJSON lines");
    return add_row(output, event, feature, err);
}

gw_status gw_output_flush(gw_output *output, gw_error *err)
{
    if (output->writer->release) output->writer->release(output);
    gw_output_send(output);
    return gw_error_copy(err, &output->failure);
}

gw_status gw_output_finish(gw_output *output, gw_error *err)
{
    if (output->writer->end) output->writer->end(output);
    return gw_output_flush(output, err);
}

void gw_output_free(gw_output *output)
{
    if (!output) return;
    if (output->state) output->writer->free(output->state);
    gw_buffer_free(&output->text);
    gw_buffer_free(&output->cells);
    gw_arena_free(output->row_arena);
    gw_arena_free(output->arena);
    free(output);
}
