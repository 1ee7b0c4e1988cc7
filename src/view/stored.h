/* One version of a feature in memory: immutable, in a single allocation. */
#ifndef GW_VIEW_STORED_H
#define GW_VIEW_STORED_H

#include "feature/feature.h"
#include "wire/record.h"

#include <math.h>

typedef struct {
    int64_t time_ms, log_time_ms;
    uint64_t sequence; /* How many changes the state had made before this one. */
    int64_t offset;
    uint32_t packed_size;
    uint16_t id_size, partition;
    char id[]; /* Then a NUL, then the packed attributes. */
} gw_stored;

static inline const uint8_t *gw_stored_packed(const gw_stored *stored)
{
    return (const uint8_t *)stored->id + stored->id_size + 1;
}

/* It has no attributes, and only keeps older versions from showing in its place. */
static inline bool gw_stored_is_hidden(const gw_stored *stored)
{
    return stored->packed_size == 0;
}

static inline gw_text gw_stored_id(const gw_stored *stored)
{
    return (gw_text){stored->id, stored->id_size};
}

static inline gw_place gw_stored_place(const gw_stored *stored)
{
    return (gw_place){stored->offset, stored->log_time_ms, stored->partition};
}

static inline gw_feature gw_stored_feature(const gw_stored *stored, const gw_schema *schema,
                                           const int64_t *replay_log_time_ms)
{
    return (gw_feature){.schema = schema,
                        .id = stored->id,
                        .packed = gw_stored_packed(stored),
                        .time_ms = stored->time_ms,
                        .log_time_ms = stored->log_time_ms,
                        .distance_m = NAN,
                        .replay_log_time_ms = replay_log_time_ms};
}

#endif
