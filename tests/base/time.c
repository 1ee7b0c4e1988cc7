#include "base/time.h"
#include "base/buffer.h"
#include "base/number.h"
#include "support/support.h"

#include <stdio.h>
#include <time.h>

Test(time, reads_iso_8601)
{
    static const char *const cases[][2] = {
        {"2020-06-30", "2020-06-30T00:00:00Z"},
        {"2020-06-30 00:10", "2020-06-30T00:10:00Z"},
        {"2020-06-30t00:10:05z", "2020-06-30T00:10:05Z"},
        {"2020-06-30T00:10:05,5", "2020-06-30T00:10:05.500Z"},
        {"2020-06-30T00:10:05.0079999Z", "2020-06-30T00:10:05.007Z"},
        {"2020-06-30T00:10:05+05:30", "2020-06-29T18:40:05Z"},
        {"2020-06-30 00:10:05-04", "2020-06-30T04:10:05Z"},
        {"20200630T001005-0400", "2020-06-30T04:10:05Z"},
        {"2000-02-29", "2000-02-29T00:00:00Z"},
        {"2016-12-31T23:59:60Z", "2016-12-31T23:59:59.999Z"},
        {"1593475800000", "2020-06-30T00:10:00Z"},
        {"0", "1970-01-01T00:00:00Z"},
        {"-62135596800000", "0001-01-01T00:00:00Z"},
        {"253402300799999", "9999-12-31T23:59:59.999Z"},
    };
    for (size_t i = 0; i < GW_COUNT_OF(cases); i++) {
        int64_t time_ms;
        char text[GW_TIME_TEXT_SIZE];
        ASSERT_OK(gw_time_parse(cases[i][0], &time_ms, &failure));
        cr_assert_str_eq(gw_time_format(time_ms, text), cases[i][1]);
    }
}

Test(time, refuses_what_is_no_moment)
{
    static const char *const texts[] = {"",
                                        "yesterday",
                                        "2020-02-30",
                                        "1900-02-29",
                                        "2020-13-01",
                                        "0000-01-01",
                                        "2020-6-30",
                                        "06/30/2020",
                                        "2020-06-30T",
                                        "2020-06-30T24:00",
                                        "2020-06-30T00:60",
                                        "2020-06-30T00:00:00.",
                                        "2020-06-30T00:00:00+24:00",
                                        "2020-06-30T00:00:00+01:",
                                        "2020-06-30T00:00:00Zx",
                                        "0001-01-01T00:00:00+01:00",
                                        "nowish"};
    int64_t time_ms;
    for (size_t i = 0; i < GW_COUNT_OF(texts); i++)
        ASSERT_FAILS(gw_time_parse(texts[i], &time_ms, &failure), GW_ERR_INVALID, "is not a time");
    ASSERT_FAILS(gw_time_parse("1593475800000000", &time_ms, &failure), GW_ERR_INVALID, "outside");
    ASSERT_FAILS(gw_time_parse("-200000w", &time_ms, &failure), GW_ERR_INVALID, "outside");
}

Test(time, says_why_digits_are_ambiguous)
{
    static const char *const cases[][2] = {
        {"2020", "write 2020-01-01T00:00:00Z if it is a year, or 1970-01-01T00:00:02.020Z"},
        {"202006", "2020-06-01T00:00:00Z if it is a date"},
        {"20200630", "2020-06-30T00:00:00Z if it is a date"},
        {"20200630001000", "2020-06-30T00:10:00Z if it is a date"},
        {"1593475800", "2020-06-30T00:10:00Z if it is epoch seconds"},
        {"-5", "add a unit"},
    };
    int64_t time_ms;
    for (size_t i = 0; i < GW_COUNT_OF(cases); i++)
        ASSERT_FAILS(gw_time_parse(cases[i][0], &time_ms, &failure), GW_ERR_INVALID, cases[i][1]);
}

Test(time, counts_from_now)
{
    int64_t now, past, future;
    const int64_t before = gw_now_ms();
    ASSERT_OK(gw_time_parse("now", &now, &failure));
    ASSERT_OK(gw_time_parse("-5m", &past, &failure));
    ASSERT_OK(gw_time_parse("now+1h", &future, &failure));
    cr_assert(before <= now && now <= past + 300000 && past + 300000 <= future - 3600000 &&
              future - 3600000 <= gw_now_ms());
}

Test(time, agrees_with_the_c_library)
{
    uint64_t seed = 3;
    for (int i = 0; i < 100000; i++) {
        const time_t seconds =
            GW_TIME_MIN / 1000 + (time_t)random_below(&seed, (GW_TIME_MAX - GW_TIME_MIN) / 1000);
        const int ms = 1 + i % 999;
        struct tm civil;
        gmtime_r(&seconds, &civil);
        char expected[96], text[GW_TIME_TEXT_SIZE];
        snprintf(expected, sizeof expected, "%04d-%02d-%02dT%02d:%02d:%02d.%03dZ",
                 civil.tm_year + 1900, civil.tm_mon + 1, civil.tm_mday, civil.tm_hour, civil.tm_min,
                 civil.tm_sec, ms);
        int64_t read;
        if (!gw_time_parse_iso(gw_text_of(expected), &read) || read != seconds * 1000 + ms ||
            strcmp(gw_time_format(read, text), expected) != 0)
            cr_assert_fail("%s", expected);
    }
}

Test(units, durations_read_back)
{
    static const struct {
        const char *text, *plain;
        int64_t ms;
    } cases[] = {{"0", "0s", 0},
                 {"200ms", "200ms", 200},
                 {"1.5h", "1h30m", 5400000},
                 {"1h 30 min", "1h30m", 5400000},
                 {"2w", "14d", 1209600000},
                 {"61.001s", "1m1s1ms", 61001}};
    for (size_t i = 0; i < GW_COUNT_OF(cases); i++) {
        int64_t ms, again;
        char text[GW_TIME_TEXT_SIZE];
        ASSERT_OK(gw_duration_parse(cases[i].text, &ms, &failure));
        cr_assert_str_eq(gw_duration_format(ms, text), cases[i].plain);
        ASSERT_OK(gw_duration_parse(text, &again, &failure));
        cr_assert(ms == cases[i].ms && again == ms, "%s", cases[i].text);
    }
}

Test(units, refuses_unclear_durations)
{
    static const char *const cases[][2] = {
        {"30", "with a unit"},        {"", "with a unit"}, {"-5m", "with a unit"},
        {"1h30", "with a unit"},      {"1M", "ambiguous"}, {"0.1ms", "under a millisecond"},
        {"1e300w", "over 9999 years"}};
    int64_t ms;
    for (size_t i = 0; i < GW_COUNT_OF(cases); i++)
        ASSERT_FAILS(gw_duration_parse(cases[i][0], &ms, &failure), GW_ERR_INVALID, cases[i][1]);
}

Test(units, distances_need_a_unit)
{
    double metres;
    ASSERT_OK(gw_distance_parse("2.5km", &metres, &failure));
    cr_assert_eq(metres, 2500);
    ASSERT_OK(gw_distance_parse("3 Nautical Miles", &metres, &failure));
    cr_assert_eq(metres, 5556);
    cr_assert_eq(gw_length_unit(gw_text_of("feet")), 0.3048);
    cr_assert_eq(gw_length_unit(gw_text_of("parsec")), 0);
    static const char *const refused[] = {"500", "-1m", "km", "5 parsecs", "1e308km"};
    for (size_t i = 0; i < GW_COUNT_OF(refused); i++)
        ASSERT_FAILS(gw_distance_parse(refused[i], &metres, &failure), GW_ERR_INVALID, "a unit");
}
