#include "base/web_client.h"

#include <pthread.h>
#include <string.h>

static void start_curl(void)
{
    curl_global_init(CURL_GLOBAL_DEFAULT);
}

static CURLcode set_trust(CURL *client, const gw_web_options *options)
{
    const char *pem = options->trust_pem;
    if (!pem && !options->trust_file) return CURLE_OK;
    /* curl looks in the system's folder of authorities as well as in a file. */
    curl_easy_setopt(client, CURLOPT_CAPATH, NULL);
    if (!pem) return curl_easy_setopt(client, CURLOPT_CAINFO, options->trust_file);
    struct curl_blob blob = {(void *)pem, strlen(pem), CURL_BLOB_COPY};
    return curl_easy_setopt(client, CURLOPT_CAINFO_BLOB, &blob);
}

CURL *gw_web_client_new(const gw_web_options *options)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_curl);
    CURL *client = curl_easy_init();
    if (!client) return NULL;
    curl_easy_setopt(client, CURLOPT_URL, options->url);
    curl_easy_setopt(client, CURLOPT_USERAGENT, "geowake/" GW_VERSION);
    curl_easy_setopt(client, CURLOPT_TIMEOUT_MS, (long)options->timeout_ms);
    curl_easy_setopt(client, CURLOPT_NOSIGNAL, 1L);
    if (set_trust(client, options) == CURLE_OK) return client;
    curl_easy_cleanup(client);
    return NULL;
}
