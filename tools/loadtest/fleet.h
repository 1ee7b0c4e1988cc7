/* What the load test writes. Update number U moves feature U % count, so the state after any
 * number of updates can be worked out again, with nothing stored. */
#ifndef TOOLS_LOADTEST_FLEET_H
#define TOOLS_LOADTEST_FLEET_H

#include <geowake/geowake.h>

#define FLEET_SPEC "sent:Long,step:Long,heading:String,*geom:Point:srid=4326"
enum { FLEET_SENT, FLEET_STEP, FLEET_HEADING, FLEET_GEOM, FLEET_ATTRIBUTES };

typedef struct {
    uint64_t count, seed;
} fleet;

typedef struct {
    char id[24];
    gw_value values[FLEET_ATTRIBUTES]; /* `sent` is left null, for the writer's clock. */
} fleet_update;

fleet_update fleet_update_number(const fleet *f, uint64_t number);

/* Fails with GW_ERR_CORRUPT, naming the first difference, unless the features that `view` finds in
 * `box` (NULL: anywhere) are just those there after `updates` updates, with the same values.
 * `updates` is at least the fleet's count, and `box` has west <= east. */
gw_status fleet_check(const fleet *f, uint64_t updates, gw_view *view, const gw_box *box,
                      gw_error *err);

#endif
