#include "pipeline/encoder.h"

#include "base/text.h"
#include "geo/geojson.h"
#include "geo/transform.h"

gw_encoder gw_encoder_read(gw_config sink)
{
    return (gw_encoder){.as_geojson =
                            gw_config_choice(gw_config_get(sink, "format"), "json|geojson", 0)};
}

void gw_encoder_free(gw_encoder *encoder)
{
    gw_arena_free(encoder->arena);
}

static void add_member(gw_buffer *out, gw_text name, const gw_value *value)
{
    if (!out->failed && out->data[out->size - 1] != '{') gw_buffer_add_char(out, ',');
    gw_json_add_string(out, name);
    gw_buffer_add_char(out, ':');
    gw_json_add_field_value(out, value);
}

static void add_members(gw_buffer *out, const gw_message *message, const gw_value *left_out)
{
    if (message->kind != GW_MESSAGE_CHANGE) {
        const bool is_clear = message->kind == GW_MESSAGE_CLEAR;
        const gw_value event = gw_string_value(is_clear ? "clear" : "delete");
        const gw_value time = gw_time_value(message->time_ms);
        const gw_value partition = gw_integer_value(message->partition);
        add_member(out, gw_text_of("event"), &event);
        add_member(out, gw_text_of("time"), &time);
        if (is_clear) add_member(out, gw_text_of("partition"), &partition);
    }
    for (size_t i = 0; i < message->count; i++)
        if (&message->fields[i].value != left_out)
            add_member(out, message->fields[i].name, &message->fields[i].value);
}

static void add_record(gw_buffer *out, const gw_message *message)
{
    if (message->count == 1 && gw_text_equals(message->fields->name, gw_text_of(GW_VALUE_FIELD))) {
        gw_json_add_field_value(out, &message->fields->value);
        return;
    }
    /* A record that only passes through gains no field from its key. */
    const bool is_key = message->kind == GW_MESSAGE_CHANGE && message->id_is_key;
    gw_buffer_add_char(out, '{');
    if (message->id.data && !is_key && !gw_message_get(message, gw_text_of("fid")))
        add_member(out, gw_text_of("fid"), &(gw_value){.kind = GW_STRING, .text = message->id});
    add_members(out, message, NULL);
    gw_buffer_add_char(out, '}');
}

/* Readers of GeoJSON assume WGS 84. */
static gw_status reproject(gw_encoder *encoder, const gw_crs *crs, gw_geometry *geometry,
                           gw_error *err)
{
    if (!crs || strcmp(crs->name, "EPSG:4326") == 0 || strcmp(crs->name, "local") == 0)
        return GW_OK;
    const gw_status status =
        encoder->wgs84.name[0] ? GW_OK : gw_crs_parse(NULL, &encoder->wgs84, err);
    return status == GW_OK ? gw_transform_geometry(crs, &encoder->wgs84, geometry, encoder->arena,
                                                   geometry, err)
                           : status;
}

static gw_status add_feature(gw_encoder *encoder, const gw_message *message, gw_buffer *out,
                             gw_error *err)
{
    if (!encoder->arena && !(encoder->arena = gw_arena_new())) return gw_fail_memory(err);
    gw_arena_reset(encoder->arena);
    const gw_value *found = gw_message_geometry(message);
    gw_geometry geometry;
    gw_status status = found ? gw_value_as_geometry(found, encoder->arena, &geometry, err) : GW_OK;
    if (status == GW_OK && found) status = reproject(encoder, message->crs, &geometry, err);
    if (status != GW_OK) return status;
    gw_buffer_add_string(out, "{\"type\":\"Feature\"");
    gw_json_open_feature(out, message->id, found ? &geometry : NULL);
    add_members(out, message, found);
    gw_buffer_add_string(out, "}}");
    return GW_OK;
}

gw_status gw_encode_message(gw_encoder *encoder, const gw_message *message, gw_buffer *out,
                            gw_error *err)
{
    gw_status status = gw_message_check_delete(message, err);
    if (status != GW_OK) return status;
    if (message->kind == GW_MESSAGE_TEXT)
        gw_buffer_add(out, message->payload.data, message->payload.size);
    else if (encoder->as_geojson)
        status = add_feature(encoder, message, out, err);
    else
        add_record(out, message);
    return status == GW_OK ? gw_buffer_status(out, err) : status;
}
