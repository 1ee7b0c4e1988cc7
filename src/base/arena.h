#ifndef GW_BASE_ARENA_H
#define GW_BASE_ARENA_H

#include <geowake/text.h>

/* Each returns NULL if memory has run out. */

/* Zeroed, and aligned for any type. */
void *gw_arena_alloc(gw_arena *arena, size_t size);

/* A copy with a NUL after it. */
void *gw_arena_copy(gw_arena *arena, const void *data, size_t size);

/* The same with no alignment, which takes less room. */
void *gw_arena_copy_bytes(gw_arena *arena, const void *data, size_t size);

static inline char *gw_arena_string(gw_arena *arena, const char *string)
{
    return gw_arena_copy(arena, string, strlen(string));
}

#endif
