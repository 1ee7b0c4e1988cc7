#include "column/numbers.h"

#include "history/stored.h"

enum { MOST = 2500 };

/* The first byte of what is stored, as docs/formats.md gives it. */
enum { CONSTANT, ABOVE_BASE, AROUND_BASE, SPARSE = 4, MASKED = 8 };
enum { RANKED = 3, STEPPED_FIRSTS = 4, SCALED = 8 };

/* As a habit numbers them. */
static const int ways[] = {0, 1, 2, RANKED, RANKED + 1, 1 | SCALED, 2 | SCALED};

typedef struct {
    int64_t numbers[MOST];
    uint32_t starts[MOST + 1];
    gw_runs runs;
    size_t count;
} sample;

static uint64_t of_width(uint64_t *seed, uint64_t width)
{
    return width ? random_next(seed) >> (64 - width) : 0;
}

static uint64_t of_any_width(uint64_t *seed)
{
    return of_width(seed, random_below(seed, 65));
}

static uint64_t edgy_number(uint64_t *seed)
{
    static const int64_t edges[] = {0, 1, -1, INT64_MIN, INT64_MAX, INT64_MIN + 1, INT64_MIN / 2};
    return random_below(seed, 2) ? (uint64_t)edges[random_below(seed, GW_COUNT_OF(edges))]
                                 : of_any_width(seed);
}

static void cut_runs(uint64_t *seed, sample *made)
{
    static const uint64_t longest_runs[] = {1, 2, 3, 40, MOST};
    const uint64_t longest = longest_runs[random_below(seed, GW_COUNT_OF(longest_runs))];
    made->count = 1 + random_below(seed, random_below(seed, 8) ? 200 : MOST);
    made->runs = (gw_runs){.starts = made->starts};
    for (size_t at = 0; at < made->count; at += 1 + random_below(seed, longest))
        made->starts[made->runs.count++] = (uint32_t)at;
    made->starts[made->runs.count] = (uint32_t)made->count;
}

/* Noise of some width, on some share of the rows, is scaled, summed up to twice within each run,
 * and at times spread far apart. */
static void make_sample(uint64_t *seed, sample *made)
{
    static const uint64_t rarities[] = {1, 1, 3, 10, 60, UINT64_MAX};
    cut_runs(seed, made);
    const uint64_t rarity = rarities[random_below(seed, GW_COUNT_OF(rarities))],
                   width = random_below(seed, random_below(seed, 2) ? 65 : 6),
                   middle = random_below(seed, 2) ? of_width(seed, width) : 0,
                   factor = random_below(seed, 3) ? 1 : edgy_number(seed),
                   sums = random_below(seed, 3), base = edgy_number(seed);
    const bool has_edges = random_below(seed, 8) == 0, is_spread = random_below(seed, 4) == 0;
    const bool ascends = random_below(seed, 4) == 0, has_tens = random_below(seed, 4) == 0;
    for (size_t run = 0; run < made->runs.count; run++) {
        uint64_t terms[3] = {0, sums && !has_tens ? of_width(seed, 9) : 0,
                             ascends ? run << 10 | of_width(seed, 3) : of_width(seed, 20)};
        const uint64_t tens = has_tens && run % 3 ? 10000 : 1;
        for (size_t row = made->starts[run]; row < made->starts[run + 1]; row++) {
            terms[0] =
                random_below(seed, rarity)
                    ? 0
                    : (has_edges ? edgy_number(seed) : (of_width(seed, width) - middle) * tens);
            terms[1] += terms[0];
            terms[2] += terms[1];
            const uint64_t term = terms[sums], few = term % 50;
            made->numbers[row] =
                (int64_t)(base + factor * (is_spread ? few * few * few << 20 ^ few : term));
        }
    }
}

/* With no runs, reads plain bits. False if the bytes are refused. */
static bool take(gw_bytes bytes, const gw_runs *runs, int64_t *numbers, size_t count)
{
    uint8_t *stored = copy_with_slack(bytes.data, bytes.size);
    int64_t *room = calloc(count + GW_NUMBER_SLACK, sizeof *room);
    gw_unread in = gw_unread_of((gw_bytes){stored, bytes.size});
    gw_buffer scratch = {0};
    if (!room) abort();
    if (runs)
        ASSERT_OK(gw_numbers_take(&in, room, *runs, &scratch, &failure));
    else
        gw_bits_take(&in, room, count);
    cr_assert(in.at <= in.end);
    const bool fits = !in.failed && in.at == in.end;
    memcpy(numbers, room, count * sizeof *room);
    gw_buffer_free(&scratch);
    free(room);
    free(stored);
    return fits;
}

static bool comes_back(const gw_buffer *out, const gw_runs *runs, const int64_t *numbers,
                       size_t count)
{
    int64_t taken[MOST];
    return !out->failed && take(gw_buffer_bytes(out), runs, taken, count) &&
           memcmp(taken, numbers, count * sizeof *taken) == 0;
}

static void pack_bits(gw_buffer *out, const int64_t *numbers, size_t count, bool are_steps)
{
    int64_t spoilt[MOST];
    gw_buffer_clear(out);
    gw_bits_add(out, memcpy(spoilt, numbers, count * sizeof *numbers), count, are_steps);
}

static void pack_numbers(gw_buffer *out, const sample *made, gw_number_habit *habit)
{
    gw_buffer scratch = {0};
    gw_buffer_clear(out);
    gw_numbers_add(out, made->numbers, made->runs, habit, &scratch);
    gw_buffer_free(&scratch);
}

Test(numbers, come_back_from_every_layout)
{
    static const int layouts[] = {CONSTANT,
                                  ABOVE_BASE,
                                  AROUND_BASE,
                                  ABOVE_BASE | SPARSE,
                                  AROUND_BASE | SPARSE,
                                  ABOVE_BASE | MASKED,
                                  AROUND_BASE | MASKED};
    int met[256] = {0};
    sample made;
    gw_buffer out = {0};
    uint64_t seed = 1;
    for (int trial = 0; trial < 4000; trial++) {
        make_sample(&seed, &made);
        pack_bits(&out, made.numbers, made.count, trial % 2);
        cr_assert(comes_back(&out, NULL, made.numbers, made.count), "trial %d", trial);
        met[out.data[0]]++;
    }
    for (size_t i = 0; i < GW_COUNT_OF(layouts); i++)
        cr_assert_geq(met[layouts[i]], 10, "layout %d", layouts[i]);
    gw_buffer_free(&out);
}

Test(numbers, take_their_width_once_divided)
{
    enum { COUNT = 203, GROUPS = (COUNT + 7) / 8, HEAD_SIZE = 21 };
    int64_t numbers[COUNT];
    gw_buffer out = {0};
    uint64_t seed = 2;
    for (uint64_t width = 1; width <= 64; width++) {
        const uint64_t divisor = width <= 54 ? 1000 : 1;
        for (size_t i = 0; i < COUNT; i++) {
            const uint64_t code = i < 2    ? i
                                  : i == 2 ? UINT64_MAX >> (64 - width)
                                           : of_width(&seed, width);
            numbers[i] = (int64_t)((uint64_t)INT64_MIN + code * divisor);
        }
        pack_bits(&out, numbers, COUNT, false);
        cr_assert(comes_back(&out, NULL, numbers, COUNT), "width %d", (int)width);
        cr_assert_leq(out.size, HEAD_SIZE + GROUPS * ((width > 56 ? 64 : width) + 2), "width %d",
                      (int)width);
    }
    gw_buffer_free(&out);
}

/* A habit may come from a block that was quite unlike this one. */
Test(numbers, come_back_in_every_way_whether_it_suits_them_or_not)
{
    int chosen[2 * SCALED] = {0}, stepped = 0;
    sample made;
    gw_buffer out = {0};
    uint64_t seed = 3;
    for (int trial = 0; trial < 1500; trial++) {
        make_sample(&seed, &made);
        for (size_t i = 0; i <= GW_COUNT_OF(ways); i++) {
            const bool is_free = i == GW_COUNT_OF(ways);
            gw_number_habit habit = is_free ? (gw_number_habit){0} : (gw_number_habit){ways[i], 1};
            pack_numbers(&out, &made, &habit);
            cr_assert(comes_back(&out, &made.runs, made.numbers, made.count), "trial %d, way %zu",
                      trial, i);
            cr_assert_eq(out.data[0] & ~STEPPED_FIRSTS,
                         habit.way == RANKED + 1 ? RANKED : habit.way);
            chosen[habit.way] += is_free;
            stepped += is_free && out.data[0] & STEPPED_FIRSTS;
        }
    }
    for (size_t i = 0; i < GW_COUNT_OF(ways); i++)
        cr_assert_geq(chosen[ways[i]], 10, "way %d", ways[i]);
    cr_assert_geq(stepped, 10);
    gw_buffer_free(&out);
}

Test(numbers, of_some_runs_come_back_without_the_others)
{
    sample made;
    int64_t taken[MOST];
    gw_range wanted[MOST];
    gw_buffer out = {0};
    uint64_t seed = 6;
    for (int trial = 0; trial < 3000; trial++) {
        make_sample(&seed, &made);
        pack_numbers(&out, &made, &(gw_number_habit){ways[trial % 7], 1});
        gw_runs runs = {made.starts, made.runs.count, wanted, 0};
        const uint64_t stride = 1 + random_below(&seed, runs.count);
        for (uint32_t first, end = 0;
             (first = end + (uint32_t)random_below(&seed, stride)) < runs.count;) {
            end = first + 1 + (uint32_t)random_below(&seed, stride);
            wanted[runs.wanted_count++] =
                (gw_range){first, end < runs.count ? end : (uint32_t)runs.count};
        }
        cr_assert(take(gw_buffer_bytes(&out), &runs, taken, made.count), "trial %d", trial);
        bool agree = true;
        for (size_t i = 0; i < runs.wanted_count; i++)
            for (size_t row = gw_wanted_rows(runs, i).first; row < gw_wanted_rows(runs, i).end;
                 row++)
                agree &= taken[row] == made.numbers[row];
        cr_assert(agree, "trial %d", trial);
    }
    gw_buffer_free(&out);
}

/* Stored files have such bytes, so this never changes. */
Test(numbers, with_stepped_firsts_and_scaled_steps_are_read_as_the_manual_says)
{
    const uint8_t stored[] = {1 | STEPPED_FIRSTS | SCALED,
                              /* The firsts: 50, and then a step of 7. */
                              100, CONSTANT, 14,
                              /* The tens: 0 + 2 * (1, 0), of which one is not 0. */
                              ABOVE_BASE | SPARSE, 0, 2, 1, 0, 1,
                              /* The steps: all -3. */
                              CONSTANT, 5};
    const int64_t expected[] = {50, -250, -550, 57, 54};
    int64_t taken[GW_COUNT_OF(expected)];
    cr_assert(take((gw_bytes){stored, sizeof stored}, &(gw_runs){(uint32_t[]){0, 3, 5}, .count = 2},
                   taken, GW_COUNT_OF(taken)));
    cr_assert_arr_eq(taken, expected, sizeof expected);
}

Test(numbers, take_no_room_for_decimals_that_only_other_runs_have)
{
    enum { RUNS = 50, ROWS = MOST / RUNS, STEP_BITS = 6 };
    sample made = {.runs = {made.starts, .count = RUNS}, .count = MOST};
    uint64_t seed = 5;
    for (uint32_t row = 0; row < MOST; row++) {
        const int64_t step = (int64_t)of_width(&seed, STEP_BITS) * (row / ROWS % 5 ? 1000 : 1);
        made.starts[row / ROWS + 1] = row + 1;
        made.numbers[row] = row % ROWS ? made.numbers[row - 1] + step : 0;
    }
    gw_buffer out = {0};
    pack_numbers(&out, &made, &(gw_number_habit){0});
    cr_assert(comes_back(&out, &made.runs, made.numbers, MOST));
    cr_assert_leq(out.size * 8, MOST * (STEP_BITS + 2));
    gw_buffer_free(&out);
}

Test(numbers, are_ranked_only_while_the_ranks_fit)
{
    sample made = {.starts = {0, MOST}, .runs = {made.starts, .count = 1}, .count = MOST};
    gw_buffer out = {0};
    for (uint64_t distinct = 1023; distinct <= 1025; distinct++) {
        for (size_t i = 0; i < MOST; i++)
            made.numbers[i] = (int64_t)random_next(&(uint64_t){i % distinct});
        pack_numbers(&out, &made, &(gw_number_habit){RANKED, 1});
        cr_assert_eq(out.data[0] == RANKED, distinct <= 1024);
        cr_assert(comes_back(&out, &made.runs, made.numbers, MOST));
    }
    gw_buffer_free(&out);
}

Test(numbers, that_are_mangled_are_read_within_bounds_and_refused_if_cut_short)
{
    sample made;
    int64_t taken[MOST];
    gw_buffer out = {0};
    uint64_t seed = 4;
    for (int trial = 0; trial < 6000; trial++) {
        make_sample(&seed, &made);
        pack_numbers(&out, &made, &(gw_number_habit){ways[trial % 7], 1});
        cr_assert_not(take((gw_bytes){out.data, random_below(&seed, out.size)}, &made.runs, taken,
                           made.count),
                      "trial %d", trial);
        mangle(&seed, out.data, &out.size);
        take(gw_buffer_bytes(&out), &made.runs, taken, made.count);
    }
    gw_buffer_free(&out);
}
