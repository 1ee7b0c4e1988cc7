/* Panes as bytes. */
#include "pipeline/window/panes.h"

#include "base/arena.h"
#include "geo/geometry.h"
#include "pipeline/window/shares.h"

static void save_pane(const gw_window_plan *plan, const gw_window_pane *pane, gw_buffer *out)
{
    gw_put_integer(out, pane->start_ms);
    gw_buffer_add_varint(out, pane->group_count);
    for (size_t i = 0; i < pane->group_count; i++) {
        const gw_window_group *group = pane->groups[i];
        gw_put_sized(out, group->key.data, group->key.size);
        gw_buffer_add_varint(out, group->records);
        gw_put_sized(out, group->reduced.data, group->reduced.size);
        for (size_t j = 0; j < plan->aggregate_count; j++)
            gw_total_save(&group->totals[j], plan->aggregates[j].function, out);
    }
    gw_buffer_add_varint(out, pane->fix_count);
    for (size_t i = 0; i < pane->fix_count; i++) {
        const gw_window_fix *fix = &pane->fixes[i];
        gw_buffer_add_varint(out, fix->mover);
        gw_buffer_add_varint(out, fix->arrival);
        gw_buffer_add_varint(out, (uint64_t)(fix->time_ms - pane->start_ms));
        gw_buffer_add_varint(out, (uint32_t)(fix->group + 1));
        gw_put_real(out, fix->point.x);
        gw_put_real(out, fix->point.y);
    }
}

static void save_shares(const gw_window_pane *pane, gw_buffer *out)
{
    for (size_t i = 0; i < pane->group_count; i++)
        gw_buffer_add_varint(out, pane->groups[i]->additions << 1 | pane->groups[i]->is_spoiled);
    for (size_t i = 0; i < pane->fix_count; i++) {
        gw_buffer_add_varint(out, pane->fixes[i].ancestor.id_hash);
        gw_put_integer(out, pane->fixes[i].ancestor.time_ms);
    }
    gw_buffer_add_varint(out, pane->share_count);
    for (size_t i = 0; i < pane->share_count; i++) {
        const gw_window_share *share = &pane->shares[i];
        gw_buffer_add_varint(out, share->id_hash);
        gw_buffer_add_varint(out, share->additions);
        gw_put_integer(out, share->first_ms);
        gw_put_integer(out, share->last_ms);
        gw_buffer_add_varint(out, share->group);
    }
}

void gw_window_panes_save(const gw_window_panes *panes, gw_buffer *out)
{
    gw_put_integer(out, panes->closed_ms);
    gw_buffer_add_varint(out, panes->arrivals);
    gw_put_sized(out, panes->surface.crs.name, strlen(panes->surface.crs.name));
    gw_buffer_add_varint(out, panes->count);
    for (size_t i = 0; i < panes->count; i++) {
        save_pane(panes->plan, panes->panes[i], out);
        if (panes->plan->tracks_shares) save_shares(panes->panes[i], out);
    }
}

static void restore_group(gw_window_panes *panes, gw_window_pane *pane, gw_unread *in,
                          gw_arena *scratch)
{
    const size_t expected = pane->group_count;
    const gw_bytes key = gw_take_sized(in);
    in->failed |= in->failed || gw_window_group_of(panes, pane, key) != expected;
    if (in->failed) return;
    gw_window_group *group = pane->groups[expected];
    group->records = gw_take_varint(in);
    group->additions = 1;
    const gw_bytes reduced = gw_take_sized(in);
    gw_buffer_add(&group->reduced, reduced.data, reduced.size);
    pane->bytes += group->reduced.capacity;
    in->failed |= group->reduced.failed;
    for (size_t i = 0; i < panes->plan->aggregate_count; i++) {
        const gw_aggregate_function function = panes->plan->aggregates[i].function;
        gw_total_restore(&group->totals[i], function, in, scratch);
        pane->bytes += gw_total_bytes(&group->totals[i], function);
    }
    gw_arena_reset(scratch);
}

static void restore_fix(const gw_window_plan *plan, gw_window_pane *pane, gw_unread *in)
{
    gw_window_fix fix = {.mover = gw_take_varint(in)};
    fix.arrival = gw_take_varint(in);
    fix.time_ms = (int64_t)((uint64_t)pane->start_ms + gw_take_varint(in));
    const uint64_t group = gw_take_varint(in);
    fix.group = (uint32_t)group - 1;
    fix.point.x = gw_take_real(in);
    fix.point.y = gw_take_real(in);
    in->failed |= !plan->distance || group > pane->group_count || !gw_window_add_fix(pane, &fix);
}

static void restore_shares(gw_window_pane *pane, gw_unread *in)
{
    for (size_t i = 0; i < pane->group_count; i++) {
        const uint64_t number = gw_take_varint(in);
        pane->groups[i]->additions = number >> 1;
        pane->groups[i]->is_spoiled = number & 1;
    }
    for (size_t i = 0; i < pane->fix_count; i++) {
        pane->fixes[i].ancestor.id_hash = gw_take_varint(in);
        pane->fixes[i].ancestor.time_ms = gw_take_integer(in);
    }
    for (uint64_t left = gw_take_varint(in); left && !in->failed; left--) {
        gw_window_share share = {.id_hash = gw_take_varint(in)};
        share.additions = gw_take_varint(in);
        share.first_ms = gw_take_integer(in);
        share.last_ms = gw_take_integer(in);
        const uint64_t group = gw_take_varint(in);
        share.group = (uint32_t)group;
        in->failed |= group >= pane->group_count || !gw_window_add_share(pane, &share);
    }
}

static int64_t take_time(gw_unread *in)
{
    const int64_t time_ms = gw_take_integer(in);
    in->failed |= time_ms < GW_WINDOW_DAWN || time_ms > GW_WINDOW_DUSK / 2;
    return time_ms;
}

void gw_window_panes_restore(gw_window_panes *panes, gw_unread *in, bool has_shares,
                             gw_arena *scratch)
{
    panes->closed_ms = take_time(in);
    panes->arrivals = gw_take_varint(in);
    const gw_bytes name = gw_take_sized(in);
    const char *crs_name = gw_arena_copy(scratch, name.data, name.size);
    gw_crs crs;
    in->failed |= !crs_name || gw_crs_parse(crs_name, &crs, NULL) != GW_OK;
    in->failed = in->failed || gw_surface_init(&panes->surface, &crs, NULL) != GW_OK;
    for (uint64_t left = gw_take_varint(in); left && !in->failed; left--) {
        gw_window_pane *pane = gw_window_pane_at(panes, take_time(in));
        in->failed |= !pane;
        if (!pane) return;
        for (uint64_t groups = gw_take_varint(in); groups && !in->failed; groups--)
            restore_group(panes, pane, in, scratch);
        for (uint64_t fixes = gw_take_varint(in); fixes && !in->failed; fixes--)
            restore_fix(panes->plan, pane, in);
        if (has_shares && !in->failed) restore_shares(pane, in);
    }
}
