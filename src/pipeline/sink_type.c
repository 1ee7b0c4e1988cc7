/* Writes each record as a feature: a field goes to the attribute of its name. */
#include "base/arena.h"
#include "base/text.h"
#include "feature/convert.h"
#include "feature/label.h"
#include "fence/record.h"
#include "pipeline/kinds.h"
#include "pipeline/target.h"

#include <geowake/query.h>

#include <stdlib.h>

enum {
    NAMES_REPORTED = 16,
    /* After so many, reading all the stored events is quicker than looking for each on disk. */
    MOST_LOOKUPS = 256
};

typedef struct {
    gw_target target;
    const gw_schema *schema;
    struct binding {
        gw_text name; /* Of the attribute that the field at this place last went to. */
        int index;
    } * bindings;
    gw_value *values;
    size_t binding_capacity, value_capacity;
    char reported[NAMES_REPORTED][64];
    int reported_count;
    const char *source_type;
    bool takes_events; /* Those of a fence stage. */
    uint64_t *skipped; /* Those of earlier runs. NULL if it does not look for them. */
    gw_view *stored;
    uint64_t lookups;
} type_sink;

static void report_unused(type_sink *self, gw_text name)
{
    char cut[sizeof self->reported[0]];
    snprintf(cut, sizeof cut, "%.*s", GW_QUOTED(name));
    for (int i = 0; i < self->reported_count; i++)
        if (strcmp(self->reported[i], cut) == 0) return;
    memcpy(self->reported[self->reported_count++], cut, sizeof cut);
    gw_pipeline_log(self->target.sink.pipeline, "%s has no attribute %s, so that field is left out",
                    self->schema->name, cut);
}

static int attribute_of(type_sink *self, size_t place, gw_text name)
{
    struct binding *binding = place < self->schema->attribute_count ? &self->bindings[place] : NULL;
    if (binding && gw_text_equals(binding->name, name)) return binding->index;
    const char *string = gw_arena_copy(self->target.arena, name.data, name.size);
    const int index = string ? gw_schema_index(self->schema, string) : -1;
    if (binding && index >= 0)
        *binding = (struct binding){gw_text_of(self->schema->attributes[index].name), index};
    return index;
}

static bool follow_schema(type_sink *self)
{
    const gw_schema *schema = gw_type_schema(self->target.type);
    if (schema == self->schema) return true;
    const size_t count = schema->attribute_count;
    if (!GW_RESERVE(self->bindings, self->binding_capacity, count + 1) ||
        !GW_RESERVE(self->values, self->value_capacity, count + 1))
        return false;
    for (size_t i = 0; i < count; i++)
        self->bindings[i] = (struct binding){gw_text_of(schema->attributes[i].name), (int)i};
    self->schema = schema;
    return true;
}

/* The default geometry and the event time need no field of their own name. */
static gw_status fill_values(type_sink *self, const gw_message *message, const gw_value *id,
                             gw_error *err)
{
    const gw_schema *schema = self->schema;
    memset(self->values, 0, schema->attribute_count * sizeof *self->values);
    if (schema->time_index >= 0)
        self->values[schema->time_index] = (gw_value){GW_DATE, .time_ms = message->time_ms};
    /* A Feature that was read as plain JSON would lose its properties. */
    const gw_value *geometry = schema->geometry_index >= 0 ? gw_message_geometry(message) : NULL;
    if (geometry && geometry->kind == GW_MAP && gw_message_get(message, gw_text_of("properties")))
        geometry = NULL;
    size_t used = 0;
    for (size_t i = 0; i < message->count; i++) {
        const gw_member *field = &message->fields[i];
        int index = attribute_of(self, i, field->name);
        if (index < 0 && &field->value == geometry &&
            !gw_message_get(message, gw_text_of(schema->attributes[schema->geometry_index].name)))
            index = schema->geometry_index;
        if (index < 0 && &field->value != id && self->reported_count < NAMES_REPORTED)
            report_unused(self, field->name);
        if (index < 0) continue;
        used++;
        const gw_status status = gw_value_fit(&field->value, schema, index, message->crs,
                                              self->target.arena, &self->values[index], err);
        if (status != GW_OK) return status;
    }
    if (used || !message->count) return GW_OK;
    return gw_fail(err, GW_ERR_INVALID, "no field of the record is an attribute of %s%s",
                   schema->name,
                   gw_message_get(message, gw_text_of("properties"))
                       ? "; for Features, give the source \"format\": \"geojson\""
                       : "");
}

/* A payload of another shape maps to nulls. With no event time it would count as the newest
 * version, and hide the true ones. */
static gw_status check_not_blank(const type_sink *self, const gw_message *message, gw_error *err)
{
    if (message->feature || self->schema->time_index < 0) return GW_OK;
    for (size_t i = 0; i < self->schema->attribute_count; i++)
        if (self->values[i].kind != GW_NULL) return GW_OK;
    return gw_fail(err, GW_ERR_INVALID, "every attribute would be null, the event time too");
}

static gw_status find_stored(type_sink *self, const char *id, bool *is_stored, gw_error *err)
{
    *is_stored = false;
    if (!self->skipped) return GW_OK;
    const gw_replay_options everything = {.read_behind_ms = GW_TIME_MAX - GW_TIME_MIN};
    gw_status status =
        self->stored ? GW_OK
                     : gw_view_open_replay(self->target.type, &everything, &self->stored, err);
    if (status != GW_OK) return status;
    uint64_t count = 0;
    if (self->lookups++ == MOST_LOOKUPS) status = gw_view_count(self->stored, NULL, &count, err);
    if (status == GW_OK) status = gw_view_count(self->stored, &(gw_query){.id = id}, &count, err);
    *is_stored = count > 0;
    *self->skipped += *is_stored;
    return status;
}

/* Runs with other authorizations find some of the same events. Under one id, the later write would
 * be refused, or hide the event from the readers of the earlier. So the event's usual id is left to
 * runs with no authorizations, and these too take their own if a hidden feature has it. */
static gw_status put_event(type_sink *self, const char *id, const char *label, gw_error *err)
{
    const size_t count = self->schema->attribute_count;
    bool is_stored = false;
    gw_status status = find_stored(self, id, &is_stored, err);
    if (status != GW_OK || is_stored) return status;
    if (!label) status = gw_target_put(&self->target, id, self->values, count, NULL, err);
    if (!label && status != GW_ERR_DENIED) return status;
    char own_id[sizeof((gw_fence_event){0}).id];
    gw_fence_event_own_id(id, gw_text_of(label ? label : ""), own_id);
    status = find_stored(self, own_id, &is_stored, err);
    if (status != GW_OK || is_stored) return status;
    status = gw_target_put(&self->target, own_id, self->values, count, label, err);
    /* The type has this very event then, and someone has hidden it since. */
    if (status == GW_ERR_DENIED && self->skipped) ++*self->skipped;
    return status == GW_ERR_DENIED ? GW_OK : status;
}

static gw_status write_feature(gw_sink *sink, const gw_message *message, gw_error *err)
{
    type_sink *self = (type_sink *)sink;
    gw_target *target = &self->target;
    if (message->kind == GW_MESSAGE_CLEAR)
        return gw_target_follow_clear(target, self->source_type, message, err);
    if (!follow_schema(self)) return gw_fail_memory(err);
    gw_arena_reset(target->arena);
    gw_text id = message->id;
    const gw_value *field = id.data ? NULL : gw_message_get(message, gw_text_of("fid"));
    if (!id.data && !field && !(field = gw_message_get(message, gw_text_of("id"))))
        return gw_fail(err, GW_ERR_INVALID, "the record has no key, fid or id: map a field to $id");
    const char *string = NULL;
    gw_status status = field ? gw_value_as_id(field, target->arena, &id, err)
                             : gw_message_check_delete(message, err);
    if (status == GW_OK) status = gw_target_id(target, id, &string, err);
    if (status != GW_OK) return status;
    const char *label = gw_pipeline_output_label(sink->pipeline);
    if (message->kind == GW_MESSAGE_DELETE) return gw_target_delete(target, string, label, err);
    status = fill_values(self, message, field, err);
    if (status == GW_OK) status = check_not_blank(self, message, err);
    if (status != GW_OK) return status;
    if (self->takes_events) return put_event(self, string, label, err);
    return gw_target_put(target, string, self->values, self->schema->attribute_count, label, err);
}

static void close_type(gw_sink *sink)
{
    type_sink *self = (type_sink *)sink;
    gw_view_close(self->stored);
    gw_target_close(sink);
    free(self->bindings);
    free(self->values);
}

gw_sink *gw_type_sink_new(gw_config config, const gw_type_options *options, uint64_t *skipped)
{
    type_sink *self = gw_config_alloc(config, sizeof *self);
    if (!self) return NULL;
    self->target.sink = (gw_sink){.open = gw_target_open,
                                  .write = write_feature,
                                  .flush = gw_target_flush,
                                  .committed = gw_target_flush,
                                  .close = close_type,
                                  .kind = "type"};
    self->target.options = *options;
    self->source_type = config.definition->source_type;
    self->takes_events = config.definition->ids_never_repeat;
    self->skipped = skipped;
    return &self->target.sink;
}

gw_sink *gw_type_sink_read(gw_config config)
{
    gw_config_allow(config, "type events label " GW_TARGET_FIELDS);
    gw_type_options options = gw_target_read(config, "type");
    const gw_config events = gw_config_get(config, "events");
    options.of_events = gw_config_boolean(events, config.definition->gives_events);
    if (events.json) gw_config_need(config, "spec");
    const gw_config label = gw_config_get(config, "label");
    const char *named = gw_config_string(label, NULL);
    gw_error cause;
    if (named && gw_label_check(gw_text_of(named), &cause) != GW_OK)
        gw_config_refuse(label, &cause);
    gw_sink *sink = gw_type_sink_new(config, &options, NULL);
    if (sink) ((gw_target *)sink)->named = named;
    return sink;
}
