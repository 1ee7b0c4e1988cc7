/* Stored features in a pool. */
#ifndef GW_VIEW_POOL_H
#define GW_VIEW_POOL_H

#include "base/pool.h"
#include "view/stored.h"
#include "wire/update.h"

/* NULL if memory has run out. */
gw_stored *gw_pool_store(gw_pool *pool, const gw_update *change, uint64_t sequence);
void gw_pool_release(gw_pool *pool, const gw_stored *stored);

#endif
