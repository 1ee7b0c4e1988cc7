/* Which process runs a pipeline, and its checkpoints. */
#include "base/hash.h"
#include "feature/value_bytes.h"
#include "pipeline/engine.h"
#include "pipeline/old_place.h"
#include "wire/position.h"

#include <stdlib.h>

struct gw_owner {
    gw_pipeline *pipeline;
    gw_file_path path;
    gw_lock lock;
};

gw_status gw_owner_commit(gw_owner *owner, gw_error *err)
{
    gw_pipeline *pipeline = owner->pipeline;
    gw_source *source = pipeline->parts.source;
    if (!source->commits) return GW_OK;
    gw_buffer file = {0}, bytes = {0};
    gw_buffer_add_varint(&file, 3);
    gw_buffer_add_varint(&file, gw_hash(source->topic, strlen(source->topic), 0));
    gw_buffer_add_varint(&file, (uint64_t)pipeline->progress.partition_count);
    gw_status status = GW_OK;
    for (int i = 0; status == GW_OK && i < pipeline->progress.partition_count; i++) {
        gw_buffer_clear(&bytes);
        status = source->save(source, i, &bytes, &(int64_t){0}, err);
        gw_unread in = gw_unread_of(gw_buffer_bytes(&bytes));
        const gw_position position = gw_take_position(&in, 3);
        if (i == 0) gw_buffer_add_varint(&file, gw_take_varint(&in));
        gw_position_save(&position, &file);
        gw_buffer_clear(&bytes);
        if (status == GW_OK) status = gw_pipeline_save(pipeline, i, &bytes, err);
        gw_put_sized(&file, bytes.data, bytes.size);
    }
    if (status == GW_OK) status = gw_buffer_status(&file, err);
    if (status == GW_OK) status = gw_file_replace(owner->path.text, gw_buffer_bytes(&file), err);
    gw_buffer_free(&file);
    gw_buffer_free(&bytes);
    return status;
}

gw_status gw_owner_open(gw_pipeline *pipeline, gw_error *err)
{
    gw_owner *owner = pipeline->owner = calloc(1, sizeof *owner);
    if (!owner) return gw_fail_memory(err);
    owner->pipeline = pipeline;
    gw_source *source = pipeline->parts.source;
    char name[GW_STATE_NAME_SIZE];
    gw_state_name(pipeline->info.name, source->topic, name);
    const gw_file_path folder = gw_old_places_folder(pipeline->store);
    owner->path = gw_file_path_of("%s/%s", folder.text, name);
    gw_status status = source->commits ? gw_make_directories(folder.text, 0777, err) : GW_OK;
    if (status == GW_OK && source->commits)
        status = gw_lock_open(&owner->lock, gw_file_path_of("%s.lock", owner->path.text).text, err);
    if (status == GW_OK && source->commits) status = gw_lock_take(&owner->lock, 0, err);
    if (status == GW_ERR_UNAVAILABLE)
        return gw_fail(err, GW_ERR_EXISTS,
                       "another process runs this pipeline on the same data directory");
    if (status != GW_OK) return status;
    if (source->commits) gw_file_remove_drafts(owner->path.text);
    status = gw_old_place_restore(pipeline, owner->path.text, err);
    const bool is_new = status == GW_ERR_NOT_FOUND;
    if (status == GW_OK || is_new) status = source->start(source, is_new, err);
    if (status == GW_OK) pipeline->info.state = GW_PIPELINE_RUNNING;
    return status == GW_OK && is_new ? gw_owner_commit(owner, err) : status;
}

gw_status gw_owner_poll(gw_owner *owner, int timeout_ms, bool *may_read, gw_error *err)
{
    (void)owner, (void)timeout_ms, (void)err;
    *may_read = true;
    return GW_OK;
}

void gw_owner_close(gw_owner *owner)
{
    if (owner) gw_lock_close(&owner->lock);
    free(owner);
}
