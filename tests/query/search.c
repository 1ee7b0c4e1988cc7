#include "query/fixture.h"

#include <math.h>

TestSuite(search, .fini = close_fixture);

static void create_places(const char *crs)
{
    create_type((gw_type_options){.spec = "geom:Geometry,name:String,sog:Double", .crs = crs});
}

static gw_status count(gw_query query)
{
    uint64_t found;
    return gw_view_count(current_view(), &query, &found, &failure);
}

Test(search, a_box_crosses_the_antimeridian)
{
    create_places(NULL);
    put("a", "POINT (179 0)");
    put("b", "POINT (-179 0)");
    put("c", "POINT (0 0)");
    ASSERT_IDS("a b", .box = &(gw_box){178, -45, -178, 45});
    put("both", "MULTIPOINT (179 1, -179 1)");
    put("neither", "LINESTRING (-179 50, 179 50, 160 0)");
    ASSERT_IDS("a b both", .box = &(gw_box){178, -45, -178, 45});
}

Test(search, box_edges_are_exact_and_included)
{
    create_places(NULL);
    put("on", "POINT (10.1 20.1)");
    put("past", "POINT (10.100000000000001 20.1)");
    put("nowhere", "|no geometry");
    put("empty", "POINT EMPTY");
    ASSERT_IDS("on", .box = &(gw_box){0, 0, 10.1, 20.1});
    ASSERT_IDS("on", .box = &(gw_box){10.1, 20.1, 10.1, 20.1});
    ASSERT_IDS("on past", .near = &(gw_point){0, 0});
    ASSERT_IDS("empty nowhere on past", .limit = 9);
}

Test(search, nearest_goes_over_the_pole)
{
    create_places(NULL);
    put("a", "POINT (180 89.9)");
    put("b", "POINT (90 89.9)");
    put("c", "POINT (0 89.6)");
    ASSERT_IDS("b", .near = &(gw_point){0, 89.9}, .limit = 1);
    cr_assert_float_eq(last_distance_m, 15795.9, 0.05);
    ASSERT_IDS("b a", .near = &(gw_point){0, 89.9}, .limit = 2);
    cr_assert_float_eq(last_distance_m, 22338.8, 0.05);
    ASSERT_IDS("c a", .near = &(gw_point){0, 89.9}, .limit = 2, .sort = "-distance");
}

Test(search, within_is_geodesic)
{
    create_places(NULL);
    put("paris", "POINT (2.350987 48.856667)");
    put("lorry", "POINT (-0.8856761 52.7563759)");
    const gw_point moscow = {37.630866, 55.752256}, depot = {-0.8838196, 52.7563395};
    ASSERT_IDS("paris", .id = "paris", .near = &moscow, .within_m = &(double){2500e3});
    ASSERT_IDS("", .id = "paris", .near = &moscow, .within_m = &(double){2490e3});
    ASSERT_IDS("lorry", .near = &depot, .within_m = &(double){200});
    cr_assert_float_eq(last_distance_m, 125.4, 0.05);
}

Test(search, equal_distances_go_by_id_however_many)
{
    create_places("local");
    for (int i = 999; i >= 0; i--)
        put(formatted("%03d", i), i % 2 ? "POINT (250 43)" : "POINT (253 40)");
    ASSERT_IDS("000 001 002", .near = &(gw_point){250, 40}, .limit = 3);
    cr_assert_eq(last_distance_m, 3);
}

Test(search, a_query_can_be_in_another_crs)
{
    create_places("EPSG:32632");
    put("west", "POINT (499990 4982950)");
    put("east", "POINT (500010 4982950)");
    ASSERT_IDS("east", .box = &(gw_box){9, 40, 15, 50}, .crs = "4326");
    ASSERT_IDS("east west", .box = &(gw_box){-180, -90, 180, 90}, .crs = "4326");
    ASSERT_IDS("west", .filter = filter_of("BBOX(geom, 3, 40, 9, 50)"), .crs = "4326");
    ASSERT_IDS("east", .near = &(gw_point){9.001, 45}, .limit = 1, .crs = "4326");
    cr_assert_float_eq(last_distance_m, 68.8, 0.05);
}

Test(search, sorts_with_nulls_last_and_ties_by_id)
{
    create_places(NULL);
    put("a", "POINT (4 0)|lake|5");
    put("b", "POINT (3 0)|lake");
    put("c", "POINT (2 0)||-1");
    put("d", "POINT (1 0)|Sea|5");
    put("e", "POINT (0 0)|lakes|NaN");
    ASSERT_IDS("c a d e b", .sort = "sog");
    ASSERT_IDS("e a d c b", .sort = "-sog");
    ASSERT_IDS("d b a e c", .sort = " name , -fid");
    ASSERT_IDS("d b a e c", .sort = "name asc, fid  DESC");
    ASSERT_IDS("e d", .sort = "-sog,+name", .limit = 2);
    ASSERT_IDS("c d a", .sort = "sog", .near = &(gw_point){0, 0}, .limit = 3);
}

static bool stop_at_once(const gw_feature *feature, void *visits)
{
    (void)feature;
    ++*(int *)visits;
    return false;
}

Test(search, a_visitor_or_a_limit_stops_it)
{
    create_places(NULL);
    put("a", "POINT (0 0)");
    put("b", "POINT (1 1)");
    int visits = 0;
    ASSERT_OK(gw_view_query(current_view(), NULL, stop_at_once, &visits, &failure));
    ASSERT_OK(
        gw_view_query(current_view(), &(gw_query){.sort = "fid"}, stop_at_once, &visits, &failure));
    cr_assert_eq(visits, 2);
    cr_assert_eq(strlen(ids_of((gw_query){.box = &(gw_box){-9, -9, 9, 9}, .limit = 1})), 1);
    ASSERT_IDS("a b", .near = &(gw_point){0, 0}, .limit = SIZE_MAX);
}

Test(search, expired_features_are_absent_every_way)
{
    create_type((gw_type_options){
        .spec = "geom:Point,dtg:Date", .time_attribute = "dtg", .expiry_ms = 3600000});
    char now[GW_TIME_TEXT_SIZE];
    put("old", "POINT (0 0)|2020-01-01T00:00:00Z");
    put("new", formatted("POINT (1 1)|%s", gw_time_format(gw_now_ms(), now)));
    ASSERT_IDS("new", 0);
    ASSERT_IDS("", .id = "old");
    ASSERT_IDS("new", .box = &(gw_box){-9, -9, 9, 9});
    ASSERT_IDS("new", .near = &(gw_point){0, 0}, .limit = 1);
}

Test(search, a_log_time_in_a_filter_needs_its_replay)
{
    create_places(NULL);
    put("a", "POINT (0 0)");
    const int64_t log_time = gw_view_describe(current_view()).log_time_ms;
    char text[GW_TIME_TEXT_SIZE];
    const gw_filter *filter =
        filter_of(formatted("KafkaLogTime = '%s'", gw_time_format(log_time, text)));
    ASSERT_FAILS(count((gw_query){.filter = filter}), GW_ERR_INVALID, "not a replay by log time");
    replay((gw_replay_options){.log_time_ms = &log_time});
    ASSERT_IDS("a", .filter = filter);
    ASSERT_FAILS(count((gw_query){.filter = filter_of("KafkaLogTime = '2020-01-01T00:00:00Z'")}),
                 GW_ERR_INVALID, formatted("but this view is at %s", text));
}

Test(search, explains_where_it_looks)
{
    create_places(NULL);
    cr_assert_str_eq(plan_of((gw_query){.filter = filter_of("sog > 1")}),
                     "scan: every feature\ntest: the filter\n");
    cr_assert_str_eq(plan_of((gw_query){.id = "a", .box = &(gw_box){0, 0, 0, 0}}),
                     "id table: 1 id from the id\ntest: the box\n");
    cr_assert_str_eq(plan_of((gw_query){.box = &(gw_box){178, 0, -178, 1}, .sort = "-sog"}),
                     "R-tree: 2 boxes from the box\n  178,0,180,1\n  -180,0,-178,1\n"
                     "test: the box, at its edges only\nsort: -sog\n");
    cr_assert_str_eq(
        plan_of((gw_query){.box = &(gw_box){0, 0, 9, 9},
                           .filter = filter_of("IN ('a', 'b') OR BBOX(geom, 1, 2, 3, 4)")}),
        "id table: 2 ids from the filter\nR-tree: 1 box from the filter\n  1,2,3,4\n"
        "test: the box\ntest: the filter\n");
    cr_assert_not_null(strstr(plan_of((gw_query){.near = &(gw_point){0, 0}, .limit = 3}),
                              "R-tree: nearest first"));
}

Test(search, names_what_is_wrong_with_a_query)
{
    create_places("local");
    const gw_point origin = {0, 0};
    ASSERT_FAILS(count((gw_query){.box = &(gw_box){2, 0, 1, 1}}), GW_ERR_INVALID, "west (2)");
    ASSERT_FAILS(count((gw_query){.near = &(gw_point){NAN, 0}}), GW_ERR_INVALID, "near: x is NaN");
    ASSERT_FAILS(count((gw_query){.within_m = &(double){1}}), GW_ERR_INVALID, "within needs near");
    ASSERT_FAILS(count((gw_query){.near = &origin, .within_m = &(double){-1}}), GW_ERR_INVALID,
                 "within is -1");
    ASSERT_FAILS(count((gw_query){.near = &origin, .crs = "4326"}), GW_ERR_INVALID, "convert");
    ASSERT_FAILS(count((gw_query){.sort = "nmae"}), GW_ERR_INVALID, "did you mean name?");
    ASSERT_FAILS(count((gw_query){.sort = "geom"}), GW_ERR_INVALID, "no order");
    ASSERT_FAILS(count((gw_query){.sort = "distance"}), GW_ERR_INVALID, "near query");
    ASSERT_FAILS(count((gw_query){.sort = "name,,sog"}), GW_ERR_INVALID, "item 2 is empty");
    const char *many = "name";
    for (int i = 0; i < 64; i++)
        many = formatted("%s,sog", many);
    ASSERT_FAILS(count((gw_query){.sort = many}), GW_ERR_INVALID, "more than 64");
    ASSERT_FAILS(gw_view_query(current_view(), NULL, NULL, NULL, &failure), GW_ERR_INVALID,
                 "visit");
}

Test(search, a_type_without_geometry_has_no_places)
{
    create_type((gw_type_options){.spec = "name:String"});
    ASSERT_FAILS(count((gw_query){.near = &(gw_point){0, 0}}), GW_ERR_INVALID, "no geometry");
}
