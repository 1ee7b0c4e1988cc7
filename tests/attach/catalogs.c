/* Following GeoMesa's catalog, and leaving it alone. */
#include "attach/mesa.h"
#include "store/store.h"

Test(catalogs, types_are_followed_from_creation_to_removal)
{
    mesa_start();
    gw_store *store = open_store(NULL);
    gw_type *type = NULL;
    ASSERT_FAILS(gw_store_open_type(store, "ships", &type, &failure), GW_ERR_NOT_FOUND, "ships");
    mesa_create("ships", SHIP_SPEC, 1);
    mesa_put("ships", "a", 1, NULL);
    type = open_type(store, "ships");
    gw_view *view = open_live(type);
    ASSERT_TEXT(state_of(view, NULL), "a=1 ");

    const char *wider = "number:Integer,*geom:Geometry,name:String";
    mesa_set_spec("ships", "ships", wider);
    const gw_value values[] = {gw_integer_value(2), gw_point_value(1, 1), gw_string_value("Bo")};
    mesa_send((mesa_record){"ships", "b", wider, values, .form = GW_GEOMESA_AVRO});
    ASSERT_TEXT(synced_state(view), "a=1 b=2 ");
    ASSERT_HOLDS(gw_view_schema(view)->spec, wider);

    /* One entry at a time, with the date last. */
    const char *id = gw_type_schema(type)->id;
    mesa_set_spec("big boats", "ships", wider);
    ASSERT_TEXT(GEOWAKE("types"), "big boats\n");
    mesa_set_entry("ships~attributes", NULL);
    ASSERT_TEXT(synced_state(view), "a=1 b=2 ");
    cr_assert_eq(open_type(store, "big boats"), type);
    ASSERT_TEXT(gw_view_schema(view)->name, "big boats");
    ASSERT_TEXT(gw_type_schema(type)->id, id);
    ASSERT_HOLDS(GEOWAKE("track", "big boats", "b", "--line"), "POINT (1 1)");

    mesa_set_entry("ships~stats-date", NULL);
    mesa_set_entry("big boats~attributes", NULL);
    kafka_delete_topic(mesa_topic("ships"));
    ASSERT_FAILS(gw_view_sync(view, &failure), GW_ERR_NOT_FOUND, "dropped");
    gw_view_close(view);
    ASSERT_TEXT(GEOWAKE("types"), "");

    /* The same topic, but none of the old history. */
    mesa_create("ships", SHIP_SPEC, 1);
    mesa_put("ships", "c", 3, NULL);
    ASSERT_TEXT(replayed(open_type(store, "ships"), NULL, NULL), "c=3 ");
    gw_store_close(store);
}

Test(catalogs, a_bad_entry_hides_no_other_type)
{
    mesa_start();
    mesa_set_entry("no tilde", "{}");
    mesa_set_entry("broken~attributes", "name:Strng");
    mesa_set_entry("homeless~attributes", SHIP_SPEC);
    mesa_set_entry("escaping~attributes", SHIP_SPEC ";geomesa.kafka.topic='../x'");
    mesa_create("ships", SHIP_SPEC, 1);
    ASSERT_TEXT(ASSERT_EXITS(RUN("geowake", "types"), 0, "Strng"), "ships\n");
    ASSERT_EXITS(RUN("geowake", "query", "homeless"), 1, "is no topic name");
    ASSERT_EXITS(RUN("geowake", "query", "escaping"), 1, "is no topic name");
}

Test(catalogs, nothing_of_geomesas_is_changed)
{
    mesa_start();
    mesa_create("ships", SHIP_SPEC, 1);
    mesa_put("ships", "a", 1, NULL);
    const char *topic = mesa_topic("ships"), *retention = kafka_setting(topic, "retention.ms");
    GEOWAKE("attach", "copy", "--topic", topic, "--retention", "1h");
    GEOWAKE("layer", "first", "ships", "serial = 1");
    GEOWAKE("create", "zones", "--spec", "*geom:Polygon");
    GEOWAKE("alter", "copy", "--retention", "2h");
    ASSERT_TEXT(GEOWAKE("types"), "copy\nfirst\nships\nzones\n");
    ASSERT_EXITS(RUN("geowake", "create", "ships", "--spec", SHIP_SPEC), 1, "exists already");
    ASSERT_HOLDS(GEOWAKE("describe", "copy"), "geomesa (attached)");
    for (const char *const *name = WORDS("copy", "first"); *name; name++) {
        ASSERT_TEXT(GEOWAKE("query", *name), "fid,serial,geom\na,1,POINT (1 0)\n");
        GEOWAKE("drop", *name);
    }
    GEOWAKE("drop", "zones");
    ASSERT_TEXT(GEOWAKE("types"), "ships\n");

    gw_store *store = open_store(NULL);
    cr_assert_eq(topic_length(store, mesa_catalog()), 2);
    cr_assert_eq(topic_length(store, topic), 1);
    gw_store_close(store);
    ASSERT_TEXT(kafka_setting(topic, "retention.ms"), retention);
    ASSERT_TEXT(kafka_setting(topic, "message.timestamp.type"), "CreateTime");
}

Test(catalogs, attaching_says_what_is_wrong)
{
    mesa_start();
    kafka_create_topic(mesa_topic("wide"), 3);
    ASSERT_EXITS(RUN("geowake", "attach", "x", "--spec", SHIP_SPEC), 1, "no topic was given");
    ASSERT_EXITS(
        RUN("geowake", "attach", "x", "--spec", SHIP_SPEC, "--topic", mesa_topic("absent")), 1,
        "cannot find the topic");
    ASSERT_EXITS(
        RUN("geowake", "attach", "x", "--spec", SHIP_SPEC, "--topic", "t", "--brokers", ""), 1,
        "no brokers");
    ASSERT_EXITS(RUN("geowake", "attach", "x", "--spec", "*geom:Point:srid=3857", "--topic",
                     mesa_topic("wide")),
                 1, "EPSG:4326");
    ASSERT_EXITS(RUN("geowake", "attach", "x", "--topic", mesa_topic("wide")), 1,
                 "give its --spec");
    GEOWAKE("attach", "x", "--spec", SHIP_SPEC, "--topic", mesa_topic("wide"));
    ASSERT_EXITS(RUN("geowake", "delete", "x", "a"), 1, "names no partitioner");
    ASSERT_EXITS(RUN("geowake", "alter", "x", "--widen", "serial:Long"), 1, "would misread");
}

static void send_early_records(const char *wider)
{
    const gw_value values[] = {gw_integer_value(2), gw_point_value(1, 1), gw_string_value("Bo")};
    mesa_put("ships", "a", 1, NULL);
    mesa_send(
        (mesa_record){"ships", "a", wider, values, .label = "secret", .form = GW_GEOMESA_AVRO});
    mesa_send((mesa_record){"ships", "b", wider, values, .form = GW_GEOMESA_AVRO});
    mesa_send((mesa_record){"ships", "c", wider, values, .form = GW_GEOMESA_KRYO});
    mesa_send((mesa_record){"ships", "d", wider, values, .form = GW_GEOMESA_KRYO});
    mesa_send((mesa_record){.topic = "ships", .id = "d"});
    mesa_send_bytes(mesa_topic("ships"), 0, (gw_bytes){(const uint8_t *)"e", 1},
                    (gw_bytes){(const uint8_t *)"{oops", 5}, 0);
    mesa_put("ships", "f", 6, NULL);
}

static void check_early_records(bool attached)
{
    const char *wider = SHIP_SPEC ",name:String";
    mesa_start();
    mesa_create("ships", SHIP_SPEC, 1);
    if (attached) GEOWAKE("attach", "copy", "--topic", mesa_topic("ships"), "--spec", SHIP_SPEC);
    gw_store *store = open_store(NULL), *cleared = NULL;
    const char *name = attached ? "copy" : "ships";
    gw_type *type = open_type(store, name);
    gw_view *view = open_live(type);
    send_early_records(wider);
    ASSERT_TEXT(synced_state(view), "a=1 f=6 ");
    cr_assert_eq(gw_view_describe(view).rejected, 5);
    ASSERT_HOLDS(notices(), "partition 0, offset 3: it has 3 attributes, but the type has 2");
    ASSERT_TEXT(replayed(type, NULL, NULL), "a=1 f=6 ");
    if (attached) index_history(type);

    /* The history alone has them now. */
    kafka_delete_records(mesa_topic("ships"), 0, -1);
    if (attached)
        GEOWAKE("alter", name, "--add", "name:String");
    else
        mesa_set_spec("ships", "ships", wider);
    ASSERT_TEXT(synced_state(view), "b=2 c=2 f=6 ");
    cr_assert_eq(gw_view_describe(view).rejected, 1);
    gw_view_close(view);
    ASSERT_HOLDS(GEOWAKE("history", name, "--auths", "secret"), "a,");
    ASSERT_HOLDS(GEOWAKE("query", name, "name = 'Bo'", "--count"), "2");
    ASSERT_OK(gw_store_open_for(store, "secret", &cleared, &failure));
    ASSERT_TEXT(replayed(open_type(cleared, name), NULL, NULL), "a=2 b=2 c=2 f=6 ");
    uint64_t records = 0;
    ASSERT_OK(gw_type_verify(type, NULL, NULL, &records, &failure));
    cr_assert_eq(records, 8);
    gw_store_close(cleared);
    gw_store_close(store);
}

Test(catalogs, records_from_before_their_schema_are_read_once_it_is_listed)
{
    check_early_records(false);
}

Test(catalogs, records_from_before_their_schema_are_read_once_it_is_altered)
{
    check_early_records(true);
}

Test(catalogs, a_history_restores_with_its_labels_and_clears)
{
    mesa_start();
    mesa_create("ships", SHIP_SPEC, 1);
    mesa_put("ships", "a", 1, NULL);
    mesa_send((mesa_record){.topic = "ships", .id = ""});
    mesa_put("ships", "b", 2, "secret");
    mesa_put("ships", "c", 3, NULL);
    GEOWAKE("backup", scratch_path("copy"));
    gw_store *store = open_store("copy");
    const char *file = formatted("%s", open_type(store, "ships")->path);
    gw_store_close(store);
    use_new_store(false);
    GEOWAKE("restore", file);
    ASSERT_TEXT(GEOWAKE("query", "ships", "--count"), "1\n");
    ASSERT_TEXT(GEOWAKE("query", "ships", "--count", "--auths", "secret"), "2\n");
}
