/* The public calls whose structs may be of another release. */
#include "base/fit.h"

#include <geowake/fence.h>
#include <geowake/pipeline.h>

gw_status gw_fence_run_open_sized(size_t options_size, gw_type *type,
                                  const gw_fence_options *options, gw_fence_run **run,
                                  gw_error *err)
{
    if (!GW_FIT(gw_fence_options, options, options_size, err)) return GW_ERR_INVALID;
    return gw_fence_run_open(type, options, run, err);
}

void gw_fence_run_count_sized(size_t size, const gw_fence_run *run, gw_fence_counts *result)
{
    const gw_fence_counts whole = gw_fence_run_count(run);
    gw_copy_fitted(result, size, &whole, sizeof whole);
}

void gw_pipeline_describe_sized(size_t size, gw_pipeline *pipeline, gw_pipeline_info *result)
{
    const gw_pipeline_info whole = gw_pipeline_describe(pipeline);
    gw_copy_fitted(result, size, &whole, sizeof whole);
}

bool gw_pipeline_get_fault_sized(size_t size, gw_pipeline *pipeline, size_t index,
                                 gw_pipeline_fault *fault)
{
    gw_pipeline_fault whole;
    const bool is_found = gw_pipeline_get_fault(pipeline, index, &whole);
    if (is_found) gw_copy_fitted(fault, size, &whole, sizeof whole);
    return is_found;
}
