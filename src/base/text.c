#include "base/text.h"

#include <sys/param.h>

/* The length of the well-formed sequence at `s`, whose first byte is not ASCII; 0 if there is
 * none. The ranges are those of table 3-7 in the Unicode standard. */
static size_t sequence_size(const uint8_t *s, size_t left)
{
    const size_t size = s[0] < 0xc2 ? 0 : s[0] < 0xe0 ? 2 : s[0] < 0xf0 ? 3 : s[0] < 0xf5 ? 4 : 0;
    if (size == 0 || size > left) return 0;
    const uint8_t low = s[0] == 0xe0 ? 0xa0 : s[0] == 0xf0 ? 0x90 : 0x80;
    const uint8_t high = s[0] == 0xed ? 0x9f : s[0] == 0xf4 ? 0x8f : 0xbf;
    if (s[1] < low || s[1] > high) return 0;
    for (size_t i = 2; i < size; i++)
        if ((s[i] & 0xc0) != 0x80) return 0;
    return size;
}

/* The last load overlaps the one before it, which spares a loop over single bytes. */
static bool is_ascii(gw_text text)
{
    uint64_t bits = 0, word;
    uint32_t halves[2];
    if (text.size >= sizeof word) {
        for (size_t i = 0; i + sizeof word < text.size; i += sizeof word) {
            memcpy(&word, text.data + i, sizeof word);
            bits |= word;
        }
        memcpy(&word, text.data + text.size - sizeof word, sizeof word);
        bits |= word;
    } else if (text.size >= sizeof *halves) {
        memcpy(&halves[0], text.data, sizeof *halves);
        memcpy(&halves[1], text.data + text.size - sizeof *halves, sizeof *halves);
        bits = halves[0] | halves[1];
    } else if (text.size) {
        bits = (uint8_t)(text.data[0] | text.data[text.size / 2] | text.data[text.size - 1]);
    }
    return !(bits & 0x8080808080808080U);
}

bool gw_utf8_valid(gw_text text)
{
    if (is_ascii(text)) return true;
    const uint8_t *s = (const uint8_t *)text.data;
    for (size_t i = 0; i < text.size;) {
        uint64_t word;
        if (text.size - i >= sizeof word) {
            memcpy(&word, s + i, sizeof word);
            if (!(word & 0x8080808080808080U)) {
                i += sizeof word;
                continue;
            }
        }
        const size_t size = s[i] < 0x80 ? 1 : sequence_size(s + i, text.size - i);
        if (size == 0) return false;
        i += size;
    }
    return true;
}

size_t gw_character_count(gw_text text)
{
    size_t count = 0;
    for (size_t i = 0; i < text.size; i++)
        count += (text.data[i] & 0xc0) != 0x80;
    return count;
}

void gw_utf8_mend(char *string)
{
    for (size_t left = strlen(string), size; left; string += size, left -= size) {
        size = *string & 0x80 ? sequence_size((const uint8_t *)string, left) : 1;
        if (size == 0) *string = '?';
    }
}

void gw_buffer_add_utf8(gw_buffer *buffer, uint32_t code_point)
{
    static const uint8_t leads[] = {0, 0xc0, 0xe0, 0xf0};
    const int more = (code_point >= 0x80) + (code_point >= 0x800) + (code_point >= 0x10000);
    gw_buffer_add_char(buffer, (char)(leads[more] | code_point >> 6 * more));
    for (int i = more; i-- > 0;)
        gw_buffer_add_char(buffer, (char)(0x80 | (code_point >> 6 * i & 63)));
}

/* Of a `\u` escape; otherwise -1. */
static int32_t code_unit_at(const char *at, const char *end)
{
    int32_t unit = end - at >= 6 && at[0] == '\\' && at[1] == 'u' ? 0 : -1;
    for (int i = 2; unit >= 0 && i < 6; i++)
        unit = gw_hex_digit(at[i]) < 0 ? -1 : unit * 16 + gw_hex_digit(at[i]);
    return unit;
}

int32_t gw_take_unicode_escape(const char **at, const char *end)
{
    const int32_t unit = code_unit_at(*at, end);
    if (unit < 0) return -1;
    *at += 6;
    const int32_t low = unit >> 10 == 0xd800 >> 10 ? code_unit_at(*at, end) : 0;
    if (low >> 10 != 0xdc00 >> 10) return unit;
    *at += 6;
    return 0x10000 + ((unit & 1023) << 10 | (low & 1023));
}

static int lower(char c)
{
    return c >= 'A' && c <= 'Z' ? c + ('a' - 'A') : c;
}

bool gw_text_is(gw_text text, const char *word)
{
    for (size_t i = 0; i < text.size; i++)
        if (!word[i] || lower(text.data[i]) != lower(word[i])) return false;
    return word[text.size] == 0;
}

gw_text gw_text_trim(gw_text text)
{
    while (text.size && gw_is_space(text.data[0]))
        text.data++, text.size--;
    while (text.size && gw_is_space(text.data[text.size - 1]))
        text.size--;
    return text;
}

void gw_buffer_add_control(gw_buffer *buffer, uint8_t code_point)
{
    switch (code_point) {
    case '\n': gw_buffer_add_string(buffer, "\\n"); break;
    case '\r': gw_buffer_add_string(buffer, "\\r"); break;
    case '\t': gw_buffer_add_string(buffer, "\\t"); break;
    default: gw_buffer_printf(buffer, "\\u%04x", code_point);
    }
}

void gw_buffer_add_printable(gw_buffer *buffer, gw_text text)
{
    size_t start = 0;
    for (size_t i = 0; i < text.size; i++) {
        const size_t size = gw_control_size(text, i);
        if (size == 0) continue;
        gw_buffer_add(buffer, text.data + start, i - start);
        i += size - 1;
        gw_buffer_add_control(buffer, (uint8_t)text.data[i]);
        start = i + 1;
    }
    if (start < text.size) gw_buffer_add(buffer, text.data + start, text.size - start);
}

enum { LONGEST_COMPARED = 64 };

/* Insertions, deletions, replacements and swaps of neighbours, whatever the letter case. */
static size_t edit_distance(gw_text a, gw_text b)
{
    size_t rows[3][LONGEST_COMPARED + 1] = {{0}};
    for (size_t j = 0; j <= b.size; j++)
        rows[0][j] = j;
    for (size_t i = 1; i <= a.size; i++) {
        size_t *row = rows[i % 3];
        const size_t *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];
        row[0] = i;
        for (size_t j = 1; j <= b.size; j++) {
            const int x = lower(a.data[i - 1]), y = lower(b.data[j - 1]);
            row[j] = MIN(MIN(above[j], row[j - 1]) + 1, above[j - 1] + (x != y));
            if (i > 1 && j > 1 && x == lower(b.data[j - 2]) && y == lower(a.data[i - 2]))
                row[j] = MIN(row[j], two_above[j - 2] + 1);
        }
    }
    return rows[a.size % 3][b.size];
}

void gw_suggestion_offer(gw_suggestion *suggestion, const char *candidate)
{
    const gw_text wanted = suggestion->wanted, offered = gw_text_of(candidate);
    if (wanted.size > LONGEST_COMPARED || offered.size > LONGEST_COMPARED) return;
    const size_t distance = edit_distance(wanted, offered);
    const size_t longer = wanted.size > offered.size ? wanted.size : offered.size;
    if (distance > (longer + 1) / 3) return;
    if (suggestion->best && distance >= suggestion->best_distance) return;
    suggestion->best = candidate;
    suggestion->best_distance = distance;
}

size_t gw_reals_parse(const char *text, double *numbers, size_t most)
{
    for (size_t count = 0; count < most; text++) {
        const size_t size = strcspn(text, ",");
        if (!gw_real_parse(gw_text_trim((gw_text){text, size}), &numbers[count++])) break;
        text += size;
        if (!*text) return count;
    }
    return 0;
}
