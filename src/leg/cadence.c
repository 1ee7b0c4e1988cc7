#include "leg/cadence.h"

static int64_t lower_median(const gw_cadence *cadence)
{
    int64_t sorted[GW_RECENT_LEGS] = {0};
    for (int i = 0; i < cadence->count; i++) {
        int at = i;
        for (; at > 0 && sorted[at - 1] > cadence->intervals_ms[i]; at--)
            sorted[at] = sorted[at - 1];
        sorted[at] = cadence->intervals_ms[i];
    }
    return sorted[(cadence->count - 1) / 2];
}

int64_t gw_cadence_limit(const gw_cadence *cadence, int64_t max_gap_ms)
{
    if (max_gap_ms) return max_gap_ms;
    const int64_t limit_ms = GW_SILENT_INTERVALS * lower_median(cadence);
    return limit_ms > GW_LEAST_SILENCE_MS ? limit_ms : GW_LEAST_SILENCE_MS;
}

/* The oldest comes first. */
void gw_cadence_save(const gw_cadence *cadence, gw_buffer *out)
{
    gw_buffer_add_varint(out, cadence->count);
    for (int i = GW_RECENT_LEGS - cadence->count; i < GW_RECENT_LEGS; i++)
        gw_buffer_add_varint(out,
                             (uint64_t)cadence->intervals_ms[(cadence->next + i) % GW_RECENT_LEGS]);
}

void gw_cadence_restore(gw_cadence *cadence, gw_unread *in)
{
    *cadence = (gw_cadence){0};
    const uint64_t count = gw_take_varint(in);
    in->failed |= count > GW_RECENT_LEGS;
    for (uint64_t i = 0; !in->failed && i < count; i++) {
        const uint64_t interval_ms = gw_take_varint(in);
        in->failed |= interval_ms > (uint64_t)(GW_TIME_MAX - GW_TIME_MIN);
        if (!in->failed) gw_cadence_add(cadence, (int64_t)interval_ms);
    }
}
