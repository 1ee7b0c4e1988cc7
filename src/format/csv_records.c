/* Nearly every record is one line that can be cut where it lies, which is many times as fast as
 * libcsv, and lets a bare cell hold a quote, as in `5" gun`. libcsv reads the rest. */
#include "format/csv_records.h"

#include "base/arena.h"
#include "base/text.h"
#include "format/csv_line.h"
#include "format/parser.h"

#include <csv.h>

#include <stdlib.h>

struct gw_csv_records {
    char separator, line_end;
    uint64_t first_line, lines;
    gw_row_fn on_record;
    void *ctx;
    gw_buffer partial_line;
    gw_row record;
    gw_cell cells[GW_CSV_MOST_CELLS];

    struct csv_parser quoted;
    bool in_quoted_record, out_of_memory;
    gw_buffer quoted_source;
    size_t cell_start; /* In that source. */
    gw_arena *arena;
};

static int is_line_feed(unsigned char c)
{
    return c == '\n';
}

static int is_return(unsigned char c)
{
    return c == '\r';
}

static int is_padding_but_tab(unsigned char c)
{
    return c == ' ' || c == '\r';
}

static int is_padding_but_return(unsigned char c)
{
    return c == ' ' || c == '\t';
}

static int is_space(unsigned char c)
{
    return c == ' ';
}

static void start_libcsv(gw_csv_records *csv)
{
    /* libcsv would pass over a separator or a line's end that is padding too. */
    static int (*const paddings[2][2])(unsigned char) = {{gw_csv_is_padding, is_padding_but_tab},
                                                         {is_padding_but_return, is_space}};
    csv_init(&csv->quoted, CSV_STRICT | CSV_EMPTY_IS_NULL);
    csv_set_delim(&csv->quoted, (unsigned char)csv->separator);
    csv_set_term_func(&csv->quoted, csv->line_end == '\n' ? is_line_feed : is_return);
    csv_set_space_func(&csv->quoted, paddings[csv->line_end == '\r'][csv->separator == '\t']);
    csv_set_blk_size(&csv->quoted, 64 << 10);
}

gw_csv_records *gw_csv_records_new(char separator, char line_end, uint64_t first_line,
                                   gw_row_fn on_record, void *ctx)
{
    gw_csv_records *csv = calloc(1, sizeof *csv);
    if (!csv) return NULL;
    csv->separator = separator;
    csv->line_end = line_end;
    csv->first_line = first_line;
    csv->on_record = on_record;
    csv->ctx = ctx;
    csv->record.cells = csv->cells;
    start_libcsv(csv);
    csv->arena = gw_arena_new();
    if (csv->arena) return csv;
    free(csv);
    return NULL;
}

void gw_csv_records_free(gw_csv_records *csv)
{
    if (!csv) return;
    csv_free(&csv->quoted);
    gw_buffer_free(&csv->partial_line);
    gw_buffer_free(&csv->quoted_source);
    gw_arena_free(csv->arena);
    free(csv);
}

/* libcsv does not say whether a cell was quoted, so this follows it through the source. */
static bool pass_cell(gw_csv_records *csv, gw_text text)
{
    const char *source = (const char *)csv->quoted_source.data, *at = source + csv->cell_start;
    while (*at != csv->separator && *at != csv->line_end && gw_csv_is_padding((uint8_t)*at))
        at++;
    const bool quoted = *at == '"';
    for (size_t i = 0; quoted && i <= text.size; i++)
        at += 1 + (i < text.size && text.data[i] == '"');
    while (*at != csv->separator && *at != csv->line_end)
        at++;
    csv->cell_start = (size_t)(at + 1 - source);
    return quoted;
}

static void on_libcsv_cell(void *data, size_t size, void *ctx)
{
    gw_csv_records *csv = ctx;
    if (csv->record.count == GW_CSV_MOST_CELLS) return;
    gw_cell *cell = &csv->cells[csv->record.count++];
    const bool quoted = pass_cell(csv, (gw_text){data, size});
    cell->kind = quoted ? GW_CELL_STRING : size ? GW_CELL_PLAIN : GW_CELL_NULL;
    cell->text = (gw_text){gw_arena_copy(csv->arena, data, size), size};
    if (!cell->text.data) csv->out_of_memory = true;
}

static void on_libcsv_record(int terminator, void *ctx)
{
    (void)terminator;
    ((gw_csv_records *)ctx)->in_quoted_record = false;
}

static gw_text without_return(gw_text source)
{
    source.size -= source.size && source.data[source.size - 1] == '\r';
    return source;
}

static gw_status read_quoted_line(gw_csv_records *csv, gw_text line, gw_error *err)
{
    gw_buffer *source = &csv->quoted_source;
    const size_t start = source->size;
    gw_buffer_add(source, line.data, line.size);
    gw_buffer_add_char(source, csv->line_end);
    if (source->failed) return gw_fail_memory(err);
    if (source->size > GW_MAX_ROW_SIZE) return gw_fail_row_size(csv->record.line, err);
    if (csv_parse(&csv->quoted, source->data + start, line.size + 1, on_libcsv_cell,
                  on_libcsv_record, csv) <= line.size) {
        if (csv_error(&csv->quoted) != CSV_EPARSE) return gw_fail_memory(err);
        csv_free(&csv->quoted);
        start_libcsv(csv);
        csv->in_quoted_record = false;
        csv->record.count = 0;
        csv->record.fault = "misplaced quote";
        csv->record.detail = csv->record.line == csv->lines
                                 ? "a quote inside a cell must be doubled, and the cell quoted"
                                 : "a quote is left open, and takes in the lines after it";
    }
    if (csv->out_of_memory) return gw_fail_memory(err);
    if (csv->in_quoted_record) return GW_OK;
    csv->record.source = without_return((gw_text){(const char *)source->data, source->size - 1});
    return csv->on_record(&csv->record, csv->ctx, err);
}

static gw_status read_line(gw_csv_records *csv, gw_text line, size_t readable, gw_error *err)
{
    if (++csv->lines < csv->first_line) return GW_OK;
    if (csv->in_quoted_record) return read_quoted_line(csv, line, err);
    gw_row *record = &csv->record;
    /* Field by field, as clearing the whole would take a tenth of the time. */
    record->line = csv->lines;
    record->source = without_return(line);
    record->fault = record->detail = NULL;
    if (gw_csv_cut_line(record->source, readable, csv->separator, record))
        return csv->on_record(record, csv->ctx, err);
    record->count = 0;
    record->is_ascii = record->is_bare = false;
    csv->in_quoted_record = true;
    csv->cell_start = 0;
    gw_buffer_clear(&csv->quoted_source);
    gw_arena_reset(csv->arena);
    return read_quoted_line(csv, line, err);
}

gw_status gw_csv_records_feed(gw_csv_records *csv, gw_text chunk, gw_error *err)
{
    gw_buffer *partial = &csv->partial_line;
    gw_status status = GW_OK;
    while (chunk.size && status == GW_OK) {
        const char *end = memchr(chunk.data, csv->line_end, chunk.size);
        gw_text line = {chunk.data, end ? (size_t)(end - chunk.data) : chunk.size};
        size_t readable = chunk.size;
        if (end) chunk = (gw_text){end + 1, chunk.size - line.size - 1};
        if (!end || partial->size) {
            if (partial->size + line.size > GW_MAX_ROW_SIZE)
                return gw_fail_row_size(csv->lines + 1, err);
            gw_buffer_add(partial, line.data, line.size);
            if (!end || partial->failed) return gw_buffer_status(partial, err);
            line = gw_buffer_text(partial);
            readable = line.size;
            partial->size = 0;
        }
        status = read_line(csv, line, readable, err);
    }
    return status;
}

gw_status gw_csv_records_finish(gw_csv_records *csv, gw_error *err)
{
    const gw_text last = gw_buffer_text(&csv->partial_line);
    const gw_status status = last.size ? read_line(csv, last, last.size, err) : GW_OK;
    if (status != GW_OK || !csv->in_quoted_record) return status;
    return gw_at_line(gw_fail(err, GW_ERR_INVALID, "a quote opens here and never closes"),
                      csv->record.line, err);
}

uint64_t gw_csv_records_lines(const gw_csv_records *csv)
{
    return csv->lines;
}

void gw_csv_records_pass(gw_csv_records *csv, uint64_t lines)
{
    csv->lines += lines;
}

bool gw_csv_records_are_whole(const gw_csv_records *csv)
{
    return !csv->partial_line.size && !csv->in_quoted_record;
}
