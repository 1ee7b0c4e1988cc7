/* Work that is done for a share: the task that has it take turns on the cores, and grow only within
 * the memory budget.
 *
 * Cores. A share with no core gets one at once. It gets more only while they are free, and while
 * the server is contended one is left over for whoever asks next. Among a share's own work, that
 * which has run least goes first.
 *
 * Memory. Nobody knows what a piece of work will need until it has ended. If all grew together, all
 * could stall half way. So only the largest of a share may grow up to the share's allowance, and
 * the others wait once they have a small part of it between them. If the largest still lacks room,
 * one that waits is displaced: it fails, which frees its memory, and starts again. */
#ifndef GW_HTTP_WORK_H
#define GW_HTTP_WORK_H

#include "base/task.h"
#include "http/shares.h"

/* What a thread takes beside what its task counts: its stack, and small blocks. */
enum { GW_THREAD_BYTES = 32 << 10 };

typedef enum { GW_WORK_GOES_ON, GW_WORK_DISPLACED, GW_WORK_REFUSED, GW_WORK_STOPPED } gw_work_fate;

/* Zero it at first. It can be begun again after it has ended, and keeps its age. */
typedef struct gw_work {
    gw_task task;
    gw_share *share;
    int64_t patience_ms; /* For one wait for memory. */
    /* On the monotonic clock, or 0: its checks fail from then on. For work that has no filter to
     * keep its time. */
    int64_t deadline_ms;
    _Atomic bool is_repeatable; /* It may be displaced. */
    _Atomic gw_work_fate fate;
    pthread_cond_t called;

    /* Guarded by the shares' mutex. Its own thread reads the atomic ones without. */
    enum { GW_WORK_RESTING, GW_WORK_WAITING, GW_WORK_RUNNING } state;
    _Atomic int64_t granted, turn_ends_us;
    int64_t needed, counted, run_us, since_us;
    clockid_t clock;
    int64_t clock_us;         /* How long its thread had run when it was last seen to be overdue. */
    bool overruns;            /* It has lost its turn, but has not stopped. */
    int64_t lacking_since_us; /* 0 unless it waits for memory. */
    gw_want want;
    TAILQ_ENTRY(gw_work) link;
} gw_work;

/* It holds `memory` bytes from the start. The caller makes it the thread's task. */
void gw_work_begin(gw_work *work, gw_share *share, int64_t memory, int64_t patience_ms);

/* Gives back all that was counted. */
void gw_work_end(gw_work *work);

/* From any thread, at any time: its checks fail from now on, also if it is begun again. */
void gw_work_stop(gw_work *work, gw_share *share);

/* As gw_share_take, but waits for room. */
gw_status gw_work_take(gw_work *work, gw_limit limit, int64_t amount, gw_error *err);

/* Counts a refusal, and gives its error. */
gw_status gw_share_refuse(gw_share *share, gw_limit limit, gw_error *err);

/* Fails if one request could never hold so many bytes. */
gw_status gw_share_check_size(gw_share *share, gw_limit limit, int64_t bytes, gw_error *err);

/* Many times a second: passes on the cores of work that is blocked, and memory that was freed. */
void gw_work_tend(gw_shares *shares);

#endif
