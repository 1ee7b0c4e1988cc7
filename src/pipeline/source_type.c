/* A type's changes, deletes and clears, as a cursor gives them. */
#include "pipeline/source_type.h"

#include "base/task.h"
#include "pipeline/engine.h"
#include "pipeline/kinds.h"

#include <stdlib.h>

typedef struct {
    gw_source source;
    const char *name;
    gw_reading reading;
    gw_ordering *ordering;
    gw_type_reader *reader;
    gw_type *type;
    gw_cursor *cursor;
    const gw_cursor_progress *progress;
    gw_member *fields;
    size_t capacity;
} type_source;

static gw_status hand_on(const type_source *self, const gw_cursor_update *update,
                         const gw_message *message, gw_error *err)
{
    gw_pipeline *pipeline = self->source.pipeline;
    if (!update->is_beside) return gw_pipeline_take(pipeline, message, err);
    pipeline->info.read++;
    pipeline->has_news = true;
    return self->ordering->push_merged(self->ordering->stage, message, err);
}

static gw_status take_change(type_source *self, const gw_cursor_update *update, gw_error *err)
{
    const gw_schema *schema = gw_feature_schema(update->feature);
    if (!GW_RESERVE(self->fields, self->capacity, schema->attribute_count + 1))
        return gw_fail_memory(err);
    gw_message message = gw_message_of_feature(update->feature, self->fields);
    message.partition = update->partition;
    message.offset = update->offset;
    message.ancestor = (gw_ancestor){gw_id_hash(message.id), update->time_ms};
    return hand_on(self, update, &message, err);
}

/* The stages before the ordered one first hand on what they hold. */
static gw_status take_aside(type_source *self, const gw_cursor_update *update, gw_error *err)
{
    gw_pipeline *pipeline = self->source.pipeline;
    if (!self->ordering) return GW_OK;
    gw_status status = GW_OK;
    for (gw_stage *stage = pipeline->parts.stages;
         status == GW_OK && !update->is_initial && stage != self->ordering->stage;
         stage = stage->next)
        if (stage->tick) status = stage->tick(stage, &pipeline->progress, err);
    pipeline->has_news = true;
    return status == GW_OK ? self->ordering->take(update, 1, self->ordering->stage, err) : status;
}

static void lose_merged(const type_source *self)
{
    char cause[200];
    snprintf(cause, sizeof cause, "retention removed records of %.100s before they were read",
             gw_type_schema(self->ordering->order.merged)->name);
    gw_faults_note_loss(self->source.pipeline, cause);
    gw_pipeline_log(self->source.pipeline, "%s", cause);
}

static gw_status take_update(type_source *self, const gw_cursor_update *update, gw_error *err)
{
    if (update->is_beside && !(self->ordering && self->ordering->order.merged))
        return take_aside(self, update, err);
    if (update->kind == GW_CURSOR_CHANGE) return take_change(self, update, err);
    gw_pipeline *pipeline = self->source.pipeline;
    const gw_erasure erasure = {update->id, update->from_ms, update->to_ms};
    gw_message message = {.kind = GW_MESSAGE_CLEAR,
                          .time_ms = update->time_ms,
                          .log_time_ms = update->log_time_ms,
                          .partition = update->partition,
                          .offset = update->offset,
                          .crs = &gw_type_schema(self->type)->crs,
                          .is_hidden = update->kind == GW_CURSOR_HIDDEN};
    switch (update->kind) {
    case GW_CURSOR_CLEAR:
        if (self->ordering) return take_aside(self, update, err);
        break;
    case GW_CURSOR_LOSS:
        /* What a backlog lacks is told by its basis. */
        if (!self->progress->is_in_backlog && update->is_beside)
            lose_merged(self);
        else if (!self->progress->is_in_backlog)
            gw_pipeline_lose(pipeline, update->partition);
        return take_aside(self, update, err);
    case GW_CURSOR_REJECTED:
        if (self->reader || update->is_beside) return GW_OK;
        pipeline->info.read++;
        gw_error_set(err, GW_ERR_INVALID, "the record is no feature of %s", self->name);
        return gw_pipeline_reject_unread(
            pipeline, &(gw_place){update->offset, update->log_time_ms, update->partition}, err);
    case GW_CURSOR_ERASURE:
        message.kind = GW_MESSAGE_ERASURE;
        message.erasure = &erasure;
        break;
    default: message.kind = GW_MESSAGE_DELETE; message.id = update->id;
    }
    return hand_on(self, update, &message, err);
}

static gw_status take_updates(const gw_cursor_update *updates, size_t count, void *ctx,
                              gw_error *err)
{
    type_source *self = ctx;
    gw_pipeline *pipeline = self->source.pipeline;
    const gw_ordering *ordering = self->ordering;
    gw_status status = gw_task_check(err); /* A run may be a request's work. */
    if (status == GW_OK)
        status = gw_pipeline_assign_up_to(pipeline, self->progress->partitions, err);
    for (size_t first = 0, end = 0; status == GW_OK && first < count; first = end) {
        while (ordering && ordering->takes_all && end < count && !updates[end].is_beside &&
               updates[end].kind <= GW_CURSOR_CLEAR)
            pipeline->progress.of[updates[end++].partition].last_read_ms = 0;
        pipeline->info.read += end - first;
        pipeline->has_news |= end > first;
        status = ordering && end > first
                     ? ordering->take(updates + first, end - first, ordering->stage, err)
                     : take_update(self, &updates[end++], err);
    }
    return status;
}

static gw_status take_track(gw_text id, const gw_cursor_fix *fixes, size_t count, bool is_last,
                            void *ctx, gw_error *err)
{
    const type_source *self = ctx;
    self->source.pipeline->info.read += count;
    self->source.pipeline->has_news = true;
    const gw_status status = gw_task_check(err);
    return status == GW_OK
               ? self->ordering->take_track(id, fixes, count, is_last, self->ordering->stage, err)
               : status;
}

static gw_status start_reading(gw_source *source, bool is_new, gw_error *err)
{
    type_source *self = (type_source *)source;
    gw_status status = gw_cursor_start(self->cursor, err);
    if (status == GW_OK)
        status = gw_pipeline_assign_up_to(source->pipeline, self->progress->partitions, err);
    if (status != GW_OK || !self->reader) return status;
    if (!self->reader->has_started) self->reader->has_resumed = !is_new;
    self->reader->has_started = true;
    self->reader->progress = *self->progress;
    return GW_OK;
}

static gw_status open_type(gw_source *source, gw_error *err)
{
    type_source *self = (type_source *)source;
    gw_status status =
        gw_store_open_type(gw_pipeline_read_store(source->pipeline), self->name, &self->type, err);
    if (status != GW_OK) return status;
    const gw_ordering *wish = self->ordering;
    if (wish && wish->suits && !wish->suits(wish->stage, gw_type_schema(self->type)))
        self->ordering = NULL;
    const gw_cursor_options options = {.take = take_updates,
                                       .ctx = self,
                                       .start_at = self->reader ? self->reader->start_at
                                                   : self->reading.from_latest ? GW_CURSOR_AT_END
                                                                               : GW_CURSOR_AT_FIRST,
                                       .order = self->ordering ? &self->ordering->order : NULL,
                                       .with_erasures = true};
    status = gw_cursor_open(self->type, &options, &self->cursor, err);
    if (status != GW_OK) return status;
    self->progress = gw_cursor_describe(self->cursor);
    if (self->ordering) self->ordering->progress = self->progress;
    source->topic = gw_type_schema(self->type)->topic;
    return source->start ? GW_OK : start_reading(source, true, err);
}

static gw_status save_place(gw_source *source, int partition, gw_buffer *position, int64_t *offset,
                            gw_error *err)
{
    gw_bytes place;
    const gw_status status =
        gw_cursor_save(((type_source *)source)->cursor, partition, &place, offset, err);
    if (status != GW_OK) return status;
    gw_buffer_add(position, place.data, place.size);
    return gw_buffer_status(position, err);
}

static gw_status restore_place(gw_source *source, int partition, gw_bytes place, gw_error *err)
{
    return gw_cursor_restore(((type_source *)source)->cursor, partition, place, err);
}

static gw_status poll_type(gw_source *source, int timeout_ms, gw_progress *progress, gw_error *err)
{
    type_source *self = (type_source *)source;
    if (self->reader && self->reader->is_held) return GW_OK;
    if (self->ordering) {
        self->ordering->before = *self->progress;
        self->ordering->has_polled = true;
        gw_cursor_allow_tracks(self->cursor, self->ordering->take_track ? take_track : NULL);
    }
    gw_status status = gw_cursor_poll(self->cursor, timeout_ms, err);
    if (status == GW_OK)
        status = gw_pipeline_assign_up_to(source->pipeline, self->progress->partitions, err);
    if (status != GW_OK) return status;
    for (int i = 0; i < progress->partition_count; i++) {
        progress->of[i].caught_up_ms = gw_cursor_silent_until(self->cursor, i);
        progress->of[i].caught_up = progress->of[i].caught_up_ms != 0;
    }
    if (self->reader) self->reader->progress = *self->progress;
    progress->ended = self->progress->has_ended;
    gw_reading_note(&self->reading, self->progress->is_idle, progress);
    return GW_OK;
}

static void close_type(gw_source *source)
{
    type_source *self = (type_source *)source;
    gw_cursor_close(self->cursor);
    free(self->fields);
}

void gw_type_source_order(gw_source *source, gw_ordering *ordering)
{
    ((type_source *)source)->ordering = ordering;
}

void gw_type_source_lend(gw_source *source, gw_type_reader *reader)
{
    ((type_source *)source)->reader = reader;
}

gw_source *gw_type_source_new(gw_config config, const char *type, gw_reading reading)
{
    type_source *self = gw_config_alloc(config, sizeof *self);
    if (!self) return NULL;
    self->source = (gw_source){.open = open_type,
                               .poll = poll_type,
                               .save = save_place,
                               .restore = restore_place,
                               .start = start_reading,
                               .close = close_type,
                               .commits = reading.commits};
    self->name = type;
    self->reading = reading;
    config.definition->source_type = type;
    config.definition->ids_keep_partition = config.definition->has_ancestors = true;
    return &self->source;
}

gw_source *gw_type_source_read(gw_config config)
{
    gw_config_allow(config, "type " GW_READING_FIELDS);
    const char *type = gw_config_string(gw_config_need(config, "type"), NULL);
    return gw_type_source_new(config, type, gw_reading_read(config));
}
