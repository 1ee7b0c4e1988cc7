#include "pipeline/fixes.h"

#include "base/arena.h"
#include "feature/convert.h"
#include "feature/feature.h"
#include "feature/packed.h"
#include "feature/schema.h"
#include "leg/segment.h"
#include "wire/update.h"

#include <stdlib.h>

gw_schema *gw_config_record_schema(gw_config config)
{
    const char *attributes = gw_config_string(gw_config_get(config, "attributes"), NULL);
    const gw_config crs = gw_config_get(config, "crs");
    gw_type_options options = {.name = "records",
                               .crs = crs.json ? crs.json->text.data : NULL,
                               .expiry_ms =
                                   gw_config_duration(gw_config_get(config, "expire"), 0, 0)};
    if (config.definition->source_type && !attributes && !options.crs && !options.expiry_ms)
        return NULL;
    GW_SCOPED(gw_buffer_free) gw_buffer spec = {0};
    gw_buffer_add_string(&spec, "*geom:Geometry");
    if (attributes) gw_buffer_printf(&spec, ",%s", attributes);
    options.spec = gw_buffer_string(&spec);
    gw_schema *schema = NULL;
    gw_error cause;
    if (gw_buffer_status(&spec, &cause) != GW_OK ||
        gw_schema_of_results(&options, &schema, &cause) != GW_OK)
        gw_config_refuse(config, &cause);
    return schema;
}

void gw_fix_maker_free(gw_fix_maker *maker)
{
    gw_arena_free(maker->arena);
    gw_buffer_free(&maker->packed);
    free(maker->values);
}

gw_status gw_fix_maker_id(gw_fix_maker *maker, const gw_message *message, const char **id,
                          gw_error *err)
{
    if (!message->id.data)
        return gw_fail(err, GW_ERR_INVALID, "the record has no key: map a field to $id");
    const gw_status status = gw_id_check(message->id, err);
    if (status != GW_OK) return status;
    if (!maker->arena && !(maker->arena = gw_arena_new())) return gw_fail_memory(err);
    gw_arena_reset(maker->arena);
    *id = gw_arena_copy(maker->arena, message->id.data, message->id.size);
    return *id ? GW_OK : gw_fail_memory(err);
}

static gw_status convert(gw_fix_maker *maker, const gw_schema *schema, const gw_message *message,
                         int index, gw_error *err)
{
    const gw_attribute *attribute = &schema->attributes[index];
    const gw_value *given = index == schema->geometry_index
                                ? gw_message_geometry(message)
                                : gw_message_get(message, gw_text_of(attribute->name));
    gw_value *value = &maker->values[index];
    *value = (gw_value){0};
    if (!given && index == schema->geometry_index && !message->feature)
        return gw_fail(err, GW_ERR_INVALID, "the record has no geometry: map a field to one");
    return given ? gw_value_fit(given, schema, index, message->crs, maker->arena, value, err)
                 : GW_OK;
}

gw_status gw_fix_make(gw_fix_maker *maker, const gw_schema *schema, const gw_message *message,
                      const char *id, gw_feature *fix, gw_error *err)
{
    const size_t count = schema->attribute_count;
    if (!GW_RESERVE(maker->values, maker->capacity, count)) return gw_fail_memory(err);
    gw_status status = GW_OK;
    for (int i = 0; status == GW_OK && i < (int)count; i++)
        status = convert(maker, schema, message, i, err);
    gw_buffer_clear(&maker->packed);
    if (status == GW_OK)
        status = gw_attributes_pack(schema, maker->values, count, &maker->packed, err);
    *fix = gw_feature_of(schema, id, maker->packed.data, gw_message_fix_time(message),
                         message->log_time_ms);
    return status;
}

bool gw_message_starts_segment(const gw_message *message)
{
    const gw_value *mark = gw_message_get(message, gw_text_of(GW_SEGMENT_MARK));
    return mark && gw_is_segment_mark(*mark);
}

int64_t gw_progress_reached(const gw_progress *progress, const int64_t *read_ms)
{
    int64_t reached_ms = progress->now_ms;
    for (int i = 0; i < progress->partition_count; i++) {
        const int64_t silent_ms =
            progress->of[i].caught_up ? gw_progress_silent_until(progress, i) : INT64_MIN;
        const int64_t until_ms = silent_ms > read_ms[i] ? silent_ms : read_ms[i];
        if (progress->of[i].assigned && until_ms < reached_ms) reached_ms = until_ms;
    }
    return reached_ms;
}
