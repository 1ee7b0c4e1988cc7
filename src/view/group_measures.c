/* Adding a dealt block to its groups' totals, a measure at a time. */
#include "aggregate/reals.h"
#include "base/machine.h"
#include "view/group_block.h"
#include "wire/branch.h"

/* A measure's source in the block. */
typedef struct {
    int index;
    const gw_column *column; /* NULL for the ids, and for nothing. */
    gw_kind kind;
    const uint32_t *group_of; /* By row. It is 0 too where the value is null or NaN. */
    const int64_t *numbers;   /* By row, if the kind's values are words. */
} source;

GW_VECTORISED static void read_reals(const gw_column *column, size_t rows, int64_t *restrict bits)
{
    const int64_t *numbers = column->numbers;
    uint64_t unfit = column->form != GW_FORM_DOUBLE || column->places == GW_AS_BITS;
    const double scale = unfit ? 1 : gw_powers_of_ten[column->places];
    for (size_t row = 0; row < rows; row++) {
        const double real = gw_real_of_small(numbers[row], &unfit) / scale;
        memcpy(&bits[row], &real, sizeof real);
    }
    for (size_t row = 0; unfit && row < rows; row++)
        bits[row] =
            (gw_value){.real = gw_real_from(column->form, column->places, numbers[row])}.integer;
}

/* Gives the rows that have numbers their words. False if those must be read one by one. */
static bool read_numbers(const gw_dealt_block *dealt, source *from)
{
    const gw_column *column = from->column;
    const gw_kind kind = from->kind;
    from->numbers = column->numbers;
    if (gw_numbers_are_words(column, kind)) return true;
    if (!(column->form == GW_FORM_DOUBLE && kind == GW_DOUBLE) &&
        !(column->form == GW_FORM_FLOAT && kind == GW_FLOAT))
        return false;
    read_reals(column, dealt->block->rows, dealt->spare_numbers);
    from->numbers = dealt->spare_numbers;
    return true;
}

/* For a column that has items, or may have NaN. */
static gw_status read_mixed(const gw_dealt_block *dealt, source *from, bool has_numbers,
                            gw_item_words *items, gw_error *err)
{
    const gw_column *column = from->column;
    const bool is_real = gw_kind_is_real(from->kind);
    const int64_t *plain = from->numbers;
    int64_t *numbers = dealt->spare_numbers;
    uint32_t *group_of = dealt->spare[0];
    if (!gw_item_words_begin(items, column)) return gw_fail_memory(err);
    for (size_t row = 0, rows = dealt->block->rows; row < rows; row++) {
        if (!(group_of[row] = dealt->group_of[row])) {
            numbers[row] = 0;
            continue;
        }
        if (has_numbers && gw_column_has_number(column, row)) {
            numbers[row] = plain[row];
            if (is_real && isnan((gw_value){.integer = plain[row]}.real)) group_of[row] = 0;
            continue;
        }
        bool is_known;
        gw_item_word *item = gw_item_word_at(items, column, row, &is_known);
        if (!is_known) {
            gw_value value = {0};
            const gw_status status = gw_dealt_value(dealt, from->index, column, row, &value, err);
            if (status != GW_OK) return status;
            item->is_absent = !gw_total_takes(&value);
            item->word = gw_value_word(&value);
        }
        numbers[row] = item->word;
        if (item->is_absent) group_of[row] = 0;
    }
    from->numbers = numbers;
    from->group_of = group_of;
    return GW_OK;
}

static gw_status read_source(const gw_dealt_block *dealt, size_t measure, source *from,
                             gw_error *err)
{
    const int index = dealt->grouper->plan.measures[measure].source.index;
    *from = (source){index, .group_of = dealt->group_of};
    if (index == GW_OF_NOTHING || index == GW_OF_ID) return GW_OK;
    const gw_status status = gw_dealt_read(dealt, index, &from->column, err);
    if (status != GW_OK) return status;
    from->kind = gw_group_source_kind(dealt->grouper->plan.schema, index);
    const bool has_numbers = read_numbers(dealt, from);
    const bool is_plain =
        has_numbers && !from->column->codes &&
        (from->column->form == GW_FORM_INTEGER || from->column->places != GW_AS_BITS);
    return is_plain ? GW_OK
                    : read_mixed(dealt, from, has_numbers, &dealt->grouper->measured_items[measure],
                                 err);
}

/* By the block's group. */
static uint32_t *zeroed(const gw_dealt_block *dealt, size_t spare)
{
    return memset(dealt->spare[spare], 0, (dealt->group_count + 1) * sizeof(uint32_t));
}

static void add_counts(const gw_dealt_block *dealt, const source *from, int64_t *counts)
{
    const bool are_known = from->group_of == dealt->group_of;
    uint32_t *sizes = are_known ? dealt->sizes : zeroed(dealt, 1);
    for (size_t row = 0, rows = dealt->block->rows; !are_known && row < rows; row++)
        sizes[from->group_of[row]]++;
    for (size_t group = 1; group <= dealt->group_count; group++)
        counts[dealt->groups[group]] += sizes[group];
}

/* An addition waits for the last to the same total. So where the block has few groups, each has
 * several totals, which its rows take in turn. */
static void add_numbers(const gw_dealt_block *dealt, const source *from,
                        const gw_measure_column *column)
{
    enum { LANES = 4, ROWS_FOR_LANES = 16 };
    const size_t rows = dealt->block->rows;
    const uint32_t each = (uint32_t)dealt->group_count + 1;
    const uint32_t lanes = each <= rows / ROWS_FOR_LANES ? LANES : 1;
    gw_number_total *parts = memset(dealt->spare_totals, 0, sizeof *parts * lanes * each);
    uint32_t *places = dealt->spare[1];
    for (uint32_t row = 0; row < rows; row++)
        places[row] = (row & (lanes - 1)) * each + from->group_of[row];
    gw_number_totals_add(parts, column->of_numbers, places, from->numbers, rows);
    for (size_t lane = 0; lane < lanes; lane++)
        gw_number_totals_merge(column->numbers, column->of_numbers, dealt->groups + 1,
                               parts + lane * each + 1, each - 1);
}

static bool add_to_medians(const gw_dealt_block *dealt, const source *from, gw_total *totals)
{
    bool is_added = true;
    for (size_t row = 0, rows = dealt->block->rows; row < rows; row++) {
        const gw_value number = {from->kind, .integer = from->numbers[row]};
        if (from->group_of[row])
            is_added &= gw_median_add(&totals[dealt->groups[from->group_of[row]]], &number);
    }
    return is_added;
}

static size_t run_of(const gw_block *block, size_t row)
{
    size_t first = 0;
    for (size_t left = block->context.runs.count; left > 1; left -= left / 2)
        first += block->context.runs.starts[first + left / 2] <= row ? left / 2 : 0;
    return first;
}

static gw_status add_row(const gw_dealt_block *dealt, const source *from, size_t row,
                         gw_aggregate_function function, gw_total *totals, gw_total_turn turn,
                         gw_error *err)
{
    gw_value value = {.kind = GW_STRING};
    const gw_status status =
        from->column ? gw_dealt_value(dealt, from->index, from->column, row, &value, err)
                     : gw_block_read(dealt->block, GW_COLUMN_IDS, err);
    if (status != GW_OK) return status;
    if (!from->column) value.text = gw_block_id(dealt->block, run_of(dealt->block, row));
    return gw_total_add(&totals[dealt->groups[from->group_of[row]]], function, &value, turn)
               ? GW_OK
               : gw_fail_memory(err);
}

static gw_total_turn turn_of(const gw_block *block, size_t row)
{
    const gw_place place = gw_block_place(block, row);
    return (gw_total_turn){gw_block_numbers(block, GW_COLUMN_TIME)[row], place.log_time_ms,
                           (int64_t)place.partition << GW_KAFKA_OFFSET_BITS |
                               gw_kafka_offset(place.offset)};
}

/* Only each group's first or last row is read. */
static gw_status add_by_turn(const gw_dealt_block *dealt, const source *from,
                             gw_aggregate_function function, gw_total *totals, gw_error *err)
{
    gw_block *block = dealt->block;
    gw_status status = gw_block_read(block, GW_COLUMN_TIME, err);
    if (status == GW_OK) status = gw_block_read_places(block, err);
    if (status != GW_OK) return status;
    const int64_t *times = gw_block_numbers(block, GW_COLUMN_TIME);
    uint32_t *rows_after = zeroed(dealt, 1);
    for (uint32_t row = 0; row < block->rows; row++) {
        uint32_t *after = &rows_after[from->group_of[row]];
        const size_t held = *after ? *after - 1 : row;
        const bool follows = times[row] != times[held]
                                 ? times[row] > times[held]
                                 : gw_turn_follows(turn_of(block, row), turn_of(block, held));
        if (held == row || follows == (function == GW_AGGREGATE_LAST)) *after = row + 1;
    }
    for (size_t group = 1; status == GW_OK && group <= dealt->group_count; group++)
        if (rows_after[group])
            status = add_row(dealt, from, rows_after[group] - 1, function, totals,
                             turn_of(block, rows_after[group] - 1), err);
    return status;
}

static bool have_one_value(const gw_column *column, size_t a, size_t b)
{
    return (!column->codes || column->codes[a] == column->codes[b]) &&
           (column->form == GW_FORM_NONE || column->numbers[a] == column->numbers[b]) &&
           (column->form != GW_FORM_POINT || column->ys[a] == column->ys[b]);
}

/* For distinct, min and max, to which a value that the group has just had means nothing. */
static gw_status add_changes(const gw_dealt_block *dealt, const source *from,
                             gw_aggregate_function function, gw_total *totals, gw_error *err)
{
    const gw_runs runs = dealt->block->context.runs;
    uint32_t *rows_after = zeroed(dealt, 1);
    gw_status status = GW_OK;
    for (size_t run = 0; run < runs.count; run++) {
        for (uint32_t row = runs.starts[run]; status == GW_OK && row < runs.starts[run + 1];
             row++) {
            const uint32_t group = from->group_of[row], after = rows_after[group];
            if (!group || (from->column ? after && have_one_value(from->column, after - 1, row)
                                        : after > runs.starts[run]))
                continue;
            rows_after[group] = row + 1;
            status = add_row(dealt, from, row, function, totals, (gw_total_turn){0}, err);
        }
    }
    return status;
}

static gw_status add_measure(const gw_dealt_block *dealt, const source *from, size_t number,
                             gw_error *err)
{
    const gw_aggregate_function function = dealt->grouper->plan.measures[number].function;
    const gw_measure_column *column = &dealt->grouper->measures[number];
    if (column->form == GW_IN_COUNTS)
        add_counts(dealt, from, column->counts);
    else if (column->form == GW_IN_NUMBERS)
        add_numbers(dealt, from, column);
    else if (function == GW_AGGREGATE_FIRST || function == GW_AGGREGATE_LAST)
        return add_by_turn(dealt, from, function, column->totals, err);
    else if (function != GW_AGGREGATE_MEDIAN || !from->column)
        return add_changes(dealt, from, function, column->totals, err);
    else if (!add_to_medians(dealt, from, column->totals))
        return gw_fail_memory(err);
    return GW_OK;
}

/* Lists each pair of a run and a group once, and counts them by group. */
static size_t list_pairs(const gw_dealt_block *dealt, uint32_t *pair_groups, uint32_t *pair_runs)
{
    const gw_runs runs = dealt->block->context.runs;
    const uint32_t *group_of = dealt->group_of;
    uint32_t *runs_after = zeroed(dealt, 0), *sizes = zeroed(dealt, 1);
    size_t pairs = 0;
    for (uint32_t run = 0, row = 0; run < runs.count; run++) {
        for (const uint32_t end = runs.starts[run + 1]; row < end; row++) {
            const uint32_t group = pair_groups[pairs] = group_of[row];
            pair_runs[pairs] = run;
            pairs += runs_after[group] != run + 1;
            runs_after[group] = run + 1;
        }
    }
    for (size_t i = 0; i < pairs; i++)
        sizes[pair_groups[i]]++;
    return pairs;
}

/* Puts each group's ids together. */
static gw_status add_members(gw_dealt_block *dealt, gw_error *err)
{
    const gw_status status = gw_dealt_read_ids(dealt, err);
    if (status != GW_OK) return status;
    const size_t rows = dealt->block->rows;
    const bool are_pairs = dealt->block->context.runs.count == rows; /* The rows themselves. */
    const size_t pairs = are_pairs ? rows : list_pairs(dealt, dealt->spare[2], dealt->spare[3]);
    const uint32_t *sizes = are_pairs ? dealt->sizes : dealt->spare[1],
                   *groups = are_pairs ? dealt->group_of : dealt->spare[2], *runs = dealt->spare[3];
    uint32_t *next = dealt->spare[0];
    for (uint32_t group = 0, start = 0; group <= dealt->group_count; start += sizes[group++])
        next[group] = start;
    int64_t *ids = dealt->spare_numbers;
    for (size_t i = 0; i < pairs; i++)
        ids[next[groups[i]]++] = dealt->ids[are_pairs ? i : runs[i]];
    return gw_members_add(&dealt->grouper->members, dealt->groups + 1, sizes + 1,
                          dealt->group_count, ids + sizes[0], dealt->grouper->keys.count)
               ? GW_OK
               : gw_fail_memory(err);
}

gw_status gw_dealt_add_measures(gw_dealt_block *dealt, gw_error *err)
{
    const gw_group_plan *plan = &dealt->grouper->plan;
    source from = {GW_OF_NOTHING, .group_of = dealt->group_of};
    gw_status status = GW_OK;
    for (size_t i = 0; status == GW_OK && i < plan->measure_count; i++) {
        const gw_measure *measure = &plan->measures[i];
        if (dealt->grouper->measures[i].form == GW_IN_MEMBERS) continue;
        if (measure->source.index != from.index) status = read_source(dealt, i, &from, err);
        if (status == GW_OK) status = add_measure(dealt, &from, i, err);
    }
    return status == GW_OK && dealt->grouper->counts_ids ? add_members(dealt, err) : status;
}
