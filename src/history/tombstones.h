/* The indexed records that are no changes. */
#ifndef GW_HISTORY_TOMBSTONES_H
#define GW_HISTORY_TOMBSTONES_H

#include "history/entries.h"
#include "segments/database.h"
#include "wire/tally.h"

void gw_tombstones_insert(gw_db *db, const gw_entries *tombstones);

/* A sweep bears on records that were stored before it, so it is noted as soon as it is read. */
void gw_sweep_insert(gw_db *db, int64_t log_time_ms);

/* The log time of the last sweep up to `until_ms`, or INT64_MIN. */
int64_t gw_sweep_before(gw_db *db, int64_t until_ms);

#define GW_SELECT_TOMBSTONES "SELECT offset, time, partition, key, value, kind, id FROM marks"

enum { GW_TOMBSTONE_KIND = 5, GW_TOMBSTONE_ID }; /* Its last columns. */

/* Of a row that begins with an offset, a time and a partition. */
gw_place gw_tombstone_place(gw_rows *rows);

/* Of a row of a GW_SELECT_TOMBSTONES. It lasts until the next. */
gw_record gw_tombstone_record(gw_rows *rows);

/* Decodes the next of those rows. A failure is kept, as for a statement. */
bool gw_tombstone_next(gw_rows *rows, gw_decoder *decoder, gw_update *update);

/* Lets the decoder read all that the history holds. */
gw_status gw_reach_revision(gw_db *db, gw_decoder *decoder, gw_error *err);

/* Hands the rows of a GW_SELECT_TOMBSTONES to `sink`. */
gw_status gw_tombstones_read(gw_rows *rows, gw_decoder *decoder, gw_update_sink sink,
                             gw_error *err);

/* The same for the erasures from that log time on. */
gw_status gw_tombstones_read_erasures(gw_db *db, int64_t since_ms, gw_decoder *decoder,
                                      gw_update_sink sink, gw_error *err);

/* Fills a zero tally with what the indexed records and pruning have left. */
gw_status gw_tombstones_tally(gw_db *db, gw_decoder *decoder, gw_tally *tally, gw_error *err);

#endif
