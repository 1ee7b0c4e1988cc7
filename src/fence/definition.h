/* What a fence's attributes say, for those who draw it. */
#ifndef GW_FENCE_DEFINITION_H
#define GW_FENCE_DEFINITION_H

#include <geowake/feature.h>

/* Leaves `radius_m` as it is if the fence has none. */
gw_status gw_fence_read_radius(const gw_feature *fence, double *radius_m, gw_error *err);

/* Whether fences with that schema can have one of the `names`, which end with NULL. */
bool gw_fence_schema_has(const gw_schema *schema, const char *const *names);

/* GW_ERR_INVALID, with the reason, if no run could use the fence's own rules. Its filter must suit
 * one of the `count` schemas of features, unless there is none. */
gw_status gw_fence_check_rules(const gw_feature *fence, const gw_schema *const *features,
                               size_t count, gw_error *err);

#endif
