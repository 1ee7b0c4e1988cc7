/* A partition's state as bytes: a version, then for each stage or sink that has any, its kind, how
 * many of that kind come before it or else its identity, and its own bytes. So others may be added
 * or removed. The state's visibility label, and the list of the sinks that have queues, are stored
 * as if they were a stage's. */
#include "base/text.h"
#include "feature/value_bytes.h"
#include "fence/engine.h"
#include "pipeline/engine.h"
#include "pipeline/kinds.h"
#include "pipeline/movement/stage.h"
#include "pipeline/window/window.h"
#include "wire/update.h"

enum { STATE_VERSION = 1 };

#define LABEL_KIND "label"
#define QUEUES_KIND "queues"
#define QUEUE_KIND "webhook"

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

/* A state with no part has no bytes. */
void gw_state_add_part(gw_buffer *state, gw_text kind, uint64_t ordinal, const gw_buffer *own)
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
    GW_SCOPED(gw_buffer_free) gw_buffer own = {0};
    gw_status status = GW_OK;
    for (gw_stage *stage = pipeline->parts.stages; stage && status == GW_OK; stage = stage->next) {
        if (!holds(stage, partition)) continue;
        gw_buffer_clear(&own);
        status =
            stage->save(stage, stage->spans_partitions ? GW_ALL_PARTITIONS : partition, &own, err);
        gw_state_add_part(state, gw_text_of(stage->kind), ordinal_of(stage), &own);
    }
    const size_t stages_size = state->size;
    for (gw_sink *sink = pipeline->parts.sinks; sink && status == GW_OK; sink = sink->next) {
        if (!sink->save) continue;
        gw_buffer_clear(&own);
        status = sink->save(sink, partition, &own, err);
        gw_state_add_part(state, gw_text_of(sink->kind), sink->identity, &own);
    }
    if (state->size > stages_size)
        gw_state_add_part(state, gw_text_of(QUEUES_KIND), 0, &pipeline->parts.queue_prints);
    const char *label = gw_pipeline_output_label(pipeline);
    gw_buffer_clear(&own);
    if (label && state->size) gw_buffer_add_string(&own, label);
    gw_state_add_part(state, gw_text_of(LABEL_KIND), 0, &own);
    return status == GW_OK ? gw_buffer_status(state, err) : status;
}

bool gw_state_find_part(gw_bytes state, const char *kind, uint64_t ordinal, gw_bytes *own)
{
    *own = (gw_bytes){0};
    if (state.size == 0) return true;
    gw_unread unread = gw_unread_of(state);
    if (gw_take_varint(&unread) != STATE_VERSION) return false;
    while (unread.at != unread.end && !unread.failed) {
        const gw_bytes its_kind = gw_take_sized(&unread);
        const uint64_t its_ordinal = gw_take_varint(&unread);
        const gw_bytes bytes = gw_take_sized(&unread);
        if (its_ordinal == ordinal && gw_text_equals(gw_bytes_text(its_kind), gw_text_of(kind)))
            *own = bytes;
    }
    return !unread.failed;
}

static gw_status take_part(gw_pipeline *pipeline, gw_bytes state, const char *kind,
                           uint64_t ordinal, gw_bytes *own, gw_error *err)
{
    gw_bytes label;
    if (!gw_state_find_part(state, kind, ordinal, own) ||
        !gw_state_find_part(state, LABEL_KIND, 0, &label))
        return gw_fail(err, GW_ERR_CORRUPT, "the saved state is damaged, or of a later release");
    if (!own->size || gw_pipeline_admits(pipeline, gw_bytes_text(label))) return GW_OK;
    return gw_fail(err, GW_ERR_DENIED,
                   "the saved state was made with authorizations that this run lacks: give them "
                   "again, or give the pipeline a new name and group to start anew");
}

bool gw_prints_have(gw_bytes prints, uint64_t print)
{
    for (gw_unread in = gw_unread_of(prints); in.at != in.end && !in.failed;)
        if (gw_take_varint(&in) == print) return true;
    return false;
}

/* A queue goes to no other receiver than its own, unless one URL has taken the place of one. */
static gw_status restore_queues(gw_pipeline *pipeline, int partition, gw_bytes state, gw_error *err)
{
    gw_bytes saved, own;
    gw_state_find_part(state, QUEUES_KIND, 0, &saved);
    int gone = 0, added = 0;
    gw_bytes orphan = {0};
    gw_status status = GW_OK;
    for (gw_unread in = gw_unread_of(saved); status == GW_OK && in.at != in.end && !in.failed;) {
        const uint64_t identity = gw_take_varint(&in);
        if (gw_prints_have(gw_buffer_bytes(&pipeline->parts.queue_prints), identity)) continue;
        gone++;
        if (!orphan.size) status = take_part(pipeline, state, QUEUE_KIND, identity, &orphan, err);
    }
    for (const gw_sink *sink = pipeline->parts.sinks; sink; sink = sink->next)
        added += sink->save && !gw_prints_have(saved, sink->identity);
    const bool moves = orphan.size && gone == 1 && added == 1;
    if (orphan.size && !moves && added && !pipeline->parts.keeps_place)
        return gw_fail(err, GW_ERR_CORRUPT,
                       "records wait for a webhook whose URL is gone, and others have changed too; "
                       "change one URL at a time, or set \"keep_place\": true to drop them");
    if (orphan.size && !moves)
        gw_pipeline_log(pipeline, "the records that waited for a webhook that is gone are dropped");
    for (gw_sink *sink = pipeline->parts.sinks; sink && status == GW_OK; sink = sink->next) {
        if (!sink->save) continue;
        status = take_part(pipeline, state, sink->kind, sink->identity, &own, err);
        if (moves && !gw_prints_have(saved, sink->identity)) {
            gw_pipeline_log(pipeline, "%s has a new URL, and gets what waited for the old",
                            sink->label);
            own = orphan;
        }
        if (status == GW_OK) status = sink->restore(sink, partition, own, err);
    }
    return status;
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
    return status == GW_OK ? restore_queues(pipeline, partition, state, err) : status;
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
    GW_SCOPED(gw_buffer_free) gw_buffer own = {0};
    while (is_sound && in.at != in.end && !in.failed) {
        const gw_text kind = gw_bytes_text(gw_take_sized(&in));
        const uint64_t ordinal = gw_take_varint(&in);
        const gw_bytes saved = gw_take_sized(&in);
        gw_buffer_clear(&own);
        const bool is_of_source = !erased->merged_tag;
        if (gw_is_movement_stage(kind))
            is_sound = gw_movement_state_erase(saved, erased, &own);
        else if (is_of_source && gw_text_is(kind, "fence"))
            is_sound = gw_fence_state_erase(saved, erased, &own);
        else if (is_of_source && gw_text_is(kind, "window"))
            is_sound = gw_window_state_erase(saved, erased, &own);
        else if (is_of_source && gw_text_is(kind, QUEUE_KIND))
            is_sound = gw_webhook_state_erase(saved, erased, &own);
        else
            gw_buffer_add(&own, saved.data, saved.size);
        gw_state_add_part(out, kind, ordinal, &own);
    }
    return is_sound && !in.failed;
}
