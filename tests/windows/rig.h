/* The window stage alone, with partitions and a clock that the test moves. */
#ifndef TESTS_WINDOWS_RIG_H
#define TESTS_WINDOWS_RIG_H

#include "pipeline/engine.h"
#include "support/support.h"

#define START_MS INT64_C(1600000000000)
#define BY_TIME "\"type\":\"event_time\",\"watermark_column\":\"t\",\"allowed_lateness\":2,"

typedef struct {
    gw_stage catcher;
    gw_pipelines pipelines;
    gw_stage *window;
    gw_progress *progress;
    gw_json_values reader;
    gw_buffer results;
    bool keeps_whole;
    double metres; /* The sum of the results' `m`. */
} rig;

/* Its records come from a type, each from the feature with its id. */
void start(rig *r, const char *window, int partitions);
void finish(rig *r);

/* These give the results since the last call, each as ID@END=COUNT, and `:METRES` if it has `m`. */
const char *push_with(rig *r, int partition, const char *id, int second, const char *more);
const char *push(rig *r, int partition, const char *id, int second);
const char *after(rig *r, int seconds);
const char *at_the_end(rig *r);

void save_into(const rig *r, gw_buffer *state);

#endif
