/* The types that hold a column's values without damage. */
#ifndef GW_INGEST_INFERENCE_H
#define GW_INGEST_INFERENCE_H

#include "ingest/loader.h"

/* Adds the narrowest, as a spec writes it, and returns its kind. */
gw_kind gw_buffer_add_inferred_type(gw_buffer *spec, const gw_loader *loader,
                                    const gw_column_survey *column);

/* What `attribute` must be widened to for the column to fit. NULL if it fits, or cannot. */
const char *gw_wider_type(const gw_loader *loader, const gw_attribute *attribute,
                          const gw_column_survey *column);

/* Tells the user of a reading that they might not expect. */
void gw_explain_inference(const gw_loader *loader, const gw_column_survey *column, gw_kind kind);

#endif
