/* Loading a file that is sent as a request's body. */
#include "base/files.h"
#include "http/features/links.h"
#include "http/parts.h"
#include "http/search.h"

#include <geowake/ingest.h>

#include <inttypes.h>

typedef struct {
    gw_http_request *request;
    gw_buffer notices;
} upload;

static gw_status read_upload(void *buffer, size_t capacity, int timeout_ms, size_t *size,
                             bool *ended, void *ctx, gw_error *err)
{
    (void)timeout_ms;
    gw_http_request *request = ctx;
    FILE *file = request->upload_file;
    gw_http_pace(request);
    *size = fread(buffer, 1, capacity, file);
    *ended = feof(file);
    return ferror(file) ? gw_fail_errno(err, "read", "a temporary file") : GW_OK;
}

static void keep_notice(const char *message, void *ctx)
{
    upload *u = ctx;
    gw_json_add_message(&u->notices, u->notices.size ? "," : "", message);
}

static void send_mapping(const char *json, void *ctx)
{
    const upload *u = ctx;
    gw_buffer_printf(gw_http_respond(u->request, 200, GW_JSON_TYPE), "%s\n", json);
}

static bool goes_on(const gw_ingest_progress *progress, void *ctx)
{
    (void)progress;
    return !gw_http_is_abandoned(((upload *)ctx)->request);
}

static gw_status read_flag(gw_http_request *request, const char *name, bool *flag, gw_error *err)
{
    const char *value = gw_http_parameter(request, name);
    *flag = value != NULL;
    return !value || strcmp(value, "true") == 0
               ? GW_OK
               : gw_fail(err, GW_ERR_INVALID, "%s: expected true, or no such parameter", name);
}

static gw_status read_options(gw_http_request *request, gw_ingest_options *o, gw_error *err)
{
    const struct {
        const char *name, **value;
    } texts[] = {{"id", &o->id},
                 {"fixed-id", &o->fixed_id},
                 {"time", &o->time},
                 {"time-of-day", &o->time_of_day},
                 {"time-format", &o->time_format},
                 {"time-zone", &o->time_zone},
                 {"century", &o->century},
                 {"lon", &o->lon},
                 {"lat", &o->lat},
                 {"geometry", &o->geometry},
                 {"axis-order", &o->axis_order},
                 {"columns", &o->columns},
                 {"crs", &o->crs},
                 {"encoding", &o->encoding},
                 {"label", &o->label},
                 {"type-crs", &o->type.crs}};
    for (size_t i = 0; i < GW_COUNT_OF(texts); i++)
        *texts[i].value = gw_http_parameter(request, texts[i].name);
    if ((o->geometry && (o->lon || o->lat)) || (o->id && o->fixed_id))
        return gw_fail(err, GW_ERR_INVALID, "give %s, but not both",
                       o->id && o->fixed_id ? "id or fixed-id" : "geometry, or lon and lat");
    int64_t partitions = 0;
    gw_type *type = NULL;
    gw_status status = gw_http_open_type(request, o->type.name, &type, err);
    if (status == GW_OK || status == GW_ERR_NOT_FOUND)
        status = gw_http_check_writable(request, type, err);
    if (status == GW_OK) status = gw_http_duration(request, "expire", &o->type.expiry_ms, err);
    if (status == GW_OK)
        status = gw_http_duration(request, "retention", &o->type.retention_ms, err);
    if (status == GW_OK)
        status = gw_http_integer(request, "partitions", 1, GW_MAX_PARTITIONS, &partitions, err);
    bool prints = false;
    if (status == GW_OK) status = read_flag(request, "print-mapping", &prints, err);
    if (status == GW_OK) status = read_flag(request, "forecasts", &o->forecasts, err);
    if (prints) o->print_mapping = send_mapping;
    o->type.partitions = (int)partitions;
    o->only_features = !gw_http_may(request, GW_HTTP_MANAGE, o->type.name);
    return status == GW_OK ? gw_http_refuse_unread(request, err) : status;
}

static void add_reason(gw_buffer *body, const gw_reject_count *reason)
{
    gw_json_separate(body);
    gw_json_add_message(body, "{\"reason\":", reason->reason);
    gw_json_add_message(body, ",\"example\":", reason->first_detail);
    gw_buffer_printf(body, ",\"count\":%" PRIu64 ",\"lines\":[", reason->count);
    for (size_t i = 0; i < reason->count && i < GW_REJECT_PLACES; i++)
        gw_buffer_printf(body, "%s%" PRIu64, i ? "," : "", reason->first[i].line);
    gw_buffer_add_string(body, "]}");
}

/* Rejected rows are a failure, as they are for the command: nobody may miss that they are lost. */
static void send_report(const upload *u, const gw_ingest_report *report)
{
    gw_buffer *body = gw_http_respond(u->request, 200, GW_JSON_TYPE);
    char detail[128];
    snprintf(detail, sizeof detail,
             "%" PRIu64 " of the rows could not be used; %" PRIu64 " were written",
             report->rejected, report->written);
    if (report->rejected) gw_http_begin_problem(u->request, 422, detail);
    gw_buffer_add_char(body, report->rejected ? ',' : '{');
    gw_buffer_printf(body,
                     "\"rows\":%" PRIu64 ",\"written\":%" PRIu64 ",\"skipped\":%" PRIu64
                     ",\"rejected\":%" PRIu64 ",\"reasons\":[",
                     report->rows, report->written, report->skipped, report->rejected);
    for (size_t i = 0; i < report->reason_count; i++)
        add_reason(body, &report->reasons[i]);
    gw_buffer_add_string(body, "],\"notices\":[");
    gw_buffer_add(body, u->notices.data, u->notices.size);
    gw_buffer_add_string(body, "]}\n");
    body->failed |= u->notices.failed;
}

static gw_status post_file(gw_http_request *request, gw_error *err)
{
    upload u = {.request = request};
    gw_ingest_options options = {.type.name = gw_http_path_value(request, "type"),
                                 .whole = true,
                                 .notice = keep_notice,
                                 .progress = goes_on,
                                 .ctx = &u};
    gw_status status = read_options(request, &options, err);
    if (status != GW_OK) return status;
    if (!request->upload_file)
        return gw_fail(err, GW_ERR_INVALID, "the body is empty: send the file as the body");
    const char *content_type = gw_http_header(request, "Content-Type");
    if (content_type && strstr(content_type, "multipart/"))
        return gw_http_fail(request, 415, err, "send the file itself as the body, not in a form");
    if (fseek(request->upload_file, 0, SEEK_SET) != 0)
        return gw_fail_errno(err, "read", "a temporary file");

    gw_ingest_report report;
    status = gw_ingest(gw_http_store(request), &(gw_ingest_input){"body", read_upload, request}, 1,
                       &options, &report, err);
    if (report.written) gw_http_await_writes(request);
    if (status == GW_OK && report.stopped)
        status = gw_fail(err, GW_ERR_UNAVAILABLE, "the server stopped after %" PRIu64 " rows",
                         report.written);
    if (status == GW_OK && !options.print_mapping) send_report(&u, &report);
    gw_buffer_free(&u.notices);
    return status;
}

const gw_http_module gw_http_ingest_routes = {
    .routes = (const gw_http_route[]){
        {"POST", "/collections/{type}/ingest", post_file, GW_HTTP_WRITE, .takes_file = true}, {0}}};
