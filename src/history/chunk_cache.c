#include "history/chunk_cache.h"

#include <pthread.h>
#include <stdlib.h>

enum { SETS = 2048, WAYS = 4 }; /* That is 32 MiB of chunks. */

typedef struct {
    pthread_mutex_t mutex;
    uint64_t keys[WAYS];
    uint8_t *chunks[WAYS]; /* NULL where only the key is remembered. */
    uint8_t **on_trial;    /* The chunk that has been put only once, if any. */
    uint32_t oldest;
} chunk_set;

static chunk_set sets[SETS]; /* A zero mutex is ready. */
static _Atomic bool is_used;

static uint8_t **find(chunk_set *set, uint64_t key)
{
    for (size_t way = 0; way < WAYS; way++)
        if (set->keys[way] == key) return &set->chunks[way];
    return NULL;
}

bool gw_chunk_cache_get(uint64_t key, size_t start, size_t size, uint8_t *out)
{
    chunk_set *set = &sets[key % SETS];
    pthread_mutex_lock(&set->mutex);
    uint8_t **room = find(set, key);
    const uint8_t *chunk = room ? *room : NULL;
    if (chunk) memcpy(out, chunk + start, size);
    pthread_mutex_unlock(&set->mutex);
    return chunk != NULL;
}

/* A new chunk takes the memory of the one on trial, so what is read only once fills one way. */
static uint8_t **admit(chunk_set *set, uint64_t key)
{
    uint8_t **room = &set->chunks[set->oldest];
    set->keys[set->oldest] = key;
    set->oldest = (set->oldest + 1) % WAYS;
    if (!*room && set->on_trial) {
        *room = *set->on_trial;
        *set->on_trial = NULL;
    }
    return set->on_trial = room;
}

void gw_chunk_cache_put(uint64_t key, gw_bytes chunk)
{
    chunk_set *set = &sets[key % SETS];
    is_used = true;
    pthread_mutex_lock(&set->mutex);
    uint8_t **room = find(set, key);
    if (!room) room = admit(set, key);
    if (*room || (*room = malloc(GW_CHUNK_SIZE))) memcpy(*room, chunk.data, chunk.size);
    pthread_mutex_unlock(&set->mutex);
}

void gw_chunk_cache_empty(void)
{
    if (!is_used) return;
    is_used = false;
    for (chunk_set *set = sets; set < sets + SETS; set++) {
        pthread_mutex_lock(&set->mutex);
        for (size_t way = 0; way < WAYS; way++) {
            free(set->chunks[way]);
            set->chunks[way] = NULL;
        }
        pthread_mutex_unlock(&set->mutex);
    }
}
