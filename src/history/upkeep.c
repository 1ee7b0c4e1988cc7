#include "history/upkeep.h"

#include "base/clock.h"
#include "base/files.h"
#include "history/indexer.h"
#include "segments/leap.h"

#include <sys/stat.h>

enum {
    NEGLIGIBLE = 4096,   /* So many unindexed records hardly slow a query. */
    WORTH_A_REWRITE = 8, /* An epoch is rewritten for no less than an eighth of its size, */
    MUST_MERGE = 2,      /* and always once its overlay is half of the whole. */
    WORTH_SHRINKING = 8, /* A file is shrunk when an eighth of it is free. */
    EPOCHS_PER_RETENTION = 4,
    MOST_SEGMENT_BYTES = 256 << 20,
    REREAD_AT_ONCE = 1 << 20,
    LOCK_WAIT_MS = 3000,
    SETTLING_MS = 1000, /* A file's time is coarse, and is set before its commit can be seen. */
    LONGEST_REST_MS = 60000,
    LOOKS_PER_RETENTION = 64
};

typedef enum { REST, INDEX_SEGMENTS, INDEX_OVERLAY, PRUNE } action;

typedef struct {
    gw_db *db;
    gw_upkeep *upkeep;
    int64_t retention_ms, now_ms;
    int64_t confirmed_ms; /* Now, as far as the records confirm it. */
    gw_leap leap;
    int64_t last_segment; /* Later ones are left to their own writers, so that this call ends. */
    gw_index_request request;
    gw_epoch epoch;
    bool lacks_budget;
} planner;

static bool can_afford(planner *plan, int64_t cost)
{
    plan->lacks_budget |= plan->upkeep->budget < cost;
    if (plan->upkeep->budget < cost) return false;
    plan->upkeep->budget -= cost;
    return true;
}

/* Records can be dated anew only in their segments, so a few after a leap wait there. */
static int64_t indexable_before_ms(const planner *plan)
{
    const bool waits =
        plan->leap.to_ms && !plan->upkeep->all_segments &&
        gw_db_run(plan->db, "SELECT sum(count) FROM segments WHERE first_log_time >= ?1",
                  plan->leap.to_ms) < NEGLIGIBLE;
    return waits ? plan->leap.to_ms : INT64_MAX;
}

static action plan_segments(planner *plan)
{
    gw_rows *tail = gw_db_query(plan->db,
                                "SELECT sum(count), sum(size), min(first_log_time), min(id)"
                                " FROM segments WHERE first_log_time < ?1",
                                indexable_before_ms(plan));
    if (!gw_rows_next(tail) || gw_rows_number(tail, 0) == 0 ||
        gw_rows_number(tail, 3) > plan->last_segment)
        return REST;
    const int64_t count = gw_rows_number(tail, 0), size = gw_rows_number(tail, 1);
    const int64_t oldest_ms = gw_rows_number(tail, 2);
    const gw_epoch last = gw_epoch_last(plan->db);
    const int64_t target = gw_epoch_target(plan->db, last.features, last.carried,
                                           (last.size + size) / (last.count + count));
    /* Pruning goes by whole epochs, so none may span much of the retention. */
    const int64_t span_ms = plan->retention_ms ? plan->retention_ms / EPOCHS_PER_RETENTION + 1 : 0;
    const bool extends = last.id && last.count * 4 < target * 3 &&
                         !(span_ms && last.count && oldest_ms - last.min_log_ms > span_ms);
    const int64_t wanted = extends ? target - last.count : target;
    plan->request = (gw_index_request){
        last, extends, wanted < count ? wanted : count, MOST_SEGMENT_BYTES, span_ms, NULL};
    if (count >= wanted || plan->upkeep->all_segments ||
        (span_ms && plan->confirmed_ms - oldest_ms > span_ms))
        return INDEX_SEGMENTS;
    if (count < NEGLIGIBLE) return REST;

    const int64_t cost = count + (extends ? last.count + last.carried : last.features);
    const bool worth_it = count * WORTH_A_REWRITE >= cost;
    if (plan->upkeep->finishing ? worth_it || can_afford(plan, cost)
                                : worth_it && can_afford(plan, cost))
        return INDEX_SEGMENTS;
    return REST;
}

/* Takes epochs in order of time, since merging one hands copies on to the next. */
static action plan_overlay(planner *plan)
{
    gw_db *db = plan->db;
    /* What reaches past the next epoch's start is read by queries on later epochs too. */
    gw_rows *rows = gw_db_prepare(
        db,
        "SELECT ordinal, e.count + carried, waiting, own, far, sum(far) OVER () FROM"
        " (SELECT epoch, sum(count) AS waiting, sum(count * NOT is_copy) AS own, sum(count * "
        "(absorbed_at >"
        " (SELECT n.start_time FROM epochs e, epochs n WHERE e.id = epoch AND n.ordinal = "
        "e.ordinal + 1))) AS far"
        " FROM overlay GROUP BY epoch) CROSS JOIN epochs e ON e.id = epoch ORDER BY ordinal",
        NULL, 0);
    while (gw_rows_next(rows)) {
        const int64_t waiting = gw_rows_number(rows, 2), own = gw_rows_number(rows, 3);
        const int64_t cost = gw_rows_number(rows, 1) + waiting;
        const bool slows_queries = waiting >= NEGLIGIBLE || (gw_rows_number(rows, 4) > 0 &&
                                                             gw_rows_number(rows, 5) >= NEGLIGIBLE);
        const int64_t share = plan->upkeep->finishing ? WORTH_A_REWRITE : MUST_MERGE;
        if (plan->upkeep->all_overlay ||
            (slows_queries && (own * share >= cost || can_afford(plan, cost)))) {
            plan->epoch = gw_epoch_from(db, gw_rows_number(rows, 0));
            return INDEX_OVERLAY;
        }
    }
    return REST;
}

/* Goes by log time, so that old data which was loaded today is kept for the whole retention. */
static action plan_pruning(planner *plan)
{
    if (!plan->retention_ms || plan->retention_ms > plan->confirmed_ms) return REST;
    const int64_t cut_ms = plan->confirmed_ms - plan->retention_ms;
    const gw_epoch first = plan->epoch = gw_epoch_first(plan->db);
    if (!first.id || first.max_log_ms >= cut_ms) return REST;
    const int64_t overlay_ms =
        gw_db_run(plan->db, "SELECT max(max_log_time) FROM overlay WHERE epoch = ?1", first.id);
    if (overlay_ms) return overlay_ms < cut_ms ? INDEX_OVERLAY : REST;
    if (gw_epoch_last(plan->db).id != first.id) return PRUNE;
    plan->request = (gw_index_request){.last = first};
    return first.count > 0 ? INDEX_SEGMENTS : REST;
}

/* The overlay comes first, so that it cannot outgrow memory behind a stream of segments. */
static gw_status choose(planner *plan, action *next, gw_error *err)
{
    gw_db_begin_read(plan->db);
    if (!plan->last_segment)
        plan->last_segment = gw_db_run_plain(plan->db, "SELECT max(id) FROM segments");
    plan->leap = gw_leap_read(plan->db);
    const int64_t confirmed_ms = gw_leap_confirmed(&plan->leap);
    plan->confirmed_ms = confirmed_ms < plan->now_ms ? confirmed_ms : plan->now_ms;
    const gw_upkeep leeway = *plan->upkeep;
    *plan->upkeep = (gw_upkeep){.stop = leeway.stop};
    *next = plan_overlay(plan);
    *plan->upkeep = leeway;
    if (*next == REST) *next = plan_segments(plan);
    if (*next == REST) *next = plan_overlay(plan);
    if (*next == REST) *next = plan_pruning(plan);
    return gw_db_end(plan->db, GW_OK, err);
}

static gw_status take_steps(planner *plan, gw_decoder *decoder, gw_error *err)
{
    bool frees_space = false;
    for (action next;;) {
        if (plan->upkeep->stop && *plan->upkeep->stop) return GW_OK;
        gw_status status = choose(plan, &next, err);
        if (status != GW_OK) return status;
        if (next == REST) return frees_space ? gw_db_shrink(plan->db, err) : GW_OK;
        status = next == INDEX_SEGMENTS  ? gw_index_segments(plan->db, decoder, &plan->request, err)
                 : next == INDEX_OVERLAY ? gw_index_overlay(plan->db, decoder, &plan->epoch, err)
                                         : gw_prune_epoch(plan->db, &plan->epoch, err);
        if (status != GW_OK) return status;
        frees_space |= next == PRUNE || plan->upkeep->finishing;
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

static gw_status open_lock(const gw_history *history, gw_lock *lock, gw_error *err)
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

/* With no new write, only more budget or the passing of the retention can bring work. */
static int64_t rest_ms(const planner *plan, int64_t written_ms)
{
    if (plan->lacks_budget || written_ms == INT64_MAX) return 0;
    const int64_t share_ms = plan->retention_ms / LOOKS_PER_RETENTION;
    const int64_t most_ms = written_ms > plan->now_ms - SETTLING_MS ? SETTLING_MS : LONGEST_REST_MS;
    return plan->retention_ms && share_ms < most_ms ? share_ms : most_ms;
}

gw_status gw_history_upkeep(const gw_history *history, gw_decoder *decoder, gw_upkeep *upkeep,
                            gw_error *err)
{
    planner plan = {
        .upkeep = upkeep, .retention_ms = decoder->schema->retention_ms, .now_ms = gw_now_ms()};
    const int64_t written_ms = last_written_ms(history);
    if (written_ms == upkeep->seen_written_ms &&
        decoder->schema->revision == upkeep->seen_revision &&
        gw_ms_until(upkeep->rests_until_ms) > 0)
        return GW_OK;
    gw_lock lock = {0};
    action next = REST;
    const int64_t budget = upkeep->budget;
    gw_status status = gw_history_connect(history, &plan.db, err);
    /* Mostly there is nothing to do, and then no lock is needed to find out. */
    if (status == GW_OK) status = choose(&plan, &next, err);
    upkeep->budget = budget;
    upkeep->seen_written_ms = written_ms;
    upkeep->seen_revision = decoder->schema->revision;
    upkeep->rests_until_ms =
        status == GW_OK && next == REST ? gw_monotonic_ms() + rest_ms(&plan, written_ms) : 0;
    if (status == GW_OK && next != REST) status = open_lock(history, &lock, err);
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
    gw_lock_close(&lock);
    gw_connections_return(history->connections, plan.db);
    return status;
}

/* Rejected records are found only as marks, so all segments are indexed first. */
static gw_status reread(gw_db *db, gw_decoder *decoder, uint32_t revision, gw_error *err)
{
    planner plan = {.db = db, .upkeep = &(gw_upkeep){.all_segments = true}};
    gw_status status = take_steps(&plan, decoder, err);
    for (int64_t after = 0; status == GW_OK && after != INT64_MAX;) {
        gw_db_begin_read(db);
        const gw_index_request request = {gw_epoch_last(db),  true, REREAD_AT_ONCE,
                                          MOST_SEGMENT_BYTES, 0,    &after};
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
    if (status == GW_OK) status = open_lock(history, &lock, err);
    if (status == GW_OK) status = gw_lock_take(&lock, history->file.timeout_ms, err);
    if (status == GW_OK) {
        status = reread(db, decoder, revision, err);
        gw_lock_release(&lock);
    }
    gw_lock_close(&lock);
    gw_connections_return(history->connections, db);
    return status;
}
