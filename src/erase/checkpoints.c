#include "erase/checkpoints.h"

#include "base/hash.h"
#include "feature/value_bytes.h"
#include "log/cluster.h"
#include "pipeline/engine.h"
#include "store/checkpoint.h"
#include "store/saved_job.h"
#include "wire/branch.h"
#include "wire/position.h"

#include <dirent.h>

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
    if (erased->merged_tag) reached->count = 0; /* Those are offsets in another type. */
    return !in.failed           ? GW_SAVED_OF_TYPE
           : erased->merged_tag ? GW_SAVED_OF_ANOTHER
                                : GW_SAVED_UNKNOWN;
}

static gw_saved_kind erase_file(gw_bytes file, const gw_type *type, const gw_erased *erased,
                                gw_positions *reached, gw_buffer *out)
{
    (void)type; /* The folder, or else the tag, has chosen the jobs. */
    return erase_state(file, 0, erased, reached, out);
}

static bool holds_erased(gw_bytes state, const gw_erased *erased)
{
    GW_SCOPED(gw_buffer_free) gw_buffer cleaned = {0};
    erase_state(state, 0, erased, &(gw_positions){0}, &cleaned);
    return !gw_text_equals(gw_buffer_text(&cleaned), gw_bytes_text(state));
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
    *is_replaced =
        status == GW_OK && (!erased->merged_tag || holds_erased(gw_buffer_bytes(&state), erased)) &&
        erase_state(gw_buffer_bytes(&state), revised.state.id, erased, &reached, &cleaned) ==
            GW_SAVED_OF_TYPE &&
        (erased->merged_tag || !gw_positions_reached(&reached, ends));
    if (*is_replaced) status = gw_buffer_status(&cleaned, err);
    if (*is_replaced && status == GW_OK)
        status = gw_checkpoint_store(&revised, saved->shelf, gw_buffer_bytes(&cleaned), err);
    gw_buffer_free(&state);
    gw_buffer_free(&cleaned);
    return status;
}

/* By the place of a type's cursor. That of another source is not of this form. */
static bool reads_two_types(const gw_checkpoint *saved)
{
    gw_unread positions = gw_unread_of(saved->positions);
    gw_unread in = gw_unread_of(gw_take_sized(&positions));
    gw_take_position(&in, GW_POSITION_VERSION);
    gw_take_varint(&in);
    gw_place_in_order order;
    gw_take_place_in_order(&in, &order);
    return !in.failed && order.beside_tag;
}

static gw_status erase_in_kafka(gw_store *store, const char *prefix, const gw_erased *erased,
                                const gw_positions *ends, gw_error *err)
{
    gw_shelf shelf = gw_shelf_of_store(store);
    gw_checkpoints found = {0};
    gw_status status = gw_checkpoints_read(&shelf, prefix, &found, err);
    for (size_t i = 0; status == GW_OK && i < found.count; i++) {
        const gw_checkpoint *each = &found.items[i];
        if (!each->state.count || (erased->merged_tag && !reads_two_types(each))) continue;
        bool is_replaced = gw_checkpoints_best(&found, each->job.text, 0) != each;
        if (!is_replaced) status = revise(each, erased, ends, &is_replaced, err);
        /* Its job has just replaced it, and so is running. */
        if (status == GW_ERR_CORRUPT && erased->merged_tag && !is_replaced) status = GW_OK;
        if (status == GW_OK && is_replaced)
            status = gw_shelf_replace(&shelf, each->job.text, &each->state, NULL, err);
    }
    gw_checkpoints_free(&found);
    gw_shelf_close(&shelf);
    if (status == GW_OK || (status != GW_ERR_CORRUPT && !gw_cluster_has_denied(err))) return status;
    if (!erased->merged_tag)
        gw_notify(&store->notifier,
                  "%s; a job whose state is there erases from it when it next runs", err->message);
    return GW_OK;
}

static gw_status erase_in_all_folders(gw_type *type, const gw_erased *erased,
                                      const gw_positions *ends, gw_error *err)
{
    const char *home = type->store->log->directory.text;
    const gw_file_path all = gw_shelf_file(home, "");
    DIR *directory = opendir(all.text);
    if (!directory) return errno == ENOENT ? GW_OK : gw_fail_errno(err, "read", all.text);
    gw_status status = GW_OK;
    for (const struct dirent *entry; status == GW_OK && (entry = readdir(directory));)
        if (*entry->d_name != '.' && (entry->d_type == DT_DIR || entry->d_type == DT_UNKNOWN))
            status = gw_saved_jobs_erase(type, gw_shelf_file(home, entry->d_name).text, erase_file,
                                         erased, ends, err);
    closedir(directory);
    return status;
}

/* A job is filed under its source, so any may read the type as a second one. */
gw_status gw_checkpoints_erase(gw_type *type, const gw_erased *erased, const gw_positions *ends,
                               gw_error *err)
{
    gw_store *store = type->store;
    const gw_job_name prefix = gw_job_name_of(type->schema->topic, NULL);
    gw_erased as_merged = *erased;
    as_merged.merged_tag = gw_topic_tag(type->schema->topic);
    gw_status status =
        gw_saved_jobs_erase(type, gw_shelf_file(store->log->directory.text, prefix.text).text,
                            erase_file, erased, ends, err);
    if (status == GW_OK) status = erase_in_all_folders(type, &as_merged, ends, err);
    if (status != GW_OK || !store->log->is_remote) return status;
    const gw_positions plain = gw_positions_in_kafka(ends);
    gw_error failure = {0};
    status = erase_in_kafka(store, prefix.text, erased, &plain, &failure);
    if (status == GW_OK) status = erase_in_kafka(store, "", &as_merged, &plain, &failure);
    return status == GW_OK ? GW_OK : gw_error_copy(err, &failure);
}
