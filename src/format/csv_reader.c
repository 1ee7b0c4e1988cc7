#include "format/csv_reader.h"

#include "base/arena.h"
#include "base/text.h"

#include <stdio.h>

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

static gw_status add_column(gw_csv_reader *csv, gw_text name, size_t place, gw_error *err)
{
    uint32_t *column = &csv->columns[place];
    gw_columns *columns = csv->options.columns;
    /* An earlier file's column that differs in letter case only is the same column. */
    for (*column = GW_FIRST_NAMED_COLUMN; name.size && *column < columns->count; ++*column)
        if (!csv->taken[*column] && gw_text_is(name, columns->names[*column].data)) return GW_OK;
    *column = GW_OWN_ID;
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

static gw_status read_header(gw_csv_reader *csv, gw_row *record, gw_error *err)
{
    if (record->fault) return gw_fail(err, GW_ERR_INVALID, "in the header, %s", record->detail);
    if (!gw_utf8_valid(record->source) || memchr(record->source.data, 0, record->source.size))
        return gw_fail(err, GW_ERR_INVALID,
                       "the header is not UTF-8 text: give its `encoding`, such as windows-1252");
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
        const uint32_t column = gw_columns_find(csv->options.columns, cell->text);
        if (column != GW_NO_NUMBER && !csv->taken[column])
            csv->taken[csv->columns[i] = column] = true;
    }
    for (size_t i = csv->is_result; i < csv->width; i++) {
        const gw_status status =
            csv->columns[i] ? GW_OK : add_column(csv, record->cells[i].text, i, err);
        if (status != GW_OK) return status;
        csv->taken[csv->columns[i]] = true;
    }
    csv->header = record->source;
    csv->header.data = gw_arena_copy(csv->arena, csv->header.data, csv->header.size);
    return csv->header.data ? GW_OK : gw_fail_memory(err);
}

/* Takes the given names as if they were the header. */
static gw_status read_names(gw_csv_reader *csv, const gw_row *first, gw_error *err)
{
    char *names = gw_arena_string(csv->arena, csv->options.names);
    size_t count = 1;
    for (const char *c = csv->options.names; *c; c++)
        count += *c == ',';
    const bool lacks_names = first->count > count && first->cells[count].kind != GW_CELL_NULL;
    if (csv->options.layout->header == GW_HEADER_MISSING && (lacks_names || first->count < count))
        return gw_fail(err, GW_ERR_INVALID, "the row has %zu cells, and `columns` names %zu",
                       first->count, count);
    gw_cell *cells = gw_arena_alloc(csv->arena, count * sizeof *cells);
    if (!names || !cells) return gw_fail_memory(err);
    char *name = names;
    for (size_t i = 0; i < count; i++) {
        const size_t size = strcspn(name, ",");
        cells[i] = (gw_cell){{name, size}, .kind = GW_CELL_STRING};
        name += size;
        if (*name) *name++ = csv->options.layout->separator;
    }
    return read_header(csv, &(gw_row){.cells = cells, .count = count, .source = gw_text_of(names)},
                       err);
}

static gw_status start_table(gw_csv_reader *csv, gw_row *first, gw_error *err)
{
    if (csv->options.names) return read_names(csv, first, err);
    if (csv->options.layout->header == GW_HEADER_MISSING && gw_utf8_valid(first->source))
        return gw_fail(err, GW_ERR_INVALID,
                       "there is no header, since '%.*s' is data: name the columns, as in "
                       "`columns=id,time,lon,lat`",
                       GW_QUOTED(first->source));
    return read_header(csv, first, err);
}

static bool is_blank(gw_text text)
{
    return text.size == 0 || (gw_is_space(text.data[0]) && gw_text_trim(text).size == 0);
}

/* Names the cells, and returns how far along any of them may hold something. */
static size_t name_cells(const gw_csv_reader *csv, gw_row *row)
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
    gw_csv_reader *csv = ctx;
    if (csv->width == 0) {
        const gw_status status = gw_at_line(start_table(csv, row, err), row->line, err);
        if (status != GW_OK || !csv->options.names ||
            csv->options.layout->header == GW_HEADER_CLEAR)
            return status;
    }
    row->header = csv->header;
    row->literal = csv->is_result;
    if (row->fault) return csv->options.on_row(row, csv->options.ctx, err);

    const size_t width = row->count, filled = name_cells(csv, row);
    const bool fits = width >= csv->named_width && filled <= csv->width;
    if (row->line == csv->options.layout->units_line)
        return csv->options.on_units ? csv->options.on_units(row, csv->options.ctx, err) : GW_OK;
    /* Files that were joined end to end repeat their header. */
    if (filled == 0 || (width == 1 && !fits && row->source.data[0] == '#') ||
        (csv->width > 1 && gw_text_equals(row->source, row->header)))
        return GW_OK;
    char detail[80];
    if (!row->is_ascii && !gw_utf8_valid(row->source)) {
        row->fault = "not UTF-8";
        row->detail = "give the file's `encoding`, such as windows-1252";
    } else if (!fits) {
        snprintf(detail, sizeof detail, "the row has %zu, and the header %zu", width, csv->width);
        row->fault = "wrong number of cells";
        row->detail = detail;
    }
    const gw_status status = csv->options.on_row(row, csv->options.ctx, err);
    row->detail = NULL;
    return status;
}

static gw_status feed_csv(gw_file_parser *parser, gw_text chunk, bool is_last, gw_error *err)
{
    gw_file_parser *records = &((gw_csv_reader *)parser)->records->parser;
    return records->feed(records, chunk, is_last, err);
}

static void close_csv(gw_file_parser *parser)
{
    gw_csv_reader *csv = (gw_csv_reader *)parser;
    csv->records->parser.close(&csv->records->parser);
    gw_arena_free(csv->arena);
}

gw_csv_reader *gw_csv_branch(const gw_csv_reader *csv, gw_row_fn on_row, void *ctx)
{
    gw_arena *arena = gw_arena_new();
    gw_csv_reader *branch = arena ? gw_arena_copy(arena, csv, sizeof *csv) : NULL;
    if (branch) branch->records = gw_csv_records_new(csv->options.layout, on_record, branch);
    if (!branch || !branch->records) {
        gw_arena_free(arena);
        return NULL;
    }
    branch->arena = arena;
    branch->options.on_row = on_row;
    branch->options.ctx = ctx;
    branch->records->lines = csv->records ? csv->records->lines : 0;
    return branch;
}

gw_file_parser *gw_csv_open(const gw_reader_options *options)
{
    const gw_csv_reader unread = {{feed_csv, close_csv}, .options = *options};
    return (gw_file_parser *)gw_csv_branch(&unread, options->on_row, options->ctx);
}
