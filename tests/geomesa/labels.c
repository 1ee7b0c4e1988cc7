#include "feature/label.h"
#include "helpers.h"

static bool allows(const char *label, const char *authorizations)
{
    return gw_label_allows(gw_text_of(label), authorizations);
}

Test(labels, go_by_whole_names_and_parentheses)
{
    /* A label, authorizations that satisfy it, and some that do not. */
    const char *const cases[][3] = {
        {"admin", "user,admin", NULL},
        {"admin", "admin", ""},
        {"admin", "admins,admin", "admins,adm,Admin,sysadmin"},
        {"a&b&c", "c,b,,a,", "a,b"},
        {"a|b|c", "c", "d"},
        {"(ops|audit)&user", "audit,user", "ops,audit"},
        {"a|(b&(c|d))", "b,d", "c,d"},
        {"((a))", "a", "b"},
        {"A-z_0.9:/", "A-z_0.9:/", "A"},
        {"\"night shift\"&\"é|\"", "é|,night shift", "night,shift,é|"},
        {"\"a\\\"b\\\\\"", "a\"b\\", "a\\\"b\\\\"},
        {"\"a,b\"|c", "c", "a,b"},
    };
    for (size_t i = 0; i < GW_COUNT_OF(cases); i++) {
        ASSERT_OK(gw_label_check(gw_text_of(cases[i][0]), &failure));
        cr_assert(allows(cases[i][0], cases[i][1]), "%s", cases[i][0]);
        cr_assert_not(allows(cases[i][0], cases[i][2]), "%s", cases[i][0]);
    }
    cr_assert(allows("", NULL));
}

Test(labels, a_malformed_one_hides_from_everyone)
{
    const char *const cases[][2] = {
        {"a&b|c", "character 4: & and | need parentheses"},
        {"a|b&c", "character 4: & and | need parentheses"},
        {"a|", "character 3: expected an authorization"},
        {"|a", "character 1: expected an authorization"},
        {"a||b", "character 3: expected an authorization"},
        {"a|()", "character 4: expected an authorization"},
        {"a|\"\"", "character 4: expected an authorization"},
        {" ", "character 1: expected an authorization"},
        {"(a", "character 3: expected &, | or )"},
        {"a)", "character 2: expected & or |"},
        {"a b", "character 2: expected & or |"},
        {"a,b", "character 2: expected & or |"},
        {"a\\b", "character 2: expected & or |"},
        {"(a)(b)", "character 4: expected & or |"},
        {"a|\"é", "character 5: expected a closing quote"},
        {"a|\"\\b\"", "character 5: expected \" or \\ after a backslash"},
        {"a|\"\\", "after a backslash"},
        {"a|\"\xff\"", "not UTF-8"},
    };
    for (size_t i = 0; i < GW_COUNT_OF(cases); i++) {
        cr_assert_not(allows(cases[i][0], "a,b,c,, ,a b,é"), "%s", cases[i][0]);
        ASSERT_FAILS(gw_label_check(gw_text_of(cases[i][0]), &failure), GW_ERR_INVALID,
                     cases[i][1]);
    }
    cr_assert_not(gw_label_allows((gw_text){"\"a\0\"", 4}, "a"));
}

Test(labels, nesting_has_a_limit)
{
    const char *label = "a";
    for (int i = 0; i < GW_LABEL_MAX_DEPTH; i++)
        label = formatted("(%s)", label);
    cr_assert(allows(label, "a"));
    ASSERT_FAILS(gw_label_check(gw_text_of(formatted("(%s)", label)), &failure), GW_ERR_INVALID,
                 "nested too deep");
}

Test(labels, joining_asks_for_both_and_repeats_nothing)
{
    const char *const cases[][3] = {
        {"", "", ""},
        {"", "a|b", "a|b"},
        {"a|b", "", "a|b"},
        {"a|b", "a|b", "a|b"},
        {"a", "b", "a&b"},
        {"a&b", "b&c&a", "a&b&c"},
        {"a|b", "c|d", "(a|b)&(c|d)"},
        {"(a|b)&c", "a|b", "(a|b)&c"},
        {"(a&b)|c", "a&b", "((a&b)|c)&a&b"},
        {"(a)|(b)", "a", "((a)|(b))&a"},
        {"\"a&b\"", "a&\"a|b\"", "\"a&b\"&a&\"a|b\""},
    };
    for (size_t i = 0; i < GW_COUNT_OF(cases); i++) {
        gw_buffer joined = {0};
        gw_buffer_add_string(&joined, cases[i][0]);
        gw_label_join(&joined, gw_text_of(cases[i][1]));
        cr_assert_str_eq(gw_buffer_string(&joined), cases[i][2]);
        gw_buffer_free(&joined);
    }
}
