/* Where each feature was at one time. */
#include "movement/parts.h"

static void take(lane *work, mover *m, const gw_leg *legs, size_t count)
{
    const gw_movement *engine = work->engine;
    const int64_t at_ms = engine->options.from_ms;
    for (const gw_leg *leg = legs; leg < legs + count; leg++) {
        const bool is_at_fix = leg->to.time_ms == at_ms;
        if (is_at_fix || (!leg->is_silence && leg->from.time_ms < at_ms && at_ms < leg->to.time_ms))
            gw_row_add(
                work, (row){m, is_at_fix ? at_ms : leg->from.time_ms, leg->to.time_ms,
                            .path.from = gw_position_at(engine->crs, &leg->from, &leg->to, at_ms)});
    }
}

static void position_values(const gw_movement *engine, const row *made, gw_value *values)
{
    (void)engine;
    values[0] = gw_seconds_value(made->end_ms - made->start_ms);
    values[1] = gw_point_value(made->path.from.x, made->path.from.y);
}

const analysis gw_analysis_of_positions = {"leg_duration:Double,*geom:Point", .take = take,
                                           .values = position_values};
