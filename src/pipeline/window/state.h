/* The open windows of one partition, or of all of them. */
#ifndef GW_PIPELINE_WINDOW_STATE_H
#define GW_PIPELINE_WINDOW_STATE_H

#include "pipeline/window/movers.h"

/* It must not be moved. */
typedef struct {
    /* If the plan has lanes, these are empty, and `closed_ms` only tells which records are late. */
    gw_window_panes panes;
    gw_window_lanes lanes;
    gw_window_movers movers;
    gw_crs crs;         /* Of the positions. */
    gw_buffer identity; /* Room to work one out. */
    gw_arena *identity_arena;
    size_t bytes, changes; /* When it was last measured, and since then. */
} gw_window_state;

/* The odometer must suit `crs` by the time that it closes windows with fixes. */
void gw_window_state_init(gw_window_state *state, const gw_window_plan *plan,
                          const gw_odometer *odometer, gw_window_tally *tally);
void gw_window_state_free(gw_window_state *state);

/* Many lanes are measured only after as many changes. */
size_t gw_window_state_bytes(gw_window_state *state);

/* These find or add. They give GW_NO_NUMBER or NULL if memory has run out. */
uint32_t gw_window_state_group(gw_window_state *state, gw_window_pane *pane, gw_bytes key);
gw_window_lane *gw_window_state_lane(gw_window_state *state, gw_bytes key);

/* As gw_window_close, but a lane keeps the windows that a leg may yet reach. */
gw_status gw_window_state_close(gw_window_state *state, int64_t watermark_ms,
                                gw_window_result_fn give, void *ctx, gw_error *err);

/* As gw_window_erase. */
bool gw_window_state_forget(gw_window_state *state, const gw_erased *erased, size_t *spoiled);

/* What saved bytes have. A distance was once saved with no lanes, as fixes in panes. */
typedef struct {
    bool has_shares, has_lanes;
} gw_window_layout;

void gw_window_state_save(const gw_window_state *state, gw_buffer *out);

/* Into a new state. Sets `failed` if the bytes are damaged or memory has run out. */
void gw_window_state_restore(gw_window_state *state, gw_unread *in, gw_window_layout layout,
                             gw_arena *scratch);

#endif
