#include "analysis/verdicts.h"

#include "feature/feature.h"

#include <stdlib.h>

/* So many are quicker to read one by one than among all. */
enum { FEW_FEATURES = 16 };

typedef struct {
    gw_movement *engine;
    bool *is_wanted; /* By number. */
    bool has_failed;
} judging;

static bool judge(const gw_feature *version, void *ctx)
{
    judging *job = ctx;
    const uint32_t number =
        gw_movement_find(job->engine, (gw_mover_name){gw_text_of(gw_feature_id(version)), false});
    if (number == GW_NO_NUMBER || !job->is_wanted[number] ||
        gw_feature_geometry(version).kind != GW_GEOMETRY)
        return true;
    const uint32_t verdict = gw_verdict_of(job->engine, version);
    job->has_failed = verdict == GW_NO_NUMBER;
    if (!job->has_failed) gw_verdict_note(job->engine, number, gw_feature_time(version), verdict);
    return !job->has_failed;
}

gw_status gw_verdicts_read(gw_movement *engine, const gw_fix_source *source,
                           const gw_handles *features, int64_t from_ms, int64_t to_ms,
                           gw_error *err)
{
    if (features->count == 0 || !gw_movement_needs_verdicts(engine)) return GW_OK;
    judging job = {engine, calloc(gw_movement_count(engine), sizeof(bool)), false};
    if (!job.is_wanted) return gw_fail_memory(err);
    for (size_t i = 0; i < features->count; i++)
        job.is_wanted[features->handles[i]] = true;
    gw_history_query query = source->query;
    query.from_ms = &from_ms;
    query.to_ms = &to_ms;
    query.limit = 0;
    query.basis = &(gw_basis){0};
    query.corrected = true;
    const bool are_few = features->count <= FEW_FEATURES;
    gw_status status = GW_OK;
    for (size_t i = 0; status == GW_OK && i < (are_few ? features->count : 1); i++) {
        if (are_few) query.id = gw_movement_name(engine, features->handles[i]).id.data;
        status = gw_type_history(source->type, &query, judge, &job, err);
        if (status == GW_OK && job.has_failed) status = gw_fail_memory(err);
    }
    free(job.is_wanted);
    return status;
}
