/* A spill is a stretch of a sink's queue that has left memory. It is stored as the checkpoint of a
 * job of its own, `JOB-ID`, so that backups, erasures and drops treat it like any other. The job's
 * own checkpoints name it by its id, which ends in the partition that it moves with. */
#include "base/hash.h"
#include "feature/value_bytes.h"
#include "pipeline/owner.h"
#include "store/saved_job.h"

#include <dirent.h>
#include <inttypes.h>
#include <libgen.h>
#include <stdlib.h>
#include <unistd.h>

/* What it takes to reach one spill. */
typedef struct {
    gw_owner *owner;
    gw_job_name job;
    gw_shelf local;
    gw_lock lock;
    gw_checkpoints found;
} spill;

static gw_status open_spill(spill *self, uint64_t id, gw_error *err)
{
    const gw_store *store = self->owner->pipeline->store;
    snprintf(self->job.text, sizeof self->job.text, "%.99s-%016" PRIx64, self->owner->last.job.text,
             id);
    return gw_shelf_open_local(store, store->log->directory.text, self->job.text, &self->local,
                               err);
}

static gw_status find_spill(spill *self, uint64_t id, gw_error *err)
{
    const gw_status status = open_spill(self, id, err);
    return status == GW_OK
               ? gw_place_find(self->owner, &self->local, self->job.text, &self->found, err)
               : status;
}

/* Keeps backups and erasures off its files. */
static gw_status lock_spill(spill *self, gw_error *err)
{
    const gw_log *log = self->local.log;
    gw_status status = self->owner->pause.path ? gw_lock_share(&self->owner->pause, err) : GW_OK;
    if (status == GW_OK)
        status = gw_shelf_open_lock(log->directory.text, self->job.text, &self->lock, err);
    return status == GW_OK ? gw_lock_take(&self->lock, log->timeout_ms, err) : status;
}

static void close_spill(spill *self)
{
    gw_checkpoints_free(&self->found);
    gw_shelf_close(&self->local);
    gw_lock_close(&self->lock);
    if (self->owner->pause.path) gw_lock_release(&self->owner->pause);
}

/* As a checkpoint's state. The offsets tell an erasure whether the job has met it. */
static gw_status wrap(gw_owner *owner, uint64_t id, gw_bytes parts, gw_buffer *state, gw_error *err)
{
    gw_source *source = owner->pipeline->parts.source;
    const int count = owner->reads_group ? 1 : owner->pipeline->progress.partition_count;
    gw_buffer_add_varint(state, id);
    gw_status status = GW_OK;
    for (int i = 0; status == GW_OK && i < count; i++) {
        int64_t offset = 0;
        gw_buffer_clear(&owner->part);
        if (!owner->reads_group) status = source->save(source, i, &owner->part, &offset, err);
        gw_buffer_add_varint(state, (uint64_t)offset);
        gw_put_sized(state, parts.data, i ? 0 : parts.size);
    }
    gw_seal(state);
    return status == GW_OK ? gw_buffer_status(state, err) : status;
}

/* Where whoever takes the partition over can read it. */
static gw_status store(spill *self, gw_checkpoint *checkpoint, gw_bytes state, gw_error *err)
{
    gw_owner *owner = self->owner;
    if (owner->shelf == &owner->remote)
        return gw_checkpoint_store(checkpoint, owner->shelf, state, err);
    gw_status status = GW_OK;
    if (owner->reads_group && !owner->lacks_copies) {
        status = gw_checkpoint_store(checkpoint, &owner->copies, state, err);
        status = gw_group_place_check_right(owner, status, err);
        if (!owner->lacks_copies) return status;
    }
    status = lock_spill(self, err);
    if (status == GW_OK) status = gw_checkpoint_store(checkpoint, &self->local, state, err);
    return status == GW_OK
               ? gw_shelf_replace(&self->local, self->job.text, NULL, &checkpoint->state, err)
               : status;
}

gw_status gw_spill_write(const gw_sink *sink, int partition, const gw_buffer *own,
                         const char *label, uint64_t *id, gw_error *err)
{
    gw_owner *owner = sink->pipeline->owner;
    *id = (gw_random() | GW_MAX_PARTITIONS) / GW_MAX_PARTITIONS * GW_MAX_PARTITIONS +
          (uint64_t)partition;
    gw_buffer_add(&owner->spills, id, sizeof *id);
    GW_SCOPED(gw_buffer_free) gw_buffer parts = {0};
    GW_SCOPED(gw_buffer_free) gw_buffer state = {0};
    GW_SCOPED(close_spill) spill self = {.owner = owner};
    gw_state_add_part(&parts, gw_text_of(sink->kind), 0, own);
    gw_status status = gw_buffer_status(&parts, err);
    if (status == GW_OK) status = wrap(owner, *id, gw_buffer_bytes(&parts), &state, err);
    if (status == GW_OK) status = open_spill(&self, *id, err);
    gw_checkpoint checkpoint = {self.job, .writer = *id, .count = 1, .state.id = *id,
                                .label = label};
    if (status == GW_OK) status = store(&self, &checkpoint, gw_buffer_bytes(&state), err);
    return status == GW_ERR_INVALID ? err->status = GW_ERR_IO : status; /* No record is at fault. */
}

gw_status gw_spill_read(const gw_sink *sink, uint64_t id, gw_buffer *room, gw_bytes *own,
                        gw_error *err)
{
    GW_SCOPED(close_spill) spill self = {.owner = sink->pipeline->owner};
    gw_status status = find_spill(&self, id, err);
    const gw_checkpoint *saved = gw_checkpoints_best(&self.found, self.job.text, 0);
    gw_unread in = {0};
    if (status == GW_OK && saved && saved->shelf == &self.local) status = lock_spill(&self, err);
    if (status == GW_OK && saved) status = gw_checkpoint_read_state(saved, room, &in, err);
    gw_take_varint(&in);
    if (status != GW_OK ||
        (gw_state_find_part(gw_take_sized(&in), sink->kind, 0, own) && !in.failed))
        return status;
    return gw_fail(err, GW_ERR_CORRUPT, "%s is damaged or gone", self.job.text);
}

void gw_spill_keep(const gw_sink *sink, uint64_t id)
{
    gw_buffer_add(&sink->pipeline->owner->kept_spills, &id, sizeof id);
}

static gw_status remove_spill(gw_owner *owner, uint64_t id, gw_error *err)
{
    GW_SCOPED(close_spill) spill self = {.owner = owner};
    gw_status status = find_spill(&self, id, err);
    for (size_t i = 0; status == GW_OK && i < self.found.count; i++) {
        const gw_checkpoint *each = &self.found.items[i];
        if (each->record.size && each->shelf != &self.local)
            status = gw_checkpoint_remove(each, err);
    }
    if (status != GW_OK && !gw_cluster_has_denied(err)) return status;
    const gw_file_path file = gw_shelf_file(self.local.log->directory.text, self.job.text);
    const gw_file_path lock = gw_file_path_of("%s" GW_LOCK_SUFFIX, file.text);
    if (access(lock.text, F_OK) != 0) return GW_OK;
    status = lock_spill(&self, err);
    if (status == GW_OK)
        status = gw_checkpoint_remove(&(gw_checkpoint){self.job, .shelf = &self.local}, err);
    gw_file_remove_drafts(gw_file_path_of("%s" GW_NEXT_SUFFIX, file.text).text);
    if (status == GW_OK) unlink(lock.text);
    return status;
}

gw_status gw_spills_sweep(gw_owner *owner, gw_error *err)
{
    gw_buffer *kept = &owner->kept_spills, *known = &owner->spills;
    const size_t count = kept->size / sizeof(uint64_t);
    if (count) qsort(kept->data, count, sizeof(uint64_t), gw_hash_order);
    gw_status status = gw_buffer_status(kept, err);
    for (size_t at = 0; status == GW_OK && at < known->size; at += sizeof(uint64_t)) {
        uint64_t id;
        memcpy(&id, known->data + at, sizeof id);
        if (!count || !bsearch(&id, kept->data, count, sizeof id, gw_hash_order))
            status = remove_spill(owner, id, err);
    }
    gw_buffer_clear(known);
    gw_buffer_add(known, kept->data, kept->size);
    return status;
}

/* `name` is what follows the source in a job's name, or the name of a file. */
static void note(gw_owner *owner, const char *name)
{
    const char *own = strchr(owner->last.job.text, '/') + 1;
    const size_t size = strlen(own);
    if (strncmp(name, own, size) != 0 || name[size] != '-') return;
    const uint64_t id = strtoull(name + size + 1, NULL, 16);
    if (id % GW_MAX_PARTITIONS - owner->last.first < owner->last.count)
        gw_buffer_add(&owner->spills, &id, sizeof id);
}

void gw_spills_take_over(gw_owner *owner, const gw_checkpoints *found)
{
    gw_buffer_clear(&owner->spills);
    for (size_t i = 0; i < found->count; i++)
        if (found->items[i].record.size) note(owner, strchr(found->items[i].job.text, '/') + 1);
    gw_file_path file = gw_shelf_file(owner->local.log->directory.text, owner->last.job.text);
    DIR *folder = opendir(dirname(file.text));
    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        note(owner, entry->d_name);
    if (folder) closedir(folder);
}
