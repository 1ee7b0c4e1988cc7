#include "leg/tracker.h"

#include "base/machine.h"
#include "feature/value_bytes.h"

enum { LEAST_SPIKE_M = 100, SPIKE_SPEEDS = 10, LEGS_BEFORE_SPIKE = 3 };
enum { FEW = 4, AT_ONCE = 128 }; /* Fixes. */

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

/* The earlier of that time and the one at which it falls silent. */
static int64_t unless_silent(const gw_tracker *tracker, const gw_leg_rules *rules, int64_t time_ms)
{
    if (time_ms <= gw_tracker_time(tracker) + gw_least_gap(rules->max_gap_ms)) return time_ms;
    const int64_t silent_ms = gw_tracker_silent_from(tracker, rules);
    return silent_ms < time_ms ? silent_ms : time_ms;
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

static gw_leg keep_suspect(gw_tracker *tracker, const gw_leg_rules *rules, int64_t next_ms)
{
    const gw_fix *fix = &tracker->suspect;
    const gw_leg leg = keep(tracker, rules, fix,
                            gw_odometer_between(rules->odometer, tracker->last.point, fix->point),
                            unless_silent(tracker, rules, next_ms));
    tracker->has_suspect = false;
    return leg;
}

bool gw_tracker_release(gw_tracker *tracker, const gw_leg_rules *rules, gw_leg *leg)
{
    if (!tracker->has_suspect) return false;
    *leg = keep_suspect(tracker, rules, INT64_MAX);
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
    *leg = keep_suspect(tracker, rules, next->time_ms);
    return 1;
}

static size_t put_one(gw_tracker *tracker, const gw_leg_rules *rules, const gw_fix *fix,
                      gw_leg *legs)
{
    if (!tracker->has_fix) {
        *legs = (gw_leg){*fix, *fix, .known_ms = fix->time_ms, .is_silence = true};
        tracker->last = *fix;
        tracker->has_fix = true;
        return 1;
    }
    const size_t count = tracker->has_suspect ? judge_suspect(tracker, rules, fix, legs) : 0;
    const double metres = gw_odometer_between(rules->odometer, tracker->last.point, fix->point);
    tracker->has_suspect =
        !rules->keeps_spikes && is_leap(tracker, metres, fix->time_ms - tracker->last.time_ms);
    if (tracker->has_suspect) {
        tracker->suspect = *fix;
        return count;
    }
    legs[count] = keep(tracker, rules, fix, metres, fix->time_ms);
    return count + 1;
}

size_t gw_tracker_start_segment(gw_tracker *tracker, const gw_leg_rules *rules, const gw_fix *fix,
                                gw_leg *legs)
{
    if (!tracker->has_fix) return put_one(tracker, rules, fix, legs);
    size_t count = 0;
    if (tracker->has_suspect) legs[count++] = keep_suspect(tracker, rules, fix->time_ms);
    legs[count] =
        keep(tracker, rules, fix,
             gw_odometer_between(rules->odometer, tracker->last.point, fix->point), fix->time_ms);
    legs[count].is_silence = true;
    return count + 1;
}

/* The legs between fixes as they are, and which of them are plainly neither a silence nor a leap.
 * Working that out with no branches is what makes a long track quick. */
typedef struct {
    double metres[AT_ONCE];
    float speeds[GW_RECENT_LEGS + AT_ONCE],
        excess[AT_ONCE]; /* The latter is above 0 if in doubt. */
} preview;

GW_VECTORISED static void look_ahead(const gw_tracker *tracker, const gw_leg_rules *rules,
                                     const gw_fix *fixes, size_t count, preview *ahead)
{
    const gw_cadence *cadence = &tracker->cadence;
    const int64_t least_ms = gw_least_gap(rules->max_gap_ms);
    for (int i = 0, at = cadence->next; i < GW_RECENT_LEGS; i++) {
        const int64_t interval_ms = cadence->intervals_ms[at];
        ahead->speeds[i] = interval_ms ? (float)tracker->lengths_m[at] / (float)interval_ms : 0;
        at = at + 1 < GW_RECENT_LEGS ? at + 1 : 0;
    }
    float *speeds = ahead->speeds + GW_RECENT_LEGS;
    double xs[AT_ONCE + 1], ys[AT_ONCE + 1];
    float intervals_ms[AT_ONCE];
    const gw_fix *from = &tracker->last;
    xs[0] = from->point.x;
    ys[0] = from->point.y;
    for (size_t i = 0; i < count; from = &fixes[i++]) {
        xs[i + 1] = fixes[i].point.x;
        ys[i + 1] = fixes[i].point.y;
        intervals_ms[i] = (float)(fixes[i].time_ms - from->time_ms);
    }
    gw_odometer_along(rules->odometer, xs, ys, count, ahead->metres);
    for (size_t i = 0; i < count; i++)
        speeds[i] = (float)ahead->metres[i] / intervals_ms[i];
    for (size_t i = 0; i < count; i++) {
        float fastest = 0;
#pragma GCC unroll 9
        for (size_t k = 0; k < GW_RECENT_LEGS; k++)
            fastest = ahead->speeds[i + k] > fastest ? ahead->speeds[i + k] : fastest;
        const float leap = (float)ahead->metres[i] >= LEAST_SPIKE_M ? speeds[i] : 0;
        ahead->excess[i] =
            intervals_ms[i] >= (float)least_ms ? 1 : leap - (SPIKE_SPEEDS - 1) * fastest;
    }
}

/* Gives how many it has taken: up to the first that is in doubt. */
static size_t put_plain(gw_tracker *tracker, const gw_fix *fixes, size_t first, size_t count,
                        const preview *ahead, gw_leg *legs)
{
    size_t end = first;
    const gw_fix *from = &tracker->last;
    for (gw_leg *leg = legs; end < count && ahead->excess[end] <= 0; from = &fixes[end++])
        *leg++ = (gw_leg){*from, fixes[end], ahead->metres[end], .known_ms = fixes[end].time_ms};
    const size_t taken = end - first;
    for (size_t i = taken > GW_RECENT_LEGS ? taken - GW_RECENT_LEGS : 0; i < taken; i++) {
        tracker->lengths_m[tracker->cadence.next] = legs[i].metres;
        gw_cadence_add(&tracker->cadence, gw_leg_duration(&legs[i]));
    }
    tracker->last = *from;
    return taken;
}

size_t gw_tracker_put(gw_tracker *tracker, const gw_leg_rules *rules, const gw_fix *fixes,
                      size_t count, gw_leg *legs)
{
    gw_leg *leg = legs;
    for (size_t done = 0; count > 0; fixes += done, count -= done) {
        if (count < FEW || !tracker->has_fix || tracker->has_suspect || tracker->spikes) {
            leg += put_one(tracker, rules, fixes, leg);
            done = 1;
            continue;
        }
        preview ahead;
        const size_t some = count < AT_ONCE ? count : AT_ONCE;
        look_ahead(tracker, rules, fixes, some, &ahead);
        /* The preview holds until a spike is dropped. */
        bool holds = true;
        for (done = 0; holds && done < some;) {
            const size_t plain =
                tracker->has_suspect ? 0 : put_plain(tracker, fixes, done, some, &ahead, leg);
            leg += plain;
            done += plain;
            if (done == some) break;
            const size_t made = put_one(tracker, rules, &fixes[done++], leg);
            leg += made;
            holds = !tracker->spikes && !(made && leg[-1].spikes);
        }
    }
    return (size_t)(leg - legs);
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
