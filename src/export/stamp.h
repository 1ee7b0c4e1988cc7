/* Each exported file says in its metadata which versions it holds. So an export needs no other
 * state, which a crash could put out of step with the files. */
#ifndef GW_EXPORT_STAMP_H
#define GW_EXPORT_STAMP_H

#include "store/store.h"

#define GW_STAMP_KEY "geowake:export"

/* Hashes of what all of a folder's files have in common. Only `columns` may change. */
typedef struct {
    uint64_t type, authorizations, columns;
} gw_provenance;

gw_provenance gw_provenance_of(const gw_schema *schema, const char *authorizations);

/* Tells one set of versions from another. It does not depend on their order. */
typedef struct {
    uint64_t rows, sum;
} gw_digest;

static inline void gw_digest_add(gw_digest *digest, gw_place place)
{
    uint64_t mixed = ((uint64_t)place.offset * GW_MAX_PARTITIONS + (uint64_t)place.partition) *
                         UINT64_C(0x9e3779b97f4a7c15) +
                     (uint64_t)place.log_time_ms;
    mixed = (mixed ^ mixed >> 32) * UINT64_C(0xd6e8feb86659fd93);
    digest->sum += mixed ^ mixed >> 32;
    digest->rows++;
}

/* Of one file, or of all the files of a day. Zero is empty. */
typedef struct {
    gw_digest digest;
    int64_t *ends; /* By partition: the offset after the last that it holds. */
    size_t end_count, end_capacity;
    bool has_other_columns;
} gw_stamp;

/* Whether that version came into the log after those that it holds. */
static inline bool gw_stamp_precedes(const gw_stamp *stamp, gw_place place)
{
    return (size_t)place.partition >= stamp->end_count ||
           place.offset >= stamp->ends[place.partition];
}

/* False if memory has run out. */
bool gw_stamp_add(gw_stamp *stamp, gw_place place);

void gw_stamp_write(const gw_stamp *stamp, const gw_provenance *origin, gw_buffer *json);

/* Adds the stamp of a file. GW_ERR_INVALID if it has none, or is of another origin. */
gw_status gw_stamp_add_file(gw_stamp *stamp, const gw_provenance *origin, const char *path,
                            gw_error *err);

void gw_stamp_free(gw_stamp *stamp);

#endif
