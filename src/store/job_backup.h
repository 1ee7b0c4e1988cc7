/* Carries the jobs' places to a backup, and from one to a restored type. */
#ifndef GW_STORE_JOB_BACKUP_H
#define GW_STORE_JOB_BACKUP_H

#include "segments/lock.h"

#include <geowake/store.h>

/* `directory` is the copy of the log's. Until `pause` is closed, no job of this machine saves a
 * checkpoint in a file, nor does one on the embedded log write to a type. */
gw_status gw_jobs_back_up(gw_store *store, const char *directory, gw_lock *pause, gw_error *err);

/* Gives the topic's jobs the places that lie beside the history file which it is made from. */
gw_status gw_jobs_restore(gw_store *store, const char *file, const char *topic, gw_error *err);

#endif
