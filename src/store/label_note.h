/* Whether a type has had labels. The writers of one that has not need not read it. */
#ifndef GW_STORE_LABEL_NOTE_H
#define GW_STORE_LABEL_NOTE_H

#include "store/store.h"

/* A writer's catalog is no older than this. So with Kafka, a type's first label waits longer. */
enum { GW_LABEL_NOTE_AGE_MS = 1200 };

/* As of the catalog's last reading. That of a foreign topic is always unknown.
 * A layer has its type's. */
gw_label_note gw_type_label_note(gw_type *type);

/* Call it before writing a label. */
gw_status gw_type_announce_labels(gw_type *type, gw_error *err);

/* For what was found in the type's records. It holds for this process even if the catalog cannot
 * be written. */
void gw_type_note_found(gw_type *type, gw_label_note found);

#endif
