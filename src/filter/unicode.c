#include "filter/unicode.h"

#include "base/arena.h"
#include "base/buffer.h"

#include <utf8proc.h>

#include <stdlib.h>

/* No character's canonical decomposition, folded or not, is longer. */
enum { LONGEST_DECOMPOSITION = 8 };

int32_t gw_utf8_take(gw_text *text)
{
    int32_t character = -1;
    const utf8proc_ssize_t read =
        utf8proc_iterate((const uint8_t *)text->data, (utf8proc_ssize_t)text->size, &character);
    const size_t size = read > 0 ? (size_t)read : 1;
    text->data += size;
    text->size -= size;
    return character;
}

size_t gw_utf8_offset(gw_text text, size_t count)
{
    gw_text rest = text;
    for (; count && rest.size; count--)
        gw_utf8_take(&rest);
    return text.size - rest.size;
}

/* CQL2 keeps the two Japanese voicing marks, which make another letter rather than an accent. */
static bool is_accent(int32_t character)
{
    return utf8proc_category(character) == UTF8PROC_CATEGORY_MN && character != 0x3099 &&
           character != 0x309a;
}

static size_t map_character(int32_t character, gw_letter_mapping mapping,
                            int32_t out[LONGEST_DECOMPOSITION])
{
    switch (mapping) {
    case GW_TO_LOWER: out[0] = utf8proc_tolower(character); return 1;
    case GW_TO_UPPER: out[0] = utf8proc_toupper(character); return 1;
    case GW_FOLD_LETTERS: out[0] = utf8proc_tolower(utf8proc_toupper(character)); return 1;
    default: break;
    }
    const utf8proc_ssize_t count = utf8proc_decompose_char(
        character, out, LONGEST_DECOMPOSITION,
        UTF8PROC_DECOMPOSE | (mapping == GW_FOLD_CASE ? UTF8PROC_CASEFOLD : 0), NULL);
    size_t kept = 0;
    for (utf8proc_ssize_t i = 0; i < count && i < LONGEST_DECOMPOSITION; i++)
        if (mapping == GW_FOLD_CASE || !is_accent(out[i])) out[kept++] = out[i];
    return kept;
}

/* Character by character, as utf8proc_map takes quadratic time over a long run of marks. */
static bool map_unicode(gw_text text, gw_letter_mapping mapping, gw_arena *arena, gw_text *mapped)
{
    int32_t *characters = NULL;
    size_t count = 0, capacity = 0;
    do {
        if (!GW_RESERVE(characters, capacity, count + text.size + LONGEST_DECOMPOSITION)) {
            free(characters);
            return false;
        }
        const int32_t character = gw_utf8_take(&text);
        count += map_character(character < 0 ? 0xfffd : character, mapping, characters + count);
    } while (text.size);
    const bool decomposed = mapping == GW_FOLD_CASE || mapping == GW_FOLD_ACCENTS;
    const utf8proc_ssize_t size = utf8proc_reencode(
        characters, (utf8proc_ssize_t)count, decomposed ? UTF8PROC_COMPOSE | UTF8PROC_STABLE : 0);
    *mapped = (gw_text){gw_arena_copy(arena, characters, (size_t)size), (size_t)size};
    free(characters);
    return mapped->data != NULL;
}

bool gw_text_map(gw_text text, gw_letter_mapping mapping, gw_arena *arena, gw_text *mapped)
{
    unsigned bits = 0;
    for (size_t i = 0; i < text.size; i++)
        bits |= (unsigned char)text.data[i];
    if (bits & 0x80) return map_unicode(text, mapping, arena, mapped);

    *mapped = text;
    if (mapping == GW_FOLD_ACCENTS) return true;
    unsigned char *ascii = gw_arena_copy(arena, text.data, text.size);
    if (!ascii) return false;
    const unsigned first = mapping == GW_TO_UPPER ? 'a' : 'A';
    for (size_t i = 0; i < text.size; i++)
        ascii[i] ^= ascii[i] - first < 26 ? 0x20 : 0;
    mapped->data = (const char *)ascii;
    return true;
}
