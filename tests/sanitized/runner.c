/* Runs Criterion's tests in sanitizer builds. Criterion's own runner does not start under TSan, and
 * passes a test whose process reports leaks on its way out. An argument selects SUITE/TEST names
 * that match it, as a shell pattern. */
#include <criterion/criterion.h>

#include <fnmatch.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SKIPPED = 77, JOBS = 3, LIMIT_SECONDS = 900 };

/* The linker names the ends of the sections that Criterion's macros fill. */
extern struct criterion_test *first_test[] __asm__("__start_cr_tst");
extern struct criterion_test *end_of_tests[] __asm__("__stop_cr_tst");
extern struct criterion_suite *first_suite[] __asm__("__start_cr_sts") __attribute__((weak));
extern struct criterion_suite *end_of_suites[] __asm__("__stop_cr_sts") __attribute__((weak));

static const struct criterion_test *current;
static struct criterion_test_extra_data suite;
static bool has_failed;

void criterion_internal_test_setup(void)
{
    if (suite.init) suite.init();
    if (current->data->init) current->data->init();
}

void criterion_internal_test_main(void (*fn)(void))
{
    fn();
}

void criterion_internal_test_teardown(void)
{
    if (current->data->fini) current->data->fini();
    if (suite.fini) suite.fini();
}

void criterion_send_assert(struct criterion_assert_stats *stats)
{
    has_failed |= !stats->passed;
    if (!stats->passed) fprintf(stderr, "%s:%u: %s\n", stats->file, stats->line, stats->message);
}

void criterion_abort_test(void)
{
    _exit(EXIT_FAILURE);
}

void criterion_continue_test(void)
{
}

void criterion_skip_test(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
    _exit(SKIPPED);
}

static pid_t start(const struct criterion_test *test)
{
    const pid_t child = fork();
    if (child != 0) return child;
    current = test;
    for (struct criterion_suite **each = first_suite; each != end_of_suites; each++)
        if (*each && strcmp((*each)->name, test->category) == 0) suite = *(*each)->data;
    alarm(LIMIT_SECONDS);
    test->test();
    exit(has_failed ? EXIT_FAILURE : EXIT_SUCCESS);
}

int main(int argc, char **argv)
{
    struct {
        pid_t pid;
        const struct criterion_test *test;
    } jobs[JOBS];
    int running = 0, passed = 0, failed = 0, skipped = 0;
    for (struct criterion_test **next = first_test; next != end_of_tests || running > 0;) {
        if (next != end_of_tests && running < JOBS) {
            const struct criterion_test *test = *next++;
            if (!test || (argc > 1 && fnmatch(argv[1], test->data->identifier_, 0) != 0)) continue;
            jobs[running].test = test;
            if ((jobs[running++].pid = start(test)) < 0) return EXIT_FAILURE;
            continue;
        }
        int status = 0, job = 0;
        const pid_t ended = wait(&status);
        while (job < running - 1 && jobs[job].pid != ended)
            job++;
        const int code = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
        ++*(code == 0 ? &passed : code == SKIPPED ? &skipped : &failed);
        if (code != 0)
            fprintf(stderr, "%s %s (status %d)\n", code == SKIPPED ? "SKIP" : "FAIL",
                    jobs[job].test->data->identifier_, code);
        jobs[job] = jobs[--running];
    }
    printf("%d passed, %d failed, %d skipped\n", passed, failed, skipped);
    return failed > 0 || passed == 0;
}
