/* Which features of a type a window's groups come from, so that they can be erased from it.
 *
 * One feature's part cannot be taken out of an aggregate. So a group that comes only from an erased
 * feature goes, and one that it shares with others loses the values that it keeps. */
#ifndef GW_PIPELINE_WINDOW_SHARES_H
#define GW_PIPELINE_WINDOW_SHARES_H

#include "pipeline/window/panes.h"

/* Whether its progress holds values of records as they were. */
static inline bool gw_aggregate_keeps_values(gw_aggregate_function function)
{
    return function != GW_AGGREGATE_COUNT && !gw_aggregate_is_summed(function);
}

/* These give false if memory has run out. */

/* Call it for each addition to a group. */
bool gw_window_note_share(const gw_window_plan *plan, gw_window_pane *pane, uint32_t group,
                          gw_ancestor ancestor);

/* For one that the pane does not have. */
bool gw_window_add_share(gw_window_pane *pane, const gw_window_share *share);

/* For one that it may have. */
bool gw_window_merge_share(gw_window_pane *pane, const gw_window_share *share);

/* Drops those with no additions, and those whose groups' new numbers are GW_NO_NUMBER. */
bool gw_window_renumber_shares(gw_window_pane *pane, const uint32_t *numbers);

/* Adds to `spoiled` the groups that lose values. */
bool gw_window_erase(gw_window_panes *panes, const gw_erased *erased, size_t *spoiled);

#endif
