/* Of two versions with one id and event time, the later in the log corrects the earlier. A slab
 * notes the corrections within it. Those between slabs are rows of a table. So are those of a
 * version that is **ahead**: it goes by its log time, a little before its event time, so its
 * correction has a later time, though by GW_CLOCK_SKEW_MS at most. */
#ifndef GW_HISTORY_CORRECTIONS_H
#define GW_HISTORY_CORRECTIONS_H

#include "base/text_set.h"
#include "history/entries.h"
#include "history/slab.h"

typedef struct {
    int64_t time_ms;
    gw_place place;      /* Of the version that is corrected. */
    int64_t log_time_ms; /* Of its correction. */
} gw_correction;

#define GW_UNCORRECTED INT64_MIN

/* Zero is none. */
typedef struct {
    gw_correction *all;
    size_t count, capacity;
    int64_t ahead_until_ms; /* The last event time of the entries searched that are ahead, or 0. */
} gw_corrections;

gw_status gw_corrections_add(gw_corrections *list, gw_correction correction, gw_error *err);
void gw_corrections_free(gw_corrections *list);

/* Among entries that are sorted by feature, the first that corrects `entry`; or NULL. */
const gw_entry *gw_entry_correction(const gw_entries *entries, const gw_entry *entry);

/* Finds those that need a row, among some slabs and entries that no slab has yet, which are sorted
 * by feature. */
gw_status gw_corrections_find(gw_corrections *found, gw_db *db, gw_decoder *decoder,
                              const gw_slabs *others, const gw_entries *entries, gw_error *err);

/* It spoils the list. */
void gw_corrections_insert(gw_db *db, gw_corrections *corrections);

/* Lists the entries that the next one corrects: once they share a slab, they need no row. */
gw_status gw_corrections_list_settled(gw_corrections *settled, const gw_entries *entries,
                                      gw_error *err);
void gw_corrections_delete(gw_db *db, const gw_corrections *corrections);

/* The places of some versions, and the span of their times. Zero is empty. */
typedef struct {
    gw_text_set pages; /* Each is a partition and 64 offsets, */
    uint64_t *words;   /* and has a bit for each of those here. */
    size_t word_capacity;
    uint8_t *suspects;              /* A bit for the low bits of each offset. */
    struct gw_offset_range *ranges; /* More of them: see corrected_ranges.h. */
    size_t range_count, range_capacity;
    int64_t min_ms, max_ms;
    bool are_too_many; /* It lacks some of the table's, so ask gw_is_corrected too. */
    bool failed;       /* Memory has run out. */
} gw_places;

/* Leaves the span as it is. */
void gw_places_add(gw_places *places, gw_place place);

/* Adds the versions of a span that the table or `more` has corrected by the log time `known_ms`: of
 * the table's, about `most` at most. */
gw_status gw_places_add_corrected(gw_places *places, gw_db *db, const gw_corrections *more,
                                  int64_t from_ms, int64_t to_ms, int64_t known_ms, size_t most,
                                  gw_error *err);

static inline bool gw_places_any(const gw_places *places)
{
    return places->pages.count > 0 || places->range_count > 0;
}

/* Widens their span, before more are added. */
static inline void gw_places_span(gw_places *places, int64_t from_ms, int64_t to_ms)
{
    if (!gw_places_any(places) || from_ms < places->min_ms) places->min_ms = from_ms;
    if (!gw_places_any(places) || to_ms > places->max_ms) places->max_ms = to_ms;
}

static inline bool gw_places_meet(const gw_places *places, int64_t from_ms, int64_t to_ms)
{
    return places->are_too_many ||
           (gw_places_any(places) && places->min_ms <= to_ms && places->max_ms >= from_ms);
}

bool gw_places_have(const gw_places *places, gw_place place);
bool gw_is_corrected(gw_db *db, int64_t time_ms, const gw_place *place, int64_t known_ms);
void gw_places_free(gw_places *places);

/* Gives each corrected entry its correction's value, and leaves that one out. The entries are in
 * order of time, and have every version of their ids at their times. A correction stays
 * unless it comes next, at the same time. */
gw_status gw_entries_correct_in_place(gw_entries *entries, gw_error *err);

#endif
