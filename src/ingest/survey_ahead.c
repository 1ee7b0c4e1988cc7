/* Surveying a large file on several cores. After its first rows, few tell anything new. So while
 * the survey reads on, each helper takes a copy of it through a later piece. If nobody has learnt
 * anything, the pieces only add to the counts. Otherwise the survey reads them itself, so its
 * findings are always those of one reading in order. */
#include "ingest/loader.h"

#include "base/parallel.h"
#include "base/task.h"
#include "format/csv_reader.h"

#include <stdatomic.h>
#include <stdlib.h>

enum {
    LEAST_PIECE_SIZE = 256 << 10,
    LARGEST_PIECE_SIZE = 8 << 20,
    STEP_SIZE = 64 << 10,
    LONGEST_SOUGHT_LINE = 16 << 10,
};

typedef struct {
    uint64_t start, end;
    const char *input;
    gw_survey *survey;
    gw_csv_reader *reader;
    bool is_routine; /* It was read to its end, and held nothing new. */
} piece;

typedef struct {
    const gw_input *input;
    gw_survey *before;
    piece pieces[GW_MOST_THREADS]; /* The first has the loader's own survey and reader. */
    _Atomic size_t wanted;         /* How many of them can still be of use. */
    gw_status status;              /* Of the first. */
    gw_error *err;
} division;

/* NULL if memory has run out. */
static gw_survey *copy_survey(const gw_survey *survey)
{
    gw_survey *copy = malloc(sizeof *copy);
    if (!copy) return NULL;
    memcpy(copy, survey, offsetof(gw_survey, columns) + survey->count * sizeof *survey->columns);
    memcpy(copy->last, survey->last, survey->count * sizeof *survey->last);
    copy->scratch = (gw_buffer){0};
    copy->arena = gw_arena_new();
    if (copy->arena) return copy;
    free(copy);
    return NULL;
}

static void free_copy(gw_survey *copy)
{
    if (!copy) return;
    gw_arena_free(copy->arena);
    gw_buffer_free(&copy->scratch);
    free(copy);
}

/* The bytes are compared, so that whatever else is noted of a column counts as a finding. */
static bool column_has_learnt(const gw_column_survey *column, const gw_column_survey *before)
{
    gw_column_survey rest;
    memcpy(&rest, column, sizeof rest);
    rest.filled = before->filled;
    memcpy(rest.pairs, before->pairs, sizeof rest.pairs);
    rest.blanks = before->blanks;
    rest.time.count = before->time.count;
    rest.place.outside = before->place.outside;
    if (before->texts >= GW_ENOUGH_TEXTS) rest.texts = before->texts;
    if (before->place.count) rest.place.count = before->place.count;
    return memcmp((const char *)&rest, (const char *)before, sizeof rest) != 0;
}

/* False if it differs from an earlier copy only in counts that bear on no later row. */
static bool has_learnt(const gw_survey *survey, const gw_survey *before)
{
    bool learnt = survey->input != before->input;
    for (uint32_t i = 0; i < before->count && !learnt; i++)
        learnt = column_has_learnt(&survey->columns[i], &before->columns[i]);
    return learnt;
}

/* Adds what `after` has counted since it was copied from `before`. */
static void add_counts(gw_survey *survey, const gw_survey *after, const gw_survey *before)
{
    survey->rows += after->rows - before->rows;
    survey->counted += after->counted - before->counted;
    survey->literal += after->literal - before->literal;
    for (uint32_t i = 0; i < before->count; i++) {
        gw_column_survey *column = &survey->columns[i];
        const gw_column_survey *to = &after->columns[i], *from = &before->columns[i];
        column->filled += to->filled - from->filled;
        column->blanks += to->blanks - from->blanks;
        for (size_t order = 0; order < GW_COUNT_OF(column->pairs); order++)
            column->pairs[order] += to->pairs[order] - from->pairs[order];
        column->texts += to->texts - from->texts;
        column->time.count += to->time.count - from->time.count;
        column->place.count += to->place.count - from->place.count;
        column->place.outside += to->place.outside - from->place.outside;
    }
}

static gw_status on_row(gw_row *row, void *ctx, gw_error *err)
{
    const piece *own = ctx;
    return gw_survey_row(own->survey, own->input, row, err);
}

static void want_at_most(division *d, size_t count)
{
    for (size_t wanted = d->wanted; count < wanted;)
        if (atomic_compare_exchange_weak(&d->wanted, &wanted, count)) return;
}

static void survey_piece(size_t index, void *ctx)
{
    division *d = ctx;
    piece *own = &d->pieces[index];
    gw_file_parser *parser = &own->reader->parser;
    gw_error *err = index ? NULL : d->err;
    char *step = malloc(STEP_SIZE);
    gw_status status = step ? GW_OK : gw_fail_memory(err);
    uint64_t at = own->start;
    bool learnt = false;
    while (status == GW_OK && at < own->end &&
           (index == 0 || (index < d->wanted && gw_task_may_spread(gw_thread_task)))) {
        size_t size = 0;
        status = gw_input_read_at(
            d->input, at, step, own->end - at < STEP_SIZE ? own->end - at : STEP_SIZE, &size, err);
        if (status == GW_OK) status = parser->feed(parser, (gw_text){step, size}, false, err);
        at += size;
        learnt = learnt || has_learnt(own->survey, d->before);
        if (learnt) want_at_most(d, index);
    }
    free(step);
    own->is_routine = status == GW_OK && at == own->end && !learnt &&
                      gw_csv_records_are_whole(own->reader->records);
    if (!own->is_routine) want_at_most(d, index);
    if (index == 0) d->status = status;
}

/* Where the first line starts after `offset`. 0 if none does soon. */
static uint64_t next_line(const gw_input *input, uint64_t offset)
{
    char text[LONGEST_SOUGHT_LINE];
    size_t size = 0;
    gw_input_read_at(input, offset, text, sizeof text, &size, NULL);
    const char *end = memchr(text, input->layout.line_end, size);
    return end ? offset + (uint64_t)(end + 1 - text) : 0;
}

/* Returns how many pieces are ready. */
static size_t divide(division *d, size_t count)
{
    const gw_input *input = d->input;
    /* The last lines are left to the caller, as the very last may lack its end. */
    const uint64_t share = (input->size - input->offset - LONGEST_SOUGHT_LINE) / count;
    const uint64_t size = share < LARGEST_PIECE_SIZE ? share : LARGEST_PIECE_SIZE;
    for (size_t i = 0; i < count; i++) {
        piece *own = &d->pieces[i];
        own->input = input->name;
        own->start = i ? own[-1].end : input->offset;
        own->end = next_line(input, input->offset + (i + 1) * size);
        if (i) own->reader = gw_csv_branch(d->pieces->reader, on_row, own);
        if (i && own->reader) own->survey = copy_survey(d->before);
        if (!own->end || !own->survey) return i;
    }
    return count;
}

gw_status gw_survey_ahead(gw_loader *loader, gw_reader *reader, bool *advanced, gw_error *err)
{
    gw_input *input = loader->input;
    gw_survey *survey = &loader->survey;
    *advanced = false;
    gw_csv_reader *csv = gw_reader_plain_csv(reader);
    if (!input->is_file || !csv || survey->rows < GW_SAMPLE_ROWS) return GW_OK;
    const uint64_t lines_before = csv->records->lines;
    const size_t threads = gw_threads_for((input->size - input->offset) / LEAST_PIECE_SIZE, 1);
    if (threads == 1) return GW_OK;
    gw_survey_catch_up(survey);
    survey->separator = input->layout.separator;
    division d = {input, copy_survey(survey), {{.survey = survey, .reader = csv}}, .err = err};
    const size_t count = d.before ? divide(&d, threads) : 0;
    d.wanted = count;
    if (count > 1) {
        gw_run_in_parallel(count, survey_piece, &d);
        size_t last = 0;
        for (; last + 1 < count && d.pieces[last].is_routine && d.pieces[last + 1].is_routine;
             last++) {
            const piece *next = &d.pieces[last + 1];
            add_counts(survey, next->survey, d.before);
            csv->records->lines += next->reader->records->lines - lines_before;
        }
        loader->progress.rows = survey->rows;
        loader->progress.bytes += d.pieces[last].end - input->offset;
        input->offset = d.pieces[last].end;
        *advanced = true;
    }
    for (size_t i = 1; i < threads; i++) {
        if (d.pieces[i].reader) csv->parser.close(&d.pieces[i].reader->parser);
        free_copy(d.pieces[i].survey);
    }
    free_copy(d.before);
    return d.status;
}
