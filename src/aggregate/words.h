/* Gives each text a word of 64 bits that no other has. The word holds the text's last digits, and
 * the number of its stem, which is the rest. So a fleet of numbered ids takes no memory here. */
#ifndef GW_AGGREGATE_WORDS_H
#define GW_AGGREGATE_WORDS_H

#include "base/text_set.h"

enum { GW_NO_WORD = 0 };

/* Zero is empty. Running out of memory sets `failed`. */
typedef struct {
    gw_text_set stems;
    bool failed;
} gw_words;

int64_t gw_word_of(gw_words *words, gw_text text);

/* The words of texts that are a prefix and then a number, with zeros before it up to
 * `least_digits`. False if they need gw_word_of. */
bool gw_words_of_numbers(gw_words *words, gw_text prefix, size_t least_digits,
                         const int64_t *numbers, size_t count, int64_t *found);

/* Its data is NULL if memory has run out. */
gw_text gw_word_text(const gw_words *words, int64_t word, gw_arena *arena);

/* Takes in the other's texts. Gives what gw_word_moved needs, in `memory`; or NULL if no word
 * changes. */
const uint32_t *gw_words_merge(gw_words *words, const gw_words *other, gw_buffer *memory);

/* What a word of that other is now. */
static inline int64_t gw_word_moved(int64_t word, const uint32_t *stems)
{
    if (word == GW_NO_WORD) return word;
    return (int64_t)((uint64_t)stems[(uint64_t)word >> 32] << 32 | (uint32_t)word);
}

void gw_words_free(gw_words *words);

#endif
