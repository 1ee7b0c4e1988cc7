#include "history/snapshot.h"

#include "base/task.h"
#include "history/probing.h"
#include "history/pruning.h"
#include "history/tombstones.h"
#include "segments/reader.h"

#include <math.h>
#include <stdlib.h>

enum {
    MOST_UNSETTLED = 1 << 16,
    FEW_DELETES = 64,  /* With more, a partial read asks about each id instead of listing them. */
    PARTIAL_PASSES = 3 /* Once queries have read each block so often, the whole is cheaper. */
};

struct gw_snapshot {
    gw_snapshot_source source;
    gw_history_scan scan;
    gw_removals removals;
    gw_erasures erasures;
    gw_sources sources;
    gw_tally *tally;
    bool is_whole;
    /* Changes from the segments, which a version in an unread block may supersede. */
    gw_entries unsettled;
};

static gw_status prepare_for_all(gw_snapshot *self, gw_error *err)
{
    gw_removals_focus(&self->removals, self->scan.db, self->sources.deletes_from_ms,
                      self->sources.tombstones_seen, INT64_MAX);
    self->scan.keeps_to_thread = self->source.keeps_to_thread;
    return gw_removals_admit(&self->removals, NULL, err);
}

static gw_status read_whole(gw_snapshot *self, gw_error *err)
{
    gw_status status = prepare_for_all(self, err);
    self->scan.sink = self->source.indexed;
    if (status == GW_OK)
        status = gw_read_newest(&self->scan, &self->sources.slabs, NULL, NULL, NULL, err);
    self->is_whole = status == GW_OK;
    return status;
}

static bool counts_at(const gw_moment *moment, const gw_update *update)
{
    return update->time_ms <= moment->at_ms && update->place.log_time_ms <= moment->known_ms &&
           (update->kind != GW_UPDATE_CHANGE || update->time_ms >= moment->oldest_ms);
}

static gw_status note_for_unread(gw_snapshot *self, const gw_update *update, gw_error *err)
{
    if (update->kind != GW_UPDATE_CHANGE) return gw_removals_defer(&self->removals, update, err);
    return update->time_ms > self->sources.slabs.all->max_ms ||
                   self->unsettled.count > MOST_UNSETTLED
               ? GW_OK
               : gw_entries_add(&self->unsettled, update, 1, err);
}

static gw_status take_recent(const gw_update *updates, size_t count, void *ctx, gw_error *err)
{
    gw_snapshot *self = ctx;
    const gw_update_sink sink = self->source.recent;
    gw_status status = gw_task_check(err);
    size_t first = 0;
    for (size_t i = 0; status == GW_OK && i < count; i++) {
        status = gw_tally_note(self->tally, &updates[i], err);
        if (status != GW_OK) break;
        if (!counts_at(&self->source.moment, &updates[i]) ||
            gw_erasures_hide(&self->erasures, &updates[i])) {
            if (i > first) status = sink.take(updates + first, i - first, sink.ctx, err);
            first = i + 1;
        } else if (!self->is_whole) {
            status = note_for_unread(self, &updates[i], err);
        }
    }
    if (status == GW_OK && count > first)
        status = sink.take(updates + first, count - first, sink.ctx, err);
    return status;
}

static gw_status read_recent(gw_snapshot *self, gw_positions *ends, gw_error *err)
{
    gw_positions reached;
    gw_db *db = self->scan.db;
    gw_status status = gw_segments_span(db, &reached, ends, err);
    if (status == GW_OK)
        status = gw_segments_decode(db, &reached, self->source.moment.at_ms, self->source.decoder,
                                    (gw_update_sink){take_recent, self}, err);
    return status == GW_OK && self->unsettled.count > MOST_UNSETTLED ? read_whole(self, err)
                                                                     : status;
}

static gw_status check_known(const gw_snapshot *self, gw_error *err)
{
    const int64_t pruned_ms = gw_pruned_log_time(self->scan.db);
    char time[GW_TIME_TEXT_SIZE];
    if (!pruned_ms || pruned_ms <= self->source.moment.known_ms) return GW_OK;
    return gw_fail(err, GW_ERR_GONE,
                   "the records of %s for that log time are gone: the earliest log time held is %s",
                   self->source.decoder->schema->name, gw_time_format(pruned_ms, time));
}

static gw_status take_unremoved(const gw_update *updates, size_t count, void *ctx, gw_error *err)
{
    const gw_snapshot *self = ctx;
    const gw_update_sink sink = self->source.indexed;
    gw_status status = GW_OK;
    for (const gw_update *update = updates; status == GW_OK && update < updates + count; update++) {
        gw_place deleted;
        status = gw_removals_last_delete(&self->removals, self->scan.db, NULL,
                                         gw_bytes_text(update->key), &deleted, err);
        if (status == GW_OK && !gw_removals_cover(&self->removals, &deleted, &update->place))
            status = sink.take(update, 1, sink.ctx, err);
    }
    return status;
}

/* Until an erasure is carried out, keyframes and handovers are wrong about its feature. */
static gw_status read_erased_features(gw_snapshot *self, gw_error *err)
{
    gw_db *db = self->scan.db;
    gw_text *ids = gw_erasures_list_ids(&self->erasures);
    if (!ids) return gw_fail_memory(err);
    const gw_probe probe = {.ids = ids, .id_count = self->erasures.ids.count};
    gw_history_scan scan =
        gw_history_scan_of_moment(db, self->source.decoder, self->source.moment, NULL);
    scan.probe = &probe;
    scan.erasures = &self->erasures;
    scan.sink = (gw_update_sink){take_unremoved, self};
    scan.keeps_to_thread = true;
    const gw_status status = gw_history_scan_slabs(&scan, err);
    gw_history_scan_free(&scan);
    free(ids);
    return status;
}

static gw_status read_indexed(gw_snapshot *self, bool whole, gw_error *err)
{
    gw_db *db = self->scan.db;
    const gw_moment *moment = &self->source.moment;
    const gw_slabs *slabs = &self->sources.slabs;
    gw_status status = check_known(self, err);
    self->sources = gw_sources_find(db, *moment);
    if (status == GW_OK) status = gw_erasures_read(&self->erasures, db, err);
    self->is_whole = slabs->count == 0;
    if (status != GW_OK || self->is_whole) return status;
    gw_removals_open(&self->removals, db, moment->at_ms);
    if (self->erasures.count > 0 && (status = read_erased_features(self, err)) != GW_OK)
        return status;
    for (size_t i = 0; i < slabs->count; i++)
        whole |=
            !gw_slab_hands_over(&slabs->all[i], self->source.decoder->schema, moment->known_ms);
    if (whole) return read_whole(self, err);
    gw_removals_focus(&self->removals, db, self->sources.deletes_from_ms,
                      self->sources.tombstones_seen, FEW_DELETES);
    return GW_OK;
}

/* It comes first, as the changes that it removes may be stored after it, or not yet. */
static gw_status read_sweep(gw_snapshot *self, gw_error *err)
{
    const gw_update_sink sink = self->source.recent;
    const gw_update sweep = gw_sweep_at(gw_sweep_before(self->scan.db, self->source.moment.at_ms));
    return sweep.time_ms == INT64_MIN ? GW_OK : sink.take(&sweep, 1, sink.ctx, err);
}

gw_status gw_snapshot_read(const gw_snapshot_source *source, gw_tally *tally, gw_positions *ends,
                           gw_snapshot **partial, gw_error *err)
{
    gw_snapshot *self = calloc(1, sizeof *self);
    if (!self) return gw_fail_memory(err);
    self->source = *source;
    self->tally = tally;
    self->scan = gw_history_scan_of_moment(NULL, source->decoder, source->moment, &self->removals);
    self->scan.erasures = &self->erasures;
    self->scan.uses_cache = partial != NULL;
    const char *name = source->decoder->schema->name;
    const int64_t at_ms = source->moment.at_ms;

    gw_status status = gw_history_begin(source->history, &self->scan.db, err);
    if (status == GW_OK) status = gw_tombstones_tally(self->scan.db, source->decoder, tally, err);
    if (status == GW_OK) status = gw_tally_check_held(tally, name, at_ms, at_ms, err);
    if (status == GW_OK) status = read_sweep(self, err);
    if (status == GW_OK) status = read_indexed(self, !partial, err);
    if (status == GW_OK) status = read_recent(self, ends, err);
    if (status == GW_OK) status = gw_tally_check_held(tally, name, at_ms, at_ms, err);
    gw_history_scan_free(&self->scan);
    status = gw_history_end(source->history, self->scan.db, status, err);

    if (partial) *partial = status == GW_OK && !self->is_whole ? self : NULL;
    if (!partial || !*partial) gw_snapshot_free(self);
    return status;
}

static bool is_replaced(const gw_snapshot *self)
{
    for (size_t i = 0; i < self->sources.slabs.count; i++)
        if (!gw_db_run(self->scan.db, "SELECT 1 FROM slabs WHERE id = ?1",
                       self->sources.slabs.all[i].id))
            return true;
    return false;
}

static bool is_worn(const gw_snapshot *self)
{
    const gw_slabs *slabs = &self->sources.slabs;
    return self->scan.blocks_read >
           PARTIAL_PASSES * gw_slabs_total(slabs->all, slabs->count).blocks;
}

static gw_status read_for(gw_snapshot *self, const gw_probe *probe, double *metres, gw_error *err)
{
    if (is_replaced(self)) return gw_fail(err, GW_ERR_GONE, "a slab has been replaced");
    gw_box boxes[2];
    gw_probe within = {.boxes = boxes};
    if (probe->nearest) {
        const gw_status status =
            gw_choose_reach(&self->scan, &self->sources.slabs, probe, metres, err);
        if (status != GW_OK) return status;
        within.all = isinf(*metres);
        if (!within.all) within.box_count = probe->boxes_within(*metres, boxes, probe->bound_ctx);
        probe = &within;
    }
    return probe->all || is_worn(self)
               ? read_whole(self, err)
               : gw_read_probed(&self->scan, &self->sources.slabs, probe, &self->unsettled,
                                self->source.indexed, err);
}

gw_status gw_snapshot_fill(gw_snapshot *snapshot, const gw_probe *probe, double *rest,
                           gw_error *err)
{
    gw_status status = gw_history_begin(snapshot->source.history, &snapshot->scan.db, err);
    double metres = INFINITY;
    const bool is_lookup =
        probe->id_count == 1 && !gw_probe_goes_by_place(probe) && !probe->nearest;
    if (status == GW_OK)
        status = gw_removals_admit(&snapshot->removals, is_lookup ? probe->ids : NULL, err);
    if (status == GW_OK) status = read_for(snapshot, probe, &metres, err);
    *rest = snapshot->is_whole ? (double)INFINITY : metres * metres;
    gw_history_scan_free(&snapshot->scan);
    return gw_history_end(snapshot->source.history, snapshot->scan.db, status, err);
}

static gw_status read_apart(gw_snapshot *self, const gw_text_set *apart, gw_error *err)
{
    gw_text *ids = malloc(apart->count * sizeof *ids);
    if (!ids) return gw_fail_memory(err);
    for (uint32_t i = 0; i < apart->count; i++)
        ids[i] = gw_text_set_get(apart, i);
    const gw_status status = gw_read_probed(&self->scan, &self->sources.slabs,
                                            &(gw_probe){.ids = ids, .id_count = apart->count},
                                            &self->unsettled, self->source.indexed, err);
    free(ids);
    return status;
}

gw_status gw_snapshot_visit(gw_snapshot *snapshot, gw_text_set *held, gw_newest_fn *visit,
                            void *ctx, bool *is_done, gw_error *err)
{
    gw_history_scan *scan = &snapshot->scan;
    *is_done = false;
    if (is_worn(snapshot) || !gw_newest_are_plain(&snapshot->sources.slabs)) return GW_OK;
    gw_status status = gw_history_begin(snapshot->source.history, &scan->db, err);
    if (status == GW_OK && (*is_done = !is_replaced(snapshot))) {
        status = prepare_for_all(snapshot, err);
        scan->sink.take = NULL;
        if (status == GW_OK)
            status = gw_read_newest(scan, &snapshot->sources.slabs, held, visit, ctx, err);
        if (status == GW_OK && held->count > 0) status = read_apart(snapshot, held, err);
    }
    gw_history_scan_free(scan);
    return gw_history_end(snapshot->source.history, scan->db, status, err);
}

bool gw_snapshot_is_whole(const gw_snapshot *snapshot)
{
    return snapshot->is_whole;
}

size_t gw_snapshot_size(const gw_snapshot *snapshot)
{
    const gw_slabs *slabs = &snapshot->sources.slabs;
    return (size_t)gw_slabs_total(slabs->all, slabs->count).features;
}

void gw_snapshot_free(gw_snapshot *snapshot)
{
    if (!snapshot) return;
    gw_removals_free(&snapshot->removals);
    gw_erasures_free(&snapshot->erasures);
    gw_slabs_free(&snapshot->sources.slabs);
    gw_entries_free(&snapshot->unsettled);
    free(snapshot);
}
