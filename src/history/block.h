/* The bytes of a block: runs, each some versions of one feature in order of time. */
#ifndef GW_HISTORY_BLOCK_H
#define GW_HISTORY_BLOCK_H

#include "base/varint.h"
#include "history/entries.h"

/* `handover_ms` of a feature's last run in an epoch. */
#define GW_NO_HANDOVER INT64_MAX

typedef struct {
    int64_t time_ms;
    gw_place place;
    bool carried;
    uint8_t *value; /* Read it with gw_run_value. */
    size_t value_size;
} gw_run_version;

/* Zero is an empty block. */
typedef struct {
    gw_buffer plain;
    gw_run_version first; /* Of the last run. */
} gw_block_writer;

/* From `handover_ms` on, another run has the feature's newest version. */
void gw_block_add_run(gw_block_writer *block, gw_text id, const gw_entry *const *versions,
                      size_t count, int64_t handover_ms);
void gw_block_restart(gw_block_writer *block);

/* The run being read. Zero is ready for use; free `versions` when done. */
typedef struct {
    gw_text id;
    int64_t handover_ms;
    gw_run_version *versions;
    size_t count, capacity;
    /* Private. */
    gw_unread unread;
    size_t restored;
    gw_run_version first;
} gw_run;

/* Reading changes `plain`. */
void gw_run_start(gw_run *run, gw_buffer *plain);

/* At the block's end, `count` is 0. */
gw_status gw_run_next(gw_run *run, gw_error *err);

gw_bytes gw_run_value(gw_run *run, size_t index);

#endif
