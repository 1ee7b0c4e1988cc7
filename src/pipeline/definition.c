/* From a file of definitions to pipelines. */
#include "base/arena.h"
#include "base/clock.h"
#include "base/files.h"
#include "base/hash.h"
#include "base/text.h"
#include "base/varint.h"
#include "pipeline/engine.h"

#include <libgen.h>
#include <stdlib.h>

enum {
    MAX_NAME_SIZE = 200,
    MAX_PARTS = 100, /* Stages, and sinks. */
    MAX_PIPELINES = 1000,
    CHECKPOINT_MS = 1000,
    CHECKPOINT_WITH_STATE_MS = 5000
};

void gw_pipeline_set_name(gw_config name)
{
    gw_pipeline *pipeline = name.definition->pipeline;
    const char *text = gw_config_string(name, NULL);
    if (text && strlen(text) > MAX_NAME_SIZE)
        gw_config_fail(name, "is longer than %d bytes", MAX_NAME_SIZE);
    if (text) pipeline->info.name = text;
}

void gw_pipeline_set_source(gw_pipeline *pipeline, gw_source *source)
{
    pipeline->parts.source = source;
    if (source) source->pipeline = pipeline;
}

void gw_pipeline_set_saving(gw_pipeline *pipeline, gw_saving saving)
{
    pipeline->parts.saving = saving;
}

void gw_pipeline_add_stage(gw_pipeline *pipeline, gw_stage *stage, const char *kind)
{
    if (!stage) return;
    gw_parts *parts = &pipeline->parts;
    stage->pipeline = pipeline;
    stage->kind = kind;
    if (!stage->label) stage->label = kind;
    stage->next = &parts->outlet;
    gw_stage **end = &parts->stages;
    while (*end != &parts->outlet)
        end = &(*end)->next;
    *end = stage;
    parts->has_state |= stage->save && strcmp(kind, "script") != 0; /* Its own is one byte. */
    parts->remembers |= !stage->is_memoryless;
    parts->spans_partitions |= stage->spans_partitions;
}

void gw_pipeline_add_sink(gw_pipeline *pipeline, gw_sink *sink)
{
    if (!sink) return;
    sink->pipeline = pipeline;
    pipeline->parts.spans_partitions |= sink->needs_one_owner;
    gw_sink **end = &pipeline->parts.sinks;
    for (; *end; end = &(*end)->next)
        sink->identity += (*end)->save && (*end)->identity == sink->identity;
    *end = sink;
    if (sink->save) gw_buffer_add_varint(&pipeline->parts.queue_prints, sink->identity);
}

gw_sink *gw_config_side_sink(gw_config config)
{
    gw_sink *sink = config.json ? gw_sink_read(config) : NULL;
    if (sink) sink->is_side = true;
    gw_pipeline_add_sink(config.definition->pipeline, sink);
    return sink;
}

/* One object stands for a list of one. */
static gw_config first_part(gw_config list)
{
    if (!list.json || list.json->kind != GW_JSON_ARRAY) {
        list.parent = NULL;
        return list;
    }
    if (list.json->count > MAX_PARTS) gw_config_fail(list, "has more than %d items", MAX_PARTS);
    return gw_config_first(list);
}

static bool same_field(const gw_json *a, const char *a_key, const gw_json *b, const char *b_key)
{
    a = gw_json_get(a, a_key);
    b = gw_json_get(b, b_key);
    if (!a || !b) return a == b;
    if (a->kind != GW_JSON_ARRAY || b->kind != GW_JSON_ARRAY)
        return gw_text_equals(a->text, b->text);
    return a->first && b->first && gw_text_equals(a->first->text, b->first->text);
}

/* It would fill the disk with its own output. */
static void refuse_loop(gw_config source, gw_config sink)
{
    if (!sink.json || !gw_config_ok(sink)) return;
    const gw_json *from = source.json, *to = sink.json;
    const bool same_type = gw_json_get(from, "type") && (same_field(from, "type", to, "type") ||
                                                         same_field(from, "type", to, "subjects"));
    const bool same_topic = gw_json_get(from, "topic") && same_field(from, "topic", to, "topic") &&
                            same_field(from, "brokers", to, "brokers") &&
                            same_field(from, "kafka_config", to, "kafka_config");
    if (same_type || same_topic)
        gw_config_fail(sink,
                       "is the pipeline's own source, so each record would go round for ever");
}

/* Any stage but a mapping may be what ends a loop. */
static bool passes_every_record(const gw_parts *parts)
{
    for (const gw_stage *stage = parts->stages; stage != &parts->outlet; stage = stage->next)
        if (strcmp(stage->kind, "map") != 0) return false;
    return true;
}

/* A webhook's URL is a secret, and may change with its token. */
static void add_sink_print(gw_parts *parts, gw_config config, const gw_sink *sink)
{
    if (!sink || !gw_config_ok(config)) return;
    const gw_text target = strcmp(sink->kind, "webhook") == 0
                               ? gw_text_of("")
                               : gw_config_get(config, sink->kind).json->text;
    const uint64_t kind = gw_hash(sink->kind, strlen(sink->kind), 0);
    gw_buffer_add_varint(&parts->sink_prints, (uint32_t)gw_hash(target.data, target.size, kind));
}

static void read_plain(gw_config config, gw_parts *parts)
{
    gw_pipeline *pipeline = config.definition->pipeline;
    gw_config_allow(config, "name description active source stages sinks dead_letters checkpoint "
                            "keep_place $schema");
    gw_pipeline_set_name(gw_config_need(config, "name"));
    gw_config_string(gw_config_get(config, "description"), NULL);
    parts->is_active = gw_config_boolean(gw_config_get(config, "active"), true);
    parts->keeps_place = gw_config_boolean(gw_config_get(config, "keep_place"), false);
    const gw_config source = gw_config_need(config, "source");
    gw_pipeline_set_source(pipeline, gw_source_read(source));
    const gw_config stages = gw_config_get(config, "stages");
    for (gw_config each = first_part(stages); each.json; each = gw_config_next(each)) {
        gw_stage *stage = gw_stage_read(each);
        if (stage) gw_pipeline_add_stage(pipeline, stage, stage->kind);
    }
    const gw_config sinks = gw_config_need(config, "sinks");
    if (!first_part(sinks).json) gw_config_fail(sinks, "needs at least one sink");
    for (gw_config each = first_part(sinks); each.json; each = gw_config_next(each)) {
        gw_sink *sink = gw_sink_read(each);
        gw_pipeline_add_sink(pipeline, sink);
        add_sink_print(parts, each, sink);
        if (passes_every_record(parts)) refuse_loop(source, each);
    }
    config.definition->ids_never_repeat = config.definition->gives_events = false;
    const gw_config dead_letters = gw_config_get(config, "dead_letters");
    parts->dead_letters = gw_config_side_sink(dead_letters);
    refuse_loop(source, dead_letters);
    parts->saving.interval_ms =
        gw_config_duration(gw_config_get(config, "checkpoint"), 0,
                           parts->has_state ? CHECKPOINT_WITH_STATE_MS : CHECKPOINT_MS);
}

gw_status gw_parts_read(gw_pipeline *pipeline, gw_error *err)
{
    gw_parts *parts = &pipeline->parts;
    *parts = (gw_parts){.definition = {.pipeline = pipeline,
                                       .arena = gw_arena_new(),
                                       .directory = pipeline->directory},
                        .stages = &parts->outlet,
                        .outlet = {.push = gw_outlet_push, .pipeline = pipeline},
                        .saving.interval_ms = CHECKPOINT_MS,
                        .is_active = true};
    if (!parts->definition.arena) return gw_fail_memory(err);
    const gw_json *json = pipeline->json;
    const gw_config config = {&parts->definition, json, json ? json->parent : NULL, ""};
    if (pipeline->build)
        pipeline->build(config, pipeline->build_ctx);
    else if (!gw_special_definition_read(config))
        read_plain(config, parts);
    if (parts->sink_prints.failed || parts->queue_prints.failed) return gw_fail_memory(err);
    return gw_error_copy(err, &parts->definition.error);
}

void gw_parts_close(gw_parts *parts)
{
    if (parts->source && parts->source->close) parts->source->close(parts->source);
    for (gw_stage *stage = parts->stages; stage; stage = stage->next)
        if (stage->close) stage->close(stage);
    for (gw_sink *sink = parts->sinks; sink; sink = sink->next)
        if (sink->close) sink->close(sink);
    gw_buffer_free(&parts->sink_prints);
    gw_buffer_free(&parts->queue_prints);
    gw_arena_free(parts->definition.arena);
    *parts = (gw_parts){0};
}

static gw_pipeline *new_pipeline(void)
{
    gw_pipeline *pipeline = calloc(1, sizeof *pipeline);
    if (!pipeline) return NULL;
    pthread_mutex_init(&pipeline->mutex, NULL);
    gw_cond_init(&pipeline->changed);
    return pipeline;
}

gw_status gw_pipeline_new(const char *name, gw_pipeline_builder *build, void *ctx,
                          gw_pipeline **pipeline, gw_error *err)
{
    gw_pipeline *made = new_pipeline();
    if (!made) return gw_fail_memory(err);
    made->published.name = made->info.name = name;
    made->build = build;
    made->build_ctx = ctx;
    const gw_status status = gw_parts_read(made, err);
    if (status == GW_OK)
        *pipeline = made;
    else
        gw_pipeline_free(made);
    return status;
}

void gw_pipeline_free(gw_pipeline *pipeline)
{
    if (!pipeline) return;
    if (pipeline->has_thread) pthread_join(pipeline->thread, NULL);
    gw_owner_leave(pipeline->owner);
    gw_parts_close(&pipeline->parts);
    gw_owner_close(pipeline->owner);
    free(pipeline->faults);
    gw_buffer_free(&pipeline->rejected_record);
    gw_buffer_free(&pipeline->labelling.label);
    gw_arena_free(pipeline->file_arena);
    free(pipeline);
}

void gw_pipelines_free(gw_pipelines *pipelines)
{
    if (!pipelines) return;
    for (size_t i = 0; i < pipelines->count; i++)
        gw_pipeline_stop(pipelines->items[i]);
    /* From the last, as the first of a file holds the JSON of the others. */
    while (pipelines->count)
        gw_pipeline_free(pipelines->items[--pipelines->count]);
    free((void *)pipelines->items);
    pipelines->items = NULL;
}

static gw_status append(gw_pipelines *pipelines, const gw_json *json, const char *directory,
                        gw_error *err)
{
    if (pipelines->count == MAX_PIPELINES)
        return gw_fail(err, GW_ERR_INVALID, "there are more than %d pipelines", MAX_PIPELINES);
    gw_pipeline **items = realloc((void *)pipelines->items, (pipelines->count + 1) * sizeof *items);
    if (items) pipelines->items = items;
    gw_pipeline *pipeline = items ? new_pipeline() : NULL;
    if (!pipeline) return gw_fail_memory(err);
    items[pipelines->count++] = pipeline;
    pipeline->json = json;
    pipeline->directory = directory;
    const gw_status status = gw_parts_read(pipeline, err);
    if (status != GW_OK) return status;
    if (!pipeline->parts.is_active) pipeline->info.state = GW_PIPELINE_INACTIVE;
    pipeline->published = pipeline->info;
    for (size_t i = 0; i + 1 < pipelines->count; i++)
        if (strcmp(gw_pipeline_describe(items[i]).name, pipeline->info.name) == 0)
            return gw_fail(err, GW_ERR_INVALID, "name: two pipelines are called %s",
                           pipeline->info.name);
    return GW_OK;
}

static gw_status append_all(gw_pipelines *pipelines, gw_text text, const char *path,
                            gw_arena *arena, gw_error *err)
{
    if (text.size > GW_MAX_PIPELINE_FILE_SIZE)
        return gw_fail(err, GW_ERR_INVALID, "it is over the limit of %d MiB",
                       GW_MAX_PIPELINE_FILE_SIZE >> 20);
    gw_file_path copy = gw_file_path_of("%s", path), absolute;
    const char *given = dirname(copy.text);
    if (!realpath(given, absolute.text)) return gw_fail_errno(err, "find", given);
    const char *directory = gw_arena_string(arena, absolute.text);
    if (!directory) return gw_fail_memory(err);
    gw_json *root = NULL;
    gw_status status = gw_json_parse_lenient(text, arena, &root, err);
    if (status != GW_OK) return status;
    if (root->kind != GW_JSON_ARRAY) return append(pipelines, root, directory, err);
    if (!root->first) return gw_fail(err, GW_ERR_INVALID, "it defines no pipeline");
    for (const gw_json *each = root->first; each && status == GW_OK; each = each->next)
        status = append(pipelines, each, directory, err);
    return status;
}

gw_status gw_pipelines_parse(gw_text json, const char *path, gw_pipelines *pipelines, gw_error *err)
{
    if (!path || !pipelines)
        return gw_fail(err, GW_ERR_INVALID, "parse: path or pipelines is NULL");
    gw_arena *arena = gw_arena_new();
    if (!arena) return gw_fail_memory(err);
    const size_t first = pipelines->count;
    const gw_status status = append_all(pipelines, json, path, arena, err);
    if (status == GW_OK) {
        pipelines->items[first]->file_arena = arena;
        return GW_OK;
    }
    while (pipelines->count > first)
        gw_pipeline_free(pipelines->items[--pipelines->count]);
    if (first == 0) gw_pipelines_free(pipelines);
    gw_arena_free(arena);
    gw_error_prefix(err, "%s", path);
    return status;
}

gw_status gw_pipelines_load(const char *path, gw_pipelines *pipelines, gw_error *err)
{
    if (!path) return gw_fail(err, GW_ERR_INVALID, "load: path is NULL");
    gw_buffer text = {0};
    gw_status status = gw_file_read(path, GW_MAX_PIPELINE_FILE_SIZE, &text, err);
    if (status == GW_OK) status = gw_pipelines_parse(gw_buffer_text(&text), path, pipelines, err);
    gw_buffer_free(&text);
    return status;
}
