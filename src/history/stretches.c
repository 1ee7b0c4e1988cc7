#include "history/stretches.h"

#include "history/branches.h"
#include "history/pruning.h"
#include "history/scan.h"
#include "history/tombstones.h"
#include "segments/reader.h"

#include <inttypes.h>
#include <stdlib.h>

/* A history's last record before an offset, and its first from there on. */
typedef struct {
    gw_place before, after;
} neighbours;

enum { OWN, DONOR, SIDES };

/* An offset at which the two histories may be joined. Those of a partition are its start, the first
 * offset after each of its gaps, and its end. */
typedef struct {
    int64_t offset;
    int64_t gap_start_ms;
    neighbours of[SIDES];
} seam;

typedef struct {
    gw_db *db[SIDES];
    gw_decoder *decoder;
    gw_stretches *found;
    seam *seams;
    size_t count, capacity;
    size_t starts[GW_MAX_PARTITIONS + 1];
    int side; /* That is being surveyed. */
} survey;

static gw_status add_seam(survey *job, int64_t offset, int64_t gap_start_ms, gw_error *err)
{
    const neighbours none = {{-1, INT64_MIN, 0}, {INT64_MAX, INT64_MAX, 0}};
    if (!GW_RESERVE(job->seams, job->capacity, job->count + 1)) return gw_fail_memory(err);
    job->seams[job->count++] = (seam){offset, gap_start_ms, {none, none}};
    return GW_OK;
}

static gw_status list_seams(survey *job, int partition, gw_error *err)
{
    gw_status status = add_seam(job, 0, 0, err);
    gw_rows *rows = gw_db_query(
        job->db[OWN], GW_SELECT_TOMBSTONES " WHERE kind = ?2 AND partition = ?1 ORDER BY offset",
        partition, GW_UPDATE_LOST);
    for (gw_update gap; status == GW_OK && gw_tombstone_next(rows, job->decoder, &gap);)
        status = add_seam(job, gap.place.offset + 1, gap.hole_start_ms, err);
    return status == GW_OK ? add_seam(job, job->found->own_ends.of[partition].offset, 0, err)
                           : status;
}

static bool note_record(const gw_version_key *record, void *ctx)
{
    const survey *job = ctx;
    const gw_place place = record->place;
    for (size_t i = job->starts[place.partition]; i < job->starts[place.partition + 1]; i++) {
        neighbours *known = &job->seams[i].of[job->side];
        if (place.offset < job->seams[i].offset) {
            if (place.offset > known->before.offset) known->before = place;
        } else if (place.offset < known->after.offset) {
            known->after = place;
        }
    }
    return true;
}

static gw_status find_neighbours(survey *job, gw_error *err)
{
    gw_db *db = job->db[job->side];
    gw_rows *tombstones =
        gw_db_query(db, "SELECT offset, time, partition FROM marks WHERE kind NOT IN (?1, ?2)",
                    GW_UPDATE_LOST, GW_UPDATE_COMPACTED);
    while (gw_rows_next(tombstones))
        note_record(&(gw_version_key){.place = gw_tombstone_place(tombstones)}, job);
    GW_SCOPED(gw_slabs_free) gw_slabs slabs = {0};
    gw_slabs_read_all(&slabs, db);
    const gw_status status = gw_reach_revision(db, job->decoder, err);
    return status == GW_OK ? gw_slabs_survey(&slabs, db, job->decoder, note_record, job, err)
                           : status;
}

static bool could_share_a_log(const gw_place *a, const gw_place *b)
{
    return (a->offset > b->offset || a->log_time_ms <= b->log_time_ms) &&
           (a->offset < b->offset || a->log_time_ms >= b->log_time_ms);
}

/* Records that took the offsets of lost ones have later log times than those. */
static bool is_smooth(const seam *at)
{
    const neighbours *own = &at->of[OWN], *donor = &at->of[DONOR];
    return (own->before.offset < 0 || donor->before.offset < 0 ||
            could_share_a_log(&own->before, &donor->before)) &&
           (own->after.offset == INT64_MAX || donor->after.offset == INT64_MAX ||
            could_share_a_log(&own->after, &donor->after)) &&
           could_share_a_log(&own->before, &donor->after) &&
           could_share_a_log(&donor->before, &own->after);
}

/* The offset of the first tombstone of that kind from `offset` on, or INT64_MAX. */
static int64_t next_tombstone(gw_db *db, gw_update_kind kind, int partition, int64_t offset)
{
    return gw_db_run(db,
                     "SELECT ifnull(min(offset), ?4) FROM marks INDEXED BY marks_by_time"
                     " WHERE kind = ?1 AND partition = ?2 AND offset >= ?3",
                     kind, partition, offset, INT64_MAX);
}

/* If the donor lacks the end of the gap too, it can only make the gap shorter. */
static gw_stretch stretch_in_gap(const survey *job, int partition, const seam *gap)
{
    const neighbours *own = &gap->of[OWN], *donor = &gap->of[DONOR];
    const int64_t last = gap->offset - 1;
    const int64_t earlier_tombstone =
        gw_db_run(job->db[OWN],
                  "SELECT ifnull(max(offset), -1) FROM marks WHERE partition = ?1 AND offset < ?2",
                  partition, last);
    const int64_t from =
        1 + (earlier_tombstone > own->before.offset ? earlier_tombstone : own->before.offset);
    const int64_t donors_gap = next_tombstone(job->db[DONOR], GW_UPDATE_LOST, partition, last);
    const bool closes = job->found->donor_ends.of[partition].offset > last &&
                        (donors_gap == INT64_MAX || donor->before.offset == last ||
                         donor->after.offset < donors_gap);
    const bool shortens = donor->before.log_time_ms > gap->gap_start_ms;
    const int64_t to = closes ? last + 1 : shortens ? last : from;
    return (gw_stretch){partition, from, to, gap->gap_start_ms, donor->before.log_time_ms, false};
}

static gw_status refuse(int partition, const char *reason, gw_error *err)
{
    return gw_fail(err, GW_ERR_INVALID, "partition %d cannot be joined with what is held of it: %s",
                   partition, reason);
}

#define FORKED "Kafka has lost records of it, and the two did not read the same ones"

/* Pruning drops deletes along with the changes that they remove, so they would be missing for the
 * other history's changes. All that is pruned on either side is therefore taken from the donor. */
static gw_status take_from_start(const survey *job, int partition, gw_error *err)
{
    gw_stretches *found = job->found;
    gw_stretch whole = found->all[found->count - 1];
    const int64_t pruned = gw_pruned_end(job->db[OWN], partition);
    if (pruned > found->donor_ends.of[partition].offset)
        return refuse(partition, "the copy ends before what has been pruned here", err);
    if (pruned > whole.to) whole.to = pruned;
    const int64_t first_held = job->seams[job->starts[partition]].of[OWN].after.offset;
    if (next_tombstone(job->db[DONOR], GW_UPDATE_LOST, partition, first_held) < whole.to)
        return refuse(partition, "one of the two is pruned, and the copy has a gap", err);
    found->count = found->starts[partition];
    found->all[found->count++] =
        (gw_stretch){partition, 0, whole.to, INT64_MIN, whole.until_ms, true};
    return GW_OK;
}

static gw_status check_lineage(const survey *job, int partition, gw_error *err)
{
    const gw_stretches *found = job->found;
    const int64_t held = found->own_ends.of[partition].offset, to = found->all[found->count - 1].to;
    const int64_t shared = held < to ? held : to;
    if (held > 0 && next_tombstone(job->db[DONOR], GW_UPDATE_COMPACTED, partition, 0) != INT64_MAX)
        return refuse(partition, "it had been compacted when the copy's machine read it", err);
    return gw_branches_hash(job->db[OWN], partition, shared) ==
                   gw_branches_hash(job->db[DONOR], partition, shared)
               ? GW_OK
               : refuse(partition, FORKED, err);
}

static gw_status add_stretches(const survey *job, int partition, gw_error *err)
{
    gw_stretches *found = job->found;
    const gw_position *donor_end = &found->donor_ends.of[partition];
    bool meets_pruning = false;
    for (size_t i = job->starts[partition] + 1; i < job->starts[partition + 1]; i++) {
        const seam *at = &job->seams[i];
        const bool is_gap = i + 1 < job->starts[partition + 1];
        const gw_stretch stretch = is_gap ? stretch_in_gap(job, partition, at)
                                          : (gw_stretch){partition,
                                                         at->offset,
                                                         donor_end->offset,
                                                         at->of[OWN].before.log_time_ms,
                                                         donor_end->log_time_ms,
                                                         false};
        if (stretch.from >= stretch.to) continue;
        if (!is_smooth(at)) return refuse(partition, FORKED, err);
        if (!GW_RESERVE(found->all, found->capacity, found->count + 1)) return gw_fail_memory(err);
        found->all[found->count++] = stretch;
        meets_pruning |=
            (stretch.from > 0 && gw_pruned_end(job->db[DONOR], partition) > stretch.from) ||
            (is_gap && gw_pruned_end(job->db[OWN], partition) > 0);
    }
    if (found->count == found->starts[partition]) return GW_OK;
    const gw_status status = meets_pruning ? take_from_start(job, partition, err) : GW_OK;
    return status == GW_OK ? check_lineage(job, partition, err) : status;
}

gw_status gw_stretches_find(gw_stretches *found, gw_db *own, gw_db *donor, gw_decoder *decoder,
                            const gw_subset *partitions, gw_error *err)
{
    survey job = {{own, donor}, decoder, .found = found};
    gw_status status = gw_segments_span(own, &found->own_ends, NULL, err);
    if (status == GW_OK) status = gw_segments_span(donor, NULL, &found->donor_ends, err);
    for (int i = 0; status == GW_OK && i < GW_MAX_PARTITIONS; i++) {
        if (gw_subset_has(partitions, i) && found->donor_ends.of[i].offset > 0)
            status = list_seams(&job, i, err);
        job.starts[i + 1] = job.count;
    }
    for (job.side = OWN; status == GW_OK && job.side < SIDES; job.side++)
        status = find_neighbours(&job, err);
    for (int i = 0; status == GW_OK && i < GW_MAX_PARTITIONS; i++) {
        status = add_stretches(&job, i, err);
        found->starts[i + 1] = found->count;
    }
    free(job.seams);
    return status;
}

bool gw_stretches_have(const gw_stretches *stretches, const gw_place *place)
{
    const size_t *starts = &stretches->starts[place->partition];
    for (size_t i = starts[0]; i < starts[1]; i++)
        if (place->offset >= stretches->all[i].from && place->offset < stretches->all[i].to)
            return true;
    return false;
}
