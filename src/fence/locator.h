/* Which fences of a type hold a point. It follows the type's edits, at the moments that its owner
 * chooses. For one thread at a time. */
#ifndef GW_FENCE_LOCATOR_H
#define GW_FENCE_LOCATOR_H

#include "fence/reporter.h"
#include "geo/rtree.h"
#include "geo/zone_name.h"

#include <geowake/fence.h>

typedef struct gw_locator gw_locator;

/* `crs` is that of the points. Returns with the type's present fences loaded. */
gw_status gw_locator_open(gw_type *fences, const gw_crs *crs, gw_fence_reporter reporter,
                          gw_locator **locator, gw_error *err);
void gw_locator_close(gw_locator *locator);

/* Takes in the edits heard since the last call, and says if there were any. Cheap if not. */
gw_status gw_locator_refresh(gw_locator *locator, bool *changed, gw_error *err);

/* The fences that hold `point`, edges included, in the order of their ids. They last until the
 * next call on the locator. The fences' filters judge `feature`; if it is NULL they are ignored. */
gw_status gw_locator_find(gw_locator *locator, gw_point point, const gw_feature *feature,
                          const gw_zone_name **zones, size_t *count, gw_error *err);

/* The same, but appends their handles, in no order. With `feature` NULL, several threads may do
 * this on a locator that has not been refreshed. */
gw_status gw_locator_append(gw_locator *locator, gw_point point, const gw_feature *feature,
                            gw_handles *found, gw_error *err);
gw_zone_name gw_locator_name(const gw_locator *locator, uint32_t handle);

/* Its fences, for tests of other shapes. Threads may share it as they may the locator. */
struct gw_fence_index *gw_locator_index(gw_locator *locator);

/* Whether some fence is only for certain features. */
bool gw_locator_has_filters(const gw_locator *locator);

/* What its fences rest on. */
gw_basis gw_locator_basis(const gw_locator *locator);

#endif
