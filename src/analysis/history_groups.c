/* Groups of the versions in a history. */
#include "base/basis.h"
#include "base/parallel.h"
#include "fence/locator.h"
#include "store/versions.h"
#include "view/grouper.h"

#include <geowake/history.h>

typedef struct {
    const gw_grouper_options *options;
    gw_grouper *groupers[GW_MOST_THREADS]; /* One for each thread. */
    gw_error failure;
} grouping_job;

static gw_status find_zones(void *locator, gw_point position, const gw_feature *feature,
                            const gw_zone_name **zones, size_t *count, gw_error *err)
{
    return gw_locator_find(locator, position, feature, zones, count, err);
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
    const gw_status status = *grouper ? GW_OK : gw_grouper_open(job->options, grouper, err);
    return status == GW_OK ? gw_grouper_add_block(*grouper, cells, err) : status;
}

static gw_status open_zones(gw_type *zones, const gw_crs *crs, gw_locator **locator, gw_error *err)
{
    const gw_schema *schema = gw_type_schema(zones);
    gw_status status = gw_store_check_whole(zones->store, "a grouping by zones", err);
    if (status == GW_OK && schema->geometry_index < 0)
        status = gw_fail(err, GW_ERR_INVALID, "%s has no geometry, so no zones", schema->name);
    return status == GW_OK ? gw_locator_open(zones, crs, locator, err) : status;
}

/* With `basis` NULL, the store's notice function hears of it. */
static void rest_on_zones(gw_type *zones, const gw_locator *locator, gw_basis *basis)
{
    const gw_notifier *notifier = &zones->store->notifier;
    gw_basis of_zones = gw_locator_basis(locator);
    of_zones.gone_from = gw_type_schema(zones)->name;
    if (basis)
        gw_basis_include(basis, of_zones);
    else
        gw_basis_explain(&of_zones, of_zones.gone_from, notifier->notice, notifier->ctx);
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
    gw_locator *locator = NULL;
    if (grouping && grouping->zones)
        status = open_zones(grouping->zones, &schema->crs, &locator, err);
    const gw_grouper_options options = {schema,         true,       grouping, versions.sort,
                                        versions.limit, find_zones, locator};
    versions.sort = NULL;
    versions.limit = 0;
    versions.corrected = true;
    grouping_job job = {.options = &options};
    if (status == GW_OK) status = gw_grouper_open(&options, &job.groupers[0], err);
    /* A zone may test a whole feature. */
    if (status == GW_OK)
        status = locator ? gw_type_history(type, &versions, add_version, &job, err)
                         : gw_type_scan(type, &versions, add_block, &job, err);
    if (status == GW_OK) status = gw_error_copy(err, &job.failure);
    for (size_t i = 1; i < GW_MOST_THREADS; i++) {
        if (status == GW_OK && job.groupers[i])
            status = gw_grouper_merge(job.groupers[0], job.groupers[i], err);
        gw_grouper_free(job.groupers[i]);
    }
    if (status == GW_OK) status = gw_grouper_finish(job.groupers[0], groups, err);
    if (status == GW_OK && locator) rest_on_zones(grouping->zones, locator, versions.basis);
    gw_grouper_free(job.groupers[0]);
    gw_locator_close(locator);
    return status;
}
