#include "movement/line.h"

#include "feature/value_bytes.h"
#include "geo/wkb.h"
#include "leg/tracker.h"

enum { MOST_LEGS_IN_ONE = 64, HEAD_SIZE = 9 };

static void add_vertex(gw_line *line, gw_point point)
{
    if (line->vertices == 1) {
        if (line->parts++ == 0) {
            gw_wkb_add_head(&line->wkb, GW_MULTILINESTRING, false, false);
            gw_wkb_add_count(&line->wkb, 0);
        }
        gw_wkb_add_head(&line->wkb, GW_LINESTRING, false, false);
        line->count_place = gw_wkb_add_count(&line->wkb, 0);
        gw_wkb_add_point(&line->wkb, line->pen.point);
    }
    gw_wkb_add_point(&line->wkb, point);
    line->vertices++;
    line->pen.point = point;
}

static void count_vertices(gw_line *line)
{
    if (line->vertices > 1) gw_wkb_set_count(&line->wkb, line->count_place, line->vertices);
}

static void step_to(gw_line *line, const gw_crs *crs, const gw_fix *fix)
{
    gw_point point = fix->point;
    if (crs->geographic && fabs(point.x - line->pen.point.x) > 180) {
        const gw_way way = gw_way_between(crs, line->pen.point, point);
        if (point.x == way.edges[1].from.x) {
            point.x = -point.x;
        } else {
            if (way.split > 0) add_vertex(line, way.edges[0].to);
            count_vertices(line);
            line->pen.point = way.edges[1].from;
            line->vertices = 1;
        }
    }
    add_vertex(line, point);
    line->pen.time_ms = fix->time_ms;
}

static void draw_to_last_skipped(gw_line *line, const gw_line_style *style)
{
    if (line->skipped.size == 0) return;
    step_to(line, &style->odometer->surface.crs,
            (const gw_fix *)(line->skipped.data + line->skipped.size) - 1);
    line->skipped.size = 0;
}

/* A fix between two silences is drawn as a part of no length. */
static void end_part(gw_line *line, const gw_line_style *style)
{
    draw_to_last_skipped(line, style);
    if (line->vertices == 1) add_vertex(line, line->pen.point);
    count_vertices(line);
}

void gw_line_move(gw_line *line, const gw_line_style *style, const gw_fix *fix)
{
    end_part(line, style);
    line->pen = *fix;
    line->vertices = 1;
}

static bool can_skip_to(const gw_line *line, const gw_line_style *style, const gw_fix *fix)
{
    const gw_fix *skipped = (const gw_fix *)line->skipped.data;
    size_t left = line->skipped.size / sizeof *skipped;
    if (left >= MOST_LEGS_IN_ONE) return false;
    while (left-- > 0) {
        const gw_point then =
            gw_position_at(&style->odometer->surface.crs, &line->pen, fix, skipped[left].time_ms);
        if (gw_odometer_between(style->odometer, then, skipped[left].point) > style->tolerance_m)
            return false;
    }
    return true;
}

void gw_line_draw(gw_line *line, const gw_line_style *style, const gw_fix *fix)
{
    if (style->tolerance_m == 0) {
        step_to(line, &style->odometer->surface.crs, fix);
        return;
    }
    if (!can_skip_to(line, style, fix)) draw_to_last_skipped(line, style);
    gw_buffer_add(&line->skipped, fix, sizeof *fix);
}

gw_buffer gw_line_take(gw_line *line, const gw_line_style *style)
{
    end_part(line, style);
    if (line->parts) gw_wkb_set_count(&line->wkb, HEAD_SIZE - sizeof line->parts, line->parts);
    gw_buffer wkb = line->wkb;
    wkb.failed |= line->skipped.failed;
    line->wkb = (gw_buffer){0};
    gw_line_free(line);
    return wkb;
}

gw_geometry gw_line_geometry(const gw_buffer *wkb)
{
    gw_geometry geometry = {.wkb = gw_buffer_bytes(wkb)};
    gw_walk walk;
    gw_walk_start(&walk, &geometry);
    if (gw_walk_part(&walk).count == 1)
        geometry.wkb = (gw_bytes){wkb->data + HEAD_SIZE, wkb->size - HEAD_SIZE};
    return geometry;
}

void gw_line_free(gw_line *line)
{
    gw_buffer_free(&line->wkb);
    gw_buffer_free(&line->skipped);
    *line = (gw_line){0};
}

void gw_line_save(const gw_line *line, gw_buffer *out)
{
    out->failed |= line->wkb.failed || line->skipped.failed;
    gw_put_sized(out, line->wkb.data, line->wkb.size);
    gw_put_fix(out, &line->pen);
    gw_buffer_add_varint(out, line->count_place);
    gw_buffer_add_varint(out, line->parts);
    gw_buffer_add_varint(out, line->vertices);
    const size_t count = line->skipped.size / sizeof(gw_fix);
    gw_buffer_add_varint(out, count);
    for (size_t i = 0; i < count; i++)
        gw_put_fix(out, (const gw_fix *)line->skipped.data + i);
}

void gw_line_restore(gw_line *line, gw_unread *in)
{
    const gw_bytes wkb = gw_take_sized(in);
    gw_buffer_add(&line->wkb, wkb.data, wkb.size);
    line->pen = gw_take_fix(in);
    line->count_place = gw_take_varint(in);
    line->parts = (uint32_t)gw_take_varint(in);
    line->vertices = (uint32_t)gw_take_varint(in);
    in->failed |= (line->parts > 0) != (wkb.size > 0) ||
                  (line->vertices > 1 && wkb.size - line->count_place !=
                                             sizeof(uint32_t) + line->vertices * sizeof(gw_point));
    for (uint64_t left = gw_take_varint(in); left > 0 && !in->failed; left--) {
        const gw_fix fix = gw_take_fix(in);
        gw_buffer_add(&line->skipped, &fix, sizeof fix);
    }
}
