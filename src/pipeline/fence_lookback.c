#include "pipeline/fence_lookback.h"

#include "analysis/past.h"
#include "base/clock.h"
#include "base/task.h"

#include <geowake/history.h>

#include <stdlib.h>

enum { SPANS_WORTH_A_LOOK = 3 }; /* The span is read at least twice. */

/* `held_ms` is how long the history is before the span; 0 if it has too little to pass over. */
static gw_status measure(gw_type *type, const gw_cursor_order *order, int64_t *held_ms,
                         gw_error *err)
{
    const int64_t from_ms = *order->from_ms, until_ms = from_ms - 1;
    int64_t first_ms = from_ms;
    uint64_t in_span = 0, earlier = 0;
    gw_history_query query = {order->from_ms, order->to_ms, .basis = &(gw_basis){0}};
    gw_status status = gw_type_count(type, &query, &in_span, err);
    query = (gw_history_query){.to_ms = &until_ms, .basis = query.basis};
    if (status == GW_OK) status = gw_past_find_first(type, query, &first_ms, err);
    int64_t start_ms = from_ms;
    for (int64_t look_ms = GW_FIRST_LOOK_MS;
         status == GW_OK && earlier <= SPANS_WORTH_A_LOOK * in_span && start_ms > first_ms;
         look_ms *= 2) {
        start_ms = from_ms - look_ms;
        query.from_ms = start_ms > first_ms ? &start_ms : NULL;
        status = gw_type_count(type, &query, &earlier, err);
    }
    *held_ms = status == GW_OK && earlier > SPANS_WORTH_A_LOOK * in_span ? from_ms - first_ms : 0;
    /* What is wrong with the span is for the run to say. */
    return status == GW_ERR_GONE || status == GW_ERR_INVALID ? GW_OK : status;
}

static gw_status try_span(gw_type *type, gw_ordering *trial, const gw_cursor_order *order,
                          gw_cursor **cursor, gw_error *err)
{
    const gw_cursor_options options = {trial->take, trial->stage, .order = order};
    gw_status status = gw_cursor_open(type, &options, cursor, err);
    if (status != GW_OK) return status;
    const gw_cursor_progress *progress = trial->progress = gw_cursor_describe(*cursor);
    trial->has_polled = true;
    for (status = gw_cursor_start(*cursor, err); status == GW_OK && !progress->has_ended;) {
        trial->before = *progress;
        gw_cursor_allow_tracks(*cursor, trial->take_track);
        status = gw_cursor_poll(*cursor, 0, err);
        if (status == GW_OK)
            status =
                trial->stage->tick(trial->stage, &(gw_progress){.ended = progress->has_ended}, err);
        if (status == GW_OK) status = gw_task_check(err);
    }
    return status;
}

/* Those that are still in doubt move to the front, so the list stays in order of `from_ms`. */
static size_t keep_doubted(gw_lookback *lookback, size_t count, const gw_text_set *doubted)
{
    size_t kept = 0;
    for (gw_text *id = lookback->ids; id < lookback->ids + count; id++) {
        if (gw_text_set_find(doubted, *id) == GW_NO_NUMBER) continue;
        const gw_text other = lookback->ids[kept];
        lookback->ids[kept++] = *id;
        *id = other;
    }
    return kept;
}

static gw_status look(gw_type *type, gw_ordering *trial, gw_fence_engine *engine,
                      const gw_cursor_order *order, gw_cursor **cursor, gw_text_set *doubted,
                      gw_error *err)
{
    gw_status status = gw_fence_engine_doubt(engine, *order->from_ms, doubted, err);
    if (status == GW_OK) status = try_span(type, trial, order, cursor, err);
    return status == GW_OK ? gw_fence_engine_end_doubts(engine, err) : status;
}

gw_status gw_lookback_find(gw_lookback *lookback, gw_type *type, gw_ordering *trial,
                           gw_fence_engine *engine, gw_cursor_order *order, gw_error *err)
{
    const int64_t from_ms = *order->from_ms;
    int64_t held_ms = 0;
    gw_status status = from_ms > GW_TIME_MIN && from_ms < gw_now_ms()
                           ? measure(type, order, &held_ms, err)
                           : GW_OK;
    if (status != GW_OK || held_ms <= GW_FIRST_LOOK_MS) return status;
    gw_cursor_order each = *order;
    each.warm_up_ms = GW_FIRST_LOOK_MS;
    each.is_quiet = true;
    status = look(type, trial, engine, &each, &lookback->first, &lookback->early, err);
    if (status != GW_OK) return status;
    size_t count = lookback->early.count;
    lookback->ids = calloc(count + 1, sizeof *lookback->ids);
    lookback->from_ms = calloc(count + 1, sizeof *lookback->from_ms);
    if (!lookback->ids || !lookback->from_ms) return gw_fail_memory(err);
    for (uint32_t i = 0; i < count; i++)
        lookback->ids[i] = gw_text_set_get(&lookback->early, i);

    order->like = lookback->first;
    order->early =
        (gw_cursor_early){lookback->ids, lookback->from_ms, count, from_ms - GW_FIRST_LOOK_MS};
    each.like = order->like;
    each.beside = NULL; /* The engine has the fences. */
    while (status == GW_OK && count > 0) {
        /* A look at most of the history would cost more than it could save. */
        const bool takes_all = each.warm_up_ms * GW_LOOK_GROWTH * 2 > held_ms;
        each.warm_up_ms = takes_all ? INT64_MAX : each.warm_up_ms * GW_LOOK_GROWTH;
        for (size_t i = 0; i < count; i++)
            lookback->from_ms[i] = takes_all ? INT64_MIN : from_ms - each.warm_up_ms;
        if (takes_all) break;
        each.early = (gw_cursor_early){lookback->ids, lookback->from_ms, count, INT64_MAX};
        GW_SCOPED(gw_text_set_free) gw_text_set doubted = {0};
        gw_cursor *cursor = NULL;
        status = look(type, trial, engine, &each, &cursor, &doubted, err);
        gw_cursor_close(cursor);
        count = keep_doubted(lookback, count, &doubted);
    }
    order->warm_up_ms = each.warm_up_ms;
    return status;
}

void gw_lookback_free(gw_lookback *lookback)
{
    gw_cursor_close(lookback->first);
    gw_text_set_free(&lookback->early);
    free(lookback->ids);
    free(lookback->from_ms);
}
