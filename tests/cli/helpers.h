#ifndef TESTS_CLI_HELPERS_H
#define TESTS_CLI_HELPERS_H

#include "support/process.h"

/* Criterion's own string checks evaluate their arguments more than once. */
#define ASSERT_TEXT(actual, expected) check_text((actual), (expected), true, __FILE__, __LINE__)
#define ASSERT_HOLDS(actual, words) check_text((actual), (words), false, __FILE__, __LINE__)
void check_text(const char *actual, const char *expected, bool whole, const char *file, int line);

size_t occurrences(const char *text, const char *words);

/* What follows `words` in `text`, up to the next white space. */
const char *word_after(const char *text, const char *words);

/* Runs a program on a terminal, on which `typed` is waiting to be read. */
process run_on_terminal(const char *const *words, const char *typed);

#endif
