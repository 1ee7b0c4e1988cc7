#include "segments/lock.h"

#include "base/clock.h"
#include "base/files.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

gw_status gw_lock_open(gw_lock *lock, const char *path, gw_error *err)
{
    const int file = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (file < 0) return gw_fail_errno(err, "open", path);
    /* Allocated, not just extended: on a full disk, storing into a hole raises SIGBUS. */
    struct stat info;
    const bool sized = fstat(file, &info) == 0 && info.st_size >= (off_t)sizeof *lock->rings;
    errno = sized ? 0 : posix_fallocate(file, 0, sizeof *lock->rings);
    void *rings =
        errno ? MAP_FAILED
              : mmap(NULL, sizeof *lock->rings, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (rings == MAP_FAILED) {
        const gw_status status = gw_fail_errno(err, "write", path);
        close(file);
        return status;
    }
    *lock = (gw_lock){file, strdup(path), rings};
    if (lock->path) return GW_OK;
    gw_lock_close(lock);
    return gw_fail_memory(err);
}

void gw_lock_close(gw_lock *lock)
{
    if (!lock->rings) return;
    munmap((void *)lock->rings, sizeof *lock->rings);
    close(lock->file);
    free(lock->path);
    *lock = (gw_lock){0};
}

/* Polls, as a blocking flock has no deadline. */
gw_status gw_lock_take(gw_lock *lock, int64_t timeout_ms, gw_error *err)
{
    const int64_t deadline = gw_monotonic_ms() + timeout_ms;
    while (flock(lock->file, LOCK_EX | LOCK_NB) != 0) {
        if (errno != EWOULDBLOCK && errno != EINTR) return gw_fail_errno(err, "lock", lock->path);
        char waited[GW_TIME_TEXT_SIZE];
        if (gw_ms_until(deadline) == 0)
            return gw_fail(err, GW_ERR_UNAVAILABLE, "%s: another process has held it for %s",
                           lock->path, gw_duration_format(timeout_ms, waited));
        gw_sleep_us(200);
    }
    return GW_OK;
}

void gw_lock_release(gw_lock *lock)
{
    flock(lock->file, LOCK_UN);
}

void gw_lock_ring(gw_lock *lock)
{
    atomic_fetch_add(lock->rings, 1);
    syscall(SYS_futex, lock->rings, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
}

uint32_t gw_lock_rings(const gw_lock *lock)
{
    return atomic_load(lock->rings);
}

void gw_lock_await_ring(gw_lock *lock, uint32_t rings, int timeout_ms)
{
    const struct timespec timeout = {timeout_ms / 1000, timeout_ms % 1000 * 1000000L};
    syscall(SYS_futex, lock->rings, FUTEX_WAIT, rings, &timeout, NULL, 0);
}
