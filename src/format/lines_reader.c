/* Lines that each hold a record, which the caller decodes. */
#include "format/parser.h"

#include "base/text.h"
#include "format/csv_records.h"

#include <strings.h>

/* A line that only begins a document. */
static bool is_spread(gw_text line)
{
    return strchr("{[", line.data[0]) && strchr("{[,", line.data[line.size - 1]);
}

/* A line that holds all the records. */
static bool is_collection(gw_text line, const char *name)
{
    enum { HEAD_SIZE = 512 };
    static const char type[] = "\"FeatureCollection\"";
    const char *extension = strrchr(name, '.');
    if (line.data[0] == '[')
        return extension && strcasecmp(extension, ".json") == 0 &&
               memchr(line.data, '{', line.size);
    const size_t size = line.size < HEAD_SIZE ? line.size : HEAD_SIZE;
    return memmem(line.data, size, type, sizeof type - 1) ||
           memmem(line.data + line.size - size, size, type, sizeof type - 1);
}

static gw_status pass_over(gw_json_kind kind, gw_text text, void *ctx, gw_error *err)
{
    (void)kind, (void)text, (void)ctx, (void)err;
    return GW_OK;
}

static bool is_json(gw_text line)
{
    gw_json_stream *stream = gw_json_stream_new(pass_over, NULL);
    const bool is_whole = stream && gw_json_stream_feed(stream, line, NULL) == GW_OK &&
                          gw_json_stream_finish(stream, NULL) == GW_OK;
    gw_json_stream_free(stream);
    return is_whole;
}

static const char *skip_blanks(const char *at, const char *end)
{
    while (at < end && (uint8_t)*at <= ' ')
        at++;
    return at;
}

bool gw_lines_find_layout(gw_text sample, bool must, const gw_reader_options *options)
{
    const gw_line_policy policy = options->lines;
    const char *end = sample.data + sample.size, *start = skip_blanks(sample.data, end);
    const char *stop = start;
    while (stop < end && *stop != '\n' && (*stop != '\r' || policy == GW_LINES_OF_BYTES))
        stop++;
    const char *after = stop;
    while (after < end && *after == '\r')
        after++;
    if (after == end && !must) return false;
    const gw_text line = gw_text_trim((gw_text){start, (size_t)(stop - start)});
    if (line.size && policy <= GW_LINES_UNLESS_SPREAD && is_spread(line)) return true;
    if (line.size && policy == GW_LINES_IF_JSON) {
        /* What is cut from a longer file may start in the middle of a line. */
        const char *next = skip_blanks(after, end);
        const bool has_records =
            line.data[0] == '{' || (next < end && *next == '{') || is_json(line);
        if (!has_records) return next < end || must;
        if (is_collection(line, options->name)) return true;
        /* Below a remark, some lines of a document would pass for records. */
        const char *next_end = memchr(next, '\n', (size_t)(end - next));
        if (line.data[0] != '{' && next_end &&
            is_spread(gw_text_trim((gw_text){next, (size_t)(next_end - next)})))
            options->layout->format = GW_INPUT_JSON;
        if (options->layout->format) return true;
    }
    const bool ends_in_return = stop < end && (after == end || *after != '\n');
    *options->layout =
        (gw_file_layout){.format = GW_INPUT_LINES, .line_end = ends_in_return ? '\r' : '\n'};
    return true;
}

static gw_status on_line(gw_row *row, void *options, gw_error *err)
{
    const gw_reader_options *own = options;
    if (row->source.size && row->source.data[0] == GW_RECORD_SEPARATOR)
        row->source = (gw_text){row->source.data + 1, row->source.size - 1};
    return gw_text_trim(row->source).size ? own->on_row(row, own->ctx, err) : GW_OK;
}

gw_file_parser *gw_lines_open(const gw_reader_options *options)
{
    return (gw_file_parser *)gw_csv_records_new(options->layout, on_line, (void *)options);
}
