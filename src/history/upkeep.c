#include "history/upkeep.h"

#include "base/clock.h"
#include "base/files.h"
#include "history/erasure.h"
#include "history/indexer.h"
#include "history/keyframes.h"
#include "history/pruning.h"
#include "history/thinning.h"
#include "segments/leap.h"

#include <sys/stat.h>

enum {
    NEGLIGIBLE = 2048,  /* So many unindexed records hardly slow a query. */
    FEW_SEGMENTS = 256, /* The same, for those of a slow feed. */
    MOST_IN_DOUBT = 4096,
    BETWEEN_SEALS_MS = 400,
    MERGED_AT_ONCE = 4,      /* A slab is merged only with three times as much again. */
    WORTH_SHRINKING = 8,     /* A file is shrunk when an eighth of it is free. */
    RESTS_PER_CLEANING = 10, /* Writers wait while a file is cleaned of what was erased. */
    LOCK_WAIT_MS = 3000,
    WRITERS_TURN_MS = 200,
    REWRITES_PER_ERASING = 10, /* Making slabs is about so much slower than copying them. */
    SETTLING_MS = 1000, /* A file's time is coarse, and is set before its commit can be seen. */
    LONGEST_REST_MS = 60000,
    LOOKS_PER_RETENTION = 64
};

typedef enum { REST, SEAL, CLOSE, SETTLE, MERGE, PRUNE_REJECTED, PRUNE, THIN, ERASE } action;

typedef struct {
    gw_db *db;
    gw_upkeep *upkeep;
    const gw_history *history;
    const gw_schema *schema; /* NULL if nothing is to be pruned or thinned. */
    int64_t retention_ms, now_ms;
    int64_t confirmed_ms; /* Now, as far as the records confirm it. */
    gw_leap leap;
    gw_slab_limits limits;
    int64_t last_segment; /* Later ones are left to their own writers, so that this call ends. */
    gw_index_request request;
    gw_slabs slabs; /* To settle or to merge. */
    gw_erasing erasing;
    int64_t cleaning_ms;
    bool has_put_off;
} planner;

static int64_t longest_span_ms(const planner *plan)
{
    return gw_longest_slab_span_ms(plan->retention_ms);
}

/* Records can be dated anew only in their segments, so a few after a leap wait there. */
static int64_t indexable_before_ms(const planner *plan)
{
    const bool waits =
        plan->leap.to_ms && !plan->upkeep->all_segments &&
        gw_db_run(plan->db, "SELECT sum(count) FROM segments WHERE first_log_time >= ?1",
                  plan->leap.to_ms) < MOST_IN_DOUBT;
    return waits ? plan->leap.to_ms : INT64_MAX;
}

/* While changes come in order of time, one slab's worth is enough to see at once. Otherwise the
 * more are cut by time together, the fewer slabs overlap. */
static int64_t batch_size(const planner *plan)
{
    const int64_t features = gw_db_run_plain(
        plan->db,
        "SELECT max(features) * (min(min_time) + (max(max_time) - min(min_time)) / 2 > ifnull("
        " (SELECT max(max_time) FROM (SELECT max_time FROM slabs WHERE keyframe = 0 AND stage != 1"
        "  AND generation < last ORDER BY generation DESC LIMIT 1)), max(max_time)))"
        " FROM (SELECT max(generation) AS last FROM slabs WHERE keyframe = 0) CROSS JOIN slabs"
        " WHERE keyframe = 0 AND generation = last AND stage != 1");
    return features ? gw_slab_target(&plan->limits, features) : plan->limits.changes;
}

static action plan_sealing(planner *plan)
{
    gw_rows *tail = gw_db_query(plan->db,
                                "SELECT sum(count), count(*), min(first_log_time), min(id)"
                                " FROM segments WHERE first_log_time < ?1",
                                indexable_before_ms(plan));
    if (!gw_rows_next(tail) || gw_rows_number(tail, 0) == 0 ||
        gw_rows_number(tail, 3) > plan->last_segment)
        return REST;
    const int64_t count = gw_rows_number(tail, 0), span_ms = longest_span_ms(plan);
    const int64_t fixed = plan->limits.fixed_target;
    const int64_t batch = count > NEGLIGIBLE && !fixed ? batch_size(plan) : plan->limits.changes;
    plan->request = (gw_index_request){count < batch ? count : batch, span_ms, NULL};
    const bool is_to_be_thinned =
        plan->schema && gw_rows_number(tail, 2) <
                            gw_thinning_wants_before(plan->db, plan->schema, plan->confirmed_ms);
    if (plan->upkeep->all_segments || is_to_be_thinned || count >= (fixed ? fixed : batch) ||
        (span_ms && plan->confirmed_ms - gw_rows_number(tail, 2) > span_ms))
        return SEAL;
    if (count < NEGLIGIBLE && (fixed || gw_rows_number(tail, 1) < FEW_SEGMENTS)) return REST;
    plan->has_put_off = !plan->upkeep->finishing &&
                        gw_monotonic_ms() - plan->upkeep->sealed_at_ms < BETWEEN_SEALS_MS;
    return plan->has_put_off ? REST : SEAL;
}

#define SELECT_UNSETTLED                                                                           \
    "SELECT * FROM slabs INDEXED BY unsettled_slabs WHERE stage < 3 AND stage = ?1"

static bool fills_a_slab(const planner *plan, int64_t count, int64_t size)
{
    return count * 2 >= plan->limits.changes || size * 2 >= plan->limits.bytes;
}

/* Open slabs that a closed one has overtaken are closed too: merged with later ones, they would
 * stretch over its span. */
static gw_status plan_closing(planner *plan, action *next, gw_error *err)
{
    gw_slabs *slabs = &plan->slabs;
    const gw_status status = gw_slabs_read(
        slabs, plan->db,
        gw_db_query(plan->db,
                    SELECT_UNSETTLED
                    " AND generation < (SELECT max(generation) FROM slabs INDEXED BY"
                    " unsettled_slabs WHERE stage < 3 AND stage = ?2) ORDER BY generation",
                    GW_SLAB_OPEN, GW_SLAB_CLOSED),
        err);
    size_t taken = 0;
    const int64_t span_ms = longest_span_ms(plan);
    for (int64_t count = 0, size = 0; taken < slabs->count && !fills_a_slab(plan, count, size);
         taken++) {
        if (span_ms && taken > 0 && slabs->all[taken].max_log_ms - slabs->all->min_log_ms > span_ms)
            break;
        count += slabs->all[taken].count;
        size += slabs->all[taken].size;
    }
    slabs->count = taken;
    if (taken > 0) *next = taken > 1 ? CLOSE : SETTLE;
    return status;
}

/* In order of time, since each keyframe is made from the one before. */
static gw_status plan_settling(planner *plan, action *next, gw_error *err)
{
    const gw_status status = gw_slabs_read(
        &plan->slabs, plan->db,
        gw_db_query(plan->db, SELECT_UNSETTLED " ORDER BY max_time LIMIT 1", GW_SLAB_CLOSED), err);
    if (plan->slabs.count > 0) *next = SETTLE;
    return status;
}

/* The smallest of a stage, up to the last that is small beside those before it. A version is thus
 * written again only when its slab grows severalfold. */
static gw_status plan_merging(planner *plan, int64_t stage, action *next, gw_error *err)
{
    gw_slabs *slabs = &plan->slabs;
    const gw_status status = gw_slabs_read(
        slabs, plan->db,
        gw_db_query(plan->db,
                    SELECT_UNSETTLED " AND (?2 = 0 OR min_log_time >= (SELECT max(indexed_log_time)"
                                     " FROM partitions) - ?2) ORDER BY count",
                    stage, longest_span_ms(plan)),
        err);
    size_t taken = 0;
    int64_t count = 0, size = 0;
    for (size_t i = 0; i < slabs->count && !fills_a_slab(plan, count, size); i++) {
        count += slabs->all[i].count;
        size += slabs->all[i].size;
        if (i > 0 &&
            (fills_a_slab(plan, count, size) || count >= MERGED_AT_ONCE * slabs->all[i].count))
            taken = i + 1;
    }
    slabs->count = taken;
    if (taken > 0) *next = MERGE;
    return status;
}

/* Goes by log time, so that old data which was loaded today is kept for the whole retention. */
static int64_t retention_cut_ms(const planner *plan)
{
    return plan->retention_ms && plan->retention_ms <= plan->confirmed_ms
               ? plan->confirmed_ms - plan->retention_ms
               : INT64_MIN;
}

/* What sealing leaves to do comes first, so that a stream of segments cannot put it off. */
static gw_status choose(planner *plan, action *next, gw_error *err)
{
    gw_db_begin_read(plan->db);
    if (!plan->last_segment)
        plan->last_segment = gw_db_run_plain(plan->db, "SELECT max(id) FROM segments");
    plan->leap = gw_leap_read(plan->db);
    plan->limits = gw_slab_limits_read(plan->db);
    const int64_t confirmed_ms = gw_leap_confirmed(&plan->leap);
    plan->confirmed_ms = confirmed_ms < plan->now_ms ? confirmed_ms : plan->now_ms;
    plan->erasing = gw_erasing_left(plan->db);
    *next = plan->erasing == GW_ERASING_VERSIONS ? ERASE : REST;
    plan->slabs.count = 0;
    gw_status status = *next == REST ? plan_closing(plan, next, err) : GW_OK;
    if (status == GW_OK && *next == REST) status = plan_settling(plan, next, err);
    if (status == GW_OK && *next == REST) status = plan_merging(plan, GW_SLAB_OPEN, next, err);
    if (status == GW_OK && *next == REST) status = plan_merging(plan, GW_SLAB_STRAY, next, err);
    if (*next == REST) *next = plan_sealing(plan);
    const bool prunes = plan->schema && plan->retention_ms;
    if (*next == REST && prunes &&
        gw_pruning_is_due(plan->db, plan->schema, retention_cut_ms(plan)))
        *next = PRUNE;
    if (*next == REST && prunes && gw_rejected_are_due(plan->db, retention_cut_ms(plan)))
        *next = PRUNE_REJECTED;
    if (*next == REST && plan->schema &&
        gw_thinning_is_due(plan->db, plan->schema, plan->confirmed_ms))
        *next = THIN;
    if (*next == REST && plan->erasing != GW_ERASING_DONE) {
        const bool is_due = gw_ms_until(plan->upkeep->cleans_at_ms) == 0;
        plan->has_put_off |= !is_due;
        if (is_due) *next = ERASE;
    }
    return gw_db_end(plan->db, status, err);
}

static gw_status erase(planner *plan, gw_decoder *decoder, gw_error *err)
{
    const int64_t began_ms = gw_monotonic_ms();
    const gw_status status = gw_index_erasing(plan->db, decoder, plan->erasing, err);
    if (plan->erasing == GW_ERASING_VERSIONS) return status;
    plan->cleaning_ms += gw_monotonic_ms() - began_ms;
    if (status != GW_OK || plan->erasing == GW_ERASING_LOG)
        plan->upkeep->cleans_at_ms = gw_monotonic_ms() + 1 + plan->cleaning_ms * RESTS_PER_CLEANING;
    return status;
}

static gw_status take_step(planner *plan, action step, gw_decoder *decoder, gw_error *err)
{
    switch (step) {
    case SETTLE: return gw_index_keyframe(plan->db, decoder, plan->slabs.all, err);
    case CLOSE:
    case MERGE:
        return gw_index_rewrite(plan->db, decoder,
                                &(gw_rewrite){.slabs = plan->slabs.all,
                                              .count = plan->slabs.count,
                                              .closes = step == CLOSE},
                                err);
    case ERASE: return erase(plan, decoder, err);
    case PRUNE_REJECTED: return gw_index_prune_rejected(plan->db, retention_cut_ms(plan), err);
    case PRUNE:
        return (plan->schema->of_events ? gw_index_prune_events : gw_index_prune)(
            plan->db, decoder, retention_cut_ms(plan), err);
    case THIN:
        return gw_index_thin(
            plan->db, decoder,
            &(gw_thinning){plan->history, plan->schema, plan->confirmed_ms, plan->upkeep->stop},
            err);
    default:
        plan->upkeep->sealed_at_ms = gw_monotonic_ms();
        return gw_index_segments(plan->db, decoder, &plan->request, err);
    }
}

static gw_status take_steps(planner *plan, gw_decoder *decoder, gw_error *err)
{
    bool frees_space = false;
    for (action next;;) {
        if (plan->upkeep->stop && *plan->upkeep->stop) return GW_OK;
        gw_status status = choose(plan, &next, err);
        if (status != GW_OK) return status;
        if (next == REST) return frees_space ? gw_db_shrink(plan->db, err) : GW_OK;
        status = take_step(plan, next, decoder, err);
        if (status != GW_OK) return status;
        frees_space |= next == PRUNE || next == THIN || plan->upkeep->finishing;
    }
}

/* Steps taken in the background leave the pages of their segments free, for later ones to use. */
static gw_status shrink_if_slack(gw_db *db, gw_error *err)
{
    gw_db_begin_read(db);
    const bool is_slack = gw_db_run_plain(db, "PRAGMA freelist_count") * WORTH_SHRINKING >
                          gw_db_run_plain(db, "PRAGMA page_count");
    const gw_status status = gw_db_end(db, GW_OK, err);
    return status == GW_OK && is_slack ? gw_db_shrink(db, err) : status;
}

gw_status gw_history_open_lock(const gw_history *history, gw_lock *lock, gw_error *err)
{
    return gw_lock_open(lock, gw_file_path_of("%s-indexer", history->file.path).text, err);
}

/* Every commit writes the write-ahead log. */
static int64_t last_written_ms(const gw_history *history)
{
    struct stat info;
    if (stat(gw_file_path_of("%s-wal", history->file.path).text, &info) != 0) return INT64_MAX;
    return info.st_mtim.tv_sec * INT64_C(1000) + info.st_mtim.tv_nsec / 1000000;
}

/* With no new write, only a seal that was put off, or the ageing of records, can bring work.
 */
static int64_t rest_ms(const planner *plan, int64_t written_ms)
{
    if (plan->has_put_off || written_ms == INT64_MAX) return 0;
    const int64_t thin_after_ms = plan->schema->thin_after_ms;
    const int64_t age_ms =
        thin_after_ms && (!plan->retention_ms || thin_after_ms < plan->retention_ms)
            ? thin_after_ms
            : plan->retention_ms;
    const int64_t share_ms = age_ms / LOOKS_PER_RETENTION;
    const int64_t most_ms = written_ms > plan->now_ms - SETTLING_MS ? SETTLING_MS : LONGEST_REST_MS;
    return age_ms && share_ms < most_ms ? share_ms : most_ms;
}

gw_status gw_history_upkeep(const gw_history *history, gw_decoder *decoder, gw_upkeep *upkeep,
                            gw_error *err)
{
    planner plan = {.upkeep = upkeep,
                    .history = history,
                    .schema = decoder->schema,
                    .retention_ms = decoder->schema->retention_ms,
                    .now_ms = gw_now_ms()};
    const int64_t written_ms = last_written_ms(history);
    if (written_ms == upkeep->seen_written_ms &&
        decoder->schema->revision == upkeep->seen_revision &&
        gw_ms_until(upkeep->rests_until_ms) > 0)
        return GW_OK;
    gw_lock lock = {0};
    action next = REST;
    gw_status status = gw_history_connect(history, &plan.db, err);
    /* Mostly there is nothing to do, and then no lock is needed to find out. */
    if (status == GW_OK) status = choose(&plan, &next, err);
    upkeep->seen_written_ms = written_ms;
    upkeep->seen_revision = decoder->schema->revision;
    upkeep->rests_until_ms =
        status == GW_OK && next == REST ? gw_monotonic_ms() + rest_ms(&plan, written_ms) : 0;
    if (status == GW_OK && next != REST) status = gw_history_open_lock(history, &lock, err);
    if (status == GW_OK && next != REST) {
        status = gw_lock_take(&lock, upkeep->waits ? LOCK_WAIT_MS : 0, err);
        if (status == GW_OK) {
            status = take_steps(&plan, decoder, err);
            gw_lock_release(&lock);
        } else if (status == GW_ERR_UNAVAILABLE) {
            status = GW_OK; /* Its holder does the work. */
        }
    }
    if (status == GW_OK && next == REST && upkeep->finishing)
        status = shrink_if_slack(plan.db, err);
    gw_slabs_free(&plan.slabs);
    gw_lock_close(&lock);
    gw_connections_return(history->connections, plan.db);
    return status;
}

static gw_status find_erasing(gw_db *db, gw_erasing *left, gw_error *err)
{
    gw_db_begin_read(db);
    *left = gw_erasing_left(db);
    return gw_db_end(db, GW_OK, err);
}

bool gw_history_awaits_erasing(const gw_history *history)
{
    gw_db *db = NULL;
    gw_erasing left = GW_ERASING_DONE;
    if (gw_history_connect(history, &db, NULL) == GW_OK) find_erasing(db, &left, NULL);
    gw_connections_return(history->connections, db);
    return left != GW_ERASING_DONE;
}

/* Erasures that come meanwhile are left to their own writers, so that this call ends. */
static gw_status erase_all(gw_db *db, gw_decoder *decoder, int64_t timeout_ms, gw_error *err)
{
    gw_erasing left;
    gw_status status = find_erasing(db, &left, err);
    for (; status == GW_OK && left != GW_ERASING_DONE; left--) {
        const int64_t deadline_ms = gw_monotonic_ms() + timeout_ms;
        while ((status = gw_index_erasing(db, decoder, left, err)) == GW_ERR_UNAVAILABLE &&
               gw_ms_until(deadline_ms) > 0)
            gw_sleep_us(WRITERS_TURN_MS * INT64_C(1000));
    }
    return status;
}

gw_status gw_history_erase(const gw_history *history, gw_decoder *decoder, gw_error *err)
{
    gw_db *db = NULL;
    gw_lock lock = {0};
    const int64_t timeout_ms = history->file.timeout_ms;
    gw_status status = gw_history_connect(history, &db, err);
    if (status == GW_OK) status = gw_history_open_lock(history, &lock, err);
    /* Its holder may be carrying out the same erasures. */
    if (status == GW_OK)
        status = gw_lock_take(&lock, timeout_ms + REWRITES_PER_ERASING * gw_db_rewrite_ms(db), err);
    if (status == GW_OK) {
        status = erase_all(db, decoder, timeout_ms, err);
        gw_lock_release(&lock);
    }
    gw_lock_close(&lock);
    gw_connections_return(history->connections, db);
    return status;
}

gw_status gw_history_settle(gw_db *db, gw_decoder *decoder, gw_error *err)
{
    /* With no clock, nothing is old enough to go. */
    planner plan = {.db = db,
                    .upkeep = &(gw_upkeep){.cleans_at_ms = INT64_MAX},
                    .retention_ms = decoder->schema->retention_ms,
                    .last_segment = -1};
    const gw_status status = take_steps(&plan, decoder, err);
    gw_slabs_free(&plan.slabs);
    return status;
}

/* Rejected records are found only as marks, so all segments are indexed first. */
static gw_status reread(gw_db *db, gw_decoder *decoder, uint32_t revision, gw_error *err)
{
    planner plan = {.db = db, .upkeep = &(gw_upkeep){.all_segments = true}};
    gw_status status = take_steps(&plan, decoder, err);
    gw_slabs_free(&plan.slabs);
    for (int64_t after = 0; status == GW_OK && after != INT64_MAX;) {
        gw_db_begin_read(db);
        const gw_index_request request = {.reread_after = &after};
        const bool any = gw_db_fact(db, "rejected") > 0;
        status = gw_db_end(db, GW_OK, err);
        if (!any) break;
        if (status == GW_OK) status = gw_index_segments(db, decoder, &request, err);
    }
    if (status != GW_OK) return status;
    gw_db_begin_write(db);
    gw_db_set_fact(db, "reread_revision", revision);
    return gw_db_end(db, GW_OK, err);
}

bool gw_history_awaits_rereading(const gw_history *history, const gw_schema *schema)
{
    if (schema->wire != GW_WIRE_GEOMESA) return false;
    gw_db *db = NULL;
    const gw_status status = gw_history_begin(history, &db, NULL);
    const bool awaits = status == GW_OK && gw_db_fact(db, "reread_revision") < schema->revision;
    gw_history_end(history, db, status, NULL);
    return awaits;
}

gw_status gw_history_reread(const gw_history *history, gw_decoder *decoder, uint32_t revision,
                            gw_error *err)
{
    gw_db *db = NULL;
    gw_lock lock = {0};
    gw_status status = gw_history_connect(history, &db, err);
    if (status == GW_OK) status = gw_history_open_lock(history, &lock, err);
    if (status == GW_OK) status = gw_lock_take(&lock, history->file.timeout_ms, err);
    if (status == GW_OK) {
        status = reread(db, decoder, revision, err);
        gw_lock_release(&lock);
    }
    gw_lock_close(&lock);
    gw_connections_return(history->connections, db);
    return status;
}
