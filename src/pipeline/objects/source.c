#include "pipeline/objects/source.h"

#include "base/clock.h"
#include "pipeline/engine.h"
#include "pipeline/objects/monitor.h"
#include "pipeline/objects/state.h"
#include "pipeline/stage_fence.h"

#include <geowake/subscription.h>

#include <stdlib.h>

enum { NAP_MS = 5 };

typedef struct {
    gw_objects *objects;
    gw_object_input *input;
    gw_subscription *edits;
    const char *awaited; /* The view's cell, until a feature with that id is heard of. */
    bool has_heard;
} feed;

typedef struct {
    gw_source source;
    gw_object_view view;
    gw_objects *objects;
    feed *feeds;
    size_t feed_count;
    bool is_established;
    int64_t period_end_ms;
} object_source;

static gw_status open_source(gw_source *source, gw_error *err)
{
    object_source *s = (object_source *)source;
    gw_status status =
        gw_objects_new(&s->view, gw_pipeline_read_store(source->pipeline),
                       gw_pipeline_fence_reporter(source->pipeline), &s->objects, err);
    /* A view that is only read over HTTP is worked out for each reader. */
    if (status != GW_OK || !s->view.transports) return status;
    size_t capacity = 0;
    for (gw_object_input *input = gw_objects_inputs(s->objects); input && status == GW_OK;
         input = input->next) {
        if (!GW_RESERVE(s->feeds, capacity, s->feed_count + 1)) return gw_fail_memory(err);
        feed *added = &s->feeds[s->feed_count];
        *added = (feed){s->objects, .input = input};
        if (s->view.cell_type && strcmp(gw_type_schema(input->type)->name, s->view.cell_type) == 0)
            added->awaited = s->view.cell;
        status = gw_type_subscribe(input->type, NULL,
                                   &(gw_subscription_options){.holds_view_back = true},
                                   &added->edits, err);
        s->feed_count += status == GW_OK;
    }
    return status;
}

static gw_status take_edit(const gw_news *news, void *ctx, gw_error *err)
{
    if (!news->id) return GW_OK;
    feed *from = ctx;
    from->has_heard = true;
    if (from->awaited && strcmp(news->id, from->awaited) == 0) from->awaited = NULL;
    return gw_objects_put(from->objects, from->input, news->id, news->after, err);
}

static gw_status send_message(const gw_object_message *message, void *pipeline, gw_error *err)
{
    const int64_t now_ms = gw_now_ms();
    return gw_pipeline_take(pipeline,
                            &(gw_message){.kind = GW_MESSAGE_TEXT,
                                          .id = message->key,
                                          .payload = message->value,
                                          .time_ms = now_ms,
                                          .log_time_ms = now_ms,
                                          .partition = message->is_for_all ? GW_ALL_PARTITIONS : 0,
                                          .offset = -1},
                            err);
}

static gw_status poll_source(gw_source *source, int timeout_ms, gw_progress *progress,
                             gw_error *err)
{
    object_source *s = (object_source *)source;
    progress->partition_count = 1;
    progress->of[0].assigned = progress->of[0].caught_up = true;
    gw_status status = GW_OK;
    bool has_heard = false;
    for (feed *from = s->feeds; status == GW_OK && from != s->feeds + s->feed_count; from++) {
        from->has_heard = false;
        status = gw_subscription_read(from->edits, 0, take_edit, from, err);
        has_heard |= from->has_heard;
        if (status == GW_OK && from->awaited)
            gw_pipeline_log(
                source->pipeline,
                "integration.cell: %s has no feature %s, so the view is empty until it has",
                s->view.cell_type, from->awaited);
        from->awaited = NULL;
    }
    if (status != GW_OK) return status;
    if (s->feeds && gw_ms_until(s->period_end_ms) == 0) {
        status = s->is_established
                     ? gw_objects_end_period(s->objects, err)
                     : gw_objects_establish(s->objects, send_message, source->pipeline, err);
        s->is_established = true;
        s->period_end_ms = gw_monotonic_ms() + s->view.period_ms;
    }
    if (status == GW_OK) status = gw_objects_flush(s->objects, err);
    if (!has_heard) gw_sleep_us(1000 * (s->feeds && timeout_ms > NAP_MS ? NAP_MS : timeout_ms));
    return status;
}

static void close_source(gw_source *source)
{
    object_source *s = (object_source *)source;
    for (size_t i = 0; i < s->feed_count; i++)
        gw_subscription_close(s->feeds[i].edits);
    free(s->feeds);
    gw_objects_free(s->objects);
}

void gw_object_view_read(gw_config definition)
{
    gw_pipeline *pipeline = definition.definition->pipeline;
    gw_pipeline_set_name(gw_config_need(definition, "view"));
    object_source *s = gw_config_alloc(definition, sizeof *s);
    if (!s) return;
    s->source = (gw_source){
        .open = open_source, .poll = poll_source, .resumes = true, .close = close_source};
    gw_pipeline_set_source(pipeline, &s->source);
    const gw_object_view *view = &s->view;
    gw_object_view_parse(definition, &s->view);
    if (!gw_config_ok(definition)) return;
    const gw_config transport =
        gw_config_get(gw_config_get(definition, "integration"), "transport");
    if (view->transports & GW_TO_KAFKA)
        gw_pipeline_add_sink(pipeline, gw_topic_sink_new(transport, view->topic));
    if (view->transports & GW_TO_MONITOR)
        gw_pipeline_add_sink(pipeline, gw_object_monitor_new(transport, view->topic, false));
    if (view->transports & GW_TO_PRETTY_MONITOR)
        gw_pipeline_add_sink(pipeline, gw_object_monitor_new(transport, view->topic, true));
}

gw_status gw_object_view_copy(const gw_pipeline *pipeline, gw_arena *arena, gw_object_view *view,
                              gw_error *err)
{
    gw_definition definition = {.arena = arena};
    *view = (gw_object_view){0};
    if (gw_json_get(pipeline->json, "view"))
        gw_object_view_parse((gw_config){&definition, pipeline->json, NULL, ""}, view);
    return gw_error_copy(err, &definition.error);
}
