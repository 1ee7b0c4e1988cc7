#include "store/checkpoint.h"

#include "base/hash.h"
#include "base/text.h"
#include "feature/value_bytes.h"
#include "log/scan.h"
#include "store/store.h"
#include "wire/update.h"

#include <inttypes.h>
#include <stdlib.h>

enum { VERSION = 1, WRITER_SIZE = 17 };

void gw_seal(gw_buffer *buffer)
{
    const uint64_t sum = htole64(gw_hash(buffer->data, buffer->size, 0));
    gw_buffer_add(buffer, &sum, sizeof sum);
}

gw_unread gw_unseal(gw_bytes sealed)
{
    uint64_t sum;
    if (!sealed.data || sealed.size < sizeof sum) return (gw_unread){.failed = true};
    sealed.size -= sizeof sum;
    sum = htole64(gw_hash(sealed.data, sealed.size, 0));
    return memcmp(&sum, sealed.data + sealed.size, sizeof sum) == 0 ? gw_unread_of(sealed)
                                                                    : (gw_unread){.failed = true};
}

#define NUMBERS_OF(c)                                                                              \
    {                                                                                              \
        &(c)->epoch, &(c)->serial, &(c)->revision, &(c)->home, &(c)->first, &(c)->count,           \
            &(c)->state.id, &(c)->state.count, &(c)->state.from                                    \
    }

gw_status gw_checkpoint_write(const gw_checkpoint *checkpoint, gw_producer *producer, gw_error *err)
{
    gw_buffer value = {0};
    gw_buffer_add_varint(&value, VERSION);
    const uint64_t *numbers[] = NUMBERS_OF(checkpoint);
    for (size_t i = 0; i < GW_COUNT_OF(numbers); i++)
        gw_buffer_add_varint(&value, *numbers[i]);
    gw_put_sized(&value, checkpoint->label, checkpoint->label ? strlen(checkpoint->label) + 1 : 0);
    gw_put_sized(&value, checkpoint->sinks.data, checkpoint->sinks.size);
    gw_put_sized(&value, checkpoint->positions.data, checkpoint->positions.size);
    gw_seal(&value);
    char key[GW_JOB_NAME_SIZE + WRITER_SIZE];
    snprintf(key, sizeof key, "%s/%016" PRIx64, checkpoint->job.text, checkpoint->writer);
    const gw_record record = {.key = gw_text_bytes(gw_text_of(key)),
                              .value = checkpoint->count ? gw_buffer_bytes(&value) : (gw_bytes){0}};
    gw_status status = gw_buffer_status(&value, err);
    if (status == GW_OK) status = producer->produce(producer, &record, INT64_MAX, err);
    gw_buffer_free(&value);
    return status;
}

static void parse(gw_checkpoint *checkpoint)
{
    gw_unread in = gw_unseal(gw_buffer_bytes(&checkpoint->record));
    const bool is_known = gw_take_varint(&in) == VERSION;
    uint64_t *numbers[] = NUMBERS_OF(checkpoint);
    for (size_t i = 0; i < GW_COUNT_OF(numbers); i++)
        *numbers[i] = gw_take_varint(&in);
    const gw_bytes label = gw_take_sized(&in);
    checkpoint->label = label.size && !label.data[label.size - 1] ? (const char *)label.data : NULL;
    checkpoint->sinks = gw_take_sized(&in);
    checkpoint->positions = gw_take_sized(&in);
    const bool is_sound = is_known && !in.failed && checkpoint->first < GW_MAX_PARTITIONS &&
                          checkpoint->count <= GW_MAX_PARTITIONS - checkpoint->first;
    checkpoint->is_damaged = checkpoint->record.size && !is_sound;
    if (!is_sound) checkpoint->count = checkpoint->state.count = 0;
}

typedef struct {
    gw_shelf *shelf;
    const char *prefix;
    gw_checkpoints *found;
} reading;

static gw_status keep_record(const reading *self, gw_text key, gw_bytes value, gw_error *err)
{
    gw_checkpoints *found = self->found;
    if (!GW_RESERVE(found->items, found->capacity, found->count + 1)) return gw_fail_memory(err);
    const uint32_t index = gw_text_set_add(&found->keys, key);
    if (index == GW_NO_NUMBER) return gw_fail_memory(err);
    gw_checkpoint *checkpoint = &found->items[index];
    if (index == found->count) {
        const int size = (int)key.size - WRITER_SIZE;
        char writer[WRITER_SIZE];
        snprintf(writer, sizeof writer, "%.*s", WRITER_SIZE - 1, key.data + size + 1);
        found->items[found->count++] =
            (gw_checkpoint){.writer = strtoull(writer, NULL, 16), .shelf = self->shelf};
        /* A local shelf is one job's, under whatever name it was restored. */
        const gw_text job = self->shelf->log->is_remote ? (gw_text){key.data, (size_t)size}
                                                        : gw_text_of(self->prefix);
        snprintf(checkpoint->job.text, sizeof checkpoint->job.text, "%.*s", (int)job.size,
                 job.data);
    }
    gw_buffer_clear(&checkpoint->record);
    gw_buffer_add(&checkpoint->record, value.data, value.size);
    parse(checkpoint);
    return gw_buffer_status(&checkpoint->record, err);
}

static gw_status keep_records(const gw_record *records, size_t count, void *ctx, gw_error *err)
{
    const reading *self = ctx;
    const size_t size = self->shelf->log->is_remote ? strlen(self->prefix) : 0;
    gw_status status = GW_OK;
    for (const gw_record *each = records; status == GW_OK && each < records + count; each++)
        if (each->key.size >= size + WRITER_SIZE &&
            memcmp(each->key.data, self->prefix, size) == 0 &&
            each->key.data[each->key.size - WRITER_SIZE] == '/')
            status = keep_record(self, gw_bytes_text(each->key), each->value, err);
    return status;
}

gw_status gw_checkpoints_read(gw_shelf *shelf, const char *prefix, gw_checkpoints *found,
                              gw_error *err)
{
    gw_log *log = shelf->log;
    gw_positions ends;
    const gw_status status = log->written_ends(log, shelf->topic, log->timeout_ms, &ends, err);
    if (status != GW_OK) return status == GW_ERR_NOT_FOUND ? GW_OK : status;
    gw_scan scan = {.topic = shelf->topic,
                    .timeout_ms = log->timeout_ms,
                    .visit = keep_records,
                    .ctx = &(reading){shelf, prefix, found}};
    /* A lock keeps a local shelf to one writer at a time, so only its last record counts. */
    const int64_t end = ends.of[0].offset;
    gw_scan_include(&scan, 0, log->is_remote || !end ? 0 : end - 1, end);
    return gw_scan_run(&scan, log, err);
}

void gw_checkpoints_free(gw_checkpoints *found)
{
    for (size_t i = 0; i < found->count; i++)
        gw_buffer_free(&found->items[i].record);
    free(found->items);
    gw_text_set_free(&found->keys);
    *found = (gw_checkpoints){0};
}

static bool is_later(const gw_checkpoint *a, const gw_checkpoint *b)
{
    if (a->epoch != b->epoch) return a->epoch > b->epoch;
    return a->serial != b->serial ? a->serial > b->serial : a->revision > b->revision;
}

const gw_checkpoint *gw_checkpoints_best_where(const gw_checkpoints *found, const char *job,
                                               uint64_t partition, gw_checkpoint_test *test,
                                               const void *ctx)
{
    const gw_checkpoint *best = NULL;
    for (size_t i = 0; i < found->count; i++) {
        const gw_checkpoint *each = &found->items[i];
        if (partition - each->first < each->count && strcmp(each->job.text, job) == 0 &&
            (!best || is_later(each, best)) && (!test || test(each, partition, ctx)))
            best = each;
    }
    return best;
}

gw_status gw_checkpoint_store(gw_checkpoint *checkpoint, gw_shelf *shelf, gw_bytes state,
                              gw_error *err)
{
    gw_status status = gw_shelf_prepare(shelf, err);
    if (status == GW_OK)
        status = gw_shelf_put(shelf, checkpoint->job.text, state, checkpoint->label,
                              &checkpoint->state, err);
    if (status == GW_OK) status = gw_checkpoint_write(checkpoint, shelf->producer, err);
    return status == GW_OK ? shelf->producer->flush(shelf->producer, NULL, err) : status;
}

gw_status gw_checkpoint_remove(const gw_checkpoint *checkpoint, gw_error *err)
{
    gw_checkpoint old = *checkpoint;
    gw_shelf *shelf = old.shelf;
    if (!shelf->log->is_remote) {
        shelf->log->delete_topic(shelf->log, shelf->topic, NULL);
        return gw_shelf_replace(shelf, old.job.text, NULL, &(gw_pieces){0}, err);
    }
    gw_status status = GW_OK;
    /* A crash may have left the states on either side of it, which may be larger. */
    for (uint64_t id = old.state.id - 1; status == GW_OK && id != old.state.id + 2; id++)
        status = gw_shelf_replace(shelf, old.job.text,
                                  &(gw_pieces){id, .count = 2 * old.state.count}, NULL, err);
    old.count = 0;
    return status == GW_OK ? gw_checkpoint_store(&old, shelf, (gw_bytes){0}, err) : status;
}

void gw_checkpoints_drop(gw_store *store, const char *topic)
{
    const gw_job_name prefix = gw_job_name_of(topic, NULL);
    gw_remove_tree(gw_shelf_file(store->log->directory.text, prefix.text).text);
    if (!store->log->is_remote) return;
    GW_SCOPED(gw_shelf_close) gw_shelf shelf = gw_shelf_of_store(store);
    GW_SCOPED(gw_checkpoints_free) gw_checkpoints found = {0};
    gw_error cause;
    gw_status status = gw_checkpoints_read(&shelf, prefix.text, &found, &cause);
    for (size_t i = 0; status == GW_OK && i < found.count; i++)
        if (found.items[i].record.size) status = gw_checkpoint_remove(&found.items[i], &cause);
    if (status != GW_OK)
        gw_notify(&store->notifier, "the places of the type's jobs may stay: %s", cause.message);
}

gw_status gw_checkpoint_read_state(const gw_checkpoint *checkpoint, gw_buffer *state,
                                   gw_unread *partitions, gw_error *err)
{
    *partitions = (gw_unread){0};
    gw_buffer_clear(state);
    if (!checkpoint->state.count) return GW_OK;
    gw_shelf *shelf = checkpoint->shelf;
    const char *job = checkpoint->job.text;
    for (int earlier = 0; earlier <= !shelf->log->is_remote; earlier++) {
        const gw_status status = gw_shelf_get(shelf, job, &checkpoint->state, earlier, state, err);
        if (status != GW_OK) return status;
        *partitions = gw_unseal(gw_buffer_bytes(state));
        if (gw_take_varint(partitions) != checkpoint->state.id || partitions->failed) continue;
        /* A crash may have come before the file took its place. */
        return earlier ? GW_OK
                       : gw_shelf_replace(shelf, job, &(gw_pieces){0}, &checkpoint->state, err);
    }
    return gw_fail(err, GW_ERR_CORRUPT, "the saved state in %s is damaged or gone", shelf->topic);
}
