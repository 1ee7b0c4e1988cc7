/* A feature's state as bytes, and previews, which finish a copy that is made of those. */
#include "movement/parts.h"

uint64_t gw_movement_print(const gw_movement *engine)
{
    const gw_movement_options *o = &engine->options;
    char text[256];
    const int size =
        snprintf(text, sizeof text, "%d %s %lld %lld %a %a %a %d %.64s", o->kind, engine->crs->name,
                 (long long)o->stop_ms, (long long)o->every_ms, o->stop_m, o->within_m,
                 o->simplify_m, o->only_moving, o->time_zone ? o->time_zone : "");
    return gw_hash(text, (size_t)size, 0);
}

void gw_put_mover_name(gw_buffer *out, gw_mover_name name)
{
    gw_buffer_add_varint(out, name.id.size + name.is_of_other_type);
    gw_buffer_add(out, name.id.data, name.id.size);
    if (name.is_of_other_type) gw_buffer_add_char(out, '\0');
}

gw_mover_name gw_take_mover_name(gw_unread *in)
{
    gw_mover_name name = {gw_bytes_text(gw_take_sized(in)), false};
    name.is_of_other_type = name.id.size > 1 && name.id.data[name.id.size - 1] == '\0';
    name.id.size -= name.is_of_other_type;
    return name;
}

static void save(const gw_movement *engine, const mover *m, gw_buffer *out)
{
    gw_tracker_save(&m->tracker, out);
    gw_buffer_add_varint(out, (uint64_t)m->frontier_ms);
    gw_buffer_add_varint(out, m->told.size / sizeof(int64_t));
    for (size_t i = 0; i < m->told.size / sizeof(int64_t); i++)
        gw_put_time(out, ((const int64_t *)m->told.data)[i]);
    gw_buffer_add_varint(out, (uint64_t)m->is_silent | (uint64_t)m->was_hurried << 1 |
                                  (uint64_t)m->anchor.is_presumed << 2);
    gw_put_fix(out, &m->anchor.fix);
    const gw_leg *legs = (const gw_leg *)m->anchor.undecided.data;
    const size_t count = m->anchor.undecided.size / sizeof *legs;
    gw_buffer_add_varint(out, count);
    for (size_t i = 0; i < count; i++) {
        if (i == 0) gw_put_fix(out, &legs->from);
        gw_put_fix(out, &legs[i].to);
        gw_buffer_add_varint(out, (uint64_t)legs[i].spikes << 1 | legs[i].is_silence);
    }
    engine->analysis->save(engine, m, out);
}

static void restore(gw_movement *engine, mover *m, gw_unread *in)
{
    gw_tracker_restore(&m->tracker, in);
    m->frontier_ms = (int64_t)gw_take_varint(in);
    for (uint64_t left = gw_take_varint(in); left > 0 && !in->failed; left--)
        gw_trip_note_told(engine->lanes, m, gw_take_time(in));
    const uint64_t silence = gw_take_varint(in);
    m->is_silent = silence & 1;
    m->was_hurried = silence & 2;
    m->anchor.is_presumed = silence & 4 && engine->meetings;
    m->anchor.fix = gw_take_fix(in);
    uint64_t left = gw_take_varint(in);
    for (gw_leg leg = {.to = left ? gw_take_fix(in) : (gw_fix){0}}; left > 0 && !in->failed;
         left--) {
        leg.from = leg.to;
        leg.to = gw_take_fix(in);
        const uint64_t flags = gw_take_varint(in);
        leg.metres = gw_odometer_between(&engine->odometer, leg.from.point, leg.to.point);
        leg.spikes = (uint32_t)(flags >> 1);
        leg.is_silence = flags & 1;
        in->failed |= gw_leg_duration(&leg) <= 0;
        gw_buffer_add(&m->anchor.undecided, &leg, sizeof leg);
    }
    engine->lanes->has_failed |= m->anchor.undecided.failed;
    engine->analysis->restore(engine->lanes, m, in);
}

void gw_movement_save(const gw_movement *engine, uint32_t number, gw_buffer *out)
{
    save(engine, engine->movers[number], out);
}

void gw_movement_restore(gw_movement *engine, uint32_t number, gw_unread *in)
{
    restore(engine, engine->movers[number], in);
}

void gw_movement_preview(gw_movement *engine, uint32_t number)
{
    lane *work = engine->lanes;
    if (engine->meetings) {
        gw_anchor_release(work, engine->movers[number], gw_movement_time(engine, number));
        return;
    }
    mover *m = engine->movers[number], *copy = gw_mover_new(engine, m->name);
    GW_SCOPED(gw_buffer_free) gw_buffer state = {0};
    save(engine, m, &state);
    gw_unread in = gw_unread_of(gw_buffer_bytes(&state));
    work->has_failed |= !copy || state.failed;
    if (!work->has_failed) restore(engine, copy, &in);
    const size_t first = work->rows.size / sizeof(row);
    const gw_left_out left_out = work->left_out;
    if (!work->has_failed) gw_mover_finish(work, copy);
    work->left_out = left_out;
    for (size_t i = first; i < work->rows.size / sizeof(row); i++) {
        row *made = (row *)work->rows.data + i;
        made->feature = m;
        if (engine->options.kind == GW_TRIPS && !made->is_withdrawn)
            gw_trip_note_told(work, m, made->start_ms);
    }
    gw_mover_delete(engine, copy);
}
