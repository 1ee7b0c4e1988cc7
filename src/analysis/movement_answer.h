/* Questions about movement. */
#ifndef GW_ANALYSIS_MOVEMENT_ANSWER_H
#define GW_ANALYSIS_MOVEMENT_ANSWER_H

#include "analysis/past.h"
#include "analysis/question.h"

/* It borrows from both arguments. Its span and zones are left for the caller. */
gw_movement_options gw_question_movement(const gw_question *question, const gw_schema *features);

/* For the other type of encounters. */
gw_status gw_movement_check_with(gw_type *type, gw_type *with, gw_error *err);

typedef struct {
    gw_past_run run; /* All but the callback. */
    const char *sort;
    size_t limit;
    bool with_ids; /* The rows get those that they have in a type. */
    const gw_receiver *receiver;
    const gw_output_options *output;
    gw_answer *answer; /* If it `is_count`, the receiver is not called. */
} gw_movement_answer;

gw_status gw_movement_answer_give(gw_movement_answer *asked, gw_error *err);

#endif
