#include "faults/children.h"

#include "base/clock.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CHILD_LIMIT_SECONDS = 180, TURN_US = 10000, MOST_TURNS = 6000 };

static bool is_child;

void *shared_memory(size_t size)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    cr_assert(memory != MAP_FAILED);
    return memory;
}

pid_t start_child(void (*run)(int argument), int argument)
{
    const pid_t child = fork();
    if (child == 0) {
        is_child = true;
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        alarm(CHILD_LIMIT_SECONDS);
        run(argument);
        _exit(0);
    }
    cr_assert(child > 0);
    return child;
}

int finish_child(pid_t child)
{
    int status;
    cr_assert(waitpid(child, &status, 0) == child);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

void child_passes(const char *fault)
{
    if (!fault) return;
    if (!is_child) cr_assert_fail("%s\n%s", fault, notices());
    fprintf(stderr, "a child failed: %s\n", fault);
    _exit(1);
}

void await_turn(int turns, const char *condition)
{
    if (turns == MOST_TURNS) child_passes(formatted("waited in vain for %s", condition));
    gw_sleep_us(TURN_US);
}
