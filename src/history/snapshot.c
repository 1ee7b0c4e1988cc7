#include "history/snapshot.h"

#include "base/clock.h"
#include "base/task.h"
#include "history/marks.h"
#include "history/walker.h"
#include "segments/reader.h"

#include <math.h>
#include <stdlib.h>

enum {
    MOST_UNSETTLED = 1 << 16,
    FEW_DELETES = 1000, /* With more, a partial read asks about each id instead of listing them. */
    FEATURES_PER_BLOCK = 32,
    WORTH_A_THREAD = 100 /* Blocks. */
};

struct gw_snapshot {
    gw_snapshot_source source;
    gw_walker walker;
    gw_removals removals;
    gw_tally *tally;
    gw_epoch epoch;
    bool in_blocks; /* What is being read. */
    bool trusts_handovers;
    gw_buffer boxes;
    uint8_t *is_read; /* By block. */
    int64_t unread;
    /* Changes from outside the epoch, which a version in any unread block may supersede. */
    gw_entries unsettled;
};

static gw_status emit_current(gw_walker *walker, gw_run *run, gw_error *err)
{
    gw_snapshot *self = walker->ctx;
    const gw_moment *moment = &self->source.moment;
    if (self->trusts_handovers && run->handover_ms <= moment->at_ms &&
        run->handover_ms != GW_NO_HANDOVER)
        return GW_OK;
    gw_place deleted = {0};
    bool looked_up = false;
    for (size_t i = run->count; i-- > 0 && run->versions[i].time_ms >= moment->oldest_ms;) {
        const gw_run_version *version = &run->versions[i];
        if (version->time_ms > moment->at_ms || version->place.log_time_ms > moment->known_ms)
            continue;
        if (!looked_up)
            deleted =
                gw_removals_last_delete(&self->removals, walker->db, run->id, self->in_blocks);
        looked_up = true;
        if (!gw_removals_cover(&self->removals, &deleted, &version->place))
            return gw_walker_emit(walker, i, err);
    }
    return GW_OK;
}

static gw_status read_block(gw_snapshot *self, int64_t block, gw_error *err)
{
    if (self->is_read[block]) return GW_OK;
    self->in_blocks = true;
    self->walker.batch.sink = self->source.indexed;
    gw_status status = gw_task_check(err);
    if (status == GW_OK) status = gw_walk_block(&self->walker, &self->epoch, block, err);
    self->is_read[block] = status == GW_OK;
    self->unread -= status == GW_OK;
    return status;
}

/* Two threads take blocks in turn, and hand their versions on one at a time. */
typedef struct {
    gw_snapshot *snapshot;
    gw_task *task;
    _Atomic int64_t next, read;
    pthread_mutex_t handing_on;
} shared_reading;

static gw_status hand_on(const gw_update *updates, size_t count, void *ctx, gw_error *err)
{
    shared_reading *shared = ctx;
    const gw_update_sink sink = shared->snapshot->source.indexed;
    pthread_mutex_lock(&shared->handing_on);
    const gw_status status = sink.take(updates, count, sink.ctx, err);
    pthread_mutex_unlock(&shared->handing_on);
    return status;
}

/* A block that fails stays unread. */
static void read_share(shared_reading *shared, gw_walker *walker)
{
    gw_snapshot *self = shared->snapshot;
    walker->batch.sink = (gw_update_sink){hand_on, shared};
    for (int64_t block;
         gw_task_may_spread(shared->task) && (block = shared->next++) < self->epoch.blocks;) {
        if (self->is_read[block]) continue;
        if (gw_walk_block(walker, &self->epoch, block, NULL) != GW_OK) return;
        self->is_read[block] = true;
        shared->read++;
    }
}

/* Its transaction may be a later one. That does no harm: an epoch is either the same or gone. */
static void *read_second_share(void *argument)
{
    shared_reading *shared = argument;
    gw_task_enter(shared->task);
    const gw_history *history = shared->snapshot->source.history;
    gw_decoder decoder = {.schema = shared->snapshot->source.decoder->schema};
    gw_walker walker = {.decoder = &decoder, .visit = emit_current, .ctx = shared->snapshot};
    const gw_status status = gw_history_begin(history, &walker.db, NULL);
    if (status == GW_OK) read_share(shared, &walker);
    gw_history_end(history, walker.db, status, NULL);
    gw_walker_free(&walker);
    return NULL;
}

static void read_on_two_threads(gw_snapshot *self)
{
    shared_reading shared = {self, gw_thread_task,
                             .handing_on = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP};
    pthread_t thread;
    self->in_blocks = true;
    if (!gw_task_may_spread(shared.task) || !gw_thread_start(&thread, read_second_share, &shared))
        return;
    read_share(&shared, &self->walker);
    pthread_join(thread, NULL);
    self->unread -= shared.read;
}

static gw_status read_rest(gw_snapshot *self, gw_error *err)
{
    if (self->unread == 0) return GW_OK;
    if (!self->removals.suspects)
        gw_removals_focus(&self->removals, self->walker.db, &self->epoch, INT64_MAX);
    if (self->unread >= WORTH_A_THREAD && !self->source.keeps_to_thread) read_on_two_threads(self);
    gw_status status = GW_OK;
    for (int64_t block = 0; status == GW_OK && block < self->epoch.blocks; block++)
        status = read_block(self, block, err);
    return status;
}

static gw_status note_unsettled(gw_snapshot *self, const gw_update *update, gw_error *err)
{
    if (self->unread == 0 || update->time_ms > self->epoch.max_ms) return GW_OK;
    return gw_entries_add(&self->unsettled, update, 1, 0, err);
}

static gw_status take_earlier(const gw_update *updates, size_t count, void *ctx, gw_error *err)
{
    const gw_update_sink sink = ((gw_snapshot *)ctx)->source.indexed;
    const gw_status status = gw_task_check(err);
    return status == GW_OK ? sink.take(updates, count, sink.ctx, err) : status;
}

static gw_status take_overlay(const gw_update *updates, size_t count, void *ctx, gw_error *err)
{
    gw_snapshot *self = ctx;
    gw_status status = gw_task_check(err);
    for (size_t i = 0; status == GW_OK && i < count; i++)
        status = note_unsettled(self, &updates[i], err);
    return status == GW_OK
               ? self->source.indexed.take(updates, count, self->source.indexed.ctx, err)
               : status;
}

static bool counts_at(const gw_moment *moment, const gw_update *update)
{
    return update->time_ms <= moment->at_ms && update->place.log_time_ms <= moment->known_ms &&
           (update->kind != GW_UPDATE_CHANGE || update->time_ms >= moment->oldest_ms);
}

static gw_status take_recent(const gw_update *updates, size_t count, void *ctx, gw_error *err)
{
    gw_snapshot *self = ctx;
    const gw_update_sink sink = self->source.recent;
    gw_status status = gw_task_check(err);
    size_t first = 0;
    for (size_t i = 0; status == GW_OK && i < count; i++) {
        const gw_update *update = &updates[i];
        status = gw_tally_note(self->tally, update, err);
        if (status != GW_OK) break;
        if (!counts_at(&self->source.moment, update)) {
            if (i > first) status = sink.take(updates + first, i - first, sink.ctx, err);
            first = i + 1;
        } else if (update->kind == GW_UPDATE_CHANGE) {
            status = note_unsettled(self, update, err);
        } else if (update->kind <= GW_UPDATE_LOST) {
            /* A removal can only take what is there. */
            status = read_rest(self, err);
        }
    }
    if (status == GW_OK && count > first)
        status = sink.take(updates + first, count - first, sink.ctx, err);
    if (status == GW_OK && self->unsettled.count > MOST_UNSETTLED) status = read_rest(self, err);
    return status;
}

static gw_status read_recent(gw_snapshot *self, gw_positions *ends, gw_error *err)
{
    gw_positions reached;
    gw_db *db = self->walker.db;
    const gw_status status = gw_segments_span(db, &reached, ends, err);
    if (status != GW_OK) return status;
    return gw_segments_decode(db, &reached, self->source.moment.at_ms, self->source.decoder,
                              (gw_update_sink){take_recent, self}, err);
}

/* What an epoch carries in is of no use if it was not yet known, or if it leaves out features
 * that are wanted though expired. Reading then starts from an earlier epoch. */
static gw_status find_start(gw_snapshot *self, gw_epoch *start, gw_error *err)
{
    gw_db *db = self->walker.db;
    const gw_moment *moment = &self->source.moment;
    int64_t latest = self->epoch.ordinal;
    if (moment->known_ms != INT64_MAX)
        latest = gw_db_run(
            db,
            "SELECT min(?1, ifnull(min(ordinal) - 1, ?1)) FROM overlay o CROSS JOIN epochs e"
            " ON e.id = epoch WHERE is_copy AND o.max_log_time > ?2",
            latest, moment->known_ms);
    *start = gw_epoch_next(
        gw_db_query(db,
                    "SELECT * FROM epochs WHERE ordinal <= ?1 AND carry_log_time <= ?2"
                    " AND carry_floor <= ?3 AND (id = ?4 OR max_time > start_time)"
                    " ORDER BY ordinal DESC LIMIT 1",
                    latest, moment->known_ms, moment->oldest_ms, self->epoch.id));
    if (start->id) return GW_OK;
    *start = gw_epoch_first(db);
    char time[GW_TIME_TEXT_SIZE];
    if (start->carry_log_ms <= moment->known_ms) return GW_OK;
    return gw_fail(err, GW_ERR_GONE,
                   "the records of %s for that log time are gone: the earliest log time held is %s",
                   self->source.decoder->schema->name, gw_time_format(start->carry_log_ms, time));
}

static gw_status read_indexed(gw_snapshot *self, bool whole, gw_error *err)
{
    gw_db *db = self->walker.db;
    const gw_moment *moment = &self->source.moment;
    gw_epoch start;
    gw_status status = find_start(self, &start, err);
    if (status != GW_OK) return status;
    self->is_read = calloc((size_t)self->epoch.blocks + 1, 1);
    if (!self->is_read) return gw_fail_memory(err);
    self->unread = self->epoch.blocks;
    /* A run is passed over for the next only if that one is sure to be known. */
    self->trusts_handovers =
        start.id == self->epoch.id && (self->epoch.max_log_ms <= moment->known_ms ||
                                       self->source.decoder->schema->time_index < 0);
    whole |= !self->trusts_handovers;
    gw_removals_open(&self->removals, db, moment->at_ms);
    gw_removals_focus(&self->removals, db, &start, whole ? INT64_MAX : FEW_DELETES);

    self->in_blocks = true;
    self->walker.batch.sink = (gw_update_sink){take_earlier, self};
    for (gw_epoch each = start; status == GW_OK && each.id && each.id != self->epoch.id;
         each = gw_epoch_from(db, each.ordinal + 1))
        if (each.id == start.id || each.min_log_ms <= moment->known_ms)
            status = gw_walk_epoch(&self->walker, &each, err);
    if (status == GW_OK && whole) status = read_rest(self, err);
    if (status != GW_OK) return status;

    self->in_blocks = false;
    self->walker.batch.sink = (gw_update_sink){take_overlay, self};
    return gw_walk_overlay(
        &self->walker,
        gw_db_query(db, "SELECT id FROM overlay WHERE absorbed_at > ?1 AND min_time <= ?2",
                    start.start_ms, moment->at_ms),
        err);
}

/* It comes first, as the changes that it removes may be stored after it, or not yet. */
static gw_status read_sweep(gw_snapshot *self, gw_error *err)
{
    const gw_update_sink sink = self->source.recent;
    const gw_update sweep =
        gw_sweep_at(gw_sweep_before(self->walker.db, self->source.moment.at_ms));
    return sweep.time_ms == INT64_MIN ? GW_OK : sink.take(&sweep, 1, sink.ctx, err);
}

gw_status gw_snapshot_read(const gw_snapshot_source *source, gw_tally *tally, gw_positions *ends,
                           gw_snapshot **partial, gw_error *err)
{
    gw_snapshot *self = calloc(1, sizeof *self);
    if (!self) return gw_fail_memory(err);
    self->source = *source;
    self->tally = tally;
    self->walker.decoder = source->decoder;
    self->walker.visit = emit_current;
    self->walker.ctx = self;
    const char *name = source->decoder->schema->name;
    const int64_t at_ms = source->moment.at_ms;

    gw_status status = gw_history_begin(source->history, &self->walker.db, err);
    if (status == GW_OK) status = gw_marks_tally(self->walker.db, source->decoder, tally, err);
    if (status == GW_OK) status = gw_tally_check_held(tally, name, at_ms, at_ms, err);
    if (status == GW_OK) status = read_sweep(self, err);
    if (status == GW_OK) self->epoch = gw_epoch_at(self->walker.db, at_ms);
    if (status == GW_OK && self->epoch.id) status = read_indexed(self, !partial, err);
    if (status == GW_OK) status = read_recent(self, ends, err);
    if (status == GW_OK) status = gw_tally_check_held(tally, name, at_ms, at_ms, err);
    status = gw_history_end(source->history, self->walker.db, status, err);

    if (partial) *partial = status == GW_OK && self->unread > 0 ? self : NULL;
    if (!partial || !*partial) gw_snapshot_free(self);
    return status;
}

typedef struct {
    double bound;
    uint32_t block;
} ranked_block;

static int by_bound(const void *left, const void *right)
{
    const ranked_block *a = left, *b = right;
    return (a->bound > b->bound) - (a->bound < b->bound);
}

/* Lists enough of the nearest blocks, and gives the bound of the next. */
static gw_status find_nearest(gw_snapshot *self, const gw_probe *probe, gw_handles *blocks,
                              double *rest, gw_error *err)
{
    const size_t wanted = 4 + probe->nearest / FEATURES_PER_BLOCK * 2 + probe->nearest / 8;
    gw_status status = self->boxes.size
                           ? GW_OK
                           : gw_epoch_read_boxes(self->walker.db, &self->epoch, &self->boxes, err);
    if (status != GW_OK) return status;
    ranked_block *ranked = malloc((size_t)self->epoch.blocks * sizeof *ranked);
    size_t count = 0;
    for (uint32_t i = 0; ranked && i < self->epoch.blocks; i++) {
        const gw_box *box = (const gw_box *)self->boxes.data + i;
        if (box->west <= box->east)
            ranked[count++] = (ranked_block){probe->bound(box, probe->bound_ctx), i};
    }
    if (ranked && GW_RESERVE(blocks->handles, blocks->capacity, wanted)) {
        qsort(ranked, count, sizeof *ranked, by_bound);
        for (; blocks->count < wanted && blocks->count < count; blocks->count++)
            blocks->handles[blocks->count] = ranked[blocks->count].block;
        if (count > wanted) *rest = ranked[wanted].bound;
    } else {
        status = gw_fail_memory(err);
    }
    free(ranked);
    return status;
}

static bool would_find(const gw_probe *probe, double rest, const gw_entry *entry)
{
    if (!(entry->flags & GW_ENTRY_HAS_BOUNDS)) return probe->with_placeless;
    return probe->nearest ? probe->bound(&entry->bounds, probe->bound_ctx) <= rest
                          : gw_probe_meets(probe, &entry->bounds);
}

/* Lists the blocks of the unsettled changes that the probe would find. */
static gw_status find_rivals(gw_snapshot *self, const gw_probe *probe, double rest,
                             gw_handles *blocks, gw_error *err)
{
    gw_status status = GW_OK;
    int64_t asked = 0;
    for (size_t i = 0; status == GW_OK && i < self->unsettled.count; i++) {
        const gw_entry *entry = &self->unsettled.all[i];
        if (!would_find(probe, rest, entry)) continue;
        if (++asked > self->unread) return read_rest(self, err);
        status = gw_epoch_find_id(&self->walker, &self->epoch, self->unsettled.ids[entry->id],
                                  blocks, err);
    }
    return status;
}

static gw_status read_for(gw_snapshot *self, const gw_probe *probe, double *rest, gw_error *err)
{
    if (!gw_db_run(self->walker.db, "SELECT 1 FROM epochs WHERE id = ?1", self->epoch.id))
        return gw_fail(err, GW_ERR_GONE, "the epoch has been replaced");
    /* A block's box does not tell whether it has a version with no place. */
    if (probe->all || (probe->with_placeless && gw_db_fact(self->walker.db, "has_placeless")))
        return read_rest(self, err);
    gw_handles blocks = {0};
    gw_status status = probe->nearest ? find_nearest(self, probe, &blocks, rest, err)
                                      : gw_epoch_find(&self->walker, &self->epoch, probe,
                                                      &self->boxes, &blocks, err);
    if (status == GW_OK) status = find_rivals(self, probe, *rest, &blocks, err);
    for (size_t i = 0; status == GW_OK && i < blocks.count; i++)
        status = read_block(self, blocks.handles[i], err);
    free(blocks.handles);
    return status;
}

gw_status gw_snapshot_fill(gw_snapshot *snapshot, const gw_probe *probe, double *rest,
                           gw_error *err)
{
    *rest = INFINITY;
    gw_status status = gw_history_begin(snapshot->source.history, &snapshot->walker.db, err);
    if (status == GW_OK) status = read_for(snapshot, probe, rest, err);
    if (snapshot->unread == 0) *rest = INFINITY;
    return gw_history_end(snapshot->source.history, snapshot->walker.db, status, err);
}

bool gw_snapshot_is_whole(const gw_snapshot *snapshot)
{
    return snapshot->unread == 0;
}

size_t gw_snapshot_size(const gw_snapshot *snapshot)
{
    return (size_t)snapshot->epoch.features;
}

void gw_snapshot_free(gw_snapshot *snapshot)
{
    if (!snapshot) return;
    gw_walker_free(&snapshot->walker);
    gw_removals_free(&snapshot->removals);
    gw_buffer_free(&snapshot->boxes);
    gw_entries_free(&snapshot->unsettled);
    free(snapshot->is_read);
    free(snapshot);
}
