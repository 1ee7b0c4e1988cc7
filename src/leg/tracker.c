#include "leg/tracker.h"

#include "feature/value_bytes.h"

enum { LEAST_SPIKE_M = 100, SPIKE_SPEEDS = 10, LEGS_BEFORE_SPIKE = 3 };

static inline gw_leg keep(gw_tracker *tracker, const gw_leg_rules *rules, const gw_fix *fix,
                          double metres, int64_t known_ms)
{
    const int64_t interval_ms = fix->time_ms - tracker->last.time_ms;
    const gw_leg leg = {
        tracker->last,
        *fix,
        metres,
        known_ms,
        tracker->spikes,
        .is_silence = gw_is_silence(&tracker->cadence, rules->max_gap_ms, interval_ms)};
    tracker->lengths_m[tracker->cadence.next] = metres;
    gw_cadence_add(&tracker->cadence, interval_ms);
    tracker->last = *fix;
    tracker->spikes = 0;
    return leg;
}

static inline bool outruns(double metres, int64_t duration_ms, double other_m, int64_t other_ms)
{
    return metres * (double)other_ms > SPIKE_SPEEDS * other_m * (double)duration_ms;
}

/* The newest leg comes first, since it nearly always settles the matter. */
static inline bool is_leap(const gw_tracker *tracker, double metres, int64_t duration_ms)
{
    const gw_cadence *cadence = &tracker->cadence;
    if (metres <= LEAST_SPIKE_M || cadence->count < LEGS_BEFORE_SPIKE) return false;
    for (int left = cadence->count, i = cadence->next; left > 0; left--) {
        i = (i ? i : GW_RECENT_LEGS) - 1;
        if (!outruns(metres, duration_ms, tracker->lengths_m[i], cadence->intervals_ms[i]))
            return false;
    }
    return true;
}

int64_t gw_tracker_silent_from(const gw_tracker *tracker, const gw_leg_rules *rules)
{
    gw_cadence cadence = tracker->cadence;
    if (tracker->has_suspect)
        gw_cadence_add(&cadence, tracker->suspect.time_ms - tracker->last.time_ms);
    return gw_tracker_time(tracker) + gw_cadence_limit(&cadence, rules->max_gap_ms) + 1;
}

static bool is_spike(const gw_tracker *tracker, const gw_leg_rules *rules, const gw_fix *next)
{
    const gw_fix *a = &tracker->last, *b = &tracker->suspect, *c = next;
    const double out_m = gw_odometer_between(rules->odometer, a->point, b->point),
                 back_m = gw_odometer_between(rules->odometer, b->point, c->point),
                 direct_m = gw_odometer_between(rules->odometer, a->point, c->point);
    const int64_t direct_ms = c->time_ms - a->time_ms;
    return is_leap(tracker, back_m, c->time_ms - b->time_ms) &&
           outruns(out_m, b->time_ms - a->time_ms, direct_m, direct_ms) &&
           outruns(back_m, c->time_ms - b->time_ms, direct_m, direct_ms) &&
           c->time_ms < gw_tracker_silent_from(tracker, rules);
}

bool gw_tracker_release(gw_tracker *tracker, const gw_leg_rules *rules, gw_leg *leg)
{
    if (!tracker->has_suspect) return false;
    const gw_fix *fix = &tracker->suspect;
    *leg = keep(tracker, rules, fix,
                gw_odometer_between(rules->odometer, tracker->last.point, fix->point),
                gw_tracker_silent_from(tracker, rules));
    tracker->has_suspect = false;
    return true;
}

static size_t judge_suspect(gw_tracker *tracker, const gw_leg_rules *rules, const gw_fix *next,
                            gw_leg *leg)
{
    if (is_spike(tracker, rules, next)) {
        tracker->spikes++;
        tracker->has_suspect = false;
        return 0;
    }
    gw_tracker_release(tracker, rules, leg);
    if (leg->known_ms > next->time_ms) leg->known_ms = next->time_ms;
    return 1;
}

size_t gw_tracker_put(gw_tracker *tracker, const gw_leg_rules *rules, const gw_fix *fixes,
                      size_t count, gw_leg *legs)
{
    gw_leg *leg = legs;
    const gw_fix *fix = fixes;
    if (count > 0 && !tracker->has_fix) {
        *leg++ = (gw_leg){*fix, *fix, .known_ms = fix->time_ms, .is_silence = true};
        tracker->last = *fix++;
        tracker->has_fix = true;
    }
    for (; fix < fixes + count; fix++) {
        if (tracker->has_suspect) leg += judge_suspect(tracker, rules, fix, leg);
        const double metres = gw_odometer_between(rules->odometer, tracker->last.point, fix->point);
        if (!rules->keeps_spikes &&
            is_leap(tracker, metres, fix->time_ms - tracker->last.time_ms)) {
            tracker->suspect = *fix;
            tracker->has_suspect = true;
        } else {
            *leg++ = keep(tracker, rules, fix, metres, fix->time_ms);
        }
    }
    return (size_t)(leg - legs);
}

void gw_put_time(gw_buffer *out, int64_t time_ms)
{
    gw_buffer_add_varint(out, (uint64_t)time_ms);
}

int64_t gw_take_time(gw_unread *in)
{
    const int64_t time_ms = (int64_t)gw_take_varint(in);
    in->failed |= time_ms < -8 * GW_TIME_MAX || time_ms > 8 * GW_TIME_MAX;
    return in->failed ? 0 : time_ms;
}

void gw_put_fix(gw_buffer *out, const gw_fix *fix)
{
    gw_put_time(out, fix->time_ms);
    gw_put_real(out, fix->point.x);
    gw_put_real(out, fix->point.y);
}

gw_fix gw_take_fix(gw_unread *in)
{
    gw_fix fix = {.time_ms = gw_take_time(in)};
    fix.point.x = gw_take_real(in);
    fix.point.y = gw_take_real(in);
    in->failed |= !(fabs(fix.point.x) + fabs(fix.point.y) <= 2 * GW_PLANE_LIMIT);
    return in->failed ? (gw_fix){0} : fix;
}

void gw_tracker_save(const gw_tracker *tracker, gw_buffer *out)
{
    gw_buffer_add_varint(out, (uint64_t)tracker->has_fix + tracker->has_suspect);
    if (!tracker->has_fix) return;
    gw_put_fix(out, &tracker->last);
    if (tracker->has_suspect) gw_put_fix(out, &tracker->suspect);
    gw_buffer_add_varint(out, tracker->spikes);
    gw_cadence_save(&tracker->cadence, out);
    for (int i = GW_RECENT_LEGS - tracker->cadence.count; i < GW_RECENT_LEGS; i++)
        gw_put_real(out, tracker->lengths_m[(tracker->cadence.next + i) % GW_RECENT_LEGS]);
}

void gw_tracker_restore(gw_tracker *tracker, gw_unread *in)
{
    const uint64_t fixes = gw_take_varint(in);
    *tracker = (gw_tracker){.has_fix = fixes > 0, .has_suspect = fixes > 1};
    if (!tracker->has_fix) return;
    tracker->last = gw_take_fix(in);
    if (tracker->has_suspect) tracker->suspect = gw_take_fix(in);
    in->failed |= tracker->has_suspect && tracker->suspect.time_ms <= tracker->last.time_ms;
    tracker->spikes = (uint32_t)gw_take_varint(in);
    gw_cadence_restore(&tracker->cadence, in);
    for (int i = 0; i < tracker->cadence.count; i++)
        tracker->lengths_m[i] = gw_take_real(in);
}
