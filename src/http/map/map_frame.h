/* What the map page draws, projected and thinned for its screen. src/web/frame.js reads it.
 *
 * A frame is the size of a JSON head, as 32 bits; the head, padded to 4 bytes; and arrays, whose
 * lengths the head gives. Numbers are little-endian. The format and the routes behind the page
 * change with it, and are no public API. */
#ifndef GW_HTTP_MAP_FRAME_H
#define GW_HTTP_MAP_FRAME_H

#include "base/text_set.h"
#include "geo/wkb.h"
#include "http/http.h"

#include <geowake/feature.h>

#include <math.h>

/* Sends the revision of the path's type in the header Map-Revision, and gives its live view. But if
 * the parameter `held` is that revision, it answers 204 and leaves `changed` alone. */
gw_status gw_map_changed_view(gw_http_request *request, gw_view **changed, gw_error *err);

enum { GW_CANVAS_MAX_SIDE = 8192, GW_MAP_LABEL_BYTES = 100 };

/* Pixels laid over the map's plane: Web Mercator, or the metres of a `local` type. */
typedef struct {
    double left, top, resolution;
    int64_t width, height;
    gw_crs crs, lon_lat; /* Of the features, and what they go through to Web Mercator. */
    bool is_local, needs_transform;
} gw_canvas;

void gw_canvas_set_crs(gw_canvas *canvas, const gw_crs *crs);

/* Turns a position into pixels from the top left. False if it has no place on the plane. */
bool gw_canvas_place(const gw_canvas *canvas, gw_point *point);

/* The same for the middle of a feature's extent. */
bool gw_canvas_place_middle(const gw_canvas *canvas, const gw_feature *feature, gw_point *point);

/* The whole turns round the world, in pixels, that bring `x` nearest to the canvas's middle. */
double gw_canvas_shift(const gw_canvas *canvas, double x);

/* The same for the middle of a point, line or ring. */
double gw_canvas_shift_path(const gw_canvas *canvas, const gw_path *path);

/* Makes `wkb` the polygon of what is within reach of `centre`, as finely as the canvas shows it.
 * False if that is too small to see, or far off the canvas. */
bool gw_canvas_circle(const gw_canvas *canvas, gw_point centre, double radius_m, gw_buffer *wkb);

/* Tells features apart from one frame to the next, in fewer bytes than their ids. */
uint32_t gw_map_key(const gw_feature *feature);

/* The value as text, which ends in an ellipsis if it is cut. Lent until `scratch` changes. */
gw_text gw_map_text(const gw_value *value, size_t most_bytes, gw_buffer *scratch);

/* Adds the size and padding to the JSON text that `head` holds. */
void gw_map_add_head(gw_buffer *out, gw_buffer *head);

enum { GW_MAP_MOST_CATEGORIES = 255 };

/* Turns an attribute's values into floats: a number or time less `base`, or the place of any other
 * value in `names`. Null is NaN, and -1 stands for the values that `names` has no room for. */
typedef struct {
    int index; /* Of the attribute, or -1. */
    double base;
    bool has_base;
    gw_text_set names;
    gw_buffer text;
} gw_map_colours;

/* Either the points or the shapes. */
typedef struct {
    gw_buffer marks;
    gw_buffer names; /* JSON text: an id and a label for each, while they are few. */
    size_t count;
} gw_map_marks;

/* Set the first three and `colours.index`, and leave the rest zero. */
typedef struct {
    gw_canvas canvas;
    int label_index;  /* -1 for none. */
    bool has_circles; /* Its points are fences, which may have a radius. */
    gw_map_colours colours;
    gw_map_marks points, shapes;
    gw_buffer paths, vertices, circle;
    uint32_t *cells; /* Counts, in place of the points, once those are too many. */
    bool failed;
} gw_map_frame;

/* A gw_feature_fn whose context is a gw_map_frame. */
bool gw_map_frame_add(const gw_feature *feature, void *frame);

gw_status gw_map_frame_write(const gw_map_frame *frame, gw_buffer *out, gw_error *err);
void gw_map_frame_free(gw_map_frame *frame);

#endif
