#include "common/ships.h"

#include "base/hash.h"
#include "common/bench.h"
#include "common/child.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

gw_error ships_error;

void ships_require(gw_status status)
{
    bench_require(status == GW_OK, "%s", ships_error.message);
}

const char *ships_brokers(void)
{
    const char *brokers = getenv("GEOWAKE_TEST_BROKERS");
    bench_require(brokers && *brokers,
                  "GEOWAKE_TEST_BROKERS is not set; `tools/dev bench` sets it");
    return brokers;
}

static gw_store_options last_options;

gw_store_options ships_last_options(void)
{
    return last_options;
}

gw_store *ships_open_store(const char *brokers)
{
    static char catalog[32];
    static gw_file_path data;
    if (!*catalog) snprintf(catalog, sizeof catalog, "bench-%016" PRIx64, gw_random());
    gw_store *store = NULL;
    data = bench_folder("ships", NULL);
    last_options = (gw_store_options){brokers, "", catalog, data.text, .timeout_ms = 0};
    ships_require(gw_store_open(&last_options, &store, &ships_error));
    return store;
}

gw_type *ships_create(gw_store *store, int partitions)
{
    return ships_create_on(store, partitions, GW_WIRE_GEOWAKE);
}

#define ATTRIBUTES "dtg:Date,speed:Double,heading:Integer,"

static gw_type *create(gw_store *store, const char *spec, int partitions, gw_wire wire)
{
    gw_type *type = NULL;
    const gw_type_options ships = {"ships", spec, .partitions = partitions, .wire = wire};
    ships_require(gw_store_create_type(store, &ships, &type, &ships_error));
    return type;
}

gw_type *ships_create_on(gw_store *store, int partitions, gw_wire wire)
{
    return create(store, ATTRIBUTES "*geom:Point", partitions, wire);
}

gw_type *ships_create_with_hulls(gw_store *store)
{
    return create(store, ATTRIBUTES "*geom:Polygon", 1, GW_WIRE_GEOWAKE);
}

gw_point ships_hull_corner(workload_point at, int corner)
{
    static const gw_point astern[HULL_CORNERS] = {{0, 0}, {2, 1}, {9, 1}, {9, -1}, {2, -1}, {0, 0}};
    /* Towards the middle of the world, so that it stays on it. */
    return (gw_point){at.x - copysign(1e-4, at.x) * astern[corner].x,
                      at.y - copysign(1e-4, at.y) * (astern[corner].y + astern[corner].x / 2)};
}

typedef struct __attribute__((packed)) {
    uint8_t is_little_endian;
    uint32_t type, rings, points;
    gw_point corners[HULL_CORNERS];
} hull_wkb;

static hull_wkb hull_at(workload_point at)
{
    hull_wkb hull = {
        __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, GW_POLYGON, 1, HULL_CORNERS, {{0, 0}}};
    for (int i = 0; i < HULL_CORNERS; i++)
        hull.corners[i] = ships_hull_corner(at, i);
    return hull;
}

ship_report ships_report(workload *load, size_t number)
{
    const workload_move move = number < load->count
                                   ? (workload_move){load->points[number], (uint32_t)number}
                                   : workload_step(load);
    ship_report report = {.at = move.to,
                          .time_ms = gw_now_ms(),
                          .speed = (double)(number % 300) / 10,
                          .heading = (int)(number % 360)};
    snprintf(report.id, sizeof report.id, "%" PRIu32, SHIPS_FIRST_ID + move.id);
    return report;
}

void ships_put(gw_writer *writer, const ship_report *report)
{
    gw_value values[] = {gw_time_value(report->time_ms), gw_real_value(report->speed),
                         gw_integer_value(report->heading),
                         gw_point_value(report->at.x, report->at.y)};
    hull_wkb hull;
    if (report->has_hull) {
        hull = hull_at(report->at);
        values[3].geometry.wkb = (gw_bytes){(const uint8_t *)&hull, sizeof hull};
    }
    ships_require(gw_writer_put(writer, report->id, values, 4, &ships_error));
}

void ships_fill(gw_type *type, workload *load, size_t records)
{
    gw_writer *writer = NULL;
    ships_require(gw_writer_open(type, &writer, &ships_error));
    for (size_t i = 0; i < records; i++) {
        const ship_report report = ships_report(load, i);
        ships_put(writer, &report);
    }
    ships_require(gw_writer_close(writer, &ships_error));
}

double ships_await_indexing(gw_type *type, double *peak_bytes)
{
    enum { LONGEST_TAIL = 10000 };
    const double end = bench_await_rest(getpid());
    if (peak_bytes) *peak_bytes = bench_peak_bytes(getpid());
    gw_type_info info;
    ships_require(gw_type_status(type, &info, &ships_error));
    bench_require(info.lag + info.unindexed <= LONGEST_TAIL,
                  "at rest, %" PRIu64 " records are not in the history and %" PRIu64 " not indexed",
                  info.lag, info.unindexed);
    return end;
}

static bool check_position(const gw_feature *feature, void *ctx)
{
    const workload *load = ctx;
    const workload_point *wanted =
        &load->points[strtol(gw_feature_id(feature), NULL, 10) - SHIPS_FIRST_ID];
    const gw_geometry geometry = gw_feature_geometry(feature).geometry;
    gw_point found = geometry.point;
    if (geometry.wkb.size == sizeof(hull_wkb))
        found = ((const hull_wkb *)geometry.wkb.data)->corners[0];
    bench_require(found.x == wanted->x && found.y == wanted->y, "%s is misplaced",
                  gw_feature_id(feature));
    return true;
}

void ships_check(gw_view *view, const workload *load)
{
    uint64_t count = 0;
    const gw_query everywhere = {.box = &(gw_box){-180, -90, 180, 90}};
    ships_require(gw_view_count(view, &everywhere, &count, &ships_error));
    bench_require(count == load->count, "the view has %" PRIu64 " features", count);
    ships_require(gw_view_query(view, NULL, check_position, (void *)load, &ships_error));
}
