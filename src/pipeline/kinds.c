/* Every kind of source, stage, sink and definition, by the field that names it. */
#include "pipeline/kinds.h"

#include "base/text.h"
#include "pipeline/engine.h"
#include "pipeline/movement/stage.h"
#include "pipeline/objects/source.h"
#include "pipeline/window/window.h"

typedef struct {
    const char *name;
    gw_source_reader *source;
    gw_stage_reader *stage;
    gw_sink_reader *sink;
} part_kind;

static const part_kind STAGES[] = {
    {"filter", .stage = gw_filter_stage_read},
    {"fence", .stage = gw_fence_stage_read},
    {"map", .stage = gw_map_stage_read},
    {"script", .stage = gw_script_stage_read},
    {"window", .stage = gw_window_stage_read},
    {"trips", .stage = gw_movement_stage_read},
    {"stops", .stage = gw_movement_stage_read},
    {"distance", .stage = gw_movement_stage_read},
    {"visits", .stage = gw_movement_stage_read},
    {"encounters", .stage = gw_movement_stage_read},
    {0},
};

static const part_kind SOURCES[] = {
    {"topic", .source = gw_topic_source_read},
    {"monitor", .source = gw_monitor_source_read},
    {"type", .source = gw_type_source_read},
    {"file", .source = gw_file_source_read},
    {0},
};

static const part_kind SINKS[] = {
    {"type", .sink = gw_type_sink_read},   {"subjects", .sink = gw_subjects_sink_read},
    {"topic", .sink = gw_topic_sink_read}, {"webhook", .sink = gw_webhook_sink_read},
    {"file", .sink = gw_file_sink_read},   {0},
};

static const struct {
    const char *name;
    void (*read)(gw_config config);
} DEFINITIONS[] = {
    {"view", gw_object_view_read},
    {0},
};

static const part_kind *find_kind(gw_config config, const part_kind *kinds)
{
    if (!gw_config_ok(config)) return NULL;
    for (const part_kind *kind = kinds; kind->name; kind++)
        if (gw_config_get(config, kind->name).json) return kind;
    gw_buffer names = {0};
    for (const part_kind *kind = kinds; kind->name; kind++) {
        gw_buffer_printf(&names, "%s%s", names.size ? ", " : "", kind->name);
        for (gw_config each = gw_config_first(config); each.json; each = gw_config_next(each)) {
            gw_suggestion suggestion = {.wanted = each.json->key};
            gw_suggestion_offer(&suggestion, kind->name);
            if (suggestion.best && each.json->kind != GW_JSON_NULL && each.parent == config.json)
                gw_config_fail(each, "unknown field; did you mean %s?", kind->name);
        }
    }
    gw_config_fail(config, "expected an object with one of these fields: %.*s", (int)names.size,
                   gw_buffer_text(&names).data);
    gw_buffer_free(&names);
    return NULL;
}

gw_source *gw_source_read(gw_config config)
{
    const part_kind *kind = find_kind(config, SOURCES);
    return kind ? kind->source(config) : NULL;
}

gw_stage *gw_stage_read(gw_config config)
{
    const part_kind *kind = find_kind(config, STAGES);
    if (!kind) return NULL;
    for (const part_kind *other = kind + 1; other->name; other++)
        if (gw_config_get(config, other->name).json)
            gw_config_fail(config, "has both %s and %s: make each a stage of its own, in a list",
                           kind->name, other->name);
    gw_config_allow(config, kind->name);
    const gw_config own = gw_config_need(config, kind->name);
    gw_stage *stage = gw_config_ok(config) ? kind->stage(own) : NULL;
    if (!stage) return NULL;
    stage->kind = kind->name;
    stage->label = gw_config_name(own);
    return stage;
}

gw_sink *gw_sink_read(gw_config config)
{
    const part_kind *kind = find_kind(config, SINKS);
    gw_sink *sink = kind ? kind->sink(config) : NULL;
    if (!sink) return NULL;
    sink->kind = kind->name;
    sink->label = gw_config_name(config);
    return sink;
}

bool gw_special_definition_read(gw_config config)
{
    for (size_t i = 0; DEFINITIONS[i].name; i++) {
        if (!gw_json_get(config.json, DEFINITIONS[i].name)) continue;
        DEFINITIONS[i].read(config);
        return true;
    }
    return false;
}
