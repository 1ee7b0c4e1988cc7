/** Writing features as a table, CSV, GeoJSON or GeoParquet, in bounded memory. */
#ifndef GEOWAKE_OUTPUT_H
#define GEOWAKE_OUTPUT_H

#include <geowake/basis.h>
#include <geowake/feature.h>

/** Opaque. For one thread at a time. */
typedef struct gw_output gw_output;

typedef enum {
    GW_OUTPUT_CSV,
    GW_OUTPUT_TABLE,    /**< For people: aligned, with control characters escaped. */
    GW_OUTPUT_GEOJSON,  /**< One FeatureCollection. */
    GW_OUTPUT_GEOJSONL, /**< One Feature on each line. */
    GW_OUTPUT_PARQUET   /**< GeoParquet 1.1. It is binary, and can be read only once finished. */
} gw_output_format;

/** Reads `csv`, `table`, `geojson`, `geojsonl` or `parquet`. */
GW_API gw_status gw_output_format_parse(const char *name, gw_output_format *format, gw_error *err);

/** Takes the next piece of the output, which is lent for the call. */
typedef gw_status (*gw_sink_fn)(gw_text piece, void *ctx, gw_error *err);

/** A gw_sink_fn whose context is a FILE. It flushes each piece, so a full disk is noticed. */
GW_API gw_status gw_file_sink(gw_text piece, void *file, gw_error *err);

/** Zero is the default for every field; a NULL options pointer means all defaults. */
typedef struct {
    gw_output_format format;
    /** Attributes, in the order wanted: `name,speed`. NULL: all. The id always comes first, and
     *  GeoJSON always has the default geometry. */
    const char *columns;
    /** Reprojects every geometry. NULL: the type's CRS; but WGS 84 for GeoJSON lines, whose readers
     *  assume it, unless the type's is `local`. */
    const char *crs;
    /** Adds gw_feature_distance, to the millimetre, as the column `distance`. While an attribute
     *  has that name, `_` is put before it. */
    bool with_distance;
    /** Adds gw_feature_time as the column `time`, named in the same way. `columns` may then also
     *  name `KafkaLogTime`. */
    bool with_time;
    bool without_id; /**< For groups, whose ids mean nothing. */
    gw_sink_fn sink; /**< NULL: standard output. */
    void *sink_ctx;
    /** What the features rest on, for GeoJSON, Parquet and Arrow to say. It is read as they are
     * written and when the output is finished. May be NULL. */
    const gw_basis *basis;
    bool with_log_time; /**< Adds gw_feature_log_time as the column `KafkaLogTime`. */
} gw_output_options;

/** Checks the columns and the CRS, and sends nothing yet. `schema` must outlast the output. */
GW_API gw_status gw_output_open(const gw_schema *schema, const gw_output_options *options,
                                gw_output **output, gw_error *err);

/** Adds a feature of that schema or a later revision. After a failure, this and every later call
 *  on the output returns that failure. */
GW_API gw_status gw_output_add(gw_output *output, const gw_feature *feature, gw_error *err);

/** gw_output_add as a gw_feature_fn. It stops at a failure, which gw_output_finish returns. */
GW_API bool gw_output_visit(const gw_feature *feature, void *output);

/** For GeoJSON lines only: adds a Feature that also has the members `event` and `typeName`. If
 *  `feature` is NULL, its geometry and properties are null. */
GW_API gw_status gw_output_add_event(gw_output *output, const char *event,
                                     const gw_feature *feature, gw_error *err);

/** Sends all that has been added. In Parquet, that ends a row group. */
GW_API gw_status gw_output_flush(gw_output *output, gw_error *err);

/** Ends the document and sends the rest. The output is whole only if this succeeds. */
GW_API gw_status gw_output_finish(gw_output *output, gw_error *err);

/** Sends nothing more, so that a result cut short by a failure does not look whole. */
GW_API void gw_output_free(gw_output *output);

/* These pass the sizes of the structs: see GW_API. */
GW_API gw_status gw_output_open_sized(size_t options_size, const gw_schema *schema,
                                      const gw_output_options *options, gw_output **output,
                                      gw_error *err);
#ifndef GW_LIBRARY
#define gw_output_open(...) gw_output_open_sized(sizeof(gw_output_options), __VA_ARGS__)
#endif

#endif
