#include "base/web_client.h"

#include "base/late_library.h"
#include "base/text.h"

#define FUNCTION(name) {"curl_" #name, &gw_curl.name},

gw_curl_functions gw_curl;

static void start_curl(void)
{
    gw_curl.global_init(CURL_GLOBAL_DEFAULT);
}

gw_status gw_curl_load(gw_error *err)
{
    static const gw_late_function functions[] = {GW_CURL_FUNCTIONS(FUNCTION)};
    static gw_late_library library = {GW_CURL_PATH, functions, GW_COUNT_OF(functions),
                                      .start = start_curl};
    return gw_late_library_load(&library, err);
}

static CURLcode set_trust(CURL *client, const gw_web_options *options)
{
    const char *pem = options->trust_pem;
    if (!pem && !options->trust_file) return CURLE_OK;
    /* curl looks in the system's folder of authorities as well as in a file. */
    gw_curl.easy_setopt(client, CURLOPT_CAPATH, NULL);
    if (!pem) return gw_curl.easy_setopt(client, CURLOPT_CAINFO, options->trust_file);
    struct curl_blob blob = {(void *)pem, strlen(pem), CURL_BLOB_COPY};
    return gw_curl.easy_setopt(client, CURLOPT_CAINFO_BLOB, &blob);
}

CURL *gw_web_client_new(const gw_web_options *options)
{
    CURL *client = gw_curl.easy_init();
    if (!client) return NULL;
    gw_curl.easy_setopt(client, CURLOPT_URL, options->url);
    gw_curl.easy_setopt(client, CURLOPT_USERAGENT, "geowake/" GW_VERSION);
    gw_curl.easy_setopt(client, CURLOPT_TIMEOUT_MS, (long)options->timeout_ms);
    gw_curl.easy_setopt(client, CURLOPT_NOSIGNAL, 1L);
    if (set_trust(client, options) == CURLE_OK) return client;
    gw_curl.easy_cleanup(client);
    return NULL;
}
