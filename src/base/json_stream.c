/* yajl, with the checks that it lacks: depth, size, strict UTF-8 and paired surrogates. */
#include "base/json.h"

#include "base/json_yajl.h"
#include "base/text.h"

#include <stdlib.h>

/* Where the scan for `\u` escapes stands between chunks. */
typedef struct {
    int position; /* 0 outside an escape, 1 after the backslash, 2 to 5 at its digits. */
    unsigned unit;
    bool needs_low_surrogate;
} escape_scan;

struct gw_json_stream {
    gw_yajl parser;
    gw_json_token_fn on_token;
    void *ctx;
    gw_error failure;
    size_t depth, bytes_since_token;
    escape_scan escape;
    size_t token_end; /* In the chunk being parsed. */
    bool in_string;
    gw_buffer held; /* More of that string, which yajl has yet to see. */
};

static int emit(void *context, gw_json_kind kind, const void *data, size_t size)
{
    gw_json_stream *stream = context;
    const gw_text text = {data, size};
    gw_error *err = &stream->failure;
    stream->bytes_since_token = 0;
    stream->token_end = yajl_get_bytes_consumed(stream->parser.handle);
    stream->in_string = false;
    if (kind == GW_JSON_END) stream->depth--;
    if ((kind == GW_JSON_ARRAY || kind == GW_JSON_OBJECT) && ++stream->depth > GW_JSON_MAX_DEPTH)
        gw_error_set(err, GW_ERR_INVALID, "JSON is nested more than %d deep", GW_JSON_MAX_DEPTH);
    else if ((kind == GW_JSON_STRING || kind == GW_JSON_KEY) && !gw_utf8_valid(text))
        gw_error_set(err, GW_ERR_INVALID, "invalid JSON: a string is not UTF-8");
    else
        err->status = stream->on_token(kind, text, stream->ctx, err);
    return err->status == GW_OK;
}

static int on_null(void *stream)
{
    return emit(stream, GW_JSON_NULL, "", 0);
}

static int on_boolean(void *stream, int value)
{
    return emit(stream, value ? GW_JSON_TRUE : GW_JSON_FALSE, "", 0);
}

static int on_number(void *stream, const char *text, size_t size)
{
    return emit(stream, GW_JSON_NUMBER, text, size);
}

static int on_string(void *stream, const unsigned char *text, size_t size)
{
    return emit(stream, GW_JSON_STRING, text, size);
}

static int on_key(void *stream, const unsigned char *text, size_t size)
{
    return emit(stream, GW_JSON_KEY, text, size);
}

static int on_object(void *stream)
{
    return emit(stream, GW_JSON_OBJECT, "", 0);
}

static int on_array(void *stream)
{
    return emit(stream, GW_JSON_ARRAY, "", 0);
}

static int on_end(void *stream)
{
    return emit(stream, GW_JSON_END, "", 0);
}

gw_json_stream *gw_json_stream_new(gw_json_token_fn on_token, void *ctx)
{
    static const yajl_callbacks callbacks = {
        .yajl_null = on_null,
        .yajl_boolean = on_boolean,
        .yajl_number = on_number,
        .yajl_string = on_string,
        .yajl_start_map = on_object,
        .yajl_map_key = on_key,
        .yajl_end_map = on_end,
        .yajl_start_array = on_array,
        .yajl_end_array = on_end,
    };
    gw_json_stream *stream = calloc(1, sizeof *stream);
    if (!stream) return NULL;
    stream->on_token = on_token;
    stream->ctx = ctx;
    if (gw_yajl_open(&stream->parser, &callbacks, stream)) return stream;
    gw_json_stream_free(stream);
    return NULL;
}

void gw_json_stream_free(gw_json_stream *stream)
{
    if (!stream) return;
    gw_yajl_close(&stream->parser);
    gw_buffer_free(&stream->held);
    free(stream);
}

/* yajl would turn half a surrogate pair into some other character. Returns how much of the chunk
 * comes before that. Valid JSON has backslashes in strings only, so quotes need no tracking. */
static size_t size_before_lone_surrogate(escape_scan *scan, gw_text chunk)
{
    for (size_t i = 0; i < chunk.size; i++) {
        if (scan->position == 0 && !scan->needs_low_surrogate) {
            const char *backslash = memchr(chunk.data + i, '\\', chunk.size - i);
            if (!backslash) break;
            i = (size_t)(backslash - chunk.data);
        }
        const char c = chunk.data[i];
        if (scan->position < 2) {
            const bool goes_on = c == (scan->position ? 'u' : '\\');
            if (!goes_on && scan->needs_low_surrogate) return i;
            scan->position = goes_on ? scan->position + 1 : 0;
            scan->unit = 0;
            continue;
        }
        scan->unit = scan->unit << 4 | ((unsigned)gw_hex_digit(c) & 15);
        if (++scan->position < 6) continue;
        if (((scan->unit & 0xfc00) == 0xdc00) != scan->needs_low_surrogate) return i;
        *scan = (escape_scan){.needs_low_surrogate = (scan->unit & 0xfc00) == 0xd800};
    }
    return chunk.size;
}

static bool may_end_string(gw_text chunk)
{
    for (size_t i = 0; i < chunk.size; i++) {
        if (chunk.data[i] == '\n' ||
            (chunk.data[i] == '"' && (i == 0 || chunk.data[i - 1] != '\\')))
            return true;
        /* After two backslashes or more, only yajl can tell. */
        if (chunk.data[i] == '"' && (i == 1 || chunk.data[i - 2] == '\\')) return true;
    }
    return false;
}

/* yajl reads an open string again from its start with each chunk, which takes quadratic time. So
 * the chunks in the middle of a string are handed over together. */
static bool parse(gw_json_stream *stream, gw_text chunk)
{
    if (stream->in_string && !may_end_string(chunk)) {
        gw_buffer_add(&stream->held, chunk.data, chunk.size);
        stream->failure.status = gw_buffer_status(&stream->held, &stream->failure);
        return !stream->held.failed;
    }
    bool goes_on = !stream->held.size ||
                   gw_yajl_parse(&stream->parser, gw_buffer_text(&stream->held), &stream->failure);
    stream->held.size = stream->token_end = 0;
    if (goes_on) goes_on = gw_yajl_parse(&stream->parser, chunk, &stream->failure);
    if (memchr(chunk.data + stream->token_end, '"', chunk.size - stream->token_end))
        stream->in_string = true;
    return goes_on;
}

gw_status gw_json_stream_feed(gw_json_stream *stream, gw_text chunk, gw_error *err)
{
    if (stream->failure.status != GW_OK || chunk.size == 0)
        return gw_error_copy(err, &stream->failure);
    const size_t sound = size_before_lone_surrogate(&stream->escape, chunk);
    stream->bytes_since_token += sound;
    if (!parse(stream, (gw_text){chunk.data, sound})) return gw_error_copy(err, &stream->failure);
    if (sound < chunk.size)
        gw_error_set(&stream->failure, GW_ERR_INVALID,
                     "invalid JSON: a \\u escape is half of a surrogate pair");
    else if (stream->bytes_since_token > GW_JSON_MAX_TOKEN_SIZE)
        gw_error_set(&stream->failure, GW_ERR_INVALID, "a JSON value is longer than %d MiB",
                     GW_JSON_MAX_TOKEN_SIZE >> 20);
    return gw_error_copy(err, &stream->failure);
}

gw_status gw_json_stream_finish(gw_json_stream *stream, gw_error *err)
{
    if (stream->failure.status != GW_OK) return gw_error_copy(err, &stream->failure);
    /* A line end completes a number and is illegal in any other token, whereas
     * yajl_complete_parse overlooks an open string after a whole document. */
    gw_error parsing = {0};
    const bool is_sound = gw_yajl_parse(&stream->parser, gw_text_of("\n"), &parsing);
    if (parsing.status == GW_ERR_NOMEM)
        stream->failure = parsing;
    else if (parsing.status != GW_OK || (is_sound && stream->depth > 0))
        gw_error_set(&stream->failure, GW_ERR_INVALID, "invalid JSON: the text ends too soon");
    return gw_error_copy(err, &stream->failure);
}

size_t gw_json_stream_consumed(const gw_json_stream *stream)
{
    return stream->held.size ? 0 : yajl_get_bytes_consumed(stream->parser.handle);
}
