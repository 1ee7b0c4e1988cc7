/* How much of each limit the server has. */
#include "base/files.h"
#include "base/machine.h"
#include "http/parts.h"

#include <malloc.h>
#include <sys/statvfs.h>

enum {
    LEAST_MEMORY = 64 << 20,
    MOST_FIRST_PAGES = 2048,
    MOST_LISTINGS = 128,
    /* Above the buffer of a quick answer, which would be slow to map each time. */
    LARGEST_KEPT_BLOCK = 1 << 20
};

static int64_t at_most_int64(size_t size)
{
    return size < INT64_MAX / 2 ? (int64_t)size : INT64_MAX / 2;
}

static int64_t uncounted_memory(const gw_server *server)
{
    const int64_t bytes = gw_resident_memory() - server->shares.held[GW_LIMIT_MEMORY];
    return bytes > 0 ? bytes : 0;
}

/* The other half is for live views that grow, for indexing, and for the system's cache. */
static void follow_machine(gw_server *server, int64_t uncounted)
{
    const int64_t half = (server->machine_memory - uncounted) / 2;
    gw_shares_set_memory(&server->shares, half > LEAST_MEMORY ? half : LEAST_MEMORY);
}

/* If the folder cannot be used, making a file there says why. */
static int64_t room_for_files(void)
{
    struct statvfs disk;
    return statvfs(gw_scratch_folder(), &disk) == 0
               ? at_most_int64(disk.f_bavail * disk.f_frsize / 2)
               : at_most_int64(SIZE_MAX);
}

gw_status gw_http_open_shares(gw_server *server, gw_error *err)
{
    const gw_server_options *settings = &server->settings;
    if (settings->max_memory_bytes && settings->max_memory_bytes < LEAST_MEMORY)
        return gw_fail(err, GW_ERR_INVALID, "the memory for requests must be at least %d MiB",
                       LEAST_MEMORY >> 20);
    gw_shares *shares = &server->shares;
    const size_t tokens = server->tokens.count;
    if (!gw_shares_init(shares, tokens > 1 ? tokens + 1 : 1, gw_machine_cores("")))
        return gw_fail_memory(err);
    shares->capacity[GW_LIMIT_CONNECTIONS] = (int64_t)settings->max_connections;
    shares->capacity[GW_LIMIT_WORKERS] = GW_MAX_WORKERS;
    shares->capacity[GW_LIMIT_REPLAYS] = GW_MOST_REPLAYS;
    shares->capacity[GW_LIMIT_FIRST_PAGES] = MOST_FIRST_PAGES;
    shares->capacity[GW_LIMIT_LISTINGS] = MOST_LISTINGS;
    shares->capacity[GW_LIMIT_FILE_BYTES] = settings->max_temporary_bytes
                                                ? at_most_int64(settings->max_temporary_bytes)
                                                : room_for_files();
    if (settings->max_memory_bytes) {
        gw_shares_set_memory(shares, at_most_int64(settings->max_memory_bytes));
    } else {
        server->machine_memory = gw_machine_memory("");
        follow_machine(server, uncounted_memory(server));
    }
    /* Left to itself, glibc comes to keep up to 64 MiB of freed blocks in each thread's arena. */
    mallopt(M_MMAP_THRESHOLD, LARGEST_KEPT_BLOCK);
    mallopt(M_TRIM_THRESHOLD, LARGEST_KEPT_BLOCK);
    return GW_OK;
}

gw_share *gw_http_share_of(gw_server *server, const gw_token *token)
{
    const bool has_own = token && server->shares.count > 1;
    return &server->shares.each[has_own ? token - server->tokens.items + 1 : 0];
}

/* Trimming holds up each thread in turn, so it is done only when much may be gained. */
void gw_http_tend_budget(gw_server *server)
{
    gw_shares *shares = &server->shares;
    const int64_t worthwhile = shares->capacity[GW_LIMIT_MEMORY] / 16;
    int64_t uncounted = uncounted_memory(server);
    if (!server->least_uncounted || uncounted < server->least_uncounted)
        server->least_uncounted = uncounted;
    if (shares->freed_memory > worthwhile && uncounted - server->least_uncounted > worthwhile) {
        shares->freed_memory = 0;
        malloc_trim(0);
        server->least_uncounted = uncounted = uncounted_memory(server);
    }
    if (server->machine_memory) follow_machine(server, uncounted);
}
