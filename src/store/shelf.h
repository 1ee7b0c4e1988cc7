/* Where checkpoints lie: a topic of Kafka, or one job's files on this machine. A checkpoint is a
 * record. Its state may be of any size, and so is written apart, before the record that names it.
 */
#ifndef GW_STORE_SHELF_H
#define GW_STORE_SHELF_H

#include "log/log.h"
#include "segments/lock.h"

#include <geowake/store.h>

/* A job is named `SOURCE/NAME`: a hash of its source's topic, and what gw_state_name gives. */
enum { GW_STATE_NAME_SIZE = 100, GW_JOB_NAME_SIZE = 17 + GW_STATE_NAME_SIZE };

typedef struct {
    char text[GW_JOB_NAME_SIZE];
} gw_job_name;

/* A name for a file or topic that belongs to the pair: some of `name`, and a hash of both. */
void gw_state_name(const char *name, const char *topic, char out[GW_STATE_NAME_SIZE]);

/* With no name, it gives what the names of all the topic's jobs begin with. */
gw_job_name gw_job_name_of(const char *topic, const char *name);

typedef struct {
    gw_log *log;
    char topic[NAME_MAX];
    int state_partition;
    gw_producer *producer;
    size_t record_size; /* The largest that Kafka takes. */
} gw_shelf;

/* Where a state lies. None does if `count` is 0. */
typedef struct {
    uint64_t id, count;
    uint64_t from; /* No piece lies before this offset. */
} gw_pieces;

/* Neither reaches Kafka or the disk. `directory` is that of the store's log, or a copy of it. */
gw_shelf gw_shelf_of_store(const gw_store *store);
gw_status gw_shelf_open_local(const gw_store *store, const char *directory, const char *job,
                              gw_shelf *shelf, gw_error *err);
void gw_shelf_close(gw_shelf *shelf);

/* Of a local shelf: the job's state, beside which its other files lie. */
gw_file_path gw_shelf_file(const char *directory, const char *job);

/* The lock of the process that writes a local shelf. It also makes the shelf's folder. */
gw_status gw_shelf_open_lock(const char *directory, const char *job, gw_lock *lock, gw_error *err);

/* Makes it ready for writing, and creates it if need be. */
gw_status gw_shelf_prepare(gw_shelf *shelf, gw_error *err);

/* Returns once the state is durable. Set the id of `pieces`. */
gw_status gw_shelf_put(gw_shelf *shelf, const char *job, gw_bytes state, const char *label,
                       gw_pieces *pieces, gw_error *err);

/* Gives what it finds, which the caller must check. A local shelf has the state that was put last,
 * and, if asked for the `earlier`, the one before. */
gw_status gw_shelf_get(gw_shelf *shelf, const char *job, const gw_pieces *pieces, bool earlier,
                       gw_buffer *state, gw_error *err);

/* Once a checkpoint names `kept`, which may be none: lets go of `old`. */
gw_status gw_shelf_replace(gw_shelf *shelf, const char *job, const gw_pieces *old,
                           const gw_pieces *kept, gw_error *err);

#endif
