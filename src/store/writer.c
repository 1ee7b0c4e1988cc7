#include "store/writer.h"

#include "base/clock.h"
#include "base/hash.h"
#include "log/cluster.h"
#include "store/label_rule.h"
#include "wire/transcoder.h"

#include <stdlib.h>

struct gw_writer {
    gw_type *type;
    gw_producer *producer;
    gw_label_rule rule;
    gw_buffer value;
    gw_dialect dialect;
    gw_record_maker maker;
};

static bool keeps_history(const gw_writer *writer)
{
    return !writer->type->store->log->is_remote;
}

static gw_status adapt(gw_writer *writer, gw_error *err)
{
    gw_positions ends;
    const gw_status status =
        gw_type_ends(writer->type, writer->type->store->log->timeout_ms, &ends, err);
    return status == GW_OK
               ? gw_record_maker_adapt(&writer->maker, writer->type->schema, ends.count, err)
               : status;
}

gw_status gw_writer_open(gw_type *type, gw_writer **writer, gw_error *err)
{
    return gw_writer_open_in(type, NULL, writer, err);
}

gw_status gw_writer_open_in(gw_type *type, gw_transaction *transaction, gw_writer **writer,
                            gw_error *err)
{
    if (!writer) return gw_fail(err, GW_ERR_INVALID, "open: writer is NULL");
    *writer = NULL;
    gw_status status = gw_type_check_writable(type, err);
    if (status != GW_OK) return status;
    gw_writer *opened = calloc(1, sizeof *opened);
    if (!opened) return gw_fail_memory(err);
    opened->type = type;
    gw_log *log = type->store->log;
    opened->dialect = gw_dialect_of(gw_type_schema(type));
    if (opened->dialect.is_foreign) status = adapt(opened, err);
    const char *topic = gw_type_schema(type)->topic;
    if (status == GW_OK)
        status = transaction ? gw_transaction_producer(transaction, topic, &opened->producer, err)
                             : log->open_producer(log, topic, &opened->producer, err);
    if (status == GW_OK) status = gw_label_rule_open(&opened->rule, opened, type, err);
    if (status == GW_OK) status = gw_maintenance_hold(type, keeps_history(opened), err);
    if (status == GW_OK) {
        *writer = opened;
        return GW_OK;
    }
    if (opened->producer) opened->producer->close(opened->producer);
    gw_label_rule_close(&opened->rule);
    free(opened);
    return status;
}

static gw_status check(gw_writer *writer, gw_error *err)
{
    return writer ? gw_type_check(writer->type, err)
                  : gw_fail(err, GW_ERR_INVALID, "writer is NULL");
}

static gw_record record_for(const gw_writer *writer, gw_bytes key)
{
    const int count = writer->dialect.is_foreign ? writer->type->partitions
                                                 : gw_type_schema(writer->type)->partitions;
    return gw_record_maker_address(&writer->maker, key, count);
}

static gw_status address(gw_writer *writer, const char *id, gw_record *record, gw_error *err)
{
    const gw_text text = gw_text_of(id ? id : "");
    gw_status status = check(writer, err);
    if (status == GW_OK) status = gw_id_check(text, err);
    if (status == GW_OK) *record = record_for(writer, gw_text_bytes(text));
    return status;
}

gw_status gw_writer_set_label(gw_writer *writer, const char *label, gw_error *err)
{
    const gw_status status = check(writer, err);
    return status == GW_OK ? gw_label_rule_name(&writer->rule, label, err) : status;
}

void gw_writer_reset(gw_writer *writer)
{
    gw_label_rule_reset(&writer->rule);
}

/* INT64_MAX if there is none. */
static int64_t event_time_of(const gw_schema *schema, const gw_value *values, size_t count)
{
    const size_t time = (size_t)schema->time_index;
    return values && time < count && values[time].kind != GW_NULL ? values[time].time_ms
                                                                  : INT64_MAX;
}

gw_status gw_writer_check_put(gw_writer *writer, const char *id, const gw_value *values,
                              size_t count, gw_text *label, gw_error *err)
{
    gw_record record;
    gw_status status = address(writer, id, &record, err);
    if (status == GW_OK)
        status = gw_label_rule_check_put(&writer->rule, gw_bytes_text(record.key),
                                         event_time_of(writer->type->schema, values, count), false,
                                         label, err);
    if (status == GW_OK) *label = writer->rule.standing.label;
    return status;
}

gw_status gw_writer_check_size(const gw_writer *writer, size_t size, gw_error *err)
{
    enum { SMALL_SIZE = 16 << 10 }; /* Not worth the question. */
    gw_log *log = writer->type->store->log;
    if (!log->is_remote || size <= SMALL_SIZE) return GW_OK;
    return gw_cluster_check_size(log, writer->type->schema->topic, size, err);
}

static gw_status encode(gw_writer *writer, const gw_schema *schema, const gw_value *values,
                        size_t count, gw_text label, gw_error *err)
{
    gw_buffer_clear(&writer->value);
    return gw_record_maker_encode(&writer->maker, schema, values, count, label, &writer->value,
                                  err);
}

static inline __attribute__((always_inline)) gw_status put(gw_writer *writer, const char *id,
                                                           const gw_value *values, size_t count,
                                                           bool must_be_new, gw_error *err)
{
    if (!values && count) return gw_fail(err, GW_ERR_INVALID, "put: values is NULL");
    gw_record record;
    gw_status status = address(writer, id, &record, err);
    if (status != GW_OK) return status;
    const gw_text key = gw_bytes_text(record.key);
    const gw_schema *schema = writer->type->schema;
    const int64_t event_time_ms = event_time_of(schema, values, count);
    gw_text label = {0};
    const bool is_ruled = must_be_new || !gw_label_rule_is_idle(&writer->rule);
    if (is_ruled)
        status =
            gw_label_rule_check_put(&writer->rule, key, event_time_ms, must_be_new, &label, err);
    if (status == GW_OK) status = encode(writer, schema, values, count, label, err);
    if (status != GW_OK) return status;
    record.value = gw_buffer_bytes(&writer->value);
    status = writer->producer->produce(writer->producer, &record, event_time_ms, err);
    return status == GW_OK && is_ruled
               ? gw_label_rule_note_put(&writer->rule, key, event_time_ms, label, err)
               : status;
}

gw_status gw_writer_put(gw_writer *writer, const char *id, const gw_value *values, size_t count,
                        gw_error *err)
{
    return put(writer, id, values, count, false, err);
}

gw_status gw_writer_put_new(gw_writer *writer, const char *id, const gw_value *values, size_t count,
                            gw_error *err)
{
    return put(writer, id, values, count, true, err);
}

gw_status gw_writer_delete(gw_writer *writer, const char *id, gw_error *err)
{
    gw_record record;
    gw_status status = address(writer, id, &record, err);
    if (status != GW_OK) return status;
    const gw_text key = gw_bytes_text(record.key);
    status = gw_label_rule_check_delete(&writer->rule, key, err);
    if (status == GW_OK)
        status = writer->producer->produce(writer->producer, &record, INT64_MAX, err);
    return status == GW_OK ? gw_label_rule_note_delete(&writer->rule, key, err) : status;
}

/* The delete is for those who know no erasure: earlier releases, sinks, and Kafka's compaction. */
static gw_status erase_in(gw_writer *writer, int partition, const gw_erasure *erasure,
                          gw_error *err)
{
    gw_producer *producer = writer->producer;
    uint8_t key[GW_ERASURE_KEY_SIZE];
    gw_buffer_clear(&writer->value);
    gw_encode_erasure(erasure, key, &writer->value);
    const gw_record record = {.place.partition = partition,
                              .key = {key, sizeof key},
                              .value = gw_buffer_bytes(&writer->value)};
    const gw_record delete = {.place.partition = partition, .key = gw_text_bytes(erasure->id)};
    gw_status status = gw_buffer_status(&writer->value, err);
    if (status == GW_OK) status = producer->produce(producer, &record, INT64_MAX, err);
    return status == GW_OK && gw_erasure_is_whole(erasure)
               ? producer->produce(producer, &delete, INT64_MAX, err)
               : status;
}

gw_status gw_writer_erase(gw_writer *writer, const gw_erasure *erasures, size_t count,
                          gw_error *err)
{
    gw_type *type = writer->type;
    const gw_schema *schema = gw_type_schema(type);
    if (writer->dialect.is_foreign)
        return gw_fail(err, GW_ERR_INVALID, "%s is a %s topic, and %s has no record that erases",
                       schema->name, writer->dialect.name, writer->dialect.name);
    gw_positions ends;
    gw_status status = check(writer, err);
    if (status == GW_OK) status = gw_type_ends(type, type->store->log->timeout_ms, &ends, err);
    for (size_t i = 0; status == GW_OK && i < count; i++)
        status = gw_label_rule_check_erasure(&writer->rule, &erasures[i], err);
    for (size_t i = 0; status == GW_OK && i < count; i++) {
        const int own = gw_partition_of(gw_text_bytes(erasures[i].id), schema->partitions);
        /* Once a topic has gained partitions, other producers may have put the id in any. */
        for (int each = 0; status == GW_OK && each < ends.count; each++)
            if (each == own || ends.count > schema->partitions)
                status = erase_in(writer, each, &erasures[i], err);
    }
    return status == GW_OK ? gw_writer_flush(writer, err) : status;
}

/* Lets the log's clock move on from all that was written so far. */
static gw_status flush_and_pause(gw_writer *writer, gw_error *err)
{
    const gw_status status = gw_writer_flush(writer, err);
    gw_sleep_us(1000);
    return status;
}

/* It is one record, which only log time orders against the other partitions. */
static gw_status clear_by_time(gw_writer *writer, gw_error *err)
{
    const gw_bytes empty = gw_text_bytes(gw_text_of(""));
    gw_record record = record_for(writer, empty);
    record.value = empty;
    gw_status status = flush_and_pause(writer, err);
    if (status == GW_OK)
        status = writer->producer->produce(writer->producer, &record, INT64_MAX, err);
    return status == GW_OK ? flush_and_pause(writer, err) : status;
}

gw_status gw_writer_clear(gw_writer *writer, gw_error *err)
{
    /* To every partition, those added since the type was made included. */
    gw_positions ends;
    gw_status status = check(writer, err);
    if (status == GW_OK) status = gw_label_rule_check_clear(&writer->rule, err);
    if (status == GW_OK && writer->dialect.clears_by_time) return clear_by_time(writer, err);
    if (status == GW_OK)
        status = gw_type_ends(writer->type, writer->type->store->log->timeout_ms, &ends, err);
    if (status != GW_OK) return status;
    gw_buffer_clear(&writer->value);
    gw_encode_clear(gw_random(), ends.count, &writer->value);
    status = gw_buffer_status(&writer->value, err);
    gw_record record = {.key = GW_CLEAR_KEY, .value = gw_buffer_bytes(&writer->value)};
    for (; status == GW_OK && record.place.partition < ends.count; record.place.partition++)
        status = writer->producer->produce(writer->producer, &record, INT64_MAX, err);
    return status;
}

gw_status gw_writer_flush(gw_writer *writer, gw_error *err)
{
    if (!writer) return check(writer, err);
    const gw_positions *written = NULL;
    const gw_status status = writer->producer->flush(writer->producer, &written, err);
    if (written) gw_type_note_written(writer->type, written);
    gw_label_rule_note_flush(&writer->rule, written);
    /* A drop is the cause of whatever the log says then. */
    if (status != GW_OK) gw_store_refresh(writer->type->store, GW_BACKGROUND_TIMEOUT_MS, NULL);
    if (writer->type->dropped) return check(writer, err);
    return status == GW_OK ? gw_error_copy(err, &writer->rule.failure) : status;
}

gw_writer_counts gw_writer_count(gw_writer *writer)
{
    return writer ? writer->producer->count(writer->producer) : (gw_writer_counts){0};
}

bool gw_writer_is_holding(gw_writer *writer)
{
    const gw_writer_counts counts = gw_writer_count(writer);
    return counts.acknowledged < counts.taken;
}

gw_status gw_writer_close(gw_writer *writer, gw_error *err)
{
    if (!writer) return GW_OK;
    const gw_status status = gw_writer_flush(writer, err);
    const uint64_t written = gw_writer_count(writer).acknowledged;
    writer->producer->close(writer->producer);
    gw_label_rule_close(&writer->rule);
    gw_maintenance_release(writer->type, keeps_history(writer));
    if (status == GW_OK && keeps_history(writer))
        gw_maintenance_finish(writer->type, written, false);
    gw_record_maker_free(&writer->maker);
    gw_buffer_free(&writer->value);
    free(writer);
    return status;
}
