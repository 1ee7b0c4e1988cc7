/* Large filters work, and those over a limit are refused. */
#include "table.h"

#include <math.h>

static gw_buffer text;

static void fill(void)
{
    TABLE("n:Long,name:String,geom:Point", "7|99999|x7|POINT (0 0)", "b|-1|y|POINT (20 20)");
}

static void release(void)
{
    gw_buffer_free(&text);
    table_free();
}

TestSuite(limits, .init = fill, .fini = release);

/* Adds `format`, which may hold one %d, for each number below `count`. */
static void repeat(const char *format, int count)
{
    for (int i = 0; i < count; i++)
        gw_buffer_printf(&text, format, i);
}

static const char *built(const char *start, const char *format, int count, const char *end)
{
    gw_buffer_clear(&text);
    gw_buffer_add_string(&text, start);
    repeat(format, count);
    gw_buffer_add_string(&text, end);
    return gw_buffer_string(&text);
}

static const char *nested(const char *open, const char *core, const char *close, int count)
{
    built("", open, count, core);
    repeat(close, count);
    return gw_buffer_string(&text);
}

Test(limits, long_lists)
{
    expect_ids(built("IN (", "'%d', ", 100000, "'z')"), "7");
    expect_ids(built("n IN (", "%d, ", 100000, "-5)"), "7");
    expect_ids(
        built("{\"op\":\"in\",\"args\":[{\"property\":\"name\"},[", "\"x%d\",", 100000, "\"z\"]]}"),
        "7");
}

Test(limits, long_chains)
{
    expect_ids(built("", "name = 'x%d' OR ", 10000, "FALSE"), "7");
    expect_ids(built("", "(n > %d AND name = 'y') OR ", 10000, "n = -1"), "b");
    expect_ids(built("", "BBOX(geom, 19.%d, 19, 21, 21) OR ", 10000, "FALSE"), "b");
    expect_ids(built("", "n <> %d AND ", 10000, "n > 0"), "7");
    expect_ids(nested("(", "FALSE", " OR name = 'x%d')", 10000), "7");
}

Test(limits, a_large_polygon)
{
    enum { VERTICES = 100000 };
    gw_buffer_add_string(&text, "WITHIN(geom, POLYGON((");
    for (int i = 0; i < VERTICES; i++)
        gw_buffer_printf(&text, "%.9f %.9f, ", 21 * cos(2 * M_PI * i / VERTICES),
                         21 * sin(2 * M_PI * i / VERTICES));
    gw_buffer_add_string(&text, "21 0)))");
    expect_ids(gw_buffer_string(&text), "7");
}

Test(limits, like_does_not_backtrack)
{
    TABLE("name:String", formatted("%s", built("a|", "a", 100000, "")));
    expect_ids(built("name LIKE '", "%%a_", 1000, "%b'"), "");
    expect_ids(built("name LIKE '", "%%a_", 1000, "%a'"), "a");
}

Test(limits, depth)
{
    expect_ids(nested("NOT ", "n > 0", "", GW_MAX_FILTER_DEPTH - 2), "7");
    expect_ids(nested("n = 5 OR (n <> 6 AND (", "n > 0", "))", 50), "7");
    static const char *const ways[][3] = {
        {"NOT ", "TRUE", ""},
        {"-", "n", ""},
        {"abs(", "n", ")"},
        {"([", "TRUE", "])"},
        {"", "n", " + 1"},
        {"2 ^ ", "n", ""},
        {"IN (", "'a'", ")"},
        {"A_EQUALS((", "", ""},
        {"n AFTER (", "n", ")"},
        {"(", "TRUE", " = TRUE)"},
        {"{\"op\":\"not\",\"args\":[", "true", "]}"},
    };
    for (size_t i = 0; i < GW_COUNT_OF(ways); i++)
        expect_refusal(nested(ways[i][0], ways[i][1], ways[i][2], 20000), "256 deep");
    built("INTERSECTS(geom, ", "GEOMETRYCOLLECTION(", 20000, "POINT(0 0)");
    expect_refusal(gw_buffer_string(&text), "32 deep");
}

Test(limits, size)
{
    expect_refusal(built("n IN (", "1,", GW_MAX_FILTER_TERMS, "1)"), "at most 1000000 terms");
    expect_refusal(built("", "%1024d", GW_MAX_FILTER_SIZE / 1024, "0"), "at most 16 MiB");
}

Test(limits, working_memory)
{
    built("name = ", "strConcat('', ", 200, "'");
    repeat("%1024d", 2048);
    gw_buffer_add_char(&text, '\'');
    repeat(")", 200);
    expect_refusal(gw_buffer_string(&text), "at most 256 MiB");

    /* The tests of a chain each have it to themselves. */
    TABLE("name:String", formatted("%s", built("a|", "%1024d", 1024, "")));
    expect_ids(built("", "strConcat(name, %d) = '' OR ", 300, "TRUE"), "a");
}
