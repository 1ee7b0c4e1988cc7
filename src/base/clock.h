/* Deadlines, on a clock that never steps, and threads that wait for them. */
#ifndef GW_BASE_CLOCK_H
#define GW_BASE_CLOCK_H

#include "base/error.h"

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

int64_t gw_monotonic_ms(void);
int64_t gw_monotonic_us(void);

/* Reads any clock, such as a thread's own. */
int64_t gw_clock_us(clockid_t clock);

/* Milliseconds until a deadline, as the libraries take them: 0 once it has passed. */
int gw_ms_until(int64_t deadline_ms);

/* Tells a loop when to look up from its steps: seldom while they are quick, and after each if they
 * are slow. Zero it at first. */
typedef struct {
    int left, length;
    int64_t since_us;
} gw_stride;

enum { GW_LONGEST_STRIDE = 64 };

void gw_stride_renew(gw_stride *stride);

static inline bool gw_stride_ends(gw_stride *stride)
{
    if (--stride->left > 0) return false;
    gw_stride_renew(stride);
    return true;
}

void gw_sleep_us(int64_t microseconds);

static inline void gw_unlock_held(pthread_mutex_t *const *held)
{
    pthread_mutex_unlock(*held);
}

/* Holds the mutex until the block is left, by any way. */
#define GW_LOCK_SCOPE(mutex)                                                                       \
    pthread_mutex_t *const held_ __attribute__((cleanup(gw_unlock_held), unused)) =                \
        (pthread_mutex_lock(mutex), (mutex))

void gw_cond_init(pthread_cond_t *cond);

/* Waits on a condition made by gw_cond_init. False if the deadline has passed. */
bool gw_cond_wait_until(pthread_cond_t *cond, pthread_mutex_t *mutex, int64_t deadline_ms);

/* Sets a flag under its mutex, and wakes the one thread that waits for it. */
void gw_cond_raise(pthread_cond_t *cond, pthread_mutex_t *mutex, bool *flag);

/* Starts a thread that takes no signals, which belong to the program's own threads. */
bool gw_thread_start(pthread_t *thread, void *(*run)(void *), void *argument);

/* A thread that works in rounds until it is stopped. Zero is stopped. */
typedef struct {
    pthread_t thread;
    pthread_mutex_t mutex;
    pthread_cond_t wake;
    bool runs;
    _Atomic bool is_stopping;
} gw_background;

gw_status gw_background_start(gw_background *background, void *(*run)(void *), void *argument,
                              gw_error *err);

/* For that thread, between rounds. False, at once, if it is to stop. */
bool gw_background_rest(gw_background *background, int64_t deadline_ms);

/* Waits for its end, if it runs. */
void gw_background_stop(gw_background *background);

#endif
