#include "fence/record.h"

#include "base/buffer.h"

#include <math.h>

#define NAME_AT(names, index) ((size_t)(index) < GW_COUNT_OF(names) ? (names)[index] : "")

const char *gw_fence_kind_name(gw_fence_kind kind)
{
    static const char *const names[] = {"enter", "exit", "cross", "dwell"};
    return NAME_AT(names, kind);
}

const char *gw_fence_reason_name(gw_fence_reason reason)
{
    static const char *const names[] = {"moved",   "started",      "filtered",
                                        "deleted", "cleared",      "expired",
                                        "lost",    "fence-edited", "fence-removed"};
    return NAME_AT(names, reason);
}

const char *gw_fence_direction_name(gw_fence_direction direction)
{
    static const char *const names[] = {"both", "left-to-right", "right-to-left"};
    return NAME_AT(names, direction);
}

gw_type_options gw_fence_event_type(const char *name, const gw_schema *features)
{
    return (gw_type_options){
        .name = name,
        .spec = "event:String,feature:String,fence:String,time:Date,reason:String,direction:String,"
                "exit_time:Date,detected:Date,fence_name:String,*geom:Point",
        .time_attribute = "time",
        .crs = features->crs.name,
        .of_events = true};
}

void gw_fence_event_values(const gw_fence_event *event, gw_value values[GW_FENCE_EVENT_ATTRIBUTES])
{
    const gw_value null = {0};
    *values++ = gw_string_value(gw_fence_kind_name(event->kind));
    *values++ = gw_string_value(event->feature);
    *values++ = gw_string_value(event->fence);
    *values++ = gw_time_value(event->time_ms);
    *values++ =
        event->kind <= GW_FENCE_EXIT ? gw_string_value(gw_fence_reason_name(event->reason)) : null;
    *values++ =
        event->direction ? gw_string_value(gw_fence_direction_name(event->direction)) : null;
    *values++ = event->kind == GW_FENCE_CROSS ? gw_time_value(event->exit_ms) : null;
    *values++ = gw_time_value(event->detected_ms);
    *values++ = event->fence_name ? gw_string_value(event->fence_name) : null;
    *values =
        isnan(event->position.x) ? null : gw_point_value(event->position.x, event->position.y);
}
