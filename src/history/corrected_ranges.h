/* When a file is loaded again, long ranges of a partition's offsets are corrected at one log time.
 * Each takes one row, in place of a row for each version. */
#ifndef GW_HISTORY_CORRECTED_RANGES_H
#define GW_HISTORY_CORRECTED_RANGES_H

#include "history/corrections.h"

/* Stores those that form long ranges, and takes them out. The rest may change their order. */
void gw_corrected_ranges_store(gw_db *db, gw_corrections *corrections);

/* Adds the ranges that meet a span of time, and were corrected by the log time `known_ms`. */
gw_status gw_places_add_ranges(gw_places *places, gw_db *db, int64_t from_ms, int64_t to_ms,
                               int64_t known_ms, gw_error *err);
bool gw_places_have_in_ranges(const gw_places *places, const gw_place *place);

/* Splits the ranges that have that version. */
void gw_corrected_ranges_leave_out(gw_db *db, const gw_correction *version);

/* Drops those that end by `until_ms`, and were corrected before the log time `before_ms`. */
void gw_corrected_ranges_prune(gw_db *db, int64_t until_ms, int64_t before_ms);

void gw_corrected_ranges_copy(gw_db *from, gw_db *to, int partition);

#endif
