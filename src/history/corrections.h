/* Of two versions with one id and event time, the later in the log corrects the earlier. */
#ifndef GW_HISTORY_CORRECTIONS_H
#define GW_HISTORY_CORRECTIONS_H

#include "history/entries.h"

typedef struct {
    int64_t known_ms;  /* A version with a later log time corrects nothing. */
    bool keeps_places; /* A correction takes the place in the log of the first version. */
} gw_correcting;

/* Leaves one version of each id and event time. The entries are in order of time, and have every
 * version of their ids at their times. */
gw_status gw_entries_correct(gw_entries *entries, gw_decoder *decoder, gw_correcting how,
                             gw_error *err);

#endif
