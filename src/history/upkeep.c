#include "history/upkeep.h"

#include "base/clock.h"
#include "base/files.h"
#include "history/keyframes.h"
#include "history/plan.h"
#include "history/pruning.h"
#include "history/thinning.h"

#include <sys/stat.h>

enum {
    WORTH_SHRINKING = 8,     /* A file is shrunk when an eighth of it is free. */
    RESTS_PER_CLEANING = 10, /* Writers wait while a file is cleaned of what was erased. */
    LOCK_WAIT_MS = 3000,
    SETTLING_MS = 1000, /* A file's time is coarse, and is set before its commit can be seen. */
    LONGEST_REST_MS = 60000,
    LOOKS_PER_RETENTION = 64
};

typedef struct {
    gw_upkeep_plan plan;
    const gw_history *history; /* Only thinning needs it. */
    gw_decoder *decoder;
    int64_t cleaning_ms;
} worker;

static gw_status erase(worker *job, gw_error *err)
{
    const gw_upkeep_plan *plan = &job->plan;
    const int64_t began_ms = gw_monotonic_ms();
    const gw_status status = gw_index_erasing(plan->db, job->decoder, plan->erasing, err);
    if (plan->erasing == GW_ERASING_VERSIONS) return status;
    job->cleaning_ms += gw_monotonic_ms() - began_ms;
    if (status != GW_OK || plan->erasing == GW_ERASING_LOG)
        plan->upkeep->cleans_at_ms = gw_monotonic_ms() + 1 + job->cleaning_ms * RESTS_PER_CLEANING;
    return status;
}

static gw_status take_step(worker *job, gw_upkeep_step step, gw_error *err)
{
    const gw_upkeep_plan *plan = &job->plan;
    gw_decoder *decoder = job->decoder;
    switch (step) {
    case GW_STEP_SETTLE: return gw_index_keyframe(plan->db, decoder, plan->slabs.all, err);
    case GW_STEP_CLOSE:
    case GW_STEP_MERGE:
        return gw_index_rewrite(plan->db, decoder,
                                &(gw_rewrite){.slabs = plan->slabs.all,
                                              .count = plan->slabs.count,
                                              .closes = step == GW_STEP_CLOSE},
                                err);
    case GW_STEP_ERASE: return erase(job, err);
    case GW_STEP_PRUNE_REJECTED:
        return gw_index_prune_rejected(plan->db, gw_plan_retention_cut_ms(plan), err);
    case GW_STEP_PRUNE:
        return (plan->schema->of_events ? gw_index_prune_events : gw_index_prune)(
            plan->db, decoder, gw_plan_retention_cut_ms(plan), err);
    case GW_STEP_THIN:
        return gw_index_thin(
            plan->db, decoder,
            &(gw_thinning){job->history, plan->schema, plan->confirmed_ms, plan->upkeep->stop},
            err);
    default:
        plan->upkeep->sealed_at_ms = gw_monotonic_ms();
        return gw_index_segments(plan->db, decoder, &plan->request, err);
    }
}

static gw_status take_steps(worker *job, gw_error *err)
{
    gw_upkeep_plan *plan = &job->plan;
    bool frees_space = false;
    for (gw_upkeep_step next;;) {
        if (plan->upkeep->stop && *plan->upkeep->stop) return GW_OK;
        gw_status status = gw_plan_next(plan, &next, err);
        if (status != GW_OK) return status;
        if (next == GW_STEP_REST) return frees_space ? gw_db_shrink(plan->db, err) : GW_OK;
        status = take_step(job, next, err);
        if (status != GW_OK) return status;
        frees_space |= next == GW_STEP_PRUNE || next == GW_STEP_THIN || plan->upkeep->finishing;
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

/* Every commit writes the write-ahead log. */
static int64_t last_written_ms(const gw_history *history)
{
    struct stat info;
    if (stat(gw_file_path_of("%s-wal", history->file.path).text, &info) != 0) return INT64_MAX;
    return info.st_mtim.tv_sec * INT64_C(1000) + info.st_mtim.tv_nsec / 1000000;
}

/* With no new write, only a seal that was put off, or the ageing of records, can bring work.
 */
static int64_t rest_ms(const gw_upkeep_plan *plan, int64_t written_ms)
{
    if (plan->has_put_off || written_ms == INT64_MAX) return 0;
    const int64_t thin_after_ms = plan->schema->thin_after_ms;
    const int64_t age_ms =
        thin_after_ms && (!plan->schema->retention_ms || thin_after_ms < plan->schema->retention_ms)
            ? thin_after_ms
            : plan->schema->retention_ms;
    const int64_t share_ms = age_ms / LOOKS_PER_RETENTION;
    const int64_t most_ms = written_ms > plan->now_ms - SETTLING_MS ? SETTLING_MS : LONGEST_REST_MS;
    return age_ms && share_ms < most_ms ? share_ms : most_ms;
}

gw_status gw_history_upkeep(const gw_history *history, gw_decoder *decoder, gw_upkeep *upkeep,
                            gw_error *err)
{
    worker job = {{.upkeep = upkeep, .schema = decoder->schema, .now_ms = gw_now_ms()},
                  history,
                  .decoder = decoder};
    gw_upkeep_plan *plan = &job.plan;
    const int64_t written_ms = last_written_ms(history);
    if (written_ms == upkeep->seen_written_ms &&
        decoder->schema->revision == upkeep->seen_revision &&
        gw_ms_until(upkeep->rests_until_ms) > 0)
        return GW_OK;
    gw_lock lock = {0};
    gw_upkeep_step next = GW_STEP_REST;
    gw_status status = gw_history_connect(history, &plan->db, err);
    /* Mostly there is nothing to do, and then no lock is needed to find out. */
    if (status == GW_OK) status = gw_plan_next(plan, &next, err);
    upkeep->seen_written_ms = written_ms;
    upkeep->seen_revision = decoder->schema->revision;
    upkeep->rests_until_ms =
        status == GW_OK && next == GW_STEP_REST ? gw_monotonic_ms() + rest_ms(plan, written_ms) : 0;
    if (status == GW_OK && next != GW_STEP_REST) status = gw_history_open_lock(history, &lock, err);
    if (status == GW_OK && next != GW_STEP_REST) {
        status = gw_lock_take(&lock, upkeep->waits ? LOCK_WAIT_MS : 0, err);
        if (status == GW_OK) {
            status = take_steps(&job, err);
            gw_lock_release(&lock);
        } else if (status == GW_ERR_UNAVAILABLE) {
            status = GW_OK; /* Its holder does the work. */
        }
    }
    if (status == GW_OK && next == GW_STEP_REST && upkeep->finishing)
        status = shrink_if_slack(plan->db, err);
    gw_slabs_free(&plan->slabs);
    gw_lock_close(&lock);
    gw_connections_return(history->connections, plan->db);
    return status;
}

static gw_status tidy(gw_db *db, gw_decoder *decoder, gw_upkeep upkeep, int64_t last_segment,
                      gw_error *err)
{
    worker job = {{db, &upkeep, decoder->schema, .keeps_all = true, .last_segment = last_segment},
                  .decoder = decoder};
    const gw_status status = take_steps(&job, err);
    gw_slabs_free(&job.plan.slabs);
    return status;
}

gw_status gw_history_settle(gw_db *db, gw_decoder *decoder, gw_error *err)
{
    return tidy(db, decoder, (gw_upkeep){.cleans_at_ms = INT64_MAX}, -1, err);
}

gw_status gw_history_index_all(gw_db *db, gw_decoder *decoder, gw_error *err)
{
    return tidy(db, decoder, (gw_upkeep){.all_segments = true, .cleans_at_ms = INT64_MAX}, 0, err);
}
