/* What a reader may see of a type's updates. Every feature that leaves the store has passed through
 * here: this is where labels are enforced and layers applied. */
#ifndef GW_STORE_VISIBILITY_H
#define GW_STORE_VISIBILITY_H

#include "filter/predicate.h"
#include "store/store.h"

/* Set the first, and leave the rest zero. For one thread at a time. */
typedef struct {
    gw_type *type;           /* Its store has the authorizations. It may be a layer. */
    const gw_schema *source; /* Of the updates that come in. */
    const gw_schema *schema; /* Of those that go out. */
    gw_filter *filter;
    gw_predicate *predicate;
    int *columns; /* NULL if every attribute is kept in its place. */
    gw_value *values;
    gw_buffer packed;
    bool has_met_labels;
    gw_update passed[GW_UPDATE_BATCH];
} gw_visibility;

/* Call it before passing updates, with the schema that they were decoded by. */
gw_status gw_visibility_focus(gw_visibility *visibility, const gw_schema *source, gw_error *err);

/* Replaces `*updates` with as many that last until the next call. A change that the reader may not
 * see keeps only its id, time and place: see gw_update_is_hidden. */
gw_status gw_visibility_pass(gw_visibility *visibility, const gw_update **updates, size_t count,
                             gw_error *err);

/* Leaves chosen only the rows of a block that the reader may see, and has `cells`, which number the
 * attributes as they are stored, number them as the reader does. */
gw_status gw_visibility_sift(gw_visibility *visibility, gw_cells *cells, bool has_labels,
                             gw_error *err);

/* Gives the layer's attributes, until the next call, to a version that gw_visibility_sift has left.
 */
gw_status gw_visibility_project(gw_visibility *visibility, gw_feature *feature, gw_error *err);

void gw_visibility_free(gw_visibility *visibility);

bool gw_updates_have_labels(const gw_update *updates, size_t count);

#endif
