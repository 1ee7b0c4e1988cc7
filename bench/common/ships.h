/* A workload's points as a type of ships, on either log. */
#ifndef BENCH_SHIPS_H
#define BENCH_SHIPS_H

#include "common/workload.h"

#include <geowake/geowake.h>

enum { SHIPS_FIRST_ID = 200000000 };

/* Exits with the message of `ships_error` unless `status` is GW_OK. */
extern gw_error ships_error;
void ships_require(gw_status status);

/* Those of the benchmark's broker, or an exit. */
const char *ships_brokers(void);

/* In a catalog of this run's own. Each store is a machine of its own, with no history yet.
 * `brokers` is empty for the embedded log. */
gw_store *ships_open_store(const char *brokers);

/* What the last one was opened with. */
gw_store_options ships_last_options(void);

/* `ships`: a time, a speed, a heading and a point. */
gw_type *ships_create(gw_store *store, int partitions);
gw_type *ships_create_on(gw_store *store, int partitions, gw_wire wire);

/* The same with a polygon, the ship's hull, for reports that have one. */
gw_type *ships_create_with_hulls(gw_store *store);

typedef struct {
    char id[16];
    workload_point at;
    int64_t time_ms;
    double speed;
    int heading;
    bool has_hull;
} ship_report;

enum { HULL_CORNERS = 6 };

/* Corner 0 is the bow, at the ship's position, and so is the last one. */
gw_point ships_hull_corner(workload_point at, int corner);

/* Report `number` of the run. The first ones place each ship; later ones move a random one. */
ship_report ships_report(workload *load, size_t number);

void ships_put(gw_writer *writer, const ship_report *report);

/* Writes the first `records` reports. */
void ships_fill(gw_type *type, workload *load, size_t records);

/* Waits until this process has done what the type's records left it to do, and exits if more than a
 * short tail is then unindexed. Gives the wall time when the work ended. */
double ships_await_indexing(gw_type *type, double *peak_bytes);

/* Exits unless the view has every ship where the workload has it. */
void ships_check(gw_view *view, const workload *load);

#endif
