/* One record of a catalog: a revision of a type, as JSON. docs/formats.md gives the format. */
#ifndef GW_LOG_CATALOG_ENTRY_H
#define GW_LOG_CATALOG_ENTRY_H

#include "base/buffer.h"

#include <geowake/schema.h>

typedef struct {
    const char *key, *value, *name, *topic;
    int64_t revision, format;
    size_t order; /* In the log. */
    bool removed;
    bool is_first; /* Revision 1, or that of a restored type. */
    gw_type_options options;
    gw_schema *schema; /* Made when first asked for, as a CRS takes time to look up. */
} gw_catalog_entry;

/* Whether Kafka and the file system both take it as a name. */
bool gw_is_topic_name(const char *name, size_t longest);

void gw_catalog_entry_write(const gw_schema *schema, bool is_first, gw_buffer *key,
                            gw_buffer *value);

/* False for a record that is not ours. The entry borrows from `arena`. */
bool gw_catalog_entry_read(gw_text key, gw_text value, gw_arena *arena, gw_catalog_entry *entry);

gw_status gw_catalog_entry_schema(gw_catalog_entry *entry, const gw_schema **schema, gw_error *err);

#endif
