#include "cli/helpers.h"
#include "support/stores.h"

#include <fcntl.h>

#define DAY "2020-06-30T"

static void put_ship(const char *id, const char *wkt, int n, const char *clock)
{
    GEOWAKE("put", "ships", id, wkt, formatted("n=%d", n), formatted("dtg=2020-06-30T%sZ", clock));
}

TEST_ON_BOTH_LOGS(history, lists_versions_in_order_of_time)
{
    GEOWAKE("create", "ships", "--spec", "n:Int,dtg:Date,*geom:Point", "--time", "dtg",
            "--partitions", "3");
    put_ship("a", "POINT (0 0)", 1, "10:00:00");
    put_ship("a", "POINT (2 0)", 3, "10:02:00");
    put_ship("b", "POINT (179 5)", 4, "10:03:00");
    put_ship("a", "POINT (1 0)", 2, "10:01:00");
    GEOWAKE("delete", "ships", "a");
    GEOWAKE("clear", "ships");

    ASSERT_TEXT(GEOWAKE("history", "ships", "--columns", "n"),
                "fid,n,time\na,1," DAY "10:00:00Z\na,2," DAY "10:01:00Z\na,3," DAY
                "10:02:00Z\nb,4," DAY "10:03:00Z\n");
    ASSERT_TEXT(GEOWAKE("track", "ships", "a", "--from", "2020-06-30T10:01:00", "--to",
                        "2020-06-30T10:02:00", "--columns", "time,geom"),
                "fid,time,geom\na," DAY "10:01:00Z,POINT (1 0)\na," DAY "10:02:00Z,POINT (2 0)\n");
    ASSERT_TEXT(GEOWAKE("history", "ships", "n > 1", "--bbox", "170,-9,1,9", "--count"), "2\n");
    ASSERT_TEXT(GEOWAKE("history", "ships", "n > 1", "--limit", "1", "--format", "table"),
                "fid  n  dtg                   geom         time\n"
                "a    2  " DAY "10:01:00Z  POINT (1 0)  " DAY "10:01:00Z\n");
    /* A degree of the equator is 111319.49 m in Web Mercator. */
    const char *moved = GEOWAKE("history", "ships", "--crs", "EPSG:3857", "--bbox",
                                "100000,-1,120000,1", "--format", "geojson");
    ASSERT_HOLDS(moved, "\"coordinates\":[111319.49");
    ASSERT_HOLDS(moved, "\"time\":\"" DAY "10:01:00Z\"}");
    cr_assert(occurrences(moved, "\"Feature\"") == 1);
    ASSERT_TEXT(GEOWAKE("track", "ships", "b", "--format", "geojsonl", "--columns", "n"),
                "{\"type\":\"Feature\",\"id\":\"b\",\"geometry\":{\"type\":\"Point\","
                "\"coordinates\":[179,5]},\"properties\":{\"n\":4,\"time\":\"" DAY
                "10:03:00Z\"}}\n");
    ASSERT_TEXT(GEOWAKE("track", "ships", "a", "--line"),
                "fid,start_time,end_time,points,distance,geom\na," DAY "10:00:00Z," DAY
                "10:02:00Z,3,222638.982,\"LINESTRING (0 0, 1 0, 2 0)\"\n");
    ASSERT_TEXT(ASSERT_EXITS(RUN("geowake", "track", "ships", "z", "--count"), 0, "no version"),
                "0\n");
}

TEST_ON_BOTH_LOGS(history, shows_the_log_time_beside_an_attribute_called_time)
{
    GEOWAKE("create", "t", "--spec", "time:String");
    GEOWAKE("put", "t", "a", "time=noon");
    const char *written = word_after(GEOWAKE("status", "t"), "newest record:");
    ASSERT_TEXT(GEOWAKE("history", "t"), formatted("fid,time,_time\na,noon,%s\n", written));
    ASSERT_TEXT(GEOWAKE("track", "t", "a", "--from", written, "--to", written, "--count"), "1\n");
    ASSERT_EXITS(RUN("geowake", "track", "t", "a", "--line"), 1, "t has no geometry");
}

Test(history, refuses_what_makes_no_sense)
{
    GEOWAKE("create", "t", "--spec", "n:Int,geom:Point");
    GEOWAKE("put", "t", "a", "POINT (0 0)");
    ASSERT_EXITS(RUN("geowake", "history", "t", "--from", "-1m", "--to", "-2m"), 2, "before");
    ASSERT_EXITS(RUN("geowake", "track", "t", "a", "--line", "--count"), 2, "cannot go with line");
    ASSERT_EXITS(RUN("geowake", "track", "t"), 2, "a track needs an id");
    ASSERT_EXITS(RUN("geowake", "history", "t", "n >"), 1, "filter");
    ASSERT_TEXT(ASSERT_EXITS(RUN("geowake", "history", "t", "m > 1"), 1, "no attribute"), "");
    ASSERT_EXITS(RUN("geowake", "history", "t", "--bbox", "0,0,1,91"), 1, "91");
    const redirection full = {.output = open("/dev/full", O_WRONLY)};
    ASSERT_EXITS(finish_process(start_process(WORDS("geowake", "history", "t"), full)), 1,
                 "No space");
}

/* The row that `track --line` gives for a feature that had these geometries, after its id. */
static const char *line_through(const char *type, const char *const *geometries)
{
    static int features;
    const char *id = formatted("f%d", features++);
    for (; *geometries; geometries++)
        GEOWAKE("put", type, id, *geometries);
    const char *rows = GEOWAKE("track", type, id, "--line", "--columns", "points,distance,geom");
    const char *row = strstr(rows, formatted("\n%s,", id));
    return row ? row + strlen(id) + 2 : "";
}

/* A degree of the equator is 6378137 * pi / 180 = 111319.4908 m. */
Test(track, is_cut_at_the_antimeridian)
{
    GEOWAKE("create", "t", "--spec", "geom:Point");
    ASSERT_TEXT(line_through("t", WORDS("POINT (179 0)", "POINT (-179 0)", "POINT (178 0)")),
                "3,556597.454,\"MULTILINESTRING ((179 0, 180 0), (-180 0, -179 0, -180 0), "
                "(180 0, 178 0))\"\n");
    ASSERT_HOLDS(line_through("t", WORDS("POINT (179 10)", "POINT (-177 14)")),
                 "((179 10, 180 11), (-180 11, -177 14))");
    ASSERT_TEXT(line_through("t", WORDS("POINT (180 0)", "POINT (-179 0)")),
                "2,111319.491,\"LINESTRING (-180 0, -179 0)\"\n");
    ASSERT_TEXT(line_through("t", WORDS("POINT (179 0)", "POINT (-180 0)")),
                "2,111319.491,\"LINESTRING (179 0, 180 0)\"\n");
    ASSERT_TEXT(line_through("t", WORDS("POINT (179 0)", "POINT (-180 0)", "POINT (-179 0)")),
                "3,222638.982,\"MULTILINESTRING ((179 0, 180 0), (-180 0, -179 0))\"\n");
    ASSERT_TEXT(line_through("t", WORDS("POINT (180 0)", "POINT (-180 0)")),
                "2,0.0,\"LINESTRING (180 0, 180 0)\"\n");
}

Test(track, takes_any_geometry_or_none)
{
    GEOWAKE("create", "t", "--spec", "geom:Geometry");
    ASSERT_TEXT(line_through("t", WORDS("", "POINT EMPTY")), "");
    ASSERT_EXITS(RUN("geowake", "track", "t", "f0", "--line"), 0, "no position of 'f0'");
    ASSERT_TEXT(line_through("t", WORDS("POINT Z (1 2 3)", "")), "1,0.0,POINT (1 2)\n");
    ASSERT_TEXT(line_through(
                    "t", WORDS("POLYGON ((-1 -1, 1 -1, 1 1, -1 -1))", "", "LINESTRING (0 0, 2 0)")),
                "2,111319.491,\"LINESTRING (0 0, 1 0)\"\n");
    ASSERT_TEXT(line_through("t", WORDS("MULTILINESTRING ((179 0, 180 0), (-180 0, -177 0))")),
                "1,0.0,POINT (-179 0)\n");
    ASSERT_TEXT(line_through("t", WORDS("LINESTRING (-100 0, 120 0)")), "1,0.0,POINT (10 0)\n");
}

Test(track, is_in_metres_on_a_plane)
{
    GEOWAKE("create", "floor", "--spec", "geom:Point", "--crs", "local");
    ASSERT_TEXT(line_through("floor", WORDS("POINT (-150 0)", "POINT (150 400)")),
                "2,500.0,\"LINESTRING (-150 0, 150 400)\"\n");
    /* In US survey feet, of which 3937 are 1200 m. */
    GEOWAKE("create", "feet", "--spec", "geom:Point", "--crs", "EPSG:2263");
    ASSERT_HOLDS(line_through("feet", WORDS("POINT (0 0)", "POINT (3937 0)")), "2,1200.0,");

    gw_store *store = open_store(NULL);
    gw_type *type = open_type(store, "floor");
    gw_track *track = NULL;
    ASSERT_FAILS(gw_type_track(type, &(gw_history_query){0}, &track, &failure), GW_ERR_INVALID,
                 "no id");
    ASSERT_OK(gw_type_track(type, &(gw_history_query){.id = "f0"}, &track, &failure));
    gw_store_close(store);
    cr_assert(gw_track_distance(track) == 500);
    cr_assert(gw_feature_get(gw_track_feature(track), 2).integer == 2);
    gw_track_free(track);
}
