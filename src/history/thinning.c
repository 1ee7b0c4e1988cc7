/* A pass works out which versions go from whole intervals, whichever slabs hold them, and then
 * rewrites one slab at a time. Its facts spare the next pass the slabs that it has seen. */
#include "history/thinning.h"

#include "history/excerpt.h"
#include "history/indexer.h"
#include "history/thinning_rule.h"
#include "history/tombstones.h"
#include "segments/reader.h"

enum {
    PASSES_PER_AGE = 8,
    BETWEEN_PASSES_MS = 1000, /* At least. */
    SLABS_PER_ROUND = 8       /* The slab at a round's end is rewritten by the next too. */
};

/* With ?1 the cut, and ?2 and ?3 the cut and the last generation of the pass before. */
#define SELECT_PENDING                                                                             \
    GW_SELECT_SLABS " AND stage < ?4 AND min_log_time < ?1"                                        \
                    " AND (max_log_time >= ?2 OR generation > ?3)"

/* Goes by log time, so that old data which was loaded today stays whole as long as any other. */
static int64_t cut_of(const gw_schema *schema, int64_t now_ms)
{
    return schema->thin_after_ms ? now_ms - schema->thin_after_ms : INT64_MIN;
}

static int64_t last_cut(gw_db *db, const gw_schema *schema)
{
    return gw_db_fact(db, "thinning_interval") == schema->keep_every_ms
               ? gw_db_fact(db, "thinning_cut")
               : 0;
}

int64_t gw_thinning_wants_before(gw_db *db, const gw_schema *schema, int64_t now_ms)
{
    const int64_t cut_ms = cut_of(schema, now_ms), step_ms = schema->thin_after_ms / PASSES_PER_AGE;
    if (!schema->thin_after_ms || gw_db_fact(db, "thinning_revision") < schema->revision)
        return cut_ms;
    return cut_ms - (step_ms > BETWEEN_PASSES_MS ? step_ms : BETWEEN_PASSES_MS);
}

/* Old records may come at any time, while a history catches up with Kafka. */
bool gw_thinning_is_due(gw_db *db, const gw_schema *schema, int64_t now_ms)
{
    if (!schema->thin_after_ms) return false;
    const int64_t wanted_ms = gw_thinning_wants_before(db, schema, now_ms),
                  last_ms = last_cut(db, schema);
    return gw_db_run(db, SELECT_PENDING " AND (?2 < ?1 OR generation > ?3) LIMIT 1", wanted_ms,
                     last_ms, gw_db_fact(db, "thinning_seen"), GW_SLAB_REMNANT);
}

typedef struct {
    gw_db *db;
    gw_decoder *decoder;
    const gw_thinning *request;
    int64_t cut_ms;
    gw_positions indexed;
    gw_slabs pending; /* In order of time. */
    gw_thinner thinner;
    _Atomic bool has_drops; /* The slab at hand. */
} pass;

static bool is_stopped(const pass *job)
{
    return job->request->stop && *job->request->stop;
}

static gw_status begin(pass *job, gw_error *err)
{
    gw_db *db = job->db;
    gw_db_begin_read(db);
    gw_status status = gw_segments_span(db, &job->indexed, NULL, err);
    if (status == GW_OK)
        status = gw_slabs_read(&job->pending, db,
                               gw_db_query(db, SELECT_PENDING " ORDER BY min_time", job->cut_ms,
                                           last_cut(db, job->request->schema),
                                           gw_db_fact(db, "thinning_seen"), GW_SLAB_REMNANT),
                               err);
    if (status == GW_OK && job->pending.count > 0)
        status = gw_tombstones_read(
            gw_db_query(db,
                        GW_SELECT_TOMBSTONES " WHERE kind IN (1, 2, 3) AND time BETWEEN ?1 AND ?2",
                        gw_thinner_interval(&job->thinner, job->pending.all->min_ms), job->cut_ms),
            job->decoder, (gw_update_sink){gw_thinner_take_removals, &job->thinner}, err);
    return gw_db_end(db, status, err);
}

/* The removals among the segments are not known here, so their versions must not count. */
static gw_status take_versions(const gw_update *updates, size_t count, void *ctx, gw_error *err)
{
    pass *job = ctx;
    gw_status status = GW_OK;
    for (const gw_update *update = updates; status == GW_OK && update < updates + count; update++)
        if (update->kind == GW_UPDATE_CHANGE &&
            !gw_place_at_or_after(&update->place, &job->indexed))
            status = gw_thinner_take(&job->thinner, update, err);
    return status;
}

static gw_status find_drops(pass *job, gw_span span, gw_error *err)
{
    gw_excerpt excerpt = {0};
    const gw_entries *entries = &excerpt.entries;
    gw_status status = GW_OK;
    gw_thinner_reset(&job->thinner);
    for (; status == GW_OK && span.from_ms <= span.to_ms && !is_stopped(job);
         span.from_ms = excerpt.until_ms + 1) {
        status = gw_excerpt_read(&excerpt, job->request->history, job->decoder, &span, err);
        if (status == GW_OK)
            status = gw_entries_emit(entries, entries->all, entries->count, job->decoder,
                                     (gw_update_sink){take_versions, job}, err);
    }
    gw_excerpt_free(&excerpt);
    return status;
}

static gw_status look_for_drops(gw_lane *lane, gw_error *err)
{
    pass *job = lane->scan->ctx;
    const gw_status status = job->has_drops ? GW_OK : gw_block_read_places(lane->block, err);
    for (size_t row = 0; status == GW_OK && !job->has_drops && row < lane->block->rows; row++) {
        const gw_place place = gw_block_place(lane->block, row);
        if (gw_thinner_drops(&job->thinner, &place)) job->has_drops = true;
    }
    return status;
}

static void sift(gw_text id, gw_entry *versions, size_t count, void *ctx)
{
    (void)id;
    const pass *job = ctx;
    for (gw_entry *version = versions; version < versions + count; version++) {
        const gw_place place = gw_entry_place(version);
        if (gw_thinner_drops(&job->thinner, &place)) version->kind = GW_UPDATE_NOTHING;
    }
}

static void note_thinned(gw_db *db, void *ctx)
{
    const pass *job = ctx;
    if (job->cut_ms > gw_thinned_before(db)) gw_db_set_fact(db, "thinned_before", job->cut_ms);
}

static gw_status thin_slab(pass *job, const gw_slab *slab, const gw_span *span, gw_error *err)
{
    gw_history_scan scan = gw_history_scan_of_all(job->db, job->decoder);
    scan.visit = look_for_drops;
    scan.ctx = job;
    job->has_drops = false;
    gw_db_begin_read(job->db);
    gw_status status = gw_history_scan_run(&scan, slab, 1, err);
    gw_history_scan_free(&scan);
    status = gw_db_end(job->db, status, err);
    if (status != GW_OK || !job->has_drops) return status;
    return gw_index_rewrite(job->db, job->decoder,
                            &(gw_rewrite){slab, 1, .sift = sift, .ctx = job,
                                          .hook = {note_thinned, job},
                                          .superseded_by_ms = &span->to_ms},
                            err);
}

/* In the order of the log, so that no correction goes before the version that it corrects. */
static gw_status apply_drops(pass *job, const gw_span *span, gw_error *err)
{
    gw_slabs slabs = {0};
    gw_db_begin_read(job->db);
    gw_status status = gw_slabs_read(
        &slabs, job->db,
        gw_db_query(job->db,
                    GW_SELECT_SLABS " AND max_time >= ?1 AND min_time <= ?2"
                                    " AND min_log_time < ?3 AND stage < ?4 ORDER BY generation",
                    span->from_ms, span->to_ms, job->cut_ms, GW_SLAB_REMNANT),
        err);
    status = gw_db_end(job->db, status, err);
    for (size_t i = 0; status == GW_OK && i < slabs.count && !is_stopped(job); i++)
        status = thin_slab(job, &slabs.all[i], span, err);
    gw_slabs_free(&slabs);
    return status;
}

static int64_t interval_end(const pass *job, int64_t time_ms)
{
    return gw_thinner_interval(&job->thinner, time_ms) + job->thinner.every_ms - 1;
}

/* In rounds of a few slabs, to bound the memory. */
static gw_status thin_span(pass *job, int64_t from_ms, int64_t to_ms, gw_error *err)
{
    const int64_t known_ms = job->cut_ms - 1;
    gw_span span = {from_ms, .probe = &(gw_probe){.all = true}, .known_ms = &known_ms};
    gw_status status = GW_OK;
    if (to_ms > known_ms) to_ms = known_ms;
    for (; status == GW_OK && span.from_ms <= to_ms && !is_stopped(job);
         span.from_ms = span.to_ms + 1) {
        gw_db_begin_read(job->db);
        span.to_ms = interval_end(
            job,
            gw_db_run(
                job->db,
                "SELECT ifnull((SELECT max_time FROM slabs WHERE keyframe = 0 AND max_time >= ?1"
                " ORDER BY max_time LIMIT 1 OFFSET ?3), ?2)",
                span.from_ms, to_ms, SLABS_PER_ROUND - 1));
        if (span.to_ms > to_ms) span.to_ms = to_ms;
        status = gw_db_end(job->db, GW_OK, err);
        if (status == GW_OK) status = find_drops(job, span, err);
        if (status == GW_OK && gw_thinner_drops_any(&job->thinner))
            status = apply_drops(job, &span, err);
    }
    return status;
}

/* Slabs whose intervals meet make one span. */
static gw_status thin_pending(pass *job, gw_error *err)
{
    const gw_slab *slabs = job->pending.all;
    gw_status status = GW_OK;
    for (size_t first = 0, end = 0; status == GW_OK && first < job->pending.count; first = end) {
        int64_t to_ms = slabs[first].min_ms;
        for (; end < job->pending.count && slabs[end].min_ms <= to_ms + 1; end++)
            if (interval_end(job, slabs[end].max_ms) > to_ms)
                to_ms = interval_end(job, slabs[end].max_ms);
        status =
            thin_span(job, gw_thinner_interval(&job->thinner, slabs[first].min_ms), to_ms, err);
    }
    return status;
}

gw_status gw_index_thin(gw_db *db, gw_decoder *decoder, const gw_thinning *thinning, gw_error *err)
{
    const gw_schema *schema = thinning->schema;
    pass job = {db, decoder, thinning, cut_of(schema, thinning->now_ms),
                .thinner = {.every_ms = schema->keep_every_ms}};
    gw_status status = begin(&job, err);
    if (status == GW_OK) status = thin_pending(&job, err);
    if (status == GW_OK && !is_stopped(&job)) {
        gw_db_begin_write(db);
        gw_db_set_fact(db, "thinning_cut", job.cut_ms);
        gw_db_set_fact(db, "thinning_seen", gw_db_fact(db, "last_slab"));
        gw_db_set_fact(db, "thinning_interval", schema->keep_every_ms);
        gw_db_set_fact(db, "thinning_revision", schema->revision);
        status = gw_db_end(db, GW_OK, err);
    }
    gw_slabs_free(&job.pending);
    gw_thinner_free(&job.thinner);
    return status;
}
