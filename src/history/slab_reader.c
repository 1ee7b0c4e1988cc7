#include "history/slab_reader.h"

#include "base/pages.h"
#include "history/chunk_cache.h"

/* Each buffer is empty until it is fetched. */
typedef struct gw_held_column {
    gw_buffer blocks, dictionary_bytes;
    gw_column dictionary;
} held_column;

void gw_slab_reader_free(gw_slab_reader *reader)
{
    gw_block_free(&reader->block);
    gw_buffer_free(&reader->table);
    gw_buffer_free(&reader->part);
    gw_buffer_free(&reader->lines);
    for (size_t i = 0; i < reader->column_capacity; i++) {
        gw_buffer_free(&reader->columns[i].blocks);
        gw_buffer_free(&reader->columns[i].dictionary_bytes);
        gw_column_free(&reader->columns[i].dictionary);
    }
    GW_FREE_PAGES(reader->columns, reader->column_capacity);
}

static size_t left_in_chunk(size_t start, size_t end)
{
    const size_t left = GW_CHUNK_SIZE - start % GW_CHUNK_SIZE;
    return end - start < left ? end - start : left;
}

/* With a `key` that is not 0, they go into the cache too. */
static gw_status read_chunks(gw_db *db, const gw_slab *slab, uint64_t key, size_t start, size_t end,
                             uint8_t *out, gw_error *err)
{
    gw_rows *rows = gw_db_query(db, "SELECT id, data FROM chunks WHERE id BETWEEN ?1 AND ?2",
                                gw_chunk_id(slab->id, start), gw_chunk_id(slab->id, end - 1));
    while (start < end && gw_rows_next(rows)) {
        const gw_bytes chunk = gw_rows_bytes(rows, 1);
        const size_t skipped = start % GW_CHUNK_SIZE, wanted = left_in_chunk(start, end);
        if (gw_rows_number(rows, 0) != gw_chunk_id(slab->id, start) ||
            chunk.size != left_in_chunk(start - skipped, (size_t)slab->bytes))
            break;
        if (key) gw_chunk_cache_put(key + start / GW_CHUNK_SIZE, chunk);
        out = mempcpy(out, chunk.data + skipped, wanted);
        start += wanted;
    }
    return gw_db_status(db, start < end ? gw_fail(err, GW_ERR_CORRUPT, "it is missing") : GW_OK,
                        err);
}

static gw_status copy_range(const gw_slab_reader *reader, const gw_slab *slab, size_t start,
                            size_t end, uint8_t *out, gw_error *err)
{
    const uint64_t key = reader->uses_cache ? slab->cache_key : 0;
    for (size_t size; key && start < end; start += size, out += size) {
        size = left_in_chunk(start, end);
        if (!gw_chunk_cache_get(key + start / GW_CHUNK_SIZE, start % GW_CHUNK_SIZE, size, out))
            break;
    }
    if (start == end) return GW_OK;
    if (reader->mutex) pthread_mutex_lock(reader->mutex);
    const gw_status status = read_chunks(reader->db, slab, key, start, end, out, err);
    if (reader->mutex) pthread_mutex_unlock(reader->mutex);
    return status;
}

static gw_status read_range(const gw_slab_reader *reader, const gw_slab *slab, size_t start,
                            size_t end, gw_buffer *out, gw_error *err)
{
    gw_buffer_clear(out);
    if (start >= end || end > (size_t)slab->bytes)
        return gw_fail(err, GW_ERR_CORRUPT, "its table of contents is garbled");
    uint8_t *room = gw_buffer_reserve(out, end - start + GW_NUMBER_SLACK);
    if (!room) return gw_fail_memory(err);
    memset(room + (end - start), 0, GW_NUMBER_SLACK);
    gw_status status = GW_OK;
    if (slab->memory)
        memcpy(room, slab->memory + start, end - start);
    else
        status = copy_range(reader, slab, start, end, room, err);
    if (status == GW_OK) out->size = end - start;
    return status;
}

/* Takes the sum off the part's end. */
static gw_status check(const gw_slab *slab, size_t place, gw_bytes *part, gw_error *err)
{
    uint32_t sum;
    if (part->size >= sizeof sum) {
        part->size -= sizeof sum;
        memcpy(&sum, part->data + part->size, sizeof sum);
        if (sum == gw_part_checksum(slab, place, *part)) return GW_OK;
    }
    return gw_fail(err, GW_ERR_CORRUPT, "it fails its checksum");
}

/* One of the places in the slab's tables. */
static gw_status read_edge(gw_slab_reader *reader, const gw_slab *slab, size_t place,
                           uint32_t *edge, gw_error *err)
{
    const gw_status status =
        read_range(reader, slab, place, place + sizeof *edge, &reader->part, err);
    if (status == GW_OK) memcpy(edge, reader->part.data, sizeof *edge);
    return status;
}

static gw_status read_part(gw_slab_reader *reader, const gw_slab *slab, size_t number,
                           gw_bytes *part, gw_error *err)
{
    uint32_t edges[2];
    const size_t place = number * sizeof *edges;
    gw_status status = read_range(reader, slab, place, place + sizeof edges, &reader->part, err);
    if (status != GW_OK) return status;
    memcpy(edges, reader->part.data, sizeof edges);
    status = read_range(reader, slab, edges[0], edges[1], &reader->part, err);
    *part = gw_buffer_bytes(&reader->part);
    return status == GW_OK ? check(slab, edges[0], part, err) : status;
}

gw_status gw_slab_read_summaries(gw_slab_reader *reader, const gw_slab *slab,
                                 const gw_block_summary **summaries, gw_error *err)
{
    gw_bytes part = {0};
    const gw_status status = read_part(reader, slab, GW_SUMMARIES_PART, &part, err);
    *summaries = (const gw_block_summary *)part.data;
    if (status != GW_OK || part.size == (size_t)slab->blocks * sizeof **summaries) return status;
    return gw_fail(err, GW_ERR_CORRUPT, "it has the wrong number of blocks");
}

gw_status gw_slab_read_sketch(gw_slab_reader *reader, const gw_slab *slab, const uint32_t **hashes,
                              size_t *count, gw_error *err)
{
    gw_bytes part = {0};
    const gw_status status = read_part(reader, slab, GW_SKETCH_PART, &part, err);
    *hashes = (const uint32_t *)part.data;
    *count = status == GW_OK ? part.size / sizeof **hashes : 0;
    return status;
}

gw_status gw_slab_read_bucket(gw_slab_reader *reader, const gw_slab *slab, size_t bucket,
                              const int64_t **lines, size_t *count, gw_error *err)
{
    gw_bytes part;
    *count = 0;
    const gw_status status = read_part(reader, slab, GW_FIRST_BUCKET_PART + bucket, &part, err);
    if (status != GW_OK || part.size == 0) return status;
    gw_unread in = gw_unread_of(part);
    const uint64_t length = gw_take_varint(&in);
    if (length > 0 && length <= GW_MOST_BLOCK_ROWS) {
        int64_t *room =
            (int64_t *)gw_buffer_reserve(&reader->lines, (length + GW_NUMBER_SLACK) * sizeof *room);
        const gw_runs one = {(uint32_t[]){0, (uint32_t)length}, .count = 1};
        if (!room || gw_numbers_take(&in, room, one, &reader->block.context.work[0], err) != GW_OK)
            return gw_fail_memory(err);
        *lines = room;
        *count = in.failed ? 0 : length;
    }
    return *count ? GW_OK : gw_fail(err, GW_ERR_CORRUPT, "its directory is garbled");
}

gw_status gw_slab_find_ids(gw_slab_reader *reader, const gw_slab *slab, const uint64_t *hashes,
                           size_t count, uint8_t *holds, gw_error *err)
{
    if (slab->buckets == 0) memset(holds, count > 0, (size_t)slab->blocks);
    const int64_t *lines = NULL;
    size_t bucket = SIZE_MAX, line_count = 0, next = 0;
    for (size_t i = 0; slab->buckets > 0 && i < count; i++) {
        if (gw_directory_bucket(slab, (uint32_t)hashes[i]) != bucket) {
            bucket = gw_directory_bucket(slab, (uint32_t)hashes[i]);
            next = 0;
            const gw_status status =
                gw_slab_read_bucket(reader, slab, bucket, &lines, &line_count, err);
            if (status != GW_OK) return status;
        }
        const int64_t least = gw_directory_line(slab, (uint32_t)hashes[i], 0);
        for (; next < line_count && lines[next] < least + slab->blocks; next++)
            if (lines[next] >= least) holds[lines[next] - least] = 1;
    }
    return GW_OK;
}

/* The table has a row for each block, of where its columns begin, and then one of their ends. */
static size_t edge_of(const gw_slab_reader *reader, size_t block, size_t column)
{
    const uint32_t *table = (const uint32_t *)reader->table.data;
    return table[(block - reader->first) * (size_t)reader->slab->columns + column];
}

static gw_status fetch(gw_block *block, size_t column, gw_bytes *bytes, gw_error *err)
{
    gw_slab_reader *reader = (gw_slab_reader *)block;
    gw_buffer *held = &reader->columns[column].blocks;
    const size_t held_start = edge_of(reader, reader->first, column),
                 held_end = edge_of(reader, reader->first + reader->count, column);
    const size_t start = edge_of(reader, reader->at, column),
                 end = edge_of(reader, reader->at + 1, column);
    if (start < held_start || end < start || held_end < end)
        return gw_fail(err, GW_ERR_CORRUPT, "its table of contents is garbled");
    const gw_status status =
        held->size ? GW_OK : read_range(reader, reader->slab, held_start, held_end, held, err);
    if (status != GW_OK) return status;
    *bytes = (gw_bytes){held->data + (start - held_start), end - start};
    return check(reader->slab, start, bytes, err);
}

/* It lies between the end of the column before, and this column of the first block. */
static gw_status fetch_dictionary(gw_block *block, size_t column, const gw_column **dictionary,
                                  gw_error *err)
{
    gw_slab_reader *reader = (gw_slab_reader *)block;
    const gw_slab *slab = reader->slab;
    held_column *held = &reader->columns[column];
    *dictionary = &held->dictionary;
    if (held->dictionary_bytes.size) return GW_OK;
    uint32_t start = 0, end = 0;
    const size_t place = gw_column_table_place(slab) + column * sizeof end;
    const size_t ends = (size_t)(slab->blocks * slab->columns) * sizeof end;
    gw_status status = read_edge(reader, slab, place + ends - sizeof end, &start, err);
    if (status == GW_OK) status = read_edge(reader, slab, place, &end, err);
    if (status == GW_OK)
        status = read_range(reader, slab, start, end, &held->dictionary_bytes, err);
    gw_bytes bytes = gw_buffer_bytes(&held->dictionary_bytes);
    if (status == GW_OK) status = check(slab, start, &bytes, err);
    if (status == GW_OK)
        status = gw_column_read_dictionary(&held->dictionary, bytes, &block->context, err);
    if (status != GW_OK) gw_buffer_clear(&held->dictionary_bytes);
    return status;
}

gw_status gw_slab_seek(gw_slab_reader *reader, const gw_slab *slab, size_t first, size_t count,
                       gw_error *err)
{
    const size_t columns = (size_t)slab->columns;
    if (!GW_RESERVE_PAGES(reader->columns, reader->column_capacity, columns))
        return gw_fail_memory(err);
    const bool is_another = memcmp(slab, &reader->dictionaries_of, sizeof *slab) != 0;
    for (size_t i = 0; i < columns; i++) {
        gw_buffer_clear(&reader->columns[i].blocks);
        if (is_another) gw_buffer_clear(&reader->columns[i].dictionary_bytes);
    }
    reader->dictionaries_of = *slab;
    reader->block.fetch_dictionary = fetch_dictionary;
    reader->block.fetch = fetch;
    reader->slab = slab;
    reader->first = first;
    reader->count = count;
    const size_t row_size = columns * sizeof(uint32_t);
    const size_t start = gw_column_table_place(slab) + first * row_size;
    return read_range(reader, slab, start, start + (count + 1) * row_size, &reader->table, err);
}

gw_status gw_slab_begin_block(gw_slab_reader *reader, size_t block, const gw_schema *schema,
                              gw_error *err)
{
    reader->at = block;
    return gw_block_begin(&reader->block, (size_t)reader->slab->columns,
                          GW_FIRST_ATTRIBUTE_COLUMN + schema->attribute_count, err);
}
