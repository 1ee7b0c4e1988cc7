#include "base/pages.h"

#include "base/task.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { CACHE_LINE = 64 };

/* A mapping of its own would cost a small view as much as its query. */
static void *take_small(size_t size)
{
    void *memory = NULL;
    return posix_memalign(&memory, CACHE_LINE, size) == 0 ? memset(memory, 0, size) : NULL;
}

static void *take_large(size_t size)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) return NULL;
    madvise(memory, size, MADV_HUGEPAGE);
    return memory;
}

/* Copies rather than remaps: a moved mapping loses its huge pages, and TSan cannot follow it. */
void *gw_pages_grow(void *memory, size_t old_size, size_t new_size)
{
    void *grown = new_size < GW_HUGE_PAGE_SIZE ? take_small(new_size) : take_large(new_size);
    if (!grown) return NULL;
    gw_task_count((int64_t)new_size);
    if (memory) memcpy(grown, memory, old_size);
    gw_pages_free(memory, old_size);
    return grown;
}

bool gw_pages_grow_array(void *items_address, size_t *capacity, size_t needed, size_t item_size)
{
    if (needed < 2 * *capacity) needed = 2 * *capacity;
    if (needed > SIZE_MAX / 2 / item_size) return false;
    void *items;
    memcpy(&items, items_address, sizeof items);
    items = gw_pages_grow(items, *capacity * item_size, needed * item_size);
    if (!items) return false;
    memcpy(items_address, &items, sizeof items);
    *capacity = needed;
    return true;
}

void gw_pages_free(void *memory, size_t size)
{
    if (!memory) return;
    gw_task_count(-(int64_t)size);
    if (size < GW_HUGE_PAGE_SIZE)
        free(memory);
    else
        munmap(memory, size);
}

void gw_pages_prefer_huge(void *memory, size_t size)
{
    const size_t skipped = -(uintptr_t)memory % GW_HUGE_PAGE_SIZE;
    if (size >= skipped + GW_HUGE_PAGE_SIZE)
        madvise((char *)memory + skipped, (size - skipped) / GW_HUGE_PAGE_SIZE * GW_HUGE_PAGE_SIZE,
                MADV_HUGEPAGE);
}
