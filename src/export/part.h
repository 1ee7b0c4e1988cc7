/* Writes one file of an export, with its rows in an order in which boxes prune. */
#ifndef GW_EXPORT_PART_H
#define GW_EXPORT_PART_H

#include "export/stamp.h"

typedef struct {
    gw_type *type;
    const gw_schema *schema;
    gw_provenance origin;
    int64_t from_ms, to_ms;
    const gw_stamp *after; /* Only the versions that this precedes. */
    /* Results. */
    uint64_t rows;
    gw_basis basis;
} gw_part_job;

/* The file is durable if this succeeds. Otherwise the caller removes it. */
gw_status gw_part_write(gw_part_job *job, const char *path, gw_error *err);

#endif
