/* A compiled filter is a tree of steps, each of which gives a value. A test gives a boolean, or
 * null for unknown. Each kind of step is compiled and run in one file. */
#ifndef GW_FILTER_STEP_H
#define GW_FILTER_STEP_H

#include "filter/order.h"
#include "filter/predicate.h"
#include "filter/unicode.h"

/* Functions that feed each other could otherwise make a short filter take any amount. */
#define GW_MAX_SCRATCH_SIZE (256 << 20)

/* The test of one feature, and the memory that it works in. */
typedef struct {
    const gw_feature *feature;
    gw_arena *scratch;
    size_t scratch_size; /* Not zero if any is in use. */
    gw_error error;      /* A step that fails sets this, and gives null. */
} gw_evaluation;

/* These take scratch memory. On failure they set the run's error, and return NULL or false. */
void *gw_evaluation_alloc(gw_evaluation *run, size_t size);
bool gw_evaluation_map(gw_evaluation *run, gw_letter_mapping mapping, gw_text *text);

static inline void gw_evaluation_reset_scratch(gw_evaluation *run)
{
    if (run->scratch_size) gw_arena_reset(run->scratch);
    run->scratch_size = 0;
}

typedef struct gw_step gw_step;
typedef const gw_value *gw_step_fn(gw_step *step, gw_evaluation *run);

struct gw_step {
    gw_step_fn *run;       /* NULL for a constant or an attribute, */
    const gw_value *value; /* whose value is here. */
    gw_step **operands;
    size_t count;
    int variant;
    gw_kind kind;      /* GW_NULL if it is always null. */
    gw_kind item_kind; /* Of a list attribute. */
    void *state;
    gw_value result; /* Room for what `run` gives, or for a constant. */
    const gw_node *node;
    const gw_probe *reach; /* Where this test can be true. NULL: anywhere. */
};

extern const gw_value gw_booleans[2], gw_unknown;

static inline const gw_value *gw_truth(bool holds)
{
    return &gw_booleans[holds];
}

static inline const gw_value *gw_step_run(gw_step *step, gw_evaluation *run)
{
    return step->run ? step->run(step, run) : step->value;
}

static inline bool gw_step_is_constant(const gw_step *step)
{
    return !step->run && step->value == &step->result;
}

typedef struct gw_spatial gw_spatial;

typedef struct {
    gw_report report;
    gw_arena *arena;
    const gw_filter *filter;
    const gw_schema *schema;
    const gw_crs *crs;      /* Of the filter's geometries. */
    gw_value *values;       /* Where each attribute is decoded to, */
    uint64_t *named_by;     /* if the filter names it: a bit for each term that does. */
    uint64_t reads_feature; /* The same, for the id and the log time. */
    size_t term;            /* That is being compiled: see filter/terms.h. */
    gw_step *conjunction;   /* The AND at the filter's top, if its operands are the terms. */
    gw_evaluation folding;  /* Works out constants, in `arena`. */
    int64_t now_ms;
    bool of_versions;
    gw_spatial *spatial; /* What gw_spatial_free must release. */
} gw_compiler;

/* The last terms share a bit. */
static inline uint64_t gw_term_bit(size_t term)
{
    return UINT64_C(1) << (term < 63 ? term : 63);
}

/* Each of these returns NULL once it has reported a failure, or if it is given a NULL step. */

/* compile.c */

void *gw_compiler_alloc(gw_compiler *compiler, size_t count, size_t size);
gw_step *gw_step_new(gw_compiler *compiler, const gw_node *node, gw_step_fn *run, gw_kind kind,
                     size_t count);
gw_step *gw_step_constant(gw_compiler *compiler, const gw_node *node, gw_value value);
gw_step *gw_step_not(gw_compiler *compiler, gw_step *test);

/* A test whose operands are the node's children. */
gw_step *gw_step_test(gw_compiler *compiler, const gw_node *node, gw_step_fn *run);

/* Makes a constant of a step whose operands are all constant. */
gw_step *gw_step_fold(gw_compiler *compiler, gw_step *step);

gw_step *gw_compile(gw_compiler *compiler, const gw_node *node);

/* A step is known by which of these it runs. */
gw_step_fn gw_run_id, gw_run_and, gw_run_or, gw_run_not;

/* convert.c */

/* Checks that the step is of the family of `kind`. Constant text is read as one if it can be. */
gw_step *gw_step_as(gw_compiler *compiler, gw_step *step, gw_kind kind);

/* The same for a test of equality, where a whole number may also stand for its digits. */
gw_step *gw_step_as_equal(gw_compiler *compiler, gw_step *step, gw_kind kind);

/* Reports that the step's kind does not suit `purpose`, such as "has no order". */
gw_step *gw_step_refuse(gw_compiler *compiler, const gw_step *step, const char *purpose);

/* comparison.c */
gw_step *gw_compile_comparison(gw_compiler *compiler, const gw_node *node);
gw_step *gw_compile_between(gw_compiler *compiler, const gw_node *node);
gw_step *gw_compile_in(gw_compiler *compiler, const gw_node *node);

/* A branch of an OR. `a = 1 OR a = 2` becomes one test, and `*branch` moves to the last taken. */
gw_step *gw_compile_branch(gw_compiler *compiler, const gw_node **branch);

/* like.c, arrays.c, temporal.c */
gw_step *gw_compile_like(gw_compiler *compiler, const gw_node *node);
gw_step *gw_compile_sets(gw_compiler *compiler, const gw_node *node);
gw_step *gw_compile_temporal(gw_compiler *compiler, const gw_node *node);

/* functions.c */
gw_step *gw_compile_function(gw_compiler *compiler, const gw_node *node);

/* A step that gives the value of `step` as results write it. */
gw_step *gw_step_to_text(gw_compiler *compiler, gw_step *step);

/* spatial.c */

/* A box or geometry literal, as a constant in the schema's CRS. */
gw_step *gw_compile_geometry(gw_compiler *compiler, const gw_node *node);

/* The node's first two children stand in `relation`, a gw_relation. */
gw_step *gw_compile_relation(gw_compiler *compiler, const gw_node *node, int relation);
gw_step *gw_compile_relate(gw_compiler *compiler, const gw_node *node);
gw_step *gw_compile_distance(gw_compiler *compiler, const gw_node *node);
void gw_spatial_free(gw_spatial *spatial);

/* reach.c. The result borrows from the compiler's arena. */
gw_probe gw_reach_of(gw_compiler *compiler, const gw_step *root);

#endif
