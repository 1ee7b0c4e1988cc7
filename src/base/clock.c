#include "base/clock.h"

#include <geowake/text.h>

#include <limits.h>
#include <signal.h>
#include <time.h>

int64_t gw_clock_us(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

int64_t gw_monotonic_us(void)
{
    return gw_clock_us(CLOCK_MONOTONIC);
}

int64_t gw_monotonic_ms(void)
{
    return gw_monotonic_us() / 1000;
}

int64_t gw_now_ms(void)
{
    return gw_clock_us(CLOCK_REALTIME) / 1000;
}

int gw_ms_until(int64_t deadline_ms)
{
    const int64_t left = deadline_ms - gw_monotonic_ms();
    return left < 0 ? 0 : left > INT_MAX ? INT_MAX : (int)left;
}

void gw_stride_renew(gw_stride *stride)
{
    enum { QUICK_US = 200 };
    const int64_t now_us = gw_monotonic_us();
    if (!stride->length || now_us - stride->since_us > QUICK_US)
        stride->length = 1;
    else if (stride->length < GW_LONGEST_STRIDE)
        stride->length *= 2;
    stride->left = stride->length;
    stride->since_us = now_us;
}

void gw_sleep_us(int64_t microseconds)
{
    const struct timespec span = {microseconds / 1000000, microseconds % 1000000 * 1000};
    nanosleep(&span, NULL);
}

void gw_cond_init(pthread_cond_t *cond)
{
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(cond, &attributes);
    pthread_condattr_destroy(&attributes);
}

bool gw_cond_wait_until(pthread_cond_t *cond, pthread_mutex_t *mutex, int64_t deadline_ms)
{
    const struct timespec deadline = {deadline_ms / 1000, deadline_ms % 1000 * 1000000};
    return pthread_cond_timedwait(cond, mutex, &deadline) == 0;
}

void gw_cond_raise(pthread_cond_t *cond, pthread_mutex_t *mutex, bool *flag)
{
    pthread_mutex_lock(mutex);
    *flag = true;
    pthread_cond_signal(cond);
    pthread_mutex_unlock(mutex);
}

bool gw_thread_start(pthread_t *thread, void *(*run)(void *), void *argument)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const bool started = pthread_create(thread, NULL, run, argument) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return started;
}

gw_status gw_background_start(gw_background *background, void *(*run)(void *), void *argument,
                              gw_error *err)
{
    pthread_mutex_init(&background->mutex, NULL);
    gw_cond_init(&background->wake);
    background->is_stopping = false;
    background->runs = gw_thread_start(&background->thread, run, argument);
    return background->runs ? GW_OK : gw_fail(err, GW_ERR_NOMEM, "cannot start a thread");
}

bool gw_background_rest(gw_background *background, int64_t deadline_ms)
{
    GW_LOCK_SCOPE(&background->mutex);
    while (!background->is_stopping &&
           gw_cond_wait_until(&background->wake, &background->mutex, deadline_ms))
        continue;
    return !background->is_stopping;
}

void gw_background_stop(gw_background *background)
{
    if (!background->runs) return;
    pthread_mutex_lock(&background->mutex);
    background->is_stopping = true;
    pthread_cond_signal(&background->wake);
    pthread_mutex_unlock(&background->mutex);
    pthread_join(background->thread, NULL);
    background->runs = false;
}
