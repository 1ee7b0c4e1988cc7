/* What results write, ingest reads back unchanged. */
#include "ingest/loading.h"

#include "base/buffer.h"

static const char every_type[] =
    "s:String,code:String,fid:String,time:Long,lon:Double,lat:Double,i:Integer,l:Long,f:Float,"
    "d:Double,b:Boolean,dtg:Date,stamp:Timestamp,u:UUID,bytes:Bytes,list:List[Integer],"
    "words:List[String],map:Map[Integer,Double],route:LineString,*geom:Geometry";

enum { ATTRIBUTES = 20 };

static const char *const features[][1 + ATTRIBUTES] = {
    {"007",
     "=1+1",
     "007",
     "x",
     "1592057109",
     "1.5",
     "2.5",
     "-2147483648",
     "9223372036854775807",
     "0.1",
     "0.30000000000000004",
     "true",
     "2020-06-13T10:00:00.250Z",
     "1842-10-25",
     "123e4567-e89b-12d3-a456-426614174000",
     "+/+/",
     "[1,null,3]",
     "[\"a,b\",\"\"]",
     "{\"1\":0.5,\"2\":\"NaN\"}",
     "LINESTRING (1 2, 3 4)",
     "POINT Z (180 -90 5)"},
    {"-a, \"b\"", "",   "12",  NULL, "1592057110", "1",          "2",
     "0",         "-1", "NaN", "-0", "false",      "1969-12-31", NULL,
     NULL,        "",   "[]",  "[]", "{}",         NULL,         "POLYGON ((0 0, 1 0, 1 1, 0 0))"},
    {"null geometry", " two\r\nlines; 'é' ", "NA", [10] = "1e21"},
    {"'quoted", "'", "true", [10] = "-Infinity", [20] = "POINT EMPTY"},
    {"#", "2020-06-13", "POINT (1 2)"},
};

static void write_features(void)
{
    gw_type *type = open_type(test_store(), "t");
    gw_writer *writer = open_writer(type);
    gw_arena *arena = gw_arena_new();
    for (size_t i = 0; i < GW_COUNT_OF(features); i++) {
        gw_value values[ATTRIBUTES] = {0};
        for (int a = 0; a < ATTRIBUTES; a++)
            if (features[i][a + 1])
                ASSERT_OK(gw_value_parse(&gw_type_schema(type)->attributes[a],
                                         gw_text_of(features[i][a + 1]), arena, &values[a],
                                         &failure));
        ASSERT_OK(gw_writer_put(writer, features[i][0], values, ATTRIBUTES, &failure));
    }
    ASSERT_OK(gw_writer_close(writer, &failure));
    gw_arena_free(arena);
}

static void round_trip(gw_output_format format)
{
    create_type(every_type, NULL);
    write_features();
    const char *written = state_as(format, NULL), *as_csv = state_as(GW_OUTPUT_CSV, NULL);
    drop_type();

    create_type(every_type, NULL);
    ASSERT_OK(LOAD(written, 0));
    cr_assert_eq(report.written, GW_COUNT_OF(features), "%s", report.reasons[0].first_detail);
    cr_assert_str_eq(spec(), every_type);
    cr_assert_str_eq(state_as(GW_OUTPUT_CSV, NULL), as_csv);
    drop_type();

    ASSERT_OK(LOAD(written, 0));
    cr_assert_str_eq(state_as(format, NULL), written, "%s\n%s", state_as(format, NULL), written);
    ASSERT_HOLDS(spec(), "time:Integer,lon:Double,lat:Double,i:Integer,l:Long,f:Double,d:Double,"
                         "b:Boolean,dtg:Date,stamp:Date,");
    ASSERT_HOLDS(spec(), "list:List[Integer],words:List[String],map:Map[String,Double],"
                         "route:LineString,*geom:Geometry");
}

Test(round_trip, csv)
{
    round_trip(GW_OUTPUT_CSV);
}

Test(round_trip, geojson)
{
    round_trip(GW_OUTPUT_GEOJSON);
}

Test(round_trip, geojson_lines)
{
    round_trip(GW_OUTPUT_GEOJSONL);
}

Test(round_trip, the_id_stands_beside_columns_that_look_like_ids)
{
    const char *file = "fid,MMSI,time,geom\na,7,2020-06-13T10:00:00Z,POINT (1 2)\n";
    ASSERT_OK(LOAD(file, 0));
    cr_assert_str_eq(state_as(GW_OUTPUT_CSV, NULL), file);
    ASSERT_OK(LOAD(file, .id = "mmsi"));
    cr_assert_str_eq(rows("source_fid"), "7,a\na,\n");
}

Test(round_trip, with_no_geometry_or_only_null_ones)
{
    static const char *const files[] = {"fid,n\na,1\n", "fid\na\nb\n",
                                        "fid,lon,lat,geom\na,1,2,\n"};
    for (size_t i = 0; i < GW_COUNT_OF(files); i++) {
        ASSERT_OK(LOAD(files[i], 0));
        cr_assert_str_eq(state_as(GW_OUTPUT_CSV, NULL), files[i]);
        drop_type();
    }
}
