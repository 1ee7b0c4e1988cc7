#include "aggregate/total.h"

#include "aggregate/select.h"
#include "base/hash.h"

#include <math.h>

static bool is_by_turn(gw_aggregate_function function)
{
    return function == GW_AGGREGATE_FIRST || function == GW_AGGREGATE_LAST;
}

static void offer_extreme(gw_total *total, gw_aggregate_function function, const gw_value *value)
{
    const gw_order wanted = function == GW_AGGREGATE_MIN ? GW_LESS : GW_GREATER;
    if (total->count && gw_values_order(value, &total->extreme) != wanted) return;
    total->extreme = *value;
    if (value->kind != GW_STRING && value->kind != GW_BYTES) return;
    total->kept.size = 0;
    gw_buffer_add(&total->kept, value->bytes.data, value->bytes.size);
    total->extreme.text = gw_buffer_text(&total->kept);
}

/* True if the caller is to put the value of that turn in `kept`. */
static bool takes_turn(gw_total *total, gw_aggregate_function function, gw_total_turn turn)
{
    if (total->count && gw_turn_follows(turn, total->turn) != (function == GW_AGGREGATE_LAST))
        return false;
    total->turn = turn;
    total->kept.size = 0;
    return true;
}

/* A value's bytes tell where they end, so those of one never begin another's. */
static void add_distinct(gw_total *total, const gw_value *value)
{
    gw_buffer *kept = &total->kept;
    const size_t start = kept->size;
    gw_put_key(kept, value);
    kept->failed |= start >= GW_NO_NUMBER || !gw_id_map_reserve(&total->distinct, 1);
    if (kept->failed) return;
    const size_t size = kept->size - start;
    const uint32_t hash = gw_key_hash((gw_text){(const char *)kept->data + start, size});
    uint32_t place;
    GW_ID_MAP_FIND(&total->distinct, hash, place,
                   memcmp(kept->data + place, kept->data + start, size) == 0);
    if (place == GW_NO_NUMBER)
        gw_id_map_add(&total->distinct, hash, (uint32_t)start);
    else
        kept->size = start;
}

/* `values` are `count` of them, one after another. */
static bool add_each_distinct(gw_total *total, gw_unread *values, size_t count)
{
    gw_arena *scratch = gw_arena_new();
    values->failed |= !scratch;
    for (; count && !values->failed; count--) {
        const gw_value value = gw_take_value(values, scratch);
        add_distinct(total, &value);
        gw_arena_reset(scratch);
    }
    gw_arena_free(scratch);
    return !values->failed;
}

bool gw_total_add(gw_total *total, gw_aggregate_function function, const gw_value *value,
                  gw_total_turn turn)
{
    const bool is_real = value->kind == GW_FLOAT || value->kind == GW_DOUBLE;
    if (!gw_total_takes(value)) return true;
    if (function == GW_AGGREGATE_MEDIAN) return gw_median_add(total, value);
    if (gw_aggregate_is_summed(function)) total->has_real |= is_real;
    if (gw_aggregate_is_summed(function) && is_real)
        gw_real_sum_add(&total->real, value->real);
    else if (gw_aggregate_is_summed(function))
        gw_whole_sum_add(&total->whole, value->integer);
    else if (gw_aggregate_needs_order(function))
        offer_extreme(total, function, value);
    else if (function == GW_AGGREGATE_DISTINCT)
        add_distinct(total, value);
    else if (is_by_turn(function) && takes_turn(total, function, turn))
        gw_put_value(&total->kept, value);
    total->count++;
    return !total->kept.failed;
}

bool gw_total_merge(gw_total *total, gw_aggregate_function function, const gw_total *later)
{
    if (!later->count) return true;
    if (gw_aggregate_is_summed(function)) {
        gw_whole_sum_add(&total->whole, gw_whole_sum_of(later->whole));
        gw_real_sum_merge(&total->real, later->real);
        total->has_real |= later->has_real;
    } else if (gw_aggregate_needs_order(function)) {
        offer_extreme(total, function, &later->extreme);
    } else if (function == GW_AGGREGATE_DISTINCT) {
        gw_unread values = gw_unread_of(gw_buffer_bytes(&later->kept));
        if (!add_each_distinct(total, &values, later->distinct.count)) return false;
    } else if (!is_by_turn(function) || takes_turn(total, function, later->turn)) {
        gw_buffer_add(&total->kept, later->kept.data, later->kept.size);
    }
    total->count += later->count;
    return !total->kept.failed;
}

static gw_value sum_of(const gw_total *total, gw_aggregate_function function)
{
    const __int128 whole = gw_whole_sum_of(total->whole);
    if (function == GW_AGGREGATE_SUM && !total->has_real && whole == (int64_t)whole)
        return gw_integer_value((int64_t)whole);
    const int64_t divisor = function == GW_AGGREGATE_MEAN ? total->count : 1;
    return gw_real_value(
        (double)(((long double)whole + total->real.rounded + total->real.lost) / divisor));
}

bool gw_total_result(const gw_total *total, gw_aggregate_function function, gw_arena *arena,
                     gw_value *result)
{
    gw_unread kept = gw_unread_of(gw_buffer_bytes(&total->kept));
    if (function == GW_AGGREGATE_COUNT)
        *result = gw_integer_value(total->count);
    else if (function == GW_AGGREGATE_DISTINCT)
        *result = gw_integer_value((int64_t)total->distinct.count);
    else if (!total->count && function != GW_AGGREGATE_DISTANCE)
        *result = (gw_value){0};
    else if (gw_aggregate_is_summed(function))
        *result = sum_of(total, function);
    else if (function == GW_AGGREGATE_MEDIAN)
        *result = gw_real_value(gw_median_of((double *)total->kept.data, (size_t)total->count));
    else
        *result = is_by_turn(function) ? gw_take_value(&kept, arena) : total->extreme;
    return !kept.failed;
}

size_t gw_total_bytes(const gw_total *total, gw_aggregate_function function)
{
    const size_t slots = function == GW_AGGREGATE_DISTINCT ? total->distinct.mask : 0;
    return total->kept.capacity + slots * sizeof(gw_slot);
}

void gw_total_free(gw_total *total, gw_aggregate_function function)
{
    gw_buffer_free(&total->kept);
    if (function == GW_AGGREGATE_DISTINCT) gw_id_map_free(&total->distinct);
}

void gw_total_save(const gw_total *total, gw_aggregate_function function, gw_buffer *out)
{
    const bool is_distinct = function == GW_AGGREGATE_DISTINCT;
    gw_put_integer(out, is_distinct ? (int64_t)total->distinct.count : total->count);
    if (!total->count) return;
    if (gw_aggregate_is_summed(function)) {
        gw_put_integer(out, total->whole.high);
        gw_put_integer(out, (int64_t)total->whole.low);
        gw_buffer_add_varint(out, total->has_real);
        if (!total->has_real) return;
        gw_put_real(out, total->real.rounded);
        gw_put_real(out, total->real.lost);
    } else if (gw_aggregate_needs_order(function)) {
        gw_put_value(out, &total->extreme);
    } else if (function == GW_AGGREGATE_MEDIAN) {
        for (int64_t i = 0; i < total->count; i++)
            gw_put_real(out, ((const double *)total->kept.data)[i]);
    } else {
        if (is_by_turn(function)) gw_put_integer(out, total->turn.time_ms);
        gw_buffer_add(out, total->kept.data, total->kept.size);
    }
}

static void restore_value(gw_total *total, gw_aggregate_function function, gw_unread *in,
                          gw_arena *scratch)
{
    const int64_t before = total->count;
    const gw_total_turn turn = {.time_ms = is_by_turn(function) ? gw_take_integer(in) : 0};
    const gw_value value = function == GW_AGGREGATE_MEDIAN ? gw_real_value(gw_take_real(in))
                                                           : gw_take_value(in, scratch);
    in->failed |= !gw_total_add(total, function, &value, turn) || total->count == before;
}

void gw_total_restore(gw_total *total, gw_aggregate_function function, gw_unread *in,
                      gw_arena *scratch)
{
    const int64_t count = gw_take_integer(in);
    in->failed |= count < 0;
    if (count <= 0) return;
    if (gw_aggregate_is_summed(function)) {
        total->whole.high = gw_take_integer(in);
        total->whole.low = (uint64_t)gw_take_integer(in);
        total->has_real = gw_take_varint(in) != 0;
        if (total->has_real) total->real.rounded = gw_take_real(in);
        if (total->has_real) total->real.lost = gw_take_real(in);
    } else if (function == GW_AGGREGATE_MEDIAN || function == GW_AGGREGATE_DISTINCT) {
        while (!in->failed && total->count < count)
            restore_value(total, function, in, scratch);
    } else if (function != GW_AGGREGATE_COUNT) {
        restore_value(total, function, in, scratch);
    }
    if (!in->failed) total->count = count;
}
