/* What a column's name says: the role it may have, and what to call its attribute. */
#ifndef GW_INGEST_NAMES_H
#define GW_INGEST_NAMES_H

#include "format/mapping.h"

typedef enum {
    GW_ROLE_ID,
    GW_ROLE_TIME,
    GW_ROLE_CLOCK,
    GW_ROLE_CENTURY,
    GW_ROLE_LON,
    GW_ROLE_LAT,
    GW_ROLE_GEOMETRY,
    GW_ROLE_ZONE,
    GW_ROLE_EAST_WEST, /* Found by place and content only. */
    GW_ROLE_NORTH_SOUTH,
    GW_ROLE_COUNT
} gw_role;

/* The higher the rank, the surer the role. 0 is no claim at all. */
enum {
    GW_RANK_LABEL = 1,    /* Ids: `name`, */
    GW_RANK_ENDS_IN_ID,   /* `trip_id`, */
    GW_RANK_ROW_ID,       /* `id`, */
    GW_RANK_CALL_SIGN,    /* `imo`, */
    GW_RANK_MOVING_THING, /* `mmsi`. */
};
enum { GW_RANK_EASTING = 1, GW_RANK_X, GW_RANK_DEGREES_WORD, GW_RANK_DEGREES };
enum { GW_RANK_TIME_WORD = 1, GW_RANK_DATE, GW_RANK_UTC_WORD, GW_RANK_TIME };
enum { GW_RANK_ZONE_WORD = 1, GW_RANK_TIME_ZONE };
enum { GW_RANK_OF_TYPE = 9 }; /* The type already has it in that role. */

int gw_name_rank(gw_text name, gw_role role);

/* How well `name` matches what the user typed: exactly, in another case, or as its attribute. */
int gw_name_match(gw_text name, const char *typed);

/* True if the name says that its times lie ahead, as `ETA` does. */
bool gw_name_is_forecast(gw_text name);

bool gw_name_is_date(gw_text name);

/* True if it says that they were planned, and not observed. */
bool gw_name_is_plan(gw_text name);

typedef struct {
    enum {
        GW_STATED_ZONE_UNSTATED,
        GW_STATED_ZONE_FIXED, /* `UTC`, `UTC+2`, or whatever the user names */
        GW_STATED_ZONE_VAGUE, /* `EST`, `local`: the offset depends on the country or the season. */
    } kind;
    gw_local_zone local;
} gw_stated_zone;

gw_stated_zone gw_name_zone(gw_text name);

/* True of `utc_time`, but not of `uploaded_utc`, which may be the time of something else. */
bool gw_name_is_utc_time(gw_text name);

/* True if the name of a longitude says west, or that of a latitude south. `other` names the other
 * coordinate. */
bool gw_name_is_reversed(gw_text name, gw_role axis, gw_text other);

/* True of `Position` or `lat_lon`, which may hold both coordinates. The second gives their order.
 */
bool gw_name_is_pair(gw_text name);
gw_axis_order gw_name_axis_order(gw_text name);

/* 10,000,000 for `lat_e7` or `latitudeE7`, and so from E5 on. Otherwise 0. */
int gw_name_divisor(gw_text name);

/* Adds the name in a form that a spec can hold. */
void gw_buffer_add_attribute_name(gw_buffer *buffer, gw_text name);

#endif
