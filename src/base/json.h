/* JSON, read as a stream of tokens or as a tree, and written piece by piece. */
#ifndef GW_BASE_JSON_H
#define GW_BASE_JSON_H

#include "base/buffer.h"

enum { GW_JSON_MAX_DEPTH = 256, GW_JSON_MAX_TOKEN_SIZE = 32 << 20 };

typedef enum {
    GW_JSON_NULL,
    GW_JSON_FALSE,
    GW_JSON_TRUE,
    GW_JSON_NUMBER,
    GW_JSON_STRING,
    GW_JSON_ARRAY,
    GW_JSON_OBJECT,
    GW_JSON_KEY, /* Tokens only, from here on. */
    GW_JSON_END  /* Of an array or object. */
} gw_json_kind;

/* `text` is a key, a string (valid UTF-8) or a number as written, and is lent for the call.
 * A failure stops the stream and is passed on. */
typedef gw_status (*gw_json_token_fn)(gw_json_kind kind, gw_text text, void *ctx, gw_error *err);

/* Reads any number of documents, one after another, from chunks cut anywhere. */
typedef struct gw_json_stream gw_json_stream;

/* NULL if memory has run out. */
gw_json_stream *gw_json_stream_new(gw_json_token_fn on_token, void *ctx);
/* From now on it takes what Python writes: `NaN` as null, and `Infinity` as a string. */
void gw_json_stream_allow_nonfinite(gw_json_stream *stream);
gw_status gw_json_stream_feed(gw_json_stream *stream, gw_text chunk, gw_error *err);
gw_status gw_json_stream_finish(gw_json_stream *stream, gw_error *err);
void gw_json_stream_free(gw_json_stream *stream);

/* How much of the current chunk is read: up to the current token, or to the error. */
size_t gw_json_stream_consumed(const gw_json_stream *stream);

typedef struct gw_json {
    gw_json_kind kind;
    uint32_t at;  /* For a reader that notes where each value was. */
    gw_text key;  /* If it is a member of an object. A NUL follows `key` and `text`. */
    gw_text text; /* Of a string, or a number as written. */
    size_t count; /* Of an array's or object's children. */
    struct gw_json *first, *next, *parent;
} gw_json;

/* Builds a tree from tokens. Start with {.arena = arena}; it is whole when `open` is NULL again. */
typedef struct {
    gw_arena *arena;
    gw_json *root, *open, *previous;
    gw_text key;
} gw_json_builder;

/* A gw_json_token_fn whose context is a gw_json_builder. */
gw_status gw_json_build(gw_json_kind kind, gw_text text, void *builder, gw_error *err);

/* Reads exactly one document. An error names the line and column. */
gw_status gw_json_parse(gw_text text, gw_arena *arena, gw_json **root, gw_error *err);

/* The same for a file that a person wrote, which may have a BOM and trailing commas. */
gw_status gw_json_parse_lenient(gw_text text, gw_arena *arena, gw_json **root, gw_error *err);

static inline gw_text gw_without_bom(gw_text text)
{
    const bool has_bom = text.size >= 3 && memcmp(text.data, "\xef\xbb\xbf", 3) == 0;
    return has_bom ? (gw_text){text.data + 3, text.size - 3} : text;
}

/* NULL if `object` is NULL, is no object or has no such member. */
const gw_json *gw_json_get(const gw_json *object, const char *key);

/* With quotes and escapes. */
void gw_json_add_string(gw_buffer *buffer, gw_text text);
void gw_json_add(gw_buffer *buffer, const gw_json *json);

/* Appends `before` as it is, such as `,"name":`, and then the string. */
void gw_json_add_after(gw_buffer *buffer, const char *before, const char *string);

#endif
