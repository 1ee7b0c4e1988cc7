#include "store/roster.h"

#include "base/clock.h"
#include "history/graft.h"
#include "history/latest.h"
#include "store/catch_up.h"
#include "store/feed.h"
#include "store/visibility.h"
#include "wire/branch.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    RETRY_MS = 100,
    MANY = 1 << 20, /* Records or ids. */
    /* Ids are looked up one by one until that has cost this part of reading them all. */
    LOOK_UP_SHARE = 8
};

struct gw_roster {
    gw_type *type;         /* Of the store that owns the log. */
    pthread_mutex_t mutex; /* Guards the rest. */
    int users;
    gw_label_note surveyed;
    bool has_begun, is_whole;
    bool holds_erased; /* The history has let go of versions that it has taken. */
    int64_t grafts;    /* That the history had when it was read. */
    gw_standings standings;
    size_t size_read;      /* Of those, when the history had been read whole; or 0. */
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
    self->has_begun = self->is_whole = self->holds_erased = false;
    self->size_read = 0;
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
    GW_LOCK_SCOPE(&roster->mutex);
    const bool is_needed = roster->type->label_note != GW_LABELS_NONE && !roster->type->dropped;
    if (--roster->users == 0) (is_needed ? stop_following : forget)(roster);
}

void gw_roster_free(gw_roster *roster)
{
    if (roster) forget(roster);
    free(roster);
}

static gw_status poll_unmasked(gw_roster *self, int partitions, int timeout_ms, gw_error *err)
{
    gw_log *log = self->type->store->log;
    gw_positions *positions = &self->feed.positions;
    if (positions->count < partitions) {
        stop_following(self);
        positions->count = partitions;
    }
    const gw_positions from = gw_positions_in_kafka(positions);
    gw_status status = self->unmasked ? GW_OK
                                      : log->open_consumer(log, self->decoder.schema->topic, &from,
                                                           &self->unmasked, err);
    const gw_record *records = NULL;
    size_t count = 0;
    if (status == GW_OK)
        status = self->unmasked->poll(self->unmasked, timeout_ms, &records, &count, err);
    for (size_t i = 0; status == GW_OK && i < count; i++) {
        gw_record record = records[i];
        const int branch = gw_branch_of(positions->of[record.place.partition].offset);
        record.place.offset = gw_offset_on(branch, record.place.offset);
        status = gw_decode_all(&self->decoder, &record, 1, self->history.sink, err);
        if (status == GW_OK) gw_positions_pass(positions, &record);
    }
    return status;
}

/* GW_ERR_GONE if Kafka has lost some of what was `read`. */
static gw_status ask_unmasked_ends(gw_type *type, const gw_positions *read, gw_positions *ends,
                                   gw_error *err)
{
    gw_log *log = type->store->log;
    const char *topic = gw_type_schema(type)->topic;
    const gw_positions in_kafka = gw_positions_in_kafka(read);
    gw_changed changed = {0};
    gw_status status = log->ends(log, topic, log->timeout_ms, ends, err);
    if (status == GW_OK && read->count > 0)
        status = log->check_positions(log, topic, &in_kafka, ends, false, &changed, err);
    if (status != GW_OK || !changed.any) return status;
    return gw_fail(err, GW_ERR_GONE, "the topic %s no longer holds what was read", topic);
}

/* In records, whatever their branches. */
static int64_t backlog_of(const gw_roster *self, const gw_positions *ends)
{
    const gw_positions read = gw_positions_in_kafka(&self->feed.positions);
    const gw_positions goal = gw_positions_in_kafka(ends);
    return gw_positions_short_of(&read, &goal);
}

static gw_status take_news(const gw_update *updates, size_t count, void *roster, gw_error *err)
{
    gw_roster *self = roster;
    for (size_t i = 0; i < count; i++)
        self->holds_erased |= updates[i].kind == GW_UPDATE_ERASURE;
    return self->history.sink.take(updates, count, self->history.sink.ctx, err);
}

static gw_status read_some(void *roster, const gw_positions *ends, int timeout_ms, gw_error *err)
{
    gw_roster *self = roster;
    return self->type->store->log->subset.is_partial
               ? poll_unmasked(self, ends->count, timeout_ms, err)
               : gw_feed_poll(&self->feed, timeout_ms, (gw_update_sink){take_news, self},
                              &(bool){false}, err);
}

static gw_status follow(gw_roster *self, gw_positions *ends, gw_error *err)
{
    return gw_type_read_to(self->type, &self->feed.positions, ends, read_some, self, err);
}

/* A writer outlasts an outage for the store's timeout, which is longer than that of one request. */
static gw_status find_ends(gw_type *type, const gw_positions *read, gw_positions *ends,
                           gw_error *err)
{
    const gw_log *log = type->store->log;
    const int64_t deadline_ms = gw_monotonic_ms() + log->timeout_ms;
    for (;;) {
        const gw_status status = log->subset.is_partial
                                     ? ask_unmasked_ends(type, read, ends, err)
                                     : gw_topic_ends(type, read, log->timeout_ms, ends, err);
        if (status != GW_ERR_UNAVAILABLE || gw_ms_until(deadline_ms) <= RETRY_MS) return status;
        gw_sleep_us(RETRY_MS * INT64_C(1000));
    }
}

/* Reads all but the indexed records. On a full disk the topic alone has to do. */
static gw_status read_recent(gw_roster *self, gw_error *err)
{
    gw_positions *read = &self->feed.positions, ends;
    gw_status status = gw_latest_read_recent(&self->history, read, err);
    if (status == GW_ERR_IO && self->type->store->log->is_remote) {
        *read = (gw_positions){0};
        self->is_whole = true;
        status = GW_OK;
    }
    if (status == GW_OK) status = find_ends(self->type, read, &ends, err);
    if (status == GW_OK && backlog_of(self, &ends) > MANY)
        gw_inform(&self->type->store->notifier, "%s: reading %" PRId64 " records for their labels",
                  self->decoder.schema->name, backlog_of(self, &ends));
    return status == GW_OK ? follow(self, &ends, err) : status;
}

/* Another process may have filled a gap. A history that cannot be read counts as unchanged. */
static int64_t count_grafts(const gw_roster *self)
{
    if (!self->type->store->log->is_remote) return 0;
    gw_db *db = NULL;
    const gw_status status = gw_history_begin(&self->type->history, &db, NULL);
    const int64_t count = status == GW_OK ? gw_graft_count(db) : 0;
    return gw_history_end(&self->type->history, db, status, NULL) == GW_OK ? count : self->grafts;
}

/* Kafka's records go into the history, so that the next program need not fetch them. */
static gw_status read_afresh(gw_roster *self, gw_error *err)
{
    forget(self);
    self->grafts = count_grafts(self);
    gw_status status = self->type->store->log->is_remote
                           ? gw_type_catch_up(self->type, INT64_MAX, NULL, err)
                           : GW_OK;
    if (status == GW_OK || status == GW_ERR_IO) status = read_recent(self, err);
    if (status != GW_OK) forget(self);
    /* With no history to go by, it would only meet the same erasures again. */
    self->holds_erased &= !self->is_whole;
    self->has_begun = status == GW_OK;
    return status;
}

static size_t size_of(const gw_roster *self)
{
    return self->standings.ids.count + self->standings.removal_count;
}

/* Whether the history would give the same sooner, has since let go of much of it, or has more. */
static bool is_outworn(const gw_roster *self, const gw_positions *ends)
{
    const size_t size = size_of(self);
    const size_t backlog = (size_t)backlog_of(self, ends);
    const bool is_pruned = self->size_read && gw_type_schema(self->type)->retention_ms;
    return count_grafts(self) != self->grafts || (backlog > MANY && backlog > size) ||
           (is_pruned && size > MANY && size > 2 * self->size_read);
}

static gw_status unlock(gw_roster *self, gw_status status)
{
    if (status != GW_OK) stop_following(self);
    pthread_mutex_unlock(&self->mutex);
    return status;
}

gw_status gw_roster_catch_up(gw_roster *roster, const gw_positions *written, gw_error *err)
{
    /* The other writers need not wait for this round trip. */
    pthread_mutex_lock(&roster->mutex);
    const gw_positions read = roster->feed.positions;
    pthread_mutex_unlock(&roster->mutex);
    gw_positions ends;
    gw_status status = find_ends(roster->type, &read, &ends, err);
    if (status != GW_OK && status != GW_ERR_GONE) return status;
    /* An open transaction holds the ends back. The type's own allow for that. */
    if (status == GW_OK && written && roster->type->store->log->subset.is_partial)
        gw_positions_extend(&ends, written);

    pthread_mutex_lock(&roster->mutex);
    if (status == GW_OK)
        status = roster->has_begun && !is_outworn(roster, &ends) ? follow(roster, &ends, err)
                                                                 : GW_ERR_GONE;
    const bool starts_over = status == GW_ERR_GONE || (status == GW_OK && roster->holds_erased);
    return unlock(roster, starts_over ? read_afresh(roster, err) : status);
}

/* With `id` NULL, of all. */
static gw_status read_indexed(gw_roster *self, const gw_text *id, gw_error *err)
{
    gw_status status = self->has_begun ? GW_OK : read_afresh(self, err);
    if (status != GW_OK || self->is_whole ||
        (id && gw_text_set_find(&self->looked_up, *id) != GW_NO_NUMBER))
        return status;
    if (self->history.blocks_read >= self->history.blocks / LOOK_UP_SHARE) id = NULL;
    status = gw_latest_read_indexed(&self->history, id, err);
    if (status != GW_OK) return status;
    if (id)
        return gw_text_set_add(&self->looked_up, *id) == GW_NO_NUMBER ? gw_fail_memory(err) : GW_OK;
    self->is_whole = true;
    self->size_read = size_of(self) + 1;
    gw_text_set_free(&self->looked_up);
    return GW_OK;
}

gw_status gw_roster_borrow(gw_roster *roster, const gw_text *id, const gw_standings **standings,
                           gw_error *err)
{
    pthread_mutex_lock(&roster->mutex);
    const gw_status status = read_indexed(roster, id, err);
    *standings = &roster->standings;
    return status == GW_OK ? GW_OK : unlock(roster, status);
}

void gw_roster_give_back(gw_roster *roster)
{
    unlock(roster, GW_OK);
}

static gw_status look_for_label(const gw_update *updates, size_t count, void *found, gw_error *err)
{
    if (!gw_updates_have_labels(updates, count)) return GW_OK;
    *(bool *)found = true;
    return gw_fail(err, GW_ERR_EXISTS, "there is no need to read on");
}

static gw_status survey(gw_roster *self, gw_error *err)
{
    bool found = false;
    forget(self);
    self->history.sink = (gw_update_sink){look_for_label, &found};
    gw_status status = read_recent(self, err);
    if (status == GW_OK && !self->is_whole)
        status = gw_latest_read_indexed(&self->history, NULL, err);
    forget(self);
    if (status != GW_OK && !found) return status;
    self->surveyed = found ? GW_LABELS_SOME : GW_LABELS_NONE;
    return GW_OK;
}

gw_status gw_roster_survey(gw_roster *roster, gw_label_note *found, gw_error *err)
{
    pthread_mutex_lock(&roster->mutex);
    const gw_status status = roster->surveyed == GW_LABELS_UNKNOWN ? survey(roster, err) : GW_OK;
    *found = roster->surveyed;
    return unlock(roster, status);
}
