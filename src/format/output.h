/* What the writers of each output format share. */
#ifndef GW_FORMAT_OUTPUT_H
#define GW_FORMAT_OUTPUT_H

#include "base/buffer.h"

#include <geowake/output.h>

typedef struct {
    const char *name;
    gw_kind kind;
    gw_value *value; /* In the current row. */
    gw_text label;   /* GeoJSON: the name as a key, with its colon. */
    size_t width;    /* Table. */
} gw_output_column;

/* Each step adds to the output's `text`. `release` and `end` may be NULL, and `free` if it keeps
 * no `state`. */
typedef struct {
    const char *name;
    void (*begin)(gw_output *output);
    void (*row)(gw_output *output);
    void (*release)(gw_output *output); /* Adds the rows that it has held back. */
    void (*end)(gw_output *output);
    void (*free)(void *state);
} gw_output_writer;

extern const gw_output_writer gw_csv_output, gw_table_output, gw_geojson_output, gw_geojsonl_output;

struct gw_output {
    const gw_output_writer *writer;
    const gw_schema *schema;
    gw_crs crs;
    bool swaps_axes, winds_rings, is_mirrored; /* The last is of the schema's CRS. */
    const gw_basis *basis;                     /* May be NULL. */
    gw_sink_fn sink;
    void *sink_ctx;
    gw_arena *arena;     /* For as long as the output. */
    gw_arena *row_arena; /* NULL unless geometries are reprojected or oriented. */

    gw_output_column *columns; /* The id, if it is wanted, is the first. */
    size_t column_count;
    gw_value *geometry; /* GeoJSON: the default geometry, which is then no column; or NULL. */

    /* The current row. */
    gw_value id, distance, time, log_time, *values;
    size_t value_count; /* Up to the last attribute that is wanted. */
    const char *event;
    bool has_feature;

    uint64_t rows;   /* Before the current one. */
    gw_buffer text;  /* Not yet sent. */
    gw_buffer cells; /* A writer's own. */
    void *state;     /* A writer's own. */
    gw_error failure;
};

enum { GW_OUTPUT_PIECE_SIZE = 64 << 10 };

/* Gives `text` to the sink, unless the output has failed. */
void gw_output_send(gw_output *output);

/* -1 if the column is no attribute. */
int gw_output_attribute_of(const gw_output *output, size_t column);

/* A gw_schema_unused_name that lasts as long as the output. NULL if memory has run out. */
const char *gw_output_unused_name(gw_output *output, const char *wanted);

/* As gw_output_open, for a writer that has no gw_output_format. Its state is `sink_ctx`.
 * It needs no sink if it adds no text. */
gw_status gw_output_open_as(const gw_output_writer *writer, const gw_schema *schema,
                            const gw_output_options *options, gw_output **output, gw_error *err);

/* As OGC API wants it: from now on, GeoJSON's shells run counterclockwise on the ground and its
 * holes clockwise. With `swaps_axes`, y is written before x, as some systems officially have it. */
gw_status gw_output_orient(gw_output *output, bool swaps_axes, gw_error *err);

/* For GeoJSON: appends one Feature to `text`, and leaves the output's own document alone. */
gw_status gw_output_write_feature(gw_output *output, const gw_feature *feature, gw_buffer *text,
                                  gw_error *err);

/* The current row as a GeoJSON Feature. */
void gw_geojson_add_row(const gw_output *output, gw_buffer *text);

#endif
