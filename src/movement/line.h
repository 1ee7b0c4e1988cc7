/* Draws fixes as a line, which is cut at silences and at the antimeridian (RFC 7946). */
#ifndef GW_MOVEMENT_LINE_H
#define GW_MOVEMENT_LINE_H

#include "base/varint.h"
#include "geo/odometer.h"
#include "leg/leg.h"

typedef struct {
    const gw_odometer *odometer;
    /* A fix is left out if the line passes this near to it at its own time. 0 keeps them all. */
    double tolerance_m;
} gw_line_style;

/* Zero is empty. */
typedef struct {
    gw_buffer wkb;     /* A MultiLineString. */
    gw_buffer skipped; /* The fixes since the pen, if it simplifies. */
    gw_fix pen;
    size_t count_place;       /* Of the last part. */
    uint32_t parts, vertices; /* The latter of the last part, which is written once it has two. */
} gw_line;

/* Begins a part. */
void gw_line_move(gw_line *line, const gw_line_style *style, const gw_fix *fix);
void gw_line_draw(gw_line *line, const gw_line_style *style, const gw_fix *fix);

/* Leaves the line empty. The result has failed if memory ran out at any time. */
gw_buffer gw_line_take(gw_line *line, const gw_line_style *style);

/* Of such a result: a LineString if it has one part. */
gw_geometry gw_line_geometry(const gw_buffer *wkb);

void gw_line_free(gw_line *line);
void gw_line_save(const gw_line *line, gw_buffer *out);
void gw_line_restore(gw_line *line, gw_unread *in);

#endif
