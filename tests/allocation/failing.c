#include "allocation/failing.h"

#include "support/support.h"

#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <pthread.h>
#include <sqlite3.h>

enum { OWN_FRAMES = 2, MOST_FRAMES = 48, MOST_STACKS = 1 << 16 };

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static bool is_failing;
static failure_plan plan;
static failure_tally tally;
static void *frames[MOST_FRAMES];
static int frame_count;

static bool is_new_stack(void)
{
    static uint64_t known[MOST_STACKS];
    uint64_t hash = 0;
    for (int i = 0; i < frame_count; i++) {
        hash ^= (uintptr_t)frames[i];
        hash = random_next(&hash);
    }
    size_t slot = hash % MOST_STACKS;
    for (; known[slot]; slot = (slot + 1) % MOST_STACKS)
        if (known[slot] == hash) return false;
    known[slot] = hash;
    return true;
}

__attribute__((noinline)) static bool must_fail(bool is_ours)
{
    pthread_mutex_lock(&mutex);
    bool fails = false;
    if (is_failing && tally.has_failed) {
        fails = plan.more-- > 0;
    } else if (is_failing) {
        fails = ++tally.allocations == plan.nth;
        if (plan.depth && is_ours) {
            frame_count = backtrace(frames, OWN_FRAMES + plan.depth);
            fails = is_new_stack();
        }
        if (fails) frame_count = backtrace(frames, MOST_FRAMES);
        tally.has_failed = fails;
    }
    pthread_mutex_unlock(&mutex);
    if (fails) errno = ENOMEM;
    return fails;
}

void start_failing(failure_plan wanted)
{
    pthread_mutex_lock(&mutex);
    plan = wanted;
    tally = (failure_tally){0};
    is_failing = true;
    pthread_mutex_unlock(&mutex);
}

failure_tally stop_failing(void)
{
    pthread_mutex_lock(&mutex);
    is_failing = false;
    pthread_mutex_unlock(&mutex);
    return tally;
}

const char *place_of_failure(void)
{
    Dl_info program, each;
    dladdr(&plan, &program);
    const char *text = formatted("addr2line -fpse %s", PROGRAM_DIR "/test-allocation");
    for (int i = OWN_FRAMES; i < frame_count; i++)
        if (dladdr(frames[i], &each) && each.dli_fbase == program.dli_fbase)
            text = formatted("%s %tx", text, (char *)frames[i] - (char *)each.dli_fbase - 1);
    return text;
}

static sqlite3_mem_methods sqlite_own;

static void *sqlite_malloc(int size)
{
    return must_fail(false) ? NULL : sqlite_own.xMalloc(size);
}

static void *sqlite_realloc(void *block, int size)
{
    return must_fail(false) ? NULL : sqlite_own.xRealloc(block, size);
}

void intercept_sqlite(void)
{
    cr_assert_eq(sqlite3_config(SQLITE_CONFIG_GETMALLOC, &sqlite_own), SQLITE_OK);
    sqlite3_mem_methods methods = sqlite_own;
    methods.xMalloc = sqlite_malloc;
    methods.xRealloc = sqlite_realloc;
    cr_assert_eq(sqlite3_config(SQLITE_CONFIG_MALLOC, &methods), SQLITE_OK);
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl*,bugprone-macro-parentheses): the linker's
 * names. */
#define WRAP(type, name, parameters, arguments, refusal)                                           \
    type __real_##name parameters;                                                                 \
    type __wrap_##name parameters;                                                                 \
    type __wrap_##name parameters                                                                  \
    {                                                                                              \
        return must_fail(true) ? (refusal) : __real_##name arguments;                              \
    }
WRAP(void *, malloc, (size_t size), (size), NULL)
WRAP(void *, calloc, (size_t count, size_t size), (count, size), NULL)
WRAP(void *, realloc, (void *block, size_t size), (block, size), NULL)
WRAP(void *, reallocarray, (void *block, size_t count, size_t size), (block, count, size), NULL)
WRAP(void *, aligned_alloc, (size_t alignment, size_t size), (alignment, size), NULL)
WRAP(int, posix_memalign, (void **to, size_t alignment, size_t size), (to, alignment, size), ENOMEM)
WRAP(char *, strdup, (const char *text), (text), NULL)
WRAP(char *, strndup, (const char *text, size_t size), (text, size), NULL)
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl*,bugprone-macro-parentheses) */
