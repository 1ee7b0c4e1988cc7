#include "pipeline/window/clock.h"

enum { FARTHEST_AHEAD_MS = 24 * 3600 * 1000, SHORTEST_PAUSE_MS = 1000 };

static void find_slowest(gw_window_clock *clock, const gw_progress *progress)
{
    clock->slowest = -1;
    for (int i = 0; i < progress->partition_count; i++)
        if (progress->of[i].assigned && !clock->idle[i] &&
            (clock->slowest < 0 || clock->newest_ms[i] < clock->newest_ms[clock->slowest]))
            clock->slowest = i;
    clock->shared_ms = clock->slowest < 0 ? GW_WINDOW_DAWN : clock->newest_ms[clock->slowest];
}

/* A feed that resumes does so in one partition after another, and the first must not make the
 * others' records late. Half the pause, so that a sparse feed still lets partitions fall idle. */
static void resume(gw_window_clock *clock, const gw_progress *progress)
{
    const int64_t pause_ms = progress->now_ms - clock->silent_since_ms;
    clock->silent_since_ms = 0;
    if (pause_ms < SHORTEST_PAUSE_MS) return;
    clock->grace_until_ms =
        progress->now_ms + (pause_ms / 2 < clock->idle_ms ? pause_ms / 2 : clock->idle_ms);
    memset(clock->idle, 0, sizeof clock->idle);
    clock->slowest = -1;
}

bool gw_window_clock_see(gw_window_clock *clock, const gw_progress *progress, int partition,
                         int64_t time_ms, const int64_t *then_ms)
{
    /* One device with a bad clock must not make every other record late. */
    const int64_t now_ms = then_ms                      ? *then_ms
                           : time_ms > progress->now_ms ? gw_now_ms()
                                                        : progress->now_ms;
    if (time_ms > now_ms + FARTHEST_AHEAD_MS) return false;
    if (time_ms > now_ms) time_ms = now_ms;
    if (clock->silent_since_ms) resume(clock, progress);
    const bool moves = time_ms > clock->newest_ms[partition], wakes = clock->idle[partition];
    if (moves) clock->newest_ms[partition] = time_ms;
    clock->idle[partition] = false;
    clock->quiet_since_ms[partition] = 0;
    if (wakes || clock->slowest < 0 || (moves && partition == clock->slowest))
        find_slowest(clock, progress);
    return true;
}

void gw_window_clock_tick(gw_window_clock *clock, const gw_progress *progress)
{
    const int64_t now_ms = progress->now_ms;
    if (!clock->silent_since_ms) clock->silent_since_ms = now_ms;
    int64_t newest_ms = GW_WINDOW_DAWN, last_read_ms = 0, silent_until_ms = now_ms;
    for (int i = 0; i < progress->partition_count; i++) {
        const gw_partition_progress *of = &progress->of[i];
        int64_t *since_ms = &clock->quiet_since_ms[i];
        if (!*since_ms || !of->assigned) *since_ms = now_ms;
        const int64_t until_ms = gw_progress_silent_until(progress, i);
        clock->idle[i] = of->caught_up && until_ms - *since_ms >= clock->idle_ms &&
                         until_ms >= clock->grace_until_ms;
        if (!of->assigned) continue;
        if (until_ms < silent_until_ms) silent_until_ms = until_ms;
        if (clock->newest_ms[i] > newest_ms) newest_ms = clock->newest_ms[i];
        if (*since_ms > last_read_ms) last_read_ms = *since_ms;
    }
    find_slowest(clock, progress);
    const bool all_idle = clock->slowest < 0 && newest_ms != GW_WINDOW_DAWN;
    if (all_idle) clock->shared_ms = newest_ms;
    clock->run_on_ms = all_idle ? silent_until_ms - last_read_ms - clock->idle_ms : 0;
    if (clock->run_on_ms < 0) clock->run_on_ms = 0;
}

int64_t gw_window_clock_foremost(const gw_window_clock *clock)
{
    int64_t newest_ms = GW_WINDOW_DAWN;
    for (int i = 0; i < GW_MAX_PARTITIONS; i++)
        if (clock->newest_ms[i] > newest_ms) newest_ms = clock->newest_ms[i];
    return newest_ms;
}

int64_t gw_window_clock_guess(const gw_window_clock *clock, int partition)
{
    const int64_t own_ms = gw_window_clock_read(clock, partition);
    const int64_t others_ms = clock->shared_ms + clock->run_on_ms;
    const bool follows = partition == GW_ALL_PARTITIONS || clock->idle[partition];
    return follows && others_ms > own_ms ? others_ms : own_ms;
}

void gw_window_clock_forget(gw_window_clock *clock, int partition)
{
    for (int i = 0; i < GW_MAX_PARTITIONS; i++) {
        if (partition != GW_ALL_PARTITIONS && partition != i) continue;
        clock->newest_ms[i] = GW_WINDOW_DAWN;
        clock->idle[i] = false;
        clock->quiet_since_ms[i] = 0;
    }
    clock->shared_ms = GW_WINDOW_DAWN;
    clock->slowest = -1;
}
