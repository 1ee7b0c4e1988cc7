/* A type's standings, as read from its history and its log. The writers of a process share one,
 * whatever their authorizations. It reads only when asked, and for a few ids only those. */
#ifndef GW_STORE_ROSTER_H
#define GW_STORE_ROSTER_H

#include "store/standings.h"
#include "store/store.h"

/* It follows the log only while it is held. What it has read of a labelled type stays for the
 * next writer. */
gw_status gw_roster_hold(gw_type *type, gw_roster **roster, gw_error *err);
void gw_roster_release(gw_roster *roster);
void gw_roster_free(gw_roster *roster);

/* Reads as far as the log now goes, and all that this process has flushed. `written` is as the
 * caller's last flush gave it. */
gw_status gw_roster_catch_up(gw_roster *roster, const gw_positions *written, gw_error *err);

/* Lends standings that are whole for `id`, or for every id if that is NULL. Unless it fails, the
 * other writers wait until they are given back. */
gw_status gw_roster_borrow(gw_roster *roster, const gw_text *id, const gw_standings **standings,
                           gw_error *err);
void gw_roster_give_back(gw_roster *roster);

/* Reads the type, once, to see whether any version has a label. It keeps and copies no record. */
gw_status gw_roster_survey(gw_roster *roster, gw_label_note *found, gw_error *err);

#endif
