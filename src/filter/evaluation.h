/* The test of one feature, and the memory that it works in. */
#ifndef GW_FILTER_EVALUATION_H
#define GW_FILTER_EVALUATION_H

#include "feature/feature.h"
#include "filter/unicode.h"

/* Functions that feed each other could otherwise make a short filter take any amount. */
#define GW_MAX_SCRATCH_SIZE (256 << 20)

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

#endif
