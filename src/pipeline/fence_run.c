/* A run whose one stage is the fence stage. */
#include "analysis/movement_answer.h"
#include "feature/feature.h"
#include "feature/packed.h"
#include "feature/schema.h"
#include "fence/record.h"
#include "pipeline/engine.h"
#include "pipeline/run.h"
#include "pipeline/stage_fence.h"

#include <geowake/serving.h>

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

struct gw_fence_run {
    gw_run base;
    gw_fence_options options; /* It points to the next five. */
    int64_t from_ms, to_ms, backfill_ms;
    char *into, *carry;
    gw_fence_report report;
    bool has_caught_up; /* Until then, it may not have read the fences. */

    gw_fence_layout layout;
    gw_buffer packed;
    gw_feature feature;
};

static const char *find_fault(gw_type *type, const gw_fence_options *o)
{
    const gw_fence_rules *rules = &o->rules;
    const int64_t longest_ms = GW_TIME_MAX - GW_TIME_MIN;
    if (rules->hold_ms < 0 || rules->hold_ms > longest_ms || rules->dwell_ms < 0 ||
        rules->dwell_ms > longest_ms || o->max_gap_ms < 0 || o->max_gap_ms > longest_ms)
        return "a duration is negative, or over 10,000 years";
    if (!(rules->margin_m >= 0 && rules->radius_m >= 0) ||
        !isfinite(rules->margin_m + rules->radius_m))
        return "a distance is negative or not finite";
    const bool has_places = (o->fences && o->fences != type) || rules->radius_m > 0;
    if (!has_places && !o->silences)
        return "it needs another type of fences, a radius for proximity, or silences";
    if (!has_places && (rules->hold_ms || rules->dwell_ms || rules->margin_m > 0))
        return "a hold, margin or dwell does not apply to silences, and needs fences or proximity";
    return o->fences && gw_type_store(o->fences) != gw_type_store(type)
               ? "the fences belong to another store"
               : NULL;
}

static gw_status call_back(const gw_message *message, void *ctx, gw_error *err)
{
    (void)message;
    const gw_fence_run *run = ctx;
    return run->options.event ? run->options.event(run->report.event, run->options.ctx, err)
                              : GW_OK;
}

static gw_status adopt(gw_source *source, gw_file_path *file, gw_error *err)
{
    gw_fence_run *run = source->pipeline->build_ctx;
    return gw_bookmark_adopt(&run->base.bookmark, source->pipeline, run->options.fences, file, err);
}

static gw_type_options type_of_events(const gw_fence_run *run, const char *spec)
{
    gw_type_options events = gw_schema_options(run->layout.schema);
    events.name = run->into;
    events.spec = spec;
    return events;
}

static void build(gw_config config, void *ctx)
{
    gw_fence_run *run = ctx;
    gw_source *source = gw_run_add_source(&run->base, config);
    if (!source) return;
    source->adopt = adopt;
    gw_pipeline_add_stage(config.definition->pipeline,
                          gw_fence_stage_new(config, &run->options, &run->report), "fence");
    const gw_type_options events = type_of_events(run, GW_FENCE_LEAST_SPEC);
    gw_run_add_sinks(&run->base, config, &events);
}

static const int64_t *keep_time(const int64_t *given, int64_t *room)
{
    if (given) *room = *given;
    return given ? room : NULL;
}

/* A type that is there already may lack `duration`, but nothing that is to be carried. */
static gw_status open_into(gw_fence_run *run, gw_error *err)
{
    gw_store *store = gw_type_store(run->base.type);
    const gw_schema *events = run->layout.schema;
    const gw_type_options whole = type_of_events(run, events->spec),
                          least = type_of_events(run, GW_FENCE_LEAST_SPEC);
    gw_type *into = NULL;
    gw_status status = gw_store_ensure_type(store, &whole, &into, err);
    if (status == GW_ERR_EXISTS) status = gw_store_ensure_type(store, &least, &into, err);
    if (status == GW_OK) status = gw_run_check_into(run->base.type, into, err);
    if (status == GW_OK) status = gw_run_check_into(run->options.fences, into, err);
    if (status != GW_OK) return status;
    const gw_schema *there = gw_type_schema(into);
    for (size_t i = GW_FENCE_FIRST_CARRIED; i < events->attribute_count; i++) {
        const gw_attribute *carried = &events->attributes[i];
        const int index = gw_schema_index(there, carried->name);
        if (index < 0 || !gw_attribute_holds(&there->attributes[index], carried))
            return gw_fail(err, GW_ERR_INVALID,
                           "the events carry %s:%s, which %s lacks; alter the type to have it",
                           carried->name, carried->type_name, run->into);
    }
    return GW_OK;
}

/* A type of events keeps its run when the rules change, so that each enter gets its exit. Saved
 * places go by these names. */
static gw_status claim(gw_fence_run *run, gw_error *err)
{
    const gw_fence_options *o = &run->options;
    const gw_fence_rules *rules = &o->rules;
    char own[512];
    if (o->into)
        snprintf(own, sizeof own, "into %s", o->into);
    else
        snprintf(own, sizeof own, "%" PRId64 " %" PRId64 " %a %a", rules->hold_ms, rules->dwell_ms,
                 rules->margin_m, rules->radius_m);
    if (!o->into && (o->max_gap_ms || o->silences))
        snprintf(own + strlen(own), sizeof own - strlen(own), " %" PRId64 " %d", o->max_gap_ms,
                 o->silences);
    const char *name = o->name || !o->saves ? o->name : own;
    return gw_run_claim(&run->base, "fence", o->fences, o->follow ? name : NULL, err);
}

static gw_status prepare(gw_fence_run *run, const gw_fence_options *given, gw_error *err)
{
    gw_fence_options *options = &run->options;
    const gw_schema *features = gw_type_schema(run->base.type);
    *options = *given;
    options->from_ms = keep_time(given->from_ms, &run->from_ms);
    options->to_ms = keep_time(given->to_ms, &run->to_ms);
    options->backfill_ms = keep_time(given->backfill_ms, &run->backfill_ms);
    if (options->fences == run->base.type) options->fences = NULL;
    if (given->into && !(run->into = strdup(given->into))) return gw_fail_memory(err);
    if (given->carry && !(options->carry = run->carry = strdup(given->carry)))
        return gw_fail_memory(err);
    run->base.reader.start_at =
        given->follow && !given->from_ms ? GW_CURSOR_AT_STATE : GW_CURSOR_AT_FIRST;

    gw_status status = gw_fence_layout_init(&run->layout, features, options->carry, err);
    if (status == GW_OK && run->into) status = open_into(run, err);
    return status == GW_OK ? claim(run, err) : status;
}

static void free_run(gw_fence_run *run)
{
    gw_run_free(&run->base);
    gw_fence_layout_free(&run->layout);
    gw_buffer_free(&run->packed);
    free(run->into);
    free(run->carry);
    free(run);
}

gw_status gw_fence_run_open(gw_type *type, const gw_fence_options *options, gw_fence_run **run,
                            gw_error *err)
{
    if (!type || !options || !run)
        return gw_fail(err, GW_ERR_INVALID, "fence: type, options or run is NULL");
    *run = NULL;
    gw_status status = gw_store_check_whole(gw_type_store(type), "a fence run", err);
    if (status != GW_OK) return status;
    const char *fault = find_fault(type, options);
    if (fault) return gw_fail(err, GW_ERR_INVALID, "fence: %s", fault);
    gw_fence_run *made = calloc(1, sizeof *made);
    if (!made) return gw_fail_memory(err);
    made->base = (gw_run){type, call_back, options->flush, options->ctx, .fresh = options->fresh};
    gw_error failure;
    status = prepare(made, options, &failure);
    if (status == GW_OK) status = gw_run_start(&made->base, build, made, &failure);
    if (status == GW_OK) {
        *run = made;
        return GW_OK;
    }
    free_run(made);
    return gw_error_copy(err, &failure);
}

gw_status gw_fence_run_poll(gw_fence_run *run, int wait_ms, bool *caught_up, gw_error *err)
{
    if (!run || !caught_up) return gw_fail(err, GW_ERR_INVALID, "fence: run or caught_up is NULL");
    const gw_status status = gw_run_poll(&run->base, wait_ms, caught_up, err);
    run->has_caught_up |= *caught_up;
    return status;
}

gw_status gw_fence_run_close(gw_fence_run *run, gw_error *err)
{
    if (!run) return GW_OK;
    const gw_status status = gw_run_stop(&run->base, err);
    free_run(run);
    return status;
}

const gw_basis *gw_fence_run_basis(const gw_fence_run *run)
{
    return &run->base.reader.progress.basis;
}

gw_fence_counts gw_fence_run_count(const gw_fence_run *run)
{
    gw_fence_counts counts = run->report.counts;
    counts.already_stored = run->base.already_stored;
    counts.resumed = run->base.reader.has_resumed;
    counts.stands_by = gw_pipeline_describe(run->base.job).state == GW_PIPELINE_STANDBY;
    return counts;
}

void gw_fence_run_explain(const gw_fence_run *run, gw_notice_fn notice, void *ctx)
{
    const gw_notifier to = {notice, ctx};
    const gw_fence_options *o = &run->options;
    const gw_fence_counts counts = run->report.counts;
    if (o->fences && counts.fences == 0 && counts.events == 0 && run->has_caught_up)
        gw_notify(&to, "%s has no fences%s.", gw_type_schema(o->fences)->name,
                  o->fences_of_the_time ? " at that time" : "");
    /* That is routine, unless they were to get attributes. */
    const uint64_t stored = run->base.already_stored;
    if (stored && o->carry)
        gw_notify(&to,
                  "%s already had %" PRIu64 " of the events, and `carry` does not change those.",
                  run->into, stored);
    else if (stored)
        gw_inform(&to, "%s already had %" PRIu64 " of the events.", run->into, stored);
    if (counts.late > 0)
        gw_notify(&to, "Left out %" PRIu64 " %s that came after a newer one.%s", counts.late,
                  counts.late == 1 ? "fix" : "fixes",
                  o->follow ? "" : " To put them in order instead, add `backfill=0s`.");
    const gw_proximity_counts left_out = run->report.left_out;
    if (left_out.spikes)
        gw_notify(&to, "Left out %" PRIu64 " %s far off the track.", left_out.spikes,
                  left_out.spikes == 1 ? "spike, a fix" : "spikes, which are fixes");
    gw_left_out_explain(&(gw_left_out){.silences = left_out.silences}, notice, ctx);
    if (left_out.lagging)
        gw_notify(&to, "%" PRIu64 " %s so far behind the others that meetings may be missing.",
                  left_out.lagging, left_out.lagging == 1 ? "fix came" : "fixes came");
}

const gw_schema *gw_fence_run_schema(const gw_fence_run *run)
{
    return run->layout.schema;
}

const gw_feature *gw_fence_run_feature(gw_fence_run *run, const gw_fence_event *event)
{
    const gw_schema *schema = run->layout.schema;
    const gw_value *values = gw_fence_event_values(&run->layout, event);
    gw_buffer_clear(&run->packed);
    if (gw_attributes_pack(schema, values, schema->attribute_count, &run->packed, NULL))
        return NULL;
    run->feature =
        gw_feature_of(schema, event->id, run->packed.data, event->time_ms, event->detected_ms);
    return &run->feature;
}
