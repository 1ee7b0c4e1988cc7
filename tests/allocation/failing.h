/* Makes allocations fail, on any thread: those of our own code, and SQLite's. */
#ifndef TESTS_ALLOCATION_FAILING_H
#define TESTS_ALLOCATION_FAILING_H

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    /* The first of our own allocations fails whose innermost calls, this many, have not yet had a
     * failure. With 0, the one with the number `nth` fails, counted from 1. */
    int depth;
    uint64_t nth;
    int more; /* So many of the next fail too. */
} failure_plan;

typedef struct {
    uint64_t allocations;
    bool has_failed;
} failure_tally;

/* Before SQLite is first used. */
void intercept_sqlite(void);

void start_failing(failure_plan wanted);
failure_tally stop_failing(void);

/* The calls that led to the last failure, as an addr2line command. */
const char *place_of_failure(void);

#endif
