/* Which fences of a type hold a point. It follows the type's edits, at the moments that its owner
 * chooses. For one thread at a time. */
#ifndef GW_FENCE_LOCATOR_H
#define GW_FENCE_LOCATOR_H

#include "view/grouper.h"

#include <geowake/fence.h>

typedef struct gw_locator gw_locator;

/* `crs` is that of the points. Returns with the type's present fences loaded. */
gw_status gw_locator_open(gw_type *fences, const gw_crs *crs, gw_locator **locator, gw_error *err);
void gw_locator_close(gw_locator *locator);

/* Takes in the edits heard since the last call, and says if there were any. Cheap if not. */
gw_status gw_locator_refresh(gw_locator *locator, bool *changed, gw_error *err);

/* The fences that hold `point`, edges included, in the order of their ids. They last until the
 * next call on the locator. The fences' filters judge `feature`; if it is NULL they are ignored. */
gw_status gw_locator_find(gw_locator *locator, gw_point point, const gw_feature *feature,
                          const gw_zone_name **zones, size_t *count, gw_error *err);

/* What its fences rest on. */
gw_basis gw_locator_basis(const gw_locator *locator);

#endif
