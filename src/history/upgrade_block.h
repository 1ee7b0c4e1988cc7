/* The blocks in which 0.1.0 and 0.2.0 stored versions: see docs/formats.md. */
#ifndef GW_HISTORY_UPGRADE_BLOCK_H
#define GW_HISTORY_UPGRADE_BLOCK_H

#include "wire/update.h"

typedef struct {
    gw_record record;
    int64_t time_ms;
    bool is_carried; /* A copy of a version from an earlier epoch. */
} gw_old_version;

/* The version lasts only for the call. */
typedef gw_status (*gw_old_visitor)(const gw_old_version *version, void *ctx, gw_error *err);

/* GW_ERR_CORRUPT, perhaps after some visits, if `plain` is no block. */
gw_status gw_old_block_read(gw_bytes plain, gw_old_visitor visit, void *ctx, gw_error *err);

#endif
