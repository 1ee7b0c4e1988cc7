/* Ids and times that the values settle, where the names would mislead. */
#include "ingest/loading.h"

#include "base/buffer.h"

/* Two buses, each on one trip, whose rows alternate. */
static const char *trips(const char *names, const char *more)
{
    return formatted("vehicleId,lon,lat,%s\n"
                     "a,1,2,2024-01-01T09:00Z,2024-01-01T10:00Z%s\n"
                     "b,1,2,2024-01-01T09:30Z,2024-01-01T10:00Z%s\n"
                     "a,1,3,2024-01-01T09:00Z,2024-01-01T10:01Z%s\n"
                     "b,1,3,2024-01-01T09:30Z,2024-01-01T10:01Z%s\n",
                     names, more, more, more, more);
}

Test(behaviour, a_time_that_stands_still_yields_to_one_that_moves)
{
    static const char *const names[] = {"scheduledTripStartTime,reported", "trip_time,reported"};
    for (size_t i = 0; i < GW_COUNT_OF(names); i++) {
        ASSERT_OK(LOAD(trips(names[i], ""), 0));
        ASSERT_HOLDS(told, "Time: 'reported'");
        cr_assert_eq(count_at("2024-01-01T09:59:00Z", NULL), 0);
        drop_type();
    }
    ASSERT_OK(LOAD(trips("trip_time,reported,built", ",2001-01-01T10:00Z"), 0));
    ASSERT_HOLDS(told, "Time: 'reported'");
    drop_type();
    ASSERT_OK(LOAD(trips("trip_time,reported", ""), .time = "trip_time"));
    ASSERT_HOLDS(told, "Time: 'trip_time'");
}

Test(behaviour, a_plan_yields_even_if_each_feature_has_one_row)
{
    ASSERT_OK(LOAD("id,lon,lat,planned_time,seen\na,1,2,2024-01-01T09:00Z,2024-01-01T10:00Z\n", 0));
    ASSERT_HOLDS(told, "Time: 'seen'");
    drop_type();
    ASSERT_OK(LOAD("id,lon,lat,planned_time\na,1,2,2024-01-01T09:00Z\n", 0));
    ASSERT_HOLDS(told, "Time: 'planned_time'");
}

Test(behaviour, a_number_that_may_be_the_time_is_asked_about)
{
    ASSERT_FAILS(LOAD("id,lon,lat,trip_time,seen\na,1,2,2024-01-01T09:00Z,1704103200\n"
                      "a,1,3,2024-01-01T09:00Z,1704103260\n",
                      0),
                 GW_ERR_INVALID, "'seen' may be: choose with `time`");
}

Test(behaviour, a_fix_that_is_sent_again_keeps_its_time)
{
    ASSERT_OK(LOAD("id,lon,lat,position_time,polled\na,1,2,2024-01-01T09:00Z,2024-01-01T09:01Z\n"
                   "a,1,2,2024-01-01T09:00Z,2024-01-01T09:02Z\n",
                   0));
    ASSERT_HOLDS(told, "Time: 'position_time'");
}

Test(behaviour, a_column_that_most_rows_lack_is_no_id)
{
    static const char *const files[] = {
        "id,lon,lat\n3,1,2\nnull,1,3\nnull,1,4\n", "id,lon,lat\n3,1,2\n,1,3\n,1,4\n",
        "[{\"id\":3,\"x\":1,\"y\":2},{\"id\":null,\"x\":1,\"y\":3},{\"x\":1,\"y\":4}]"};
    for (size_t i = 0; i < GW_COUNT_OF(files); i++) {
        ASSERT_OK(LOAD(files[i], 0));
        cr_assert_eq(count_at(NULL, NULL), 3);
        drop_type();
    }
    ASSERT_FAILS(LOAD("name,lon,lat,time\nWalk,1,2,2024-01-01\n,1,3,2024-01-02\n", 0),
                 GW_ERR_INVALID, "`fixed-id=ID`");
}

Test(behaviour, seconds_since_1970_are_found_or_pointed_out)
{
    ASSERT_OK(LOAD("{\"tid\":\"AB\",\"tst\":1704067200,\"lat\":50,\"lon\":1,\"t\":\"p\"}\n", 0));
    ASSERT_TEXT(rows("tst,t"), "AB,2024-01-01T00:00:00Z,p\n");
    drop_type();
    ASSERT_OK(LOAD("id,lon,lat,number,seen\na,1,2,367000140,1704067200\n", 0));
    ASSERT_HOLDS(told, "'seen' is kept as a number. If it is the time");
    cr_assert_null(strstr(told, "'number' is kept"));
}

Test(behaviour, zeros_far_from_all_else_are_no_position)
{
    static const char *const lost[] = {
        "id,lon,lat\na,10.005,50.005\na,0.000000,0.000000\n",
        "id,geom\na,POINT (10.005 50.005)\na,POINT (0 0)\n",
        "id,lon,lat\na,0.1,51\na,30,0.1\na,10.005,50.005\na,0,0\n",
    };
    for (size_t i = 0; i < GW_COUNT_OF(lost); i++) {
        ASSERT_OK(LOAD(lost[i], 0));
        ASSERT_TEXT(rows("geom"), "a,POINT (10.005 50.005)\n");
        ASSERT_HOLDS(told, "taken for none, in 1 row.");
        cr_assert_eq(report.skipped, 1);
        drop_type();
    }
    static const char *const meant[][2] = {
        {"id,lon,lat\na,0,0\n", NULL},
        {"id,lon,lat\na,10,50\na,0.5,-0.5\na,0,0\n", NULL},
        {"fid,geom\na,POINT (10 50)\na,POINT (0 0)\n", NULL},
        {"id,x,y\na,10,50\na,0,0\n", "local"},
    };
    for (size_t i = 0; i < GW_COUNT_OF(meant); i++) {
        ASSERT_OK(LOAD(meant[i][0], .crs = meant[i][1]));
        ASSERT_TEXT(rows("geom"), "a,POINT (0 0)\n");
        drop_type();
    }
}

Test(behaviour, a_time_over_a_day_ahead_is_rejected_unless_it_is_a_forecast)
{
    char soon[GW_TIME_TEXT_SIZE];
    const char *file = formatted("id,lon,lat,time\na,1,1,2024-01-01\na,2,2,2880-01-01\na,3,3,%s\n",
                                 gw_time_format(gw_now_ms() + 3600000, soon));
    ASSERT_OK(LOAD(file, 0));
    cr_assert(report.written == 2 && report.rejected == 1);
    ASSERT_TEXT(report.reasons[0].reason, "time in the future");
    ASSERT_TEXT(report.reasons[0].first_detail,
                "'2880-01-01' is more than 1d ahead; `forecasts` allows that");
    ASSERT_OK(LOAD(file, .forecasts = true));
    cr_assert_eq(report.written, 3);
    ASSERT_OK(LOAD("fid,time,geom\na,2880-01-01T00:00:00Z,POINT (1 2)\n", 0));
    cr_assert_eq(report.written, 1);
}

Test(behaviour, with_no_time_chosen_those_that_may_be_it_are_named)
{
    ASSERT_OK(LOAD(trips("BEGUN,SEEN,fix date", ",45312.4"), 0));
    ASSERT_HOLDS(told, "If 'SEEN' is the time");
    ASSERT_HOLDS(told, "'fix date' is kept as a number");
}
