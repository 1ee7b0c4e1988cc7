/* The catalog entry that a history file keeps of its type. Calls are within a transaction. */
#ifndef GW_STORE_DEFINITION_H
#define GW_STORE_DEFINITION_H

#include "log/catalog_entry.h"
#include "segments/database.h"

/* `is_subset` says that the file has only some of the type's partitions. */
gw_status gw_definition_write(gw_db *db, const gw_schema *schema, bool is_subset, gw_error *err);

/* The entry borrows from `arena`. */
gw_status gw_definition_read(gw_db *db, gw_arena *arena, gw_catalog_entry *entry, gw_error *err);

#endif
