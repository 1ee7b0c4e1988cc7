/* Events as features. */
#ifndef GW_FENCE_RECORD_H
#define GW_FENCE_RECORD_H

#include <geowake/fence.h>

enum { GW_FENCE_EVENT_ATTRIBUTES = 10 };

/* The type of the events of such features. It borrows from both arguments. */
gw_type_options gw_fence_event_type(const char *name, const gw_schema *features);

/* The values of its attributes. They borrow from the event. */
void gw_fence_event_values(const gw_fence_event *event, gw_value values[GW_FENCE_EVENT_ATTRIBUTES]);

/* Another id for the event that has the id `usual`, which only the runs with that label give it. */
void gw_fence_event_own_id(const char *usual, gw_text label, char id[static 33]);

#endif
