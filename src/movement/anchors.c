/* Which legs lie in stops. A fix that is farther than the radius from the anchor becomes the next
 * anchor, and an anchor's fixes are a stop once they span long enough. */
#include "movement/parts.h"

enum {
    /* Three times the legs that spikes and silences look back on, and some to spare. */
    LEGS_TO_BE_SURE = 32,
    MOST_ANCHORS = 1024,
    KEPT_SIZE = 2048 /* Of the room for undecided legs. */
};

static const double LEAVING_RADII = 2.001;

static void mark(gw_leg *legs, size_t count, bool is_stopped, int64_t known_ms)
{
    for (size_t i = 0; i < count; i++) {
        legs[i].is_stopped = is_stopped;
        legs[i].known_ms = known_ms;
    }
}

static void decide(lane *work, mover *m, bool is_stopped, int64_t known_ms)
{
    gw_buffer *undecided = &m->anchor.undecided;
    gw_leg *legs = (gw_leg *)undecided->data;
    mark(legs, undecided->size / sizeof *legs, is_stopped, known_ms);
    gw_analyse(work, m, legs, undecided->size / sizeof *legs);
    undecided->size = 0;
    if (undecided->capacity > KEPT_SIZE) gw_buffer_free(undecided);
}

void gw_anchor_release(lane *work, mover *m, int64_t known_ms)
{
    const bool presumes = work->engine->meetings && m->anchor.undecided.size;
    m->anchor.is_presumed |= presumes;
    decide(work, m, presumes, known_ms);
}

/* A leg of twice the radius leaves it from anywhere. So from an anchor at the start of `legs`,
 * those up to the last long one are no stop, if no time between long ones would do for one. Gives
 * how many they are. It has no branches, since short halts come at random. */
static size_t count_under_way(const gw_leg *legs, size_t count, double long_m, int64_t stop_ms)
{
    size_t under_way = 0;
    int64_t since_ms = legs->from.time_ms;
    for (size_t i = 0; i < count && !legs[i].is_silence; i++) {
        const int64_t is_long = -(int64_t)(legs[i].metres > long_m);
        since_ms += is_long & (legs[i].to.time_ms - since_ms);
        under_way += (size_t)is_long & (i + 1 - under_way);
        if (legs[i].to.time_ms - since_ms >= stop_ms) break;
    }
    return under_way;
}

void gw_anchor_mark(lane *work, mover *m, gw_leg *legs, size_t count)
{
    const gw_movement *engine = work->engine;
    const double radius_m = engine->options.stop_m;
    const int64_t stop_ms = engine->options.stop_ms;
    anchor *own = &m->anchor;
    gw_fix at = own->fix;
    size_t decided = 0;
    for (size_t i = 0; i < count; i++) {
        gw_leg *leg = &legs[i];
        const bool is_long = leg->metres > LEAVING_RADII * radius_m;
        const bool leaves =
            is_long || is_first(leg) ||
            !gw_odometer_is_within(&engine->odometer, at.point, leg->to.point, radius_m);
        if (leaves) at = leg->to;
        const bool is_stop = leg->to.time_ms - at.time_ms >= stop_ms;
        if (!(leaves | is_stop)) continue;
        if (own->is_presumed) gw_presumption_end(work->engine, m, is_stop);
        if (own->undecided.size) decide(work, m, is_stop, leg->known_ms);
        leg->is_stopped = is_stop;
        mark(legs + decided, i - decided, is_stop, leg->known_ms);
        /* Only encounters ask when a leg that is under way became known. */
        if (is_long && i + 1 < count && !engine->meetings) {
            i += count_under_way(leg + 1, count - i - 1, LEAVING_RADII * radius_m, stop_ms);
            at = legs[i].to;
        }
        decided = i + 1;
    }
    own->fix = at;
    gw_analyse(work, m, legs, decided);
    gw_buffer_add(&own->undecided, legs + decided, (count - decided) * sizeof *legs);
    work->has_failed |= own->undecided.failed;
}

/* The unknown anchor lay within the radius of the first fix. So once a fix is twice that far from
 * there, the anchor is one of the fixes since. Each fix then replaces those that it is too far
 * from, until one is left. */
static bool narrows_to_one(const gw_movement *engine, doubt *own, gw_point point)
{
    const double radius_m = engine->options.stop_m;
    gw_point *anchors = (gw_point *)own->anchors.data;
    size_t count = own->anchors.size / sizeof point;
    if (!own->has_left && count == MOST_ANCHORS) count = 0;
    own->has_left |=
        count > 0 && gw_odometer_between(&engine->odometer, anchors[0], point) > 2 * radius_m;
    size_t kept = own->has_left ? 0 : count;
    for (size_t i = kept; i < count; i++)
        if (gw_odometer_between(&engine->odometer, anchors[i], point) <= radius_m)
            anchors[kept++] = anchors[i];
    own->anchors.size = kept * sizeof point;
    if (!own->has_left || kept < count) gw_buffer_add(&own->anchors, &point, sizeof point);
    return own->has_left && kept == 0;
}

void gw_doubt_weigh(lane *work, mover *m, const gw_leg *legs, size_t count)
{
    const gw_movement *engine = work->engine;
    for (const gw_leg *leg = legs; m->sure_ms == INT64_MAX && leg < legs + count; leg++) {
        m->doubt.legs += m->doubt.legs < LEGS_TO_BE_SURE;
        if (m->doubt.legs == LEGS_TO_BE_SURE &&
            (!engine->marks_stops || narrows_to_one(engine, &m->doubt, leg->to.point)))
            m->sure_ms = leg->to.time_ms;
    }
    work->has_failed |= m->doubt.anchors.failed;
}
