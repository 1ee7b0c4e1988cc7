/* CQL2 JSON. */
#include "base/json.h"
#include "filter/tree.h"
#include "geo/geojson.h"

#include <stdlib.h>

/* A position of a geometry is three values, and is no term. */
enum { MAX_VALUES = 3 * GW_MAX_FILTER_TERMS };

/* A JSON tree does not say where its values were, so that is noted as they arrive. */
typedef struct {
    uintptr_t value;
    size_t at;
} place;

typedef struct {
    gw_tree_maker *builder;
    gw_json_stream *stream;
    gw_json_builder tree;
    size_t read; /* The end of the last good lexeme. */
    place *places;
    size_t place_count, place_capacity;
} reader;

static size_t next_lexeme_place(const reader *r)
{
    return r->read + strspn(r->builder->report.source.data + r->read, " \t\r\n,:");
}

static gw_status on_lexeme(gw_json_kind kind, gw_text text, void *ctx, gw_error *err)
{
    reader *r = ctx;
    if (r->tree.root && !r->tree.open)
        return gw_fail(err, GW_ERR_INVALID, "expected the end of the filter");
    if (r->place_count == MAX_VALUES)
        return gw_fail(err, GW_ERR_INVALID, "a filter may have at most %d JSON values", MAX_VALUES);
    const gw_status status = gw_json_build(kind, text, &r->tree, err);
    if (status != GW_OK) return status;
    if (kind != GW_JSON_KEY && kind != GW_JSON_END) {
        if (!GW_RESERVE(r->places, r->place_capacity, r->place_count + 1))
            return gw_fail_memory(err);
        const bool opens = kind == GW_JSON_ARRAY || kind == GW_JSON_OBJECT;
        r->places[r->place_count++] =
            (place){(uintptr_t)(opens ? r->tree.open : r->tree.previous), next_lexeme_place(r)};
    }
    const size_t read = gw_json_stream_consumed(r->stream);
    if (read > r->read && read <= r->builder->report.source.size) r->read = read;
    return GW_OK;
}

static int compare_places(const void *left, const void *right)
{
    const uintptr_t a = ((const place *)left)->value, b = ((const place *)right)->value;
    return (a > b) - (a < b);
}

static size_t place_of(const reader *r, const gw_json *json)
{
    const place key = {.value = (uintptr_t)json};
    const place *found = bsearch(&key, r->places, r->place_count, sizeof key, compare_places);
    return found ? found->at : 0;
}

static gw_node *expected(reader *r, const gw_json *json, const char *wanted)
{
    return gw_report_at(&r->builder->report, place_of(r, json), "expected %s", wanted);
}

static gw_node *read_value(reader *r, const gw_json *json);

static gw_node *read_array(reader *r, const gw_json *json)
{
    if (json->kind != GW_JSON_ARRAY) return expected(r, json, "an array");
    gw_node *array = gw_node_new(r->builder, GW_NODE_ARRAY, place_of(r, json));
    for (const gw_json *item = json->first; item && array; item = item->next)
        array = gw_node_add(r->builder, array, read_value(r, item));
    return array;
}

static gw_node *read_operator(reader *r, const gw_json *object, const gw_json *op)
{
    const gw_json *args = gw_json_get(object, "args");
    if (op->kind != GW_JSON_STRING) return expected(r, op, "the name of an operator");
    if (!args || object->count != 2) return expected(r, object, "just \"op\" and \"args\"");
    return gw_node_call(r->builder, op->text, read_array(r, args), place_of(r, op));
}

static gw_node *read_geometry(reader *r, const gw_json *object)
{
    const size_t at = place_of(r, object);
    gw_value value = {.kind = GW_GEOMETRY};
    gw_error cause;
    if (gw_geometry_from_json(object, r->builder->arena, &value.geometry, &cause) != GW_OK)
        return gw_report_cause(&r->builder->report, at, &cause);
    return gw_node_literal(r->builder, value, at);
}

static gw_node *read_object(reader *r, const gw_json *object)
{
    const gw_json *op = gw_json_get(object, "op");
    if (op) return read_operator(r, object, op);
    if (gw_json_get(object, "type")) return read_geometry(r, object);

    gw_tree_maker *builder = r->builder;
    const gw_json *member = object->first;
    const gw_text key = object->count == 1 ? member->key : gw_text_of("");
    if (gw_text_is(key, "bbox") || gw_text_is(key, "interval"))
        return gw_node_call(builder, key, read_array(r, member), place_of(r, object));
    const bool is_property = gw_text_is(key, "property");
    if (!is_property && !gw_text_is(key, "date") && !gw_text_is(key, "timestamp"))
        return expected(r, object,
                        "\"op\", \"property\", \"date\", \"timestamp\", \"interval\", \"bbox\" or "
                        "a GeoJSON geometry");
    if (member->kind != GW_JSON_STRING) return expected(r, member, "a string");
    if (strlen(member->text.data) != member->text.size) return expected(r, member, "no NUL");
    const size_t at = place_of(r, member);
    if (is_property) return gw_node_named(builder, GW_NODE_PROPERTY, member->text, at);
    gw_node *list = gw_node_new(builder, GW_NODE_ARRAY, at);
    return gw_node_call(builder, key, gw_node_add(builder, list, read_value(r, member)), at);
}

static gw_node *read_value(reader *r, const gw_json *json)
{
    gw_value value = {0};
    switch (json->kind) {
    case GW_JSON_OBJECT: return read_object(r, json);
    case GW_JSON_ARRAY: return read_array(r, json);
    case GW_JSON_NUMBER: return gw_node_number(r->builder, json->text, place_of(r, json));
    case GW_JSON_STRING: value = (gw_value){.kind = GW_STRING, .text = json->text}; break;
    case GW_JSON_TRUE:
    case GW_JSON_FALSE: value = gw_boolean_value(json->kind == GW_JSON_TRUE); break;
    default: break;
    }
    return gw_node_literal(r->builder, value, place_of(r, json));
}

static gw_node *read_document(reader *r)
{
    gw_report *report = &r->builder->report;
    gw_error cause;
    if (gw_json_stream_feed(r->stream, report->source, &cause) != GW_OK ||
        gw_json_stream_finish(r->stream, &cause) != GW_OK)
        return gw_report_cause(report, next_lexeme_place(r), &cause);
    qsort(r->places, r->place_count, sizeof *r->places, compare_places);
    return read_value(r, r->tree.root);
}

gw_node *gw_parse_json(gw_tree_maker *builder)
{
    reader r = {.builder = builder, .tree = {.arena = gw_arena_new()}};
    r.stream = gw_json_stream_new(on_lexeme, &r);
    gw_node *root =
        r.stream && r.tree.arena ? read_document(&r) : gw_report_memory(&builder->report);
    free(r.places);
    gw_json_stream_free(r.stream);
    gw_arena_free(r.tree.arena);
    return root;
}
