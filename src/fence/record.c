#include "fence/record.h"

#include "base/buffer.h"
#include "base/text.h"
#include "feature/schema.h"

#include <math.h>
#include <stdlib.h>

#define NAME_AT(names, index) ((size_t)(index) < GW_COUNT_OF(names) ? (names)[index] : "")

const char *gw_fence_kind_name(gw_fence_kind kind)
{
    static const char *const names[] = {"enter", "exit", "cross", "dwell", "silence"};
    return NAME_AT(names, kind);
}

const char *gw_fence_reason_name(gw_fence_reason reason)
{
    static const char *const names[] = {"moved",         "started", "filtered", "deleted",
                                        "cleared",       "expired", "lost",     "fence-edited",
                                        "fence-removed", "silent"};
    return NAME_AT(names, reason);
}

const char *gw_fence_direction_name(gw_fence_direction direction)
{
    static const char *const names[] = {"both", "left-to-right", "right-to-left"};
    return NAME_AT(names, direction);
}

static gw_status make_schema(gw_fence_layout *layout, const gw_schema *features, const char *spec,
                             gw_error *err)
{
    const gw_type_options options = {.name = "events",
                                     .spec = spec,
                                     .time_attribute = "time",
                                     .crs = features->crs.name,
                                     .of_events = true};
    gw_schema_free(layout->schema);
    layout->schema = NULL;
    return gw_schema_of_results(&options, &layout->schema, err);
}

static gw_status add_carried(gw_fence_layout *layout, const gw_schema *features, gw_text given,
                             gw_buffer *spec, gw_error *err)
{
    char name[GW_MAX_NAME_SIZE + 2];
    snprintf(name, sizeof name, "%.*s", (int)given.size, given.data);
    int *index = &layout->carried[layout->carried_count++];
    const gw_status status = gw_schema_find(features, name, index, err);
    if (status != GW_OK) return status;
    gw_buffer_printf(spec, ",%s:%s", gw_schema_unused_name(layout->schema, name, false).text,
                     features->attributes[*index].type_name);
    return gw_buffer_status(spec, err);
}

gw_status gw_fence_layout_init(gw_fence_layout *layout, const gw_schema *features,
                               const char *carry, gw_error *err)
{
    static const char own[] = GW_FENCE_LEAST_SPEC ",duration:Double";
    const size_t most = carry ? strlen(carry) + 1 : 1;
    *layout =
        (gw_fence_layout){.carried = calloc(most, sizeof *layout->carried),
                          .values = calloc(GW_FENCE_FIRST_CARRIED + most, sizeof *layout->values)};
    if (!layout->carried || !layout->values) return gw_fail_memory(err);
    gw_status status = make_schema(layout, features, own, err);
    if (status != GW_OK || !carry) return status;
    GW_SCOPED(gw_buffer_free) gw_buffer spec = {0};
    gw_buffer_add_string(&spec, own);
    for (bool more = true; status == GW_OK && more;) {
        const size_t size = strcspn(carry, ",");
        status = add_carried(layout, features, gw_text_trim((gw_text){carry, size}), &spec, err);
        more = carry[size] != '\0';
        carry += size + 1;
    }
    const char *text = gw_buffer_string(&spec);
    if (status == GW_OK) status = gw_buffer_status(&spec, err);
    if (status == GW_OK) status = make_schema(layout, features, text, err);
    if (status == GW_ERR_INVALID) gw_error_prefix(err, "carry");
    return status;
}

void gw_fence_layout_free(gw_fence_layout *layout)
{
    gw_schema_free(layout->schema);
    free(layout->carried);
    free(layout->values);
}

const gw_value *gw_fence_event_values(gw_fence_layout *layout, const gw_fence_event *event)
{
    gw_value *values = layout->values;
    const gw_value null = {0};
    *values++ = gw_string_value(gw_fence_kind_name(event->kind));
    *values++ = gw_string_value(event->feature);
    *values++ = event->fence ? gw_string_value(event->fence) : null;
    *values++ = gw_time_value(event->time_ms);
    *values++ =
        event->kind <= GW_FENCE_EXIT ? gw_string_value(gw_fence_reason_name(event->reason)) : null;
    *values++ =
        event->direction ? gw_string_value(gw_fence_direction_name(event->direction)) : null;
    *values++ = event->kind == GW_FENCE_CROSS ? gw_time_value(event->exit_ms) : null;
    *values++ = gw_time_value(event->detected_ms);
    *values++ = event->fence_name ? gw_string_value(event->fence_name) : null;
    *values++ =
        isnan(event->position.x) ? null : gw_point_value(event->position.x, event->position.y);
    *values++ = event->duration_ms < 0 ? null : gw_real_value((double)event->duration_ms / 1000);
    for (size_t i = 0; i < layout->carried_count; i++)
        *values++ = event->carried[i];
    return layout->values;
}
