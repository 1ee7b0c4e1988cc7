/* Decides when segments are indexed, slabs merged, keyframes made, the past pruned and erasures
 * carried out. */
#ifndef GW_HISTORY_UPKEEP_H
#define GW_HISTORY_UPKEEP_H

#include "history/turn.h"
#include "wire/update.h"

typedef struct {
    /* The caller is about to leave: index at once, and give free space back. */
    bool finishing;
    bool waits;               /* For a few seconds, if another is at it. */
    bool all_segments;        /* However few. */
    const _Atomic bool *stop; /* Looked at between steps. May be NULL. */
    /* Kept between calls, so that a history at rest is not opened again and again. */
    int64_t rests_until_ms, seen_written_ms, sealed_at_ms, cleans_at_ms;
    uint32_t seen_revision;
} gw_upkeep;

/* Does nothing if another thread or process is at it. Can be killed at any moment. */
gw_status gw_history_upkeep(const gw_history *history, gw_decoder *decoder, gw_upkeep *upkeep,
                            gw_error *err);

bool gw_history_awaits_erasing(const gw_history *history);

/* Succeeds only once the files have nothing of what the erasures stored so far remove. */
gw_status gw_history_erase(const gw_history *history, gw_decoder *decoder, gw_error *err);

/* Merges slabs and makes keyframes, but neither indexes nor prunes. The caller holds the indexer
 * lock. */
gw_status gw_history_settle(gw_db *db, gw_decoder *decoder, gw_error *err);

/* The same, and it indexes every segment that is there when it begins. */
gw_status gw_history_index_all(gw_db *db, gw_decoder *decoder, gw_error *err);

/* Whether the history may hold GeoMesa records that were rejected under an earlier schema. */
bool gw_history_awaits_rereading(const gw_history *history, const gw_schema *schema);

/* Takes in those that the decoder's schema can read. Call it only once the history has all that the
 * topic had when `revision` was made. */
gw_status gw_history_reread(const gw_history *history, gw_decoder *decoder, uint32_t revision,
                            gw_error *err);

#endif
