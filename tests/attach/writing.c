/* What a type with GeoMesa's wire format puts in Kafka. */
#include "attach/mesa.h"
#include "base/buffer.h"

static void add_bytes(gw_buffer *text, const void *bytes, size_t size, bool as_hex)
{
    if (!bytes) gw_buffer_add_string(text, "null");
    for (size_t i = 0; bytes && i < size; i++)
        gw_buffer_printf(text, as_hex ? "%02x" : "%c", ((const uint8_t *)bytes)[i]);
}

/* A line for each record: its key, its header `v` if it has one, and its value. */
static const char *records_of(const char *topic, int partition)
{
    rd_kafka_t *consumer = kafka_client(RD_KAFKA_CONSUMER, "enable.partition.eof", "true");
    rd_kafka_topic_t *handle = rd_kafka_topic_new(consumer, topic, NULL);
    cr_assert_eq(rd_kafka_consume_start(handle, partition, RD_KAFKA_OFFSET_BEGINNING), 0);
    gw_buffer text = {0};
    rd_kafka_message_t *record;
    while ((record = rd_kafka_consume(handle, partition, 60000)) && !record->err) {
        rd_kafka_headers_t *headers;
        const void *version = NULL;
        size_t size = 0;
        if (!rd_kafka_message_headers(record, &headers))
            rd_kafka_header_get_last(headers, "v", &version, &size);
        add_bytes(&text, record->key, record->key_len, false);
        gw_buffer_add_char(&text, ' ');
        if (version) gw_buffer_printf(&text, "v%d ", *(const uint8_t *)version);
        add_bytes(&text, record->payload, record->len, version);
        gw_buffer_add_char(&text, '\n');
        rd_kafka_message_destroy(record);
    }
    cr_assert(record && record->err == RD_KAFKA_RESP_ERR__PARTITION_EOF);
    rd_kafka_message_destroy(record);
    rd_kafka_consume_stop(handle, partition);
    rd_kafka_topic_destroy(handle);
    rd_kafka_destroy(consumer);
    const char *kept = formatted("%s", gw_buffer_string(&text));
    gw_buffer_free(&text);
    return kept;
}

Test(writing, records_are_those_of_geomesas_tutorial)
{
    use_new_store(true);
    GEOWAKE("create", "people", "--wire", "geomesa", "--partitions", "6", "--spec",
            "name:String,age:Integer,dtg:Date,*geom:Point:srid=4326");
    GEOWAKE("put", "people", "1", "POINT (45 49)", "name=James", "age=20", "dtg=2013-01-02");
    GEOWAKE("delete", "people", "1", "2");
    GEOWAKE("clear", "people");
    ASSERT_TEXT(records_of(mesa_topic("people"), 3),
                "1 v2 03000402000e00130017001f0031000000004a616d65f3000000140000013bf88eb400"
                "01014046800000000000404880000000000000000000\n1 v2 null\n v2 \n");
    ASSERT_TEXT(records_of(mesa_topic("people"), 2), "2 v2 null\n");
    const char *entries = records_of(mesa_catalog(), 0);
    ASSERT_HOLDS(entries,
                 "people~attributes name:String,age:Integer,dtg:Date,*geom:Point:srid=4326;");
    ASSERT_HOLDS(entries, formatted("geomesa.kafka.topic='%s'", mesa_topic("people")));
    cr_assert_null(strchr(entries, '{'));

    GEOWAKE("drop", "people");
    cr_assert_eq(kafka_partitions(mesa_topic("people")), 0);
    ASSERT_TEXT(GEOWAKE("types"), "");
    ASSERT_HOLDS(records_of(mesa_catalog(), 0), "people~attributes null");
}

Test(writing, an_old_type_keeps_its_partitioner)
{
    mesa_start();
    kafka_create_topic(mesa_topic("old"), 6);
    mesa_set_entry("old~attributes",
                   formatted(SHIP_SPEC ";geomesa.kafka.topic='%s'", mesa_topic("old")));
    GEOWAKE("delete", "old", "1");
    GEOWAKE("alter", "old", "--add", "name:String");
    GEOWAKE("delete", "old", "fid-42");
    ASSERT_TEXT(records_of(mesa_topic("old"), 0), "1 v2 null\n");
    ASSERT_TEXT(records_of(mesa_topic("old"), 1), "fid-42 v2 null\n");
}

Test(writing, settings_and_ingest_work_as_on_any_type)
{
    use_new_store(true);
    GEOWAKE("create", "ships", "--wire", "geomesa", "--spec", "made:Date,dtg:Date,*geom:Point",
            "--time", "dtg", "--expire", "1h");
    GEOWAKE(
        "ingest", "ships",
        scratch_file("fixes.csv",
                     "mmsi,dtg,lon,lat\na,2020-01-01T00:10:00Z,2,2\na,2020-01-01T00:00:00Z,1,1\n"));
    ASSERT_TEXT(GEOWAKE("query", "ships", "--count"), "0\n");
    ASSERT_HOLDS(GEOWAKE("query", "ships", "--at", "2020-01-01T00:05:00Z"), "POINT (1 1)");
    GEOWAKE("alter", "ships", "--expire", "never", "--add", "name:String", "--widen",
            "geom:Geometry");
    GEOWAKE("put", "ships", "b", "LINESTRING (0 0, 1 1)", "name=Bo", "--label", "admin");
    ASSERT_TEXT(GEOWAKE("query", "ships", "--columns", "geom"), "fid,geom\na,POINT (2 2)\n");
    ASSERT_HOLDS(GEOWAKE("query", "ships", "--auths", "admin"), "Bo");
    ASSERT_EXITS(RUN("geowake", "create", "plan", "--wire", "geomesa", "--spec", SHIP_SPEC, "--crs",
                     "local"),
                 1, "EPSG:4326");
    ASSERT_EXITS(RUN("geowake", "create", "a b", "--wire", "geomesa", "--spec", SHIP_SPEC), 1,
                 "needs a geomesa.kafka.topic");
    ASSERT_EXITS(RUN("geowake", "create", "twin", "--wire", "geomesa", "--spec",
                     formatted(SHIP_SPEC ";geomesa.kafka.topic='%s'", mesa_topic("ships"))),
                 1, "attach it instead");
}

Test(writing, a_clear_parts_what_one_writer_puts_before_and_after)
{
    use_new_store(true);
    gw_store *store = open_store(NULL);
    gw_type *type = NULL;
    const gw_type_options options = {
        .name = "ships", .spec = SHIP_SPEC, .partitions = 6, .wire = GW_WIRE_GEOMESA};
    ASSERT_OK(gw_store_create_type(store, &options, &type, &failure));
    gw_writer *writer = open_writer(type);
    gw_view *view = open_live(type);
    for (int round = 0; round < 10; round++) {
        for (int i = 0; i < 110; i++) {
            if (i == 100) ASSERT_OK(gw_writer_clear(writer, &failure));
            ASSERT_OK(gw_writer_put(writer, formatted("%d", i), &(gw_value){0}, 1, &failure));
        }
        uint64_t count = 0;
        ASSERT_OK(gw_writer_flush(writer, &failure));
        ASSERT_OK(gw_view_sync(view, &failure));
        ASSERT_OK(gw_view_count(view, NULL, &count, &failure));
        cr_assert_eq(count, 10);
    }
    ASSERT_OK(gw_writer_close(writer, &failure));
    gw_view_close(view);
    gw_store_close(store);
}
