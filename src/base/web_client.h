/* Requests to other people's web servers, through libcurl. */
#ifndef GW_BASE_WEB_CLIENT_H
#define GW_BASE_WEB_CLIENT_H

#include <geowake/error.h>

#include <curl/curl.h>
#include <stdint.h>

// clang-format off
#define GW_CURL_FUNCTIONS(X) \
    X(easy_cleanup) X(easy_escape) X(easy_getinfo) X(easy_init) X(easy_perform) X(easy_setopt) \
    X(easy_strerror) X(free) X(global_init) X(slist_append) X(slist_free_all) X(url) \
    X(url_cleanup) X(url_get) X(url_set)
// clang-format on
#define GW_CURL_POINTER(name) __typeof__(curl_##name) *(name);

typedef struct {
    GW_CURL_FUNCTIONS(GW_CURL_POINTER)
} gw_curl_functions;

/* These, and gw_web_client_new, can be called once libcurl has been loaded. */
extern gw_curl_functions gw_curl;
gw_status gw_curl_load(gw_error *err);

typedef struct {
    const char *url;
    int64_t timeout_ms; /* For each request. */
    /* The authorities to trust instead of the system's: a PEM file, or else PEM itself. */
    const char *trust_file, *trust_pem;
} gw_web_options;

/* A client that follows no redirect. NULL if memory has run out. */
CURL *gw_web_client_new(const gw_web_options *options);

#endif
