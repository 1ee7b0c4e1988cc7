/* A partition's saved place is its position and the screen's secrecy, in varints. An ordered cursor
 * adds a gw_place_in_order to that of partition 0. */
#include "store/cursor.h"

#include "base/clock.h"
#include "store/erasures.h"
#include "store/rejoin.h"
#include "wire/branch.h"
#include "wire/position.h"

#include <stdlib.h>
#include <unistd.h>

enum {
    ENDS_EVERY_MS = 1000,
    COSTS_BETWEEN = 20 /* So that reading erasures takes a twentieth of the time at most. */
};

static const char *find_fault(const gw_type *type, const gw_cursor_options *options)
{
    const gw_cursor_order *order = options->order;
    if (!options->take) return "take is NULL";
    if (options->start_at > GW_CURSOR_AT_STATE) return "start_at is unknown";
    if (!order) return NULL;
    const int64_t from_ms = order->from_ms ? *order->from_ms : GW_TIME_MIN;
    const int64_t to_ms = order->to_ms ? *order->to_ms : GW_TIME_MAX;
    const gw_type *other = order->merged ? order->merged : order->beside;
    if (order->merged && order->beside) return "it takes beside or merged, and not both";
    if (other && other->store != type->store) return "the two types belong to different stores";
    if (other && order->only_backlog) return "only_backlog takes no second type";
    if (order->warm_up_ms < 0 || order->prompt_ms < 0) return "a duration is negative";
    if (from_ms < GW_TIME_MIN || to_ms > GW_TIME_MAX)
        return "the span is outside the years 0001 to 9999";
    if (from_ms > to_ms) return "the span ends before it begins";
    const gw_cursor *like = order->like;
    if ((like || order->early.ids) && (!order->ends || order->replays_beside || order->merged))
        return "early and like are for a cursor that ends, and replays only its own type";
    if (order->early.ids && !order->early.from_ms) return "early has no times";
    if (like && (!like->has_started || !like->order.ends || like->inputs[GW_OWN].type != type ||
                 (order->beside && (like->order.beside != order->beside || !like->beside))))
        return "like must be a started cursor of the same types, which ends";
    if (order->to_ms && !order->ends) return "a reader that follows has no end";
    return options->start_at != GW_CURSOR_AT_FIRST && (order->ends || order->from_ms)
               ? "only a cursor that starts at the first record has a backlog"
               : NULL;
}

gw_status gw_cursor_open(gw_type *type, const gw_cursor_options *options, gw_cursor **cursor,
                         gw_error *err)
{
    if (!type || !options || !cursor)
        return gw_fail(err, GW_ERR_INVALID, "cursor: type, options or cursor is NULL");
    *cursor = NULL;
    const char *fault = find_fault(type, options);
    if (fault) return gw_fail(err, GW_ERR_INVALID, "%s: %s", gw_type_schema(type)->name, fault);
    const gw_status status = gw_store_check_whole(type->store, "a cursor", err);
    if (status != GW_OK) return status;
    gw_cursor *self = *cursor = calloc(1, sizeof *self);
    if (!self) return gw_fail_memory(err);
    self->options = *options;
    self->is_ordered = options->order;
    if (options->order) self->order = *options->order;
    if (self->order.merged) {
        self->order.beside = self->screen_of_merged.visibility.type = self->order.merged;
        self->order.replays_beside = true;
    }
    self->progress.from_ms = self->order.from_ms ? *self->order.from_ms : INT64_MIN;
    self->to_ms = self->order.to_ms ? *self->order.to_ms : INT64_MAX;
    self->progress.until_ms = self->repeats_ms = self->no_tracks_until_ms = self->newest_ms =
        INT64_MIN;
    self->opened_ms = gw_now_ms();
    self->inputs[GW_BESIDE].type = self->order.beside;
    self->inputs[GW_OWN].type = self->screen.visibility.type = type;
    GW_EACH_INPUT(input, self)
    {
        input->cursor = self;
        input->side = (gw_side)(input - self->inputs);
        input->decoder =
            gw_type_decoder(input->type->source, self->is_ordered && !self->order.only_backlog);
    }
    return GW_OK;
}

void gw_cursor_close(gw_cursor *cursor)
{
    if (!cursor) return;
    GW_EACH_INPUT(input, cursor)
    {
        gw_feed_close(&input->feed);
        gw_feed_unwatch(&input->feed);
        gw_excerpt_free(&input->excerpt);
        gw_erasures_free(&input->erasures);
    }
    gw_subscription_close(cursor->changes_beside);
    gw_view_close(cursor->beside);
    gw_screen_free(&cursor->screen);
    gw_screen_free(&cursor->screen_of_merged);
    gw_merge_free(&cursor->merge);
    gw_buffer_free(&cursor->ids);
    gw_buffer_free(&cursor->place);
    free(cursor);
}

static uint64_t tag_beside(const gw_cursor *cursor)
{
    return gw_place_tag(cursor->order.beside ? gw_type_schema(cursor->order.beside) : NULL);
}

gw_status gw_cursor_save(gw_cursor *cursor, int partition, gw_bytes *place, int64_t *offset,
                         gw_error *err)
{
    if (!cursor || !place || !cursor->has_started || partition < 0 ||
        partition >= cursor->progress.partitions)
        return gw_fail(err, GW_ERR_INVALID, "save: it needs a started cursor and its partition");
    const gw_cursor_input *own = &cursor->inputs[GW_OWN];
    gw_buffer *out = &cursor->place;
    gw_buffer_clear(out);
    gw_position_save(&own->done.of[partition], out);
    /* The next reader may lack the authorizations by which this one saw every change. */
    const char *authorizations = own->type->store->authorizations;
    const bool is_in_doubt =
        cursor->screen.secrecy == GW_NONE_HIDDEN && authorizations && *authorizations;
    gw_buffer_add_varint(out, is_in_doubt ? GW_MAYBE_HIDDEN : cursor->screen.secrecy);
    const gw_cursor_progress *progress = &cursor->progress;
    if (partition == 0 && cursor->is_ordered)
        gw_place_in_order_save(&(gw_place_in_order){progress->until_ms, progress->from_ms,
                                                    progress->is_in_backlog, cursor->restart_ms,
                                                    tag_beside(cursor),
                                                    cursor->inputs[GW_BESIDE].done},
                               out);
    *place = gw_buffer_bytes(out);
    if (offset) *offset = gw_kafka_offset(own->done.of[partition].offset);
    return gw_buffer_status(out, err);
}

static void restore_order(gw_cursor *cursor, gw_unread *in)
{
    gw_cursor_progress *progress = &cursor->progress;
    gw_place_in_order place = {0};
    gw_take_place_in_order(in, &place);
    progress->until_ms = place.until_ms;
    progress->from_ms = place.from_ms;
    progress->is_in_backlog = place.is_in_backlog;
    cursor->restart_ms = place.restart_ms;
    if (progress->is_in_backlog) cursor->repeats_ms = progress->until_ms;
    cursor->has_place_beside = place.beside_tag == tag_beside(cursor);
    cursor->inputs[GW_BESIDE].done = place.beside;
}

gw_status gw_cursor_restore(gw_cursor *cursor, int partition, gw_bytes place, gw_error *err)
{
    if (!cursor || cursor->has_started || partition < 0 || partition >= GW_MAX_PARTITIONS)
        return gw_fail(err, GW_ERR_INVALID, "restore: it needs a new cursor and a partition");
    gw_positions *done = &cursor->inputs[GW_OWN].done;
    gw_unread in = gw_unread_of(place);
    done->of[partition] = gw_take_position(&in, GW_POSITION_VERSION);
    if (partition >= done->count) done->count = partition + 1;
    const uint64_t secrecy = gw_take_varint(&in);
    cursor->screen.secrecy = secrecy < GW_MAYBE_HIDDEN ? (gw_secrecy)secrecy : GW_MAYBE_HIDDEN;
    if (!cursor->has_place) cursor->progress.from_ms = INT64_MIN;
    cursor->has_place = true;
    if (in.at != in.end) restore_order(cursor, &in);
    if (in.failed) return gw_fail(err, GW_ERR_CORRUPT, "the saved place is damaged");
    return cursor->progress.is_in_backlog && !cursor->is_ordered
               ? gw_fail(err, GW_ERR_INVALID,
                         "the place was saved within a backlog in order of time, so only a reader "
                         "in that order can go on from it")
               : GW_OK;
}

static gw_status check_read(const gw_update *updates, size_t count, void *places, gw_error *err)
{
    for (const gw_update *update = updates; update < updates + count; update++) {
        const gw_position *read = &((const gw_positions *)places)->of[update->place.partition];
        const int64_t time_ms = update->place.log_time_ms;
        if (update->kind <= GW_UPDATE_CLEAR && update->place.offset < read->offset &&
            time_ms > read->log_time_ms && time_ms > read->stamp_ms)
            return gw_fail(err, GW_ERR_EXISTS, "another record has taken its offset");
    }
    return GW_OK;
}

/* If an older file of the embedded log is put back, it either ends before the place, or has since
 * given the offset that was read last to a later record. Kafka's readers move to a new branch. */
static gw_status check_place(gw_cursor_input *input, gw_error *err)
{
    gw_type *type = input->type->source;
    gw_positions *done = &input->done;
    if (type->store->log->is_remote) return GW_OK;
    gw_decoder decoder = gw_type_decoder(type, false);
    GW_SCOPED(gw_feed_close)
    gw_feed probe = {.type = type, .decoder = &decoder, .has_met_thinning = true};
    const gw_status status =
        gw_type_ends(type, type->store->log->timeout_ms, &probe.positions, err);
    if (status != GW_OK) return status;
    if (!gw_positions_reached(&probe.positions, done))
        return gw_fail(err, GW_ERR_CORRUPT, "the saved place lies beyond the end of %s",
                       decoder.schema->name);
    const gw_position *last = gw_positions_newest(done);
    /* One with a print was read from Kafka, whose readers may date a record differently. */
    if (!last->log_time_ms || last->print) return GW_OK;
    probe.positions.of[last - done->of] =
        (gw_position){last->offset - 1, .log_time_ms = last->log_time_ms};
    if (gw_feed_poll(&probe, 0, (gw_update_sink){check_read, done}, &(bool){false}, NULL) !=
        GW_ERR_EXISTS)
        return GW_OK;
    return gw_fail(err, GW_ERR_CORRUPT,
                   "%s no longer holds the records that were read up to the saved place, as after "
                   "an older file was put back",
                   decoder.schema->name);
}

/* As the reader knew them, so that the changes made since fall between the right updates. */
static gw_status load_beside(gw_cursor_input *input, gw_error *err)
{
    const gw_cursor *cursor = input->cursor;
    if (cursor->progress.is_in_backlog && gw_cursor_replays(input))
        return gw_cursor_load(input, &(gw_moment){cursor->restart_ms, .known_ms = INT64_MAX}, err);
    if (!cursor->has_place_beside) return gw_cursor_load(input, NULL, err);
    const int64_t then_ms = gw_positions_newest(&input->done)->log_time_ms;
    const gw_status status = gw_cursor_load(input, &(gw_moment){then_ms, .known_ms = then_ms}, err);
    return status == GW_ERR_GONE ? gw_cursor_load(input, NULL, err) : status;
}

static gw_status catch_up(gw_cursor_input *input, gw_error *err)
{
    gw_cursor *cursor = input->cursor;
    gw_catch_up caught;
    const gw_status status = gw_type_catch_up(
        input->type, gw_cursor_replays(input) ? cursor->to_ms : INT64_MAX, &caught, err);
    if (status != GW_OK) return status;
    if (input->side == GW_OWN) cursor->read_until_ms = caught.read_until_ms;
    gw_cursor_rest_on(input, caught.basis);
    return GW_OK;
}

static gw_status skip_to_end(gw_cursor_input *input, gw_error *err)
{
    gw_type *type = input->type->source;
    const gw_status status =
        gw_topic_ends(type, &(gw_positions){0}, type->store->log->timeout_ms, &input->done, err);
    return status == GW_OK ? gw_type_anchor(type, &input->done, err) : status;
}

/* For an input that gives its records. What comes before its place may have been hidden. */
static gw_status find_start(gw_cursor_input *input, gw_cursor_start_at start_at, gw_error *err)
{
    gw_cursor *cursor = input->cursor;
    const bool has_past =
        !cursor->has_place && cursor->progress.is_in_backlog && cursor->restart_ms >= GW_TIME_MIN;
    const gw_moment restart = {cursor->restart_ms, .known_ms = INT64_MAX};
    gw_screen *screen = input->side == GW_OWN ? &cursor->screen : &cursor->screen_of_merged;
    /* What it is going to give is all that its reader will ever hold. */
    const bool knows_shown = has_past && cursor->order.ends && input->side == GW_OWN;
    gw_status status = knows_shown ? gw_screen_begin(screen, input->decoder.schema, err) : GW_OK;
    if (status != GW_OK) return status;
    status = start_at == GW_CURSOR_AT_END     ? skip_to_end(input, err)
             : start_at == GW_CURSOR_AT_STATE ? gw_cursor_load(input, NULL, err)
             : has_past                       ? gw_cursor_load(input, &restart, err)
                                              : GW_OK;
    if ((has_past && !knows_shown) || (cursor->has_place && input->side != GW_OWN) ||
        (start_at != GW_CURSOR_AT_FIRST && !gw_positions_reached(&(gw_positions){0}, &input->done)))
        screen->secrecy = GW_MAYBE_HIDDEN;
    screen->passed = input->done;
    return status;
}

void gw_cursor_count_partitions(gw_cursor *cursor)
{
    const gw_cursor_input *own = &cursor->inputs[GW_OWN];
    const gw_type *type = own->type->source;
    const int known = type->partitions ? type->partitions : type->schema->partitions;
    cursor->progress.partitions = known > own->done.count ? known : own->done.count;
}

gw_status gw_cursor_start(gw_cursor *cursor, gw_error *err)
{
    if (!cursor || cursor->has_started)
        return gw_fail(err, GW_ERR_INVALID, "start: it needs a new cursor");
    cursor->has_started = true;
    gw_cursor_input *own = &cursor->inputs[GW_OWN], *beside = &cursor->inputs[GW_BESIDE];
    gw_cursor_progress *progress = &cursor->progress;
    const bool is_new = !cursor->has_place;
    const gw_cursor_start_at start_at = is_new ? cursor->options.start_at : GW_CURSOR_AT_FIRST;
    if (is_new) progress->is_in_backlog = cursor->is_ordered && start_at == GW_CURSOR_AT_FIRST;
    gw_status status = is_new ? GW_OK : check_place(own, err);
    if (status == GW_OK && cursor->order.merged && !is_new)
        status = cursor->has_place_beside
                     ? check_place(beside, err)
                     : gw_fail(err, GW_ERR_CORRUPT, "the saved place is not one in %s",
                               gw_type_schema(beside->type)->name);
    else if (beside->type && cursor->has_place_beside)
        cursor->has_place_beside = check_place(beside, NULL) != GW_ERR_CORRUPT;
    if (status == GW_OK && (progress->is_in_backlog || start_at == GW_CURSOR_AT_STATE))
        status = catch_up(own, err);
    if (status == GW_OK && beside->type) status = catch_up(beside, err);
    if (status == GW_OK && progress->is_in_backlog) status = gw_cursor_find_backlog(cursor, err);
    if (status == GW_OK && beside->type)
        status =
            cursor->order.merged ? find_start(beside, start_at, err) : load_beside(beside, err);
    if (status == GW_OK) status = find_start(own, start_at, err);
    if (status != GW_OK) return status;
    gw_cursor_count_partitions(cursor);
    if (progress->is_in_backlog) return GW_OK;
    if (is_new && start_at == GW_CURSOR_AT_STATE)
        progress->until_ms = cursor->read_until_ms - GW_IN_FLIGHT_MS;
    return gw_cursor_follow(cursor, err);
}

gw_status gw_cursor_follow(gw_cursor *cursor, gw_error *err)
{
    if (cursor->order.only_backlog) cursor->is_ordered = false;
    gw_status status = GW_OK;
    GW_EACH_INPUT(input, cursor)
    {
        gw_type *type = input->type->source;
        const gw_log *log = type->store->log;
        input->feed = (gw_feed){.type = type,
                                .decoder = &input->decoder,
                                .positions = input->done,
                                .outlasts_outages = true};
        if (status == GW_OK)
            status = gw_topic_ends(type, &input->done, log->timeout_ms, &input->ends, err);
        if (status == GW_OK)
            status = gw_feed_watch(&input->feed, input->type, cursor->is_ordered && !log->is_remote,
                                   input->side == GW_OWN, err);
    }
    return status;
}

/* A log keeps erased versions for a while, and they come before their erasure. A history that
 * cannot be read knows of none. */
static gw_status read_erasures(gw_cursor_input *input, gw_error *err)
{
    const gw_type *type = input->type->source;
    const int64_t began_us = gw_monotonic_us();
    input->has_read_erasures = true;
    if (began_us < input->reads_erasures_at_us || access(type->path, F_OK) != 0) return GW_OK;
    const gw_positions *read = &input->feed.positions;
    int64_t since_ms = read->count < type->partitions ? 0 : INT64_MAX;
    for (int i = 0; i < read->count; i++)
        if (read->of[i].log_time_ms < since_ms) since_ms = read->of[i].log_time_ms;
    gw_erasures_free(&input->erasures);
    const gw_status status = gw_type_read_erasures(input->type, since_ms, &input->erasures, err);
    input->reads_erasures_at_us = began_us + (gw_monotonic_us() - began_us) * COSTS_BETWEEN;
    return status == GW_ERR_NOMEM ? status : GW_OK;
}

static gw_status take(const gw_update *updates, size_t count, void *ctx, gw_error *err)
{
    gw_cursor_input *input = ctx;
    gw_cursor *cursor = input->cursor;
    gw_status status = input->has_read_erasures ? GW_OK : read_erasures(input, err);
    gw_update kept[GW_UPDATE_BATCH];
    if (input->erasures.count > 0) {
        updates = memcpy(kept, updates, count * sizeof *kept);
        for (size_t i = 0; i < count; i++)
            if (gw_erasures_hide(&input->erasures, &kept[i])) kept[i].kind = GW_UPDATE_NOTHING;
    }
    gw_cursor_count_partitions(cursor);
    if (status == GW_OK && !cursor->is_ordered)
        return gw_cursor_give(GW_OWN, updates, count, cursor, err);
    for (const gw_update *update = updates; status == GW_OK && update < updates + count; update++) {
        const int64_t arrival_ms = update->place.log_time_ms;
        if (arrival_ms > cursor->newest_ms) cursor->newest_ms = arrival_ms;
        status = gw_merge_hold(&cursor->merge, input->side, update, arrival_ms, err);
    }
    return status;
}

gw_status gw_cursor_poll_feed(gw_cursor_input *input, int wait_ms, bool *idle, gw_error *err)
{
    input->has_read_erasures = false;
    gw_cursor_count_partitions(input->cursor);
    return gw_feed_poll(&input->feed, wait_ms, (gw_update_sink){take, input}, idle, err);
}

static gw_status poll_in_log_order(gw_cursor *cursor, int wait_ms, gw_error *err)
{
    gw_cursor_input *own = &cursor->inputs[GW_OWN];
    gw_cursor_progress *progress = &cursor->progress;
    const gw_status status = gw_cursor_poll_feed(own, wait_ms, &progress->is_idle, err);
    if (status != GW_OK) return status;
    own->done = own->feed.positions;
    /* While some partitions are busy, only the log can tell whether the others are quiet. */
    if (!progress->is_idle && gw_ms_until(cursor->asks_ends_at_ms) == 0) {
        gw_positions ends;
        if (gw_type_ends(own->feed.type, ENDS_EVERY_MS, &ends, NULL) == GW_OK) own->ends = ends;
        cursor->asks_ends_at_ms = gw_monotonic_ms() + ENDS_EVERY_MS;
    }
    progress->caught_up =
        progress->is_idle && !own->feed.retry_at_ms && gw_positions_reached(&own->done, &own->ends);
    return GW_OK;
}

gw_status gw_cursor_poll(gw_cursor *cursor, int wait_ms, gw_error *err)
{
    if (!cursor || !cursor->has_started)
        return gw_fail(err, GW_ERR_INVALID, "poll: it needs a started cursor");
    gw_error unwanted;
    if (!err) err = &unwanted;
    if (wait_ms < 0) wait_ms = 0;
    const gw_status status = cursor->progress.has_ended       ? GW_OK
                             : cursor->progress.is_in_backlog ? gw_cursor_poll_backlog(cursor, err)
                             : cursor->is_ordered ? gw_cursor_poll_round(cursor, wait_ms, err)
                                                  : poll_in_log_order(cursor, wait_ms, err);
    if (status != GW_ERR_NOT_FOUND) return status;
    gw_store_notice_drops(cursor->inputs[GW_OWN].type->store);
    GW_EACH_INPUT(input, cursor)
    gw_type_check(input->type, err);
    return status;
}

const gw_cursor_progress *gw_cursor_describe(const gw_cursor *cursor)
{
    return &cursor->progress;
}

int64_t gw_cursor_silent_until(const gw_cursor *cursor, int partition)
{
    const gw_cursor_input *own = &cursor->inputs[GW_OWN];
    if (!own->feed.horizon || partition < 0 || partition >= cursor->progress.partitions) return 0;
    const bool is_silent = cursor->is_ordered
                               ? cursor->is_drained
                               : own->done.of[partition].offset >= own->ends.of[partition].offset;
    if (!is_silent || own->feed.retry_at_ms) return 0;
    const int64_t until_ms = cursor->is_ordered ? cursor->progress.until_ms
                                                : gw_horizon_of(own->feed.horizon, partition);
    return until_ms > cursor->opened_ms ? until_ms : cursor->opened_ms;
}
