#include "history/packing.h"

#include "base/arena.h"
#include "base/pages.h"
#include "base/parallel.h"
#include "base/sort.h"
#include "column/block_writer.h"

#include <stdalign.h>
#include <stdlib.h>

enum { LINES_PER_BUCKET = 256, BLOCKS_PER_THREAD = 8, BLOCKS_AT_ONCE = 4, RUN_BITS = 16 };

/* What one thread has made. */
typedef struct {
    alignas(64) gw_buffer bytes; /* Of its last block. */
    gw_arena *blocks;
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
    const uint8_t **blocks; /* The columns of each. */
    size_t *edges;          /* For each block: 0, and where each column ends. */
    uint64_t *lines;        /* For each run: its id's hash, above its block. */
    /* By column, unless there is only one block. */
    gw_dictionary *dictionaries;
    gw_buffer *stored_dictionaries;
} packer;

static inline void add_version(gw_slab *slab, const gw_entry *entry, uint64_t fingerprint)
{
    gw_slab_include(slab, &(gw_slab){.min_ms = entry->time_ms,
                                     .max_ms = entry->time_ms,
                                     .min_log_ms = entry->log_time_ms,
                                     .max_log_ms = entry->log_time_ms,
                                     .count = 1,
                                     .size = entry->value_size,
                                     .fingerprint = (int64_t)fingerprint});
}

typedef struct {
    gw_slab totals;
    gw_rough_box box;
    int64_t handover_ms;
    uint32_t flags;
} block_notes;

static bool add_run(const packer *job, size_t index, size_t block, gw_block_writer *writer,
                    block_notes *notes)
{
    const gw_planned_run *run = &job->layout.runs[index];
    const gw_entry *entry = &job->entries->all[run->first], *const end = entry + run->count;
    const gw_text id = job->entries->ids[entry->id];
    const uint64_t id_hash = gw_fingerprint_seed(id);
    job->lines[index] = (uint64_t)gw_directory_hash(id) << 32 | block;
    const int64_t handover_ms = run->hands_over ? end->time_ms : GW_NO_HANDOVER;
    if (handover_ms > notes->handover_ms) notes->handover_ms = handover_ms;
    gw_block_row *row = gw_block_add_run(writer, id, run->count, end[-1].time_ms, handover_ms);
    for (; row && entry < end; entry++, row++) {
        const bool is_corrected =
            (entry + 1 < end || run->hands_over) && gw_entry_corrects(entry + 1, entry);
        *row = (gw_block_row){entry->time_ms,
                              is_corrected ? entry[1].log_time_ms - entry->log_time_ms + 1 : 0,
                              gw_entry_place(entry), .value = {entry->value, entry->value_size}};
        add_version(&notes->totals, entry, gw_fingerprint_with(id_hash, &row->place));
        gw_rough_box_include(&notes->box, &entry->bounds);
        notes->flags |= (entry->flags & GW_ENTRY_HAS_BOUNDS ? 0 : GW_HAS_PLACELESS) |
                        (entry->flags & GW_ENTRY_HAS_LABEL ? GW_HAS_LABELS : 0) |
                        (is_corrected ? GW_HAS_CORRECTED : 0);
    }
    return row != NULL;
}

static size_t *edges_of(const packer *job, size_t block)
{
    return job->edges + block * (job->columns + 1);
}

/* Their order within a block is free. In that of the log, their first times and offsets follow from
 * each other. Gives each one's index among them in the low bits. */
static bool order_runs(const gw_entries *entries, const gw_planned_run *runs, size_t count,
                       uint64_t *keys)
{
    enum { OFFSET_BITS = 32 };
    for (size_t i = 0; i < count; i++)
        __builtin_prefetch(&entries->all[runs[i].first]);
    for (size_t i = 0; i < count; i++) {
        const gw_entry *first = &entries->all[runs[i].first];
        __builtin_prefetch(&entries->ids[first->id]);
        keys[i] =
            ((uint64_t)first->partition << OFFSET_BITS | (uint32_t)first->offset) << RUN_BITS | i;
    }
    for (size_t i = 0; i < count; i++) {
        const gw_entry *first = &entries->all[runs[i].first];
        gw_text_prefetch(entries->ids[first->id]);
        __builtin_prefetch(first->value);
        if (runs[i].count > 1 || runs[i].hands_over) __builtin_prefetch(first + 1);
    }
    return gw_sort_numbers(keys, count, RUN_BITS);
}

static void pack_block(packer *job, size_t block, size_t thread, gw_block_writer *writer)
{
    share *own = &job->shares[thread];
    block_notes notes = {GW_NO_VERSIONS, GW_NO_ROUGH_BOX, INT64_MIN, 0};
    const size_t first = job->layout.block_starts[block],
                 count = job->layout.block_starts[block + 1] - first;
    uint64_t keys[GW_MOST_BLOCK_RUNS];
    own->bytes.failed |= !order_runs(job->entries, job->layout.runs + first, count, keys);
    for (size_t i = 0; i < count; i++)
        own->bytes.failed |=
            !add_run(job, first + keys[i] % (1 << RUN_BITS), block, writer, &notes);
    size_t *edges = edges_of(job, block);
    edges[0] = own->bytes.size = 0;
    gw_block_finish(writer, &own->bytes, edges + 1);
    job->blocks[block] =
        own->blocks ? gw_arena_copy_bytes(own->blocks, own->bytes.data, own->bytes.size) : NULL;
    own->bytes.failed |= !job->blocks[block];
    gw_slab_include(&own->totals, &notes.totals);
    job->summaries[block] =
        (gw_block_summary){notes.totals.min_ms, notes.totals.max_ms,          notes.handover_ms,
                           notes.box,           (uint32_t)notes.totals.count, notes.flags};
}

static void pack_share(size_t thread, void *ctx)
{
    packer *job = ctx;
    gw_block_writer writer = {job->schema, .dictionaries = job->dictionaries};
    const size_t count = job->layout.block_count;
    job->shares[thread].blocks = gw_arena_new();
    for (size_t first; (first = (job->next += BLOCKS_AT_ONCE) - BLOCKS_AT_ONCE) < count;)
        for (size_t block = first; block < first + BLOCKS_AT_ONCE && block < count; block++)
            pack_block(job, block, thread, &writer);
    gw_block_writer_free(&writer);
}

static bool store_dictionaries(packer *job)
{
    GW_SCOPED(gw_blob_codec_free) gw_blob_codec codec = {0};
    GW_SCOPED(gw_column_context_free) gw_column_context context = {.codec = &codec};
    bool done = true;
    for (size_t column = 0; job->dictionaries && column < job->columns; column++) {
        gw_column_add_dictionary(&job->stored_dictionaries[column], &job->dictionaries[column],
                                 &context);
        gw_dictionary_free(&job->dictionaries[column]);
        done &= !job->stored_dictionaries[column].failed;
    }
    return done;
}

/* Notes in the table, at `entry`, that something begins or ends at `place`. */
static void note_edge(gw_buffer *bytes, size_t entry, size_t place)
{
    if (!bytes->failed)
        memcpy(bytes->data + entry * sizeof(uint32_t), &(uint32_t){(uint32_t)place},
               sizeof(uint32_t));
}

static void add_part(const gw_slab *slab, gw_buffer *bytes, size_t entry, gw_bytes part)
{
    const uint32_t sum = gw_part_checksum(slab, bytes->size, part);
    note_edge(bytes, entry, bytes->size);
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
    GW_SCOPED(gw_buffer_free) gw_buffer part = {0}, scratch = {0};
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
            gw_numbers_add(&part, lines, (gw_runs){(uint32_t[]){0, count}, .count = 1},
                           &(gw_number_habit){1, 1}, &scratch);
        }
        add_part(slab, bytes, GW_FIRST_BUCKET_PART + bucket, gw_buffer_bytes(&part));
    }
    note_edge(bytes, GW_FIRST_BUCKET_PART + (size_t)slab->buckets, bytes->size);
    bytes->failed |= part.failed;
}

static gw_bytes column_of(const packer *job, size_t block, size_t column)
{
    const size_t *edges = edges_of(job, block);
    return (gw_bytes){job->blocks[block] + edges[column], edges[column + 1] - edges[column]};
}

/* They follow the index. Each column's blocks lie together, for the scans that read few columns. */
static void place_columns(const packer *job, gw_slab *slab, gw_buffer *index)
{
    const size_t table = gw_column_table_place(slab) / sizeof(uint32_t);
    size_t place = index->size;
    for (size_t column = 0; column < job->columns; column++) {
        if (job->stored_dictionaries[column].size)
            place += job->stored_dictionaries[column].size + sizeof(uint32_t);
        for (size_t block = 0; block < job->layout.block_count; block++) {
            note_edge(index, table + block * job->columns + column, place);
            place += column_of(job, block, column).size + sizeof(uint32_t);
        }
        note_edge(index, table + job->layout.block_count * job->columns + column, place);
    }
    slab->bytes = (int64_t)place;
}

static gw_status emit_part(const gw_slab *slab, gw_bytes part, size_t *place, gw_slab_sink sink,
                           gw_error *err)
{
    const uint32_t sum = gw_part_checksum(slab, *place, part);
    *place += part.size + sizeof sum;
    const gw_status status = sink.take(part, sink.ctx, err);
    return status == GW_OK ? sink.take((gw_bytes){(const uint8_t *)&sum, sizeof sum}, sink.ctx, err)
                           : status;
}

static gw_status emit_columns(const packer *job, const gw_slab *slab, size_t place,
                              gw_slab_sink sink, gw_error *err)
{
    gw_status status = GW_OK;
    for (size_t column = 0; status == GW_OK && column < job->columns; column++) {
        const gw_bytes dictionary = gw_buffer_bytes(&job->stored_dictionaries[column]);
        if (dictionary.size) status = emit_part(slab, dictionary, &place, sink, err);
        for (size_t block = 0; status == GW_OK && block < job->layout.block_count; block++)
            status = emit_part(slab, column_of(job, block, column), &place, sink, err);
    }
    return status;
}

static void make_index(packer *job, gw_slab *slab, gw_buffer *bytes)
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
    place_columns(job, slab, bytes);
}

gw_status gw_pack_slab(gw_contents *contents, const gw_schema *schema, gw_slab *slab,
                       gw_slab_sink sink, gw_error *err)
{
    packer job = {contents->entries, schema, .columns = gw_column_count(schema)};
    gw_status status = gw_layout_plan(&job.layout, contents, err);
    const size_t blocks = job.layout.block_count;
    if (status == GW_OK &&
        (!(job.stored_dictionaries = calloc(job.columns, sizeof *job.stored_dictionaries)) ||
         (blocks > 1 && !(job.dictionaries = calloc(job.columns, sizeof *job.dictionaries))) ||
         !(job.summaries = malloc(blocks * sizeof *job.summaries)) ||
         !(job.blocks = (const uint8_t **)malloc(blocks * sizeof *job.blocks)) ||
         !(job.edges = malloc(blocks * (job.columns + 1) * sizeof *job.edges)) ||
         !(job.lines = gw_pages_grow(NULL, 0, job.layout.run_count * sizeof *job.lines))))
        status = gw_fail_memory(err);
    for (size_t i = 0; i < GW_MOST_THREADS; i++)
        job.shares[i].totals = GW_NO_VERSIONS;
    if (status == GW_OK)
        gw_run_in_parallel(gw_threads_for(blocks, BLOCKS_PER_THREAD), pack_share, &job);
    gw_layout_free(&job.layout); /* From here on, its counts are enough. */

    gw_buffer index = {0};
    gw_slab made = GW_NO_VERSIONS;
    made.id = slab->id;
    made.keyframe = slab->keyframe;
    made.stage = slab->stage;
    made.generation = slab->generation;
    made.features = (int64_t)contents->strand_count;
    for (size_t i = 0; i < GW_MOST_THREADS; i++) {
        gw_slab_include(&made, &job.shares[i].totals);
        index.failed |= job.shares[i].bytes.failed;
    }
    index.failed |= !store_dictionaries(&job);
    if (status == GW_OK) make_index(&job, &made, &index);
    GW_FREE_PAGES(job.lines, job.layout.run_count);
    *slab = made;
    if (status == GW_OK) status = gw_buffer_status(&index, err);
    if (status == GW_OK) status = sink.take(gw_buffer_bytes(&index), sink.ctx, err);
    if (status == GW_OK) status = emit_columns(&job, slab, index.size, sink, err);
    for (size_t i = 0; i < GW_MOST_THREADS; i++) {
        gw_buffer_free(&job.shares[i].bytes);
        gw_arena_free(job.shares[i].blocks);
    }
    for (size_t i = 0; job.stored_dictionaries && i < job.columns; i++)
        gw_buffer_free(&job.stored_dictionaries[i]);
    free(job.stored_dictionaries);
    free(job.dictionaries);
    gw_buffer_free(&index);
    free(job.summaries);
    free((void *)job.blocks);
    free(job.edges);
    return status;
}
