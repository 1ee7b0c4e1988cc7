/* Telling the caller how far the ingest is, and holding it to a pace. */
#include "ingest/loader.h"

#include "base/clock.h"

enum { PROGRESS_INTERVAL_MS = 100 };

gw_status gw_tell_progress(gw_loader *loader, gw_error *err)
{
    const gw_ingest_options *options = loader->options;
    const int64_t now_ms = gw_monotonic_ms();
    if (!options->progress || now_ms < loader->next_progress_ms) return GW_OK;
    loader->next_progress_ms = now_ms + PROGRESS_INTERVAL_MS;
    loader->report->stopped = !options->progress(&loader->progress, options->ctx);
    return loader->report->stopped ? gw_fail(err, GW_ERR_UNAVAILABLE, "stopped") : GW_OK;
}

gw_status gw_keep_pace(gw_loader *loader, int64_t time_ms, gw_error *err)
{
    if (!loader->pace_started) {
        loader->pace_started = true;
        loader->pace_clock_ms = gw_monotonic_ms();
        loader->pace_time_ms = time_ms;
    }
    const double due_ms = (double)(time_ms - loader->pace_time_ms) / loader->options->speed;
    for (;;) {
        const double wait_ms = due_ms - (double)(gw_monotonic_ms() - loader->pace_clock_ms);
        const gw_status status = gw_tell_progress(loader, err);
        if (status != GW_OK || wait_ms <= 0) return status;
        gw_sleep_us(wait_ms < PROGRESS_INTERVAL_MS ? (int64_t)(wait_ms * 1000) + 1
                                                   : PROGRESS_INTERVAL_MS * 1000);
    }
}
