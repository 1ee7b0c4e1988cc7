/* Turns the positions of moving things into fence events. A type gives its records and the edits of
 * the fences in one order. Other sources read their partitions out of step, so a record moves on
 * only its own feature's clock, and the slowest partition moves on the others. */
#include "pipeline/stage_fence.h"

#include "feature/convert.h"
#include "feature/feature.h"
#include "feature/schema.h"
#include "fence/definition.h"
#include "fence/engine.h"
#include "fence/record.h"
#include "pipeline/engine.h"
#include "pipeline/fence_lookback.h"
#include "pipeline/fixes.h"
#include "pipeline/kinds.h"
#include "pipeline/source_type.h"
#include "wire/update.h"

#include <geowake/subscription.h>

#include <stdlib.h>

enum { DAY_MS = 24 * 3600 * 1000 };

typedef struct {
    gw_stage stage;
    const char *fences; /* NULL for proximity, or for silences alone. */
    const char *source_type;
    gw_fence_rules rules;
    int64_t max_gap_ms;
    bool tells_silences;
    const char *carry;
    gw_sink *late;
    gw_ordering ordering; /* It has no stage unless the source keeps that order. */
    gw_fence_report *report, own_report;
    bool is_of_run; /* Which tells of late fixes itself. */

    gw_type *type; /* Gives the schema, unless the stage has its own. */
    gw_schema *own_schema;
    gw_fence_layout layout;
    gw_member *fields; /* Of an event. */
    const gw_schema *schema;
    gw_fence_engine *engine;
    gw_lookback lookback;
    gw_subscription *edits; /* Without that order. */
    bool is_paused, has_ancestors;
    int64_t read_ms[GW_MAX_PARTITIONS]; /* The log time of each one's last record. */
    int64_t reached_ms;                 /* Every partition has been read up to here. */
    int64_t arrival_ms;                 /* Of the record or tick at hand. */

    gw_fix_maker maker;
} fence_stage;

static bool is_proximity(const fence_stage *self)
{
    return !self->fences && self->rules.radius_m > 0;
}

/* The fault is not a record's, so the status is one that ends the pipeline. */
static gw_status check_carried(const fence_stage *self, gw_error *err)
{
    const gw_fence_layout *layout = &self->layout;
    for (size_t i = 0; self->type && i < layout->carried_count; i++) {
        const gw_attribute *now = &gw_type_schema(self->type)->attributes[layout->carried[i]];
        if (!gw_attribute_holds(&layout->schema->attributes[GW_FENCE_FIRST_CARRIED + i], now))
            return gw_fail(err, GW_ERR_NOT_FOUND,
                           "%s, which the events carry, has been widened: start the run again",
                           now->name);
    }
    return GW_OK;
}

static gw_status emit(const gw_fence_event *event, void *ctx, gw_error *err)
{
    fence_stage *self = ctx;
    const gw_ordering *ordering = &self->ordering;
    if ((ordering->stage && event->detected_ms < ordering->before.from_ms) ||
        (ordering->order.to_ms && event->detected_ms > *ordering->order.to_ms))
        return GW_OK;
    const gw_status status = check_carried(self, err);
    if (status != GW_OK) return status;
    self->report->counts.events++;
    self->report->event = event;
    const size_t count = self->layout.schema->attribute_count;
    const gw_value *values = gw_fence_event_values(&self->layout, event);
    for (size_t i = 0; i < count; i++)
        self->fields[i].value = values[i];
    const gw_message message = {
        .id = gw_text_of(event->id),
        .ancestor = {self->has_ancestors ? gw_fence_engine_id_hash(self->engine) : 0,
                     event->time_ms},
        .topic_key = gw_text_of(event->feature),
        .origin_hash = gw_id_hash(gw_text_of(event->id)),
        .fields = self->fields,
        .count = count,
        .time_ms = event->time_ms,
        .log_time_ms = self->arrival_ms,
        .partition = gw_fence_engine_partition(self->engine),
        .offset = -1,
        .crs = &self->schema->crs};
    return gw_emit(&self->stage, &message, err);
}

static void show_fault(const char *type, const char *fence, const char *message, void *pipeline)
{
    char name[sizeof(gw_pipeline_fault){0}.name];
    snprintf(name, sizeof name, "%s/%s", type, fence);
    if (message)
        gw_pipeline_raise(pipeline, name, "%s", message);
    else
        gw_pipeline_clear(pipeline, name);
}

gw_fence_reporter gw_pipeline_fence_reporter(gw_pipeline *pipeline)
{
    return (gw_fence_reporter){show_fault, pipeline};
}

/* Without the order, what was edited while the job was stopped is dated at each feature's last fix.
 */
static gw_status resume(fence_stage *self, gw_error *err)
{
    if (!self->is_paused) return GW_OK;
    self->is_paused = false;
    const int64_t until_ms = self->ordering.stage ? self->ordering.before.until_ms : INT64_MIN;
    return gw_fence_engine_resume(self->engine, until_ms > GW_TIME_MIN ? until_ms : GW_TIME_MIN,
                                  err);
}

static void pause_engine(fence_stage *self)
{
    self->is_paused = true;
    gw_fence_engine_pause(self->engine);
}

static gw_status take_fix(fence_stage *self, const gw_feature *fix, const gw_fence_origin *origin,
                          const gw_message *message, gw_error *err)
{
    const uint64_t late = gw_fence_engine_count(self->engine).late;
    const gw_status status = gw_fence_engine_put(self->engine, fix, origin, err);
    self->report->counts.fixes += !self->is_paused;
    if (status != GW_OK || gw_fence_engine_count(self->engine).late == late) return status;
    self->report->counts.late++;
    if (self->is_of_run) return GW_OK;
    const gw_message place = {.partition = origin->partition, .offset = origin->offset};
    return gw_emit_late(&self->stage, self->late, message ? message : &place,
                        "a newer fix of its feature came first", err);
}

/* Nothing more is heard of a hidden feature, so it must leave even if the hidden fix is late. */
static gw_status take_removal(fence_stage *self, const gw_cursor_update *update,
                              gw_fence_origin origin, gw_error *err)
{
    gw_fence_engine *engine = self->engine;
    const char *id = update->id.data;
    if (update->kind == GW_CURSOR_DELETE)
        return gw_fence_engine_remove(engine, id, GW_FENCE_DELETED, &origin, err);
    if (update->kind == GW_CURSOR_HIDDEN) {
        const gw_status status = gw_fence_engine_hide(engine, id, update->time_ms, &origin, err);
        return status == GW_OK ? gw_fence_engine_remove(engine, id, GW_FENCE_FILTERED, &origin, err)
                               : status;
    }
    const gw_fence_reason reason =
        update->kind == GW_CURSOR_LOSS ? GW_FENCE_LOST : GW_FENCE_CLEARED;
    const gw_status status = gw_fence_engine_remove(engine, NULL, reason, &origin, err);
    origin.partition = GW_FENCE_EARLIER_ARRIVALS;
    return status == GW_OK && update->is_sweep
               ? gw_fence_engine_remove(engine, NULL, reason, &origin, err)
               : status;
}

static void announce(fence_stage *self, const gw_cursor_update *updates, size_t count)
{
    gw_text ids[GW_FENCE_BATCH];
    if (count > GW_FENCE_BATCH) count = GW_FENCE_BATCH;
    for (size_t i = 0; i < count; i++)
        ids[i] = updates[i].id;
    gw_fence_engine_expect(self->engine, ids, count);
}

static gw_status take_track(gw_text id, const gw_cursor_fix *fixes, size_t count, bool is_last,
                            void *stage, gw_error *err)
{
    fence_stage *self = stage;
    const gw_status status = resume(self, err);
    for (size_t i = 0; i < count; i++)
        self->report->counts.fixes += !fixes[i].is_delete;
    return status == GW_OK ? gw_fence_engine_put_track(self->engine, id, fixes, count, is_last, err)
                           : status;
}

static gw_status take_updates(const gw_cursor_update *updates, size_t count, void *stage,
                              gw_error *err)
{
    fence_stage *self = stage;
    const bool is_in_backlog = self->ordering.progress->is_in_backlog;
    gw_status status = updates->is_initial ? GW_OK : resume(self, err);
    if (updates->is_initial) pause_engine(self);
    for (size_t i = 0; status == GW_OK && i < count; i++) {
        const gw_cursor_update *update = &updates[i];
        if (i % GW_FENCE_BATCH == 0 && count > 1) announce(self, update, count - i);
        const gw_fence_origin origin = {update->arrival_ms, update->offset, update->partition,
                                        .log_time_ms = is_in_backlog ? update->log_time_ms : 0};
        self->arrival_ms = update->log_time_ms;
        status = update->is_beside ? gw_fence_engine_edit(self->engine, update->id.data,
                                                          update->feature, &origin, err)
                 : update->feature ? take_fix(self, update->feature, &origin, NULL, err)
                                   : take_removal(self, update, origin, err);
    }
    const gw_fence_engine_counts held = gw_fence_engine_count(self->engine);
    self->report->counts.fences = held.fences;
    self->report->left_out = held.left_out;
    /* Tracks lack the attributes that a filter needs, now or in a fence that is yet to come. */
    const bool needs_only_points =
        self->ordering.order.ends && self->fences && !held.needs_attributes && !self->carry;
    self->ordering.take_track = needs_only_points ? take_track : NULL;
    return status;
}

/* Earlier stages may have given the message another id and time. */
static gw_fence_origin origin_of(const fence_stage *self, const gw_message *message)
{
    const uint64_t id_hash = message->ancestor.id_hash;
    gw_fence_origin origin = {message->log_time_ms, message->offset, message->partition,
                              .renamed_from =
                                  id_hash && id_hash != gw_id_hash(message->id) ? id_hash : 0};
    if (!self->ordering.before.is_in_backlog) return origin;
    const int64_t time_ms = id_hash ? message->ancestor.time_ms : message->time_ms;
    if (message->log_time_ms - time_ms > self->ordering.order.prompt_ms)
        origin.arrival_ms = time_ms;
    origin.log_time_ms = message->log_time_ms;
    return origin;
}

static gw_status push(gw_stage *stage, const gw_message *message, gw_error *err)
{
    fence_stage *self = (fence_stage *)stage;
    /* The fault is not this record's, so the status is one that ends the pipeline. */
    if (is_proximity(self) && !self->ordering.stage &&
        gw_pipeline_progress(stage->pipeline)->partition_count > 1)
        return gw_fail(err, GW_ERR_NOT_FOUND,
                       "%s.near: the source must have one partition, or be a type", stage->label);
    const gw_fence_origin origin = origin_of(self, message);
    self->arrival_ms = self->read_ms[message->partition] = message->log_time_ms;
    gw_status status = resume(self, err);
    if (status == GW_OK) status = gw_message_check_delete(message, err);
    if (status != GW_OK) return status;
    if (message->kind == GW_MESSAGE_ERASURE) {
        status = gw_fence_engine_erase(self->engine, message->erasure, &origin, err);
        return status == GW_OK ? gw_emit(stage, message, err) : status;
    }
    if (message->kind == GW_MESSAGE_CLEAR)
        return take_removal(self, &(gw_cursor_update){.kind = GW_CURSOR_CLEAR}, origin, err);
    const char *id;
    if ((status = gw_fix_maker_id(&self->maker, message, &id, err)) != GW_OK) return status;
    if (message->kind == GW_MESSAGE_DELETE)
        return take_removal(
            self,
            &(gw_cursor_update){message->is_hidden ? GW_CURSOR_HIDDEN : GW_CURSOR_DELETE,
                                .id = gw_text_of(id), .time_ms = message->time_ms},
            origin, err);
    gw_feature made;
    const bool fits = self->type && message->feature;
    if (!fits &&
        (status = gw_fix_make(&self->maker, self->schema, message, id, &made, err)) != GW_OK)
        return status;
    return take_fix(self, fits ? message->feature : &made, &origin, message, err);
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

static gw_status follow_order(fence_stage *self, const gw_progress *progress, gw_error *err)
{
    const gw_cursor_progress *cursor = self->ordering.progress;
    gw_status status = gw_fence_engine_end_tracks(self->engine, cursor->until_ms, err);
    if (status == GW_OK && self->ordering.before.is_in_backlog && !cursor->is_in_backlog)
        status = gw_fence_engine_leave_backlog(self->engine, err);
    if (status == GW_OK && cursor->until_ms > GW_TIME_MIN)
        status = gw_fence_engine_advance(self->engine, cursor->until_ms, err);
    return status == GW_OK && progress->ended
               ? gw_fence_engine_finish(
                     self->engine, cursor->has_ended ? cursor->until_ms : progress->now_ms, err)
               : status;
}

static gw_status follow_slowest(fence_stage *self, const gw_progress *progress, gw_error *err)
{
    self->reached_ms = gw_progress_reached(progress, self->read_ms);
    const gw_status status =
        self->edits ? gw_subscription_read(self->edits, 0, edit, self, err) : GW_OK;
    if (status != GW_OK) return status;
    return progress->ended
               ? gw_fence_engine_finish(self->engine, progress->now_ms, err)
               : gw_fence_engine_advance(self->engine, self->reached_ms - GW_LEEWAY_MS, err);
}

static gw_status tick(gw_stage *stage, const gw_progress *progress, gw_error *err)
{
    fence_stage *self = (fence_stage *)stage;
    if (self->ordering.stage && !self->ordering.has_polled) return GW_OK;
    self->arrival_ms = progress->now_ms;
    if (self->type) self->schema = gw_type_schema(self->type);
    gw_status status = gw_fence_engine_set_schema(self->engine, self->schema, err);
    if (status == GW_OK) status = resume(self, err);
    if (status == GW_OK)
        status = (self->ordering.stage ? follow_order : follow_slowest)(self, progress, err);
    return status == GW_OK ? gw_fence_engine_flush(self->engine, err) : status;
}

static gw_status save(gw_stage *stage, int partition, gw_buffer *state, gw_error *err)
{
    return gw_fence_engine_save(((fence_stage *)stage)->engine, partition, state, err);
}

static gw_status restore(gw_stage *stage, int partition, gw_bytes state, gw_error *err)
{
    fence_stage *self = (fence_stage *)stage;
    if (partition != GW_ALL_PARTITIONS) self->read_ms[partition] = 0;
    pause_engine(self);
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

/* How far back a run that cannot try its span must begin, to reach the start of its span as a run
 * from the beginning does. A feature's last intervals, which decide what is a silence, may be of
 * any age. So may the visit that a margin prolongs, and the one whose dwell waits for a silence to
 * end. */
static int64_t warm_up_ms(const fence_stage *self, gw_type *fences)
{
    const gw_fence_rules *rules = &self->rules;
    static const char *const own_rules[] = {"hold", "margin", "dwell", NULL};
    if (!self->max_gap_ms || rules->margin_m > 0 || rules->dwell_ms ||
        (fences && gw_fence_schema_has(gw_type_schema(fences), own_rules)))
        return INT64_MAX;
    return rules->hold_ms + 2 * self->max_gap_ms + DAY_MS;
}

static gw_status ignore(const gw_fence_event *event, void *ctx, gw_error *err)
{
    (void)event, (void)ctx, (void)err;
    return GW_OK;
}

/* That needs features whose events depend on their own records alone, in order of time. */
static gw_status look_back(fence_stage *self, gw_fence_engine_options options, gw_error *err)
{
    gw_cursor_order *order = &self->ordering.order;
    if (!order->from_ms || !order->ends || order->prompt_ms || order->uncorrected ||
        is_proximity(self) || self->schema->of_events)
        return GW_OK;
    order->warm_up_ms = INT64_MAX;
    fence_stage trial = *self;
    trial.report = &trial.own_report;
    trial.ordering.stage = &trial.stage;
    options.emit = ignore;
    options.reporter = (gw_fence_reporter){0};
    gw_status status = gw_fence_engine_new(&options, &trial.engine, err);
    if (status == GW_OK)
        status = gw_lookback_find(&self->lookback, self->type, &trial.ordering, trial.engine, order,
                                  err);
    gw_fence_engine_free(trial.engine);
    return status;
}

static gw_status lay_out_events(fence_stage *self, gw_error *err)
{
    const gw_status status = gw_fence_layout_init(&self->layout, self->schema, self->carry, err);
    if (status != GW_OK) return status;
    const gw_schema *events = self->layout.schema;
    if (!(self->fields = calloc(events->attribute_count, sizeof *self->fields)))
        return gw_fail_memory(err);
    for (size_t i = 0; i < events->attribute_count; i++)
        self->fields[i].name = gw_text_of(events->attributes[i].name);
    return GW_OK;
}

static gw_status open_fence(gw_stage *stage, gw_error *err)
{
    fence_stage *self = (fence_stage *)stage;
    gw_type *fences = NULL;
    gw_status status = self->fences ? open_spatial_type(stage, self->fences, &fences, err) : GW_OK;
    if (status == GW_OK && !self->own_schema)
        status = open_spatial_type(stage, self->source_type, &self->type, err);
    if (status != GW_OK) return status;
    self->schema = self->type ? gw_type_schema(self->type) : self->own_schema;
    if ((status = lay_out_events(self, err)) != GW_OK) return status;
    const gw_fence_engine_options options = {.features = self->schema,
                                             .fences = fences ? gw_type_schema(fences) : NULL,
                                             .rules = self->rules,
                                             .emit = emit,
                                             .ctx = self,
                                             .reporter =
                                                 gw_pipeline_fence_reporter(stage->pipeline),
                                             .out_of_step = !self->ordering.stage,
                                             .max_gap_ms = self->max_gap_ms,
                                             .tells_silences = self->tells_silences,
                                             .carried = self->layout.carried,
                                             .carried_count = self->layout.carried_count};
    status = gw_fence_engine_new(&options, &self->engine, err);
    self->ordering.order.beside = fences;
    self->ordering.order.warm_up_ms = warm_up_ms(self, fences);
    if (status == GW_OK) status = look_back(self, options, err);
    if (status != GW_OK || !fences || self->ordering.stage) return status;
    status = gw_type_subscribe(fences, NULL, &(gw_subscription_options){.holds_view_back = true},
                               &self->edits, err);
    return status == GW_OK ? gw_subscription_read(self->edits, 0, edit, self, err) : status;
}

static void close_fence(gw_stage *stage)
{
    fence_stage *self = (fence_stage *)stage;
    gw_subscription_close(self->edits);
    gw_lookback_free(&self->lookback);
    gw_fence_engine_free(self->engine);
    gw_schema_free(self->own_schema);
    gw_fence_layout_free(&self->layout);
    free(self->fields);
    gw_fix_maker_free(&self->maker);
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
    const gw_config max_gap = gw_config_get(config, "max_gap");
    self->max_gap_ms = gw_config_duration(max_gap, 0, 0);
    if (max_gap.json && self->max_gap_ms == 0) gw_config_fail(max_gap, "must be above 0");
    self->tells_silences = gw_config_boolean(gw_config_get(config, "silences"), false);
    self->carry = gw_config_string(gw_config_get(config, "carry"), NULL);
    const gw_fence_rules *rules = &self->rules;
    const bool has_places = self->fences || near.json;
    if (self->fences ? near.json != NULL : !has_places && !self->tells_silences)
        gw_config_fail(config, "give either fences, a type, or near, a distance; or only silences");
    else if (!has_places &&
             (radius.json || rules->hold_ms || rules->dwell_ms || rules->margin_m > 0))
        gw_config_fail(config,
                       "radius, hold, margin and dwell do not apply to silences: add fences");
    else if (near.json && (radius.json || self->rules.radius_m == 0))
        gw_config_fail(near, "takes a distance above 0, and no radius");
}

static gw_stage *add_to_job(fence_stage *self, gw_config config, bool as_arrived)
{
    gw_definition *definition = config.definition;
    const gw_parts *parts = &definition->pipeline->parts;
    self->has_ancestors = definition->has_ancestors;
    self->stage =
        (gw_stage){.push = push,
                   .open = open_fence,
                   .tick = tick,
                   .save = save,
                   .restore = restore,
                   .close = close_fence,
                   .spans_partitions = is_proximity(self) || !definition->ids_keep_partition};
    /* A stage with state, such as a window, gives its records in an order of its own. */
    if (definition->has_ancestors && !parts->has_state) {
        self->ordering = (gw_ordering){
            .stage = &self->stage,
            .order = {.prompt_ms = as_arrived ? INT64_MAX : 0, .uncorrected = as_arrived},
            .take = take_updates,
            .takes_all = parts->stages == &parts->outlet && !self->own_schema && !self->late};
        gw_type_source_order(parts->source, &self->ordering);
    }
    definition->ids_keep_partition = false;
    definition->ids_never_repeat = definition->gives_events = true;
    definition->source_type = NULL;
    return &self->stage;
}

gw_stage *gw_fence_stage_read(gw_config config)
{
    gw_config_allow(config,
                    "fences near radius hold margin dwell attributes crs expire late as_arrived "
                    "max_gap silences carry");
    fence_stage *self = gw_config_alloc(config, sizeof *self);
    if (!self) return NULL;
    self->report = &self->own_report;
    read_rules(self, config);
    self->source_type = config.definition->source_type;
    self->own_schema = gw_config_record_schema(config);
    self->late = gw_config_side_sink(gw_config_get(config, "late"));
    return add_to_job(self, config, gw_config_boolean(gw_config_get(config, "as_arrived"), false));
}

gw_stage *gw_fence_stage_new(gw_config config, const gw_fence_options *options,
                             gw_fence_report *report)
{
    fence_stage *self = gw_config_alloc(config, sizeof *self);
    if (!self) return NULL;
    self->report = report;
    self->is_of_run = true;
    self->fences = options->fences ? gw_type_schema(options->fences)->name : NULL;
    self->source_type = config.definition->source_type;
    self->rules = options->rules;
    self->max_gap_ms = options->max_gap_ms;
    self->tells_silences = options->silences;
    self->carry = options->carry;
    add_to_job(self, config, options->as_arrived || options->fences_of_the_time);
    self->stage.spans_partitions = true; /* As the state of earlier releases does. */
    gw_cursor_order *order = &self->ordering.order;
    order->replays_beside = options->fences_of_the_time;
    order->from_ms = options->from_ms;
    order->to_ms = options->to_ms;
    order->ends = !options->follow;
    if (options->backfill_ms) order->prompt_ms = *options->backfill_ms;
    return &self->stage;
}
