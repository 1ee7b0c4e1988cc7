#include "faults/broker.h"

#include "faults/children.h"

#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

static const char *directory;

static int take_broker(int kind)
{
    directory = getenv("GEOWAKE_TEST_KAFKA_DIR");
    cr_assert(directory && *directory,
              "GEOWAKE_TEST_KAFKA_DIR is not set; `tools/dev test` starts a broker and sets it");
    directory = formatted("%s", directory);
    const int lock =
        open(formatted("%s/tests.lock", directory), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    cr_assert(lock >= 0 && flock(lock, kind) == 0);
    return lock;
}

void share_broker(void)
{
    take_broker(LOCK_SH);
}

static void run_script(int starts)
{
    dup2(open("/dev/null", O_WRONLY), STDOUT_FILENO);
    closefrom(STDERR_FILENO + 1);
    execl(SOURCE_DIR "/tools/kafka/broker", "broker", starts ? "start" : "stop", directory, NULL);
    _exit(127);
}

void stop_broker(void)
{
    cr_assert_eq(finish_child(start_child(run_script, false)), 0);
}

void start_broker(void)
{
    cr_assert_eq(finish_child(start_child(run_script, true)), 0);
}

/* Whether each thread is in that state: T for stopped, Z for dead. */
static bool is_still(long pid, char state)
{
    glob_t threads = {0};
    glob(formatted("/proc/%ld/task/*/stat", pid), 0, NULL, &threads);
    bool still = state == 'T' || threads.gl_pathc <= 1;
    for (size_t i = 0; still && i < threads.gl_pathc; i++) {
        char line[128] = "";
        FILE *file = fopen(threads.gl_pathv[i], "r");
        if (file && fgets(line, sizeof line, file)) still = strrchr(line, ')')[2] == state;
        if (file) fclose(file);
    }
    globfree(&threads);
    return still;
}

void signal_broker(int signal_number)
{
    const long pid = strtol(read_file(formatted("%s/pid", directory)).data, NULL, 10);
    cr_assert(pid > 1 && kill((pid_t)pid, signal_number) == 0);
    AWAIT(signal_number == SIGCONT || is_still(pid, signal_number == SIGSTOP ? 'T' : 'Z'));
}

/* A shell inherits the lock as its output, and waits for the end of its input: of this process. */
void own_broker(void)
{
    const int lock = take_broker(LOCK_EX);
    int life[2];
    cr_assert(pipe2(life, O_CLOEXEC) == 0);
    const pid_t guardian = fork();
    if (guardian == 0) {
        setsid();
        dup2(life[0], STDIN_FILENO);
        dup2(lock, STDOUT_FILENO);
        closefrom(STDERR_FILENO + 1);
        execlp("sh", "sh", "-c",
               "cat; kill -CONT \"$(cat \"$1/pid\")\"; (\"$0\" start \"$1\" >/dev/null); exit",
               SOURCE_DIR "/tools/kafka/broker", directory, NULL);
        _exit(127);
    }
    cr_assert(guardian > 0);
}
