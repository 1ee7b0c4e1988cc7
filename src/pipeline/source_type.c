/* A type's changes, deletes and clears, in log order. A saved position is followed by whether a
 * change has been hidden. */
#include "feature/feature.h"
#include "feature/value_bytes.h"
#include "pipeline/engine.h"
#include "pipeline/kinds.h"
#include "pipeline/reading.h"
#include "pipeline/screen.h"
#include "store/catch_up.h"
#include "store/feed.h"
#include "store/rejoin.h"
#include "wire/branch.h"
#include "wire/position.h"

#include <math.h>
#include <stdlib.h>

enum { POSITION_VERSION = 3, ENDS_EVERY_MS = 1000 };

typedef struct {
    gw_source source;
    const char *name;
    gw_reading reading;
    bool holds_keeper;
    gw_decoder decoder;
    gw_feed feed;
    gw_screen screen;
    gw_positions ends;
    int64_t ask_ends_at_ms;
    gw_member *fields;
    size_t capacity;
} type_source;

static gw_status save_position(gw_source *source, int partition, gw_buffer *position,
                               int64_t *offset, gw_error *err)
{
    const type_source *self = (type_source *)source;
    gw_position_save(&self->feed.positions.of[partition], position);
    *offset = gw_kafka_offset(self->feed.positions.of[partition].offset);
    /* The next run may lack the authorizations by which this one saw every change. */
    const bool is_in_doubt =
        self->screen.secrecy == GW_NONE_HIDDEN && gw_pipeline_visibility(source->pipeline);
    gw_buffer_add_varint(position, is_in_doubt ? GW_MAYBE_HIDDEN : self->screen.secrecy);
    return gw_buffer_status(position, err);
}

static gw_status restore_position(gw_source *source, int partition, gw_bytes position,
                                  gw_error *err)
{
    type_source *self = (type_source *)source;
    gw_unread in = gw_unread_of(position);
    self->feed.positions.of[partition] = gw_take_position(&in, POSITION_VERSION);
    self->feed.positions.count = partition + 1;
    const uint64_t secrecy = gw_take_varint(&in);
    self->screen.secrecy = secrecy < GW_MAYBE_HIDDEN ? (gw_secrecy)secrecy : GW_MAYBE_HIDDEN;
    return in.failed ? gw_fail(err, GW_ERR_CORRUPT, "the saved position is cut short") : GW_OK;
}

static gw_status open_type(gw_source *source, gw_error *err)
{
    type_source *self = (type_source *)source;
    gw_store *store = gw_pipeline_read_store(source->pipeline);
    gw_type *type = NULL;
    gw_status status = gw_store_open_type(store, self->name, &type, err);
    if (status != GW_OK) return status;
    self->screen.lens.type = type;
    type = type->source;
    self->decoder = gw_type_decoder(type, false);
    self->feed.type = type;
    self->feed.decoder = &self->decoder;
    self->feed.outlasts_outages = true;
    source->topic = self->decoder.schema->topic;
    return gw_reading_open(&self->reading, store->log, source->topic, err);
}

static gw_status start_reading(gw_source *source, bool is_new, gw_error *err)
{
    type_source *self = (type_source *)source;
    gw_type *type = self->feed.type;
    gw_status status = gw_keeper_hold(type, false, err);
    self->holds_keeper = status == GW_OK;
    if (status == GW_OK)
        status = gw_topic_ends(type, &self->feed.positions, type->store->log->timeout_ms,
                               &self->ends, err);
    if (status == GW_OK) status = gw_pipeline_assign_up_to(source->pipeline, type->partitions, err);
    self->screen.passed = self->feed.positions;
    if (status != GW_OK || !is_new || !self->reading.from_latest) return status;
    if (!gw_positions_reached(&self->feed.positions, &self->ends))
        self->screen.secrecy = GW_MAYBE_HIDDEN;
    self->screen.passed = self->feed.positions = self->ends;
    return gw_type_anchor(type, &self->feed.positions, err);
}

static gw_status take_change(type_source *self, const gw_update *update, gw_error *err)
{
    const gw_schema *schema = self->screen.lens.schema;
    if (!GW_RESERVE(self->fields, self->capacity, schema->attribute_count + 1))
        return gw_fail_memory(err);
    char id[GW_MAX_ID_SIZE + 1];
    memcpy(id, update->key.data, update->key.size);
    id[update->key.size] = 0;
    const gw_feature feature = {.schema = schema,
                                .id = id,
                                .packed = update->packed.data,
                                .time_ms = update->time_ms,
                                .log_time_ms = update->place.log_time_ms,
                                .distance_m = NAN};
    gw_message message = gw_message_of_feature(&feature, self->fields);
    message.partition = update->place.partition;
    message.offset = update->place.offset;
    message.ancestor = (gw_ancestor){gw_id_hash(message.id), update->time_ms};
    return gw_pipeline_take(self->source.pipeline, &message, err);
}

static gw_status take_update(type_source *self, const gw_update *update, gw_error *err)
{
    gw_pipeline *pipeline = self->source.pipeline;
    gw_message message = {.kind = GW_MESSAGE_CLEAR,
                          .time_ms = update->time_ms,
                          .log_time_ms = update->place.log_time_ms,
                          .partition = update->place.partition,
                          .offset = update->place.offset,
                          .crs = &self->decoder.schema->crs,
                          .is_hidden = gw_update_is_hidden(update)};
    switch (message.is_hidden ? GW_UPDATE_DELETE : update->kind) {
    case GW_UPDATE_CHANGE: return take_change(self, update, err);
    case GW_UPDATE_DELETE:
        message.kind = GW_MESSAGE_DELETE;
        message.id = gw_bytes_text(update->key);
        return gw_pipeline_take(pipeline, &message, err);
    case GW_UPDATE_CLEAR: return gw_pipeline_take(pipeline, &message, err);
    case GW_UPDATE_ERASURE:
        message.kind = GW_MESSAGE_ERASURE;
        message.erasure = &update->erasure;
        return gw_pipeline_take(pipeline, &message, err);
    case GW_UPDATE_REJECTED:
        pipeline->info.read++;
        gw_error_set(err, GW_ERR_INVALID, "the record is no feature of %s", self->name);
        return gw_pipeline_reject_unread(pipeline, &update->place, err);
    case GW_UPDATE_LOST: gw_pipeline_lose(pipeline, message.partition); return GW_OK;
    default: return GW_OK;
    }
}

static gw_status take_updates(const gw_update *updates, size_t count, void *ctx, gw_error *err)
{
    type_source *self = ctx;
    gw_status status =
        gw_pipeline_assign_up_to(self->source.pipeline, self->feed.type->partitions, err);
    if (status == GW_OK)
        status = gw_screen_pass(&self->screen, self->decoder.schema, &updates, count, err);
    for (size_t i = 0; status == GW_OK && i < count; i++)
        status = take_update(self, &updates[i], err);
    return status;
}

static gw_status poll_type(gw_source *source, int timeout_ms, gw_progress *progress, gw_error *err)
{
    type_source *self = (type_source *)source;
    gw_type *type = self->feed.type;
    bool is_idle = false;
    gw_status status = gw_type_check(self->screen.lens.type, err);
    if (status == GW_OK && type->keeper.topic_failed)
        status = gw_error_copy(err, &type->keeper.topic_failure);
    const int64_t polled_ms = gw_now_ms();
    if (status == GW_OK)
        status = gw_feed_poll(&self->feed, timeout_ms, (gw_update_sink){take_updates, self},
                              &is_idle, err);
    if (status != GW_OK) return status;
    /* While some partitions are busy, only the log can tell whether the others are quiet. */
    if (!is_idle && gw_ms_until(self->ask_ends_at_ms) == 0) {
        gw_positions ends;
        if (gw_type_ends(type, ENDS_EVERY_MS, &ends, NULL) == GW_OK) self->ends = ends;
        self->ask_ends_at_ms = gw_monotonic_ms() + ENDS_EVERY_MS;
    }
    for (int i = 0; i < progress->partition_count; i++)
        progress->of[i].caught_up =
            self->feed.positions.of[i].offset >= self->ends.of[i].offset && !self->feed.retry_at_ms;
    gw_reading_note_time(&self->reading, &self->feed.positions, is_idle ? polled_ms : 0, progress);
    gw_reading_note(&self->reading, is_idle, progress);
    return GW_OK;
}

static void close_type(gw_source *source)
{
    type_source *self = (type_source *)source;
    gw_horizon_close(self->reading.horizon);
    gw_feed_close(&self->feed);
    if (self->holds_keeper) gw_keeper_release(self->feed.type, false);
    gw_screen_free(&self->screen);
    free(self->fields);
}

gw_source *gw_type_source_read(gw_config config)
{
    gw_config_allow(config, "type " GW_READING_FIELDS);
    const char *name = gw_config_string(gw_config_need(config, "type"), NULL);
    type_source *self = gw_config_alloc(config, sizeof *self);
    if (!self) return NULL;
    self->source = (gw_source){.open = open_type,
                               .poll = poll_type,
                               .save = save_position,
                               .restore = restore_position,
                               .start = start_reading,
                               .close = close_type};
    self->name = name;
    self->reading = gw_reading_read(config);
    self->source.commits = self->reading.commits;
    config.definition->source_type = name;
    config.definition->ids_keep_partition = config.definition->has_ancestors = true;
    return &self->source;
}
