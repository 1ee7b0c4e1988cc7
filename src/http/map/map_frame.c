#include "http/map/map_frame.h"

#include "base/hash.h"
#include "base/json.h"
#include "base/task.h"
#include "base/text.h"
#include "fence/definition.h"
#include "geo/geometry.h"
#include "geo/wkb.h"

#include <math.h>
#include <stdlib.h>

enum {
    MOST_POINTS = 250000,
    MOST_SHAPES = 20000, /* Past this or the next, a shape is sent as a point. */
    MOST_VERTICES = 1000000,
    MOST_NAMED = 2000,
    CELL_PIXELS = 3,
    LEAST_SHAPE_PIXELS = 3
};

/* `x` and `y` are fractions of the canvas. */
typedef struct {
    uint16_t x, y;
    uint32_t key;
    float colour;
} mark;

/* A point, line or ring of a shape. Its vertices are pairs of floats, in pixels. */
typedef struct {
    uint32_t shape, type, count;
} outline;

static float category_of(gw_map_colours *colours, const gw_value *value)
{
    const gw_text text = gw_map_text(value, GW_MAP_LABEL_BYTES, &colours->text);
    const uint32_t number = colours->names.count < GW_MAP_MOST_CATEGORIES
                                ? gw_text_set_add(&colours->names, text)
                                : gw_text_set_find(&colours->names, text);
    return number == GW_NO_NUMBER ? -1 : (float)number;
}

static float colour_of(gw_map_colours *colours, const gw_feature *feature)
{
    if (colours->index < 0) return NAN;
    const gw_value value = gw_feature_get(feature, colours->index);
    switch (value.kind) {
    case GW_NULL: return NAN;
    case GW_INTEGER:
    case GW_LONG: return (float)value.integer;
    case GW_FLOAT:
    case GW_DOUBLE: return (float)value.real;
    case GW_DATE:
    case GW_TIMESTAMP:
        if (!colours->has_base) colours->base = (double)value.time_ms;
        colours->has_base = true;
        return (float)((double)value.time_ms - colours->base);
    default: return category_of(colours, &value);
    }
}

static uint16_t fraction(double pixels, int64_t side)
{
    const double scaled = pixels / (double)side * UINT16_MAX + 0.5;
    return scaled < 0 ? 0 : scaled > UINT16_MAX ? UINT16_MAX : (uint16_t)scaled;
}

static size_t cells_along(int64_t side)
{
    return (size_t)(side + CELL_PIXELS - 1) / CELL_PIXELS;
}

static void count_in_cell(gw_map_frame *frame, const mark *point)
{
    const size_t columns = cells_along(frame->canvas.width);
    const size_t row = point->y * cells_along(frame->canvas.height) >> 16;
    frame->cells[row * columns + (point->x * columns >> 16)]++;
}

static size_t cell_bytes(const gw_map_frame *frame)
{
    return cells_along(frame->canvas.width) * cells_along(frame->canvas.height) *
           sizeof *frame->cells;
}

static void turn_to_cells(gw_map_frame *frame)
{
    frame->cells = calloc(1, cell_bytes(frame));
    if (frame->cells) gw_task_count((int64_t)cell_bytes(frame));
    frame->failed |= !frame->cells;
    const mark *points = (const mark *)frame->points.marks.data;
    for (size_t i = 0; frame->cells && i < frame->points.marks.size / sizeof *points; i++)
        count_in_cell(frame, &points[i]);
}

static void add_mark(gw_map_frame *frame, gw_map_marks *marks, const gw_feature *feature,
                     gw_point at)
{
    mark added = {.x = fraction(at.x, frame->canvas.width),
                  .y = fraction(at.y, frame->canvas.height)};
    if (++marks->count == MOST_POINTS + 1) turn_to_cells(frame);
    if (marks == &frame->points && frame->cells) {
        count_in_cell(frame, &added);
        return;
    }
    added.key = gw_map_key(feature);
    added.colour = colour_of(&frame->colours, feature);
    gw_buffer_add(&marks->marks, &added, sizeof added);
    if (marks->count > MOST_NAMED) return;
    const gw_value label = gw_feature_get(feature, frame->label_index);
    gw_json_add_after(&marks->names, marks->count > 1 ? "," : "", gw_feature_id(feature));
    gw_buffer_add_char(&marks->names, ',');
    gw_json_add_string(&marks->names,
                       gw_map_text(&label, GW_MAP_LABEL_BYTES, &frame->colours.text));
}

/* Leaves out each vertex that is within half a pixel of the one before. */
static void add_outline(gw_map_frame *frame, const gw_path *path, gw_geometry_type type,
                        double shift)
{
    outline added = {(uint32_t)frame->shapes.count, type, 0};
    gw_point last = {INFINITY, INFINITY};
    for (uint32_t i = 0; i < path->count; i++) {
        gw_point point = gw_path_point(path, i);
        if (!gw_canvas_place(&frame->canvas, &point)) continue;
        if (fabs(point.x - last.x) < 0.5 && fabs(point.y - last.y) < 0.5 && i + 1 < path->count)
            continue;
        last = point;
        const float vertex[] = {(float)(point.x + shift), (float)point.y};
        gw_buffer_add(&frame->vertices, vertex, sizeof vertex);
        added.count++;
    }
    if (added.count) gw_buffer_add(&frame->paths, &added, sizeof added);
}

static void add_shape(gw_map_frame *frame, const gw_feature *feature, const gw_geometry *geometry)
{
    gw_box box;
    if (!gw_geometry_extent(geometry, &frame->canvas.crs, &box)) return;
    gw_point low = {box.west, box.south}, high = {box.east, box.north};
    if (!gw_canvas_place(&frame->canvas, &low) || !gw_canvas_place(&frame->canvas, &high)) return;
    gw_point middle = {(low.x + high.x) / 2, (low.y + high.y) / 2};
    double shift = gw_canvas_shift(&frame->canvas, middle.x);
    middle.x += shift;
    if (fmax(fabs(high.x - low.x), fabs(high.y - low.y)) < LEAST_SHAPE_PIXELS ||
        frame->shapes.count == MOST_SHAPES ||
        frame->vertices.size >= MOST_VERTICES * sizeof(float[2])) {
        add_mark(frame, &frame->points, feature, middle);
        return;
    }
    gw_walk walk;
    gw_walk_start(&walk, geometry);
    for (gw_path path; gw_walk_next(&walk, &path);) {
        /* The parts of a shape that was cut at the antimeridian lie a world apart. */
        if (walk.ring == 0) shift = gw_canvas_shift_path(&frame->canvas, &path);
        add_outline(frame, &path, walk.part.type, shift);
    }
    add_mark(frame, &frame->shapes, feature, middle);
}

static bool add_circle(gw_map_frame *frame, const gw_feature *feature, gw_point centre)
{
    double radius_m = 0;
    if (gw_fence_read_radius(feature, &radius_m, NULL) != GW_OK ||
        !gw_canvas_circle(&frame->canvas, centre, radius_m, &frame->circle))
        return false;
    add_shape(frame, feature, &(gw_geometry){.wkb = gw_buffer_bytes(&frame->circle)});
    return true;
}

bool gw_map_frame_add(const gw_feature *feature, void *ctx)
{
    gw_map_frame *frame = ctx;
    const gw_value value = gw_feature_geometry(feature);
    if (value.kind != GW_GEOMETRY) return true;
    const gw_canvas *canvas = &frame->canvas;
    gw_point point = value.geometry.point;
    if (frame->has_circles && !value.geometry.wkb.data && add_circle(frame, feature, point))
        return !frame->failed;
    if (value.geometry.wkb.data) {
        add_shape(frame, feature, &value.geometry);
    } else if (gw_canvas_place(canvas, &point)) {
        point.x += gw_canvas_shift(canvas, point.x);
        if (point.x >= 0 && point.y >= 0 && point.x <= (double)canvas->width &&
            point.y <= (double)canvas->height)
            add_mark(frame, &frame->points, feature, point);
    }
    return !frame->failed;
}

static void describe_marks(gw_buffer *head, const char *name, const gw_map_marks *marks)
{
    gw_buffer_printf(head, "\"%s\":{\"count\":%zu,\"names\":[", name, marks->count);
    if (marks->count <= MOST_NAMED) gw_buffer_add(head, marks->names.data, marks->names.size);
    gw_buffer_add_string(head, "]},");
    head->failed |= marks->names.failed || marks->marks.failed;
}

static void describe(const gw_map_frame *frame, gw_buffer *head)
{
    gw_buffer_add_char(head, '{');
    describe_marks(head, "points", &frame->points);
    describe_marks(head, "shapes", &frame->shapes);
    if (frame->cells)
        gw_buffer_printf(head, "\"cells\":[%zu,%zu],", cells_along(frame->canvas.width),
                         cells_along(frame->canvas.height));
    gw_buffer_printf(head, "\"paths\":%zu,\"vertices\":%zu,\"base\":%.0f,\"categories\":[",
                     frame->paths.size / sizeof(outline), frame->vertices.size / sizeof(float[2]),
                     frame->colours.base);
    for (uint32_t i = 0; i < frame->colours.names.count; i++) {
        if (i) gw_buffer_add_char(head, ',');
        gw_json_add_string(head, gw_text_set_get(&frame->colours.names, i));
    }
    gw_buffer_add_string(head, "]}");
    head->failed |= frame->failed || frame->paths.failed || frame->vertices.failed ||
                    frame->colours.names.texts.failed || frame->circle.failed;
}

gw_status gw_map_frame_write(const gw_map_frame *frame, gw_buffer *out, gw_error *err)
{
    GW_SCOPED(gw_buffer_free) gw_buffer head = {0};
    describe(frame, &head);
    gw_map_add_head(out, &head);
    gw_buffer_add(out, frame->shapes.marks.data, frame->shapes.marks.size);
    gw_buffer_add(out, frame->paths.data, frame->paths.size);
    gw_buffer_add(out, frame->vertices.data, frame->vertices.size);
    if (frame->cells)
        gw_buffer_add(out, frame->cells, cell_bytes(frame));
    else
        gw_buffer_add(out, frame->points.marks.data, frame->points.marks.size);
    return gw_buffer_status(out, err);
}

void gw_map_frame_free(gw_map_frame *frame)
{
    gw_buffer *buffers[] = {&frame->points.marks, &frame->points.names, &frame->shapes.marks,
                            &frame->shapes.names, &frame->paths,        &frame->vertices,
                            &frame->colours.text, &frame->circle};
    for (size_t i = 0; i < GW_COUNT_OF(buffers); i++)
        gw_buffer_free(buffers[i]);
    gw_text_set_free(&frame->colours.names);
    if (frame->cells) gw_task_count(-(int64_t)cell_bytes(frame));
    free(frame->cells);
}
