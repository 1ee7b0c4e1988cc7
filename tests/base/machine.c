#include "base/machine.h"

#include "base/files.h"
#include "support/support.h"

static void write_in(const char *folder, const char *name, const char *contents)
{
    ASSERT_OK(gw_make_directories(scratch_path(folder), 0700, &failure));
    scratch_file(formatted("%s/%s", folder, name), contents);
}

Test(machine, a_group_is_bound_by_those_above_it)
{
    const char *root = scratch_path(".");
    const int64_t whole = gw_machine_memory(root);
    write_in("proc/self", "cgroup", "0::/system.slice/geowake.service\n");
    write_in("sys/fs/cgroup/system.slice/geowake.service", "memory.max", "max\n");
    write_in("sys/fs/cgroup/system.slice/geowake.service", "cpu.max", "max 100000\n");
    cr_assert_eq(gw_machine_memory(root), whole);
    write_in("sys/fs/cgroup/system.slice", "memory.max", "300000000\n");
    write_in("sys/fs/cgroup/system.slice", "cpu.max", "50000 100000\n");
    cr_assert_eq(gw_machine_memory(root), 300000000);
    cr_assert_eq(gw_machine_cores(root), 1);
    write_in("sys/fs/cgroup/system.slice/geowake.service", "memory.high", "200000000\n");
    cr_assert_eq(gw_machine_memory(root), 200000000);
}

Test(machine, a_container_sees_only_the_top_of_its_first_version_groups)
{
    const char *root = scratch_path(".");
    write_in("proc/self", "cgroup", "4:memory:/docker/abc\n2:cpu,cpuacct:/docker/abc\n");
    write_in("sys/fs/cgroup/memory", "memory.limit_in_bytes", "100000000\n");
    write_in("sys/fs/cgroup/cpu,cpuacct", "cpu.cfs_quota_us", "100000\n");
    write_in("sys/fs/cgroup/cpu,cpuacct", "cpu.cfs_period_us", "100000\n");
    cr_assert_eq(gw_machine_memory(root), 100000000);
    cr_assert_eq(gw_machine_cores(root), 1);
}
