/* What grouping is built from: words for texts, members, and the numbers of buckets. */
#include "aggregate/buckets.h"
#include "aggregate/members.h"
#include "base/text.h"
#include "support/support.h"
#include "support/tasks.h"

#include <inttypes.h>
#include <stdio.h>

Test(words, differ_as_their_texts_do_and_give_them_back)
{
    static const char *const texts[] = {
        "",   "0",         "00",         "7",          "07",        "a",          "a7",   "a07",
        "7a", "999999999", "0999999999", "1000000000", "000000000", "0000000000", "a1b2", "a1b02"};
    gw_words words = {0}, other = {0};
    gw_arena *arena = gw_arena_new();
    int64_t found[GW_COUNT_OF(texts)], others[GW_COUNT_OF(texts)];
    for (size_t i = 0, last = GW_COUNT_OF(texts) - 1; i <= last; i++) {
        found[i] = gw_word_of(&words, gw_text_of(texts[i]));
        others[last - i] = gw_word_of(&other, gw_text_of(texts[last - i]));
        cr_assert_neq(found[i], GW_NO_WORD);
    }
    gw_buffer memory = {0};
    const uint32_t *stems = gw_words_merge(&words, &other, &memory);
    cr_assert_not_null(stems);
    for (size_t i = 0; i < GW_COUNT_OF(texts); i++) {
        ASSERT_TEXT(gw_word_text(&words, found[i], arena).data, texts[i]);
        cr_assert_eq(gw_word_moved(others[i], stems), found[i], "%s", texts[i]);
    }
    cr_assert_eq(gw_word_moved(GW_NO_WORD, stems), GW_NO_WORD);
    gw_buffer_free(&memory);
    gw_arena_free(arena);
    gw_words_free(&words);
    gw_words_free(&other);
}

Test(words, of_numbers_are_those_of_their_texts)
{
    static const int64_t numbers[] = {0, 9, 10, 99999, 100000, 999999999, 1000000000};
    gw_words words = {0};
    for (int digits = 1; digits <= 11; digits++) {
        for (size_t i = 0; i < GW_COUNT_OF(numbers); i++) {
            int64_t word;
            const bool is_quick =
                gw_words_of_numbers(&words, gw_text_of("V"), (size_t)digits, numbers + i, 1, &word);
            const char *text = formatted("V%0*" PRId64, digits, numbers[i]);
            cr_assert_eq(is_quick, strlen(text) <= 10, "%s", text);
            cr_assert(!is_quick || word == gw_word_of(&words, gw_text_of(text)), "%s", text);
        }
    }
    cr_assert_not(gw_words_of_numbers(&words, gw_text_of("V1"), 1, numbers, 1, &(int64_t){0}));
    gw_words_free(&words);
}

static gw_status stop(gw_task *task, gw_error *err)
{
    (void)task;
    return gw_fail(err, GW_ERR_UNAVAILABLE, "the client has gone");
}

static bool spread(gw_task *task)
{
    (void)task;
    return true;
}

enum { GROUPS = 700, IDS = 6000, LISTS = 8, LONGEST = 255 };

static bool has_member[GROUPS][IDS];

/* Group 0 gets many, and the last none. `groups` tells what each is called in `has_member`. */
static void add_members(gw_members *members, uint64_t *seed, const uint32_t *groups)
{
    uint32_t some[LISTS], sizes[LISTS];
    int64_t ids[LISTS * LONGEST], *id = ids;
    for (size_t i = 0; i < LISTS; i++) {
        some[i] = i ? (uint32_t)random_below(seed, GROUPS - 1) : 0;
        sizes[i] = 1 + (uint32_t)random_below(seed, LONGEST);
        for (size_t left = sizes[i]; left > 0; left--) {
            const uint64_t number = random_next(seed) % (i ? some[i] + 1 : IDS);
            has_member[groups[some[i]]][number] = true;
            *id++ = (int64_t)number + 1;
        }
    }
    if (!gw_members_add(members, some, sizes, LISTS, ids, GROUPS)) cr_assert_fail();
}

Test(members, are_counted_exactly_in_memory_that_does_not_grow_with_repeats)
{
    gw_task task = {.check = go_on, .may_spread = spread};
    gw_task_enter(&task);
    uint32_t same[GROUPS], mirrored[GROUPS];
    for (uint32_t i = 0; i < GROUPS; i++)
        mirrored[i] = i + 1 < GROUPS ? GROUPS - 2 - (same[i] = i) : (same[i] = i);
    gw_members members = {0}, other = {0};
    uint64_t seed = 1;
    for (int i = 0; i < 10000; i++) { /* About 80 MB of ids. */
        add_members(&members, &seed, same);
        if (task.memory > 72 << 20) cr_assert_fail("%" PRId64 " bytes", (int64_t)task.memory);
    }
    for (int i = 0; i < 400; i++)
        add_members(&other, &seed, mirrored);
    cr_assert_gt(task.memory, 4 << 20);
    cr_assert(gw_members_merge(&members, &other, mirrored, NULL));
    gw_members_free(&other);
    int64_t counts[GROUPS];
    ASSERT_OK(gw_members_count(&members, GROUPS, counts, NULL, NULL, &failure));
    for (size_t group = 0; group < GROUPS; group++) {
        int64_t expected = 0;
        for (size_t id = 0; id < IDS; id++)
            expected += has_member[group][id];
        cr_assert_eq(counts[group], expected, "group %zu", group);
    }
    gw_members_free(&members);
    cr_assert_eq(task.memory, 0);

    task.check = stop;
    add_members(&members, &seed, same);
    ASSERT_FAILS(gw_members_count(&members, GROUPS, counts, NULL, NULL, &failure),
                 GW_ERR_UNAVAILABLE, "gone");
    gw_members_free(&members);
    gw_task_enter(NULL);
}

Test(buckets, have_numbers_that_give_their_starts_and_ends)
{
    enum { TIMES = 20 };
    static const char *const zones[] = {NULL, "-03:30", "America/New_York", "Australia/Lord_Howe"};
    static const int64_t lengths[] = {1, 7, 900000, 3600000, 25200000, 86400000, 604800000};
    /* The epoch, the year 1, and changes of those zones' clocks. */
    static const int64_t moments[] = {0, GW_TIME_MIN + 1000000000, 1710054000000, 1730613600000,
                                      1712415600000};
    uint64_t seed = 2;
    for (size_t trial = 0; trial < 1400; trial++) {
        gw_buckets buckets;
        const int64_t length_ms = lengths[trial % GW_COUNT_OF(lengths)];
        ASSERT_OK(
            gw_buckets_open(&buckets, length_ms, zones[trial % GW_COUNT_OF(zones)], &failure));
        const int64_t first_ms = moments[random_below(&seed, GW_COUNT_OF(moments))] +
                                 ((int64_t)random_below(&seed, 13) - 8) * length_ms / 4;
        const uint64_t quarters = 1 + random_below(&seed, 8);
        int64_t times[TIMES], numbers[TIMES];
        for (size_t i = 0; i < TIMES; i++)
            times[i] = first_ms + (int64_t)random_below(&seed, quarters) * length_ms / 4 -
                       (int64_t)random_below(&seed, 2);
        const gw_bucket_scale scale = gw_buckets_number(&buckets, times, TIMES, numbers);
        for (size_t i = 0; i < TIMES; i++) {
            const gw_bucket bucket = gw_bucket_of(&buckets, times[i]);
            if (gw_bucket_start(scale, numbers[i]) != bucket.start_ms ||
                (scale.step_ms == length_ms && bucket.end_ms != bucket.start_ms + length_ms))
                cr_assert_fail("trial %zu, at %" PRId64, trial, times[i]);
        }
        gw_buckets_close(&buckets);
    }
}
