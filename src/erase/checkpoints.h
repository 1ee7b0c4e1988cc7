/* Erasing from the saved state of the jobs that read a type. */
#ifndef GW_ERASE_CHECKPOINTS_H
#define GW_ERASE_CHECKPOINTS_H

#include "store/store.h"

/* A job that has read up to `ends` has done so itself. */
gw_status gw_checkpoints_erase(gw_type *type, const gw_erased *erased, const gw_positions *ends,
                               gw_error *err);

#endif
