#include "pipeline/child.h"

#include "base/files.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { INPUT, OUTPUT, ERRORS, REPORT, PIPE_COUNT, READ_END = 0, WRITE_END = 1 };

/* After a fork, so it takes no lock and no memory. A failure's errno goes to the report pipe. */
static _Noreturn void become(const char *const *command, const char *directory, pid_t parent,
                             int pipes[PIPE_COUNT][2])
{
    sigset_t none;
    sigemptyset(&none);
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    signal(SIGPIPE, SIG_DFL);
    signal(SIGXFSZ, SIG_DFL);
    sigprocmask(SIG_SETMASK, &none, NULL);
    close_range(STDERR_FILENO + 1, ~0U, CLOSE_RANGE_CLOEXEC);
    if (getppid() == parent && dup2(pipes[INPUT][READ_END], STDIN_FILENO) >= 0 &&
        dup2(pipes[OUTPUT][WRITE_END], STDOUT_FILENO) >= 0 &&
        dup2(pipes[ERRORS][WRITE_END], STDERR_FILENO) >= 0 && chdir(directory) == 0)
        execvp(command[0], (char *const *)command);
    const int cause = errno;
    _exit(write(pipes[REPORT][WRITE_END], &cause, sizeof cause) > 0 ? 127 : 126);
}

static int take_end(int *end)
{
    const int taken = *end;
    *end = -1;
    fcntl(taken, F_SETFL, O_NONBLOCK);
    return taken;
}

gw_status gw_child_start(gw_child *child, const char *const *command, const char *directory,
                         gw_error *err)
{
    int pipes[PIPE_COUNT][2], made = 0;
    while (made < PIPE_COUNT && pipe2(pipes[made], O_CLOEXEC) == 0)
        made++;
    const pid_t parent = getpid(), pid = made == PIPE_COUNT ? fork() : -1;
    if (pid == 0) become(command, directory, parent, pipes);
    int cause = pid < 0 ? errno : 0;
    if (pid > 0) {
        *child = (gw_child){pid, take_end(&pipes[INPUT][WRITE_END]),
                            take_end(&pipes[OUTPUT][READ_END]), take_end(&pipes[ERRORS][READ_END])};
        close(pipes[REPORT][WRITE_END]);
        pipes[REPORT][WRITE_END] = -1;
        if (read(pipes[REPORT][READ_END], &cause, sizeof cause) > 0) gw_child_stop(child);
    }
    for (int i = 0; i < 2 * made; i++)
        if (pipes[i / 2][i % 2] >= 0) close(pipes[i / 2][i % 2]);
    errno = cause;
    return cause ? gw_fail_errno(err, "run", command[0]) : GW_OK;
}

int gw_child_stop(gw_child *child)
{
    int status = 0;
    if (!child->pid) return status;
    kill(-child->pid, SIGKILL);
    kill(child->pid, SIGKILL); /* It may have left its group. */
    waitpid(child->pid, &status, 0);
    close(child->input);
    close(child->output);
    close(child->errors);
    *child = (gw_child){0};
    return status;
}

/* The file's text, which is empty if the process has gone. */
static const char *read_facts(const char *path, gw_buffer *text)
{
    enum { MAX_FACTS_SIZE = 1 << 20 };
    gw_buffer_clear(text);
    (void)gw_file_read(path, MAX_FACTS_SIZE, text, NULL);
    const char *string = gw_buffer_string(text);
    return string ? string : "";
}

static int64_t resident_pages(long pid, int depth)
{
    gw_buffer text = {0};
    const char *second =
        strchr(read_facts(gw_file_path_of("/proc/%ld/statm", pid).text, &text), ' ');
    int64_t pages = second ? strtoll(second, NULL, 10) : 0;
    const char *children =
        read_facts(gw_file_path_of("/proc/%ld/task/%ld/children", pid, pid).text, &text);
    char *rest = NULL;
    for (long each; depth > 0 && (each = strtol(children, &rest, 10)) > 0; children = rest)
        pages += resident_pages(each, depth - 1);
    gw_buffer_free(&text);
    return pages;
}

int64_t gw_child_resident_size(const gw_child *child)
{
    enum { GENERATIONS = 16 };
    return resident_pages(child->pid, GENERATIONS) * sysconf(_SC_PAGESIZE);
}
