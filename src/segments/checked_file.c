#include "segments/checked_file.h"

#include "base/hash.h"
#include "segments/frames.h"

#include <endian.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define VFS_NAME "geowake"

/* Ends each page. SQLite has summed a frame of its log before it is written here. That sum is
 * linear, and `balance` makes every seal add as much to it as zeros do: so the frame stays valid.
 */
typedef struct {
    uint32_t hash[2], balance[2];
} seal;

enum { SEAL_SIZE = sizeof(seal), FIRST_CHECKED_FORMAT = 2 };

/* SQLite's own numbers. */
enum { HEADER_SIZE = 100, PAGE_SIZE_AT = 16, RESERVE_AT = 20, FORMAT_AT = 60, APPLICATION_AT = 68 };
enum { SMALLEST_PAGE = 512, LARGEST_PAGE = 65536, WRITE_LOCK = 0 };

typedef struct checked_file {
    sqlite3_file base;
    sqlite3_file *real;
    struct checked_file *database; /* Of a write-ahead log. */
    /* The rest is of a database. */
    int page_size; /* 0 until it has a header. */
    bool lacks_checksums, is_writing;
    int64_t frame_page_at; /* Where the page goes whose frame's header was written last, */
    uint32_t frame_number; /* and that page's number. */
    uint8_t *scratch;
    int scratch_page_size;
    gw_page_damage damage;
} checked_file;

#define REAL(file) (((checked_file *)(file))->real)
#define PASS_ON(file, method, ...) REAL(file)->pMethods->method(REAL(file), __VA_ARGS__)

static bool is_page_size(int size)
{
    return size >= SMALLEST_PAGE && size <= LARGEST_PAGE && (size & (size - 1)) == 0;
}

static uint32_t number_at(const uint8_t *at)
{
    uint32_t number;
    memcpy(&number, at, sizeof number);
    return be32toh(number);
}

/* Either of two signs is enough, so that no flipped bit turns the checks off. */
static void take_header(checked_file *file, const uint8_t *header)
{
    const int size = header[PAGE_SIZE_AT] << 8 | header[PAGE_SIZE_AT + 1] << 16;
    file->page_size = is_page_size(size) ? size : 0;
    file->lacks_checksums = *header && header[RESERVE_AT] != SEAL_SIZE &&
                            (number_at(header + APPLICATION_AT) != GW_APPLICATION_ID ||
                             number_at(header + FORMAT_AT) < FIRST_CHECKED_FORMAT);
}

/* The file may have been empty when it was opened, and its first page in the log ever since. */
static int learn_header(checked_file *file)
{
    uint8_t header[HEADER_SIZE];
    if (file->page_size) return SQLITE_OK;
    const int code = PASS_ON(file, xRead, header, sizeof header, 0);
    if (code == SQLITE_OK) take_header(file, header);
    return code == SQLITE_IOERR_SHORT_READ ? SQLITE_OK : code;
}

static uint8_t *scratch_for(checked_file *file, int page_size)
{
    if (page_size > file->scratch_page_size) {
        free(file->scratch);
        file->scratch = malloc(GW_FRAME_HEADER_SIZE + (size_t)page_size);
        file->scratch_page_size = file->scratch ? page_size : 0;
    }
    return file->scratch;
}

static seal balanced(uint32_t low, uint32_t high)
{
    return (seal){{low, high}, {0 - (2 * low + high), 0 - (low + high)}};
}

static seal seal_of(const uint8_t *page, int size, int64_t number)
{
    const uint64_t hash = gw_hash(page, (size_t)size - SEAL_SIZE, (uint64_t)number);
    return balanced((uint32_t)hash, (uint32_t)(hash >> 32));
}

static bool ends_in(const uint8_t *page, int size, seal expected)
{
    return memcmp(page + size - SEAL_SIZE, &expected, SEAL_SIZE) == 0;
}

static bool is_sealed(const uint8_t *page, int size, int64_t number)
{
    return ends_in(page, size, seal_of(page, size, number));
}

static bool is_blank(const uint8_t *page, int size)
{
    return !*page && memcmp(page, page + 1, (size_t)size - 1) == 0;
}

static int note_damage(checked_file *file, const char *unit, int64_t number, const char *place)
{
    snprintf(file->damage.text, sizeof file->damage.text, "%s %" PRId64 "%s fails its checksum",
             unit, number, place);
    return SQLITE_CORRUPT;
}

static int note_damaged_frame(checked_file *file, int64_t frame)
{
    return note_damage(file, "frame", frame, " of its write-ahead log");
}

/* To the database or its log. The page must come with zeros, or an earlier seal. */
static int write_sealed(checked_file *file, sqlite3_file *target, const uint8_t *page, int size,
                        int64_t offset, int64_t number)
{
    seal ending;
    memcpy(&ending, page + size - SEAL_SIZE, SEAL_SIZE);
    if (!ends_in(page, size, balanced(ending.hash[0], ending.hash[1]))) return SQLITE_IOERR_WRITE;
    uint8_t *copy = scratch_for(file, size);
    if (!copy) return SQLITE_IOERR_NOMEM;
    ending = seal_of(page, size, number);
    memcpy(mempcpy(copy, page, (size_t)size - SEAL_SIZE), &ending, SEAL_SIZE);
    return PASS_ON(target, xWrite, copy, size, offset);
}

static int read_page(checked_file *file, uint8_t *page, int size, int64_t offset)
{
    const int64_t number = offset / size + 1;
    /* Page 1 is read once before the log's locks keep checkpoints away from it. */
    for (int tries = number == 1 ? 3 : 1; tries > 0; tries--) {
        const int code = PASS_ON(file, xRead, page, size, offset);
        if (code != SQLITE_OK && code != SQLITE_IOERR_SHORT_READ) return code;
        if (code != SQLITE_OK && !file->page_size) return code; /* It may be no database. */
        /* To make a table, SQLite may read a new page that it has yet to write. */
        const bool may_be_new = !file->page_size || (file->is_writing && code != SQLITE_OK);
        if (may_be_new && number > 1 && is_blank(page, size)) return code;
        if (code == SQLITE_OK && is_sealed(page, size, number)) return SQLITE_OK;
    }
    return note_damage(file, "page", number, "");
}

static int read_database(sqlite3_file *base, void *data, int size, sqlite3_int64 offset)
{
    checked_file *file = (checked_file *)base;
    /* SQLite relies on the header only once it has read all of page 1. */
    if (offset + size <= HEADER_SIZE) return PASS_ON(file, xRead, data, size, offset);
    int code = learn_header(file);
    if (code != SQLITE_OK) return code;
    if (file->lacks_checksums) return PASS_ON(file, xRead, data, size, offset);
    const int page_size = file->page_size;
    if (is_page_size(size) && (size == page_size || !page_size))
        return read_page(file, data, size, offset);
    /* A connection that opened the file while it was empty guesses the size of page 1. */
    if (offset == 0 && page_size && size > page_size) {
        memset(data, 0, (size_t)size);
        return read_page(file, data, page_size, 0);
    }
    /* Some builds of SQLite read only a part of an overflow page. */
    if (!page_size || offset % page_size + size > page_size) return SQLITE_CORRUPT;
    uint8_t *page = scratch_for(file, page_size);
    if (!page) return SQLITE_IOERR_NOMEM;
    code = read_page(file, page, page_size, offset - offset % page_size);
    memcpy(data, page + offset % page_size, (size_t)size);
    return code;
}

/* Only whole pages are written. A copy gets its header last. */
static int write_database(sqlite3_file *base, const void *data, int size, sqlite3_int64 offset)
{
    checked_file *file = (checked_file *)base;
    if (offset == 0) take_header(file, data);
    const int code = learn_header(file);
    if (code != SQLITE_OK) return code;
    if (file->lacks_checksums) return PASS_ON(file, xWrite, data, size, offset);
    return write_sealed(file, base, data, size, offset, offset / size + 1);
}

static int check_before_recovery(checked_file *file, sqlite3_file *log)
{
    uint8_t *scratch = scratch_for(file, file->page_size);
    if (!scratch) return SQLITE_IOERR_NOMEM;
    int64_t frame = 0;
    const int code = gw_wal_check(REAL(log), file->page_size, scratch, &frame);
    return code == SQLITE_CORRUPT ? note_damaged_frame(file, frame) : code;
}

static int read_log(sqlite3_file *log, void *data, int size, sqlite3_int64 offset)
{
    checked_file *file = ((checked_file *)log)->database;
    int code = learn_header(file);
    if (code == SQLITE_OK && offset == 0 && file->page_size)
        code = check_before_recovery(file, log);
    if (code != SQLITE_OK) return code;
    if (file->lacks_checksums || !is_page_size(size))
        return PASS_ON(log, xRead, data, size, offset);
    uint8_t *frame = scratch_for(file, size);
    if (!frame) return SQLITE_IOERR_NOMEM;
    const int frame_size = GW_FRAME_HEADER_SIZE + size;
    code = PASS_ON(log, xRead, frame, frame_size, offset - GW_FRAME_HEADER_SIZE);
    if (code != SQLITE_OK && code != SQLITE_IOERR_SHORT_READ) return code;
    memcpy(data, frame + GW_FRAME_HEADER_SIZE, (size_t)size);
    if (code == SQLITE_OK && is_sealed(data, size, number_at(frame))) return SQLITE_OK;
    return note_damaged_frame(file, 1 + (offset - GW_LOG_HEADER_SIZE) / frame_size);
}

/* A page follows its frame's header, unless it is written again within a transaction. */
static int write_log(sqlite3_file *log, const void *data, int size, sqlite3_int64 offset)
{
    checked_file *file = ((checked_file *)log)->database;
    const bool follows_header = offset == file->frame_page_at;
    file->frame_page_at = size == GW_FRAME_HEADER_SIZE ? offset + size : 0;
    if (file->frame_page_at) file->frame_number = number_at(data);
    if (file->lacks_checksums || !is_page_size(size))
        return PASS_ON(log, xWrite, data, size, offset);
    if (!follows_header) {
        uint8_t header[GW_FRAME_HEADER_SIZE];
        const int code = PASS_ON(log, xRead, header, sizeof header, offset - GW_FRAME_HEADER_SIZE);
        if (code != SQLITE_OK) return code;
        file->frame_number = number_at(header);
    }
    return write_sealed(file, log, data, size, offset, file->frame_number);
}

static int lock_log(sqlite3_file *file, int first, int count, int flags)
{
    const int code = PASS_ON(file, xShmLock, first, count, flags);
    if (first == WRITE_LOCK)
        ((checked_file *)file)->is_writing = code == SQLITE_OK && flags & SQLITE_SHM_LOCK;
    return code;
}

/* A connection that has waited for an upgrade holds the old file, and must keep off the new log. */
static int lock_file(sqlite3_file *file, int level)
{
    int moved = 0;
    const int code = PASS_ON(file, xLock, level);
    if (code == SQLITE_OK && level == SQLITE_LOCK_SHARED)
        PASS_ON(file, xFileControl, SQLITE_FCNTL_HAS_MOVED, &moved);
    if (moved) PASS_ON(file, xUnlock, SQLITE_LOCK_NONE);
    return moved ? SQLITE_IOERR_LOCK : code;
}

static int close_file(sqlite3_file *file)
{
    const int code = REAL(file)->pMethods ? REAL(file)->pMethods->xClose(REAL(file)) : SQLITE_OK;
    free(REAL(file));
    free(((checked_file *)file)->scratch);
    file->pMethods = NULL;
    return code;
}

static int read_other(sqlite3_file *file, void *data, int size, sqlite3_int64 offset)
{
    return PASS_ON(file, xRead, data, size, offset);
}

static int write_other(sqlite3_file *file, const void *data, int size, sqlite3_int64 offset)
{
    return PASS_ON(file, xWrite, data, size, offset);
}

static int truncate_file(sqlite3_file *file, sqlite3_int64 size)
{
    return PASS_ON(file, xTruncate, size);
}

static int sync_file(sqlite3_file *file, int flags)
{
    return PASS_ON(file, xSync, flags);
}

static int measure_file(sqlite3_file *file, sqlite3_int64 *size)
{
    return PASS_ON(file, xFileSize, size);
}

static int unlock_file(sqlite3_file *file, int level)
{
    return PASS_ON(file, xUnlock, level);
}

static int find_writer(sqlite3_file *file, int *found)
{
    return PASS_ON(file, xCheckReservedLock, found);
}

static int control_file(sqlite3_file *file, int operation, void *argument)
{
    return PASS_ON(file, xFileControl, operation, argument);
}

static int sector_size(sqlite3_file *file)
{
    return REAL(file)->pMethods->xSectorSize(REAL(file));
}

/* That trait is SQLite's default. Without it, a frame's page may be written in pieces. */
static int device_traits(sqlite3_file *file)
{
    return REAL(file)->pMethods->xDeviceCharacteristics(REAL(file)) |
           SQLITE_IOCAP_POWERSAFE_OVERWRITE;
}

static int map_index(sqlite3_file *file, int region, int size, int extend, void volatile **memory)
{
    return PASS_ON(file, xShmMap, region, size, extend, memory);
}

static void order_index(sqlite3_file *file)
{
    REAL(file)->pMethods->xShmBarrier(REAL(file));
}

static int unmap_index(sqlite3_file *file, int removes)
{
    return PASS_ON(file, xShmUnmap, removes);
}

/* Version 2 has no mapped pages, which would pass unchecked. */
#define METHODS(read, write)                                                                       \
    {                                                                                              \
        2, close_file, (read), (write), truncate_file, sync_file, measure_file, lock_file,         \
            unlock_file, find_writer, control_file, sector_size, device_traits, map_index,         \
            lock_log, order_index, unmap_index, NULL, NULL                                         \
    }

static const sqlite3_io_methods DATABASE = METHODS(read_database, write_database),
                                LOG = METHODS(read_log, write_log),
                                OTHER = METHODS(read_other, write_other);

/* The default VFS is looked up each time, since a program may set its own at any time. */
static int open_file(sqlite3_vfs *vfs, const char *path, sqlite3_file *base, int flags, int *got)
{
    vfs = sqlite3_vfs_find(NULL);
    checked_file *file = (checked_file *)base;
    *file = (checked_file){.real = calloc(1, (size_t)vfs->szOsFile)};
    if (!file->real) return SQLITE_NOMEM;
    if (flags & SQLITE_OPEN_WAL)
        file->database = (checked_file *)sqlite3_database_file_object(path);
    base->pMethods = file->database ? &LOG : flags & SQLITE_OPEN_MAIN_DB ? &DATABASE : &OTHER;
    const int code = vfs->xOpen(vfs, path, file->real, flags, got);
    if (code != SQLITE_OK) close_file(base);
    return code;
}

static int delete_file(sqlite3_vfs *vfs, const char *path, int syncs_directory)
{
    vfs = sqlite3_vfs_find(NULL);
    return vfs->xDelete(vfs, path, syncs_directory);
}

static void register_vfs(void)
{
    static sqlite3_vfs vfs;
    const sqlite3_vfs *system = sqlite3_vfs_find("unix");
    if (!system) return;
    vfs = *system;
    vfs.zName = VFS_NAME;
    vfs.szOsFile = sizeof(checked_file);
    vfs.xOpen = open_file;
    vfs.xDelete = delete_file;
    sqlite3_vfs_register(&vfs, 0);
}

int gw_checked_open(const char *name, int flags, sqlite3 **connection, gw_page_damage **damage)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, register_vfs);
    const int code = sqlite3_open_v2(name, connection, flags, VFS_NAME);
    if (code != SQLITE_OK) return code;
    checked_file *file = NULL;
    sqlite3_file_control(*connection, NULL, SQLITE_FCNTL_FILE_POINTER, (void *)&file);
    *damage = &file->damage;
    return SQLITE_OK;
}

int gw_checked_reserve(sqlite3 *connection)
{
    return sqlite3_file_control(connection, NULL, SQLITE_FCNTL_RESERVE_BYTES, &(int){SEAL_SIZE});
}
