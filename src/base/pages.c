#include "base/pages.h"

#include <string.h>
#include <sys/mman.h>

enum { HUGE_PAGE_SIZE = 2 << 20 };

/* Copies rather than remaps: a moved mapping loses its huge pages, and TSan cannot follow it. */
void *gw_pages_grow(void *memory, size_t old_size, size_t new_size)
{
    void *grown = mmap(NULL, new_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (grown == MAP_FAILED) return NULL;
    if (new_size >= HUGE_PAGE_SIZE) madvise(grown, new_size, MADV_HUGEPAGE);
    if (memory) memcpy(grown, memory, old_size);
    gw_pages_free(memory, old_size);
    return grown;
}

void gw_pages_free(void *memory, size_t size)
{
    if (memory) munmap(memory, size);
}
