/* The links of JSON documents. Each starts with gw_http_base_url, and keeps the request's moment.
 */
#ifndef GW_HTTP_LINKS_H
#define GW_HTTP_LINKS_H

#include "http/http.h"

#define GW_OGC_REL "http://www.opengis.net/def/rel/ogc/1.0/"
#define GW_GEOJSON_TYPE "application/geo+json"
#define GW_SCHEMA_TYPE "application/schema+json"
#define GW_OPENAPI_TYPE "application/vnd.oai.openapi+json;version=3.0"

/* Its URL is the server's, then `/collections/COLLECTION` unless that is NULL, then `path`, then
 * `/ID` unless that is NULL. It holds nothing that JSON must escape. */
typedef struct {
    const char *rel, *type, *path;
    const char *collection, *id;
} gw_link;

void gw_add_url(gw_buffer *text, const gw_http_request *request, const gw_link *link);

/* The next object of a list, as far as the end of the URL's path. `"}` ends it. */
void gw_begin_link(gw_buffer *text, const gw_http_request *request, const gw_link *link);

/* The query that chooses the request's moment, with its `?`; or nothing. */
void gw_add_moment(gw_buffer *text, gw_http_request *request);

/* `"links":[...]`, each with the collection given. */
void gw_add_links(gw_http_request *request, const char *collection, const gw_link *links,
                  size_t count);

/* Takes all that the body holds out of it, as the value of a header. */
void gw_move_to_header(gw_http_request *request, const char *name);

#endif
