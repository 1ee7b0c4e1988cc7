#include "http/results.h"

#include "base/text.h"
#include "format/output.h"
#include "geo/transform.h"
#include "http/features/links.h"

#include <inttypes.h>

static const struct {
    const char *name;
    gw_output_format format;
} formats[] = {{"json", GW_OUTPUT_GEOJSON},
               {"geojson", GW_OUTPUT_GEOJSON},
               {"geojsonl", GW_OUTPUT_GEOJSONL},
               {"csv", GW_OUTPUT_CSV},
               {"parquet", GW_OUTPUT_PARQUET}};

static const char *const content_types[] = {[GW_OUTPUT_GEOJSON] = GW_GEOJSON_TYPE,
                                            [GW_OUTPUT_GEOJSONL] = "application/x-ndjson",
                                            [GW_OUTPUT_CSV] = "text/csv; charset=utf-8",
                                            [GW_OUTPUT_PARQUET] = "application/vnd.apache.parquet"};

gw_status gw_results_choose(const gw_schema *schema, gw_results *results, gw_error *err)
{
    gw_http_request *request = results->request;
    const char *name = gw_http_parameter(request, "f");
    size_t i = 0;
    while (name && i < GW_COUNT_OF(formats) && !gw_text_is(gw_text_of(name), formats[i].name))
        i++;
    if (i == GW_COUNT_OF(formats))
        return gw_fail(err, GW_ERR_INVALID, "f is '%.60s', expected json, geojsonl, csv or parquet",
                       name);
    results->options.format = formats[i].format;
    const gw_setting *of = request->question.of;
    gw_status status = gw_http_read_options(request, schema, err);
    if (status != GW_OK) return status;
    results->options.columns = of[GW_OPTION_COLUMNS].text;
    status = gw_http_parse_crs(request, "crs", of[GW_OPTION_CRS].text, schema, &results->crs, err);
    /* GeoParquet has x first in every CRS. */
    if (results->options.format == GW_OUTPUT_PARQUET)
        results->crs.is_north_first = results->crs.has_official_axes = false;
    return status;
}

static gw_status name_crs(gw_http_request *request, const gw_http_crs *crs, gw_error *err)
{
    bool uri_misleads = false;
    if (!crs->has_official_axes && strcmp(crs->crs.name, "EPSG:4326") != 0) {
        const gw_status status = gw_crs_is_north_first(&crs->crs, &uri_misleads, err);
        if (status != GW_OK) return status;
    }
    gw_buffer *body = &request->body;
    gw_buffer_add_char(body, '<');
    if (uri_misleads)
        gw_buffer_add_string(body, crs->crs.name);
    else
        gw_buffer_add_crs_uri(body, crs);
    gw_buffer_add_char(body, '>');
    gw_move_to_header(request, "Content-Crs");
    return GW_OK;
}

/* How a client learns what it may filter by, without fetching features. */
static void link_queryables(gw_http_request *request)
{
    gw_buffer *body = &request->body;
    gw_buffer_add_char(body, '<');
    gw_add_url(
        body, request,
        &(gw_link){.path = "/queryables", .collection = gw_http_path_value(request, "type")});
    gw_buffer_add_string(body, ">; rel=\"" GW_OGC_REL "queryables\"; type=\"" GW_SCHEMA_TYPE "\"");
    gw_move_to_header(request, "Link");
}

gw_status gw_results_open(const gw_schema *schema, gw_results *results, gw_error *err)
{
    gw_http_request *request = results->request;
    gw_output_options options = results->options;
    const gw_crs *crs = &results->crs.crs;
    if (options.format == GW_OUTPUT_GEOJSONL || !gw_crs_equals(crs, &schema->crs))
        options.crs = crs->name;
    options.sink = gw_http_sink;
    options.sink_ctx = request;
    options.basis = gw_http_basis(request);
    gw_status status = gw_http_refuse_unread(request, err);
    if (status == GW_OK) status = gw_output_open(schema, &options, &results->output, err);
    if (status == GW_OK)
        status = gw_output_orient(results->output, results->crs.is_north_first, err);
    if (status != GW_OK) return status;

    gw_http_respond(request, 200, content_types[options.format]);
    if (gw_http_is_head(request)) link_queryables(request);
    if (strcmp(crs->name, "local") == 0) return GW_OK;
    return name_crs(request, &results->crs, err);
}

static gw_status send_single(const gw_results *results, const gw_feature *feature, gw_error *err)
{
    gw_http_request *request = results->request;
    if (results->options.format != GW_OUTPUT_GEOJSON) {
        gw_output_add(results->output, feature, NULL);
        return gw_output_finish(results->output, err);
    }
    gw_buffer *body = &request->body;
    const gw_status status = gw_output_write_feature(results->output, feature, body, err);
    if (status != GW_OK || body->failed) return status;
    const char *type = gw_http_path_value(request, "type");
    body->size--; /* Opens the object again. */
    gw_json_add_basis(body, gw_http_basis(request));
    gw_buffer_add_string(body, ",\"links\":[");
    gw_begin_link(body, request,
                  &(gw_link){"self", GW_GEOJSON_TYPE, "/items", type, gw_feature_id(feature)});
    gw_buffer_add_string(body, results->single_suffix);
    gw_http_add_parameters(request, NULL, body);
    gw_buffer_add_string(body, "\"}");
    gw_begin_link(body, request, &(gw_link){"collection", GW_JSON_TYPE, "", type, NULL});
    gw_add_moment(body, request);
    gw_buffer_add_string(body, "\"}]}\n");
    return GW_OK;
}

static gw_status begin_rows(const gw_schema *schema, const gw_output_options *options, void *ctx,
                            gw_error *err)
{
    gw_results *results = ctx;
    const gw_output_format format = results->options.format;
    results->options = *options;
    results->options.format = format;
    results->options.crs = NULL;
    return gw_results_open(schema, results, err);
}

bool gw_results_add(const gw_feature *feature, void *ctx)
{
    gw_results *results = ctx;
    if (!results->single_suffix) return gw_output_visit(feature, results->output);
    results->answer.count = 1;
    send_single(results, feature, &results->failure);
    return false;
}

static gw_status end_rows(void *ctx, gw_error *err)
{
    const gw_results *results = ctx;
    return results->single_suffix ? gw_error_copy(err, &results->failure)
                                  : gw_output_finish(results->output, err);
}

gw_status gw_results_send(gw_results *results, gw_type *type, gw_view *view, gw_served served,
                          gw_error *err)
{
    gw_http_request *request = results->request;
    if (request->is_on_network) return gw_http_defer(request, err);
    const gw_setting *of = request->question.of;
    const char *zones = of[of[GW_OPTION_ZONES].text ? GW_OPTION_ZONES : GW_OPTION_HOLDERS].text;
    gw_status status = gw_http_refuse_unread(request, err);
    if (status == GW_OK && zones) status = gw_http_type(request, zones, &served.zones, err);
    if (status == GW_OK && of[GW_OPTION_WITH].text)
        status = gw_http_type(request, of[GW_OPTION_WITH].text, &served.with, err);
    if (status != GW_OK) return status;
    gw_question question = request->question;
    question.of[GW_OPTION_CRS].text = results->crs.crs.name;
    question.served = &served;
    served.basis = gw_http_basis(request);
    const gw_receiver receiver = {begin_rows, gw_results_add, end_rows, .ctx = results};
    status = view ? gw_view_ask(view, &question, &receiver, &results->answer, err)
                  : gw_type_ask(type, &question, &receiver, &results->answer, err);
    gw_output_free(results->output);
    if (status != GW_OK || !results->answer.is_count) return status;
    if (results->options.format == GW_OUTPUT_PARQUET)
        return gw_fail(err, GW_ERR_INVALID, "count gives one number, so it takes no f=parquet");
    gw_buffer *body = gw_http_respond(request, 200, GW_JSON_TYPE);
    gw_buffer_printf(body, "{\"count\":%" PRIu64, results->answer.count);
    gw_json_add_basis(body, served.basis);
    gw_buffer_add_string(body, "}\n");
    return GW_OK;
}
