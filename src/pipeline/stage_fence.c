/* Turns the positions of moving things into fence events. Partitions are read out of step, so a
 * record moves on only its own feature's clock, and the slowest partition moves on the others. */
#include "base/arena.h"
#include "feature/feature.h"
#include "feature/packed.h"
#include "feature/schema.h"
#include "fence/engine.h"
#include "fence/record.h"
#include "geo/transform.h"
#include "pipeline/kinds.h"
#include "wire/update.h"

#include <geowake/subscription.h>
#include <math.h>

#include <stdlib.h>

/* A partition that has caught up may yet give records that are this old. */
enum { LEEWAY_MS = 1000 };

typedef struct {
    gw_stage stage;
    const char *fences; /* NULL for proximity. */
    const char *source_type;
    gw_fence_rules rules;
    gw_sink *late;

    gw_type *type; /* Gives the schema, unless the stage has its own. */
    gw_schema *own_schema, *event_schema;
    const gw_schema *schema;
    gw_fence_engine *engine;
    gw_subscription *edits;
    bool is_paused, has_ancestors;
    int64_t read_ms[GW_MAX_PARTITIONS]; /* The log time of each one's last record. */
    int64_t reached_ms;                 /* Every partition has been read up to here. */
    int64_t arrival_ms;                 /* Of the record or tick at hand. */

    gw_arena *arena;
    gw_value *values;
    size_t value_capacity;
    gw_buffer packed;
} fence_stage;

static gw_status emit(const gw_fence_event *event, void *ctx, gw_error *err)
{
    fence_stage *self = ctx;
    gw_value values[GW_FENCE_EVENT_ATTRIBUTES];
    gw_member fields[GW_FENCE_EVENT_ATTRIBUTES];
    gw_fence_event_values(event, values);
    for (size_t i = 0; i < GW_FENCE_EVENT_ATTRIBUTES; i++)
        fields[i] = (gw_member){gw_text_of(self->event_schema->attributes[i].name), values[i]};
    const gw_message message = {
        .id = gw_text_of(event->id),
        .ancestor = {self->has_ancestors ? gw_fence_engine_id_hash(self->engine, event->feature)
                                         : 0,
                     event->time_ms},
        .topic_key = gw_text_of(event->feature),
        .origin_hash = gw_id_hash(gw_text_of(event->id)),
        .fields = fields,
        .count = GW_FENCE_EVENT_ATTRIBUTES,
        .time_ms = event->time_ms,
        .log_time_ms = self->arrival_ms,
        .partition = gw_fence_engine_partition(self->engine, event->feature),
        .offset = -1,
        .crs = &self->schema->crs};
    return gw_emit(&self->stage, &message, err);
}

/* What was edited while the pipeline was stopped is dated at each feature's last fix. */
static gw_status resume(fence_stage *self, gw_error *err)
{
    if (!self->is_paused) return GW_OK;
    self->is_paused = false;
    return gw_fence_engine_resume(self->engine, GW_TIME_MIN, err);
}

static gw_status convert(fence_stage *self, const gw_message *message, int index, gw_error *err)
{
    const gw_schema *schema = self->schema;
    const gw_attribute *attribute = &schema->attributes[index];
    const gw_value *given = index == schema->geometry_index
                                ? gw_message_geometry(message)
                                : gw_message_get(message, gw_text_of(attribute->name));
    gw_value *value = &self->values[index];
    *value = (gw_value){0};
    if (!given && index == schema->geometry_index && !message->feature)
        return gw_fail(err, GW_ERR_INVALID, "the record has no geometry: map a field to one");
    gw_status status = given ? gw_value_convert(given, attribute, self->arena, value, err) : GW_OK;
    if (status == GW_OK && message->crs && value->kind == GW_GEOMETRY)
        status = gw_transform_geometry(message->crs, &schema->crs, &value->geometry, self->arena,
                                       &value->geometry, err);
    if (status != GW_OK) gw_error_prefix(err, "%s", attribute->name);
    return status;
}

static gw_status make_feature(fence_stage *self, const gw_message *message, const char *id,
                              gw_feature *feature, gw_error *err)
{
    const size_t count = self->schema->attribute_count;
    if (!GW_RESERVE(self->values, self->value_capacity, count)) return gw_fail_memory(err);
    gw_status status = GW_OK;
    for (int i = 0; status == GW_OK && i < (int)count; i++)
        status = convert(self, message, i, err);
    gw_buffer_clear(&self->packed);
    if (status == GW_OK)
        status = gw_attributes_pack(self->schema, self->values, count, &self->packed, err);
    /* As in a type: after a time in the future, every true one would be late. */
    const int64_t time_ms =
        message->time_ms < message->log_time_ms ? message->time_ms : message->log_time_ms;
    *feature = (gw_feature){.schema = self->schema,
                            .id = id,
                            .packed = self->packed.data,
                            .time_ms = time_ms,
                            .log_time_ms = message->log_time_ms,
                            .distance_m = NAN};
    return status;
}

static uint64_t count_late(const fence_stage *self)
{
    gw_fence_counts counts;
    gw_fence_engine_count(self->engine, &counts);
    return counts.late;
}

static gw_status take_fix(fence_stage *self, const gw_message *message, const char *id,
                          const gw_fence_origin *origin, gw_error *err)
{
    gw_feature made;
    const bool fits = self->type && message->feature;
    gw_status status = fits ? GW_OK : make_feature(self, message, id, &made, err);
    if (status != GW_OK) return status;
    const uint64_t late = count_late(self);
    status = gw_fence_engine_put(self->engine, fits ? message->feature : &made, origin, err);
    return status == GW_OK && count_late(self) > late
               ? gw_emit_late(&self->stage, self->late, message,
                              "a newer fix of its feature came first. `geowake fence` puts old "
                              "fixes in order",
                              err)
               : status;
}

/* Nothing more is heard of a hidden feature, so it must leave even if the hidden fix is late. */
static gw_status take_delete(fence_stage *self, const gw_message *message, const char *id,
                             const gw_fence_origin *origin, gw_error *err)
{
    if (!message->is_hidden)
        return gw_fence_engine_remove(self->engine, id, GW_FENCE_DELETED, origin, err);
    const gw_status status = gw_fence_engine_hide(self->engine, id, message->time_ms, origin, err);
    return status == GW_OK
               ? gw_fence_engine_remove(self->engine, id, GW_FENCE_FILTERED, origin, err)
               : status;
}

static gw_status push(gw_stage *stage, const gw_message *message, gw_error *err)
{
    fence_stage *self = (fence_stage *)stage;
    /* The fault is not this record's, so the status is one that ends the pipeline. */
    if (!self->fences && gw_pipeline_progress(stage->pipeline)->partition_count > 1)
        return gw_fail(err, GW_ERR_NOT_FOUND,
                       "%s.near: the source must have one partition; `geowake fence --near` takes "
                       "any number",
                       stage->label);
    const uint64_t id_hash = message->ancestor.id_hash;
    const gw_fence_origin origin = {message->log_time_ms, message->offset, message->partition,
                                    id_hash && id_hash != gw_id_hash(message->id) ? id_hash : 0};
    self->arrival_ms = self->read_ms[message->partition] = message->log_time_ms;
    gw_status status = resume(self, err);
    if (status == GW_OK) status = gw_message_check_delete(message, err);
    if (status != GW_OK) return status;
    if (message->kind == GW_MESSAGE_ERASURE) {
        status = gw_fence_engine_erase(self->engine, message->erasure, &origin, err);
        return status == GW_OK ? gw_emit(stage, message, err) : status;
    }
    if (message->kind == GW_MESSAGE_CLEAR)
        return gw_fence_engine_remove(self->engine, NULL, GW_FENCE_CLEARED, &origin, err);
    if (!message->id.data)
        return gw_fail(err, GW_ERR_INVALID, "the record has no key: map a field to $id");
    if ((status = gw_id_check(message->id, err)) != GW_OK) return status;
    gw_arena_reset(self->arena);
    const char *id = gw_arena_copy(self->arena, message->id.data, message->id.size);
    if (!id) return gw_fail_memory(err);
    return message->kind == GW_MESSAGE_DELETE ? take_delete(self, message, id, &origin, err)
                                              : take_fix(self, message, id, &origin, err);
}

/* An edit applies to a backlog too, so it is dated no later than the records still to come. */
static gw_status edit(const gw_news *news, void *ctx, gw_error *err)
{
    if (!news->id) return GW_OK;
    const fence_stage *self = ctx;
    const gw_feature *fence = news->after;
    gw_feature copy = fence ? *fence : *news->before;
    gw_fence_origin dated = {fence ? copy.log_time_ms : gw_now_ms(), .offset = copy.log_time_ms};
    if (dated.arrival_ms > self->reached_ms) dated.arrival_ms = self->reached_ms;
    if (copy.time_ms > self->reached_ms) copy.time_ms = self->reached_ms;
    return gw_fence_engine_edit(self->engine, news->id, fence ? &copy : NULL, &dated, err);
}

static gw_status tick(gw_stage *stage, const gw_progress *progress, gw_error *err)
{
    fence_stage *self = (fence_stage *)stage;
    self->arrival_ms = self->reached_ms = progress->now_ms;
    for (int i = 0; i < progress->partition_count; i++) {
        const int64_t silent_ms =
            progress->of[i].caught_up ? gw_progress_silent_until(progress, i) : INT64_MIN;
        const int64_t until_ms = silent_ms > self->read_ms[i] ? silent_ms : self->read_ms[i];
        if (progress->of[i].assigned && until_ms < self->reached_ms) self->reached_ms = until_ms;
    }
    if (self->type) self->schema = gw_type_schema(self->type);
    gw_status status = gw_fence_engine_set_schema(self->engine, self->schema, err);
    if (status == GW_OK) status = resume(self, err);
    if (status == GW_OK && self->edits)
        status = gw_subscription_read(self->edits, 0, edit, self, err);
    if (status != GW_OK) return status;
    return progress->ended
               ? gw_fence_engine_finish(self->engine, progress->now_ms, err)
               : gw_fence_engine_advance(self->engine, self->reached_ms - LEEWAY_MS, err);
}

static gw_status save(gw_stage *stage, int partition, gw_buffer *state, gw_error *err)
{
    return gw_fence_engine_save(((fence_stage *)stage)->engine, partition, state, err);
}

static gw_status restore(gw_stage *stage, int partition, gw_bytes state, gw_error *err)
{
    fence_stage *self = (fence_stage *)stage;
    self->is_paused = true;
    if (partition != GW_ALL_PARTITIONS) self->read_ms[partition] = 0;
    gw_fence_engine_pause(self->engine);
    return gw_fence_engine_restore(self->engine, partition, state, err);
}

static gw_status open_spatial_type(gw_stage *stage, const char *name, gw_type **type, gw_error *err)
{
    const gw_status status =
        gw_store_open_type(gw_pipeline_read_store(stage->pipeline), name, type, err);
    return status == GW_OK && gw_type_schema(*type)->geometry_index < 0
               ? gw_fail(err, GW_ERR_INVALID, "%s has no geometry", name)
               : status;
}

static gw_status open_fence(gw_stage *stage, gw_error *err)
{
    fence_stage *self = (fence_stage *)stage;
    gw_type *fences = NULL;
    gw_status status = (self->arena = gw_arena_new()) ? GW_OK : gw_fail_memory(err);
    if (status == GW_OK && self->fences)
        status = open_spatial_type(stage, self->fences, &fences, err);
    if (status == GW_OK && !self->own_schema)
        status = open_spatial_type(stage, self->source_type, &self->type, err);
    if (status != GW_OK) return status;
    self->schema = self->type ? gw_type_schema(self->type) : self->own_schema;
    const gw_type_options events = gw_fence_event_type("events", self->schema);
    const gw_fence_engine_options options = {.features = self->schema,
                                             .fences = fences ? gw_type_schema(fences) : NULL,
                                             .rules = self->rules,
                                             .emit = emit,
                                             .ctx = self,
                                             .notifier = gw_pipeline_notifier(stage->pipeline),
                                             .out_of_step = true};
    status = gw_schema_of_results(&events, &self->event_schema, err);
    if (status == GW_OK) status = gw_fence_engine_new(&options, &self->engine, err);
    const gw_subscription_options every_edit = {.holds_view_back = true};
    if (status == GW_OK && fences)
        status = gw_type_subscribe(fences, NULL, &every_edit, &self->edits, err);
    return status == GW_OK && fences ? gw_subscription_read(self->edits, 0, edit, self, err)
                                     : status;
}

static void close_fence(gw_stage *stage)
{
    fence_stage *self = (fence_stage *)stage;
    gw_subscription_close(self->edits);
    gw_fence_engine_free(self->engine);
    gw_schema_free(self->own_schema);
    gw_schema_free(self->event_schema);
    gw_arena_free(self->arena);
    gw_buffer_free(&self->packed);
    free(self->values);
}

static void read_rules(fence_stage *self, gw_config config)
{
    const gw_config near = gw_config_get(config, "near"), radius = gw_config_get(config, "radius");
    self->fences = gw_config_string(gw_config_get(config, "fences"), NULL);
    self->rules =
        (gw_fence_rules){.hold_ms = gw_config_duration(gw_config_get(config, "hold"), 0, 0),
                         .dwell_ms = gw_config_duration(gw_config_get(config, "dwell"), 0, 0),
                         .margin_m = gw_config_distance(gw_config_get(config, "margin"), 0),
                         .radius_m = gw_config_distance(near.json ? near : radius, 0)};
    if (!self->fences == !near.json)
        gw_config_fail(config, "give either fences, a type, or near, a distance");
    else if (near.json && (radius.json || self->rules.radius_m == 0))
        gw_config_fail(near, "takes a distance above 0, and no radius");
}

static void read_schema(fence_stage *self, gw_config config)
{
    const char *attributes = gw_config_string(gw_config_get(config, "attributes"), NULL);
    const gw_config crs = gw_config_get(config, "crs");
    gw_type_options options = {.name = "records",
                               .crs = crs.json ? crs.json->text.data : NULL,
                               .expiry_ms =
                                   gw_config_duration(gw_config_get(config, "expire"), 0, 0)};
    self->source_type = config.definition->source_type;
    if (self->source_type && !attributes && !options.crs && !options.expiry_ms) return;
    gw_buffer spec = {0};
    gw_buffer_add_string(&spec, "*geom:Geometry");
    if (attributes) gw_buffer_printf(&spec, ",%s", attributes);
    options.spec = gw_buffer_string(&spec);
    gw_error cause;
    if (gw_buffer_status(&spec, &cause) != GW_OK ||
        gw_schema_of_results(&options, &self->own_schema, &cause) != GW_OK)
        gw_config_refuse(config, &cause);
    gw_buffer_free(&spec);
}

gw_stage *gw_fence_stage_read(gw_config config)
{
    gw_config_allow(config, "fences near radius hold margin dwell attributes crs expire late");
    fence_stage *self = gw_config_alloc(config, sizeof *self);
    if (!self) return NULL;
    self->has_ancestors = config.definition->has_ancestors;
    read_rules(self, config);
    read_schema(self, config);
    self->late = gw_config_side_sink(gw_config_get(config, "late"));
    self->stage =
        (gw_stage){.push = push,
                   .open = open_fence,
                   .tick = tick,
                   .save = save,
                   .restore = restore,
                   .close = close_fence,
                   .spans_partitions = !self->fences || !config.definition->ids_keep_partition};
    config.definition->ids_keep_partition = false;
    config.definition->ids_never_repeat = true;
    config.definition->source_type = NULL;
    return &self->stage;
}
