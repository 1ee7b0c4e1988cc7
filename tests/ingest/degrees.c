/* Positions that are not two plain numbers. */
#include "ingest/loading.h"

#include "base/buffer.h"

Test(degrees, letters_marks_and_minutes_are_read)
{
    static const char *const cases[] = {
        "49.25N;125.5W",
        "N49.25;W125.5",
        "49,25 N;125,5 W",
        "49.25\u00b0;-125.5\u00b0",
        "N49 15.000;W125 30.000",
        "49-15.0N;125-30.0W",
        "49\u00b015'00\"N;125\u00b0 30\u2032 0.0\u2033 W",
        "+49\u00ba15';\u2212125\u00b030'00''",
    };
    for (size_t i = 0; i < GW_COUNT_OF(cases); i++) {
        ASSERT_OK(LOAD(formatted("id;lat;lon;n\na;%s;1\n", cases[i]), 0));
        ASSERT_TEXT(rows("n,geom"), "a,1,POINT (-125.5 49.25)\n");
        ASSERT_HOLDS(spec(), "n:Integer");
        drop_type();
    }
    ASSERT_OK(LOAD("id,lat,lon\na,0\u00b030'S,-0\u00b015'\nb,49E,125N\nc,49 15,1\nd,N49 60,1\n"
                   "e,-49N,1\nf,N,1\ng,49.5\u00b015',1\nh,49\u00b015\u2033,1\n",
                   0));
    ASSERT_TEXT(rows("geom"), "a,POINT (-0.25 -0.5)\n");
    cr_assert_eq(report.rejected, 7);
}

Test(degrees, a_name_may_give_a_power_of_ten)
{
    static const char *const cases[] = {
        "lat_e7,lon_e7\na,502500000,-10000001",
        "latitudeE7,longitudeE7\na,502500000,-10000001",
        "lat_e7,lon_e7\na,50.25,-1.0000001",
        "lat_dms,lon_dms,lat_dd,lon_dd\na,50 15 N,1 00 W,50.25,-1.0000001",
    };
    for (size_t i = 0; i < GW_COUNT_OF(cases); i++) {
        ASSERT_OK(LOAD(formatted("id,%s\n", cases[i]), 0));
        ASSERT_TEXT(rows("geom"), "a,POINT (-1.0000001 50.25)\n");
        drop_type();
    }
    ASSERT_FAILS(LOAD("id,lat_e7,lon\na,502500000,1\n", 0), GW_ERR_INVALID, "different units");
}

Test(pairs, values_letters_or_the_name_tell_the_order)
{
    static const char *const cases[][3] = {
        {"Position", "33.5,-118.25", "-118.25 33.5"},
        {"Location", "(-118.25, 33.5)", "-118.25 33.5"},
        {"gps", "33.5N 18.25W", "-18.25 33.5"},
        {"coords", "W18 15.0 N33 30.0", "-18.25 33.5"},
        {"lat_lon", "33.5 -18.25", "-18.25 33.5"},
        {"LonLat", "33.5;-18.25", "33.5 -18.25"},
    };
    for (size_t i = 0; i < GW_COUNT_OF(cases); i++) {
        ASSERT_OK(LOAD(formatted("id,%s,n\na,\"%s\",1\nb,,2\n", cases[i][0], cases[i][1]), 0));
        ASSERT_TEXT(rows(cases[i][0]), formatted("a,POINT (%s)\n", cases[i][2]));
        ASSERT_HOLDS(spec(), ":Point:srid=4326,n:Integer");
        cr_assert_eq(report.skipped, 1);
        drop_type();
    }
}

Test(pairs, an_open_order_is_asked_for)
{
    const char *file = "id;Position\nstray;95,10\n";
    for (int i = 0; i < 10; i++)
        file = formatted("%sa;50.5,10.25\n", file);
    ASSERT_FAILS(LOAD(file, 0), GW_ERR_INVALID, "`axis-order=lat-lon` or");
    ASSERT_FAILS(LOAD(file, .axis_order = "yx"), GW_ERR_INVALID, "must be lat-lon or lon-lat");
    ASSERT_OK(LOAD(file, .axis_order = "lat-lon"));
    ASSERT_HOLDS(told, "Position: 'Position' (lat-lon)");
    ASSERT_OK(LOAD("id;where\nb;1,2\n", .geometry = "where", .axis_order = "lon-lat"));
    ASSERT_TEXT(rows("Position"), "a,POINT (10.25 50.5)\nb,POINT (1 2)\n");
    ASSERT_FAILS(LOAD("id,lon,lat\na,1,2\n", .axis_order = "lat-lon"), GW_ERR_INVALID,
                 "one column");
}

Test(pairs, beside_two_columns_they_stay_text)
{
    ASSERT_OK(LOAD("id;lon;lat;Location\na;-118;33;(33, -118)\n", 0));
    ASSERT_TEXT(rows("Location,geom"), "a,\"(33, -118)\",POINT (-118 33)\n");
}

Test(degrees, an_edge_that_goes_the_long_way_is_pointed_out)
{
    const char *file = "id;wkt\nworld;POLYGON ((-180 -90, 180 -90, 180 90, -180 90, -180 -90))\n"
                       "wide;LINESTRING (-170 0, 0 0, 170 0)\n"
                       "fiji;POLYGON ((170 0, -170 0, -170 1, 170 1, 170 0))\n";
    ASSERT_OK(LOAD(file, 0));
    ASSERT_HOLDS(told, "the geometry on line 4 has an edge of more than 180 degrees");
    cr_assert_eq(count_at(NULL, &(gw_box){-1, 0.4, 1, 0.6}), 2);
    drop_type();
    ASSERT_OK(LOAD(file, .crs = "local"));
    cr_assert_null(strstr(told, "long way"));
}
