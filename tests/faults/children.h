/* Copies of the test's process. Start one only while the test has no store open: neither threads
 * nor SQLite's locks survive a fork. */
#ifndef TESTS_FAULTS_CHILDREN_H
#define TESTS_FAULTS_CHILDREN_H

#include "support/stores.h"

/* Zeroed memory that children share with the test. */
void *shared_memory(size_t size);

pid_t start_child(void (*run)(int argument), int argument);

/* The exit status, or 128 plus the signal. */
int finish_child(pid_t child);

/* A child cannot use Criterion's assertions: these end it with a message and status 1. In the
 * test's own process they assert. */
#define CHILD_OK(call) child_passes((call) == GW_OK ? NULL : failure.message)
void child_passes(const char *fault);

/* Asks again and again, for up to a minute. */
#define AWAIT(condition)                                                                           \
    for (int await_turns = 0; !(condition); await_turns++)                                         \
    await_turn(await_turns, #condition)
void await_turn(int turns, const char *condition);

#endif
