/* A running pipeline: it moves messages along, takes checkpoints, and outlasts outages. */
#include "pipeline/engine.h"

#include "base/clock.h"
#include "log/transaction.h"
#include "store/store.h"

#include <stdarg.h>
#include <stdio.h>

enum {
    POLL_MS = 100,
    FIRST_RETRY_MS = 1000,
    LONGEST_RETRY_MS = 30000,
    BACKLOG_COMMIT_MS = 200,
    STATE_BYTES_PER_MS = 2048, /* The most that early checkpoints write. */
    WORK_PER_CHECKPOINT = 4    /* However large the state, saving it takes a fifth of the time. */
};

void gw_pipeline_log(gw_pipeline *pipeline, const char *format, ...)
{
    char line[sizeof(gw_error)];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    gw_notify(&pipeline->store->notifier, "%s: %s", pipeline->info.name, line);
}

void gw_pipeline_inform(gw_pipeline *pipeline, const char *format, ...)
{
    char line[sizeof(gw_error)];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    gw_inform(&pipeline->store->notifier, "%s: %s", pipeline->info.name, line);
}

const gw_progress *gw_pipeline_progress(gw_pipeline *pipeline)
{
    return &pipeline->progress;
}

void gw_pipeline_count_filtered(gw_pipeline *pipeline)
{
    pipeline->info.filtered++;
}

static gw_status push(gw_stage *stage, const gw_message *message, gw_error *err)
{
    const gw_status status = stage->push(stage, message, err);
    return status == GW_OK
               ? GW_OK
               : gw_pipeline_settle(stage->pipeline, stage->label, message, status, err);
}

gw_status gw_emit(gw_stage *stage, const gw_message *message, gw_error *err)
{
    stage->pipeline->has_news = true;
    return push(stage->next, message, err);
}

gw_status gw_pipeline_take(gw_pipeline *pipeline, const gw_message *message, gw_error *err)
{
    pipeline->info.read++;
    pipeline->has_news = true;
    if (message->partition != GW_ALL_PARTITIONS) {
        pipeline->progress.of[message->partition].last_read_ms = 0; /* The tick puts the time in. */
        pipeline->has_begun[message->partition] = true;
    }
    return push(pipeline->parts.stages, message, err);
}

gw_status gw_outlet_push(gw_stage *outlet, const gw_message *message, gw_error *err)
{
    gw_pipeline *pipeline = outlet->pipeline;
    const bool is_erasure = message->kind == GW_MESSAGE_ERASURE;
    if (is_erasure) {
        gw_pipeline_count_filtered(pipeline);
        pipeline->checkpoint_at_ms = gw_monotonic_ms(); /* The last one may hold what is erased. */
    }
    bool is_taken = !is_erasure;
    for (gw_sink *sink = pipeline->parts.sinks; sink; sink = sink->next) {
        if (is_erasure ? !sink->save : sink->is_side) continue;
        gw_status status = sink->write(sink, message, err);
        if (status == GW_OK) continue;
        is_taken = false;
        status = gw_pipeline_settle(pipeline, sink->label, message, status, err);
        if (status != GW_OK) return status;
    }
    pipeline->info.written += is_taken;
    return GW_OK;
}

static void publish(gw_pipeline *pipeline, bool is_working)
{
    pthread_mutex_lock(&pipeline->mutex);
    if (pipeline->info.read > pipeline->published.read) pipeline->info.last_read_ms = gw_now_ms();
    pipeline->published = pipeline->info;
    pipeline->is_working = is_working;
    if (!is_working) pthread_cond_broadcast(&pipeline->changed);
    pthread_mutex_unlock(&pipeline->mutex);
}

static gw_status tick(gw_pipeline *pipeline, gw_error *err)
{
    gw_progress *progress = &pipeline->progress;
    progress->now_ms = gw_now_ms();
    pipeline->info.partitions = 0;
    for (int i = 0; i < progress->partition_count; i++) {
        gw_partition_progress *partition = &progress->of[i];
        pipeline->info.partitions += partition->assigned;
        if (!partition->assigned)
            partition->last_read_ms = 0;
        else if (partition->last_read_ms == 0)
            partition->last_read_ms = progress->now_ms;
    }
    gw_status status = GW_OK;
    for (gw_stage *stage = pipeline->parts.stages; stage && status == GW_OK; stage = stage->next)
        if (stage->tick) status = stage->tick(stage, progress, err);
    for (gw_sink *sink = pipeline->parts.sinks; sink && status == GW_OK; sink = sink->next)
        if (sink->send) status = sink->send(sink, err);
    return status;
}

struct gw_transaction *gw_pipeline_transaction(const gw_pipeline *pipeline)
{
    return pipeline->transaction;
}

/* An early one only lets the sinks' output show, and leaves the next checkpoint due. */
static gw_status commit(gw_pipeline *pipeline, bool is_early, gw_error *err)
{
    const int64_t began_ms = gw_monotonic_ms();
    gw_status status = GW_OK;
    for (gw_sink *sink = pipeline->parts.sinks; sink && status == GW_OK; sink = sink->next)
        if (sink->flush) status = sink->flush(sink, err);
    pipeline->has_news = is_early;
    if (status == GW_OK && pipeline->owner)
        status = gw_owner_commit(pipeline->owner, !is_early, err);
    for (gw_sink *sink = pipeline->parts.sinks; sink && status == GW_OK; sink = sink->next)
        if (sink->committed) status = sink->committed(sink, err);
    pipeline->info.checkpoints += status == GW_OK;
    if (status == GW_OK) pipeline->retry_pause_ms = 0;
    const int64_t now_ms = pipeline->committed_at_ms = gw_monotonic_ms();
    pipeline->commit_took_ms = now_ms - began_ms;
    const int64_t least_ms = pipeline->commit_took_ms * WORK_PER_CHECKPOINT;
    const int64_t wanted_ms = pipeline->parts.saving.interval_ms;
    if (!is_early)
        pipeline->checkpoint_at_ms = now_ms + (wanted_ms > least_ms ? wanted_ms : least_ms);
    return status;
}

/* How long the output that the transaction holds may still wait. */
static int ms_until_early_commit(const gw_pipeline *pipeline)
{
    const gw_transaction *transaction = pipeline->transaction;
    if (!transaction || !gw_transaction_size(transaction)) return INT_MAX;
    if (gw_transaction_is_full(transaction)) return 0;
    int64_t pause_ms = pipeline->commit_took_ms * WORK_PER_CHECKPOINT +
                       (int64_t)(pipeline->state_size / STATE_BYTES_PER_MS);
    const gw_progress *progress = &pipeline->progress;
    for (int i = 0; pause_ms < BACKLOG_COMMIT_MS && i < progress->partition_count; i++)
        if (progress->of[i].assigned && !progress->of[i].caught_up) pause_ms = BACKLOG_COMMIT_MS;
    return gw_ms_until(pipeline->committed_at_ms + pause_ms);
}

gw_status gw_pipeline_checkpoint(gw_pipeline *pipeline, gw_error *err)
{
    if (pipeline->retry_at_ms || !pipeline->parts.source) return GW_OK;
    if (pipeline->owner && !gw_pipeline_has_partitions(pipeline)) return GW_OK;
    const gw_status status = tick(pipeline, err);
    return status == GW_OK ? commit(pipeline, false, err) : status;
}

/* The sinks come last, as they write through the owner's transaction. */
static gw_status open_parts(gw_pipeline *pipeline, gw_error *err)
{
    const gw_parts *parts = &pipeline->parts;
    memset(&pipeline->progress, 0, sizeof pipeline->progress);
    pipeline->is_ending = pipeline->has_news = false;
    gw_status status = GW_OK;
    for (gw_stage *stage = parts->stages; stage && status == GW_OK; stage = stage->next)
        if (stage->open && (status = stage->open(stage, err)) != GW_OK)
            gw_error_prefix(err, "%s", stage->label);
    if (status == GW_OK && (status = parts->source->open(parts->source, err)) != GW_OK &&
        pipeline->json)
        gw_error_prefix(err, "source");
    if (status == GW_OK && parts->source->save && !pipeline->owner)
        status = gw_owner_open(pipeline, err);
    for (gw_sink *sink = parts->sinks; sink && status == GW_OK; sink = sink->next)
        if (sink->open && (status = sink->open(sink, pipeline->store, err)) != GW_OK && sink->label)
            gw_error_prefix(err, "%s", sink->label);
    if (status != GW_OK) return status;
    if (!pipeline->owner) pipeline->info.state = GW_PIPELINE_RUNNING;
    pipeline->info.error = (gw_error){0};
    pipeline->checkpoint_at_ms = gw_monotonic_ms() + parts->saving.interval_ms;
    return GW_OK;
}

gw_status gw_pipeline_reopen(gw_pipeline *pipeline, gw_error *err)
{
    gw_parts_close(&pipeline->parts);
    gw_faults_forget(pipeline);
    pipeline->info.partitions = 0;
    const gw_status status = gw_parts_read(pipeline, err);
    return status == GW_OK ? open_parts(pipeline, err) : status;
}

/* So that a standby need not wait for it. */
static void close_parts(gw_pipeline *pipeline)
{
    gw_owner_leave(pipeline->owner);
    gw_parts_close(&pipeline->parts);
    gw_owner_close(pipeline->owner);
    pipeline->owner = NULL;
    pipeline->info.partitions = 0;
}

static gw_status advance(gw_pipeline *pipeline, int timeout_ms, gw_error *err)
{
    bool may_read = true;
    gw_status status =
        pipeline->owner ? gw_owner_poll(pipeline->owner, timeout_ms, &may_read, err) : GW_OK;
    if (status != GW_OK || !may_read) return status;
    gw_source *source = pipeline->parts.source;
    const int wait_ms = ms_until_early_commit(pipeline);
    status =
        source->poll(source, wait_ms < timeout_ms ? wait_ms : timeout_ms, &pipeline->progress, err);
    if (status == GW_OK) status = tick(pipeline, err);
    /* The last commit waits for the webhooks, and the other sinks' output must not. */
    if (status == GW_OK && pipeline->progress.ended && pipeline->parts.queue_prints.size)
        status = commit(pipeline, true, err);
    pipeline->is_ending = pipeline->progress.ended;
    const bool is_due = pipeline->has_news && gw_ms_until(pipeline->checkpoint_at_ms) == 0;
    if (status == GW_OK && (is_due || pipeline->is_ending))
        status = commit(pipeline, false, err);
    else if (status == GW_OK && ms_until_early_commit(pipeline) == 0)
        status = commit(pipeline, true, err);
    gw_pipeline_log_unlogged(pipeline, false);
    return status;
}

bool gw_pipeline_pause(gw_pipeline *pipeline, int64_t duration_ms)
{
    const int64_t deadline_ms = gw_monotonic_ms() + duration_ms;
    pthread_mutex_lock(&pipeline->mutex);
    while (!pipeline->stopping &&
           gw_cond_wait_until(&pipeline->changed, &pipeline->mutex, deadline_ms)) {
    }
    pthread_mutex_unlock(&pipeline->mutex);
    return !pipeline->stopping;
}

static bool resumes(const gw_pipeline *pipeline)
{
    const gw_source *source = pipeline->parts.source;
    return source && (source->save || source->resumes);
}

static gw_status end_run(gw_pipeline *pipeline, gw_status status, const gw_error *err)
{
    if (resumes(pipeline)) close_parts(pipeline);
    gw_pipeline_log_unlogged(pipeline, true);
    pipeline->info.partitions = 0;
    pipeline->info.state = status != GW_OK            ? GW_PIPELINE_FAILED
                           : pipeline->progress.ended ? GW_PIPELINE_FINISHED
                                                      : GW_PIPELINE_STOPPED;
    if (status != GW_OK) pipeline->info.error = *err;
    publish(pipeline, true);
    return status;
}

static bool is_over(const gw_pipeline *pipeline)
{
    return pipeline->info.state >= GW_PIPELINE_FINISHED;
}

/* A pipeline that never ran is more likely misconfigured than cut off, and fails. */
static gw_status outlast(gw_pipeline *pipeline, gw_status status, const gw_error *err)
{
    const bool is_outage = status == GW_ERR_UNAVAILABLE || status == GW_ERR_UNCERTAIN;
    if (!is_outage || !resumes(pipeline) || pipeline->info.state == GW_PIPELINE_STARTING ||
        pipeline->stopping)
        return end_run(pipeline, status, err);
    gw_pipeline_log(pipeline, "%s; trying again from the last checkpoint", err->message);
    close_parts(pipeline);
    gw_faults_forget(pipeline);
    pipeline->info.state = GW_PIPELINE_RETRYING;
    pipeline->info.error = *err;
    int64_t *pause_ms = &pipeline->retry_pause_ms;
    *pause_ms = *pause_ms ? *pause_ms * 2 : FIRST_RETRY_MS;
    if (*pause_ms > LONGEST_RETRY_MS) *pause_ms = LONGEST_RETRY_MS;
    pipeline->retry_at_ms = gw_monotonic_ms() + *pause_ms;
    return GW_OK;
}

static gw_status try_again(gw_pipeline *pipeline, int timeout_ms, gw_error *err)
{
    const int left_ms = gw_ms_until(pipeline->retry_at_ms);
    if (!gw_pipeline_pause(pipeline, left_ms < timeout_ms ? left_ms : timeout_ms) ||
        left_ms > timeout_ms)
        return GW_OK;
    pipeline->retry_at_ms = 0;
    return gw_pipeline_reopen(pipeline, err);
}

gw_status gw_pipeline_open(gw_pipeline *pipeline, gw_store *store, gw_error *err)
{
    pipeline->store = store;
    pipeline->info.state = GW_PIPELINE_STARTING;
    gw_status status = gw_labelling_open(pipeline, err);
    if (status == GW_OK) status = open_parts(pipeline, err);
    while (status == GW_OK && pipeline->info.state == GW_PIPELINE_STARTING && !pipeline->stopping)
        status = gw_owner_poll(pipeline->owner, POLL_MS, &(bool){false}, err);
    publish(pipeline, true);
    return status == GW_OK ? GW_OK : end_run(pipeline, status, err);
}

gw_status gw_pipeline_step(gw_pipeline *pipeline, int timeout_ms, bool *has_ended, gw_error *err)
{
    *has_ended = is_over(pipeline);
    if (*has_ended) return gw_error_copy(err, &pipeline->info.error);
    gw_status status = (pipeline->retry_at_ms ? try_again : advance)(pipeline, timeout_ms, err);
    if (status != GW_OK)
        status = outlast(pipeline, status, err);
    else if (!pipeline->retry_at_ms && pipeline->progress.ended)
        end_run(pipeline, GW_OK, err);
    *has_ended = is_over(pipeline);
    publish(pipeline, true);
    return status;
}

gw_status gw_pipeline_close(gw_pipeline *pipeline, gw_error *err)
{
    if (is_over(pipeline)) return gw_error_copy(err, &pipeline->info.error);
    pipeline->is_ending = true;
    return end_run(pipeline,
                   pipeline->retry_at_ms ? gw_error_copy(err, &pipeline->info.error)
                                         : commit(pipeline, false, err),
                   err);
}

static void *run(void *argument)
{
    gw_pipeline *pipeline = argument;
    gw_error err;
    bool has_ended = gw_pipeline_open(pipeline, pipeline->store, &err) != GW_OK;
    while (!has_ended && !pipeline->stopping)
        gw_pipeline_step(pipeline, POLL_MS, &has_ended, &err);
    if (gw_pipeline_close(pipeline, &err) != GW_OK) gw_pipeline_log(pipeline, "%s", err.message);
    publish(pipeline, false);
    return NULL;
}

gw_status gw_pipeline_start(gw_pipeline *pipeline, gw_store *store, gw_error *err)
{
    if (!pipeline || !store)
        return gw_fail(err, GW_ERR_INVALID, "start: pipeline or store is NULL");
    gw_status status = gw_store_check_whole(store, "a pipeline", err);
    if (status != GW_OK) return status;
    pthread_mutex_lock(&pipeline->mutex);
    const gw_pipeline_state state = pipeline->published.state;
    if (state == GW_PIPELINE_READY) {
        pipeline->store = store;
        pipeline->info.state = GW_PIPELINE_STARTING;
        pipeline->info.started_ms = gw_now_ms();
        const gw_pipeline_info starting = pipeline->info;
        pipeline->is_working = pipeline->has_thread =
            gw_thread_start(&pipeline->thread, run, pipeline);
        if (pipeline->has_thread)
            pipeline->published = starting;
        else
            status = gw_fail(err, GW_ERR_NOMEM, "cannot start a thread");
    } else if (state != GW_PIPELINE_INACTIVE) {
        status =
            gw_fail(err, GW_ERR_INVALID, "%s has been started before", pipeline->published.name);
    }
    pthread_mutex_unlock(&pipeline->mutex);
    return status;
}

void gw_pipeline_stop(gw_pipeline *pipeline)
{
    pthread_mutex_lock(&pipeline->mutex);
    pipeline->stopping = true;
    pthread_cond_broadcast(&pipeline->changed);
    pthread_mutex_unlock(&pipeline->mutex);
}

bool gw_pipeline_wait(gw_pipeline *pipeline, int64_t timeout_ms)
{
    const int64_t deadline_ms =
        gw_monotonic_ms() + (timeout_ms < 0 || timeout_ms > GW_TIME_MAX ? GW_TIME_MAX : timeout_ms);
    pthread_mutex_lock(&pipeline->mutex);
    while (pipeline->is_working &&
           gw_cond_wait_until(&pipeline->changed, &pipeline->mutex, deadline_ms)) {
    }
    const bool is_done = !pipeline->is_working;
    pthread_mutex_unlock(&pipeline->mutex);
    return is_done;
}

gw_pipeline_info gw_pipeline_describe(gw_pipeline *pipeline)
{
    pthread_mutex_lock(&pipeline->mutex);
    const gw_pipeline_info info = pipeline->published;
    pthread_mutex_unlock(&pipeline->mutex);
    return info;
}

const char *gw_pipeline_state_name(gw_pipeline_state state)
{
    static const char *const NAMES[] = {"ready",    "inactive", "starting", "running", "standby",
                                        "retrying", "finished", "stopped",  "failed"};
    return (size_t)state < GW_COUNT_OF(NAMES) ? NAMES[state] : "unknown";
}
