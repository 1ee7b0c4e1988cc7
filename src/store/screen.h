/* What a cursor may tell of a type. A feature that goes out of sight, behind a label or out of a
 * layer, is deleted downstream; of one that was never in sight, not even the id is told. */
#ifndef GW_STORE_SCREEN_H
#define GW_STORE_SCREEN_H

#include "base/id_map.h"
#include "store/visibility.h"

/* A delete has no label, so what it may tell depends on the changes before it. A saved
 * place has these numbers. */
typedef enum {
    GW_NONE_HIDDEN, /* Every delete passes, and no id is kept. */
    GW_SOME_HIDDEN,
    GW_MAYBE_HIDDEN /* Records were not read. The history is asked once it matters. */
} gw_secrecy;

/* Set `visibility.type`, and the next two for where reading starts. Leave the rest zero. */
typedef struct {
    gw_visibility visibility;
    gw_secrecy secrecy;
    gw_positions passed;
    /* Set while the updates are those before `passed`, in order of arrival: that of the last. */
    const int64_t *backlog_ms;
    gw_id_map shown; /* Fingerprints of the ids that downstream may hold. */
    uint64_t seed;
} gw_screen;

/* Replaces `*updates` with as many that last until the next call, in the schema
 * `visibility.schema`. A delete or hidden change of what downstream does not hold becomes
 * GW_UPDATE_NOTHING. */
gw_status gw_screen_pass(gw_screen *screen, const gw_schema *schema, const gw_update **updates,
                         size_t count, gw_error *err);

/* For a reader whose downstream holds nothing yet, and then only what gw_screen_show names and the
 * screen passes. The history then need not be asked. */
gw_status gw_screen_begin(gw_screen *screen, const gw_schema *schema, gw_error *err);
gw_status gw_screen_show(gw_screen *screen, gw_text id, gw_error *err);

/* For when the updates begin to come in log order. */
void gw_screen_forget(gw_screen *screen);

void gw_screen_free(gw_screen *screen);

#endif
