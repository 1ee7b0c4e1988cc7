/* Which versions thinning drops. docs/thinning.md states the rule.
 *
 * A feature's versions in one interval, in order of time, fall into **stretches** with one label.
 * A version goes if a later one of its stretch outlasts it: no removal takes that one and leaves
 * this one. The first of a stretch with a label stays. */
#ifndef GW_HISTORY_THINNING_RULE_H
#define GW_HISTORY_THINNING_RULE_H

#include "base/text_set.h"
#include "wire/update.h"

/* Set `every_ms`. */
typedef struct {
    int64_t every_ms;

    struct gw_scoped_removal *removals;
    size_t removal_count, removal_capacity;
    bool are_sorted;

    /* Of the interval at hand. */
    int64_t start_ms;
    gw_text_set ids, labels;
    struct gw_stretch *stretches; /* By id: its latest. */
    struct gw_candidate *candidates;
    size_t stretch_capacity, candidate_count, candidate_capacity;

    gw_text_set pages; /* Of `dropped`, each by its partition and first offset. */
    uint64_t *dropped;
    size_t dropped_capacity;
} gw_thinner;

/* The start of the interval that holds `time_ms`. */
int64_t gw_thinner_interval(const gw_thinner *thinner, int64_t time_ms);

/* A gw_update_sink for deletes, clears and holes, in any order, before any version. */
gw_status gw_thinner_take_removals(const gw_update *updates, size_t count, void *thinner,
                                   gw_error *err);

/* Takes the versions of whole intervals, in order of time and then of the log. */
gw_status gw_thinner_take(gw_thinner *thinner, const gw_update *change, gw_error *err);

bool gw_thinner_drops(const gw_thinner *thinner, const gw_place *place);

static inline bool gw_thinner_drops_any(const gw_thinner *thinner)
{
    return thinner->pages.count > 0;
}

/* Forgets the versions, and keeps the removals. */
void gw_thinner_reset(gw_thinner *thinner);
void gw_thinner_free(gw_thinner *thinner);

#endif
