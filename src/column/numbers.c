#include "column/numbers.h"

#include "base/machine.h"

/* These numbers are stored. */
enum { CONSTANT, ABOVE_BASE, AROUND_BASE, SPARSE = 4 };
enum { GROUP = 8, WIDEST_NAMED = 16, ANY_WIDTH = 15, WIDEST_SHIFTED = 56, ORDERS = 3 };

enum { SPARSE_SHARE = 24, MEDIAN_SAMPLES = 15, BLOCKS_BETWEEN_TRIALS = 15, GAIN_FOR_AN_ORDER = 16 };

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

/* Steps lie around a usual one, and other numbers above their least. */
static void add_vector(gw_buffer *out, int64_t *numbers, size_t count, bool are_steps)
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
    if (is_sparse)
        add_sparse(out, codes, count, others);
    else
        add_groups(out, codes, count);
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

void gw_unrelated_numbers_take(gw_unread *in, int64_t *numbers, size_t count)
{
    if (count == 0) return;
    uint64_t *unsigned_numbers = (uint64_t *)numbers;
    const uint64_t layout = gw_take_varint(in);
    scale how = {(uint64_t)gw_step_from(0, gw_take_varint(in)), 1, (layout & AROUND_BASE) != 0};
    if (layout != CONSTANT) how.divisor = gw_take_varint(in);
    if (layout != CONSTANT && !(layout & SPARSE)) {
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

void gw_unrelated_numbers_add(gw_buffer *out, int64_t *numbers, size_t count)
{
    add_vector(out, numbers, count, false);
}

static size_t count_longer_runs(gw_runs runs)
{
    size_t count = 0;
    for (size_t run = 0; run < runs.count; run++)
        count += runs.starts[run + 1] - runs.starts[run] > 1;
    return count;
}

/* Order 0 stores the numbers; 1, each run's first and its steps; 2, its first, its first step and
 * the changes of its steps. */
static void add_in_order(gw_buffer *out, const uint64_t *numbers, gw_runs runs, int order,
                         uint64_t *work)
{
    gw_buffer_add_varint(out, (uint64_t)order);
    if (order == 0) {
        memcpy(work, numbers, gw_runs_rows(runs) * sizeof *work);
        add_vector(out, (int64_t *)work, gw_runs_rows(runs), false);
        return;
    }
    uint64_t *const seconds = work + runs.count, *second = seconds;
    uint64_t *const others = seconds + (order == 2 ? count_longer_runs(runs) : 0), *other = others;
    for (size_t run = 0; run < runs.count; run++) {
        const uint64_t *at = numbers + runs.starts[run], *end = numbers + runs.starts[run + 1];
        work[run] = *at++;
        if (order == 2 && at < end) {
            *second++ = at[0] - at[-1];
            for (at++; at < end; at++)
                *other++ = at[0] - 2 * at[-1] + at[-2];
        }
        for (; at < end; at++)
            *other++ = at[0] - at[-1];
    }
    add_vector(out, (int64_t *)work, runs.count, false);
    add_vector(out, (int64_t *)seconds, (size_t)(second - seconds), true);
    add_vector(out, (int64_t *)others, (size_t)(other - others), true);
}

void gw_numbers_add(gw_buffer *out, const int64_t *numbers, gw_runs runs, gw_number_habit *habit,
                    gw_buffer *scratch)
{
    const size_t rows = gw_runs_rows(runs), start = out->size;
    const uint64_t *values = (const uint64_t *)numbers;
    uint64_t *work = (uint64_t *)gw_buffer_reserve(scratch, rows * sizeof *work);
    if ((out->failed |= !work)) return;
    if (runs.count == rows || habit->blocks_to_trial-- > 0) {
        add_in_order(out, values, runs, runs.count == rows ? 0 : habit->order, work);
        return;
    }
    /* A lower order is quicker to read, so a higher must gain something. */
    for (int order = 0; order < ORDERS && !out->failed; order++) {
        const size_t best = out->size - start;
        add_in_order(out, values, runs, order, work);
        const size_t size = out->size - start - best;
        const bool is_better = order == 0 || size < best - best / GAIN_FOR_AN_ORDER;
        if (is_better && !out->failed) memmove(out->data + start, out->data + start + best, size);
        if (is_better) habit->order = order;
        out->size = start + (is_better ? size : best);
    }
    /* A block in which nothing changes says little of the next. */
    habit->blocks_to_trial = habit->order || out->size - start > 16 ? BLOCKS_BETWEEN_TRIALS : 0;
}

void gw_numbers_take(gw_unread *in, int64_t *numbers, gw_runs runs, int64_t *scratch)
{
    const uint64_t order = gw_take_varint(in);
    const size_t rows = gw_runs_rows(runs);
    in->failed |= order >= ORDERS;
    if (order == 0 || in->failed) {
        gw_unrelated_numbers_take(in, numbers, rows);
        return;
    }
    const size_t seconds = order == 2 ? count_longer_runs(runs) : 0;
    gw_unrelated_numbers_take(in, scratch, runs.count);
    gw_unrelated_numbers_take(in, scratch + runs.count, seconds);
    /* The steps go at the end, where the numbers never overtake them. */
    gw_unrelated_numbers_take(in, numbers + runs.count + seconds, rows - runs.count - seconds);
    if (in->failed) return;
    uint64_t *at = (uint64_t *)numbers;
    const uint64_t *second = (uint64_t *)scratch + runs.count, *other = at + runs.count + seconds;
    for (size_t run = 0; run < runs.count; run++) {
        const uint64_t *const end = (uint64_t *)numbers + runs.starts[run + 1];
        uint64_t number = *at++ = (uint64_t)scratch[run];
        if (order == 2 && at < end) {
            uint64_t step = *second++;
            for (*at++ = number += step; at < end; at++)
                *at = number += step += *other++;
        }
#pragma GCC unroll 4
        for (; at < end; at++)
            *at = number += *other++;
    }
}
