/* The keys and entries of GeoMesa's catalog topic, and what they say of a type's topic. */
#ifndef GW_GEOMESA_CATALOG_H
#define GW_GEOMESA_CATALOG_H

#include "geomesa/codec.h"

#define GW_GEOMESA_CATALOG "geomesa-catalog"

/* Entries. The spec is the only one that a reader needs. */
#define GW_GEOMESA_SPEC_ENTRY "attributes"
#define GW_GEOMESA_CREATED_ENTRY "stats-date"

/* Keys of the spec's user data. */
#define GW_GEOMESA_TOPIC_KEY "geomesa.kafka.topic"
#define GW_DEFAULT_DATE_KEY "geomesa.index.dtg"
#define GW_PARTITIONING_KEY "geomesa.kafka.partitioning"

/* Appends `TYPE~ENTRY`. */
void gw_geomesa_add_key(gw_buffer *out, const char *type, const char *entry);

/* Appends the type's name to `type`. False for a key that names no entry, which is ignored. */
bool gw_geomesa_split_key(gw_text key, gw_buffer *type, gw_text *entry);

/* Appends the value of GW_GEOMESA_CREATED_ENTRY. */
void gw_geomesa_add_created(gw_buffer *out, int64_t time_ms);

/* Appends the value of GW_GEOMESA_SPEC_ENTRY: the schema's spec, with the user data that GeoMesa
 * gives a new type wherever the spec lacks it. Fails for a type that GeoMesa cannot have. */
gw_status gw_geomesa_add_spec(gw_buffer *out, const gw_schema *schema, const char *topic,
                              gw_error *err);

/* Appends the value that a spec's user data has for `key`. GW_ERR_NOT_FOUND if it has none. */
gw_status gw_geomesa_user_data(const char *spec, const char *key, gw_buffer *value, gw_error *err);

/* With a NULL key, whether it has any. */
bool gw_geomesa_has_user_data(const char *spec, const char *key);

/* What writers of the type write: Kryo, unless its user data has `geomesa.geowake.serialization`.
 * GeoMesa leaves this to each producer, and keeps only keys with its own prefix. */
gw_status gw_geomesa_form_of(const char *spec, gw_geomesa_form *form, gw_error *err);

/* Whether the type's ids go to gw_geomesa_murmur3_partition, as in types from before GeoMesa 3.5,
 * and a clear to any partition. Otherwise Kafka's own rule holds, for a clear's empty key too. */
gw_status gw_geomesa_uses_murmur3(const char *spec, bool *murmur3, gw_error *err);

int gw_geomesa_murmur3_partition(gw_bytes key, int partitions);

#endif
