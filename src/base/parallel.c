#include "base/parallel.h"

#include "base/clock.h"
#include "base/machine.h"
#include "base/task.h"

static size_t cores;

static void count_cores(void)
{
    cores = (size_t)gw_machine_cores("");
    if (cores > GW_MOST_THREADS) cores = GW_MOST_THREADS;
}

size_t gw_threads_for(size_t pieces, size_t least)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (pieces / least < 2) return 1;
    pthread_once(&once, count_cores);
    return pieces / least < cores ? pieces / least : cores;
}

typedef struct {
    void (*work)(size_t index, void *ctx);
    void *ctx;
    size_t index;
    gw_task *task;
    pthread_t thread;
} helper;

static void *help(void *argument)
{
    const helper *self = argument;
    gw_task_enter(self->task);
    self->work(self->index, self->ctx);
    return NULL;
}

void gw_run_in_parallel(size_t threads, void (*work)(size_t index, void *ctx), void *ctx)
{
    helper helpers[GW_MOST_THREADS];
    size_t started = 1;
    for (; started < threads && gw_task_may_spread(gw_thread_task); started++) {
        helpers[started] = (helper){work, ctx, started, .task = gw_thread_task};
        if (!gw_thread_start(&helpers[started].thread, help, &helpers[started])) break;
    }
    work(0, ctx);
    while (--started > 0)
        pthread_join(helpers[started].thread, NULL);
}
