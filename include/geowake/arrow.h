/** Results as Arrow tables, and writing Arrow tables, through Arrow's C stream interface.
 *  Geometry is GeoArrow. docs/python.md gives the types. */
#ifndef GEOWAKE_ARROW_H
#define GEOWAKE_ARROW_H

#include <geowake/output.h>
#include <geowake/query.h>
#include <geowake/store.h>

/* Arrow's stable ABI, under the guards that all its users share. */
#ifndef ARROW_C_DATA_INTERFACE
#define ARROW_C_DATA_INTERFACE
#define ARROW_FLAG_DICTIONARY_ORDERED 1
#define ARROW_FLAG_NULLABLE 2
#define ARROW_FLAG_MAP_KEYS_SORTED 4

struct ArrowSchema {
    const char *format, *name, *metadata;
    int64_t flags, n_children;
    struct ArrowSchema **children, *dictionary;
    void (*release)(struct ArrowSchema *);
    void *private_data;
};

struct ArrowArray {
    int64_t length, null_count, offset, n_buffers, n_children;
    const void **buffers;
    struct ArrowArray **children, *dictionary;
    void (*release)(struct ArrowArray *);
    void *private_data;
};
#endif

#ifndef ARROW_C_STREAM_INTERFACE
#define ARROW_C_STREAM_INTERFACE
struct ArrowArrayStream {
    int (*get_schema)(struct ArrowArrayStream *, struct ArrowSchema *);
    int (*get_next)(struct ArrowArrayStream *, struct ArrowArray *);
    const char *(*get_last_error)(struct ArrowArrayStream *);
    void (*release)(struct ArrowArrayStream *);
    void *private_data;
};
#endif

/** Features in columns. Opaque. For one thread at a time until it is finished; then for any. */
typedef struct gw_table gw_table;

/** `options` choose the columns and the CRS; their format and sink are not used. `schema` must last
 *  until the table is finished. */
GW_API gw_status gw_table_open(const gw_schema *schema, const gw_output_options *options,
                               gw_table **table, gw_error *err);

/** A gw_feature_fn that adds a row. It stops at a failure, which gw_table_finish returns. */
GW_API bool gw_table_visit(const gw_feature *feature, void *table);

GW_API gw_status gw_table_finish(gw_table *table, gw_error *err);

GW_API uint64_t gw_table_rows(const gw_table *table);

/** Gives a finished table as a stream, with no copy, as often as asked. The stream and its arrays
 *  may outlast the table. */
GW_API gw_status gw_table_export(gw_table *table, struct ArrowArrayStream *stream, gw_error *err);

GW_API void gw_table_free(gw_table *table);

/** Zero is the default for every field but `type.name`. A column that is not named is looked for.
 */
typedef struct {
    /** The type to write, and how to make it if it is missing. The columns give its attributes, so
     *  `spec` and `time_attribute` stay NULL. `crs` is that of the columns unless given. */
    gw_type_options type;
    const char *id;       /**< `none`: each row is a feature of its own. */
    const char *time;     /**< The event time. `none`: a new type goes by log time. */
    const char *geometry; /**< GeoArrow, WKB or WKT. `none`: the rows have no position. */
    const char *lon, *lat;
    const char *crs;     /**< Of the columns. NULL: what their metadata says, or else the type's. */
    gw_notice_fn notice; /**< Hears what was chosen, made or altered. */
    bool (*should_stop)(void *ctx); /**< Asked every few thousand rows. */
    void *ctx;
    const char *label; /**< Of every row, as for gw_writer_set_label. NULL: each keeps its own. */
} gw_arrow_options;

/** Reads all of `stream` and checks every row; then makes the type or adds attributes to it, and
 *  writes the rows in order. So GW_ERR_INVALID, which names the row and column, changes nothing.
 *  Nor does GW_ERR_DENIED, for an id whose label the store cannot see. Only a Kafka topic's limit
 *  is checked later: once the type is made, or on writing if the account may not read that limit.
 *  `written` counts the rows that the log acknowledged. The caller releases `stream`. */
GW_API gw_status gw_arrow_write(gw_store *store, struct ArrowArrayStream *stream,
                                const gw_arrow_options *options, uint64_t *written, gw_error *err);

/* These pass the sizes of the structs: see GW_API. */
GW_API gw_status gw_table_open_sized(size_t options_size, const gw_schema *schema,
                                     const gw_output_options *options, gw_table **table,
                                     gw_error *err);
GW_API gw_status gw_arrow_write_sized(size_t options_size, size_t type_size, gw_store *store,
                                      struct ArrowArrayStream *stream,
                                      const gw_arrow_options *options, uint64_t *written,
                                      gw_error *err);
#ifndef GW_LIBRARY
#define gw_table_open(...) gw_table_open_sized(sizeof(gw_output_options), __VA_ARGS__)
#define gw_arrow_write(...)                                                                        \
    gw_arrow_write_sized(sizeof(gw_arrow_options), sizeof(gw_type_options), __VA_ARGS__)
#endif

#endif
