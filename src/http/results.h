/* The form in which features are sent: `f`, `crs` and `properties`. */
#ifndef GW_HTTP_RESULTS_H
#define GW_HTTP_RESULTS_H

#include "http/search.h"

/* Zero it first. */
typedef struct {
    gw_output_options options;
    gw_http_crs crs;
    gw_output *output; /* It streams to the client. The caller of gw_results_open frees it. */

    /* For gw_results_send. */
    const char *single_suffix; /* Unless NULL, the one row goes to gw_results_send_one. */
    gw_answer answer;
} gw_results;

/* Reads the parameters. Call it before gw_http_query. */
gw_status gw_results_choose(gw_http_request *request, const gw_schema *schema, gw_results *results,
                            gw_error *err);

/* Refuses parameters that nothing has read, opens the output, and sets the response's headers. */
gw_status gw_results_open(gw_http_request *request, const gw_schema *schema, gw_results *results,
                          gw_error *err);

/* Sends the feature as a document of its own. In GeoJSON, its link to itself ends in `suffix`. */
gw_status gw_results_send_one(gw_http_request *request, const gw_results *results,
                              const gw_feature *feature, const char *suffix, gw_error *err);

/* Asks the request's question of the view, or if that is NULL of the type's history, and sends the
 * answer. Call gw_results_choose first. */
gw_status gw_results_send(gw_http_request *request, gw_results *results, gw_type *type,
                          gw_view *view, gw_served served, gw_error *err);

#endif
