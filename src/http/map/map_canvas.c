/* The parts of a frame that positions and wakes share. */
#include "base/hash.h"
#include "feature/value_text.h"
#include "geo/arithmetic.h"
#include "geo/geometry.h"
#include "geo/surface.h"
#include "geo/transform.h"
#include "geo/wkb.h"
#include "http/map/map_frame.h"

#include <math.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
               "frames are written as they lie in memory");

/* EPSG:3857 is a sphere of this radius, cut off where the world is square. */
#define RADIUS_M 6378137.0
#define HIGHEST_LATITUDE 85.0511287798

enum { MOST_CIRCLE_SIDES = 720 };

void gw_canvas_set_crs(gw_canvas *canvas, const gw_crs *crs)
{
    canvas->crs = *crs;
    (void)gw_crs_parse(NULL, &canvas->lon_lat, NULL);
    canvas->is_local = strcmp(crs->name, "local") == 0;
    canvas->needs_transform = !canvas->is_local && !gw_crs_equals(crs, &canvas->lon_lat);
}

bool gw_canvas_place(const gw_canvas *canvas, gw_point *point)
{
    if (canvas->needs_transform &&
        gw_transform_point(&canvas->crs, &canvas->lon_lat, point, NULL) != GW_OK)
        return false;
    if (!canvas->is_local) {
        const double latitude =
            fabs(point->y) < HIGHEST_LATITUDE ? point->y : copysign(HIGHEST_LATITUDE, point->y);
        const double sine = sin(latitude * GW_RADIANS_PER_DEGREE);
        *point = (gw_point){RADIUS_M * GW_RADIANS_PER_DEGREE * point->x,
                            RADIUS_M / 2 * log((1 + sine) / (1 - sine))};
    }
    *point = (gw_point){(point->x - canvas->left) / canvas->resolution,
                        (canvas->top - point->y) / canvas->resolution};
    return true;
}

bool gw_canvas_place_middle(const gw_canvas *canvas, const gw_feature *feature, gw_point *point)
{
    const gw_value value = gw_feature_geometry(feature);
    gw_box box;
    if (value.kind != GW_GEOMETRY || !gw_geometry_extent(&value.geometry, &canvas->crs, &box))
        return false;
    *point = gw_box_centre(&box);
    return gw_canvas_place(canvas, point);
}

double gw_canvas_shift(const gw_canvas *canvas, double x)
{
    if (canvas->is_local || (x >= 0 && x <= (double)canvas->width)) return 0;
    const double world = 2 * M_PI * RADIUS_M / canvas->resolution;
    return world * round(((double)canvas->width / 2 - x) / world);
}

double gw_canvas_shift_path(const gw_canvas *canvas, const gw_path *path)
{
    const gw_box box = gw_path_bounds(path);
    gw_point middle = gw_box_centre(&box);
    return gw_canvas_place(canvas, &middle) ? gw_canvas_shift(canvas, middle.x) : 0;
}

static gw_point travel(const gw_surface *surface, gw_point from, double azimuth, double metres)
{
    if (!surface->crs.geographic) {
        const double units = metres / surface->crs.metres_per_unit;
        return (gw_point){from.x + units * sin(azimuth * GW_RADIANS_PER_DEGREE),
                          from.y + units * cos(azimuth * GW_RADIANS_PER_DEGREE)};
    }
    gw_point to;
    gw_geodesic.gendirect(&surface->ellipsoid, from.y, from.x, azimuth, GEOD_LONG_UNROLL, metres,
                          &to.y, &to.x, NULL, NULL, NULL, NULL, NULL, NULL);
    return to;
}

bool gw_canvas_circle(const gw_canvas *canvas, gw_point centre, double radius_m, gw_buffer *wkb)
{
    gw_surface surface;
    if (gw_surface_init(&surface, &canvas->crs, NULL) != GW_OK) return false;
    /* The map stretches most towards the nearer pole. */
    gw_point middle = centre, edge = travel(&surface, centre, centre.y < 0 ? 180 : 0, radius_m);
    if (!gw_canvas_place(canvas, &middle) || !gw_canvas_place(canvas, &edge)) return false;
    const double pixels = hypot(edge.x - middle.x, edge.y - middle.y);
    const double width = (double)canvas->width, height = (double)canvas->height;
    middle.x += gw_canvas_shift(canvas, middle.x);
    if (!(pixels >= 2) || fabs(middle.x - width / 2) > width / 2 + pixels ||
        fabs(middle.y - height / 2) > height / 2 + pixels)
        return false;

    /* With this many, no side is more than a fifth of a pixel inside the circle. */
    const uint32_t sides = (uint32_t)fmin(8 + 5 * sqrt(pixels), MOST_CIRCLE_SIDES);
    gw_buffer_clear(wkb);
    gw_wkb_add_head(wkb, GW_POLYGON, false, false);
    gw_wkb_add_count(wkb, 1);
    gw_wkb_add_count(wkb, sides + 1);
    for (uint32_t i = 0; i <= sides; i++)
        gw_wkb_add_point(wkb, travel(&surface, centre, 360.0 * (i % sides) / sides, radius_m));
    return !wkb->failed;
}

uint32_t gw_map_key(const gw_feature *feature)
{
    const char *id = gw_feature_id(feature);
    return (uint32_t)gw_hash(id, strlen(id), 0);
}

gw_text gw_map_text(const gw_value *value, size_t most_bytes, gw_buffer *scratch)
{
    if (value->kind == GW_STRING && value->text.size <= most_bytes) return value->text;
    gw_buffer_clear(scratch);
    gw_buffer_add_value(scratch, value);
    if (scratch->size > most_bytes) {
        for (scratch->size = most_bytes; (scratch->data[scratch->size] & 0xc0) == 0x80;)
            scratch->size--;
        gw_buffer_add_string(scratch, "…");
    }
    return gw_buffer_text(scratch);
}

void gw_map_add_head(gw_buffer *out, gw_buffer *head)
{
    gw_buffer_add(head, "   ", -head->size % 4);
    const uint32_t size = (uint32_t)head->size;
    gw_buffer_add(out, &size, sizeof size);
    gw_buffer_add(out, head->data, head->size);
    out->failed |= head->failed;
}
