/* Keeping fewer versions of the old past. */
#ifndef GW_HISTORY_THINNING_H
#define GW_HISTORY_THINNING_H

#include "history/history.h"
#include "wire/update.h"

/* `now_ms` is the present, as far as the records confirm it. */

/* Segments with an earlier log time are to be indexed, so that they can be thinned. */
int64_t gw_thinning_wants_before(gw_db *db, const gw_schema *schema, int64_t now_ms);

bool gw_thinning_is_due(gw_db *db, const gw_schema *schema, int64_t now_ms);

typedef struct {
    const gw_history *history;
    const gw_schema *schema; /* That gw_thinning_is_due was given. */
    int64_t now_ms;
    const _Atomic bool *stop; /* May be NULL. */
} gw_thinning;

/* It makes its own transactions, and the caller holds the file's indexer lock. If it is cut short,
 * the next call does the rest. */
gw_status gw_index_thin(gw_db *db, gw_decoder *decoder, const gw_thinning *thinning, gw_error *err);

/* Every version that was thinned away had an earlier time and log time. 0 if none was. */
static inline int64_t gw_thinned_before(gw_db *db)
{
    return gw_db_fact(db, "thinned_before");
}

#endif
