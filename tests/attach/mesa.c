#include "attach/mesa.h"

#include "feature/schema.h"
#include "store/store.h"

#include <stdlib.h>

static rd_kafka_t *producer;

static void stop_producer(void)
{
    rd_kafka_destroy(producer);
}

const char *mesa_catalog(void)
{
    return getenv("GEOWAKE_CATALOG");
}

void mesa_start(void)
{
    use_new_store(true);
    producer = kafka_client(RD_KAFKA_PRODUCER, NULL, NULL);
    atexit(stop_producer);
    kafka_create_topic_with(mesa_catalog(), 1, "cleanup.policy", "compact");
}

const char *mesa_topic(const char *name)
{
    return formatted("%s-%s", mesa_catalog(), name);
}

void mesa_send_bytes(const char *topic, int partition, gw_bytes key, gw_bytes value,
                     int64_t stamp_ms)
{
    kafka_send(producer, topic, partition, key, value, stamp_ms);
}

void mesa_set_entry(const char *key, const char *value)
{
    mesa_send_bytes(mesa_catalog(), 0, gw_text_bytes(gw_text_of(key)),
                    value ? gw_text_bytes(gw_text_of(value)) : (gw_bytes){0}, 0);
}

void mesa_set_spec(const char *type, const char *topic, const char *attributes)
{
    mesa_set_entry(formatted("%s~attributes", type),
                   formatted("%s%cgeomesa.kafka.partitioning='default',geomesa.kafka.topic='%s'",
                             attributes, strchr(attributes, ';') ? ',' : ';', mesa_topic(topic)));
}

void mesa_create(const char *type, const char *attributes, int partitions)
{
    char now[GW_TIME_TEXT_SIZE];
    mesa_set_spec(type, type, attributes);
    mesa_set_entry(formatted("%s~stats-date", type), gw_time_format(gw_now_ms(), now));
    kafka_create_topic(mesa_topic(type), partitions);
}

static void encode(const mesa_record *record, gw_buffer *value)
{
    gw_schema *schema = NULL;
    gw_geomesa_codec *codec = NULL;
    ASSERT_OK(gw_schema_new(&(gw_type_options){.name = "sent", .spec = record->spec}, "", 1,
                            &schema, &failure));
    ASSERT_OK(gw_geomesa_codec_new(schema, &codec, &failure));
    ASSERT_OK(gw_geomesa_encode(codec, record->form, record->values, schema->attribute_count,
                                gw_text_of(record->label ? record->label : ""), value, &failure));
    gw_geomesa_codec_free(codec);
    gw_schema_free(schema);
}

void mesa_send(mesa_record record)
{
    gw_buffer value = {0};
    if (record.spec) encode(&record, &value);
    const gw_bytes key = gw_text_bytes(gw_text_of(record.id));
    mesa_send_bytes(mesa_topic(record.topic), record.partition, key,
                    key.size ? gw_buffer_bytes(&value) : key, record.stamp_ms);
    gw_buffer_free(&value);
}

void mesa_put(const char *topic, const char *id, int serial, const char *label)
{
    const gw_value values[] = {gw_integer_value(serial), gw_point_value(serial, 0)};
    mesa_send((mesa_record){topic, id, SHIP_SPEC, values, .label = label});
}

int64_t topic_length(gw_store *store, const char *topic)
{
    static const gw_positions start;
    gw_positions ends;
    ASSERT_OK(store->log->ends(store->log, topic, store->log->timeout_ms, &ends, &failure));
    return gw_positions_short_of(&start, &ends);
}

gw_view *open_live(gw_type *type)
{
    gw_view *view = NULL;
    ASSERT_OK(gw_view_open_live(type, NULL, &view, &failure));
    return view;
}

const char *synced_state(gw_view *view)
{
    ASSERT_OK(gw_view_sync(view, &failure));
    return state_of(view, NULL);
}
