/* A lock between processes and threads, which ends with its holder, and a bell beside it that
 * wakes readers when there is something new. */
#ifndef GW_SEGMENTS_LOCK_H
#define GW_SEGMENTS_LOCK_H

#include "base/error.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* Zero is closed. */
typedef struct {
    int file;
    char *path;
    _Atomic uint32_t *rings; /* Shared through the file. */
} gw_lock;

gw_status gw_lock_open(gw_lock *lock, const char *path, gw_error *err);
void gw_lock_close(gw_lock *lock);

/* GW_ERR_UNAVAILABLE if another holder keeps it for `timeout_ms`, and only then. */
gw_status gw_lock_take(gw_lock *lock, int64_t timeout_ms, gw_error *err);
void gw_lock_release(gw_lock *lock);

void gw_lock_ring(gw_lock *lock);

/* Take the count before looking for news, and wait with it, so that no ring is missed. */
uint32_t gw_lock_rings(const gw_lock *lock);
void gw_lock_await_ring(gw_lock *lock, uint32_t rings, int timeout_ms);

#endif
