/* The one reader of JSON's syntax (RFC 8259). A token is read where it lies, eight bytes at a time;
 * only one that has escapes, or that the end of a chunk cuts, is copied. */
#include "base/json.h"

#include "base/text.h"

#include <endian.h>
#include <stdlib.h>

#define EACH_BYTE(byte) (UINT64_C(0x0101010101010101) * (byte))

typedef enum { VALUE, FIRST_ITEM, KEY, FIRST_KEY, COLON, COMMA } expectation;

struct gw_json_stream {
    gw_json_token_fn on_token;
    void *ctx;
    expectation next;
    size_t depth;
    char closers[GW_JSON_MAX_DEPTH + 1]; /* Of the open arrays and objects, from 1. */
    gw_buffer held;                      /* The start of a token that has been cut. */
    bool holds_backslash;                /* It ends in one that starts an escape. */
    bool allows_nonfinite;
    gw_buffer unescaped;
    const char *chunk, *reached;
    gw_error failure;
};

/* Each `take` gets the start of its token, and returns the place after it. NULL means a failure if
 * the stream has one, and otherwise that the token may go on past `end`. */

__attribute__((noinline)) static const char *fail(gw_json_stream *stream, const char *at,
                                                  const char *cause)
{
    stream->reached = at + 1;
    gw_error_set(&stream->failure, GW_ERR_INVALID, "invalid JSON: %s", cause);
    return NULL;
}

static inline const char *give(gw_json_stream *stream, gw_json_kind kind, gw_text text,
                               const char *after)
{
    stream->reached = after;
    stream->failure.status = stream->on_token(kind, text, stream->ctx, &stream->failure);
    return stream->failure.status == GW_OK ? after : NULL;
}

/* The next eight bytes, the first in the lowest; zeros past the end. */
static inline uint64_t peek_eight(const char *at, const char *end)
{
    uint64_t word = 0;
    if (end - at >= 8) {
        memcpy(&word, at, 8);
        return le64toh(word);
    }
    while (end > at)
        word = word << 8 | (uint8_t) * --end;
    return word;
}

/* Marks bytes by their top bit. Only the first mark is sure, as a borrow may make more. */
static inline uint64_t mark_below(uint64_t word, uint8_t limit)
{
    return (word - EACH_BYTE(limit)) & ~word & EACH_BYTE(0x80);
}

/* Finds the quote or control character that ends a string, or else `end`. `seen` gains the top bit
 * if it may not be ASCII, and the lowest if it has an escape. */
static inline const char *find_quote(const char *at, const char *end, bool *in_escape,
                                     uint64_t *seen)
{
    for (;;) {
        if (*in_escape && (at == end || (uint8_t)*at < ' ')) return at;
        at += *in_escape;
        for (uint64_t stops = 0; !stops; at += stops ? __builtin_ctzll(stops) / 8 : 8) {
            const uint64_t word = peek_eight(at, end);
            stops = mark_below(word, ' ') | mark_below(word ^ EACH_BYTE('"'), 1) |
                    mark_below(word ^ EACH_BYTE('\\'), 1);
            *seen |= word & EACH_BYTE(0x80);
        }
        *in_escape = at < end && *at == '\\';
        if (!*in_escape) return at;
        *seen |= 1;
        at++;
    }
}

__attribute__((noinline)) static const char *unescape(gw_json_stream *stream, const char *at,
                                                      const char *end)
{
    static const char letters[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
    gw_buffer *out = &stream->unescaped;
    gw_buffer_clear(out);
    for (const char *escape; (escape = memchr(at, '\\', (size_t)(end - at)));) {
        gw_buffer_add(out, at, (size_t)(escape - at));
        const char *letter = strchr(letters, escape[1]);
        at = escape + (letter ? 2 : 0);
        const int32_t code = letter ? meanings[letter - letters] : gw_take_unicode_escape(&at, end);
        if (code < 0) return fail(stream, escape + 1, "a string has an unknown escape");
        if (gw_is_surrogate(code))
            return fail(stream, at - 1, "a \\u escape is half of a surrogate pair");
        gw_buffer_add_utf8(out, (uint32_t)code);
    }
    gw_buffer_add(out, at, (size_t)(end - at));
    stream->failure.status = gw_buffer_status(out, &stream->failure);
    return out->failed ? NULL : end;
}

static inline const char *take_string(gw_json_stream *stream, gw_json_kind kind, const char *at,
                                      const char *end)
{
    uint64_t seen = 0;
    const char *quote = find_quote(at + 1, end, &(bool){false}, &seen);
    if (quote == end) return NULL;
    if (*quote != '"') return fail(stream, quote, "a string holds a line end or control character");
    gw_text text = {at + 1, (size_t)(quote - at - 1)};
    if (seen > 1 && !gw_utf8_valid(text)) return fail(stream, quote, "a string is not UTF-8");
    if (seen & 1) {
        if (!unescape(stream, text.data, quote)) return NULL;
        text = gw_buffer_text(&stream->unescaped);
    }
    return give(stream, kind, text, quote + 1);
}

/* NULL if there is none. */
static inline const char *skip_digits(const char *at, const char *end)
{
    for (const char *start = at;; at += 8) {
        const uint64_t values = peek_eight(at, end) ^ EACH_BYTE('0');
        const uint64_t others = (values | (values + EACH_BYTE(0x80 - 10))) & EACH_BYTE(0x80);
        if (!others) continue;
        at += __builtin_ctzll(others) / 8;
        return at == start ? NULL : at;
    }
}

static inline const char *skip_number(const char *at, const char *end)
{
    at += *at == '-';
    at = at < end && *at == '0' ? at + 1 : skip_digits(at, end);
    if (at && at < end && *at == '.') at = skip_digits(at + 1, end);
    if (!at || at == end || (*at | 0x20) != 'e') return at;
    return skip_digits(at + 1 + (at + 1 < end && (at[1] == '+' || at[1] == '-')), end);
}

static inline const char *skip_word(const char *at, const char *end)
{
    while (at < end &&
           (gw_is_letter(*at) || gw_is_digit(*at) || *at == '.' || *at == '+' || *at == '-'))
        at++;
    return at;
}

static inline const char *take_word(gw_json_stream *stream, const char *at, const char *end,
                                    bool is_whole)
{
    static const char *const words[] = {
        [GW_JSON_NULL] = "null", [GW_JSON_FALSE] = "false", [GW_JSON_TRUE] = "true"};
    const char *number = skip_number(at, end), *after = skip_word(number ? number : at, end);
    if (after == end && !is_whole) return NULL;
    const gw_text text = {at, (size_t)(after - at)};
    if (number == after) return give(stream, GW_JSON_NUMBER, text, after);
    for (gw_json_kind kind = GW_JSON_NULL; kind <= GW_JSON_TRUE; kind++)
        if (gw_text_equals(text, gw_text_of(words[kind])))
            return give(stream, kind, gw_text_of(""), after);
    if (stream->allows_nonfinite && gw_text_equals(text, gw_text_of("NaN")))
        return give(stream, GW_JSON_NULL, gw_text_of(""), after);
    if (stream->allows_nonfinite && (gw_text_equals(text, gw_text_of("Infinity")) ||
                                     gw_text_equals(text, gw_text_of("-Infinity"))))
        return give(stream, GW_JSON_STRING, text, after);
    return fail(stream, at, gw_is_digit(*at) ? "a number is malformed" : "expected a value");
}

static const char *take_opener(gw_json_stream *stream, const char *at)
{
    if (stream->depth == GW_JSON_MAX_DEPTH) {
        stream->reached = at + 1;
        gw_error_set(&stream->failure, GW_ERR_INVALID, "JSON is nested more than %d deep",
                     GW_JSON_MAX_DEPTH);
        return NULL;
    }
    stream->closers[++stream->depth] = *at == '{' ? '}' : ']';
    stream->next = *at == '{' ? FIRST_KEY : FIRST_ITEM;
    return give(stream, *at == '{' ? GW_JSON_OBJECT : GW_JSON_ARRAY, gw_text_of(""), at + 1);
}

static inline const char *take_token(gw_json_stream *stream, const char *at, const char *end,
                                     bool is_whole)
{
    const expectation next = stream->next;
    const char closer = stream->closers[stream->depth], *after;
    if (*at == closer && stream->depth &&
        (next == COMMA || next == FIRST_ITEM || next == FIRST_KEY)) {
        stream->depth--;
        after = give(stream, GW_JSON_END, gw_text_of(""), at + 1);
    } else if (next >= COLON) {
        stream->next = next == COMMA && closer == '}' ? KEY : VALUE;
        if (*at == (next == COLON ? ':' : ',')) return at + 1;
        return fail(stream, at,
                    next == COLON   ? "expected ':' after a key"
                    : closer == '}' ? "expected ',' or '}'"
                                    : "expected ',' or ']'");
    } else if (next >= KEY) {
        if (*at != '"') return fail(stream, at, "expected a key in double quotes");
        if (!(after = take_string(stream, GW_JSON_KEY, at, end))) return NULL;
        const bool has_colon = after < end && *after == ':';
        stream->next = has_colon ? VALUE : COLON;
        return after + has_colon;
    } else if (*at == '{' || *at == '[') {
        return take_opener(stream, at);
    } else {
        after = *at == '"' ? take_string(stream, GW_JSON_STRING, at, end)
                           : take_word(stream, at, end, is_whole);
    }
    if (!after) return NULL;
    const bool has_comma = stream->depth && after < end && *after == ',';
    stream->next = !stream->depth                          ? VALUE
                   : !has_comma                            ? COMMA
                   : stream->closers[stream->depth] == '}' ? KEY
                                                           : VALUE;
    return after + has_comma;
}

/* Returns the start of the token that it could not take, or `end`. */
__attribute__((flatten)) static const char *take_tokens(gw_json_stream *stream, const char *at,
                                                        const char *end, bool is_whole)
{
    for (const char *after; at < end; at = after) {
        after = *at <= ' ' && gw_is_space(*at) ? at + 1 : take_token(stream, at, end, is_whole);
        if (!after) break;
    }
    return at;
}

/* Adds to the token that is held, and takes it if that ends it. Returns the place after that. */
static const char *hold(gw_json_stream *stream, const char *at, const char *end)
{
    gw_buffer *held = &stream->held;
    const bool is_string = (held->size ? (char)held->data[0] : *at) == '"';
    const char *stop =
        is_string ? find_quote(at + !held->size, end, &stream->holds_backslash, &(uint64_t){0})
                  : skip_word(at, end);
    const bool is_whole = stop < end;
    stop += is_whole && is_string;
    gw_buffer_add(held, at, (size_t)(stop - at));
    const gw_text token = gw_buffer_text(held);
    if (held->failed)
        (void)gw_fail_memory(&stream->failure);
    else if (token.size > GW_JSON_MAX_TOKEN_SIZE)
        gw_error_set(&stream->failure, GW_ERR_INVALID, "a JSON value is longer than %d MiB",
                     GW_JSON_MAX_TOKEN_SIZE >> 20);
    else if (is_whole)
        take_tokens(stream, token.data, token.data + token.size, true), held->size = 0;
    stream->reached = stop;
    return stop;
}

gw_status gw_json_stream_feed(gw_json_stream *stream, gw_text chunk, gw_error *err)
{
    if (stream->failure.status == GW_OK && chunk.size) {
        const char *at = stream->chunk = stream->reached = chunk.data, *end = at + chunk.size;
        if (stream->held.size) at = hold(stream, at, end);
        if (stream->failure.status == GW_OK) at = take_tokens(stream, at, end, false);
        if (stream->failure.status == GW_OK && at < end) hold(stream, at, end);
    }
    return stream->failure.status == GW_OK ? GW_OK : gw_error_copy(err, &stream->failure);
}

gw_status gw_json_stream_finish(gw_json_stream *stream, gw_error *err)
{
    if (stream->held.size && !stream->depth && stream->held.data[0] != '"')
        (void)gw_json_stream_feed(stream, gw_text_of(" "), NULL);
    if (stream->failure.status == GW_OK && (stream->held.size || stream->depth))
        gw_error_set(&stream->failure, GW_ERR_INVALID, "invalid JSON: the text ends too soon");
    return stream->failure.status == GW_OK ? GW_OK : gw_error_copy(err, &stream->failure);
}

size_t gw_json_stream_consumed(const gw_json_stream *stream)
{
    const uintptr_t size = (uintptr_t)stream->reached - (uintptr_t)stream->chunk;
    return stream->held.size && stream->failure.status == GW_OK ? 0 : size;
}

gw_json_stream *gw_json_stream_new(gw_json_token_fn on_token, void *ctx)
{
    gw_json_stream *stream = calloc(1, sizeof *stream);
    if (!stream) return NULL;
    stream->on_token = on_token;
    stream->ctx = ctx;
    return stream;
}

void gw_json_stream_allow_nonfinite(gw_json_stream *stream)
{
    stream->allows_nonfinite = true;
}

void gw_json_stream_free(gw_json_stream *stream)
{
    if (!stream) return;
    gw_buffer_free(&stream->held);
    gw_buffer_free(&stream->unescaped);
    free(stream);
}
