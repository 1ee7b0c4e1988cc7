#include "store/shelf.h"

#include "base/hash.h"
#include "base/text.h"
#include "log/cluster.h"
#include "log/scan.h"
#include "store/saved_job.h"
#include "store/store.h"
#include "wire/update.h"

#include <inttypes.h>
#include <libgen.h>
#include <unistd.h>

enum {
    LARGEST_PIECE = 512 << 10,
    KEY_SIZE = GW_JOB_NAME_SIZE + 40,
    COMPACTED_WITHIN_MS = 600000 /* A job that starts reads all that is not compacted yet. */
};

void gw_state_name(const char *name, const char *topic, char out[GW_STATE_NAME_SIZE])
{
    snprintf(out, GW_STATE_NAME_SIZE, "%.60s-%016" PRIx64, name,
             gw_hash(name, strlen(name), gw_hash(topic, strlen(topic), 0)));
    for (char *c = out; *c; c++)
        if (!gw_is_letter(*c) && !gw_is_digit(*c)) *c = '-';
}

gw_job_name gw_job_name_of(const char *topic, const char *name)
{
    gw_job_name job;
    const int size =
        snprintf(job.text, sizeof job.text, "%016" PRIx64 "/", gw_hash(topic, strlen(topic), 0));
    if (name) gw_state_name(name, "", job.text + size);
    return job;
}

gw_shelf gw_shelf_of_store(const gw_store *store)
{
    gw_shelf shelf = {.log = store->log};
    snprintf(shelf.topic, sizeof shelf.topic, "%s-jobs", gw_catalog_topic(store->catalog));
    return shelf;
}

gw_file_path gw_shelf_file(const char *directory, const char *job)
{
    return gw_file_path_of("%s/jobs/%s", directory, job);
}

gw_status gw_shelf_open_lock(const char *directory, const char *job, gw_lock *lock, gw_error *err)
{
    gw_file_path file = gw_shelf_file(directory, job);
    const gw_file_path path = gw_file_path_of("%s" GW_LOCK_SUFFIX, file.text);
    const gw_status status = gw_make_directories(dirname(file.text), 0777, err);
    return status == GW_OK ? gw_lock_open(lock, path.text, err) : status;
}

gw_status gw_shelf_open_local(const gw_store *store, const char *directory, const char *job,
                              gw_shelf *shelf, gw_error *err)
{
    *shelf = (gw_shelf){0};
    snprintf(shelf->topic, sizeof shelf->topic, "jobs/%s", job);
    const gw_log_options options = {.data = store->data.text,
                                    .timeout_ms = store->log->timeout_ms,
                                    .connections = store->log->connections};
    const gw_status status = gw_log_open_embedded(&options, &shelf->log, err);
    if (status == GW_OK) shelf->log->directory = gw_file_path_of("%s", directory);
    return status;
}

void gw_shelf_close(gw_shelf *shelf)
{
    if (shelf->producer) shelf->producer->close(shelf->producer);
    if (shelf->log && !shelf->log->is_remote) shelf->log->close(shelf->log);
    *shelf = (gw_shelf){0};
}

/* A topic that an earlier release made has one partition, for all. */
static gw_status find_end(gw_shelf *shelf, int64_t *end, gw_error *err)
{
    gw_log *log = shelf->log;
    gw_positions ends;
    const gw_status status = log->ends(log, shelf->topic, log->timeout_ms, &ends, err);
    shelf->state_partition = status == GW_OK ? ends.count > 1 : log->is_remote;
    if (status == GW_OK) *end = ends.of[shelf->state_partition].offset;
    return status;
}

gw_status gw_shelf_prepare(gw_shelf *shelf, gw_error *err)
{
    if (shelf->producer) return GW_OK;
    gw_log *log = shelf->log;
    const gw_topic_options options = {.partitions = 1 + log->is_remote,
                                      .retention_ms = COMPACTED_WITHIN_MS,
                                      .compacted = true,
                                      .stays_small = true};
    gw_status status = find_end(shelf, &(int64_t){0}, err);
    if (status == GW_ERR_NOT_FOUND) status = log->create_topic(log, shelf->topic, &options, err);
    if (status != GW_OK && status != GW_ERR_EXISTS) return status;
    if (log->is_remote) shelf->record_size = gw_cluster_max_record_size(log, shelf->topic);
    return log->open_producer(log, shelf->topic, &shelf->producer, err);
}

static gw_bytes key_of(const char *job, uint64_t id, uint64_t piece, char key[KEY_SIZE])
{
    snprintf(key, KEY_SIZE, "%s%s%016" PRIx64 "/%" PRIu64, job, *job ? "/" : "", id, piece);
    return gw_text_bytes(gw_text_of(key));
}

static size_t piece_size(const gw_shelf *shelf, const char *label)
{
    const size_t room = shelf->record_size;
    const size_t taken = KEY_SIZE + gw_label_header_size(label);
    return room > taken && room - taken < LARGEST_PIECE ? room - taken : LARGEST_PIECE;
}

/* With NULL data, it writes tombstones. */
static gw_status write_pieces(gw_shelf *shelf, const char *job, const gw_pieces *pieces,
                              gw_bytes state, size_t size, const char *label, gw_error *err)
{
    gw_status status = GW_OK;
    for (size_t i = 0; status == GW_OK && i < pieces->count; i++) {
        char key[KEY_SIZE];
        gw_record record = {.place.partition = shelf->state_partition,
                            .key = key_of(job, pieces->id, i, key),
                            .label = label};
        const size_t start = i * size, left = state.size - start;
        if (state.data) record.value = (gw_bytes){state.data + start, left < size ? left : size};
        status = shelf->producer->produce(shelf->producer, &record, INT64_MAX, err);
    }
    return status == GW_OK && pieces->count ? shelf->producer->flush(shelf->producer, NULL, err)
                                            : status;
}

static gw_file_path file_of(const gw_shelf *shelf, const char *job, bool is_next)
{
    return gw_file_path_of("%s%s", gw_shelf_file(shelf->log->directory.text, job).text,
                           is_next ? GW_NEXT_SUFFIX : "");
}

gw_status gw_shelf_put(gw_shelf *shelf, const char *job, gw_bytes state, const char *label,
                       gw_pieces *pieces, gw_error *err)
{
    pieces->count = state.size > 0;
    if (!state.size) return GW_OK;
    if (!shelf->log->is_remote) {
        const gw_file_path next = file_of(shelf, job, true);
        const gw_status status = gw_file_replace(next.text, state, err);
        return status == GW_OK ? gw_sync_entry(next.text, err) : status;
    }
    int64_t end = 0;
    const gw_status status = find_end(shelf, &end, err);
    const size_t size = piece_size(shelf, label);
    pieces->from = (uint64_t)end;
    pieces->count = (state.size + size - 1) / size;
    return status == GW_OK ? write_pieces(shelf, job, pieces, state, size, label, err) : status;
}

typedef struct {
    gw_scan scan;
    const char *job;
    const gw_pieces *pieces;
    uint64_t found;
    gw_buffer *state;
} gathering;

static gw_status gather(const gw_record *records, size_t count, void *ctx, gw_error *err)
{
    gathering *self = ctx;
    for (const gw_record *record = records; record < records + count; record++) {
        char key[KEY_SIZE];
        if (!gw_bytes_equal(record->key, key_of(self->job, self->pieces->id, self->found, key)))
            continue;
        gw_buffer_add(self->state, record->value.data, record->value.size);
        if (++self->found == self->pieces->count)
            self->scan.until.of[record->place.partition].offset = record->place.offset;
    }
    return gw_buffer_status(self->state, err);
}

gw_status gw_shelf_get(gw_shelf *shelf, const char *job, const gw_pieces *pieces, bool earlier,
                       gw_buffer *state, gw_error *err)
{
    gw_buffer_clear(state);
    gathering self = {{.topic = shelf->topic,
                       .timeout_ms = shelf->log->timeout_ms,
                       .visit = gather,
                       .ctx = &self},
                      job,
                      pieces,
                      .state = state};
    int64_t end = 0;
    gw_status status = shelf->log->is_remote ? find_end(shelf, &end, err)
                                             : gw_file_read(file_of(shelf, job, !earlier).text,
                                                            SIZE_MAX / 2, state, err);
    gw_scan_include(&self.scan, shelf->state_partition, (int64_t)pieces->from, end);
    if (status == GW_OK) status = gw_scan_run(&self.scan, shelf->log, err);
    return status == GW_ERR_NOT_FOUND ? GW_OK : status;
}

gw_status gw_shelf_replace(gw_shelf *shelf, const char *job, const gw_pieces *old,
                           const gw_pieces *kept, gw_error *err)
{
    if (shelf->log->is_remote) {
        const gw_status status = old->count ? gw_shelf_prepare(shelf, err) : GW_OK;
        return status == GW_OK ? write_pieces(shelf, job, old, (gw_bytes){0}, 0, NULL, err)
                               : status;
    }
    const gw_file_path file = file_of(shelf, job, false), next = file_of(shelf, job, true);
    const bool failed = kept->count ? rename(next.text, file.text) : unlink(file.text);
    if (failed && errno != ENOENT) return gw_fail_errno(err, "replace", file.text);
    if (!kept->count) unlink(next.text);
    return GW_OK;
}
