/* A seeded feed of vehicles' reports, one each millisecond, and the questions asked about it. */
#ifndef BENCH_HISTORY_FEED_H
#define BENCH_HISTORY_FEED_H

#include "common/workload.h"

#include <geowake/geometry.h>

enum { UPDATES_PER_FEATURE = 100, QUESTIONS = 40, ID_SIZE = 9, LABEL_SIZE = 96 };

typedef struct {
    uint64_t seed;
    size_t features, updates;
    bool wordy; /* Labels change with each report, and differ in length. */
} feed_shape;

typedef struct {
    const char *id, *label;
    int64_t time_ms;
    workload_point at;
    double speed;
    int heading;
} report;

typedef struct feed feed;

feed *feed_new(const feed_shape *shape);
void feed_free(feed *source);

void feed_sort_by_vehicle(feed *source);

/* Gives the number of reports. */
size_t feed_rewind(feed *source);

/* False at the end. The texts last until the next call. */
bool feed_next(feed *source, report *next);

/* Sums over the features found, which take in every attribute. */
enum { ROWS, TIMES, TEXT_SIZES, XS, YS, SPEEDS, HEADINGS, SUMS };
typedef struct {
    double sum[SUMS];
} answer;

/* Times are summed from here, so that the sums stay exact. */
#define FEED_START_MS 1700000000000

void answer_add(answer *total, const report *found);
bool answers_agree(const answer *a, const answer *b);

typedef enum { STATE, BOX, TRACK, JOBS } job;

typedef struct {
    int64_t at_ms;   /* A track ends here, */
    int64_t from_ms; /* and starts here. */
    gw_box box;
    char id[ID_SIZE];
    answer expected;
} question;

typedef struct {
    question of[JOBS][QUESTIONS];
} quiz;

/* Spreads questions over the feed's time, and answers them by playing it. The feed is still in
 * order of time. */
quiz quiz_for(feed *source);

#endif
