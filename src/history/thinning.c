/* A pass works out which versions go from whole intervals, whichever slabs hold them, and then
 * rewrites one slab at a time. Its facts spare the next pass the slabs that it has seen. */
#include "history/thinning.h"

#include "history/excerpt.h"
#include "history/indexer.h"
#include "history/thinning_rule.h"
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
} pass;

static bool is_stopped(const pass *job)
{
    return job->request->stop && *job->request->stop;
}

static gw_status begin(pass *job, gw_error *err)
{
    gw_db *db = job->db;
    gw_db_begin_read(db);
    gw_slabs_query(&job->pending, db, SELECT_PENDING " ORDER BY min_time", job->cut_ms,
                   last_cut(db, job->request->schema), gw_db_fact(db, "thinning_seen"),
                   GW_SLAB_REMNANT);
    gw_removals_open(&job->thinner.removals, db, INT64_MAX);
    return gw_db_end(db, gw_segments_span(db, &job->indexed, NULL, err), err);
}

/* The removals among the segments are not known here, so their versions must not count. */
static gw_status take_versions(const gw_update *updates, size_t count, void *ctx, gw_error *err)
{
    pass *job = ctx;
    if (is_stopped(job)) return gw_fail(err, GW_ERR_UNAVAILABLE, "thinning was stopped");
    gw_status status = GW_OK;
    gw_db_begin_read(job->db);
    for (const gw_update *update = updates; status == GW_OK && update < updates + count; update++)
        if (update->kind == GW_UPDATE_CHANGE &&
            !gw_place_at_or_after(&update->place, &job->indexed))
            status = gw_thinner_take(&job->thinner, update, err);
    return gw_db_end(job->db, status, err);
}

static bool is_dropped(const gw_version_key *version, void *dropped)
{
    return gw_places_have(dropped, version->place);
}

static void note_thinned(gw_db *db, void *ctx)
{
    const pass *job = ctx;
    if (job->cut_ms > gw_thinned_before(db)) gw_db_set_fact(db, "thinned_before", job->cut_ms);
}

static gw_status thin_slab(pass *job, const gw_slab *slab, const gw_span *span, gw_error *err)
{
    gw_history_scan scan = gw_history_scan_of_all(job->db, job->decoder);
    scan.test = is_dropped;
    scan.ctx = &job->thinner.dropped;
    bool has_drops;
    const gw_status status = gw_history_scan_finds(scan, slab, &has_drops, err);
    if (status != GW_OK || !has_drops) return status;
    return gw_index_rewrite(job->db, job->decoder,
                            &(gw_rewrite){slab, 1, .drops = is_dropped, .ctx = scan.ctx,
                                          .hook = {note_thinned, job},
                                          .superseded_by_ms = &span->to_ms},
                            err);
}

/* In the order of the log, so that no correction goes before the version that it corrects. */
static gw_status apply_drops(pass *job, const gw_span *span, gw_error *err)
{
    GW_SCOPED(gw_slabs_free) gw_slabs slabs = {0};
    gw_db_begin_read(job->db);
    gw_slabs_query(&slabs, job->db,
                   GW_SELECT_SLABS " AND max_time >= ?1 AND min_time <= ?2"
                                   " AND min_log_time < ?3 AND stage < ?4 ORDER BY generation",
                   span->from_ms, span->to_ms, job->cut_ms, GW_SLAB_REMNANT);
    gw_status status = gw_db_end(job->db, GW_OK, err);
    for (size_t i = 0; status == GW_OK && i < slabs.count && !is_stopped(job); i++)
        status = thin_slab(job, &slabs.all[i], span, err);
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
        gw_thinner_reset(&job->thinner);
        if (status == GW_OK)
            status = gw_excerpts_emit(job->request->history, job->decoder, span,
                                      (gw_update_sink){take_versions, job}, err);
        if (status == GW_OK && gw_places_any(&job->thinner.dropped))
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
                .thinner = {schema->keep_every_ms, .db = db}};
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
    return status == GW_ERR_UNAVAILABLE && is_stopped(&job) ? GW_OK : status;
}
