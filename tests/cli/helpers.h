#ifndef TESTS_CLI_HELPERS_H
#define TESTS_CLI_HELPERS_H

#include "support/process.h"

size_t occurrences(const char *text, const char *words);

/* What follows `words` in `text`, up to the next white space. */
const char *word_after(const char *text, const char *words);

/* Runs a program on a terminal, on which `typed` is waiting to be read. */
process run_on_terminal(const char *const *words, const char *typed);

#endif
