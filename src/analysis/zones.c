#include "analysis/zones.h"

#include "base/basis.h"
#include "store/store.h"

static void notify(const char *type, const char *zone, const char *message, void *store)
{
    (void)type, (void)zone;
    if (message) gw_notify(&((gw_store *)store)->notifier, "%s", message);
}

gw_status gw_zones_open(gw_type *zones, const gw_crs *crs, gw_locator **locator, gw_error *err)
{
    const gw_schema *schema = gw_type_schema(zones);
    gw_status status = gw_store_check_whole(zones->store, "a question about zones", err);
    if (status == GW_OK && schema->geometry_index < 0)
        status = gw_fail(err, GW_ERR_INVALID, "%s has no geometry, so no zones", schema->name);
    return status == GW_OK ? gw_locator_open(zones, crs, (gw_fence_reporter){notify, zones->store},
                                             locator, err)
                           : status;
}

void gw_zones_rest_on(gw_type *zones, const gw_locator *locator, gw_basis *basis)
{
    const gw_notifier *notifier = &zones->store->notifier;
    gw_basis of_zones = gw_locator_basis(locator);
    of_zones.gone_from = gw_type_schema(zones)->name;
    if (basis)
        gw_basis_include(basis, of_zones);
    else
        gw_basis_explain(&of_zones, of_zones.gone_from, notifier->notice, notifier->ctx);
}
