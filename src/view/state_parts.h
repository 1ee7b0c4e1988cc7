/* The inside of a state, for the files that change it and read it. */
#ifndef GW_VIEW_STATE_PARTS_H
#define GW_VIEW_STATE_PARTS_H

#include "base/deadlines.h"
#include "base/hash.h"
#include "base/id_map.h"
#include "base/pool.h"
#include "base/text.h"
#include "view/state.h"

#include <pthread.h>

/* A version that has left the state, but that a watcher or a selection may still be reading. */
typedef struct {
    const gw_stored *stored;
    uint64_t left_at; /* The state's sequence then. */
} gw_retired;

struct gw_state {
    /* Selections read under this lock. The changing thread takes it only to write. */
    pthread_rwlock_t lock;
    const gw_schema *schema;
    uint64_t sequence;
    gw_id_map ids;              /* Give handles. */
    const gw_stored **features; /* By handle; NULL where the handle is free. */
    size_t handle_count, handle_capacity;
    size_t hidden_count;
    gw_rtree *tree;
    uint64_t *placeless; /* A bit for each handle whose feature is shown, but has no bounds. */
    size_t placeless_words, placeless_count;

    _Atomic int64_t whole_from_ms;
    _Atomic bool is_torn; /* Memory ran out in the middle of a change. */

    pthread_mutex_t readers_mutex;
    gw_selection *readers;

    /* The changing thread's own. */
    gw_pool pool;
    gw_handles free_handles;
    uint32_t in_partition[GW_MAX_PARTITIONS];
    uint8_t *partition_tags; /* By handle: its low byte, so that a clear reads no other feature. */
    size_t tag_capacity;
    int64_t oldest_ms;
    int64_t swept_ms; /* Changes with an earlier log time are cleared, whenever they come. */
    gw_deadlines deadlines;
    size_t packed_bytes;
    bool is_limited;
    /* By partition, once it has been limited: past the last feature that it lacks by eviction. */
    gw_positions *evicted;
    gw_rtree_item moves[GW_UPDATE_BATCH];
    size_t move_count;
    gw_change *changes;
    size_t change_count, change_capacity;
    gw_retired *retired;
    size_t retired_count, retired_capacity, retired_kept, recheck_at;
};

/* The feature's handle, or GW_NO_NUMBER. */
static inline uint32_t gw_state_find(const gw_state *state, gw_text id, uint32_t hash)
{
    uint32_t handle;
    GW_ID_MAP_FIND(&state->ids, hash, handle,
                   gw_text_equals(gw_stored_id(state->features[handle]), id));
    return handle;
}

#endif
