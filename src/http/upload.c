/* The body of a request, which is kept in memory or in a temporary file within its share. */
#include "base/files.h"
#include "http/parts.h"

#include <inttypes.h>

enum {
    COPIES_OF_BODY = 4, /* As text, as values, as a record, and in the writer's batch. */
    LEAST_FOR_INGEST = 1 << 20,
    MOST_FOR_INGEST = 20 << 20 /* It is read in pieces, and its writer's backlog is bounded. */
};

static gw_limit limit_of(const gw_http_request *request)
{
    return request->route->takes_file ? GW_LIMIT_FILE_BYTES : GW_LIMIT_BODY_BYTES;
}

gw_status gw_http_check_upload(gw_http_request *request, int64_t size, gw_error *err)
{
    const gw_server_options *settings = &request->server->settings;
    uint64_t most =
        request->route->takes_file ? settings->max_ingest_bytes : settings->max_body_bytes;
    const uint64_t room = (uint64_t)gw_share_most(request->share, limit_of(request));
    const char *cause = room < most ? ", since the server has room for no more" : "";
    if (room < most) most = room;
    if ((uint64_t)size <= most) return GW_OK;
    return gw_http_fail(request, 413, err, "a body here may have at most %" PRIu64 " bytes%s", most,
                        cause);
}

/* The body of a safe request means nothing, and may come from someone without a token. */
bool gw_http_take_upload_room(gw_http_request *request, int64_t size)
{
    if (size <= request->upload_room || gw_http_is_safe(request)) return true;
    if (!gw_share_take(request->share, limit_of(request), size - request->upload_room))
        return false;
    request->upload_room = size;
    return true;
}

gw_status gw_http_await_upload_room(gw_http_request *request, gw_error *err)
{
    const gw_status status =
        gw_work_take(&request->work, limit_of(request), request->declared_size, err);
    if (status == GW_OK) request->upload_room = request->declared_size;
    return status;
}

gw_status gw_http_keep_upload(gw_http_request *request, gw_text piece, gw_error *err)
{
    const int64_t size = (int64_t)request->upload_size;
    gw_status status =
        size > request->upload_room ? gw_http_check_upload(request, size, err) : GW_OK;
    if (status != GW_OK || gw_http_is_safe(request)) return status;
    /* Bodies of no declared size cannot wait: each might hold what the others need to go on. */
    if (!gw_http_take_upload_room(request, size))
        return gw_share_refuse(request->share, limit_of(request), err);
    if (!request->route->takes_file) {
        gw_buffer_add(&request->upload, piece.data, piece.size);
        return gw_buffer_status(&request->upload, err);
    }
    if (!request->upload_file) status = gw_scratch_file(&request->upload_file, err);
    return status == GW_OK ? gw_file_sink(piece, request->upload_file, err) : status;
}

int64_t gw_http_upload_cost(const gw_http_request *request)
{
    if (request->route->takes_file) {
        const int64_t cost =
            LEAST_FOR_INGEST + (COPIES_OF_BODY + 1) * (int64_t)request->upload_size;
        return cost < MOST_FOR_INGEST ? cost : MOST_FOR_INGEST;
    }
    size_t values = 0;
    for (size_t i = 0; i < request->upload.size; i++) {
        const uint8_t c = request->upload.data[i];
        values += c == ',' || c == '[' || c == '{';
    }
    return (int64_t)(COPIES_OF_BODY * request->upload.size + values * sizeof(gw_json));
}

void gw_http_drop_upload(gw_http_request *request)
{
    if (request->upload_file) fclose(request->upload_file);
    request->upload_file = NULL;
    gw_buffer_free(&request->upload);
    gw_share_recount(request->share, limit_of(request), &request->upload_room, 0);
}
