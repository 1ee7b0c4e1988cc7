/* Writes one file of an export, with its rows in an order in which boxes prune. */
#ifndef GW_EXPORT_PART_H
#define GW_EXPORT_PART_H

#include "export/stamp.h"

#include <stdio.h>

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

typedef struct {
    const char *path;
    FILE *file;
} gw_named_file;

/* The file is durable if this succeeds. Otherwise the caller removes it. */
gw_status gw_draft_write(const char *path, gw_status (*fill)(gw_named_file *, void *, gw_error *),
                         void *ctx, gw_error *err);

/* The same, for the versions of a job. */
gw_status gw_part_write(gw_part_job *job, const char *path, gw_error *err);

/* Gives the file at `path` the columns of `schema`, by way of `draft`, unless it has them. */
gw_status gw_part_convert(const char *path, const gw_schema *schema, const gw_provenance *origin,
                          const char *draft, uint64_t *converted, gw_error *err);

gw_status gw_draft_publish(const char *draft, const char *path, gw_error *err);

#endif
