/* What a history file's tables say of it as a whole, without any record being read. */
#ifndef GW_HISTORY_OUTLINE_H
#define GW_HISTORY_OUTLINE_H

#include "history/slab.h"
#include "wire/subset.h"

uint64_t gw_outline_unindexed(gw_db *db);
uint64_t gw_outline_slab_count(gw_db *db);

/* Appends the slabs that are neither keyframes nor remnants. */
gw_status gw_outline_whole_slabs(gw_db *db, gw_slabs *slabs, gw_error *err);

typedef struct {
    int64_t id, min_ms, count;
} gw_segment_outline;

/* Appends one for each segment, in order of arrival. */
void gw_outline_segments(gw_db *db, gw_buffer *outlines);

/* Sets, for each partition that lacks records, the time before which it does. */
void gw_outline_gaps(gw_db *db, int64_t before_ms[GW_MAX_PARTITIONS]);

/* Whether it has some partitions, but none of these. */
bool gw_outline_has_only_others(gw_db *db, const gw_subset *own);

/* Gives a row to each of the first `count` partitions, and to all before the last that has one. */
void gw_outline_fill_partitions(gw_db *db, int count);

#endif
