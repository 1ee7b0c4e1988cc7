/* Reads a history's records in order, a bounded number at a time. */
#ifndef GW_HISTORY_EXCERPT_H
#define GW_HISTORY_EXCERPT_H

#include "history/history.h"
#include "history/span.h"

/* Zero is empty. */
typedef struct {
    gw_entries entries;
    int64_t until_ms;  /* The entries are all that the span has up to here. */
    gw_positions ends; /* Of the history, when they were read. */
    gw_tally tally;    /* Only its holes are complete. */
    /* How many stored versions the next read looks through. 0 leaves that to the span; each read
     * then adapts it to what was found. */
    int64_t breadth;
    /* If set, a change's value is only its checked attributes, which need no decoding again. */
    bool is_bare;
} gw_excerpt;

/* For a reader that may want only the first few. */
enum { GW_NARROW_EXCERPT = 8 << 10 };

/* Replaces the excerpt with the first records of the span, in order of time. */
gw_status gw_excerpt_read(gw_excerpt *excerpt, const gw_history *history, gw_decoder *decoder,
                          const gw_span *span, gw_error *err);

/* Within a transaction: ends the span with the first slab by which it has about `least` stored
 * versions, or else where it has `most`. Gives about how many it had before. */
double gw_span_shorten(gw_db *db, gw_span *span, int64_t least, int64_t most);

/* Hands `sink` all of the span's records, in order of time, outside any transaction. */
gw_status gw_excerpts_emit(const gw_history *history, gw_decoder *decoder, gw_span span,
                           gw_update_sink sink, gw_error *err);

/* Replaces the excerpt with the records of the embedded log that come next after `positions`, in
 * log order, though their segments have gone; `ends` is where they end. GW_ERR_GONE if they have
 * been pruned. If some may have been thinned away, its tally says so. */
gw_status gw_excerpt_recall(gw_excerpt *excerpt, const gw_history *history, gw_decoder *decoder,
                            const gw_positions *positions, gw_error *err);

void gw_excerpt_free(gw_excerpt *excerpt);

#endif
