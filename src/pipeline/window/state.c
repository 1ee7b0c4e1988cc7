#include "pipeline/window/state.h"

#include "base/arena.h"
#include "pipeline/window/shares.h"

void gw_window_state_init(gw_window_state *state, const gw_window_plan *plan,
                          const gw_odometer *odometer, gw_window_tally *tally)
{
    /* The times at which records are read tell nothing of speed. */
    const gw_leg_rules rules = {odometer, plan->max_gap_ms, .keeps_spikes = !plan->time};
    *state = (gw_window_state){.panes = {plan, .closed_ms = GW_WINDOW_DAWN},
                               .lanes = {.plan = plan},
                               .movers = {&state->lanes, rules, tally, .swept_ms = GW_WINDOW_DAWN},
                               .crs = plan->crs};
}

void gw_window_state_free(gw_window_state *state)
{
    gw_window_panes_free(&state->panes);
    gw_window_movers_free(&state->movers);
    gw_window_lanes_free(&state->lanes);
    gw_buffer_free(&state->identity);
    gw_arena_free(state->identity_arena);
}

size_t gw_window_state_bytes(gw_window_state *state)
{
    enum { LOOKS_PER_CHANGE = 2 };
    if (++state->changes * LOOKS_PER_CHANGE >= state->lanes.count + state->movers.count) {
        state->bytes = gw_window_panes_bytes(&state->panes) + gw_window_lanes_bytes(&state->lanes) +
                       gw_window_movers_bytes(&state->movers);
        state->changes = 0;
    }
    return state->bytes;
}

/* Only a key's first value comes from the record, and so can be of any kind. */
static bool work_out_identity(gw_window_state *state, gw_bytes key)
{
    if (!state->identity_arena && !(state->identity_arena = gw_arena_new())) return false;
    gw_unread in = gw_unread_of(key);
    const gw_value first = gw_take_value(&in, state->identity_arena);
    if (in.failed) return false;
    gw_buffer_clear(&state->identity);
    gw_put_sized(&state->identity, in.at, (size_t)(in.end - in.at));
    gw_spell_key(&state->identity, &first);
    if (first.kind == GW_LIST || first.kind == GW_MAP) gw_arena_reset(state->identity_arena);
    return !state->identity.failed;
}

uint32_t gw_window_state_group(gw_window_state *state, gw_window_pane *pane, gw_bytes key)
{
    return work_out_identity(state, key)
               ? gw_window_group_of(&state->panes, pane, key, gw_buffer_text(&state->identity))
               : GW_NO_NUMBER;
}

gw_window_lane *gw_window_state_lane(gw_window_state *state, gw_bytes key)
{
    return work_out_identity(state, key)
               ? gw_window_lane_of(&state->lanes, key, gw_buffer_text(&state->identity),
                                   state->panes.closed_ms)
               : NULL;
}

static int64_t earliest(const gw_deadlines *due)
{
    return due->count ? due->heap[0].time_ms : INT64_MAX;
}

typedef struct {
    gw_window_panes *panes;
    int64_t due_ms;
    gw_window_result_fn give;
    void *ctx;
} closing;

static gw_status give_of_lane(gw_bucket span, const gw_window_group *group, void *ctx,
                              gw_error *err)
{
    const closing *c = ctx;
    if (c->due_ms > c->panes->closed_ms) c->panes->closed_ms = c->due_ms;
    return c->give(span, group, c->ctx, err);
}

gw_status gw_window_state_close(gw_window_state *state, int64_t watermark_ms,
                                gw_window_result_fn give, void *ctx, gw_error *err)
{
    if (!state->panes.plan->has_lanes)
        return gw_window_close(&state->panes, watermark_ms, give, ctx, err);
    if (watermark_ms < state->panes.closed_ms) watermark_ms = state->panes.closed_ms;
    /* Legs and results take turns in order of time, so that few panes are open at once. */
    for (;;) {
        const int64_t leg_ms = earliest(&state->movers.due),
                      result_ms = earliest(&state->lanes.due);
        if (leg_ms > watermark_ms && result_ms > watermark_ms) return GW_OK;
        closing c = {&state->panes, result_ms, give, ctx};
        const gw_status status =
            leg_ms <= result_ms
                ? gw_window_movers_advance(&state->movers, leg_ms, err)
                : gw_window_lanes_close(&state->lanes, result_ms, give_of_lane, &c, err);
        if (status != GW_OK) return status;
    }
}

bool gw_window_state_forget(gw_window_state *state, const gw_erased *erased, size_t *spoiled)
{
    return gw_window_erase(&state->panes, erased, spoiled) &&
           gw_window_movers_erase(&state->movers, erased) &&
           gw_window_lanes_erase(&state->lanes, erased, spoiled);
}
