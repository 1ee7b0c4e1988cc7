#include "base/hash.h"
#include "store/store.h"

#include <stdlib.h>

struct gw_writer {
    gw_type *type;
    gw_producer *producer;
    gw_buffer value;
};

static bool keeps_history(const gw_writer *writer)
{
    return !writer->type->store->log->is_remote;
}

gw_status gw_writer_open(gw_type *type, gw_writer **writer, gw_error *err)
{
    if (!writer) return gw_fail(err, GW_ERR_INVALID, "open: writer is NULL");
    *writer = NULL;
    gw_status status = gw_type_check(type, err);
    if (status != GW_OK) return status;
    gw_writer *opened = calloc(1, sizeof *opened);
    if (!opened) return gw_fail_memory(err);
    opened->type = type;
    gw_log *log = type->store->log;
    status = log->open_producer(log, gw_type_schema(type)->topic, &opened->producer, err);
    if (status == GW_OK) status = gw_keeper_hold(type, keeps_history(opened), err);
    if (status == GW_OK) {
        *writer = opened;
        return GW_OK;
    }
    if (opened->producer) opened->producer->close(opened->producer);
    free(opened);
    return status;
}

static gw_status check(gw_writer *writer, gw_error *err)
{
    return writer ? gw_type_check(writer->type, err)
                  : gw_fail(err, GW_ERR_INVALID, "writer is NULL");
}

static gw_status address(gw_writer *writer, const char *id, gw_record *record, gw_error *err)
{
    const gw_text text = gw_text_of(id ? id : "");
    gw_status status = check(writer, err);
    if (status == GW_OK) status = gw_id_check(text, err);
    if (status != GW_OK) return status;
    *record = (gw_record){.key = gw_text_bytes(text)};
    record->place.partition =
        gw_partition_of(record->key, gw_type_schema(writer->type)->partitions);
    return GW_OK;
}

gw_status gw_writer_put(gw_writer *writer, const char *id, const gw_value *values, size_t count,
                        gw_error *err)
{
    if (!values && count) return gw_fail(err, GW_ERR_INVALID, "put: values is NULL");
    gw_record record;
    gw_status status = address(writer, id, &record, err);
    if (status != GW_OK) return status;
    const gw_schema *schema = writer->type->schema;
    gw_buffer_clear(&writer->value);
    status = gw_encode_change(schema, values, count, &writer->value, err);
    if (status != GW_OK) return status;
    record.value = gw_buffer_bytes(&writer->value);
    const size_t time = (size_t)schema->time_index;
    const bool has_event_time = values && time < count && values[time].kind != GW_NULL;
    return writer->producer->produce(writer->producer, &record,
                                     has_event_time ? values[time].time_ms : INT64_MAX, err);
}

gw_status gw_writer_delete(gw_writer *writer, const char *id, gw_error *err)
{
    gw_record record;
    const gw_status status = address(writer, id, &record, err);
    return status == GW_OK ? writer->producer->produce(writer->producer, &record, INT64_MAX, err)
                           : status;
}

gw_status gw_writer_clear(gw_writer *writer, gw_error *err)
{
    /* To every partition, those added since the type was made included. */
    gw_positions ends;
    gw_status status = check(writer, err);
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
    pthread_mutex_lock(&writer->type->mutex);
    if (written) gw_positions_extend(&writer->type->written, written);
    pthread_mutex_unlock(&writer->type->mutex);
    /* A drop is the cause of whatever the log says then. */
    if (status != GW_OK) gw_store_refresh(writer->type->store, GW_BACKGROUND_TIMEOUT_MS, NULL);
    return writer->type->dropped ? check(writer, err) : status;
}

gw_writer_counts gw_writer_count(gw_writer *writer)
{
    return writer ? writer->producer->count(writer->producer) : (gw_writer_counts){0};
}

gw_status gw_writer_close(gw_writer *writer, gw_error *err)
{
    if (!writer) return GW_OK;
    const gw_status status = gw_writer_flush(writer, err);
    const uint64_t written = gw_writer_count(writer).acknowledged;
    writer->producer->close(writer->producer);
    gw_keeper_release(writer->type, keeps_history(writer));
    if (status == GW_OK && keeps_history(writer)) gw_keeper_finish(writer->type, written, false);
    gw_buffer_free(&writer->value);
    free(writer);
    return status;
}
