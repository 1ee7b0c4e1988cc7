#include "store/roster.h"

#include "base/clock.h"
#include "history/latest.h"
#include "store/catch_up.h"
#include "store/feed.h"

#include <stdlib.h>

enum {
    POLL_MS = 100,
    /* One that is further behind than this, and than it has ids, starts again from the history. */
    LONG_BACKLOG = 1 << 20,
    /* Ids are looked up one by one until that has cost this part of reading them all. */
    LOOK_UP_SHARE = 8
};

struct gw_roster {
    gw_type *type;         /* Of the store that owns the log. */
    pthread_mutex_t mutex; /* Guards the rest. */
    int users;
    bool has_begun, is_whole;
    gw_standings standings;
    gw_text_set looked_up; /* Until it is whole: the ids whose indexed records have been read. */
    gw_decoder decoder;
    gw_latest history;
    gw_feed feed;
    gw_consumer *unmasked; /* In the feed's place, for a store that reads only some partitions. */
};

static void stop_following(gw_roster *self)
{
    gw_feed_close(&self->feed);
    if (self->unmasked) self->unmasked->close(self->unmasked);
    self->unmasked = NULL;
}

static void forget(gw_roster *self)
{
    stop_following(self);
    gw_standings_free(&self->standings);
    gw_text_set_free(&self->looked_up);
    self->has_begun = self->is_whole = false;
    self->decoder = gw_type_decoder(self->type, false);
    self->history = (gw_latest){.history = &self->type->history,
                                .decoder = &self->decoder,
                                .sink = {gw_standings_take, &self->standings}};
    self->feed = (gw_feed){.type = self->type, .decoder = &self->decoder};
}

static gw_roster *new_roster(gw_type *type)
{
    gw_roster *self = calloc(1, sizeof *self);
    if (!self) return NULL;
    self->type = type;
    pthread_mutex_init(&self->mutex, NULL);
    forget(self);
    return self;
}

gw_status gw_roster_hold(gw_type *type, gw_roster **roster, gw_error *err)
{
    gw_type *shared = NULL;
    const gw_status status = gw_type_shared(type, &shared, err);
    if (status != GW_OK) return status;
    pthread_mutex_lock(&shared->mutex);
    if (!shared->roster) shared->roster = new_roster(shared);
    gw_roster *self = *roster = shared->roster;
    pthread_mutex_unlock(&shared->mutex);
    if (!self) return gw_fail_memory(err);
    pthread_mutex_lock(&self->mutex);
    self->users++;
    pthread_mutex_unlock(&self->mutex);
    return GW_OK;
}

void gw_roster_release(gw_roster *roster)
{
    if (!roster) return;
    pthread_mutex_lock(&roster->mutex);
    if (--roster->users == 0) stop_following(roster);
    pthread_mutex_unlock(&roster->mutex);
}

void gw_roster_free(gw_roster *roster)
{
    if (roster) forget(roster);
    free(roster);
}

/* With `copies`, Kafka's records go into the history, so that the next program need not read them.
 * On a full disk the topic alone has to do. */
static gw_status begin(gw_roster *self, bool copies, gw_error *err)
{
    const bool is_remote = self->type->store->log->is_remote;
    gw_status status =
        is_remote && copies ? gw_type_catch_up(self->type, INT64_MAX, NULL, err) : GW_OK;
    if (status == GW_OK || status == GW_ERR_IO)
        status = gw_latest_read_recent(&self->history, &self->feed.positions, err);
    if (status == GW_ERR_IO && is_remote) {
        forget(self);
        self->is_whole = true;
        status = GW_OK;
    }
    self->has_begun = true;
    return status;
}

static gw_status poll_unmasked(gw_roster *self, int partitions, gw_error *err)
{
    gw_log *log = self->type->store->log;
    gw_positions *positions = &self->feed.positions;
    if (positions->count < partitions) {
        stop_following(self);
        positions->count = partitions;
    }
    gw_status status = self->unmasked ? GW_OK
                                      : log->open_consumer(log, self->decoder.schema->topic,
                                                           positions, &self->unmasked, err);
    const gw_record *records = NULL;
    size_t count = 0;
    if (status == GW_OK)
        status = self->unmasked->poll(self->unmasked, POLL_MS, &records, &count, err);
    if (status == GW_OK)
        status = gw_decode_all(&self->decoder, records, count, self->history.sink, err);
    for (size_t i = 0; status == GW_OK && i < count; i++)
        gw_positions_pass(positions, &records[i]);
    return status;
}

static gw_status follow(gw_roster *self, const gw_positions *ends, gw_error *err)
{
    const gw_log *log = self->type->store->log;
    const gw_positions *reached = &self->feed.positions;
    gw_status status = GW_OK;
    int64_t progress_ms = gw_monotonic_ms();
    for (int64_t left; status == GW_OK && (left = gw_positions_short_of(reached, ends)) > 0;) {
        status = log->subset.is_partial
                     ? poll_unmasked(self, ends->count, err)
                     : gw_feed_poll(&self->feed, POLL_MS, self->history.sink, &(bool){false}, err);
        if (gw_positions_short_of(reached, ends) < left) progress_ms = gw_monotonic_ms();
        if (status == GW_OK && gw_monotonic_ms() - progress_ms > log->timeout_ms)
            status = gw_type_fail_stalled(self->type, reached, ends, err);
    }
    return status;
}

static gw_status find_ends(gw_roster *self, gw_type *written, gw_positions *ends, gw_error *err)
{
    gw_log *log = self->type->store->log;
    const gw_status status =
        log->subset.is_partial && gw_type_schema(written)->wire != GW_WIRE_GEOMESA
            ? log->ends(log, gw_type_schema(written)->topic, log->timeout_ms, ends, err)
            : gw_type_ends(self->type, log->timeout_ms, ends, err);
    pthread_mutex_lock(&written->mutex);
    if (status == GW_OK) gw_positions_extend(ends, &written->written);
    pthread_mutex_unlock(&written->mutex);
    return status;
}

static gw_status read_to(gw_roster *self, const gw_positions *ends, bool copies, gw_error *err)
{
    const int64_t backlog = gw_positions_short_of(&self->feed.positions, ends);
    const bool goes_on =
        self->has_begun && (backlog < LONG_BACKLOG || (size_t)backlog < self->standings.ids.count);
    gw_status status = goes_on ? follow(self, ends, err) : GW_ERR_GONE;
    if (status != GW_ERR_GONE) return status;
    forget(self);
    status = begin(self, copies, err);
    if (status == GW_OK) status = follow(self, ends, err);
    if (status != GW_OK) forget(self);
    return status;
}

static gw_status unlock(gw_roster *self, gw_status status)
{
    if (status != GW_OK) stop_following(self);
    pthread_mutex_unlock(&self->mutex);
    return status;
}

gw_status gw_roster_catch_up(gw_roster *roster, gw_type *type, gw_error *err)
{
    gw_positions ends;
    const gw_status status = find_ends(roster, type, &ends, err);
    if (status != GW_OK) return status;
    pthread_mutex_lock(&roster->mutex);
    return unlock(roster, read_to(roster, &ends, true, err));
}

/* Another writer may have failed half way, and left nothing. */
static gw_status begin_again(gw_roster *self, gw_error *err)
{
    gw_positions ends;
    const gw_status status = find_ends(self, self->type, &ends, err);
    return status == GW_OK ? read_to(self, &ends, true, err) : status;
}

/* With `id` NULL, of all. */
static gw_status read_indexed(gw_roster *self, const gw_text *id, gw_error *err)
{
    gw_status status = self->has_begun ? GW_OK : begin_again(self, err);
    if (status != GW_OK || self->is_whole ||
        (id && gw_text_set_find(&self->looked_up, *id) != GW_NO_NUMBER))
        return status;
    if (self->history.blocks_read >= self->history.blocks / LOOK_UP_SHARE) id = NULL;
    status = gw_latest_read_indexed(&self->history, id, err);
    if (status != GW_OK) return status;
    if (id)
        return gw_text_set_add(&self->looked_up, *id) == GW_NO_NUMBER ? gw_fail_memory(err) : GW_OK;
    self->is_whole = true;
    gw_text_set_free(&self->looked_up);
    return GW_OK;
}

gw_status gw_roster_find(gw_roster *roster, gw_text id, gw_standing *standing, gw_buffer *label,
                         gw_error *err)
{
    pthread_mutex_lock(&roster->mutex);
    const gw_status status = read_indexed(roster, &id, err);
    gw_standings_find(&roster->standings, id, standing);
    gw_buffer_clear(label);
    gw_buffer_add(label, standing->label.data, standing->label.size);
    standing->label = gw_buffer_text(label);
    return unlock(roster, status == GW_OK ? gw_buffer_status(label, err) : status);
}

gw_status gw_roster_all_labels(gw_roster *roster, bool (*accepts)(gw_text, void *ctx), void *ctx,
                               bool *accepted, gw_error *err)
{
    pthread_mutex_lock(&roster->mutex);
    const gw_status status = read_indexed(roster, NULL, err);
    *accepted = status == GW_OK && gw_standings_all_labels(&roster->standings, accepts, ctx);
    return unlock(roster, status);
}

gw_status gw_roster_survey(gw_roster *roster, gw_type *type, bool *has_labels, gw_error *err)
{
    gw_positions ends;
    gw_status status = find_ends(roster, type, &ends, err);
    if (status != GW_OK) return status;
    pthread_mutex_lock(&roster->mutex);
    status = read_to(roster, &ends, false, err);
    if (status == GW_OK) status = read_indexed(roster, NULL, err);
    *has_labels = gw_standings_have_labels(&roster->standings);
    if (!*has_labels) forget(roster);
    return unlock(roster, status);
}
