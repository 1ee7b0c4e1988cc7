/* The formats by name and number. Their writers lie in several layers. */
#include "base/text.h"
#include "parquet/output.h"

static const gw_output_writer *const writers[] = {
    [GW_OUTPUT_CSV] = &gw_csv_output,         [GW_OUTPUT_TABLE] = &gw_table_output,
    [GW_OUTPUT_GEOJSON] = &gw_geojson_output, [GW_OUTPUT_GEOJSONL] = &gw_geojsonl_output,
    [GW_OUTPUT_PARQUET] = &gw_parquet_output,
};

gw_status gw_output_format_parse(const char *name, gw_output_format *format, gw_error *err)
{
    const gw_text wanted = gw_text_of(name ? name : "");
    for (size_t i = 0; i < GW_COUNT_OF(writers); i++) {
        if (!gw_text_is(wanted, writers[i]->name)) continue;
        *format = (gw_output_format)i;
        return GW_OK;
    }
    return gw_fail(err, GW_ERR_INVALID,
                   "'%.*s' is not a format: expected table, csv, geojson, geojsonl or parquet",
                   GW_QUOTED(wanted));
}

gw_status gw_output_open(const gw_schema *schema, const gw_output_options *options,
                         gw_output **output, gw_error *err)
{
    if (!schema || !output)
        return gw_fail(err, GW_ERR_INVALID, "output: %s is NULL", schema ? "output" : "schema");
    gw_output_options opts = options ? *options : (gw_output_options){0};
    if (!opts.sink) opts.sink = gw_file_sink, opts.sink_ctx = stdout;
    if ((size_t)opts.format >= GW_COUNT_OF(writers))
        return gw_fail(err, GW_ERR_INVALID, "output: %d is not a format", (int)opts.format);
    return gw_output_open_as(writers[opts.format], schema, &opts, output, err);
}
