#include "base/clock.h"
#include "feature/packed.h"
#include "filter/step.h"

#include <stdlib.h>

struct gw_predicate {
    const gw_filter *filter;
    gw_stride stride; /* Reading the clock costs more than most tests do. */
    gw_step *root;
    gw_value *values; /* By attribute index. Only those at `indexes` are decoded. */
    int *indexes;
    size_t index_count;
    gw_run run;
    gw_reach reach;
    gw_spatial *spatial;
    gw_arena *arena;
};

static void compile(gw_compiler *compiler, gw_predicate *predicate)
{
    const size_t count = compiler->schema->attribute_count;
    compiler->values = predicate->values = gw_compiler_alloc(compiler, count, sizeof(gw_value));
    compiler->named = gw_compiler_alloc(compiler, count, sizeof(bool));
    predicate->indexes = gw_compiler_alloc(compiler, count, sizeof(int));
    if (gw_report_failed(&compiler->report)) return;

    predicate->root =
        gw_step_as(compiler, gw_compile(compiler, compiler->filter->root), GW_BOOLEAN);
    predicate->spatial = compiler->spatial;
    if (!predicate->root) return;
    predicate->reach = gw_reach_of(compiler, predicate->root);
    for (size_t i = 0; i < count; i++)
        if (compiler->named[i]) predicate->indexes[predicate->index_count++] = (int)i;
}

static gw_status make(const gw_filter *filter, const gw_schema *schema, const gw_crs *crs,
                      bool of_versions, gw_predicate **predicate, gw_error *err)
{
    *predicate = NULL;
    if (!of_versions && filter->moment_fault) return gw_error_copy(err, filter->moment_fault);
    gw_predicate *made = calloc(1, sizeof *made);
    if (!made) return gw_fail_memory(err);
    made->filter = filter;
    made->arena = gw_arena_new();
    made->run.scratch = gw_arena_new();
    gw_compiler compiler = {.report.source = filter->source,
                            .arena = made->arena,
                            .filter = filter,
                            .schema = schema,
                            .of_versions = of_versions,
                            .crs = crs ? crs : &schema->crs,
                            /* Counted as in use from the start, so that no step resets it. */
                            .folding = {.scratch = made->arena, .scratch_size = 1},
                            .now_ms = gw_now_ms()};
    if (made->arena && made->run.scratch)
        compile(&compiler, made);
    else
        gw_report_memory(&compiler.report);
    if (gw_report_failed(&compiler.report))
        gw_predicate_free(made);
    else
        *predicate = made;
    return gw_error_copy(err, &compiler.report.error);
}

gw_status gw_predicate_compile(const gw_filter *filter, const gw_schema *schema, const gw_crs *crs,
                               gw_predicate **predicate, gw_error *err)
{
    return make(filter, schema, crs, false, predicate, err);
}

gw_status gw_predicate_compile_for_versions(const gw_filter *filter, const gw_schema *schema,
                                            const gw_crs *crs, gw_predicate **predicate,
                                            gw_error *err)
{
    return make(filter, schema, crs, true, predicate, err);
}

void gw_predicate_free(gw_predicate *predicate)
{
    if (!predicate) return;
    gw_spatial_free(predicate->spatial);
    gw_arena_free(predicate->run.scratch);
    gw_arena_free(predicate->arena);
    free(predicate);
}

static bool is_overdue(gw_predicate *predicate)
{
    const int64_t deadline_ms = predicate->filter->deadline_ms;
    return deadline_ms && gw_stride_ends(&predicate->stride) && gw_ms_until(deadline_ms) == 0;
}

gw_status gw_predicate_test(gw_predicate *predicate, const gw_feature *feature, bool *matches,
                            gw_error *err)
{
    *matches = false;
    if (is_overdue(predicate))
        return gw_fail(err, GW_ERR_UNAVAILABLE, "the query has run past its time limit");
    if (feature->log_time_ms > predicate->filter->known_at_ms) return GW_OK;
    gw_run *run = &predicate->run;
    run->feature = feature;
    run->error.status = GW_OK;
    if (predicate->index_count)
        gw_attributes_read(feature->schema, feature->packed, predicate->indexes,
                           predicate->index_count, predicate->values);
    const gw_value *value = gw_step_run(predicate->root, run);
    *matches = value->kind == GW_BOOLEAN && value->boolean;
    gw_run_reset_scratch(run);
    return gw_error_copy(err, &run->error);
}

gw_reach gw_predicate_reach(const gw_predicate *predicate)
{
    return predicate->reach;
}
