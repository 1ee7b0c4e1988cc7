/* Deadlines, on a clock that never steps. */
#ifndef GW_BASE_CLOCK_H
#define GW_BASE_CLOCK_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

int64_t gw_monotonic_ms(void);
int64_t gw_monotonic_us(void);

/* How long the calling thread has had a core. */
int64_t gw_thread_cpu_us(void);

/* Milliseconds until a deadline, as the libraries take them: 0 once it has passed. */
int gw_ms_until(int64_t deadline_ms);

void gw_sleep_us(int64_t microseconds);

void gw_cond_init(pthread_cond_t *cond);

/* Waits on a condition made by gw_cond_init. False if the deadline has passed. */
bool gw_cond_wait_until(pthread_cond_t *cond, pthread_mutex_t *mutex, int64_t deadline_ms);

/* Sets a flag under its mutex, and wakes the one thread that waits for it. */
void gw_cond_raise(pthread_cond_t *cond, pthread_mutex_t *mutex, bool *flag);

/* Starts a thread that takes no signals, which belong to the program's own threads. */
bool gw_thread_start(pthread_t *thread, void *(*run)(void *), void *argument);

#endif
