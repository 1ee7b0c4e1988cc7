/* Running the programs as new processes. One that outlives its test is killed. */
#ifndef TESTS_SUPPORT_PROCESS_H
#define TESTS_SUPPORT_PROCESS_H

#include "support/support.h"

#include <sys/types.h>

/* Sets the GEOWAKE_ variables to a new, empty store, on the broker in GEOWAKE_TEST_BROKERS or on
 * the embedded log. Until a test calls it, programs get an embedded store of that test's own. */
void use_new_store(bool kafka);

/* Those of the store that use_new_store chose: empty for the embedded log. */
const char *store_brokers(void);

/* Defines the test twice: NAME_embedded and NAME_kafka. */
#define TEST_ON_BOTH_LOGS(suite, name)                                                             \
    static void suite##_##name(void);                                                              \
    Test(suite, name##_embedded)                                                                   \
    {                                                                                              \
        use_new_store(false);                                                                      \
        suite##_##name();                                                                          \
    }                                                                                              \
    Test(suite, name##_kafka)                                                                      \
    {                                                                                              \
        use_new_store(true);                                                                       \
        suite##_##name();                                                                          \
    }                                                                                              \
    static void suite##_##name(void)

/* Descriptors for the process. Zero gives empty input, and output that is captured. */
typedef struct {
    int input, output;
} redirection;

typedef struct {
    pid_t pid;
    const char *command, *out_path, *err_path;
    int status;            /* Once it has ended: the exit status, or 128 plus the signal. */
    const char *out, *err; /* As of the last wait. They last until the test ends. */
} process;

/* A program's name in PROGRAM_DIR, and its arguments. */
#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

process start_process(const char *const *words, redirection streams);

/* These waits fail the test after two minutes, or if the process ends without writing `words`. */
void wait_for_out(process *running, const char *words);
void wait_for_err(process *running, const char *words);
process finish_process(process running);

#define START(...) start_process(WORDS(__VA_ARGS__), (redirection){0})
#define RUN(...) finish_process(START(__VA_ARGS__))

/* Checks the exit status, and that standard error holds `words`. Gives standard output. */
#define ASSERT_EXITS(ended, status, words)                                                         \
    check_exit((ended), (status), (words), __FILE__, __LINE__)
const char *check_exit(process ended, int status, const char *words, const char *file, int line);

/* Runs `geowake`, which must succeed, and gives its standard output. */
#define GEOWAKE(...) ASSERT_EXITS(RUN("geowake", __VA_ARGS__), 0, "")

#endif
