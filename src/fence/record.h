/* Events as features. */
#ifndef GW_FENCE_RECORD_H
#define GW_FENCE_RECORD_H

#include <geowake/fence.h>

/* The attributes of a run's events. Those from GW_FENCE_FIRST_CARRIED on are the features'. */
typedef struct {
    gw_schema *schema;
    int *carried; /* Their indexes in the features' schema. */
    size_t carried_count;
    gw_value *values;
} gw_fence_layout;

enum { GW_FENCE_FIRST_CARRIED = 11 };

/* The attributes that a type of events has had in every release. */
#define GW_FENCE_LEAST_SPEC                                                                        \
    "event:String,feature:String,fence:String,time:Date,reason:String,direction:String,"           \
    "exit_time:Date,detected:Date,fence_name:String,*geom:Point"

/* `carry` is as in gw_fence_options. Free it after a failure too. */
gw_status gw_fence_layout_init(gw_fence_layout *layout, const gw_schema *features,
                               const char *carry, gw_error *err);
void gw_fence_layout_free(gw_fence_layout *layout);

/* The values of the attributes, until the next call. They borrow from the event. */
const gw_value *gw_fence_event_values(gw_fence_layout *layout, const gw_fence_event *event);

/* Another id for the event that has the id `usual`, which only the runs with that label give it. */
void gw_fence_event_own_id(const char *usual, gw_text label, char id[static 33]);

#endif
