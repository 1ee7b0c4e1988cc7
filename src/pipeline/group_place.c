/* A checkpoint is reported to the consumer group, for Kafka's tools, with a note of its home. An
 * offset without that note was set by someone else, and counts in place of the checkpoint.
 *
 * Members whose checkpoints are on their own machines know of each other only by the group. So they
 * copy each partition's state to a topic of the source's cluster, and name it in the note. Earlier
 * releases kept it only there. */
#include "base/hash.h"
#include "feature/value_bytes.h"
#include "pipeline/owner.h"

#include <inttypes.h>
#include <stdlib.h>

#define COPY_MARK "geowake1 "
#define HOME_FORMAT "=%08" PRIx32

typedef struct {
    gw_pieces pieces;
    uint64_t hash;
} copy;

static copy parse_note(const char *note)
{
    if (strncmp(note, COPY_MARK, strlen(COPY_MARK)) != 0) return (copy){0};
    char *rest = NULL;
    copy named = {.pieces.id = strtoull(note + strlen(COPY_MARK), &rest, 16)};
    named.hash = strtoull(rest, &rest, 16);
    named.pieces.count = strtoull(rest, &rest, 16);
    named.pieces.from = strtoull(rest, &rest, 16);
    return named.pieces.count <= UINT16_MAX && named.pieces.from <= INT64_MAX ? named : (copy){0};
}

static void write_note(const copy *named, uint64_t home, char note[GW_GROUP_NOTE_SIZE])
{
    const gw_pieces *pieces = &named->pieces;
    int size = 0;
    if (pieces->count)
        size = snprintf(note, GW_GROUP_NOTE_SIZE,
                        COPY_MARK "%" PRIx64 " %" PRIx64 " %" PRIx32 " %" PRIx64 " ", pieces->id,
                        named->hash, (uint32_t)pieces->count, pieces->from);
    snprintf(note + size, (size_t)(GW_GROUP_NOTE_SIZE - size), HOME_FORMAT, (uint32_t)home);
}

static gw_shelf *copies_of(gw_owner *owner)
{
    char name[GW_STATE_NAME_SIZE];
    gw_state_name(owner->membership->options.group, owner->topic, name);
    snprintf(owner->copies.topic, sizeof owner->copies.topic, "geowake-state-%s", name);
    owner->copies.log = owner->membership->cluster;
    return &owner->copies;
}

bool gw_group_place_follows(const gw_owner *owner, int partition, const gw_checkpoint *checkpoint)
{
    const gw_group_partition *known = &owner->membership->news->partitions[partition];
    char home[GW_GROUP_NOTE_SIZE];
    write_note(&(copy){0}, checkpoint->home, home);
    return known->offset < 0 || strstr(known->note, home);
}

gw_status gw_group_place_take(gw_owner *owner, int partition, gw_error *err)
{
    const copy named = parse_note(owner->membership->news->partitions[partition].note);
    gw_buffer *state = &owner->part;
    gw_buffer_clear(state);
    if (named.pieces.count) {
        const gw_status status =
            gw_shelf_get(copies_of(owner), "", &named.pieces, false, state, err);
        if (status != GW_OK) return status;
        if (gw_hash(state->data, state->size, 0) != named.hash)
            return gw_fail(err, GW_ERR_CORRUPT, "the topic %s no longer holds the saved state",
                           owner->copies.topic);
    }
    return gw_pipeline_assign(owner->pipeline, partition, (gw_bytes){0}, gw_buffer_bytes(state),
                              err);
}

static gw_status write_copy(gw_owner *owner, gw_bytes state, copy *named, gw_error *err)
{
    const uint64_t hash = gw_hash(state.data, state.size, 0);
    if (named->pieces.count && named->hash == hash) return GW_OK;
    *named = (copy){.pieces.id = gw_random(), .hash = hash};
    if (!state.size) return GW_OK;
    gw_shelf *shelf = copies_of(owner);
    const gw_status status =
        gw_shelf_prepare(shelf, gw_pipeline_strictest_label(owner->pipeline), err);
    return status == GW_OK ? gw_shelf_put(shelf, "", state, owner->last.label, &named->pieces, err)
                           : status;
}

static gw_status write_notes(gw_owner *owner, gw_pieces *replaced, gw_error *err)
{
    const gw_checkpoint *last = &owner->last;
    const gw_group_news *news = owner->membership->news;
    gw_unread in = gw_unread_of(gw_buffer_bytes(&owner->state));
    gw_take_varint(&in);
    gw_status status = GW_OK;
    for (uint64_t i = 0; status == GW_OK && i < last->count; i++) {
        gw_group_partition *partition = &news->partitions[last->first + i];
        partition->offset = (int64_t)gw_take_varint(&in);
        const gw_bytes state = gw_take_sized(&in);
        const copy old = parse_note(partition->note);
        copy named = old;
        status =
            write_copy(owner, owner->shelf->log->is_remote ? (gw_bytes){0} : state, &named, err);
        if (named.pieces.id != old.pieces.id) replaced[i] = old.pieces;
        write_note(&named, last->home, partition->note);
    }
    return status;
}

gw_status gw_group_place_commit(gw_owner *owner, bool *accepted, gw_error *err)
{
    /* An offset without its state would make another machine lose records. */
    if (owner->lacks_copies && owner->last.state.count) return GW_OK;
    gw_pieces replaced[GW_MAX_PARTITIONS] = {0};
    gw_status status = write_notes(owner, replaced, err);
    if (status != GW_OK && gw_cluster_has_denied(err)) {
        gw_pipeline_log(owner->pipeline, "%s; so the group's offsets wait while there is state",
                        err->message);
        owner->lacks_copies = true;
        return GW_OK;
    }
    if (status == GW_OK) status = gw_group_commit(owner->membership->group, accepted, err);
    /* A refusal may answer the repeat of a commit that was taken, so both are then kept. */
    for (uint64_t i = 0; status == GW_OK && *accepted && i < owner->last.count; i++) {
        if (!replaced[i].count) continue;
        status = gw_shelf_prepare(copies_of(owner), NULL, err);
        if (status == GW_OK) status = gw_shelf_replace(&owner->copies, "", &replaced[i], NULL, err);
    }
    return status;
}
