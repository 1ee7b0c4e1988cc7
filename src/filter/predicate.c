#include "base/arena.h"
#include "feature/packed.h"
#include "filter/terms.h"

#include <stdlib.h>

static void list_terms(gw_compiler *compiler, gw_predicate *predicate)
{
    gw_step *root = predicate->root;
    const bool is_split = root == compiler->conjunction && root->run == gw_run_and;
    predicate->term_count = is_split ? root->count : 1;
    predicate->terms = gw_compiler_alloc(compiler, predicate->term_count, sizeof(gw_term));
    for (size_t i = 0; predicate->terms && i < predicate->term_count; i++)
        predicate->terms[i].test = is_split ? root->operands[i] : root;
    predicate->named_by = compiler->named_by;
    predicate->reads_feature = compiler->reads_feature;
}

static void compile(gw_compiler *compiler, gw_predicate *predicate)
{
    const size_t count = compiler->schema->attribute_count;
    compiler->values = predicate->values = gw_compiler_alloc(compiler, count, sizeof(gw_value));
    compiler->named_by = gw_compiler_alloc(compiler, count, sizeof(uint64_t));
    predicate->indexes = gw_compiler_alloc(compiler, count, sizeof(int));
    if (gw_report_failed(&compiler->report)) return;

    predicate->root =
        gw_step_as(compiler, gw_compile(compiler, compiler->filter->root), GW_BOOLEAN);
    predicate->spatial = compiler->spatial;
    if (!predicate->root) return;
    list_terms(compiler, predicate);
    predicate->reach = gw_reach_of(compiler, predicate->root);
    for (size_t i = 0; i < count; i++)
        if (compiler->named_by[i]) predicate->indexes[predicate->index_count++] = (int)i;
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
    for (size_t i = 0; predicate->terms && i < predicate->term_count; i++) {
        gw_buffer_free(&predicate->terms[i].verdicts);
        gw_buffer_free(&predicate->terms[i].shared_verdicts);
    }
    gw_buffer_free(&predicate->item_verdicts);
    gw_spatial_free(predicate->spatial);
    gw_arena_free(predicate->run.scratch);
    gw_arena_free(predicate->arena);
    free(predicate);
}

static bool charge(gw_evaluation *run, size_t size)
{
    run->scratch_size += size + 1;
    if (run->scratch_size <= GW_MAX_SCRATCH_SIZE) return true;
    gw_error_set(&run->error, GW_ERR_INVALID, "a filter may work on at most %d MiB at once",
                 GW_MAX_SCRATCH_SIZE >> 20);
    return false;
}

void *gw_evaluation_alloc(gw_evaluation *run, size_t size)
{
    if (!charge(run, size)) return NULL;
    void *memory = gw_arena_alloc(run->scratch, size);
    if (!memory) (void)gw_fail_memory(&run->error);
    return memory;
}

bool gw_evaluation_map(gw_evaluation *run, gw_letter_mapping mapping, gw_text *text)
{
    if (!charge(run, text->size)) return false;
    if (gw_text_map(*text, mapping, run->scratch, text)) return true;
    (void)gw_fail_memory(&run->error);
    return false;
}

gw_status gw_predicate_check_time(const gw_predicate *predicate, gw_error *err)
{
    const int64_t deadline_ms = predicate->filter->deadline_ms;
    if (!deadline_ms || gw_ms_until(deadline_ms) > 0) return GW_OK;
    return gw_fail(err, GW_ERR_UNAVAILABLE, "the query has run past its time limit");
}

gw_status gw_predicate_run(gw_predicate *predicate, gw_step *test, const gw_feature *feature,
                           bool *matches, gw_error *err)
{
    *matches = false;
    if (predicate->filter->deadline_ms && gw_stride_ends(&predicate->stride) &&
        gw_predicate_check_time(predicate, err) != GW_OK)
        return GW_ERR_UNAVAILABLE;
    gw_evaluation *run = &predicate->run;
    run->feature = feature;
    run->error.status = GW_OK;
    const gw_value *value = gw_step_run(test, run);
    *matches = value->kind == GW_BOOLEAN && value->boolean;
    gw_evaluation_reset_scratch(run);
    return gw_error_copy(err, &run->error);
}

__attribute__((flatten)) gw_status
gw_predicate_test(gw_predicate *predicate, const gw_feature *feature, bool *matches, gw_error *err)
{
    *matches = false;
    if (feature->log_time_ms > predicate->filter->known_at_ms) return GW_OK;
    if (predicate->index_count)
        gw_attributes_read(feature->schema, feature->packed, predicate->indexes,
                           predicate->index_count, predicate->values);
    return gw_predicate_run(predicate, predicate->root, feature, matches, err);
}

gw_probe gw_predicate_probe(const gw_predicate *predicate)
{
    return predicate->reach;
}
