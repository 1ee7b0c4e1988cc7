#include "pipeline/window/shares.h"

static uint32_t hash_of(uint64_t id_hash, uint32_t group)
{
    return (uint32_t)id_hash + group * 0x9e3779b1;
}

static gw_window_share *find(const gw_window_pane *pane, uint64_t id_hash, uint32_t group)
{
    if (pane->share_count == 1)
        return pane->shares->id_hash == id_hash && pane->shares->group == group ? pane->shares
                                                                                : NULL;
    uint32_t at;
    GW_ID_MAP_FIND(&pane->share_slots, hash_of(id_hash, group), at,
                   pane->shares[at].id_hash == id_hash && pane->shares[at].group == group);
    return at == GW_NO_NUMBER ? NULL : &pane->shares[at];
}

static bool index_shares(gw_window_pane *pane)
{
    gw_id_map *slots = &pane->share_slots;
    if (pane->share_count < 2) return true;
    if (!gw_id_map_reserve(slots, pane->share_count - slots->count)) return false;
    for (uint32_t i = (uint32_t)slots->count; i < pane->share_count; i++)
        gw_id_map_add(slots, hash_of(pane->shares[i].id_hash, pane->shares[i].group), i);
    return true;
}

bool gw_window_add_share(gw_window_pane *pane, const gw_window_share *share)
{
    const bool is_inside = !pane->share_capacity;
    gw_window_share *shares = is_inside ? NULL : pane->shares;
    if (is_inside && !pane->share_count) {
        shares = &pane->only_share;
    } else {
        if (!GW_RESERVE(shares, pane->share_capacity, pane->share_count + 1) || !shares)
            return false;
        if (is_inside) shares[0] = pane->only_share;
    }
    pane->shares = shares;
    shares[pane->share_count++] = *share;
    pane->bytes += sizeof *share + sizeof(gw_slot);
    return index_shares(pane);
}

bool gw_window_renumber_shares(gw_window_pane *pane, const uint32_t *numbers)
{
    size_t kept = 0;
    for (size_t i = 0; i < pane->share_count; i++) {
        gw_window_share share = pane->shares[i];
        share.group = numbers[share.group];
        if (share.additions && share.group != GW_NO_NUMBER) pane->shares[kept++] = share;
    }
    pane->share_count = kept;
    gw_id_map_free(&pane->share_slots);
    return index_shares(pane);
}

static void widen(gw_window_share *share, const gw_window_share *more)
{
    share->additions += more->additions;
    if (more->first_ms < share->first_ms) share->first_ms = more->first_ms;
    if (more->last_ms > share->last_ms) share->last_ms = more->last_ms;
}

bool gw_window_merge_share(gw_window_pane *pane, const gw_window_share *share)
{
    gw_window_share *own = find(pane, share->id_hash, share->group);
    if (own) widen(own, share);
    return own || gw_window_add_share(pane, share);
}

static bool keeps_values(const gw_window_plan *plan)
{
    for (size_t i = 0; i < plan->aggregate_count; i++)
        if (gw_aggregate_keeps_values(plan->aggregates[i].function)) return true;
    return plan->reduce != NULL;
}

bool gw_window_note_share(const gw_window_plan *plan, gw_window_pane *pane, uint32_t group,
                          gw_ancestor ancestor)
{
    const bool is_first = pane->groups[group]->additions++ == 0;
    if (!ancestor.id_hash) return true;
    const gw_window_share more = {ancestor.id_hash, 1, ancestor.time_ms, ancestor.time_ms, group};
    gw_window_share *share = find(pane, ancestor.id_hash, group);
    if (share) widen(share, &more);
    /* Counts and sums tell of a feature only while it is alone in its group. */
    return share || (!is_first && !keeps_values(plan)) || gw_window_add_share(pane, &more);
}

/* Gives whether it has lost anything. */
static bool spoil(const gw_window_plan *plan, gw_window_group *group)
{
    bool has_lost = group->reduced.size > 0;
    gw_buffer_free(&group->reduced);
    for (size_t i = 0; i < plan->aggregate_count; i++) {
        const gw_aggregate_function function = plan->aggregates[i].function;
        if (!gw_aggregate_keeps_values(function)) continue;
        gw_total_free(&group->totals[i], function);
        group->totals[i] = (gw_total){0};
        has_lost = true;
    }
    group->is_spoiled |= has_lost;
    return has_lost;
}

/* Gives whether the pane had anything of them. */
static bool erase_from(const gw_window_plan *plan, gw_window_pane *pane, const gw_erased *erased,
                       size_t *spoiled)
{
    bool has_changed = false;
    for (size_t i = 0; i < pane->share_count; i++) {
        gw_window_share *share = &pane->shares[i];
        if (!gw_erased_meets(erased, share->id_hash, share->first_ms, share->last_ms)) continue;
        gw_window_group *group = pane->groups[share->group];
        group->additions -= share->additions;
        share->additions = 0;
        *spoiled += group->additions > 0 && spoil(plan, group);
        has_changed = true;
    }
    return has_changed;
}

bool gw_window_erase(gw_window_panes *panes, const gw_erased *erased, size_t *spoiled)
{
    for (size_t i = panes->count; i-- > 0;) {
        gw_window_pane *pane = panes->panes[i];
        if (erase_from(panes->plan, pane, erased, spoiled) &&
            !gw_window_drop_empty_groups(panes, pane))
            return false;
        if (!pane->group_count && !pane->holds) gw_window_drop_pane(panes, i);
    }
    return true;
}
