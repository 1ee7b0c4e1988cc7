/* A run through the history, a window at a time. */
#include "base/text.h"
#include "fence/run.h"
#include "geo/geometry.h"
#include "history/corrections.h"
#include "store/basis.h"
#include "store/catch_up.h"

static bool is_replayed(const gw_fence_input *input)
{
    return input->type && (input->side == GW_OF_FEATURES || input->run->options.fences_of_the_time);
}

/* A fix whose clock was ahead may have its correction just beyond the window. */
static gw_status correct(gw_fence_input *input, const gw_probe *probe, gw_window *window,
                         gw_error *err)
{
    if (input->decoder.schema->time_index < 0) return GW_OK;
    gw_entries *entries = &window->entries;
    gw_span beyond = {.to_ms = window->until_ms, .probe = probe};
    for (size_t i = 0; entries->has_log_timed && i < entries->count; i++)
        if (entries->all[i].time_ms + entries->all[i].lead_ms > beyond.to_ms)
            beyond.to_ms = entries->all[i].time_ms + entries->all[i].lead_ms;
    gw_window more = {.until_ms = window->until_ms};
    gw_status status = GW_OK;
    while (status == GW_OK && more.until_ms < beyond.to_ms) {
        beyond.from_ms = more.until_ms + 1;
        status =
            gw_window_read(&more, &input->type->source->history, &input->decoder, &beyond, err);
        if (status == GW_OK)
            status = gw_entries_emit(&more.entries, more.entries.all, more.entries.count,
                                     &input->decoder, gw_entries_sink(entries), err);
    }
    gw_window_free(&more);
    if (status == GW_OK) status = gw_entries_correct_in_place(entries, err);
    while (entries->count > 0 && entries->all[entries->count - 1].time_ms > window->until_ms)
        entries->count--;
    return status;
}

/* Gives `take` the records of the next window after `*read_ms`, and moves that on. */
static gw_status read_window(gw_fence_input *input, const gw_probe *probe, int64_t *read_ms,
                             gw_update_sink sink, gw_error *err)
{
    gw_window window = {0};
    gw_entries *entries = &window.entries;
    const gw_span span = {*read_ms + 1, input->run->to_ms, probe, .with_removals = true};
    gw_status status =
        gw_window_read(&window, &input->type->source->history, &input->decoder, &span, err);
    if (status == GW_OK)
        status = gw_tally_check_held(&window.tally, input->decoder.schema->name, span.from_ms,
                                     window.until_ms, err);
    /* The warm-up may reach into the thinned span, and thinning may overtake the run. */
    if (status == GW_OK && !input->run->basis.thinned)
        gw_run_rest_on(input, gw_thinning_basis(&window.tally, span.from_ms));
    /* With the fences of the time, a run gives what a live run saw, mistakes and all. */
    if (status == GW_OK && !input->run->options.fences_of_the_time)
        status = correct(input, probe, &window, err);
    if (status == GW_OK)
        status = gw_entries_emit(entries, entries->all, entries->count, &input->decoder, sink, err);
    *read_ms = window.until_ms;
    gw_window_free(&window);
    return status;
}

static gw_status note_barriers(const gw_update *updates, size_t count, void *ctx, gw_error *err)
{
    gw_fence_input *input = ctx;
    gw_status status = GW_OK;
    for (size_t i = 0; status == GW_OK && i < count; i++)
        status = gw_backfill_note(&input->run->backfill, input->side, &updates[i], err);
    return status;
}

static gw_status find_barriers(gw_fence_input *input, gw_error *err)
{
    /* With no box at all, deletes would be left out too. */
    const gw_box nowhere = gw_box_of_point((gw_point){2 * GW_PLANE_LIMIT, 2 * GW_PLANE_LIMIT});
    const gw_probe probe = {.all = input->side == GW_OF_FENCES, .boxes = &nowhere, .box_count = 1};
    gw_status status = GW_OK;
    for (int64_t read_ms = input->read_ms; status == GW_OK && read_ms < input->run->to_ms;)
        status = read_window(input, &probe, &read_ms, (gw_update_sink){note_barriers, input}, err);
    return status;
}

static bool has_own_rules(const gw_type *fences)
{
    const gw_schema *schema = fences ? fences->schema : NULL;
    for (size_t i = 0; schema && i < schema->attribute_count; i++) {
        const gw_text name = gw_text_of(schema->attributes[i].name);
        if (gw_text_is(name, "hold") || gw_text_is(name, "margin") || gw_text_is(name, "dwell"))
            return true;
    }
    return false;
}

/* The state from which a silent run reaches `from_ms` as a run from the beginning does. Within a
 * margin, a visit can go on for ever. */
static int64_t warm_up_from(const gw_fence_run *run)
{
    const gw_fence_rules *rules = &run->options.rules;
    if (run->from_ms == INT64_MIN || rules->margin_m > 0 || has_own_rules(run->options.fences))
        return GW_TIME_MIN - 1;
    const bool may_waver = rules->hold_ms || gw_type_schema(gw_run_features(run))->time_index >= 0;
    const int64_t now_ms = gw_now_ms();
    return (run->from_ms < now_ms ? run->from_ms : now_ms) - 1 - rules->hold_ms - rules->dwell_ms -
           (may_waver ? GW_FENCE_BACKFILL_MS : 0);
}

/* Moves `*start_ms` past the records that are gone, unless they lie in the span asked for. */
static gw_status skip_holes(gw_fence_input *input, int64_t *start_ms, gw_error *err)
{
    const gw_fence_run *run = input->run;
    /* A window has every hole, indexed or not, whatever its span. */
    gw_window window = {0};
    const gw_tally *tally = &window.tally;
    const gw_span none = {GW_TIME_MIN - 1, GW_TIME_MIN - 1, .probe = &(gw_probe){0}};
    gw_status status =
        gw_window_read(&window, &input->type->source->history, &input->decoder, &none, err);
    if (status == GW_OK)
        status = gw_tally_check_held(tally, input->decoder.schema->name,
                                     run->from_ms > INT64_MIN ? run->from_ms : run->to_ms,
                                     run->to_ms, err);
    for (size_t i = 0; i < tally->hole_count; i++)
        if (tally->holes[i].end_ms > *start_ms && tally->holes[i].end_ms <= run->to_ms)
            *start_ms = tally->holes[i].end_ms;
    if (status == GW_OK)
        gw_run_rest_on(input, gw_span_basis(input->type, tally, run->from_ms, run->to_ms));
    gw_window_free(&window);
    return status;
}

gw_status gw_run_open_past(gw_fence_run *run, gw_error *err)
{
    int64_t start_ms = warm_up_from(run);
    gw_status status = GW_OK;
    for (gw_fence_input *input = run->inputs; input < run->inputs + GW_SIDES; input++) {
        if (status != GW_OK || !is_replayed(input)) continue;
        status = gw_history_ends(input->type->source, &input->done, err);
        if (status == GW_OK) status = skip_holes(input, &start_ms, err);
    }
    const gw_moment start = {.at_ms = start_ms, .known_ms = INT64_MAX};
    const bool may_be_backfilled = gw_type_schema(gw_run_features(run))->time_index >= 0;
    run->clock_ms = start_ms;
    for (gw_fence_input *input = run->inputs; input < run->inputs + GW_SIDES; input++) {
        input->read_ms = is_replayed(input) ? start_ms : run->to_ms;
        if (status == GW_OK)
            status = gw_run_load(run, input->side, is_replayed(input) ? &start : NULL, err);
    }
    for (gw_fence_input *input = run->inputs; input < run->inputs + GW_SIDES; input++)
        if (status == GW_OK && may_be_backfilled) status = find_barriers(input, err);
    return status;
}

static void announce(const gw_fence_run *run, const gw_update *update, const gw_update *end)
{
    gw_text ids[GW_FENCE_BATCH];
    size_t count = 0;
    while (count < GW_FENCE_BATCH && update < end)
        ids[count++] = gw_bytes_text(update++->key);
    gw_fence_engine_expect(run->engine, ids, count);
}

static gw_status take(const gw_update *updates, size_t count, void *ctx, gw_error *err)
{
    gw_fence_input *input = ctx;
    gw_fence_run *run = input->run;
    /* Most runs need no merging. Proximity needs one order among partitions. */
    const bool is_alone = run->options.fences && !run->options.fences_of_the_time;
    gw_status status = GW_OK;
    for (const gw_update *update = updates; status == GW_OK && update < updates + count; update++) {
        if ((update - updates) % GW_FENCE_BATCH == 0) announce(run, update, updates + count);
        if (gw_place_at_or_after(&update->place, &input->done)) continue;
        const gw_arrival arrival = gw_backfill_arrival(&run->backfill, input->side, update);
        const bool is_next = is_alone && arrival.time_ms == update->time_ms &&
                             (run->merge.count == 0 || run->merge.first_ms > arrival.time_ms);
        status = is_next ? gw_run_apply(input->side, update, arrival.time_ms, run, err)
                         : gw_merge_hold(&run->merge, input->side, update, arrival, err);
    }
    return status;
}

static gw_status end_past(gw_fence_run *run, gw_error *err)
{
    const int64_t end_ms = run->to_ms < run->read_until_ms ? run->to_ms : run->read_until_ms;
    gw_status status =
        gw_merge_release(&run->merge, INT64_MAX, run->engine, gw_run_apply, run, err);
    gw_backfill_free(&run->backfill);
    if (run->options.follow) return status == GW_OK ? gw_run_open_present(run, err) : status;
    if (status == GW_OK) status = gw_run_advance(run, end_ms, err);
    if (status == GW_OK) status = gw_fence_engine_finish(run->engine, end_ms, err);
    run->phase = GW_RUN_ENDED;
    return status;
}

gw_status gw_run_poll_past(gw_fence_run *run, gw_error *err)
{
    gw_fence_input *fences = &run->inputs[GW_OF_FENCES], *features = &run->inputs[GW_OF_FEATURES];
    gw_fence_input *input = fences->read_ms < features->read_ms ? fences : features;
    if (input->read_ms >= run->to_ms) return end_past(run, err);
    const gw_status status = read_window(input, &(gw_probe){.all = true}, &input->read_ms,
                                         (gw_update_sink){take, input}, err);
    /* No record arrives before its time. */
    const int64_t read_ms =
        fences->read_ms < features->read_ms ? fences->read_ms : features->read_ms;
    return status == GW_OK && gw_merge_has_grown(&run->merge)
               ? gw_merge_release(&run->merge, read_ms, run->engine, gw_run_apply, run, err)
               : status;
}
