/* Callbacks for the tasks of tests. */
#ifndef TESTS_SUPPORT_TASKS_H
#define TESTS_SUPPORT_TASKS_H

#include "base/task.h"

static inline gw_status go_on(gw_task *task, gw_error *err)
{
    (void)task, (void)err;
    return GW_OK;
}

static inline bool never_spread(gw_task *task)
{
    (void)task;
    return false;
}

#endif
