/* What an erasure removes. */
#ifndef GW_WIRE_ERASURE_H
#define GW_WIRE_ERASURE_H

#include "base/buffer.h"
#include "base/hash.h"
#include "wire/record.h"

#include <stdlib.h>

/* The versions of `id` with a time in the span, both ends included. */
typedef struct {
    gw_text id;
    int64_t from_ms, to_ms; /* INT64_MIN and INT64_MAX where it is open. */
} gw_erasure;

static inline bool gw_erasure_spans(const gw_erasure *erasure, int64_t time_ms)
{
    return erasure->from_ms <= time_ms && time_ms <= erasure->to_ms;
}

static inline bool gw_erasure_is_whole(const gw_erasure *erasure)
{
    return erasure->from_ms == INT64_MIN && erasure->to_ms == INT64_MAX;
}

/* For an erasure at `place`, and a version of its id. As with a clear, other partitions do not
 * count, so the result never depends on the order in which they are read. */
static inline bool gw_erasure_covers(const gw_erasure *erasure, const gw_place *place,
                                     int64_t time_ms, const gw_place *version)
{
    return version->partition == place->partition && version->offset < place->offset &&
           gw_erasure_spans(erasure, time_ms);
}

/* Jobs save this beside what they have made of a feature. */
static inline uint64_t gw_id_hash(gw_text id)
{
    return gw_hash(id.data, id.size, 0);
}

/* Erasures of one span, as jobs know them. */
typedef struct {
    const uint64_t *id_hashes; /* In order. */
    size_t count;
    int64_t from_ms, to_ms;
    /* 0 if they are of the job's own type. Otherwise the gw_topic_tag of another that it may read.
     */
    uint64_t merged_tag;
} gw_erased;

/* The same for a type and its layers. */
static inline uint64_t gw_topic_tag(const char *topic)
{
    return gw_hash(topic, strlen(topic), 0) | 1;
}

static inline bool gw_erased_meets(const gw_erased *erased, uint64_t id_hash, int64_t first_ms,
                                   int64_t last_ms)
{
    return first_ms <= erased->to_ms && last_ms >= erased->from_ms &&
           bsearch(&id_hash, erased->id_hashes, erased->count, sizeof id_hash, gw_hash_order);
}

/* A key is this, and then random bytes: compaction keeps a record whose key no other has. */
#define GW_ERASURE_KEY_START "\377erase"
enum { GW_ERASURE_KEY_SIZE = sizeof GW_ERASURE_KEY_START - 1 + sizeof(uint64_t) };

static inline bool gw_is_erasure_key(gw_bytes key)
{
    return key.size == GW_ERASURE_KEY_SIZE &&
           memcmp(key.data, GW_ERASURE_KEY_START, sizeof GW_ERASURE_KEY_START - 1) == 0;
}

/* Makes a new key, and appends the value. */
void gw_encode_erasure(const gw_erasure *erasure, uint8_t key[GW_ERASURE_KEY_SIZE],
                       gw_buffer *value);

/* The erasure borrows from `value`. */
gw_status gw_decode_erasure(gw_bytes value, gw_erasure *erasure, gw_error *err);

#endif
