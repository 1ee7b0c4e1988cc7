/* What the state is, written naively from its definition, to hold the real thing against. */
#ifndef TESTS_STORE_MODEL_H
#define TESTS_STORE_MODEL_H

#include "support/stores.h"
#include "wire/erasure.h"

#define MODEL_SPEC "serial:Integer,dtg:Date,*geom:Point"
#define NO_EVENT_TIME INT64_MAX

enum { MODEL_RECORDS = 6000, MODEL_IDS = 400 };

typedef struct {
    enum { CHANGE, DELETE, CLEAR, SWEEP /* GeoMesa's clear. */, ERASURE } kind;
    int id, partition;
    int64_t log_time_ms, event_time_ms;
    bool has_point;
    gw_point point;
    bool is_hidden; /* By its label, or by a layer's filter. */
    bool is_erased;
    int64_t from_ms, to_ms; /* Of an erasure. */
} model_record;

/* A record's serial is its index here. Those of a partition are in log order. */
typedef struct {
    bool by_event_time, has_sweeps;
    int partitions, ids;
    int count;
    model_record records[MODEL_RECORDS];
} model;

typedef struct {
    int64_t at_ms, log_time_ms;
    int64_t read_behind_ms; /* 0: none. */
    int64_t now_ms;         /* Stands in for `at_ms` in the read-behind, unless it is 0. */
} model_moment;

#define MODEL_PRESENT ((model_moment){.at_ms = INT64_MAX, .log_time_ms = INT64_MAX})

const char *model_id(int id);
int model_partition(const model *log, int id);
int64_t model_time(const model *log, const model_record *record);
void model_values(const model *log, int serial, gw_value values[3]);

/* Adds an erasure of a random span, which often begins or ends at a version of `id`. */
gw_erasure model_erase(model *log, int id, int64_t log_time_ms, uint64_t *seed);

/* For each id, the serial of the version shown, or -1. */
void model_state(const model *log, model_moment moment, int shown[MODEL_IDS]);

/* As state_of gives it. `box` may be NULL. */
const char *model_text(const model *log, const int shown[MODEL_IDS], const gw_box *box);
const char *model_state_text(const model *log, model_moment moment);

/* The changes that arrived while a newer version of their feature was showing. */
uint64_t model_late(const model *log);

/* A state that is kept from a listener's events alone, each of which must fit it. */
typedef struct {
    gw_listener listener;
    int shown[MODEL_IDS];
    int changes, clears, misfits;
} mirror;

void mirror_start(mirror *copy, const int *shown);

#endif
