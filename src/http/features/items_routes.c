/* Reading features: pages, whole exports and single ones. */
#include "base/hash.h"
#include "base/number.h"
#include "http/features/links.h"
#include "http/features/listing.h"

#include <inttypes.h>

uint64_t gw_listing_key(const gw_listing *listing)
{
    gw_type *type = NULL;
    gw_http_type(listing->request, NULL, &type, NULL);
    const uint64_t parts[] = {(uint64_t)listing->serial, (uintptr_t)type,
                              (uintptr_t)listing->request->share};
    return gw_http_hash_parameters(listing->request, "cursor",
                                   gw_hash(parts, sizeof parts, listing->paging->seed));
}

/* `SERIAL_NOW_MATCHED_NUMBER_ID` */
static gw_status read_cursor(gw_listing *listing, const char *text, gw_error *err)
{
    int64_t *const fields[] = {&listing->serial, &listing->now_ms, &listing->matched,
                               &listing->number};
    bool is_whole = true;
    for (size_t i = 0; is_whole && i < GW_COUNT_OF(fields); i++) {
        const size_t size = strcspn(text, "_");
        is_whole = text[size] && gw_integer_parse((gw_text){text, size}, fields[i]);
        text += size + is_whole;
    }
    listing->last_id = text;
    if (is_whole && listing->number > 0 && listing->number < UINT32_MAX && listing->now_ms > 0 &&
        listing->now_ms <= GW_TIME_MAX)
        return GW_OK;
    return gw_fail(err, GW_ERR_INVALID, "the cursor is not one that a next link gave");
}

static void add_page_link(const gw_listing *listing, const char *rel, const char *without)
{
    gw_http_request *request = listing->request;
    gw_buffer *body = &request->body;
    gw_begin_link(
        body, request,
        &(gw_link){rel, GW_GEOJSON_TYPE, "/items", gw_http_path_value(request, "type"), NULL});
    const bool has_query = gw_http_add_parameters(request, without, body);
    if (without) {
        gw_buffer_printf(body, "%ccursor=%" PRId64 "_%" PRId64 "_%" PRId64 "_%" PRId64 "_",
                         has_query ? '&' : '?', listing->serial, listing->now_ms, listing->matched,
                         listing->number + 1);
        if (!gw_listing_is_ranked(listing)) gw_buffer_add_url_part(body, listing->last_id);
    }
    gw_buffer_add_string(body, "\"}");
}

static gw_status send_page(gw_listing *listing, gw_error *err)
{
    gw_buffer *body = &listing->request->body;
    gw_buffer_add_string(body, "{\"type\":\"FeatureCollection\",\"features\":[");
    const gw_status status =
        listing->number ? gw_listing_add_later(listing, err) : gw_listing_add_first(listing, err);
    if (status != GW_OK) return status;
    gw_buffer_add_string(body, "\n],\"numberReturned\":");
    gw_buffer_add_integer(body, (int64_t)listing->count);
    if (listing->matched >= 0) {
        gw_buffer_add_string(body, ",\"numberMatched\":");
        gw_buffer_add_integer(body, listing->matched);
    }
    gw_json_add_basis(body, gw_http_basis(listing->request));
    gw_buffer_add_string(body, ",\"links\":[");
    add_page_link(listing, "self", NULL);
    if (listing->has_more) add_page_link(listing, "next", "cursor");
    gw_buffer_add_string(body, "]}\n");
    return GW_OK;
}

static gw_status get_items(gw_http_request *request, gw_error *err)
{
    gw_listing listing = {.request = request, .paging = request->state, .matched = -1};
    const char *cursor = gw_http_parameter(request, "cursor");
    gw_status status = cursor ? read_cursor(&listing, cursor, err) : GW_OK;
    if (status != GW_OK) return status;
    listing.now_ms = gw_http_pin_now(request, listing.now_ms);
    status = gw_http_view(request, NULL, GW_HTTP_WHOLE, &listing.view, err);
    if (status != GW_OK) return status;
    const gw_schema *schema = gw_view_schema(listing.view);
    gw_results results = {.request = request};
    status = gw_results_choose(schema, &results, err);
    request->takes_null = true;
    if (status == GW_OK) status = gw_http_query(request, schema, &listing.query, err);
    if (status != GW_OK) return status;
    /* The other formats have no place for a link. */
    if (results.options.format != GW_OUTPUT_GEOJSON ||
        request->question.of[GW_OPTION_COUNT].integer ||
        gw_question_has_overlay(&request->question))
        return listing.number ? gw_fail(err, GW_ERR_INVALID, "only f=json has pages")
                              : gw_results_send(&results, NULL, listing.view,
                                                (gw_served){.query = listing.query}, err);

    const size_t most = request->server->settings.max_page;
    listing.limit = listing.query.limit ? listing.query.limit : GW_DEFAULT_PAGE;
    if (listing.limit > most) listing.limit = most;
    listing.query.limit = 0;
    results.options.with_distance = listing.query.near != NULL;
    status = gw_results_open(schema, &results, err);
    listing.output = results.output;
    if (status == GW_OK) status = send_page(&listing, err);
    gw_output_free(results.output);
    return status;
}

static gw_status get_item(gw_http_request *request, gw_error *err)
{
    gw_view *view;
    gw_status status = gw_http_view(request, NULL, GW_HTTP_WHOLE, &view, err);
    if (status != GW_OK) return status;
    const gw_schema *schema = gw_view_schema(view);
    gw_results results = {request, .single_suffix = ""};
    gw_query query;
    status = gw_results_choose(schema, &results, err);
    request->takes_null = true;
    if (status == GW_OK) status = gw_http_query(request, schema, &query, err);
    query.id = gw_http_path_value(request, "id");
    if (status == GW_OK) status = gw_results_open(schema, &results, err);
    if (status == GW_OK) status = gw_view_query(view, &query, gw_results_add, &results, err);
    gw_output_free(results.output);
    if (status == GW_OK) status = gw_error_copy(err, &results.failure);
    if (status != GW_OK || results.answer.count) return status;
    return gw_fail(err, GW_ERR_NOT_FOUND, "%s has no feature '%.200s'", schema->name, query.id);
}

const gw_http_module gw_http_items_routes = {
    .routes =
        (const gw_http_route[]){
            {"GET", "/collections/{type}/items", get_items, .is_quick = true,
             .topics = GW_TOPIC_MOMENT | GW_HTTP_CHOICE | GW_HTTP_FORM | GW_TOPIC_SORT |
                       GW_TOPIC_INTERPOLATE | GW_TOPIC_LEGS | GW_TOPIC_HOLDERS | GW_TOPIC_LIMIT |
                       GW_TOPIC_COUNT},
            {"GET", "/collections/{type}/items/{id}", get_item, .is_quick = true,
             .topics = GW_TOPIC_MOMENT | (GW_HTTP_CHOICE & ~GW_TOPIC_IDS) | GW_HTTP_FORM},
            {0}},
    .state_size = sizeof(gw_paging),
    .open = gw_paging_open,
    .close = gw_paging_close,
    .tend = gw_paging_expire};
