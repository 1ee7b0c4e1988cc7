/* The inside of a predicate. Its terms are the tests that an AND at its top joins, or else the one
 * that it is. Each can be run on the columns that it names. */
#ifndef GW_FILTER_TERMS_H
#define GW_FILTER_TERMS_H

#include "base/clock.h"
#include "filter/step.h"

typedef struct {
    gw_step *test;
    /* What it has said of the small numbers of its one attribute, when they had this form. */
    gw_buffer verdicts;
    int form, places;
    /* And of the items of a slab's dictionary. */
    gw_buffer shared_verdicts;
    uint64_t dictionary;
} gw_term;

struct gw_predicate {
    const gw_filter *filter;
    gw_stride stride; /* Reading the clock costs more than most tests do. */
    gw_step *root;
    gw_value *values; /* By attribute index. Only those at `indexes` are decoded. */
    int *indexes;
    size_t index_count;
    gw_term *terms;
    size_t term_count;
    const uint64_t *named_by; /* By attribute index: a bit for each term that names it. */
    uint64_t reads_feature;   /* The same, for its id and log time. */
    gw_buffer item_verdicts;
    gw_evaluation run;
    gw_probe reach;
    gw_spatial *spatial;
    gw_arena *arena;
};

/* Runs one of its steps on the values that have been put in place. */
gw_status gw_predicate_run(gw_predicate *predicate, gw_step *test, const gw_feature *feature,
                           bool *matches, gw_error *err);

gw_status gw_predicate_check_time(const gw_predicate *predicate, gw_error *err);

#endif
