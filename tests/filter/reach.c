/* What the planner is told. That the reach holds every match is checked by `matching`. */
#include "table.h"

static void fill(void)
{
    TABLE("age:Integer,*geom:Point,home:Point", "a|1|POINT (1 1)");
}

TestSuite(reach, .init = fill, .fini = table_free);

static void expect_reach(const char *filter, const char *expected)
{
    gw_predicate *predicate = NULL;
    ASSERT_OK(table_compile(filter, NULL, &predicate));
    const gw_probe reach = gw_predicate_probe(predicate);
    const char *found = reach.all ? "anywhere" : "";
    for (size_t i = 0; i < reach.id_count; i++)
        found = formatted("%s%.*s", found, (int)reach.ids[i].size, reach.ids[i].data);
    for (const gw_box *box = reach.boxes; box < reach.boxes + reach.box_count; box++)
        found = formatted("%s[%ld %ld %ld %ld]", found, (long)box->west, (long)box->south,
                          (long)box->east, (long)box->north);
    cr_expect_str_eq(found, expected, "%s: got %s", filter, found);
}

Test(reach, single_tests)
{
    expect_reach("IN ('b', 'a')", "ab");
    expect_reach("'a' = fid", "a");
    expect_reach("BBOX(geom, 178, -5, -178, 5)", "[178 -5 180 5][-180 -5 -178 5]");
    expect_reach("CONTAINS(POLYGON((0 0, 4 0, 4 3, 0 0)), geom)", "[0 0 4 3]");
    expect_reach("RELATE(geom, BBOX(0, 0, 4, 3), T********)", "[0 0 4 3]");
    expect_reach("DWITHIN(geom, POINT(10 0), 150, kilometers)", "[8 -1 11 1]");
    expect_reach("NOT BEYOND(geom, POINT(10 0), 150, kilometers)", "[8 -1 11 1]");
    expect_reach("EXCLUDE", "");
    static const char *const unbounded[] = {
        "INCLUDE",
        "age = 1",
        "fid <> 'a'",
        "NOT IN ('a')",
        "BBOX(home, 0, 0, 1, 1)",
        "DISJOINT(geom, POINT(0 0))",
        "INTERSECTS(geom, home)",
        "RELATE(geom, POINT(0 0), FF*FF****)",
    };
    for (size_t i = 0; i < GW_COUNT_OF(unbounded); i++)
        expect_reach(unbounded[i], "anywhere");
}

Test(reach, or_keeps_each_branch)
{
    expect_reach("BBOX(geom, 0, 0, 1, 1) OR fid = 'a' OR (age = 1 AND BBOX(geom, 5, 5, 6, 6))",
                 "a[0 0 1 1][5 5 6 6]");
    expect_reach("fid = 'a' OR fid = 'b' OR 1 = 2", "ab");
    expect_reach("BBOX(geom, 0, 0, 1, 1) OR age = 1", "anywhere");
    expect_reach("NOT (DISJOINT(geom, BBOX(0, 0, 1, 1)) AND NOT IN ('a'))", "a[0 0 1 1]");
}

Test(reach, and_picks_or_intersects)
{
    expect_reach("BBOX(geom, 0, 0, 9, 9) AND IN ('a', 'b') AND IN ('c')", "c");
    expect_reach("BBOX(geom, 0, 0, 5, 5) AND BBOX(geom, 3, 3, 9, 9)", "[3 3 5 5]");
    expect_reach("BBOX(geom, 0, 0, 1, 1) AND BBOX(geom, 3, 3, 9, 9)", "");
    expect_reach("age = 1 AND 1 = 2", "");

    TABLE("geom:LineString", "a|LINESTRING (0 0, 9 9)");
    expect_reach("BBOX(geom, 3, 3, 9, 9) AND BBOX(geom, 0, 0, 1, 1)", "[0 0 1 1]");
    expect_ids("BBOX(geom, 3, 3, 9, 9) AND BBOX(geom, 0, 0, 1, 1)", "a");
}

static const char *random_filter(uint64_t *seed, int depth)
{
    const int x = (int)random_below(seed, 8), y = (int)random_below(seed, 8);
    const uint64_t choice = random_below(seed, depth ? 14 : 7);
    switch (choice) {
    case 0: return formatted("IN ('%d,', '%d,')", x, y + 8);
    case 1: return formatted("age < %d", x);
    case 2: return formatted("%d < %d", x, y);
    case 3: return formatted("BBOX(geom, %d, %d, %d, %d)", x, y, x + 3, y + 3);
    case 4: return formatted("DISJOINT(geom, BBOX(%d, %d, %d, %d))", x, y, x + 2, y + 4);
    case 5: return formatted("BEYOND(geom, POINT(%d %d), 200, kilometers)", x, y);
    case 6: return formatted("WITHIN(geom, POLYGON((%d %d, 9 0, 9 9, %d %d)))", x, y, x, y);
    case 7: return formatted("NOT (%s)", random_filter(seed, depth - 1));
    default: break;
    }
    const char *left = random_filter(seed, depth - 1), *right = random_filter(seed, depth - 1);
    return formatted("(%s) %s (%s)", left, choice % 2 ? "AND" : "OR", right);
}

Test(reach, holds_every_match_of_random_filters)
{
    uint64_t seed = 11;
    for (int lines = 0; lines < 2; lines++) {
        const char *rows[25] = {"0,"};
        for (int i = 1; i < 24; i++) {
            const int x = (int)random_below(&seed, 10), y = (int)random_below(&seed, 10);
            rows[i] = lines ? formatted("%d,|%d|LINESTRING (%d %d, %d 5.5)", i, i % 8, x, y, y)
                            : formatted("%d,|%d|POINT (%d %d)", i, i % 8, x, y);
        }
        table_fill(lines ? "age:Integer,geom:LineString" : "age:Integer,geom:Point", rows);
        for (int round = 0; round < 300; round++) {
            const char *filter = random_filter(&seed, 3), *ids = matching(filter);
            cr_assert_null(strstr(ids, "filter"), "%s", ids);
            expect_ids(formatted("(%s) = TRUE", filter), ids);
        }
    }
}
