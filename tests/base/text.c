#include "base/text.h"
#include "support/support.h"

Test(text, utf8_is_strict_at_any_offset)
{
    static const char *const valid[] = {"", "é", "\xe0\xa0\x80", "\xed\x9f\xbf",
                                        "\xf4\x8f\xbf\xbf"};
    static const char *const invalid[] = {"\x80",         "\xc0\xaf",         "\xe0\x9f\xbf",
                                          "\xed\xa0\x80", "\xf0\x8f\xbf\xbf", "\xf4\x90\x80\x80",
                                          "\xe2\x82",     "\xe2\x82!",        "\xff"};
    for (int offset = 0; offset < 20; offset++) {
        for (size_t i = 0; i < GW_COUNT_OF(valid); i++)
            cr_assert(gw_utf8_valid(gw_text_of(formatted("%*s%s", offset, "", valid[i]))));
        for (size_t i = 0; i < GW_COUNT_OF(invalid); i++)
            cr_assert_not(gw_utf8_valid(gw_text_of(formatted("%*s%s", offset, "", invalid[i]))));
    }
}

Test(text, compares_and_trims)
{
    cr_assert(gw_text_is(gw_text_trim(gw_text_of(" \tTrUe\r\n")), "true"));
    cr_assert_not(gw_text_is(gw_text_of("tru"), "true"));
    cr_assert_not(gw_text_is((gw_text){"true\0", 5}, "true"));
}

Test(text, escapes_every_kind_of_control_character)
{
    static const char text[] = "a\n\x1b[0m\x7f\xc2\x9b°\0";
    gw_buffer out = {0};
    gw_buffer_add_printable(&out, (gw_text){text, sizeof text - 1});
    cr_assert_str_eq(gw_buffer_string(&out), "a\\n\\u001b[0m\\u007f\\u009b°\\u0000");
    gw_buffer_free(&out);
}

static const char *suggested(const char *wanted)
{
    static const char *const names[] = {"name", "names", "speed", "sog", "x"};
    gw_suggestion suggestion = {.wanted = gw_text_of(wanted)};
    for (size_t i = 0; i < GW_COUNT_OF(names); i++)
        gw_suggestion_offer(&suggestion, names[i]);
    return suggestion.best ? suggestion.best : "(none)";
}

Test(text, suggests_only_near_names)
{
    cr_assert_str_eq(suggested("nmae"), "name");
    cr_assert_str_eq(suggested("SOG"), "sog");
    cr_assert_str_eq(suggested("sped"), "speed");
    cr_assert_str_eq(suggested("y"), "(none)");
    cr_assert_str_eq(suggested("heading"), "(none)");
    cr_assert_str_eq(suggested(formatted("%1000s", "name")), "(none)");
}

Test(text, differs_by_any_one_byte)
{
    char a[80], b[80];
    memset(a, 'x', sizeof a);
    for (size_t size = 0; size < sizeof a; size++)
        for (size_t changed = 0; changed <= size; changed++) {
            memcpy(b, a, sizeof b);
            b[changed] = 'y';
            cr_assert_eq(gw_text_equals((gw_text){a, size}, (gw_text){b, size}), changed == size);
        }
}
