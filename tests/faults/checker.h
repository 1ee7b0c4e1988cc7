/* Holds a store against the ledger. Each call gives the first fault that it finds, or NULL.
 * Children may call them. */
#ifndef TESTS_FAULTS_CHECKER_H
#define TESTS_FAULTS_CHECKER_H

#include "faults/ledger.h"

/* The history has every acknowledged record once and in order, none that was refused or never
 * written, and passes verification; and a replay of the present shows what those records make of
 * each feature. Others may be writing meanwhile. */
const char *fault_in_history(gw_type *fleet);

/* Once synced, the live view equals a replay. Nobody may be writing. */
const char *fault_in_view(gw_type *fleet, gw_view *live);

/* All of that, on a store and a live view that are opened for it. */
const char *fault_in_store(const char *machine);

#define ASSERT_SOUND(check) assert_sound((check), __FILE__, __LINE__)
void assert_sound(const char *fault, const char *file, int line);

#endif
