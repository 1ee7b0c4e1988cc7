/* A run that follows both logs. Each round reads them to their ends, and then applies what was read
 * before the round: all that was written earlier, to either, has been read by then. */
#include "base/clock.h"
#include "fence/run.h"
#include "store/catch_up.h"

enum {
    POLL_MS = 50,
    ENDS_TIMEOUT_MS = 5000,
    IN_FLIGHT_MS = 200, /* A record may become readable this long after its log time. */
    MOST_HELD = 1 << 20 /* Then a partition that is stuck no longer holds the others back. */
};

static gw_status take(const gw_update *updates, size_t count, void *ctx, gw_error *err)
{
    gw_fence_input *input = ctx;
    gw_fence_run *run = input->run;
    gw_status status = GW_OK;
    for (const gw_update *update = updates; status == GW_OK && update < updates + count; update++) {
        const gw_place *place = &update->place;
        if (place->log_time_ms > run->newest_ms) run->newest_ms = place->log_time_ms;
        status = gw_merge_hold(&run->merge, input->side, update,
                               (gw_arrival){place->log_time_ms, place->offset}, err);
    }
    return status;
}

static gw_status apply(gw_fence_side side, const gw_update *update, int64_t arrival_ms, void *ctx,
                       gw_error *err)
{
    gw_fence_run *run = ctx;
    const bool is_data = update->kind <= GW_UPDATE_CLEAR || update->kind == GW_UPDATE_ERASURE;
    const gw_record record = {.kind = is_data ? GW_RECORD_DATA : GW_RECORD_SKIP,
                              .place = update->place,
                              .stamp_ms = is_data ? arrival_ms : 0};
    gw_positions_pass(&run->inputs[side].done, &record);
    return gw_run_apply(side, update, arrival_ms, run, err);
}

static gw_status open_feed(gw_fence_input *input, gw_error *err)
{
    gw_type *type = input->type->source;
    const gw_log *log = type->store->log;
    input->feed = (gw_feed){.type = type,
                            .decoder = &input->decoder,
                            .positions = input->done,
                            .outlasts_outages = true};
    gw_status status = gw_topic_ends(type, &input->done, log->timeout_ms, &input->ends, err);
    if (status == GW_OK) status = gw_keeper_hold(type, !log->is_remote, err);
    input->has_keeper = status == GW_OK;
    return status;
}

gw_status gw_run_open_present(gw_fence_run *run, gw_error *err)
{
    run->phase = GW_RUN_PRESENT;
    run->newest_ms = INT64_MIN;
    gw_status status = GW_OK;
    for (int side = 0; status == GW_OK && side < GW_SIDES; side++)
        if (run->inputs[side].type) status = open_feed(&run->inputs[side], err);
    return status == GW_OK ? gw_run_save(run, true, err) : status;
}

void gw_run_close_present(gw_fence_run *run)
{
    for (gw_fence_input *input = run->inputs; input < run->inputs + GW_SIDES; input++) {
        if (!input->has_keeper) continue;
        gw_feed_close(&input->feed);
        gw_keeper_release(input->type->source, !input->type->store->log->is_remote);
    }
}

static gw_status poll_feed(gw_fence_input *input, int wait_ms, gw_error *err)
{
    const gw_keeper *keeper = &input->type->source->keeper;
    gw_status status = gw_type_check(input->type, err);
    if (status == GW_OK && keeper->topic_failed)
        status = gw_error_copy(err, &keeper->topic_failure);
    return status == GW_OK ? gw_feed_poll(&input->feed, wait_ms, (gw_update_sink){take, input},
                                          &(bool){false}, err)
                           : status;
}

static gw_status begin_round(gw_fence_run *run, gw_error *err)
{
    run->round_ms = gw_now_ms();
    run->safe_ms = run->newest_ms;
    gw_status status = GW_OK;
    for (gw_fence_input *input = run->inputs; input < run->inputs + GW_SIDES; input++) {
        if (status == GW_OK && input->type) status = gw_type_check(input->type, err);
        if (status == GW_OK && input->type)
            status = gw_type_ends(input->type->source, ENDS_TIMEOUT_MS, &input->ends, err);
    }
    if (status == GW_ERR_UNAVAILABLE && !run->is_cut_off)
        gw_notify(&gw_run_features(run)->store->notifier, "%s; still trying", err->message);
    run->is_cut_off = status == GW_ERR_UNAVAILABLE;
    run->is_in_round = status == GW_OK;
    if (run->is_cut_off) gw_sleep_us(POLL_MS * 1000);
    if (status != GW_OK) return run->is_cut_off ? GW_OK : status;
    if (run->fences) run->fences->read_behind_ms = gw_type_schema(run->options.fences)->expiry_ms;
    return gw_fence_engine_set_schema(run->engine, gw_type_schema(gw_run_features(run)), err);
}

/* The input that is furthest behind in this round, and the log time that it has reached. */
static gw_fence_input *find_laggard(gw_fence_run *run, int64_t *reached_ms)
{
    gw_fence_input *laggard = NULL;
    *reached_ms = INT64_MAX;
    for (gw_fence_input *input = run->inputs; input < run->inputs + GW_SIDES; input++)
        for (int i = 0; i < input->ends.count; i++) {
            const gw_position *position = &input->feed.positions.of[i];
            if (position->offset >= input->ends.of[i].offset ||
                position->log_time_ms >= *reached_ms)
                continue;
            laggard = input;
            *reached_ms = position->log_time_ms;
        }
    return laggard;
}

static gw_status end_round(gw_fence_run *run, gw_error *err)
{
    run->is_in_round = false;
    const gw_status status =
        gw_merge_release(&run->merge, run->safe_ms, run->engine, apply, run, err);
    run->is_idle = run->merge.count == 0;
    run->is_abreast |= run->is_idle || run->has_had_round;
    run->has_had_round = true;
    for (gw_fence_input *input = run->inputs; input < run->inputs + GW_SIDES; input++)
        if (run->is_idle) input->done = input->feed.positions;
    const int64_t quiet_ms = run->round_ms - IN_FLIGHT_MS;
    return status == GW_OK && (run->is_idle || quiet_ms < run->merge.first_ms)
               ? gw_run_advance(run, quiet_ms, err)
               : status;
}

gw_status gw_run_poll_present(gw_fence_run *run, int wait_ms, bool *caught_up, gw_error *err)
{
    const bool begins = !run->is_in_round;
    gw_status status = GW_OK;
    if (run->is_idle)
        status =
            poll_feed(&run->inputs[GW_OF_FEATURES], wait_ms < POLL_MS ? wait_ms : POLL_MS, err);
    run->is_idle = false;
    if (status == GW_OK && begins) status = begin_round(run, err);
    if (status != GW_OK || !run->is_in_round) return status;

    int64_t reached_ms;
    gw_fence_input *laggard = find_laggard(run, &reached_ms);
    if (!laggard) {
        status = end_round(run, err);
        *caught_up = begins && run->is_idle;
        return status;
    }
    if (run->merge.count > MOST_HELD) reached_ms = INT64_MAX;
    if (gw_merge_has_grown(&run->merge) || run->merge.count > MOST_HELD)
        status = gw_merge_release(&run->merge, reached_ms - 1, run->engine, apply, run, err);
    return status == GW_OK ? poll_feed(laggard, POLL_MS, err) : status;
}
