#include "store/erasures.h"

#include "history/tombstones.h"

static gw_status add_erasures(const gw_update *updates, size_t count, void *erasures, gw_error *err)
{
    for (const gw_update *update = updates; update < updates + count; update++)
        if (update->kind == GW_UPDATE_ERASURE &&
            !gw_erasures_add(erasures, update->erasure, update->place))
            return gw_fail_memory(err);
    return GW_OK;
}

gw_status gw_type_read_erasures(gw_type *type, int64_t since_ms, gw_erasures *erasures,
                                gw_error *err)
{
    const gw_history *history = &type->source->history;
    gw_decoder decoder = gw_type_decoder(type->source, false);
    gw_db *db = NULL;
    gw_status status = gw_history_begin(history, &db, err);
    if (status == GW_OK) status = gw_erasures_read(erasures, db, err);
    if (status == GW_OK)
        status = gw_tombstones_read_erasures(db, since_ms, &decoder,
                                             (gw_update_sink){add_erasures, erasures}, err);
    return gw_history_end(history, db, status, err);
}
