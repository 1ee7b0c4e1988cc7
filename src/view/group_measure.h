/* Count, min, max, mean and sum, as SQL has them. */
#ifndef GW_VIEW_GROUP_MEASURE_H
#define GW_VIEW_GROUP_MEASURE_H

#include "base/buffer.h"

#include <geowake/feature.h>

typedef enum { GW_COUNT, GW_MIN, GW_MAX, GW_MEAN, GW_SUM } gw_function;

typedef struct {
    gw_function function;
    const gw_attribute *attribute; /* NULL to count features. */
    int index;
} gw_measure;

/* A measure's progress over one group. Zero is the start. */
typedef struct {
    int64_t count;
    union {
        gw_value extreme; /* Borrows from its feature. */
        __int128 integer_sum;
        struct {
            double sum, lost;
        };
    };
} gw_tally;

/* Reads `count` or `max(speed)`. */
gw_status gw_measure_parse(gw_text text, const gw_schema *schema, gw_measure *measure,
                           gw_error *err);

/* The name and the type of its result, as a spec writes them. */
void gw_measure_add_name(const gw_measure *measure, gw_buffer *spec);
const char *gw_measure_type_name(const gw_measure *measure);

void gw_tally_add(gw_tally *tally, const gw_measure *measure, const gw_feature *feature);
gw_status gw_tally_result(const gw_tally *tally, const gw_measure *measure, gw_value *result,
                          gw_error *err);

#endif
