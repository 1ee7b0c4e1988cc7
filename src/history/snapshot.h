/* The state at one moment, read from a history: whole, or block by block as queries need it. */
#ifndef GW_HISTORY_SNAPSHOT_H
#define GW_HISTORY_SNAPSHOT_H

#include "history/history.h"
#include "history/newest.h"
#include "history/sources.h"
#include "wire/tally.h"

/* A state that takes whatever the sinks are given ends as the state at the moment. */
typedef struct {
    const gw_history *history;
    gw_decoder *decoder;
    gw_moment moment;
    gw_update_sink indexed; /* Takes changes only, in no order. */
    gw_update_sink recent;  /* Takes what the segments hold, in log order. */
    bool
        keeps_to_thread; /* Otherwise `indexed` may be called from another, though never at once. */
} gw_snapshot_source;

typedef struct gw_snapshot gw_snapshot;

/* Fills a zero `tally`, and `ends` with where the history ends. With `partial` NULL the whole state
 * is read. Otherwise `*partial` is NULL if that happened all the same, or else the rest waits for
 * gw_snapshot_fill. */
gw_status gw_snapshot_read(const gw_snapshot_source *source, gw_tally *tally, gw_positions *ends,
                           gw_snapshot **partial, gw_error *err);

/* Reads enough for the state to give right answers to `probe`; for the nearest, right ones up to
 * the bound `*rest`. GW_ERR_GONE if a slab has been replaced meanwhile: start over then. */
gw_status gw_snapshot_fill(gw_snapshot *snapshot, const gw_probe *probe, double *rest,
                           gw_error *err);

/* In place of filling the state with all: `visit` sees the other features in their blocks, and then
 * the state is right about its own. `held` has their ids, and may gain some. If `*is_done` is
 * false, nothing has happened, since filling is the better way. */
gw_status gw_snapshot_visit(gw_snapshot *snapshot, gw_text_set *held, gw_newest_fn *visit,
                            void *ctx, bool *is_done, gw_error *err);

bool gw_snapshot_is_whole(const gw_snapshot *snapshot);

/* About how many features there are. */
size_t gw_snapshot_size(const gw_snapshot *snapshot);

void gw_snapshot_free(gw_snapshot *snapshot);

#endif
