#include "store/definition.h"

#include "wire/update.h"

gw_status gw_definition_write(gw_db *db, const gw_schema *schema, bool is_subset, gw_error *err)
{
    const gw_catalog_entry entry = gw_catalog_entry_of(schema);
    GW_SCOPED(gw_buffer_free) gw_buffer value = {0};
    gw_catalog_entry_write(&entry, &value);
    if (value.failed) return gw_fail_memory(err);
    gw_db_set_fact_bytes(db, "definition", gw_buffer_bytes(&value));
    gw_db_set_fact(db, "defined_revision", schema->revision);
    if (is_subset) gw_db_set_fact(db, "is_subset", 1);
    return GW_OK;
}

gw_status gw_definition_read(gw_db *db, gw_arena *arena, gw_catalog_entry *entry, gw_error *err)
{
    const gw_text text = gw_bytes_text(gw_db_fact_bytes(db, "definition"));
    const gw_status status =
        text.size ? gw_catalog_entry_read(gw_text_of("/"), text, arena, entry) : GW_ERR_INVALID;
    if (status == GW_ERR_NOMEM) return gw_fail_memory(err);
    return status == GW_OK
               ? GW_OK
               : gw_fail(err, GW_ERR_INVALID, "%s holds no type's records", gw_db_path(db));
}
