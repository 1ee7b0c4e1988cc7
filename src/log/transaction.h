/* Records for several topics of one log, which appear together or not at all. They are held in
 * memory until the commit, so that nothing stays open in the log while they are being made. For one
 * thread at a time. */
#ifndef GW_LOG_TRANSACTION_H
#define GW_LOG_TRANSACTION_H

#include "log/log.h"

typedef struct gw_transaction gw_transaction;

gw_status gw_transaction_new(gw_log *log, gw_transaction **transaction, gw_error *err);

/* Drops what is held. Close the producers first, or never use them again. Takes NULL. */
void gw_transaction_free(gw_transaction *transaction);

/* Whether its clients can stand in for those of `cluster`. If only their settings stand in the way,
 * it gives a notice about `topic`. */
bool gw_transaction_reaches(const gw_transaction *transaction, const gw_log *cluster,
                            const char *topic);

/* Its records wait for the commit, and count as acknowledged then. Its `flush` does not wait for
 * them, and its `close` does nothing. Get every producer before the take-over. */
gw_status gw_transaction_producer(gw_transaction *transaction, const char *topic,
                                  gw_producer **producer, gw_error *err);

/* Call it before the first record, and before reading what the last holder of the name `writer`
 * committed: that one is fenced, and its last commit is completed or undone. It drops what is held.
 * On the embedded log, a lock must keep the name to one process.
 *
 * If Kafka grants no transactions, it gives a notice. The producers are then ordinary ones, and a
 * commit only flushes them. */
gw_status gw_transaction_take_over(gw_transaction *transaction, const char *writer, gw_error *err);

/* After a take-over of the embedded log: GW_ERR_CORRUPT if a file lacks a commit of which another
 * knows, as when an older one was put back. */
gw_status gw_transaction_check(gw_transaction *transaction, gw_error *err);

/* Only fences the holder of another name. */
gw_status gw_transaction_fence(gw_transaction *transaction, const char *writer, gw_error *err);

/* After a failure the records may yet appear, all of them: only a take-over settles that. */
gw_status gw_transaction_commit(gw_transaction *transaction, gw_error *err);

/* Of what is held, in bytes. */
size_t gw_transaction_size(const gw_transaction *transaction);

/* Whether more would keep the commit open for too long. */
bool gw_transaction_is_full(const gw_transaction *transaction);

#endif
