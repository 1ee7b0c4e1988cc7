#include "allocation/trial.h"

#include <geowake/server.h>

#include <curl/curl.h>

static gw_server *server;

static gw_status ask(const char *method, const char *path, const char *body, FILE *answer)
{
    char url[256];
    snprintf(url, sizeof url, "%s/collections/%s", gw_server_address(server), path);
    CURL *curl = curl_easy_init();
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_PROXY, "");
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT, 120L);
    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, method);
    if (body) curl_easy_setopt(curl, CURLOPT_POSTFIELDS, body);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, answer);
    const CURLcode result = curl_easy_perform(curl);
    long code = 0;
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &code);
    curl_easy_cleanup(curl);
    if (result == CURLE_OK && code / 100 == 2) return GW_OK;
    /* A server with no memory for its answer can only hang up. */
    const bool is_own_fault = result == CURLE_OK ? code >= 500 : result != CURLE_OPERATION_TIMEDOUT;
    return gw_fail(&failure, GW_ERR_NOMEM, "%s %s gave %ld, curl %d%s", method, path, code, result,
                   is_own_fault ? ": out of memory" : "");
}

static gw_status open_server(gw_store *store)
{
    return gw_server_open(store, &(gw_server_options){.listen = "127.0.0.1:0"}, &server, &failure);
}

/* A type that has failed to load is tried again only after a pause, so both are loaded first. */
static void start_server(gw_store *store)
{
    FILE *nowhere = fopen("/dev/null", "w");
    ASSERT_OK(open_server(store));
    ASSERT_OK(ask("GET", "ships/items", NULL, nowhere));
    ASSERT_OK(ask("GET", "ports/items", NULL, nowhere));
    fclose(nowhere);
}

static void stop_server(void)
{
    gw_server_close(server);
    server = NULL;
}

static gw_status open_and_close(gw_store *store, FILE *answer)
{
    TRY(open_server(store));
    fprintf(answer, "%.16s\n", gw_server_address(server));
    stop_server();
    return GW_OK;
}

Test(server, opens_and_closes)
{
    make_fleet(false);
    run_trials((trial){.work = open_and_close});
}

static gw_status read_ships(gw_store *store, FILE *answer)
{
    (void)store;
    TRY(ask("GET", "ships/items?f=csv&sortby=fid&filter=sog%3E9&bbox=0,0,9,9", NULL, answer));
    TRY(ask("GET", "ships/items?f=geojsonl&sortby=fid&at=1970-01-01T00:03:00Z", NULL, answer));
    TRY(ask("GET", "ships/fence?f=csv&silences=true&to=1970-01-02", NULL, answer));
    return ask("GET", "ships/items/s03/history?f=csv", NULL, answer);
}

Test(server, reads)
{
    make_fleet(false);
    run_trials((trial){.prepare = start_server,
                       .work = read_ships,
                       .clean_up = stop_server,
                       .recovers_later = true});
}

static void serve_no_ports(gw_store *store)
{
    clear_type(store, "ports");
    start_server(store);
}

static gw_status write_port(gw_store *store, FILE *answer)
{
    (void)store;
    TRY(ask("PUT", "ports/items/q",
            "{\"type\": \"Feature\", \"properties\": {}, \"geometry\": {\"type\": \"Polygon\", "
            "\"coordinates\": [[[0, 0], [1, 0], [1, 1], [0, 0]]]}}",
            answer));
    return ask("GET", "ports/items?f=csv", NULL, answer);
}

Test(server, writes)
{
    make_fleet(false);
    run_trials((trial){.prepare = serve_no_ports,
                       .work = write_port,
                       .clean_up = stop_server,
                       .recovers_later = true});
}
