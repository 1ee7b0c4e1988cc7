#include "http/workers.h"

#include "base/clock.h"

enum {
    LONGEST_IDLE_MS = 60000,
    MOST_IDLE = 16, /* Each keeps its stack, and what PROJ and malloc hold for it. */
    MOST_THREADS = GW_MAX_WORKERS + 8 /* For short jobs. */
};

typedef struct gw_worker {
    pthread_cond_t called;
    bool is_called;
    struct gw_worker *next;
} gw_worker;

static void call_idle(gw_workers *workers)
{
    gw_worker *worker = workers->idle;
    workers->idle = worker->next;
    workers->idle_count--;
    worker->is_called = true;
    pthread_cond_signal(&worker->called);
}

/* False if the thread is to end. */
static bool rest(gw_workers *workers, gw_worker *self)
{
    if (workers->is_closing || workers->idle_count == MOST_IDLE) return false;
    workers->idle_count++;
    self->is_called = false;
    self->next = workers->idle;
    workers->idle = self;
    const int64_t deadline_ms = gw_monotonic_ms() + LONGEST_IDLE_MS;
    while (!self->is_called && gw_cond_wait_until(&self->called, &workers->mutex, deadline_ms))
        continue;
    if (self->is_called) return true;
    gw_worker **link = &workers->idle;
    while (*link != self)
        link = &(*link)->next;
    *link = self->next;
    workers->idle_count--;
    return workers->count == 1;
}

static void *work(void *argument);

static void add_worker(gw_workers *workers)
{
    pthread_t thread;
    workers->count += gw_thread_start(&thread, work, workers);
}

static void make_ready(gw_workers *workers, gw_work_item *job)
{
    if (job->want.share) TAILQ_REMOVE(&workers->held_back, job, link);
    gw_want_end(&job->want);
    TAILQ_INSERT_TAIL(&workers->ready, job, link);
    if (workers->idle)
        call_idle(workers);
    else if (workers->count < MOST_THREADS)
        add_worker(workers);
}

static bool take_worker(const gw_work_item *job)
{
    return !job->share || (gw_share_has_room(job->share, GW_LIMIT_WORKERS, 1) &&
                           gw_share_take(job->share, GW_LIMIT_WORKERS, 1));
}

static void give_back(gw_workers *workers, gw_share *share)
{
    gw_share_count(share, GW_LIMIT_WORKERS, -1);
    for (gw_work_item *job = TAILQ_FIRST(&workers->held_back), *next; job; job = next) {
        next = TAILQ_NEXT(job, link);
        if (take_worker(job)) make_ready(workers, job);
    }
}

static void *work(void *argument)
{
    gw_workers *workers = argument;
    gw_worker self;
    gw_cond_init(&self.called);
    pthread_mutex_lock(&workers->mutex);
    while (!TAILQ_EMPTY(&workers->ready) || rest(workers, &self)) {
        gw_work_item *job = TAILQ_FIRST(&workers->ready);
        if (!job) continue;
        TAILQ_REMOVE(&workers->ready, job, link);
        gw_share *share = job->share; /* The job may free itself. */
        pthread_mutex_unlock(&workers->mutex);
        job->run(job->ctx);
        pthread_mutex_lock(&workers->mutex);
        if (share) give_back(workers, share);
    }
    const pthread_t before = workers->unjoined;
    const bool joins = workers->has_unjoined;
    workers->unjoined = pthread_self();
    workers->has_unjoined = true;
    workers->count--;
    pthread_cond_signal(&workers->ended);
    pthread_mutex_unlock(&workers->mutex);
    pthread_cond_destroy(&self.called);
    if (joins) pthread_join(before, NULL);
    return NULL;
}

void gw_workers_init(gw_workers *workers)
{
    *workers = (gw_workers){0};
    TAILQ_INIT(&workers->ready);
    TAILQ_INIT(&workers->held_back);
    pthread_mutex_init(&workers->mutex, NULL);
    gw_cond_init(&workers->ended);
}

bool gw_workers_start(gw_workers *workers)
{
    GW_LOCK_SCOPE(&workers->mutex);
    add_worker(workers);
    return workers->count > 0;
}

void gw_workers_submit(gw_workers *workers, gw_work_item *job, gw_work_item order)
{
    GW_LOCK_SCOPE(&workers->mutex);
    *job = order;
    if (take_worker(job)) {
        make_ready(workers, job);
    } else {
        gw_want_begin(&job->want, job->share, GW_LIMIT_WORKERS);
        TAILQ_INSERT_TAIL(&workers->held_back, job, link);
    }
}

void gw_workers_hasten(gw_workers *workers, gw_work_item *job)
{
    GW_LOCK_SCOPE(&workers->mutex);
    if (job->want.share) {
        job->share = NULL;
        make_ready(workers, job);
    }
}

void gw_workers_close(gw_workers *workers)
{
    pthread_mutex_lock(&workers->mutex);
    workers->is_closing = true;
    while (workers->idle)
        call_idle(workers);
    while (workers->count)
        pthread_cond_wait(&workers->ended, &workers->mutex);
    pthread_mutex_unlock(&workers->mutex);
    if (workers->has_unjoined) pthread_join(workers->unjoined, NULL);
}
