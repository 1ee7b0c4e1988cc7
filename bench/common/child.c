#include "common/child.h"

#include "base/clock.h"
#include "common/bench.h"

#include <fcntl.h>
#include <ftw.h>
#include <grp.h>
#include <malloc.h>
#include <pwd.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

/* NULL if there is no need to change. */
static const struct passwd *account_of(const char *user)
{
    if (!user || geteuid() != 0) return NULL;
    const struct passwd *account = getpwnam(user);
    bench_require(account != NULL, "there is no user %s", user);
    return account;
}

static bool become(const struct passwd *account)
{
    return !account || (setgroups(0, NULL) == 0 && setgid(account->pw_gid) == 0 &&
                        setuid(account->pw_uid) == 0 && chdir("/") == 0);
}

bench_child bench_start(const char *const *words, const char *user)
{
    const struct passwd *account = account_of(user);
    int input[2] = {0}, output[2] = {0};
    const pid_t pid = pipe2(input, O_CLOEXEC) == 0 && pipe2(output, O_CLOEXEC) == 0 ? fork() : -1;
    bench_require(pid >= 0, "cannot start %s: %s", words[0], strerror(errno));
    if (pid == 0) {
        signal(SIGQUIT, SIG_DFL); /* A script's background job starts with it ignored. */
        if (dup2(input[0], STDIN_FILENO) >= 0 && dup2(output[1], STDOUT_FILENO) >= 0 &&
            become(account) && prctl(PR_SET_PDEATHSIG, SIGQUIT) == 0)
            execvp(words[0], (char *const *)words);
        perror(words[0]);
        _exit(1);
    }
    close(input[0]);
    close(output[1]);
    const bench_child child = {pid, fdopen(input[1], "w"), fdopen(output[0], "r")};
    bench_require(child.input && child.output, "out of memory");
    return child;
}

bool bench_finish(bench_child child)
{
    fclose(child.input);
    while (fgetc(child.output) != EOF)
        continue;
    fclose(child.output);
    int status = 0;
    return waitpid(child.pid, &status, 0) == child.pid && status == 0;
}

static gw_file_path root;
static bench_child cleaner;

static void clean_up(void)
{
    bench_finish(cleaner);
}

static void make_root(void)
{
    const char *parent = getenv("TMPDIR");
    root = gw_file_path_of("%s/geowake-bench-XXXXXX", parent && *parent ? parent : "/var/tmp");
    bench_require(mkdtemp(root.text) && chmod(root.text, 0711) == 0, "cannot make %s: %s",
                  root.text, strerror(errno));
    /* Its input ends when this process does, even by a signal. */
    cleaner = bench_start(
        BENCH_WORDS("sh", "-c", "trap '' INT QUIT TERM HUP; read -r _; rm -rf \"$0\"", root.text),
        NULL);
    atexit(clean_up);
}

gw_file_path bench_folder(const char *name, const char *user)
{
    if (!cleaner.pid) make_root();
    const gw_file_path path = gw_file_path_of("%s/%s-XXXXXX", root.text, name);
    gw_file_path made = path;
    const struct passwd *account = account_of(user);
    bench_require(mkdtemp(made.text) &&
                      (!account || chown(made.text, account->pw_uid, account->pw_gid) == 0),
                  "cannot make %s: %s", path.text, strerror(errno));
    return made;
}

void bench_folder_remove(const char *path)
{
    bench_require(bench_finish(bench_start(BENCH_WORDS("rm", "-r", path), NULL)),
                  "cannot remove %s", path);
}

static double size_so_far; /* nftw passes no context. */

static int add_size(const char *path, const struct stat *info, int kind, struct FTW *place)
{
    (void)path, (void)place;
    if (kind == FTW_F) size_so_far += (double)info->st_size;
    return 0;
}

double bench_folder_size(const char *path)
{
    size_so_far = 0;
    bench_require(nftw(path, add_size, 8, FTW_PHYS) == 0, "cannot measure %s: %s", path,
                  strerror(errno));
    return size_so_far;
}

static double status_bytes(pid_t pid, const char *field)
{
    char line[256];
    double bytes = 0;
    FILE *file = fopen(gw_file_path_of("/proc/%d/status", (int)pid).text, "r");
    while (file && fgets(line, sizeof line, file))
        if (strncmp(line, field, strlen(field)) == 0)
            bytes = 1024 * strtod(line + strlen(field), NULL);
    if (file) fclose(file);
    bench_require(bytes > 0, "cannot read the memory of %d", (int)pid);
    return bytes;
}

double bench_resident_bytes(pid_t pid)
{
    return status_bytes(pid, "VmRSS:");
}

double bench_peak_bytes(pid_t pid)
{
    return status_bytes(pid, "VmHWM:");
}

double bench_reset_peak(void)
{
    malloc_trim(0);
    FILE *control = fopen("/proc/self/clear_refs", "w");
    bench_require(control && fputs("5", control) >= 0 && fclose(control) == 0,
                  "cannot reset the peak of memory: %s", strerror(errno));
    return bench_resident_bytes(getpid());
}

double bench_child_cpu_seconds(pid_t pid)
{
    clockid_t clock;
    struct timespec used = {0};
    bench_require(clock_getcpuclockid(pid, &clock) == 0 && clock_gettime(clock, &used) == 0,
                  "cannot read the CPU time of %d", (int)pid);
    return (double)used.tv_sec + (double)used.tv_nsec * 1e-9;
}

double bench_await_rest(pid_t pid)
{
    enum { GLANCE_US = 20000, BUSY_US = GLANCE_US / 4, REST_SECONDS = 2 };
    double busy_until = bench_wall_seconds();
    while (bench_wall_seconds() < busy_until + REST_SECONDS) {
        const double before = bench_child_cpu_seconds(pid);
        gw_sleep_us(GLANCE_US);
        if (bench_child_cpu_seconds(pid) > before + BUSY_US * 1e-6)
            busy_until = bench_wall_seconds();
    }
    return busy_until;
}
