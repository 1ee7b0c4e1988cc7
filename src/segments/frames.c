#include "segments/frames.h"

#include <endian.h>
#include <stdbool.h>
#include <string.h>

/* Both kinds of header end in the checksum, and have the salt before it. */
enum { SUM_SIZE = 8, SALT_SIZE = 8, COMMIT_AT = 4, FRAME_SALT_AT = 8, LOG_SALT_AT = 16 };

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "a log is summed in its writer's order");

typedef struct {
    uint32_t first, second;
} checksum;

static checksum stored_sum(const uint8_t *header, size_t size)
{
    uint32_t words[2];
    memcpy(words, header + size - SUM_SIZE, sizeof words);
    return (checksum){be32toh(words[0]), be32toh(words[1])};
}

static checksum add_bytes(checksum sum, const uint8_t *data, size_t size)
{
    for (const uint8_t *end = data + size; data < end; data += 2 * sizeof(uint32_t)) {
        uint32_t words[2];
        memcpy(words, data, sizeof words);
        sum.first += words[0] + sum.second;
        sum.second += words[1] + sum.first;
    }
    return sum;
}

static bool is_same(checksum a, checksum b)
{
    return a.first == b.first && a.second == b.second;
}

static bool follows(checksum before, const uint8_t *frame, int page_size)
{
    const checksum sum = add_bytes(add_bytes(before, frame, FRAME_SALT_AT),
                                   frame + GW_FRAME_HEADER_SIZE, (size_t)page_size);
    return is_same(sum, stored_sum(frame, GW_FRAME_HEADER_SIZE));
}

/* A frame goes on from a commit only once that commit, and all before it, has been synced. */
int gw_wal_check(sqlite3_file *log, int page_size, uint8_t *scratch, int64_t *frame)
{
    uint8_t header[GW_LOG_HEADER_SIZE];
    const int frame_size = GW_FRAME_HEADER_SIZE + page_size;
    int code = log->pMethods->xRead(log, header, sizeof header, 0);
    checksum sum = add_bytes((checksum){0}, header, sizeof header - SUM_SIZE);
    const bool has_salt = is_same(sum, stored_sum(header, sizeof header));
    *frame = has_salt ? -1 : 0;
    bool after_commit = false;
    for (int64_t i = 1, at = sizeof header; code == SQLITE_OK; i++, at += frame_size) {
        code = log->pMethods->xRead(log, scratch, frame_size, at);
        const bool is_sound =
            code == SQLITE_OK && follows(sum, scratch, page_size) &&
            (!has_salt || memcmp(scratch + FRAME_SALT_AT, header + LOG_SALT_AT, SALT_SIZE) == 0);
        if (is_sound && after_commit && *frame >= 0) return SQLITE_CORRUPT;
        if (!is_sound && *frame < 0) *frame = i;
        after_commit = is_sound && memcmp(scratch + COMMIT_AT, &(uint32_t){0}, 4) != 0;
        sum = stored_sum(scratch, GW_FRAME_HEADER_SIZE);
    }
    if (code != SQLITE_IOERR_SHORT_READ) return code;
    /* That holds also for a commit whose writer was killed before its sync. A full disk may fail
     * this, and must still be read. */
    log->pMethods->xSync(log, SQLITE_SYNC_NORMAL);
    return SQLITE_OK;
}
