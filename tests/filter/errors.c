/* What a mistake is told, and where it points. */
#include "table.h"

#include "base/text.h"

static void fill(void)
{
    TABLE("name:String,age:Integer,geom:Point", "a");
}

TestSuite(errors, .init = fill, .fini = table_free);

static void expect_message(const char *filter, const char *expected)
{
    const char *message = refusal(filter);
    cr_expect_str_eq(message, expected, "got:\n%s", message);
}

Test(errors, point_at_the_place)
{
    expect_message("age > 5 AND nmae = 'x'",
                   "filter, column 13: things has no attribute 'nmae'; did you mean name?\n"
                   "  age > 5 AND nmae = 'x'\n"
                   "              ^");
    expect_message("age > 5\r\nAND\tname = 'é東' AND\r\n", "filter, line 3, column 1: expected a "
                                                           "value, but the filter ends\n  \n  ^");
    expect_message("age > 5\nAND\tname = 'é東' ? 1\nOR TRUE",
                   "filter, line 2, column 17: expected an operator or the end, not ?\n"
                   "  AND name = 'é東' ? 1\n"
                   "                   ^");
    expect_message("{\"op\": \"=\", \"args\": [{\"property\": \"agee\"}, 5]}",
                   "filter, column 35: things has no attribute 'agee'; did you mean age?\n"
                   "  {\"op\": \"=\", \"args\": [{\"property\": \"agee\"}, 5]}\n"
                   "                                    ^");
}

Test(errors, a_long_line_is_cut_around_the_place)
{
    const char *wide = "";
    for (int i = 0; i < 300; i++)
        wide = formatted("%s\xf0\x9d\x90\x80", wide);
    const char *message = refusal(formatted("name = '%s' AND %s = '%s'", wide, wide, wide));
    cr_expect(strstr(message, "filter, column 315: things has no attribute"), "%s", message);
    cr_expect(strstr(message, "\n  ...\xf0") && strstr(message, "\x80...\n"), "%s", message);
    cr_expect_str_eq(strrchr(message, '\n'), formatted("\n  %47s^", ""));
    cr_expect(gw_utf8_valid(gw_text_of(message)));
}

Test(errors, text)
{
    static const char *const cases[][2] = {
        {"", "column 1: expected a value, but the filter ends"},
        {"name = 'x", "column 8: this quote is never closed"},
        {"(age = 1", "column 9: expected a closing )"},
        {"[age = 1)", "column 9: expected a closing ]"},
        {"age = 1)", "column 8: expected an operator or the end"},
        {"age == 1", "not ==; did you mean =?"},
        {"age = 1 && TRUE", "did you mean AND?"},
        {"name LIEK 'x'", "did you mean LIKE?"},
        {"age = 1 AND OR TRUE", "column 13: expected a value, not OR"},
        {"1 < age < 5", "column 9: expected AND or OR"},
        {"age BETWEEN 1, 2", "expected AND"},
        {"age IS 5", "expected NULL"},
        {"age NOT = 5", "expected LIKE, IN or BETWEEN"},
        {"age IN 1, 2", "expected a list in brackets"},
        {"age IN (1,)", "column 11: expected a value"},
        {"age = (1, 2)", "expected a single value, not a list"},
        {"age = 1e999", "1e999 is not a finite number"},
        {"name = James", "(text goes in single quotes)"},
        {"colour = 1", "no attribute 'colour'; it has name, age, geom"},
        {"name = \xe2\x80\x98x\xe2\x80\x99", "column 8: write a plain ' for this curly quote"},
        {"name = 'K\xf8ge'", "column 10: this is not UTF-8\n  name = 'K?ge'"},
        {"name = '\x1b[2J' !", "name = '?[2J' !"},
        {"NAME = 'x'", "did you mean name?"},
        {"S_INTERSECT(geom, geom)", "no function S_INTERSECT; did you mean S_INTERSECTS?"},
        {"strLenght(name) = 1", "did you mean strLength?"},
        {"abs(1, 2) = 1", "abs takes 1 argument, not 2"},
        {"name", "expected a condition, but name is text"},
    };
    for (size_t i = 0; i < GW_COUNT_OF(cases); i++)
        expect_refusal(cases[i][0], cases[i][1]);
}

Test(errors, json)
{
    static const char *const cases[][2] = {
        {"{\"op\": \"not\", \"args\": [tru]}", "column 24: invalid JSON"},
        {"{\"op\": \"not\", \"args\": [", "invalid JSON: the text ends too soon"},
        {"{\"op\": \"not\", \"args\": [true]} {}", "column 31: expected the end"},
        {"{\"op\": \"not\"}", "column 1: expected just \"op\" and \"args\""},
        {"{\"op\": \"not\", \"args\": true}", "column 23: expected an array"},
        {"{\"args\": [], \"op\": \"and\"}", "column 20: and takes 1 or more arguments, not 0"},
        {"{\"op\": 1, \"args\": []}", "expected the name of an operator"},
        {"{\"op\": \"in\", \"args\": [1, 1]}", "column 26: expected a list of values"},
        {"{\"propety\": \"age\"}", "expected \"op\", \"property\""},
        {"{\"property\": 5}", "column 14: expected a string"},
        {"{\"property\": \"age\\u0000x\"}", "expected no NUL"},
        {"{\"type\": \"Point\"}", "coordinates"},
    };
    for (size_t i = 0; i < GW_COUNT_OF(cases); i++)
        expect_refusal(cases[i][0], cases[i][1]);
}

Test(errors, null_arguments)
{
    gw_filter *filter = NULL;
    ASSERT_FAILS(gw_filter_parse(NULL, &filter, &failure), GW_ERR_INVALID, "text is NULL");
    cr_expect_eq(gw_filter_parse("(", &filter, NULL), GW_ERR_INVALID);
    cr_expect_null(filter);
    cr_expect_null(gw_filter_log_time(NULL));
}
