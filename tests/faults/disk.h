/* A SQLite VFS that plays a disk which fills up, or loses its power. */
#ifndef TESTS_FAULTS_DISK_H
#define TESTS_FAULTS_DISK_H

#include <stdbool.h>
#include <stdint.h>

/* The linker routes calls of `name` to wrap_NAME: see folder.cmake. */
#define WRAP(name)                                                                                 \
    __typeof__(name) real_##name __asm__("__real_" #name), wrap_##name __asm__("__wrap_" #name)

/* What SQLite is doing on the calling thread. */
typedef enum { DISK_WRITING, DISK_CHECKPOINTING, DISK_RECOVERING } disk_activity;

typedef struct {
    /* Called before each write, truncation and sync, and each read that recovers a log. */
    void (*before_step)(disk_activity activity);
    bool can_lose_power;
    bool ignores_syncs;
} disk_options;

/* Makes it this process's VFS. Nothing is really synced from then on. */
void use_test_disk(disk_options chosen);

/* So many more writes succeed, and the rest find the disk full. */
void leave_room(int64_t writes);
#define AMPLE_ROOM INT64_MAX

/* Some file systems find out only at a sync that they are full. */
void fail_syncs(bool failing);

/* Sets each file aside as it was last synced, but for this share of the sectors written since.
 * Every later write blocks, so the caller must die next. */
void cut_power(double surviving_share, uint64_t seed);

/* Uses the test disk, and dies at its step `number / 3`: by a kill, or by a power cut that keeps
 * none or half of what is unsynced. */
void die_at_step(int number);

/* After that death, puts those files in place. */
void restore_power(const char *directory);

#endif
