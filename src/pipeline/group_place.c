/* A checkpoint is reported to the consumer group, for Kafka's tools, with a note of its home. An
 * offset without that note was set by someone else, and counts in place of the checkpoint.
 *
 * Members whose checkpoints are on their own machines know of each other only by the group. So one
 * that has state also stores its checkpoint on the source's cluster. Earlier releases kept each
 * partition's bare state in that topic, and named it in the note. */
#include "base/hash.h"
#include "feature/value_bytes.h"
#include "pipeline/owner.h"

#include <inttypes.h>
#include <stdlib.h>

#define HOME_FORMAT "=%08" PRIx32
#define COPY_HOME "=00000000"
#define STATE_MARK "+"
#define OLD_MARK "geowake1 "

/* Where an earlier release put the state. */
static gw_pieces parse_old_note(const char *note, uint64_t *hash)
{
    if (strncmp(note, OLD_MARK, strlen(OLD_MARK)) != 0) return (gw_pieces){0};
    char *rest = NULL;
    gw_pieces pieces = {.id = strtoull(note + strlen(OLD_MARK), &rest, 16)};
    *hash = strtoull(rest, &rest, 16);
    pieces.count = strtoull(rest, &rest, 16);
    pieces.from = strtoull(rest, &rest, 16);
    return pieces.count <= UINT16_MAX && pieces.from <= INT64_MAX ? pieces : (gw_pieces){0};
}

bool gw_group_place_follows(const gw_checkpoint *checkpoint, uint64_t partition, const void *ctx)
{
    const gw_owner *owner = ctx;
    const gw_group_partition *known = &owner->membership->news->partitions[partition];
    char home[sizeof COPY_HOME];
    snprintf(home, sizeof home, HOME_FORMAT, (uint32_t)checkpoint->home);
    return known->offset < 0 || strstr(known->note, home);
}

gw_status gw_group_place_take(gw_owner *owner, int partition, gw_error *err)
{
    const char *note = owner->membership->news->partitions[partition].note;
    if (note[0] == '=' && strstr(note, STATE_MARK))
        return gw_fail(err, GW_ERR_CORRUPT,
                       "the offset of partition %d was saved with a state that is gone, or out of "
                       "this process's reach",
                       partition);
    uint64_t hash = 0;
    const gw_pieces pieces = parse_old_note(note, &hash);
    gw_buffer *state = &owner->part;
    gw_buffer_clear(state);
    if (pieces.count) {
        const gw_status status = gw_shelf_get(&owner->copies, "", &pieces, false, state, err);
        if (status != GW_OK) return status;
        if (gw_hash(state->data, state->size, 0) != hash)
            return gw_fail(err, GW_ERR_CORRUPT, "the topic %s no longer holds the saved state",
                           owner->copies.topic);
    }
    return gw_pipeline_assign(owner->pipeline, partition, (gw_bytes){0}, gw_buffer_bytes(state),
                              err);
}

gw_status gw_group_place_check_right(gw_owner *owner, gw_status status, gw_error *err)
{
    if (status == GW_OK || !gw_cluster_has_denied(err)) return status;
    gw_pipeline_log(owner->pipeline, "%s; so the group's offsets wait while there is state",
                    err->message);
    owner->lacks_copies = true;
    return GW_OK;
}

static gw_status store_copy(gw_owner *owner, gw_error *err)
{
    gw_checkpoint copy = owner->last;
    copy.writer = ~copy.writer;
    copy.home = 0;
    const gw_bytes state = copy.state.count ? gw_buffer_bytes(&owner->state) : (gw_bytes){0};
    gw_status status = gw_checkpoint_store(&copy, &owner->copies, state, err);
    if (status == GW_OK)
        status = gw_shelf_replace(&owner->copies, copy.job.text, &owner->copied, NULL, err);
    if (status == GW_OK) owner->copied = copy.state;
    return gw_group_place_check_right(owner, status, err);
}

gw_status gw_group_place_commit(gw_owner *owner, bool *accepted, gw_error *err)
{
    const gw_checkpoint *last = &owner->last;
    owner->makes_copies |= last->state.count > 0;
    const bool copies = owner->makes_copies && owner->shelf == &owner->local;
    gw_status status = copies && !owner->lacks_copies ? store_copy(owner, err) : GW_OK;
    /* An offset without its state would make another machine lose records. */
    if (status != GW_OK || (owner->lacks_copies && last->state.count)) return status;
    gw_pieces replaced[GW_MAX_PARTITIONS];
    gw_unread in = gw_unread_of(gw_buffer_bytes(&owner->state));
    gw_take_varint(&in);
    for (uint64_t i = 0; i < last->count; i++) {
        gw_group_partition *partition = &owner->membership->news->partitions[last->first + i];
        partition->offset = (int64_t)gw_take_varint(&in);
        replaced[i] = parse_old_note(partition->note, &(uint64_t){0});
        snprintf(partition->note, sizeof partition->note, HOME_FORMAT "%s%s", (uint32_t)last->home,
                 copies && !owner->lacks_copies ? COPY_HOME : "",
                 gw_take_sized(&in).size ? STATE_MARK : "");
    }
    status = gw_group_commit(owner->membership->group, accepted, err);
    for (uint64_t i = 0; status == GW_OK && *accepted && i < last->count; i++)
        if (replaced[i].count)
            status = gw_shelf_replace(&owner->copies, "", &replaced[i], NULL, err);
    return status;
}
