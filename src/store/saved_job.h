/* A job saves its state in a file, and holds the lock FILE.lock while it runs. A running job takes
 * out what it reads an erasure of; one that is stopped needs that done for it. */
#ifndef GW_STORE_SAVED_JOB_H
#define GW_STORE_SAVED_JOB_H

#include "segments/lock.h"
#include "store/store.h"

#define GW_LOCK_SUFFIX ".lock"
#define GW_NEXT_SUFFIX ".next" /* Of the state until a checkpoint names it. */

/* Jobs share this lock while they save, so that a backup can hold them still. */
#define GW_PAUSE_LOCK "pause"

/* As gw_lock_take, but others may share it, and it waits for as long as it takes. */
gw_status gw_lock_share(gw_lock *lock, gw_error *err);

typedef enum {
    GW_SAVED_OF_TYPE,
    GW_SAVED_OF_ANOTHER,
    GW_SAVED_UNKNOWN /* Damaged, or of another release. */
} gw_saved_kind;

/* For a job that reads `type`: gives how far it has read, and the file without what is erased. */
typedef gw_saved_kind gw_saved_erase_fn(gw_bytes file, const gw_type *type, const gw_erased *erased,
                                        gw_positions *reached, gw_buffer *out);

/* Does that to each file in `folder` whose job has yet to read up to `ends`. */
gw_status gw_saved_jobs_erase(gw_type *type, const char *folder, gw_saved_erase_fn *erase,
                              const gw_erased *erased, const gw_positions *ends, gw_error *err);

#endif
