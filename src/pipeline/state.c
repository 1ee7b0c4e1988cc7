/* The stages' state as bytes: a version, then for each stage that has any, its kind, how many of
 * that kind come before it, and its own bytes. So other stages may be added or removed. The
 * state's visibility label is stored as if it were a stage's. */
#include "base/hash.h"
#include "base/text.h"
#include "feature/value_bytes.h"
#include "fence/engine.h"
#include "pipeline/engine.h"
#include "pipeline/window/window.h"
#include "wire/update.h"

#include <inttypes.h>
#include <stdio.h>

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

static void add_part(gw_buffer *state, gw_text kind, uint64_t ordinal, gw_bytes own)
{
    gw_put_sized(state, kind.data, kind.size);
    gw_buffer_add_varint(state, ordinal);
    gw_put_sized(state, own.data, own.size);
}

gw_status gw_pipeline_save(gw_pipeline *pipeline, int partition, gw_buffer *state, gw_error *err)
{
    gw_buffer own = {0};
    gw_status status = GW_OK;
    gw_buffer_add_varint(state, STATE_VERSION);
    for (gw_stage *stage = pipeline->parts.stages; stage && status == GW_OK; stage = stage->next) {
        if (!holds(stage, partition)) continue;
        gw_buffer_clear(&own);
        status =
            stage->save(stage, stage->spans_partitions ? GW_ALL_PARTITIONS : partition, &own, err);
        if (status == GW_OK) status = gw_buffer_status(&own, err);
        add_part(state, gw_text_of(stage->kind), ordinal_of(stage), gw_buffer_bytes(&own));
    }
    const char *label = gw_pipeline_visibility(pipeline);
    if (label) add_part(state, gw_text_of(LABEL_KIND), 0, gw_text_bytes(gw_text_of(label)));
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

gw_status gw_pipeline_restore(gw_pipeline *pipeline, int partition, gw_bytes state, gw_error *err)
{
    gw_status status = GW_OK;
    for (gw_stage *stage = pipeline->parts.stages; stage && status == GW_OK; stage = stage->next) {
        gw_bytes own, label;
        if (!holds(stage, partition)) continue;
        if (!find_part(state, stage->kind, ordinal_of(stage), &own) ||
            !find_part(state, LABEL_KIND, 0, &label))
            return gw_fail(err, GW_ERR_CORRUPT,
                           "the saved state is damaged, or of a later release");
        if (own.size && !gw_pipeline_admits(pipeline, gw_bytes_text(label)))
            return gw_fail(err, GW_ERR_DENIED,
                           "the saved state was made with authorizations that this run lacks: "
                           "give them again, or give the pipeline a new name and group to start "
                           "anew");
        status = stage->restore(stage, stage->spans_partitions ? GW_ALL_PARTITIONS : partition, own,
                                err);
        if (status != GW_OK) gw_error_prefix(err, "%s", stage->label);
    }
    return status;
}

bool gw_pipeline_state_erase(gw_bytes state, const gw_erased *erased, gw_buffer *out)
{
    gw_unread in = gw_unread_of(state);
    bool is_sound = gw_take_varint(&in) == STATE_VERSION;
    gw_buffer_add_varint(out, STATE_VERSION);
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
        else
            gw_buffer_add(&own, saved.data, saved.size);
        out->failed |= own.failed;
        add_part(out, kind, ordinal, gw_buffer_bytes(&own));
    }
    gw_buffer_free(&own);
    return is_sound && !in.failed;
}

void gw_state_name(const char *name, const char *topic, char out[GW_STATE_NAME_SIZE])
{
    snprintf(out, GW_STATE_NAME_SIZE, "%.60s-%016" PRIx64, name,
             gw_hash(name, strlen(name), gw_hash(topic, strlen(topic), 0)));
    for (char *c = out; *c; c++)
        if (!gw_is_letter(*c) && !gw_is_digit(*c)) *c = '-';
}
