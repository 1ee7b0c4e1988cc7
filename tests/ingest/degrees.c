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
