/* Bad and late records: the log, and dead letters. */
#include "base/clock.h"
#include "base/text.h"
#include "pipeline/engine.h"
#include "wire/branch.h"

#include <inttypes.h>

enum { LOGGED_PER_SPAN = 10, SPAN_MS = 10000 };

void gw_pipeline_log_unlogged(gw_pipeline *pipeline, bool at_once)
{
    if (!pipeline->logged.count || (!at_once && gw_ms_until(pipeline->logged.until_ms) > 0)) return;
    if (pipeline->logged.count > LOGGED_PER_SPAN)
        gw_pipeline_log(pipeline, "%" PRIu64 " more bad records were not logged",
                        pipeline->logged.count - LOGGED_PER_SPAN);
    pipeline->logged.count = 0;
}

static void log_with_place(gw_pipeline *pipeline, const gw_message *message, const char *reason)
{
    if (message->offset < 0)
        gw_pipeline_log(pipeline, "%s", reason);
    else if (pipeline->parts.source->has_lines)
        gw_pipeline_log(pipeline, "line %" PRId64 ": %s", message->offset, reason);
    else
        gw_pipeline_log(pipeline, "partition %d, offset %" PRId64 ": %s", message->partition,
                        gw_kafka_offset(message->offset), reason);
}

gw_status gw_emit_late(gw_stage *stage, gw_sink *sink, const gw_message *message,
                       const char *advice, gw_error *err)
{
    gw_pipeline *pipeline = stage->pipeline;
    if (pipeline->info.late++ == 0 && !sink) {
        char line[sizeof(gw_error)];
        snprintf(line, sizeof line,
                 "%s: late records are counted and left out. This is the first: %s", stage->label,
                 advice);
        log_with_place(pipeline, message, line);
    }
    if (!sink) return GW_OK;
    return gw_pipeline_settle(pipeline, sink->label, message, sink->write(sink, message, err), err);
}

static bool is_refusal(gw_status status)
{
    return status == GW_ERR_INVALID || status == GW_ERR_DENIED;
}

static gw_status write_dead_letter(gw_pipeline *pipeline, const gw_message *message,
                                   const char *reason, gw_error *err)
{
    gw_text payload = message->payload;
    if (!payload.data && message->kind == GW_MESSAGE_CHANGE) {
        gw_buffer_clear(&pipeline->rejected_record);
        gw_json_add_fields(&pipeline->rejected_record, message->fields, message->count);
        payload = gw_buffer_text(&pipeline->rejected_record);
    }
    const gw_text key = message->key.data ? message->key : message->id;
    const gw_value key_value = gw_value_of_payload(key), value = gw_value_of_payload(payload);
    const int64_t offset = message->offset < 0 ? -1 : gw_kafka_offset(message->offset);
    const gw_member fields[] = {
        {gw_text_of("pipeline"), gw_string_value(pipeline->info.name)},
        {gw_text_of("reason"), gw_string_value(reason)},
        {gw_text_of("time"), gw_time_value(gw_now_ms())},
        {gw_text_of("partition"), gw_integer_value(message->partition)},
        {gw_text_of("offset"), gw_integer_value(offset)},
        {gw_text_of(key_value.kind == GW_BYTES ? "key_base64" : "key"), key_value},
        {gw_text_of(value.kind == GW_BYTES ? "payload_base64" : "payload"), value}};
    gw_message letter = {.id = key,
                         .id_is_key = true,
                         .fields = fields,
                         .count = GW_COUNT_OF(fields),
                         .time_ms = gw_now_ms(),
                         .partition = message->partition,
                         .offset = message->offset};
    gw_sink *sink = pipeline->parts.dead_letters;
    gw_status status = sink->write(sink, &letter, err);
    char place[GW_MAX_ID_SIZE + 1];
    if (is_refusal(status)) {
        snprintf(place, sizeof place, "%s/%d/%" PRId64, pipeline->info.name, message->partition,
                 message->offset);
        /* Unless a hidden feature has its key, it is too large: its place leads to the record. */
        if (status == GW_ERR_INVALID) letter.count -= 2;
        letter.id = gw_text_of(place);
        status = sink->write(sink, &letter, err);
    }
    if (status == GW_OK) return GW_OK;
    gw_error_prefix(err, "dead_letters");
    return err->status = is_refusal(status) ? GW_ERR_IO : status;
}

gw_status gw_pipeline_reject(gw_pipeline *pipeline, const gw_message *message,
                             const gw_error *reason, gw_error *err)
{
    const char *kept = pipeline->info.last_rejection.message;
    pipeline->info.last_rejection = *reason;
    pipeline->info.failed++;
    pipeline->has_news = true;
    if (pipeline->logged.count++ == 0) pipeline->logged.until_ms = gw_monotonic_ms() + SPAN_MS;
    if (pipeline->logged.count <= LOGGED_PER_SPAN) log_with_place(pipeline, message, kept);
    if (pipeline->parts.dead_letters) return write_dead_letter(pipeline, message, kept, err);
    if (!pipeline->info.has_lost_records && !pipeline->parts.source->is_sample)
        gw_faults_note_loss(pipeline, "bad records were left out, and there are no dead letters");
    return GW_OK;
}

gw_status gw_pipeline_reject_unread(gw_pipeline *pipeline, const gw_place *place, gw_error *err)
{
    const gw_message empty = {
        .kind = GW_MESSAGE_TEXT, .partition = place->partition, .offset = place->offset};
    return gw_pipeline_reject(pipeline, &empty, err, err);
}

gw_status gw_pipeline_settle(gw_pipeline *pipeline, const char *label, const gw_message *message,
                             gw_status status, gw_error *err)
{
    if (!is_refusal(status)) return status;
    if (label) gw_error_prefix(err, "%s", label);
    return gw_pipeline_reject(pipeline, message, err, err);
}
