/* A feature keeps its attributes packed, and decodes them on demand. */
#ifndef GW_FEATURE_FEATURE_H
#define GW_FEATURE_FEATURE_H

#include <geowake/feature.h>

#include <math.h>

struct gw_feature {
    const gw_schema *schema;
    const char *id;
    const uint8_t *packed; /* From gw_attributes_pack, or passed by gw_attributes_check. */
    int64_t time_ms, log_time_ms;
    double distance_m;
    /* In a replay by log time, the value of the schema's last attribute. Otherwise NULL. */
    const int64_t *replay_log_time_ms;
    const gw_value *values; /* A group has these, one for each attribute, and nothing packed. */
};

static inline gw_feature gw_feature_of(const gw_schema *schema, const char *id,
                                       const uint8_t *packed, int64_t time_ms, int64_t log_time_ms)
{
    return (gw_feature){schema, id, packed, time_ms, log_time_ms, .distance_m = NAN};
}

#endif
