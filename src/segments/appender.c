#include "segments/appender.h"

#include "base/clock.h"
#include "segments/erasures.h"
#include "segments/leap.h"
#include "segments/segment.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    SEGMENT_SIZE = 256 << 10, /* Compresses and decodes within the second-level cache. */
    FULL_BATCH_SIZE = 4 << 20,
    COPY_LINGER_MS = 500 /* Kafka still has the copies, so they can wait for a larger commit. */
};

typedef struct {
    gw_place first, last;
    gw_position end;
    int64_t min_time_ms, count;
    bool has_erasure;
    gw_buffer plain;
    size_t blob_start, blob_size;
} draft;

/* The segments of one commit. Drafts past `count` keep their memory for the next. */
typedef struct {
    draft *drafts;
    size_t count, capacity, size;
    uint64_t records;
    int64_t first_ms; /* Of copies: the first log time, and the leap among them. */
    gw_leap leap;
    uint32_t open[GW_MAX_PARTITIONS]; /* One more than the index of the partition's last draft. */
} batch;

struct gw_appender {
    gw_db *db;
    gw_append_mode mode;
    gw_buffer blobs;
    pthread_t thread;

    pthread_mutex_t mutex; /* Guards all below, but the batch being committed. */
    pthread_cond_t has_work, has_committed;
    batch batches[2], *filling;
    bool flushing, closing;
    void (*also)(gw_db *, void *ctx); /* Not NULL from a hold until its flush has ended. */
    void *also_ctx;
    gw_writer_counts counts;
    gw_error failure;
};

static draft *draft_for(batch *filling, const gw_record *record)
{
    uint32_t *open = &filling->open[record->place.partition];
    if (*open && filling->drafts[*open - 1].plain.size < SEGMENT_SIZE)
        return &filling->drafts[*open - 1];
    const size_t old_capacity = filling->capacity;
    if (!GW_RESERVE(filling->drafts, filling->capacity, filling->count + 1)) return NULL;
    memset(filling->drafts + old_capacity, 0, (filling->capacity - old_capacity) * sizeof(draft));
    draft *fresh = &filling->drafts[filling->count++];
    *fresh = (draft){.first = record->place,
                     .last = record->place,
                     .min_time_ms = INT64_MAX,
                     .plain = fresh->plain};
    gw_buffer_clear(&fresh->plain);
    /* After a full one it will be full too, and growing would leave much unused memory behind. */
    if (*open) gw_buffer_reserve(&fresh->plain, SEGMENT_SIZE + SEGMENT_SIZE / 64);
    *open = (uint32_t)filling->count;
    return fresh;
}

static void add_to_draft(draft *segment, const gw_record *record)
{
    gw_segment_add(&segment->plain, record, &segment->last);
    segment->last = record->place;
    segment->count++;
    segment->has_erasure |= gw_is_erasure_key(record->key);
    gw_position_pass(&segment->end, record);
}

static bool add_record(gw_appender *appender, gw_record record, int64_t min_time_ms)
{
    batch *filling = appender->filling;
    if (appender->mode == GW_APPEND_NEW) record.place.offset = record.place.log_time_ms = 0;
    draft *segment = draft_for(filling, &record);
    if (!segment) return false;
    if (appender->mode == GW_APPEND_NEW) record.place.offset = segment->count;
    if (record.place.log_time_ms > filling->leap.newest_ms && record.kind == GW_RECORD_DATA) {
        if (!filling->leap.newest_ms) filling->first_ms = record.place.log_time_ms;
        gw_leap_step(&filling->leap, record.place.log_time_ms);
    }
    const size_t size_before = segment->plain.size;
    add_to_draft(segment, &record);
    if (min_time_ms < segment->min_time_ms) segment->min_time_ms = min_time_ms;
    filling->size += segment->plain.size - size_before;
    filling->records++;
    appender->counts.taken++;
    return !segment->plain.failed;
}

gw_status gw_appender_add(gw_appender *appender, const gw_record *records, size_t count,
                          int64_t min_time_ms, gw_error *err)
{
    /* A reader of Kafka should seldom have to wait for the disk. */
    const size_t most = appender->mode == GW_APPEND_NEW ? FULL_BATCH_SIZE : 2 * FULL_BATCH_SIZE;
    pthread_mutex_lock(&appender->mutex);
    while (appender->filling->size >= most && !appender->also && appender->failure.status == GW_OK)
        pthread_cond_wait(&appender->has_committed, &appender->mutex);
    const bool was_empty = appender->filling->records == 0;
    for (size_t i = 0; i < count && appender->failure.status == GW_OK; i++)
        if (!add_record(appender, records[i], min_time_ms))
            (void)gw_fail_memory(&appender->failure);
    if (!appender->also && (was_empty || appender->filling->size >= FULL_BATCH_SIZE))
        pthread_cond_signal(&appender->has_work);
    const gw_status status = gw_error_copy(err, &appender->failure);
    pthread_mutex_unlock(&appender->mutex);
    return status;
}

static void pack(gw_db *db, draft *segment, gw_buffer *blobs)
{
    segment->blob_start = blobs->size;
    gw_blob_pack(gw_db_codec(db), gw_buffer_bytes(&segment->plain), GW_BLOB_QUICK, blobs);
    segment->blob_size = blobs->size - segment->blob_start;
}

/* New records get their places from `log_time_ms`, which is 0 for copies. */
static void insert(gw_db *db, draft *segment, const gw_buffer *blobs, int64_t log_time_ms)
{
    const int partition = segment->first.partition;
    const int64_t held =
        gw_db_run(db, "SELECT end_offset FROM partitions WHERE partition = ?1", partition);
    if (log_time_ms) {
        segment->first = (gw_place){held, log_time_ms, partition};
        segment->end = (gw_position){.offset = held + segment->count, .log_time_ms = log_time_ms};
    }
    if (segment->end.offset <= held) return;
    gw_rows *rows = gw_db_query(
        db, "INSERT INTO segments VALUES (NULL, ?1, ?2, ?3, ?4, min(?4, ?5), ?6, ?7, ?8)",
        partition, segment->first.offset, segment->end.offset, segment->first.log_time_ms,
        segment->min_time_ms, segment->count, (int64_t)segment->plain.size);
    gw_rows_run(
        gw_rows_with(rows, 8, (gw_bytes){blobs->data + segment->blob_start, segment->blob_size}));
    gw_db_run(db,
              "INSERT INTO partitions (partition, end_offset, log_time, stamp)"
              " VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE"
              " SET end_offset = ?2, log_time = max(log_time, ?3), stamp = max(stamp, ?4)",
              partition, segment->end.offset, segment->end.log_time_ms, segment->end.stamp_ms);
    if (segment->has_erasure)
        gw_erasures_note_segment(db, gw_buffer_bytes(&segment->plain), segment->first);
    if (segment->end.print) gw_segments_set_print(db, partition, segment->end.print);
}

void gw_segments_set_print(gw_db *db, int partition, uint64_t print)
{
    gw_db_run(db, "REPLACE INTO facts VALUES ('print ' || ?1, ?2)", partition, (int64_t)print);
}

gw_status gw_segments_append(gw_db *db, const gw_record *records, size_t count, gw_error *err)
{
    draft segment = {.first = records->place, .last = records->place, .min_time_ms = INT64_MAX};
    for (size_t i = 0; i < count; i++)
        add_to_draft(&segment, &records[i]);
    gw_buffer blob = {0};
    pack(db, &segment, &blob);
    const bool failed = segment.plain.failed || blob.failed;
    if (!failed) insert(db, &segment, &blob, 0);
    gw_buffer_free(&segment.plain);
    gw_buffer_free(&blob);
    return failed ? gw_fail_memory(err) : GW_OK;
}

/* Gives the log time of new records: read under the lock, and never less than that of the last,
 * whatever the clock does. */
static gw_status pass_time(gw_appender *appender, const batch *full, int64_t *log_time_ms,
                           gw_error *err)
{
    gw_status status = GW_OK;
    const gw_leap before = gw_leap_read(appender->db);
    gw_leap leap = before;
    if (appender->mode == GW_APPEND_NEW) {
        const int64_t now_ms = gw_now_ms();
        status = gw_leap_undo(appender->db, &leap, now_ms, err);
        /* The clock that made the log may have been the wrong one. */
        if (leap.newest_ms > now_ms &&
            !gw_db_run_plain(appender->db, "SELECT max(log_time) FROM partitions"))
            leap = (gw_leap){0};
        gw_leap_step(&leap, now_ms);
    } else if (full->leap.newest_ms) {
        gw_leap_join(&leap, full->first_ms, &full->leap);
    }
    gw_leap_write(appender->db, &leap, &before);
    *log_time_ms = appender->mode == GW_APPEND_NEW ? leap.newest_ms : 0;
    return status;
}

static gw_status commit(gw_appender *appender, batch *full, int64_t *log_time_ms, gw_error *err)
{
    gw_db *db = appender->db;
    gw_buffer_clear(&appender->blobs);
    for (size_t i = 0; i < full->count; i++)
        pack(db, &full->drafts[i], &appender->blobs);
    if (appender->blobs.failed) return gw_fail_memory(err);

    gw_db_begin_write(db);
    gw_status status = pass_time(appender, full, log_time_ms, err);
    for (size_t i = 0; status == GW_OK && i < full->count; i++)
        insert(db, &full->drafts[i], &appender->blobs, *log_time_ms);
    if (appender->also) appender->also(db, appender->also_ctx);
    status = gw_db_end(db, status, err);
    if (status == GW_OK) gw_lock_ring(gw_db_lock(db));
    if (appender->mode != GW_APPEND_NEW || !gw_db_is_in_doubt(db)) return status;
    return gw_fail(err, GW_ERR_UNCERTAIN,
                   "%s; the outcome is unknown: %" PRIu64 " record(s) may or may not be in the log",
                   err->message, full->records);
}

static bool is_ready(const gw_appender *appender)
{
    return appender->filling->records > 0 && (!appender->also || appender->flushing);
}

/* False once there is nothing more to do. */
static bool await_batch(gw_appender *appender)
{
    while (!is_ready(appender) && !appender->closing)
        pthread_cond_wait(&appender->has_work, &appender->mutex);
    const int64_t deadline = gw_monotonic_ms() + COPY_LINGER_MS;
    while (appender->mode == GW_APPEND_COPIES && !appender->flushing && !appender->closing &&
           appender->filling->size < FULL_BATCH_SIZE &&
           gw_cond_wait_until(&appender->has_work, &appender->mutex, deadline))
        continue;
    return is_ready(appender);
}

static void *run(void *argument)
{
    gw_appender *appender = argument;
    pthread_mutex_lock(&appender->mutex);
    while (await_batch(appender)) {
        batch *full = appender->filling;
        appender->filling = &appender->batches[full == appender->batches];
        gw_error failure = appender->failure;
        pthread_cond_broadcast(&appender->has_committed);
        pthread_mutex_unlock(&appender->mutex);

        /* After a failure nothing is written, so what is in the log has no holes. */
        int64_t log_time_ms = 0;
        const gw_status status =
            failure.status == GW_OK ? commit(appender, full, &log_time_ms, &failure) : GW_ERR_IO;
        const bool done = status == GW_OK;

        pthread_mutex_lock(&appender->mutex);
        gw_writer_counts *counts = &appender->counts;
        *(done                         ? &counts->acknowledged
          : status == GW_ERR_UNCERTAIN ? &counts->uncertain
                                       : &counts->failed) += full->records;
        if (done) appender->counts.log_time_ms = log_time_ms;
        if (!done) appender->failure = failure;
        for (size_t i = 0; i < full->count; i++) {
            full->open[full->drafts[i].first.partition] = 0;
            if (full->drafts[i].plain.capacity > 4 * SEGMENT_SIZE)
                gw_buffer_free(&full->drafts[i].plain);
        }
        full->count = full->size = full->records = 0;
        full->leap = (gw_leap){0};
        pthread_cond_broadcast(&appender->has_committed);
    }
    pthread_mutex_unlock(&appender->mutex);
    return NULL;
}

static void destroy(gw_appender *appender)
{
    for (batch *each = appender->batches; each < appender->batches + 2; each++) {
        for (size_t i = 0; i < each->capacity; i++)
            gw_buffer_free(&each->drafts[i].plain);
        free(each->drafts);
    }
    gw_buffer_free(&appender->blobs);
    gw_db_close(appender->db);
    free(appender);
}

gw_status gw_appender_open(const gw_db_options *file, gw_append_mode mode, gw_appender **appender,
                           gw_error *err)
{
    gw_appender *opened = calloc(1, sizeof *opened);
    if (!opened) return gw_fail_memory(err);
    opened->mode = mode;
    opened->filling = opened->batches;
    pthread_mutex_init(&opened->mutex, NULL);
    gw_cond_init(&opened->has_work);
    gw_cond_init(&opened->has_committed);
    gw_status status = gw_db_open(file, &opened->db, err);
    if (status == GW_OK && !gw_thread_start(&opened->thread, run, opened))
        status = gw_fail(err, GW_ERR_NOMEM, "cannot start a thread");
    if (status == GW_OK)
        *appender = opened;
    else
        destroy(opened);
    return status;
}

void gw_appender_hold(gw_appender *appender, void (*also)(gw_db *, void *ctx), void *ctx)
{
    pthread_mutex_lock(&appender->mutex);
    appender->also = also;
    appender->also_ctx = ctx;
    pthread_mutex_unlock(&appender->mutex);
}

gw_status gw_appender_flush(gw_appender *appender, gw_error *err)
{
    pthread_mutex_lock(&appender->mutex);
    appender->flushing = true;
    pthread_cond_signal(&appender->has_work);
    const gw_writer_counts *counts = &appender->counts;
    while (counts->acknowledged + counts->failed + counts->uncertain < counts->taken)
        pthread_cond_wait(&appender->has_committed, &appender->mutex);
    appender->flushing = false;
    appender->also = NULL;
    const gw_status status = gw_error_copy(err, &appender->failure);
    pthread_mutex_unlock(&appender->mutex);
    return status;
}

gw_writer_counts gw_appender_count(gw_appender *appender)
{
    pthread_mutex_lock(&appender->mutex);
    const gw_writer_counts counts = appender->counts;
    pthread_mutex_unlock(&appender->mutex);
    return counts;
}

void gw_appender_close(gw_appender *appender)
{
    if (!appender) return;
    gw_cond_raise(&appender->has_work, &appender->mutex, &appender->closing);
    pthread_join(appender->thread, NULL);
    destroy(appender);
}
