/* Times, intervals and KafkaLogTime. */
#include "table.h"

#include "feature/schema.h"

static void fill(void)
{
    TABLE("dtg:Date,until:Timestamp", "a|2020-01-31T00:00:00Z|2020-02-01T00:00:00Z",
          "b|2020-01-31T12:00:00Z|2020-01-01T00:00:00Z", "c|2020-02-29T00:00:00Z", "d");
}

TestSuite(times, .init = fill, .fini = table_free);

Test(times, spellings)
{
    static const char *const noons[] = {
        "TIMESTAMP('2020-01-31T12:00:00Z')",
        "'2020-01-31T12:00:00.000Z'",
        "'2020-01-31 12:00:00'",
        "2020-01-31T12:00:00Z",
        "2020-01-31T07:00:00-05:00",
        "1580472000000",
    };
    for (size_t i = 0; i < GW_COUNT_OF(noons); i++) {
        expect_ids(formatted("dtg = %s", noons[i]), "b");
        expect_ids(formatted("dtg TEQUALS %s", noons[i]), "b");
        expect_ids(formatted("dtg AFTER %s", noons[i]), "c");
        expect_ids(formatted("dtg BEFORE %s OR FALSE", noons[i]), "a");
    }
    expect_ids("dtg = DATE('2020-01-31')", "a");
    expect_ids("dtg > 2020-01-31", "bc");
    expect_ids("dtg BETWEEN '2020-01-31' AND '2020-02-01'", "ab");
    expect_ids("dateToLong(until) - dateToLong(dtg) = 86400000", "a");
    expect_refusal("dtg > '2020-02-30'", "'2020-02-30' is not a time");
    expect_refusal("dtg AFTER '01/31/2020'", "'01/31/2020' is not a time");
    expect_refusal("dtg > 2020-02-30", "2020-02-30 is not a real time");
    expect_refusal("dtg > DATE('31/01/2020')", "expected a real date");
    expect_refusal("dtg > 2020-1-31", "expected a time, but this is a number");
    expect_refusal("dtg > 1580472000", "ambiguous");
}

Test(times, relative_to_now)
{
    char recent[GW_TIME_TEXT_SIZE];
    TABLE("dtg:Date", "a|2020-01-31",
          formatted("b|%s", gw_time_format(gw_now_ms() - 1000, recent)));
    expect_ids("dtg > '-1h'", "b");
    expect_ids("dtg < now()", "ab");
    expect_ids("dtg AFTER currentDate('-P1D')", "b");
    expect_refusal("dtg > currentDate('1 day')", "expected one duration");
}

Test(times, periods)
{
    expect_ids("dtg DURING 2020-01-31T00:00:00Z/2020-02-29T00:00:00Z", "b");
    expect_ids("dtg DURING '2020-01-30'/'2020-02-01'", "ab");
    expect_ids("dtg DURING '2020-01-30T00:00:00Z/2020-02-01T00:00:00Z'", "ab");
    expect_ids("dtg DURING 2020-01-30T00:00:00Z/P1DT12H", "a");
    expect_ids("dtg DURING 2020-01-31T00:00:00Z/T12H0.001S", "b");
    expect_ids("dtg DURING P1W/2020-03-01T00:00:00Z", "c");
    expect_ids("dtg AFTER 2019-01-31T00:00:00Z/P1Y", "bc");
    expect_ids("dtg DURING 2020-01-31T00:00:00Z/P1M", "b");
    expect_ids("dtg DURING 2020-01-31T00:00:00Z/P1MT1S", "bc");
    expect_ids("dtg BEFORE OR DURING 2020-01-31T06:00:00Z/P1D", "ab");
    expect_ids("dtg DURING OR AFTER 2020-01-31T06:00:00Z/P1D", "bc");
    expect_ids("dtg NOT DURING 2020-01-31T06:00:00Z/P1D", "ac");
    expect_refusal("dtg DURING 2020-01-31T00:00:00Z", "expected a period");
    expect_refusal("dtg DURING 2020-01-31/2020-01-01", "ends before it starts");
    expect_refusal("dtg DURING 2020-01-31/P9999Y", "leaves the years");
}

Test(times, open_null_and_backward_intervals)
{
    expect_ids("T_INTERSECTS(dtg, INTERVAL('..', '2020-01-31T12:00:00Z'))", "ab");
    expect_ids("T_DURING(dtg, INTERVAL('2020-01-31', '..'))", "bc");
    expect_ids("T_INTERSECTS(INTERVAL(dtg, until), INTERVAL('..', '..'))", "a");
    expect_ids("T_DISJOINT(INTERVAL(dtg, until), INTERVAL('..', '..'))", "");
}

Test(times, each_of_allens_relations_holds_alone)
{
    /* Against the 13th to the 16th. */
    static const struct {
        const char *name;
        int start, end;
    } relations[] = {
        {"BEFORE", 11, 12},       {"MEETS", 11, 13},     {"OVERLAPS", 11, 14},
        {"FINISHEDBY", 11, 16},   {"CONTAINS", 11, 17},  {"STARTS", 13, 14},
        {"EQUALS", 13, 16},       {"STARTEDBY", 13, 17}, {"DURING", 14, 15},
        {"FINISHES", 14, 16},     {"METBY", 16, 17},     {"AFTER", 17, 18},
        {"OVERLAPPEDBY", 14, 17},
    };
    const char *rows[GW_COUNT_OF(relations) + 1] = {0};
    for (size_t i = 0; i < GW_COUNT_OF(relations); i++)
        rows[i] = formatted("%s|2020-01-%d|2020-01-%d", relations[i].name, relations[i].start,
                            relations[i].end);
    table_fill("start:Date,end:Date", rows);
    const char *operands = "(INTERVAL(start, end), INTERVAL('2020-01-13', '2020-01-16'))";
    for (size_t i = 0; i < GW_COUNT_OF(relations); i++)
        expect_ids(formatted("T_%s%s", relations[i].name, operands), relations[i].name);
    expect_ids(formatted("T_DISJOINT%s", operands), "BEFOREAFTER");
}

static int64_t log_time_of(const char *text)
{
    gw_filter *filter = NULL;
    ASSERT_OK(gw_filter_parse(text, &filter, &failure));
    const int64_t *log_time = gw_filter_log_time(filter), time_ms = log_time ? *log_time : -1;
    gw_filter_free(filter);
    return time_ms;
}

Test(times, a_filter_names_one_log_time)
{
    static const char *const filters[] = {
        "KafkaLogTime = 1580472000000",
        "a = 1 AND '2020-01-31T12:00:00Z' = KafkaLogTime",
        "KafkaLogTime TEQUALS 2020-01-31T12:00:00Z AND KafkaLogTime = 1580472000000",
        "(KafkaLogTime = 1580472000000 AND a = 1) OR (NOT b AND KafkaLogTime = 1580472000000)",
        ("{\"op\":\"=\",\"args\":[{\"property\":\"KafkaLogTime\"},"
         "{\"timestamp\":\"2020-01-31T12:00:00Z\"}]}"),
    };
    for (size_t i = 0; i < GW_COUNT_OF(filters); i++)
        cr_expect_eq(log_time_of(filters[i]), 1580472000000, "%s", filters[i]);
    cr_expect_eq(log_time_of("dtg = 1580472000000"), -1);

    expect_refusal("KafkaLogTime = '2020-01-01' AND KafkaLogTime = '2020-01-02'", "two different");
    expect_refusal("KafkaLogTime = '2020-01-01' OR KafkaLogTime = '2020-01-02'", "two different");
    expect_refusal("NOT (KafkaLogTime = '2020-01-01' AND TRUE)", "cannot be under NOT");
    expect_refusal("KafkaLogTime = '2020-01-01' OR dtg IS NULL", "branch of the OR lacks");
    expect_refusal("(KafkaLogTime = '2020-01-01') = FALSE", "cannot be under any operator");
    expect_refusal("KafkaLogTime > '2020-01-01'", "can only equal a time");
    expect_refusal("KafkaLogTime = dtg", "can only equal a time");
    expect_refusal("kafkalogtime = '2020-01-01'", "write this name as KafkaLogTime");
}

Test(times, a_log_time_holds_only_in_its_own_replay)
{
    gw_filter *filter = NULL;
    gw_schema *extended = NULL;
    ASSERT_OK(
        gw_filter_parse("KafkaLogTime = '2021-01-01' AND dtg IS NOT NULL", &filter, &failure));
    ASSERT_OK(gw_schema_with_log_time(table_schema(), &extended, &failure));
    const gw_schema *schemas[] = {table_schema(), extended};
    for (size_t i = 0; i < GW_COUNT_OF(schemas); i++) {
        gw_predicate *predicate = NULL;
        ASSERT_OK(gw_predicate_compile(filter, schemas[i], NULL, &predicate, &failure));
        gw_feature feature = *table_feature(0);
        bool matches = false;
        ASSERT_FAILS(gw_predicate_test(predicate, &feature, &matches, &failure), GW_ERR_INVALID,
                     "KafkaLogTime = 2021-01-01T00:00:00Z needs a replay");
        feature.schema = extended;
        feature.replay_log_time_ms = gw_filter_log_time(filter);
        ASSERT_OK(gw_predicate_test(predicate, &feature, &matches, &failure));
        cr_expect(matches);
        gw_predicate_free(predicate);
    }
    gw_schema_free(extended);
    gw_filter_free(filter);
}
