#include "base/arena.h"

#include "base/task.h"

#include <stdalign.h>
#include <stdlib.h>

typedef struct block {
    struct block *older;
    size_t used, capacity;
    alignas(max_align_t) uint8_t data[];
} block;

struct gw_arena {
    block *newest;
};

gw_arena *gw_arena_new(void)
{
    return calloc(1, sizeof(gw_arena));
}

static void free_blocks(block *newest)
{
    while (newest) {
        block *older = newest->older;
        gw_task_count(-(int64_t)newest->capacity);
        free(newest);
        newest = older;
    }
}

/* Keeps the largest block, so that an arena reset for each row soon stops allocating. */
void gw_arena_reset(gw_arena *arena)
{
    if (!arena->newest) return;
    free_blocks(arena->newest->older);
    arena->newest->older = NULL;
    arena->newest->used = 0;
}

void gw_arena_free(gw_arena *arena)
{
    if (arena) free_blocks(arena->newest);
    free(arena);
}

static void *take(gw_arena *arena, size_t size)
{
    if (size > SIZE_MAX / 4) return NULL;
    size = (size + alignof(max_align_t) - 1) & ~(alignof(max_align_t) - 1);
    block *current = arena->newest;
    if (!current || current->capacity - current->used < size) {
        size_t capacity = current ? current->capacity * 2 : 1024;
        if (capacity < size) capacity = size;
        current = malloc(sizeof(block) + capacity);
        if (!current) return NULL;
        *current = (block){.older = arena->newest, .capacity = capacity};
        arena->newest = current;
        gw_task_count((int64_t)capacity);
    }
    current->used += size;
    return current->data + current->used - size;
}

void *gw_arena_alloc(gw_arena *arena, size_t size)
{
    void *memory = take(arena, size);
    return memory ? memset(memory, 0, size) : NULL;
}

void *gw_arena_copy(gw_arena *arena, const void *data, size_t size)
{
    uint8_t *copy = take(arena, size + 1);
    if (!copy) return NULL;
    if (size) memcpy(copy, data, size);
    copy[size] = 0;
    return copy;
}
