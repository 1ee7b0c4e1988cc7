#include "http/map/map_answer.h"

#include "base/hash.h"
#include "base/json.h"
#include "base/number.h"

#include <inttypes.h>

gw_status gw_map_if_changed(gw_http_request *request, gw_map_handler *handle, gw_error *err)
{
    gw_view *live = NULL;
    const char *held = gw_http_parameter(request, "held");
    const gw_status status = gw_http_unqueried_view(request, &live, err);
    if (status != GW_OK) return status;
    const gw_schema *schema = gw_view_schema(live);
    const gw_view_info info = gw_view_describe(live);
    /* Features expire, and events pass the retention, with no record to tell of it. */
    const int64_t parts[] = {(int64_t)info.records, info.log_time_ms, schema->revision,
                             schema->of_events ? (int64_t)gw_view_size(live) : 0,
                             schema->expiry_ms ? gw_now_ms() / 1000 : 0};
    char revision[17];
    snprintf(revision, sizeof revision, "%" PRIx64, gw_hash(parts, sizeof parts, (uintptr_t)live));
    gw_http_add_header(request, "Map-Revision", revision);
    if (!held || strcmp(held, revision) != 0) return handle(request, live, err);
    gw_http_respond(request, 204, NULL);
    return GW_OK;
}

void gw_map_add_member(gw_buffer *json, const char *name, const char *text)
{
    gw_buffer_printf(json, "\"%s\":", name);
    gw_json_add_string(json, gw_text_of(text ? text : ""));
    gw_buffer_add_char(json, ',');
}

void gw_map_add_numbers(gw_buffer *json, const double *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        gw_buffer_add_char(json, i ? ',' : '[');
        gw_buffer_add_double(json, numbers[i]);
    }
    gw_buffer_add_char(json, ']');
}
