#ifndef BENCH_HISTORY_REAL_FEEDS_H
#define BENCH_HISTORY_REAL_FEEDS_H

#include "common/bench.h"

/* Ingests the feeds in ../shared, and says so if they are absent. */
void measure_real_feeds(const bench_options *options);

#endif
