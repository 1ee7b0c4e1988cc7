/* Finds the table in delimited text as people save it: its separator, the header below any title,
 * and a row of units. */
#include "format/parser.h"

#include "base/text.h"
#include "feature/numbers.h"
#include "format/csv_records.h"
#include "geo/geometry.h"

enum { SAMPLE_RECORDS = 200, COMPARED_CELLS = 64 };

typedef struct {
    uint64_t line;
    size_t width, filled;        /* Its cells, and those that are not empty. */
    size_t names;                /* Those that could name a column, without repeats. */
    uint64_t words, numbers;     /* A bit for each of the first cells. */
    uint64_t zones;              /* Likewise, of those such as `UTC-5`. */
    bool has_measure, is_remark; /* A decimal or a geometry; a line that starts with `#`. */
    bool has_decimal, has_wkt;
    bool counts_up; /* Its cells are 0, 1, 2 or so, as a frame's columns are named by default. */
    bool quotes_number; /* Its first cell is an integer in quotes. */
} outline;

typedef struct {
    outline records[SAMPLE_RECORDS];
    size_t count;
    size_t width, votes; /* The commonest width above one, and how many records have it. */
} table;

static bool starts_as_number(gw_text text)
{
    const size_t sign = text.size > 1 && (text.data[0] == '-' || text.data[0] == '+');
    return gw_is_digit(text.data[gw_starts_with_minus_sign(text) ? 3 : sign]);
}

static bool is_measure(gw_text text)
{
    const char *last = text.data + text.size - 1;
    if (*last == ')') return text.size > 8 && (gw_is_digit(last[-1]) || last[-1] == ')');
    double number;
    return memchr(text.data, '.', text.size) && gw_real_parse(text, &number);
}

static bool is_wkt(gw_text text)
{
    const char *open = memchr(text.data, '(', text.size);
    if (!open || !is_measure(text) || !memchr(open, ' ', text.size - (size_t)(open - text.data)))
        return false;
    const gw_text word = gw_text_trim((gw_text){text.data, (size_t)(open - text.data)});
    for (gw_geometry_type type = GW_POINT; type <= GW_GEOMETRYCOLLECTION; type++)
        if (gw_text_is(word, gw_geometry_type_name(type))) return true;
    return false;
}

static gw_status add_outline(gw_row *record, void *ctx, gw_error *err)
{
    (void)err;
    table *sample = ctx;
    if (sample->count == SAMPLE_RECORDS) return GW_ERR_UNAVAILABLE; /* It stops the reading. */
    outline *shape = &sample->records[sample->count];
    *shape = (outline){.line = record->line, .width = record->count};
    shape->is_remark = record->source.size && record->source.data[0] == '#';
    int64_t integer = 0;
    shape->quotes_number = record->count && record->cells[0].kind == GW_CELL_STRING &&
                           gw_integer_parse(record->cells[0].text, &integer);
    for (size_t i = 0; i < record->count; i++) {
        const gw_text text = gw_text_trim(record->cells[i].text);
        if (text.size == 0) continue;
        const int64_t before = integer;
        shape->counts_up =
            gw_integer_parse(text, &integer) &&
            (!shape->filled || (shape->counts_up && integer > 0 && integer - 1 == before));
        shape->has_wkt |= is_wkt(text);
        shape->filled++;
        const uint64_t bit = i < COMPARED_CELLS ? UINT64_C(1) << i : 0;
        shape->has_measure |= is_measure(text);
        if (starts_as_number(text)) {
            shape->numbers |= bit;
            shape->has_decimal |=
                (gw_number_class(text) & (GW_IS_WHOLE | GW_IS_REAL | GW_IS_COMMA)) != 0;
            continue;
        }
        if (!gw_text_says_missing(text)) shape->words |= bit;
        if (gw_zone_parse(text, &(int){0})) shape->zones |= bit;
        shape->names += i == 0 || !gw_text_equals(record->cells[i].text, record->cells[i - 1].text);
    }
    sample->count += shape->filled || record->fault;
    return GW_OK;
}

static gw_status outline_table(gw_text text, bool whole, char separator, char line_end,
                               table *sample, gw_error *err)
{
    *sample = (table){.width = 1};
    gw_csv_records *csv = gw_csv_records_new(
        &(gw_file_layout){.separator = separator, .line_end = line_end}, add_outline, sample);
    if (!csv) return gw_fail_memory(err);
    /* A fault may be this separator's only. The true reading reports those that are not. */
    const gw_status status = csv->parser.feed(&csv->parser, text, whole, NULL);
    csv->parser.close(&csv->parser);
    for (size_t i = 0; i < sample->count; i++) {
        const size_t width = sample->records[i].width;
        size_t votes = 0;
        for (size_t j = i; width > 1 && j < sample->count; j++)
            votes += sample->records[j].width == width && (i == j || !sample->records[j].is_remark);
        if (votes > sample->votes || (votes == sample->votes && width > sample->width))
            sample->votes = votes, sample->width = width;
    }
    return status == GW_ERR_NOMEM ? gw_fail_memory(err) : GW_OK;
}

/* The record with the most names, of those above the data. */
static size_t find_header(const table *sample)
{
    size_t best = 0;
    for (size_t i = 0; i < sample->count; i++) {
        const outline *record = &sample->records[i], *header = &sample->records[best];
        if (record->has_measure && record->width >= sample->width) break;
        const bool fits = record->width == sample->width, fitted = header->width == sample->width;
        if (record->is_remark && !fits) continue;
        if (i > best && record->numbers && fitted && header->filled == header->width) break;
        if (record->names > header->names || (header->is_remark && !fitted) ||
            (record->names == header->names && fits && !fitted))
            best = i;
        if (i > best && record->numbers && fits && fitted && 2 * header->names > header->width)
            break;
    }
    return best;
}

/* Words only, and two or more of them stand over numbers, or a zone does. */
static bool is_units_row(const outline *record, const outline *next)
{
    return !record->numbers && !record->has_measure &&
           (__builtin_popcountll(record->words & next->numbers) >= 2 ||
            (record->zones & next->numbers));
}

/* Years and the like may name columns, but not decimals that stand over their like. */
static bool is_data(const outline *record, const outline *next)
{
    if (record->has_wkt || (record->numbers && !record->words && !record->counts_up)) return true;
    return record->has_decimal &&
           (next ? record->numbers == next->numbers : __builtin_popcountll(record->numbers) > 1);
}

gw_status gw_csv_find_layout(gw_text sample, bool must, gw_file_layout *layout, gw_error *err)
{
    const bool old_mac =
        !memchr(sample.data, '\n', sample.size) && memchr(sample.data, '\r', sample.size);
    gw_file_layout found = {
        .format = GW_INPUT_CSV, .line_end = old_mac ? '\r' : '\n', .header_line = 1};
    const bool is_result =
        sample.size > 3 && memcmp(sample.data, "fid", 3) == 0 && strchr(",\r\n", sample.data[3]);
    table best = {0}, trial;
    for (const char *separator = is_result ? "," : ",;\t|"; *separator; separator++) {
        const gw_status status =
            outline_table(sample, must, *separator, found.line_end, &trial, err);
        if (status != GW_OK) return status;
        /* A table of one column has no separator, whatever its cells may hold. */
        const bool plausible = trial.count && trial.records[find_header(&trial)].width > 1;
        if (!found.separator || (plausible && trial.votes > best.votes) ||
            (plausible && trial.votes == best.votes && trial.width > best.width)) {
            best = trial;
            found.separator = *separator;
            if (!plausible) best.votes = 0;
        }
    }
    const size_t header = is_result ? 0 : find_header(&best);
    const outline *below = best.records + header + 1;
    const size_t rows = best.count > header ? best.count - header - 1 : 0;
    const bool shows_data = rows > 1 || (rows && (below->numbers || below->has_measure));
    if (!must && !shows_data && !is_result) return GW_OK;
    if (best.count) found.header_line = best.records[header].line;
    found.has_title = header > 0;
    found.quotes_numbers = rows && below->quotes_number;
    if (best.count && !is_result)
        found.header = is_data(below - 1, rows ? below : NULL) ? GW_HEADER_MISSING
                       : below[-1].numbers                     ? GW_HEADER_DOUBTFUL
                                                               : GW_HEADER_CLEAR;
    if (rows > 1 && !is_result && is_units_row(below, below + 1)) found.units_line = below->line;
    if (!found.header && !found.units_line && !(rows && below->numbers))
        found.header = GW_HEADER_DOUBTFUL;
    *layout = found;
    return GW_OK;
}
