#include "aggregate/words.h"

#include "base/arena.h"
#include "base/text.h"

/* A word's low half is its digits with a 1 before them, which keeps their leading zeros. */
enum { MOST_DIGITS = 9, TOO_LARGE = 1000000000 };

static bool ends_in_digit(gw_text text)
{
    return text.size > 0 && gw_is_digit(text.data[text.size - 1]);
}

static uint64_t high_half(gw_words *words, gw_text stem)
{
    const uint32_t number = gw_text_set_add(&words->stems, stem);
    words->failed |= number == GW_NO_NUMBER;
    return (uint64_t)number << 32;
}

int64_t gw_word_of(gw_words *words, gw_text text)
{
    uint32_t number = 0, power = 1;
    for (; power < TOO_LARGE && ends_in_digit(text); power *= 10)
        number += power * (uint32_t)(text.data[--text.size] - '0');
    return (int64_t)(high_half(words, text) | (power + number));
}

bool gw_words_of_numbers(gw_words *words, gw_text prefix, size_t least_digits,
                         const int64_t *numbers, size_t count, int64_t *found)
{
    if (least_digits > MOST_DIGITS || ends_in_digit(prefix)) return false;
    const uint64_t stem = high_half(words, prefix);
    uint64_t least_power = 1;
    while (least_digits-- > 0)
        least_power *= 10;
    for (size_t i = 0; i < count; i++) {
        const uint64_t number = (uint64_t)numbers[i];
        uint64_t power = least_power;
        for (; power <= number; power *= 10)
            if (power == TOO_LARGE) return false;
        found[i] = (int64_t)(stem | (power + number));
    }
    return true;
}

gw_text gw_word_text(const gw_words *words, int64_t word, gw_arena *arena)
{
    const gw_text stem = gw_text_set_get(&words->stems, (uint32_t)((uint64_t)word >> 32));
    char digits[MOST_DIGITS];
    size_t count = 0;
    for (uint32_t left = (uint32_t)word; left > 1; left /= 10)
        digits[MOST_DIGITS - ++count] = (char)('0' + left % 10);
    char *text = gw_arena_alloc(arena, stem.size + count + 1);
    if (text) memcpy(mempcpy(text, stem.data, stem.size), digits + MOST_DIGITS - count, count);
    return (gw_text){text, stem.size + count};
}

const uint32_t *gw_words_merge(gw_words *words, const gw_words *other, gw_buffer *memory)
{
    uint32_t *stems = (uint32_t *)gw_buffer_reserve(memory, other->stems.count * sizeof *stems);
    words->failed |= !stems || other->failed;
    bool any_moves = false;
    for (uint32_t i = 0; stems && i < other->stems.count; i++) {
        stems[i] = (uint32_t)(high_half(words, gw_text_set_get(&other->stems, i)) >> 32);
        any_moves |= stems[i] != i;
    }
    return any_moves ? stems : NULL;
}

void gw_words_free(gw_words *words)
{
    gw_text_set_free(&words->stems);
}
