/* The topics that GeoMesa 5.4.0 wrote, put on the broker again under the test's own names. */
#include "attach/mesa.h"
#include "base/json.h"
#include "base/text.h"
#include "feature/rules.h"
#include "feature/value_text.h"
#include "wire/update.h"

static gw_arena *arena;

static gw_json *parse(gw_text text)
{
    gw_json *json = NULL;
    ASSERT_OK(gw_json_parse(text, arena, &json, &failure));
    return json;
}

/* The file's lines, as an array. */
static const gw_json *read_topic(const char *topic)
{
    const gw_text lines = read_file(shared_data(formatted("geomesa/%s.jsonl", topic)));
    char *array = (char *)formatted("[%.*s]", (int)lines.size - 1, lines.data);
    for (char *end = array; (end = strchr(end, '\n'));)
        *end = ',';
    return parse(gw_text_of(array));
}

static gw_value value_of(const gw_attribute *attribute, const gw_json *text)
{
    gw_value value = {0};
    if (text->kind != GW_JSON_NULL)
        ASSERT_OK(gw_value_parse(attribute, text->text, arena, &value, &failure));
    return value;
}

static gw_bytes bytes_of(const gw_json *record, const char *name)
{
    const gw_value value =
        value_of(&(gw_attribute){.name = name, .type_name = "Bytes", .kind = GW_BYTES},
                 gw_json_get(record, name));
    if (value.kind == GW_NULL) return (gw_bytes){0};
    return value.bytes.size ? value.bytes : gw_text_bytes(gw_text_of(""));
}

static int64_t number_of(const gw_json *record, const char *name)
{
    int64_t number = 0;
    cr_assert(gw_integer_parse(gw_json_get(record, name)->text, &number));
    return number;
}

/* With their spacing in time, but recent enough for the broker to keep them. */
static void load_topic(const char *topic)
{
    const gw_json *records = read_topic(topic);
    const int64_t shift_ms = gw_now_ms() - 60000 - number_of(records->first, "timestamp");
    kafka_create_topic(mesa_topic(topic), strstr(topic, "partitioned") ? 6 : 1);
    for (const gw_json *record = records->first; record; record = record->next)
        mesa_send_bytes(mesa_topic(topic), (int)number_of(record, "partition"),
                        bytes_of(record, "key"), bytes_of(record, "value"),
                        number_of(record, "timestamp") + shift_ms);
}

static void load_catalog(void)
{
    static const char marker[] = "geomesa.kafka.topic='";
    const char *loaded = " geomesa-catalog-removed ";
    for (const gw_json *record = read_topic("geomesa-catalog")->first; record;
         record = record->next) {
        const gw_json *text = gw_json_get(record, "value_text");
        const char *value = text->kind == GW_JSON_NULL ? NULL : text->text.data;
        const char *named = value ? strstr(value, marker) : NULL;
        if (named) {
            named += strlen(marker);
            const char *topic = formatted("%.*s", (int)strcspn(named, "'"), named);
            if (!strstr(loaded, formatted(" %s ", topic))) load_topic(topic);
            loaded = formatted("%s%s ", loaded, topic);
            value = formatted("%.*s%s", (int)(named - value), value, mesa_topic(named));
        }
        mesa_set_entry(gw_json_get(record, "key_text")->text.data, value);
    }
}

static const char *text_of(const gw_value *value)
{
    gw_buffer text = {0};
    gw_buffer_add_value(&text, value);
    const char *kept = formatted("%d:%zu:%s", value->kind, text.size, gw_buffer_string(&text));
    gw_buffer_free(&text);
    return kept;
}

static const char *item_text(gw_kind kind, const gw_json *item)
{
    const gw_value value = value_of(
        &(gw_attribute){.name = "item", .type_name = gw_kind_name(kind), .kind = kind}, item);
    return text_of(&value);
}

/* A map's entries come in any order. */
static void check_items(const gw_attribute *attribute, gw_items items, const gw_json *expected)
{
    const bool is_map = attribute->kind == GW_MAP;
    cr_assert_eq(items.count, expected->count * (1 + is_map));
    const gw_json *wanted = expected->first;
    for (gw_value item; gw_items_next(&items, &item); wanted = wanted->next) {
        for (wanted = is_map ? expected->first : wanted; is_map && wanted; wanted = wanted->next) {
            const gw_json key = {.kind = GW_JSON_STRING, .text = wanted->key};
            if (strcmp(item_text(attribute->key_kind, &key), text_of(&item)) == 0) break;
        }
        cr_assert(wanted && (!is_map || gw_items_next(&items, &item)));
        ASSERT_TEXT(text_of(&item), item_text(attribute->item_kind, wanted));
    }
}

static bool check_feature(const gw_feature *feature, void *features)
{
    const gw_schema *schema = gw_feature_schema(feature);
    const gw_json *attributes = gw_json_get(features, gw_feature_id(feature));
    cr_assert(attributes, "%s should not show %s", schema->name, gw_feature_id(feature));
    cr_assert_eq(attributes->count, schema->attribute_count);
    for (int i = 0; i < (int)schema->attribute_count; i++) {
        const gw_attribute *attribute = &schema->attributes[i];
        set_context(formatted("%s, %s, %s", schema->name, gw_feature_id(feature), attribute->name));
        const gw_json *expected = gw_json_get(attributes, attribute->name);
        const gw_value value = gw_feature_get(feature, i);
        if (value.kind == GW_LIST || value.kind == GW_MAP) {
            check_items(attribute, value.items, expected);
        } else {
            const gw_value wanted = value_of(attribute, expected);
            ASSERT_TEXT(text_of(&value), text_of(&wanted));
        }
    }
    return true;
}

/* Closes the view. */
static uint64_t count_of(gw_view *view)
{
    uint64_t count = 0;
    ASSERT_OK(gw_view_count(view, NULL, &count, &failure));
    cr_assert_eq(gw_view_describe(view).rejected, 0, "%s", notices());
    gw_view_close(view);
    return count;
}

static void check_view(gw_view *view, const gw_json *features)
{
    ASSERT_OK(gw_view_query(view, NULL, check_feature, (void *)features, &failure));
    cr_assert_eq(count_of(view), features->count, "%s", features->key.data);
}

static bool count_type(gw_type *type, void *count)
{
    (void)type;
    ++*(size_t *)count;
    return true;
}

Test(recorded, topics_give_the_live_state)
{
    const gw_text live_state = read_file(shared_data("geomesa/live-state.json"));
    arena = gw_arena_new();
    const gw_json *types = parse(live_state);
    mesa_start();
    load_catalog();
    gw_store *store = open_store(NULL);
    size_t count = 0;
    ASSERT_OK(gw_store_each_type(store, count_type, &count, &failure));
    cr_assert_eq(count, types->count);
    for (const gw_json *features = types->first; features; features = features->next) {
        gw_type *type = open_type(store, features->key.data);
        check_view(open_live(type), features);
        index_history(type);
        gw_view *replay = NULL;
        ASSERT_OK(gw_view_open_replay(type, &(gw_replay_options){.at_ms = &(int64_t){gw_now_ms()}},
                                      &replay, &failure));
        check_view(replay, features);
    }

    /* The history was written without them. */
    gw_store *cleared = NULL;
    ASSERT_OK(gw_store_open_for(store, "admin", &cleared, &failure));
    cr_assert_eq(count_of(open_live(open_type(cleared, "example2"))), 1);
    gw_store_close(cleared);
    cr_assert_eq(gw_type_schema(open_type(store, "partitioned"))->partitions, 6);
    gw_store_close(store);
    gw_arena_free(arena);
}
