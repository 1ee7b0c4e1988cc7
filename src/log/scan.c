#include "log/scan.h"

#include "base/clock.h"

enum { POLL_MS = 100 };

void gw_scan_include(gw_scan *scan, int partition, int64_t from, int64_t until)
{
    for (; scan->from.count <= partition; scan->from.count++)
        scan->from.of[scan->from.count].offset = scan->until.of[scan->from.count].offset =
            GW_NOT_READ;
    scan->until.count = scan->from.count;
    scan->from.of[partition] = (gw_position){.offset = from};
    scan->until.of[partition].offset = until;
}

gw_status gw_scan_run(gw_scan *scan, gw_log *log, gw_error *err)
{
    if (gw_positions_reached(&scan->from, &scan->until)) return GW_OK;
    gw_consumer *consumer = NULL;
    gw_status status = log->open_consumer(log, scan->topic, &scan->from, &consumer, err);
    if (status != GW_OK) return status;
    consumer->ignores_compaction = true;
    int64_t deadline_ms = gw_monotonic_ms() + scan->timeout_ms;
    for (int64_t left;
         status == GW_OK && (left = gw_positions_short_of(&scan->from, &scan->until)) > 0;) {
        const gw_record *records = NULL;
        size_t count = 0;
        status = consumer->poll(consumer, POLL_MS, &records, &count, err);
        if (status == GW_OK && count > 0) status = scan->visit(records, count, scan->ctx, err);
        for (size_t i = 0; status == GW_OK && i < count; i++)
            gw_positions_pass(&scan->from, &records[i]);
        if (gw_positions_short_of(&scan->from, &scan->until) < left)
            deadline_ms = gw_monotonic_ms() + scan->timeout_ms;
        if (status == GW_OK && gw_ms_until(deadline_ms) == 0)
            status = gw_fail(err, GW_ERR_UNAVAILABLE, "timed out reading %s", scan->topic);
    }
    consumer->close(consumer);
    return status;
}
