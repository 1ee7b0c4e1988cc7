/* Playing a type's past to a listener. */
#ifndef TOOLS_GEOWAKE_PLAYBACK_H
#define TOOLS_GEOWAKE_PLAYBACK_H

#include "common/options.h"

#include <geowake/view.h>

typedef struct {
    optional_integer from, to;            /* Both included. */
    double speed;                         /* 0: as fast as it can. */
    void (*wait)(void *ctx, int wait_ms); /* Does not return if the program is to end. */
    void *ctx;
} playback;

/* Exits for wrong usage. `type_name` may be NULL. */
void check_playback(const char *command, const playback *past, const char *type_name);

/* Without `to`, `*view` is then a live view that the listener goes on hearing. The caller closes
 * it, after a failure too. */
gw_status play_past(gw_type *type, const playback *past, const gw_listener *listener,
                    gw_view **view, gw_error *err);

#endif
