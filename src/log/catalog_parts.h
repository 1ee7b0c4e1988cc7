/* The inside of a catalog, for the files that read it and write it. */
#ifndef GW_LOG_CATALOG_PARTS_H
#define GW_LOG_CATALOG_PARTS_H

#include "log/catalog.h"
#include "log/catalog_entry.h"
#include "log/geomesa_types.h"

#include <pthread.h>

enum { GW_LONGEST_CATALOG = 80 };

/* GeoMesa's catalog takes no entry of ours. Those go to a topic with this after its name. */
#define GW_ANNEX_SUFFIX ".geowake"

typedef struct {
    gw_position main, annex;
    bool main_has_ours;
} gw_catalog_progress;

struct gw_catalog {
    gw_log *log;
    char topic[GW_LONGEST_CATALOG + 1];
    char annex[GW_LONGEST_CATALOG + sizeof GW_ANNEX_SUFFIX];

    pthread_mutex_t reading; /* Held while waiting for the log. Guards the next four. */
    gw_catalog_progress progress;
    gw_geomesa_types geomesa_types;
    bool has_read;
    int64_t checks_at_ms;

    pthread_mutex_t mutex; /* Never held while waiting. Guards the rest. */
    bool is_refreshing;
    pthread_cond_t refreshed;
    struct {
        int64_t began_ms, timeout_ms;
        gw_error error;
    } outage; /* The last refresh that the log did not answer. */
    gw_arena *arena;
    gw_catalog_entry **entries; /* In log order. */
    size_t count, capacity;
    gw_catalog_entry **types; /* The newest revision of each, by name. */
    size_t type_count, type_capacity;
};

/* Takes in records that are kept as a key and a value, each with a NUL after it. An empty value is
 * a removal. They are taken all at once, so that nobody sees the catalog half read. */
gw_status gw_catalog_take(gw_catalog *catalog, gw_buffer *records, bool afresh, gw_error *err);

/* Appends the entries that stand, in that form. */
void gw_catalog_dump(gw_catalog *catalog, gw_buffer *records);

/* False if it is removed, or a layer whose type has gone. The caller holds the mutex. */
bool gw_catalog_entry_stands(const gw_catalog *catalog, const gw_catalog_entry *entry);

/* The topic for a new entry of ours. */
const char *gw_catalog_home(gw_catalog *catalog);

/* Writes a record for each of the NUL-terminated keys, and reads the catalog again. */
gw_status gw_catalog_write(gw_catalog *catalog, const char *topic, const gw_buffer *keys,
                           gw_bytes value, gw_error *err);

/* Makes `topic` unless it exists, and checks that it can hold a catalog. */
gw_status gw_catalog_prepare(gw_catalog *catalog, const char *topic, gw_error *err);

/* Fails for a type whose records GeoMesa's formats cannot hold. */
gw_status gw_geomesa_types_check(const gw_schema *schema, gw_error *err);

/* Each writes GeoMesa's own entries for a type. */
gw_status gw_geomesa_types_create(gw_catalog *catalog, const gw_type_options *options,
                                  gw_error *err);
gw_status gw_geomesa_types_alter(gw_catalog *catalog, const gw_schema *altered, gw_error *err);
gw_status gw_geomesa_types_remove(gw_catalog *catalog, const gw_schema *schema, gw_error *err);

#endif
