/* The bytes of a block: runs, each some versions of one feature in order of time. */
#ifndef GW_HISTORY_BLOCK_H
#define GW_HISTORY_BLOCK_H

#include "history/delta.h"
#include "history/entries.h"

/* `handover_ms` of a feature's last run in an epoch. */
#define GW_NO_HANDOVER INT64_MAX

typedef struct {
    int64_t time_ms;
    gw_place place;
    bool carried;
} gw_run_version;

/* Zero is an empty block. It borrows the values of its versions. */
typedef struct {
    gw_buffer plain, deltas;
    size_t size;          /* Of the ids and values, as they will be read. */
    gw_run_version first; /* Of the last run. */
    gw_fields model;      /* What each run's first value is compared with. */
} gw_block_writer;

/* From `handover_ms` on, another run has the feature's newest version. */
void gw_block_add_run(gw_block_writer *block, gw_text id, const gw_entry *const *versions,
                      size_t count, int64_t handover_ms);
void gw_block_restart(gw_block_writer *block);
void gw_block_free(gw_block_writer *block);

/* The run being read. Zero is ready for use. */
typedef struct {
    gw_text id;
    int64_t handover_ms;
    gw_run_version *versions;
    size_t count;
    /* Private. */
    size_t capacity;
    gw_unread unread;
    gw_run_version first;
    gw_bytes deltas;
    gw_unread unapplied;
    size_t applied;
    gw_fields model, fields;
    gw_bytes *values; /* Of every version, once one has been asked for out of order. */
    gw_arena *arena;
} gw_run;

/* Runs and their values last until the next start, or until `plain` changes. */
void gw_run_start(gw_run *run, const gw_buffer *plain);

/* At the block's end, `count` is 0. */
gw_status gw_run_next(gw_run *run, gw_error *err);

gw_status gw_run_value(gw_run *run, size_t index, gw_bytes *value, gw_error *err);

void gw_run_free(gw_run *run);

#endif
