/* What a record gives to an aggregate. */
#ifndef GW_PIPELINE_WINDOW_INPUT_H
#define GW_PIPELINE_WINDOW_INPUT_H

#include "pipeline/window/plan.h"

/* GW_ERR_INVALID if its column cannot be used. */
gw_status gw_window_input(const gw_aggregate *aggregate, const gw_message *message, gw_value *input,
                          gw_error *err);

#endif
