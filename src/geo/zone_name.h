#ifndef GW_GEO_ZONE_NAME_H
#define GW_GEO_ZONE_NAME_H

typedef struct {
    const char *id, *name; /* The name may be NULL. */
} gw_zone_name;

#endif
