/* Finds the records in JSON text, one in memory at a time: values that follow one another, the
 * items of an outer array or an envelope, or the features of a collection. */
#include "format/parser.h"

#include "base/text.h"
#include "format/json_envelope.h"
#include "format/json_rows.h"

#include <stdlib.h>

/* Room for the million vertices of the largest feature. */
enum { MAX_ROW_VALUES = 4000000 };

/* An envelope that has this many is not held until it ends. */
enum { LARGE_ENVELOPE_VALUES = 250000 };

typedef struct {
    gw_json_builder tree;
    uint64_t line;
    size_t size, values;
    bool is_tried; /* As an envelope, before its end. */
} record;

typedef struct {
    gw_file_parser parser;
    gw_json_rows rows;
    gw_json_stream *stream;
    record outer, item;
    size_t depth;
    size_t item_depth; /* Where items are taken out of the outer value. 0: they are not. */
    bool has_items;    /* Some have been. */
    bool by_lines;     /* A record has fitted one line, so that each should. */
    bool separated;    /* Record separators are in use. */
    bool stopped;      /* The failure is not one of syntax. */
    uint64_t line;
    gw_buffer source; /* The current line, while it may yet be passed on as a fault. */
    bool in_line;     /* Its separators are over. */
    gw_error fault;   /* Of the current line. */
} json_reader;

static void start_record(record *next, uint64_t line)
{
    gw_arena *arena = next->tree.arena;
    gw_arena_reset(arena);
    *next = (record){.tree.arena = arena, .line = line};
}

static gw_status build(record *into, gw_json_kind kind, gw_text text, gw_error *err)
{
    into->size += text.size;
    into->values += kind < GW_JSON_KEY;
    if (into->values > MAX_ROW_VALUES)
        return gw_fail_line(into->line, err, "the row has more than %d values", MAX_ROW_VALUES);
    if (into->size > GW_MAX_ROW_SIZE) return gw_fail_row_size(into->line, err);
    return gw_json_build(kind, text, &into->tree, err);
}

static gw_status open_envelope(json_reader *json, const gw_json *array, gw_error *err)
{
    const uint64_t line = json->outer.line;
    json->rows.envelope = json->outer.tree.root;
    gw_status status = gw_json_has_type(array->parent, "FeatureCollection")
                           ? gw_json_rows_read_crs(&json->rows, array->parent, err)
                           : GW_OK;
    gw_at_line(status, line, err);
    for (const gw_json *item = array->first; item && status == GW_OK; item = item->next)
        status = gw_json_rows_add(&json->rows, item, line + item->at, err);
    return status;
}

/* After an item of an array: if that holds the rows, takes the rest of them one at a time. */
static gw_status try_large_envelope(json_reader *json, gw_error *err)
{
    record *outer = &json->outer;
    const gw_json *array = outer->tree.open;
    if (outer->values < LARGE_ENVELOPE_VALUES || outer->is_tried || array->kind != GW_JSON_ARRAY)
        return GW_OK;
    for (const gw_json *above = array->parent; above; above = above->parent)
        if (above->kind != GW_JSON_OBJECT) return GW_OK;
    outer->is_tried = true;
    if (gw_json_wrapped_rows(outer->tree.root, &json->rows.options) != array) return GW_OK;
    json->item_depth = json->depth;
    json->has_items = true;
    return open_envelope(json, array, err);
}

/* `type` may come after `features`, too late to wait for. */
static bool starts_features(const json_reader *json, gw_json_kind first)
{
    const gw_json *root = json->outer.tree.root, *open = json->outer.tree.open;
    if (json->depth != 2 || first == GW_JSON_END || open->kind != GW_JSON_ARRAY || open->count ||
        !gw_text_equals(open->key, gw_text_of("features")))
        return false;
    if (gw_json_get(root, "type")) return gw_json_has_type(root, "FeatureCollection");
    return first == GW_JSON_OBJECT && !json->by_lines;
}

static gw_status end_outer(json_reader *json, gw_error *err)
{
    const record *outer = &json->outer;
    const gw_json *root = outer->tree.root;
    const bool had_items = json->has_items;
    json->has_items = false;
    if (!root || (root->kind == GW_JSON_ARRAY && !json->by_lines)) return GW_OK;
    if (json->rows.envelope)
        return gw_json_wrapped_rows(root, &json->rows.options)
                   ? GW_OK
                   : gw_fail_line(outer->line, err,
                                  "the object has more positions after its array of rows: take "
                                  "the rows out of it, as jq can");
    if (had_items) return gw_json_rows_add_collection(&json->rows, root, outer->line, err);
    json->by_lines |= outer->line == json->line && root->kind == GW_JSON_OBJECT &&
                      !json->separated && !gw_json_get(root, "features");
    const gw_json *array =
        gw_json_get(root, "features") ? NULL : gw_json_wrapped_rows(root, &json->rows.options);
    return array ? open_envelope(json, array, err)
                 : gw_json_rows_add(&json->rows, root, outer->line, err);
}

static gw_status take_token(json_reader *json, gw_json_kind kind, gw_text text, gw_error *err)
{
    gw_status status = GW_OK;
    if (json->depth == 0) start_record(&json->outer, json->line), json->rows.envelope = NULL;
    if (!json->item_depth && starts_features(json, kind)) {
        json->item_depth = 2;
        status = gw_json_rows_read_crs(&json->rows, json->outer.tree.root, err);
        if (status != GW_OK) return gw_at_line(status, json->line, err);
    }
    if (json->depth == json->item_depth && kind == GW_JSON_END) json->item_depth = 0;
    const bool in_item = json->item_depth != 0;
    if (in_item && json->depth == json->item_depth) start_record(&json->item, json->line);
    if (json->depth == 0 && kind == GW_JSON_ARRAY && !json->by_lines) json->item_depth = 1;
    json->has_items |= in_item;

    status = build(in_item ? &json->item : &json->outer, kind, text, err);
    if (kind == GW_JSON_ARRAY || kind == GW_JSON_OBJECT) json->depth++;
    if (kind == GW_JSON_END) json->depth--;
    gw_json *open = json->outer.tree.open;
    if (status == GW_OK && !in_item && open) {
        if (kind == GW_JSON_OBJECT) open->at = (uint32_t)(json->line - json->outer.line);
        return kind == GW_JSON_END ? try_large_envelope(json, err) : GW_OK;
    }
    if (status != GW_OK || json->depth != (in_item ? json->item_depth : 0)) return status;
    if (!in_item) return end_outer(json, err);
    const record *item = &json->item;
    return json->item_depth == 1 || json->rows.envelope
               ? gw_json_rows_add(&json->rows, item->tree.root, item->line, err)
               : gw_json_rows_add_feature(&json->rows, item->tree.root, item->line, err);
}

static gw_status on_token(gw_json_kind kind, gw_text text, void *ctx, gw_error *err)
{
    json_reader *json = ctx;
    const gw_status status = take_token(json, kind, text, err);
    json->stopped = status != GW_OK;
    return status;
}

static bool open_stream(json_reader *json)
{
    json->stream = gw_json_stream_new(on_token, json);
    if (json->stream) gw_json_stream_allow_nonfinite(json->stream);
    return json->stream;
}

/* A fault of syntax costs one line if that line holds all of the record. Otherwise there is no
 * telling where the next record starts. */
static gw_status check(json_reader *json, gw_status status, gw_error *err)
{
    if (status == GW_OK) return GW_OK;
    if (json->stopped || status != GW_ERR_INVALID) return gw_error_copy(err, &json->fault);
    if (!json->has_items && (json->depth == 0 || json->outer.line == json->line)) return GW_OK;
    return gw_at_line(gw_error_copy(err, &json->fault), json->line, err);
}

static gw_status end_line(json_reader *json, bool ends_record, gw_error *err)
{
    gw_status status = GW_OK;
    if (json->fault.status == GW_OK)
        status = check(json,
                       ends_record && !json->has_items
                           ? gw_json_stream_finish(json->stream, &json->fault)
                           : gw_json_stream_feed(json->stream, gw_text_of("\n"), &json->fault),
                       err);
    if (status == GW_OK && json->fault.status != GW_OK) {
        const char *cause = strstr(json->fault.message, ": ");
        gw_row row = {.line = json->line,
                      .fault = "invalid JSON",
                      .detail = cause ? cause + 2 : json->fault.message,
                      .source = gw_text_trim(gw_buffer_text(&json->source))};
        status = json->rows.options.on_row(&row, json->rows.options.ctx, err);
        gw_json_stream_free(json->stream);
        if (!open_stream(json)) return gw_fail_memory(err);
        json->fault.status = GW_OK;
        json->depth = json->item_depth = 0;
    }
    json->line++;
    json->in_line = false;
    gw_buffer_clear(&json->source);
    return status;
}

static gw_status feed_line(json_reader *json, gw_text text, gw_error *err)
{
    while (!json->in_line && json->depth == 0 && text.data[0] == GW_RECORD_SEPARATOR) {
        json->separated = true;
        text = (gw_text){text.data + 1, text.size - 1};
        if (text.size == 0) return GW_OK;
    }
    json->in_line = true;
    if (!json->has_items) {
        if (json->source.size + text.size > GW_MAX_ROW_SIZE)
            return gw_fail_row_size(json->line, err);
        gw_buffer_add(&json->source, text.data, text.size);
    }
    if (json->source.failed) return gw_fail_memory(err);
    if (json->fault.status != GW_OK) return GW_OK;
    return check(json, gw_json_stream_feed(json->stream, text, &json->fault), err);
}

static gw_status feed_json(gw_file_parser *parser, gw_text chunk, bool is_last, gw_error *err)
{
    json_reader *json = (json_reader *)parser;
    gw_status status = GW_OK;
    while (chunk.size && status == GW_OK) {
        const char *end = memchr(chunk.data, '\n', chunk.size);
        const gw_text line = {chunk.data, end ? (size_t)(end - chunk.data) : chunk.size};
        if (line.size) status = feed_line(json, line, err);
        if (!end || status != GW_OK) break;
        status = end_line(json, json->by_lines, err);
        chunk = (gw_text){end + 1, chunk.size - line.size - 1};
    }
    if (status != GW_OK || !is_last) return status;
    status = end_line(json, json->by_lines, err);
    if (status != GW_OK) return status;
    return gw_at_line(gw_json_stream_finish(json->stream, err), json->line - 1, err);
}

static void close_json(gw_file_parser *parser)
{
    json_reader *json = (json_reader *)parser;
    free(json->rows.cells);
    gw_buffer_free(&json->rows.path);
    gw_json_stream_free(json->stream);
    gw_arena_free(json->outer.tree.arena);
    gw_arena_free(json->item.tree.arena);
    gw_buffer_free(&json->source);
    free(json);
}

gw_file_parser *gw_json_open(const gw_reader_options *options)
{
    json_reader *json = calloc(1, sizeof *json);
    if (!json) return NULL;
    json->parser = (gw_file_parser){feed_json, close_json};
    json->rows.options = *options;
    json->line = 1;
    json->outer.tree.arena = gw_arena_new();
    json->item.tree.arena = gw_arena_new();
    if (open_stream(json) && json->outer.tree.arena && json->item.tree.arena) return &json->parser;
    close_json(&json->parser);
    return NULL;
}
