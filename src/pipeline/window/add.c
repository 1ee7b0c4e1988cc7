/* From a record to its groups. */
#include "pipeline/stage_fence.h"
#include "pipeline/window/stage.h"

#include "aggregate/grid.h"
#include "base/hash.h"
#include "base/text.h"
#include "base/time.h"
#include "geo/geometry.h"
#include "pipeline/fixes.h"
#include "pipeline/window/shares.h"

typedef struct {
    gw_window_stage *window;
    gw_window_state *state;
    const gw_message *message;
    bool has_position;
    gw_fix fix;        /* The time and position, with or without a distance to measure. */
    uint64_t mover_id; /* A hash of what moves. */
    gw_window_mover *mover;
    const gw_zone_name *fences;
    size_t group_count, key_size; /* The size of the part that all its groups share. */
} entry;

static gw_status read_geometry(const entry *e, gw_value *geometry, gw_error *err)
{
    gw_field_path *const *columns = e->window->plan.position;
    const gw_value *value =
        columns[0] ? gw_field_path_get(columns[0], e->message) : gw_message_geometry(e->message);
    const gw_feature *feature = e->message->feature;
    if (!value && (!feature || gw_feature_schema(feature)->geometry_index < 0))
        return gw_fail(err, GW_ERR_INVALID,
                       "the record has no geometry: name its columns in \"position\"");
    if (!value || gw_value_is_blank(value)) return GW_OK;
    geometry->kind = GW_GEOMETRY;
    gw_arena_reset(e->window->arena);
    gw_geometry *out = &geometry->geometry;
    if (!columns[1]) return gw_value_as_geometry(value, e->window->arena, out, err);
    const gw_status status = gw_value_as_real(value, &out->point.x, err);
    return status == GW_OK
               ? gw_value_as_real(gw_field_path_get(columns[1], e->message), &out->point.y, err)
               : status;
}

static gw_status read_position(entry *e, const gw_crs *crs, gw_error *err)
{
    gw_value value = {0};
    gw_status status = read_geometry(e, &value, err);
    if (status == GW_OK && value.kind) status = gw_geometry_check(&value.geometry, crs, err);
    if (status != GW_OK) gw_error_prefix(err, "position");
    e->has_position =
        status == GW_OK && value.kind && gw_geometry_centre(&value.geometry, crs, &e->fix.point);
    return status;
}

static gw_status find_fences(entry *e, const gw_crs *crs, gw_error *err)
{
    gw_window_stage *window = e->window;
    gw_status status = window->locator
                           ? GW_OK
                           : gw_locator_open(window->fences, crs,
                                             gw_pipeline_fence_reporter(window->stage.pipeline),
                                             &window->locator, err);
    /* That is no fault of this record, and must end the pipeline. */
    if (status == GW_ERR_INVALID) status = err->status = GW_ERR_NOT_FOUND;
    return status == GW_OK ? gw_locator_find(window->locator, e->fix.point, e->message->feature,
                                             &e->fences, &e->group_count, err)
                           : status;
}

static gw_status read_mover(entry *e, gw_error *err)
{
    const gw_window_plan *plan = &e->window->plan;
    gw_field_path *column = plan->distance->column;
    if (!column && !e->message->id.data) column = plan->key;
    const gw_value id = {e->message->id.data ? GW_STRING : GW_NULL, .text = e->message->id};
    const gw_value *mover = column ? gw_field_path_get(column, e->message) : &id;
    if (mover->kind == GW_NULL)
        return gw_fail(err, GW_ERR_INVALID,
                       "the record does not say what moved: it needs an id, or a value in the "
                       "column of distance(COLUMN)");
    gw_buffer *bytes = &e->window->key;
    gw_buffer_clear(bytes);
    gw_spell_key(bytes, mover);
    e->mover_id = gw_hash(bytes->data, bytes->size, 0);
    return gw_buffer_status(bytes, err);
}

static const gw_crs *crs_of(const entry *e)
{
    return e->message->crs ? e->message->crs : &e->window->plan.crs;
}

gw_status gw_window_measure_in(gw_window_stage *window, const gw_crs *crs, gw_error *err)
{
    return window->odometer && strcmp(crs->name, window->odometer->surface.crs.name) != 0
               ? gw_odometer_init(window->odometer, crs, err)
               : GW_OK;
}

static gw_status read_place(entry *e, gw_error *err)
{
    const gw_window_plan *plan = &e->window->plan;
    const gw_crs *crs = crs_of(e);
    gw_status status = read_position(e, crs, err);
    if (plan->fences || plan->grid > 0) e->group_count = e->has_position;
    if (status != GW_OK || !e->has_position) return status;
    if (plan->fences) status = find_fences(e, crs, err);
    if (strcmp(crs->name, e->state->crs.name) != 0) e->state->crs = *crs;
    if (status == GW_OK) status = gw_window_measure_in(e->window, crs, err);
    return status == GW_OK && plan->distance ? read_mover(e, err) : status;
}

/* Feeds often quote their numbers, and "9" must not come out above "10". */
static gw_status read_quantity(const gw_value *value, bool takes_times, gw_value *input,
                               gw_error *err)
{
    if (value->kind == GW_STRING) {
        const gw_text text = gw_text_trim(value->text);
        *input = (gw_value){.kind = text.size ? GW_LONG : GW_NULL};
        if (!text.size || gw_integer_parse(text, &input->integer)) return GW_OK;
        input->kind = GW_DATE;
        if (takes_times && gw_time_parse_iso(text, &input->time_ms)) return GW_OK;
        /* As a Double would take it: `NaN` is a number, and `NA` is null. */
        static const gw_attribute real = {.kind = GW_DOUBLE};
        if (gw_value_convert(value, &real, NULL, input, NULL) == GW_OK) return GW_OK;
    }
    input->kind = GW_DOUBLE;
    return gw_value_as_real(value, &input->real, err);
}

/* What the record gives to an aggregate. */
static gw_status read_input(const gw_aggregate *aggregate, const gw_message *message,
                            gw_value *input, gw_error *err)
{
    if (!aggregate->column || aggregate->function == GW_AGGREGATE_DISTANCE) {
        input->kind = aggregate->function == GW_AGGREGATE_COUNT ? GW_BOOLEAN : GW_NULL;
        return GW_OK;
    }
    const gw_value *value = gw_field_path_get(aggregate->column, message);
    *input = *value;
    const gw_kind family = gw_family(value->kind);
    const bool takes_times = gw_aggregate_needs_order(aggregate->function);
    if (family == GW_NULL || family == GW_DOUBLE ||
        (takes_times ? family == GW_TIMESTAMP : !gw_aggregate_needs_numbers(aggregate->function)))
        return GW_OK;
    const gw_status status = read_quantity(value, takes_times, input, err);
    if (status != GW_OK) gw_error_prefix(err, "%s", gw_field_path_text(aggregate->column));
    return status;
}

static gw_status read_entry(entry *e, gw_error *err)
{
    gw_window_stage *window = e->window;
    const gw_window_plan *plan = &window->plan;
    gw_status status =
        plan->fences || plan->grid > 0 || plan->distance ? read_place(e, err) : GW_OK;
    for (size_t i = 0; status == GW_OK && i < plan->aggregate_count; i++)
        status = read_input(&plan->aggregates[i], e->message, &window->inputs[i], err);
    gw_buffer_clear(&window->key);
    gw_put_key(&window->key, plan->key ? gw_field_path_get(plan->key, e->message) : &(gw_value){0});
    if (plan->grid > 0) {
        const gw_point cell = gw_grid_cell(e->fix.point, plan->grid, crs_of(e));
        gw_put_key(&window->key, &(gw_value){GW_DOUBLE, .real = cell.x});
        gw_put_key(&window->key, &(gw_value){GW_DOUBLE, .real = cell.y});
    }
    e->key_size = window->key.size;
    return status;
}

/* Of the record's group `index`. Empty if memory has run out. */
static gw_bytes key_of(const entry *e, size_t index)
{
    gw_buffer *key = &e->window->key;
    key->size = e->key_size;
    if (e->fences)
        gw_put_value(key, &(gw_value){GW_STRING, .text = gw_text_of(e->fences[index].id)});
    return key->failed ? (gw_bytes){0} : gw_buffer_bytes(key);
}

/* A feature is mostly in the group of its last fix, and that saves a search. */
static gw_window_lane *find_lane(const entry *e, gw_bytes key)
{
    const gw_window_fix *last = e->mover ? &e->mover->last : NULL;
    if (last && last->lane_count == 1 &&
        gw_text_equals(gw_bytes_text(last->only->key), gw_bytes_text(key)))
        return last->only;
    return key.size ? gw_window_state_lane(e->state, key) : NULL;
}

static gw_status find_lanes(entry *e, gw_error *err)
{
    gw_window_stage *window = e->window;
    gw_window_movers *movers = &e->state->movers;
    const int64_t closed_ms = e->state->panes.closed_ms;
    if (window->plan.distance && e->has_position) {
        if (!(e->mover = gw_window_mover_of(movers, e->mover_id))) return gw_fail_memory(err);
        const gw_status status = gw_window_mover_catch_up(movers, e->mover, closed_ms, err);
        if (status != GW_OK) return status;
    }
    if (!GW_RESERVE(window->lanes, window->lane_capacity, e->group_count))
        return gw_fail_memory(err);
    for (size_t i = 0; i < e->group_count; i++) {
        if (!(window->lanes[i] = find_lane(e, key_of(e, i)))) return gw_fail_memory(err);
        if (e->fix.time_ms < closed_ms) gw_window_lane_catch_up(window->lanes[i], closed_ms);
    }
    return GW_OK;
}

/* The pane that has the record's group `index` at a time, and the group's number there. NULL if
 * memory has run out. */
static gw_window_pane *find_group(const entry *e, size_t index, int64_t time_ms, uint32_t *number)
{
    const gw_window_plan *plan = &e->window->plan;
    gw_window_state *state = e->state;
    *number = 0;
    if (plan->has_lanes)
        return gw_window_lane_enter(&state->lanes, e->window->lanes[index], time_ms);
    gw_window_pane *pane = gw_window_pane_at(&state->panes, gw_window_pane_start(plan, time_ms));
    const gw_bytes key = key_of(e, index);
    *number = pane && key.size ? gw_window_state_group(state, pane, key) : GW_NO_NUMBER;
    return *number == GW_NO_NUMBER ? NULL : pane;
}

static gw_status call_reduce(gw_window_stage *window, const gw_buffer *reduced, gw_error *err)
{
    gw_text answer = gw_buffer_text(&window->record);
    if (reduced->size) {
        gw_buffer *call = &window->call;
        gw_buffer_clear(call);
        gw_buffer_add_char(call, '[');
        gw_buffer_add(call, reduced->data, reduced->size);
        gw_buffer_add_char(call, ',');
        gw_buffer_add(call, answer.data, answer.size);
        gw_buffer_add_char(call, ']');
        const gw_member *fields = NULL;
        size_t count = 0;
        gw_status status = gw_buffer_status(call, err);
        if (status == GW_OK)
            status = gw_script_call(window->plan.reduce, gw_buffer_text(call), &answer, err);
        if (status == GW_OK &&
            (status = gw_json_read_fields(&window->reader, answer, &fields, &count, err)) != GW_OK)
            gw_error_prefix(err, "its result");
        if (status != GW_OK) {
            gw_error_prefix(err, "reduce");
            return status;
        }
    }
    gw_put_sized(&window->answers, answer.data, answer.size);
    return gw_buffer_status(&window->answers, err);
}

/* Asks for the next result of each of a group's open windows, or stores the `answers`. */
static gw_status reduce_windows(const entry *e, size_t index, gw_unread *answers, gw_error *err)
{
    const gw_window_plan *plan = &e->window->plan;
    const gw_window_panes *panes =
        plan->has_lanes ? &e->window->lanes[index]->panes : &e->state->panes;
    const int64_t time_ms = e->fix.time_ms, closed_ms = panes->closed_ms;
    gw_status status = GW_OK;
    for (int64_t start_ms = gw_window_earliest(plan, time_ms > closed_ms ? time_ms : closed_ms);
         status == GW_OK && start_ms <= time_ms; start_ms = gw_window_next_start(plan, start_ms)) {
        uint32_t number;
        gw_window_pane *pane = find_group(e, index, start_ms, &number);
        if (!pane) return gw_fail_memory(err);
        gw_buffer *reduced = &pane->groups[number]->reduced;
        if (!answers) {
            status = call_reduce(e->window, reduced, err);
            continue;
        }
        if (!gw_window_note_share(plan, pane, number, e->message->ancestor))
            return gw_fail_memory(err);
        const gw_bytes answer = gw_take_sized(answers);
        pane->bytes -= reduced->capacity;
        gw_buffer_clear(reduced);
        gw_buffer_add(reduced, answer.data, answer.size);
        pane->bytes += reduced->capacity;
        status = gw_buffer_status(reduced, err);
    }
    return status;
}

/* In two steps, so that a record for which the function throws counts in no window. */
static gw_status reduce(const entry *e, gw_error *err)
{
    gw_window_stage *window = e->window;
    gw_buffer_clear(&window->record);
    gw_buffer_clear(&window->answers);
    gw_json_add_fields(&window->record, e->message->fields, e->message->count);
    gw_status status = gw_buffer_status(&window->record, err);
    for (size_t i = 0; status == GW_OK && i < e->group_count; i++)
        status = reduce_windows(e, i, NULL, err);
    gw_unread answers = gw_unread_of(gw_buffer_bytes(&window->answers));
    for (size_t i = 0; status == GW_OK && i < e->group_count; i++)
        status = reduce_windows(e, i, &answers, err);
    return status;
}

static bool add_to_group(const entry *e, size_t index)
{
    const gw_window_plan *plan = &e->window->plan;
    uint32_t number;
    gw_window_pane *pane = find_group(e, index, e->fix.time_ms, &number);
    if (!pane || !gw_window_note_share(plan, pane, number, e->message->ancestor)) return false;
    gw_window_group *group = pane->groups[number];
    group->records++;
    for (size_t i = 0; i < plan->aggregate_count; i++) {
        const gw_aggregate_function function = plan->aggregates[i].function;
        gw_total *total = &group->totals[i];
        const size_t before = gw_total_bytes(total, function);
        if (!gw_total_add(total, function, &e->window->inputs[i],
                          (gw_total_turn){.time_ms = e->fix.time_ms}))
            return false;
        pane->bytes += gw_total_bytes(total, function) - before;
    }
    return true;
}

static bool is_repeated(const gw_tracker *tracker, const gw_fix *fix)
{
    const gw_fix *newest = tracker->has_suspect ? &tracker->suspect : &tracker->last;
    return newest->time_ms == fix->time_ms && newest->point.x == fix->point.x &&
           newest->point.y == fix->point.y;
}

static gw_status add_fix(const entry *e, gw_error *err)
{
    gw_window_movers *movers = &e->state->movers;
    gw_window_mover *mover = e->mover;
    if (!gw_window_mover_has_passed(movers, mover, e->fix.time_ms)) {
        const gw_window_fix fix = {e->fix, ++movers->arrivals, .ancestor = e->message->ancestor,
                                   .starts_segment = gw_message_starts_segment(e->message)};
        return gw_window_mover_add(mover, &fix, e->window->lanes, e->group_count) &&
                       gw_window_mover_requeue(movers, mover)
                   ? GW_OK
                   : gw_fail_memory(err);
    }
    if (is_repeated(&mover->tracker, &e->fix)) return GW_OK;
    return gw_emit_late(&e->window->stage, NULL, e->message,
                        "the distance has gone past it, so it counts only in the other "
                        "aggregates. Raise allowed_lateness to wait for such records",
                        err);
}

gw_status gw_window_add(gw_window_stage *window, gw_window_state *state, const gw_message *message,
                        int64_t time_ms, gw_error *err)
{
    const gw_window_plan *plan = &window->plan;
    entry e = {window, state, message, .fix = {.time_ms = time_ms}, .group_count = 1};
    gw_status status = read_entry(&e, err);
    if (status == GW_OK && plan->has_lanes) status = find_lanes(&e, err);
    if (status == GW_OK && plan->reduce) status = reduce(&e, err);
    if (status != GW_OK) return status;
    if (!e.group_count || gw_window_is_between(plan, time_ms))
        gw_pipeline_count_filtered(window->stage.pipeline);
    for (size_t i = 0; i < e.group_count; i++)
        if (!add_to_group(&e, i)) return gw_fail_memory(err);
    state->changes++;
    return e.mover ? add_fix(&e, err) : GW_OK;
}
