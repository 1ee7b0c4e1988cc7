/* The first line is a definition, and the others are payloads. No pipeline is started: its filters
 * and mappings get the payloads, and what comes out must be JSON. */
#include "pipeline/encoder.h"
#include "pipeline/engine.h"
#include "pipeline/payload.h"
#include "store/store.h"

#include <stdlib.h>

static gw_status check_output(gw_stage *outlet, const gw_message *message, gw_error *err)
{
    (void)outlet;
    for (int as_geojson = 0; as_geojson < 2; as_geojson++) {
        gw_encoder encoder = {.as_geojson = as_geojson};
        gw_buffer text = {0};
        gw_json_values reader = {0};
        if (gw_encode_message(&encoder, message, &text, err) == GW_OK &&
            gw_json_read_value(&reader, gw_buffer_text(&text), &(gw_value){0}, err) != GW_OK &&
            !strstr(err->message, "deep"))
            abort();
        gw_json_values_free(&reader);
        gw_buffer_free(&text);
        gw_encoder_free(&encoder);
    }
    return GW_OK;
}

static gw_text take_line(gw_text *rest)
{
    const char *end = memchr(rest->data, '\n', rest->size);
    const gw_text line = {rest->data, end ? (size_t)(end - rest->data) : rest->size};
    const size_t taken = line.size + (end != NULL);
    *rest = (gw_text){rest->data + taken, rest->size - taken};
    return line;
}

static bool open_stages(gw_pipeline *pipeline, gw_error *err)
{
    gw_parts *parts = &pipeline->parts;
    for (gw_stage *stage = parts->stages; stage != &parts->outlet; stage = stage->next)
        if ((strcmp(stage->kind, "map") != 0 && strcmp(stage->kind, "filter") != 0) ||
            stage->open(stage, err) != GW_OK)
            return false;
    parts->outlet.push = check_output;
    parts->dead_letters = NULL;
    return true;
}

static void feed(gw_pipeline *pipeline, gw_text lines, gw_error *err)
{
    static gw_store silent;
    pipeline->store = &silent;
    gw_payloads payloads = {.max_size = GW_MAX_FEATURE_SIZE};
    while (lines.size) {
        const gw_text line = take_line(&lines);
        for (payloads.format = 0; payloads.format <= GW_PAYLOAD_BYTES; payloads.format++) {
            gw_message message = {.key = line, .payload = line};
            (void)gw_payloads_take(&payloads, pipeline, &message, err);
        }
    }
    gw_payloads_free(&payloads);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    gw_text rest = {(const char *)data, size};
    const gw_text definition = take_line(&rest);
    /* A definition may name files to read, and these must not be the machine's. */
    static const char *const WAYS_OUT[] = {"\"/", "..", "\\"};
    for (size_t i = 0; i < GW_COUNT_OF(WAYS_OUT); i++)
        if (memmem(definition.data, definition.size, WAYS_OUT[i], strlen(WAYS_OUT[i]))) return 0;
    gw_pipelines pipelines = {0};
    gw_error err;
    if (gw_pipelines_parse(definition, __FILE__, &pipelines, &err) == GW_OK &&
        open_stages(pipelines.items[0], &err))
        feed(pipelines.items[0], rest, &err);
    gw_pipelines_free(&pipelines);
    return 0;
}
