/* How queries read a state: collect references under a short lock, and use them after it. */
#ifndef GW_VIEW_SELECTION_H
#define GW_VIEW_SELECTION_H

#include "feature/probe.h"
#include "view/stored.h"

typedef struct gw_state gw_state;

/* Each feature once, from one moment. Stays where it is, and valid, until it is released. */
typedef struct gw_selection {
    const gw_stored **features;
    size_t count;
    size_t inside; /* So many of the first lie wholly within a box; the rest need a recheck. */
    double rest;   /* For `nearest`: no feature left out has a lesser bound. */
    const gw_schema *schema;   /* Fits every feature here. It is the newest that the state has. */
    uint64_t sequence;         /* How many changes the state had made. */
    struct gw_selection *next; /* Private. */
} gw_selection;

gw_status gw_state_select(gw_state *state, const gw_probe *probe, gw_selection *selection,
                          gw_error *err);

/* Also safe after a failed gw_state_select. */
void gw_state_release(gw_state *state, gw_selection *selection);

static inline int64_t gw_selection_bytes(const gw_selection *selection)
{
    return (int64_t)(selection->count * sizeof *selection->features);
}

/* Fails for good once memory has run out in the middle of a change. So do selections and changes.
 */
gw_status gw_state_check(const gw_state *state, gw_error *err);

size_t gw_state_count(gw_state *state);

/* 0 if the R-tree has not been built. */
size_t gw_state_leaves_met(gw_state *state, const gw_box *box);

/* What a query runs on. */
typedef struct gw_scope {
    /* gw_state_select, after whatever must be done first. */
    gw_status (*select)(const struct gw_scope *scope, const gw_probe *probe,
                        gw_selection *selection, gw_error *err);
    size_t unread; /* About how many features there are, if the state does not hold them all yet. */
    gw_state *state;
    const gw_schema *schema; /* Stays the same for the whole query. */
    int64_t oldest_ms;       /* Features with an earlier time are hidden. INT64_MIN: none is. */
    const int64_t *replay_log_time_ms; /* As in gw_feature. */
    bool of_versions; /* Not a state, but versions that each have a KafkaLogTime of their own. */
} gw_scope;

#endif
