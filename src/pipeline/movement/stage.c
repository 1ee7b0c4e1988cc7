/* Its saved state is a version, a print of the options, the start of the span, the tag of the other
 * type of encounters, and the features. */
#include "pipeline/movement/stage.h"

#include "analysis/movement_answer.h"
#include "base/clock.h"
#include "base/text.h"
#include "base/text_set.h"
#include "feature/feature.h"
#include "feature/schema.h"
#include "feature/value_bytes.h"
#include "fence/record.h"
#include "geo/transform.h"
#include "pipeline/engine.h"
#include "pipeline/fixes.h"
#include "pipeline/kinds.h"
#include "pipeline/movement/waiting.h"
#include "pipeline/source_type.h"
#include "pipeline/stage_fence.h"
#include "wire/update.h"

enum {
    VERSION = 2,
    USUAL_LATENESS_MS = 30 * 1000,
    MOST_LATENESS_MS = 7 * 24 * 3600 * 1000,
    STEP_MS = 250 /* The search for encounters looks at every feature, so fixes go in batches. */
};

static const char *const NAMES[] = {[GW_ASK_TRIPS] = "trips",
                                    [GW_ASK_STOPS] = "stops",
                                    [GW_ASK_DISTANCE] = "distance",
                                    [GW_ASK_VISITS] = "visits",
                                    [GW_ASK_ENCOUNTERS] = "encounters"};

typedef struct {
    gw_stage stage;
    const gw_question *question;
    gw_question *own_question;
    const char *source_type;
    gw_sink *late;
    gw_movement_counts *counts, own_counts;
    bool is_of_run;                     /* Which tells of late fixes itself. */
    gw_ordering ordering;               /* It has no stage unless the source keeps that order. */
    int64_t read_ms[GW_MAX_PARTITIONS]; /* Otherwise: the latest log time of each. */
    gw_schema *own_schema;              /* NULL if the source's applies. */
    gw_fix_maker maker;
    bool is_retimed; /* An earlier stage may change the times of a type's versions. */

    gw_movement_options options;
    gw_schema *row_schema;
    gw_text_set ids;
    gw_waiting room;
    int64_t clock_ms, advanced_ms;
    uint64_t late_fixes;
    gw_buffer spelt;
} movement_stage;

const char *gw_movement_stage_name(gw_question_kind kind)
{
    return NAMES[kind];
}

static gw_question_kind kind_named(gw_text name)
{
    gw_question_kind kind = GW_ASK_ENCOUNTERS;
    while (gw_asks_movement(kind) && !gw_text_equals(name, gw_text_of(NAMES[kind])))
        kind--;
    return kind;
}

bool gw_is_movement_stage(gw_text kind)
{
    return gw_asks_movement(kind_named(kind));
}

gw_message gw_movement_message(const gw_pipeline *pipeline, const gw_feature *row,
                               gw_member *fields, char id[static GW_ROW_ID_SIZE])
{
    gw_message message = gw_message_of_feature(row, fields);
    /* Runs with other authorizations may find other rows under the same ids. */
    const char *label = gw_pipeline_output_label(pipeline);
    if (label) gw_fence_event_own_id(row->id, gw_text_of(label), id);
    if (label) message.id = gw_text_of(id);
    message.feature = NULL;
    message.topic_key = fields->value.text;
    message.time_ms = fields[row->schema->time_index].value.time_ms;
    message.ancestor = (gw_ancestor){gw_id_hash(message.topic_key), message.time_ms};
    message.crs = &row->schema->crs;
    return message;
}

static gw_status emit(const gw_movement_row *row, void *ctx, gw_error *err)
{
    movement_stage *self = ctx;
    char id[GW_ROW_ID_SIZE], own_id[GW_ROW_ID_SIZE];
    gw_member fields[GW_MOST_ROW_VALUES];
    gw_movement_row_id(self->room.engine, row, id);
    gw_feature feature = gw_feature_of(self->row_schema, id, NULL, 0, self->clock_ms);
    feature.values = row->values;
    gw_message message = gw_movement_message(self->stage.pipeline, &feature, fields, own_id);
    /* A receiver must not take a final row for a repeat of the open one. */
    gw_buffer_clear(&self->spelt);
    for (size_t i = 0; i < message.count && !row->is_withdrawn; i++)
        if (row->values[i].kind != GW_GEOMETRY) gw_put_value(&self->spelt, &row->values[i]);
    if (self->spelt.failed) return gw_fail_memory(err);
    message.origin_hash = gw_hash(self->spelt.data, self->spelt.size, gw_id_hash(message.id));
    if (row->is_withdrawn) {
        message.kind = GW_MESSAGE_DELETE;
        message.count = 0;
    }
    self->counts->rows += !row->is_withdrawn;
    return gw_emit(&self->stage, &message, err);
}

/* 0 for a feature that is not wanted. */
static int roles_of(gw_mover_name name, void *ctx)
{
    const movement_stage *self = ctx;
    const bool is_sought = self->options.kind == GW_ENCOUNTERS &&
                           (name.is_of_other_type || !self->ordering.order.merged);
    const bool seeks =
        !name.is_of_other_type && (self->ids.count == 0 || !name.id.size ||
                                   gw_text_set_find(&self->ids, name.id) != GW_NO_NUMBER);
    return (seeks ? GW_SEEKS : 0) | (is_sought ? GW_IS_SOUGHT : 0);
}

static int32_t lead_of(const gw_message *message)
{
    const int index = message->feature ? message->feature->schema->time_index : -1;
    if (index < 0 || message->fields[index].value.kind != GW_DATE) return 0;
    const int64_t lead_ms = message->fields[index].value.time_ms - message->time_ms;
    return lead_ms > 0 && lead_ms <= GW_CLOCK_SKEW_MS ? (int32_t)lead_ms : 0;
}

static gw_status read_fix(movement_stage *self, const gw_message *message, bool is_of_other_type,
                          gw_arrival *arrival, gw_error *err)
{
    gw_feature made;
    const gw_feature *fix = self->own_schema && !is_of_other_type ? NULL : message->feature;
    if (!fix) {
        const char *id;
        gw_status status = gw_fix_maker_id(&self->maker, message, &id, err);
        if (status == GW_OK)
            status = gw_fix_make(&self->maker, self->options.features, message, id, &made, err);
        if (status != GW_OK) return status;
        fix = &made;
    }
    const gw_value geometry = gw_feature_geometry(fix);
    gw_point point;
    const gw_status status =
        gw_fix_point(&geometry, &fix->schema->crs, &self->options.features->crs, &point, err);
    if (isnan(point.x)) return status;
    arrival->fix.point = point;
    arrival->is_void = false;
    arrival->starts_segment = gw_message_starts_segment(message);
    arrival->verdict = gw_verdict_of(self->room.engine, fix);
    return arrival->verdict == GW_NO_NUMBER ? gw_fail_memory(err) : GW_OK;
}

static void move_clock(movement_stage *self, const gw_message *message)
{
    self->room.is_in_backlog = self->ordering.before.is_in_backlog;
    int64_t *clock_ms = self->ordering.stage ? &self->clock_ms : &self->read_ms[message->partition];
    if (!self->room.is_in_backlog && message->log_time_ms > *clock_ms)
        *clock_ms = message->log_time_ms;
}

static gw_status take(movement_stage *self, const gw_message *message, bool is_of_other_type,
                      gw_error *err)
{
    gw_stage *stage = &self->stage;
    const gw_mover_name name = {message->id, is_of_other_type};
    const bool is_change = message->kind == GW_MESSAGE_CHANGE;
    const int roles = is_change || (message->is_hidden && name.id.size) ? roles_of(name, self) : 0;
    gw_arrival arrival = {{.time_ms = gw_message_fix_time(message)},
                          message->log_time_ms,
                          lead_of(message),
                          .is_void = true};
    gw_status status =
        roles && is_change ? read_fix(self, message, is_of_other_type, &arrival, err) : GW_OK;
    if (status != GW_OK) return status;
    if (arrival.is_void) gw_pipeline_count_filtered(stage->pipeline);
    if (is_change || roles) move_clock(self, message);
    if (!roles) return GW_OK;
    bool is_late;
    status = gw_waiting_add(&self->room, name, roles, arrival, &is_late, err);
    if (status != GW_OK || !is_late) return status;
    self->late_fixes++;
    return self->is_of_run
               ? GW_OK
               : gw_emit_late(stage, self->late, message,
                              "a newer fix of its feature was used; raise lateness", err);
}

static gw_status push(gw_stage *stage, const gw_message *message, gw_error *err)
{
    movement_stage *self = (movement_stage *)stage;
    /* The fault is not this record's, so the status is one that ends the pipeline. */
    if (self->is_retimed && message->kind == GW_MESSAGE_CHANGE && message->ancestor.id_hash &&
        message->ancestor.id_hash != gw_id_hash(message->id))
        return gw_fail(err, GW_ERR_NOT_FOUND,
                       "%s: an earlier stage changes the ids of a type's features, so an erasure "
                       "could not find them here: write them to a type, and follow that",
                       stage->label);
    if (message->kind != GW_MESSAGE_ERASURE) return take(self, message, false, err);
    gw_waiting_erase(&self->room, message->erasure, false);
    return gw_emit(stage, message, err);
}

/* Later stages would take an erasure for one of the source's, so it is not passed on. */
static gw_status push_merged(gw_stage *stage, const gw_message *message, gw_error *err)
{
    movement_stage *self = (movement_stage *)stage;
    if (message->kind != GW_MESSAGE_ERASURE) return take(self, message, true, err);
    gw_waiting_erase(&self->room, message->erasure, true);
    stage->pipeline->checkpoint_at_ms = gw_monotonic_ms();
    return GW_OK;
}

static gw_status advance(movement_stage *self, bool has_ended, gw_error *err)
{
    gw_waiting *room = &self->room;
    bool has_news = false;
    gw_status status = gw_movement_refresh_zones(room->engine, err);
    if (status == GW_OK)
        status = gw_waiting_advance(room, self->clock_ms, has_ended, &has_news, err);
    if (status != GW_OK || !has_news) return status;
    self->stage.pipeline->has_news = true;
    return gw_movement_take_rows(room->engine, emit, self, err);
}

static gw_status tick(gw_stage *stage, const gw_progress *progress, gw_error *err)
{
    movement_stage *self = (movement_stage *)stage;
    if (self->ordering.stage && !self->ordering.has_polled) return GW_OK;
    const gw_cursor_progress slowest = {.until_ms = gw_progress_reached(progress, self->read_ms) -
                                                    GW_LEEWAY_MS};
    const gw_cursor_progress *cursor = self->ordering.stage ? self->ordering.progress : &slowest;
    gw_status status = GW_OK;
    self->room.is_in_backlog = cursor->is_in_backlog;
    if (self->ordering.before.is_in_backlog && !cursor->is_in_backlog)
        status = gw_waiting_leave_backlog(&self->room, err);
    if (cursor->until_ms > self->clock_ms) self->clock_ms = cursor->until_ms;
    if (status == GW_OK && (self->clock_ms - self->advanced_ms >= STEP_MS || progress->ended)) {
        self->advanced_ms = self->clock_ms;
        status = advance(self, progress->ended, err);
    }
    self->counts->left_out = gw_movement_left_out(self->room.engine);
    self->counts->left_out.late += self->late_fixes;
    return status;
}

static gw_status start_engine(movement_stage *self, gw_error *err)
{
    gw_waiting_free(&self->room);
    gw_movement_free(self->room.engine);
    self->room = (gw_waiting){.lateness_ms = self->room.lateness_ms,
                              .has_pairs = self->options.kind == GW_ENCOUNTERS,
                              .newest_ms = GW_TIME_MIN,
                              .is_out_of_step = !self->ordering.stage,
                              .is_retimed = self->is_retimed,
                              .ends_for_good = !self->stage.pipeline->parts.source->save};
    memset(self->read_ms, 0, sizeof self->read_ms);
    self->clock_ms = self->advanced_ms = GW_TIME_MIN;
    return gw_movement_new(&self->options, &self->room.engine, err);
}

typedef struct {
    uint64_t print;
    int64_t from_ms;
    uint64_t merged_tag;
} heading;

static heading take_heading(gw_unread *in)
{
    in->failed |= gw_take_varint(in) != VERSION;
    heading head = {.print = gw_take_varint(in)};
    head.from_ms = gw_take_integer(in);
    head.merged_tag = gw_take_varint(in);
    return head;
}

static uint64_t merged_tag(const movement_stage *self)
{
    gw_type *with = self->ordering.order.merged;
    return with ? gw_topic_tag(gw_type_schema(with)->topic) : 0;
}

static gw_status save(gw_stage *stage, int partition, gw_buffer *state, gw_error *err)
{
    (void)partition;
    const movement_stage *self = (movement_stage *)stage;
    gw_buffer_add_varint(state, VERSION);
    gw_buffer_add_varint(state, gw_movement_print(self->room.engine));
    gw_put_integer(state, self->options.from_ms);
    gw_buffer_add_varint(state, merged_tag(self));
    gw_waiting_save(&self->room, state);
    return gw_buffer_status(state, err);
}

static gw_status restore(gw_stage *stage, int partition, gw_bytes state, gw_error *err)
{
    (void)partition;
    movement_stage *self = (movement_stage *)stage;
    if (state.size == 0) return start_engine(self, err);
    gw_unread in = gw_unread_of(state);
    const heading head = take_heading(&in);
    self->options.from_ms = head.from_ms;
    gw_status status = start_engine(self, err);
    if (status == GW_OK && !in.failed &&
        (head.print != gw_movement_print(self->room.engine) || head.merged_tag != merged_tag(self)))
        return gw_fail(err, GW_ERR_EXISTS, "the place was saved with %s: give %s again, or %s",
                       head.merged_tag == merged_tag(self) ? "other sizes or buckets"
                                                           : "another `with`",
                       head.merged_tag == merged_tag(self) ? "those" : "that",
                       self->is_of_run ? "start anew with `fresh`"
                                       : "give the pipeline a new name and group to start anew");
    if (status == GW_OK) status = gw_waiting_restore(&self->room, &in, roles_of, self, err);
    return status == GW_OK && in.failed
               ? gw_fail(err, GW_ERR_CORRUPT, "the saved state is damaged, or of a later release")
               : status;
}

bool gw_movement_state_erase(gw_bytes state, const gw_erased *erased, gw_buffer *out)
{
    gw_unread in = gw_unread_of(state);
    const heading head = take_heading(&in);
    if (erased->merged_tag && erased->merged_tag != head.merged_tag) in.at = in.end;
    gw_buffer_add(out, state.data, (size_t)(in.at - state.data));
    gw_waiting_erase_saved(&in, erased, out);
    return !in.failed;
}

/* Reading the store labels the output, so it is not opened without need. */
static gw_status open_named(movement_stage *self, const char *name, gw_type **type, gw_error *err)
{
    return name ? gw_store_open_type(gw_pipeline_read_store(self->stage.pipeline), name, type, err)
                : GW_OK;
}

static gw_status open_stage(gw_stage *stage, gw_error *err)
{
    movement_stage *self = (movement_stage *)stage;
    const gw_question *question = self->question;
    gw_type *type = NULL, *zones = NULL, **with = &self->ordering.order.merged;
    gw_status status = open_named(self, self->source_type, &type, err);
    if (status == GW_OK)
        status = open_named(self, question->of[GW_OPTION_HOLDERS].text, &zones, err);
    if (status == GW_OK) status = open_named(self, question->of[GW_OPTION_WITH].text, with, err);
    if (status == GW_OK && *with) status = gw_movement_check_with(type, *with, err);
    if (status != GW_OK) return status;
    const gw_schema *features = self->own_schema ? self->own_schema : gw_type_schema(type);
    self->options = gw_question_movement(question, features);
    self->options.longest_leg_ms = GW_FORGOTTEN_AFTER_MS;
    if (question->of[GW_OPTION_FROM].text)
        self->options.from_ms = question->of[GW_OPTION_FROM].integer;
    const gw_type_options rows = gw_movement_row_type(self->options.kind, features->name, features);
    for (size_t i = 0; i < question->id_count; i++)
        if (gw_text_set_add(&self->ids, question->ids[i]) == GW_NO_NUMBER)
            return gw_fail_memory(err);
    if (zones)
        status = gw_locator_open(zones, &features->crs, gw_pipeline_fence_reporter(stage->pipeline),
                                 &self->options.zones, err);
    if (status == GW_OK) status = gw_schema_of_results(&rows, &self->row_schema, err);
    return status == GW_OK ? start_engine(self, err) : status;
}

static void close_stage(gw_stage *stage)
{
    movement_stage *self = (movement_stage *)stage;
    gw_waiting_free(&self->room);
    gw_movement_free(self->room.engine);
    gw_locator_close(self->options.zones);
    gw_schema_free(self->row_schema);
    gw_schema_free(self->own_schema);
    gw_fix_maker_free(&self->maker);
    gw_text_set_free(&self->ids);
    gw_buffer_free(&self->spelt);
    gw_question_free(self->own_question);
}

/* Clears and losses do not end a track. */
static gw_status pass_over(const gw_cursor_update *updates, size_t count, void *ctx, gw_error *err)
{
    (void)updates, (void)count, (void)ctx, (void)err;
    return GW_OK;
}

const char *gw_movement_stage_fault(const gw_question *question)
{
    const gw_setting *of = question->of;
    if (of[GW_OPTION_TO].text || of[GW_OPTION_SORT].text || of[GW_OPTION_LIMIT].text ||
        of[GW_OPTION_COUNT].integer)
        return "a run that follows has no end, so it takes no `to`, `sort`, `limit` or `count`";
    if (of[GW_OPTION_CRS].text && of[GW_OPTION_FILTER].text)
        return "a run that follows reads its filter in the type's CRS, so it takes no `crs` beside "
               "it";
    return question->kind == GW_ASK_DISTANCE && !of[GW_OPTION_EVERY].text
               ? "a live distance needs `every`, the length of its buckets"
               : NULL;
}

static gw_stage *add_to_job(movement_stage *self, gw_config config, int64_t lateness_ms)
{
    gw_definition *definition = config.definition;
    const gw_parts *parts = &definition->pipeline->parts;
    /* What a filter refuses takes back the fix that it corrects, if it keeps its id and time. */
    gw_stage *filters = parts->stages;
    for (gw_stage *each = parts->stages; each != &parts->outlet; each = each->next)
        if (strcmp(each->kind, "filter") != 0) filters = each->next;
    self->is_retimed = definition->has_ancestors && filters != parts->stages;
    for (; filters != &parts->outlet; filters = filters->next)
        gw_filter_stage_tell_hidden(filters);
    /* A stage with state, such as a window, gives its records in an order of its own. */
    const bool is_ordered = definition->source_type && !parts->has_state;
    if (!is_ordered && self->question && self->question->of[GW_OPTION_WITH].text)
        gw_config_fail(config,
                       "`with` needs a type as the source, and no stage with state before this");
    if (lateness_ms < 0 || lateness_ms > MOST_LATENESS_MS)
        gw_config_fail(config, "the lateness must be from 0 to 7d");
    self->stage = (gw_stage){.push = push,
                             .open = open_stage,
                             .tick = tick,
                             .save = save,
                             .restore = restore,
                             .close = close_stage,
                             .spans_partitions = true};
    self->room.lateness_ms = lateness_ms;
    self->source_type = definition->source_type;
    if (is_ordered) {
        self->ordering = (gw_ordering){&self->stage, .take = pass_over, .push_merged = push_merged};
        gw_type_source_order(parts->source, &self->ordering);
    }
    definition->ids_keep_partition = false;
    definition->source_type = NULL;
    definition->gives_events = true;
    return &self->stage;
}

gw_stage *gw_movement_stage_new(gw_config config, const gw_question *question,
                                const int64_t *lateness_ms, gw_movement_counts *counts)
{
    movement_stage *self = gw_config_alloc(config, sizeof *self);
    if (!self) return NULL;
    self->question = question;
    self->counts = counts;
    self->is_of_run = true;
    return add_to_job(self, config, lateness_ms ? *lateness_ms : USUAL_LATENESS_MS);
}

static void read_option(gw_question *question, const gw_question_option *option, gw_config config)
{
    for (gw_config each = gw_config_first(config); each.json; each = gw_config_next(each)) {
        const char *text = !option->placeholder ? gw_config_boolean(each, false) ? "true" : "false"
                           : each.json->kind == GW_JSON_NUMBER ? each.json->text.data
                                                               : gw_config_string(each, "");
        gw_error cause;
        if (gw_question_set(question, option->name, text, &cause) != GW_OK)
            gw_config_refuse(each, &cause);
    }
}

static void read_options(gw_question *question, gw_config config)
{
    const int topics = GW_TOPIC_SPAN | GW_TOPIC_TIME_ZONE | GW_TOPIC_ID_LIST | GW_TOPIC_BUCKETS |
                       GW_TOPIC_LEGS | GW_TOPIC_STOPS | GW_TOPIC_SIMPLIFY | GW_TOPIC_PAIRS |
                       GW_TOPIC_HOLDERS;
    char names[256] = "lateness late attributes crs";
    for (const gw_option_row *row = gw_option_rows; row < gw_option_rows + GW_OPTIONS; row++) {
        if (!(row->topic & topics) || !(row->kinds & 1 << question->kind)) continue;
        char *name = strchr(names, '\0') + 1;
        snprintf(name - 1, sizeof names - strlen(names), " %s", row->option.name);
        for (char *dash; (dash = strchr(name, '-'));)
            *dash = '_';
        read_option(question, &row->option, gw_config_get(config, name));
    }
    gw_config_allow(config, names);
    gw_error cause;
    const char *fault = gw_movement_stage_fault(question);
    if (gw_question_check(question, &cause) != GW_OK) gw_config_refuse(config, &cause);
    if (fault) gw_config_fail(config, "%s", fault);
}

gw_stage *gw_movement_stage_read(gw_config config)
{
    movement_stage *self = gw_config_alloc(config, sizeof *self);
    if (!self) return NULL;
    gw_error cause;
    if (gw_question_new(kind_named(config.json->key), &self->own_question, &cause) == GW_OK)
        read_options(self->own_question, config);
    else
        gw_config_refuse(config, &cause);
    self->question = self->own_question;
    self->counts = &self->own_counts;
    self->own_schema = gw_config_record_schema(config);
    self->late = gw_config_side_sink(gw_config_get(config, "late"));
    return add_to_job(self, config,
                      gw_config_duration(gw_config_get(config, "lateness"), 0, USUAL_LATENESS_MS));
}
