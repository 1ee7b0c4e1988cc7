/* Zones and directions that a column's name states. */
#include "ingest/loading.h"

#include "base/buffer.h"

static const char *timed(const char *names, const char *values)
{
    return formatted("id;lon;lat;%s\na;1;2;%s\n", names, values);
}

/* Loads one row, and checks that it happened at noon UTC on 13 June 2020. */
static void assert_noon(const char *names, const char *values, gw_ingest_options options)
{
    cr_assert_eq(load_path(scratch_file("input", timed(names, values)), options), GW_OK, "%s: %s",
                 names, failure.message);
    cr_assert_eq(count_at("2020-06-13T11:59:59.999Z", NULL), 0, "%s: %s", names, values);
    cr_assert_eq(count_at("2020-06-13T12:00:00Z", NULL), 1, "%s: %s", names, values);
    drop_type();
}

Test(zones, an_offset_in_the_name_is_applied)
{
    static const char *const cases[][2] = {
        {"time (GMT-05:00)", "2020-06-13 07:00"},
        {"time (UTC \u2212 5)", "13.06.2020 07:00"},
        {"time +0530", "2020-06-13T17:30"},
        {"local time (EST, UTC-5)", "20200613070000"},
        {"date;time (UTC+2)", "2020-06-13;14:00"},
        {"date (UTC+2);time", "2020-06-13;14:00"},
        {"time-1", "2020-06-13 12:00"},
        {"timestamp UTC+2", "2020-06-13 14:00"},
    };
    for (size_t i = 0; i < GW_COUNT_OF(cases); i++)
        assert_noon(cases[i][0], cases[i][1], (gw_ingest_options){0});
    ASSERT_HOLDS(told, "'timestamp UTC+2' are read as UTC+02:00, as its name says");
}

Test(zones, a_vague_name_needs_the_option)
{
    static const char *const names[] = {"time (EST)",
                                        "Time_CET",
                                        "local_time",
                                        "localTime",
                                        "time (ET)",
                                        "time (UTC+5.5)",
                                        "time UTC+1/+2",
                                        "time_utc_2",
                                        "time GMT/BST",
                                        "time Etc/GMT+5",
                                        "time (America/New_York)"};
    for (size_t i = 0; i < GW_COUNT_OF(names); i++) {
        ASSERT_FAILS(LOAD(timed(names[i], "2020-06-13 07:00"), 0), GW_ERR_INVALID, "`time-zone`");
        assert_noon(names[i], "2020-06-13 07:00", (gw_ingest_options){.time_zone = "-05:00"});
    }
    ASSERT_FAILS(LOAD(timed("date;local_time", "2020-06-13;07:00"), 0), GW_ERR_INVALID,
                 "'local_time' names");
    assert_noon("local_time", "2020-06-13 12:00", (gw_ingest_options){.time_zone = "UTC"});
    assert_noon("time", "43995.25",
                (gw_ingest_options){.time_zone = "-06:00", .time_format = "excel"});
    static const char *const bad[] = {"EST", "", "5", "+15:00", "Mars/Olympus", "../UTC"};
    for (size_t i = 0; i < GW_COUNT_OF(bad); i++)
        ASSERT_FAILS(LOAD(timed("time", "2020-06-13"), .time_zone = bad[i]), GW_ERR_INVALID,
                     "expected UTC or an offset");
}

Test(zones, a_zone_that_is_known_stands)
{
    static const char *const cases[][2] = {
        {"time (EST)", "2020-06-13T07:00-05:00"},
        {"time UTC+2", "2020-06-13T12:00Z"},
        {"local_time", "13 Jun 2020 12:00 GMT"},
        {"local_time", "1592049600"},
        {"date;local_time", "2020-06-13;14:00+02:00"},
        {"time (EST);utc_time", "2020-06-13 07:00;2020-06-13 12:00"},
    };
    for (size_t i = 0; i < GW_COUNT_OF(cases); i++) {
        assert_noon(cases[i][0], cases[i][1], (gw_ingest_options){0});
        assert_noon(cases[i][0], cases[i][1], (gw_ingest_options){.time_zone = "+09:00"});
    }
}

Test(zones, other_columns_never_refuse)
{
    ASSERT_OK(LOAD(
        timed("time;local;seen UTC+2", "2020-06-13 12:00;2020-06-13 07:00;2020-06-13 14:00"), 0));
    ASSERT_TEXT(rows("local,seen_UTC+2"), "a,2020-06-13T07:00:00Z,2020-06-13T12:00:00Z\n");
    ASSERT_HOLDS(told, "'local' keeps its local clock readings");
}

Test(directions, west_and_south_are_negative)
{
    static const char *const cases[][2] = {
        {"Lon (E/W);Lat (N/S)", "74 33"},
        {"s_lon;s_lat", "74 33"},
        {"lon (west negative);lat (-S)", "74 33"},
        {"lon (+W, -E);lat", "-74 33"},
        {"Longitude West;Latitude North", "-74 33"},
        {"lon_e;lat [\u00b0S]", "74 -33"},
        {"Lon (W);Lat (S)", "-74 -33"},
    };
    for (size_t i = 0; i < GW_COUNT_OF(cases); i++) {
        ASSERT_OK(LOAD(formatted("id;%s\na;74;33\n", cases[i][0]), 0));
        ASSERT_TEXT(rows("geom"), formatted("a,POINT (%s)\n", cases[i][1]));
    }
    ASSERT_HOLDS(told, "'Lat (S)' is read as degrees south, so its values become negative");
    ASSERT_OK(LOAD("id,Lon (W),Lat (S)\na,200,0\nb,181,91\n", 0));
    ASSERT_TEXT(rows("geom"), "a,POINT (160 0)\n");
    cr_assert_eq(report.skipped, 1);
}

Test(directions, both_signs_are_refused)
{
    ASSERT_FAILS(LOAD("id,Lon (W),lat\na,74,1\nb,-3,1\n", 0), GW_ERR_INVALID,
                 "rename the column to 'lon'");
    cr_assert_not(type_exists());
    ASSERT_OK(LOAD("id,Lon (W),lat\na,-74,1\n", 0));
    ASSERT_TEXT(rows("geom"), "a,POINT (-74 1)\n");
}

Test(headers, a_dbase_type_may_be_in_lower_case)
{
    ASSERT_OK(LOAD("collar_code,c,8;time,c,20;lon,n,12,7;lat,n,12,7\nA;2020-06-30 10:00;1;2\n", 0));
    ASSERT_TEXT(rows("collar_code,geom"), "A,A,POINT (1 2)\n");
}

static const char *in_new_york(const char *const *times, size_t count)
{
    const char *file = "id,lon,lat,time\n";
    for (size_t i = 0; i < count; i++)
        file = formatted("%s%zu,1,2,%s\n", file, i, times[i]);
    ASSERT_OK(LOAD(file, .time_zone = "America/New_York"));
    const char *found = rows("time");
    drop_type();
    return found;
}

Test(zones, a_named_zone_follows_its_clocks)
{
    static const char *const spring[] = {"2024-03-10 01:59:59.5", "2024-03-10 03:00",
                                         "1969-07-20 16:17:40.25"};
    ASSERT_TEXT(in_new_york(spring, 3), "0,2024-03-10T06:59:59.500Z\n1,2024-03-10T07:00:00Z\n"
                                        "2,1969-07-20T20:17:40.250Z\n");
    cr_assert_null(strstr(told, "change of the clocks"));
    ASSERT_TEXT(in_new_york((const char *[]){"2024-03-10 02:30"}, 1), "0,2024-03-10T07:30:00Z\n");
    ASSERT_HOLDS(told, "change of the clocks");
}

Test(zones, a_repeated_hour_follows_the_order_of_the_rows)
{
    static const char *const oldest_first[] = {"2024-11-03 01:00", "2024-11-03 01:30",
                                               "2024-11-03 01:00", "2024-11-03 01:20"};
    ASSERT_TEXT(in_new_york(oldest_first, 4), "0,2024-11-03T05:00:00Z\n1,2024-11-03T05:30:00Z\n"
                                              "2,2024-11-03T06:00:00Z\n3,2024-11-03T06:20:00Z\n");
    ASSERT_HOLDS(told, "change of the clocks");
    static const char *const newest_first[] = {"2024-11-03 02:00", "2024-11-03 01:10",
                                               "2024-11-03 01:50"};
    ASSERT_TEXT(in_new_york(newest_first, 3), "0,2024-11-03T07:00:00Z\n1,2024-11-03T06:10:00Z\n"
                                              "2,2024-11-03T05:50:00Z\n");
}

Test(zones, a_column_of_zones_is_obeyed_or_asked_about)
{
    const gw_ingest_options none = {0};
    assert_noon("Lcl Date;Lcl Time;UTCOfst", "2020-06-13;06:00:00;-06:00", none);
    ASSERT_HOLDS(told, "in the zones of 'UTCOfst'");
    assert_noon("local_time;tz", "2020-06-13 14:00;Europe/Oslo", none);
    ASSERT_FAILS(LOAD(timed("time;zone", "2020-06-13 14:00;+02:00"), 0), GW_ERR_INVALID,
                 "`time-zone=zone` if it does");
    ASSERT_FAILS(LOAD(timed("time;utc_offset", "2020-06-13 14:00;120"), 0), GW_ERR_INVALID,
                 "'utc_offset' names is ambiguous");
    assert_noon("time;z", "2020-06-13 14:00;+02:00", (gw_ingest_options){.time_zone = "z"});
    assert_noon("time;tz", "2020-06-13 12:00;+02:00", (gw_ingest_options){.time_zone = "UTC"});
    static const char *const in_utc[][2] = {
        {"time;tz", "2020-06-13 12:00;UTC"},
        {"time;tz", "2020-06-13T12:00Z;+02:00"},
        {"utc_time;tz", "2020-06-13 12:00;+02:00"},
        {"time;offset;zone", "2020-06-13 12:00;-6;36S"},
        {"time;tz;local_time", "2020-06-13 12:00;+02:00;2020-06-13 14:00"},
    };
    for (size_t i = 0; i < GW_COUNT_OF(in_utc); i++)
        assert_noon(in_utc[i][0], in_utc[i][1], none);
}

Test(zones, each_row_has_its_own)
{
    ASSERT_OK(LOAD("id,lon,lat,local_time,tz\na,1,2,2020-06-13 12:00,-05:00\n"
                   "b,1,2,2020-06-13 12:00,Asia/Tokyo\nc,1,2,2020-06-13 12:00,\n"
                   "d,1,2,2020-06-13 12:00,Mars/Olympus\n",
                   0));
    ASSERT_TEXT(rows("local_time"), "a,2020-06-13T17:00:00Z\nb,2020-06-13T03:00:00Z\n");
    cr_assert_eq(report.rejected, 2);
}

Test(zones, a_row_of_units_may_give_one)
{
    static const char *const units[] = {",deg,deg,UTC-5", ",,,UTC-05:00"};
    const char *file = NULL;
    for (size_t i = 0; i < GW_COUNT_OF(units); i++) {
        file = formatted("id,lon,lat,time\n%s\na,1,2,2020-06-13 07:00\n", units[i]);
        ASSERT_OK(LOAD(file, 0));
        ASSERT_TEXT(rows("time"), "a,2020-06-13T12:00:00Z\n");
        ASSERT_HOLDS(told, "UTC-05:00, as its unit says");
    }
    ASSERT_FAILS(LOAD("id,lon,lat,time\n,deg,deg,local\na,1,2,2020-06-13 07:00\n", 0),
                 GW_ERR_INVALID, "`time-zone`");
    const gw_ingest_input inputs[] = {
        {.name = scratch_file("a", file)},
        {.name = scratch_file("b", "id,lon,lat,time\n,,,UTC-4\na,1,2,2020-06-14 07:00\n")}};
    ASSERT_FAILS(load_inputs(inputs, 2, (gw_ingest_options){0}), GW_ERR_INVALID, "load them apart");
}

Test(headers, a_file_without_one_says_so_and_loses_no_row)
{
    static const char *const files[] = {
        "7,2024-01-01 10:00:00,116.5,39.5\n8,2024-01-01 10:00:00,116.5,39.5\n",
        "a;2024-01-01 10:00:00;116,5;39,5\nb;2024-01-01 10:00:00;116,5;39,5\n",
        "7\t1704103200\t116\t39\n8\t1704103200\t116\t39\n"};
    for (size_t i = 0; i < GW_COUNT_OF(files); i++) {
        ASSERT_FAILS(LOAD(files[i], 0), GW_ERR_INVALID, "line 1: there is no header");
        ASSERT_FAILS(LOAD(files[i], .geometry = "none"), GW_ERR_INVALID, "`columns=");
        ASSERT_FAILS(LOAD(files[i], .columns = "id,lon,lat"), GW_ERR_INVALID, "4 cells, and");
        ASSERT_OK(LOAD(files[i], .columns = "id,time,lon,lat"));
        cr_assert_eq(count_at("2024-01-01T10:00:00Z", NULL), 2);
        drop_type();
    }
    ASSERT_OK(LOAD("a,1,2\n", .columns = "id,lon,lat"));
    ASSERT_OK(LOAD("nr,ost,nord\nb,3,4\n", .columns = "id,lon,lat"));
    ASSERT_HOLDS(told, "line 1 is a header, which `columns` replaces");
    ASSERT_OK(LOAD("id,lon,lat,0.5,2020\nc,5,6,7,8\n", 0));
    ASSERT_OK(LOAD("0,1,2\nd,7,8\n", .id = "0", .lon = "1", .lat = "2"));
    ASSERT_OK(LOAD("id,wkt,area (km2)\ne,POINT (9 9),\n", 0));
    ASSERT_FAILS(LOAD("f,POINT (1 2)\ng,POINT (3 4)\n", 0), GW_ERR_INVALID, "no header");
    ASSERT_TEXT(rows("geom"),
                "a,POINT (1 2)\nb,POINT (3 4)\nc,POINT (5 6)\nd,POINT (7 8)\ne,POINT (9 9)\n");
    ASSERT_FAILS(LOAD("{\"x\":1,\"y\":2}", .columns = "x,y"), GW_ERR_INVALID, "is for CSV");
}
