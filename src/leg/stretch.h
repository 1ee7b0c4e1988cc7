/* Two features between two times at which either has a fix, and how near they come. */
#ifndef GW_LEG_STRETCH_H
#define GW_LEG_STRETCH_H

#include "leg/leg.h"

/* The way from one to the other changes evenly, to within a centimetre. On an ellipsoid it is a
 * chord, so that neither a pole nor the antimeridian is a special place. */
typedef struct {
    int64_t from_ms, to_ms;
    double apart[3], change[3]; /* Metres: at the start, and from there to the end. */
    double radius_m;            /* Of the ellipsoid; 0 on a plane. */
} gw_stretch;

typedef struct {
    int64_t first_ms, last_ms;
    int64_t closest_ms; /* The earliest, if they keep their distance. */
    double closest_m;
} gw_contact;

/* When they are within that distance, if ever. */
bool gw_stretch_within(const gw_stretch *stretch, double metres, gw_contact *contact);

/* Cuts the time that two legs share into stretches. Each leg is two fixes. */
typedef struct {
    const gw_crs *crs;
    const gw_fix *ends[2][2];
    int64_t from_ms, to_ms, count, done;
    gw_stretch last;
} gw_stretcher;

/* The legs must share more than an instant. */
gw_stretcher gw_stretcher_of(const gw_crs *crs, const gw_fix *from, const gw_fix *to,
                             const gw_fix *other_from, const gw_fix *other_to);

/* NULL after the last. */
const gw_stretch *gw_stretcher_next(gw_stretcher *stretcher);

#endif
