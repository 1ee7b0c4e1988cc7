/* How often a feature reports, and so how long a gap is a silence. */
#ifndef GW_LEG_CADENCE_H
#define GW_LEG_CADENCE_H

#include "base/varint.h"

enum { GW_RECENT_LEGS = 9, GW_SILENT_INTERVALS = 5, GW_LEAST_SILENCE_MS = 15 * 60 * 1000 };

/* Zero is that of a new feature. */
typedef struct {
    int64_t intervals_ms[GW_RECENT_LEGS];
    uint8_t count, next;
} gw_cadence;

/* Silences count too, or a feature that reports hourly would never have a leg. */
static inline void gw_cadence_add(gw_cadence *cadence, int64_t interval_ms)
{
    cadence->intervals_ms[cadence->next] = interval_ms;
    cadence->next = cadence->next + 1 < GW_RECENT_LEGS ? cadence->next + 1 : 0;
    cadence->count += cadence->count < GW_RECENT_LEGS;
}

/* The longest next interval that is no silence. `max_gap_ms` replaces it, unless that is 0. */
int64_t gw_cadence_limit(const gw_cadence *cadence, int64_t max_gap_ms);

/* No interval up to this is a silence, whatever the cadence. */
static inline int64_t gw_least_gap(int64_t max_gap_ms)
{
    return max_gap_ms ? max_gap_ms : GW_LEAST_SILENCE_MS;
}

static inline bool gw_is_silence(const gw_cadence *cadence, int64_t max_gap_ms, int64_t interval_ms)
{
    return (max_gap_ms || interval_ms > GW_LEAST_SILENCE_MS) &&
           interval_ms > gw_cadence_limit(cadence, max_gap_ms);
}

void gw_cadence_save(const gw_cadence *cadence, gw_buffer *out);
void gw_cadence_restore(gw_cadence *cadence, gw_unread *in);

#endif
