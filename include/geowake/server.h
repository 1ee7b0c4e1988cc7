/** Publishes a store over HTTP: OGC API Features, streams, tiles and a map. See docs/http.md. */
#ifndef GEOWAKE_SERVER_H
#define GEOWAKE_SERVER_H

#include <geowake/output.h>
#include <geowake/store.h>

/** Opaque. It answers on threads of its own. */
typedef struct gw_server gw_server;

#define GW_DEFAULT_LISTEN "127.0.0.1:8080"

/** Zero is the default for every field; a NULL options pointer means all defaults.
 *  What the fields point at must last until the server is closed. */
typedef struct {
    /** `HOST:PORT`; port 0 takes a free one. Any address but loopback needs `tokens_file`. */
    const char *listen;
    const char *tokens_file;     /**< JSON. NULL: every request may read and write. */
    const char *tls_certificate; /**< PEM files. Give both or neither. */
    const char *tls_key;
    const char *public_url;      /**< Behind a proxy: what links start with. */
    const char *allowed_origins; /**< Other sites whose pages may call, with commas between. */

    size_t max_connections;   /**< 0: 4,096. */
    size_t max_body_bytes;    /**< Of any request but a bulk ingest. 0: 16 MiB. */
    size_t max_ingest_bytes;  /**< 0: 1 GiB. */
    size_t max_page;          /**< Features on one page. 0: 10,000. */
    int64_t query_timeout_ms; /**< 0: 30 s. */
    int64_t idle_timeout_ms;  /**< A client that neither sends nor reads is dropped. 0: 30 s. */

    gw_sink_fn access_log; /**< Takes whole lines, several at a time. NULL: no log. */
    void *access_log_ctx;
    gw_notice_fn notice; /**< Hears of trouble that no client is told of, on any thread. */
    void *notice_ctx;

    const char *tiles_url;           /**< For the map's background: a URL with {z}, {x} and {y}. */
    const char *tiles_credit;        /**< Whom the map names for those tiles. */
    const char *floor_plan;          /**< An image file, for the map's background. */
    const gw_box *floor_plan_bounds; /**< Where its edges lie. */

    const char *const *pipeline_files; /**< Pipelines to run while the server does. */
    size_t pipeline_file_count;

    /** For all requests together. 0: half of what the machine's memory, or the limit of the
     *  process's control group, leaves beside the live views. */
    size_t max_memory_bytes;
    size_t max_temporary_bytes; /**< Of temporary files. 0: half of what is free in TMPDIR. */
} gw_server_options;

/** Returns once the server listens. Its types load in the background, and a request for one that
 *  is loading waits. `store` must outlast the server. To keep within its memory, the server sets
 *  malloc, for the whole process, to give large blocks back to the system once they are freed. */
GW_API gw_status gw_server_open(gw_store *store, const gw_server_options *options,
                                gw_server **server, gw_error *err);

/** `http://127.0.0.1:8080`, with the port that was taken. It lasts until the server is closed. */
GW_API const char *gw_server_address(const gw_server *server);

/** Stops listening, lets running requests finish, ends the streams and frees the server. */
GW_API void gw_server_close(gw_server *server);

/* These pass the sizes of the structs: see GW_API. */
GW_API gw_status gw_server_open_sized(size_t options_size, gw_store *store,
                                      const gw_server_options *options, gw_server **server,
                                      gw_error *err);
#ifndef GW_LIBRARY
#define gw_server_open(...) gw_server_open_sized(sizeof(gw_server_options), __VA_ARGS__)
#endif

#endif
