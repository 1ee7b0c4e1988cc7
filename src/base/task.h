/* Lets whoever runs a piece of work on a thread count its memory, hold it up and stop it, with no
 * argument for that in every call. On a thread without a task, all of this does nothing. */
#ifndef GW_BASE_TASK_H
#define GW_BASE_TASK_H

#include "base/error.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct gw_task {
    _Atomic int64_t memory; /* Bytes that it has allocated and not freed. */
    gw_status (*check)(struct gw_task *task, gw_error *err);
    gw_status (*rest)(struct gw_task *task, gw_error *err);
    bool (*may_spread)(struct gw_task *task);
} gw_task;

extern _Thread_local gw_task *gw_thread_task;

/* Makes it the thread's task, and returns the one before. With NULL, what follows is no task's:
 * that is for work which others rely on, and which must neither wait nor stop. */
static inline gw_task *gw_task_enter(gw_task *task)
{
    gw_task *before = gw_thread_task;
    gw_thread_task = task;
    return before;
}

/* Buffers, arenas and pages count themselves. Count any other large block, and the same below zero
 * when it is freed. It never waits or fails: the next check does. */
static inline void gw_task_count(int64_t bytes)
{
    if (gw_thread_task) gw_thread_task->memory += bytes;
}

static inline int64_t gw_task_memory(void)
{
    return gw_thread_task ? gw_thread_task->memory : 0;
}

/* Long loops call this many times a millisecond. It may wait, so hold no lock that other tasks'
 * owners need. Fails if the work is to stop. */
static inline gw_status gw_task_check(gw_error *err)
{
    return gw_thread_task ? gw_thread_task->check(gw_thread_task, err) : GW_OK;
}

/* Before a wait: lets other work have the core until the next check. Fails as a check does, and
 * also if the task's thread must not wait. */
static inline gw_status gw_task_rest(gw_error *err)
{
    return gw_thread_task ? gw_thread_task->rest(gw_thread_task, err) : GW_OK;
}

/* Whether a second thread may help the task, which may be NULL. Such a thread makes no checks, but
 * asks this again and again, and leaves the rest to the first once it is false. */
static inline bool gw_task_may_spread(gw_task *task)
{
    return !task || task->may_spread(task);
}

typedef int gw_order_fn(const void *left, const void *right, void *ctx);

/* qsort_r, with checks. After a failure the items are in any order. */
gw_status gw_task_sort(void *items, size_t count, size_t size, gw_order_fn *order, void *ctx,
                       gw_error *err);

#endif
