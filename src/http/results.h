/* The form in which features are sent: `f`, `crs` and `properties`. */
#ifndef GW_HTTP_RESULTS_H
#define GW_HTTP_RESULTS_H

#include "http/search.h"

/* Set the request, and leave the rest zero. */
typedef struct {
    gw_http_request *request;
    gw_output_options options;
    gw_http_crs crs;
    gw_output *output; /* It streams to the client. The caller of gw_results_open frees it. */

    /* Unless NULL, there is one row, sent as a document of its own. In GeoJSON, its link to itself
     * ends in this. */
    const char *single_suffix;
    gw_error failure; /* To send that. */
    gw_answer answer;
} gw_results;

/* Reads the parameters. Call it before gw_http_query. */
gw_status gw_results_choose(const gw_schema *schema, gw_results *results, gw_error *err);

/* Refuses parameters that nothing has read, opens the output, and sets the response's headers. */
gw_status gw_results_open(const gw_schema *schema, gw_results *results, gw_error *err);

/* A gw_feature_fn for open results. */
bool gw_results_add(const gw_feature *feature, void *ctx);

/* Asks the request's question of the view, or if that is NULL of the type's history, and sends the
 * answer. Call gw_results_choose first. */
gw_status gw_results_send(gw_results *results, gw_type *type, gw_view *view, gw_served served,
                          gw_error *err);

#endif
