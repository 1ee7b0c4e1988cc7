#include "history/plan.h"

#include "base/clock.h"
#include "history/pruning.h"
#include "history/thinning.h"

#include <assert.h>

enum {
    NEGLIGIBLE = 2048,  /* So many unindexed records hardly slow a query. */
    FEW_SEGMENTS = 256, /* The same, for those of a slow feed. */
    MOST_IN_DOUBT = 4096,
    BETWEEN_SEALS_MS = 400,
    MERGED_AT_ONCE = 4 /* A slab is merged only with three times as much again. */
};

static int64_t longest_span_ms(const gw_upkeep_plan *plan)
{
    return gw_longest_slab_span_ms(plan->schema->retention_ms);
}

/* Records can be dated anew only in their segments, so a few after a leap wait there. */
static int64_t indexable_before_ms(const gw_upkeep_plan *plan)
{
    const bool waits =
        plan->leap.to_ms && !plan->upkeep->all_segments &&
        gw_db_run(plan->db, "SELECT sum(count) FROM segments WHERE first_log_time >= ?1",
                  plan->leap.to_ms) < MOST_IN_DOUBT;
    return waits ? plan->leap.to_ms : INT64_MAX;
}

/* While changes come in order of time, one slab's worth is enough to see at once. Otherwise the
 * more are cut by time together, the fewer slabs overlap. */
static int64_t batch_size(const gw_upkeep_plan *plan)
{
    const int64_t features = gw_db_run(
        plan->db,
        "SELECT max(features) * (min(min_time) + (max(max_time) - min(min_time)) / 2 > ifnull("
        " (SELECT max(max_time) FROM (SELECT max_time FROM slabs WHERE keyframe = 0 AND stage != ?1"
        "  AND generation < last ORDER BY generation DESC LIMIT 1)), max(max_time)))"
        " FROM (SELECT max(generation) AS last FROM slabs WHERE keyframe = 0) CROSS JOIN slabs"
        " WHERE keyframe = 0 AND generation = last AND stage != ?1",
        GW_SLAB_STRAY);
    return features ? gw_slab_target(&plan->limits, features) : plan->limits.changes;
}

static gw_upkeep_step plan_sealing(gw_upkeep_plan *plan)
{
    gw_rows *tail = gw_db_query(plan->db,
                                "SELECT sum(count), count(*), min(first_log_time), min(id)"
                                " FROM segments WHERE first_log_time < ?1",
                                indexable_before_ms(plan));
    if (!gw_rows_next(tail) || gw_rows_number(tail, 0) == 0 ||
        gw_rows_number(tail, 3) > plan->last_segment)
        return GW_STEP_REST;
    const int64_t count = gw_rows_number(tail, 0), span_ms = longest_span_ms(plan);
    const int64_t fixed = plan->limits.fixed_target;
    const int64_t batch = count > NEGLIGIBLE && !fixed ? batch_size(plan) : plan->limits.changes;
    plan->request = (gw_index_request){count < batch ? count : batch, span_ms, NULL};
    const bool is_to_be_thinned =
        !plan->keeps_all &&
        gw_rows_number(tail, 2) <
            gw_thinning_wants_before(plan->db, plan->schema, plan->confirmed_ms);
    if (plan->upkeep->all_segments || is_to_be_thinned || count >= (fixed ? fixed : batch) ||
        (span_ms && plan->confirmed_ms - gw_rows_number(tail, 2) > span_ms))
        return GW_STEP_SEAL;
    if (count < NEGLIGIBLE && (fixed || gw_rows_number(tail, 1) < FEW_SEGMENTS))
        return GW_STEP_REST;
    plan->has_put_off = !plan->upkeep->finishing &&
                        gw_monotonic_ms() - plan->upkeep->sealed_at_ms < BETWEEN_SEALS_MS;
    return plan->has_put_off ? GW_STEP_REST : GW_STEP_SEAL;
}

/* SQLite uses a partial index only if the query repeats its condition as it stands. */
#define UNSETTLED "slabs INDEXED BY unsettled_slabs WHERE stage < 3"
static_assert(GW_SLAB_SETTLED == 3, "the index unsettled_slabs has this number");

#define SELECT_UNSETTLED "SELECT * FROM " UNSETTLED " AND stage = ?1"

static bool fills_a_slab(const gw_upkeep_plan *plan, int64_t count, int64_t size)
{
    return count * 2 >= plan->limits.changes || size * 2 >= plan->limits.bytes;
}

/* Open slabs that a closed one has overtaken are closed too: merged with later ones, they would
 * stretch over its span. */
static gw_upkeep_step plan_closing(gw_upkeep_plan *plan)
{
    gw_slabs *slabs = &plan->slabs;
    gw_slabs_query(slabs, plan->db,
                   SELECT_UNSETTLED " AND generation < (SELECT max(generation) FROM " UNSETTLED
                                    " AND stage = ?2) ORDER BY generation",
                   GW_SLAB_OPEN, GW_SLAB_CLOSED);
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
    return taken > 1 ? GW_STEP_CLOSE : taken > 0 ? GW_STEP_SETTLE : GW_STEP_REST;
}

/* In order of time, since each keyframe is made from the one before. */
static gw_upkeep_step plan_settling(gw_upkeep_plan *plan)
{
    gw_slabs_query(&plan->slabs, plan->db, SELECT_UNSETTLED " ORDER BY max_time LIMIT 1",
                   GW_SLAB_CLOSED);
    return plan->slabs.count > 0 ? GW_STEP_SETTLE : GW_STEP_REST;
}

/* The smallest of a stage, up to the last that is small beside those before it. A version is thus
 * written again only when its slab grows severalfold. */
static gw_upkeep_step plan_merging(gw_upkeep_plan *plan, int64_t stage)
{
    gw_slabs *slabs = &plan->slabs;
    gw_slabs_query(slabs, plan->db,
                   SELECT_UNSETTLED " AND (?2 = 0 OR min_log_time >= (SELECT max(indexed_log_time)"
                                    " FROM partitions) - ?2) ORDER BY count",
                   stage, longest_span_ms(plan));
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
    return taken > 0 ? GW_STEP_MERGE : GW_STEP_REST;
}

/* Goes by log time, so that old data which was loaded today is kept for the whole retention. */
int64_t gw_plan_retention_cut_ms(const gw_upkeep_plan *plan)
{
    return plan->schema->retention_ms && plan->schema->retention_ms <= plan->confirmed_ms
               ? plan->confirmed_ms - plan->schema->retention_ms
               : INT64_MIN;
}

static gw_upkeep_step plan_ageing(const gw_upkeep_plan *plan)
{
    const int64_t cut_ms = gw_plan_retention_cut_ms(plan);
    const bool prunes = plan->schema->retention_ms;
    if (prunes && gw_pruning_is_due(plan->db, plan->schema, cut_ms)) return GW_STEP_PRUNE;
    if (prunes && gw_rejected_are_due(plan->db, cut_ms)) return GW_STEP_PRUNE_REJECTED;
    return gw_thinning_is_due(plan->db, plan->schema, plan->confirmed_ms) ? GW_STEP_THIN
                                                                          : GW_STEP_REST;
}

/* What sealing leaves to do comes first, so that a stream of segments cannot put it off. */
gw_status gw_plan_next(gw_upkeep_plan *plan, gw_upkeep_step *next, gw_error *err)
{
    gw_db_begin_read(plan->db);
    if (!plan->last_segment)
        plan->last_segment = gw_db_run_plain(plan->db, "SELECT max(id) FROM segments");
    plan->leap = gw_leap_read(plan->db);
    plan->limits = gw_slab_limits_read(plan->db);
    const int64_t confirmed_ms = gw_leap_confirmed(&plan->leap);
    plan->confirmed_ms = confirmed_ms < plan->now_ms ? confirmed_ms : plan->now_ms;
    plan->erasing = gw_erasing_left(plan->db);
    *next = plan->erasing == GW_ERASING_VERSIONS ? GW_STEP_ERASE : GW_STEP_REST;
    plan->slabs.count = 0;
    if (*next == GW_STEP_REST) *next = plan_closing(plan);
    if (*next == GW_STEP_REST) *next = plan_settling(plan);
    if (*next == GW_STEP_REST) *next = plan_merging(plan, GW_SLAB_OPEN);
    if (*next == GW_STEP_REST) *next = plan_merging(plan, GW_SLAB_STRAY);
    if (*next == GW_STEP_REST) *next = plan_sealing(plan);
    if (*next == GW_STEP_REST && !plan->keeps_all) *next = plan_ageing(plan);
    if (*next == GW_STEP_REST && plan->erasing != GW_ERASING_DONE) {
        const bool is_due = gw_ms_until(plan->upkeep->cleans_at_ms) == 0;
        plan->has_put_off |= !is_due;
        if (is_due) *next = GW_STEP_ERASE;
    }
    return gw_db_end(plan->db, GW_OK, err);
}
