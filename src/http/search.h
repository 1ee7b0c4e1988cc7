/* What the OGC API's routes share with the parsing of queries. */
#ifndef GW_HTTP_SEARCH_H
#define GW_HTTP_SEARCH_H

#include "http/http.h"

#define GW_EPSG_URI "http://www.opengis.net/def/crs/EPSG/0/"
#define GW_CRS84 "http://www.opengis.net/def/crs/OGC/1.3/CRS84"

/* A CRS as a client names it. An OGC URI or URN has the official order of axes; any other name has
 * x first. */
typedef struct {
    gw_crs crs;
    bool is_north_first, has_official_axes;
} gw_http_crs;

/* `name` is the parameter's, for a message. `text` NULL: WGS 84, or `local` for such a type. */
gw_status gw_http_parse_crs(gw_http_request *request, const char *name, const char *text,
                            const gw_schema *schema, gw_http_crs *crs, gw_error *err);

/* The URI that means just that. */
void gw_buffer_add_crs_uri(gw_buffer *buffer, const gw_http_crs *crs);

/* The attribute that `datetime` tests: the event time, or else the first time. -1 if none. */
int gw_http_time_index(const gw_schema *schema);

/* Whether ATTRIBUTE=VALUE can test it. */
bool gw_http_is_plain(const gw_attribute *attribute);

/* The members of the JSON Schema of a value that is no list, map or geometry. */
void gw_add_json_schema_of(gw_buffer *text, gw_kind kind);

/* Parses `filter` into the request, once. */
gw_status gw_http_parse_filter(gw_http_request *request, gw_error *err);

/* What relative times count from: `now_ms`; or if that is 0, the time of the first call. */
int64_t gw_http_pin_now(gw_http_request *request, int64_t now_ms);

/* Makes the query, which gw_http_query filled in, match only ids that sort after `id`. */
gw_status gw_http_query_after(gw_http_request *request, const char *id, gw_query *query,
                              gw_error *err);

/* The request's filter, made if need be: it holds the time limit, which any history needs. */
gw_status gw_http_timed_filter(gw_http_request *request, gw_filter **filter, gw_error *err);

/* Of every parameter but the one called `without`, in any order. */
uint64_t gw_http_hash_parameters(const gw_http_request *request, const char *without,
                                 uint64_t seed);

bool gw_http_names_moment(gw_http_request *request);

/* Fails if `type`, which may be NULL, is a layer, or if the request names a moment or a
 * condition. */
gw_status gw_http_check_writable(gw_http_request *request, gw_type *type, gw_error *err);

/* Waits until every token sees all that has been written to the path's {type}. */
void gw_http_await_writes(gw_http_request *request);

/* Whether the path's {type} now shows that feature to the request's authorizations. It checks no
 * permission. */
gw_status gw_http_sees(gw_http_request *request, const char *id, bool *is_seen, gw_error *err);

/* As gw_http_type, but reads the catalog and checks no permission. */
gw_status gw_http_open_type(gw_http_request *request, const char *name, gw_type **type,
                            gw_error *err);

/* Reads the catalog, if it answers soon. */
void gw_http_refresh_types(gw_http_request *request);

/* Lets go of the request's views before it ends. */
void gw_http_release_views(gw_http_request *request);

#endif
