/* Unzips, tells the format, and passes the text on to its parser. */
#include "format/csv_reader.h"

#include "base/text.h"

#define ZLIB_CONST
#include <zlib.h>

#include <inttypes.h>
#include <stdlib.h>

enum { SAMPLE_SIZE = 64 << 10, UNZIPPED_SIZE = 128 << 10 };

struct gw_reader {
    gw_reader_options options;
    char *unzipped; /* Not NULL once `zip` is in use. */
    z_stream zip;
    bool zip_ended;
    gw_buffer sample; /* The text so far, until there is a parser. */
    size_t wanted_sample_size;
    gw_file_parser *parser;
};

gw_status gw_at_line(gw_status status, uint64_t line, gw_error *err)
{
    if (status == GW_ERR_INVALID) gw_error_prefix(err, "line %" PRIu64, line);
    return status;
}

gw_status gw_pass_on_cells(const gw_reader_options *options, gw_row *row, gw_buffer *source,
                           gw_error *err)
{
    gw_buffer_clear(source);
    gw_buffer_add_char(source, '{');
    for (const gw_cell *cell = row->cells; cell < row->cells + row->count; cell++) {
        if (cell->kind == GW_CELL_NULL) continue;
        if (source->size > 1) gw_buffer_add_char(source, ',');
        gw_json_add_string(source, options->columns->names[cell->column]);
        gw_buffer_add_char(source, ':');
        gw_json_add_string(source, cell->text);
    }
    gw_buffer_add_char(source, '}');
    row->source = gw_buffer_text(source);
    return source->failed ? gw_fail_memory(err) : options->on_row(row, options->ctx, err);
}

gw_reader *gw_reader_new(const gw_reader_options *options)
{
    gw_reader *reader = calloc(1, sizeof *reader);
    if (!reader) return NULL;
    reader->options = *options;
    reader->wanted_sample_size = SAMPLE_SIZE;
    return reader;
}

void gw_reader_free(gw_reader *reader)
{
    if (!reader) return;
    if (reader->parser) reader->parser->close(reader->parser);
    if (reader->unzipped) inflateEnd(&reader->zip);
    free(reader->unzipped);
    gw_buffer_free(&reader->sample);
    free(reader);
}

static bool has_json_extension(const char *name)
{
    static const char *const extensions[] = {"json",     "jsonl",    "ndjson",    "geojson",
                                             "geojsonl", "geojsons", "geojsonseq"};
    gw_text rest = gw_text_of(name);
    if (rest.size > 3 && gw_text_is(gw_text_of(name + rest.size - 3), ".gz")) rest.size -= 3;
    const char *dot = memrchr(rest.data, '.', rest.size);
    for (size_t i = 0; dot && i < GW_COUNT_OF(extensions); i++)
        if (gw_text_is((gw_text){dot + 1, (size_t)(name + rest.size - dot - 1)}, extensions[i]))
            return true;
    return false;
}

static gw_status find_layout(const gw_reader *reader, gw_text sample, bool must, gw_error *err)
{
    gw_file_layout *layout = reader->options.layout;
    const gw_text text = gw_text_trim(sample);
    const gw_line_policy lines = reader->options.lines;
    if (lines != GW_LINES_OF_BYTES && sample.size > 1 &&
        (memcmp(sample.data, "\xff\xfe", 2) == 0 || memcmp(sample.data, "\xfe\xff", 2) == 0))
        return gw_fail(err, GW_ERR_INVALID, "this is UTF-16, not UTF-8 text: save it as UTF-8");
    if (lines && (!gw_lines_find_layout(sample, must, &reader->options) || layout->format))
        return GW_OK;
    if (text.size == 0) return must ? gw_fail(err, GW_ERR_INVALID, "the input is empty") : GW_OK;
    const char first = text.data[0];
    const gw_text rest = gw_text_trim((gw_text){text.data + 1, text.size - 1});
    if (memchr(text.data, 0, text.size < 16 ? text.size : 16))
        return gw_fail(err, GW_ERR_INVALID,
                       "this is not UTF-8 text: save it as CSV, GeoJSON, JSON lines or GPX in "
                       "UTF-8, plain or gzipped");
    if (first == '<')
        layout->format = GW_INPUT_GPX;
    else if (first == '{' || first == '\x1e' || has_json_extension(reader->options.name) ||
             (first == '[' && rest.size && strchr("{[]", rest.data[0])))
        layout->format = GW_INPUT_JSON;
    else
        return gw_csv_find_layout(sample, must, layout, err);
    return GW_OK;
}

/* Opens the parser and gives it the sample, if that tells the layout. */
static gw_status start(gw_reader *reader, bool must, gw_error *err)
{
    static gw_open_parser_fn *const OPEN[] = {[GW_INPUT_CSV] = gw_csv_open,
                                              [GW_INPUT_JSON] = gw_json_open,
                                              [GW_INPUT_GPX] = gw_xml_open,
                                              [GW_INPUT_LINES] = gw_lines_open};
    const gw_file_layout *layout = reader->options.layout;
    gw_text sample = gw_buffer_text(&reader->sample);
    if (reader->parser || (sample.size < 3 && !must && !memchr(sample.data, '\n', sample.size)))
        return GW_OK;
    sample = gw_without_bom(sample);
    gw_status status = layout->format ? GW_OK : find_layout(reader, sample, must, err);
    if (status != GW_OK || !layout->format) return status;
    reader->parser = OPEN[layout->format](&reader->options);
    if (!reader->parser) return gw_fail_memory(err);
    status = reader->parser->feed(reader->parser, sample, false, err);
    gw_buffer_free(&reader->sample);
    return status;
}

static gw_status feed_text(gw_reader *reader, gw_text text, gw_error *err)
{
    if (reader->parser) return reader->parser->feed(reader->parser, text, false, err);
    gw_buffer_add(&reader->sample, text.data, text.size);
    if (reader->sample.failed) return gw_fail_memory(err);
    if (!reader->options.layout->format) {
        if (reader->sample.size < reader->wanted_sample_size) return GW_OK;
        reader->wanted_sample_size = 2 * reader->sample.size;
    }
    return start(reader, reader->sample.size > GW_MAX_ROW_SIZE / 4, err);
}

static gw_status feed_zipped(gw_reader *reader, gw_text chunk, gw_error *err)
{
    z_stream *zip = &reader->zip;
    zip->next_in = (const Bytef *)chunk.data;
    zip->avail_in = (uInt)chunk.size;
    gw_status status = GW_OK;
    while (status == GW_OK && (zip->avail_in || (zip->avail_out == 0 && !reader->zip_ended))) {
        if (reader->zip_ended) inflateReset(zip); /* Zipped files may be joined end to end. */
        zip->next_out = (Bytef *)reader->unzipped;
        zip->avail_out = UNZIPPED_SIZE;
        const int result = inflate(zip, Z_NO_FLUSH);
        if (result == Z_MEM_ERROR) return gw_fail_memory(err);
        if (result != Z_OK && result != Z_STREAM_END && result != Z_BUF_ERROR)
            return gw_fail(err, GW_ERR_INVALID, "the gzip data is damaged: %s",
                           zip->msg ? zip->msg : zError(result));
        reader->zip_ended = result == Z_STREAM_END;
        status =
            feed_text(reader, (gw_text){reader->unzipped, UNZIPPED_SIZE - zip->avail_out}, err);
    }
    return status;
}

gw_status gw_reader_feed(gw_reader *reader, gw_text chunk, gw_error *err)
{
    static const char GZIP[] = {'\x1f', '\x8b'};
    if (chunk.size == 0) return GW_OK;
    if (reader->unzipped) return feed_zipped(reader, chunk, err);
    const gw_text held = gw_buffer_text(&reader->sample); /* The first chunk may be one byte. */
    const size_t lacking = held.size < sizeof GZIP && !reader->parser ? sizeof GZIP - held.size : 0;
    if (!lacking || chunk.size < lacking || memcmp(held.data, GZIP, held.size) != 0 ||
        memcmp(chunk.data, GZIP + held.size, lacking) != 0)
        return feed_text(reader, chunk, err);
    reader->unzipped = malloc(UNZIPPED_SIZE);
    if (!reader->unzipped || inflateInit2(&reader->zip, 16 + MAX_WBITS) != Z_OK)
        return gw_fail_memory(err);
    gw_buffer_clear(&reader->sample);
    const gw_status status = feed_zipped(reader, (gw_text){GZIP, held.size}, err);
    return status == GW_OK ? feed_zipped(reader, chunk, err) : status;
}

gw_status gw_reader_hurry(gw_reader *reader, gw_error *err)
{
    return start(reader, false, err);
}

gw_status gw_reader_finish(gw_reader *reader, gw_error *err)
{
    if (reader->unzipped && !reader->zip_ended)
        return gw_fail(err, GW_ERR_INVALID, "the gzip data ends too soon");
    const gw_status status = start(reader, true, err);
    return status == GW_OK ? reader->parser->feed(reader->parser, gw_text_of(""), true, err)
                           : status;
}

gw_csv_reader *gw_reader_plain_csv(const gw_reader *reader)
{
    const gw_file_layout *layout = reader->options.layout;
    if (!reader->parser || layout->format != GW_INPUT_CSV || reader->unzipped) return NULL;
    gw_csv_reader *csv = (gw_csv_reader *)reader->parser;
    return csv->width && csv->records->lines >= layout->units_line ? csv : NULL;
}
