#include "pipeline/state_topic.h"

#include "base/clock.h"
#include "base/hash.h"
#include "base/text.h"
#include "wire/update.h"

#include <inttypes.h>
#include <stdlib.h>

#define NOTE_START "geowake1"

enum { LARGEST_PIECE = 512 << 10, KEY_SIZE = 40, POLL_MS = 100 };

/* What a note says. */
typedef struct {
    uint64_t id, hash, pieces;
    uint64_t from; /* No piece lies before this offset. */
} saved_state;

static bool parse_note(const char *note, saved_state *saved)
{
    if (strncmp(note, NOTE_START " ", sizeof NOTE_START) != 0) return false;
    char *rest = NULL;
    saved->id = strtoull(note + sizeof NOTE_START, &rest, 16);
    saved->hash = strtoull(rest, &rest, 16);
    saved->pieces = strtoull(rest, &rest, 16);
    saved->from = strtoull(rest, &rest, 16);
    return saved->pieces <= UINT16_MAX && saved->from <= INT64_MAX;
}

static gw_bytes key_of(const saved_state *saved, uint64_t piece, char key[KEY_SIZE])
{
    const int size = snprintf(key, KEY_SIZE, "%016" PRIx64 "/%" PRIu64, saved->id, piece);
    return (gw_bytes){(const uint8_t *)key, (size_t)size};
}

/* With NULL data, it writes tombstones. */
static gw_status write_pieces(gw_state_topic *states, const saved_state *saved, gw_bytes state,
                              const char *label, gw_error *err)
{
    gw_status status = GW_OK;
    for (size_t i = 0; status == GW_OK && i < saved->pieces; i++) {
        char key[KEY_SIZE];
        gw_record record = {.key = key_of(saved, i, key), .label = label};
        const size_t start = i * states->piece_size, left = state.size - start;
        if (state.data)
            record.value = (gw_bytes){state.data + start,
                                      left < states->piece_size ? left : states->piece_size};
        status = states->producer->produce(states->producer, &record, INT64_MAX, err);
    }
    return status;
}

static gw_status find_end(gw_state_topic *states, int64_t *end, gw_error *err)
{
    gw_log *cluster = states->cluster;
    gw_positions ends;
    const gw_status status = cluster->ends(cluster, states->name, cluster->timeout_ms, &ends, err);
    if (status == GW_OK) *end = ends.of[0].offset;
    return status;
}

gw_status gw_state_topic_write(gw_state_topic *states, gw_bytes state, const char *label,
                               char note[GW_GROUP_NOTE_SIZE], gw_error *err)
{
    const uint64_t hash = gw_hash(state.data, state.size, 0);
    saved_state saved;
    if (parse_note(note, &saved) && saved.hash == hash) return GW_OK;
    const gw_status status = states->end < 0 ? find_end(states, &states->end, err) : GW_OK;
    if (status != GW_OK) return status;
    saved =
        (saved_state){gw_random(), hash, (state.size + states->piece_size - 1) / states->piece_size,
                      (uint64_t)states->end};
    if (saved.pieces > UINT16_MAX)
        return gw_fail(err, GW_ERR_IO,
                       "a state of %zu bytes is too large for the max.message.bytes of %s",
                       state.size, states->name);
    snprintf(note, GW_GROUP_NOTE_SIZE, NOTE_START " %" PRIx64 " %" PRIx64 " %" PRIx64 " %" PRIx64,
             saved.id, saved.hash, saved.pieces, saved.from);
    return write_pieces(states, &saved, state, label, err);
}

gw_status gw_state_topic_flush(gw_state_topic *states, gw_error *err)
{
    states->end = -1;
    return states->producer->flush(states->producer, NULL, err);
}

gw_status gw_state_topic_forget(gw_state_topic *states, const char *note, gw_error *err)
{
    saved_state saved;
    return parse_note(note, &saved) ? write_pieces(states, &saved, (gw_bytes){0}, NULL, err)
                                    : GW_OK;
}

static gw_status gather(gw_state_topic *states, gw_consumer *consumer, const saved_state *saved,
                        gw_buffer *state, gw_error *err)
{
    int64_t offset = (int64_t)saved->from, end = 0, deadline_ms = 0;
    gw_status status = find_end(states, &end, err);
    size_t count = 1;
    for (uint64_t piece = 0; status == GW_OK && piece < saved->pieces && offset < end;) {
        if (count) deadline_ms = gw_monotonic_ms() + states->cluster->timeout_ms;
        if (gw_ms_until(deadline_ms) == 0)
            return gw_fail(err, GW_ERR_UNAVAILABLE, "cannot read %s in time", states->name);
        const gw_record *records = NULL;
        status = consumer->poll(consumer, POLL_MS, &records, &count, err);
        for (size_t i = 0; status == GW_OK && i < count; i++) {
            char key[KEY_SIZE];
            offset = records[i].place.offset + 1;
            if (!gw_text_equals(gw_bytes_text(records[i].key),
                                gw_bytes_text(key_of(saved, piece, key))))
                continue;
            gw_buffer_add(state, records[i].value.data, records[i].value.size);
            piece++;
        }
    }
    return status == GW_OK ? gw_buffer_status(state, err) : status;
}

gw_status gw_state_topic_read(gw_state_topic *states, const char *note, gw_buffer *state,
                              gw_error *err)
{
    saved_state saved;
    if (!parse_note(note, &saved)) return GW_OK;
    const gw_positions from = {.count = 1, .of = {{.offset = (int64_t)saved.from}}};
    gw_consumer *consumer = NULL;
    gw_status status =
        states->cluster->open_consumer(states->cluster, states->name, &from, &consumer, err);
    if (status == GW_OK) status = gather(states, consumer, &saved, state, err);
    if (consumer) consumer->close(consumer);
    if (status != GW_OK || gw_hash(state->data, state->size, 0) == saved.hash) return status;
    return gw_fail(err, GW_ERR_CORRUPT,
                   "the topic %s no longer holds the saved state; to go on without it, reset the "
                   "group's offsets or name another group",
                   states->name);
}

gw_status gw_state_topic_open(gw_state_topic *states, gw_log *cluster,
                              const gw_group_options *group, const char *longest_label,
                              gw_error *err)
{
    char name[GW_STATE_NAME_SIZE];
    gw_state_name(group->group, group->topic, name);
    *states = (gw_state_topic){.cluster = cluster, .end = -1};
    snprintf(states->name, sizeof states->name, "geowake-state-%s", name);
    gw_status status = find_end(states, &(int64_t){0}, err);
    if (status == GW_ERR_NOT_FOUND)
        status = cluster->create_topic(
            cluster, states->name, &(gw_topic_options){.partitions = 1, .compacted = true}, err);
    if (status != GW_OK && status != GW_ERR_EXISTS) return status;
    const size_t room = gw_cluster_max_record_size(cluster, states->name);
    const size_t taken = KEY_SIZE + gw_label_header_size(longest_label);
    states->piece_size =
        room > taken && room - taken < LARGEST_PIECE ? room - taken : LARGEST_PIECE;
    return cluster->open_producer(cluster, states->name, &states->producer, err);
}

void gw_state_topic_close(gw_state_topic *states)
{
    if (states->producer) states->producer->close(states->producer);
}
