#include "allocation/trial.h"

#include "history/upkeep.h"
#include "store/store.h"

static void clear_boats(gw_store *store)
{
    clear_type(store, "boats");
}

static void drop_boats(gw_store *store)
{
    gw_type *type;
    if (gw_store_open_type(store, "boats", &type, NULL) == GW_OK)
        ASSERT_OK(gw_type_drop(type, &failure));
}

static gw_status print_boats(gw_store *store, FILE *answer)
{
    return print_type(store, "boats", answer);
}

static gw_status put_boats(gw_writer *writer)
{
    for (char id[] = "a"; id[0] <= 'h'; id[0]++) {
        const gw_value values[] = {gw_string_value(id), gw_point_value(id[0], 2)};
        TRY(gw_writer_put(writer, id, values, 2, &failure));
    }
    return gw_writer_delete(writer, "c", &failure);
}

static gw_status write_boats(gw_store *store, FILE *answer)
{
    (void)answer;
    const gw_type_options options = {.name = "boats", .spec = "name:String,*geom:Point"};
    gw_type *type;
    gw_writer *writer;
    TRY(gw_store_ensure_type(store, &options, &type, &failure));
    TRY(gw_writer_open(type, &writer, &failure));
    const gw_status status = put_boats(writer);
    const gw_status closing = gw_writer_close(writer, status == GW_OK ? &failure : NULL);
    return status == GW_OK ? closing : status;
}

Test(writing, a_new_type)
{
    make_fleet(false);
    run_trials((trial){.prepare = drop_boats, .work = write_boats, .read_back = print_boats});
}

static gw_status write_and_read(gw_store *store, FILE *answer)
{
    TRY(write_boats(store, answer));
    return print_boats(store, answer);
}

Test(writing, and_reading_on_kafka)
{
    make_fleet(true);
    run_trials((trial){.prepare = clear_boats, .work = write_and_read});
}

static void write_new_boats(gw_store *store)
{
    drop_boats(store);
    ASSERT_OK(write_boats(store, NULL));
}

static gw_status index_boats(gw_store *store, FILE *answer)
{
    (void)answer;
    gw_type *type;
    TRY(gw_store_open_type(store, "boats", &type, &failure));
    gw_decoder decoder = gw_type_decoder(type, false);
    gw_upkeep upkeep = {.finishing = true, .waits = true, .all_segments = true};
    return gw_history_upkeep(&type->history, &decoder, &upkeep, &failure);
}

static gw_status verify_boats(gw_store *store, FILE *answer)
{
    uint64_t records;
    TRY(gw_type_verify(open_type(store, "boats"), NULL, NULL, &records, &failure));
    fprintf(answer, "%d records\n", (int)records);
    return print_boats(store, answer);
}

Test(writing, slabs)
{
    make_fleet(false);
    run_trials((trial){.prepare = write_new_boats, .work = index_boats, .read_back = verify_boats});
}

static gw_ingest_input input;

static gw_status ingest(gw_store *store, FILE *answer)
{
    gw_ingest_report report;
    TRY(gw_ingest(store, &input, 1, &(gw_ingest_options){.type.name = "boats", .id = "id"}, &report,
                  &failure));
    fprintf(answer, "%d written, %d rejected\n", (int)report.written, (int)report.rejected);
    return GW_OK;
}

static void try_ingest(const char *name, const char *contents)
{
    make_fleet(false);
    input.name = scratch_file(name, contents);
    run_trials((trial){.prepare = drop_boats, .work = ingest, .read_back = print_boats});
}

Test(ingest, csv)
{
    try_ingest("boats.csv", "id,name,crew,time,lon,lat\n"
                            "a,\"Ada, the first\",3,2020-01-01T00:00:00Z,1,2\n"
                            "b,Bo,4,2020-01-01T00:01:00Z,3,4\n"
                            "c,Cy,5,2020-01-01T00:02:00Z,3,400\n");
}

Test(ingest, kml)
{
    try_ingest(
        "boats.kml",
        "<kml><Placemark><name>a</name><Track><when>2020-01-01T00:00:00Z</when><coord>1 "
        "2</coord></Track></Placemark>"
        "<Placemark><name>a</name><Track><when>2020-01-01T00:00:00Z</when><coord>3 "
        "4</coord></Track></Placemark>"
        "<Placemark><LineString><coordinates>1,2 3,4</coordinates></LineString></Placemark></kml>");
}

Test(ingest, geojson)
{
    try_ingest("boats.geojson",
               "{\"type\": \"FeatureCollection\", \"features\": [{\"type\": \"Feature\", "
               "\"properties\": {\"id\": \"a\", \"tags\": [\"x\"], \"hull\": {\"m\": 2.5}}, "
               "\"geometry\": {\"type\": \"LineString\", \"coordinates\": [[1, 2], [3, 4]]}}]}");
}
