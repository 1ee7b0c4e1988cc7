/* What the machine, or the container, lets this process use. */
#ifndef GW_BASE_MACHINE_H
#define GW_BASE_MACHINE_H

#include <stddef.h>
#include <stdint.h>

/* The machine's memory, or less if a control group limits it. `root` is "", or in a test the folder
 * that stands for `/`. */
int64_t gw_machine_memory(const char *root);

/* The same for cores, of which there is at least one. */
int gw_machine_cores(const char *root);

/* The memory that the process holds, without mapped files. 0 if that is unknown. */
int64_t gw_resident_memory(void);

/* The empty statement keeps GCC from dropping the calls of a function that does only this. */
static inline void gw_prefetch(const void *start, size_t size)
{
    for (size_t at = 0; at < size; at += 64)
        __builtin_prefetch((const char *)start + at);
    __asm__ volatile("");
}

/* Compiles a function a second time, for the processors that have AVX2. The choice is made before a
 * sanitizer is ready, so builds with one go without. */
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(GW_SANITIZED)
#define GW_VECTORISED __attribute__((target_clones("avx2", "default")))
#else
#define GW_VECTORISED
#endif

#endif
