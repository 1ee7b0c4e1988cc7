/* Cuts a slab's versions into runs, and deals neighbouring runs into blocks. */
#ifndef GW_HISTORY_LAYOUT_H
#define GW_HISTORY_LAYOUT_H

#include "history/entries.h"

/* The versions of one feature in a slab: entries that follow each other, in order of time. */
typedef struct {
    uint32_t first, count;
    bool is_indivisible; /* An earlier version may outlast a later one, so they stay together. */
} gw_strand;

typedef struct {
    const gw_entries *entries;
    gw_strand *strands;
    size_t strand_count, strand_capacity;
    size_t version_count;
    size_t block_rows; /* What a block should have. 0: the usual. */
} gw_contents;

gw_status gw_contents_add(gw_contents *contents, gw_strand strand, gw_error *err);

/* The counts stay. */
void gw_contents_free(gw_contents *contents);

typedef struct {
    uint32_t first, count; /* Of the entries. */
    uint32_t size : 31;
    uint32_t hands_over : 1; /* To the run that begins with the next entry. */
} gw_planned_run;

enum { GW_MOST_BLOCK_RUNS = 384 };

typedef struct {
    gw_planned_run *runs; /* In the order of the blocks. */
    size_t run_count;
    uint32_t *block_starts; /* Among the runs; and then `run_count`. */
    size_t block_count;
} gw_layout;

/* The contents have a version. It frees them. Free the layout after a failure too. */
gw_status gw_layout_plan(gw_layout *layout, gw_contents *contents, gw_error *err);
void gw_layout_free(gw_layout *layout);

#endif
