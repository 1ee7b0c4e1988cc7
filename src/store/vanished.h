/* Making up for the deletes that compaction has dropped before a reader saw them. */
#ifndef GW_STORE_VANISHED_H
#define GW_STORE_VANISHED_H

#include "store/store.h"
#include "view/selection.h"

/* Zero is empty. */
typedef struct {
    gw_record *deletes;
    size_t count, capacity;
    gw_arena *ids;
} gw_vanished;

typedef struct {
    gw_type *type;
    int partition;
    gw_position position;
    /* What tells the features that it may have: its state, the history or both. */
    gw_state *state;
    bool asks_history;
} gw_compacted_reader;

/* Gives a delete for each feature of the reader of which the topic has no record left. They lead
 * up to its position on a new branch. If the history ends where the reader is, it takes them too,
 * and `is_stored` is set. */
gw_status gw_vanished_find(gw_vanished *vanished, const gw_compacted_reader *reader,
                           bool *is_stored, gw_error *err);

void gw_vanished_free(gw_vanished *vanished);

#endif
