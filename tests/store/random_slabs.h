/* A random history with chosen log times, beside its model. */
#ifndef TESTS_STORE_RANDOM_SLABS_H
#define TESTS_STORE_RANDOM_SLABS_H

#include "segments/appender.h"
#include "store/model.h"

typedef enum { IN_ORDER, A_LITTLE_LATE, ANY_TIME, BY_VEHICLE, BACKWARDS, ORDERS, AHEAD } time_order;

typedef struct {
    uint64_t seed;
    model log;
    time_order order;
    int64_t start_ms, clock_ms, expiry_ms, held_from_ms;
    uint64_t removals, secrets, erasures; /* In a thousand records. */
    gw_point positions[MODEL_IDS];
    int64_t offsets[GW_MAX_PARTITIONS];
    int clears;
    bool is_pruned;
    gw_store *store;
    gw_type *type;
} trial;

static inline uint64_t below(trial *run, uint64_t limit)
{
    return random_below(&run->seed, limit);
}

/* Opens a store, and creates a type. */
void trial_begin(trial *run, uint64_t seed);
void trial_create_type(trial *run, const char *name);

/* To the model only. */
void trial_add_records(trial *run, int count);
void trial_append(trial *run, gw_appender *appender, int serial);
void trial_index_somehow(trial *run);
void trial_prune(gw_type *type, int64_t newest_ms, int64_t cut_ms);
void trial_check_all(trial *run);
void trial_check_corrections(trial *run);

/* GEOWAKE_TEST_SEEDS=N tries N seeds in each test, in place of a few. */
void run_trials(void (*run)(uint64_t seed), uint64_t first_seed);

#endif
