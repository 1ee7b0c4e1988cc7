/* Changing a state. */
#include "base/pages.h"
#include "view/state_parts.h"

#include <geowake/view.h>

#include <stdlib.h>

/* So many features expire under one hold of the lock. */
enum { EXPIRY_BATCH = 1024 };

static size_t stored_size(size_t id_size, size_t packed_size)
{
    return offsetof(gw_stored, id) + id_size + 1 + packed_size;
}

static void release(gw_state *state, const gw_stored *stored)
{
    gw_pool_give_back(&state->pool, (void *)stored,
                      stored_size(stored->id_size, stored->packed_size));
}

static bool is_held(const gw_state *state, const gw_retired *retired)
{
    for (const gw_selection *reader = state->readers; reader; reader = reader->next)
        if (retired->stored->sequence < reader->sequence && reader->sequence <= retired->left_at)
            return true;
    return false;
}

/* A reader holds only the versions of its own moment, so however slow it is, it costs at most one
 * copy of the state. Those that were held are looked at again once their number has doubled. */
static void reclaim(gw_state *state)
{
    if (state->retired_count == 0) return;
    pthread_mutex_lock(&state->readers_mutex);
    const bool rechecks = !state->readers || state->retired_kept >= state->recheck_at;
    size_t kept = rechecks ? 0 : state->retired_kept;
    for (size_t i = kept; i < state->retired_count; i++) {
        if (is_held(state, &state->retired[i]))
            state->retired[kept++] = state->retired[i];
        else
            release(state, state->retired[i].stored);
    }
    pthread_mutex_unlock(&state->readers_mutex);
    state->retired_count = state->retired_kept = kept;
    if (rechecks) state->recheck_at = 2 * kept + 1024;
}

gw_state *gw_state_new(const gw_schema *schema)
{
    gw_state *state = calloc(1, sizeof *state);
    if (!state || !gw_id_map_reserve(&state->ids, 0)) {
        free(state);
        return NULL;
    }
    /* Otherwise a stream of queries could keep the consumer out for ever. */
    pthread_rwlockattr_t attributes;
    pthread_rwlockattr_init(&attributes);
    pthread_rwlockattr_setkind_np(&attributes, PTHREAD_RWLOCK_PREFER_WRITER_NONRECURSIVE_NP);
    pthread_rwlock_init(&state->lock, &attributes);
    pthread_rwlockattr_destroy(&attributes);
    pthread_mutex_init(&state->readers_mutex, NULL);
    state->schema = schema;
    state->oldest_ms = state->swept_ms = INT64_MIN;
    state->whole_from_ms = INT64_MIN;
    return state;
}

void gw_state_free(gw_state *state)
{
    if (!state) return;
    reclaim(state);
    for (size_t i = 0; state->pool.large_count > 0 && i < state->handle_count; i++)
        if (state->features[i]) release(state, state->features[i]);
    gw_pool_free(&state->pool);
    gw_pages_free((void *)state->features, state->handle_capacity * sizeof *state->features);
    gw_id_map_free(&state->ids);
    gw_rtree_free(state->tree);
    gw_deadlines_free(&state->deadlines);
    free(state->free_handles.handles);
    free(state->partition_tags);
    free(state->placeless);
    free(state->changes);
    free(state->retired);
    free(state->evicted);
    pthread_rwlock_destroy(&state->lock);
    free(state);
}

void gw_state_reserve(gw_state *state, size_t count)
{
    pthread_rwlock_wrlock(&state->lock);
    if (count > state->ids.count) gw_id_map_reserve(&state->ids, count - state->ids.count);
    pthread_rwlock_unlock(&state->lock);
}

void gw_state_set_schema(gw_state *state, const gw_schema *schema)
{
    if (schema == state->schema) return;
    pthread_rwlock_wrlock(&state->lock);
    state->schema = schema;
    pthread_rwlock_unlock(&state->lock);
}

int64_t gw_state_swept(const gw_state *state)
{
    return state->swept_ms;
}

static const gw_stored *if_shown(const gw_stored *stored)
{
    return stored && !gw_stored_is_hidden(stored) ? stored : NULL;
}

/* The functions that return bool run under the lock, and give false if memory has run out. */

static bool flush_moves(gw_state *state)
{
    const size_t count = state->move_count;
    state->move_count = 0;
    return count == 0 || gw_rtree_put(state->tree, state->moves, count);
}

static bool leave_tree(gw_state *state, uint32_t handle)
{
    if (!state->tree) return true;
    if (!flush_moves(state)) return false;
    gw_rtree_remove(state->tree, handle);
    return true;
}

static void unmark_placeless(gw_state *state, uint32_t handle)
{
    if (!state->placeless_count || handle / 64 >= state->placeless_words) return;
    state->placeless_count -= state->placeless[handle / 64] >> handle % 64 & 1;
    state->placeless[handle / 64] &= ~(UINT64_C(1) << handle % 64);
}

static bool mark_placeless(gw_state *state, uint32_t handle)
{
    const size_t had = state->placeless_words;
    if (!GW_RESERVE(state->placeless, state->placeless_words, handle / 64 + 1)) return false;
    memset(state->placeless + had, 0, (state->placeless_words - had) * sizeof *state->placeless);
    state->placeless[handle / 64] |= UINT64_C(1) << handle % 64;
    state->placeless_count++;
    return true;
}

static bool replace(gw_state *state, uint32_t handle, const gw_stored *after, gw_update_kind cause)
{
    if (!GW_RESERVE(state->changes, state->change_capacity, state->change_count + 1) ||
        !GW_RESERVE(state->retired, state->retired_capacity, state->retired_count + 1))
        return false;
    const gw_stored *before = state->features[handle];
    state->features[handle] = after;
    unmark_placeless(state, handle);
    const gw_change change = {if_shown(before), if_shown(after), .cause = cause};
    state->changes[state->change_count++] = change;
    state->hidden_count += after != change.after;
    state->hidden_count -= before != change.before;
    if (before) {
        state->retired[state->retired_count++] = (gw_retired){before, state->sequence};
        state->in_partition[before->partition]--;
        state->packed_bytes -= before->packed_size;
    }
    if (after) {
        state->in_partition[after->partition]++;
        state->packed_bytes += after->packed_size;
    }
    if (after && (!before || before->partition != after->partition))
        state->partition_tags[handle] = (uint8_t)after->partition;
    state->sequence++;
    return true;
}

static bool remove_feature(gw_state *state, uint32_t handle, gw_update_kind cause)
{
    if (!gw_handles_add(&state->free_handles, handle)) return false;
    const gw_text id = gw_stored_id(state->features[handle]);
    gw_id_map_remove(&state->ids, gw_key_hash(id), handle);
    return leave_tree(state, handle) && replace(state, handle, NULL, cause);
}

static uint32_t add_handle(gw_state *state, uint32_t hash)
{
    gw_handles *spare = &state->free_handles;
    if (!gw_id_map_reserve(&state->ids, 1) ||
        !GW_RESERVE(state->partition_tags, state->tag_capacity, state->handle_count + 1))
        return GW_NO_NUMBER;
    if (!GW_RESERVE_PAGES(state->features, state->handle_capacity,
                          state->handle_count + !spare->count))
        return GW_NO_NUMBER;
    const uint32_t handle =
        spare->count ? spare->handles[--spare->count] : (uint32_t)state->handle_count++;
    gw_id_map_add(&state->ids, hash, handle);
    return handle;
}

static inline bool store_change(gw_state *state, uint32_t handle, const gw_update *change)
{
    gw_stored *stored =
        gw_pool_take(&state->pool, stored_size(change->key.size, change->packed.size));
    if (!stored) return false;
    *stored = (gw_stored){.time_ms = change->time_ms,
                          .log_time_ms = change->place.log_time_ms,
                          .sequence = state->sequence,
                          .offset = change->place.offset,
                          .partition = (uint16_t)change->place.partition,
                          .packed_size = (uint32_t)change->packed.size,
                          .id_size = (uint16_t)change->key.size};
    char *id_end = mempcpy(stored->id, change->key.data, change->key.size);
    *id_end = 0;
    memcpy(id_end + 1, change->packed.data, change->packed.size);
    if (!replace(state, handle, stored, GW_UPDATE_CHANGE)) return false;
    if (!change->summary.has_bounds)
        return leave_tree(state, handle) && (!if_shown(stored) || mark_placeless(state, handle));
    if (state->tree)
        state->moves[state->move_count++] = (gw_rtree_item){change->summary.bounds, handle};
    return true;
}

static bool has_deadlines(const gw_state *state)
{
    return state->oldest_ms != INT64_MIN || state->is_limited;
}

static bool queue_all(gw_state *state)
{
    for (uint32_t i = 0; i < state->handle_count; i++)
        if (state->features[i] &&
            !gw_deadlines_add(&state->deadlines, i, state->features[i]->time_ms))
            return false;
    return true;
}

static bool is_overfull(const gw_state *state)
{
    return state->ids.count > GW_MAX_LIVE_EVENTS || state->packed_bytes > GW_MAX_LIVE_EVENT_BYTES;
}

static void note_evicted(gw_state *state, int partition, int64_t end, int64_t log_time_ms)
{
    gw_position *last = &state->evicted->of[partition];
    if (partition >= state->evicted->count) state->evicted->count = partition + 1;
    if (end > last->offset) last->offset = end;
    if (log_time_ms > last->log_time_ms) last->log_time_ms = log_time_ms;
}

/* Features of one time go together, and a late one at once, so that one time says what is held. */
static bool evict(gw_state *state)
{
    gw_deadlines *deadlines = &state->deadlines;
    while (gw_deadlines_due(deadlines, is_overfull(state) ? INT64_MAX : state->whole_from_ms)) {
        if (!gw_deadlines_due(deadlines, state->whole_from_ms))
            state->whole_from_ms = deadlines->heap[0].time_ms + 1;
        uint32_t handle;
        const gw_stored *stored = gw_deadlines_take(deadlines, state->whole_from_ms, &handle)
                                      ? state->features[handle]
                                      : NULL;
        if (!stored) continue;
        if (stored->time_ms >= state->whole_from_ms) {
            if (!gw_deadlines_add(deadlines, handle, stored->time_ms)) return false;
            continue;
        }
        note_evicted(state, stored->partition, stored->offset + 1, stored->log_time_ms);
        if (!remove_feature(state, handle, GW_UPDATE_NOTHING)) return false;
        state->changes[state->change_count - 1].is_evicted = true;
    }
    return true;
}

/* What was evicted is missed no more if it was written before that time, or before `clear`. */
static void forget_evicted(gw_state *state, int64_t log_time_ms, const gw_place *clear)
{
    if (state->whole_from_ms == INT64_MIN) return;
    bool lacks_any = false;
    for (int i = 0; i < state->evicted->count; i++) {
        gw_position *last = &state->evicted->of[i];
        if (last->log_time_ms < log_time_ms ||
            (clear && clear->partition == i && last->offset <= clear->offset))
            *last = (gw_position){0};
        lacks_any |= last->offset > 0;
    }
    if (!lacks_any) state->whole_from_ms = INT64_MIN;
}

static bool apply_change(gw_state *state, const gw_update *change, uint32_t hash, uint64_t *late)
{
    if (change->place.log_time_ms < state->swept_ms) return true;
    uint32_t handle = gw_state_find(state, gw_bytes_text(change->key), hash);
    if (handle != GW_NO_NUMBER) {
        const gw_stored *current = state->features[handle];
        const gw_place place = gw_stored_place(current);
        *late += change->time_ms < current->time_ms;
        if (!gw_version_before(current->time_ms, &place, change->time_ms, &change->place))
            return true;
    } else {
        if (change->time_ms < state->oldest_ms) return true;
        handle = add_handle(state, hash);
        if (handle == GW_NO_NUMBER) return false;
        if (has_deadlines(state) && !gw_deadlines_add(&state->deadlines, handle, change->time_ms))
            return false;
    }
    return store_change(state, handle, change);
}

static bool is_before(const gw_stored *stored, const gw_update *update)
{
    const gw_place place = gw_stored_place(stored);
    return gw_place_before(&place, &update->place);
}

static bool apply_delete(gw_state *state, const gw_update *update, uint32_t hash)
{
    const uint32_t handle = gw_state_find(state, gw_bytes_text(update->key), hash);
    return handle == GW_NO_NUMBER || !is_before(state->features[handle], update) ||
           remove_feature(state, handle, GW_UPDATE_DELETE);
}

/* To watchers it is a delete. */
static bool apply_erasure(gw_state *state, const gw_update *update)
{
    const gw_erasure *erasure = &update->erasure;
    const uint32_t handle = gw_state_find(state, erasure->id, gw_key_hash(erasure->id));
    if (handle == GW_NO_NUMBER) return true;
    const gw_stored *stored = state->features[handle];
    const gw_place place = gw_stored_place(stored);
    return !gw_erasure_covers(erasure, &update->place, stored->time_ms, &place) ||
           remove_feature(state, handle, GW_UPDATE_DELETE);
}

static bool apply_clear(gw_state *state, const gw_update *update)
{
    const int partition = update->place.partition;
    forget_evicted(state, 0, &update->place);
    for (size_t i = state->handle_count; state->in_partition[partition] > 0;) {
        const uint8_t *tag = memrchr(state->partition_tags, (uint8_t)partition, i);
        if (!tag) break;
        i = (size_t)(tag - state->partition_tags);
        const gw_stored *stored = state->features[i];
        if (stored && stored->partition == partition && is_before(stored, update) &&
            !remove_feature(state, (uint32_t)i, update->kind))
            return false;
    }
    return true;
}

static bool remove_written_before(gw_state *state, int64_t log_time_ms, gw_update_kind cause)
{
    forget_evicted(state, log_time_ms, NULL);
    for (size_t i = state->handle_count; i-- > 0;)
        if (state->features[i] && state->features[i]->log_time_ms < log_time_ms &&
            !remove_feature(state, (uint32_t)i, cause))
            return false;
    return true;
}

static bool apply_sweep(gw_state *state, int64_t log_time_ms)
{
    if (log_time_ms <= state->swept_ms) return true;
    state->swept_ms = log_time_ms;
    return remove_written_before(state, log_time_ms, GW_UPDATE_CLEAR);
}

/* Takes the lock, whatever it returns. */
static bool begin_change(gw_state *state)
{
    pthread_rwlock_wrlock(&state->lock);
    return !state->is_torn;
}

/* Releases the lock, and only then tells the watcher. */
static gw_status publish(gw_state *state, bool done, const gw_watcher *watcher, gw_error *err)
{
    done = done && flush_moves(state);
    if (!done) state->is_torn = true;
    pthread_rwlock_unlock(&state->lock);
    if (watcher && state->change_count > 0)
        watcher->tell(state->changes, state->change_count, watcher->ctx);
    state->change_count = 0;
    reclaim(state);
    return done ? GW_OK : gw_fail_memory(err);
}

/* Finding a feature takes three dependent loads. Made for a whole batch in turn, they overlap. */
static void prefetch(const gw_state *state, const gw_update *updates, size_t count,
                     uint32_t *hashes)
{
    uint32_t handles[GW_UPDATE_BATCH];
    for (size_t i = 0; i < count; i++) {
        hashes[i] = gw_key_hash(gw_bytes_text(updates[i].key));
        gw_id_map_prefetch(&state->ids, hashes[i]);
    }
    for (size_t i = 0; i < count; i++) {
        handles[i] = gw_id_map_guess(&state->ids, hashes[i]);
        if (handles[i] != GW_NO_NUMBER)
            __builtin_prefetch((const void *)&state->features[handles[i]]);
    }
    for (size_t i = 0; i < count; i++) {
        if (handles[i] == GW_NO_NUMBER) continue;
        /* All of a small one, since a later version is soon written there. */
        const char *stored = (const char *)state->features[handles[i]];
        for (size_t at = 0; at <= 128; at += 64)
            __builtin_prefetch(stored + at);
    }
}

gw_status gw_state_apply(gw_state *state, const gw_update *updates, size_t count,
                         const gw_watcher *watcher, uint64_t *late, gw_error *err)
{
    uint32_t hashes[GW_UPDATE_BATCH];
    prefetch(state, updates, count, hashes);
    bool done = begin_change(state);
    for (size_t i = 0; done && i < count; i++) {
        switch (updates[i].kind) {
        case GW_UPDATE_CHANGE: done = apply_change(state, &updates[i], hashes[i], late); break;
        case GW_UPDATE_DELETE: done = apply_delete(state, &updates[i], hashes[i]); break;
        case GW_UPDATE_ERASURE: done = apply_erasure(state, &updates[i]); break;
        /* What came before lost records may have been moved or deleted by them. */
        case GW_UPDATE_LOST: done = apply_clear(state, &updates[i]); break;
        case GW_UPDATE_CLEAR:
            done = apply_clear(state, &updates[i]) &&
                   (!updates[i].is_sweep || apply_sweep(state, updates[i].place.log_time_ms));
            break;
        default: break;
        }
    }
    return publish(state, done && (!state->is_limited || evict(state)), watcher, err);
}

gw_status gw_state_limit(gw_state *state, bool is_limited, gw_error *err)
{
    if (is_limited && !state->evicted) state->evicted = calloc(1, sizeof *state->evicted);
    if (is_limited && (!state->evicted || (!has_deadlines(state) && !queue_all(state))))
        return gw_fail_memory(err);
    state->is_limited = is_limited;
    return GW_OK;
}

int64_t gw_state_whole_from(const gw_state *state)
{
    return state->whole_from_ms;
}

void gw_state_adopt_evictions(gw_state *state, const gw_state *other)
{
    if (!state->is_limited) forget_evicted(state, INT64_MAX, NULL);
    if (other->whole_from_ms > state->whole_from_ms) state->whole_from_ms = other->whole_from_ms;
    for (int i = 0; other->evicted && i < other->evicted->count; i++)
        note_evicted(state, i, other->evicted->of[i].offset, other->evicted->of[i].log_time_ms);
}

gw_status gw_state_prune(gw_state *state, int64_t log_time_ms, const gw_watcher *watcher,
                         gw_error *err)
{
    const bool done =
        begin_change(state) && remove_written_before(state, log_time_ms, GW_UPDATE_NOTHING);
    return publish(state, done, watcher, err);
}

gw_status gw_state_redate(gw_state *state, int64_t latest_ms, int64_t log_time_ms, gw_error *err)
{
    bool done = begin_change(state);
    for (uint32_t i = 0; done && i < state->handle_count; i++) {
        if (!state->features[i] || state->features[i]->log_time_ms <= latest_ms) continue;
        gw_update change = gw_stored_update(state->features[i], state->schema);
        change.place.log_time_ms = log_time_ms;
        if (change.time_ms > log_time_ms) change.time_ms = log_time_ms;
        done = store_change(state, i, &change) && flush_moves(state) &&
               (!has_deadlines(state) || gw_deadlines_add(&state->deadlines, i, change.time_ms));
    }
    return publish(state, done, NULL, err);
}

static bool expire_some(gw_state *state)
{
    uint32_t handle;
    for (int i = 0;
         i < EXPIRY_BATCH && gw_deadlines_take(&state->deadlines, state->oldest_ms, &handle); i++) {
        const gw_stored *stored = state->features[handle];
        if (stored && !(stored->time_ms < state->oldest_ms
                            ? remove_feature(state, handle, GW_UPDATE_NOTHING)
                            : gw_deadlines_add(&state->deadlines, handle, stored->time_ms)))
            return false;
    }
    return true;
}

gw_status gw_state_expire(gw_state *state, int64_t oldest_ms, const gw_watcher *watcher,
                          gw_error *err)
{
    if (oldest_ms != INT64_MIN && !has_deadlines(state) && !queue_all(state))
        return gw_fail_memory(err);
    state->oldest_ms = oldest_ms;
    if (oldest_ms >= state->whole_from_ms) forget_evicted(state, INT64_MAX, NULL);
    gw_status status = GW_OK;
    while (status == GW_OK && gw_deadlines_due(&state->deadlines, oldest_ms))
        status = publish(state, begin_change(state) && expire_some(state), watcher, err);
    if (status != GW_OK || !state->is_limited || !is_overfull(state)) return status;
    return publish(state, begin_change(state) && evict(state), watcher, err);
}
