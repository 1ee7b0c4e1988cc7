/* An aggregate's progress over one group. As in SQL, nulls are left out, and so is NaN. */
#ifndef GW_AGGREGATE_TOTAL_H
#define GW_AGGREGATE_TOTAL_H

#include "aggregate/function.h"
#include "aggregate/sums.h"
#include "base/id_map.h"
#include "feature/value_bytes.h"
#include "filter/order.h"

#include <math.h>

/* What `first` and `last` go by. Of equal ones, the one that is added later is the later. */
typedef struct {
    int64_t time_ms, rank, place;
} gw_total_turn;

static inline bool gw_turn_follows(gw_total_turn turn, gw_total_turn earlier)
{
    return turn.time_ms != earlier.time_ms ? turn.time_ms > earlier.time_ms
           : turn.rank != earlier.rank     ? turn.rank > earlier.rank
                                           : turn.place >= earlier.place;
}

/* Zero is the start. It keeps nothing of what it is given. */
typedef struct {
    int64_t count;
    gw_buffer kept; /* One value, each distinct one, or a median's doubles. */
    union {
        struct { /* Of a sum, a mean or a distance. */
            gw_whole_sum whole;
            gw_real_sum real;
            bool has_real;
        };
        gw_value extreme; /* Its text or bytes are in `kept`. */
        gw_total_turn turn;
        gw_id_map distinct; /* Give places in `kept`. */
    };
} gw_total;

static inline bool gw_total_takes(const gw_value *value)
{
    return value->kind != GW_NULL &&
           !((value->kind == GW_FLOAT || value->kind == GW_DOUBLE) && isnan(value->real));
}

/* `value` suits the function: see gw_aggregate_needs_numbers. False if memory has run out. */
bool gw_total_add(gw_total *total, gw_aggregate_function function, const gw_value *value,
                  gw_total_turn turn);

/* The same for a median, and a number that is not NaN. */
static inline bool gw_median_add(gw_total *total, const gw_value *number)
{
    gw_buffer_add(&total->kept, &(double){gw_real_of(number)}, sizeof(double));
    total->count++;
    return !total->kept.failed;
}

/* All of `later` was added after all of `total`. False if memory has run out. */
bool gw_total_merge(gw_total *total, gw_aggregate_function function, const gw_total *later);

/* Borrows from the total and `arena`. A sum of integers that does not fit 64 bits is a double.
 * False if memory has run out. */
bool gw_total_result(const gw_total *total, gw_aggregate_function function, gw_arena *arena,
                     gw_value *result);

/* The memory that it owns. */
size_t gw_total_bytes(const gw_total *total, gw_aggregate_function function);
void gw_total_free(gw_total *total, gw_aggregate_function function);

void gw_total_save(const gw_total *total, gw_aggregate_function function, gw_buffer *out);
void gw_total_restore(gw_total *total, gw_aggregate_function function, gw_unread *in,
                      gw_arena *scratch);

#endif
