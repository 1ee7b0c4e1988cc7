/* Characters, letter case and accents. */
#ifndef GW_FILTER_UNICODE_H
#define GW_FILTER_UNICODE_H

#include <geowake/text.h>

static inline bool gw_utf8_continues(char byte)
{
    return ((unsigned char)byte & 0xc0) == 0x80;
}

/* Takes the first character off `text`, or one byte if that is not UTF-8, and then returns -1. */
int32_t gw_utf8_take(gw_text *text);

/* The size of the first `count` characters, or of all if there are fewer. */
size_t gw_utf8_offset(gw_text text, size_t count);

typedef enum {
    GW_TO_LOWER,
    GW_TO_UPPER,
    GW_FOLD_LETTERS, /* One character for one, so that `_` in a pattern still counts rightly. */
    GW_FOLD_CASE,    /* Unicode's full case folding, under which ß is ss. */
    GW_FOLD_ACCENTS
} gw_letter_mapping;

/* The result borrows from `text` or `arena`. False if memory has run out. */
bool gw_text_map(gw_text text, gw_letter_mapping mapping, gw_arena *arena, gw_text *mapped);

#endif
