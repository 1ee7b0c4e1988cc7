#include "erase/checkpoints.h"

#include "base/hash.h"
#include "feature/value_bytes.h"
#include "log/cluster.h"
#include "pipeline/engine.h"
#include "store/checkpoint.h"
#include "store/saved_job.h"
#include "wire/branch.h"

/* Gives the state without what is erased, under a new id unless that is 0. */
static gw_saved_kind erase_state(gw_bytes state, uint64_t id, const gw_erased *erased,
                                 gw_positions *reached, gw_buffer *out)
{
    gw_unread in = gw_unseal(state);
    const uint64_t old_id = gw_take_varint(&in);
    gw_buffer_add_varint(out, id ? id : old_id);
    gw_buffer part = {0};
    while (!in.failed && in.at != in.end && reached->count < GW_MAX_PARTITIONS) {
        const uint64_t offset = gw_take_varint(&in);
        reached->of[reached->count++].offset = (int64_t)offset;
        gw_buffer_clear(&part);
        const bool is_sound = gw_pipeline_state_erase(gw_take_sized(&in), erased, &part);
        in.failed |= !is_sound;
        out->failed |= part.failed;
        gw_buffer_add_varint(out, offset);
        gw_put_sized(out, part.data, part.size);
    }
    gw_buffer_free(&part);
    gw_seal(out);
    return in.failed ? GW_SAVED_UNKNOWN : GW_SAVED_OF_TYPE;
}

static gw_saved_kind erase_file(gw_bytes file, const gw_type *type, const gw_erased *erased,
                                gw_positions *reached, gw_buffer *out)
{
    (void)type; /* Its folder has only the type's jobs. */
    return erase_state(file, 0, erased, reached, out);
}

/* No one can tell whether the job runs. So the clean state becomes a revision under keys of its
 * own, which counts until the job saves again. */
static gw_status revise(const gw_checkpoint *saved, const gw_erased *erased,
                        const gw_positions *ends, bool *is_replaced, gw_error *err)
{
    gw_checkpoint revised = *saved;
    revised.writer = revised.state.id = gw_random() | 1;
    revised.revision++;
    gw_buffer state = {0}, cleaned = {0};
    gw_positions reached = {0};
    gw_status status = gw_checkpoint_read_state(saved, &state, &(gw_unread){0}, err);
    *is_replaced = status == GW_OK &&
                   erase_state(gw_buffer_bytes(&state), revised.state.id, erased, &reached,
                               &cleaned) == GW_SAVED_OF_TYPE &&
                   !gw_positions_reached(&reached, ends);
    if (*is_replaced) status = gw_buffer_status(&cleaned, err);
    if (*is_replaced && status == GW_OK)
        status = gw_checkpoint_store(&revised, saved->shelf, gw_buffer_bytes(&cleaned), err);
    gw_buffer_free(&state);
    gw_buffer_free(&cleaned);
    return status;
}

static gw_status erase_in_kafka(gw_store *store, const char *prefix, const gw_erased *erased,
                                const gw_positions *ends, gw_error *err)
{
    gw_shelf shelf = gw_shelf_of_store(store);
    gw_checkpoints found = {0};
    gw_status status = gw_checkpoints_read(&shelf, prefix, &found, err);
    for (size_t i = 0; status == GW_OK && i < found.count; i++) {
        const gw_checkpoint *each = &found.items[i];
        if (!each->state.count) continue;
        bool is_replaced = gw_checkpoints_best(&found, each->job.text, 0) != each;
        if (!is_replaced) status = revise(each, erased, ends, &is_replaced, err);
        if (status == GW_OK && is_replaced)
            status = gw_shelf_replace(&shelf, each->job.text, &each->state, NULL, err);
    }
    gw_checkpoints_free(&found);
    gw_shelf_close(&shelf);
    if (status == GW_OK || (status != GW_ERR_CORRUPT && !gw_cluster_has_denied(err))) return status;
    gw_notify(&store->notifier, "%s; a job whose state is there erases from it when it next runs",
              err->message);
    return GW_OK;
}

gw_status gw_checkpoints_erase(gw_type *type, const gw_erased *erased, const gw_positions *ends,
                               gw_error *err)
{
    gw_store *store = type->store;
    const gw_job_name prefix = gw_job_name_of(type->schema->topic, NULL);
    const gw_status status =
        gw_saved_jobs_erase(type, gw_shelf_file(store->log->directory.text, prefix.text).text,
                            erase_file, erased, ends, err);
    if (status != GW_OK || !store->log->is_remote) return status;
    const gw_positions plain = gw_positions_in_kafka(ends);
    gw_error failure = {0};
    return erase_in_kafka(store, prefix.text, erased, &plain, &failure) == GW_OK
               ? GW_OK
               : gw_error_copy(err, &failure);
}
