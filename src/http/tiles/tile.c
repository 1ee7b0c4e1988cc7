#include "http/tiles/tile.h"

#include "base/arena.h"
#include "base/task.h"
#include "base/text.h"
#include "format/output.h"
#include "geo/geometry.h"
#include "geo/transform.h"
#include "http/tiles/tile_layer.h"

#include <math.h>
#include <stdlib.h>

enum { CELLS = 128 }; /* Of a summary, on each side. */

typedef struct {
    gw_point sum;
    int64_t count;
} cell;

typedef struct {
    const gw_tile_order *order;
    const gw_schema *schema;
    gw_crs frame_crs;
    gw_tile_frame frame;
    gw_tile_pen pen;
    gw_tile_layer layer;
    gw_arena *reprojected;
    gw_value *values;
    cell *cells;
    size_t feature_count;
    bool is_summary;
    gw_error failure;
} making;

/* The columns are those that any other format would write. */
gw_status gw_tile_fields_of(const gw_schema *schema, const char *columns, gw_arena *arena,
                            gw_tile_fields *fields, gw_error *err)
{
    if (schema->geometry_index < 0)
        return gw_fail(err, GW_ERR_INVALID, "%s has no geometry to draw", schema->name);
    gw_output *output = NULL;
    const gw_status status = gw_output_open(
        schema, &(gw_output_options){.format = GW_OUTPUT_GEOJSON, .columns = columns}, &output,
        err);
    if (status != GW_OK) return status;
    const size_t count = output->column_count, most_marks = schema->attribute_count;
    *fields = (gw_tile_fields){(const char **)gw_arena_alloc(arena, count * sizeof(char *)),
                               gw_arena_alloc(arena, count * sizeof(int)), count};
    char *marks = gw_arena_alloc(arena, most_marks + sizeof "fid");
    const bool has_room = fields->names && fields->attributes && marks;
    if (has_room) {
        char *id = memcpy(marks + most_marks, "fid", sizeof "fid");
        while (gw_schema_index(schema, id) >= 0)
            *--id = '_';
        for (size_t i = 0; i < count; i++) {
            fields->names[i] = i ? output->columns[i].name : id;
            fields->attributes[i] = gw_schema_index(schema, fields->names[i]);
        }
    }
    gw_output_free(output);
    return has_room ? GW_OK : gw_fail_memory(err);
}

/* A point on the line between two tiles counts for one of them. */
static bool spans(double low, double high, double corner, double world)
{
    return high >= 0 && (low < GW_TILE_EXTENT || corner + low == world);
}

static double middle(double low, double high)
{
    return ((low > 0 ? low : 0) + (high < GW_TILE_EXTENT ? high : GW_TILE_EXTENT)) / 2;
}

static size_t cell_index(double units)
{
    return units < GW_TILE_EXTENT ? (size_t)(units * CELLS / GW_TILE_EXTENT) : CELLS - 1;
}

static void count_in_summary(making *job, const gw_geometry *geometry)
{
    const gw_tile_frame *frame = &job->frame;
    gw_box bounds;
    if (!gw_geometry_bounds(geometry, &bounds)) return;
    const gw_point low = gw_tile_project(frame, (gw_point){bounds.west, bounds.north});
    const gw_point high =
        geometry->wkb.data ? gw_tile_project(frame, (gw_point){bounds.east, bounds.south}) : low;
    if (!spans(low.x, high.x, frame->corner.x, frame->world) ||
        !spans(low.y, high.y, frame->corner.y, frame->world))
        return;
    const gw_point at = {middle(low.x, high.x), middle(low.y, high.y)};
    cell *counted = &job->cells[cell_index(at.y) * CELLS + cell_index(at.x)];
    *counted = (cell){{counted->sum.x + at.x, counted->sum.y + at.y}, counted->count + 1};
}

static gw_status add_feature(making *job, const gw_feature *feature, const gw_geometry *geometry)
{
    const gw_tile_fields *fields = &job->order->fields;
    const gw_status status = gw_tile_draw(&job->pen, geometry, &job->failure);
    if (status != GW_OK || gw_tile_pen_is_blank(&job->pen)) return status;
    const gw_value id = gw_string_value(gw_feature_id(feature));
    gw_feature_get_all(feature, job->values, job->schema->attribute_count);
    for (size_t i = 0; i < fields->count; i++)
        gw_tile_layer_tag(&job->layer, i, i ? &job->values[fields->attributes[i]] : &id);
    gw_tile_layer_add(&job->layer, &job->pen);
    job->is_summary = ++job->feature_count > job->order->limit ||
                      gw_tile_layer_size(&job->layer) > GW_TILE_MAX_BYTES;
    return GW_OK;
}

/* Both kinds of tile are made at once, so that either comes from one moment. */
static bool visit(const gw_feature *feature, void *ctx)
{
    making *job = ctx;
    gw_value shape = gw_feature_geometry(feature);
    if (job->reprojected) {
        gw_arena_reset(job->reprojected);
        if (gw_transform_geometry(&job->schema->crs, &job->frame_crs, &shape.geometry,
                                  job->reprojected, &shape.geometry, &job->failure) != GW_OK) {
            gw_error_prefix(&job->failure, "feature %s", gw_feature_id(feature));
            return false;
        }
    }
    count_in_summary(job, &shape.geometry);
    return job->is_summary || add_feature(job, feature, &shape.geometry) == GW_OK;
}

static gw_status finish_summary(making *job, gw_buffer *tile, gw_error *err)
{
    gw_tile_layer_free(&job->layer);
    gw_status status = GW_OK;
    for (const cell *c = job->cells; status == GW_OK && c < job->cells + CELLS * CELLS; c++) {
        if (!c->count) continue;
        const gw_value count = gw_integer_value(c->count);
        const gw_point mean = {c->sum.x / (double)c->count, c->sum.y / (double)c->count};
        status = gw_tile_draw_dot(&job->pen, mean, err);
        gw_tile_layer_tag(&job->layer, 0, &count);
        gw_tile_layer_add(&job->layer, &job->pen);
    }
    GW_SCOPED(gw_buffer_free) gw_buffer name = {0};
    gw_buffer_printf(&name, "%s" GW_TILE_SUMMARY_SUFFIX, job->schema->name);
    if (status != GW_OK) return status;
    if (!gw_buffer_string(&name)) return gw_fail_memory(err);
    return gw_tile_layer_finish(&job->layer, (const char *)name.data, (const char *[]){"count"}, 1,
                                tile, err);
}

static gw_status collect(making *job, gw_view *view, gw_error *err)
{
    gw_query query = job->order->query;
    gw_crs query_crs = job->schema->crs;
    /* With no geometry of its own, the query can ask in the frame's terms. */
    if (!query.filter && !query.near) query.crs = job->frame_crs.name;
    gw_status status = query.crs ? gw_crs_parse(query.crs, &query_crs, err) : GW_OK;
    gw_box box = gw_tile_box(&job->frame);
    if (status == GW_OK) status = gw_transform_box(&job->frame_crs, &query_crs, &box, &box, err);
    query.box = &box;
    if (status == GW_OK) status = gw_view_query(view, &query, visit, job, err);
    return status == GW_OK ? gw_error_copy(err, &job->failure) : status;
}

gw_status gw_tile_make(gw_view *view, const gw_tile_order *order, gw_buffer *tile, bool *is_summary,
                       gw_error *err)
{
    const gw_schema *schema = gw_view_schema(view);
    const bool is_local = strcmp(schema->crs.name, "local") == 0;
    making job = {.order = order,
                  .schema = schema,
                  .frame = gw_tile_frame_of(order->zoom, order->column, order->row, is_local),
                  .pen = {.frame = &job.frame, .bends = schema->crs.geographic},
                  .values = calloc(schema->attribute_count, sizeof *job.values),
                  .cells = calloc((size_t)CELLS * CELLS, sizeof *job.cells)};
    const int64_t cell_bytes = (int64_t)CELLS * CELLS * sizeof *job.cells;
    gw_task_count(cell_bytes);
    gw_status status = gw_crs_parse(is_local ? schema->crs.name : NULL, &job.frame_crs, err);
    const bool reprojects = !gw_crs_equals(&schema->crs, &job.frame_crs);
    if (reprojects) job.reprojected = gw_arena_new();
    if (!job.values || !job.cells || (reprojects && !job.reprojected)) status = gw_fail_memory(err);
    if (status == GW_OK) status = collect(&job, view, err);
    if (status == GW_OK)
        status = job.is_summary
                     ? finish_summary(&job, tile, err)
                     : gw_tile_layer_finish(&job.layer, schema->name, order->fields.names,
                                            order->fields.count, tile, err);
    *is_summary = job.is_summary;
    gw_tile_layer_free(&job.layer);
    gw_tile_pen_free(&job.pen);
    gw_arena_free(job.reprojected);
    free(job.values);
    free(job.cells);
    gw_task_count(-cell_bytes);
    return status;
}
