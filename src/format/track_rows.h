/* Makes rows of what GPX, TCX and KML hold. A track is one moving feature, and any other point or
 * place is a feature of its own. */
#ifndef GW_FORMAT_TRACK_ROWS_H
#define GW_FORMAT_TRACK_ROWS_H

#include "format/reader.h"

enum { GW_MAX_POINT_VALUES = 256 };

/* Start with the options, and two new arenas. */
typedef struct {
    gw_reader_options options;
    gw_arena *group_arena, *point_arena;
    const char *group; /* `track` or `route` while inside one. */
    bool in_point;
    /* Private. */
    uint64_t tracks, points;
    gw_text group_name;
    gw_row row;
    size_t group_cells; /* The first cells are the group's, and outlast each point. */
    gw_cell cells[GW_MAX_POINT_VALUES + 1]; /* And the id. */
    bool has_time, has_position;            /* Of the point. */
    bool has_points;                        /* The track has had one. */
    bool is_new;      /* The segment has had none, and follows one that has. */
    bool awaits_time; /* Likewise, of points with a time. */
    gw_track_span span;
    gw_buffer held; /* Points of a track whose name is taken, until its times are known. */
    bool has_told;
    gw_buffer scratch, source;
} gw_track_rows;

void gw_track_rows_free(gw_track_rows *rows);

void gw_track_rows_begin_group(gw_track_rows *rows, const char *group);
gw_status gw_track_rows_end_group(gw_track_rows *rows, gw_error *err);
void gw_track_rows_begin_segment(gw_track_rows *rows);
void gw_track_rows_begin_point(gw_track_rows *rows, uint64_t line);

/* To the point, or outside one to the group. With no name, it is the point's geometry, as WKT. */
gw_status gw_track_rows_add(gw_track_rows *rows, const char *name, gw_text text, gw_error *err);

/* `kind` goes into the id of a point that stands alone, and is NULL for one of the track. `fault`
 * says why the point cannot be used, if it cannot. */
gw_status gw_track_rows_end_point(gw_track_rows *rows, const char *kind, const char *fault,
                                  gw_error *err);

#endif
