/* The deletes and clears up to a time, and which versions they remove. */
#ifndef GW_HISTORY_REMOVALS_H
#define GW_HISTORY_REMOVALS_H

#include "base/text_set.h"
#include "segments/database.h"
#include "wire/update.h"

#include <pthread.h>

typedef struct {
    int64_t until_ms, last_tombstone;
    int64_t swept_ms; /* Changes with an earlier log time are cleared. */
    bool any_deletes, any_wipes;
    int64_t wiped_to[GW_MAX_PARTITIONS]; /* Changes at earlier offsets are cleared. */
    uint8_t *suspects; /* A bit for the hash of each id with a delete that matters; or NULL. */
    size_t suspect_mask;
    /* Those that are not tombstones yet, in chains by id. Clears are under the empty id. */
    gw_text_set recent_ids;
    gw_buffer chain_heads, recent;
    gw_buffer deferred; /* Deletes that are in no chain yet. */
    int searches;       /* Of those. */
} gw_removals;

/* `removals` is zero, or has been freed. */
void gw_removals_open(gw_removals *removals, gw_db *db, int64_t until_ms);
void gw_removals_free(gw_removals *removals);

/* Takes an update from the segments, in log order. It passes over those that remove nothing. */
gw_status gw_removals_add(gw_removals *removals, const gw_update *update, gw_error *err);

/* The same, but a delete is only listed, which is much quicker. It counts once it is admitted. */
gw_status gw_removals_defer(gw_removals *removals, const gw_update *update, gw_error *err);

/* Admits at least the deferred deletes of `only`; all, if that is NULL. */
gw_status gw_removals_admit(gw_removals *removals, const gw_text *only, gw_error *err);

static inline bool gw_removals_any(const gw_removals *removals)
{
    return removals->any_deletes || removals->any_wipes || removals->recent.size > 0 ||
           removals->swept_ms != INT64_MIN;
}

/* Says that only the deletes from `from_ms` on matter, and the late ones after the tombstone
 * `seen`. That spares most look-ups, unless there are `most` of them or more. */
void gw_removals_focus(gw_removals *removals, gw_db *db, int64_t from_ms, int64_t seen,
                       int64_t most);

/* The last delete of `id`, or a place before all. `mutex`, which may be NULL, guards `db`. */
gw_status gw_removals_last_delete(const gw_removals *removals, gw_db *db, pthread_mutex_t *mutex,
                                  gw_text id, gw_place *deleted, gw_error *err);

static inline bool gw_removals_cover(const gw_removals *removals, const gw_place *last_delete,
                                     const gw_place *change)
{
    return change->offset < removals->wiped_to[change->partition] ||
           change->log_time_ms < removals->swept_ms || gw_place_before(change, last_delete);
}

/* Whether a delete of `id` or a clear, at whatever time, lies between two of its changes. */
bool gw_removals_separate(const gw_removals *removals, gw_db *db, gw_text id,
                          const gw_place *earlier, const gw_place *later);

/* The same, or whether one may yet come: a clear by time can, from another partition. */
static inline bool gw_removals_may_separate(const gw_removals *removals, gw_db *db,
                                            const gw_schema *schema, gw_text id,
                                            const gw_place *earlier, const gw_place *later)
{
    return (gw_dialect_of(schema).clears_by_time && earlier->log_time_ms < later->log_time_ms) ||
           gw_removals_separate(removals, db, id, earlier, later);
}

#endif
