/* Finds, among many standing queries, those that a change may concern, by their boxes and ids. */
#ifndef GW_VIEW_WATCHLIST_H
#define GW_VIEW_WATCHLIST_H

#include "base/id_map.h"
#include "view/state.h"

/* Zero is empty. For one thread at a time. Functions that return bool give false if memory has run
 * out. */
typedef struct {
    void **members; /* By slot; NULL where it is free. */
    size_t slot_count, slot_capacity, count;
    gw_handles found; /* By the last search: slots, in order, each once. */
    gw_rtree *boxes;
    gw_id_map ids;
    gw_handles anywhere;
} gw_watchlist;

/* Gives `member` the first free slot. Keeps nothing of `probe`. */
bool gw_watchlist_add(gw_watchlist *list, void *member, const gw_probe *probe, uint32_t *taken);

/* `probe` is the one that it was added with. */
void gw_watchlist_remove(gw_watchlist *list, uint32_t slot, const gw_probe *probe);

/* Fills `found`, for both versions of a feature. Each may be NULL. */
bool gw_watchlist_search(gw_watchlist *list, const gw_feature *before, const gw_feature *after);

void gw_watchlist_free(gw_watchlist *list);

#endif
