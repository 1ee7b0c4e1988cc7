#include "log/horizon.h"

#include "base/clock.h"
#include "wire/branch.h"

#include <stdlib.h>

enum { CLOSE_INTERVAL_MS = 200, INTERVAL_MS = 1000, PATIENCE_MS = 2000 };

typedef struct {
    int64_t until_ms;
    int64_t awaited_offset, awaited_ms; /* An end that it has yet to reach, and when that was. */
} partition_horizon;

struct gw_horizon {
    gw_log *log;
    const char *topic;
    gw_background asker;
    _Atomic bool is_close;

    /* The embedded log gives all its partitions in one order, so they count as the first. */
    int count, slowest;
    partition_horizon of[GW_MAX_PARTITIONS];

    pthread_mutex_t mutex; /* Guards the rest. */
    gw_positions ends;
    int64_t asked_ms;
};

static void *ask(void *argument)
{
    gw_horizon *self = argument;
    while (gw_background_rest(
        &self->asker, gw_monotonic_ms() + (self->is_close ? CLOSE_INTERVAL_MS : INTERVAL_MS))) {
        gw_positions ends;
        const int64_t asked_ms = gw_now_ms();
        if (self->log->written_ends(self->log, self->topic, PATIENCE_MS, &ends, NULL) != GW_OK)
            continue;
        GW_LOCK_SCOPE(&self->mutex);
        self->ends = ends;
        self->asked_ms = asked_ms;
    }
    return NULL;
}

gw_status gw_horizon_open(gw_log *log, const char *topic, bool is_close, gw_horizon **horizon,
                          gw_error *err)
{
    gw_horizon *self = *horizon = calloc(1, sizeof *self);
    if (!self) return gw_fail_memory(err);
    self->log = log;
    self->topic = topic;
    self->is_close = is_close;
    self->count = !log->is_remote;
    pthread_mutex_init(&self->mutex, NULL);
    if (!log->is_remote || gw_background_start(&self->asker, ask, self, err) == GW_OK) return GW_OK;
    free(self);
    *horizon = NULL;
    return GW_ERR_NOMEM;
}

void gw_horizon_close(gw_horizon *self)
{
    if (self) gw_background_stop(&self->asker);
    free(self);
}

void gw_horizon_keep_close(gw_horizon *self, bool is_close)
{
    self->is_close = is_close;
}

/* A time that has not come says nothing: some clock is wrong, or was. */
static void extend(partition_horizon *partition, int64_t time_ms, int64_t now_ms)
{
    if (partition->until_ms > now_ms) partition->until_ms = 0;
    if (time_ms > partition->until_ms && time_ms <= now_ms) partition->until_ms = time_ms;
}

static int64_t find_slowest(gw_horizon *self)
{
    self->slowest = 0;
    for (int i = 1; i < self->count; i++)
        if (self->of[i].until_ms < self->of[self->slowest].until_ms) self->slowest = i;
    return self->of[self->slowest].until_ms;
}

/* A reader of a busy topic may never be at the newest end, so it keeps to the one it set out for.
 */
static void approach(partition_horizon *partition, int64_t offset, int64_t end, int64_t asked_ms,
                     int64_t now_ms)
{
    if (offset < partition->awaited_offset && end >= partition->awaited_offset) return;
    if (offset >= partition->awaited_offset) extend(partition, partition->awaited_ms, now_ms);
    if (offset >= end) extend(partition, asked_ms, now_ms);
    partition->awaited_offset = end;
    partition->awaited_ms = asked_ms;
}

int64_t gw_horizon_after_poll(gw_horizon *self, const gw_positions *positions,
                              int64_t empty_since_ms)
{
    const int64_t now_ms = gw_now_ms();
    if (!self->log->is_remote) {
        extend(self->of, empty_since_ms, now_ms);
        for (int i = 0; i < positions->count; i++)
            extend(self->of, positions->of[i].log_time_ms, now_ms);
        return self->of->until_ms;
    }
    GW_LOCK_SCOPE(&self->mutex);
    self->count = self->ends.count > positions->count ? self->ends.count : positions->count;
    for (int i = 0; i < self->count; i++) {
        const gw_position *position = &positions->of[i];
        extend(&self->of[i], position->log_time_ms, now_ms);
        approach(&self->of[i], gw_kafka_offset(position->offset), self->ends.of[i].offset,
                 self->asked_ms, now_ms);
    }
    return find_slowest(self);
}

int64_t gw_horizon_of(const gw_horizon *self, int partition)
{
    return self->of[self->log->is_remote ? partition : 0].until_ms;
}

int64_t gw_horizon_before(gw_horizon *self, const gw_place *place)
{
    if (self->count == 0) return 0;
    const int partition = self->log->is_remote ? place->partition : 0;
    extend(&self->of[partition], place->log_time_ms, gw_now_ms());
    return partition == self->slowest ? find_slowest(self) : self->of[self->slowest].until_ms;
}
