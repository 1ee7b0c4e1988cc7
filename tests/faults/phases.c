#include "faults/phases.h"

#include "history/indexer.h"

static _Thread_local phase indexing = INGEST;

const char *phase_name(phase which)
{
    static const char *const names[PHASES] = {"ingest",     "epoch building", "overlay merging",
                                              "pruning",    "checkpoints",    "recovery",
                                              "at any time"};
    return names[which];
}

phase current_phase(disk_activity activity)
{
    return activity == DISK_RECOVERING      ? RECOVERY
           : activity == DISK_CHECKPOINTING ? CHECKPOINT
                                            : indexing;
}

WRAP(gw_index_segments);
WRAP(gw_index_overlay);
WRAP(gw_prune_epoch);

static gw_status leave(gw_status status)
{
    indexing = INGEST;
    return status;
}

gw_status wrap_gw_index_segments(gw_db *db, gw_decoder *decoder, const gw_index_request *request,
                                 gw_error *err)
{
    indexing = BUILDING;
    return leave(real_gw_index_segments(db, decoder, request, err));
}

gw_status wrap_gw_index_overlay(gw_db *db, gw_decoder *decoder, const gw_epoch *epoch,
                                gw_error *err)
{
    indexing = MERGING;
    return leave(real_gw_index_overlay(db, decoder, epoch, err));
}

gw_status wrap_gw_prune_epoch(gw_db *db, const gw_epoch *first, gw_error *err)
{
    indexing = PRUNING;
    return leave(real_gw_prune_epoch(db, first, err));
}
