/* Which versions thinning drops. docs/thinning.md states the rule.
 *
 * A feature's versions in one interval, in order of time, fall into **stretches** with one label.
 * A version goes if a later one of its stretch outlasts it: no removal takes that one and leaves
 * this one. The first of a stretch with a label stays. */
#ifndef GW_HISTORY_THINNING_RULE_H
#define GW_HISTORY_THINNING_RULE_H

#include "history/corrections.h"
#include "history/removals.h"

/* Set the first two, and open the removals. */
typedef struct {
    int64_t every_ms;
    gw_db *db;
    gw_removals removals;
    gw_places dropped;

    /* Of the interval at hand. */
    int64_t start_ms;
    gw_text_set ids, labels;
    struct gw_stretch *stretches; /* By id: its latest. */
    struct gw_candidate *candidates;
    size_t stretch_capacity, candidate_count, candidate_capacity;
} gw_thinner;

/* The start of the interval that holds `time_ms`. */
int64_t gw_thinner_interval(const gw_thinner *thinner, int64_t time_ms);

/* Takes the indexed versions of whole intervals, in order of time and then of the log. */
gw_status gw_thinner_take(gw_thinner *thinner, const gw_update *change, gw_error *err);

/* Forgets the versions, and keeps the removals. */
void gw_thinner_reset(gw_thinner *thinner);
void gw_thinner_free(gw_thinner *thinner);

#endif
