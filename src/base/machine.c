#include "base/machine.h"

#include "base/files.h"

#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

enum { LARGEST_FILE = 64 << 10 };

/* The number at `index` in a file of them; 0 if there is none, as for `max`. */
static int64_t read_number(const char *folder, const char *name, int index)
{
    GW_SCOPED(gw_buffer_free) gw_buffer text = {0};
    const gw_file_path path = gw_file_path_of("%s/%s", folder, name);
    char *at = gw_file_read(path.text, LARGEST_FILE, &text, NULL) == GW_OK
                   ? (char *)gw_buffer_string(&text)
                   : NULL;
    int64_t number = 0;
    for (int i = 0; at && i <= index; i++)
        number = strtoll(at, &at, 10);
    return number;
}

static int64_t lesser_limit(int64_t limit, int64_t other)
{
    return other > 0 && other < limit ? other : limit;
}

/* Each reads the files of both versions of control groups, and gives 0 or less for no limit. */
typedef int64_t limit_reader(const char *folder);

static int64_t read_memory(const char *folder)
{
    int64_t limit = lesser_limit(INT64_MAX, read_number(folder, "memory.max", 0));
    limit = lesser_limit(limit, read_number(folder, "memory.high", 0));
    return lesser_limit(limit, read_number(folder, "memory.limit_in_bytes", 0));
}

static int64_t read_cores(const char *folder)
{
    const int64_t quota =
        read_number(folder, "cpu.max", 0) + read_number(folder, "cpu.cfs_quota_us", 0);
    const int64_t period =
        read_number(folder, "cpu.max", 1) + read_number(folder, "cpu.cfs_period_us", 0);
    return quota > 0 && period > 0 ? (quota + period - 1) / period : 0;
}

/* A group is bound by those above it too. In a container, only the top one may be there. */
static int64_t limit_by_groups(int64_t limit, const char *root, limit_reader *read_limit)
{
    GW_SCOPED(gw_buffer_free) gw_buffer text = {0};
    gw_file_read(gw_file_path_of("%s/proc/self/cgroup", root).text, LARGEST_FILE, &text, NULL);
    /* A line is `NUMBER:CONTROLLERS:PATH`. */
    for (char *rest = (char *)gw_buffer_string(&text), *group; (group = strsep(&rest, "\n"));) {
        strsep(&group, ":");
        const char *controllers = strsep(&group, ":");
        for (char *slash = group; slash;) {
            const gw_file_path folder =
                gw_file_path_of("%s/sys/fs/cgroup/%s%s", root, controllers, group);
            limit = lesser_limit(limit, read_limit(folder.text));
            if ((slash = strrchr(group, '/'))) *slash = 0;
        }
    }
    return limit;
}

int64_t gw_machine_memory(const char *root)
{
    return limit_by_groups((int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE), root,
                           read_memory);
}

int gw_machine_cores(const char *root)
{
    cpu_set_t allowed;
    const int64_t cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                              ? CPU_COUNT(&allowed)
                              : sysconf(_SC_NPROCESSORS_ONLN);
    return (int)limit_by_groups(cores > 1 ? cores : 1, root, read_cores);
}

int64_t gw_resident_memory(void)
{
    enum { RESIDENT = 1, OF_FILES = 2 };
    const int64_t pages =
        read_number("/proc/self", "statm", RESIDENT) - read_number("/proc/self", "statm", OF_FILES);
    return pages > 0 ? pages * sysconf(_SC_PAGESIZE) : 0;
}
