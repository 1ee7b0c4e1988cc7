/* Threads for what may wait. They are started as needed, and end when they have long been idle. */
#ifndef GW_HTTP_WORKERS_H
#define GW_HTTP_WORKERS_H

#include "http/shares.h"

#include <stddef.h>

enum { GW_MAX_WORKERS = 512 };

typedef struct gw_work_item {
    void (*run)(void *ctx);
    void *ctx;
    gw_share *share; /* Whose worker it takes. NULL for a short job, which is never held back. */
    gw_want want;    /* While it is held back. */
    TAILQ_ENTRY(gw_work_item) link;
} gw_work_item;

typedef struct {
    pthread_mutex_t mutex;
    pthread_cond_t ended;
    TAILQ_HEAD(, gw_work_item) ready, held_back;
    struct gw_worker *idle; /* The latest first, whose caches are warm. */
    size_t count, idle_count;
    pthread_t unjoined; /* The last to end. Each joins the one before. */
    bool has_unjoined, is_closing;
} gw_workers;

void gw_workers_init(gw_workers *workers);

/* Starts one, which stays, so that every job runs even if no other thread can be started. */
bool gw_workers_start(gw_workers *workers);

/* Keeps `order` in `job` until it runs. It is held back while its share has no worker to spare. */
void gw_workers_submit(gw_workers *workers, gw_work_item *job, gw_work_item order);

/* If the job is held back, makes it a short one: it has nothing left to do but end. */
void gw_workers_hasten(gw_workers *workers, gw_work_item *job);

/* Runs the jobs that are left. */
void gw_workers_close(gw_workers *workers);

#endif
