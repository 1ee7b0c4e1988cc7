/* Changing a store's files behind its back. */
#ifndef TESTS_FAULTS_FILES_H
#define TESTS_FAULTS_FILES_H

#include "faults/children.h"

enum { PAGE = 4096 };

/* Writes into the file as it is. SQLite's locks on it, in this process, end. */
void overwrite(const char *path, size_t offset, gw_text bytes);

/* A second call mends it. */
void flip_bit(const char *path, size_t bit);

/* Makes `path` a file of these contents, with no companions. */
void lay_file(const char *path, gw_text contents);

#endif
