/* The pipelines that a server hosts. */
#ifndef GW_HTTP_PIPELINES_H
#define GW_HTTP_PIPELINES_H

#include "http/http.h"
#include "pipeline/objects/view.h"

typedef struct {
    gw_pipelines pipelines;
    gw_object_view *views;
    size_t view_count;
} gw_hosted;

gw_http_handler gw_http_list_object_views, gw_http_show_object_view;

#endif
