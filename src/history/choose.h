/* Each call leaves chosen only those rows of a lane's block that its scan wants. */
#ifndef GW_HISTORY_CHOOSE_H
#define GW_HISTORY_CHOOSE_H

#include "history/scan.h"

/* By time and log time. */
gw_status gw_choose_span(const gw_lane *lane, gw_error *err);

/* Zero is none. */
typedef struct {
    gw_text_set set;
    uint64_t endings[512]; /* A bit for the last bytes of each, which rules out most others. */
} gw_wanted_ids;

bool gw_wanted_ids_add(gw_wanted_ids *ids, gw_text id);

/* `ids` has those of the probe, or is empty if they are few. */
gw_status gw_choose_probed(const gw_lane *lane, const gw_wanted_ids *ids, gw_error *err);

gw_status gw_choose_unerased(const gw_lane *lane, gw_error *err);
gw_status gw_choose_current(const gw_lane *lane, gw_error *err);
gw_status gw_choose_tested(const gw_lane *lane, gw_error *err);

/* `elsewhere` has the versions that other slabs correct. */
gw_status gw_choose_uncorrected(const gw_lane *lane, const gw_places *elsewhere, gw_error *err);

#endif
