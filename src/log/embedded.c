/* The log without a broker: a topic is the segments of one SQLite file. */
#include "log/embedded.h"

#include "base/clock.h"
#include "segments/appender.h"
#include "segments/leap.h"
#include "segments/reader.h"

#include <stdlib.h>

typedef struct {
    gw_log log;
    gw_file_path data;
} embedded_log;

typedef struct {
    gw_producer producer;
    gw_appender *appender;
} embedded_producer;

typedef struct {
    gw_consumer consumer;
    gw_db *db;
    gw_positions positions, first;
    gw_segment_reader reader;
    uint32_t rings_when_empty;
    int64_t trusted_until_ms;
} embedded_consumer;

/* It is created if there are options to make it with. */
static gw_status open_topic(gw_log *log, const char *topic, const gw_topic_options *made,
                            gw_db **db, gw_error *err)
{
    const gw_file_path path = gw_log_file(log, topic);
    const gw_db_options options = {path.text, made != NULL, log->timeout_ms,
                                   made && made->stays_small};
    return gw_connections_take(log->connections, &options, db, err);
}

static gw_status create_topic(gw_log *log, const char *topic, const gw_topic_options *options,
                              gw_error *err)
{
    gw_db *db = NULL;
    gw_status status =
        gw_log_make_directory(((embedded_log *)log)->data.text, log->directory.text, err);
    if (status == GW_OK) status = open_topic(log, topic, options, &db, err);
    if (status != GW_OK) return status;
    gw_db_begin_write(db);
    if (gw_db_run_plain(db, "SELECT count(*) FROM partitions") > 0)
        status = gw_fail(err, GW_ERR_EXISTS, "%s exists", gw_db_path(db));
    for (int i = 0; status == GW_OK && i < options->partitions; i++)
        gw_db_run(db, "INSERT INTO partitions (partition) VALUES (?1)", i);
    gw_db_set_fact(db, "compacted", options->compacted);
    gw_db_set_fact(db, "leap_from", gw_now_ms());
    status = gw_db_end(db, status, err);
    gw_connections_return(log->connections, db);
    return status;
}

static gw_status delete_topic(gw_log *log, const char *topic, gw_error *err)
{
    gw_connections_close(log->connections);
    return gw_db_remove(gw_log_file(log, topic).text, err);
}

/* The history prunes this file, by the retention in the catalog. */
static gw_status set_retention(gw_log *log, const char *topic, int64_t retention_ms, gw_error *err)
{
    (void)log, (void)topic, (void)retention_ms, (void)err;
    return GW_OK;
}

static gw_status check_compacted(gw_log *log, const char *topic, gw_error *err)
{
    gw_db *db = NULL;
    gw_status status = open_topic(log, topic, NULL, &db, err);
    if (status != GW_OK) return status;
    gw_db_begin_read(db);
    if (!gw_db_fact(db, "compacted"))
        status = gw_fail(err, GW_ERR_INVALID, "%s holds a type's records", topic);
    status = gw_db_end(db, status, err);
    gw_connections_return(log->connections, db);
    return status;
}

gw_status gw_embedded_keep_last(gw_log *log, const char *topic, gw_error *err)
{
    gw_db *db = NULL;
    gw_status status = open_topic(log, topic, false, &db, err);
    if (status != GW_OK) return status;
    gw_db_begin_write(db);
    gw_db_run_plain(db, "DELETE FROM segments WHERE id < (SELECT max(id) FROM segments)");
    status = gw_db_end(db, GW_OK, err);
    gw_connections_return(log->connections, db);
    return status;
}

bool gw_embedded_has_transactions(gw_log *log, const char *topic)
{
    gw_db *db = NULL;
    if (open_topic(log, topic, false, &db, NULL) != GW_OK) return true;
    gw_db_begin_read(db);
    const bool has = gw_db_run_plain(db, "SELECT count(*) FROM facts WHERE name LIKE 'commit %'");
    const gw_status status = gw_db_end(db, GW_OK, NULL);
    gw_connections_return(log->connections, db);
    return has || status != GW_OK;
}

static gw_status ends(gw_log *log, const char *topic, int64_t timeout_ms, gw_positions *positions,
                      gw_error *err)
{
    (void)timeout_ms;
    gw_db *db = NULL;
    gw_status status = open_topic(log, topic, NULL, &db, err);
    if (status != GW_OK) return status;
    gw_db_begin_read(db);
    status = gw_db_end(db, gw_segments_span(db, NULL, positions, err), err);
    gw_connections_return(log->connections, db);
    return status;
}

/* Positions come from the very file that holds the records. */
static gw_status check_positions(gw_log *log, const char *topic, const gw_positions *positions,
                                 const gw_positions *log_ends, bool rereads, gw_changed *changed,
                                 gw_error *err)
{
    (void)log, (void)topic, (void)positions, (void)log_ends, (void)rereads, (void)err;
    *changed = (gw_changed){0};
    return GW_OK;
}

static gw_status produce(gw_producer *producer, const gw_record *record, int64_t event_time_ms,
                         gw_error *err)
{
    return gw_appender_add(((embedded_producer *)producer)->appender, record, 1, event_time_ms,
                           err);
}

static gw_status flush(gw_producer *producer, const gw_positions **written, gw_error *err)
{
    (void)written;
    return gw_appender_flush(((embedded_producer *)producer)->appender, err);
}

static gw_writer_counts count_records(gw_producer *producer)
{
    return gw_appender_count(((embedded_producer *)producer)->appender);
}

static void close_producer(gw_producer *producer)
{
    gw_appender_close(((embedded_producer *)producer)->appender);
    free(producer);
}

static gw_status open_producer(gw_log *log, const char *topic, gw_producer **producer,
                               gw_error *err)
{
    embedded_producer *opened = malloc(sizeof *opened);
    if (!opened) return gw_fail_memory(err);
    opened->producer = (gw_producer){produce, flush, count_records, close_producer};
    const gw_file_path path = gw_log_file(log, topic);
    const gw_status status =
        gw_appender_open(&(gw_db_options){path.text, false, .timeout_ms = log->timeout_ms},
                         GW_APPEND_NEW, &opened->appender, err);
    if (status == GW_OK)
        *producer = &opened->producer;
    else
        free(opened);
    return status;
}

/* The next write will date a segment from the future anew. Meanwhile it counts as written now,
 * unless the past lies in the future too, and so it is this clock that is wrong. */
static void date_segment(embedded_consumer *self)
{
    gw_record *records = self->reader.records;
    const int64_t now_ms = gw_now_ms(), latest_ms = now_ms + GW_CLOCK_TOLERANCE_MS;
    if (records->place.log_time_ms <= latest_ms) return;
    const gw_leap leap = gw_leap_read(self->db);
    if (!leap.to_ms || leap.from_ms > latest_ms) return;
    for (size_t i = 0; i < self->reader.count; i++) {
        records[i].stamp_ms = records[i].place.log_time_ms;
        records[i].place.log_time_ms = leap.from_ms > now_ms ? leap.from_ms : now_ms;
    }
}

/* A writer rings after each commit, unless it is killed just then. */
static gw_status read_segment(embedded_consumer *self, gw_error *err)
{
    enum { TRUST_MS = 1000 };
    const uint32_t rings = gw_lock_rings(gw_db_lock(self->db));
    if (rings == self->rings_when_empty && gw_ms_until(self->trusted_until_ms) > 0) return GW_OK;
    gw_db_begin_read(self->db);
    gw_status status = gw_segments_span(self->db, &self->first, NULL, err);
    if (status == GW_OK && !gw_positions_reached(&self->positions, &self->first))
        status = gw_fail(err, GW_ERR_GONE, "the next records have moved into the history");
    if (status == GW_OK) status = gw_segment_reader_next(&self->reader, self->db, err);
    if (status == GW_OK && self->reader.count > 0) date_segment(self);
    status = gw_db_end(self->db, status, err);
    self->rings_when_empty = rings;
    self->trusted_until_ms =
        status == GW_OK && self->reader.count == 0 ? gw_monotonic_ms() + TRUST_MS : 0;
    return status;
}

static gw_status poll_records(gw_consumer *consumer, int timeout_ms, const gw_record **records,
                              size_t *count, gw_error *err)
{
    embedded_consumer *self = (embedded_consumer *)consumer;
    const uint32_t rings = gw_lock_rings(gw_db_lock(self->db));
    gw_status status = read_segment(self, err);
    if (status == GW_OK && self->reader.count == 0 && timeout_ms > 0) {
        gw_lock_await_ring(gw_db_lock(self->db), rings, timeout_ms);
        status = read_segment(self, err);
    }
    *records = self->reader.records;
    *count = status == GW_OK ? self->reader.count : 0;
    return status;
}

static void wake_consumer(gw_consumer *consumer)
{
    gw_lock_ring(gw_db_lock(((embedded_consumer *)consumer)->db));
}

static void close_consumer(gw_consumer *consumer)
{
    embedded_consumer *self = (embedded_consumer *)consumer;
    gw_segment_reader_free(&self->reader);
    gw_db_close(self->db);
    free(self);
}

static gw_status open_consumer(gw_log *log, const char *topic, const gw_positions *from,
                               gw_consumer **consumer, gw_error *err)
{
    embedded_consumer *opened = calloc(1, sizeof *opened);
    if (!opened) return gw_fail_memory(err);
    opened->consumer = (gw_consumer){poll_records, close_consumer, .wake = wake_consumer};
    opened->positions = *from;
    opened->reader = (gw_segment_reader){.positions = &opened->positions, .until_ms = INT64_MAX};
    const gw_status status = open_topic(log, topic, NULL, &opened->db, err);
    if (status == GW_OK)
        *consumer = &opened->consumer;
    else
        free(opened);
    return status;
}

static void close_log(gw_log *log)
{
    free(log);
}

gw_status gw_log_open_embedded(const gw_log_options *options, gw_log **log, gw_error *err)
{
    embedded_log *opened = malloc(sizeof *opened);
    if (!opened) return gw_fail_memory(err);
    opened->data = gw_file_path_of("%s", options->data);
    opened->log = (gw_log){.create_topic = create_topic,
                           .delete_topic = delete_topic,
                           .set_retention = set_retention,
                           .check_compacted = check_compacted,
                           .ends = ends,
                           .written_ends = ends,
                           .check_positions = check_positions,
                           .open_producer = open_producer,
                           .open_consumer = open_consumer,
                           .close = close_log,
                           .directory = gw_file_path_of("%s/embedded", options->data),
                           .connections = options->connections,
                           .timeout_ms = options->timeout_ms};
    *log = &opened->log;
    return GW_OK;
}
