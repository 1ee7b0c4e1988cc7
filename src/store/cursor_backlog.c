/* A cursor's way through the history, an excerpt at a time. */
#include "base/clock.h"
#include "history/corrections.h"
#include "store/basis.h"
#include "store/cursor.h"

enum { POLL_MS = 50 };

/* A version whose clock was ahead may have its correction just beyond the excerpt. */
static gw_status correct(gw_cursor_input *input, gw_error *err)
{
    gw_excerpt *excerpt = &input->excerpt;
    gw_entries *entries = &excerpt->entries;
    gw_span beyond = {.to_ms = excerpt->until_ms, .probe = &(gw_probe){.all = true}};
    for (size_t i = 0; entries->has_log_timed && i < entries->count; i++)
        if (entries->all[i].time_ms + entries->all[i].lead_ms > beyond.to_ms)
            beyond.to_ms = entries->all[i].time_ms + entries->all[i].lead_ms;
    gw_status status = GW_OK;
    if (beyond.to_ms > excerpt->until_ms) {
        beyond.from_ms = excerpt->until_ms + 1;
        status = gw_excerpts_emit(&input->type->source->history, &input->decoder, beyond,
                                  gw_entries_sink(entries), err);
    }
    if (status == GW_OK) status = gw_entries_correct_in_place(entries, err);
    while (entries->count > 0 && entries->all[entries->count - 1].time_ms > excerpt->until_ms)
        entries->count--;
    return status;
}

/* What was written since the backlog began will come from the log. */
static void leave_out_newer(gw_entries *entries, const gw_positions *done)
{
    size_t kept = 0;
    for (size_t i = 0; i < entries->count; i++)
        if (entries->all[i].offset < done->of[entries->all[i].partition].offset)
            entries->all[kept++] = entries->all[i];
    entries->count = kept;
}

static gw_status take(const gw_update *updates, size_t count, void *ctx, gw_error *err)
{
    gw_cursor_input *input = ctx;
    gw_cursor *cursor = input->cursor;
    if (cursor->order.prompt_ms == 0 && !cursor->order.replays_beside)
        return gw_cursor_give(input->side, updates, count, cursor, err);
    gw_status status = GW_OK;
    for (const gw_update *update = updates; status == GW_OK && update < updates + count; update++)
        status = gw_merge_hold(
            &cursor->merge, input->side, update,
            gw_cursor_arrival(cursor, update->time_ms, update->place.log_time_ms), err);
    return status;
}

gw_probe gw_cursor_probe_at(const gw_cursor_input *input, int64_t time_ms, int64_t *until_ms)
{
    const gw_cursor_early *early = &input->cursor->order.early;
    if (input->side != GW_OWN || !early->ids || time_ms >= early->others_from_ms)
        return (gw_probe){.all = true};
    size_t count = 0;
    while (count < early->count && early->from_ms[count] <= time_ms)
        count++;
    if (count < early->count && early->from_ms[count] <= *until_ms)
        *until_ms = early->from_ms[count] - 1;
    if (early->others_from_ms < INT64_MAX && early->others_from_ms <= *until_ms)
        *until_ms = early->others_from_ms - 1;
    return (gw_probe){.ids = early->ids, .id_count = count};
}

gw_status gw_cursor_read_excerpt(gw_cursor_input *input, gw_lane_fn *visit, void *ctx,
                                 gw_error *err)
{
    gw_cursor *cursor = input->cursor;
    gw_excerpt *excerpt = &input->excerpt;
    int64_t to_ms = cursor->to_ms;
    const gw_probe probe = gw_cursor_probe_at(input, input->read_ms + 1, &to_ms);
    const gw_span span = {input->read_ms + 1,    to_ms,          &probe,
                          .with_removals = true, .visit = visit, .ctx = ctx};
    gw_status status =
        gw_excerpt_read(excerpt, &input->type->source->history, &input->decoder, &span, err);
    /* Pruning and thinning may overtake the reader, and a warm-up may reach into what is thin. */
    if (status == GW_OK && gw_tally_earliest(&excerpt->tally) != input->earliest_ms)
        status = gw_tally_check_held(&excerpt->tally, input->decoder.schema->name, span.from_ms,
                                     excerpt->until_ms, err);
    if (status == GW_OK && !cursor->progress.basis.thinned)
        gw_cursor_rest_on(input, gw_thinning_basis(&excerpt->tally, span.from_ms));
    return status;
}

static gw_status read_updates(gw_cursor_input *input, gw_error *err)
{
    gw_entries *entries = &input->excerpt.entries;
    gw_status status = gw_cursor_read_excerpt(input, NULL, NULL, err);
    leave_out_newer(entries, &input->done);
    if (status == GW_OK && !input->cursor->order.uncorrected &&
        input->decoder.schema->time_index >= 0)
        status = correct(input, err);
    input->left = entries->count;
    return status;
}

/* A slow reader gets an excerpt over many polls, so that it can stop and save its place. That is a
 * time, so a poll ends only between two instants. */
static gw_status give_updates(gw_cursor_input *input, gw_error *err)
{
    const gw_entries *entries = &input->excerpt.entries;
    gw_status status = input->left ? GW_OK : read_updates(input, err);
    const int64_t deadline_ms = gw_monotonic_ms() + POLL_MS;
    while (status == GW_OK && input->left) {
        const gw_entry *first = entries->all + entries->count - input->left;
        size_t count = input->left < GW_UPDATE_BATCH ? input->left : GW_UPDATE_BATCH;
        while (count < input->left && first[count].time_ms == first[count - 1].time_ms)
            count++;
        input->left -= count;
        input->read_ms = first[count - 1].time_ms;
        status = gw_entries_emit(entries, first, count, &input->decoder,
                                 (gw_update_sink){take, input}, err);
        if (gw_ms_until(deadline_ms) == 0) break;
    }
    if (!input->left) input->read_ms = input->excerpt.until_ms;
    return status;
}

/* Moves the start past the records that are gone, unless they lie in the span asked for. A span
 * with no start begins with all that Kafka has left, whatever its times. */
static gw_status skip_holes(gw_cursor_input *input, gw_error *err)
{
    gw_cursor *cursor = input->cursor;
    const int64_t from_ms = cursor->progress.from_ms, to_ms = cursor->to_ms;
    /* An excerpt has every hole, indexed or not, whatever its span. */
    GW_SCOPED(gw_excerpt_free) gw_excerpt excerpt = {0};
    const gw_tally *tally = &excerpt.tally;
    const gw_span none = {GW_TIME_MIN - 1, GW_TIME_MIN - 1, .probe = &(gw_probe){0}};
    gw_status status =
        gw_excerpt_read(&excerpt, &input->type->source->history, &input->decoder, &none, err);
    if (status == GW_OK && !cursor->has_place)
        status = gw_tally_check_held(tally, input->decoder.schema->name,
                                     from_ms > INT64_MIN ? from_ms : to_ms, to_ms, err);
    for (const gw_hole *hole = tally->holes; hole && hole < tally->holes + tally->hole_count;
         hole++)
        if (hole->end_ms > cursor->restart_ms && hole->end_ms <= to_ms && !cursor->has_place &&
            (from_ms > INT64_MIN || hole->cause == GW_HOLE_PRUNED))
            cursor->restart_ms = hole->end_ms;
    input->earliest_ms = gw_tally_earliest(tally);
    if (status == GW_OK)
        gw_cursor_rest_on(input, gw_span_basis(input->type, tally, from_ms, to_ms));
    return status;
}

gw_status gw_cursor_find_backlog(gw_cursor *cursor, gw_error *err)
{
    const int64_t now_ms = gw_now_ms(), warm_up_ms = cursor->order.warm_up_ms;
    const int64_t from_ms = cursor->progress.from_ms < now_ms ? cursor->progress.from_ms : now_ms;
    if (!cursor->has_place)
        cursor->restart_ms = from_ms > GW_TIME_MIN && from_ms - GW_TIME_MIN > warm_up_ms
                                 ? from_ms - warm_up_ms - 1
                                 : GW_TIME_MIN - 1;
    gw_status status = GW_OK;
    GW_EACH_INPUT(input, cursor)
    {
        const bool has_place = input->side == GW_OWN ? cursor->has_place : cursor->has_place_beside;
        if (status != GW_OK || !gw_cursor_replays(input)) continue;
        if (!has_place) status = gw_history_ends(input->type->source, &input->done, err);
        if (status == GW_OK) status = skip_holes(input, err);
    }
    const gw_cursor *like = cursor->order.like;
    if (like && !cursor->has_place) cursor->inputs[GW_OWN].done = like->inputs[GW_OWN].done;
    if (like) cursor->read_until_ms = like->read_until_ms;
    cursor->inputs[GW_OWN].read_ms = cursor->restart_ms;
    cursor->inputs[GW_BESIDE].read_ms =
        cursor->order.beside && cursor->order.replays_beside ? cursor->restart_ms : cursor->to_ms;
    return status;
}

static gw_status end_backlog(gw_cursor *cursor, gw_error *err)
{
    gw_cursor_progress *progress = &cursor->progress;
    GW_EACH_INPUT(input, cursor)
    gw_excerpt_free(&input->excerpt);
    gw_status status = gw_merge_release(&cursor->merge, INT64_MAX, gw_cursor_give, cursor, err);
    cursor->repeats_ms = progress->until_ms = INT64_MIN;
    if (status == GW_OK && cursor->order.ends) {
        progress->has_ended = progress->caught_up = true;
        return gw_cursor_advance(
            cursor, cursor->to_ms < cursor->read_until_ms ? cursor->to_ms : cursor->read_until_ms,
            err);
    }
    progress->is_in_backlog = false;
    gw_screen_forget(&cursor->screen);
    gw_screen_forget(&cursor->screen_of_merged);
    progress->until_ms = cursor->read_until_ms - GW_IN_FLIGHT_MS;
    return status == GW_OK ? gw_cursor_follow(cursor, err) : status;
}

gw_status gw_cursor_poll_backlog(gw_cursor *cursor, gw_error *err)
{
    gw_cursor_input *own = &cursor->inputs[GW_OWN], *beside = &cursor->inputs[GW_BESIDE];
    gw_status status = beside->read_ms < own->read_ms   ? give_updates(beside, err)
                       : gw_cursor_may_read_tracks(own) ? gw_cursor_read_tracks(own, err)
                                                        : give_updates(own, err);
    /* No record arrives before its time. */
    const int64_t read_ms = beside->read_ms < own->read_ms ? beside->read_ms : own->read_ms;
    if (status == GW_OK && read_ms >= cursor->to_ms) return end_backlog(cursor, err);
    if (status != GW_OK || !gw_merge_has_grown(&cursor->merge)) return status;
    status = gw_merge_release(&cursor->merge, read_ms, gw_cursor_give, cursor, err);
    /* One of two merged types is mostly ahead, and has records waiting. */
    if (cursor->order.merged ? cursor->order.prompt_ms == 0
                             : cursor->merge.count == 0 && !cursor->order.replays_beside)
        cursor->restart_ms = read_ms;
    return status == GW_OK ? gw_cursor_advance(cursor, read_ms, err) : status;
}
