/* Reading a state. */
#include "base/task.h"
#include "geo/geometry.h"
#include "view/state_parts.h"

#include <stdlib.h>

enum { PREFETCH_DISTANCE = 16 };

gw_update gw_stored_update(const gw_stored *stored, const gw_schema *schema)
{
    gw_update update = {.kind = GW_UPDATE_CHANGE,
                        .place = gw_stored_place(stored),
                        .time_ms = stored->time_ms,
                        .key = gw_text_bytes(gw_stored_id(stored)),
                        .packed = {gw_stored_packed(stored), stored->packed_size}};
    if (gw_stored_is_hidden(stored)) return update;
    const gw_feature feature = gw_stored_feature(stored, schema, NULL);
    const gw_value shape = gw_feature_geometry(&feature);
    update.summary.has_bounds =
        shape.kind == GW_GEOMETRY && gw_geometry_bounds(&shape.geometry, &update.summary.bounds);
    return update;
}

static gw_rtree *pack_tree(const gw_state *state)
{
    gw_rtree_item *items = malloc((state->ids.count + 1) * sizeof *items);
    if (!items) return NULL;
    size_t count = 0;
    for (uint32_t i = 0; i < state->handle_count; i++) {
        const gw_stored *ahead = i + PREFETCH_DISTANCE < state->handle_count
                                     ? state->features[i + PREFETCH_DISTANCE]
                                     : NULL;
        if (ahead) {
            __builtin_prefetch(ahead);
            __builtin_prefetch((const char *)ahead + 64);
        }
        if (!state->features[i]) continue;
        const gw_summary summary = gw_stored_update(state->features[i], state->schema).summary;
        if (summary.has_bounds) items[count++] = (gw_rtree_item){summary.bounds, i};
    }
    gw_rtree *tree = gw_rtree_build(items, count);
    free(items);
    return tree;
}

gw_status gw_state_build_tree(gw_state *state, gw_error *err)
{
    pthread_rwlock_wrlock(&state->lock);
    if (!state->tree) state->tree = pack_tree(state);
    const bool built = state->tree != NULL;
    pthread_rwlock_unlock(&state->lock);
    return built ? GW_OK : gw_fail_memory(err);
}

void gw_state_drop_tree(gw_state *state)
{
    pthread_rwlock_wrlock(&state->lock);
    gw_rtree_free(state->tree);
    state->tree = NULL;
    pthread_rwlock_unlock(&state->lock);
}

static bool collect_all(const gw_state *state, gw_selection *selection)
{
    selection->features =
        (const gw_stored **)malloc((state->ids.count + 1) * sizeof *selection->features);
    if (!selection->features) return false;
    for (size_t i = 0; i < state->handle_count; i++) {
        selection->features[selection->count] = state->features[i];
        selection->count += state->features[i] != NULL;
    }
    return true;
}

static bool find_placeless(const gw_state *state, gw_handles *found)
{
    const size_t end = found->count + state->placeless_count;
    if (!GW_RESERVE(found->handles, found->capacity, end)) return false;
    for (uint32_t word = 0; found->count < end; word++)
        for (uint64_t bits = state->placeless[word]; bits; bits &= bits - 1)
            found->handles[found->count++] = word * 64 + (uint32_t)__builtin_ctzll(bits);
    return true;
}

static bool find_handles(const gw_state *state, const gw_probe *probe, gw_handles *inside,
                         gw_handles *edge, double *rest)
{
    if (probe->nearest) {
        gw_rtree_cut cut;
        const bool found = gw_rtree_nearest(state->tree, probe->bounds, probe->bound_ctx,
                                            probe->nearest, edge, &cut);
        *rest = cut.rest;
        return found;
    }
    for (size_t i = 0; i < probe->box_count; i++)
        if (!gw_rtree_search(state->tree, &probe->boxes[i], inside, edge)) return false;
    if (probe->with_placeless && !find_placeless(state, edge)) return false;
    for (size_t i = 0; i < probe->id_count; i++) {
        const uint32_t handle = gw_state_find(state, probe->ids[i], gw_key_hash(probe->ids[i]));
        if (handle != GW_NO_NUMBER && !gw_handles_add(edge, handle)) return false;
    }
    return true;
}

/* `seen` has a bit for each handle, or is NULL if none can come twice. */
static void add_features(const gw_state *state, const gw_handles *found, uint8_t *seen,
                         gw_selection *selection)
{
    for (size_t i = 0; i < found->count; i++) {
        const uint32_t handle = found->handles[i];
        if (seen && seen[handle / 8] >> handle % 8 & 1) continue;
        if (seen) seen[handle / 8] |= (uint8_t)(1 << handle % 8);
        selection->features[selection->count++] = state->features[handle];
    }
}

static bool collect_some(const gw_state *state, const gw_probe *probe, gw_selection *selection)
{
    gw_handles inside = {0}, edge = {0};
    const bool may_repeat = !probe->nearest && probe->box_count + probe->id_count > 1;
    uint8_t *seen = may_repeat ? calloc(state->handle_count / 8 + 1, 1) : NULL;
    if ((seen || !may_repeat) && find_handles(state, probe, &inside, &edge, &selection->rest))
        selection->features = (const gw_stored **)malloc((inside.count + edge.count + 1) *
                                                         sizeof *selection->features);
    if (selection->features) {
        add_features(state, &inside, seen, selection);
        selection->inside = selection->count;
        add_features(state, &edge, seen, selection);
    }
    free(seen);
    free(inside.handles);
    free(edge.handles);
    return selection->features != NULL;
}

/* The tree has none, so those inside a box stay where they are. */
static void drop_hidden(gw_selection *selection)
{
    size_t kept = selection->inside;
    for (size_t i = kept; i < selection->count; i++)
        if (!gw_stored_is_hidden(selection->features[i]))
            selection->features[kept++] = selection->features[i];
    selection->count = kept;
}

/* The packing makes no checks, so the task asks for its working memory beforehand. */
static gw_status build_tree_in_turn(gw_state *state, gw_error *err)
{
    const int64_t scratch = (int64_t)(gw_state_count(state) * 2 * sizeof(gw_rtree_item));
    gw_task_count(scratch);
    gw_status status = gw_task_check(err);
    if (status == GW_OK) status = gw_state_build_tree(state, err);
    gw_task_count(-scratch);
    return status;
}

gw_status gw_state_select(gw_state *state, const gw_probe *probe, gw_selection *selection,
                          gw_error *err)
{
    *selection = (gw_selection){.rest = INFINITY};
    pthread_rwlock_rdlock(&state->lock);
    while (!state->tree && !probe->all && (probe->nearest || probe->box_count)) {
        pthread_rwlock_unlock(&state->lock);
        const gw_status status = build_tree_in_turn(state, err);
        if (status != GW_OK) return status;
        pthread_rwlock_rdlock(&state->lock);
    }
    const bool done = !state->is_torn && (probe->all ? collect_all(state, selection)
                                                     : collect_some(state, probe, selection));
    if (done) {
        if (state->hidden_count > 0 && !probe->with_hidden) drop_hidden(selection);
        gw_task_count(gw_selection_bytes(selection));
        selection->schema = state->schema;
        selection->sequence = state->sequence;
        pthread_mutex_lock(&state->readers_mutex);
        selection->next = state->readers;
        state->readers = selection;
        pthread_mutex_unlock(&state->readers_mutex);
    }
    pthread_rwlock_unlock(&state->lock);
    return done ? GW_OK : gw_fail_memory(err);
}

void gw_state_release(gw_state *state, gw_selection *selection)
{
    if (!selection->features) return;
    pthread_mutex_lock(&state->readers_mutex);
    gw_selection **link = &state->readers;
    while (*link != selection)
        link = &(*link)->next;
    *link = selection->next;
    pthread_mutex_unlock(&state->readers_mutex);
    gw_task_count(-gw_selection_bytes(selection));
    free((void *)selection->features);
    *selection = (gw_selection){0};
}

gw_status gw_state_check(const gw_state *state, gw_error *err)
{
    return state->is_torn ? gw_fail_memory(err) : GW_OK;
}

size_t gw_state_count(gw_state *state)
{
    pthread_rwlock_rdlock(&state->lock);
    const size_t count = state->ids.count - state->hidden_count;
    pthread_rwlock_unlock(&state->lock);
    return count;
}

size_t gw_state_leaves_met(gw_state *state, const gw_box *box)
{
    pthread_rwlock_rdlock(&state->lock);
    const size_t leaves = state->tree ? gw_rtree_leaves_met(state->tree, box) : 0;
    pthread_rwlock_unlock(&state->lock);
    return leaves;
}

gw_told_changes gw_state_told(const gw_state *state)
{
    return (gw_told_changes){state->changes, state->change_count, state->sequence};
}
