/* Inferred types, and types that exist already. */
#include "ingest/loading.h"

#include "base/buffer.h"

Test(types, inference_never_damages_a_value)
{
    static const char *const cases[][4] = {
        {"1", "-2147483648", "Integer", "a,1\nb,-2147483648\n"},
        {"1", "2147483648", "Long", "a,1\nb,2147483648\n"},
        {"1", "9223372036854775807", "Long", "a,1\nb,9223372036854775807\n"},
        {"1", "9223372036854775808", "String", "a,\"1\"\nb,\"9223372036854775808\"\n"},
        {"0.5", "9007199254740993", "String", "a,\"0.5\"\nb,\"9007199254740993\"\n"},
        {"0.5", "9007199254740993.0", "String", "a,\"0.5\"\nb,\"9007199254740993.0\"\n"},
        {"1", "0.12345678901234567890123", "String", "a,\"1\"\nb,\"0.12345678901234567890123\"\n"},
        {"1", "179.527884556391967", "Double", "a,1.0\nb,179.52788455639197\n"},
        {"60.0", "1.5e3", "Double", "a,60.0\nb,1500.0\n"},
        {"12", "007", "String", "a,\"12\"\nb,\"007\"\n"},
        {"12", "+4412", "String", "a,\"12\"\nb,\"'+4412\"\n"},
        {"400123", "400e12", "String", "a,\"400123\"\nb,\"400e12\"\n"},
        {"1", "1e-999", "String", "a,\"1\"\nb,\"1e-999\"\n"},
        {"1", "\"1,234\"", "String", "a,\"1\"\nb,\"1,234\"\n"},
        {"1", "NA", "Integer", "a,1\nb,\n"},
        {"EP", "NA", "String", "a,EP\nb,\"NA\"\n"},
        {"1", "NaN", "Double", "a,1.0\nb,NaN\n"},
        {"TRUE", "false", "Boolean", "a,true\nb,false\n"},
        {"true", "1", "String", "a,\"true\"\nb,\"1\"\n"},
        {"2020-06-30", "", "Date", "a,2020-06-30T00:00:00Z\nb,\n"},
        {"01/02/2020", "", "String", "a,\"01/02/2020\"\nb,\n"},
        {"2020-06-30T00:00:00.000001Z", "", "String", "a,\"2020-06-30T00:00:00.000001Z\"\nb,\n"},
        {"", "", "String", "a,\nb,\n"},
    };
    for (size_t i = 0; i < GW_COUNT_OF(cases); i++) {
        ASSERT_OK(LOAD(formatted("id,lon,lat,v\na,1,2,%s\nb,1,2,%s\n", cases[i][0], cases[i][1]),
                       .time = "none"));
        ASSERT_HOLDS(spec(), formatted("v:%s,", cases[i][2]));
        cr_assert_str_eq(rows("v"), cases[i][3], "%s", rows("v"));
        drop_type();
    }
}

Test(types, a_decimal_may_first_appear_on_row_50000)
{
    gw_buffer file = {0};
    gw_buffer_add_string(&file, "id,lon,lat,v\n");
    for (int i = 1; i < 50000; i++)
        gw_buffer_printf(&file, "a,1,2,%d\n", i);
    gw_buffer_add_string(&file, "b,1,2,29.5\n");
    ASSERT_OK(LOAD(gw_buffer_string(&file), 0));
    gw_buffer_free(&file);
    cr_assert_str_eq(rows("v"), "a,49999.0\nb,29.5\n");
}

Test(types, a_column_can_prove_its_own_decimal_commas)
{
    static const char *const cases[][3] = {
        {"1,234", "12,5", "Double"},    {"7", "-0,125", "Double"}, {"NA", "1234,567", "Double"},
        {"1,234", "-12,500", "String"}, {"12,5", "1.5", "String"}, {"12,5", "1,2,3", "String"}};
    for (size_t i = 0; i < GW_COUNT_OF(cases); i++) {
        ASSERT_OK(
            LOAD(formatted("id;lon;lat;v\na;1.5;2;%s\nb;1.5;2;%s\n", cases[i][0], cases[i][1]), 0));
        ASSERT_HOLDS(spec(), formatted("v:%s", cases[i][2]));
        cr_assert_eq(report.written, 2);
        drop_type();
    }
    ASSERT_OK(LOAD("id\tlon\tlat\tv\tw\na\t1\t2\t12,5\t1.5\nb\t1\t2\t1,234\t2.5\n", 0));
    ASSERT_TEXT(rows("v,w"), "a,12.5,1.5\nb,1.234,2.5\n");
    drop_type();
    ASSERT_OK(LOAD("id,lon,lat,v\na,1,2,\"12,5\"\n", 0));
    ASSERT_HOLDS(spec(), "v:String");
}

Test(types, decimal_commas_follow_the_coordinates)
{
    ASSERT_OK(LOAD("id;lon;lat;v;w\na;1,5;2,5;1,234;1.234\n", 0));
    cr_assert_str_eq(rows("v,w"), "a,1.234,\"1.234\"\n");
    ASSERT_HOLDS(told, "'w' is kept as text");
    ASSERT_OK(LOAD("id,lon,lat,n\na,1,2,\"1,234.5\"\n", 0));
    ASSERT_HOLDS(told, "'n' is kept as text, since '1,234.5'");
}

Test(types, an_existing_type_is_matched_by_name_then_extended_and_widened)
{
    create_type("Name:String,a:Integer,b:Integer,c:Integer,f:Float,g:Float,dtg:Date,*at:Point",
                "dtg");
    ASSERT_OK(
        LOAD("id,time,wkt,name,a,b,c,f,g,new\n"
             "x,2020-06-30,\"LINESTRING (1 2, 3 4)\",007,60.0,3000000000,0.5,0.1,0.123456789,1\n",
             0));
    cr_assert_str_eq(spec(), "Name:String,a:Integer,b:Long,c:Double,f:Float,g:Double,dtg:Date,"
                             "*at:Geometry,id:String,new:Integer");
    cr_assert_str_eq(rows(NULL), "x,\"007\",60,3000000000,0.5,0.1,0.123456789,2020-06-30T00:00:00Z,"
                                 "\"LINESTRING (1 2, 3 4)\",x,1\n");
    ASSERT_HOLDS(told, "Added to t: id:String,new:Integer");
}

Test(types, a_value_that_an_existing_type_would_change_rejects_its_row)
{
    create_type("id:String,n:Long,r:Double,*geom:Point", NULL);
    ASSERT_OK(LOAD("id,lon,lat,n,r\na,1,2,1.5,1\nb,1,2,007,1\nc,1,2,1,9007199254740993\n"
                   "d,1,2,n/a,045.5\n",
                   0));
    cr_assert_str_eq(rows("n,r"), "d,,45.5\n");
    cr_assert_str_eq(report.reasons[0].reason, "bad value for n");
    cr_assert(report.reasons[0].count == 2 && report.reasons[1].count == 1);
}

Test(types, settings_go_to_a_new_type_only)
{
    const char *file = "id,lon,lat\na,1,2\n";
    ASSERT_OK(LOAD(file, .type = {.partitions = 3, .expiry_ms = 60000}));
    ASSERT_OK(LOAD(file, .type.partitions = 3));
    ASSERT_FAILS(LOAD(file, .type.expiry_ms = 1), GW_ERR_INVALID, "another expiry");
    cr_assert_eq(count_at(NULL, NULL), 1);
}
