/* An ordered cursor that follows its logs. Each round reads them to their ends, and then gives what
 * was read before the round: all that was written earlier, to either, has been read by then. */
#include "base/clock.h"
#include "store/cursor.h"

enum {
    POLL_MS = 50,
    ENDS_TIMEOUT_MS = 5000,
    MOST_HELD = 1 << 20 /* Then a partition that is stuck no longer holds the others back. */
};

static gw_status begin_round(gw_cursor *cursor, gw_error *err)
{
    cursor->round_ms = gw_now_ms();
    cursor->safe_ms = cursor->newest_ms;
    gw_status status = GW_OK;
    GW_EACH_INPUT(input, cursor)
    {
        if (status == GW_OK) status = gw_type_check(input->type, err);
        if (status == GW_OK)
            status = gw_type_ends(input->type->source, ENDS_TIMEOUT_MS, &input->ends, err);
    }
    if (status == GW_ERR_UNAVAILABLE && !cursor->is_cut_off)
        gw_notify(&cursor->inputs[GW_OWN].type->store->notifier, "%s; still trying", err->message);
    cursor->is_cut_off = status == GW_ERR_UNAVAILABLE;
    cursor->is_in_round = status == GW_OK;
    if (cursor->is_cut_off) gw_sleep_us(POLL_MS * 1000);
    if (cursor->beside)
        cursor->beside->read_behind_ms = gw_type_schema(cursor->order.beside)->expiry_ms;
    return cursor->is_cut_off ? GW_OK : status;
}

/* The input that is furthest behind in this round, and the log time that it has reached. */
static gw_cursor_input *find_laggard(gw_cursor *cursor, int64_t *reached_ms)
{
    gw_cursor_input *laggard = NULL;
    *reached_ms = INT64_MAX;
    GW_EACH_INPUT(input, cursor)
    for (int i = 0; i < input->ends.count; i++) {
        const gw_position *position = &input->feed.positions.of[i];
        if (position->offset >= input->ends.of[i].offset || position->log_time_ms >= *reached_ms)
            continue;
        laggard = input;
        *reached_ms = position->log_time_ms;
    }
    return laggard;
}

static gw_status end_round(gw_cursor *cursor, gw_error *err)
{
    gw_cursor_progress *progress = &cursor->progress;
    gw_merge *merge = &cursor->merge;
    cursor->is_in_round = false;
    const gw_status status = gw_merge_release(merge, cursor->safe_ms, gw_cursor_give, cursor, err);
    cursor->is_drained = merge->count == 0;
    if (cursor->is_drained || cursor->has_had_round) progress->from_ms = INT64_MIN;
    cursor->has_had_round = true;
    GW_EACH_INPUT(input, cursor)
    if (cursor->is_drained) input->done = input->feed.positions;
    /* In Kafka, an open transaction may hide older records. */
    const gw_feed *own = &cursor->inputs[GW_OWN].feed;
    int64_t quiet_ms = cursor->round_ms - GW_IN_FLIGHT_MS;
    if (own->type->store->log->is_remote && own->read_until_ms < quiet_ms)
        quiet_ms = own->read_until_ms;
    if (!cursor->is_drained && quiet_ms >= merge->first_ms) quiet_ms = merge->first_ms - 1;
    return status == GW_OK ? gw_cursor_advance(cursor, quiet_ms, err) : status;
}

gw_status gw_cursor_poll_round(gw_cursor *cursor, int wait_ms, gw_error *err)
{
    gw_cursor_progress *progress = &cursor->progress;
    gw_merge *merge = &cursor->merge;
    const bool begins = !cursor->is_in_round;
    gw_status status = GW_OK;
    if (cursor->is_drained)
        status = gw_cursor_poll_feed(&cursor->inputs[GW_OWN], wait_ms < POLL_MS ? wait_ms : POLL_MS,
                                     &(bool){false}, err);
    const bool has_news = merge->count > 0;
    cursor->is_drained = progress->is_idle = progress->caught_up = false;
    if (status == GW_OK && begins) status = begin_round(cursor, err);
    if (status != GW_OK || !cursor->is_in_round) return status;

    int64_t reached_ms;
    gw_cursor_input *laggard = find_laggard(cursor, &reached_ms);
    if (!laggard) {
        status = end_round(cursor, err);
        progress->caught_up = begins && cursor->is_drained;
        progress->is_idle = cursor->is_drained && !has_news;
        return status;
    }
    if (merge->count > MOST_HELD) reached_ms = INT64_MAX;
    if (gw_merge_has_grown(merge) || merge->count > MOST_HELD)
        status = gw_merge_release(merge, reached_ms - 1, gw_cursor_give, cursor, err);
    return status == GW_OK ? gw_cursor_poll_feed(laggard, POLL_MS, &(bool){false}, err) : status;
}
