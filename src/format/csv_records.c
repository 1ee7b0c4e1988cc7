/* Gathers lines into records. Nearly every record is one line, which is cut where it lies. The rest
 * have their cells copied. In either, a bare cell may hold a quote, as in `5" gun`. */
#include "format/csv_records.h"

#include "base/arena.h"
#include "base/text.h"

#include <stdlib.h>

static void add_cell(gw_csv_records *csv, gw_text text, gw_cell_kind kind)
{
    if (csv->record.count == GW_CSV_MOST_CELLS) return;
    text.data = gw_arena_copy(csv->arena, text.data, text.size);
    csv->source.failed |= !text.data || csv->cell.failed;
    csv->cells[csv->record.count++] = (gw_cell){.text = text, .kind = kind};
}

static const char *skip_padding(const gw_csv_records *csv, const char *at, const char *end)
{
    while (at < end && *at != csv->separator && (*at == ' ' || *at == '\t' || *at == '\r'))
        at++;
    return at;
}

/* Reads on in a quoted cell, and returns the place after its closing quote, or `end`. */
static const char *copy_quoted(gw_csv_records *csv, const char *at, const char *end)
{
    for (const char *quote; (quote = memchr(at, '"', (size_t)(end - at))); at = quote + 2) {
        csv->in_quotes = quote + 1 < end && quote[1] == '"';
        gw_buffer_add(&csv->cell, at, (size_t)(quote - at) + csv->in_quotes);
        if (csv->in_quotes) continue;
        add_cell(csv, gw_buffer_text(&csv->cell), GW_CELL_STRING);
        gw_buffer_clear(&csv->cell);
        return skip_padding(csv, quote + 1, end);
    }
    csv->in_quotes = true;
    gw_buffer_add(&csv->cell, at, (size_t)(end - at));
    gw_buffer_add_char(&csv->cell, csv->line_end);
    return end;
}

/* False if something follows a cell's closing quote. */
static bool copy_cells(gw_csv_records *csv, gw_text line)
{
    for (const char *at = line.data, *end = at + line.size;; at++) {
        if (!csv->in_quotes) at = skip_padding(csv, at, end);
        if (csv->in_quotes || (at < end && *at == '"')) {
            at = copy_quoted(csv, at + !csv->in_quotes, end);
        } else {
            const char *stop = memchr(at, csv->separator, (size_t)(end - at));
            const gw_text text = gw_text_trim((gw_text){at, (size_t)((stop ? stop : end) - at)});
            add_cell(csv, text, text.size ? GW_CELL_PLAIN : GW_CELL_NULL);
            at = stop ? stop : end;
        }
        if (at == end || *at != csv->separator) return at == end;
    }
}

static gw_text without_return(gw_text source)
{
    source.size -= source.size && source.data[source.size - 1] == '\r';
    return source;
}

static gw_status read_quoted_line(gw_csv_records *csv, gw_text line, gw_error *err)
{
    gw_buffer *source = &csv->source;
    gw_buffer_add(source, line.data, line.size);
    gw_buffer_add_char(source, csv->line_end);
    if (source->size > GW_MAX_ROW_SIZE) return gw_fail_row_size(csv->record.line, err);
    if (!copy_cells(csv, line)) {
        csv->record.count = 0;
        csv->record.fault = "misplaced quote";
        csv->record.detail = csv->record.line == csv->lines
                                 ? "a quote inside a cell must be doubled, and the cell quoted"
                                 : "a quote is left open, and takes in the lines after it";
    }
    if (source->failed) return gw_fail_memory(err);
    if (csv->in_quotes) return GW_OK;
    csv->record.source = without_return((gw_text){(const char *)source->data, source->size - 1});
    return csv->on_record(&csv->record, csv->ctx, err);
}

static gw_status read_line(gw_csv_records *csv, gw_text line, size_t readable, gw_error *err)
{
    if (++csv->lines < csv->first_line) return GW_OK;
    if (csv->in_quotes) return read_quoted_line(csv, line, err);
    gw_row *record = &csv->record;
    /* Field by field, as clearing the whole would take a tenth of the time. */
    record->line = csv->lines;
    record->source = without_return(line);
    record->fault = record->detail = NULL;
    if (!csv->separator || gw_csv_cut_line(record->source, readable, csv->separator, record))
        return csv->on_record(record, csv->ctx, err);
    record->count = 0;
    record->is_ascii = record->is_bare = false;
    gw_buffer_clear(&csv->source);
    gw_arena_reset(csv->arena);
    return read_quoted_line(csv, line, err);
}

static gw_status finish(gw_csv_records *csv, gw_error *err)
{
    const gw_text last = gw_buffer_text(&csv->partial_line);
    const gw_status status = last.size ? read_line(csv, last, last.size, err) : GW_OK;
    if (status != GW_OK || !csv->in_quotes) return status;
    return gw_fail_line(csv->record.line, err, "a quote opens here and never closes");
}

static gw_status feed(gw_file_parser *parser, gw_text chunk, bool is_last, gw_error *err)
{
    gw_csv_records *csv = (gw_csv_records *)parser;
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
            if (partial->failed) return gw_fail_memory(err);
            if (!end) break;
            line = gw_buffer_text(partial);
            readable = line.size;
            partial->size = 0;
        }
        status = read_line(csv, line, readable, err);
    }
    return status == GW_OK && is_last ? finish(csv, err) : status;
}

static void close_records(gw_file_parser *parser)
{
    gw_csv_records *csv = (gw_csv_records *)parser;
    gw_buffer_free(&csv->partial_line);
    gw_buffer_free(&csv->source);
    gw_buffer_free(&csv->cell);
    gw_arena_free(csv->arena);
    free(csv);
}

gw_csv_records *gw_csv_records_new(const gw_file_layout *layout, gw_row_fn on_record, void *ctx)
{
    gw_csv_records *csv = calloc(1, sizeof *csv);
    if (!csv) return NULL;
    csv->parser = (gw_file_parser){feed, close_records};
    csv->separator = layout->separator;
    csv->line_end = layout->line_end;
    csv->first_line = layout->header_line;
    csv->on_record = on_record;
    csv->ctx = ctx;
    csv->record.cells = csv->cells;
    csv->arena = gw_arena_new();
    if (csv->arena) return csv;
    free(csv);
    return NULL;
}
