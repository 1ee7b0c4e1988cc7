/* Files as QGIS, PostGIS, R and spreadsheets export them. */
#include "ingest/loading.h"

#include <string.h>

Test(exports, a_layer_with_a_fid_is_no_result)
{
    const char *const files[] = {
        "fid,mmsi,time,X,Y,sog\n"
        "\"1\",\"7\",\"2020-01-01 00:00\",1,2,\"3.5\"\n\"2\",\"7\",\"2020-01-01 "
        "00:01\",1,3,\"4.5\"\n",
        "\"fid\",\"mmsi\",\"time\",\"X\",\"Y\",\"sog\"\n"
        "1,7,\"2020-01-01 00:00\",1,2,3.5\n2,7,\"2020-01-01 00:01\",1,3,4.5\n"};
    for (size_t i = 0; i < 2; i++) {
        ASSERT_OK(LOAD(files[i], 0));
        ASSERT_TEXT(rows("time,sog,geom"), "7,2020-01-01T00:01:00Z,4.5,POINT (1 3)\n");
        drop_type();
    }
    ASSERT_OK(LOAD("fid,zip,geom\n\" 1\",\"10001\",POINT (1 2)\n", 0));
    ASSERT_TEXT(rows("zip"), "\" 1\",\"10001\"\n");
}

Test(exports, what_looks_like_a_result_says_what_it_passed_over)
{
    ASSERT_OK(LOAD("fid,mmsi,time,WKT\n1,7,1592057109,POINT (1 2)\n", 0));
    ASSERT_HOLDS(told, "To follow each 'mmsi' instead, name it with `id`");
    ASSERT_HOLDS(told, "'time' is kept as a number");
    drop_type();
    ASSERT_OK(LOAD("fid,mmsi,geom\n7,7,POINT (1 2)\n", 0));
    cr_assert_null(strstr(told, "`id`"));
}

#define POINT_1_2 "0101000020E6100000000000000000F03F0000000000000040"

Test(exports, postgis_writes_geometries_in_hexadecimal)
{
    ASSERT_OK(LOAD("id,hash,geom\n"
                   "a," POINT_1_2 "," POINT_1_2 "\n"
                   "b,,\\x000000000140080000000000004010000000000000\n"
                   "c,,0101000020110F000000000000000000000000000000000000\n"
                   "d,,0101000020E6100000000000000000F03F\n"
                   "e,,\n",
                   0));
    ASSERT_TEXT(spec(), "id:String,hash:String,*geom:Point:srid=4326");
    ASSERT_TEXT(rows("geom"), "a,POINT (1 2)\nb,POINT (3 4)\nc,POINT (0 0)\n");
    cr_assert(report.rejected == 1 && report.skipped == 1);
    drop_type();
    ASSERT_OK(LOAD("id,place\na," POINT_1_2 "\n", .geometry = "place"));
    ASSERT_TEXT(rows("place"), "a,POINT (1 2)\n");
}

Test(exports, ids_that_a_spreadsheet_rounded_are_rejected)
{
    ASSERT_OK(LOAD("imei;lon;lat\n3.56938E+14;1;2\n3,56938E+14;3;4\nE+1;5;6\n", 0));
    ASSERT_TEXT(rows("geom"), "E+1,POINT (5 6)\n");
    cr_assert_eq(report.rejected, 2);
    ASSERT_HOLDS(report.reasons[0].first_detail, "a spreadsheet has rounded '3.56938E+14'");
}

Test(exports, ids_that_repeat_without_a_time_are_pointed_out)
{
    const char *file = "id,lon,lat\n1,1,2\n2,1,2\n1,3,4\n";
    ASSERT_OK(LOAD(file, 0));
    ASSERT_HOLDS(told, "Ids repeat, such as '1'");
    ASSERT_HOLDS(told, "line 4)");
    drop_type();
    ASSERT_OK(LOAD(file, .id = "none"));
    cr_assert_null(strstr(told, "repeat"));
    cr_assert_eq(count_at(NULL, NULL), 3);
}

Test(exports, messages_name_the_value_at_fault)
{
    ASSERT_FAILS(LOAD("id,lon,lat,time\na,1,2,2020-06-13\nb,1,2,soon\nc,1,2,later\n", 0),
                 GW_ERR_INVALID, "such as 'soon'");
    ASSERT_FAILS(LOAD("id,lon,lat,time\na,1,2,43995.58\n", 0), GW_ERR_INVALID, "(excel, if");
    ASSERT_OK(LOAD("id,lon,lat,time\na,1,2,2020-06-13\nb,1,2,2020-06-13\nc,1,2,NA\n", 0));
    cr_assert(report.rejected == 1 && !strstr(told, "read as null"));
    drop_type();
    ASSERT_OK(LOAD("{\"lon\":1,\"lat\":2,\"sog\":\"12.5\"}\n", 0));
    ASSERT_HOLDS(told, "line 1) is in quotes.");
    drop_type();
    ASSERT_OK(LOAD("lon;lat;sog\n1,5;2;12,5\n1,5;2;1.234,5\n", 0));
    ASSERT_HOLDS(told, "since '1.234,5'");
}

Test(exports, hemispheres_may_have_columns_of_their_own)
{
    ASSERT_OK(LOAD("id,lat,N/S,lon,E/W\na,40.5,N,74.1,W\nb,33.5,S,151,E\nc,-1,S,-2,W\n", 0));
    ASSERT_TEXT(rows("geom"), "a,POINT (-74.1 40.5)\nb,POINT (151 -33.5)\nc,POINT (-2 -1)\n");
    ASSERT_HOLDS(told, "'lon' with 'E/W' and 'lat' with 'N/S'");
    drop_type();
    ASSERT_OK(LOAD("id,lat,lon,heading\na,40.5,74.1,W\n", 0));
    ASSERT_TEXT(rows("geom"), "a,POINT (74.1 40.5)\n");
}

Test(exports, a_time_of_day_is_not_dropped_unasked)
{
    const char *file = "id,Datum,Uhrzeit,lon,lat\na,13.06.2020,14:05,1,2\na,13.06.2020,09:05,3,4\n";
    ASSERT_FAILS(LOAD(file, 0), GW_ERR_INVALID, "'Uhrzeit' may be their time of day");
    ASSERT_FAILS(LOAD("id,date,time,lon,lat\na,2020-06-13,1405,1,2\n", 0), GW_ERR_INVALID,
                 "'time' may be");
    ASSERT_OK(LOAD(file, .time_of_day = "Uhrzeit"));
    ASSERT_TEXT(rows("Datum,geom"), "a,2020-06-13T14:05:00Z,POINT (1 2)\n");
    drop_type();
    ASSERT_OK(LOAD(file, .time = "Datum"));
    ASSERT_TEXT(rows("Datum"), "a,2020-06-13T00:00:00Z\n");
}
