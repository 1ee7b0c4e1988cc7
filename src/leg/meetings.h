/* Finds the features that come near each other. It keeps their recent legs, and gives each stretch
 * of a pair once, as soon as both legs are known, in whatever order the features' legs come. */
#ifndef GW_LEG_MEETINGS_H
#define GW_LEG_MEETINGS_H

#include "base/varint.h"
#include "geo/odometer.h"
#include "leg/stretch.h"

typedef struct gw_meetings gw_meetings;

/* How long the legs of others are kept for a live feature whose clock lags behind theirs. */
enum { GW_MOST_LAG_MS = 2 * 3600 * 1000 };

/* Of a pair, one must seek and the other be sought. */
enum { GW_SEEKS = 1, GW_IS_SOUGHT = 2 };

/* A stretch in which a pair comes within the distance. */
typedef struct {
    uint32_t handles[2]; /* The lesser comes first. */
    gw_stretch stretch;
    gw_contact contact;
    int64_t known_ms; /* The later of the two legs'. */
    bool is_stopped;  /* Both legs are. */
} gw_meeting;

/* Borrows the odometer. NULL if memory has run out. */
gw_meetings *gw_meetings_new(const gw_odometer *odometer, double metres);
void gw_meetings_free(gw_meetings *meetings);

/* Starts a feature anew, with no legs. Handles are small numbers of the caller's. This and the next
 * give false if memory has run out. */
bool gw_meetings_begin(gw_meetings *meetings, uint32_t handle, int roles);

/* Each leg must begin where the last one ended, unless it is a silence. Threads may add to
 * different features at once. */
bool gw_meetings_add(gw_meetings *meetings, uint32_t handle, const gw_leg *legs, size_t count);

typedef gw_status gw_meeting_fn(const gw_meeting *meeting, void *ctx, gw_error *err);

/* Gives the meetings that the legs added since the last call have made known, in order of time for
 * each pair. Its time grows with the number of features, so call it for many legs at once. */
gw_status gw_meetings_find(gw_meetings *meetings, gw_meeting_fn *take, void *ctx, gw_error *err);

/* The feature's legs that end after that time prove to be no stop. Threads may do this as they add.
 */
void gw_meetings_unstop(gw_meetings *meetings, uint32_t handle, int64_t after_ms);

/* Drops the legs that end by then. Those that are still to come no longer meet them. */
void gw_meetings_forget(gw_meetings *meetings, int64_t until_ms);

/* The same for one feature. Gives the time of the oldest fix that it keeps, or INT64_MIN. */
int64_t gw_meetings_forget_own(gw_meetings *meetings, uint32_t handle, int64_t until_ms);

/* The time of the first fix that is kept of the feature; INT64_MAX if there is none. */
int64_t gw_meetings_oldest(const gw_meetings *meetings, uint32_t handle);

/* Until when the feature's legs are known; INT64_MIN if it has none. */
int64_t gw_meetings_frontier(const gw_meetings *meetings, uint32_t handle);

/* The leg that goes on from that time; false if it is not kept, or not yet known. It has no length
 * and no spikes. */
bool gw_meetings_leg_after(const gw_meetings *meetings, uint32_t handle, int64_t time_ms,
                           gw_leg *leg);

/* Where the feature was, at a time within the legs that are kept. */
gw_point gw_meetings_position(const gw_meetings *meetings, uint32_t handle, int64_t time_ms);

/* A feature's legs, after gw_meetings_find. Restore them to one that has just begun. */
void gw_meetings_save(const gw_meetings *meetings, uint32_t handle, gw_buffer *out);
bool gw_meetings_restore(gw_meetings *meetings, uint32_t handle, gw_unread *in);

#endif
