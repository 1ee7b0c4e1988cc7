#include "history/builder.h"

#include "base/pages.h"
#include "base/sort.h"
#include "history/packing.h"
#include "history/tombstones.h"

#include <malloc.h>
#include <stdlib.h>

enum {
    TIME_SAMPLES = 1024,
    STRAY_SAMPLES = 16, /* At each end. */
    STRAY_IN_SPANS = 4,
    LEAST_STRAY_MS = 600000,
    CHUNKS_PER_COMMIT = 1024,
    LARGE_JOB = 100000 /* Changes. */
};

typedef struct gw_unwritten_chunk {
    int64_t id;
    size_t size;
    uint8_t data[GW_CHUNK_SIZE];
} chunk;

gw_status gw_slab_builder_open(gw_slab_builder *builder, gw_db *db, gw_decoder *decoder,
                               int64_t until_ms, gw_error *err)
{
    *builder = (gw_slab_builder){db, decoder, gw_slab_limits_read(db),
                                 .last_id = gw_db_fact(db, "last_slab")};
    gw_removals_open(&builder->removals, db, until_ms);
    return gw_db_status(db, gw_reach_revision(db, decoder, err), err);
}

void gw_slab_builder_free(gw_slab_builder *builder)
{
    const int64_t changes = gw_slabs_total(builder->made.all, builder->made.count).count;
    gw_removals_free(&builder->removals);
    gw_entries_free(&builder->entries);
    gw_slabs_free(&builder->made);
    GW_FREE_PAGES(builder->unwritten, builder->unwritten_capacity);
    if (changes >= LARGE_JOB) malloc_trim(0); /* Or a server would keep that memory. */
}

/* Before the first, it removes those of a builder that died. */
static void insert_unwritten(gw_slab_builder *builder)
{
    if (builder->unwritten_count == 0) return;
    if (!builder->has_written)
        gw_db_run(builder->db, "DELETE FROM chunks WHERE id >= ?1", builder->unwritten->id);
    builder->has_written = true;
    for (size_t i = 0; i < builder->unwritten_count; i++) {
        const chunk *each = &builder->unwritten[i];
        gw_rows *rows = gw_db_query(builder->db, "INSERT INTO chunks VALUES (?1, ?2)", each->id);
        gw_rows_run(gw_rows_with(rows, 2, (gw_bytes){each->data, each->size}));
    }
    builder->unwritten_count = 0;
}

static int64_t next_slab_id(const gw_slab_builder *builder)
{
    return builder->last_id + 1 + (int64_t)builder->made.count;
}

/* A small slab waits for the commit. A large one takes several, so that writers get their turns. */
static gw_status begin_chunk(gw_slab_builder *builder, gw_error *err)
{
    if (builder->unwritten_count == CHUNKS_PER_COMMIT) {
        gw_db_begin_write(builder->db);
        insert_unwritten(builder);
        const gw_status status = gw_db_end(builder->db, GW_OK, err);
        if (status != GW_OK) return status;
    }
    if (!GW_RESERVE_PAGES(builder->unwritten, builder->unwritten_capacity,
                          builder->unwritten_count + 1))
        return gw_fail_memory(err);
    chunk *fresh = &builder->unwritten[builder->unwritten_count++];
    fresh->id = gw_chunk_id(next_slab_id(builder), builder->packed_size);
    fresh->size = 0;
    return GW_OK;
}

static gw_status keep(gw_bytes bytes, void *ctx, gw_error *err)
{
    gw_slab_builder *builder = ctx;
    while (bytes.size > 0) {
        const gw_status status =
            builder->packed_size % GW_CHUNK_SIZE ? GW_OK : begin_chunk(builder, err);
        if (status != GW_OK) return status;
        chunk *last = &builder->unwritten[builder->unwritten_count - 1];
        const size_t room = GW_CHUNK_SIZE - last->size,
                     size = bytes.size < room ? bytes.size : room;
        memcpy(last->data + last->size, bytes.data, size);
        last->size += size;
        builder->packed_size += size;
        bytes = (gw_bytes){bytes.data + size, bytes.size - size};
    }
    return GW_OK;
}

/* A change written after a delete, but dated before it, shows from that delete on. */
static bool is_indivisible(gw_slab_builder *builder, const gw_entry *versions, size_t count)
{
    const gw_schema *schema = builder->decoder->schema;
    if (count == 1 ||
        (!gw_removals_any(&builder->removals) && !gw_dialect_of(schema).clears_by_time))
        return false;
    gw_place latest = gw_entry_place(versions);
    for (size_t i = 1; i < count; i++) {
        const gw_place place = gw_entry_place(&versions[i]);
        if (gw_place_before(&latest, &place))
            latest = place;
        else if (gw_removals_may_separate(&builder->removals, builder->db, schema,
                                          builder->entries.ids[versions->id], &place, &latest))
            return true;
    }
    return false;
}

/* Each id's entries from `from_ms` to `until_ms`. */
static gw_status list_strands(gw_slab_builder *builder, int64_t from_ms, int64_t until_ms,
                              gw_contents *contents, gw_error *err)
{
    const gw_entries *entries = &builder->entries;
    if (until_ms < entries->min_ms || from_ms > entries->max_ms) return GW_OK;
    gw_status status = GW_OK;
    gw_db_begin_read(builder->db);
    for (size_t id = 0; status == GW_OK && id < entries->id_count; id++) {
        const gw_entry *first = entries->all + entries->starts[id],
                       *end = entries->all + entries->starts[id + 1];
        if (from_ms > entries->min_ms) first = gw_entries_first_from(first, end, from_ms);
        if (until_ms < entries->max_ms) end = gw_entries_first_from(first, end, until_ms + 1);
        const uint32_t count = (uint32_t)(end - first);
        if (count > 0)
            status = gw_contents_add(contents,
                                     (gw_strand){(uint32_t)(first - entries->all), count,
                                                 is_indivisible(builder, first, count)},
                                     err);
    }
    return gw_db_end(builder->db, status, err);
}

static gw_status make_slab(gw_slab_builder *builder, int64_t from_ms, int64_t until_ms,
                           gw_slab slab, gw_error *err)
{
    const int64_t fixed = builder->limits.fixed_target;
    GW_SCOPED(gw_contents_free)
    gw_contents contents = {&builder->entries, .block_rows = (size_t)(fixed ? fixed / 32 + 2 : 0)};
    slab.id = next_slab_id(builder);
    builder->packed_size = 0;
    gw_status status = list_strands(builder, from_ms, until_ms, &contents, err);
    if (status != GW_OK || contents.version_count == 0) return status;
    status = gw_pack_slab(&contents, builder->decoder->schema, &slab, (gw_slab_sink){keep, builder},
                          err);
    return status == GW_OK ? gw_slabs_add(&builder->made, &slab, err) : status;
}

static bool sample_times(const gw_entries *entries, int64_t times[TIME_SAMPLES])
{
    uint64_t *sorted = (uint64_t *)times;
    for (size_t i = 0; i < TIME_SAMPLES; i++)
        sorted[i] =
            (uint64_t)entries->all[(uint32_t)(i * 2654435761U) * entries->count >> 32].time_ms -
            (uint64_t)INT64_MIN;
    const bool done = gw_sort_numbers(sorted, TIME_SAMPLES, 0);
    for (size_t i = 0; i < TIME_SAMPLES; i++)
        sorted[i] += (uint64_t)INT64_MIN;
    return done;
}

/* A few stray times would stretch a slab over spans in which it has nothing, and every query there
 * would open it. They get small slabs of their own. */
static gw_status cut_by_time(gw_slab_builder *builder, gw_slab kind, gw_error *err)
{
    const gw_entries *entries = &builder->entries;
    int64_t times[TIME_SAMPLES];
    if (!sample_times(entries, times)) return gw_fail_memory(err);
    const int64_t low_ms = times[STRAY_SAMPLES], high_ms = times[TIME_SAMPLES - 1 - STRAY_SAMPLES];
    const int64_t margin_ms = (high_ms - low_ms) * STRAY_IN_SPANS + LEAST_STRAY_MS;

    const int64_t count = (int64_t)entries->count;
    const int64_t target = gw_slab_target(&builder->limits, (int64_t)entries->id_count);
    const int64_t pieces = count / target < TIME_SAMPLES / 8 ? (count > target ? count / target : 1)
                                                             : TIME_SAMPLES / 8;
    gw_slab main_kind = kind;
    kind.stage = GW_SLAB_STRAY;
    if (count * 4 >= target * 3 || count * 2 >= builder->limits.changes ||
        (int64_t)entries->size * 2 >= builder->limits.bytes)
        main_kind.stage = GW_SLAB_CLOSED;
    int64_t done_ms = low_ms - margin_ms;
    gw_status status = make_slab(builder, INT64_MIN, done_ms, kind, err);
    for (int64_t i = 1; status == GW_OK && i <= pieces; i++) {
        const int64_t until_ms =
            i < pieces ? times[i * TIME_SAMPLES / pieces] : high_ms + margin_ms;
        if (until_ms <= done_ms) continue;
        status = make_slab(builder, done_ms + 1, until_ms, main_kind, err);
        done_ms = until_ms;
    }
    return status == GW_OK ? make_slab(builder, done_ms + 1, INT64_MAX, kind, err) : status;
}

gw_status gw_slab_builder_run(gw_slab_builder *builder, gw_slab kind, gw_error *err)
{
    gw_entries *entries = &builder->entries;
    gw_status status = GW_OK;
    gw_id_map_free(&entries->slots); /* Packing needs that memory more. */
    if (entries->count > 0)
        status = kind.stage < GW_SLAB_CLOSED ? cut_by_time(builder, kind, err)
                                             : make_slab(builder, INT64_MIN, INT64_MAX, kind, err);
    gw_entries_free(entries);
    return status;
}

void gw_add_to_fact(gw_db *db, const char *name, uint64_t amount)
{
    if (amount) gw_db_set_fact(db, name, (int64_t)((uint64_t)gw_db_fact(db, name) + amount));
}

void gw_slab_builder_commit(gw_slab_builder *builder, const gw_slab *replaced, size_t count)
{
    gw_db *db = builder->db;
    for (size_t i = 0; i < count; i++)
        gw_slab_delete(db, replaced[i].id);
    insert_unwritten(builder);
    for (size_t i = 0; i < builder->made.count; i++)
        gw_slab_insert(db, &builder->made.all[i]);
    gw_add_to_fact(db, "last_slab", builder->made.count);
    /* Also if it has made none: what a builder left as it died may be due to be erased. */
    gw_db_run(db, "DELETE FROM chunks WHERE id >= ?1",
              gw_chunk_id(gw_db_fact(db, "last_slab") + 1, 0));
    if (count == 0) return;
    const gw_slab gone = gw_slabs_total(replaced, count),
                  made = gw_slabs_total(builder->made.all, builder->made.count);
    gw_add_to_fact(db, "pruned", (uint64_t)(gone.count - made.count));
    gw_add_to_fact(db, "fingerprint", (uint64_t)made.fingerprint - (uint64_t)gone.fingerprint);
}
