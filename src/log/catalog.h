/* The types of a store, kept in a compacted topic. It may be shared between threads, and the
 * schemas that it gives last until it is freed.
 *
 * Kafka has no compare-and-set, so each revision of a type is a record under a key of its own,
 * and of two that claim the same revision the earlier in the log wins. GeoMesa's own types
 * have GeoMesa's entries instead, of which the last wins. */
#ifndef GW_LOG_CATALOG_H
#define GW_LOG_CATALOG_H

#include "log/catalog_entry.h"
#include "log/log.h"

typedef struct gw_catalog gw_catalog;

gw_status gw_catalog_check_name(const char *topic, gw_error *err);

/* NULL if memory has run out. */
gw_catalog *gw_catalog_new(gw_log *log, const char *topic);
void gw_catalog_free(gw_catalog *catalog);

/* Reads what is new. If the brokers are down it fails, but the catalog then holds what this
 * machine last saw. */
gw_status gw_catalog_refresh(gw_catalog *catalog, int64_t timeout_ms, gw_error *err);

/* As of the last refresh. GW_ERR_NOT_FOUND, with the nearest name, if there is no such type. */
gw_status gw_catalog_find(gw_catalog *catalog, const char *name, const gw_schema **schema,
                          gw_error *err);

/* The newest revision of the very type that `*schema` describes: GW_ERR_NOT_FOUND once it is
 * dropped, even if another has taken its name. */
gw_status gw_catalog_renew(gw_catalog *catalog, const gw_schema **schema, gw_error *err);

/* The newest revision of the type that a layer shows. */
gw_status gw_catalog_source(gw_catalog *catalog, const gw_schema *layer, const gw_schema **source,
                            gw_error *err);

/* Replaces a layer's schema with the one that it has for that revision of its type. */
gw_status gw_catalog_project(gw_catalog *catalog, const gw_schema *source, const gw_schema **layer,
                             gw_error *err);

bool gw_catalog_has_id(gw_catalog *catalog, const char *id);

/* Whether the type with that id has had labels, as of the last refresh; and when that was first
 * noted, by its noter's clock. */
gw_label_note gw_catalog_label_note(gw_catalog *catalog, const char *id, int64_t *noted_ms);

const char *gw_catalog_topic(const gw_catalog *catalog);

/* Where this machine keeps the catalog, or its copy of it. */
gw_file_path gw_catalog_file(const gw_catalog *catalog);

/* Appends the types' names in order, each with a NUL after it. */
void gw_catalog_list(gw_catalog *catalog, gw_buffer *names);

/* For a type that begins with records of its own, written up to that revision. */
typedef struct {
    uint32_t revision;
    gw_status (*make_topic)(const gw_schema *schema, void *ctx, gw_error *err);
    void *ctx;
} gw_origin;

/* Each refreshes the catalog first. `origin` may be NULL. */
gw_status gw_catalog_create(gw_catalog *catalog, const gw_type_options *options,
                            const gw_origin *origin, const gw_schema **schema, gw_error *err);
gw_status gw_catalog_attach(gw_catalog *catalog, const gw_type_options *options, const char *topic,
                            const gw_schema **schema, gw_error *err);
/* `layer` needs its name, filter and columns. */
gw_status gw_catalog_add_layer(gw_catalog *catalog, const gw_schema *source, gw_catalog_entry layer,
                               const gw_schema **schema, gw_error *err);
gw_status gw_catalog_alter(gw_catalog *catalog, const gw_schema *schema,
                           const gw_alteration *alteration, gw_error *err);
gw_status gw_catalog_drop(gw_catalog *catalog, const gw_schema *schema, gw_error *err);

gw_status gw_catalog_note_labels(gw_catalog *catalog, const gw_schema *schema, gw_label_note note,
                                 gw_error *err);

#endif
