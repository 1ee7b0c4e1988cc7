/* The process that runs some of a pipeline's partitions, and saves their place. */
#ifndef GW_PIPELINE_OWNER_H
#define GW_PIPELINE_OWNER_H

#include "log/cluster.h"
#include "log/transaction.h"
#include "pipeline/engine.h"
#include "store/checkpoint.h"

struct gw_membership {
    gw_log *cluster;
    gw_group_options options;
    gw_group *group; /* The owner joins it. */
    const gw_group_news *news;
};

struct gw_owner {
    gw_pipeline *pipeline;
    bool commits, reads_group; /* The source is a plain topic, and its records come by the group. */
    char topic[NAME_MAX], name[NAME_MAX]; /* The second names its transactions and own group. */
    gw_membership own, *membership;       /* The second is NULL if a lock is enough. */
    gw_lock lock, pause;                  /* A backup holds the second. */
    bool needs_lock, is_standing_by;
    bool has_served_sinks; /* Until it has, a sink that was misspelt may be corrected. */

    gw_shelf remote, local, *shelf; /* The last is the one that it writes. */
    gw_producer *producer;          /* Of the pipeline's transaction, if it has one. */
    gw_checkpoint last;             /* It has no partitions while this process has none. */
    gw_buffer positions, state, part;

    gw_shelf copies;  /* On the source's cluster, if it reads a group. */
    gw_pieces copied; /* The state that it last put there. */
    bool makes_copies, lacks_copies;

    gw_buffer spills, kept_spills; /* Ids: of all its own, and of those that `last` names. */
};

/* owner.c */

/* For a source that reads the group. Partitions change hands within it. */
gw_status gw_owner_poll_group(gw_owner *owner, int timeout_ms, gw_error *err);

/* place.c */

/* From every shelf that it may read. `local` is that of `job`. */
gw_status gw_place_find(gw_owner *owner, gw_shelf *local, const char *job, gw_checkpoints *found,
                        gw_error *err);

/* Restores the partitions from what was saved, and saves that as this process's. With a count of 0
 * it takes all. It may find that the group has moved on, and then has none. */
gw_status gw_place_take(gw_owner *owner, int first, int count, gw_error *err);

/* group_place.c: what is committed with the group's offsets. */

/* Whether the group's offset is but a report of that checkpoint, or has expired. It takes the
 * owner. */
gw_checkpoint_test gw_group_place_follows;

/* Restores the partition as the group has it. */
gw_status gw_group_place_take(gw_owner *owner, int partition, gw_error *err);

/* Reports the last checkpoint. */
gw_status gw_group_place_commit(gw_owner *owner, bool *accepted, gw_error *err);

/* Turns a lack of the right to write `copies` into a notice. */
gw_status gw_group_place_check_right(gw_owner *owner, gw_status status, gw_error *err);

/* spill.c */

/* Learns of those that earlier owners of its partitions wrote. */
void gw_spills_take_over(gw_owner *owner, const gw_checkpoints *found);

/* Once the last checkpoint is known to count: removes those that it does not name. */
gw_status gw_spills_sweep(gw_owner *owner, gw_error *err);

#endif
