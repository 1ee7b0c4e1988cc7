/* Unpacks, tells the format, and passes the text on to its parser. */
#include "format/csv_reader.h"

#include "base/files.h"
#include "base/text.h"
#include "format/encoding.h"

#define ZLIB_CONST
#include <zlib.h>

#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/statvfs.h>

enum { SAMPLE_SIZE = 64 << 10, UNZIPPED_SIZE = 128 << 10 };
enum { MAX_DEPTH = 4, FREELY_UNPACKED_MIB = 64, MAX_UNPACKING_RATIO = 1000 };

struct gw_reader {
    gw_reader_options options;
    gw_allowance allowance;
    gw_buffer head; /* The first bytes, until they have told the kind. */
    bool knows_kind;
    gw_file_kind kind;
    uint64_t size;

    /* For gzip. */
    char *unzipped; /* Not NULL once `zip` is in use. */
    z_stream zip;
    bool zip_ended;
    gw_reader *inner;

    /* For what is read only once it is whole. */
    FILE *file;
    uint64_t room; /* For its copy. */
    gw_whole_parser *whole;

    /* For text. */
    gw_recoder *recoder;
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

gw_status gw_allow_unpacking(gw_allowance *allowance, uint64_t size, gw_error *err)
{
    if (__builtin_add_overflow(allowance->unpacked, size, &allowance->unpacked))
        allowance->unpacked = UINT64_MAX;
    if (allowance->unpacked <=
        ((uint64_t)FREELY_UNPACKED_MIB << 20) + MAX_UNPACKING_RATIO * allowance->packed)
        return GW_OK;
    return gw_fail(err, GW_ERR_INVALID,
                   "it unpacks to more than %d MiB and %d times its size: if that is meant, unpack "
                   "it first, or save it as CSV",
                   FREELY_UNPACKED_MIB, MAX_UNPACKING_RATIO);
}

gw_reader *gw_reader_new(const gw_reader_options *options)
{
    gw_reader *reader = calloc(1, sizeof *reader);
    if (!reader) return NULL;
    reader->options = *options;
    if (!options->depth) reader->options.allowance = &reader->allowance;
    reader->wanted_sample_size = SAMPLE_SIZE;
    return reader;
}

gw_status gw_reader_open_inner(const gw_reader_options *options, gw_reader **inner, gw_error *err)
{
    gw_reader_options own = *options;
    own.path = NULL;
    if (++own.depth > MAX_DEPTH)
        return gw_fail(err, GW_ERR_INVALID, "it is packed more than %d times over", MAX_DEPTH);
    return (*inner = gw_reader_new(&own)) ? GW_OK : gw_fail_memory(err);
}

void gw_reader_free(gw_reader *reader)
{
    if (!reader) return;
    gw_reader_free(reader->inner);
    if (reader->parser) reader->parser->close(reader->parser);
    if (reader->whole) reader->whole->close(reader->whole);
    if (reader->file) fclose(reader->file);
    if (reader->unzipped) inflateEnd(&reader->zip);
    free(reader->unzipped);
    gw_recoder_free(reader->recoder);
    gw_buffer_free(&reader->head);
    gw_buffer_free(&reader->sample);
    free(reader);
}

static bool is_listed(const char *word, size_t size, const char *list)
{
    for (size_t length; (length = strcspn(list, " ")); list += length + (list[length] == ' '))
        if (length == size && strncasecmp(word, list, size) == 0) return true;
    return false;
}

bool gw_has_extension(const char *name, const char *extensions)
{
    for (size_t size = strlen(name);;) {
        const char *dot = memrchr(name, '.', size);
        if (!dot) return false;
        const size_t length = (size_t)(name + size - dot - 1);
        if (!is_listed(dot + 1, length, "gz zst xz bz2"))
            return is_listed(dot + 1, length, extensions);
        size -= length + 1;
    }
}

static gw_status find_layout(const gw_reader *reader, gw_text sample, bool must, gw_error *err)
{
    gw_file_layout *layout = reader->options.layout;
    const gw_text text = gw_text_trim(sample);
    const gw_line_policy lines = reader->options.lines;
    if (lines && (!gw_lines_find_layout(sample, must, &reader->options) || layout->format))
        return GW_OK;
    if (text.size == 0) return must ? gw_fail(err, GW_ERR_INVALID, "the input is empty") : GW_OK;
    const char first = text.data[0];
    const gw_text rest = gw_text_trim((gw_text){text.data + 1, text.size - 1});
    if (memchr(text.data, 0, text.size < 16 ? text.size : 16))
        return gw_fail(err, GW_ERR_INVALID,
                       "this is not UTF-8 text, nor any other known format: give its `encoding`, "
                       "or save it as CSV, GeoJSON or Parquet");
    if (first == '<')
        layout->format = GW_INPUT_GPX;
    else if (first == '{' || first == '\x1e' ||
             gw_has_extension(reader->options.name, GW_JSON_EXTENSIONS) ||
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
        status = gw_reader_feed(reader->inner,
                                (gw_text){reader->unzipped, UNZIPPED_SIZE - zip->avail_out}, err);
    }
    return status;
}

static gw_status feed_encoded(gw_reader *reader, gw_text chunk, bool is_last, gw_error *err)
{
    const gw_status status =
        reader->recoder ? gw_recode(reader->recoder, chunk, is_last, &chunk, err) : GW_OK;
    return status == GW_OK && chunk.size ? feed_text(reader, chunk, err) : status;
}

static gw_status pass_on(gw_reader *reader, gw_text chunk, gw_error *err)
{
    if (reader->kind == GW_FILE_TEXT) return feed_encoded(reader, chunk, false, err);
    if (reader->kind == GW_FILE_GZIP) return feed_zipped(reader, chunk, err);
    if (!reader->options.path && reader->size > reader->room)
        return gw_fail(err, GW_ERR_IO,
                       "a copy of it would take over half of what is free in TMPDIR");
    if (reader->options.path || fwrite(chunk.data, 1, chunk.size, reader->file) == chunk.size)
        return GW_OK;
    return gw_fail_errno(err, "keep a copy of it in", "TMPDIR");
}

static gw_status open_kind(gw_reader *reader, gw_text head, gw_error *err)
{
    const gw_reader_options *options = &reader->options;
    const bool is_bytes = options->lines == GW_LINES_OF_BYTES;
    if (is_bytes && reader->kind > GW_FILE_BZIP2) reader->kind = GW_FILE_TEXT;
    if (reader->kind == GW_FILE_TEXT)
        return gw_recoder_open(is_bytes ? gw_text_of("") : head, options->encoding,
                               &reader->recoder, err);
    if (reader->kind > GW_FILE_PARQUET) return gw_fail_foreign(reader->kind, options->name, err);
    if (reader->kind == GW_FILE_GZIP) {
        reader->unzipped = malloc(UNZIPPED_SIZE);
        if (!reader->unzipped || inflateInit2(&reader->zip, 16 + MAX_WBITS) != Z_OK)
            return gw_fail_memory(err);
        return gw_reader_open_inner(options, &reader->inner, err);
    }
    if (!options->path) {
        struct statvfs disk;
        const bool is_known = statvfs(gw_scratch_folder(), &disk) == 0 && disk.f_blocks;
        reader->room = is_known ? (uint64_t)disk.f_bavail * disk.f_frsize / 2 : UINT64_MAX;
        return gw_scratch_file(&reader->file, err);
    }
    reader->file = fopen(options->path, "re");
    return reader->file ? GW_OK : gw_fail_errno(err, "read", "it");
}

/* Passes on the first bytes, if they tell the kind of file. */
static gw_status tell_kind(gw_reader *reader, bool must, gw_error *err)
{
    if (reader->knows_kind) return GW_OK;
    const gw_text head = gw_buffer_text(&reader->head);
    bool is_sure;
    reader->kind = gw_file_kind_of(head, &is_sure);
    /* A mark or a declaration of the encoding may be under way too. */
    const bool may_go_on = !memchr(head.data, '\n', head.size) &&
                           !memchr(head.data, '>', head.size) &&
                           (head.size < 4 || head.data[0] == '<');
    if (!must && (!is_sure || (reader->kind == GW_FILE_TEXT && may_go_on))) return GW_OK;
    reader->knows_kind = true;
    const gw_status status = open_kind(reader, head, err);
    return status == GW_OK ? pass_on(reader, head, err) : status;
}

gw_status gw_reader_feed(gw_reader *reader, gw_text chunk, gw_error *err)
{
    gw_status status = GW_OK;
    reader->size += chunk.size;
    if (reader->options.depth)
        status = gw_allow_unpacking(reader->options.allowance, chunk.size, err);
    else
        reader->allowance.packed = reader->size;
    if (status == GW_OK && !reader->knows_kind) {
        const size_t lacking = GW_SIGNATURE_SIZE - reader->head.size;
        gw_buffer_add(&reader->head, chunk.data, chunk.size < lacking ? chunk.size : lacking);
        if (reader->head.failed || chunk.size < lacking)
            return gw_buffer_status(&reader->head, err);
        status = tell_kind(reader, true, err);
        chunk = (gw_text){chunk.data + lacking, chunk.size - lacking};
    }
    return status == GW_OK && chunk.size ? pass_on(reader, chunk, err) : status;
}

gw_status gw_reader_hurry(gw_reader *reader, gw_error *err)
{
    const gw_status status = tell_kind(reader, false, err);
    if (status != GW_OK || !reader->knows_kind) return status;
    if (reader->inner) return gw_reader_hurry(reader->inner, err);
    return reader->kind == GW_FILE_TEXT ? start(reader, false, err) : GW_OK;
}

static gw_status open_whole(gw_reader *reader, gw_error *err)
{
    const gw_reader_options *options = &reader->options;
    if (!options->path && fflush(reader->file) != 0)
        return gw_fail_errno(err, "keep a copy of it in", "TMPDIR");
    return reader->kind == GW_FILE_PARQUET
               ? gw_parquet_open(options, reader->file, &reader->whole, err)
               : gw_archive_open(options, reader->kind, reader->file, reader->size, &reader->whole,
                                 err);
}

gw_status gw_reader_finish(gw_reader *reader, bool *done, gw_error *err)
{
    *done = false;
    gw_status status = tell_kind(reader, true, err);
    if (status != GW_OK) return status;
    if (reader->inner)
        return reader->zip_ended ? gw_reader_finish(reader->inner, done, err)
                                 : gw_fail(err, GW_ERR_INVALID, "the gzip data ends too soon");
    if (reader->file)
        return reader->whole ? reader->whole->read_on(reader->whole, done, err)
                             : open_whole(reader, err);
    *done = true;
    status = feed_encoded(reader, gw_text_of(""), true, err);
    if (status == GW_OK) status = start(reader, true, err);
    return status == GW_OK ? reader->parser->feed(reader->parser, gw_text_of(""), true, err)
                           : status;
}

gw_csv_reader *gw_reader_plain_csv(const gw_reader *reader)
{
    const gw_file_layout *layout = reader->options.layout;
    if (!reader->parser || layout->format != GW_INPUT_CSV || reader->recoder) return NULL;
    gw_csv_reader *csv = (gw_csv_reader *)reader->parser;
    return csv->width && csv->records->lines >= layout->units_line ? csv : NULL;
}
