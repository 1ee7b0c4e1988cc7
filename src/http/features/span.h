/* The parameters that choose versions of the path's {type}. */
#ifndef GW_HTTP_SPAN_H
#define GW_HTTP_SPAN_H

#include "http/results.h"

#include <geowake/history.h>

typedef struct {
    gw_type *type;
    gw_history_query query;
} gw_http_span;

/* Calls gw_results_choose too. Zero `span` first. */
gw_status gw_http_read_span(gw_http_request *request, gw_http_span *span, gw_results *results,
                            gw_error *err);

#endif
