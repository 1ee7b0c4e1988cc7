#include "history/upgrade.h"
#include "store/store.h"

gw_status gw_type_upgrade_history(void *ctx, gw_db *db, gw_error *err)
{
    gw_type *type = ctx;
    if (type->has_upgraded) return GW_OK;
    gw_decoder decoder = gw_type_decoder(type, false);
    const gw_status status =
        gw_history_upgrade(&type->history, db, &decoder, &type->store->notifier, err);
    if (status == GW_OK) type->has_upgraded = true;
    return status;
}
