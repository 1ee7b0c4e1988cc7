/* Groups of the versions in a history. */
#include "analysis/zones.h"
#include "base/parallel.h"
#include "store/versions.h"
#include "view/grouper.h"

#include <geowake/history.h>

/* A block is gone through once for each zone that its busiest row is in. */
enum { MOST_ZONES_OF_A_ROW = 32 };

typedef struct {
    gw_grouper_options options;
    gw_grouper *groupers[GW_MOST_THREADS]; /* One for each thread. */
    gw_locator *locator;
    _Atomic bool is_crowded; /* Some row is in more zones than that. */
    gw_error failure;
} grouping_job;

static gw_status find_zones(void *ctx, gw_point position, const gw_feature *feature,
                            gw_handles *zones, gw_error *err)
{
    grouping_job *job = ctx;
    const size_t before = zones->count;
    const gw_status status = gw_locator_append(job->locator, position, feature, zones, err);
    if (status != GW_OK || feature || zones->count - before <= MOST_ZONES_OF_A_ROW) return status;
    job->is_crowded = true;
    return gw_fail(err, GW_ERR_UNAVAILABLE, "too many zones overlap to group on columns");
}

static gw_zone_name name_zone(void *ctx, uint32_t zone)
{
    return gw_locator_name(((grouping_job *)ctx)->locator, zone);
}

static bool add_version(const gw_feature *feature, void *ctx)
{
    grouping_job *job = ctx;
    return gw_grouper_add(job->groupers[0], feature, 0, &job->failure) == GW_OK;
}

static gw_status add_block(const gw_cells *cells, size_t thread, void *ctx, gw_error *err)
{
    grouping_job *job = ctx;
    gw_grouper **grouper = &job->groupers[thread];
    const gw_status status = *grouper ? GW_OK : gw_grouper_open(&job->options, grouper, err);
    return status == GW_OK ? gw_grouper_add_block(*grouper, cells, err) : status;
}

/* Leaves all the groups in the first grouper. */
static gw_status add_all(grouping_job *job, gw_type *type, const gw_history_query *versions,
                         bool by_block, gw_error *err)
{
    gw_grouper_free(job->groupers[0]);
    gw_status status = gw_grouper_open(&job->options, &job->groupers[0], err);
    if (status == GW_OK)
        status = by_block ? gw_type_scan(type, versions, add_block, job, err)
                          : gw_type_history(type, versions, add_version, job, err);
    if (status == GW_OK) status = gw_error_copy(err, &job->failure);
    for (size_t i = 1; i < GW_MOST_THREADS; i++) {
        if (status == GW_OK && job->groupers[i])
            status = gw_grouper_merge(job->groupers[0], job->groupers[i], err);
        gw_grouper_free(job->groupers[i]);
        job->groupers[i] = NULL;
    }
    return status;
}

gw_status gw_type_group(gw_type *type, const gw_history_query *query, const gw_grouping *grouping,
                        gw_groups **groups, gw_error *err)
{
    if (!groups) return gw_fail(err, GW_ERR_INVALID, "history: groups is NULL");
    *groups = NULL;
    gw_status status = gw_type_check(type, err);
    if (status != GW_OK) return status;
    gw_history_query versions = query ? *query : (gw_history_query){0};
    const gw_schema *schema = gw_type_schema(type);
    grouping_job job = {
        .options = {
            schema, true, grouping, versions.sort, versions.limit, {find_zones, name_zone, &job}}};
    gw_type *zones = grouping ? grouping->zones : NULL;
    if (zones) status = gw_zones_open(zones, &schema->crs, &job.locator, err);
    versions.sort = NULL;
    versions.limit = 0;
    versions.corrected = true;
    /* A zone's filter tests a whole feature. */
    const bool by_block = !job.locator || !gw_locator_has_filters(job.locator);
    if (status == GW_OK) status = add_all(&job, type, &versions, by_block, err);
    if (job.is_crowded) status = add_all(&job, type, &versions, false, err);
    if (status == GW_OK) status = gw_grouper_finish(job.groupers[0], groups, err);
    if (status == GW_OK && zones) gw_zones_rest_on(zones, job.locator, versions.basis);
    gw_grouper_free(job.groupers[0]);
    gw_locator_close(job.locator);
    return status;
}
