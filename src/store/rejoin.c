#include "store/rejoin.h"

#include "base/clock.h"
#include "history/branches.h"
#include "log/scan.h"
#include "segments/appender.h"
#include "segments/reader.h"
#include "store/fork.h"

#include <inttypes.h>

/* For so long after a loss was found, every process that uses the history gives its notice. */
enum { NEWS_MS = 24 * 3600 * 1000 };

/* How a reader goes on. */
typedef struct {
    gw_type *type;
    bool is_history;
    gw_positions read, resume;
    gw_changed lost; /* The partitions with a loss that the history does not know of. */
} course;

static void follow_branches(gw_type *type, gw_positions *positions, int count)
{
    GW_LOCK_SCOPE(&type->mutex);
    for (int i = 0; i < count; i++) {
        const int branch = gw_branch_of(positions->of[i].offset);
        if (branch > type->branches[i]) {
            type->branches[i] = (uint16_t)branch;
            type->branchings++;
        }
        positions->of[i].offset = gw_offset_on(type->branches[i], positions->of[i].offset);
        if (positions->of[i].offset > 0 && i >= positions->count) positions->count = i + 1;
    }
}

bool gw_type_has_branched(gw_type *type, const gw_positions *positions)
{
    gw_positions followed = *positions;
    follow_branches(type, &followed, GW_MAX_PARTITIONS);
    return !gw_positions_reached(positions, &followed);
}

gw_status gw_type_branch(gw_type *type, int partition, int64_t *offset, gw_error *err)
{
    if (gw_branch_of(*offset) >= GW_LAST_BRANCH)
        return gw_fail(err, GW_ERR_GONE,
                       "partition %d of %s has lost records or deletes %d times, which is the "
                       "limit: go on with a new data directory",
                       partition, gw_type_schema(type)->name, GW_LAST_BRANCH);
    gw_positions branched = {.count = partition + 1};
    branched.of[partition].offset = gw_offset_on(gw_branch_of(*offset) + 1, *offset);
    follow_branches(type, &branched, branched.count);
    *offset = branched.of[partition].offset;
    return GW_OK;
}

static void tell(gw_type *type, const gw_loss *loss, int branch)
{
    pthread_mutex_lock(&type->mutex);
    const bool is_news = branch > type->told_branches[loss->partition];
    if (is_news) type->told_branches[loss->partition] = (uint16_t)branch;
    pthread_mutex_unlock(&type->mutex);
    if (is_news)
        gw_notify(&type->store->notifier,
                  "%s: Kafka has lost offsets %" PRId64 " to %" PRId64
                  " of partition %d after they were read; what was read is kept, and what took "
                  "its place is read too, but a new reader lacks the lost records",
                  gw_type_schema(type)->name, loss->first_offset, loss->last_offset,
                  loss->partition);
}

static gw_loss loss_of(const course *way, int partition)
{
    return (gw_loss){partition, gw_kafka_offset(way->resume.of[partition].offset),
                     gw_kafka_offset(way->read.of[partition].offset) - 1, gw_now_ms()};
}

/* Where the losses begin that were found since a reader was at `read`; INT64_MAX if none was. */
static int64_t known_fork(gw_type *type, int partition, const gw_position *read)
{
    int64_t fork = INT64_MAX;
    gw_db *db = NULL;
    const gw_status status = gw_history_begin(&type->history, &db, NULL);
    gw_rows *rows = status == GW_OK ? gw_losses_query(db) : NULL;
    gw_loss loss;
    for (int branch; gw_loss_next(rows, &loss, &branch);)
        if (loss.partition == partition && branch > gw_branch_of(read->offset) &&
            loss.found_ms >= read->log_time_ms - GW_CLOCK_TOLERANCE_MS && loss.first_offset < fork)
            fork = loss.first_offset;
    gw_history_end(&type->history, db, status, NULL);
    return fork;
}

/* Leaves the reader on its branch. If nothing shows where the loss begins, it reads all again. */
static gw_status go_back(course *way, int partition, int64_t end, gw_error *err)
{
    gw_position read = way->read.of[partition];
    const int64_t known = way->is_history ? INT64_MAX : known_fork(way->type, partition, &read);
    const int branch = gw_branch_of(read.offset);
    read.offset = gw_kafka_offset(read.offset);
    int64_t fork = 0;
    const gw_status status =
        gw_fork_find(way->type, partition, &read, way->is_history, end, &fork, err);
    if (known < fork) fork = known;
    if (fork == read.offset) fork = 0;
    way->lost.any |= way->lost.of[partition] = fork != known;
    way->resume.of[partition].offset = gw_offset_on(branch, fork);
    way->resume.of[partition].print = 0;
    return status;
}

static gw_status check_same_topic(const course *way, gw_error *err)
{
    int partition = 0;
    for (int i = way->read.count; i-- > 0;) {
        if (gw_kafka_offset(way->resume.of[i].offset) > 0) return GW_OK;
        if (gw_kafka_offset(way->read.of[i].offset) > 0) partition = i;
    }
    return gw_fail(err, GW_ERR_GONE,
                   "the topic %s was deleted and made again, or has lost all its records: "
                   "partition %d no longer holds what was read up to offset %" PRId64
                   " (to keep the past, `geowake restore` this machine's history before you drop "
                   "the type)",
                   gw_type_schema(way->type)->topic, partition,
                   gw_kafka_offset(way->read.of[partition].offset));
}

static gw_status go_around(course *way, const gw_changed *changed, const gw_positions *ends,
                           gw_error *err)
{
    gw_status status = GW_OK;
    for (int i = 0; status == GW_OK && i < way->read.count; i++)
        if (changed->of[i]) status = go_back(way, i, ends->of[i].offset, err);
    if (status == GW_OK) status = check_same_topic(way, err);
    for (int i = 0; status == GW_OK && i < way->read.count; i++) {
        if (!changed->of[i]) continue;
        status = gw_type_branch(way->type, i, &way->resume.of[i].offset, err);
        const gw_loss loss = loss_of(way, i);
        if (status == GW_OK) tell(way->type, &loss, gw_branch_of(way->resume.of[i].offset));
    }
    return status;
}

static gw_status plot(course *way, bool rereads, int64_t timeout_ms, gw_positions *ends,
                      gw_error *err)
{
    gw_type *type = way->type;
    gw_log *log = type->store->log;
    way->resume = way->read;
    way->lost = (gw_changed){0};
    gw_status status = gw_type_ends(type, timeout_ms, ends, err);
    if (status != GW_OK || !log->is_remote) return status;
    const gw_positions read = gw_positions_in_kafka(&way->read);
    const gw_positions topic_ends = gw_positions_in_kafka(ends);
    gw_changed changed = {0};
    if (read.count > 0)
        status = log->check_positions(log, gw_type_schema(type)->topic, &read, &topic_ends, rereads,
                                      &changed, err);
    /* The history can tell best where a loss begins. This reader does without if it must. */
    if (status == GW_OK && changed.any && !way->is_history)
        gw_history_rejoin(type, true, timeout_ms, &(gw_positions){0}, &(gw_positions){0}, NULL);
    if (status == GW_OK && changed.any) status = go_around(way, &changed, &topic_ends, err);
    if (status != GW_OK) return status;
    follow_branches(type, &way->resume, GW_MAX_PARTITIONS);
    gw_positions_align(ends, &way->resume);
    return GW_OK;
}

/* Does nothing to a history that has moved since its course was plotted. */
static gw_status move_history(const course *way, gw_db *db, gw_error *err)
{
    gw_positions held;
    gw_status status = gw_segments_span(db, NULL, &held, err);
    for (int i = 0; status == GW_OK && i < way->resume.count; i++) {
        const gw_position *read = &way->read.of[i], *resume = &way->resume.of[i];
        if (resume->offset == read->offset || held.of[i].offset != read->offset) continue;
        const gw_record note = {.kind = GW_RECORD_SKIP,
                                .place = {resume->offset - 1, read->log_time_ms, i}};
        status = gw_branch_begin(db, read->offset, &note, 1, err);
        gw_segments_set_print(db, i, resume->print);
    }
    return status;
}

static gw_status record(const course *way, gw_error *err)
{
    gw_db *db = NULL;
    gw_status status = gw_history_connect(&way->type->history, &db, err);
    if (status != GW_OK) return status;
    gw_db_begin_write(db);
    for (int i = 0; i < way->read.count; i++) {
        const gw_loss loss = loss_of(way, i);
        if (way->lost.of[i]) gw_loss_insert(db, &loss, gw_branch_of(way->resume.of[i].offset));
    }
    if (way->is_history) status = move_history(way, db, err);
    return gw_history_end(&way->type->history, db, status, err);
}

gw_status gw_type_rejoin(gw_type *type, gw_positions *positions, bool rereads, int64_t timeout_ms,
                         gw_positions *ends, gw_error *err)
{
    course way = {.type = type, .read = *positions};
    const gw_status status = plot(&way, rereads, timeout_ms, ends, err);
    if (status == GW_OK) *positions = way.resume;
    if (status == GW_OK && way.lost.any) record(&way, NULL);
    return status;
}

/* Also gives the notices of what other processes have found lately. */
static gw_status read_history(gw_type *type, gw_positions *held, gw_error *err)
{
    gw_db *db = NULL;
    gw_status status = gw_history_begin(&type->history, &db, err);
    if (status == GW_OK) status = gw_segments_span(db, NULL, held, err);
    gw_rows *rows = status == GW_OK ? gw_losses_query(db) : NULL;
    gw_loss loss;
    for (int branch; gw_loss_next(rows, &loss, &branch);)
        if (loss.found_ms > gw_now_ms() - NEWS_MS) tell(type, &loss, branch);
    return gw_history_end(&type->history, db, status, err);
}

gw_status gw_history_rejoin(gw_type *type, bool rereads, int64_t timeout_ms, gw_positions *held,
                            gw_positions *ends, gw_error *err)
{
    course way = {.type = type, .is_history = true};
    for (;;) {
        gw_status status = read_history(type, &way.read, err);
        *held = way.read;
        if (status == GW_OK) status = plot(&way, rereads, timeout_ms, ends, err);
        if (status != GW_OK || gw_positions_reached(&way.read, &way.resume)) return status;
        status = record(&way, err);
        if (status != GW_OK) return status;
    }
}

static gw_status note_last(const gw_record *records, size_t count, void *ctx, gw_error *err)
{
    (void)err;
    gw_positions *positions = ctx;
    for (const gw_record *record = records; record < records + count; record++) {
        gw_position *position = &positions->of[record->place.partition];
        if (record->kind == GW_RECORD_DATA &&
            record->place.offset < gw_kafka_offset(position->offset))
            *position = (gw_position){position->offset, record->place.log_time_ms, record->stamp_ms,
                                      gw_print_of(record)};
    }
    return GW_OK;
}

gw_status gw_type_anchor(gw_type *type, gw_positions *positions, gw_error *err)
{
    enum { REACH = 16 }; /* Past the markers of transactions. */
    gw_log *log = type->store->log;
    gw_scan scan = {.topic = gw_type_schema(type)->topic,
                    .timeout_ms = log->timeout_ms,
                    .visit = note_last,
                    .ctx = positions};
    for (int i = 0; log->is_remote && i < positions->count; i++) {
        const int64_t end = gw_kafka_offset(positions->of[i].offset);
        if (end > 0) gw_scan_include(&scan, i, end > REACH ? end - REACH : 0, end);
    }
    return gw_scan_run(&scan, log, err);
}

gw_status gw_type_each_loss(gw_type *type, gw_loss_fn visit, void *ctx, gw_error *err)
{
    if (!visit) return gw_fail(err, GW_ERR_INVALID, "losses: visit is NULL");
    gw_status status = gw_type_check(type, err);
    if (status != GW_OK) return status;
    type = type->source;
    gw_error failure;
    if (type->store->log->is_remote &&
        gw_history_rejoin(type, true, GW_BACKGROUND_TIMEOUT_MS, &(gw_positions){0},
                          &(gw_positions){0}, &failure) == GW_ERR_GONE)
        gw_notify(&type->store->notifier, "%s", failure.message);
    gw_db *db = NULL;
    status = gw_history_begin(&type->history, &db, err);
    gw_rows *rows = status == GW_OK ? gw_losses_query(db) : NULL;
    gw_loss loss;
    for (int branch; gw_loss_next(rows, &loss, &branch);)
        visit(&loss, ctx);
    return gw_history_end(&type->history, db, status, err);
}
