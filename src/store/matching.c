#include "store/matching.h"

#include <stdlib.h>

static gw_status open_matcher(const gw_matching *job, gw_matcher *self, const gw_schema *source,
                              gw_error *err)
{
    self->visibility.type = job->type;
    const gw_status status = gw_visibility_focus(&self->visibility, source, err);
    self->scope = (gw_scope){
        .schema = self->visibility.schema, .oldest_ms = INT64_MIN, .of_versions = job->of_versions};
    return status == GW_OK ? gw_plan_open(&self->plan, &self->scope, job->query, err) : status;
}

static void close_matcher(gw_matcher *self)
{
    gw_plan_close(&self->plan);
    gw_visibility_free(&self->visibility);
    *self = (gw_matcher){0};
}

gw_status gw_matching_open(gw_matching *matching, const gw_schema *source, gw_error *err)
{
    return open_matcher(matching, &matching->own, source, err);
}

void gw_matching_close(gw_matching *matching)
{
    close_matcher(&matching->own);
    for (size_t i = 0; i < GW_MOST_THREADS; i++) {
        if (matching->helpers[i]) close_matcher(matching->helpers[i]);
        free(matching->helpers[i]);
        matching->helpers[i] = NULL;
    }
}

gw_status gw_matching_visit(gw_lane *lane, void *matching, gw_error *err)
{
    gw_matching *job = matching;
    gw_matcher *self = lane->index ? job->helpers[lane->index] : &job->own;
    gw_status status = GW_OK;
    if (lane->index && !self) {
        if (!(self = job->helpers[lane->index] = calloc(1, sizeof *self)))
            return gw_fail_memory(err);
        status = open_matcher(job, self, job->own.visibility.source, err);
    }
    gw_cells cells = {lane->block, lane->decoder.schema, NULL};
    if (status == GW_OK)
        status = gw_visibility_sift(&self->visibility, &cells, lane->summary->flags & GW_HAS_LABELS,
                                    err);
    if (status == GW_OK) status = gw_plan_sift(&self->plan, &cells, err);
    if (status != GW_OK || !job->visit || !gw_block_any_chosen(lane->block, 0, lane->block->rows))
        return status;
    return job->visit(&cells, lane->index, job->ctx, err);
}

gw_status gw_count_cells(const gw_cells *cells, size_t thread, void *count, gw_error *err)
{
    (void)thread, (void)err;
    *(_Atomic uint64_t *)count += gw_block_count_chosen(cells->block);
    return GW_OK;
}
