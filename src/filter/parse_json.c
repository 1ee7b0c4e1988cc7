/* CQL2 JSON. */
#include "base/json.h"
#include "filter/tree.h"
#include "geo/geojson.h"

/* A position of a geometry is three values, and is no term. */
enum { MAX_VALUES = 3 * GW_MAX_FILTER_TERMS };

typedef struct {
    gw_tree_maker *builder;
    gw_json_stream *stream;
    gw_json_builder tree;
    size_t read; /* The end of the last good lexeme. */
    size_t value_count;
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
    if (r->value_count == MAX_VALUES)
        return gw_fail(err, GW_ERR_INVALID, "a filter may have at most %d JSON values", MAX_VALUES);
    const gw_status status = gw_json_build(kind, text, &r->tree, err);
    if (status != GW_OK) return status;
    if (kind != GW_JSON_KEY && kind != GW_JSON_END) {
        r->tree.previous->at = (uint32_t)next_lexeme_place(r);
        r->value_count++;
    }
    const size_t read = gw_json_stream_consumed(r->stream);
    if (read > r->read && read <= r->builder->report.source.size) r->read = read;
    return GW_OK;
}

static gw_node *expected(reader *r, const gw_json *json, const char *wanted)
{
    return gw_report_at(&r->builder->report, json->at, "expected %s", wanted);
}

static gw_node *read_value(reader *r, const gw_json *json);

static gw_node *read_array(reader *r, const gw_json *json)
{
    if (json->kind != GW_JSON_ARRAY) return expected(r, json, "an array");
    gw_node *array = gw_node_new(r->builder, GW_NODE_ARRAY, json->at);
    for (const gw_json *item = json->first; item && array; item = item->next)
        array = gw_node_add(r->builder, array, read_value(r, item));
    return array;
}

static gw_node *read_operator(reader *r, const gw_json *object, const gw_json *op)
{
    const gw_json *args = gw_json_get(object, "args");
    if (op->kind != GW_JSON_STRING) return expected(r, op, "the name of an operator");
    if (!args || object->count != 2) return expected(r, object, "just \"op\" and \"args\"");
    return gw_node_call(r->builder, op->text, read_array(r, args), op->at);
}

static gw_node *read_geometry(reader *r, const gw_json *object)
{
    gw_value value = {.kind = GW_GEOMETRY};
    gw_error cause;
    if (gw_geometry_from_json(object, r->builder->arena, &value.geometry, &cause) != GW_OK)
        return gw_report_cause(&r->builder->report, object->at, &cause);
    return gw_node_literal(r->builder, value, object->at);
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
        return gw_node_call(builder, key, read_array(r, member), object->at);
    const bool is_property = gw_text_is(key, "property");
    if (!is_property && !gw_text_is(key, "date") && !gw_text_is(key, "timestamp"))
        return expected(r, object,
                        "\"op\", \"property\", \"date\", \"timestamp\", \"interval\", \"bbox\" or "
                        "a GeoJSON geometry");
    if (member->kind != GW_JSON_STRING) return expected(r, member, "a string");
    if (strlen(member->text.data) != member->text.size) return expected(r, member, "no NUL");
    if (is_property) return gw_node_named(builder, GW_NODE_PROPERTY, member->text, member->at);
    return gw_node_unary(builder, key.data, read_value(r, member), member->at);
}

static gw_node *read_value(reader *r, const gw_json *json)
{
    gw_value value = {0};
    switch (json->kind) {
    case GW_JSON_OBJECT: return read_object(r, json);
    case GW_JSON_ARRAY: return read_array(r, json);
    case GW_JSON_NUMBER: return gw_node_number(r->builder, json->text, json->at);
    case GW_JSON_STRING: value = (gw_value){.kind = GW_STRING, .text = json->text}; break;
    case GW_JSON_TRUE:
    case GW_JSON_FALSE: value = gw_boolean_value(json->kind == GW_JSON_TRUE); break;
    default: break;
    }
    return gw_node_literal(r->builder, value, json->at);
}

static gw_node *read_document(reader *r)
{
    gw_report *report = &r->builder->report;
    gw_error cause;
    if (gw_json_stream_feed(r->stream, report->source, &cause) != GW_OK ||
        gw_json_stream_finish(r->stream, &cause) != GW_OK)
        return gw_report_cause(report, next_lexeme_place(r), &cause);
    return read_value(r, r->tree.root);
}

gw_node *gw_parse_json(gw_tree_maker *builder)
{
    reader r = {.builder = builder, .tree = {.arena = gw_arena_new()}};
    r.stream = gw_json_stream_new(on_lexeme, &r);
    gw_node *root =
        r.stream && r.tree.arena ? read_document(&r) : gw_report_memory(&builder->report);
    gw_json_stream_free(r.stream);
    gw_arena_free(r.tree.arena);
    return root;
}
