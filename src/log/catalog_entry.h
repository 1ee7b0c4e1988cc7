/* One record of a catalog: a revision of a type, as JSON. docs/formats.md gives the format. */
#ifndef GW_LOG_CATALOG_ENTRY_H
#define GW_LOG_CATALOG_ENTRY_H

#include "base/buffer.h"

#include <geowake/schema.h>

enum { GW_LONGEST_TOPIC = 249 };

/* A layer's schema for one revision of its type. */
typedef struct gw_projection {
    const gw_schema *source;
    gw_schema *schema;
    struct gw_projection *next;
} gw_projection;

/* Of a type's entries, the greatest counts. */
typedef enum { GW_LABELS_UNKNOWN, GW_LABELS_NONE, GW_LABELS_SOME } gw_label_note;

typedef struct {
    const char *key, *value, *name, *topic, *id;
    int64_t revision, format;
    size_t order; /* In the log. */
    bool removed;
    bool is_first;        /* Revision 1, or that of a restored or listed type. */
    bool is_listed;       /* It stands for GeoMesa's own entries, and is in no topic. */
    gw_label_note labels; /* An entry of revision 0 says only this, */
    int64_t noted_ms;     /* and when it was made. */
    gw_type_options options;
    gw_schema *schema; /* Made when first asked for, as a CRS takes time to look up. */

    /* Of a layer. Its columns go by place, since GeoMesa can rename an attribute. */
    const char *source_id, *filter;
    const int *columns;
    size_t column_count;
    gw_projection *projections;
} gw_catalog_entry;

/* Whether Kafka and the file system both take it as a name. */
bool gw_is_topic_name(const char *name, size_t longest);

gw_status gw_topic_check_name(const char *topic, gw_error *err);

/* It borrows from the schema, which is no layer's. */
gw_catalog_entry gw_catalog_entry_of(const gw_schema *schema);

/* Whether they have a setting that earlier releases would pass over, and drop when they alter. */
bool gw_options_need_latest_format(const gw_type_options *options);

void gw_catalog_entry_write(const gw_catalog_entry *entry, gw_buffer *value);

/* GW_ERR_INVALID for a record that is not ours, or GW_ERR_NOMEM. The entry borrows from `arena`. */
gw_status gw_catalog_entry_read(gw_text key, gw_text value, gw_arena *arena,
                                gw_catalog_entry *entry);

/* `source` is the schema of a layer's type, and NULL for other entries. */
gw_status gw_catalog_entry_schema(gw_catalog_entry *entry, const gw_schema *source,
                                  const gw_schema **schema, gw_error *err);

/* Whether a layer's entry would give a schema. */
gw_status gw_catalog_entry_check(const gw_catalog_entry *layer, const gw_schema *source,
                                 gw_error *err);

/* Frees the schemas that the entry has given. */
void gw_catalog_entry_release(gw_catalog_entry *entry);

#endif
