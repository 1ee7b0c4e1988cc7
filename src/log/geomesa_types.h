/* The types that GeoMesa lists in a catalog topic, retold as entries of ours. */
#ifndef GW_LOG_GEOMESA_TYPES_H
#define GW_LOG_GEOMESA_TYPES_H

#include "base/buffer.h"
#include "wire/record.h"

/* Keys of a spec's user data, for what only Geowake knows of. GeoMesa keeps those with its prefix.
 */
#define GW_EVENT_TIME_KEY "geomesa.geowake.event-time"
#define GW_EXPIRY_KEY "geomesa.geowake.expiry-ms"
#define GW_RETENTION_KEY "geomesa.geowake.retention-ms"

/* Zero is empty. */
typedef struct {
    struct gw_listed *types;
    size_t count, capacity;
    bool has_news;
} gw_geomesa_types;

/* `*taken` is false for a record that is not GeoMesa's. Taking a run of records twice is harmless.
 */
gw_status gw_geomesa_types_take(gw_geomesa_types *geomesa_types, const gw_record *record,
                                bool *taken, gw_error *err);

/* Appends a removal and a new entry for each type that has changed since the last call: a key and a
 * value, each with a NUL after it. */
gw_status gw_geomesa_types_tell(gw_geomesa_types *geomesa_types, const char *catalog,
                                gw_buffer *records, gw_error *err);

void gw_geomesa_types_free(gw_geomesa_types *geomesa_types);

#endif
