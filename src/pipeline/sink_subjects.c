/* Merges measurements, addressed as `MyCar$Location`, into their subjects' features. A subject is
 * read from a live view when it is first met after a checkpoint, and from this sink's own copy
 * until the next, since the view lacks those writes. So two processes cannot share the work. */
#include "base/arena.h"
#include "base/hash.h"
#include "base/id_map.h"
#include "base/text.h"
#include "feature/convert.h"
#include "feature/feature.h"
#include "feature/packed.h"
#include "pipeline/engine.h"
#include "pipeline/kinds.h"
#include "pipeline/target.h"
#include "store/writer.h"

#include <geowake/query.h>

#include <stdlib.h>

typedef struct {
    char *id;
    uint64_t commits;     /* When it was read from the view. */
    gw_buffer packed;     /* Empty if there is no such feature. */
    gw_buffer read_label; /* That it had then. */
    const char *label;    /* That the measurements since then ask for, or NULL. */
    int64_t time_ms;      /* Of its newest measurement. */
    int64_t *times;       /* Of each attribute's newest measurement. */
    size_t time_count;
} subject;

typedef struct {
    gw_target target;
    bool creates, is_synced; /* The view has what was written before the last checkpoint. */
    gw_view *view;
    int64_t writer_read_ms; /* The writer has read at least up to this log time. */
    const gw_schema *schema;
    uint64_t commits;
    gw_id_map slots;
    subject *subjects;
    size_t count, capacity;
    /* Measurements of one subject and time make one version, which waits here for the last. */
    uint32_t unwritten;
    int64_t unwritten_ms;
    gw_value *values;
    size_t value_capacity;
    gw_buffer merged;
} subjects_sink;

typedef struct {
    const char *subject;
    int index;
    gw_value value;
    int64_t time_ms;
} measurement;

static void unpack(subjects_sink *self, const gw_buffer *packed)
{
    const size_t count = self->schema->attribute_count;
    if (packed->size)
        gw_feature_get_all(&(gw_feature){.schema = self->schema, .packed = packed->data},
                           self->values, count);
    else
        memset(self->values, 0, count * sizeof *self->values);
}

static gw_status put(subjects_sink *self, const subject *each, const gw_buffer *packed,
                     const char *label, gw_error *err)
{
    if (!label && each->read_label.size) {
        gw_text kept;
        const gw_status status =
            gw_writer_check_put(self->target.writer, each->id, NULL, 0, &kept, err);
        if (status != GW_OK) return status;
        /* Someone has given it another label, which may not cover the values that were copied. */
        if (!gw_text_equals(kept, gw_buffer_text(&each->read_label)))
            label = gw_pipeline_strictest_label(self->target.sink.pipeline);
    }
    unpack(self, packed);
    return gw_target_put(&self->target, each->id, self->values, self->schema->attribute_count,
                         label, err);
}

static gw_status send_unwritten(gw_sink *sink, gw_error *err)
{
    subjects_sink *self = (subjects_sink *)sink;
    if (self->unwritten == GW_NO_NUMBER) return GW_OK;
    subject *waiting = &self->subjects[self->unwritten];
    self->unwritten = GW_NO_NUMBER;
    const gw_status status = put(self, waiting, &waiting->packed, waiting->label, err);
    if (status != GW_ERR_DENIED) return status;
    /* The fault is not that of the message at hand, whose label may not even cover this id. */
    waiting->commits = 0;
    gw_error_set(err, status, "%s: a subject was hidden while its measurements were being merged",
                 sink->label);
    return gw_pipeline_reject_unread(sink->pipeline, &(gw_place){.offset = -1}, err);
}

typedef struct {
    subjects_sink *self;
    subject *subject;
    gw_error *err;
    gw_status status;
    int64_t log_time_ms;
} lookup;

static bool copy_feature(const gw_feature *feature, void *ctx)
{
    lookup *found = ctx;
    subjects_sink *self = found->self;
    subject *each = found->subject;
    found->log_time_ms = feature->log_time_ms;
    const size_t count = self->schema->attribute_count;
    gw_feature_get_all(feature, self->values, count);
    found->status =
        gw_attributes_pack(self->schema, self->values, count, &each->packed, found->err);
    /* Of what another has written, only the feature's time is known. */
    const int64_t time_ms = gw_feature_time(feature);
    if (self->schema->time_index < 0 || time_ms <= each->time_ms) return false;
    each->time_ms = time_ms;
    for (size_t i = 0; i < count; i++)
        if (self->values[i].kind != GW_NULL) each->times[i] = time_ms;
    return false;
}

/* The writer knows the label that covers the copied values only if it has read as far as the view.
 * A flush makes it read. */
static gw_status copy_subject(subjects_sink *self, subject *each, gw_error *err)
{
    gw_buffer_clear(&each->packed);
    lookup found = {self, each, err, GW_OK, GW_TIME_MIN};
    gw_status status =
        gw_view_query(self->view, &(gw_query){.id = each->id}, copy_feature, &found, err);
    if (status == GW_OK) status = found.status;
    if (status != GW_OK || found.log_time_ms <= self->writer_read_ms ||
        !gw_pipeline_strictest_label(self->target.sink.pipeline))
        return status;
    self->writer_read_ms = gw_view_describe(self->view).log_time_ms;
    return gw_writer_flush(self->target.writer, err);
}

static bool add_subject(subjects_sink *self, const char *id, uint32_t hash)
{
    if (!GW_RESERVE(self->subjects, self->capacity, self->count + 1)) return false;
    self->subjects[self->count] = (subject){.id = strdup(id), .time_ms = INT64_MIN};
    if (!self->subjects[self->count].id) return false;
    gw_id_map_add(&self->slots, hash, (uint32_t)self->count++);
    return true;
}

static bool reserve_times(subject *each, size_t count)
{
    const size_t known = each->time_count;
    if (!GW_RESERVE(each->times, each->time_count, count)) return false;
    for (size_t i = known; i < each->time_count; i++)
        each->times[i] = INT64_MIN;
    return true;
}

static gw_status find_subject(subjects_sink *self, const char *id, uint32_t *number, gw_error *err)
{
    if (!gw_id_map_reserve(&self->slots, 1)) return gw_fail_memory(err);
    const uint32_t hash = gw_key_hash(gw_text_of(id));
    GW_ID_MAP_FIND(&self->slots, hash, *number, strcmp(self->subjects[*number].id, id) == 0);
    const gw_query query = {.id = id};
    if (*number == GW_NO_NUMBER) {
        /* Unknown subjects take no memory. */
        uint64_t count = 1;
        const gw_status status =
            self->creates ? GW_OK : gw_view_count(self->view, &query, &count, err);
        if (status != GW_OK || count == 0) return status;
        if (!add_subject(self, id, hash)) return gw_fail_memory(err);
        *number = (uint32_t)self->count - 1;
    }
    subject *found = &self->subjects[*number];
    if (!reserve_times(found, self->schema->attribute_count)) return gw_fail_memory(err);
    const bool is_copied = found->commits == self->commits;
    gw_status status = is_copied ? GW_OK : copy_subject(self, found, err);
    /* A subject that is hidden is refused now, while the measurement is still at hand. */
    gw_text label;
    if (status == GW_OK)
        status = gw_writer_check_put(self->target.writer, id, NULL, 0, &label, err);
    if (status != GW_OK || is_copied) return status;
    found->commits = self->commits;
    found->label = NULL;
    gw_buffer_clear(&found->read_label);
    gw_buffer_add(&found->read_label, label.data, label.size);
    return gw_buffer_status(&found->read_label, err);
}

static gw_status merge(subjects_sink *self, uint32_t number, const measurement *taken,
                       gw_error *err)
{
    const gw_schema *schema = self->schema;
    subject *each = &self->subjects[number];
    const bool is_late = taken->time_ms < each->times[taken->index];
    if (is_late && schema->time_index < 0)
        return gw_fail(
            err, GW_ERR_INVALID,
            "a newer measurement came first, and %s has no event time to file this one under",
            schema->name);
    gw_status status = GW_OK;
    if (is_late || number != self->unwritten || taken->time_ms != self->unwritten_ms)
        status = send_unwritten(&self->target.sink, err);
    if (status != GW_OK) return status;

    const int64_t time_ms =
        is_late || taken->time_ms > each->time_ms ? taken->time_ms : each->time_ms;
    unpack(self, &each->packed);
    /* A version of the past must not hold what was measured after it. */
    for (size_t i = 0; is_late && i < schema->attribute_count; i++)
        if (each->times[i] > time_ms) self->values[i] = (gw_value){0};
    if (schema->time_index >= 0) self->values[schema->time_index] = gw_time_value(time_ms);
    self->values[taken->index] = taken->value;
    gw_buffer_clear(&self->merged);
    status = gw_attributes_pack(schema, self->values, schema->attribute_count, &self->merged, err);
    if (status != GW_OK) return status;
    const char *label = gw_pipeline_output_label(self->target.sink.pipeline);
    if (!label) label = each->label;
    if (is_late) return put(self, each, &self->merged, label, err);

    const gw_buffer replaced = each->packed;
    each->packed = self->merged;
    each->label = label;
    self->merged = replaced;
    each->time_ms = time_ms;
    each->times[taken->index] = self->unwritten_ms = taken->time_ms;
    self->unwritten = number;
    return GW_OK;
}

static const gw_value *first_field(const gw_message *message, const char *const *names)
{
    const gw_value *value = NULL;
    for (; *names && (!value || value->kind == GW_NULL); names++) {
        const gw_value *found = gw_message_get(message, gw_text_of(*names));
        if (found) value = found;
    }
    return value;
}

static gw_status read_measurement(subjects_sink *self, const gw_message *message,
                                  measurement *taken, gw_error *err)
{
    static const char *const VALUE_NAMES[] = {"value", "number", "location", "text", NULL};
    const gw_value *address = gw_message_get(message, gw_text_of("ingestionId"));
    const gw_value *value = first_field(message, VALUE_NAMES);
    const gw_value *date = gw_message_get(message, gw_text_of("date"));
    const char *dollar = address && address->kind == GW_STRING
                             ? memrchr(address->text.data, '$', address->text.size)
                             : NULL;
    if (!dollar || !value)
        return gw_fail(err, GW_ERR_INVALID,
                       "a measurement needs an ingestionId, such as MyCar$Location, and a value");
    const gw_text id = {address->text.data, (size_t)(dollar - address->text.data)};
    const char *metric =
        gw_arena_copy(self->target.arena, dollar + 1, address->text.size - id.size - 1);
    if (!metric) return gw_fail_memory(err);
    taken->time_ms = message->time_ms;
    gw_status status = gw_target_id(&self->target, id, &taken->subject, err);
    if (status == GW_OK && gw_schema_find(self->schema, metric, &taken->index, err) != GW_OK)
        status = err->status = GW_ERR_INVALID;
    if (status == GW_OK && date && date->kind != GW_NULL)
        status = gw_value_as_time(date, &taken->time_ms, err);
    /* As in the store, a bad clock must not pin a subject in the future. */
    const int64_t now_ms = gw_now_ms();
    if (taken->time_ms > now_ms) taken->time_ms = now_ms;
    if (status == GW_OK)
        status = gw_value_fit(value, self->schema, taken->index, message->crs, self->target.arena,
                              &taken->value, err);
    if (status != GW_OK) gw_error_prefix(err, "%.*s", GW_QUOTED(address->text));
    return status;
}

static gw_status write_measurement(gw_sink *sink, const gw_message *message, gw_error *err)
{
    subjects_sink *self = (subjects_sink *)sink;
    if (message->kind != GW_MESSAGE_CHANGE) return GW_OK;
    gw_arena_reset(self->target.arena);
    self->schema = gw_type_schema(self->target.type);
    if (!GW_RESERVE(self->values, self->value_capacity, self->schema->attribute_count + 1))
        return gw_fail_memory(err);
    measurement taken = {0};
    uint32_t number = GW_NO_NUMBER;
    gw_status status = read_measurement(self, message, &taken, err);
    if (status == GW_OK && !self->is_synced)
        self->is_synced = (status = gw_view_sync(self->view, err)) == GW_OK;
    if (status == GW_OK) status = find_subject(self, taken.subject, &number, err);
    if (status != GW_OK) return status;
    if (number != GW_NO_NUMBER && (self->creates || self->subjects[number].packed.size))
        return merge(self, number, &taken, err);
    return gw_fail(err, GW_ERR_INVALID, "%s has no subject %s, and auto_create is off",
                   self->schema->name, taken.subject);
}

static gw_status flush_subjects(gw_sink *sink, gw_error *err)
{
    const gw_status status = send_unwritten(sink, err);
    return status == GW_OK ? gw_target_flush(sink, err) : status;
}

static gw_status forget_copies(gw_sink *sink, gw_error *err)
{
    subjects_sink *self = (subjects_sink *)sink;
    self->commits++;
    self->is_synced = false;
    return gw_target_flush(sink, err);
}

static gw_status open_subjects(gw_sink *sink, gw_store *store, gw_error *err)
{
    subjects_sink *self = (subjects_sink *)sink;
    const gw_status status = gw_target_open(sink, store, err);
    return status == GW_OK
               ? gw_view_open_live(self->target.type, &(gw_live_options){.all_events = true},
                                   &self->view, err)
               : status;
}

static void close_subjects(gw_sink *sink)
{
    subjects_sink *self = (subjects_sink *)sink;
    gw_view_close(self->view);
    gw_target_close(sink);
    for (size_t i = 0; i < self->count; i++) {
        free(self->subjects[i].id);
        free(self->subjects[i].times);
        gw_buffer_free(&self->subjects[i].packed);
        gw_buffer_free(&self->subjects[i].read_label);
    }
    free(self->subjects);
    free(self->values);
    gw_id_map_free(&self->slots);
    gw_buffer_free(&self->merged);
}

gw_sink *gw_subjects_sink_read(gw_config config)
{
    gw_config_allow(config, "subjects auto_create " GW_TARGET_FIELDS);
    subjects_sink *self = gw_config_alloc(config, sizeof *self);
    if (!self) return NULL;
    self->target.sink = (gw_sink){.open = open_subjects,
                                  .write = write_measurement,
                                  .send = send_unwritten,
                                  .flush = flush_subjects,
                                  .committed = forget_copies,
                                  .close = close_subjects,
                                  .needs_one_owner = true};
    self->unwritten = GW_NO_NUMBER;
    self->commits = 1;
    self->creates = gw_config_boolean(gw_config_get(config, "auto_create"), false);
    self->target.options = gw_target_read(config, "subjects");
    return &self->target.sink;
}
