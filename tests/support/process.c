#include "support/process.h"

#include "base/clock.h"
#include "base/hash.h"

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PATIENCE_MS = 120000 };

static bool has_store;

void use_new_store(bool kafka)
{
    const char *brokers = kafka ? getenv("GEOWAKE_TEST_BROKERS") : "";
    cr_assert(brokers && (*brokers || !kafka),
              "GEOWAKE_TEST_BROKERS is not set; `tools/dev test` starts a broker and sets it");
    const char *unique = formatted("test-%016" PRIx64, gw_random());
    setenv("GEOWAKE_BROKERS", formatted("%s", brokers), 1);
    setenv("GEOWAKE_CATALOG", unique, 1);
    setenv("GEOWAKE_DATA", scratch_path(unique), 1);
    unsetenv("GEOWAKE_KAFKA_CONFIG");
    unsetenv("GEOWAKE_TIMEOUT");
    unsetenv("GEOWAKE_REPLICATION_FACTOR");
    has_store = true;
}

const char *store_brokers(void)
{
    const char *brokers = getenv("GEOWAKE_BROKERS");
    return brokers ? brokers : "";
}

static _Noreturn void become(const char *path, const char *const *words, const process *self,
                             redirection streams)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    signal(SIGPIPE, SIG_DFL);
    dup2(streams.input ? streams.input : open("/dev/null", O_RDONLY), STDIN_FILENO);
    dup2(streams.output ? streams.output : open(self->out_path, O_WRONLY), STDOUT_FILENO);
    dup2(open(self->err_path, O_WRONLY), STDERR_FILENO);
    closefrom(STDERR_FILENO + 1);
    execv(path, (char *const *)words);
    _exit(127);
}

process start_process(const char *const *words, redirection streams)
{
    static int started;
    if (!has_store) use_new_store(false);
    started++;
    process running = {.command = words[0],
                       .out_path = scratch_file(formatted("process-%d.out", started), ""),
                       .err_path = scratch_file(formatted("process-%d.err", started), "")};
    for (const char *const *word = words + 1; *word; word++)
        running.command = formatted("%s %s", running.command, *word);
    const char *path = formatted("%s/%s", PROGRAM_DIR, words[0]);
    cr_assert(access(path, X_OK) == 0, "%s is not built", path);
    running.pid = fork();
    if (running.pid == 0) become(path, words, &running, streams);
    cr_assert(running.pid > 0);
    return running;
}

/* Until `*text` holds `words`; or, if `text` is NULL, until the process ends. */
static void wait_for(process *p, const char *const *text, const char *words)
{
    const int64_t deadline = gw_monotonic_ms() + PATIENCE_MS;
    for (;; gw_sleep_us(text ? 10000 : 1000)) {
        int status;
        if (p->pid && waitpid(p->pid, &status, WNOHANG) == p->pid) {
            p->status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
            p->pid = 0;
        }
        const bool hopeless = !p->pid || gw_ms_until(deadline) == 0;
        if (!text && !hopeless) continue;
        p->out = read_file(p->out_path).data;
        p->err = read_file(p->err_path).data;
        if (text ? strstr(*text, words) != NULL : !p->pid) return;
        cr_assert(!hopeless, "`%s` did not come to \"%s\". It wrote:\n%.2000s\n%.2000s", p->command,
                  words, p->out, p->err);
    }
}

void wait_for_out(process *running, const char *words)
{
    wait_for(running, &running->out, words);
}

void wait_for_err(process *running, const char *words)
{
    wait_for(running, &running->err, words);
}

process finish_process(process running)
{
    wait_for(&running, NULL, "its end");
    return running;
}

const char *check_exit(process ended, int status, const char *words, const char *file, int line)
{
    cr_assert(ended.status == status && strstr(ended.err, words),
              "%s:%d: `%s` gave status %d and \"%.4000s\", expected %d and \"%s\"", file, line,
              ended.command, ended.status, ended.err, status, words);
    return ended.out;
}
