/* JSON lines, GeoJSON and GPX. */
#include "ingest/loading.h"

#include "base/buffer.h"

#define POINT "{\"type\":\"Point\",\"coordinates\":[1,2]}"
#define FEATURE(id)                                                                                \
    "{\"type\":\"Feature\",\"id\":" id ",\"geometry\":" POINT ",\"properties\":{\"v\":1}}"

Test(json, nested_keys_become_paths)
{
    ASSERT_OK(LOAD("{\"vehicle\":{\"id\":\"007\"},\"trip\":{\"id\":1},\"timestamp\":1592057109,"
                   "\"pos\":{\"lat\":2,\"lon\":1},\"tags\":[1,2.5],\"mixed\":[1,\"a\"]}\n"
                   "{\"vehicle\":{\"id\":\"x\"},\"only_unplaced\":1}\n",
                   0));
    cr_assert_str_eq(spec(), "vehicle.id:String,trip.id:Integer,timestamp:Date,tags:List[Double],"
                             "mixed:String,*geom:Point:srid=4326");
    cr_assert_str_eq(rows("tags,mixed,geom"), "007,\"[1.0,2.5]\",\"[1,\"\"a\"\"]\",POINT (1 2)\n");
    cr_assert_eq(report.skipped, 1);
}

Test(json, a_path_reaches_into_an_array_and_a_member_may_be_a_geometry)
{
    ASSERT_OK(
        LOAD("[{\"id\":1,\"at\":[3,4]},\n{\"id\":2,\"at\":[5,6]}]", .lon = "at.0", .lat = "at.1"));
    ASSERT_OK(LOAD("{\"id\":3,\"location\":" POINT "}", 0));
    cr_assert_str_eq(rows("geom"), "1,POINT (3 4)\n2,POINT (5 6)\n3,POINT (1 2)\n");
}

Test(json, a_broken_line_costs_only_itself)
{
    ASSERT_OK(LOAD(
        "{\"id\":1,\"lon\":1,\"lat\":2}\n{\"id\":2,\"lon\":1,\n{\"id\":3,\"lon\":1,\"lat\":2}\n"
        "{oops\n[1]\n{\"id\":4,\"lon\":1,\"lat\":2}\n{\"id\":5,\"lon\":1,\"lat\":2",
        0));
    cr_assert_str_eq(rows("id"), "1,1\n3,3\n4,4\n");
    cr_assert_str_eq(rejects, "{\"id\":2,\"lon\":1,\n{oops\n[1]\n{\"id\":5,\"lon\":1,\"lat\":2\n");
    cr_assert(report.reasons[0].first[0].line == 2 && report.reasons[0].first[2].line == 7);
}

Test(geojson, collections_and_sequences_give_the_same_features)
{
    static const char *const files[] = {
        "{\"type\":\"FeatureCollection\",\"features\":[\n" FEATURE("1") ",\n" FEATURE("2") "]}",
        "{\"features\":[" FEATURE("1") "," FEATURE("2") "],\"type\":\"FeatureCollection\"}",
        FEATURE("1") "\n" FEATURE("2") "\n",
        "\x1e" FEATURE("1") "\n\x1e" FEATURE("\n2") "\n",
        "\x1e\x1e" FEATURE("1") "\n\x1e" FEATURE("2") "\n",
        FEATURE("\n1") FEATURE("\n2"),
        "[" FEATURE("1") "," FEATURE("2") "]",
    };
    for (size_t i = 0; i < GW_COUNT_OF(files); i++) {
        ASSERT_OK(LOAD(files[i], 0));
        cr_assert_str_eq(state_as(GW_OUTPUT_CSV, NULL),
                         "fid,v,geom\n1,1,POINT (1 2)\n2,1,POINT (1 2)\n");
        cr_assert_eq(report.rows, 2);
        drop_type();
    }
}

Test(geojson, a_cut_collection_writes_nothing)
{
    ASSERT_FAILS(LOAD("{\"type\":\"FeatureCollection\",\"features\":[\n" FEATURE("1") ",\n", 0),
                 GW_ERR_INVALID, "ends too soon");
    cr_assert_not(type_exists());
}

Test(geojson, the_crs_member_counts_wherever_it_stands)
{
    ASSERT_OK(LOAD("{\"features\":[" FEATURE(
                       "1") "],\"type\":\"FeatureCollection\",\"crs\":{\"type\":"
                            "\"name\",\"properties\":{\"name\":\"urn:ogc:def:crs:EPSG::3857\"}}}",
                   0));
    cr_assert_eq(count_at(NULL, &(gw_box){0, 0, 1e-4, 1e-4}), 1);
}

Test(gpx, tracks_move_and_waypoints_stand)
{
    ASSERT_OK(
        LOAD("<gpx xmlns='http://www.topografix.com/GPX/1/1' xmlns:g='urn:g'>\n"
             "<metadata><name>no</name></metadata><wpt lat='6' lon='5'><name>Pier</name></wpt>\n"
             "<trk><name>Run &amp; walk</name><trkseg>\n"
             "<trkpt lat='2' lon='1'><time>2020-06-13T10:00:00Z</time></trkpt>\n"
             "<trkpt lat='4' lon='3'><time>2020-06-13T10:01:00Z</time>\n"
             "<extensions><g:x><g:hr>140</g:hr></g:x></extensions></trkpt></trkseg></trk>\n"
             "<trk><trkseg><trkpt lat='8' lon='7'><time>2020-06-13T10:02:00Z</time></trkpt>\n"
             "<trkpt lat='9' lon='9'/></trkseg></trk></gpx>",
             0));
    cr_assert_str_eq(rows("name,hr,geom"),
                     "Run & walk,,140,POINT (3 4)\ninput-trk-2,,,POINT (7 8)\n"
                     "input-wpt-1,Pier,,POINT (5 6)\n");
    cr_assert_eq(count_at("2020-06-13T10:00:30Z", &(gw_box){1, 2, 1, 2}), 1);
    cr_assert(report.rejected == 1 && report.reasons[0].first[0].line == 8);
}

#define FIX(minute) "<trkpt lat='2' lon='1'><time>2020-06-13T10:0" #minute ":00Z</time></trkpt>"
#define TRACK(name, segments) "<trk><name>" name "</name>" segments "</trk>"
#define SEGMENT(points) "<trkseg>" points "</trkseg>"

Test(gpx, a_later_segment_marks_its_first_point)
{
    ASSERT_OK(LOAD("<gpx>" TRACK("a", SEGMENT(FIX(0) FIX(1)))
                       TRACK("b", SEGMENT("") SEGMENT(FIX(0))) "</gpx>",
                   0));
    cr_assert_str_eq(spec(), "track_name:String,time:Date,*geom:Point:srid=4326");
    ASSERT_OK(LOAD(
        "<gpx>" TRACK("c", SEGMENT(FIX(0)) SEGMENT(FIX(1) FIX(2)))
            TRACK("d", SEGMENT(FIX(0)) SEGMENT(FIX(1))) TRACK("e", SEGMENT(FIX(0)))
                TRACK("f", SEGMENT(FIX(0)) SEGMENT("<trkpt lat='2' lon='1'/>" FIX(1))) "</gpx>",
        0));
    cr_assert(strstr(told, "Added to t: segment_start:Boolean"), "%s", told);
    cr_assert_str_eq(rows("segment_start"), "a,\nb,\nc,\nd,true\ne,\nf,true\n");
}

Test(gpx, other_xml_is_refused)
{
    ASSERT_FAILS(LOAD("<kml/>", 0), GW_ERR_INVALID, "not GPX");
    ASSERT_FAILS(LOAD("<gpx>\n<wpt></gpx>", 0), GW_ERR_INVALID, "line 2: invalid XML");
    ASSERT_FAILS(LOAD("<!DOCTYPE gpx [<!ENTITY a 'b'>]><gpx/>", 0), GW_ERR_INVALID, "entities");
}

static const char *repeated(const char *head, const char *piece, int count)
{
    gw_buffer text = {0};
    gw_buffer_add_string(&text, head);
    for (int i = 0; i < count; i++)
        gw_buffer_printf(&text, piece, i);
    const char *all = formatted("%s", gw_buffer_string(&text));
    gw_buffer_free(&text);
    return all;
}

Test(limits, each_is_named)
{
    ASSERT_FAILS(LOAD(repeated("lon,lat", ",c%d", 5000), 0), GW_ERR_INVALID, "4096 columns");
    ASSERT_FAILS(LOAD(repeated("", "{\"k%d\":1}\n", 5000), 0), GW_ERR_INVALID,
                 "4096 different columns");
    ASSERT_FAILS(LOAD(repeated("<gpx>", "<e%d>", 100), 0), GW_ERR_INVALID, "64 deep");
    ASSERT_FAILS(LOAD(repeated("<gpx><wpt>", "<e>%d</e>", 300), 0), GW_ERR_INVALID, "256 values");
}
