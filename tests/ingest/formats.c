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

Test(json, pythons_nan_is_null)
{
    ASSERT_OK(LOAD("{\"id\":1,\"lon\":1,\"lat\":2,\"v\":NaN}\n{\"id\":2,\"lon\":NaN,\"lat\":NaN}\n"
                   "{\"id\":3,\"lon\":1,\"lat\":2,\"v\":-Infinity}\n",
                   0));
    ASSERT_OK(LOAD("[\n{\"id\":4,\"lon\":1,\"lat\":2,\n\"v\":NaN}]", 0));
    cr_assert_str_eq(spec(), "id:Integer,v:Double,*geom:Point:srid=4326");
    cr_assert_str_eq(rows("v"), "1,\n3,-Infinity\n4,\n");
}

Test(json, an_envelope_gives_the_rows_in_it)
{
    ASSERT_OK(LOAD(
        "{\"header\":{\"v\":2},\"alerts\":[{\"a\":1}],\"data\":{\"entity\":[{\"id\":0},\n"
        "{\"id\":1,\"pos\":{\"lon\":1,\"lat\":2}},\n"
        "{\"id\":2,\"pos\":{\"lon\":1,\"lat\":99}},{\"id\":3,\"pos\":{\"lon\":3,\"lat\":4}}]}}",
        0));
    cr_assert_str_eq(state_as(GW_OUTPUT_CSV, NULL),
                     "fid,id,geom\n1,1,POINT (1 2)\n3,3,POINT (3 4)\n");
    cr_assert(report.skipped == 1 && report.reasons[0].first[0].line == 3);
    drop_type();
    ASSERT_OK(LOAD("{\"rows\":[{\"e\":1,\"n\":2}],\"unit\":{\"tag\":\"a\"}}\n"
                   "{\"rows\":[{\"e\":3,\"n\":4}],\"unit\":{\"tag\":\"b\"}}\n",
                   .id = "unit.tag", .lon = "e", .lat = "n"));
    cr_assert_str_eq(rows("geom"), "a,POINT (1 2)\nb,POINT (3 4)\n");
}

Test(json, a_record_with_a_position_is_no_envelope)
{
    ASSERT_OK(LOAD("{\"id\":1,\"stops\":[{\"lon\":5,\"lat\":6}],\"lon\":1,\"lat\":2}", 0));
    ASSERT_OK(LOAD("{\"id\":2,\"stops\":[{\"lon\":5,\"lat\":6}],\"e\":3,\"n\":4}", .lon = "e",
                   .lat = "n"));
    cr_assert_str_eq(rows("geom"), "1,POINT (1 2)\n2,POINT (3 4)\n");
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

Test(gpx, tracks_of_one_name_are_one_feature_unless_their_times_overlap)
{
    const gw_ingest_input inputs[] = {
        {.name = scratch_file("1.gpx", "<gpx>" TRACK("a", SEGMENT(FIX(4) FIX(6)))
                                           TRACK("a", SEGMENT(FIX(3) FIX(5))) "</gpx>")},
        {.name = scratch_file("2.gpx", "<gpx>" TRACK("a", SEGMENT(FIX(0) FIX(1)))
                                           TRACK("a", SEGMENT(FIX(6) FIX(7)))
                                               TRACK("a", SEGMENT(FIX(2) FIX(9))) "</gpx>")}};
    ASSERT_OK(load_inputs(inputs, 2, (gw_ingest_options){0}));
    cr_assert_str_eq(rows("time"), "a,2020-06-13T10:07:00Z\na (2),2020-06-13T10:05:00Z\n"
                                   "a (3),2020-06-13T10:09:00Z\n");
    cr_assert(report.written == 10 && strstr(told, "2.gpx is the feature 'a (3)'"), "%s", told);
}

Test(gpx, points_without_times_name_the_way_out)
{
    const char *file = "<gpx>" TRACK("a", SEGMENT(FIX(0)))
        TRACK("b", SEGMENT("<trkpt lat='2' lon='1'/><trkpt lat='4' lon='3'/>")) "</gpx>";
    ASSERT_OK(LOAD(file, 0));
    cr_assert(strstr(report.reasons[0].first_detail, "time=none"));
    drop_type();
    ASSERT_OK(LOAD(file, .time = "none", .id = "none"));
    cr_assert(report.rejected == 0 && count_at(NULL, NULL) == 3);
}

#define PLACEMARK(content) "<Placemark>" content "</Placemark>"
#define KML(content)                                                                               \
    "<kml xmlns='http://www.opengis.net/kml/2.2' "                                                 \
    "xmlns:gx='urn:gx'><Document><name>no</name>" content "</Document></kml>"
#define WHEN(minute) "<when>2020-06-13T10:0" #minute ":00Z</when>"
#define RING(side, tuples)                                                                         \
    "<" side "BoundaryIs><LinearRing><coordinates>" tuples "</coordinates></LinearRing></" side    \
    "BoundaryIs>"

Test(kml, a_track_keeps_its_times_values_and_breaks)
{
    ASSERT_OK(LOAD(
        KML(PLACEMARK("<LookAt><gx:TimeStamp>" WHEN(
            9) "</gx:TimeStamp></LookAt><gx:MultiTrack>"
               "<gx:Track>" WHEN(0) WHEN(
                   1) "<gx:coord>1 2 30</gx:coord><gx:coord/></gx:Track>"
                      "<gx:Track>" WHEN(2) "<gx:coord>3 4 50</gx:coord><ExtendedData><SchemaData>"
                                           "<gx:SimpleArrayData "
                                           "name='hr'><gx:value>140</gx:value></gx:SimpleArrayData>"
                                           "<gx:SimpleArrayData "
                                           "name='odd'><gx:value>1</gx:value><gx:value>2</"
                                           "gx:value></gx:SimpleArrayData>"
                                           "</SchemaData></ExtendedData></gx:Track></"
                                           "gx:MultiTrack><name>Ride</name>")),
        0));
    cr_assert_str_eq(state_as(GW_OUTPUT_CSV, NULL),
                     "fid,track_name,time,ele,hr,segment_start,geom\n"
                     "Ride,Ride,2020-06-13T10:02:00Z,50,140,true,POINT (3 4)\n");
    cr_assert_eq(count_at("2020-06-13T10:00:30Z", &(gw_box){1, 2, 1, 2}), 1);
    cr_assert(report.skipped == 1 && strstr(told, "Left out 'odd'"));
    ASSERT_FAILS(
        LOAD(KML(PLACEMARK("<gx:Track>" WHEN(0) WHEN(1) "<gx:coord>1 2</gx:coord></gx:Track>")), 0),
        GW_ERR_INVALID, "line 1: the track has 2 times, but 1 positions");
}

Test(kml, each_other_placemark_is_a_feature)
{
    ASSERT_OK(LOAD(
        KML(PLACEMARK("<name>7</name><TimeStamp>" WHEN(
            0) "</TimeStamp><ExtendedData><Data "
               "name='n'><displayName>N</displayName><value>5</value></Data></"
               "ExtendedData><Point><coordinates> 1, 2,0 </coordinates></Point>")
                PLACEMARK(
                    "<ExtendedData><SchemaData><SimpleData "
                    "name='n'>6</SimpleData></SchemaData></"
                    "ExtendedData><LineString><coordinates>1,2,9\n3,4</coordinates></LineString>")
                    PLACEMARK("<MultiGeometry><Polygon>" RING("outer", "0,0,0 9,0,0 9,9,0")
                                  RING("inner", "5,1 6,1 6,2 5,1") "</Polygon><Polygon>" RING(
                                      "outer", "10,0 19,0 19,9 10,0") "</Polygon></MultiGeometry>")
                        PLACEMARK("<MultiGeometry><Point><coordinates>1,2</coordinates></"
                                  "Point><LineString><coordinates>1,2 "
                                  "3,4</coordinates></LineString></MultiGeometry>")
                            PLACEMARK("<name>nowhere</name>") PLACEMARK(
                                "<LineString><coordinates>1,2 east</coordinates></LineString>")),
        0));
    cr_assert_str_eq(
        rows("name,time,n,geom"),
        "input-placemark-1,\"7\",2020-06-13T10:00:00Z,5,POINT (1 2)\n"
        "input-placemark-2,,,6,\"LINESTRING Z (1 2 9, 3 4 0)\"\n"
        "input-placemark-3,,,,\"MULTIPOLYGON (((0 0, 9 0, 9 9, 0 0), (5 1, 6 1, 6 2, 5 1)), ((10 "
        "0, 19 0, 19 9, 10 0)))\"\n"
        "input-placemark-4,,,,\"GEOMETRYCOLLECTION (POINT (1 2), LINESTRING (1 2, 3 4))\"\n");
    cr_assert(report.skipped == 1 && report.rejected == 1);
}

#define TRACKPOINT(minute, more)                                                                   \
    "<Trackpoint><Time>2020-06-13T10:0" #minute ":00Z</Time>" more "</Trackpoint>"
#define PLACED                                                                                     \
    "<Position><LatitudeDegrees>2</LatitudeDegrees><LongitudeDegrees>1</LongitudeDegrees></"       \
    "Position>"

Test(tcx, an_activity_is_a_track_that_a_pause_breaks_and_a_lap_does_not)
{
    ASSERT_OK(LOAD(
        "<TrainingCenterDatabase><Activities><Activity Sport='Biking'><Id>x</Id>"
        "<Lap><Track>" TRACKPOINT(
            0, PLACED) "</Track></Lap><Lap><Cadence>1</"
                       "Cadence><Track>" TRACKPOINT(
                           1, PLACED
                           "<HeartRateBpm><Value>140</Value></"
                           "HeartRateBpm><Extensions><TPX><Watts>200</"
                           "Watts></TPX></Extensions>") "</Track></"
                                                        "Lap><Creator><Name>"
                                                        "Watch</Name></"
                                                        "Creator></"
                                                        "Activity></"
                                                        "Activities>"
                                                        "<Courses><Course><"
                                                        "Name>Loop</"
                                                        "Name><"
                                                        "Track>" TRACKPOINT(
                                                            0,
                                                            PLACED) "</Track><Track>" TRACKPOINT(1,
                                                                                                 "")
                                                            TRACKPOINT(2, PLACED) "</"
                                                                                  "Trac"
                                                                                  "k>"
                                                                                  "<Cou"
                                                                                  "rseP"
                                                                                  "oint"
                                                                                  "><"
                                                                                  "Name"
                                                                                  ">Lef"
                                                                                  "t</"
                                                                                  "Name"
                                                                                  ">" PLACED "</"
                                                                                  "Cour"
                                                                                  "sePo"
                                                                                  "int>"
                                                                                  "</"
                                                                                  "Cour"
                                                                                  "se><"
                                                                                  "/Cou"
                                                                                  "rses"
                                                                                  "></"
                                                                                  "Trai"
                                                                                  "ning"
                                                                                  "Cent"
                                                                                  "erDa"
                                                                                  "taba"
                                                                                  "se>",
        0));
    cr_assert_str_eq(state_as(GW_OUTPUT_CSV, NULL),
                     "fid,track_type,time,hr,power,track_name,segment_start,name,geom\n"
                     "Loop,,2020-06-13T10:02:00Z,,,Loop,true,,POINT (1 2)\n"
                     "input-trk-1,Biking,2020-06-13T10:01:00Z,140,200,,,,POINT (1 2)\n"
                     "input-wpt-1,,,,,,,Left,POINT (1 2)\n");
    cr_assert_eq(report.skipped, 1);
}

Test(gpx, other_xml_is_refused)
{
    ASSERT_FAILS(LOAD("<osm/>", 0), GW_ERR_INVALID, "not GPX");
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

Test(json, a_large_envelope_is_not_held)
{
    const char *head =
        repeated("{\"points\":[{\"lon\":1,\"lat\":2}", ",{\"a\":[%d,0,0,0,0,0,0,0]}", 26000);
    ASSERT_OK(LOAD(formatted("%s,{\"lon\":3,\"lat\":4}],\"next\":[{}]}", head), 0));
    cr_assert(report.written == 2 && report.skipped == 26000);
    ASSERT_FAILS(LOAD(formatted("%s],\"lon\":3}", head), 0), GW_ERR_INVALID,
                 "more positions after");
}

Test(limits, each_is_named)
{
    ASSERT_FAILS(LOAD(repeated("lon,lat", ",c%d", 5000), 0), GW_ERR_INVALID, "4096 columns");
    ASSERT_FAILS(LOAD(repeated("", "{\"k%d\":1}\n", 5000), 0), GW_ERR_INVALID,
                 "4096 different columns");
    ASSERT_FAILS(LOAD(repeated("<gpx>", "<e%d>", 100), 0), GW_ERR_INVALID, "64 deep");
    ASSERT_FAILS(LOAD(repeated("<gpx><wpt>", "<e>%d</e>", 300), 0), GW_ERR_INVALID, "256 values");
}
