/* Which records one history of a topic is to take from another. Only indexed records count. */
#ifndef GW_HISTORY_STRETCHES_H
#define GW_HISTORY_STRETCHES_H

#include "segments/database.h"
#include "wire/update.h"

/* Offsets of one partition, at which the donor's records take the place of whatever is held. */
typedef struct {
    int partition;
    int64_t from, to; /* `to` is excluded. */
    /* The log times of the last record that is held before it, and of the donor's last in it. */
    int64_t since_ms, until_ms;
    bool displaces; /* Some changes that are held lie in it. */
} gw_stretch;

/* Zero is empty. */
typedef struct {
    gw_stretch *all; /* In order of partition and offset. */
    size_t count, capacity;
    size_t starts[GW_MAX_PARTITIONS + 1]; /* Where each partition's begin. */
    gw_positions own_ends, donor_ends;
} gw_stretches;

/* Finds what the donor has of the gaps and the ends of some partitions. GW_ERR_INVALID if the two
 * histories cannot be joined. Both are within a transaction. */
gw_status gw_stretches_find(gw_stretches *found, gw_db *own, gw_db *donor, gw_decoder *decoder,
                            const gw_subset *partitions, gw_error *err);

bool gw_stretches_have(const gw_stretches *stretches, const gw_place *place);

#endif
