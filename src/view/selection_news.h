/* How a watcher's changes line up with selections. */
#ifndef GW_VIEW_SELECTION_NEWS_H
#define GW_VIEW_SELECTION_NEWS_H

#include "view/state.h"

typedef struct {
    const gw_change *changes;
    size_t count;
    uint64_t sequence; /* That of a selection which holds the last of them, and nothing later. */
} gw_told_changes;

/* The batch that is being told, if any. On the changing thread only. */
gw_told_changes gw_state_told(const gw_state *state);

#endif
