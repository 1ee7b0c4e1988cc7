/* Which process runs a pipeline. On Kafka a consumer group decides. A place that is kept on this
 * machine has a lock. */
#include "pipeline/owner.h"

#include "base/clock.h"
#include "store/saved_job.h"
#include "store/store.h"

#include <stdlib.h>

static gw_status join(gw_membership *membership, gw_error *err)
{
    return gw_group_join(membership->cluster, &membership->options, &membership->group, err);
}

/* Finds out at once whether the account may do all that a place in Kafka takes. */
static gw_status open_remote(gw_owner *owner, gw_error *err)
{
    gw_pipeline *pipeline = owner->pipeline;
    gw_shelf *shelf = &owner->remote;
    gw_status status = gw_checkpoint_store(&owner->last, shelf, (gw_bytes){0}, err);
    owner->own = (gw_membership){
        .cluster = shelf->log,
        .options = {owner->topic, owner->name, .is_exclusive = true, .reads_nothing = true}};
    if (status == GW_OK && !owner->reads_group) status = join(&owner->own, err);
    if (status == GW_OK) owner->shelf = shelf;
    if (owner->own.group) owner->membership = &owner->own;
    /* A cluster's policy may allow no compacted topic. */
    if (status == GW_OK || (status != GW_ERR_INVALID && !gw_cluster_has_denied(err))) return status;
    gw_pipeline_log(pipeline,
                    "%s; so the place is kept on this machine, and some output may be written "
                    "again after a crash",
                    err->message);
    return GW_OK;
}

static gw_status open_locks(gw_owner *owner, gw_error *err)
{
    const gw_store *store = owner->pipeline->store;
    const char *directory = store->log->directory.text;
    owner->shelf = &owner->local;
    owner->needs_lock = true;
    gw_status status = gw_log_make_directory(store->data.text, directory, err);
    if (status == GW_OK)
        status = gw_shelf_open_lock(directory, owner->last.job.text, &owner->lock, err);
    if (status != GW_OK) return status;
    return gw_lock_open(&owner->pause, gw_shelf_file(directory, GW_PAUSE_LOCK).text, err);
}

gw_status gw_owner_open(gw_pipeline *pipeline, gw_error *err)
{
    gw_owner *owner = pipeline->owner = calloc(1, sizeof *owner);
    if (!owner) return gw_fail_memory(err);
    const gw_store *store = pipeline->store;
    const gw_source *source = pipeline->parts.source;
    const char *catalog = gw_catalog_topic(store->catalog);
    gw_membership *given = owner->membership = pipeline->parts.membership;
    owner->pipeline = pipeline;
    owner->commits = source->commits;
    owner->reads_group = given != NULL;
    snprintf(owner->topic, sizeof owner->topic, "%s", source->topic);
    owner->last.job = gw_job_name_of(source->topic, pipeline->info.name);
    if (given) {
        const gw_file_path plain =
            gw_file_path_of("%s %s", gw_cluster_id(given->cluster), source->topic);
        owner->last.job = gw_job_name_of(plain.text, given->options.group);
        char name[GW_STATE_NAME_SIZE];
        gw_state_name(given->options.group, source->topic, name);
        snprintf(owner->copies.topic, sizeof owner->copies.topic, "geowake-state-%s", name);
        owner->copies.log = given->cluster;
    }
    const char *job = owner->last.job.text, *slash = strchr(job, '/');
    snprintf(owner->name, sizeof owner->name, "%.100s-job-%s-%.8s", catalog, slash + 1, job);

    if (store->log->is_remote && !pipeline->parts.saving.is_local)
        owner->remote = gw_shelf_of_store(store);
    gw_status status =
        gw_shelf_open_local(store, store->log->directory.text, job, &owner->local, err);
    if (status != GW_OK || !owner->commits) return status;
    if (owner->remote.log) status = open_remote(owner, err);
    if (status == GW_OK && !owner->shelf) status = open_locks(owner, err);
    if (status != GW_OK || owner->shelf->log->is_remote != store->log->is_remote) return status;
    status = gw_transaction_new(store->log, &pipeline->transaction, err);
    if (status != GW_OK) return status;
    return gw_transaction_producer(pipeline->transaction, owner->shelf->topic, &owner->producer,
                                   err);
}

static void stand_by(gw_owner *owner, const char *reason)
{
    gw_pipeline *pipeline = owner->pipeline;
    if (reason && !owner->is_standing_by) gw_pipeline_log(pipeline, "standing by, as %s", reason);
    owner->is_standing_by = pipeline->has_saved = true;
    pipeline->info.state = GW_PIPELINE_STANDBY;
}

static gw_status take(gw_owner *owner, int first, int count, gw_error *err)
{
    gw_pipeline *pipeline = owner->pipeline;
    const gw_status status = gw_place_take(owner, first, count, err);
    if (status == GW_ERR_CORRUPT)
        return gw_fail(err, status, "%s; to start anew, %s", err->message,
                       !pipeline->json      ? "start the run fresh"
                       : owner->reads_group ? "name another group"
                                            : "give the pipeline a new name");
    if (status != GW_OK) return status;
    if (owner->is_standing_by && !owner->reads_group) gw_pipeline_inform(pipeline, "taking over");
    owner->is_standing_by = false;
    pipeline->has_saved = true;
    pipeline->info.state = GW_PIPELINE_RUNNING;
    return GW_OK;
}

static gw_status take_assigned(gw_owner *owner, gw_error *err)
{
    const gw_membership *membership = owner->membership;
    const gw_group_news *news = membership->news;
    int first = 0, count = 0; /* The group gives each member a run of partitions. */
    for (int i = 0; i < news->partition_count; i++)
        if (news->partitions[i].assigned && !count++) first = i;
    if (owner->reads_group) owner->pipeline->progress.partition_count = news->partition_count;
    if (!count) stand_by(owner, owner->reads_group ? NULL : "another process runs it");
    const gw_status status = count ? take(owner, first, owner->reads_group ? count : 0, err)
                                   : gw_group_start(membership->group, err);
    if (status == GW_OK && owner->reads_group)
        gw_pipeline_inform(owner->pipeline, "connected to %s; reading %d of its %d partition(s)%s",
                           owner->topic, count, news->partition_count,
                           count || !membership->options.is_exclusive
                               ? ""
                               : ", as a stage or sink needs them all and cannot be shared");
    return status;
}

static gw_status give_up(gw_owner *owner, gw_error *err)
{
    gw_pipeline *pipeline = owner->pipeline;
    gw_progress *progress = &pipeline->progress;
    const bool may_save = owner->last.count && !gw_group_has_moved_on(owner->membership->group);
    gw_status status = may_save ? gw_pipeline_checkpoint(pipeline, err) : GW_OK;
    owner->last.count = 0;
    if (status != GW_OK || !gw_pipeline_has_partitions(pipeline)) return status;
    /* A type's reader starts only once. */
    if (!owner->reads_group) return gw_pipeline_reopen(pipeline, err);
    for (int i = 0; status == GW_OK && i < progress->partition_count; i++) {
        if (!progress->of[i].assigned) continue;
        progress->of[i].assigned = false;
        status = gw_pipeline_restore(pipeline, i, (gw_bytes){0}, err);
    }
    return status;
}

gw_status gw_owner_poll_group(gw_owner *owner, int timeout_ms, gw_error *err)
{
    gw_membership *membership = owner->membership;
    const gw_status status = gw_group_poll(membership->group, timeout_ms, &membership->news, err);
    if (status != GW_OK || membership->news->kind == GW_GROUP_RECORDS) return status;
    return (membership->news->kind == GW_GROUP_ASSIGNED ? take_assigned : give_up)(owner, err);
}

gw_status gw_owner_poll(gw_owner *owner, int timeout_ms, bool *may_read, gw_error *err)
{
    gw_pipeline *pipeline = owner->pipeline;
    gw_status status = owner->needs_lock ? gw_lock_take(&owner->lock, 0, err) : GW_OK;
    *may_read = false;
    if (status == GW_ERR_UNAVAILABLE) {
        stand_by(owner, "another process runs it on the same data directory");
        gw_pipeline_pause(pipeline, timeout_ms);
        return GW_OK;
    }
    if (status != GW_OK) return status;
    owner->needs_lock = false;
    const bool has_partitions = gw_pipeline_has_partitions(pipeline);
    /* The group has refused its claim, and is about to take the partitions back. */
    if (has_partitions && owner->commits && !owner->last.count)
        return gw_owner_poll_group(owner, timeout_ms, err);
    if (!owner->reads_group && owner->membership) {
        status = gw_owner_poll_group(owner, has_partitions ? 0 : timeout_ms, err);
    } else if (!owner->reads_group) {
        if (!has_partitions) status = take(owner, 0, 0, err);
    } else if (!owner->membership->group) {
        status = join(owner->membership, err);
        if (status == GW_OK) pipeline->info.state = GW_PIPELINE_RUNNING;
    }
    *may_read = owner->reads_group ||
                (owner->commits ? owner->last.count > 0 : gw_pipeline_has_partitions(pipeline));
    return status;
}

void gw_owner_leave(gw_owner *owner)
{
    if (!owner) return;
    if (owner->membership) gw_group_leave(owner->membership->group);
    owner->membership = NULL;
    gw_shelf_close(&owner->copies);
}

void gw_owner_close(gw_owner *owner)
{
    if (!owner) return;
    gw_transaction_free(owner->pipeline->transaction);
    owner->pipeline->transaction = NULL;
    gw_shelf_close(&owner->remote);
    gw_shelf_close(&owner->local);
    gw_lock_close(&owner->pause);
    gw_lock_close(&owner->lock);
    gw_buffer_free(&owner->positions);
    gw_buffer_free(&owner->state);
    gw_buffer_free(&owner->part);
    gw_buffer_free(&owner->spills);
    gw_buffer_free(&owner->kept_spills);
    free(owner);
}
