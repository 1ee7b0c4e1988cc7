/* Seeded points that move about the world, in degrees. */
#ifndef BENCH_WORKLOAD_H
#define BENCH_WORKLOAD_H

#include <stddef.h>
#include <stdint.h>

typedef enum {
    WORKLOAD_CLUSTERED, /* Around cities from 5 to 100 km in radius. */
    WORKLOAD_UNIFORM
} workload_spread;

typedef struct {
    double x, y;
} workload_point;

typedef struct {
    workload_point to;
    uint32_t id;
} workload_move;

enum { WORKLOAD_CITIES = 200 };

typedef struct {
    workload_point *points; /* Where each id is now. */
    size_t count;
    workload_spread spread;
    struct {
        workload_point centre;
        double radius;
    } cities[WORKLOAD_CITIES];
    unsigned short random[3];
} workload;

workload *workload_new(workload_spread spread, size_t count, uint64_t seed);
void workload_free(workload *load);

const char *workload_spread_name(workload_spread spread);

/* A new place, spread as the points are. */
workload_point workload_place(workload *load);

/* Moves a random point: up to about 100 m along each axis or, one time in 20, to a new place. */
workload_move workload_step(workload *load);

#endif
