/* A small history with something of everything, and its answers from before any damage. */
#ifndef TESTS_FAULTS_BOATS_H
#define TESTS_FAULTS_BOATS_H

#include "support/stores.h"

enum { STAGES = 6, TICKS_PER_STAGE = 5, TICKS = STAGES * TICKS_PER_STAGE, BOATS = 100 };
enum { TICK_MS = 60000 };

typedef enum { WHOLE, BY_BOX, BY_ID, VERSIONS, TRACK, COUNT, GROUPS, QUESTIONS } question;

extern gw_type *boats;
extern const char *answers[TICKS][QUESTIONS];

void start_boats(void);

/* Opens the closed store again. */
gw_status open_boats(void);
void close_boats(void);

int64_t time_of(int tick);
void write_ticks(int first, int count, int64_t delay_ms);

/* About the first half of a tick. NULL if it fails. */
const char *ask(int tick, question what);

#endif
