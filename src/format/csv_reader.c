/* Rows of CSV and TSV: records held against their header. */
#include "format/parser.h"

#include "base/text.h"
#include "format/csv_records.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct {
    gw_reader_options options;
    gw_csv_records *records;
    uint64_t lines_before; /* Those that a branch started with. */
    gw_buffer header;
    size_t width, named_width; /* The second leaves out the unnamed columns at the end. */
    bool is_result;            /* It starts with `fid`, so it follows the conventions of results. */
    uint32_t columns[GW_MAX_COLUMNS];
    bool taken[GW_MAX_COLUMNS], unnamed[GW_MAX_COLUMNS], has_unnamed;
} csv_reader;

/* Results put an apostrophe before text that a spreadsheet would run as a formula. */
static void remove_formula_guard(gw_cell *cell)
{
    const gw_text text = cell->text;
    if (text.size < 2 || text.data[0] != '\'' || !text.data[1] ||
        !strchr("=+-@\t\r'", text.data[1]))
        return;
    cell->text = (gw_text){text.data + 1, text.size - 1};
    cell->kind = GW_CELL_STRING;
}

/* An earlier file's column that differs in letter case only is the same column. */
static bool find_in_other_case(const csv_reader *csv, gw_text name, uint32_t *column)
{
    const gw_columns *columns = csv->options.columns;
    for (*column = GW_FIRST_NAMED_COLUMN; *column < columns->count; ++*column)
        if (!csv->taken[*column] && gw_text_is(name, columns->names[*column].data)) return true;
    return false;
}

static gw_status add_column(csv_reader *csv, gw_text name, size_t place, gw_error *err)
{
    uint32_t *column = &csv->columns[place];
    if (name.size && find_in_other_case(csv, name, column)) return GW_OK;
    gw_columns *columns = csv->options.columns;
    gw_status status = name.size ? gw_columns_add(columns, name, column, err) : GW_OK;
    /* A column with no name, or with another's, is known by its place. */
    for (size_t n = place + 1; status == GW_OK && (*column == GW_OWN_ID || csv->taken[*column]);
         n++) {
        char other[GW_MAX_COLUMN_NAME + 32];
        const gw_text stem = name.size ? name : gw_text_of("column");
        snprintf(other, sizeof other, "%.*s_%zu", (int)stem.size, stem.data, n);
        status = gw_columns_add(columns, gw_text_of(other), column, err);
    }
    return status;
}

static gw_status read_header(csv_reader *csv, gw_row *record, gw_error *err)
{
    if (record->fault) return gw_fail(err, GW_ERR_INVALID, "in the header, %s", record->detail);
    if (!gw_utf8_valid(record->source) || memchr(record->source.data, 0, record->source.size))
        return gw_fail(err, GW_ERR_INVALID, "the header is not UTF-8 text: save the file as UTF-8");
    if (record->count > GW_MAX_ATTRIBUTES + 1)
        return gw_fail(err, GW_ERR_INVALID, "there are more than %d columns", GW_MAX_ATTRIBUTES);
    /* GeoPackage layers have a `fid` too. QGIS quotes its numbers and R its name, unlike results.
     */
    csv->is_result = gw_text_equals(record->cells[0].text, gw_text_of("fid")) &&
                     record->cells[0].kind == GW_CELL_PLAIN && !csv->options.layout->quotes_numbers;
    csv->width = record->count;
    for (size_t i = csv->is_result; i < csv->width; i++) {
        gw_cell *cell = &record->cells[i];
        if (csv->is_result) remove_formula_guard(cell);
        cell->text = gw_text_trim(cell->text);
        csv->unnamed[i] = cell->text.size == 0;
        csv->has_unnamed |= csv->unnamed[i];
        if (cell->text.size) csv->named_width = i + 1;
        uint32_t column;
        if (gw_columns_find(csv->options.columns, cell->text, &column) && !csv->taken[column])
            csv->taken[csv->columns[i] = column] = true;
    }
    for (size_t i = csv->is_result; i < csv->width; i++) {
        const gw_status status =
            csv->columns[i] ? GW_OK : add_column(csv, record->cells[i].text, i, err);
        if (status != GW_OK) return status;
        csv->taken[csv->columns[i]] = true;
    }
    gw_buffer_add(&csv->header, record->source.data, record->source.size);
    return gw_buffer_status(&csv->header, err);
}

static bool is_blank(gw_text text)
{
    return text.size == 0 || (gw_is_space(text.data[0]) && gw_text_trim(text).size == 0);
}

/* Names the cells, and returns how far along any of them may hold something. */
static size_t name_cells(const csv_reader *csv, gw_row *row)
{
    const size_t width = csv->width;
    if (row->count == width && row->cells[0].kind != GW_CELL_NULL && !csv->has_unnamed &&
        !csv->is_result && row->is_bare) {
        for (size_t i = 0; i < width; i++) /* The usual row needs no more than this. */
            row->cells[i].column = csv->columns[i];
        return width;
    }
    size_t filled = 0, kept = 0;
    for (size_t i = 0; i < row->count; i++) {
        gw_cell *cell = &row->cells[i];
        if (csv->is_result)
            remove_formula_guard(cell);
        else if (cell->kind == GW_CELL_STRING) /* Other programs quote whatever they like. */
            cell->kind = is_blank(cell->text) ? GW_CELL_NULL : GW_CELL_PLAIN;
        if (cell->kind != GW_CELL_NULL) filled = i + 1;
        if (i >= csv->width || (csv->unnamed[i] && cell->kind == GW_CELL_NULL)) continue;
        cell->column = csv->columns[i];
        if (kept++ != i) row->cells[kept - 1] = *cell;
    }
    row->count = kept;
    return filled;
}

static gw_status on_record(gw_row *row, void *ctx, gw_error *err)
{
    csv_reader *csv = ctx;
    if (csv->width == 0) return gw_at_line(read_header(csv, row, err), row->line, err);
    row->header = gw_buffer_text(&csv->header);
    row->literal = csv->is_result;
    if (row->fault) return csv->options.on_row(row, csv->options.ctx, err);

    const size_t width = row->count, filled = name_cells(csv, row);
    const bool fits = width >= csv->named_width && filled <= csv->width;
    /* Files that were joined end to end repeat their header. */
    if (filled == 0 || row->line == csv->options.layout->units_line ||
        (width == 1 && !fits && row->source.data[0] == '#') ||
        (csv->width > 1 && gw_text_equals(row->source, row->header)))
        return GW_OK;
    char detail[80];
    if (!row->is_ascii && !gw_utf8_valid(row->source)) {
        row->fault = "not UTF-8";
        row->detail = "save the file as UTF-8, or convert it with iconv";
    } else if (!fits) {
        snprintf(detail, sizeof detail, "the row has %zu, and the header %zu", width, csv->width);
        row->fault = "wrong number of cells";
        row->detail = detail;
    }
    const gw_status status = csv->options.on_row(row, csv->options.ctx, err);
    row->detail = NULL;
    return status;
}

static void close_csv(void *parser)
{
    csv_reader *csv = parser;
    gw_csv_records_free(csv->records);
    gw_buffer_free(&csv->header);
    free(csv);
}

static void *open_csv(const gw_reader_options *options)
{
    csv_reader *csv = calloc(1, sizeof *csv);
    if (!csv) return NULL;
    const gw_file_layout *layout = options->layout;
    csv->options = *options;
    csv->records = gw_csv_records_new(layout->separator, layout->line_end, layout->header_line,
                                      on_record, csv);
    if (csv->records) return csv;
    close_csv(csv);
    return NULL;
}

static gw_status feed_csv(void *parser, gw_text chunk, gw_error *err)
{
    return gw_csv_records_feed(((csv_reader *)parser)->records, chunk, err);
}

static gw_status finish_csv(void *parser, gw_error *err)
{
    return gw_csv_records_finish(((csv_reader *)parser)->records, err);
}

const gw_format_driver gw_csv_parser = {open_csv, feed_csv, finish_csv, close_csv};

bool gw_csv_can_branch(const void *parser)
{
    const csv_reader *csv = parser;
    return csv->width && gw_csv_records_lines(csv->records) >= csv->options.layout->units_line;
}

void *gw_csv_branch(const void *parser, const gw_reader_options *options)
{
    const csv_reader *csv = parser;
    csv_reader *branch = open_csv(options);
    if (!branch) return NULL;
    gw_csv_records *records = branch->records;
    *branch = *csv;
    branch->options = *options;
    branch->records = records;
    branch->lines_before = gw_csv_records_lines(csv->records);
    gw_csv_records_pass(records, branch->lines_before);
    branch->header = (gw_buffer){0};
    gw_buffer_add(&branch->header, csv->header.data, csv->header.size);
    if (!branch->header.failed) return branch;
    close_csv(branch);
    return NULL;
}

bool gw_csv_is_between_rows(const void *parser)
{
    return gw_csv_records_are_whole(((const csv_reader *)parser)->records);
}

void gw_csv_pass(void *parser, const void *branch)
{
    const csv_reader *other = branch;
    gw_csv_records_pass(((csv_reader *)parser)->records,
                        gw_csv_records_lines(other->records) - other->lines_before);
}
