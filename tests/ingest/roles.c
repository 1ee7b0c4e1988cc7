/* Finding and reading ids, times and positions. */
#include "ingest/loading.h"

#include "base/buffer.h"

static const char *with_times(const char *first, const char *second)
{
    return formatted("id;lon;lat;time\na;1;2;%s\nb;1;2;%s\n", first, second);
}

Test(times, spellings)
{
    static const char *const cases[][2] = {
        {"2020-06-13 14:05:09.25", NULL},
        {"2020-06-13T08:05:09.250-06:00", NULL},
        {"2020-06-13 14:05:09.250999 UTC", NULL},
        {"2020/06/13 19:35:09.25 +0530", NULL},
        {"13.06.2020 14:05:09,25", NULL},
        {"6/13/2020 2:05:09.25 PM", NULL},
        {"Sat, 13 Jun 2020 14:05:09.25 GMT", NULL},
        {"June 13, 2020 14:05:09.25", NULL},
        {"2020-06-13 14:05:09.250155984 +0000 UTC", NULL},
        {"2020-06-13 10:05:09.25 -0400 EDT", NULL},
        {"Sat Jun 13 2020 16:05:09.25 GMT+0200 (Central European Summer Time)", NULL},
        {"1592057109.25", NULL},
        {"1592057109250", NULL},
        {"1592057109250999999", NULL},
        {"1592057109250", "epoch-ms"},
        {"43995.586912616", "excel"},
        {"13-Jun-2020 14:05:09.25", "mdy"},
        {"165 of 2020, 15h05m09.25s+0100", "%j of %Y, %Hh%Mm%S.%fs%z"},
        {"13/06/20 14:05:09.25", "%d/%m/%y %H:%M:%S.%f"},
    };
    for (size_t i = 0; i < GW_COUNT_OF(cases); i++) {
        ASSERT_OK(
            LOAD(with_times(cases[i][0], "soon"), .time = "time", .time_format = cases[i][1]));
        cr_assert_str_eq(rows("time"), "a,2020-06-13T14:05:09.250Z\n", "%s", cases[i][0]);
        cr_assert_str_eq(report.reasons[0].first_detail, "'soon' is not a time");
        drop_type();
    }
}

Test(times, day_and_month_order_is_proved_or_asked_for)
{
    const char *ambiguous = with_times("01/02/2020", "03/03/2020");
    ASSERT_FAILS(LOAD(ambiguous, 0), GW_ERR_INVALID, "`time-format=dmy` or `time-format=mdy`");
    ASSERT_FAILS(LOAD(with_times("13/01/2020", "01/13/2020"), 0), GW_ERR_INVALID, "two ways");
    ASSERT_FAILS(LOAD(with_times("1592057109", "1592057109250"), 0), GW_ERR_INVALID, "two ways");
    ASSERT_FAILS(LOAD(with_times("202006131405", "202006131406"), 0), GW_ERR_INVALID, "compact");
    ASSERT_FAILS(LOAD(with_times("1", "2"), 0), GW_ERR_INVALID, "cannot read the times in 'time'");
    cr_assert_not(type_exists());
    ASSERT_OK(LOAD(ambiguous, .time_format = "mdy"));
    cr_assert_str_eq(rows("time"), "a,2020-01-02T00:00:00Z\nb,2020-03-03T00:00:00Z\n");
    ASSERT_OK(LOAD(with_times("01/02/2020", "13/03/2020"), 0));
    cr_assert_str_eq(rows("time"), "a,2020-02-01T00:00:00Z\nb,2020-03-13T00:00:00Z\n");
}

Test(times, the_century_is_never_guessed)
{
    const char *file = with_times("6/13/55", "6/13/49");
    ASSERT_FAILS(LOAD(file, 0), GW_ERR_INVALID, "`century=YEAR`");
    ASSERT_FAILS(LOAD(with_times("1899-01-01", "2/1/00"), .time_format = "%m/%d/%y"),
                 GW_ERR_INVALID, "`century=YEAR`");
    ASSERT_OK(LOAD(file, .century = "1850"));
    cr_assert_str_eq(rows("time"), "a,1855-06-13T00:00:00Z\nb,1949-06-13T00:00:00Z\n");
}

Test(times, a_date_and_a_time_of_day_are_joined)
{
    ASSERT_OK(
        LOAD("id,lon,lat,date,time\na,1,2,2020-06-13,14:05\nb,1,2,2020-06-13,\nc,1,2,,1:00\n", 0));
    cr_assert_str_eq(rows("date"), "a,2020-06-13T14:05:00Z\n");
    cr_assert_eq(report.rejected, 2);
}

Test(times, a_pattern_may_span_a_date_and_a_time_of_day)
{
    const char *file = "id,lon,lat,DATE,TIME\na,1,2,240724,173418\nb,1,2,230724,120101\n"
                       "c,1,2,50724,13418\n";
    const char *times = "a,2024-07-24T17:34:18Z\nb,2023-07-24T12:01:01Z\nc,2005-07-24T01:34:18Z\n";
    ASSERT_FAILS(LOAD(file, 0), GW_ERR_INVALID, "'%y%m%d %H%M%S' or the like");
    for (int i = 0; i < 2; i++) { /* The second finds the type made. */
        ASSERT_OK(LOAD(file, .time_format = "%y%m%d %H%M%S"));
        ASSERT_TEXT(rows("DATE"), times);
        cr_assert_eq(report.written, 3);
    }
    drop_type();
    ASSERT_OK(LOAD("id,lon,lat,d,c\na,1,2,240723,173418.5\n", .time = "d", .time_of_day = "c",
                   .time_format = "%d%m%y%H%M%S.%f", .time_zone = "+02:00"));
    ASSERT_TEXT(rows("d"), "a,2023-07-24T15:34:18.500Z\n");
}

Test(roles, what_cannot_be_told_names_its_option)
{
    static const char *const cases[][2] = {
        {"id,a,b\n1,2,3\n", "`lon=COLUMN` and `lat=COLUMN`"},
        {"id,start_lon,start_lat,end_lon,end_lat\n1,2,3,4,5\n", "choose with `lon`"},
        {"lon,lat,time\n1,2,2020-06-13\n", "`fixed-id=ID`"},
        {"bus_id,mmsi,lon,lat,time\n1,1,1,2,2020-06-13\n", "choose with `id`"},
        {"id,lon,lat,start_time,end_time\n1,1,2,2020-06-13,2020-06-14\n", "choose with `time`"},
        {"id,x,y\n1,500000,4000000\n", "`crs`"},
        {"id,x,y\n1,250,40\n", "`crs`"},
        {"id,lon,lat\n1,30,-97\n", "swapped"},
    };
    for (size_t i = 0; i < GW_COUNT_OF(cases); i++)
        ASSERT_FAILS(LOAD(cases[i][0], 0), GW_ERR_INVALID, cases[i][1]);
    ASSERT_FAILS(LOAD("MMSI,lon,lat\n1,2,3\n", .id = "MMSY"), GW_ERR_INVALID,
                 "did you mean 'MMSI'");
    cr_assert_not(type_exists());
}

Test(roles, a_vehicle_beats_a_row_number_when_there_are_times)
{
    ASSERT_OK(LOAD("id,vehicleId,lon,lat,ts\n1,v,1,2,2020-06-14\n2,v,3,4,2020-06-13\n", 0));
    cr_assert_str_eq(rows("id"), "v,1\n");
    ASSERT_HOLDS(told, "Id: 'vehicleId'. Time: 'ts'. Position: 'lon' and 'lat', in EPSG:4326.");
    ASSERT_OK(LOAD("lon,lat,ts\n1,2,2020-06-13\n3,4,2020-06-14\n", .fixed_id = "w"));
    cr_assert_str_eq(rows("geom"), "v,POINT (1 2)\nw,POINT (3 4)\n");
}

Test(roles, an_id_is_the_same_with_a_zero_fraction)
{
    ASSERT_OK(LOAD("id,lon,lat\n17.0,1,2\n", 0));
    ASSERT_OK(LOAD("id,lon,lat\n17,3,4\n", 0));
    cr_assert_str_eq(rows("geom"), "17,POINT (3 4)\n");
}

Test(roles, rows_without_ids_replace_only_themselves)
{
    const char *file = "lon,lat,country_id\n1,2,7\n1,2,7\n";
    ASSERT_OK(LOAD(file, 0));
    ASSERT_OK(LOAD(file, 0));
    cr_assert_eq(count_at(NULL, NULL), 2);
    ASSERT_OK(LOAD("lon,lat,country_id\n1,3,7\n", 0));
    cr_assert_eq(count_at(NULL, NULL), 3);
}

Test(positions, longitudes_to_360_are_wrapped_but_no_position_never_is)
{
    ASSERT_OK(LOAD("id,lon,lat\na,179.5,1\nb,180.5,1\nc,181.5,1\nd,181,91\ne,181,1\n", 0));
    cr_assert_str_eq(rows("geom"), "a,POINT (179.5 1)\nb,POINT (-179.5 1)\nc,POINT (-178.5 1)\n"
                                   "e,POINT (-179 1)\n");
    ASSERT_HOLDS(told, "0 to 360");
    cr_assert_eq(report.skipped, 1);
    ASSERT_OK(LOAD("id,lon,lat\na,-74,40\nb,181,91\nc,181,40\nd,250,40\n", 0));
    cr_assert(report.written == 1 && report.skipped == 2 && report.rejected == 1);
}

Test(positions, a_line_over_180_is_cut_there)
{
    ASSERT_OK(
        LOAD("id;wkt\na;LINESTRING (179 0, 181 2, 180 3, 178 3)\nb;LINESTRING (180 0, 181 2)\n"
             "c;LINESTRING (359 0, 1 0)\nd;POLYGON ((179 0, 181 0, 181 1, 179 0))\n",
             0));
    cr_assert_str_eq(rows("wkt"), "a,\"MULTILINESTRING ((179 0, 180 1), (-180 1, -179 2, -180 3), "
                                  "(180 3, 178 3))\"\nb,\"LINESTRING (-180 0, -179 2)\"\n"
                                  "c,\"LINESTRING (-1 0, 1 0)\"\n");
    ASSERT_HOLDS(report.reasons[0].first_detail, "Polygon reaches across longitude 180");
}

Test(positions, rows_are_converted_to_the_crs_of_the_type)
{
    const char *utm = "id,x,y\na,500000,0\n";
    ASSERT_OK(LOAD(utm, .crs = "EPSG:32631"));
    cr_assert_eq(count_at(NULL, &(gw_box){2.999999, -1e-6, 3.000001, 1e-6}), 1);
    drop_type();
    ASSERT_OK(LOAD(utm, .crs = "EPSG:32631", .type.crs = "EPSG:32631"));
    ASSERT_OK(LOAD("id,lon,lat\nb,3,0\n", 0));
    ASSERT_OK(LOAD("id,x,y\nc,500000,0\n", 0));
    cr_assert_eq(count_at(NULL, &(gw_box){499999.9, -0.1, 500000.1, 0.1}), 3);
    drop_type();
    ASSERT_OK(LOAD("id,x,y\na,250,40\nb,181,91\n", .crs = "local"));
    cr_assert_str_eq(rows("geom"), "a,POINT (250 40)\nb,POINT (181 91)\n");
    ASSERT_FAILS(LOAD(utm, .crs = "EPSG:32631"), GW_ERR_INVALID, "local");
}

Test(positions, extended_wkt_states_its_crs)
{
    ASSERT_OK(LOAD("id,geom\na,SRID=32631;POINT (500000 0)\nb,SRID=4326;POINT (3 0)\n", 0));
    cr_assert_eq(count_at(NULL, &(gw_box){2.999999, -1e-6, 3.000001, 1e-6}), 2);
}
