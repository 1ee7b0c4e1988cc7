#include "loadtest/follower.h"

#include "common/report.h"
#include "loadtest/client.h"
#include "loadtest/timing.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/socket.h>

enum { PAUSE_MS = 10, PATIENCE_MS = 30000 };

static const char *text_after(const char *line, const char *words)
{
    const char *found = strstr(line, words);
    return found ? found + strlen(words) : NULL;
}

static bool is_event(const follower *f, const char *name)
{
    return strcmp(f->event, name) == 0;
}

static gw_status take_data(follower *f, const char *data, gw_error *err)
{
    f->lines++;
    if (is_event(f, "snapshot")) {
        f->is_ready = false;
        f->snapshots++;
        for (uint64_t i = 0; i < f->fleet->count; i++)
            f->versions[i] = 0;
        return GW_OK;
    }
    if (is_event(f, "ready")) {
        f->is_ready = true;
        return GW_OK;
    }
    if (is_event(f, "basis")) return GW_OK; /* A busy server may be stale for a while. */
    const char *id = text_after(data, "\"id\":\""), *step = text_after(data, "\"step\":");
    const uint64_t index = id ? strtoull(id, NULL, 10) : UINT64_MAX;
    if (index >= f->fleet->count || (!step && !is_event(f, "remove")))
        return fail(err, GW_ERR_CORRUPT, "a stream sent the event %s: %.100s", f->event, data);
    f->changes += is_event(f, "change");
    f->versions[index] = step ? strtoull(step, NULL, 10) + 1 : 0;
    return GW_OK;
}

static gw_status read_line(void *ctx, gw_error *err)
{
    follower *f = ctx;
    char line[1024];
    if (!fgets(line, sizeof line, f->events))
        return fail(err, GW_ERR_IO, "the server dropped a stream");
    if (sscanf(line, "event: %15s", f->event) == 1) return GW_OK;
    const char *data = text_after(line, "data: ");
    return data ? take_data(f, data, err) : GW_OK;
}

static bool shows(const follower *f, uint64_t updates)
{
    const uint64_t count = f->fleet->count;
    for (uint64_t index = 0; index < count && index < updates; index++) {
        const uint64_t step = (updates - 1 - index) / count;
        const bool is_inside = box_holds(&f->box, fleet_position(f->fleet, step * count + index));
        if (f->versions[index] != (is_inside ? step + 1 : 0)) return false;
    }
    return f->is_ready;
}

static gw_status await(follower *f, uint64_t updates, uint64_t changes, gw_error *err)
{
    uint64_t lines = 0;
    for (int quiet_ms = 0; quiet_ms < PATIENCE_MS; quiet_ms += PAUSE_MS) {
        if (shows(f, updates) && (f->changes == changes || f->snapshots > 1)) return GW_OK;
        gw_status status = worker_check(&f->reader, err);
        if (status == GW_OK) status = check_not_stopped(err);
        if (status != GW_OK) return status;
        if (lines != f->lines) quiet_ms = 0;
        lines = f->lines;
        sleep_ns(PAUSE_MS * MS_NS);
    }
    return fail(err, GW_ERR_CORRUPT,
                "a stream differs from what was written, after %" PRIu64 " of %" PRIu64 " changes",
                (uint64_t)f->changes, changes);
}

gw_status follower_open(follower *f, const fleet *of, const gw_server *server, const char *type,
                        gw_box box, gw_error *err)
{
    f->fleet = of;
    f->box = box;
    f->versions = calloc(of->count, sizeof *f->versions);
    if (!f->versions) return fail(err, GW_ERR_NOMEM, "out of memory");
    gw_status status = client_get(server, type, "stream", &box, &f->events, err);
    if (status == GW_OK) status = worker_start(&f->reader, read_line, f, err);
    return status == GW_OK ? await(f, 0, 0, err) : status;
}

gw_status follower_finish(follower *f, uint64_t updates, gw_error *err)
{
    uint64_t changes = 0;
    for (uint64_t number = 0; number < updates; number++)
        changes += box_holds(&f->box, fleet_position(f->fleet, number));
    return await(f, updates, changes, err);
}

void follower_close(follower *f)
{
    if (f->events) shutdown(fileno(f->events), SHUT_RDWR);
    worker_stop(&f->reader);
    if (f->events) fclose(f->events);
    free((void *)f->versions);
}
