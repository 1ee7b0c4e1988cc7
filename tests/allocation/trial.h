/* Does some work again and again while allocations fail. Each time it must give an error that says
 * so, or else the answer that it gives with no failure. After an error, the same work on the same
 * store must give that answer. Leaks show under ASan. */
#ifndef TESTS_ALLOCATION_TRIAL_H
#define TESTS_ALLOCATION_TRIAL_H

#include "base/error.h"
#include "support/stores.h"

#define TRY(call)                                                                                  \
    do {                                                                                           \
        const gw_status tried = (call);                                                            \
        if (tried != GW_OK) return tried;                                                          \
    } while (0)

/* Only `work` is required, and only it meets failures. It may not use `formatted`. */
typedef struct {
    void (*prepare)(gw_store *store);
    gw_status (*work)(gw_store *store, FILE *answer);
    /* After work that has succeeded: adds what it has stored. */
    gw_status (*read_back)(gw_store *store, FILE *answer);
    void (*clean_up)(void);
    bool recovers_later; /* The error may last for a while. */
} trial;

/* Makes the types `ships` and `ports`. Some of the ships' history is in slabs. */
void make_fleet(bool kafka);

/* Fails each place that allocates, and then some allocations at random. With GEOWAKE_TEST_SEEDS=N
 * there are N rounds, and each tells places apart by more of their callers. */
void run_trials(trial each);

/* Writes the type's present features, in order of id. */
gw_status print_type(gw_store *store, const char *name, FILE *answer);
gw_status print_view(gw_view *view, const gw_query *query, gw_output_options options, FILE *answer);

/* Empties the type, if it is there. */
void clear_type(gw_store *store, const char *name);

#endif
