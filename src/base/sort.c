#include "base/sort.h"

#include "base/buffer.h"

enum { DIGIT_BITS = 11, DIGITS = 1 << DIGIT_BITS, FEW = 48 };

static void sort_few(uint64_t *numbers, size_t count, int lowest_bit)
{
    for (size_t i = 1; i < count; i++) {
        const uint64_t number = numbers[i];
        size_t at = i;
        for (; at > 0 && numbers[at - 1] >> lowest_bit > number >> lowest_bit; at--)
            numbers[at] = numbers[at - 1];
        numbers[at] = number;
    }
}

bool gw_sort_numbers(uint64_t *numbers, size_t count, int lowest_bit)
{
    if (count <= FEW) {
        sort_few(numbers, count, lowest_bit);
        return true;
    }
    gw_buffer spare = {0};
    uint64_t *from = numbers, *to = (uint64_t *)gw_buffer_reserve(&spare, count * sizeof *to);
    if (!to) return false;
    uint64_t varying = 0;
    for (size_t i = 1; i < count; i++)
        varying |= numbers[i] ^ numbers[0];
    for (int shift = lowest_bit; shift < 64 && varying >> shift; shift += DIGIT_BITS) {
        shift += __builtin_ctzll(varying >> shift);
        size_t starts[DIGITS + 1] = {0};
        for (size_t i = 0; i < count; i++)
            starts[(from[i] >> shift) % DIGITS + 1]++;
        for (size_t digit = 1; digit < DIGITS; digit++)
            starts[digit] += starts[digit - 1];
        for (size_t i = 0; i < count; i++)
            to[starts[(from[i] >> shift) % DIGITS]++] = from[i];
        uint64_t *const sorted = to;
        to = from;
        from = sorted;
    }
    if (from != numbers) memcpy(numbers, from, count * sizeof *numbers);
    gw_buffer_free(&spare);
    return true;
}
