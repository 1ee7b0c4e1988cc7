/* Taking a pipeline's place over from its checkpoints, and saving it. */
#include "base/hash.h"
#include "feature/value_bytes.h"
#include "log/embedded.h"
#include "pipeline/old_place.h"
#include "pipeline/owner.h"
#include "store/store.h"

#include <inttypes.h>
#include <unistd.h>

enum { CHECKPOINTS_PER_PRUNING = 64 };

static gw_status collect(gw_owner *owner, gw_error *err)
{
    gw_pipeline *pipeline = owner->pipeline;
    gw_source *source = pipeline->parts.source;
    gw_checkpoint *last = &owner->last;
    gw_buffer *part = &owner->part;
    if (!owner->reads_group) last->count = (uint64_t)pipeline->progress.partition_count;
    last->state = (gw_pieces){.id = last->writer + ++last->serial};
    gw_buffer_clear(&owner->positions);
    gw_buffer_clear(&owner->state);
    gw_buffer_clear(&owner->kept_spills);
    gw_buffer_add_varint(&owner->state, last->state.id);
    bool has_state = false;
    gw_status status = GW_OK;
    for (int i = (int)last->first; status == GW_OK && i < (int)(last->first + last->count); i++) {
        int64_t offset = 0;
        gw_buffer_clear(part);
        status = source->save(source, i, part, &offset, err);
        gw_put_sized(&owner->positions, part->data, part->size);
        gw_buffer_clear(part);
        if (status == GW_OK) status = gw_pipeline_save(pipeline, i, part, err);
        gw_buffer_add_varint(&owner->state, (uint64_t)offset);
        gw_put_sized(&owner->state, part->data, part->size);
        has_state |= part->size > 0;
    }
    gw_seal(&owner->state);
    last->state.count = has_state;
    last->positions = gw_buffer_bytes(&owner->positions);
    owner->has_served_sinks |= pipeline->info.read > 0;
    last->sinks =
        owner->has_served_sinks ? gw_buffer_bytes(&pipeline->parts.sink_prints) : (gw_bytes){0};
    last->label = gw_pipeline_output_label(pipeline);
    pipeline->state_size = owner->state.size;
    if (status == GW_OK) status = gw_buffer_status(&owner->positions, err);
    return status == GW_OK ? gw_buffer_status(&owner->state, err) : status;
}

static gw_status store(gw_owner *owner, const gw_pieces *old, gw_error *err)
{
    gw_checkpoint *last = &owner->last;
    gw_shelf *shelf = owner->shelf;
    const gw_bytes state = last->state.count ? gw_buffer_bytes(&owner->state) : (gw_bytes){0};
    gw_status status =
        owner->producer ? gw_shelf_put(shelf, last->job.text, state, last->label, &last->state, err)
                        : gw_checkpoint_store(last, shelf, state, err);
    if (status == GW_OK && owner->producer)
        status = gw_checkpoint_write(last, owner->producer, err);
    if (status == GW_OK && owner->producer)
        status = gw_transaction_commit(owner->pipeline->transaction, err);
    if (status == GW_OK) status = gw_shelf_replace(shelf, last->job.text, old, &last->state, err);
    if (status != GW_OK || shelf->log->is_remote || last->serial % CHECKPOINTS_PER_PRUNING != 1)
        return status;
    return gw_embedded_keep_last(shelf->log, shelf->topic, err);
}

static gw_status save(gw_owner *owner, gw_error *err)
{
    const gw_pieces old = owner->last.state;
    gw_status status = collect(owner, err);
    if (status == GW_OK && owner->pause.path) status = gw_lock_share(&owner->pause, err);
    if (status == GW_OK) status = store(owner, &old, err);
    if (owner->pause.path) gw_lock_release(&owner->pause);
    return status;
}

gw_status gw_owner_commit(gw_owner *owner, bool reports, gw_error *err)
{
    if (!owner->last.count) return GW_OK;
    bool accepted = true;
    gw_status status = save(owner, err);
    if (status == GW_OK && reports && owner->membership)
        status = gw_group_place_commit(owner, &accepted, err);
    owner->pipeline->has_news |= !accepted;
    return status == GW_OK && reports && accepted ? gw_spills_sweep(owner, err) : status;
}

/* Members with other runs of partitions write side by side. */
static gw_file_path writer_name(const gw_owner *owner, const gw_checkpoint *of)
{
    if (!owner->reads_group || owner->shelf == &owner->local)
        return gw_file_path_of("%s", owner->name);
    return gw_file_path_of("%s-%" PRIu64 "-%" PRIu64, owner->name, of->first, of->count);
}

gw_status gw_place_find(gw_owner *owner, gw_shelf *local, const char *job, gw_checkpoints *found,
                        gw_error *err)
{
    gw_checkpoints_free(found);
    gw_shelf *const shelves[] = {&owner->remote, local, &owner->copies};
    for (size_t i = 0; i < GW_COUNT_OF(shelves); i++) {
        const gw_status status =
            shelves[i]->log ? gw_checkpoints_read(shelves[i], job, found, err) : GW_OK;
        if (status != GW_OK && (shelves[i] == owner->shelf || !gw_cluster_has_denied(err)))
            return status;
    }
    return GW_OK;
}

/* Those who had the partitions before may only be paused. They are fenced before the reading that
 * counts, so that they can add no output to it. */
static gw_status find(gw_owner *owner, gw_checkpoints *found, gw_error *err)
{
    gw_transaction *transaction = owner->pipeline->transaction;
    const gw_checkpoint *own = &owner->last, *fenced = NULL;
    gw_status status =
        transaction ? gw_transaction_take_over(transaction, writer_name(owner, own).text, err)
                    : GW_OK;
    if (status == GW_OK) status = gw_place_find(owner, &owner->local, own->job.text, found, err);
    for (uint64_t i = own->first; transaction && i < own->first + own->count; i++) {
        const gw_checkpoint *best = gw_checkpoints_best(found, own->job.text, i);
        if (status != GW_OK || !best || best == fenced ||
            (best->first == own->first && best->count == own->count))
            continue;
        fenced = best;
        status = gw_transaction_fence(transaction, writer_name(owner, best).text, err);
    }
    return status == GW_OK && fenced
               ? gw_place_find(owner, &owner->local, own->job.text, found, err)
               : status;
}

/* Another pipeline that was given this one's name would skip all that this one has read. */
static gw_status check_sinks(gw_pipeline *pipeline, gw_bytes saved, gw_error *err)
{
    int kept = 0, added = 0;
    for (gw_unread in = gw_unread_of(gw_buffer_bytes(&pipeline->parts.sink_prints));
         saved.size && in.at != in.end;)
        ++*(gw_prints_have(saved, gw_take_varint(&in)) ? &kept : &added);
    if (added && !kept && !pipeline->parts.keeps_place)
        return gw_fail(err, GW_ERR_CORRUPT,
                       "the place was saved with other sinks, so these would miss what came "
                       "before it; to go on from there, set \"keep_place\": true");
    for (gw_sink *sink = pipeline->parts.sinks; sink; sink = sink->next) {
        added += saved.size && sink->is_new && !added; /* Its type was dropped. */
        sink->is_new = false;
    }
    if (added) gw_pipeline_inform(pipeline, "%d new sink(s) begin at the saved place", added);
    return GW_OK;
}

/* Those of its partitions for which it counts. */
static gw_status restore(gw_owner *owner, const gw_checkpoints *found, const gw_checkpoint *saved,
                         gw_error *err)
{
    const gw_checkpoint *own = &owner->last;
    gw_unread positions = gw_unread_of(saved->positions), states = {0};
    bool has_read = false;
    gw_status status = GW_OK;
    for (uint64_t i = saved->first, passed = i; status == GW_OK && i < saved->first + saved->count;
         i++) {
        const gw_bytes position = gw_take_sized(&positions);
        if ((owner->reads_group && i - own->first >= own->count) ||
            gw_checkpoints_best_where(found, own->job.text, i,
                                      owner->reads_group ? gw_group_place_follows : NULL,
                                      owner) != saved)
            continue;
        if (!has_read) status = check_sinks(owner->pipeline, saved->sinks, err);
        if (!has_read && status == GW_OK)
            status = gw_checkpoint_read_state(saved, &owner->state, &states, err);
        has_read = true;
        owner->has_served_sinks |= saved->sinks.size > 0;
        gw_bytes state = {0};
        for (; passed <= i; passed++) {
            gw_take_varint(&states);
            state = gw_take_sized(&states);
        }
        if (status == GW_OK)
            status = gw_pipeline_assign(owner->pipeline, (int)i, position, state, err);
    }
    return status;
}

/* Earlier releases kept the place of a type's reader in a file. */
static gw_status adopt(gw_pipeline *pipeline, gw_file_path *file, gw_error *err)
{
    gw_source *source = pipeline->parts.source;
    if (!pipeline->json) return source->adopt ? source->adopt(source, file, err) : GW_OK;
    char name[GW_STATE_NAME_SIZE];
    gw_state_name(pipeline->info.name, source->topic, name);
    const gw_file_path path =
        gw_file_path_of("%s/%s", gw_old_places_folder(pipeline->store).text, name);
    const gw_status status = gw_old_place_restore(pipeline, path.text, err);
    if (status == GW_OK) *file = path;
    return status == GW_ERR_NOT_FOUND ? GW_OK : status;
}

static bool resumes(const gw_pipeline *pipeline)
{
    return pipeline->has_saved || !pipeline->parts.saving.starts_afresh;
}

static gw_status restore_all(gw_owner *owner, const gw_checkpoints *found, gw_file_path *old_file,
                             gw_error *err)
{
    gw_pipeline *pipeline = owner->pipeline;
    gw_source *source = pipeline->parts.source;
    const gw_checkpoint *own = &owner->last;
    gw_status status = GW_OK;
    for (size_t i = 0; resumes(pipeline) && status == GW_OK && i < found->count; i++)
        status = found->items[i].is_damaged
                     ? gw_fail(err, GW_ERR_CORRUPT,
                               "the saved place in %s is damaged, or of a later release",
                               found->items[i].shelf->topic)
                     : restore(owner, found, &found->items[i], err);
    bool is_new = !gw_pipeline_has_partitions(pipeline);
    for (int i = (int)own->first; status == GW_OK && i < (int)(own->first + own->count); i++)
        if (!pipeline->progress.of[i].assigned) status = gw_group_place_take(owner, i, err);
    if (status == GW_OK && resumes(pipeline) && is_new && !owner->reads_group)
        status = adopt(pipeline, old_file, err);
    is_new &= !*old_file->text;
    if (status == GW_OK && owner->membership)
        status = gw_group_start(owner->membership->group, err);
    return status == GW_OK && source->start ? source->start(source, is_new, err) : status;
}

static bool is_shared(const gw_checkpoint *checkpoint, uint64_t partition, const void *ctx)
{
    (void)partition, (void)ctx;
    return checkpoint->shelf->log->is_remote;
}

static bool still_counts(const gw_checkpoints *found, const gw_checkpoint *old,
                         const gw_checkpoint *own)
{
    gw_checkpoint_test *test = old->shelf->log->is_remote ? is_shared : NULL;
    for (uint64_t i = old->first; i < old->first + old->count; i++)
        if (i - own->first >= own->count &&
            gw_checkpoints_best_where(found, own->job.text, i, test, NULL) == old)
            return true;
    return false;
}

static gw_status remove_replaced(gw_owner *owner, const gw_checkpoints *found, gw_error *err)
{
    for (size_t i = 0; i < found->count; i++) {
        const gw_checkpoint *old = &found->items[i];
        const bool may_write =
            old->shelf == &owner->copies ? !owner->lacks_copies : owner->shelf == &owner->remote;
        if (!may_write || !old->record.size || strcmp(old->job.text, owner->last.job.text) != 0 ||
            still_counts(found, old, &owner->last))
            continue;
        const gw_status status = gw_checkpoint_remove(old, err);
        if (status != GW_OK && !gw_cluster_has_denied(err)) return status;
    }
    return GW_OK;
}

static gw_status claim(gw_owner *owner, const gw_checkpoints *found, gw_error *err)
{
    gw_checkpoint *own = &owner->last;
    own->writer = gw_random();
    own->serial = own->state.count = owner->copied.count = 0;
    own->home = gw_random();
    for (size_t i = 0; i < found->count; i++) {
        const gw_checkpoint *each = &found->items[i];
        if (each->epoch >= own->epoch) own->epoch = each->epoch + 1;
        if (each->count && each->shelf == &owner->local) own->home = each->home;
        owner->makes_copies |= each->count && each->shelf == &owner->copies;
    }
    const gw_shelf *shelf = owner->shelf;
    if (shelf->log->is_remote) {
        const gw_file_path home = gw_file_path_of("%s %s", gw_cluster_id(shelf->log), shelf->topic);
        own->home = gw_hash(home.text, strlen(home.text), 0);
    }
    bool accepted = true;
    gw_status status = save(owner, err);
    if (status == GW_OK && owner->membership) status = gw_group_place_commit(owner, &accepted, err);
    if (!accepted) own->count = 0; /* Another rebalance has begun. */
    if (status != GW_OK || !accepted) return status;
    gw_spills_take_over(owner, found);
    status = gw_spills_sweep(owner, err);
    return status == GW_OK ? remove_replaced(owner, found, err) : status;
}

gw_status gw_place_take(gw_owner *owner, int first, int count, gw_error *err)
{
    gw_pipeline *pipeline = owner->pipeline;
    owner->last.first = (uint64_t)first;
    owner->last.count = (uint64_t)count;
    gw_status status = GW_OK;
    if (owner->shelf == &owner->local) {
        const char *directory = owner->local.log->directory.text;
        const gw_file_path file = gw_shelf_file(directory, owner->last.job.text);
        gw_file_remove_drafts(gw_file_path_of("%s" GW_NEXT_SUFFIX, file.text).text);
        if (!resumes(pipeline))
            status = gw_checkpoint_remove(&(gw_checkpoint){owner->last.job, .shelf = &owner->local},
                                          err);
        if (status == GW_OK) status = gw_shelf_prepare(&owner->local, err);
    }
    GW_SCOPED(gw_checkpoints_free) gw_checkpoints found = {0};
    gw_file_path old_file = {""};
    if (status == GW_OK) status = find(owner, &found, err);
    if (status == GW_OK && pipeline->transaction && resumes(pipeline) &&
        !pipeline->parts.keeps_place)
        status = gw_transaction_check(pipeline->transaction, err);
    if (status == GW_OK) status = restore_all(owner, &found, &old_file, err);
    if (status == GW_OK && owner->commits) status = claim(owner, &found, err);
    if (status != GW_OK || !owner->commits) owner->last.count = 0;
    if (owner->last.count && *old_file.text) unlink(old_file.text);
    return status;
}
