/* Cuts one line of delimited text into cells where it lies, sixteen bytes at a time. */
#include "format/csv_records.h"

#include "base/text.h"

#include <endian.h>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

enum { BLOCK_SIZE = 64 };

typedef uint8_t sixteen_bytes __attribute__((vector_size(16)));

/* The top bit of each byte, the first lowest. */
static inline uint64_t top_bits(sixteen_bytes bytes)
{
#ifdef __SSE2__
    return (unsigned)_mm_movemask_epi8((__m128i)bytes);
#else
    uint64_t words[2];
    memcpy(words, &bytes, sizeof words);
    for (size_t i = 0; i < GW_COUNT_OF(words); i++)
        words[i] = (le64toh(words[i]) & 0x8080808080808080U) * 0x0002040810204081U >> 56;
    return words[0] | words[1] << 8;
#endif
}

/* A bit for each byte of a block. */
typedef struct {
    uint64_t separators;
    uint64_t blanks; /* Spaces and control characters. */
    uint64_t rare;   /* Quotes, and what is not ASCII. */
} marks;

static inline marks mark_block(const char *block, char separator)
{
    marks found = {0};
#pragma GCC unroll 4
    for (size_t i = 0; i < BLOCK_SIZE; i += sizeof(sixteen_bytes)) {
        sixteen_bytes bytes;
        memcpy(&bytes, block + i, sizeof bytes);
        found.separators |= top_bits((sixteen_bytes)(bytes == (uint8_t)separator)) << i;
        found.blanks |= top_bits((sixteen_bytes)(bytes <= ' ')) << i;
        found.rare |= top_bits((sixteen_bytes)(bytes == '"') | bytes) << i;
    }
    return found;
}

typedef struct {
    size_t count, quotes;
    bool is_ascii;
    bool is_padded; /* A cell starts or ends with a blank. */
} outline;

static inline void set_cell(gw_cell *cell, const char *start, const char *end)
{
    cell->text = (gw_text){start, (size_t)(end - start)};
    cell->kind = start == end ? GW_CELL_NULL : GW_CELL_PLAIN;
}

/* A separator after an odd number of quotes is text. */
static inline outline cut(gw_text line, size_t readable, char separator, gw_cell *cells)
{
    outline shape = {.is_ascii = true};
    gw_cell *cell = cells;
    const char *start = line.data;
    uint64_t padding = 0, after_separator = 1, after_blank = 0;
    for (size_t at = 0; at < line.size; at += BLOCK_SIZE) {
        if (cell + BLOCK_SIZE >= cells + GW_CSV_MOST_CELLS) {
            shape.is_ascii = false, shape.quotes = padding = 1; /* The rest may hold anything. */
            break;
        }
        const char *block = line.data + at;
        const size_t size = line.size - at < BLOCK_SIZE ? line.size - at : BLOCK_SIZE;
        char copy[BLOCK_SIZE];
        const marks found = mark_block(
            readable - at >= BLOCK_SIZE ? block : memcpy(memset(copy, 0, sizeof copy), block, size),
            separator);
        const uint64_t in_line = UINT64_MAX >> (BLOCK_SIZE - size);
        uint64_t quoted = shape.quotes % 2 ? UINT64_MAX : 0;
        for (uint64_t rare = found.rare & in_line; rare; rare &= rare - 1) {
            const bool is_quote = block[__builtin_ctzll(rare)] == '"';
            shape.is_ascii &= is_quote;
            shape.quotes += is_quote;
            if (is_quote) quoted ^= rare | -rare;
        }
        uint64_t separators = found.separators & in_line & ~quoted;
        const uint64_t blanks = found.blanks & in_line & ~separators;
        padding |= (blanks & (separators << 1 | after_separator)) |
                   (separators & (blanks << 1 | after_blank));
        after_separator = separators >> (size - 1), after_blank = blanks >> (size - 1);
        for (; separators; separators &= separators - 1) {
            const char *end = block + __builtin_ctzll(separators);
            set_cell(cell++, start, end);
            start = end + 1;
        }
    }
    set_cell(cell++, start, line.data + line.size);
    shape.count = (size_t)(cell - cells);
    shape.is_padded = padding | after_blank;
    return shape;
}

/* False unless each of the line's quotes opens or closes a whole cell. */
static bool unquote(gw_cell *cells, outline shape)
{
    for (gw_cell *cell = cells; cell < cells + shape.count; cell++) {
        const gw_text text = cell->text;
        if (text.size < 2 || text.data[0] != '"' || text.data[text.size - 1] != '"') continue;
        cell->text = (gw_text){text.data + 1, text.size - 2};
        cell->kind = GW_CELL_STRING;
        shape.quotes -= 2;
    }
    return shape.quotes == 0;
}

bool gw_csv_cut_line(gw_text line, size_t readable, char separator, gw_row *record)
{
    gw_cell *cells = record->cells;
    const outline shape = cut(line, readable, separator, cells);
    if (shape.quotes && (shape.is_padded || !unquote(cells, shape))) return false;
    for (size_t i = 0; shape.is_padded && i < shape.count; i++) {
        const gw_text text = gw_text_trim(cells[i].text);
        set_cell(&cells[i], text.data, text.data + text.size);
    }
    record->count = shape.count;
    record->is_ascii = shape.is_ascii;
    record->is_bare = !shape.quotes;
    return true;
}
