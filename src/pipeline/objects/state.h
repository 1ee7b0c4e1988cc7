/* The objects of a view, kept up with the features that they draw on. For one thread at a time.
 * After a failure it is fit only to be freed. */
#ifndef GW_PIPELINE_OBJECTS_STATE_H
#define GW_PIPELINE_OBJECTS_STATE_H

#include "fence/reporter.h"
#include "pipeline/objects/binding.h"
#include "pipeline/objects/messages.h"

typedef struct gw_objects gw_objects;

/* Empty, and silent until it is established. `view` and `store` must outlast it. */
gw_status gw_objects_new(const gw_object_view *view, gw_store *store, gw_fence_reporter reporter,
                         gw_objects **objects, gw_error *err);
void gw_objects_free(gw_objects *objects);

/* The types whose features it needs, as a list. */
gw_object_input *gw_objects_inputs(const gw_objects *objects);

/* Takes a feature of one of them, or its removal if `feature` is NULL. */
gw_status gw_objects_put(gw_objects *objects, gw_object_input *input, const char *id,
                         const gw_feature *feature, gw_error *err);

/* Sends what the view says on establish, and from then on each change. */
gw_status gw_objects_establish(gw_objects *objects, gw_object_send_fn send, void *ctx,
                               gw_error *err);

/* Sends the data of each object that has changed since the last call. */
gw_status gw_objects_flush(gw_objects *objects, gw_error *err);

/* Ends a period: sends the locations that have been held back. */
gw_status gw_objects_end_period(gw_objects *objects, gw_error *err);

static inline bool gw_object_is_shown(const gw_object_view *view, const gw_object *object)
{
    return object->exists && (object->in_cell || !view->cell_type);
}

#endif
