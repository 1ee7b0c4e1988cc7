/* Reads a history's records in order, a bounded number at a time. */
#ifndef GW_HISTORY_WINDOW_H
#define GW_HISTORY_WINDOW_H

#include "feature/probe.h"
#include "history/entries.h"
#include "history/history.h"
#include "wire/tally.h"

typedef struct {
    int64_t from_ms, to_ms; /* Of the records' time, both included. */
    const gw_probe *probe;  /* May let other changes through too. */
    bool with_removals;     /* Deletes, clears and holes as well as changes. */
} gw_span;

/* Zero is empty. */
typedef struct {
    gw_entries entries;
    int64_t until_ms;  /* The entries are all that the span has up to here. */
    gw_positions ends; /* Of the history, when they were read. */
    gw_tally tally;    /* Only its holes are complete. */
} gw_window;

/* Replaces the window with the first records of the span, in order of time. */
gw_status gw_window_read(gw_window *window, const gw_history *history, gw_decoder *decoder,
                         const gw_span *span, gw_error *err);

/* Replaces the window with the records of the embedded log that come next after `positions`, in log
 * order, though their segments have gone; `ends` is where they end. GW_ERR_GONE if they have been
 * pruned. */
gw_status gw_window_recall(gw_window *window, const gw_history *history, gw_decoder *decoder,
                           const gw_positions *positions, gw_error *err);

void gw_window_free(gw_window *window);

#endif
