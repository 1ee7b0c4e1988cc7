#include "feature/feature.h"

const char *gw_feature_id(const gw_feature *feature)
{
    return feature->id;
}

const gw_schema *gw_feature_schema(const gw_feature *feature)
{
    return feature->schema;
}

gw_value gw_feature_geometry(const gw_feature *feature)
{
    return gw_feature_get(feature, feature->schema->geometry_index);
}

int64_t gw_feature_time(const gw_feature *feature)
{
    return feature->time_ms;
}

int64_t gw_feature_log_time(const gw_feature *feature)
{
    return feature->log_time_ms;
}

double gw_feature_distance(const gw_feature *feature)
{
    return feature->distance_m;
}
