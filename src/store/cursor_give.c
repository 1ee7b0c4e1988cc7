/* From the records and states of a cursor's two types to what its caller gets. */
#include "store/cursor.h"

#include "base/basis.h"

static gw_cursor_update origin_of(const gw_cursor *cursor, const gw_update *update)
{
    const gw_place *place = &update->place;
    return (gw_cursor_update){.partition = place->partition,
                              .offset = place->offset,
                              .time_ms = update->time_ms,
                              .log_time_ms = place->log_time_ms,
                              .arrival_ms =
                                  gw_cursor_arrival(cursor, update->time_ms, place->log_time_ms)};
}

static gw_status tell(const gw_cursor *cursor, gw_cursor_update update, const char *id,
                      const gw_feature *now, gw_error *err)
{
    update.kind = now ? GW_CURSOR_CHANGE : GW_CURSOR_DELETE;
    update.id = gw_text_of(id);
    update.feature = now;
    return cursor->options.take(&update, 1, cursor->options.ctx, err);
}

static gw_status tell_news(const gw_news *news, void *ctx, gw_error *err)
{
    const gw_cursor *cursor = ctx;
    gw_cursor_update update = cursor->cause;
    if (news->kind == GW_NEWS_EXPIRED) {
        const int64_t end_ms = news->before->time_ms + cursor->beside->read_behind_ms;
        update = (gw_cursor_update){.time_ms = end_ms, .log_time_ms = end_ms, .arrival_ms = end_ms};
    }
    update.is_beside = true;
    update.is_initial = update.arrival_ms <= cursor->repeats_ms;
    return news->id ? tell(cursor, update, news->id, news->after, err) : GW_OK;
}

/* Gives what a move of the view beside has changed, if that move went well. */
static gw_status tell_changes(gw_cursor *cursor, gw_status moved, gw_error *err)
{
    return moved == GW_OK ? gw_subscription_read(cursor->changes_beside, 0, tell_news, cursor, err)
                          : moved;
}

void gw_cursor_rest_on(const gw_cursor_input *input, gw_basis basis)
{
    const gw_notifier *notifier = &input->type->store->notifier;
    gw_basis_include(&input->cursor->progress.basis, basis);
    if (input->cursor->order.is_quiet) return;
    gw_basis_explain(&basis, gw_type_schema(input->type)->name, notifier->notice, notifier->ctx);
}

static gw_status hand_over(const gw_cursor_input *input, gw_view *view, const gw_probe *probe,
                           gw_error *err)
{
    gw_selection all;
    gw_status status = gw_view_select(view, probe, &all, err);
    for (size_t i = 0; status == GW_OK && i < all.count; i++) {
        const gw_feature feature = gw_stored_feature(all.features[i], all.schema, NULL);
        const gw_update stored = gw_stored_update(all.features[i], all.schema);
        gw_cursor_update update = origin_of(input->cursor, &stored);
        update.is_beside = input->side == GW_BESIDE;
        update.is_initial = true;
        if (input->side == GW_OWN)
            status = gw_screen_show(&input->cursor->screen, gw_text_of(feature.id), err);
        if (status == GW_OK) status = tell(input->cursor, update, feature.id, &feature, err);
    }
    gw_state_release(view->state, &all);
    return status;
}

gw_status gw_cursor_load(gw_cursor_input *input, const gw_moment *moment, gw_error *err)
{
    gw_cursor *cursor = input->cursor;
    const gw_probe probe = gw_cursor_probe_at(input, cursor->restart_ms + 1, &(int64_t){0});
    gw_view *view = NULL;
    if (input->side == GW_BESIDE && cursor->order.like) {
        view = cursor->order.like->beside;
        gw_cursor_rest_on(input, gw_view_basis(view));
        return hand_over(input, view, &probe, err);
    }
    gw_status status = gw_view_new(input->type, true, &view, err);
    if (status == GW_OK && moment) {
        view->moment = *moment;
        view->moment.oldest_ms = gw_oldest_at(moment->at_ms, view->read_behind_ms);
    }
    if (status == GW_OK) status = gw_view_load(view, probe.all, moment ? NULL : &input->done, err);
    /* What is replayed from a moment has the basis of its span. */
    if (status == GW_OK && !moment) {
        gw_view_publish(view);
        gw_cursor_rest_on(input, gw_view_basis(view));
    }
    gw_cursor_count_partitions(cursor);
    if (status == GW_OK) status = hand_over(input, view, &probe, err);
    if (status != GW_OK || gw_cursor_gives_records(input)) {
        gw_view_close(view);
        return status;
    }
    cursor->beside = view;
    /* This thread fills the queue too, so it must never be full. */
    const gw_subscription_options every_change = {
        .changes_only = true, .queue_bytes = SIZE_MAX, .holds_view_back = true};
    return gw_view_subscribe(view, NULL, &every_change, &cursor->changes_beside, err);
}

static bool may_expire_beside(const gw_cursor *cursor)
{
    return cursor->beside && cursor->beside->read_behind_ms &&
           (!cursor->progress.is_in_backlog || cursor->order.replays_beside);
}

static gw_status expire_beside(gw_cursor *cursor, int64_t arrival_ms, gw_error *err)
{
    return may_expire_beside(cursor)
               ? tell_changes(cursor, gw_view_expire(cursor->beside, arrival_ms, true, err), err)
               : GW_OK;
}

/* While the log is out of reach, those features are missing. */
static gw_status uncover_beside(gw_cursor *cursor, gw_error *err)
{
    const gw_status status = gw_view_uncover(cursor->beside, GW_FROM_HISTORY,
                                             &cursor->inputs[GW_BESIDE].done, true, err);
    return tell_changes(cursor, status == GW_ERR_UNAVAILABLE ? GW_OK : status, err);
}

gw_status gw_cursor_advance(gw_cursor *cursor, int64_t arrival_ms, gw_error *err)
{
    if (arrival_ms > cursor->progress.until_ms) cursor->progress.until_ms = arrival_ms;
    const gw_status status = expire_beside(cursor, arrival_ms, err);
    return status == GW_OK && cursor->beside ? uncover_beside(cursor, err) : status;
}

static gw_status apply_beside(gw_cursor *cursor, const gw_update *update, gw_error *err)
{
    gw_view *view = cursor->beside;
    cursor->cause = origin_of(cursor, update);
    gw_status status =
        gw_decoder_reach(&view->decoder, cursor->inputs[GW_BESIDE].decoder.schema->revision, err);
    if (status == GW_OK)
        status = tell_changes(cursor, gw_view_apply(view, update, 1, true, err), err);
    if (status != GW_OK || update->kind != GW_UPDATE_ERASURE) return status;
    status = gw_view_note_erasure(view, &update->erasure, err);
    return status == GW_OK ? uncover_beside(cursor, err) : status;
}

/* False if the caller is not to hear of it. Its id still lacks the NUL. */
static bool translate(const gw_cursor *cursor, const gw_update *update, gw_cursor_update *given)
{
    *given = origin_of(cursor, update);
    given->id = update->kind <= GW_UPDATE_DELETE ? gw_bytes_text(update->key) : gw_text_of("");
    switch (update->kind) {
    case GW_UPDATE_CHANGE:
        given->kind = gw_update_is_hidden(update) ? GW_CURSOR_HIDDEN : GW_CURSOR_CHANGE;
        break;
    case GW_UPDATE_DELETE: given->kind = GW_CURSOR_DELETE; break;
    case GW_UPDATE_CLEAR:
        given->kind = GW_CURSOR_CLEAR;
        given->is_sweep = update->is_sweep;
        break;
    case GW_UPDATE_LOST: given->kind = GW_CURSOR_LOSS; break;
    case GW_UPDATE_REJECTED: given->kind = GW_CURSOR_REJECTED; break;
    case GW_UPDATE_ERASURE:
        given->kind = GW_CURSOR_ERASURE;
        given->id = update->erasure.id;
        given->from_ms = update->erasure.from_ms;
        given->to_ms = update->erasure.to_ms;
        return cursor->options.with_erasures;
    default: return false;
    }
    return given->arrival_ms > cursor->repeats_ms;
}

static gw_status give_records(gw_cursor *cursor, gw_side side, const gw_update *updates,
                              size_t count, gw_error *err)
{
    gw_screen *screen = side == GW_OWN ? &cursor->screen : &cursor->screen_of_merged;
    const int64_t last_ms = origin_of(cursor, &updates[count - 1]).arrival_ms;
    screen->backlog_ms = cursor->progress.is_in_backlog ? &last_ms : NULL;
    const gw_status status =
        gw_screen_pass(screen, cursor->inputs[side].decoder.schema, &updates, count, err);
    screen->backlog_ms = NULL;
    if (status != GW_OK) return status;
    char *ids = (char *)gw_buffer_reserve(&cursor->ids, count * (GW_MAX_ID_SIZE + 1));
    if (!ids) return gw_fail_memory(err);
    gw_cursor_update *given = cursor->given;
    for (size_t i = 0; i < count; i++) {
        if (!translate(cursor, &updates[i], given)) continue;
        given->is_beside = side == GW_BESIDE;
        given->id.data = memcpy(ids, given->id.data, given->id.size);
        ids += given->id.size;
        *ids++ = '\0';
        cursor->features[i] =
            gw_feature_of(screen->visibility.schema, given->id.data, updates[i].packed.data,
                          given->time_ms, given->log_time_ms);
        if (given->kind == GW_CURSOR_CHANGE) given->feature = &cursor->features[i];
        given++;
    }
    return given > cursor->given
               ? cursor->options.take(cursor->given, (size_t)(given - cursor->given),
                                      cursor->options.ctx, err)
               : GW_OK;
}

gw_status gw_cursor_give(gw_side side, const gw_update *updates, size_t count, void *ctx,
                         gw_error *err)
{
    gw_cursor *cursor = ctx;
    const bool follows_in_order = cursor->is_ordered && !cursor->progress.is_in_backlog;
    for (const gw_update *update = updates; follows_in_order && update < updates + count;
         update++) {
        const bool is_data = update->kind <= GW_UPDATE_CLEAR || update->kind == GW_UPDATE_ERASURE ||
                             !cursor->inputs[side].type->store->log->is_remote;
        gw_positions_pass(&cursor->inputs[side].done,
                          &(gw_record){.kind = is_data ? GW_RECORD_DATA : GW_RECORD_SKIP,
                                       .place = update->place,
                                       .stamp_ms = is_data ? update->place.log_time_ms : 0});
    }
    if (gw_cursor_gives_records(&cursor->inputs[side]) && !may_expire_beside(cursor))
        return give_records(cursor, side, updates, count, err);
    gw_status status = GW_OK;
    for (const gw_update *update = updates; status == GW_OK && update < updates + count; update++) {
        status = expire_beside(cursor, origin_of(cursor, update).arrival_ms, err);
        if (status == GW_OK && side == GW_OWN)
            status = give_records(cursor, side, update, 1, err);
        else if (status == GW_OK &&
                 (update->kind <= GW_UPDATE_LOST || update->kind == GW_UPDATE_ERASURE))
            status = apply_beside(cursor, update, err);
    }
    return status;
}
