/* The one form in which every job saves its place. docs/formats.md gives the bytes. */
#ifndef GW_STORE_CHECKPOINT_H
#define GW_STORE_CHECKPOINT_H

#include "base/text_set.h"
#include "base/varint.h"
#include "store/shelf.h"

/* Of a run of partitions, by the process that owned them. */
typedef struct {
    gw_job_name job;
    uint64_t writer; /* Chosen at random by each owner. It ends the record's key. */
    /* The greatest of these counts. An owner's epoch is above all that it found, so a paused owner
     * that wakes cannot replace its heir's place. An erasure makes a revision. */
    uint64_t epoch, serial, revision;
    uint64_t home; /* Tells the logs apart that one consumer group's members may keep it in. */
    uint64_t first, count;
    gw_pieces state;    /* Sealed: its id, then each partition's offset and sized state. */
    const char *label;  /* Of the state, or NULL. */
    gw_bytes sinks;     /* A varint for each. */
    gw_bytes positions; /* Sized, for each partition. */

    /* Set by the reader. */
    gw_shelf *shelf;
    gw_buffer record;
    bool is_damaged;
} gw_checkpoint;

/* Zero is empty. One that was deleted has no partitions. */
typedef struct {
    gw_text_set keys;
    gw_checkpoint *items;
    size_t count, capacity;
} gw_checkpoints;

/* Adds the latest of each writer, of the jobs whose names begin with `prefix`. */
gw_status gw_checkpoints_read(gw_shelf *shelf, const char *prefix, gw_checkpoints *found,
                              gw_error *err);
void gw_checkpoints_free(gw_checkpoints *found);

typedef bool gw_checkpoint_test(const gw_checkpoint *checkpoint, uint64_t partition,
                                const void *ctx);

/* The one that counts for a partition of the job, or NULL. If there is a test, it must pass it. */
const gw_checkpoint *gw_checkpoints_best_where(const gw_checkpoints *found, const char *job,
                                               uint64_t partition, gw_checkpoint_test *test,
                                               const void *ctx);

static inline const gw_checkpoint *gw_checkpoints_best(const gw_checkpoints *found, const char *job,
                                                       uint64_t partition)
{
    return gw_checkpoints_best_where(found, job, partition, NULL, NULL);
}

/* Only queues it. One with no partitions deletes its writer's. */
gw_status gw_checkpoint_write(const gw_checkpoint *checkpoint, gw_producer *producer,
                              gw_error *err);

/* Stores `state`, which may be empty, and then the checkpoint. It has no owner's transaction. */
gw_status gw_checkpoint_store(gw_checkpoint *checkpoint, gw_shelf *shelf, gw_bytes state,
                              gw_error *err);

/* With its state. A local one needs only its `job` and `shelf`. */
gw_status gw_checkpoint_remove(const gw_checkpoint *checkpoint, gw_error *err);

/* Of all the jobs that read the topic of a type that is dropped. It gives a notice of a failure. */
void gw_checkpoints_drop(gw_store *store, const char *topic);

/* `partitions` begins after the id. It is empty if the checkpoint has no state. */
gw_status gw_checkpoint_read_state(const gw_checkpoint *checkpoint, gw_buffer *state,
                                   gw_unread *partitions, gw_error *err);

/* Appends a checksum of the buffer. */
void gw_seal(gw_buffer *buffer);
/* What lies before the checksum. It has failed if that is wrong. */
gw_unread gw_unseal(gw_bytes sealed);

#endif
