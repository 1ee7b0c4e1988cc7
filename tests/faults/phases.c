#include "faults/phases.h"

#include "history/indexer.h"
#include "history/keyframes.h"
#include "history/pruning.h"

static _Thread_local phase indexing = INGEST;

const char *phase_name(phase which)
{
    static const char *const names[PHASES] = {"ingest",  "indexing",    "merging",  "keyframes",
                                              "pruning", "checkpoints", "recovery", "at any time"};
    return names[which];
}

phase current_phase(disk_activity activity)
{
    return activity == DISK_RECOVERING      ? RECOVERY
           : activity == DISK_CHECKPOINTING ? CHECKPOINT
                                            : indexing;
}

WRAP(gw_index_segments);
WRAP(gw_index_rewrite);
WRAP(gw_index_keyframe);
WRAP(gw_index_prune);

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

gw_status wrap_gw_index_rewrite(gw_db *db, gw_decoder *decoder, const gw_rewrite *rewrite,
                                gw_error *err)
{
    indexing = MERGING;
    return leave(real_gw_index_rewrite(db, decoder, rewrite, err));
}

gw_status wrap_gw_index_keyframe(gw_db *db, gw_decoder *decoder, const gw_slab *slab, gw_error *err)
{
    indexing = KEYFRAMES;
    return leave(real_gw_index_keyframe(db, decoder, slab, err));
}

gw_status wrap_gw_index_prune(gw_db *db, gw_decoder *decoder, int64_t cut_ms, gw_error *err)
{
    indexing = PRUNING;
    return leave(real_gw_index_prune(db, decoder, cut_ms, err));
}
