#include "faults/disk.h"

#include "base/files.h"
#include "faults/children.h"

#include <ftw.h>
#include <pthread.h>
#include <signal.h>
#include <sqlite3.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#define REMAINS ".after-the-cut"

enum { SECTOR = 512, MOST_FILES = 32, CHECKPOINT_LOCK = 1, RECOVERY_LOCK = 2 };

/* Followed by `size` bytes. With none, the file is cut at `offset`. */
typedef struct {
    size_t offset, size;
} change;

/* What a file would hold without power. */
typedef struct {
    char *path; /* NULL: the slot is free. */
    gw_buffer synced, changes;
} platter;

/* Lies behind the system's own sqlite3_file, whose methods it replaces. */
typedef struct {
    sqlite3_io_methods methods;
    const sqlite3_io_methods *system;
    platter *platter;
    const char *path;
    bool is_log;
} test_file;

static disk_options options;
static sqlite3_vfs *system_vfs;
static _Atomic int64_t room = AMPLE_ROOM;
static _Atomic bool syncs_fail;
static _Thread_local disk_activity activity;
static pthread_mutex_t power = PTHREAD_MUTEX_INITIALIZER; /* Guards the platters. */
static platter platters[MOST_FILES];

static const test_file *test_part(const sqlite3_file *file)
{
    return (const test_file *)file->pMethods;
}

static void resize(gw_buffer *contents, size_t size)
{
    if (size > contents->size)
        memset(gw_buffer_reserve(contents, size - contents->size), 0, size - contents->size);
    contents->size = size;
}

static void settle(platter *file, double share, uint64_t *seed)
{
    for (size_t at = 0; at < file->changes.size;) {
        change next;
        memcpy(&next, file->changes.data + at, sizeof next);
        at += sizeof next + next.size;
        if (random_between(seed, 0, 1) >= share) continue;
        if (next.size == 0) resize(&file->synced, next.offset);
        if (next.offset + next.size > file->synced.size)
            resize(&file->synced, next.offset + next.size);
        if (next.size > 0)
            memcpy(file->synced.data + next.offset, file->changes.data + at - next.size, next.size);
    }
    gw_buffer_clear(&file->changes);
}

static void note_change(platter *file, size_t offset, const uint8_t *data, size_t size)
{
    if (!file) return;
    pthread_mutex_lock(&power);
    size_t done = 0;
    do {
        const size_t left = size - done, in_sector = SECTOR - (offset + done) % SECTOR;
        const change piece = {offset + done, left < in_sector ? left : in_sector};
        gw_buffer_add(&file->changes, &piece, sizeof piece);
        gw_buffer_add(&file->changes, data + done, piece.size);
        done += piece.size;
    } while (done < size);
    pthread_mutex_unlock(&power);
}

void cut_power(double surviving_share, uint64_t seed)
{
    pthread_mutex_lock(&power);
    for (platter *file = platters; file < platters + MOST_FILES; file++) {
        if (!file->path) continue;
        settle(file, surviving_share, &seed);
        const gw_text left = gw_buffer_text(&file->synced);
        FILE *out = fopen(gw_file_path_of("%s" REMAINS, file->path).text, "w");
        if (!out || fwrite(left.data, 1, left.size, out) != left.size || fclose(out) != 0)
            child_passes("cannot cut the power");
    }
}

static int take_remains(const char *path, const struct stat *info, int kind)
{
    (void)info, (void)kind;
    const char *suffix = strstr(path, REMAINS);
    return suffix ? rename(path, formatted("%.*s", (int)(suffix - path), path)) : 0;
}

void restore_power(const char *directory)
{
    cr_assert(ftw(directory, take_remains, 8) == 0);
}

static void take_step(void)
{
    if (options.before_step) options.before_step(activity);
}

static int read_bytes(sqlite3_file *file, void *data, int size, sqlite3_int64 offset)
{
    if (activity == DISK_RECOVERING && test_part(file)->is_log) take_step();
    return test_part(file)->system->xRead(file, data, size, offset);
}

static int write_bytes(sqlite3_file *file, const void *data, int size, sqlite3_int64 offset)
{
    take_step();
    if (atomic_fetch_sub(&room, 1) <= 0) return SQLITE_FULL;
    note_change(test_part(file)->platter, (size_t)offset, data, (size_t)size);
    return test_part(file)->system->xWrite(file, data, size, offset);
}

static int truncate_file(sqlite3_file *file, sqlite3_int64 size)
{
    take_step();
    note_change(test_part(file)->platter, (size_t)size, (const uint8_t *)"", 0);
    return test_part(file)->system->xTruncate(file, size);
}

static int sync_file(sqlite3_file *file, int flags)
{
    (void)flags;
    take_step();
    if (syncs_fail) return SQLITE_IOERR_FSYNC;
    pthread_mutex_lock(&power);
    if (test_part(file)->platter && !options.ignores_syncs)
        settle(test_part(file)->platter, 1, &(uint64_t){0});
    pthread_mutex_unlock(&power);
    return SQLITE_OK;
}

/* Even a reader needs the log's index, and that takes room unless its file is there. */
static int map_index(sqlite3_file *file, int region, int size, int extend, void volatile **memory)
{
    if (room <= 0 && access(gw_file_path_of("%s-shm", test_part(file)->path).text, F_OK) != 0)
        return SQLITE_FULL;
    return test_part(file)->system->xShmMap(file, region, size, extend, memory);
}

/* The locks of the write-ahead log tell what SQLite is about to do. */
static int lock_log(sqlite3_file *file, int first, int count, int flags)
{
    const int code = test_part(file)->system->xShmLock(file, first, count, flags);
    if (code == SQLITE_OK && first >= CHECKPOINT_LOCK && first <= RECOVERY_LOCK)
        activity = flags & SQLITE_SHM_UNLOCK       ? DISK_WRITING
                   : first + count > RECOVERY_LOCK ? DISK_RECOVERING
                                                   : DISK_CHECKPOINTING;
    return code;
}

static platter *find_platter(const char *path)
{
    for (platter *file = platters; file < platters + MOST_FILES; file++)
        if (path ? file->path && strcmp(file->path, path) == 0 : !file->path) return file;
    return NULL;
}

/* What a file holds when it is first seen counts as synced. */
static platter *platter_of(const char *path, sqlite3_file *file)
{
    platter *found = find_platter(path);
    if (found) return found;
    sqlite3_int64 size = 0;
    file->pMethods->xFileSize(file, &size);
    found = find_platter(NULL);
    found->path = strdup(path);
    resize(&found->synced, (size_t)size);
    if (size > 0) file->pMethods->xRead(file, found->synced.data, (int)size, 0);
    return found;
}

static int open_file(sqlite3_vfs *vfs, const char *path, sqlite3_file *file, int flags, int *got)
{
    (void)vfs;
    pthread_mutex_lock(&power);
    const int code = system_vfs->xOpen(system_vfs, path, file, flags, got);
    if (code == SQLITE_OK && path && flags & SQLITE_OPEN_READWRITE) {
        test_file *part = (test_file *)((char *)file + system_vfs->szOsFile);
        *part = (test_file){*file->pMethods, file->pMethods,
                            options.can_lose_power ? platter_of(path, file) : NULL, path,
                            flags & SQLITE_OPEN_WAL};
        part->methods.xRead = read_bytes;
        part->methods.xWrite = write_bytes;
        part->methods.xTruncate = truncate_file;
        part->methods.xSync = sync_file;
        part->methods.xShmMap = map_index;
        part->methods.xShmLock = lock_log;
        file->pMethods = &part->methods;
    }
    pthread_mutex_unlock(&power);
    return code;
}

static void forget(const char *path)
{
    platter *file = find_platter(path);
    if (!file) return;
    free(file->path);
    file->path = NULL;
    file->synced.size = file->changes.size = 0;
}

static int delete_file(sqlite3_vfs *vfs, const char *path, int sync_directory)
{
    (void)vfs;
    pthread_mutex_lock(&power);
    forget(path);
    const int code = system_vfs->xDelete(system_vfs, path, sync_directory);
    pthread_mutex_unlock(&power);
    return code;
}

WRAP(rename);

int wrap_rename(const char *from, const char *to)
{
    pthread_mutex_lock(&power);
    const bool is_ours = find_platter(from);
    pthread_mutex_unlock(&power);
    if (!is_ours) return real_rename(from, to);
    take_step();
    pthread_mutex_lock(&power);
    forget(to);
    platter *file = find_platter(from);
    free(file->path);
    file->path = strdup(to);
    const int code = real_rename(from, to);
    pthread_mutex_unlock(&power);
    take_step();
    return code;
}

void use_test_disk(disk_options chosen)
{
    static sqlite3_vfs vfs;
    options = chosen;
    system_vfs = sqlite3_vfs_find("unix");
    sqlite3_vfs_unregister(&vfs);
    vfs = *system_vfs;
    vfs.zName = "test";
    vfs.szOsFile += (int)sizeof(test_file);
    vfs.xOpen = open_file;
    vfs.xDelete = delete_file;
    sqlite3_vfs_register(&vfs, 1);
}

static _Atomic int steps_left;

static void die_in_time(disk_activity now)
{
    (void)now;
    const int left = atomic_fetch_sub(&steps_left, 3);
    if (left >= 3) return;
    if (left > 0) cut_power(left == 1 ? 0 : 0.5, 1);
    raise(SIGKILL);
}

void die_at_step(int number)
{
    steps_left = number;
    use_test_disk((disk_options){die_in_time, .can_lose_power = true});
}

void leave_room(int64_t writes)
{
    room = writes;
}

void fail_syncs(bool failing)
{
    syncs_fail = failing;
}
