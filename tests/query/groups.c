#include "feature/value_text.h"
#include "query/fixture.h"

TestSuite(groups, .fini = close_fixture);

static void create_fleet(void)
{
    create_type((gw_type_options){.spec = "flag:String,tons:Long,sog:Double,count:Int,geom:Point"});
}

static bool add_row(const gw_feature *feature, void *text)
{
    gw_buffer_printf(text, " %s:", gw_feature_id(feature));
    for (int i = 0; i < (int)gw_feature_schema(feature)->attribute_count; i++) {
        const gw_value value = gw_feature_get(feature, i);
        if (i) gw_buffer_add_char(text, ',');
        gw_buffer_add_value(text, &value);
    }
    return true;
}

/* The spec of the result, and then each row. */
static const char *table_of(gw_query query, const char *by, const char *measures)
{
    gw_groups *groups;
    ASSERT_OK(gw_view_group(current_view(), &query, &(gw_grouping){by, .measures = measures},
                            &groups, &failure));
    gw_buffer text = {0};
    gw_buffer_add_string(&text, gw_groups_schema(groups)->spec);
    gw_groups_each(groups, add_row, &text);
    const char *table = formatted("%s", gw_buffer_string(&text));
    gw_buffer_free(&text);
    gw_groups_free(groups);
    return table;
}

#define ASSERT_TABLE(wanted, by, measures, ...)                                                    \
    ASSERT_TEXT(table_of((gw_query){__VA_ARGS__}, (by), (measures)), (wanted))

static gw_status group(const char *by, const char *measures)
{
    gw_groups *groups;
    const gw_status status = gw_view_group(
        current_view(), NULL, &(gw_grouping){by, .measures = measures}, &groups, &failure);
    gw_groups_free(groups);
    return status;
}

Test(groups, treat_nulls_as_sql_does)
{
    create_fleet();
    ASSERT_TABLE("count:Long,sum_tons:Long 1:0,", NULL, "count,sum(tons)", 0);
    ASSERT_TABLE("flag:String,count:Long", "flag", NULL, 0);
    put("a", "NO|10|1.5||POINT (0 0)");
    put("b", "NO|5|||POINT (1 1)");
    put("c", "|7|2||POINT (2 2)");
    put("d", "DE");
    ASSERT_TABLE("flag:String,count:Long,count_sog:Long,mean_tons:Double,sum_sog:Double,"
                 "min_tons:Long 1:DE,1,0,,, 2:NO,2,1,7.5,1.5,5 3:,1,1,7.0,2.0,7",
                 "flag", "count(*), count(sog), AVG( tons ), sum(sog), min(tons)", 0);
    ASSERT_TABLE("max_flag:String,count_geom:Long 1:NO,3", NULL, "max(flag),count(geom)", 0);
    ASSERT_TABLE("flag:String,count:Long 1:NO,2 2:DE,1", "flag", NULL, .sort = "-count",
                 .limit = 2);
    ASSERT_TABLE("sum_tons:Long 1:12", NULL, "sum(tons)", .near = &(gw_point){2, 2},
                 .within_m = &(double){200e3}, .limit = 1);
    ASSERT_TABLE("count:Integer,count_:Long 1:,4", "count", NULL, 0);
}

Test(groups, sums_are_exact)
{
    create_fleet();
    put("a", "x|9223372036854775807|1e100");
    put("b", "x|9223372036854775807|1");
    put("c", "x|-9223372036854775808|-1e100");
    ASSERT_TABLE("sum_tons:Long,sum_sog:Double 1:9223372036854775806,1.0", NULL,
                 "sum(tons),sum(sog)", 0);
    put("d", "x|2");
    put("e", "y|3");
    ASSERT_TABLE("flag:String,sum_tons:Double 1:x,9223372036854776000.0 2:y,3.0", "flag",
                 "sum(tons)", 0);
    ASSERT_OK(group(NULL, "mean(tons)"));
}

Test(groups, equal_numbers_share_a_group)
{
    create_fleet();
    put("a", "||0");
    put("b", "||-0.0");
    put("c", "||NaN");
    put("d", "||NaN");
    ASSERT_TABLE("sog:Double,count:Long 1:NaN,2", "sog", NULL, .sort = "count,-sog", .limit = 1);
}

Test(groups, leave_out_nan_and_go_by_the_log_among_equal_times)
{
    create_fleet();
    put("c", "DE|4|NaN");
    put("a", "NO|1|2");
    put("b", "NO|1|-0.0");
    put("d", "SE|2|0");
    ASSERT_TABLE("count_sog:Long,distinct_sog:Long,max_sog:Double,median_tons:Double,"
                 "distinct_fid:Long,first_fid:String,last_flag:String,first_sog:Double "
                 "1:3,2,2.0,1.5,4,c,SE,2.0",
                 NULL,
                 "count(sog),distinct(sog),max(sog),median(tons),distinct(fid),first(fid),"
                 "last(flag),first(sog)",
                 0);
}

Test(groups, many_groups_keep_their_order)
{
    create_fleet();
    for (int i = 0; i < 1500; i++)
        put(formatted("%d", i), formatted("%c|%d|%d", 'a' + i % 3, i % 250, i));
    const char *wanted = "flag:String,tons:Long,count:Long";
    for (int row = 0; row < 750; row++)
        wanted = formatted("%s %d:%c,%d,2", wanted, row + 1, 'a' + row / 250, row % 250);
    ASSERT_TABLE(wanted, "flag,tons", NULL, 0);
}

Test(groups, name_what_is_wrong)
{
    create_fleet();
    ASSERT_FAILS(group("flga", NULL), GW_ERR_INVALID, "did you mean flag?");
    ASSERT_FAILS(group("geom", NULL), GW_ERR_INVALID, "geom is a Point");
    ASSERT_FAILS(group(NULL, "mode(sog)"), GW_ERR_INVALID, "cannot read 'mode(sog)'");
    ASSERT_FAILS(group(NULL, "distance"), GW_ERR_INVALID, "cannot read 'distance'");
    ASSERT_FAILS(group(NULL, "median(fid)"), GW_ERR_INVALID, "median needs numbers");
    ASSERT_FAILS(group(NULL, "sum"), GW_ERR_INVALID, "cannot read 'sum'");
    ASSERT_FAILS(group(NULL, "sum(flag)"), GW_ERR_INVALID, "sum needs numbers");
    ASSERT_FAILS(group(NULL, "count,count"), GW_ERR_INVALID, "two attributes are called count");
}

Test(groups, by_the_log_time_of_a_replay)
{
    create_fleet();
    put("a", "NO|1|1|1|POINT (0 0)");
    put("b", "DE|2|1|1|POINT (0 0)");
    ASSERT_FAILS(group("KafkaLogTime", NULL), GW_ERR_INVALID, "no attribute 'KafkaLogTime'");
    const int64_t log_time = gw_view_describe(current_view()).log_time_ms;
    char time[GW_TIME_TEXT_SIZE];
    gw_time_format(log_time, time);
    replay((gw_replay_options){.log_time_ms = &log_time});
    ASSERT_TABLE(formatted("KafkaLogTime:Date,count:Long 1:%s,2", time), "KafkaLogTime", NULL, 0);
    ASSERT_TABLE(
        formatted("KafkaLogTime:Date,flag:String,max_KafkaLogTime:Date 1:%s,NO,%s", time, time),
        "KafkaLogTime,flag", "max(KafkaLogTime)", .sort = "KafkaLogTime,-flag", .limit = 1);
}
