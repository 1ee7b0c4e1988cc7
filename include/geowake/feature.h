/** Features, as queries and listeners lend them. */
#ifndef GEOWAKE_FEATURE_H
#define GEOWAKE_FEATURE_H

#include <geowake/schema.h>

#include <stdio.h>

/** Opaque and immutable. It, and all that it lends, lasts until the callback returns. */
typedef struct gw_feature gw_feature;

/** Return false to stop, which is not an error. */
typedef bool (*gw_feature_fn)(const gw_feature *feature, void *ctx);

GW_API const char *gw_feature_id(const gw_feature *feature);
GW_API const gw_schema *gw_feature_schema(const gw_feature *feature);

/** The attribute at `index` of the schema; null if there is none. */
GW_API gw_value gw_feature_get(const gw_feature *feature, int index);

/** Fills `values` with the first `count` attributes in one pass. */
GW_API void gw_feature_get_all(const gw_feature *feature, gw_value *values, size_t count);

/** The default geometry, or null. */
GW_API gw_value gw_feature_geometry(const gw_feature *feature);

/** The time that replay goes by: the log time, or the event time if that is earlier. */
GW_API int64_t gw_feature_time(const gw_feature *feature);

/** When the log took this version. */
GW_API int64_t gw_feature_log_time(const gw_feature *feature);

/** Metres from the point of a nearest query; NaN elsewhere. */
GW_API double gw_feature_distance(const gw_feature *feature);

/** Writes one line: `fid:1 | name:James | geom:POINT (180 90)`. Control characters are escaped. */
GW_API gw_status gw_feature_print(const gw_feature *feature, FILE *out, gw_error *err);

#endif
