#include "fence/run.h"

#include "store/catch_up.h"

#include <stdlib.h>

static gw_status check_options(gw_type *type, const gw_fence_options *o, gw_error *err)
{
    const gw_fence_rules *rules = &o->rules;
    const int64_t longest_ms = GW_TIME_MAX - GW_TIME_MIN;
    const int64_t from_ms = o->from_ms ? *o->from_ms : GW_TIME_MIN;
    const int64_t to_ms = o->to_ms ? *o->to_ms : GW_TIME_MAX;
    const char *fault = NULL;
    if (rules->hold_ms < 0 || rules->hold_ms > longest_ms || rules->dwell_ms < 0 ||
        rules->dwell_ms > longest_ms || (o->backfill_ms && *o->backfill_ms < 0))
        fault = "a duration is negative, or over 10,000 years";
    else if (!(rules->margin_m >= 0 && rules->radius_m >= 0) ||
             !isfinite(rules->margin_m + rules->radius_m))
        fault = "a distance is negative or not finite";
    else if ((!o->fences || o->fences == type) && rules->radius_m == 0)
        fault = "it needs another type of fences, or a radius for proximity";
    else if (o->fences && o->fences->store != type->store)
        fault = "the fences belong to another store";
    else if (from_ms < GW_TIME_MIN || to_ms > GW_TIME_MAX)
        fault = "the span is outside the years 0001 to 9999";
    else if (from_ms > to_ms)
        fault = "the span ends before it begins";
    else if (o->follow && o->to_ms)
        fault = "a run that follows has no end";
    return fault ? gw_fail(err, GW_ERR_INVALID, "fence: %s", fault) : GW_OK;
}

void gw_run_rest_on(const gw_fence_input *input, gw_basis basis)
{
    const gw_notifier *notifier = &input->type->store->notifier;
    gw_basis_include(&input->run->basis, basis);
    gw_basis_explain(&basis, gw_type_schema(input->type)->name, notifier->notice, notifier->ctx);
}

static gw_status open_input(gw_fence_run *run, gw_fence_side side, gw_type *type, gw_error *err)
{
    gw_fence_input *input = &run->inputs[side];
    input->run = run;
    input->side = side;
    input->type = type;
    if (!type) return GW_OK;
    const bool is_of_today = side == GW_OF_FENCES && !run->options.fences_of_the_time;
    gw_catch_up caught;
    const gw_status status =
        gw_type_catch_up(type, is_of_today ? INT64_MAX : run->to_ms, &caught, err);
    if (status != GW_OK) return status;
    if (side == GW_OF_FEATURES) run->read_until_ms = caught.read_until_ms;
    gw_run_rest_on(input, caught.basis);
    input->decoder = gw_type_decoder(type->source, true);
    const gw_schema *schema = gw_type_schema(type);
    return schema->geometry_index < 0
               ? gw_fail(err, GW_ERR_INVALID, "%s has no geometry", schema->name)
               : GW_OK;
}

static gw_status make_engine(gw_fence_run *run, gw_error *err)
{
    gw_type *type = gw_run_features(run), *fences = run->options.fences;
    const gw_fence_engine_options options = {.features = gw_type_schema(type),
                                             .fences = fences ? gw_type_schema(fences) : NULL,
                                             .rules = run->options.rules,
                                             .emit = gw_run_emit,
                                             .ctx = run,
                                             .notifier = type->store->notifier};
    const gw_status status = gw_fence_engine_new(&options, &run->engine, err);
    if (status == GW_OK) gw_fence_engine_pause(run->engine);
    return status;
}

static gw_status start(gw_fence_run *run, const gw_fence_options *options, gw_error *err)
{
    const bool saves = options->follow && options->name;
    gw_status status = saves ? gw_run_claim(run, options->name, err) : GW_OK;
    if (status == GW_OK) status = gw_run_open_outlet(run, options->into, err);
    if (status == GW_OK && saves && !options->fresh) status = gw_run_restore(run, err);
    if (status != GW_OK) return status;
    if (run->counts.resumed) return gw_run_open_present(run, err);
    if (!options->follow || options->from_ms) return gw_run_open_past(run, err);
    run->clock_ms = gw_now_ms();
    run->backfill.after_ms = INT64_MAX;
    status = gw_run_load(run, GW_OF_FENCES, NULL, err);
    if (status == GW_OK) status = gw_run_load(run, GW_OF_FEATURES, NULL, err);
    return status == GW_OK ? gw_run_open_present(run, err) : status;
}

static void free_run(gw_fence_run *run)
{
    gw_run_close_present(run);
    gw_run_close_outlet(run);
    gw_lock_close(&run->bookmark.lock);
    gw_view_close(run->fences);
    gw_fence_engine_free(run->engine);
    gw_lens_free(&run->lens);
    gw_merge_free(&run->merge);
    gw_backfill_free(&run->backfill);
    free(run);
}

gw_status gw_fence_run_open(gw_type *type, const gw_fence_options *options, gw_fence_run **run,
                            gw_error *err)
{
    if (!type || !options || !run)
        return gw_fail(err, GW_ERR_INVALID, "fence: type, options or run is NULL");
    *run = NULL;
    gw_status status = gw_store_check_whole(type->store, "a fence run", err);
    if (status == GW_OK) status = check_options(type, options, err);
    if (status != GW_OK) return status;
    gw_fence_run *made = calloc(1, sizeof *made);
    if (!made) return gw_fail_memory(err);
    made->options = *options;
    if (options->fences == type) made->options.fences = NULL;
    made->from_ms = options->from_ms ? *options->from_ms : INT64_MIN;
    made->to_ms = options->to_ms ? *options->to_ms : INT64_MAX;
    made->backfill.after_ms = options->backfill_ms ? *options->backfill_ms : GW_FENCE_BACKFILL_MS;
    made->lens.type = type;
    status = open_input(made, GW_OF_FEATURES, type, err);
    if (status == GW_OK) status = open_input(made, GW_OF_FENCES, made->options.fences, err);
    if (status == GW_OK) status = make_engine(made, err);
    if (status == GW_OK) status = start(made, options, err);
    if (status == GW_OK)
        *run = made;
    else
        free_run(made);
    return status;
}

static gw_status step(gw_fence_run *run, int wait_ms, bool *caught_up, gw_error *err)
{
    gw_status status =
        run->has_begun ? GW_OK : gw_fence_engine_resume(run->engine, run->clock_ms, err);
    run->has_begun = true;
    if (status == GW_OK && run->phase == GW_RUN_PRESENT)
        status = gw_run_poll_present(run, wait_ms, caught_up, err);
    else if (status == GW_OK && run->phase == GW_RUN_PAST)
        status = gw_run_poll_past(run, err);
    *caught_up |= run->phase == GW_RUN_ENDED;
    if (run->is_abreast) {
        /* Every event is now news. */
        run->from_ms = INT64_MIN;
        gw_view_close(run->outlet.written);
        run->outlet.written = NULL;
    }
    return status == GW_OK ? gw_run_save(run, run->phase == GW_RUN_ENDED, err) : status;
}

gw_status gw_fence_run_poll(gw_fence_run *run, int wait_ms, bool *caught_up, gw_error *err)
{
    if (!run || !caught_up) return gw_fail(err, GW_ERR_INVALID, "fence: run or caught_up is NULL");
    *caught_up = false;
    gw_error failure = {GW_ERR_IO, "a callback of the fence run failed"};
    const gw_status status = run->failure.status == GW_OK
                                 ? step(run, wait_ms > 0 ? wait_ms : 0, caught_up, &failure)
                                 : GW_OK;
    if (status != GW_OK) {
        run->failure = failure;
        run->failure.status = status;
    }
    return gw_error_copy(err, &run->failure);
}

gw_status gw_fence_run_close(gw_fence_run *run, gw_error *err)
{
    if (!run) return GW_OK;
    gw_status status = gw_error_copy(err, &run->failure);
    if (status == GW_OK) status = gw_run_save(run, true, err);
    free_run(run);
    return status;
}

const gw_basis *gw_fence_run_basis(const gw_fence_run *run)
{
    return &run->basis;
}

gw_fence_counts gw_fence_run_count(const gw_fence_run *run)
{
    gw_fence_counts counts = run->counts;
    gw_fence_engine_count(run->engine, &counts);
    return counts;
}
