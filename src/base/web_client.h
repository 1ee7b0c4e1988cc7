/* Requests to other people's web servers, through libcurl. */
#ifndef GW_BASE_WEB_CLIENT_H
#define GW_BASE_WEB_CLIENT_H

#include <curl/curl.h>
#include <stdint.h>

typedef struct {
    const char *url;
    int64_t timeout_ms; /* For each request. */
    /* The authorities to trust instead of the system's: a PEM file, or else PEM itself. */
    const char *trust_file, *trust_pem;
} gw_web_options;

/* A client that follows no redirect. NULL if memory has run out. */
CURL *gw_web_client_new(const gw_web_options *options);

#endif
