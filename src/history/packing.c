#include "history/packing.h"

#include "base/parallel.h"
#include "base/sort.h"
#include "column/block_writer.h"
#include "geo/geometry.h"

#include <math.h>
#include <stdlib.h>

enum { LINES_PER_BUCKET = 256, BLOCKS_PER_THREAD = 8, BLOCKS_AT_ONCE = 4 };

/* What one thread has made. */
typedef struct {
    gw_buffer bytes;
    gw_slab totals;
} share;

typedef struct {
    const gw_entries *entries;
    const gw_schema *schema;
    gw_layout layout;
    size_t columns;
    _Atomic size_t next;
    share shares[GW_MOST_THREADS];
    gw_block_summary *summaries;
    size_t *places;  /* For each block: its share, its start there, and where each column ends. */
    uint64_t *lines; /* For each run: its id's hash, above its block. */
} packer;

static const gw_slab NO_VERSIONS = {
    .min_ms = INT64_MAX, .max_ms = INT64_MIN, .min_log_ms = INT64_MAX, .max_log_ms = INT64_MIN};

static void add_totals(gw_slab *slab, const gw_slab *more)
{
    if (more->min_ms < slab->min_ms) slab->min_ms = more->min_ms;
    if (more->max_ms > slab->max_ms) slab->max_ms = more->max_ms;
    if (more->min_log_ms < slab->min_log_ms) slab->min_log_ms = more->min_log_ms;
    if (more->max_log_ms > slab->max_log_ms) slab->max_log_ms = more->max_log_ms;
    slab->count += more->count;
    slab->size += more->size;
    slab->fingerprint = (int64_t)((uint64_t)slab->fingerprint + (uint64_t)more->fingerprint);
}

typedef struct {
    gw_slab totals;
    gw_box box;
    int64_t handover_ms;
    uint32_t flags;
} block_notes;

static bool add_run(const packer *job, const gw_planned_run *run, gw_block_writer *writer,
                    block_notes *notes)
{
    const gw_entry *entry = &job->entries->all[run->first], *const end = entry + run->count;
    const gw_text id = job->entries->ids[entry->id];
    const uint64_t id_hash = gw_fingerprint_seed(id);
    const int64_t handover_ms = run->hands_over ? end->time_ms : GW_NO_HANDOVER;
    if (handover_ms > notes->handover_ms) notes->handover_ms = handover_ms;
    gw_block_row *row = gw_block_add_run(writer, id, run->count, end[-1].time_ms, handover_ms);
    for (; row && entry < end; entry++, row++) {
        const bool is_corrected =
            (entry + 1 < end || run->hands_over) && gw_entry_corrects(entry + 1, entry);
        *row = (gw_block_row){entry->time_ms,
                              is_corrected ? entry[1].log_time_ms - entry->log_time_ms + 1 : 0,
                              gw_entry_place(entry), .value = {entry->value, entry->value_size}};
        add_totals(&notes->totals,
                   &(gw_slab){.min_ms = entry->time_ms,
                              .max_ms = entry->time_ms,
                              .min_log_ms = entry->log_time_ms,
                              .max_log_ms = entry->log_time_ms,
                              .count = 1,
                              .size = entry->value_size,
                              .fingerprint = (int64_t)gw_fingerprint_with(id_hash, &row->place)});
        if (entry->flags & GW_ENTRY_HAS_BOUNDS) gw_box_include(&notes->box, &entry->bounds);
        notes->flags |= (entry->flags & GW_ENTRY_HAS_BOUNDS ? 0 : GW_HAS_PLACELESS) |
                        (entry->flags & GW_ENTRY_HAS_LABEL ? GW_HAS_LABELS : 0) |
                        (is_corrected ? GW_HAS_CORRECTED : 0);
    }
    return row != NULL;
}

static float rounded_towards(double edge, float direction)
{
    const float rounded = (float)edge;
    const bool is_inside = direction < 0 ? (double)rounded > edge : (double)rounded < edge;
    return is_inside ? nextafterf(rounded, direction) : rounded;
}

static size_t *places_of(const packer *job, size_t block)
{
    return job->places + block * (job->columns + 2);
}

static void pack_block(packer *job, size_t block, size_t thread, gw_block_writer *writer)
{
    share *own = &job->shares[thread];
    block_notes notes = {NO_VERSIONS, {INFINITY, INFINITY, -INFINITY, -INFINITY}, INT64_MIN, 0};
    const gw_planned_run *runs = job->layout.runs;
    const gw_entry *entries = job->entries->all;
    for (size_t i = job->layout.block_starts[block]; i < job->layout.block_starts[block + 1]; i++) {
        if (i + 8 < job->layout.run_count) {
            __builtin_prefetch(&entries[runs[i + 8].first]);
            __builtin_prefetch(&entries[runs[i + 8].first].bounds.north);
            __builtin_prefetch(&job->entries->ids[entries[runs[i + 5].first].id]);
            __builtin_prefetch(job->entries->ids[entries[runs[i + 2].first].id].data);
        }
        own->bytes.failed |= !add_run(job, &runs[i], writer, &notes);
        const gw_text id = job->entries->ids[entries[runs[i].first].id];
        job->lines[i] = (uint64_t)gw_directory_hash(id) << 32 | block;
    }
    size_t *places = places_of(job, block);
    places[0] = thread;
    places[1] = own->bytes.size;
    gw_block_finish(writer, &own->bytes, places + 2);
    add_totals(&own->totals, &notes.totals);
    job->summaries[block] = (gw_block_summary){notes.totals.min_ms,
                                               notes.totals.max_ms,
                                               notes.handover_ms,
                                               rounded_towards(notes.box.west, -INFINITY),
                                               rounded_towards(notes.box.south, -INFINITY),
                                               rounded_towards(notes.box.east, INFINITY),
                                               rounded_towards(notes.box.north, INFINITY),
                                               (uint32_t)notes.totals.count,
                                               notes.flags};
}

static void pack_share(size_t thread, void *ctx)
{
    packer *job = ctx;
    gw_block_writer writer = {.schema = job->schema};
    const size_t count = job->layout.block_count;
    for (size_t first; (first = (job->next += BLOCKS_AT_ONCE) - BLOCKS_AT_ONCE) < count;)
        for (size_t block = first; block < first + BLOCKS_AT_ONCE && block < count; block++)
            pack_block(job, block, thread, &writer);
    gw_block_writer_free(&writer);
}

/* Notes in the table, at `entry`, that something begins or ends here. */
static void note_edge(gw_buffer *bytes, size_t entry)
{
    if (!bytes->failed)
        memcpy(bytes->data + entry * sizeof(uint32_t), &(uint32_t){(uint32_t)bytes->size},
               sizeof(uint32_t));
}

static void add_part(const gw_slab *slab, gw_buffer *bytes, size_t entry, gw_bytes part)
{
    const uint32_t sum = gw_part_checksum(slab, bytes->size, part);
    note_edge(bytes, entry);
    gw_buffer_add(bytes, part.data, part.size);
    gw_buffer_add(bytes, &sum, sizeof sum);
}

static void add_sketch(const packer *job, const gw_slab *slab, gw_buffer *bytes)
{
    uint32_t least[GW_SKETCH_SIZE];
    size_t count = 0;
    for (size_t i = 0; i < job->layout.run_count && count < GW_SKETCH_SIZE; i++)
        if (count == 0 || least[count - 1] != job->lines[i] >> 32)
            least[count++] = (uint32_t)(job->lines[i] >> 32);
    add_part(slab, bytes, GW_SKETCH_PART, (gw_bytes){(uint8_t *)least, count * sizeof *least});
}

/* It spoils the packer's lines. */
static void add_directory(packer *job, const gw_slab *slab, gw_buffer *bytes)
{
    gw_buffer part = {0}, scratch = {0};
    for (size_t bucket = 0, next = 0; bucket < (size_t)slab->buckets; bucket++) {
        int64_t *lines = (int64_t *)job->lines + next;
        uint32_t count = 0;
        for (; next < job->layout.run_count; next++) {
            const uint32_t hash = (uint32_t)(job->lines[next] >> 32);
            if (gw_directory_bucket(slab, hash) != bucket) break;
            const int64_t line = gw_directory_line(slab, hash, (uint32_t)job->lines[next]);
            if (count == 0 || line != lines[count - 1]) lines[count++] = line;
        }
        part.size = 0;
        if (count > 0) {
            gw_buffer_add_varint(&part, count);
            gw_numbers_add(&part, lines, (gw_runs){(uint32_t[]){0, count}, 1},
                           &(gw_number_habit){1, 1}, &scratch);
        }
        add_part(slab, bytes, GW_FIRST_BUCKET_PART + bucket, gw_buffer_bytes(&part));
    }
    note_edge(bytes, GW_FIRST_BUCKET_PART + (size_t)slab->buckets);
    bytes->failed |= part.failed;
    gw_buffer_free(&part);
    gw_buffer_free(&scratch);
}

/* Each column's blocks lie together, for the scans that read few columns. */
static void add_columns(const packer *job, const gw_slab *slab, gw_buffer *bytes)
{
    const size_t table = gw_column_table_place(slab) / sizeof(uint32_t);
    for (size_t column = 0; column < job->columns; column++) {
        for (size_t block = 0; block < job->layout.block_count; block++) {
            const size_t *places = places_of(job, block), start = places[column + 1];
            add_part(
                slab, bytes, table + block * job->columns + column,
                (gw_bytes){job->shares[places[0]].bytes.data + start, places[column + 2] - start});
        }
        note_edge(bytes, table + job->layout.block_count * job->columns + column);
    }
}

static void assemble(packer *job, gw_slab *slab, gw_buffer *bytes)
{
    const size_t blocks = job->layout.block_count;
    slab->blocks = (int64_t)blocks;
    slab->columns = (int64_t)job->columns;
    slab->buckets = blocks > 1 ? (int64_t)(job->layout.run_count / LINES_PER_BUCKET + 1) : 0;
    const size_t tables =
        gw_column_table_place(slab) + (blocks + 1) * job->columns * sizeof(uint32_t);
    bytes->failed |= !gw_sort_numbers(job->lines, job->layout.run_count, 32);
    if (bytes->failed || !gw_buffer_reserve(bytes, tables)) return;
    bytes->size = tables;
    add_part(slab, bytes, GW_SUMMARIES_PART,
             (gw_bytes){(uint8_t *)job->summaries, blocks * sizeof *job->summaries});
    add_sketch(job, slab, bytes);
    add_directory(job, slab, bytes);
    add_columns(job, slab, bytes);
    slab->bytes = (int64_t)bytes->size;
}

gw_status gw_pack_slab(const gw_contents *contents, const gw_schema *schema, gw_slab *slab,
                       gw_buffer *bytes, gw_error *err)
{
    packer job = {contents->entries, schema, .columns = gw_column_count(schema)};
    gw_status status = gw_layout_plan(&job.layout, contents, err);
    const size_t blocks = job.layout.block_count;
    if (status == GW_OK &&
        (!(job.summaries = malloc(blocks * sizeof *job.summaries)) ||
         !(job.places = malloc(blocks * (job.columns + 2) * sizeof *job.places)) ||
         !(job.lines = malloc(job.layout.run_count * sizeof *job.lines))))
        status = gw_fail_memory(err);
    for (size_t i = 0; i < GW_MOST_THREADS; i++)
        job.shares[i].totals = NO_VERSIONS;
    if (status == GW_OK)
        gw_run_in_parallel(gw_threads_for(blocks, BLOCKS_PER_THREAD), pack_share, &job);

    gw_slab made = NO_VERSIONS;
    made.id = slab->id;
    made.keyframe = slab->keyframe;
    made.stage = slab->stage;
    made.generation = slab->generation;
    made.features = (int64_t)contents->strand_count;
    for (size_t i = 0; i < GW_MOST_THREADS; i++) {
        add_totals(&made, &job.shares[i].totals);
        bytes->failed |= job.shares[i].bytes.failed;
    }
    if (status == GW_OK) assemble(&job, &made, bytes);
    *slab = made;
    for (size_t i = 0; i < GW_MOST_THREADS; i++)
        gw_buffer_free(&job.shares[i].bytes);
    gw_layout_free(&job.layout);
    free(job.summaries);
    free(job.places);
    free(job.lines);
    return status == GW_OK ? gw_buffer_status(bytes, err) : status;
}
