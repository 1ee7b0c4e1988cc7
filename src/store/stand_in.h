/* A temporary copy of a data directory, which is upgraded in its place. */
#ifndef GW_STORE_STAND_IN_H
#define GW_STORE_STAND_IN_H

#include "base/files.h"

/* Leaves `copy` empty unless all the directory's SQLite files are of earlier releases. The caller
 * removes it, also after a failure. */
gw_status gw_stand_in_make(const char *data, int64_t timeout_ms, gw_file_path *copy, gw_error *err);

#endif
