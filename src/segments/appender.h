/* Appends records to a file's segments. A thread of its own commits whatever has gathered while it
 * was busy, so that many records share one fsync. For one calling thread at a time. */
#ifndef GW_SEGMENTS_APPENDER_H
#define GW_SEGMENTS_APPENDER_H

#include "segments/database.h"
#include "wire/record.h"

#include <geowake/writer.h>

typedef struct gw_appender gw_appender;

typedef enum {
    GW_APPEND_NEW,   /* The file is the log: it gives offsets and log times, and commits at once. */
    GW_APPEND_COPIES /* Records keep their places, and those that the file holds are dropped. */
} gw_append_mode;

gw_status gw_appender_open(const gw_db_options *file, gw_append_mode mode, gw_appender **appender,
                           gw_error *err);

/* Copies the records; waits if the disk or the indexer is far behind. None has a time before
 * `min_time_ms` or its own log time. Once a commit has failed, every call returns that failure. */
gw_status gw_appender_add(gw_appender *appender, const gw_record *records, size_t count,
                          int64_t min_time_ms, gw_error *err);

/* For an appender that is flushed. What is added up to the next flush is one commit, in which
 * `also` runs. With no such flush, it is dropped. */
void gw_appender_hold(gw_appender *appender, void (*also)(gw_db *, void *ctx), void *ctx);

gw_status gw_appender_flush(gw_appender *appender, gw_error *err);
gw_writer_counts gw_appender_count(gw_appender *appender);

/* Commits what is left. */
void gw_appender_close(gw_appender *appender);

/* These two are for a write transaction of the caller's. The first adds copies of one partition,
 * whose times are their log times. */
gw_status gw_segments_append(gw_db *db, const gw_record *records, size_t count, gw_error *err);
void gw_segments_set_print(gw_db *db, int partition, uint64_t print);

#endif
