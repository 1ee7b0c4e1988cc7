/* A fence type's edits, heard on a live view's thread and handed over on the caller's. */
#ifndef GW_FENCE_WATCH_H
#define GW_FENCE_WATCH_H

#include "fence/engine.h"

typedef struct gw_fence_watch gw_fence_watch;

/* `fence` is NULL for a removal. The arguments suit gw_fence_engine_edit. */
typedef gw_status (*gw_fence_edit_fn)(void *ctx, const char *id, const gw_feature *fence,
                                      const gw_fence_origin *origin, gw_error *err);

/* The first edits are the fences that the type now has. */
gw_status gw_fence_watch_open(gw_type *fences, gw_fence_watch **watch, gw_error *err);
void gw_fence_watch_close(gw_fence_watch *watch);

/* Hands over the edits heard so far, in order. Cheap if there are none. Fails if the view has. */
gw_status gw_fence_watch_drain(gw_fence_watch *watch, gw_fence_edit_fn edit, void *ctx,
                               gw_error *err);

gw_basis gw_fence_watch_basis(const gw_fence_watch *watch);

#endif
