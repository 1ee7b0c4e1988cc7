/* A predicate on the columns of a block. A term that names one attribute is run once for each of
 * its values, and the rest is a look-up. */
#include "base/machine.h"
#include "filter/terms.h"

#include <math.h>

enum { UNTESTED, MATCHES, MISSES }; /* The lowest bit says whether a row stays. */
enum { SMALL_NUMBERS = 1 << 16 };

typedef struct {
    gw_predicate *predicate;
    const gw_cells *cells;
    gw_term *term;
    uint64_t bit;
    bool forgives;
    gw_feature feature;
    gw_stride stride;
    gw_status status;
    gw_error *err;
} sifting;

static uint8_t judge(sifting *job, size_t row)
{
    gw_predicate *predicate = job->predicate;
    if (job->status == GW_OK && gw_stride_ends(&job->stride))
        job->status = job->cells->block->check(job->cells->block, job->err);
    for (size_t i = 0; job->status == GW_OK && i < predicate->index_count; i++) {
        const int index = predicate->indexes[i];
        if (predicate->named_by[index] & job->bit)
            job->status =
                gw_cells_value(job->cells, index, row, &predicate->values[index], job->err);
    }
    if (job->status != GW_OK) return UNTESTED;
    bool matches;
    const gw_status status =
        gw_predicate_run(predicate, job->term->test, &job->feature, &matches, job->err);
    if (!job->forgives || status == GW_ERR_NOMEM) job->status = status;
    return job->status != GW_OK ? UNTESTED : status == GW_OK && matches ? MATCHES : MISSES;
}

static void sift_by_feature(sifting *job)
{
    gw_block *block = job->cells->block;
    job->status = gw_block_read(block, GW_COLUMN_IDS, job->err);
    if (job->status == GW_OK) job->status = gw_block_read(block, GW_COLUMN_LOG_TIME, job->err);
    char id[GW_MAX_ID_SIZE + 1];
    job->feature.id = id;
    const gw_runs runs = block->context.runs;
    for (size_t run = 0; job->status == GW_OK && run < runs.count; run++) {
        const gw_text text = gw_block_id(block, run);
        *(char *)mempcpy(id, text.data, text.size) = 0;
        for (size_t row = runs.starts[run]; row < runs.starts[run + 1]; row++) {
            job->feature.log_time_ms = gw_block_numbers(block, GW_COLUMN_LOG_TIME)[row];
            if (block->chosen[row]) block->chosen[row] = judge(job, row) & MATCHES;
        }
    }
    job->feature.id = NULL;
}

/* The verdict after the last stands for every number that is not small, and stays untested. */
static uint8_t *verdicts_on_numbers(gw_term *term, const gw_column *column)
{
    const bool is_known = term->verdicts.capacity > 0 && term->form == (int)column->form &&
                          term->places == column->places;
    uint8_t *verdicts = gw_buffer_reserve(&term->verdicts, SMALL_NUMBERS + 1);
    if (verdicts && !is_known) memset(verdicts, UNTESTED, SMALL_NUMBERS + 1);
    term->form = (int)column->form;
    term->places = column->places;
    return verdicts;
}

static inline size_t slot_of(int64_t number)
{
    const uint64_t slot = (uint64_t)number + SMALL_NUMBERS / 2;
    return slot < SMALL_NUMBERS ? slot : SMALL_NUMBERS;
}

GW_VECTORISED static bool are_small(const int64_t *numbers, size_t rows)
{
    uint64_t slots = 0;
    for (size_t row = 0; row < rows; row++)
        slots |= (uint64_t)numbers[row] + SMALL_NUMBERS / 2;
    return slots < SMALL_NUMBERS;
}

/* Eight rows at a time, where each key has a verdict. Stops at a chosen row that is untested. */
static size_t look_up_eights(uint8_t *restrict chosen, const int64_t *restrict keys,
                             const uint8_t *restrict verdicts, size_t row, size_t end)
{
    for (; row + 8 <= end; row += 8) {
        uint64_t eight = 0, wanted;
#pragma GCC unroll 8
        for (size_t i = 0; i < 8; i++)
            eight |= (uint64_t)verdicts[keys[row + i]] << 8 * i;
        memcpy(&wanted, chosen + row, sizeof wanted);
        if (wanted & ~(eight | eight >> 1)) break;
        memcpy(chosen + row, &(uint64_t){wanted & eight}, sizeof wanted);
    }
    return row;
}

/* Code 0, which stands for a number, stays untested. */
static void sift_by_value(sifting *job, const gw_column *column)
{
    gw_block *block = job->cells->block;
    const bool has_numbers = !column->codes || column->form != GW_FORM_NONE;
    uint8_t *numbers = has_numbers ? verdicts_on_numbers(job->term, column) : NULL;
    uint8_t *items = gw_buffer_reserve(&job->predicate->item_verdicts, column->item_count + 1);
    const size_t shared = column->shared_count, own = column->item_count - shared;
    uint8_t *kept = gw_buffer_reserve(&job->term->shared_verdicts, GW_MOST_SHARED_ITEMS);
    if (!items || !kept || (has_numbers && !numbers)) {
        job->status = gw_fail_memory(job->err);
        return;
    }
    memset(items, UNTESTED, column->item_count + 1);
    if (column->dictionary == job->term->dictionary) memcpy(items + 1 + own, kept, shared);
    const int64_t *keys = column->codes ? column->codes : column->numbers;
    const uint8_t *by_key = column->codes                  ? items
                            : are_small(keys, block->rows) ? numbers + SMALL_NUMBERS / 2
                                                           : NULL;
    for (size_t row = 0; job->status == GW_OK; row++) {
        if (by_key && row % 8 == 0)
            row = look_up_eights(block->chosen, keys, by_key, row, block->rows);
        if (row == block->rows) break;
        if (!block->chosen[row]) continue;
        uint8_t unkept = UNTESTED, *verdict = &unkept;
        if (!gw_column_has_number(column, row))
            verdict = &items[column->codes[row]];
        else if (numbers && slot_of(column->numbers[row]) < SMALL_NUMBERS)
            verdict = &numbers[slot_of(column->numbers[row])];
        if (*verdict == UNTESTED) *verdict = judge(job, row);
        block->chosen[row] = *verdict & MATCHES;
    }
    if (shared == 0) return;
    memcpy(kept, items + 1 + own, shared);
    job->term->dictionary = column->dictionary;
}

static void sift_by_term(sifting *job)
{
    const gw_predicate *predicate = job->predicate;
    gw_block *block = job->cells->block;
    const gw_column *column = NULL;
    size_t named = 0;
    for (size_t i = 0; job->status == GW_OK && i < predicate->index_count; i++) {
        if (!(predicate->named_by[predicate->indexes[i]] & job->bit)) continue;
        job->status = gw_cells_read(job->cells, predicate->indexes[i], job->err);
        column = gw_cells_column(job->cells, predicate->indexes[i]);
        named++;
    }
    if (job->status != GW_OK) return;
    if (predicate->reads_feature & job->bit) {
        sift_by_feature(job);
    } else if (named == 1 && column->form != GW_FORM_POINT) {
        sift_by_value(job, column);
    } else {
        for (size_t row = 0; row < block->rows; row++)
            if (block->chosen[row]) block->chosen[row] = judge(job, row) & MATCHES;
    }
}

gw_status gw_predicate_sift(gw_predicate *predicate, const gw_cells *cells, bool forgives,
                            gw_error *err)
{
    sifting job = {predicate, cells, .forgives = forgives, .err = err,
                   .feature = {.schema = cells->source, .distance_m = NAN}};
    job.status = gw_predicate_check_time(predicate, err);
    for (size_t i = 0; job.status == GW_OK && i < predicate->term_count &&
                       gw_block_any_chosen(cells->block, 0, cells->block->rows);
         i++) {
        job.term = &predicate->terms[i];
        job.bit = gw_term_bit(i);
        sift_by_term(&job);
    }
    return job.status;
}
