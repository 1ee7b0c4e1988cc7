/* Logic, comparisons, arithmetic and arrays. */
#include "table.h"

#include "feature/schema.h"

static void fill(void)
{
    TABLE("sog:Double,n:Long,name:String,ok:Boolean,f:Float,age:Integer",
          "a|0|9007199254740993|lake|true|0.1|20", "b||9007199254740992|sea|false|2.5|-7",
          "c|5|9223372036854775807|007", "d|NaN|-9223372036854775808|O'Hare");
}

TestSuite(values, .init = fill, .fini = table_free);

Test(values, null_is_neither_true_nor_false)
{
    expect_ids("sog = 0", "a");
    expect_ids("sog IS NULL", "b");
    expect_ids("sog IS NOT NULL", "acd");
    expect_ids("NOT (sog = 0)", "c");
    expect_ids("sog <> 0", "c");
    expect_ids("sog != 0", "c");
    expect_ids("1 = 1 OR sog = 9", "abcd");
    expect_ids("NOT (sog = 9 AND 1 = 2)", "abcd");
    expect_ids("NOT (sog = 9 OR 1 = 2)", "ac");
    expect_ids("(sog = 0) IS NULL", "bd");
    expect_ids("sog NOT BETWEEN 1 AND 9", "a");
    expect_ids("3 NOT BETWEEN sog AND 2", "abcd");
    expect_ids("sog NOT IN (5)", "a");
    expect_ids("sog IN (5, NULL)", "c");
    expect_ids("sog NOT IN (5, NULL)", "");
    expect_ids("5 NOT IN (sog, age)", "a");
    expect_refusal("sog = NULL", "write IS NULL");
}

Test(values, not_binds_tighter_than_and_than_or)
{
    expect_ids("name = 'sea' or name = 'lake' And ok", "ab");
    expect_ids("(name = 'sea' OR name = 'lake') AND ok", "a");
    expect_ids("[name = 'sea' OR name = 'lake'] AND NOT ok", "b");
    expect_ids("NOT name = 'sea' AND age > 0", "a");
    expect_ids("NOT NOT ok", "a");
    expect_ids("age BETWEEN -7 AND 20 AND ok = FALSE", "b");
    expect_ids("((age + 1) * 2 > 0 AND (ok))", "a");
    expect_ids("INCLUDE", "abcd");
    expect_ids("EXCLUDE OR false", "");
}

Test(values, integers_stay_exact)
{
    expect_ids("n = 9007199254740993", "a");
    expect_ids("n = 9007199254740992.0", "b");
    expect_ids("n > 9007199254740992.0", "ac");
    expect_ids("n - 1 = 9007199254740992", "a");
    expect_ids("n * 3 / 3 = 9007199254740993", "a");
    expect_ids("n % 2 = 1", "ac");
    expect_ids("n IN (9007199254740993, 1.5)", "a");
    expect_ids("n = -9223372036854775808", "d");
    expect_ids("n < 9223372036854775808", "abcd");
    expect_ids("n + 1 > n", "abcd");
    expect_ids("n div -1 > 0 AND n % -1 = 0 AND abs(n) > 0", "d");
    expect_ids("3 ^ 39 = 4052555153018976267 AND 3 ^ 39 <> 4052555153018976266", "abcd");
}

Test(values, arithmetic)
{
    static const char *const truths[] = {
        "7 / 2 = 3.5",     "7 div 2 = 3",      "-7 div 2 = -3",     "-7 % 2 = -1",
        "7.5 % 2 = 1.5",   "1 + 2 * 3 = 7",    "8 - 2 - 1 = 5",     "2 ^ 3 ^ 2 = 512",
        "-2 ^ 2 = 4",      "2 ^ -1 = .5",      "( - (5)) = -5",     "- -5 = +5",
        "1e3 = 1000.",     "2 ^ 64 > 1.8E+19", "1 / 0 IS NULL",     "1 % 0 IS NULL",
        "1 div 0 IS NULL", "sqrt(-1) IS NULL", "sqrt(9) = 3",       "floor(-1.5) = -2",
        "ceil(1.2) = 2",   "round(2.5) = 3",   "min(1, 0.5) = 0.5", "max(1, 2) = pow(2, 1)",
    };
    for (size_t i = 0; i < GW_COUNT_OF(truths); i++)
        expect_ids(truths[i], "abcd");
    expect_ids("-age = 7", "b");
    expect_ids("age-1 = 19", "a");
    expect_ids("10 / sog > 1", "c");
}

Test(values, a_float_equals_what_it_prints_as)
{
    expect_ids("f = 0.1", "a");
    expect_ids("f > 0.1", "b");
    expect_ids("f IN (0.1, 7)", "a");
    expect_ids("abs(f) <= 0.1", "a");
}

Test(values, constants_take_the_type_of_the_attribute)
{
    expect_ids("age = '20'", "a");
    expect_ids("'0' > age", "b");
    expect_ids("ok = 'true'", "a");
    expect_ids("name = 007", "c");
    expect_ids("name IN (7, 'sea')", "b");
    expect_refusal("name > 5", "expected text, but this is a number");
    expect_refusal("age = 'old'", "expected a number, not 'old'");
    expect_refusal("age = name", "expected a number, but name is text");
    expect_refusal("name + 1 = 2", "expected a number, but name is text");
    expect_refusal("ok AND age", "expected a condition, but age is a number");

    TABLE("key:UUID,blob:Bytes", "a|123e4567-e89b-12d3-a456-426614174000|aGk=", "b");
    expect_ids("key = '123E4567-E89B-12D3-A456-426614174000'", "a");
    expect_ids("key LIKE '123e%' AND blob = 'aGk='", "a");
    expect_refusal("key = '123'", "UUID");
}

Test(values, equalities_joined_by_or)
{
    expect_ids("age = 20 OR age = -7 OR name = '007' OR name = 'x' OR sog = 0", "abc");
    expect_ids("NOT (age = 20 OR age = 21)", "b");
}

Test(values, ids)
{
    expect_ids("IN ('a', 'c', 'z')", "ac");
    expect_ids("NOT IN ('a')", "bcd");
    expect_ids("fid = 'b' OR fid > 'c'", "bd");
    expect_ids("IN ('a', 'b') AND age < 0", "b");

    TABLE("fid:String", "1|2", "2|1");
    expect_ids("fid = '1'", "2");
    expect_ids("IN (1)", "1");
}

Test(values, names_may_be_keywords_or_quoted)
{
    TABLE("date:Integer,point:Integer,before:Integer,in:Integer,top-speed:Integer,høyde:Integer",
          "a|1|2|3|4|5|6", "b");
    expect_ids("date = 1 AND point = 2 AND before = 3 AND høyde = 6", "a");
    expect_ids("\"in\" = 4 AND \"top-speed\" = 5", "a");
    expect_ids("date EXISTS AND colour DOES-NOT-EXIST", "ab");
    expect_ids("colour EXISTS", "");
    expect_refusal("top-speed = 5", "write this name in double quotes: \"top-speed\"");
}

Test(values, a_predicate_suits_later_revisions)
{
    gw_schema *first = NULL;
    const gw_type_options options = {.name = "things", .spec = "age:Integer,f:Float"};
    ASSERT_OK(gw_schema_new(&options, "things", 1, &first, &failure));
    TABLE("age:Double,f:Double,more:String", "a|20.5|0.1|x");
    gw_filter *filter = NULL;
    gw_predicate *predicate = NULL;
    ASSERT_OK(gw_filter_parse("age > 20 AND age * 2 = 41 AND f = 0.1", &filter, &failure));
    ASSERT_OK(gw_predicate_compile(filter, first, NULL, &predicate, &failure));
    bool matches = false;
    ASSERT_OK(gw_predicate_test(predicate, table_feature(0), &matches, &failure));
    cr_expect(matches);
    gw_predicate_free(predicate);
    gw_filter_free(filter);
    gw_schema_free(first);
}

Test(values, arrays_are_sets)
{
    TABLE("tags:List[String],counts:List[Integer],name:String", "a|[\"y\",\"x\",\"x\"]|[2,1]|x",
          "b|[\"x\"]|[3]|z", "c|[]|[]", "d");
    expect_ids("A_EQUALS(tags, ('x', 'y'))", "a");
    expect_ids("A_EQUALS((), tags)", "c");
    expect_ids("A_CONTAINS(tags, ('x'))", "ab");
    expect_ids("A_CONTAINS(tags, ['y'])", "a");
    expect_ids("A_CONTAINS(tags, (name))", "a");
    expect_ids("A_CONTAINEDBY(tags, ('x', TRUE, 8))", "bc");
    expect_ids("A_OVERLAPS(counts, (3.0, 1 + 1))", "ab");
    expect_ids("A_OVERLAPS(counts, ('3'))", "b");
    expect_ids("NOT A_OVERLAPS(tags, ('y'))", "bc");
    expect_ids("A_EQUALS(tags, tags)", "abc");
    expect_refusal("A_CONTAINS(name, ('x'))", "expected a list, but name is text");
    expect_refusal("tags = 'x'", "tags is a list, which needs A_EQUALS");
}
