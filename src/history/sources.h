/* The slabs that the state at a moment rests on: a keyframe's, and those that it does not cover. */
#ifndef GW_HISTORY_SOURCES_H
#define GW_HISTORY_SOURCES_H

#include "history/scan.h"

typedef struct {
    int64_t at_ms;     /* No later than `known_ms`. */
    int64_t known_ms;  /* Records with a later log time do not count. */
    int64_t oldest_ms; /* Older features are left out. */
} gw_moment;

/* Zero is none. */
typedef struct {
    gw_slabs slabs;      /* The one that reaches latest comes first. */
    int64_t keyframe_ms; /* INT64_MIN if there is none. */
    /* They have taken account of the deletes before this time, up to this tombstone. */
    int64_t deletes_from_ms, tombstones_seen;
} gw_sources;

/* Free their slabs. */
gw_sources gw_sources_find(gw_db *db, gw_moment moment);

/* A scan that chooses, of each run, the version that is current at the moment. */
gw_history_scan gw_history_scan_of_moment(gw_db *db, gw_decoder *decoder, gw_moment moment,
                                          const gw_removals *removals);

/* About how many ids some slabs have between them. */
gw_status gw_slabs_count_ids(const gw_slabs *slabs, gw_db *db, int64_t *ids, gw_error *err);

/* Puts the one that reaches latest first. */
void gw_slabs_sort_by_reach(gw_slabs *slabs);

#endif
