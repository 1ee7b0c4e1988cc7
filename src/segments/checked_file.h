/* A SQLite VFS, over the default one, under which a damaged page is an error. docs/formats.md
 * describes the checksums. */
#ifndef GW_SEGMENTS_CHECKED_FILE_H
#define GW_SEGMENTS_CHECKED_FILE_H

#include <sqlite3.h>

enum { GW_APPLICATION_ID = 0x4757414b };

/* What a connection has found, since SQLite passes on only a code. Empty until then. */
typedef struct {
    char text[80];
} gw_page_damage;

/* As sqlite3_open_v2. A file that is replaced before its first read fails that read.
 * `damage` lasts as long as the connection. */
int gw_checked_open(const char *name, int flags, sqlite3 **connection, gw_page_damage **damage);

/* Makes room for checksums in the file that the connection is about to begin, or to vacuum into. */
int gw_checked_reserve(sqlite3 *connection);

#endif
