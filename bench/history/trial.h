#ifndef BENCH_HISTORY_TRIAL_H
#define BENCH_HISTORY_TRIAL_H

#include "contender.h"

/* First the jobs, in milliseconds for one question. Then thousands of updates indexed each second,
 * bytes on disk for each, and the MiB by which indexing grew this process at most. */
enum { RATE = JOBS, BYTES, MEMORY, FIGURES };

typedef struct {
    double of[FIGURES];
} figures;

/* Loads the feed and asks the questions. Exits at a wrong answer. */
figures run_trial(const contender *who, feed *source, const quiz *questions);

#endif
