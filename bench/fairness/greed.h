/* The worst that one token can do, to the types `fleet` and `noise`. */
#ifndef BENCH_FAIRNESS_GREED_H
#define BENCH_FAIRNESS_GREED_H

#include "client.h"

typedef enum {
    HISTORIES = 1,    /* 32 at a time, each of which reads all of the fleet. */
    SLOW_MOMENTS = 2, /* More past moments than the server reads at once, downloaded slowly. */
    SLOW_FILTERS = 4, /* 100 streams of 400 LIKE terms come and go, while rows are written. */
    LISTINGS = 8      /* Sorted listings, each left at its second page. */
} greed_kind;

typedef struct greed greed;

/* `kinds` are or-ed together. */
greed *greed_start(const bench_server *server, int kinds);

/* Hangs up on all that is under way. Gives how many histories and listings were answered. */
size_t greed_stop(greed *g);

#endif
