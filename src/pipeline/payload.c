#include "pipeline/payload.h"

#include "base/arena.h"
#include "base/text.h"
#include "format/json_rows.h"
#include "pipeline/engine.h"

#include <stdlib.h>

void gw_config_crs(gw_config config, gw_crs *crs)
{
    gw_error cause;
    if (config.json && gw_crs_parse(config.json->text.data, crs, &cause) != GW_OK)
        gw_config_refuse(config, &cause);
}

void gw_payloads_read(gw_config source, gw_payloads *payloads)
{
    payloads->format = gw_config_choice(gw_config_get(source, "format"),
                                        payloads->takes_rows ? "json|geojson|text|bytes|rows"
                                                             : "json|geojson|text|bytes",
                                        GW_PAYLOAD_JSON);
    const gw_config size = gw_config_get(source, "max_size");
    payloads->max_size = (size_t)gw_config_size(size, GW_MAX_ROW_SIZE);
    if (payloads->max_size > GW_MAX_ROW_SIZE)
        gw_config_fail(size, "the limit is %d MiB", GW_MAX_ROW_SIZE >> 20);
    gw_config_crs(gw_config_get(source, "crs"), &payloads->crs);
}

void gw_payloads_free(gw_payloads *payloads)
{
    gw_json_values_free(&payloads->values);
    gw_json_values_free(&payloads->keys);
    free(payloads->fields);
}

static void read_key(gw_payloads *payloads, gw_message *message)
{
    const gw_text key = message->key;
    if (key.size == 0 || !gw_utf8_valid(key)) return;
    message->id = key;
    message->id_is_key = true;
    const bool looks_like_json = key.data[0] == '{' || key.data[0] == '[' || key.data[0] == '"';
    if (!looks_like_json || gw_json_read_value(&payloads->keys, key, &payloads->key, NULL) != GW_OK)
        return;
    if (payloads->key.kind == GW_STRING)
        message->id = payloads->key.text;
    else
        message->key_value = &payloads->key;
}

/* A property named `geometry` gets more `_` before it than any other of that name has. */
static bool free_geometry_name(gw_member *fields, size_t count, gw_arena *arena)
{
    const gw_text word = gw_text_of("geometry");
    gw_member *taken = NULL;
    size_t longest = 0;
    for (gw_member *field = fields; field < fields + count; field++) {
        gw_text rest = field->name;
        while (rest.size && rest.data[0] == '_')
            rest = (gw_text){rest.data + 1, rest.size - 1};
        if (!gw_text_equals(rest, word)) continue;
        if (field->name.size == word.size) taken = field;
        if (field->name.size > longest) longest = field->name.size;
    }
    if (!taken) return true;
    char *name = gw_arena_alloc(arena, longest + 2);
    if (!name) return false;
    memset(name, '_', longest + 1 - word.size);
    memcpy(name + longest + 1 - word.size, word.data, word.size);
    taken->name = (gw_text){name, longest + 1};
    return true;
}

/* Few Features state one, so only those are read again as a tree. */
static gw_status take_stated_crs(gw_payloads *payloads, gw_message *message, gw_error *err)
{
    const gw_value *member = gw_message_get(message, gw_text_of("crs"));
    if (!member || !member->kind || payloads->crs.name[0]) return GW_OK;
    gw_json *tree;
    message->crs = &payloads->stated;
    const gw_status status =
        gw_json_parse(gw_without_bom(message->payload), payloads->values.arena, &tree, err);
    return status == GW_OK ? gw_geojson_crs(tree, &payloads->stated, err) : status;
}

/* The properties become the fields, with `geometry` after them. */
static gw_status flatten_feature(gw_payloads *payloads, gw_message *message, gw_error *err)
{
    const gw_value *geometry = gw_message_get(message, gw_text_of("geometry"));
    const gw_value *properties = gw_message_get(message, gw_text_of("properties"));
    const gw_value *id = gw_message_get(message, gw_text_of("id"));
    if (!geometry) return gw_fail(err, GW_ERR_INVALID, "expected a GeoJSON Feature");
    /* PHP and Lua write an empty object as an empty array. */
    gw_items items = properties && properties->kind >= GW_LIST ? properties->items : (gw_items){0};
    if (properties && properties->kind && properties->kind != GW_MAP &&
        (properties->kind != GW_LIST || items.count))
        return gw_fail(err, GW_ERR_INVALID, "a Feature needs 'properties': an object, or null");
    gw_status status = take_stated_crs(payloads, message, err);
    if (status != GW_OK) return status;
    if (!GW_RESERVE(payloads->fields, payloads->capacity, items.count / 2 + 1))
        return gw_fail_memory(err);
    gw_member *field = payloads->fields;
    for (gw_value name; gw_items_next(&items, &name) && gw_items_next(&items, &field->value);)
        field++->name = name.text;
    *field = (gw_member){gw_text_of("geometry"), *geometry};
    message->fields = payloads->fields;
    message->count = (size_t)(field - payloads->fields) + 1;
    gw_arena *arena = payloads->values.arena;
    if (!free_geometry_name(payloads->fields, message->count - 1, arena))
        return gw_fail_memory(err);
    status = gw_value_cast(&field->value, GW_GEOMETRY, arena, err);
    if (status != GW_OK || !id || id->kind == GW_NULL) return status;
    message->id_is_key = false;
    return gw_value_as_id(id, arena, &message->id, err);
}

/* The parser's own words help only with what was meant to be JSON. */
static gw_status explain_not_json(gw_text payload, gw_error *err)
{
    enum { REGISTRY_HEADER_SIZE = 5 };
    const gw_text text = gw_text_trim(gw_without_bom(payload));
    if (text.size == 0 || text.data[0] == '{' || text.data[0] == '[' || text.data[0] == '"')
        return err->status;
    if (payload.size > REGISTRY_HEADER_SIZE && payload.data[0] == 0)
        return gw_fail(err, GW_ERR_INVALID,
                       "not JSON, but perhaps a schema registry's format: decode it in a script, "
                       "with \"format\": \"bytes\"");
    return gw_fail(err, GW_ERR_INVALID, "not JSON: to read it in a script, set \"format\": \"%s\"",
                   gw_utf8_valid(payload) ? "text" : "bytes");
}

gw_status gw_payloads_check_size(const gw_payloads *payloads, const gw_message *message,
                                 gw_error *err)
{
    if (message->payload.size <= payloads->max_size) return GW_OK;
    return gw_fail(err, GW_ERR_INVALID, "the payload has %zu bytes, and max_size is %zu",
                   message->payload.size, payloads->max_size);
}

gw_status gw_payloads_decode(gw_payloads *payloads, gw_message *message, gw_error *err)
{
    if (gw_payloads_check_size(payloads, message, err) != GW_OK) return GW_ERR_INVALID;
    const gw_text payload = message->payload;
    read_key(payloads, message);
    if (payloads->crs.name[0]) message->crs = &payloads->crs;
    if (!payload.data) {
        message->kind = GW_MESSAGE_DELETE;
        return message->id.data ? GW_OK : gw_fail(err, GW_ERR_INVALID, "there is no key or value");
    }
    if (payloads->format <= GW_PAYLOAD_GEOJSON) {
        const gw_status status =
            gw_json_read_record(&payloads->values, gw_without_bom(payload), message, err);
        if (status == GW_ERR_INVALID) return explain_not_json(payload, err);
        return status == GW_OK && payloads->format == GW_PAYLOAD_GEOJSON
                   ? flatten_feature(payloads, message, err)
                   : status;
    }
    const gw_value bytes = {.kind = GW_BYTES,
                            .bytes = {(const uint8_t *)payload.data, payload.size}};
    const bool is_text = payloads->format == GW_PAYLOAD_TEXT;
    payloads->whole =
        (gw_member){gw_text_of(GW_VALUE_FIELD), is_text ? gw_value_of_payload(payload) : bytes};
    message->fields = &payloads->whole;
    message->count = 1;
    if (!is_text || payloads->whole.value.kind == GW_STRING) return GW_OK;
    return gw_fail(err, GW_ERR_INVALID, "the payload is not UTF-8 text");
}

gw_status gw_payloads_pass_on(gw_pipeline *pipeline, const gw_message *message, gw_status decoded,
                              gw_error *err)
{
    if (decoded == GW_OK) return gw_pipeline_take(pipeline, message, err);
    pipeline->info.read++;
    return gw_pipeline_settle(pipeline, NULL, message, decoded, err);
}
