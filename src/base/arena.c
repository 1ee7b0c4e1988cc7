#include "base/arena.h"

#include "base/pages.h"
#include "base/task.h"

#include <stdalign.h>
#include <stdlib.h>

typedef struct block {
    alignas(max_align_t) struct block *older;
    size_t used, size; /* Both with this header. */
} block;

struct gw_arena {
    block *newest;
};

gw_arena *gw_arena_new(void)
{
    return calloc(1, sizeof(gw_arena));
}

/* A sanitizer sees neither the bounds of mapped pages, nor the older blocks that they lead to. */
static bool is_mapped(size_t size)
{
#ifdef GW_SANITIZED
    size = 0;
#endif
    return size >= GW_HUGE_PAGE_SIZE;
}

static void free_blocks(block *newest)
{
    while (newest) {
        block *older = newest->older;
        if (is_mapped(newest->size)) {
            gw_pages_free(newest, newest->size);
        } else {
            gw_task_count(-(int64_t)newest->size);
            free(newest);
        }
        newest = older;
    }
}

/* Keeps the largest block, so that an arena reset for each row soon stops allocating. */
void gw_arena_reset(gw_arena *arena)
{
    if (!arena->newest) return;
    free_blocks(arena->newest->older);
    arena->newest->older = NULL;
    arena->newest->used = sizeof(block);
}

void gw_arena_free(gw_arena *arena)
{
    if (arena) free_blocks(arena->newest);
    free(arena);
}

static block *add_block(gw_arena *arena, size_t room)
{
    if (room > SIZE_MAX / 4) return NULL;
    size_t size = arena->newest ? arena->newest->size * 2 : 1024;
    if (size < sizeof(block) + room) size = sizeof(block) + room;
    const bool is_large = is_mapped(size);
    block *fresh = is_large ? gw_pages_grow(NULL, 0, size) : malloc(size);
    if (!fresh) return NULL;
    if (!is_large) gw_task_count((int64_t)size);
    *fresh = (block){arena->newest, sizeof(block), size};
    return arena->newest = fresh;
}

static inline void *take(gw_arena *arena, size_t size, size_t alignment)
{
    block *current = arena->newest;
    size_t start = current ? (current->used + alignment - 1) & ~(alignment - 1) : 0;
    if (!current || start > current->size || size > current->size - start) {
        if (!(current = add_block(arena, size))) return NULL;
        start = current->used;
    }
    current->used = start + size;
    return (uint8_t *)current + start;
}

void *gw_arena_alloc(gw_arena *arena, size_t size)
{
    void *memory = take(arena, size, alignof(max_align_t));
    return memory ? memset(memory, 0, size) : NULL;
}

static inline void *copy(gw_arena *arena, const void *data, size_t size, size_t alignment)
{
    uint8_t *room = take(arena, size + 1, alignment);
    if (!room) return NULL;
    if (size) memcpy(room, data, size);
    room[size] = 0;
    return room;
}

void *gw_arena_copy(gw_arena *arena, const void *data, size_t size)
{
    return copy(arena, data, size, alignof(max_align_t));
}

void *gw_arena_copy_bytes(gw_arena *arena, const void *data, size_t size)
{
    return copy(arena, data, size, 1);
}
