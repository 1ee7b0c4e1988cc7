#include "base/task.h"

#include <stdlib.h>

enum { STEPS_BETWEEN_CHECKS = 4096, LARGEST_MOVED_ITEM = 32 };

_Thread_local gw_task *gw_thread_task;

typedef struct {
    gw_order_fn *order;
    void *ctx;
    size_t steps;
    gw_status status;
    gw_error *err;
} sorting;

/* qsort cannot be stopped, but it soon ends once all items are equal. */
static int order_and_check(const void *left, const void *right, void *ctx)
{
    sorting *s = ctx;
    if (++s->steps % STEPS_BETWEEN_CHECKS == 0 && s->status == GW_OK)
        s->status = gw_task_check(s->err);
    return s->status == GW_OK ? s->order(left, right, s->ctx) : 0;
}

gw_status gw_task_sort(void *items, size_t count, size_t size, gw_order_fn *order, void *ctx,
                       gw_error *err)
{
    if (!gw_thread_task || count < STEPS_BETWEEN_CHECKS) {
        qsort_r(items, count, size, order, ctx);
        return GW_OK;
    }
    /* glibc merges into a copy of the items, or of pointers to them if they are large. */
    const int64_t copy = (int64_t)(count * (size > LARGEST_MOVED_ITEM ? 2 * sizeof items : size));
    gw_task_count(copy);
    sorting s = {order, ctx, .status = gw_task_check(err), .err = err};
    if (s.status == GW_OK) qsort_r(items, count, size, order_and_check, &s);
    gw_task_count(-copy);
    return s.status;
}
