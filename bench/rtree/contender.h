/* An index of moving points that gives exact answers, in doubles. */
#ifndef BENCH_RTREE_CONTENDER_H
#define BENCH_RTREE_CONTENDER_H

#include "common/workload.h"

#include <geowake/geometry.h>

typedef struct {
    const uint32_t *ids; /* In any order, lent until the next query. */
    size_t count;
} answer;

typedef struct {
    const char *name;
    void *(*build)(const workload_point *points, size_t count);
    void (*update)(void *index, const workload_move *moves, size_t count);
    answer (*window)(void *index, const gw_box *box);
    answer (*nearest)(void *index, workload_point origin, size_t count);
    void (*free)(void *index);
} contender;

extern const contender geowake_contender;
extern const contender boost_contenders[];
extern const size_t boost_contender_count;

#endif
