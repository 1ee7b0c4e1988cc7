/* Status and verification. */
#include "history/erasure.h"
#include "history/outline.h"
#include "history/verify.h"
#include "store/catch_up.h"
#include "store/view.h"

#include <geowake/history.h>

static gw_status measure_file(gw_type *type, gw_type_info *info, gw_error *err)
{
    gw_db *db = NULL;
    const gw_status status = gw_history_begin(&type->history, &db, err);
    if (status == GW_OK) {
        info->unindexed = gw_outline_unindexed(db);
        info->epochs = gw_outline_slab_count(db);
        info->disk_bytes = gw_db_size(db);
        info->erasing = gw_erasing_left(db) != GW_ERASING_DONE;
    }
    return gw_history_end(&type->history, db, status, err);
}

gw_status gw_type_status(gw_type *type, gw_type_info *info, gw_error *err)
{
    if (!info) return gw_fail(err, GW_ERR_INVALID, "status: info is NULL");
    gw_catch_up caught;
    gw_view *view = NULL;
    gw_status status = gw_view_new_caught_up(type, true, INT64_MIN, &caught, &view, err);
    if (status == GW_OK) status = gw_view_load(view, true, NULL, err);
    if (status == GW_OK) {
        gw_view_publish(view);
        *info = (gw_type_info){.log = gw_view_describe(view),
                               .features = gw_state_count(view->state),
                               .lag = caught.fetched,
                               .held_until_ms = caught.held_until_ms};
        status = measure_file(type->source, info, err);
    }
    gw_view_close(view);
    return status;
}

gw_status gw_type_verify(gw_type *type, gw_notice_fn problem, void *ctx, uint64_t *records,
                         gw_error *err)
{
    const gw_status status = gw_type_check(type, err);
    if (status != GW_OK) return status;
    type = type->source;
    uint64_t unwanted;
    gw_decoder decoder = gw_type_decoder(type, false);
    return gw_history_verify(&type->history, &decoder, !type->store->log->is_remote,
                             &(gw_notifier){problem, ctx}, records ? records : &unwanted, err);
}
