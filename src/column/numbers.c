#include "column/numbers.h"

#include "base/sort.h"

/* These numbers are stored. RANKED stands before the distinct numbers, and their ranks in an order.
 */
enum { ORDERS = 3, RANKED = 3, WAYS = RANKED + 2 };

enum {
    BLOCKS_BETWEEN_TRIALS = 15,
    GAIN_FOR_A_WAY = 16,
    RANK_SLOTS = 2048,
    MOST_RANKS = RANK_SLOTS / 2
};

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
        gw_bits_add(out, (int64_t *)work, gw_runs_rows(runs), false);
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
    gw_bits_add(out, (int64_t *)work, runs.count, false);
    gw_bits_add(out, (int64_t *)seconds, (size_t)(second - seconds), true);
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
    add_in_order(out, sorted, (gw_runs){(uint32_t[]){0, count}, 1}, 1, work);
    add_in_order(out, ranks, runs, order, work);
    return true;
}

static bool add_in_way(gw_buffer *out, const uint64_t *numbers, gw_runs runs, int way,
                       uint64_t *work)
{
    if (way >= RANKED) return add_ranked(out, numbers, runs, way - RANKED, work);
    add_in_order(out, numbers, runs, way, work);
    return true;
}

void gw_numbers_add(gw_buffer *out, const int64_t *numbers, gw_runs runs, gw_number_habit *habit,
                    gw_buffer *scratch)
{
    const size_t rows = gw_runs_rows(runs), start = out->size;
    const uint64_t *values = (const uint64_t *)numbers;
    uint64_t *work = (uint64_t *)gw_buffer_reserve(scratch, 2 * rows * sizeof *work);
    if ((out->failed |= !work)) return;
    if (habit->blocks_to_trial-- > 0 && add_in_way(out, values, runs, habit->way, work)) return;
    add_in_order(out, values, runs, habit->way = 0, work);
    /* A block in which nothing changes says little of the next. */
    const bool is_tiny = out->size - start <= GAIN_FOR_A_WAY;
    habit->blocks_to_trial = is_tiny ? 0 : BLOCKS_BETWEEN_TRIALS;
    for (int way = 1; !is_tiny && way < WAYS; way++) {
        const size_t best = out->size - start;
        if (way != RANKED && runs.count == rows) continue;
        if (!add_in_way(out, values, runs, way, work)) break;
        if (gw_keep_smaller(out, start, best, GAIN_FOR_A_WAY)) habit->way = way;
    }
}

/* `scratch` has room for two numbers a run. */
static void take_in_order(gw_unread *in, int64_t *numbers, gw_runs runs, int64_t *scratch)
{
    const uint64_t order = gw_take_varint(in);
    const size_t rows = gw_runs_rows(runs);
    in->failed |= order >= ORDERS;
    if (order == 0 || in->failed) {
        gw_bits_take(in, numbers, rows);
        return;
    }
    const size_t seconds = order == 2 ? count_longer_runs(runs) : 0;
    gw_bits_take(in, scratch, runs.count);
    gw_bits_take(in, scratch + runs.count, seconds);
    /* The steps go at the end, where the numbers never overtake them. */
    gw_bits_take(in, numbers + runs.count + seconds, rows - runs.count - seconds);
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

gw_status gw_numbers_take(gw_unread *in, int64_t *numbers, gw_runs runs, gw_buffer *scratch,
                          gw_error *err)
{
    int64_t *distinct = (int64_t *)gw_buffer_reserve(
        scratch, (MOST_RANKS + 2 * (runs.count + GW_NUMBER_SLACK)) * sizeof *distinct);
    if (!distinct) return gw_fail_memory(err);
    int64_t *work = distinct + MOST_RANKS + GW_NUMBER_SLACK;
    uint64_t count = 0;
    if (in->at != in->end && *in->at == RANKED) {
        in->at++;
        count = gw_take_varint(in);
        if ((in->failed |= count == 0 || count > MOST_RANKS)) return GW_OK;
        take_in_order(in, distinct, (gw_runs){(uint32_t[]){0, (uint32_t)count}, 1}, work);
    }
    take_in_order(in, numbers, runs, work);
    for (size_t i = 0, rows = count && !in->failed ? gw_runs_rows(runs) : 0; i < rows; i++) {
        if ((uint64_t)numbers[i] >= count) {
            in->failed = true;
            break;
        }
        numbers[i] = distinct[numbers[i]];
    }
    return GW_OK;
}
