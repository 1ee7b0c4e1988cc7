/* Labels and layers, on every way out of the store. */
#include "attach/mesa.h"
#include "store/model.h"

#include <stdlib.h>

static void create_ships(void)
{
    GEOWAKE("create", "ships", "--spec", "serial:Integer,name:String,dtg:Date,*geom:Point",
            "--time", "dtg");
}

static void put(const char *id, int serial, int second, const char *label)
{
    GEOWAKE("put", "ships", id, formatted("POINT (%d 0)", serial), formatted("serial=%d", serial),
            "name=Ada", formatted("dtg=2020-01-01T00:00:%02dZ", second), "--label", label,
            "--auths", "admin,day");
}

TEST_ON_BOTH_LOGS(hiding, a_label_hides_on_every_path)
{
    create_ships();
    put("a", 1, 10, "");
    put("a", 3, 30, "admin&(day|night)");
    put("a", 2, 20, "");
    put("b", 4, 10, "");
    put("c", 5, 10, "admin");
    const char *only_b = "fid,serial\nb,4\n";
    ASSERT_TEXT(GEOWAKE("query", "ships", "--columns", "serial"), only_b);
    ASSERT_TEXT(GEOWAKE("query", "ships", "--columns", "serial", "--bbox", "0,-1,9,1"), only_b);
    ASSERT_TEXT(GEOWAKE("query", "ships", "--columns", "serial", "IN ('a', 'b', 'c')"), only_b);
    ASSERT_TEXT(GEOWAKE("query", "ships", "--columns", "serial", "--near", "4,0", "--limit", "2"),
                "fid,serial,distance\nb,4,0.0\n");
    ASSERT_TEXT(GEOWAKE("query", "ships", "--count"), "1\n");
    ASSERT_HOLDS(GEOWAKE("query", "ships", "--aggregate", "sum(serial)"), "\n4\n");
    ASSERT_HOLDS(GEOWAKE("status", "ships"), "features:           1\n");
    ASSERT_TEXT(GEOWAKE("query", "ships", "--count", "--at", "2020-01-01T00:00:25Z"), "2\n");
    ASSERT_TEXT(GEOWAKE("history", "ships", "--count"), "3\n");
    ASSERT_HOLDS(GEOWAKE("track", "ships", "a", "--line"), "LINESTRING (1 0, 2 0)");
    ASSERT_TEXT(GEOWAKE("query", "ships", "--count", "--auths", "admin"), "2\n");
    setenv("GEOWAKE_AUTHS", "night,admin", 1);
    ASSERT_TEXT(GEOWAKE("history", "ships", "--count"), "5\n");
    ASSERT_TEXT(GEOWAKE("query", "ships", "--count", "--auths", ""), "1\n");
    ASSERT_EXITS(RUN("geowake", "put", "ships", "d", "", "--label", "a&b|c"), 1, "label");
}

TEST_ON_BOTH_LOGS(hiding, each_store_hears_what_it_may_see)
{
    create_ships();
    setenv("GEOWAKE_AUTHS", "admin", 1);
    gw_store *stores[] = {open_store(NULL), NULL};
    ASSERT_OK(gw_store_open_for(stores[0], NULL, &stores[1], &failure));
    gw_view *views[2];
    mirror heard[2];
    for (int i = 0; i < 2; i++) {
        mirror_start(&heard[i], NULL);
        views[i] = open_live(open_type(stores[i], "ships"));
        ASSERT_OK(gw_view_listen(views[i], &heard[i].listener, &failure));
    }
    put("f000", 1, 10, "");
    put("f000", 3, 30, "admin");
    put("f000", 2, 20, "");
    put("f001", 4, 10, "admin");
    put("f001", 5, 20, "");
    ASSERT_TEXT(synced_state(views[0]), "f000=3 f001=5 ");
    ASSERT_TEXT(synced_state(views[1]), "f001=5 ");
    cr_assert(heard[0].changes == 4 && heard[0].shown[0] == 3 && heard[0].misfits == 0);
    cr_assert(heard[1].changes == 2 && heard[1].shown[0] == -1 && heard[1].misfits == 0);
    for (int i = 2; i-- > 0;) {
        gw_view_close(views[i]);
        gw_store_close(stores[i]);
    }
}

TEST_ON_BOTH_LOGS(hiding, a_layer_shows_its_features_and_columns)
{
    create_ships();
    GEOWAKE("layer", "small", "ships", "serial < 3 AND name = 'Ada'", "--columns", "serial");
    gw_store *store = open_store(NULL);
    gw_view *view = open_live(open_type(store, "small"));
    put("a", 1, 10, "");
    put("a", 3, 30, "");
    put("a", 2, 20, "");
    put("b", 1, 10, "");
    put("c", 1, 10, "admin");
    ASSERT_TEXT(synced_state(view), "b=1 ");
    ASSERT_TEXT(GEOWAKE("query", "small"),
                "fid,serial,dtg,geom\nb,1,2020-01-01T00:00:10Z,POINT (1 0)\n");
    ASSERT_TEXT(GEOWAKE("query", "small", "--count", "--auths", "admin", "--bbox", "0,-1,9,1"),
                "2\n");
    ASSERT_TEXT(GEOWAKE("query", "small", "--count", "--at", "2020-01-01T00:00:25Z"), "2\n");
    ASSERT_HOLDS(GEOWAKE("query", "small", "--log-time", "now"), "geom,KafkaLogTime\nb,1,");
    ASSERT_TEXT(GEOWAKE("history", "small", "--count"), "3\n");
    ASSERT_HOLDS(GEOWAKE("track", "small", "a", "--line"), "LINESTRING (1 0, 2 0)");
    ASSERT_EXITS(RUN("geowake", "query", "small", "name = 'Ada'"), 1, "name");
    ASSERT_HOLDS(GEOWAKE("describe", "small"), "layer of:           ships\n");

    GEOWAKE("layer", "all", "ships");
    GEOWAKE("alter", "ships", "--widen", "serial:Double", "--add", "flag:String");
    GEOWAKE("put", "ships", "d", "POINT (0 0)", "serial=0.5", "name=Ada", "flag=NO");
    ASSERT_TEXT(synced_state(view), "b=1.0 d=0.5 ");
    ASSERT_TEXT(GEOWAKE("query", "all", "flag = 'NO'", "--count"), "1\n");
    GEOWAKE("verify");
    GEOWAKE("backup", scratch_path("copy"));
    ASSERT_TEXT(GEOWAKE("query", "small", "--count", "--data", scratch_path("copy")), "2\n");

    GEOWAKE("drop", "small");
    ASSERT_FAILS(gw_view_sync(view, &failure), GW_ERR_NOT_FOUND, "small has been dropped");
    ASSERT_TEXT(GEOWAKE("query", "ships", "--count"), "3\n");
    GEOWAKE("drop", "ships");
    ASSERT_TEXT(GEOWAKE("types"), "");
    gw_view_close(view);
    gw_store_close(store);
}

Test(hiding, a_layer_says_what_it_cannot_do)
{
    create_ships();
    GEOWAKE("layer", "all", "ships");
    ASSERT_EXITS(RUN("geowake", "layer", "all", "ships"), 1, "exists already");
    ASSERT_EXITS(RUN("geowake", "layer", "x", "all"), 1, "is a layer itself");
    ASSERT_EXITS(RUN("geowake", "layer", "a/b", "ships"), 1, "is not a type name");
    ASSERT_EXITS(RUN("geowake", "layer", "x", "ships", "nme = 'a'"), 1, "did you mean name");
    ASSERT_EXITS(RUN("geowake", "layer", "x", "ships", "--columns", "nme"), 1, "did you mean name");
    ASSERT_EXITS(RUN("geowake", "layer", "x", "ships", "dtg > now()"), 1, "cannot go by the clock");
    ASSERT_EXITS(RUN("geowake", "layer", "x", "ships", "dtg > '-5m'"), 1, "cannot go by the clock");
    ASSERT_EXITS(RUN("geowake", "clear", "all"), 1, "read-only");
    ASSERT_EXITS(RUN("geowake", "alter", "all", "--expire", "1s"), 1, "read-only");
    ASSERT_TEXT(GEOWAKE("types"), "all\nships\n");
}

Test(hiding, a_layer_outlasts_renaming_in_geomesa)
{
    mesa_start();
    mesa_create("ships", SHIP_SPEC, 1);
    mesa_put("ships", "a", 1, NULL);
    GEOWAKE("layer", "columns", "ships", "--columns", "serial");
    GEOWAKE("layer", "filtered", "ships", "serial > 0");
    mesa_set_spec("boats", "ships", "number:Integer,*geom:Point");
    ASSERT_TEXT(GEOWAKE("query", "columns"), "fid,number,geom\na,1,POINT (1 0)\n");
    ASSERT_EXITS(RUN("geowake", "query", "filtered"), 1, "the filter of the layer filtered");
    GEOWAKE("drop", "filtered");
}
