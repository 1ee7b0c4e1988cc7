#include "common/workload.h"

#include "common/bench.h"

#include <math.h>
#include <stdlib.h>

#define STEP_DEGREES 0.001
#define JUMP_CHANCE 0.05

static double between(workload *load, double low, double high)
{
    return low + (high - low) * erand48(load->random);
}

static size_t below(workload *load, size_t limit)
{
    return (size_t)between(load, 0, (double)limit);
}

static workload_point anywhere(workload *load, double greatest_x, double greatest_y)
{
    const double x = between(load, -greatest_x, greatest_x);
    return (workload_point){x, between(load, -greatest_y, greatest_y)};
}

workload *workload_new(workload_spread spread, size_t count, uint64_t seed)
{
    workload *load = bench_array(1, sizeof *load);
    *load = (workload){.points = bench_array(count, sizeof *load->points),
                       .count = count,
                       .spread = spread,
                       .random = {1, (unsigned short)seed, (unsigned short)(seed >> 16)}};
    for (size_t i = 0; i < WORKLOAD_CITIES; i++) {
        load->cities[i].centre = anywhere(load, 170, 70);
        load->cities[i].radius = 0.05 * pow(20, between(load, 0, 1));
    }
    for (size_t i = 0; i < count; i++)
        load->points[i] = workload_place(load);
    return load;
}

void workload_free(workload *load)
{
    free(load->points);
    free(load);
}

const char *workload_spread_name(workload_spread spread)
{
    return spread == WORKLOAD_CLUSTERED ? "clustered" : "uniform";
}

workload_point workload_place(workload *load)
{
    if (load->spread == WORKLOAD_UNIFORM) return anywhere(load, 180, 90);
    /* A normal distribution, by Box and Muller. 48 random bits keep it within 9 radii. */
    const size_t city = below(load, WORKLOAD_CITIES);
    const double reach = load->cities[city].radius * sqrt(-2 * log(1 - between(load, 0, 1)));
    const double angle = between(load, 0, 2 * M_PI);
    const workload_point centre = load->cities[city].centre;
    return (workload_point){centre.x + reach * cos(angle), centre.y + reach * sin(angle)};
}

workload_move workload_step(workload *load)
{
    const uint32_t id = (uint32_t)below(load, load->count);
    workload_point *point = &load->points[id];
    if (between(load, 0, 1) < JUMP_CHANCE) {
        *point = workload_place(load);
    } else {
        const workload_point step = anywhere(load, STEP_DEGREES, STEP_DEGREES);
        if (fabs(point->x + step.x) <= 180) point->x += step.x;
        if (fabs(point->y + step.y) <= 90) point->y += step.y;
    }
    return (workload_move){*point, id};
}
