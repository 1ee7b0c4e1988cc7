/* One piece of work on several cores. */
#ifndef GW_BASE_PARALLEL_H
#define GW_BASE_PARALLEL_H

#include <stddef.h>

enum { GW_MOST_THREADS = 16 };

/* How many threads are worth starting for `pieces` of work, if each should get `least` of them. */
size_t gw_threads_for(size_t pieces, size_t least);

/* Calls `work` on the caller's thread with index 0, and beside it on as many of the other threads
 * as can be started. All have the caller's task, which only the first may check. */
void gw_run_in_parallel(size_t threads, void (*work)(size_t index, void *ctx), void *ctx);

#endif
