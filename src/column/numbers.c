#include "column/numbers.h"

#include "base/digits.h"
#include "base/sort.h"

/* These numbers are stored. RANKED stands before the distinct numbers, and their ranks in an order.
 * The last two are added to an order above 0. */
enum { ORDERS = 3, RANKED = 3, STEPPED_FIRSTS = 4, SCALED = 8 };

/* What is tried: each order, the ranks in two orders, and then the best order scaled. */
enum { WAYS = RANKED + 2, MOST_ZEROS = 9 };

enum {
    BLOCKS_BETWEEN_TRIALS = 15,
    GAIN_FOR_A_WAY = 16,
    RANK_SLOTS = 2048,
    MOST_RANKS = RANK_SLOTS / 2
};

static size_t count_longer_runs(gw_runs runs, size_t first, size_t end)
{
    size_t count = 0;
    for (size_t run = first; run < end; run++)
        count += runs.starts[run + 1] - runs.starts[run] > 1;
    return count;
}

static unsigned width_of(uint64_t code)
{
    return 64 - (unsigned)__builtin_clzll(code | 1);
}

/* Runs are in the order of the log, so the first times and offsets mostly follow from each other.
 */
static bool follow_each_other(const uint64_t *firsts, size_t count)
{
    enum { SAMPLES = 32, BITS_SAVED = 2 };
    unsigned near = 0, far = 0;
    for (size_t i = 0; count > 2 * BITS_SAVED && i < SAMPLES; i++) {
        const size_t at = 1 + i * (count - 1) / SAMPLES, other = (at + count / 3) % count;
        near += width_of(gw_step_between((int64_t)firsts[at - 1], (int64_t)firsts[at]));
        far += width_of(gw_step_between((int64_t)firsts[other], (int64_t)firsts[at]));
    }
    return near + BITS_SAVED * SAMPLES < far;
}

static void add_stepped(gw_buffer *out, uint64_t *firsts, size_t count)
{
    bool descends = false;
    for (size_t i = count - 1; i > 0; i--)
        descends |= (int64_t)(firsts[i] -= firsts[i - 1]) < 0;
    gw_buffer_add_varint(out, gw_step_between(0, (int64_t)*firsts));
    gw_bits_add(out, (int64_t *)firsts + 1, count - 1, descends);
}

/* Devices differ in how many decimals they give. Divides a run's steps by ten while that leaves no
 * remainder, and says how often it did. */
static uint64_t drop_zeros(int64_t *second, int64_t *others, size_t count)
{
    uint64_t zeros = 0;
    for (; zeros < MOST_ZEROS && *second % 10 == 0; zeros++) {
        int64_t any = *second;
        for (size_t i = 0; i < count; i++) {
            if (others[i] % 10) return zeros;
            any |= others[i];
        }
        if (!any) break;
        *second /= 10;
        for (size_t i = 0; i < count; i++)
            others[i] /= 10;
    }
    return zeros;
}

/* Order 0 stores the numbers; 1, each run's first and its steps; 2, its first, its first step and
 * the changes of its steps. `work` has room for two numbers a row. */
static void add_in_order(gw_buffer *out, const uint64_t *numbers, gw_runs runs, int kind,
                         uint64_t *work)
{
    const int order = kind & ~SCALED;
    if (order == 0) {
        gw_buffer_add_varint(out, 0);
        memcpy(work, numbers, gw_runs_rows(runs) * sizeof *work);
        gw_bits_add(out, (int64_t *)work, gw_runs_rows(runs), false);
        return;
    }
    uint64_t *const seconds = work + runs.count, *second = seconds;
    uint64_t *const others = seconds + (order == 2 ? count_longer_runs(runs, 0, runs.count) : 0),
                    *other = others;
    uint64_t *const zeros = work + gw_runs_rows(runs);
    for (size_t run = 0; run < runs.count; run++) {
        const uint64_t *at = numbers + runs.starts[run], *end = numbers + runs.starts[run + 1];
        uint64_t none = 0, *own_second = &none, *const own_others = other;
        work[run] = *at++;
        if (order == 2 && at < end) {
            *(own_second = second++) = at[0] - at[-1];
            for (at++; at < end; at++)
                *other++ = at[0] - 2 * at[-1] + at[-2];
        }
        for (; at < end; at++)
            *other++ = at[0] - at[-1];
        if (kind & SCALED)
            zeros[run] = drop_zeros((int64_t *)own_second, (int64_t *)own_others,
                                    (size_t)(other - own_others));
    }
    const bool is_stepped = follow_each_other(work, runs.count);
    gw_buffer_add_varint(out, (uint64_t)(kind | (is_stepped ? STEPPED_FIRSTS : 0)));
    if (is_stepped)
        add_stepped(out, work, runs.count);
    else
        gw_bits_add(out, (int64_t *)work, runs.count, false);
    gw_bits_add(out, (int64_t *)seconds, (size_t)(second - seconds), true);
    if (kind & SCALED) gw_bits_add(out, (int64_t *)zeros, runs.count, false);
    gw_bits_add(out, (int64_t *)others, (size_t)(other - others), true);
}

static uint16_t *slot_of(uint16_t *slots, const uint64_t *distinct, uint64_t number)
{
    size_t at = number * UINT64_C(0x9e3779b97f4a7c15) >> 40;
    while (slots[at % RANK_SLOTS] && distinct[slots[at % RANK_SLOTS] - 1] != number)
        at++;
    return &slots[at % RANK_SLOTS];
}

/* For few distinct numbers that lie far apart. False, with nothing added, if there are many. */
static bool add_ranked(gw_buffer *out, const uint64_t *numbers, gw_runs runs, int order,
                       uint64_t *work)
{
    const size_t rows = gw_runs_rows(runs);
    uint64_t distinct[MOST_RANKS], sorted[MOST_RANKS], *ranks = work + rows;
    uint16_t slots[RANK_SLOTS] = {0}, rank_of[MOST_RANKS];
    uint32_t count = 0;
    for (size_t i = 0; i < rows; i++) {
        uint16_t *slot = slot_of(slots, distinct, numbers[i]);
        if (!*slot && (count == MOST_RANKS || count > rows / 2)) return false;
        if (!*slot) distinct[count] = sorted[count] = numbers[i];
        if (!*slot) *slot = (uint16_t)++count;
        ranks[i] = *slot - 1U;
    }
    if ((out->failed |= !gw_sort_numbers(sorted, count, 0))) return true;
    for (size_t rank = 0; rank < count; rank++)
        rank_of[*slot_of(slots, distinct, sorted[rank]) - 1] = (uint16_t)rank;
    for (size_t i = 0; i < rows; i++)
        ranks[i] = rank_of[ranks[i]];
    gw_buffer_add_varint(out, RANKED);
    gw_buffer_add_varint(out, count);
    add_in_order(out, sorted, (gw_runs){(uint32_t[]){0, count}, .count = 1}, 1, work);
    add_in_order(out, ranks, runs, order, work);
    return true;
}

static bool add_in_way(gw_buffer *out, const uint64_t *numbers, gw_runs runs, int way,
                       uint64_t *work)
{
    if (way >= RANKED && way < WAYS) return add_ranked(out, numbers, runs, way - RANKED, work);
    add_in_order(out, numbers, runs, way, work);
    return true;
}

void gw_numbers_add(gw_buffer *out, const int64_t *numbers, gw_runs runs, gw_number_habit *habit,
                    gw_buffer *scratch)
{
    const size_t rows = gw_runs_rows(runs), start = out->size;
    const uint64_t *values = (const uint64_t *)numbers;
    uint64_t *work = (uint64_t *)gw_buffer_reserve(scratch, 3 * rows * sizeof *work);
    if ((out->failed |= !work)) return;
    if (habit->blocks_to_trial-- > 0 && add_in_way(out, values, runs, habit->way, work)) return;
    add_in_order(out, values, runs, habit->way = 0, work);
    /* A block in which nothing changes says little of the next. */
    const bool is_tiny = out->size - start <= GAIN_FOR_A_WAY;
    habit->blocks_to_trial = is_tiny ? 0 : BLOCKS_BETWEEN_TRIALS;
    for (int way = 1; !is_tiny && way < WAYS; way++) {
        const size_t best = out->size - start;
        if (way != 1 && way != RANKED && runs.count == rows) continue;
        if (!add_in_way(out, values, runs, way, work)) break;
        if (gw_keep_smaller(out, start, best, GAIN_FOR_A_WAY)) habit->way = way;
    }
    if (habit->way == 0 || habit->way >= RANKED || runs.count == rows) return;
    const size_t best = out->size - start;
    add_in_order(out, values, runs, habit->way | SCALED, work);
    if (gw_keep_smaller(out, start, best, GAIN_FOR_A_WAY)) habit->way |= SCALED;
}

static void take_firsts(gw_unread *in, int64_t *firsts, size_t count, bool are_stepped)
{
    if (!are_stepped) {
        gw_bits_take(in, firsts, count);
        return;
    }
    uint64_t first = (uint64_t)(*firsts = gw_step_from(0, gw_take_varint(in)));
    gw_bits_take(in, firsts + 1, count - 1);
    for (size_t i = 1; i < count && !in->failed; i++)
        firsts[i] = (int64_t)(first += (uint64_t)firsts[i]);
}

/* Where the wanted runs lie in the list of an order, which lacks so many rows of each run. */
static void find_in_list(gw_runs runs, uint64_t order, gw_range *ranges)
{
    for (uint32_t i = 0, run = 0, lacked = 0; i < gw_wanted_count(runs); i++) {
        const gw_range wanted = gw_wanted_runs(runs, i);
        uint32_t edges[] = {wanted.first, wanted.end};
        for (size_t side = 0; side < 2; side++) {
            lacked += (order > 0 ? edges[side] - run : 0) +
                      (order > 1 ? (uint32_t)count_longer_runs(runs, run, edges[side]) : 0);
            run = edges[side];
            edges[side] = runs.starts[run] - lacked;
        }
        ranges[i] = (gw_range){edges[0], edges[1]};
    }
}

typedef struct {
    uint64_t order;
    const uint64_t *firsts, *seconds, *zeros, *others; /* `zeros` may be NULL. */
} step_lists;

static void add_up(step_lists lists, gw_runs runs, gw_range wanted, size_t first_other,
                   uint64_t *numbers)
{
    uint64_t *at = numbers + runs.starts[wanted.first];
    const uint64_t *other = lists.others + first_other;
    const uint64_t *second =
        lists.seconds + (runs.starts[wanted.first] - wanted.first - first_other);
    for (size_t run = wanted.first; run < wanted.end; run++) {
        const uint64_t *const end = numbers + runs.starts[run + 1];
        const uint64_t scale =
            lists.zeros ? GW_POWERS_OF_TEN[lists.zeros[run] % (MOST_ZEROS + 1)] : 1;
        uint64_t number = *at++ = lists.firsts[run];
        if (lists.order == 2 && at < end) {
            uint64_t step = *second++ * scale;
            for (*at++ = number += step; at < end; at++)
                *at = number += step += *other++ * scale;
        }
#pragma GCC unroll 4
        for (; at < end; at++)
            *at = number += *other++ * scale;
    }
}

/* `scratch` has room for four numbers a run, and twice the slack. */
static void take_in_order(gw_unread *in, int64_t *numbers, gw_runs runs, int64_t *scratch)
{
    const uint64_t kind = gw_take_varint(in), order = kind & ~(uint64_t)(STEPPED_FIRSTS | SCALED);
    const size_t rows = gw_runs_rows(runs), range_count = gw_wanted_count(runs);
    if ((in->failed |= order >= ORDERS)) return;
    if (rows == runs.count && order > 0 && !(kind & SCALED)) {
        take_firsts(in, numbers, rows, kind & STEPPED_FIRSTS);
        return;
    }
    gw_range *ranges = (gw_range *)scratch;
    find_in_list(runs, order, ranges);
    if (order == 0) {
        gw_bits_take_some(in, numbers, rows, ranges, range_count);
        return;
    }
    const size_t longer = order == 2 ? count_longer_runs(runs, 0, runs.count) : 0;
    int64_t *firsts = scratch + range_count, *seconds = firsts + runs.count,
            *zeros = seconds + longer;
    /* The other steps go at the end, where the numbers never overtake them. */
    int64_t *others = numbers + runs.count + longer;
    take_firsts(in, firsts, runs.count, kind & STEPPED_FIRSTS);
    gw_bits_take(in, seconds, longer);
    if (kind & SCALED) gw_bits_take(in, zeros, runs.count);
    gw_bits_take_some(in, others, rows - runs.count - longer, ranges, range_count);
    const step_lists lists = {order, (uint64_t *)firsts, (uint64_t *)seconds,
                              kind & SCALED ? (uint64_t *)zeros : NULL, (uint64_t *)others};
    for (size_t i = 0; i < range_count && !in->failed; i++)
        add_up(lists, runs, gw_wanted_runs(runs, i), ranges[i].first, (uint64_t *)numbers);
}

static bool look_up_ranks(int64_t *numbers, gw_range rows, const int64_t *distinct, uint64_t count)
{
    for (size_t i = rows.first; i < rows.end; i++) {
        if ((uint64_t)numbers[i] >= count) return false;
        numbers[i] = distinct[numbers[i]];
    }
    return true;
}

gw_status gw_numbers_take(gw_unread *in, int64_t *numbers, gw_runs runs, gw_buffer *scratch,
                          gw_error *err)
{
    int64_t *distinct = (int64_t *)gw_buffer_reserve(
        scratch, (MOST_RANKS + 4 * (runs.count + GW_NUMBER_SLACK)) * sizeof *distinct);
    if (!distinct) return gw_fail_memory(err);
    int64_t *work = distinct + MOST_RANKS + GW_NUMBER_SLACK;
    uint64_t count = 0;
    if (in->at != in->end && *in->at == RANKED) {
        in->at++;
        count = gw_take_varint(in);
        if ((in->failed |= count == 0 || count > MOST_RANKS)) return GW_OK;
        take_in_order(in, distinct, (gw_runs){(uint32_t[]){0, (uint32_t)count}, .count = 1}, work);
    }
    take_in_order(in, numbers, runs, work);
    for (size_t i = 0; count && !in->failed && i < gw_wanted_count(runs); i++)
        in->failed = !look_up_ranks(numbers, gw_wanted_rows(runs, i), distinct, count);
    return GW_OK;
}
