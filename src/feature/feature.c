#include "feature/feature.h"

#include "base/files.h"
#include "base/text.h"
#include "feature/value_text.h"

#include <stdlib.h>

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

gw_status gw_feature_print(const gw_feature *feature, FILE *out, gw_error *err)
{
    const gw_schema *schema = feature->schema;
    gw_value *values = calloc(schema->attribute_count + 1, sizeof *values);
    if (!values) return gw_fail_memory(err);
    gw_feature_get_all(feature, values, schema->attribute_count);

    GW_SCOPED(gw_buffer_free) gw_buffer line = {0};
    gw_buffer_add_string(&line, "fid:");
    gw_buffer_add_printable(&line, gw_text_of(feature->id));
    for (size_t i = 0; i < schema->attribute_count; i++) {
        gw_buffer_printf(&line, " | %s:%s", schema->attributes[i].name,
                         values[i].kind ? "" : "null");
        gw_buffer_add_printable_value(&line, &values[i]);
    }
    gw_buffer_add_char(&line, '\n');
    free(values);
    if (line.failed || fwrite(line.data, 1, line.size, out) == line.size)
        return gw_buffer_status(&line, err);
    return gw_fail_errno(err, "write", "the output");
}
