#include "support/support.h"

#include "base/files.h"

#include "base/arena.h"
#include "base/buffer.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

_Thread_local gw_error failure;

static gw_arena *memory;
static char scratch[256];
static pid_t scratch_owner;

static const char *context = "";

void set_context(const char *text)
{
    context = formatted("%s: ", text);
}

void check_status(gw_status actual, gw_status expected, const char *words, const char *call,
                  const char *file, int line)
{
    cr_assert(actual == expected && (actual == GW_OK || strstr(failure.message, words)),
              "%s:%d: %s%s gave status %d \"%s\", expected %d \"%s\"", file, line, context, call,
              actual, actual == GW_OK ? "" : failure.message, expected, words);
}

void check_text(const char *actual, const char *expected, bool whole, const char *file, int line)
{
    cr_assert(whole ? strcmp(actual, expected) == 0 : strstr(actual, expected) != NULL,
              "%s:%d: %sgot\n%.4000s\nexpected%s\n%s", file, line, context, actual,
              whole ? "" : " in it", expected);
}

static const char *keep(const void *data, size_t size)
{
    if (!memory) memory = gw_arena_new();
    return gw_arena_copy(memory, data, size);
}

const char *formatted(const char *format, ...)
{
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    const int size = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (size < 0) abort();
    const char *kept = keep(text, (size_t)size);
    free(text);
    return kept;
}

static void remove_scratch(void)
{
    if (getpid() == scratch_owner) gw_remove_tree(scratch);
}

const char *scratch_path(const char *name)
{
    if (!scratch[0]) {
        snprintf(scratch, sizeof scratch, "%s/geowake-test-XXXXXX", P_tmpdir);
        cr_assert(mkdtemp(scratch));
        scratch_owner = getpid();
        atexit(remove_scratch);
    }
    return formatted("%s/%s", scratch, name);
}

const char *scratch_file(const char *name, const char *contents)
{
    const char *path = scratch_path(name);
    FILE *file = fopen(path, "w");
    cr_assert(file && fputs(contents, file) >= 0 && fclose(file) == 0, "cannot write %s", path);
    return path;
}

gw_text read_file(const char *path)
{
    FILE *file = fopen(path, "r");
    cr_assert(file, "cannot read %s", path);
    gw_buffer contents = {0};
    char chunk[1 << 14];
    for (size_t size; (size = fread(chunk, 1, sizeof chunk, file)) > 0;)
        gw_buffer_add(&contents, chunk, size);
    fclose(file);
    const gw_text text = {keep(contents.data, contents.size), contents.size};
    gw_buffer_free(&contents);
    return text;
}

const char *shared_data(const char *name)
{
    const char *path = formatted("%s/../shared/data/%s", SOURCE_DIR, name);
    if (access(path, R_OK) != 0) cr_skip_test("%s is absent", path);
    return path;
}

int seed_count(int usual)
{
    const char *given = getenv("GEOWAKE_TEST_SEEDS");
    return given ? (int)strtol(given, NULL, 10) : usual;
}

/* SplitMix64. */
uint64_t random_next(uint64_t *seed)
{
    uint64_t z = *seed += 0x9e3779b97f4a7c15U;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9U;
    z = (z ^ (z >> 27)) * 0x94d049bb133111ebU;
    return z ^ (z >> 31);
}

uint64_t random_below(uint64_t *seed, uint64_t limit)
{
    return random_next(seed) % limit;
}

double random_between(uint64_t *seed, double low, double high)
{
    return low + (high - low) * (double)(random_next(seed) >> 11) * 0x1p-53;
}
