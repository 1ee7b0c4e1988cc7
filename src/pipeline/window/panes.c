#include "pipeline/window/panes.h"

#include "base/arena.h"
#include "feature/value_bytes.h"
#include "pipeline/window/shares.h"

#include <stdlib.h>

/* Roughly what a pane's arena and table take while they are empty, and what a group adds. */
enum { PANE_OVERHEAD = 6000, GROUP_OVERHEAD = 48 };

static size_t group_size(const gw_window_plan *plan)
{
    return sizeof(gw_window_group) + plan->aggregate_count * sizeof(gw_total);
}

static gw_window_pane *new_pane(const gw_window_panes *panes, int64_t start_ms)
{
    const size_t size =
        sizeof(gw_window_pane) + (panes->is_of_one_group ? group_size(panes->plan) : 0);
    gw_window_pane *pane = malloc(size);
    if (pane)
        *pane = (gw_window_pane){.start_ms = start_ms,
                                 .last_ms = start_ms,
                                 .bytes = panes->is_of_one_group ? size : PANE_OVERHEAD};
    return pane;
}

static void free_groups(const gw_window_plan *plan, gw_window_pane *pane)
{
    for (size_t i = 0; i < pane->group_count; i++) {
        gw_buffer_free(&pane->groups[i]->reduced);
        for (size_t j = 0; j < plan->aggregate_count; j++)
            gw_total_free(&pane->groups[i]->totals[j], plan->aggregates[j].function);
    }
    pane->group_count = 0;
    if (pane->group_capacity) free((void *)pane->groups);
    gw_arena_free(pane->arena);
    gw_text_set_free(&pane->identities);
}

static void free_pane(const gw_window_plan *plan, gw_window_pane *pane)
{
    free_groups(plan, pane);
    if (pane->share_capacity) free(pane->shares);
    gw_id_map_free(&pane->share_slots);
    free(pane);
}

void gw_window_panes_free(gw_window_panes *panes)
{
    for (size_t i = 0; i < panes->count; i++)
        free_pane(panes->plan, panes->panes[i]);
    free((void *)panes->panes);
}

size_t gw_window_panes_bytes(const gw_window_panes *panes)
{
    size_t bytes = 0;
    for (size_t i = 0; i < panes->count; i++)
        bytes += panes->panes[i]->bytes;
    return bytes;
}

/* How many panes start at or before that time. */
static size_t count_until(const gw_window_panes *panes, int64_t time_ms)
{
    size_t low = 0, high = panes->count;
    if (high && panes->panes[high - 1]->start_ms <= time_ms) return high;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (panes->panes[middle]->start_ms <= time_ms)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

gw_window_pane *gw_window_pane_with(const gw_window_panes *panes, int64_t time_ms)
{
    const size_t count = count_until(panes, time_ms);
    return count ? panes->panes[count - 1] : NULL;
}

gw_window_pane *gw_window_pane_at(gw_window_panes *panes, int64_t start_ms)
{
    const size_t index = count_until(panes, start_ms);
    if (index && panes->panes[index - 1]->start_ms == start_ms) return panes->panes[index - 1];
    gw_window_pane *pane = GW_RESERVE(panes->panes, panes->capacity, panes->count + 1)
                               ? new_pane(panes, start_ms)
                               : NULL;
    if (!pane) return NULL;
    gw_window_pane **place = panes->panes + index;
    memmove((void *)(place + 1), (void *)place, (panes->count++ - index) * sizeof *place);
    return *place = pane;
}

void gw_window_drop_pane(gw_window_panes *panes, size_t index)
{
    gw_window_pane **place = panes->panes + index;
    free_pane(panes->plan, *place);
    memmove((void *)place, (void *)(place + 1), (--panes->count - index) * sizeof *place);
}

uint32_t gw_window_group_of(const gw_window_panes *panes, gw_window_pane *pane, gw_bytes key,
                            gw_text identity)
{
    if (panes->is_of_one_group) {
        if (pane->group_count) return 0;
        pane->only_group = memset(pane + 1, 0, group_size(panes->plan));
        pane->only_group->key = key;
        pane->groups = &pane->only_group;
        pane->group_count = 1;
        return 0;
    }
    const uint32_t number = gw_text_set_add(&pane->identities, identity);
    if (number != pane->group_count) return number < pane->group_count ? number : GW_NO_NUMBER;
    if (!pane->arena) pane->arena = gw_arena_new();
    if (!pane->arena || !GW_RESERVE(pane->groups, pane->group_capacity, pane->group_count + 1))
        return GW_NO_NUMBER;
    const size_t totals = panes->plan->aggregate_count, size = group_size(panes->plan) + key.size;
    gw_window_group *group = gw_arena_alloc(pane->arena, size);
    if (!group) return GW_NO_NUMBER;
    group->key = (gw_bytes){memcpy(group->totals + totals, key.data, key.size), key.size};
    pane->groups[pane->group_count++] = group;
    pane->bytes += size + identity.size + GROUP_OVERHEAD;
    return number;
}

/* Finds or adds, in `to`, a group of `from`. */
static uint32_t same_group(const gw_window_panes *panes, const gw_window_pane *from,
                           uint32_t number, gw_window_pane *to)
{
    return gw_window_group_of(panes, to, from->groups[number]->key,
                              panes->is_of_one_group ? (gw_text){0}
                                                     : gw_text_set_get(&from->identities, number));
}

void gw_window_move_group(const gw_window_plan *plan, gw_window_group *group, gw_window_pane *pane,
                          uint32_t number)
{
    gw_window_group *moved = pane->groups[number];
    const gw_bytes key = moved->key;
    const size_t size = group_size(plan);
    memcpy(moved, group, size);
    memset(group, 0, size);
    moved->key = key;
    pane->bytes += moved->reduced.capacity;
    for (size_t i = 0; i < plan->aggregate_count; i++)
        pane->bytes += gw_total_bytes(&moved->totals[i], plan->aggregates[i].function);
}

bool gw_window_drop_empty_groups(gw_window_panes *panes, gw_window_pane *pane)
{
    if (panes->is_of_one_group) {
        if (pane->group_count && !pane->groups[0]->additions) free_groups(panes->plan, pane);
        return gw_window_renumber_shares(pane, &(uint32_t){pane->group_count ? 0 : GW_NO_NUMBER});
    }
    gw_window_pane kept = {.bytes = PANE_OVERHEAD};
    uint32_t *numbers = calloc(pane->group_count + 1, sizeof *numbers);
    bool whole = numbers != NULL;
    for (uint32_t i = 0; whole && i < pane->group_count; i++) {
        numbers[i] = GW_NO_NUMBER;
        if (!pane->groups[i]->additions) continue;
        numbers[i] = same_group(panes, pane, i, &kept);
        whole = numbers[i] != GW_NO_NUMBER;
        if (whole) gw_window_move_group(panes->plan, pane->groups[i], &kept, numbers[i]);
    }
    free_groups(panes->plan, pane);
    pane->arena = kept.arena;
    pane->identities = kept.identities;
    pane->groups = kept.groups;
    pane->group_count = kept.group_count;
    pane->group_capacity = kept.group_capacity;
    pane->bytes = kept.bytes + pane->share_count * sizeof *pane->shares;
    if (!whole) pane->share_count = 0;
    whole = gw_window_renumber_shares(pane, numbers) && whole;
    free(numbers);
    return whole;
}

static bool merge_pane(const gw_window_panes *panes, gw_window_pane *window, gw_window_pane *pane)
{
    const gw_window_plan *plan = panes->plan;
    for (uint32_t i = 0; i < pane->group_count; i++) {
        gw_window_group *group = pane->groups[i];
        const uint32_t number = same_group(panes, pane, i, window);
        if (number == GW_NO_NUMBER) return false;
        gw_window_group *merged = window->groups[number];
        merged->records += group->records;
        merged->additions += group->additions;
        merged->is_spoiled |= group->is_spoiled;
        if (pane->start_ms == window->start_ms) { /* No later window needs it. */
            merged->reduced = group->reduced;
            group->reduced = (gw_buffer){0};
        }
        for (size_t j = 0; j < plan->aggregate_count; j++)
            if (!gw_total_merge(&merged->totals[j], plan->aggregates[j].function,
                                &group->totals[j]))
                return false;
    }
    return true;
}

/* With the one after it. */
static bool join_sessions(gw_window_panes *panes, size_t index)
{
    gw_window_pane *session = panes->panes[index], *later = panes->panes[index + 1];
    if (!merge_pane(panes, session, later)) return false;
    for (size_t i = 0; i < later->share_count; i++)
        if (!gw_window_merge_share(session, &later->shares[i])) return false;
    session->last_ms = later->last_ms;
    session->holds += later->holds;
    session->bytes += later->bytes - sizeof *later - group_size(panes->plan);
    gw_window_drop_pane(panes, index + 1);
    return true;
}

gw_window_pane *gw_window_session_at(gw_window_panes *panes, int64_t time_ms)
{
    const int64_t gap_ms = panes->plan->gap_ms;
    const size_t index = count_until(panes, time_ms);
    const bool follows = index > 0 && time_ms <= panes->panes[index - 1]->last_ms + gap_ms;
    const bool leads = index < panes->count && panes->panes[index]->start_ms <= time_ms + gap_ms;
    if (!follows && !leads) return gw_window_pane_at(panes, time_ms);
    gw_window_pane *session = panes->panes[index - follows];
    if (time_ms < session->start_ms) session->start_ms = time_ms;
    if (time_ms > session->last_ms) session->last_ms = time_ms;
    return !follows || !leads || join_sessions(panes, index - 1) ? session : NULL;
}

/* A leg may pass through a window in which its group has no record. */
static bool has_result(const gw_window_plan *plan, const gw_window_group *group)
{
    return group->records ||
           (plan->distance && group->totals[plan->distance - plan->aggregates].count);
}

/* No pane lies before the window. */
static gw_status give_window(gw_window_panes *panes, gw_bucket span, gw_window_result_fn give,
                             void *ctx, gw_error *err)
{
    const size_t count = count_until(panes, span.end_ms - 1);
    const bool is_one_pane = count == 1 && panes->panes[0]->start_ms == span.start_ms &&
                             panes->plan->size_ms == panes->plan->slide_ms;
    gw_window_pane *window = is_one_pane ? panes->panes[0] : new_pane(panes, span.start_ms);
    if (!window) return gw_fail_memory(err);
    gw_status status = GW_OK;
    for (size_t i = 0; !is_one_pane && status == GW_OK && i < count; i++)
        if (!merge_pane(panes, window, panes->panes[i])) status = gw_fail_memory(err);
    for (size_t i = 0; status == GW_OK && i < window->group_count; i++)
        if (has_result(panes->plan, window->groups[i]))
            status = give(span, window->groups[i], ctx, err);
    if (!is_one_pane) free_pane(panes->plan, window);
    return status;
}

/* Drops the panes that no open window has. False if there is no window, or it is held. */
static bool find_next(gw_window_panes *panes, gw_bucket *span)
{
    const gw_window_plan *plan = panes->plan;
    for (; panes->count && !panes->panes[0]->holds; gw_window_drop_pane(panes, 0)) {
        const gw_window_pane *oldest = panes->panes[0];
        if (plan->gap_ms) {
            *span = (gw_bucket){oldest->start_ms, oldest->last_ms + plan->gap_ms};
            return true;
        }
        span->start_ms = gw_window_earliest(
            plan, oldest->start_ms > panes->closed_ms ? oldest->start_ms : panes->closed_ms);
        if (span->start_ms > oldest->start_ms) continue;
        span->end_ms = gw_window_end(plan, span->start_ms);
        for (size_t i = 1; plan->distance && i < panes->count; i++) {
            if (panes->panes[i]->start_ms >= span->end_ms) break;
            if (panes->panes[i]->holds) return false;
        }
        return true;
    }
    return false;
}

/* A record at the very end of a session still lengthens it. */
static int64_t due_of(const gw_window_panes *panes, gw_bucket span)
{
    return span.end_ms + (panes->plan->gap_ms != 0);
}

int64_t gw_window_next_due(gw_window_panes *panes)
{
    gw_bucket span;
    return find_next(panes, &span) ? due_of(panes, span) : INT64_MAX;
}

gw_status gw_window_close(gw_window_panes *panes, int64_t watermark_ms, gw_window_result_fn give,
                          void *ctx, gw_error *err)
{
    for (gw_bucket span; find_next(panes, &span) && due_of(panes, span) <= watermark_ms;) {
        const gw_status status = give_window(panes, span, give, ctx, err);
        if (status != GW_OK) return status;
        panes->closed_ms = due_of(panes, span);
        if (panes->plan->gap_ms) gw_window_drop_pane(panes, 0);
    }
    return GW_OK;
}
