#include "history/removals.h"

#include "history/slab.h"
#include "history/tombstones.h"

#include <stdlib.h>

void gw_removals_open(gw_removals *removals, gw_db *db, int64_t until_ms)
{
    *removals = (gw_removals){.until_ms = until_ms,
                              .swept_ms = gw_sweep_before(db, until_ms),
                              .last_tombstone = gw_db_run_plain(db, "SELECT max(id) FROM marks")};
    if (removals->last_tombstone == 0) return;
    removals->any_deletes = gw_db_run_plain(db, "SELECT 1 FROM marks WHERE kind = 1 LIMIT 1");
    removals->any_wipes = gw_db_run_plain(db, "SELECT 1 FROM marks WHERE kind IN (2, 3) LIMIT 1");
    const int64_t last = gw_db_run_plain(db, "SELECT max(partition) FROM partitions");
    for (int i = 0; removals->any_wipes && i <= last && i < GW_MAX_PARTITIONS; i++)
        removals->wiped_to[i] =
            gw_db_run(db,
                      "SELECT offset FROM marks INDEXED BY wipes WHERE kind IN (2, 3)"
                      " AND partition = ?1 AND time <= ?2 ORDER BY offset DESC LIMIT 1",
                      i, until_ms);
}

void gw_removals_free(gw_removals *removals)
{
    free(removals->suspects);
    removals->suspects = NULL;
    gw_text_set_free(&removals->recent_ids);
    gw_buffer_free(&removals->chain_heads);
    gw_buffer_free(&removals->recent);
    gw_buffer_free(&removals->deferred);
}

typedef struct {
    gw_place place;
    uint32_t earlier; /* The one before it in its chain, or GW_NO_NUMBER. */
} recent_removal;

gw_status gw_removals_add(gw_removals *removals, const gw_update *update, gw_error *err)
{
    const bool wipes = update->kind == GW_UPDATE_CLEAR || update->kind == GW_UPDATE_LOST;
    if (!wipes && update->kind != GW_UPDATE_DELETE) return GW_OK;
    if (wipes) removals->wiped_to[update->place.partition] = update->place.offset;
    const uint32_t chain =
        gw_text_set_add(&removals->recent_ids, wipes ? gw_text_of("") : gw_bytes_text(update->key));
    if (chain == removals->chain_heads.size / sizeof chain)
        gw_buffer_add(&removals->chain_heads, &(uint32_t){GW_NO_NUMBER}, sizeof chain);
    if (chain == GW_NO_NUMBER || removals->chain_heads.failed) return gw_fail_memory(err);
    uint32_t *head = (uint32_t *)removals->chain_heads.data + chain;
    gw_buffer_add(&removals->recent, &(recent_removal){update->place, *head},
                  sizeof(recent_removal));
    if (!removals->recent.failed)
        *head = (uint32_t)(removals->recent.size / sizeof(recent_removal) - 1);
    return gw_buffer_status(&removals->recent, err);
}

typedef struct {
    gw_place place;
    uint32_t id_size;
    uint8_t id[];
} deferred_delete;

static size_t deferred_size(size_t id_size)
{
    enum { ALIGNMENT = _Alignof(deferred_delete) };
    return (offsetof(deferred_delete, id) + id_size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
}

gw_status gw_removals_defer(gw_removals *removals, const gw_update *update, gw_error *err)
{
    if (update->kind != GW_UPDATE_DELETE) return gw_removals_add(removals, update, err);
    const size_t size = deferred_size(update->key.size);
    deferred_delete *listed = (deferred_delete *)gw_buffer_reserve(&removals->deferred, size);
    if (!listed) return gw_fail_memory(err);
    listed->place = update->place;
    listed->id_size = (uint32_t)update->key.size;
    memcpy(listed->id, update->key.data, update->key.size);
    removals->deferred.size += size;
    return GW_OK;
}

gw_status gw_removals_admit(gw_removals *removals, const gw_text *only, gw_error *err)
{
    enum { MOST_SEARCHES = 8 }; /* They cost about as much as admitting all. */
    const gw_buffer *list = &removals->deferred;
    if (list->size == 0) return GW_OK;
    if (removals->searches++ >= MOST_SEARCHES) only = NULL;
    gw_status status = GW_OK;
    for (size_t at = 0; status == GW_OK && at < list->size;) {
        const deferred_delete *each = (const deferred_delete *)(list->data + at);
        const gw_bytes id = {each->id, each->id_size};
        at += deferred_size(id.size);
        if (!only || gw_text_equals(*only, gw_bytes_text(id)))
            status = gw_removals_add(
                removals, &(gw_update){GW_UPDATE_DELETE, .place = each->place, .key = id}, err);
    }
    if (status == GW_OK && !only) gw_buffer_free(&removals->deferred);
    return status;
}

static const recent_removal *recent_at(const gw_removals *removals, uint32_t index)
{
    return index == GW_NO_NUMBER ? NULL : (const recent_removal *)removals->recent.data + index;
}

static const recent_removal *last_recent(const gw_removals *removals, gw_text id)
{
    const uint32_t chain = gw_text_set_find(&removals->recent_ids, id);
    return chain == GW_NO_NUMBER
               ? NULL
               : recent_at(removals, ((const uint32_t *)removals->chain_heads.data)[chain]);
}

static bool recent_lies_between(const gw_removals *removals, gw_text id, const gw_place *earlier,
                                const gw_place *later)
{
    for (const recent_removal *each = last_recent(removals, id); each;
         each = recent_at(removals, each->earlier)) {
        const bool is_beside = each->place.partition == earlier->partition;
        if (!is_beside && id.size == 0) continue;
        if (is_beside && each->place.offset < earlier->offset) break;
        if (gw_place_before(earlier, &each->place) && gw_place_before(&each->place, later))
            return true;
    }
    return false;
}

#define DELETES_THAT_BEAR                                                                          \
    "SELECT key FROM marks WHERE kind = 1 AND time BETWEEN ?1 AND ?2 UNION ALL"                    \
    " SELECT key FROM marks INDEXED BY late_deletes WHERE late AND id > ?3 AND time < ?1 LIMIT ?4"

void gw_removals_focus(gw_removals *removals, gw_db *db, int64_t from_ms, int64_t seen,
                       int64_t most)
{
    if (!removals->any_deletes || removals->suspects) return;
    const int64_t count = gw_db_run(db, "SELECT count(*) FROM (" DELETES_THAT_BEAR ")", from_ms,
                                    removals->until_ms, seen, most);
    if (count == most) return;
    size_t bits = 1024;
    while (bits < (size_t)count * 32)
        bits *= 2;
    removals->suspects = calloc(bits / 8, 1);
    removals->suspect_mask = bits - 1;
    gw_rows *rows = gw_db_query(db, DELETES_THAT_BEAR, from_ms, removals->until_ms, seen, most);
    while (removals->suspects && gw_rows_next(rows)) {
        const size_t bit = gw_directory_hash(gw_bytes_text(gw_rows_bytes(rows, 0))) & (bits - 1);
        removals->suspects[bit / 8] |= (uint8_t)(1 << bit % 8);
    }
}

static bool is_suspect(const gw_removals *removals, gw_text id)
{
    if (!removals->any_deletes || !removals->suspects) return removals->any_deletes;
    const size_t bit = gw_directory_hash(id) & removals->suspect_mask;
    return removals->suspects[bit / 8] >> bit % 8 & 1;
}

gw_status gw_removals_last_delete(const gw_removals *removals, gw_db *db, pthread_mutex_t *mutex,
                                  gw_text id, gw_place *deleted, gw_error *err)
{
    const recent_removal *recent = last_recent(removals, id);
    *deleted = recent ? recent->place : (gw_place){-1, INT64_MIN, -1};
    if (!is_suspect(removals, id)) return GW_OK;
    if (mutex) pthread_mutex_lock(mutex);
    gw_rows *rows = gw_db_query(db,
                                "SELECT offset, time, partition FROM marks INDEXED BY deletes_by_id"
                                " WHERE kind = 1 AND key = ?3 AND time <= ?1 AND id <= ?2"
                                " ORDER BY time DESC",
                                removals->until_ms, removals->last_tombstone);
    /* Tombstones of one time need not be stored in the order of the log: some may have been
     * adopted. */
    for (gw_rows_with(rows, 3, gw_text_bytes(id));
         gw_rows_next(rows) && gw_rows_number(rows, 1) >= deleted->log_time_ms;) {
        const gw_place marked = gw_tombstone_place(rows);
        if (gw_place_before(deleted, &marked)) *deleted = marked;
    }
    const gw_status status = gw_db_status(db, GW_OK, err);
    if (mutex) pthread_mutex_unlock(mutex);
    return status;
}

bool gw_removals_separate(const gw_removals *removals, gw_db *db, gw_text id,
                          const gw_place *earlier, const gw_place *later)
{
    if (earlier->partition != later->partition)
        return removals->any_deletes || removals->any_wipes || removals->recent.size > 0;
    if (recent_lies_between(removals, id, earlier, later) ||
        recent_lies_between(removals, gw_text_of(""), earlier, later))
        return true;
    if (removals->any_wipes &&
        gw_db_run(db,
                  "SELECT 1 FROM marks INDEXED BY wipes WHERE kind IN (2, 3) AND partition = ?1"
                  " AND offset BETWEEN ?2 AND ?3 LIMIT 1",
                  earlier->partition, earlier->offset, later->offset))
        return true;
    if (!removals->any_deletes) return false;
    gw_rows *rows = gw_db_query(
        db,
        "SELECT 1 FROM marks INDEXED BY deletes_by_id WHERE kind = 1 AND key = ?6"
        " AND time BETWEEN ?4 AND ?5 AND (partition != ?1 OR offset BETWEEN ?2 AND ?3) LIMIT 1",
        earlier->partition, earlier->offset, later->offset, earlier->log_time_ms,
        later->log_time_ms);
    return gw_rows_run(gw_rows_with(rows, 6, gw_text_bytes(id)));
}
