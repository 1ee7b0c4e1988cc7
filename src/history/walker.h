/* Reads the runs of epochs and of the overlay. Damage is reported with the span that it affects. */
#ifndef GW_HISTORY_WALKER_H
#define GW_HISTORY_WALKER_H

#include "feature/probe.h"
#include "history/block.h"
#include "history/epoch.h"

/* Set the first four, and leave the rest zero. */
typedef struct gw_walker {
    gw_db *db;
    gw_decoder *decoder;
    /* Looks at `run`, and passes on the versions that it wants with gw_walker_emit. */
    gw_status (*visit)(struct gw_walker *walker, gw_run *run, gw_error *err);
    void *ctx;
    gw_batch batch; /* Set its sink too. It is flushed after each block. */
    gw_buffer plain;
    gw_run run;
} gw_walker;

void gw_walker_free(gw_walker *walker);

gw_status gw_walker_emit(gw_walker *walker, size_t version, gw_error *err);

gw_status gw_walk_block(gw_walker *walker, const gw_epoch *epoch, int64_t block, gw_error *err);
gw_status gw_walk_epoch(gw_walker *walker, const gw_epoch *epoch, gw_error *err);

/* `rows` give the ids of rows of the overlay. */
gw_status gw_walk_overlay(gw_walker *walker, gw_rows *rows, gw_error *err);

/* Passes `status` on, and names the epoch's span if it tells of damage. */
gw_status gw_epoch_report(gw_db *db, gw_status status, const gw_epoch *epoch, gw_error *err);

gw_status gw_epoch_read_part(gw_db *db, const gw_epoch *epoch, int64_t part, gw_buffer *plain,
                             gw_error *err);

/* Gives `boxes` one gw_box for each block. That of a block without geometry meets nothing. */
gw_status gw_epoch_read_boxes(gw_db *db, const gw_epoch *epoch, gw_buffer *boxes, gw_error *err);

/* Appends the blocks that may hold runs of `id`. */
gw_status gw_epoch_find_id(gw_walker *walker, const gw_epoch *epoch, gw_text id, gw_handles *blocks,
                           gw_error *err);

/* Appends the blocks that may hold the probe's ids or meet its boxes, some perhaps twice. `boxes`
 * is read if it is empty and needed. */
gw_status gw_epoch_find(gw_walker *walker, const gw_epoch *epoch, const gw_probe *probe,
                        gw_buffer *boxes, gw_handles *blocks, gw_error *err);

#endif
