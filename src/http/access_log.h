/* The access log. A thread of its own writes it, so that a slow disk or pipe delays no request. */
#ifndef GW_HTTP_ACCESS_LOG_H
#define GW_HTTP_ACCESS_LOG_H

#include "base/buffer.h"
#include "base/clock.h"

#include <geowake/output.h>

typedef struct {
    gw_sink_fn sink; /* NULL: there is no log. */
    void *ctx;
    const gw_notifier *notifier;
    gw_background writer;
    _Atomic uint64_t dropped; /* Lines that came while the sink was too far behind. */

    pthread_mutex_t mutex; /* Guards the lines. */
    gw_buffer lines;
} gw_access_log;

/* `path` is as it was sent. The query is left out, as users put secrets there. */
typedef struct {
    const char *client, *user, *method, *path;
    int code;
    uint64_t bytes;
    int64_t duration_us;
} gw_access;

bool gw_access_log_open(gw_access_log *log, gw_sink_fn sink, void *ctx,
                        const gw_notifier *notifier);
void gw_access_log_add(gw_access_log *log, const gw_access *access);

/* Writes what is left. */
void gw_access_log_close(gw_access_log *log);

#endif
