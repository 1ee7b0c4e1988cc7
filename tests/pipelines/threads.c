/* Pipelines through the C API, while another thread watches and stops them. */
#include "base/clock.h"
#include "support/stores.h"

enum { FEATURES = 200, DEADLINE_MS = 60000 };

static gw_pipelines parse(const char *json)
{
    gw_pipelines pipelines = {0};
    ASSERT_OK(gw_pipelines_parse(gw_text_of(json), scratch_path("p.json"), &pipelines, &failure));
    return pipelines;
}

static gw_store *open_store_with_features(bool on_kafka)
{
    use_new_store(on_kafka);
    gw_store *store = open_store(NULL);
    gw_type *type = NULL;
    ASSERT_OK(gw_store_create_type(store, &(gw_type_options){.name = "in", .spec = "n:Long"}, &type,
                                   &failure));
    gw_writer *writer = open_writer(type);
    for (int i = 0; i < FEATURES; i++) {
        const gw_value value = gw_integer_value(i);
        ASSERT_OK(gw_writer_put(writer, formatted("%d", i), &value, 1, &failure));
    }
    ASSERT_OK(gw_writer_close(writer, &failure));
    return store;
}

/* Each starts once the one before has read everything and written `count` records. */
static void run_until_written(gw_store *store, const gw_pipelines *pipelines, uint64_t count)
{
    for (size_t i = 0; i < pipelines->count; i++) {
        gw_pipeline *pipeline = pipelines->items[i];
        ASSERT_OK(gw_pipeline_start(pipeline, store, &failure));
        const int64_t deadline_ms = gw_monotonic_ms() + DEADLINE_MS;
        while (gw_pipeline_describe(pipeline).read < FEATURES ||
               gw_pipeline_describe(pipeline).written < count)
            cr_assert(!gw_pipeline_wait(pipeline, 5) && gw_ms_until(deadline_ms), "%s", notices());
    }
    for (size_t i = 0; i < pipelines->count; i++) {
        gw_pipeline_stop(pipelines->items[i]);
        cr_assert(gw_pipeline_wait(pipelines->items[i], DEADLINE_MS));
        const gw_pipeline_info info = gw_pipeline_describe(pipelines->items[i]);
        ASSERT_TEXT(gw_pipeline_state_name(info.state), "stopped");
        cr_assert(info.read == FEATURES && info.written == count && info.checkpoints > 0);
    }
}

Test(pipelines, a_script_runs_from_a_program_that_holds_the_library)
{
    gw_store *store = open_store_with_features(false);
    gw_pipelines pipelines = parse(
        "{\"name\": \"p\", \"source\": {\"type\": \"in\"},"
        " \"stages\": {\"script\": {\"javascript\": \"(r) => r.n < 2 ? {n: r.n + 5} : null\"}},"
        " \"sinks\": {\"type\": \"out\", \"spec\": \"n:Long\"}}");
    run_until_written(store, &pipelines, 2);
    ASSERT_FAILS(gw_pipeline_start(pipelines.items[0], store, &failure), GW_ERR_INVALID, "before");
    gw_pipelines_free(&pipelines);
    ASSERT_TEXT(replayed(open_type(store, "out"), NULL, NULL), "0=5 1=6 ");
    gw_store_close(store);
}

Test(pipelines, features_pass_through_a_topic)
{
    gw_store *store = open_store_with_features(true);
    const char *topic = formatted("plain-%s", gw_type_schema(open_type(store, "in"))->topic);
    gw_pipelines pipelines =
        parse(formatted("[{\"name\": \"outbound\", \"source\": {\"type\": \"in\"},"
                        "  \"sinks\": {\"topic\": \"%s\", \"partitions\": 3}},"
                        " {\"name\": \"%s\", \"source\": {\"topic\": \"%s\"},"
                        "  \"sinks\": {\"type\": \"out\", \"spec\": \"n:Long\"}}]",
                        topic, topic, topic));
    run_until_written(store, &pipelines, FEATURES);
    gw_pipelines_free(&pipelines);
    ASSERT_TEXT(replayed(open_type(store, "out"), NULL, NULL),
                replayed(open_type(store, "in"), NULL, NULL));
    gw_store_close(store);
}

Test(pipelines, a_file_at_fault_appends_nothing)
{
    const char *good =
        "{\"name\": \"p\", \"source\": {\"file\": \"-\"}, \"sinks\": {\"file\": \"-\"}}";
    gw_pipelines pipelines = parse(good);
    ASSERT_FAILS(gw_pipelines_parse(gw_text_of(good), "again.json", &pipelines, &failure),
                 GW_ERR_INVALID, "again.json: name: two pipelines are called p");
    cr_assert_eq(pipelines.count, 1);
    gw_pipelines_free(&pipelines);
}
