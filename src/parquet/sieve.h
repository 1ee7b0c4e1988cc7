/* Copies a file that was written with ids, times and log times: less some rows, or with the columns
 * of an altered schema. */
#ifndef GW_PARQUET_SIEVE_H
#define GW_PARQUET_SIEVE_H

#include "base/files.h"

#include <geowake/output.h>

typedef struct {
    const char *path;
    bool (*drops)(gw_text id, int64_t time_ms, int64_t log_time_ms, void *ctx);
    void *ctx;
} gw_sieve;

/* How many rows it would drop. It reads only those three columns. */
gw_status gw_sieve_count(const gw_sieve *sieve, uint64_t *count, gw_error *err);

/* Writes the other rows to `file`, in the same columns and row groups. The metadata `key` gets a
 * new value, and the file's bounds are left out, since a row that is dropped may have set them. */
gw_status gw_sieve_copy(const gw_sieve *sieve, const char *key, const char *value, FILE *file,
                        gw_error *err);

/* Adds every row to a Parquet output, in the same row groups, and passes on `geowake:basis`.
 * GW_ERR_INVALID unless the output's schema begins with the file's attributes, or wider ones. */
gw_status gw_sieve_convert(const char *path, gw_output *output, gw_error *err);

#endif
