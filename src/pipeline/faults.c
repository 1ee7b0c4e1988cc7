/* What is wrong with a pipeline that goes on running. */
#include "base/clock.h"
#include "base/text.h"
#include "pipeline/engine.h"

#include <stdarg.h>

#define LOST_RECORDS "lost records"

static gw_pipeline_fault *find(const gw_pipeline *pipeline, const char *name)
{
    for (size_t i = 0; i < pipeline->fault_count; i++)
        if (strncmp(pipeline->faults[i].name, name, sizeof pipeline->faults->name - 1) == 0)
            return &pipeline->faults[i];
    return NULL;
}

/* True if the fault is new, or has another cause. */
static bool keep(gw_pipeline *pipeline, const char *name, const char *cause, bool is_loss)
{
    pthread_mutex_lock(&pipeline->mutex);
    gw_pipeline_fault *fault = find(pipeline, name);
    const bool is_news = !fault || strcmp(fault->message, cause) != 0;
    const bool has_room = is_loss || pipeline->fault_count < GW_MAX_PIPELINE_FAULTS - 1;
    if (!fault && has_room &&
        GW_RESERVE(pipeline->faults, pipeline->fault_capacity, pipeline->fault_count + 1)) {
        fault = &pipeline->faults[pipeline->fault_count++];
        *fault = (gw_pipeline_fault){.since_ms = gw_now_ms(), .is_loss = is_loss};
        snprintf(fault->name, sizeof fault->name, "%s", name);
    }
    if (fault) snprintf(fault->message, sizeof fault->message, "%s", cause);
    pthread_mutex_unlock(&pipeline->mutex);
    return is_news;
}

void gw_pipeline_raise(gw_pipeline *pipeline, const char *name, const char *format, ...)
{
    char cause[sizeof pipeline->faults->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    if (keep(pipeline, name, cause, false)) gw_pipeline_log(pipeline, "%s: %s", name, cause);
}

static void drop(gw_pipeline *pipeline, gw_pipeline_fault *fault)
{
    pthread_mutex_lock(&pipeline->mutex);
    const gw_pipeline_fault *last = &pipeline->faults[--pipeline->fault_count];
    memmove(fault, fault + 1, (size_t)(last - fault) * sizeof *fault);
    pthread_mutex_unlock(&pipeline->mutex);
}

void gw_pipeline_clear(gw_pipeline *pipeline, const char *name)
{
    gw_pipeline_fault *fault = find(pipeline, name);
    if (!fault) return;
    drop(pipeline, fault);
    gw_pipeline_inform(pipeline, "%s: in order again", name);
}

void gw_faults_forget(gw_pipeline *pipeline)
{
    for (size_t i = pipeline->fault_count; i--;)
        if (!pipeline->faults[i].is_loss) drop(pipeline, &pipeline->faults[i]);
}

void gw_faults_note_loss(gw_pipeline *pipeline, const char *cause)
{
    pipeline->info.has_lost_records = true;
    keep(pipeline, LOST_RECORDS, cause, true);
}

void gw_pipeline_lose(gw_pipeline *pipeline, int partition)
{
    char cause[100];
    snprintf(cause, sizeof cause, "retention removed records of partition %d before they were read",
             partition);
    /* A first run begins with the oldest records that are left. */
    if (pipeline->has_begun[partition]) gw_faults_note_loss(pipeline, cause);
    gw_pipeline_log(pipeline, "%s", cause);
}

bool gw_pipeline_get_fault(gw_pipeline *pipeline, size_t index, gw_pipeline_fault *fault)
{
    pthread_mutex_lock(&pipeline->mutex);
    const bool exists = index < pipeline->fault_count;
    if (exists) *fault = pipeline->faults[index];
    pthread_mutex_unlock(&pipeline->mutex);
    return exists;
}
