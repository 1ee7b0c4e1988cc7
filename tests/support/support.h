/* What tests of every folder share. */
#ifndef TESTS_SUPPORT_H
#define TESTS_SUPPORT_H

#include <geowake/text.h>

#include <criterion/criterion.h>

/* The calls under test pass `&failure`. */
extern _Thread_local gw_error failure;

#define ASSERT_OK(call) check_status((call), GW_OK, "", #call, __FILE__, __LINE__)

/* The call fails with `status`, and its message holds `words`. */
#define ASSERT_FAILS(call, status, words)                                                          \
    check_status((call), (status), (words), #call, __FILE__, __LINE__)

void check_status(gw_status actual, gw_status expected, const char *words, const char *call,
                  const char *file, int line);

/* Criterion's own string checks evaluate their arguments more than once. */
#define ASSERT_TEXT(actual, expected) check_text((actual), (expected), true, __FILE__, __LINE__)
#define ASSERT_HOLDS(actual, words) check_text((actual), (words), false, __FILE__, __LINE__)
void check_text(const char *actual, const char *expected, bool whole, const char *file, int line);

/* Failed checks name this, such as a seed. */
void set_context(const char *text);

/* printf into memory that lasts until the test ends. */
const char *formatted(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* A path in a directory of this test's own, which is removed when the test ends. */
const char *scratch_path(const char *name);

/* Writes a scratch file and returns its path. */
const char *scratch_file(const char *name, const char *contents);

/* The whole file, with a NUL after it, until the test ends. */
gw_text read_file(const char *path);

/* A path under ../shared/data. Skips the test if nothing is there. */
const char *shared_data(const char *name);

/* A long trial is shorter under a sanitizer, which is several times slower. */
#ifdef GW_SANITIZED
#define REPEATS(usual, sanitized) (sanitized)
#else
#define REPEATS(usual, sanitized) (usual)
#endif

/* How many seeds a random test tries: GEOWAKE_TEST_SEEDS, or else `usual`. */
int seed_count(int usual);

/* Seeded random numbers. */
uint64_t random_next(uint64_t *seed);
uint64_t random_below(uint64_t *seed, uint64_t limit);
double random_between(uint64_t *seed, double low, double high);

#endif
