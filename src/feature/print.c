#include "base/text.h"
#include "feature/value_text.h"

#include <geowake/feature.h>

#include <errno.h>
#include <stdlib.h>

gw_status gw_feature_print(const gw_feature *feature, FILE *out, gw_error *err)
{
    const gw_schema *schema = gw_feature_schema(feature);
    gw_value *values = calloc(schema->attribute_count + 1, sizeof *values);
    if (!values) return gw_fail_memory(err);
    gw_feature_get_all(feature, values, schema->attribute_count);

    gw_buffer line = {0};
    gw_buffer_add_string(&line, "fid:");
    gw_buffer_add_printable(&line, gw_text_of(gw_feature_id(feature)));
    for (size_t i = 0; i < schema->attribute_count; i++) {
        gw_buffer_add_string(&line, " | ");
        gw_buffer_add_string(&line, schema->attributes[i].name);
        gw_buffer_add_string(&line, values[i].kind == GW_NULL ? ":null" : ":");
        gw_buffer_add_printable_value(&line, &values[i]);
    }
    gw_buffer_add_char(&line, '\n');
    gw_status status = gw_buffer_status(&line, err);
    if (status == GW_OK && fwrite(line.data, 1, line.size, out) != line.size)
        status = gw_fail(err, GW_ERR_IO, "cannot write the output: %s", strerror(errno));
    gw_buffer_free(&line);
    free(values);
    return status;
}
