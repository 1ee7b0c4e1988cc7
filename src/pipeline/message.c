#include "pipeline/message.h"

#include "base/text.h"
#include "feature/value_text.h"
#include "geo/geojson.h"

const gw_value *gw_message_get(const gw_message *message, gw_text name)
{
    for (size_t i = 0; i < message->count; i++)
        if (gw_text_equals(message->fields[i].name, name)) return &message->fields[i].value;
    return NULL;
}

const gw_value *gw_message_geometry(const gw_message *message)
{
    const int preferred =
        message->feature ? gw_feature_schema(message->feature)->geometry_index : -1;
    if (preferred >= 0) {
        const gw_value *value = &message->fields[preferred].value;
        return value->kind == GW_GEOMETRY ? value : NULL;
    }
    for (size_t i = 0; i < message->count; i++)
        if (message->fields[i].value.kind == GW_GEOMETRY) return &message->fields[i].value;
    for (size_t i = 0; i < message->count; i++)
        if (gw_value_is_geojson(&message->fields[i].value)) return &message->fields[i].value;
    return NULL;
}

gw_message gw_message_of_feature(const gw_feature *feature, gw_member *fields)
{
    const gw_schema *schema = gw_feature_schema(feature);
    /* The values are decoded into the front of the array, and spread out from the back. */
    gw_value *values = (gw_value *)(void *)fields;
    gw_feature_get_all(feature, values, schema->attribute_count);
    for (size_t i = schema->attribute_count; i-- > 0;) {
        memmove(&fields[i].value, &values[i], sizeof(gw_value));
        fields[i].name = gw_text_of(schema->attributes[i].name);
    }
    return (gw_message){.id = gw_text_of(gw_feature_id(feature)),
                        .fields = fields,
                        .count = schema->attribute_count,
                        .time_ms = gw_feature_time(feature),
                        .log_time_ms = gw_feature_log_time(feature),
                        .offset = -1,
                        .feature = feature,
                        .crs = &schema->crs};
}

gw_status gw_message_check_object(const gw_message *message, gw_error *err)
{
    if (message->count != 1 || !gw_text_equals(message->fields->name, gw_text_of(GW_VALUE_FIELD)))
        return GW_OK;
    return gw_fail(err, GW_ERR_INVALID, "expected a JSON object, or a path into " GW_VALUE_FIELD);
}

gw_value gw_value_of_payload(gw_text payload)
{
    if (!payload.data) return (gw_value){0};
    if (gw_utf8_valid(payload)) return (gw_value){.kind = GW_STRING, .text = payload};
    return (gw_value){.kind = GW_BYTES, .bytes = {(const uint8_t *)payload.data, payload.size}};
}

void gw_json_add_field_value(gw_buffer *buffer, const gw_value *value)
{
    if (value->kind == GW_GEOMETRY)
        gw_json_add_geometry(buffer, &value->geometry);
    else
        gw_json_add_value(buffer, value);
}

void gw_json_add_fields(gw_buffer *buffer, const gw_member *fields, size_t count)
{
    gw_buffer_add_char(buffer, '{');
    for (size_t i = 0; i < count; i++) {
        if (i) gw_buffer_add_char(buffer, ',');
        gw_json_add_string(buffer, fields[i].name);
        gw_buffer_add_char(buffer, ':');
        gw_json_add_field_value(buffer, &fields[i].value);
    }
    gw_buffer_add_char(buffer, '}');
}
