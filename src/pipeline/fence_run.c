/* A fence run is a job: a type's source, the fence stage, and sinks for a type and for the caller.
 */
#include "feature/feature.h"
#include "feature/packed.h"
#include "feature/schema.h"
#include "fence/record.h"
#include "pipeline/engine.h"
#include "pipeline/old_bookmark.h"
#include "pipeline/source_type.h"
#include "pipeline/stage_fence.h"

#include <geowake/serving.h>

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum { CHECKPOINT_MS = 1000, OPENING_STEP_MS = 50, NAME_SIZE = 200 };

struct gw_fence_run {
    gw_type *type;
    gw_fence_options options; /* It points to the next five. */
    int64_t from_ms, to_ms, backfill_ms;
    char *into, *carry;
    char name[NAME_SIZE];
    gw_bookmark bookmark;

    gw_pipeline *job;
    gw_type_reader reader;
    gw_fence_report report;
    gw_error failure;

    gw_fence_layout layout;
    gw_buffer packed;
    gw_feature feature;
};

typedef struct {
    gw_sink sink;
    gw_fence_run *run;
} caller_sink;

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
    if ((!o->fences || o->fences == type) && rules->radius_m == 0 && !o->silences)
        return "it needs another type of fences, or a radius for proximity";
    return o->fences && gw_type_store(o->fences) != gw_type_store(type)
               ? "the fences belong to another store"
               : NULL;
}

/* The engine would take some statuses for a bad record, and others for an outage. */
static gw_status end_unless_ok(gw_fence_run *run, gw_status status, gw_error *err)
{
    if (status == GW_OK) return GW_OK;
    run->failure = *err;
    run->failure.status = status;
    return err->status = GW_ERR_IO;
}

static gw_status call_back(gw_sink *sink, const gw_message *message, gw_error *err)
{
    (void)message;
    gw_fence_run *run = ((caller_sink *)sink)->run;
    if (!run->options.event) return GW_OK;
    strcpy(err->message, "a callback of the fence run failed");
    return end_unless_ok(run, run->options.event(run->report.event, run->options.ctx, err), err);
}

/* The place must not be saved past an event that the type has refused. */
static gw_status flush_caller(gw_sink *sink, gw_error *err)
{
    gw_fence_run *run = ((caller_sink *)sink)->run;
    strcpy(err->message, "a callback of the fence run failed");
    gw_status status = gw_error_copy(err, &sink->pipeline->info.last_rejection);
    if (status == GW_OK && run->options.flush) status = run->options.flush(run->options.ctx, err);
    return end_unless_ok(run, status, err);
}

static gw_status adopt(gw_source *source, gw_file_path *file, gw_error *err)
{
    gw_fence_run *run = source->pipeline->build_ctx;
    return gw_bookmark_adopt(&run->bookmark, source->pipeline, run->options.fences, file, err);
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
    gw_pipeline *job = config.definition->pipeline;
    const gw_fence_options *options = &run->options;
    const gw_schema *features = gw_type_schema(run->type);
    const bool saves = run->bookmark.path.text[0];
    gw_source *source = gw_type_source_new(config, features->name, (gw_reading){.commits = saves});
    caller_sink *caller = gw_config_alloc(config, sizeof *caller);
    gw_pipeline_set_source(job, source);
    if (!source || !caller) return;
    gw_type_source_lend(source, &run->reader);
    source->adopt = adopt;
    if (!saves) source->save = NULL, source->restore = NULL, source->start = NULL;
    gw_pipeline_add_stage(job, gw_fence_stage_new(config, options, &run->report), "fence");
    const gw_type_options events = type_of_events(run, GW_FENCE_LEAST_SPEC);
    if (run->into) gw_pipeline_add_sink(job, gw_type_sink_new(config, &events));
    *caller = (caller_sink){{.write = call_back, .flush = flush_caller, .kind = "caller"}, run};
    gw_pipeline_add_sink(job, &caller->sink);
    /* After an outage it goes on from its own checkpoint. */
    gw_pipeline_set_saving(job,
                           (gw_saving){.interval_ms = saves ? CHECKPOINT_MS : 0,
                                       .starts_afresh = options->fresh && !run->reader.has_started,
                                       .is_local = !run->into});
}

static const int64_t *keep_time(const int64_t *given, int64_t *room)
{
    if (given) *room = *given;
    return given ? room : NULL;
}

static bool reads(gw_type *type, gw_type *into)
{
    return type && strcmp(gw_type_schema(type)->topic, gw_type_schema(into)->topic) == 0;
}

/* A type that is there already may lack `duration`, but nothing that is to be carried. */
static gw_status open_into(gw_fence_run *run, gw_error *err)
{
    gw_store *store = gw_type_store(run->type);
    const gw_schema *events = run->layout.schema;
    const gw_type_options whole = type_of_events(run, events->spec),
                          least = type_of_events(run, GW_FENCE_LEAST_SPEC);
    gw_type *into = NULL;
    gw_status status = gw_store_ensure_type(store, &whole, &into, err);
    if (status == GW_ERR_EXISTS) status = gw_store_ensure_type(store, &least, &into, err);
    if (status != GW_OK) return status;
    if (reads(run->type, into) || reads(run->options.fences, into))
        return gw_fail(err, GW_ERR_INVALID, "events cannot go into %s, which the run reads",
                       run->into);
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

static gw_status prepare(gw_fence_run *run, const gw_fence_options *given, gw_error *err)
{
    gw_fence_options *options = &run->options;
    const gw_schema *features = gw_type_schema(run->type);
    *options = *given;
    options->from_ms = keep_time(given->from_ms, &run->from_ms);
    options->to_ms = keep_time(given->to_ms, &run->to_ms);
    options->backfill_ms = keep_time(given->backfill_ms, &run->backfill_ms);
    if (options->fences == run->type) options->fences = NULL;
    if (given->into && !(run->into = strdup(given->into))) return gw_fail_memory(err);
    if (given->carry && !(options->carry = run->carry = strdup(given->carry)))
        return gw_fail_memory(err);
    run->reader.start_at =
        given->follow && !given->from_ms ? GW_CURSOR_AT_STATE : GW_CURSOR_AT_FIRST;

    gw_status status = gw_fence_layout_init(&run->layout, features, options->carry, err);
    if (status == GW_OK && run->into) status = open_into(run, err);
    snprintf(run->name, sizeof run->name, "fence %.100s", features->name);
    if (status != GW_OK || !given->follow || !given->name) return status;
    status = gw_bookmark_claim(&run->bookmark, run->type, options->fences, given->name, err);
    snprintf(run->name, sizeof run->name, "fence %.100s %08" PRIx32, features->name,
             (uint32_t)run->bookmark.identity);
    return status;
}

static void free_run(gw_fence_run *run)
{
    gw_pipeline_free(run->job);
    gw_bookmark_release(&run->bookmark);
    gw_fence_layout_free(&run->layout);
    gw_buffer_free(&run->packed);
    free(run->into);
    free(run->carry);
    free(run);
}

/* The job may need some steps to learn whether it is to read, or to stand by. */
static gw_status start(gw_fence_run *run, gw_error *err)
{
    gw_status status = gw_pipeline_new(run->name, build, run, &run->job, err);
    if (status == GW_OK) status = gw_pipeline_open(run->job, gw_type_store(run->type), err);
    run->reader.is_held = true;
    while (status == GW_OK && gw_pipeline_describe(run->job).state == GW_PIPELINE_STARTING)
        status = gw_pipeline_step(run->job, OPENING_STEP_MS, &(bool){false}, err);
    run->reader.is_held = false;
    return status;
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
    made->type = type;
    gw_error failure;
    status = prepare(made, options, &failure);
    if (status == GW_OK) status = start(made, &failure);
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
    *caught_up = run->reader.progress.caught_up = false;
    gw_error failure;
    if (run->failure.status == GW_OK &&
        gw_pipeline_step(run->job, wait_ms > 0 ? wait_ms : 0, caught_up, &failure) != GW_OK &&
        run->failure.status == GW_OK)
        run->failure = failure;
    *caught_up = run->failure.status == GW_OK && (*caught_up || run->reader.progress.caught_up);
    return gw_error_copy(err, &run->failure);
}

gw_status gw_fence_run_close(gw_fence_run *run, gw_error *err)
{
    if (!run) return GW_OK;
    gw_error failure;
    if (gw_pipeline_close(run->job, &failure) != GW_OK && run->failure.status == GW_OK)
        run->failure = failure;
    const gw_status status = gw_error_copy(err, &run->failure);
    free_run(run);
    return status;
}

const gw_basis *gw_fence_run_basis(const gw_fence_run *run)
{
    return &run->reader.progress.basis;
}

gw_fence_counts gw_fence_run_count(const gw_fence_run *run)
{
    gw_fence_counts counts = run->report.counts;
    counts.resumed = run->reader.has_resumed;
    counts.stands_by = gw_pipeline_describe(run->job).state == GW_PIPELINE_STANDBY;
    return counts;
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
