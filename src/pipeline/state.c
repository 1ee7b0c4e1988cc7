/* A partition's state as bytes: a version, then for each stage or sink that has any, its kind, how
 * many of that kind come before it, and its own bytes. So others may be added or removed. The
 * state's visibility label is stored as if it were a stage's. */
#include "base/text.h"
#include "feature/value_bytes.h"
#include "fence/engine.h"
#include "pipeline/engine.h"
#include "pipeline/kinds.h"
#include "pipeline/window/window.h"
#include "wire/update.h"

enum { STATE_VERSION = 1 };

#define LABEL_KIND "label"

static bool holds(const gw_stage *stage, int partition)
{
    return stage->save && (!stage->spans_partitions || partition == 0);
}

static uint64_t ordinal_of(const gw_stage *stage)
{
    uint64_t ordinal = 0;
    for (const gw_stage *each = stage->pipeline->parts.stages; each != stage; each = each->next)
        ordinal += strcmp(each->kind, stage->kind) == 0;
    return ordinal;
}

static uint64_t ordinal_of_sink(const gw_sink *sink)
{
    uint64_t ordinal = 0;
    for (const gw_sink *each = sink->pipeline->parts.sinks; each != sink; each = each->next)
        ordinal += each->save && strcmp(each->kind, sink->kind) == 0;
    return ordinal;
}

/* A state with no part has no bytes. */
static void add_part(gw_buffer *state, gw_text kind, uint64_t ordinal, const gw_buffer *own)
{
    state->failed |= own->failed;
    if (!own->size) return;
    if (!state->size) gw_buffer_add_varint(state, STATE_VERSION);
    gw_put_sized(state, kind.data, kind.size);
    gw_buffer_add_varint(state, ordinal);
    gw_put_sized(state, own->data, own->size);
}

gw_status gw_pipeline_save(gw_pipeline *pipeline, int partition, gw_buffer *state, gw_error *err)
{
    gw_buffer own = {0};
    gw_status status = GW_OK;
    for (gw_stage *stage = pipeline->parts.stages; stage && status == GW_OK; stage = stage->next) {
        if (!holds(stage, partition)) continue;
        gw_buffer_clear(&own);
        status =
            stage->save(stage, stage->spans_partitions ? GW_ALL_PARTITIONS : partition, &own, err);
        add_part(state, gw_text_of(stage->kind), ordinal_of(stage), &own);
    }
    for (gw_sink *sink = pipeline->parts.sinks; sink && status == GW_OK; sink = sink->next) {
        if (!sink->save) continue;
        gw_buffer_clear(&own);
        status = sink->save(sink, partition, &own, err);
        add_part(state, gw_text_of(sink->kind), ordinal_of_sink(sink), &own);
    }
    const char *label = gw_pipeline_output_label(pipeline);
    gw_buffer_clear(&own);
    if (label && state->size) gw_buffer_add_string(&own, label);
    add_part(state, gw_text_of(LABEL_KIND), 0, &own);
    gw_buffer_free(&own);
    return status == GW_OK ? gw_buffer_status(state, err) : status;
}

static bool find_part(gw_bytes state, const char *own_kind, uint64_t own_ordinal, gw_bytes *own)
{
    *own = (gw_bytes){0};
    if (state.size == 0) return true;
    gw_unread unread = gw_unread_of(state);
    if (gw_take_varint(&unread) != STATE_VERSION) return false;
    while (unread.at != unread.end && !unread.failed) {
        const gw_bytes kind = gw_take_sized(&unread);
        const uint64_t ordinal = gw_take_varint(&unread);
        const gw_bytes bytes = gw_take_sized(&unread);
        if (ordinal == own_ordinal && gw_text_equals(gw_bytes_text(kind), gw_text_of(own_kind)))
            *own = bytes;
    }
    return !unread.failed;
}

static gw_status take_part(gw_pipeline *pipeline, gw_bytes state, const char *kind,
                           uint64_t ordinal, gw_bytes *own, gw_error *err)
{
    gw_bytes label;
    if (!find_part(state, kind, ordinal, own) || !find_part(state, LABEL_KIND, 0, &label))
        return gw_fail(err, GW_ERR_CORRUPT, "the saved state is damaged, or of a later release");
    if (!own->size || gw_pipeline_admits(pipeline, gw_bytes_text(label))) return GW_OK;
    return gw_fail(err, GW_ERR_DENIED,
                   "the saved state was made with authorizations that this run lacks: give them "
                   "again, or give the pipeline a new name and group to start anew");
}

gw_status gw_pipeline_restore(gw_pipeline *pipeline, int partition, gw_bytes state, gw_error *err)
{
    gw_status status = GW_OK;
    gw_bytes own;
    for (gw_stage *stage = pipeline->parts.stages; stage && status == GW_OK; stage = stage->next) {
        if (!holds(stage, partition)) continue;
        status = take_part(pipeline, state, stage->kind, ordinal_of(stage), &own, err);
        if (status != GW_OK) return status;
        status = stage->restore(stage, stage->spans_partitions ? GW_ALL_PARTITIONS : partition, own,
                                err);
        if (status != GW_OK) gw_error_prefix(err, "%s", stage->label);
    }
    for (gw_sink *sink = pipeline->parts.sinks; sink && status == GW_OK; sink = sink->next) {
        if (!sink->save) continue;
        status = take_part(pipeline, state, sink->kind, ordinal_of_sink(sink), &own, err);
        if (status == GW_OK) status = sink->restore(sink, partition, own, err);
    }
    return status;
}

gw_status gw_pipeline_assign(gw_pipeline *pipeline, int partition, gw_bytes position,
                             gw_bytes state, gw_error *err)
{
    gw_progress *progress = &pipeline->progress;
    gw_source *source = pipeline->parts.source;
    if (partition >= progress->partition_count) progress->partition_count = partition + 1;
    progress->of[partition].assigned = true;
    pipeline->has_begun[partition] |= position.size || pipeline->parts.membership;
    const gw_status status =
        position.size ? source->restore(source, partition, position, err) : GW_OK;
    return status == GW_OK ? gw_pipeline_restore(pipeline, partition, state, err) : status;
}

bool gw_pipeline_has_partitions(const gw_pipeline *pipeline)
{
    for (int i = 0; i < pipeline->progress.partition_count; i++)
        if (pipeline->progress.of[i].assigned) return true;
    return false;
}

gw_status gw_pipeline_assign_up_to(gw_pipeline *pipeline, int count, gw_error *err)
{
    gw_status status = GW_OK;
    for (int i = pipeline->progress.partition_count; status == GW_OK && i < count; i++)
        status = gw_pipeline_assign(pipeline, i, (gw_bytes){0}, (gw_bytes){0}, err);
    return status;
}

bool gw_pipeline_state_erase(gw_bytes state, const gw_erased *erased, gw_buffer *out)
{
    gw_unread in = gw_unread_of(state);
    bool is_sound = !state.size || gw_take_varint(&in) == STATE_VERSION;
    gw_buffer own = {0};
    while (is_sound && in.at != in.end && !in.failed) {
        const gw_text kind = gw_bytes_text(gw_take_sized(&in));
        const uint64_t ordinal = gw_take_varint(&in);
        const gw_bytes saved = gw_take_sized(&in);
        gw_buffer_clear(&own);
        if (gw_text_is(kind, "fence"))
            is_sound = gw_fence_state_erase(saved, erased, &own);
        else if (gw_text_is(kind, "window"))
            is_sound = gw_window_state_erase(saved, erased, &own);
        else if (gw_text_is(kind, "webhook"))
            is_sound = gw_webhook_state_erase(saved, erased, &own);
        else
            gw_buffer_add(&own, saved.data, saved.size);
        add_part(out, kind, ordinal, &own);
    }
    gw_buffer_free(&own);
    return is_sound && !in.failed;
}
