/* The frames of SQLite's write-ahead log have checksums, but SQLite reads them only to recover, and
 * then takes any bad frame for the log's end. These calls give SQLITE_CORRUPT and the frame's
 * number instead. */
#ifndef GW_SEGMENTS_FRAMES_H
#define GW_SEGMENTS_FRAMES_H

#include <sqlite3.h>
#include <stdint.h>

enum { GW_LOG_HEADER_SIZE = 32, GW_FRAME_HEADER_SIZE = 24 };

/* Reads the page of a committed frame. `scratch` has room for two frames. */
int gw_wal_read(sqlite3_file *log, void *page, int page_size, int64_t offset, uint8_t *scratch,
                int64_t *frame);

/* Before a recovery: looks for a bad frame that had been synced, and so is no torn write. The log's
 * header is frame 0. */
int gw_wal_check(sqlite3_file *log, int page_size, uint8_t *scratch, int64_t *frame);

#endif
