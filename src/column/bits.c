#include "column/bits.h"

#include "base/machine.h"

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

static void take_wide_group(gw_unread *in, uint64_t *numbers, scale how)
{
    const uint64_t width = gw_take_varint(in);
    in->failed |= width > WIDEST_SHIFTED && width != 64;
    const uint8_t *at = gw_take_bytes(in, width).data;
    if (in->failed) return;
    const uint64_t mask = width == 64 ? UINT64_MAX : (UINT64_C(1) << width) - 1;
    for (size_t i = 0; i < GROUP; i++)
        numbers[i] = scaled(how, load(at + i * width / 8) >> i * width % 8 & mask);
}

GW_VECTORISED static void take_groups(gw_unread *in, uint64_t *numbers, size_t count, scale how)
{
    const size_t groups = (count + GROUP - 1) / GROUP;
    const uint8_t *const names = gw_take_bytes(in, (groups + 1) / 2).data;
    gw_unread bits = *in;
    for (size_t i = 0; i < groups && !bits.failed; i++, numbers += GROUP) {
        const unsigned name = names[i / 2] >> i % 2 * 4 & 15;
        if (name == ANY_WIDTH) {
            *in = bits;
            take_wide_group(in, numbers, how);
            bits = *in;
            continue;
        }
        const uint64_t width = WIDTHS[name], mask = (UINT64_C(1) << width) - 1;
        if ((bits.failed = (size_t)(bits.end - bits.at) < width)) break;
        const four_numbers shifts = {0, width, 2 * width, 3 * width};
        const uint64_t halves[] = {load(bits.at), load(bits.at + width / 2) >> width % 2 * 4};
        bits.at += width;
        for (size_t half = 0; half < 2; half++) {
            four_numbers four = ((four_numbers){0} + halves[half]) >> shifts & mask;
            four = four >> how.sign_bit ^ (0 - (four & how.sign_bit));
            if (how.divisor != 1) four *= how.divisor;
            four += how.base;
            memcpy(numbers + 4 * half, &four, sizeof four);
        }
    }
    *in = bits;
}

GW_VECTORISED static void fill(uint64_t *numbers, size_t count, uint64_t number)
{
    const four_numbers four = (four_numbers){0} + number;
    for (size_t i = 0; i < count; i += 4)
        memcpy(numbers + i, &four, sizeof four);
}

/* Those in the groups go at the end, where the others never overtake them. */
static void take_masked(gw_unread *in, uint64_t *numbers, size_t count, scale how)
{
    const uint8_t *mask = gw_take_bytes(in, (count + 7) / 8).data;
    size_t others = 0;
    for (size_t i = 0; !in->failed && i < count; i += 8)
        others += (size_t)__builtin_popcount(mask[i / 8] &
                                             (count - i < 8 ? (1U << (count - i)) - 1 : 255));
    const uint64_t *next = numbers + count - others;
    take_groups(in, numbers + count - others, others, how);
    numbers[count] = 0;
    for (size_t i = 0; !in->failed && i < count; i++) {
        const uint64_t is_other = mask[i / 8] >> i % 8 & 1;
        numbers[i] = how.base + ((*next - how.base) & (0 - is_other));
        next += is_other;
    }
}

void gw_bits_take(gw_unread *in, int64_t *numbers, size_t count)
{
    if (count == 0) return;
    uint64_t *unsigned_numbers = (uint64_t *)numbers;
    const uint64_t layout = gw_take_varint(in);
    scale how = {(uint64_t)gw_step_from(0, gw_take_varint(in)), 1, (layout & AROUND_BASE) != 0};
    if (layout != CONSTANT) how.divisor = gw_take_varint(in);
    if (layout != CONSTANT && !(layout & SPARSE)) {
        if (layout & MASKED)
            take_masked(in, unsigned_numbers, count, how);
        else
            take_groups(in, unsigned_numbers, count, how);
        return;
    }
    fill(unsigned_numbers, count, how.base);
    for (uint64_t others = layout ? gw_take_varint(in) : 0, at = 0; others > 0; others--, at++) {
        const uint64_t gap = gw_take_varint(in);
        if ((in->failed |= gap >= count - at)) return;
        at += gap;
        unsigned_numbers[at] = scaled(how, gw_take_varint(in));
    }
}
