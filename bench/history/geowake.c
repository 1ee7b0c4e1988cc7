/* Geowake on the embedded log, through its public API. */
#include "contender.h"

#include "common/bench.h"
#include "common/child.h"

#include <geowake/geowake.h>

enum { LABEL, SPEED, HEADING, TIME, PLACE, ATTRIBUTES };

static gw_file_path folder;
static gw_store *store;
static gw_type *type;
static gw_error err;

static void check(gw_status status)
{
    bench_require(status == GW_OK, "%s", err.message);
}

static double load(const contender *who, feed *source)
{
    (void)who;
    folder = bench_folder("geowake", NULL);
    check(gw_store_open(&(gw_store_options){.brokers = "", .kafka_config = "", .data = folder.text},
                        &store, &err));
    const gw_type_options options = {
        "vehicles", "label:String,speed:Double,heading:Integer,dtg:Date,*geom:Point:srid=4326",
        .time_attribute = "dtg"};
    const double since = bench_wall_seconds();
    check(gw_store_create_type(store, &options, &type, &err));
    gw_writer *writer = NULL;
    check(gw_writer_open(type, &writer, &err));
    for (report next; feed_next(source, &next);) {
        const gw_value values[ATTRIBUTES] = {
            gw_string_value(next.label), gw_real_value(next.speed), gw_integer_value(next.heading),
            gw_time_value(next.time_ms), gw_point_value(next.at.x, next.at.y)};
        check(gw_writer_put(writer, next.id, values, ATTRIBUTES, &err));
    }
    check(gw_writer_close(writer, &err));
    return bench_wall_seconds() - since;
}

/* The label has no NUL after it, so its size is added here. */
static bool add_feature(const gw_feature *feature, void *total)
{
    gw_value values[ATTRIBUTES];
    gw_feature_get_all(feature, values, ATTRIBUTES);
    const gw_point at = values[PLACE].geometry.point;
    answer_add(total, &(report){.id = gw_feature_id(feature),
                                .label = "",
                                .time_ms = values[TIME].time_ms,
                                .at = {at.x, at.y},
                                .speed = values[SPEED].real,
                                .heading = (int)values[HEADING].integer});
    ((answer *)total)->sum[TEXT_SIZES] += (double)values[LABEL].text.size;
    return true;
}

static answer ask(job kind, const question *asked)
{
    answer total = {0};
    if (kind == TRACK) {
        const gw_history_query track = {&asked->from_ms, &asked->at_ms, .id = asked->id};
        check(gw_type_history(type, &track, add_feature, &total, &err));
        return total;
    }
    gw_view *view = NULL;
    check(gw_view_open_replay(type, &(gw_replay_options){.at_ms = &asked->at_ms}, &view, &err));
    check(gw_view_query(view, &(gw_query){.box = kind == BOX ? &asked->box : NULL}, add_feature,
                        &total, &err));
    gw_view_close(view);
    return total;
}

static double close_store(void)
{
    gw_store_close(store);
    const double size = bench_folder_size(folder.text);
    bench_folder_remove(folder.text);
    return size;
}

const contender geowake_contender = {"Geowake", .engine = &(const engine){load, ask, close_store}};
