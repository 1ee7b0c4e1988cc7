/* A bit flips anywhere in a history's file. */
#include "faults/boats.h"
#include "faults/files.h"

#include "store/store.h"

#include <endian.h>

enum { FLIPS = REPEATS(1000, 200), FREE_LIST_AT = 32 };

static size_t number_at(gw_text file, size_t offset)
{
    uint32_t number;
    memcpy(&number, file.data + offset, sizeof number);
    return be32toh(number);
}

/* Each page of the free list has the number of the next, a count, and so many unused pages. */
static bool is_unused(gw_text file, size_t page)
{
    for (size_t list = number_at(file, FREE_LIST_AT); list;
         list = number_at(file, (list - 1) * PAGE))
        for (size_t i = 0; i < number_at(file, (list - 1) * PAGE + 4); i++)
            if (number_at(file, (list - 1) * PAGE + 8 + 4 * i) == page) return true;
    return false;
}

Test(flips, give_no_other_answer_and_verification_finds_them, .fini = close_boats)
{
    start_boats();
    const char *path = formatted("%s", boats->path);
    close_boats();
    const gw_text sound = read_file(path);
    uint64_t seed = 1;
    int answered[QUESTIONS] = {0}, failed[QUESTIONS] = {0};
    for (int flip = 0; flip < FLIPS; flip++) {
        const size_t bit = random_below(&seed, sound.size * 8), page = bit / 8 / PAGE + 1;
        const char *words = formatted("page %zu fails its checksum", page);
        set_context(formatted("bit %zu", bit));
        lay_file(path, sound);
        flip_bit(path, bit);
        ASSERT_OK(open_boats());
        for (question what = 0; what < QUESTIONS; what++) {
            const int tick = (int)random_below(&seed, TICKS);
            const char *answer = ask(tick, what);
            if (answer)
                ASSERT_TEXT(answer, answers[tick][what]);
            else
                ASSERT_FAILS(failure.status, GW_ERR_CORRUPT, words);
            (answer ? answered : failed)[what]++;
        }
        if (!is_unused(sound, page))
            ASSERT_FAILS(gw_type_verify(boats, NULL, NULL, NULL, &failure), GW_ERR_CORRUPT, words);
        close_boats();
    }
    for (question what = 0; what < QUESTIONS; what++)
        cr_assert(answered[what] > 0 && failed[what] > 0);
}
