/* Lists of 64-bit integers, packed into as few bits as they need. docs/formats.md gives the bytes.
 */
#ifndef GW_COLUMN_BITS_H
#define GW_COLUMN_BITS_H

#include "base/varint.h"

/* Numbers are read eight at a time, so this many bytes after them must be readable, and an array
 * that takes them needs this many more. */
enum { GW_NUMBER_SLACK = 16 };

/* Steps lie around a usual one, and other numbers above their least. It spoils them. */
void gw_bits_add(gw_buffer *out, int64_t *numbers, size_t count, bool are_steps);

typedef struct {
    uint32_t first, end;
} gw_range;

/* Only the numbers in the ranges, which ascend, are sure to be filled in. */
void gw_bits_take_some(gw_unread *in, int64_t *numbers, size_t count, const gw_range *ranges,
                       size_t range_count);

static inline void gw_bits_take(gw_unread *in, int64_t *numbers, size_t count)
{
    gw_bits_take_some(in, numbers, count, &(gw_range){0, (uint32_t)count}, 1);
}

/* `out` has two encodings from `start` on, of which the first takes `first` bytes and is quicker to
 * read. Keeps the second, and says so, only if it saves more than one byte in `gain`. */
static inline bool gw_keep_smaller(gw_buffer *out, size_t start, size_t first, size_t gain)
{
    if (out->failed) return false;
    const size_t second = out->size - start - first;
    const bool is_better = second < first - first / gain;
    if (is_better) memmove(out->data + start, out->data + start + first, second);
    out->size = start + (is_better ? second : first);
    return is_better;
}

#endif
