#include "filter/evaluation.h"

#include "base/arena.h"
#include "base/error.h"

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
