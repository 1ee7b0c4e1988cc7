/* libcsv reads each record that has a quoted cell. Any other line is cut where it lies, which is
 * several times as fast, and lets a bare cell hold a quote, as in `5" gun`. */
#include "format/csv_records.h"

#include "base/arena.h"
#include "base/text.h"
#include "format/parser.h"

#include <csv.h>

#include <stdlib.h>

/* Cells past this many are not kept: the record is too wide for any header anyway. */
enum { BLOCK_SIZE = 64, MAX_CELLS = GW_MAX_COLUMNS + 2 * BLOCK_SIZE };

struct gw_csv_records {
    char separator, line_end;
    uint64_t first_line, lines;
    gw_row_fn on_record;
    void *ctx;
    gw_buffer partial_line;
    gw_row record;
    gw_cell cells[MAX_CELLS];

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

static int is_padding(unsigned char c)
{
    return c == ' ' || c == '\t' || c == '\r';
}

static int is_padding_but_tab(unsigned char c)
{
    return c == ' ' || c == '\r';
}

static void start_libcsv(gw_csv_records *csv)
{
    csv_init(&csv->quoted, CSV_STRICT | CSV_EMPTY_IS_NULL);
    csv_set_delim(&csv->quoted, (unsigned char)csv->separator);
    csv_set_term_func(&csv->quoted, csv->line_end == '\n' ? is_line_feed : is_return);
    csv_set_space_func(&csv->quoted, csv->separator == '\t' ? is_padding_but_tab : is_padding);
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
    while (*at != csv->separator && *at != csv->line_end && is_padding((uint8_t)*at))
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
    if (csv->record.count == MAX_CELLS) return;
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

static gw_status end_record(gw_csv_records *csv, gw_text source, gw_error *err)
{
    source.size -= source.size && source.data[source.size - 1] == '\r';
    csv->record.source = source;
    return csv->on_record(&csv->record, csv->ctx, err);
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
    return end_record(csv, (gw_text){(const char *)source->data, source->size - 1}, err);
}

/* Reads `*start` even if the cell is empty, to spare a branch that is hard to predict. */
static inline void set_bare_cell(gw_cell *cell, const char *start, const char *end)
{
    const bool filled = start != end;
    gw_text text = {start, (size_t)(end - start)};
    if (filled & (((uint8_t)*start <= ' ') | ((uint8_t)start[text.size - filled] <= ' ')))
        text = gw_text_trim(text);
    cell->text = text;
    cell->kind = text.size ? GW_CELL_PLAIN : GW_CELL_NULL;
}

/* A bit for each of the eight bytes at `text` that equals `c`, the first byte lowest. */
static inline uint64_t matches_in_word(const char *text, char c)
{
    const uint64_t ones = UINT64_MAX / 255, low_bits = ones * 0x7f;
    uint64_t word;
    memcpy(&word, text, sizeof word);
    if (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__) word = __builtin_bswap64(word);
    word ^= ones * (uint8_t)c;
    const uint64_t top_bits = ~(((word & low_bits) + low_bits) | word | low_bits);
    return top_bits * UINT64_C(0x0002040810204081) >> 56;
}

/* The same for up to 64 bytes. */
static inline uint64_t matches_in_block(const char *text, size_t size, char c)
{
    uint64_t found = 0;
    if (size < 8) {
        for (size_t i = 0; i < size; i++)
            found |= (uint64_t)(text[i] == c) << i;
        return found;
    }
    for (size_t i = 0; i + 8 < size; i += 8)
        found |= matches_in_word(text + i, c) << i;
    return found | matches_in_word(text + size - 8, c) << (size - 8);
}

static size_t cut_line(gw_text line, char separator, gw_cell *cells)
{
    const char *start = line.data, *end = start + line.size;
    size_t count = 0;
    for (size_t at = 0; at < line.size && count + BLOCK_SIZE < MAX_CELLS; at += BLOCK_SIZE) {
        const size_t size = line.size - at < BLOCK_SIZE ? line.size - at : BLOCK_SIZE;
        for (uint64_t found = matches_in_block(line.data + at, size, separator); found;
             found &= found - 1) {
            const char *stop = line.data + at + __builtin_ctzll(found);
            set_bare_cell(&cells[count++], start, stop);
            start = stop + 1;
        }
    }
    if (start == end)
        cells[count] = (gw_cell){.text = {start, 0}};
    else
        set_bare_cell(&cells[count], start, end);
    return count + 1;
}

static bool has_quoted_cell(gw_text line, char separator)
{
    const char *end = line.data + line.size;
    for (const char *at = line.data; (at = memchr(at, '"', (size_t)(end - at))); at++) {
        const char *start = at;
        while (start > line.data && start[-1] != separator && is_padding((uint8_t)start[-1]))
            start--;
        if (start == line.data || start[-1] == separator) return true;
    }
    return false;
}

static gw_status read_line(gw_csv_records *csv, gw_text line, gw_error *err)
{
    if (++csv->lines < csv->first_line) return GW_OK;
    if (csv->in_quoted_record) return read_quoted_line(csv, line, err);
    csv->record = (gw_row){.line = csv->lines, .cells = csv->cells};
    if (!has_quoted_cell(line, csv->separator)) {
        csv->record.count = cut_line(line, csv->separator, csv->cells);
        return end_record(csv, line, err);
    }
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
        if (end) chunk = (gw_text){end + 1, chunk.size - line.size - 1};
        if (!end || partial->size) {
            if (partial->size + line.size > GW_MAX_ROW_SIZE)
                return gw_fail_row_size(csv->lines + 1, err);
            gw_buffer_add(partial, line.data, line.size);
            if (!end || partial->failed) return gw_buffer_status(partial, err);
            line = gw_buffer_text(partial);
            partial->size = 0;
        }
        status = read_line(csv, line, err);
    }
    return status;
}

gw_status gw_csv_records_finish(gw_csv_records *csv, gw_error *err)
{
    const gw_status status =
        csv->partial_line.size ? read_line(csv, gw_buffer_text(&csv->partial_line), err) : GW_OK;
    if (status != GW_OK || !csv->in_quoted_record) return status;
    return gw_at_line(gw_fail(err, GW_ERR_INVALID, "a quote opens here and never closes"),
                      csv->record.line, err);
}
