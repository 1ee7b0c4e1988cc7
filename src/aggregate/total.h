/* An aggregate's progress over one group. As in SQL, nulls are left out, and so is NaN. */
#ifndef GW_AGGREGATE_TOTAL_H
#define GW_AGGREGATE_TOTAL_H

#include "aggregate/function.h"
#include "base/slots.h"
#include "feature/value_bytes.h"

#include <math.h>

/* What `first` and `last` go by. Of equal ones, the one that is added later is the later. */
typedef struct {
    int64_t time_ms, rank, place;
} gw_turn;

static inline bool gw_turn_follows(gw_turn turn, gw_turn earlier)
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

static inline bool gw_total_takes(const gw_value *value)
{
    return value->kind != GW_NULL &&
           !((value->kind == GW_FLOAT || value->kind == GW_DOUBLE) && isnan(value->real));
}

/* `value` suits the function: see gw_aggregate_needs_numbers. False if memory has run out. */
bool gw_total_add(gw_total *total, gw_aggregate_function function, const gw_value *value,
                  gw_turn turn);

/* For sum, mean, median, min and max: adds each number, which is a Long or the bits of a Double, to
 * the total at its place, unless that is GW_NO_NUMBER. False if memory has run out. */
bool gw_totals_add_numbers(gw_total *totals, gw_aggregate_function function, bool are_real,
                           const uint32_t *places, const int64_t *numbers, size_t count);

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
