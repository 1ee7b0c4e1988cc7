#include "column/bits.h"

#include "base/machine.h"
#include "feature/msgpack.h"

/* These numbers are stored. */
enum { CONSTANT, ABOVE_BASE, AROUND_BASE, SPARSE = 4, MASKED = 8 };
enum { GROUP = 8, ANY_WIDTH = 15, WIDEST_SHIFTED = 56 };

enum { SPARSE_SHARE = 24, MASKED_SHARE = 5, GAIN_FOR_A_MASK = 4, MEDIAN_SAMPLES = 15 };

static const uint8_t WIDTHS[ANY_WIDTH] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 14, 16};

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "packed numbers are stored as they are");

static uint64_t load(const uint8_t *at)
{
    uint64_t bits;
    memcpy(&bits, at, sizeof bits);
    return bits;
}

static uint8_t *put_group(uint8_t *at, const uint64_t *codes, unsigned width)
{
    if (width > WIDEST_SHIFTED) return mempcpy(at, codes, GROUP * sizeof *codes);
    uint64_t pending = 0;
    for (unsigned i = 0, bits = 0; i < GROUP; i++) {
        pending |= codes[i] << bits;
        bits += width;
        memcpy(at, &pending, sizeof pending);
        at += bits / 8;
        pending >>= bits & ~7U;
        bits %= 8;
    }
    return at;
}

static void add_groups(gw_buffer *out, const uint64_t *codes, size_t count)
{
    const size_t groups = (count + GROUP - 1) / GROUP;
    uint8_t *const names = gw_buffer_reserve(out, (groups + 1) * (2 + GROUP * sizeof *codes));
    if (!names) return;
    uint8_t *at = names + (groups + 1) / 2;
    memset(names, 0, (size_t)(at - names));
    for (size_t i = 0; i < groups; i++) {
        uint64_t last[GROUP] = {0}, all = 0;
        const uint64_t *group = codes + i * GROUP;
        if (count - i * GROUP < GROUP) group = memcpy(last, group, count % GROUP * sizeof *group);
        for (size_t j = 0; j < GROUP; j++)
            all |= group[j];
        unsigned width = all ? 64 - (unsigned)__builtin_clzll(all) : 0;
        const unsigned name = width <= 12 ? width : width <= 16 ? 6 + (width + 1) / 2 : ANY_WIDTH;
        width = name < ANY_WIDTH ? WIDTHS[name] : width > WIDEST_SHIFTED ? 64 : width;
        names[i / 2] |= (uint8_t)(name << i % 2 * 4);
        if (name == ANY_WIDTH) *at++ = (uint8_t)width;
        if (width) at = put_group(at, group, width);
    }
    out->size = (size_t)(at - out->data);
}

static void add_sparse(gw_buffer *out, const uint64_t *codes, size_t count, size_t others)
{
    gw_buffer_add_varint(out, others);
    for (size_t i = 0, next = 0; i < count; i++) {
        if (!codes[i]) continue;
        gw_buffer_add_varint(out, i - next);
        gw_buffer_add_varint(out, codes[i]);
        next = i + 1;
    }
}

/* Replaces the groups from `start` on, if a bit for each code and groups of those that are not 0
 * take less. */
static bool try_mask(gw_buffer *out, size_t start, uint64_t *codes, size_t count)
{
    const size_t plain = out->size - start, mask_size = (count + 7) / 8;
    uint8_t *mask = plain > 2 * mask_size ? gw_buffer_reserve(out, mask_size) : NULL;
    if (!mask) return false;
    memset(mask, 0, mask_size);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        mask[i / 8] |= (uint8_t)((codes[i] != 0) << i % 8);
        codes[kept] = codes[i];
        kept += codes[i] != 0;
    }
    out->size += mask_size;
    add_groups(out, codes, kept);
    return gw_keep_smaller(out, start, plain, GAIN_FOR_A_MASK);
}

static int64_t least_of(const int64_t *numbers, size_t count)
{
    int64_t least = numbers[0];
    for (size_t i = 1; i < count; i++)
        least = numbers[i] < least ? numbers[i] : least;
    return least;
}

static int64_t rough_median(const int64_t *numbers, size_t count)
{
    int64_t sorted[MEDIAN_SAMPLES];
    for (size_t i = 0; i < MEDIAN_SAMPLES; i++) {
        const int64_t sample = numbers[(2 * i + 1) * count / (2 * MEDIAN_SAMPLES)];
        size_t at = i;
        for (; at > 0 && sorted[at - 1] > sample; at--)
            sorted[at] = sorted[at - 1];
        sorted[at] = sample;
    }
    return sorted[MEDIAN_SAMPLES / 2];
}

static uint64_t size_of(uint64_t code, bool is_signed)
{
    return is_signed ? (code >> 1) + (code & 1) : code;
}

/* Most neighbours are equal, and then spare a division. */
static uint64_t common_divisor(const uint64_t *codes, size_t count, bool is_signed)
{
    uint64_t divisor = 0;
    for (size_t i = 0; i < count && divisor != 1; i++) {
        if (!codes[i] || (i > 0 && codes[i] == codes[i - 1])) continue;
        for (uint64_t rest = size_of(codes[i], is_signed); divisor;) {
            const uint64_t next = rest % divisor;
            if (!next) break;
            rest = divisor;
            divisor = next;
        }
        if (!divisor) divisor = size_of(codes[i], is_signed);
    }
    return divisor;
}

void gw_bits_add(gw_buffer *out, int64_t *numbers, size_t count, bool are_steps)
{
    if (count == 0) return;
    const int64_t base = (are_steps ? rough_median : least_of)(numbers, count);
    uint64_t *codes = (uint64_t *)numbers;
    size_t others = 0;
    for (size_t i = 0; i < count; i++) {
        others += numbers[i] != base;
        codes[i] = are_steps ? gw_step_between(base, numbers[i]) : codes[i] - (uint64_t)base;
    }
    const bool is_sparse = others * SPARSE_SHARE < count;
    const int layout = (are_steps ? AROUND_BASE : ABOVE_BASE) | (is_sparse ? SPARSE : 0);
    const size_t layout_at = out->size;
    gw_buffer_add_varint(out, others ? (uint64_t)layout : CONSTANT);
    gw_buffer_add_varint(out, gw_step_between(0, base));
    if (!others) return;
    const uint64_t divisor = common_divisor(codes, count, are_steps);
    gw_buffer_add_varint(out, divisor);
    for (size_t i = 0; divisor > 1 && i < count; i++) {
        if (!codes[i]) continue;
        const uint64_t size = size_of(codes[i], are_steps) / divisor;
        codes[i] = are_steps ? 2 * size - (codes[i] & 1) : size;
    }
    if (is_sparse) {
        add_sparse(out, codes, count, others);
        return;
    }
    const size_t start = out->size;
    add_groups(out, codes, count);
    if ((count - others) * MASKED_SHARE > count && try_mask(out, start, codes, count))
        out->data[layout_at] |= MASKED;
}

typedef struct {
    uint64_t base, divisor, sign_bit; /* The last is 1 if a code's lowest bit is its sign. */
} scale;

typedef uint64_t four_numbers __attribute__((vector_size(4 * sizeof(uint64_t))));

static uint64_t scaled(scale how, uint64_t code)
{
    return how.base + how.divisor * (code >> how.sign_bit ^ (0 - (code & how.sign_bit)));
}

/* Groups that are being read. */
typedef struct {
    const uint8_t *names;
    size_t next;
    gw_unread bits;
} group_list;

static group_list open_groups(gw_unread in, size_t count)
{
    const uint8_t *names = gw_take_bytes(&in, ((count + GROUP - 1) / GROUP + 1) / 2).data;
    return (group_list){names, 0, in};
}

GW_ALWAYS_INLINE void put_four(uint64_t *numbers, const four_numbers *codes, scale how)
{
    four_numbers four = *codes;
    if (how.sign_bit) four = four >> 1 ^ (0 - (four & 1));
    if (how.divisor != 1) four *= how.divisor;
    four += how.base;
    memcpy(numbers, &four, sizeof four);
}

GW_ALWAYS_INLINE void take_wide_group(gw_unread *in, uint64_t *numbers, scale how)
{
    const uint64_t width = in->at < in->end ? *in->at++ : 0;
    in->failed |= width <= WIDTHS[ANY_WIDTH - 1] || (width > WIDEST_SHIFTED && width != 64);
    const uint8_t *at = gw_take_bytes(in, width).data;
    if (in->failed) return;
    const uint64_t mask = width < 64 ? (UINT64_C(1) << width) - 1 : UINT64_MAX;
    for (size_t i = 0; i < GROUP; i += 4) {
        const four_numbers bit = (four_numbers){0, width, 2 * width, 3 * width} + i * width;
        const four_numbers words = {load(at + i * width / 8), load(at + (i + 1) * width / 8),
                                    load(at + (i + 2) * width / 8), load(at + (i + 3) * width / 8)};
        put_four(numbers + i, &(four_numbers[]){words >> (bit & 7) & mask}[0], how);
    }
}

#define SHIFTS(width)                                                                              \
    {                                                                                              \
        0, (width), 2 * (width), 3 * (width)                                                       \
    }

GW_VECTORISED static void take_groups(group_list *list, uint64_t *numbers, size_t groups, scale how)
{
    static const four_numbers shifts[ANY_WIDTH] = {
        SHIFTS(0), SHIFTS(1), SHIFTS(2),  SHIFTS(3),  SHIFTS(4),  SHIFTS(5),  SHIFTS(6), SHIFTS(7),
        SHIFTS(8), SHIFTS(9), SHIFTS(10), SHIFTS(11), SHIFTS(12), SHIFTS(14), SHIFTS(16)};
    const uint8_t *const names = list->names;
    gw_unread bits = list->bits;
    for (size_t i = list->next, end = i + groups; i < end && !bits.failed; i++, numbers += GROUP) {
        const unsigned name = names[i / 2] >> i % 2 * 4 & 15;
        if (__builtin_expect(name == ANY_WIDTH, 0)) {
            take_wide_group(&bits, numbers, how);
            continue;
        }
        const uint64_t width = WIDTHS[name], mask = (UINT64_C(1) << width) - 1;
        if ((bits.failed = (size_t)(bits.end - bits.at) < width)) break;
        const four_numbers low = (four_numbers){0} + load(bits.at);
        const four_numbers high = (four_numbers){0} + (load(bits.at + width / 2) >> width % 2 * 4);
        const four_numbers codes[] = {low >> shifts[name] & mask, high >> shifts[name] & mask};
        bits.at += width;
        put_four(numbers, &codes[0], how);
        put_four(numbers + 4, &codes[1], how);
    }
    list->next += groups;
    list->bits = bits;
}

static void skip_to_group(group_list *list, size_t group)
{
    if (list->bits.failed) return;
    const uint8_t *const at = list->bits.at;
    const size_t left = (size_t)(list->bits.end - at);
    size_t size = 0;
    for (size_t i = list->next; i < group; i++) {
        const unsigned name = list->names[i / 2] >> i % 2 * 4 & 15;
        size += name < ANY_WIDTH ? WIDTHS[name] : 1U + (size < left ? at[size] : 0);
    }
    gw_take_bytes(&list->bits, size);
    list->next = group;
}

/* `numbers` takes the whole groups that the range lies in. The next range may begin in the last. */
static void take_range(group_list *list, uint64_t *numbers, size_t first, size_t end, scale how)
{
    const size_t whole = end / GROUP - first / GROUP;
    skip_to_group(list, first / GROUP);
    take_groups(list, numbers, whole, how);
    if (end % GROUP == 0) return;
    group_list last = *list;
    take_groups(&last, numbers + whole * GROUP, 1, how);
    list->bits.failed |= last.bits.failed;
}

static gw_unread close_groups(group_list *list, size_t count)
{
    skip_to_group(list, (count + GROUP - 1) / GROUP);
    return list->bits;
}

static void take_plain(gw_unread *in, uint64_t *numbers, size_t count, const gw_range *ranges,
                       size_t range_count, scale how)
{
    group_list list = open_groups(*in, count);
    for (const gw_range *range = ranges; range < ranges + range_count; range++)
        take_range(&list, numbers + range->first / GROUP * GROUP, range->first, range->end, how);
    *in = close_groups(&list, count);
}

GW_VECTORISED static void fill(uint64_t *numbers, size_t count, uint64_t number)
{
    const four_numbers four = (four_numbers){0} + number;
    for (size_t i = 0; i < count; i += 4)
        memcpy(numbers + i, &four, sizeof four);
}

/* The bits of a mask of `count` from `first` on, which is a multiple of 64. */
static inline uint64_t word_of(const uint8_t *mask, size_t first, size_t count)
{
    return load(mask + first / 8) & (count - first < 64 ? ~(UINT64_MAX << (count - first)) : ~0ULL);
}

GW_ALWAYS_INLINE size_t count_ones(const uint8_t *mask, size_t first, size_t end, size_t count)
{
    size_t ones = 0;
    for (size_t i = first; i < end; i += 64)
        ones += (size_t)__builtin_popcountll(word_of(mask, i, count));
    return ones;
}

/* The numbers are filled with the base. The others are read a stretch at a time. */
GW_VECTORISED static void take_masked(gw_unread *in, uint64_t *numbers, size_t count,
                                      const gw_range *ranges, size_t range_count, scale how)
{
    enum { STRETCH = 512 };
    const uint8_t *mask = gw_take_bytes(in, (count + 7) / 8).data;
    if (in->failed) return;
    const size_t total = count_ones(mask, 0, count, count);
    group_list list = open_groups(*in, total);
    size_t at = 0, passed = 0;
    for (const gw_range *range = ranges; range < ranges + range_count; range++) {
        for (; at + 64 <= range->first; at += 64)
            passed += count_ones(mask, at, at + 1, count);
        while (at < range->end && !list.bits.failed) {
            const size_t end = at + STRETCH < range->end ? at + STRETCH : range->end;
            uint64_t others[STRETCH + 2 * GROUP];
            const uint64_t *next = others + passed % GROUP;
            const size_t more = count_ones(mask, at, end, count);
            take_range(&list, others, passed, passed + more, how);
            for (passed += more; at < end && !list.bits.failed; at += 64) {
                uint64_t word = word_of(mask, at, count);
#pragma GCC unroll 4
                for (int ones = __builtin_popcountll(word); ones > 0; ones--, word &= word - 1)
                    /* NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): one was read. */
                    numbers[at + (size_t)__builtin_ctzll(word)] = *next++;
            }
        }
    }
    *in = close_groups(&list, total);
}

void gw_bits_take_some(gw_unread *in, int64_t *numbers, size_t count, const gw_range *ranges,
                       size_t range_count)
{
    if (count == 0) return;
    uint64_t *unsigned_numbers = (uint64_t *)numbers;
    const uint64_t layout = gw_take_varint(in);
    scale how = {(uint64_t)gw_step_from(0, gw_take_varint(in)), 1, (layout & AROUND_BASE) != 0};
    if (layout != CONSTANT) how.divisor = gw_take_varint(in);
    if (layout != CONSTANT && !(layout & (SPARSE | MASKED))) {
        take_plain(in, unsigned_numbers, count, ranges, range_count, how);
        return;
    }
    for (const gw_range *range = ranges; range < ranges + range_count; range++)
        fill(unsigned_numbers + range->first, range->end - range->first, how.base);
    if (layout & MASKED) {
        take_masked(in, unsigned_numbers, count, ranges, range_count, how);
        return;
    }
    for (uint64_t others = layout ? gw_take_varint(in) : 0, at = 0; others > 0; others--, at++) {
        const uint64_t gap = gw_take_varint(in);
        if ((in->failed |= gap >= count - at)) return;
        at += gap;
        unsigned_numbers[at] = scaled(how, gw_take_varint(in));
    }
}
