/* The frames of SQLite's write-ahead log. Its recovery takes any bad one for the log's end. */
#ifndef GW_SEGMENTS_FRAMES_H
#define GW_SEGMENTS_FRAMES_H

#include <sqlite3.h>
#include <stdint.h>

enum { GW_LOG_HEADER_SIZE = 32, GW_FRAME_HEADER_SIZE = 24 };

/* Gives SQLITE_CORRUPT and the number of a bad frame that had been synced, and so is no torn write.
 * The log's header is frame 0. `scratch` has room for a frame. */
int gw_wal_check(sqlite3_file *log, int page_size, uint8_t *scratch, int64_t *frame);

#endif
