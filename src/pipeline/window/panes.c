#include "pipeline/window/panes.h"

#include "base/arena.h"
#include "feature/value_bytes.h"
#include "pipeline/window/shares.h"

#include <stdlib.h>

/* Roughly what a pane's arena and table take while they are empty, and what a group adds. */
enum { PANE_OVERHEAD = 6000, GROUP_OVERHEAD = 48 };

void gw_window_panes_init(gw_window_panes *panes, const gw_window_plan *plan)
{
    *panes = (gw_window_panes){plan, .closed_ms = GW_WINDOW_DAWN};
    gw_surface_init(&panes->surface, &plan->crs, NULL); /* The first fix would try again. */
}

/* Frees all that a pane of merged groups owns: what was reduced is borrowed. */
static void free_tables(const gw_window_plan *plan, gw_window_pane *pane)
{
    for (size_t i = 0; i < pane->group_count; i++)
        for (size_t j = 0; j < plan->aggregate_count; j++)
            gw_total_free(&pane->groups[i]->totals[j], plan->aggregates[j].function);
    gw_arena_free(pane->arena);
    gw_text_set_free(&pane->identities);
    free((void *)pane->groups);
    free(pane->fixes);
    free(pane->shares);
    gw_id_map_free(&pane->share_slots);
}

static void empty_pane(const gw_window_plan *plan, gw_window_pane *pane)
{
    for (size_t i = 0; i < pane->group_count; i++)
        gw_buffer_free(&pane->groups[i]->reduced);
    free_tables(plan, pane);
}

static void free_pane(const gw_window_plan *plan, gw_window_pane *pane)
{
    empty_pane(plan, pane);
    free(pane);
}

void gw_window_panes_free(gw_window_panes *panes)
{
    for (size_t i = 0; i < panes->count; i++)
        free_pane(panes->plan, panes->panes[i]);
    free((void *)panes->panes);
    gw_buffer_free(&panes->identity);
    gw_arena_free(panes->identity_arena);
}

size_t gw_window_panes_bytes(const gw_window_panes *panes)
{
    size_t bytes = 0;
    for (size_t i = 0; i < panes->count; i++)
        bytes += panes->panes[i]->bytes;
    return bytes;
}

gw_window_pane *gw_window_pane_at(gw_window_panes *panes, int64_t start_ms)
{
    size_t low = 0, high = panes->count;
    if (high && panes->panes[high - 1]->start_ms <= start_ms) low = high - 1;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        const int64_t found_ms = panes->panes[middle]->start_ms;
        if (found_ms == start_ms) return panes->panes[middle];
        if (found_ms < start_ms)
            low = middle + 1;
        else
            high = middle;
    }
    gw_window_pane *pane =
        GW_RESERVE(panes->panes, panes->capacity, panes->count + 1) ? malloc(sizeof *pane) : NULL;
    if (!pane) return NULL;
    *pane = (gw_window_pane){start_ms, .bytes = PANE_OVERHEAD};
    gw_window_pane **place = panes->panes + low;
    memmove((void *)(place + 1), (void *)place, (panes->count++ - low) * sizeof *place);
    return *place = pane;
}

/* Only a key's first value comes from the record, and so can be of any kind. */
static bool work_out_identity(gw_window_panes *panes, gw_bytes key)
{
    if (!panes->identity_arena && !(panes->identity_arena = gw_arena_new())) return false;
    gw_unread in = gw_unread_of(key);
    const gw_value first = gw_take_value(&in, panes->identity_arena);
    if (in.failed) return false;
    gw_buffer_clear(&panes->identity);
    gw_put_sized(&panes->identity, in.at, (size_t)(in.end - in.at));
    gw_spell_key(&panes->identity, &first);
    if (first.kind == GW_LIST || first.kind == GW_MAP) gw_arena_reset(panes->identity_arena);
    return !panes->identity.failed;
}

static uint32_t find_or_add(const gw_window_panes *panes, gw_window_pane *pane, gw_bytes key,
                            gw_text identity)
{
    const uint32_t number = gw_text_set_add(&pane->identities, identity);
    if (number != pane->group_count) return number < pane->group_count ? number : GW_NO_NUMBER;
    if (!pane->arena) pane->arena = gw_arena_new();
    if (!pane->arena || !GW_RESERVE(pane->groups, pane->group_capacity, pane->group_count + 1))
        return GW_NO_NUMBER;
    const size_t totals = panes->plan->aggregate_count;
    const size_t size = sizeof(gw_window_group) + totals * sizeof(gw_total) + key.size;
    gw_window_group *group = gw_arena_alloc(pane->arena, size);
    if (!group) return GW_NO_NUMBER;
    group->key = (gw_bytes){memcpy(group->totals + totals, key.data, key.size), key.size};
    pane->groups[pane->group_count++] = group;
    pane->bytes += size + identity.size + GROUP_OVERHEAD;
    return number;
}

uint32_t gw_window_group_of(gw_window_panes *panes, gw_window_pane *pane, gw_bytes key)
{
    return work_out_identity(panes, key)
               ? find_or_add(panes, pane, key, gw_buffer_text(&panes->identity))
               : GW_NO_NUMBER;
}

bool gw_window_add_fix(gw_window_pane *pane, const gw_window_fix *fix)
{
    if (!GW_RESERVE(pane->fixes, pane->fix_capacity, pane->fix_count + 1)) return false;
    pane->fixes[pane->fix_count++] = *fix;
    pane->bytes += sizeof *fix;
    return true;
}

static bool move_group(const gw_window_panes *panes, gw_window_pane *from, uint32_t number,
                       gw_window_pane *to, uint32_t *moved_number)
{
    const gw_window_plan *plan = panes->plan;
    gw_window_group *group = from->groups[number];
    *moved_number = find_or_add(panes, to, group->key, gw_text_set_get(&from->identities, number));
    if (*moved_number == GW_NO_NUMBER) return false;
    gw_window_group *moved = to->groups[*moved_number];
    const gw_bytes key = moved->key;
    const size_t size = sizeof *group + plan->aggregate_count * sizeof(gw_total);
    memcpy(moved, group, size);
    memset(group, 0, size);
    moved->key = key;
    to->bytes += moved->reduced.capacity;
    for (size_t i = 0; i < plan->aggregate_count; i++)
        to->bytes += gw_total_bytes(&moved->totals[i], plan->aggregates[i].function);
    return true;
}

bool gw_window_drop_empty_groups(gw_window_panes *panes, gw_window_pane *pane)
{
    gw_window_pane kept = {pane->start_ms, .bytes = PANE_OVERHEAD};
    uint32_t *numbers = calloc(pane->group_count + 1, sizeof *numbers);
    bool whole = numbers != NULL;
    for (uint32_t i = 0; whole && i < pane->group_count; i++) {
        numbers[i] = GW_NO_NUMBER;
        if (pane->groups[i]->additions) whole = move_group(panes, pane, i, &kept, &numbers[i]);
    }
    for (size_t i = 0; whole && i < pane->fix_count; i++) {
        gw_window_fix fix = pane->fixes[i];
        if (fix.group != GW_NO_NUMBER) fix.group = numbers[fix.group];
        whole = gw_window_add_fix(&kept, &fix);
    }
    for (size_t i = 0; whole && i < pane->share_count; i++) {
        gw_window_share share = pane->shares[i];
        share.group = numbers[share.group];
        if (share.additions && share.group != GW_NO_NUMBER)
            whole = gw_window_add_share(&kept, &share);
    }
    free(numbers);
    empty_pane(panes->plan, pane);
    *pane = kept;
    return whole;
}

static bool merge_pane(const gw_window_panes *panes, gw_window_pane *window, gw_window_pane *pane)
{
    const gw_window_plan *plan = panes->plan;
    for (uint32_t i = 0; i < pane->group_count; i++) {
        gw_window_group *group = pane->groups[i];
        const uint32_t number =
            find_or_add(panes, window, group->key, gw_text_set_get(&pane->identities, i));
        if (number == GW_NO_NUMBER) return false;
        gw_window_group *merged = group->merged = window->groups[number];
        merged->records += group->records;
        merged->is_spoiled |= group->is_spoiled;
        if (pane->start_ms == window->start_ms) merged->reduced = group->reduced;
        for (size_t j = 0; j < plan->aggregate_count; j++)
            if (!gw_total_merge(&merged->totals[j], plan->aggregates[j].function,
                                &group->totals[j]))
                return false;
    }
    return true;
}

typedef struct {
    gw_window_fix *fix;
    gw_window_group *group;
} stop;

static int by_mover_and_time(const void *left, const void *right)
{
    const gw_window_fix *a = ((const stop *)left)->fix, *b = ((const stop *)right)->fix;
    if (a->mover != b->mover) return a->mover < b->mover ? -1 : 1;
    if (a->time_ms != b->time_ms) return a->time_ms < b->time_ms ? -1 : 1;
    return (a->arrival > b->arrival) - (a->arrival < b->arrival);
}

/* Each leg counts for the group of the fix at its end, in the first `pane_count` panes. */
static bool add_distances(const gw_window_panes *panes, size_t pane_count)
{
    size_t count = 0;
    for (size_t i = 0; i < pane_count; i++)
        count += panes->panes[i]->fix_count;
    if (!count) return true;
    stop *stops = calloc(count, sizeof *stops), *next = stops;
    if (!stops) return false;
    for (size_t i = 0; i < pane_count; i++) {
        const gw_window_pane *pane = panes->panes[i];
        for (gw_window_fix *fix = pane->fixes; fix != pane->fixes + pane->fix_count; fix++)
            *next++ =
                (stop){fix, fix->group == GW_NO_NUMBER ? NULL : pane->groups[fix->group]->merged};
    }
    qsort(stops, count, sizeof *stops, by_mover_and_time);
    const gw_window_fix *from = NULL;
    for (const stop *at = stops + 1; at < next; at++) {
        gw_window_fix *fix = at->fix;
        if (at[-1].fix->arrival != fix->arrival) from = at[-1].fix;
        if (!at->group || !from || from->mover != fix->mover) continue;
        if (fix->leg_from != from->arrival)
            fix->leg_m = gw_surface_between_points(&panes->surface, from->point, fix->point);
        fix->leg_from = from->arrival;
        gw_total_add(&at->group->totals[panes->plan->distance - panes->plan->aggregates],
                     GW_AGGREGATE_DISTANCE, &(gw_value){GW_DOUBLE, .real = fix->leg_m},
                     (gw_total_turn){0});
    }
    free(stops);
    return true;
}

/* No pane lies before the window. */
static gw_status give_window(gw_window_panes *panes, int64_t start_ms, gw_window_result_fn give,
                             void *ctx, gw_error *err)
{
    gw_window_pane window = {.start_ms = start_ms};
    const int64_t end_ms = start_ms + panes->plan->size_ms;
    size_t count = 0;
    bool whole = true;
    while (whole && count < panes->count && panes->panes[count]->start_ms < end_ms)
        whole = merge_pane(panes, &window, panes->panes[count++]);
    gw_status status = whole && add_distances(panes, count) ? GW_OK : gw_fail_memory(err);
    for (size_t i = 0; status == GW_OK && i < window.group_count; i++)
        if (window.groups[i]->records) status = give(start_ms, window.groups[i], ctx, err);
    free_tables(panes->plan, &window);
    return status;
}

gw_status gw_window_close(gw_window_panes *panes, int64_t watermark_ms, gw_window_result_fn give,
                          void *ctx, gw_error *err)
{
    const gw_window_plan *plan = panes->plan;
    while (panes->count) {
        gw_window_pane *oldest = panes->panes[0];
        const int64_t start_ms = gw_window_earliest(
            plan, oldest->start_ms > panes->closed_ms ? oldest->start_ms : panes->closed_ms);
        if (start_ms > oldest->start_ms) {
            free_pane(plan, oldest);
            memmove((void *)panes->panes, (void *)(panes->panes + 1),
                    --panes->count * sizeof *panes->panes);
            continue;
        }
        if (start_ms + plan->size_ms > watermark_ms) break;
        const gw_status status = give_window(panes, start_ms, give, ctx, err);
        if (status != GW_OK) return status;
        panes->closed_ms = start_ms + plan->size_ms;
    }
    return GW_OK;
}
