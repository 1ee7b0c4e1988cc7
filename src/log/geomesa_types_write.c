/* Writing GeoMesa's own catalog entries. */
#include "base/clock.h"
#include "base/json.h"
#include "feature/schema.h"
#include "feature/spec.h"
#include "geomesa/catalog.h"
#include "log/catalog_parts.h"

#include <inttypes.h>

gw_status gw_geomesa_types_check(const gw_schema *schema, gw_error *err)
{
    if (strcmp(schema->crs.name, "EPSG:4326") == 0) return GW_OK;
    return gw_fail(err, GW_ERR_INVALID, "a GeoMesa topic is in EPSG:4326, not in %s",
                   schema->crs.name);
}

static gw_status write_entry(gw_catalog *catalog, const char *type, const char *entry,
                             gw_bytes value, gw_error *err)
{
    gw_buffer key = {0};
    gw_geomesa_add_key(&key, type, entry);
    gw_buffer_add_char(&key, 0);
    const gw_status status = gw_catalog_write(catalog, catalog->topic, &key, value, err);
    gw_buffer_free(&key);
    return status;
}

/* User data to append to a spec, in which a repeated key keeps its last value. */
static void add_duration(gw_buffer *more, const gw_schema *schema, const char *key,
                         int64_t duration_ms)
{
    if (duration_ms || gw_geomesa_has_user_data(schema->spec, key))
        gw_buffer_printf(more, ",%s='%" PRId64 "'", key, duration_ms);
}

static void add_settings(gw_buffer *more, const gw_schema *schema, bool is_new)
{
    add_duration(more, schema, GW_EXPIRY_KEY, schema->expiry_ms);
    add_duration(more, schema, GW_RETENTION_KEY, schema->retention_ms);
    if (is_new && schema->time_index >= 0) {
        gw_buffer_add_string(more, "," GW_EVENT_TIME_KEY "='true'," GW_DEFAULT_DATE_KEY "=");
        gw_json_add_string(more, gw_text_of(schema->attributes[schema->time_index].name));
    }
    /* Otherwise it would be given the partitioner of a new type, and its ids would move. */
    if (!is_new && !gw_geomesa_has_user_data(schema->spec, GW_PARTITIONING_KEY))
        gw_buffer_add_string(more, "," GW_PARTITIONING_KEY "='legacy'");
}

/* Appends the value of the type's spec entry. */
static gw_status add_spec(gw_buffer *out, const gw_schema *schema, const char *topic, bool is_new,
                          gw_error *err)
{
    gw_type_options options = gw_schema_options(schema);
    /* These entries have no format, by which an earlier release could refuse them. */
    if (gw_options_need_latest_format(&options))
        return gw_fail(err, GW_ERR_INVALID,
                       "GeoMesa's catalog cannot say that %s is %s: "
                       "attach its topic as another type",
                       schema->name, schema->of_events ? "a type of events" : "thinned");
    gw_buffer spec = {0};
    gw_schema *whole = NULL;
    const bool any = gw_geomesa_has_user_data(schema->spec, NULL);
    gw_buffer_add_string(&spec, schema->spec);
    const size_t end = spec.size;
    add_settings(&spec, schema, is_new);
    if (!any && spec.size > end) spec.data[end] = ';';
    options.spec = gw_buffer_string(&spec);
    gw_status status = gw_buffer_status(&spec, err);
    if (status == GW_OK) status = gw_schema_new(&options, topic, 1, &whole, err);
    if (status == GW_OK) status = gw_geomesa_add_spec(out, whole, topic, err);
    gw_schema_free(whole);
    gw_buffer_free(&spec);
    return status == GW_OK ? gw_buffer_status(out, err) : status;
}

static gw_status choose_topic(const gw_catalog *catalog, const gw_schema *schema, gw_buffer *topic,
                              gw_error *err)
{
    const bool is_named =
        gw_geomesa_user_data(schema->spec, GW_GEOMESA_TOPIC_KEY, topic, NULL) == GW_OK;
    if (!is_named) gw_buffer_printf(topic, "%s-%s", catalog->topic, schema->name);
    const char *name = gw_buffer_string(topic);
    const gw_status status = name ? gw_topic_check_name(name, err) : gw_fail_memory(err);
    if (status == GW_ERR_INVALID && !is_named)
        gw_error_prefix(err, "%s needs a " GW_GEOMESA_TOPIC_KEY " in its spec", schema->name);
    return status;
}

/* The spec goes last, so that no reader finds the type without its topic and its date. */
static gw_status add_type(gw_catalog *catalog, const gw_schema *schema, const char *topic,
                          gw_bytes spec, gw_error *err)
{
    gw_log *log = catalog->log;
    gw_buffer created = {0};
    gw_geomesa_add_created(&created, gw_now_ms());
    gw_status status = gw_buffer_status(&created, err);
    if (status == GW_OK) status = gw_catalog_prepare(catalog, catalog->topic, err);
    if (status == GW_OK)
        status = log->create_topic(
            log, topic,
            &(gw_topic_options){schema->partitions, .retention_ms = schema->retention_ms}, err);
    /* Dropping the type would delete another's records. */
    if (status == GW_ERR_EXISTS)
        status =
            gw_fail(err, GW_ERR_EXISTS, "the topic %s exists already: attach it instead", topic);
    if (status == GW_OK)
        status = write_entry(catalog, schema->name, GW_GEOMESA_CREATED_ENTRY,
                             gw_buffer_bytes(&created), err);
    if (status == GW_OK)
        status = write_entry(catalog, schema->name, GW_GEOMESA_SPEC_ENTRY, spec, err);
    gw_buffer_free(&created);
    return status;
}

gw_status gw_geomesa_types_create(gw_catalog *catalog, const gw_type_options *options,
                                  gw_error *err)
{
    gw_schema *schema = NULL;
    gw_buffer topic = {0}, spec = {0};
    gw_status status = gw_schema_new(options, NULL, 1, &schema, err);
    if (status == GW_OK) status = gw_geomesa_types_check(schema, err);
    if (status == GW_OK) status = choose_topic(catalog, schema, &topic, err);
    const char *topic_name = gw_buffer_text(&topic).data;
    if (status == GW_OK) status = add_spec(&spec, schema, topic_name, true, err);
    if (status == GW_OK)
        status = add_type(catalog, schema, topic_name, gw_buffer_bytes(&spec), err);
    gw_buffer_free(&topic);
    gw_buffer_free(&spec);
    gw_schema_free(schema);
    return status;
}

gw_status gw_geomesa_types_alter(gw_catalog *catalog, const gw_schema *altered, gw_error *err)
{
    gw_buffer spec = {0};
    gw_status status = add_spec(&spec, altered, altered->topic, false, err);
    if (status == GW_OK)
        status =
            write_entry(catalog, altered->name, GW_GEOMESA_SPEC_ENTRY, gw_buffer_bytes(&spec), err);
    gw_buffer_free(&spec);
    return status;
}

/* GeoMesa takes the type to exist while it has a spec, so that goes last. */
gw_status gw_geomesa_types_remove(gw_catalog *catalog, const gw_schema *schema, gw_error *err)
{
    static const char *const entries[] = {"avro-schema", "avro-schema-native",
                                          GW_GEOMESA_CREATED_ENTRY, GW_GEOMESA_SPEC_ENTRY};
    gw_buffer keys = {0};
    for (size_t i = 0; i < GW_COUNT_OF(entries); i++) {
        gw_geomesa_add_key(&keys, schema->name, entries[i]);
        gw_buffer_add_char(&keys, 0);
    }
    const gw_status status = gw_catalog_write(catalog, catalog->topic, &keys, (gw_bytes){0}, err);
    gw_buffer_free(&keys);
    return status;
}
