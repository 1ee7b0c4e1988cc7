/* What a thread of the library is busy with. The linker routes the indexer's steps through here. */
#ifndef TESTS_FAULTS_PHASES_H
#define TESTS_FAULTS_PHASES_H

#include "faults/disk.h"

typedef enum {
    INGEST,
    BUILDING,
    MERGING,
    KEYFRAMES,
    PRUNING,
    CHECKPOINT,
    RECOVERY,
    ANY_TIME,
    PHASES
} phase;

const char *phase_name(phase which);

/* That of the calling thread, as it takes a step on the disk. */
phase current_phase(disk_activity activity);

#endif
