/* A type's changes, deletes and clears, in log order. The checkpoint is a file beside the type's
 * history: a version, the topic's hash, the partition count, whether a change has been hidden, then
 * each partition's position and state. */
#include "pipeline/source_type.h"

#include "feature/feature.h"
#include "feature/value_bytes.h"
#include "pipeline/engine.h"
#include "pipeline/kinds.h"
#include "pipeline/reading.h"
#include "pipeline/screen.h"
#include "segments/lock.h"
#include "store/catch_up.h"
#include "store/feed.h"
#include "store/rejoin.h"
#include "wire/position.h"

#include <math.h>
#include <stdlib.h>

enum { CHECKPOINT_VERSION = 3, FIRST_WITH_TOPIC = 3, ENDS_EVERY_MS = 1000 };

typedef struct {
    gw_source source;
    const char *name;
    gw_reading reading;
    gw_file_path path;
    gw_lock lock;
    bool holds_keeper;
    gw_decoder decoder;
    gw_feed feed;
    gw_screen screen;
    gw_positions ends;
    int64_t ask_ends_at_ms;
    gw_member *fields;
    size_t capacity;
} type_source;

static uint64_t hash_of_topic(const gw_type *type)
{
    const char *topic = type->schema->topic;
    return gw_hash(topic, strlen(topic), 0);
}

static gw_status commit(gw_source *source, gw_error *err)
{
    type_source *self = (type_source *)source;
    if (!self->reading.commits) return GW_OK;
    const gw_positions *positions = &self->feed.positions;
    gw_buffer file = {0}, state = {0};
    gw_buffer_add_varint(&file, CHECKPOINT_VERSION);
    gw_buffer_add_varint(&file, hash_of_topic(self->feed.type));
    const int count = source->pipeline->progress.partition_count;
    gw_buffer_add_varint(&file, (uint64_t)count);
    /* The next run may lack the authorizations by which this one saw every change. */
    const bool is_in_doubt =
        self->screen.secrecy == GW_NONE_HIDDEN && gw_pipeline_visibility(source->pipeline);
    gw_buffer_add_varint(&file, is_in_doubt ? GW_MAYBE_HIDDEN : self->screen.secrecy);
    gw_status status = GW_OK;
    for (int i = 0; status == GW_OK && i < count; i++) {
        gw_buffer_clear(&state);
        status = gw_pipeline_save(source->pipeline, i, &state, err);
        gw_position_save(&positions->of[i], &file);
        gw_put_sized(&file, state.data, state.size);
    }
    if (status == GW_OK) status = gw_buffer_status(&file, err);
    if (status == GW_OK) status = gw_file_replace(self->path.text, gw_buffer_bytes(&file), err);
    gw_buffer_free(&file);
    gw_buffer_free(&state);
    return status;
}

/* Partitions that the checkpoint lacks, or that were added since, start with no state. */
static gw_status assign_up_to(type_source *self, int count, gw_error *err)
{
    gw_progress *progress = &self->source.pipeline->progress;
    gw_status status = GW_OK;
    for (; status == GW_OK && progress->partition_count < count; progress->partition_count++) {
        progress->of[progress->partition_count].assigned = true;
        status = gw_pipeline_restore(self->source.pipeline, progress->partition_count,
                                     (gw_bytes){0}, err);
    }
    return status;
}

typedef struct {
    uint64_t version, topic, count, secrecy;
} heading;

static heading take_heading(gw_unread *in)
{
    heading head = {.version = gw_take_varint(in)};
    if (head.version >= FIRST_WITH_TOPIC) head.topic = gw_take_varint(in);
    head.count = gw_take_varint(in);
    head.secrecy = gw_take_varint(in);
    in->failed |=
        head.version < 1 || head.version > CHECKPOINT_VERSION || head.count > GW_MAX_PARTITIONS;
    return head;
}

gw_saved_kind gw_checkpoint_erase(gw_bytes file, const gw_type *type, const gw_erased *erased,
                                  gw_positions *reached, gw_buffer *out)
{
    gw_unread in = gw_unread_of(file);
    const heading head = take_heading(&in);
    if (in.failed || head.version < FIRST_WITH_TOPIC) return GW_SAVED_UNKNOWN;
    if (head.topic != hash_of_topic(type)) return GW_SAVED_OF_ANOTHER;
    gw_buffer_add(out, file.data, (size_t)(in.at - file.data));
    gw_buffer state = {0};
    for (; !in.failed && reached->count < (int)head.count; reached->count++) {
        reached->of[reached->count] = gw_take_position(&in, head.version);
        gw_position_save(&reached->of[reached->count], out);
        gw_buffer_clear(&state);
        const bool is_sound = gw_pipeline_state_erase(gw_take_sized(&in), erased, &state);
        in.failed |= !is_sound;
        out->failed |= state.failed;
        gw_put_sized(out, state.data, state.size);
    }
    gw_buffer_free(&state);
    return in.failed ? GW_SAVED_UNKNOWN : GW_SAVED_OF_TYPE;
}

gw_file_path gw_checkpoints_folder(const gw_store *store)
{
    return gw_file_path_of("%s/pipelines", store->log->directory.text);
}

static gw_status restore(type_source *self, gw_bytes file, gw_error *err)
{
    gw_pipeline *pipeline = self->source.pipeline;
    gw_positions *positions = &self->feed.positions;
    gw_unread unread = gw_unread_of(file);
    const heading head = take_heading(&unread);
    self->screen.secrecy =
        head.secrecy < GW_MAYBE_HIDDEN ? (gw_secrecy)head.secrecy : GW_MAYBE_HIDDEN;
    gw_status status = GW_OK;
    for (int i = 0; status == GW_OK && !unread.failed && i < (int)head.count; i++) {
        positions->of[i] = gw_take_position(&unread, head.version);
        const gw_bytes state = gw_take_sized(&unread);
        positions->count = pipeline->progress.partition_count = i + 1;
        pipeline->progress.of[i].assigned = true;
        status = gw_pipeline_restore(pipeline, i, state, err);
    }
    if (status != GW_OK || !unread.failed) return status;
    return gw_fail(err, GW_ERR_CORRUPT, "%s is damaged, or of a later release", self->path.text);
}

static gw_status take_checkpoint_file(type_source *self, gw_store *store, gw_error *err)
{
    char name[GW_STATE_NAME_SIZE];
    gw_state_name(self->source.pipeline->info.name, self->decoder.schema->topic, name);
    const gw_file_path directory = gw_checkpoints_folder(store);
    self->path = gw_file_path_of("%s/%s", directory.text, name);
    if (!self->reading.commits) return GW_OK;
    gw_status status = gw_make_directories(directory.text, 0777, err);
    if (status == GW_OK)
        status = gw_lock_open(&self->lock, gw_file_path_of("%s.lock", self->path.text).text, err);
    if (status == GW_OK) status = gw_lock_take(&self->lock, 0, err);
    if (status == GW_OK) gw_file_remove_drafts(self->path.text);
    if (status != GW_ERR_UNAVAILABLE) return status;
    return gw_fail(err, GW_ERR_EXISTS,
                   "another process runs this pipeline on the same data directory");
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
    status = take_checkpoint_file(self, store, err);
    if (status == GW_OK)
        status = gw_reading_open(&self->reading, store->log, self->decoder.schema->topic, err);
    if (status == GW_OK) self->holds_keeper = (status = gw_keeper_hold(type, false, err)) == GW_OK;
    if (status != GW_OK) return status;

    gw_buffer file = {0};
    status = gw_file_read(self->path.text, SIZE_MAX - 1, &file, err);
    const bool is_new = status == GW_ERR_NOT_FOUND;
    if (status == GW_OK) status = restore(self, gw_buffer_bytes(&file), err);
    gw_buffer_free(&file);
    if (status == GW_OK || is_new)
        status =
            gw_topic_ends(type, &self->feed.positions, store->log->timeout_ms, &self->ends, err);
    if (status == GW_OK) status = assign_up_to(self, type->partitions, err);
    self->screen.passed = self->feed.positions;
    if (status != GW_OK || !is_new || !self->reading.from_latest) return status;
    if (!gw_positions_reached(&self->feed.positions, &self->ends))
        self->screen.secrecy = GW_MAYBE_HIDDEN;
    self->screen.passed = self->feed.positions = self->ends;
    status = gw_type_anchor(type, &self->feed.positions, err);
    return status == GW_OK ? commit(source, err) : status;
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
    case GW_UPDATE_LOST:
        gw_pipeline_log(pipeline, "retention removed records of partition %d before they were read",
                        message.partition);
        return GW_OK;
    default: return GW_OK;
    }
}

static gw_status take_updates(const gw_update *updates, size_t count, void *ctx, gw_error *err)
{
    type_source *self = ctx;
    gw_status status = assign_up_to(self, self->feed.type->partitions, err);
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
    gw_lock_close(&self->lock);
    free(self->fields);
}

gw_source *gw_type_source_read(gw_config config)
{
    gw_config_allow(config, "type " GW_READING_FIELDS);
    const char *name = gw_config_string(gw_config_need(config, "type"), NULL);
    type_source *self = gw_config_alloc(config, sizeof *self);
    if (!self) return NULL;
    self->source =
        (gw_source){.open = open_type, .poll = poll_type, .commit = commit, .close = close_type};
    self->name = name;
    self->reading = gw_reading_read(config);
    config.definition->source_type = name;
    config.definition->ids_keep_partition = config.definition->has_ancestors = true;
    return &self->source;
}
