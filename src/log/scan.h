/* Reading a stretch of a topic once. */
#ifndef GW_LOG_SCAN_H
#define GW_LOG_SCAN_H

#include "log/log.h"

typedef struct {
    const char *topic;
    gw_positions from;  /* As for a consumer. It moves on with what is read. */
    gw_positions until; /* No further than the topic's ends. `visit` may lower it. */
    int64_t timeout_ms; /* The longest wait without progress. */
    /* May also be given records beyond `until`. Compaction shows as GW_RECORD_SKIP. */
    gw_status (*visit)(const gw_record *records, size_t count, void *ctx, gw_error *err);
    void *ctx;
} gw_scan;

/* Sets the scan to read that span of a partition. It reads none that was not set. */
void gw_scan_include(gw_scan *scan, int partition, int64_t from, int64_t until);

gw_status gw_scan_run(gw_scan *scan, gw_log *log, gw_error *err);

#endif
