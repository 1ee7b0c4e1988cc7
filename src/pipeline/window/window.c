/* The window stage: when records count, and when windows close. */
#include "pipeline/window/window.h"

#include "base/arena.h"
#include "base/hash.h"
#include "pipeline/engine.h"
#include "pipeline/window/shares.h"
#include "pipeline/window/stage.h"

#include <inttypes.h>
#include <stdlib.h>

/* Those with shares also name their aggregates, so that they can be read with no definition. */
enum { PLAIN_VERSION = 1, SHARES_VERSION, LANES_VERSION, LANES_AND_SHARES_VERSION };
enum { TALLY_INTERVAL_MS = 3600 * 1000 };

static int slot_of(const gw_window_stage *window, int partition)
{
    return window->stage.spans_partitions ? 0 : partition;
}

static gw_window_state *state_of(gw_window_stage *window, int partition)
{
    gw_window_state **state = &window->states[slot_of(window, partition)];
    if (!*state && (*state = malloc(sizeof **state)))
        gw_window_state_init(*state, &window->plan, window->odometer, &window->tally);
    return *state;
}

static void forget(gw_window_stage *window, int slot)
{
    if (window->states[slot]) gw_window_state_free(window->states[slot]);
    free(window->states[slot]);
    window->states[slot] = NULL;
}

static gw_status emit_until(gw_window_stage *window, int slot, int64_t time_ms, gw_error *err)
{
    window->closing = window->states[slot];
    window->closing_partition = slot;
    return gw_window_state_close(window->states[slot], time_ms, gw_window_emit, window, err);
}

/* Unlike emit_until, this closes the empty windows too, so that their records are late. */
static gw_status close_until(gw_window_stage *window, int slot, int64_t watermark_ms, gw_error *err)
{
    gw_window_state *state = window->states[slot];
    if (watermark_ms <= state->panes.closed_ms && !window->plan.has_lanes) return GW_OK;
    const gw_status status = emit_until(window, slot, watermark_ms, err);
    if (watermark_ms > state->panes.closed_ms) state->panes.closed_ms = watermark_ms;
    return status;
}

static int partition_of(const gw_window_stage *window, int slot)
{
    return window->stage.spans_partitions ? GW_ALL_PARTITIONS : slot;
}

static int64_t watermark_of(const gw_window_stage *window, int slot)
{
    return gw_window_clock_read(&window->clock, partition_of(window, slot)) -
           window->plan.lateness_ms;
}

/* A type's backlog comes in one order, so a partition that has little of it holds nothing open. */
static int64_t guess_time(const gw_window_stage *window, int slot)
{
    return window->ordering.before.is_in_backlog && window->stage.spans_partitions
               ? gw_window_clock_foremost(&window->clock)
               : gw_window_clock_guess(&window->clock, partition_of(window, slot));
}

/* A source that is idle or has ended may yet bring a backlog, which must not all be late. */
static gw_status close_on_tick(gw_window_stage *window, int slot, const gw_progress *progress,
                               gw_error *err)
{
    const gw_window_plan *plan = &window->plan;
    const int64_t watermark_ms = plan->time ? watermark_of(window, slot) : progress->now_ms;
    const gw_status status = close_until(window, slot, watermark_ms, err);
    if (status == GW_OK && !gw_window_movers_sweep(&window->states[slot]->movers, watermark_ms))
        return gw_fail_memory(err);
    if (status != GW_OK || !(plan->time || progress->ended)) return status;
    return emit_until(
        window, slot,
        progress->ended ? GW_WINDOW_DUSK : guess_time(window, slot) - plan->lateness_ms, err);
}

static bool is_late(const gw_window_plan *plan, int64_t closed_ms, int64_t time_ms)
{
    return time_ms < closed_ms &&
           (plan->gap_ms || gw_window_end(plan, gw_window_latest(plan, time_ms)) <= closed_ms);
}

static gw_status add(gw_window_stage *window, gw_window_state *state, const gw_message *message,
                     int64_t time_ms, gw_error *err)
{
    const gw_window_plan *plan = &window->plan;
    const bool is_between = gw_window_is_between(plan, time_ms);
    if (is_between && !plan->distance) { /* A distance needs it for the legs to and from it. */
        gw_pipeline_count_filtered(window->stage.pipeline);
        return GW_OK;
    }
    if (is_between || !is_late(plan, state->panes.closed_ms, time_ms))
        return gw_window_add(window, state, message, time_ms, err);
    return gw_emit_late(&window->stage, window->plan.late, message,
                        "its windows have closed. Raise allowed_lateness to wait for such records",
                        err);
}

static gw_status push_by_event_time(gw_window_stage *window, gw_window_state *state,
                                    const gw_message *message, gw_error *err)
{
    const gw_window_plan *plan = &window->plan;
    gw_pipeline *pipeline = window->stage.pipeline;
    int64_t time_ms = 0;
    gw_status status = gw_value_as_time(gw_field_path_get(plan->time, message), &time_ms, err);
    if (status != GW_OK) {
        gw_error_prefix(err, "%s", gw_field_path_text(plan->time));
        return status;
    }
    status = add(window, state, message, time_ms, err);
    if (status != GW_OK) return status;
    /* A backlog has a version whose clock was ahead at its log time, among older ones. */
    const int64_t *written_ms =
        window->ordering.before.is_in_backlog ? &message->log_time_ms : NULL;
    if (!gw_window_clock_see(&window->clock, gw_pipeline_progress(pipeline), message->partition,
                             time_ms, written_ms) &&
        !window->has_warned_of_future) {
        char text[GW_TIME_TEXT_SIZE];
        gw_pipeline_log(pipeline,
                        "%s: a record is dated %s; those over a day ahead wait in their windows, "
                        "and close none",
                        window->stage.label, gw_time_format(time_ms, text));
        window->has_warned_of_future = true;
    }
    const int slot = slot_of(window, message->partition);
    return close_until(window, slot, watermark_of(window, slot), err);
}

static gw_status erase(gw_window_stage *window, const gw_message *message, gw_error *err)
{
    const gw_erasure *erasure = message->erasure;
    const gw_erased erased = {&(uint64_t){gw_id_hash(erasure->id)}, 1, erasure->from_ms,
                              .to_ms = erasure->to_ms};
    gw_window_state *state = window->states[slot_of(window, message->partition)];
    size_t spoiled = 0;
    if (state && !gw_window_state_forget(state, &erased, &spoiled)) return gw_fail_memory(err);
    if (spoiled)
        gw_pipeline_log(window->stage.pipeline,
                        "%s: an erased feature shared open windows with others; their aggregates "
                        "are null, except counts, sums, means and distances",
                        window->stage.label);
    return gw_emit(&window->stage, message, err);
}

static gw_status push(gw_stage *stage, const gw_message *message, gw_error *err)
{
    gw_window_stage *window = (gw_window_stage *)stage;
    if (message->kind == GW_MESSAGE_ERASURE) return erase(window, message, err);
    if (message->kind != GW_MESSAGE_CHANGE) {
        gw_pipeline_count_filtered(stage->pipeline);
        return GW_OK;
    }
    /* Such records go to any partition, and each would give a part of the result. */
    if (!stage->spans_partitions && !message->id.data &&
        gw_pipeline_progress(stage->pipeline)->partition_count > 1)
        return gw_fail(err, GW_ERR_INVALID,
                       "the record has no Kafka key for $id: give \"key\" a column instead");
    if (window->columns.count && gw_window_columns_see(&window->columns, message, err) != GW_OK) {
        gw_error_prefix(err, "%s", stage->label);
        return err->status;
    }
    gw_window_state *state = state_of(window, message->partition);
    if (!state) return gw_fail_memory(err);
    if (window->plan.time) return push_by_event_time(window, state, message, err);
    /* The clock may step back, or be behind that of the partition's last owner. */
    const int64_t now_ms = gw_now_ms();
    return add(window, state, message,
               now_ms > state->panes.closed_ms ? now_ms : state->panes.closed_ms, err);
}

static void log_tally(gw_window_stage *window, const gw_progress *progress)
{
    gw_window_tally *tally = &window->tally;
    gw_stage *stage = &window->stage;
    if (!window->tallied_ms) window->tallied_ms = progress->now_ms;
    if (!progress->ended && progress->now_ms - window->tallied_ms < TALLY_INTERVAL_MS) return;
    if (tally->spikes || tally->silences)
        gw_pipeline_log(stage->pipeline,
                        "%s: left out of the distance: spikes %" PRIu64 ", silences %" PRIu64
                        " (%.0f m)",
                        stage->label, tally->spikes, tally->silences, tally->silent_m);
    if (tally->overdue_legs)
        gw_pipeline_log(
            stage->pipeline,
            "%s: legs that reached into closed windows: %" PRIu64 ". Their metres there %s",
            stage->label, tally->overdue_legs,
            window->plan.size_ms == window->plan.slide_ms ? "count in the next open window"
                                                          : "are left out");
    *tally = (gw_window_tally){0};
    window->tallied_ms = progress->now_ms;
}

static gw_status tick(gw_stage *stage, const gw_progress *progress, gw_error *err)
{
    gw_window_stage *window = (gw_window_stage *)stage;
    bool edited = false;
    gw_status status = window->locator ? gw_locator_refresh(window->locator, &edited, err) : GW_OK;
    gw_window_clock_tick(&window->clock, progress);
    size_t bytes = 0;
    for (int slot = 0; status == GW_OK && slot < GW_MAX_PARTITIONS; slot++) {
        if (!window->states[slot]) continue;
        status = close_on_tick(window, slot, progress, err);
        bytes += gw_window_state_bytes(window->states[slot]);
    }
    if (status != GW_OK) return status;
    log_tally(window, progress);
    return bytes <= window->plan.memory_limit ? GW_OK : gw_window_fail_limit(&window->plan, err);
}

static void put_text(gw_buffer *out, const char *text)
{
    gw_put_sized(out, text, text ? strlen(text) : 0);
}

static void put_column(gw_buffer *out, const gw_field_path *column)
{
    put_text(out, column ? gw_field_path_text(column) : NULL);
}

/* All of the definition that gives saved state its meaning. */
static void put_fingerprint(gw_window_stage *window, gw_buffer *state)
{
    const gw_window_plan *plan = &window->plan;
    gw_buffer *out = &window->call;
    gw_buffer_clear(out);
    gw_put_integer(out, plan->size_ms);
    gw_put_integer(out, plan->slide_ms);
    put_column(out, plan->time);
    put_column(out, plan->key);
    put_text(out, plan->fences);
    gw_put_real(out, plan->grid);
    gw_buffer_add_varint(out, plan->reduce != NULL);
    for (size_t i = 0; i < plan->aggregate_count; i++) {
        gw_buffer_add_varint(out, plan->aggregates[i].function);
        put_column(out, plan->aggregates[i].column);
    }
    if (plan->gap_ms) gw_put_integer(out, plan->gap_ms);
    if (plan->time_zone) put_text(out, plan->time_zone);
    state->failed |= out->failed;
    gw_buffer_add_varint(state, gw_hash(out->data, out->size, 0));
}

static bool covers(int partition, int other)
{
    return partition == GW_ALL_PARTITIONS || partition == other;
}

static uint64_t version_of(const gw_window_plan *plan)
{
    return (uint64_t)(plan->has_lanes ? LANES_VERSION : PLAIN_VERSION) + plan->tracks_shares;
}

/* False if the version is unknown. */
static bool take_layout(gw_unread *in, gw_window_layout *layout)
{
    const uint64_t version = gw_take_varint(in);
    *layout = (gw_window_layout){version == SHARES_VERSION || version == LANES_AND_SHARES_VERSION,
                                 version >= LANES_VERSION};
    return version >= PLAIN_VERSION && version <= LANES_AND_SHARES_VERSION;
}

static gw_status save(gw_stage *stage, int partition, gw_buffer *state, gw_error *err)
{
    gw_window_stage *window = (gw_window_stage *)stage;
    const gw_window_state *own = window->states[slot_of(window, partition)];
    if (!own) return GW_OK;
    const gw_window_plan *plan = &window->plan;
    gw_buffer_add_varint(state, version_of(plan));
    if (plan->tracks_shares) {
        gw_buffer_add_varint(state, plan->aggregate_count);
        for (size_t i = 0; i < plan->aggregate_count; i++)
            gw_buffer_add_char(state, (char)plan->aggregates[i].function);
    }
    put_fingerprint(window, state);
    for (int i = 0; i < GW_MAX_PARTITIONS; i++) {
        if (!covers(partition, i) || window->clock.newest_ms[i] == GW_WINDOW_DAWN) continue;
        gw_buffer_add_varint(state, (uint64_t)i + 1);
        gw_put_integer(state, window->clock.newest_ms[i]);
    }
    gw_buffer_add_varint(state, 0);
    gw_window_state_save(own, state);
    return gw_buffer_status(state, err);
}

static gw_status check_header(gw_window_stage *window, gw_unread *in, gw_window_layout *layout,
                              gw_error *err)
{
    if (!take_layout(in, layout))
        return gw_fail(err, GW_ERR_CORRUPT, "the saved windows come from a later release");
    if (layout->has_shares) gw_take_sized(in);
    gw_buffer_clear(&window->key);
    put_fingerprint(window, &window->key);
    gw_unread own = gw_unread_of(gw_buffer_bytes(&window->key));
    if (gw_take_varint(in) == gw_take_varint(&own)) return GW_OK;
    return gw_fail(err, GW_ERR_CORRUPT,
                   "the saved windows have another size, slide, gap, time, time zone, grouping or "
                   "aggregates: put the definition back, or give the pipeline a new name and group "
                   "to start anew");
}

static gw_status restore(gw_stage *stage, int partition, gw_bytes state, gw_error *err)
{
    gw_window_stage *window = (gw_window_stage *)stage;
    forget(window, slot_of(window, partition));
    gw_window_clock_forget(&window->clock, partition);
    if (!state.size) return GW_OK;
    gw_unread in = gw_unread_of(state);
    gw_window_layout layout;
    const gw_status status = check_header(window, &in, &layout, err);
    if (status != GW_OK) return status;
    for (uint64_t after; (after = gw_take_varint(&in)) != 0 && !in.failed;) {
        const int64_t newest_ms = gw_take_integer(&in);
        in.failed |=
            after > GW_MAX_PARTITIONS || newest_ms < GW_TIME_MIN || newest_ms > GW_TIME_MAX;
        if (!in.failed) window->clock.newest_ms[after - 1] = newest_ms;
    }
    gw_window_state *own = state_of(window, partition);
    if (!own) return gw_fail_memory(err);
    gw_window_state_restore(own, &in, layout, window->arena);
    if (!in.failed && in.at == in.end)
        return own->movers.count ? gw_window_measure_in(window, &own->crs, err) : GW_OK;
    return gw_fail(err, GW_ERR_CORRUPT, "the saved windows are damaged, or do not fit in memory");
}

/* As much of the plan as reading and saving panes takes. */
static void take_plan(gw_unread *in, gw_window_layout layout, gw_arena *arena, gw_window_plan *plan)
{
    const gw_bytes functions = gw_take_sized(in);
    *plan = (gw_window_plan){.aggregates =
                                 gw_arena_alloc(arena, (functions.size + 1) * sizeof(gw_aggregate)),
                             .tracks_shares = true};
    in->failed |= !plan->aggregates || gw_crs_parse(NULL, &plan->crs, NULL) != GW_OK;
    for (; !in->failed && plan->aggregate_count < functions.size; plan->aggregate_count++) {
        gw_aggregate *aggregate = &plan->aggregates[plan->aggregate_count];
        aggregate->function = (gw_aggregate_function)functions.data[plan->aggregate_count];
        in->failed |= aggregate->function > GW_AGGREGATE_DISTINCT;
        if (aggregate->function == GW_AGGREGATE_DISTANCE) plan->distance = aggregate;
    }
    plan->has_lanes = layout.has_lanes || plan->distance;
}

static void erase_saved(gw_bytes state, gw_unread *in, gw_window_layout layout,
                        const gw_window_plan *plan, const gw_erased *erased, gw_buffer *out)
{
    gw_take_varint(in); /* The fingerprint, and then the clock. */
    while (gw_take_varint(in) != 0 && !in->failed)
        gw_take_integer(in);
    gw_buffer_add_varint(out, version_of(plan)); /* It takes one byte. */
    gw_buffer_add(out, state.data + 1, (size_t)(in->at - state.data) - 1);
    gw_arena *scratch = gw_arena_new();
    gw_window_state own;
    gw_window_state_init(&own, plan, NULL, NULL);
    if (scratch) gw_window_state_restore(&own, in, layout, scratch);
    out->failed |= !scratch || (!in->failed && !gw_window_state_forget(&own, erased, &(size_t){0}));
    if (!in->failed && !out->failed) gw_window_state_save(&own, out);
    gw_window_state_free(&own);
    gw_arena_free(scratch);
}

bool gw_window_state_erase(gw_bytes state, const gw_erased *erased, gw_buffer *out)
{
    if (state.size == 0) return true;
    gw_unread in = gw_unread_of(state);
    gw_arena *arena = gw_arena_new();
    gw_window_plan plan;
    gw_window_layout layout;
    in.failed = !take_layout(&in, &layout) || !layout.has_shares || !arena;
    if (!in.failed) take_plan(&in, layout, arena, &plan);
    if (!in.failed) erase_saved(state, &in, layout, &plan, erased, out);
    gw_arena_free(arena);
    return !in.failed;
}

static gw_status open_stage(gw_stage *stage, gw_error *err)
{
    gw_window_stage *window = (gw_window_stage *)stage;
    window->arena = gw_arena_new();
    window->result_arena = gw_arena_new();
    gw_status status = window->arena && window->result_arena ? GW_OK : gw_fail_memory(err);
    if (status == GW_OK && window->plan.fences)
        status = gw_store_open_type(gw_pipeline_read_store(stage->pipeline), window->plan.fences,
                                    &window->fences, err);
    if (status == GW_OK && window->fences && gw_type_schema(window->fences)->geometry_index < 0)
        status = gw_fail(err, GW_ERR_INVALID, "fences: %s has no geometry", window->plan.fences);
    return status == GW_OK && window->plan.reduce ? gw_script_open(window->plan.reduce, err)
                                                  : status;
}

static void close_stage(gw_stage *stage)
{
    gw_window_stage *window = (gw_window_stage *)stage;
    for (int slot = 0; slot < GW_MAX_PARTITIONS; slot++)
        forget(window, slot);
    gw_window_plan_close(&window->plan);
    free((void *)window->lanes);
    if (window->locator) gw_locator_close(window->locator);
    gw_arena_free(window->arena);
    gw_arena_free(window->result_arena);
    gw_json_values_free(&window->reader);
    gw_buffer *const buffers[] = {&window->key, &window->record, &window->call, &window->answers,
                                  &window->id};
    for (size_t i = 0; i < GW_COUNT_OF(buffers); i++)
        gw_buffer_free(buffers[i]);
}

/* A column that the type lacks comes from an earlier stage, and most likely from the event time. */
static bool goes_by_event_time(const gw_stage *stage, const gw_schema *schema)
{
    const gw_field_path *column = ((const gw_window_stage *)stage)->plan.time;
    const int index = gw_field_path_attribute(column, schema);
    return schema->time_index >= 0 && (index < 0 || index == schema->time_index);
}

static gw_status pass_over(const gw_cursor_update *updates, size_t count, void *stage,
                           gw_error *err)
{
    (void)err;
    for (size_t i = 0; i < count; i++)
        if (updates[i].kind == GW_CURSOR_CLEAR)
            gw_pipeline_count_filtered(((gw_stage *)stage)->pipeline);
    return GW_OK;
}

/* A file is often loaded feature by feature, and in the log's order most of it would be late. A
 * stage with state gives its records in an order of its own. */
static void order_backlog(gw_window_stage *window, const gw_definition *definition)
{
    const gw_parts *parts = &definition->pipeline->parts;
    if (!window->plan.time || !definition->source_type || parts->has_state) return;
    window->ordering = (gw_ordering){&window->stage, .order = {.only_backlog = true},
                                     .take = pass_over, .suits = goes_by_event_time};
    gw_type_source_order(parts->source, &window->ordering);
}

gw_stage *gw_window_stage_read(gw_config config)
{
    gw_window_stage *window = gw_config_alloc(config, sizeof *window);
    if (!window) return NULL;
    gw_window_plan *plan = &window->plan;
    gw_window_plan_read(config, plan);
    plan->tracks_shares = config.definition->has_ancestors;
    gw_window_columns_init(&window->columns, config, plan);
    window->clock.idle_ms = plan->idle_ms;
    gw_window_clock_forget(&window->clock, GW_ALL_PARTITIONS);
    window->inputs = gw_config_alloc(config, (plan->aggregate_count + 1) * sizeof(gw_value));
    if (plan->distance) window->odometer = gw_config_alloc(config, sizeof *window->odometer);
    bool *ids_keep_partition = &config.definition->ids_keep_partition;
    const bool is_local = *ids_keep_partition && plan->key && gw_field_path_is_id(plan->key);
    *ids_keep_partition = true; /* Each group's results come from one set of panes. */
    config.definition->ids_never_repeat = config.definition->gives_events = false;
    window->stage = (gw_stage){.push = push,
                               .open = open_stage,
                               .tick = tick,
                               .save = save,
                               .restore = restore,
                               .close = close_stage,
                               .spans_partitions = !is_local};
    order_backlog(window, config.definition);
    return &window->stage;
}
