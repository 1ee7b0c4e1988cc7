/* An aggregate's progress over one group. As in SQL, nulls are left out, and so is NaN. */
#ifndef GW_AGGREGATE_TOTAL_H
#define GW_AGGREGATE_TOTAL_H

#include "aggregate/function.h"
#include "base/slots.h"
#include "feature/value_bytes.h"

/* What `first` and `last` go by. Of equal ones, the one that is added later is the later. */
typedef struct {
    int64_t time_ms, rank, place;
} gw_turn;

/* Zero is the start. It keeps nothing of what it is given. */
typedef struct {
    int64_t count;
    gw_buffer kept; /* One value, each distinct one, or a median's doubles. */
    union {
        struct { /* Of a sum, a mean or a distance. */
            int64_t whole_high;
            uint64_t whole_low;
            double real, lost;
            bool has_real;
        };
        gw_value extreme; /* Its text or bytes are in `kept`. */
        gw_turn turn;
        gw_slots distinct; /* Give places in `kept`. */
    };
} gw_total;

/* `value` suits the function: see gw_aggregate_needs_numbers. False if memory has run out. */
bool gw_total_add(gw_total *total, gw_aggregate_function function, const gw_value *value,
                  gw_turn turn);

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
