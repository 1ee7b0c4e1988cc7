/** A store is a catalog of types on one log: Kafka, or the embedded log. */
#ifndef GEOWAKE_STORE_H
#define GEOWAKE_STORE_H

#include <geowake/schema.h>

/** Both are opaque, and may be shared between threads. A type belongs to its store. */
typedef struct gw_store gw_store;
typedef struct gw_type gw_type;

#define GW_DEFAULT_CATALOG "geowake-catalog"
#define GW_MAX_REPLICATION_FACTOR 32767

/** Zero is the default for every field; a NULL options pointer means all defaults.
 *  A NULL string is taken from the environment variable named beside it. */
typedef struct {
    const char *brokers;      /**< GEOWAKE_BROKERS. Empty or unset: the embedded log. */
    const char *kafka_config; /**< GEOWAKE_KAFKA_CONFIG: a Java or librdkafka properties file.
                                   Its `bootstrap.servers` wins over `brokers`. */
    const char *catalog;      /**< GEOWAKE_CATALOG, or else GW_DEFAULT_CATALOG. */
    const char *data;         /**< GEOWAKE_DATA, or else `geowake` in the XDG data directory. */
    int64_t timeout_ms;       /**< The longest wait on a log that makes no progress.
                                   0: GEOWAKE_TIMEOUT, or else 30 s. */
    gw_notice_fn notice;      /**< Hears of skipped records and outages, on any thread. */
    void *notice_ctx;
    /** GEOWAKE_AUTHS: what this store may see, as in `admin,user`. A feature with a visibility
     *  label is hidden unless these satisfy it. Empty or unset: none. */
    const char *authorizations;
    /** With Kafka: read only these partitions of each type, as in `0-3,6,8-`. Every answer then
     *  covers their features alone, from a history that is kept apart from the whole one. Writes
     *  go to all partitions. Fence runs, pipelines and GeoMesa types are refused. NULL: all. */
    const char *only_partitions;
    /** With Kafka: the replicas of each topic that the store and its pipelines make. 0:
     *  GEOWAKE_REPLICATION_FACTOR, or else `replication.factor` in `kafka_config`, or else the
     *  cluster's default. */
    int64_t replication_factor;
    /** For a check that must not upgrade: a data directory that only earlier releases have used is
     *  copied to TMPDIR, and the store works on that copy, which goes when it is closed. */
    bool spares_old_files;
} gw_store_options;

GW_API const char *gw_version(void);

/** With Kafka, fails with GW_ERR_UNAVAILABLE within seconds if no broker answers. */
GW_API gw_status gw_store_open(const gw_store_options *options, gw_store **store, gw_error *err);

/** A second store on the same log, catalog and data directory, which sees what `authorizations`
 *  allow, whatever `store` sees. NULL means none, and not the environment's. It has types of its
 *  own, but shares the connections of `store`: close it first. */
GW_API gw_status gw_store_open_for(gw_store *store, const char *authorizations, gw_store **other,
                                   gw_error *err);

/** Close the store's writers and views first. Every close and free accepts NULL. */
GW_API void gw_store_close(gw_store *store);

/** Fails with GW_ERR_EXISTS if the name is taken, also by a process that raced this one. */
GW_API gw_status gw_store_create_type(gw_store *store, const gw_type_options *options,
                                      gw_type **type, gw_error *err);

/** As gw_store_create_type, but opens an existing type that has the same event time, CRS and
 *  attributes, even if some have been widened or appended since. */
GW_API gw_status gw_store_ensure_type(gw_store *store, const gw_type_options *options,
                                      gw_type **type, gw_error *err);

/** Makes a type of an existing GeoMesa topic, which is read as it is and never reconfigured.
 *  `topic` may be NULL if the spec has `geomesa.kafka.topic`. The retention is that of the history
 *  alone; `partitions` and `wire` are not used. */
GW_API gw_status gw_store_attach_type(gw_store *store, const gw_type_options *options,
                                      const char *topic, gw_type **type, gw_error *err);

/** Zero is the default for every field but `name`. */
typedef struct {
    const char *name;
    const char *filter; /**< CQL, on any of the type's attributes. NULL: every feature. */
    /** The default geometry and the event time are appended unless they are named. */
    const char *const *columns;
    size_t column_count; /**< 0: all attributes, also those that are appended later. */
} gw_layer_options;

/** Makes a layer: a read-only type that shows some features and columns of `type`, with their past.
 *  It opens and drops like any type, and goes when `type` does. */
GW_API gw_status gw_type_create_layer(gw_type *type, const gw_layer_options *options,
                                      gw_type **layer, gw_error *err);

/** Fails with GW_ERR_NOT_FOUND. Gives the same pointer each time until the type is dropped. */
GW_API gw_status gw_store_open_type(gw_store *store, const char *name, gw_type **type,
                                    gw_error *err);

/** Visits the types in name order, with no lock held, until `visit` returns false. */
typedef bool (*gw_type_fn)(gw_type *type, void *ctx);
GW_API gw_status gw_store_each_type(gw_store *store, gw_type_fn visit, void *ctx, gw_error *err);

/** The newest revision that this store has seen. It lasts until the store is closed. */
GW_API const gw_schema *gw_type_schema(gw_type *type);

GW_API gw_status gw_type_alter(gw_type *type, const gw_alteration *alteration, gw_error *err);

/** Removes the type, its log and this machine's history of it, for good. An attached type
 *  leaves its topic, and a layer its type. */
GW_API gw_status gw_type_drop(gw_type *type, gw_error *err);

/* These pass the sizes of the structs: see GW_API. */
GW_API gw_status gw_store_open_sized(size_t options_size, const gw_store_options *options,
                                     gw_store **store, gw_error *err);
GW_API gw_status gw_store_create_type_sized(size_t options_size, gw_store *store,
                                            const gw_type_options *options, gw_type **type,
                                            gw_error *err);
GW_API gw_status gw_store_ensure_type_sized(size_t options_size, gw_store *store,
                                            const gw_type_options *options, gw_type **type,
                                            gw_error *err);
GW_API gw_status gw_store_attach_type_sized(size_t options_size, gw_store *store,
                                            const gw_type_options *options, const char *topic,
                                            gw_type **type, gw_error *err);
GW_API gw_status gw_type_create_layer_sized(size_t options_size, gw_type *type,
                                            const gw_layer_options *options, gw_type **layer,
                                            gw_error *err);
GW_API gw_status gw_type_alter_sized(size_t alteration_size, gw_type *type,
                                     const gw_alteration *alteration, gw_error *err);
#ifndef GW_LIBRARY
#define gw_store_open(...) gw_store_open_sized(sizeof(gw_store_options), __VA_ARGS__)
#define gw_store_create_type(...) gw_store_create_type_sized(sizeof(gw_type_options), __VA_ARGS__)
#define gw_store_ensure_type(...) gw_store_ensure_type_sized(sizeof(gw_type_options), __VA_ARGS__)
#define gw_store_attach_type(...) gw_store_attach_type_sized(sizeof(gw_type_options), __VA_ARGS__)
#define gw_type_create_layer(...) gw_type_create_layer_sized(sizeof(gw_layer_options), __VA_ARGS__)
#define gw_type_alter(...) gw_type_alter_sized(sizeof(gw_alteration), __VA_ARGS__)
#endif

#endif
