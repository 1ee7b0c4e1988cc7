#include "history/overlay.h"

#include "history/block.h"

enum { CHUNK_SIZE = 128 << 10, LONGEST_RUN = 256 };

/* The columns of a row, and then the size of its blob, which follows it in a draft. */
enum { EPOCH, IS_COPY, ABSORBED_AT, MIN_TIME, MAX_TIME, MAX_LOG_TIME, COUNT, BLOB_SIZE, FIELDS };

/* Returns how many versions went into it. */
static size_t fill_chunk(gw_block_writer *block, const gw_entries *entries,
                         const gw_entry *const *versions, size_t count, int64_t row[FIELDS])
{
    size_t done = 0;
    row[MIN_TIME] = INT64_MAX;
    row[MAX_TIME] = row[MAX_LOG_TIME] = INT64_MIN;
    while (done < count && block->size < CHUNK_SIZE) {
        const size_t first = done;
        do {
            const gw_entry *entry = versions[done++];
            if (entry->time_ms < row[MIN_TIME]) row[MIN_TIME] = entry->time_ms;
            if (entry->time_ms > row[MAX_TIME]) row[MAX_TIME] = entry->time_ms;
            if (entry->log_time_ms > row[MAX_LOG_TIME]) row[MAX_LOG_TIME] = entry->log_time_ms;
            /* A run is in order of time, as the entries are in memory. */
        } while (done < count && done - first < LONGEST_RUN &&
                 versions[done]->id == versions[first]->id && versions[done] > versions[done - 1]);
        gw_block_add_run(block, entries->ids[versions[first]->id], versions + first, done - first,
                         GW_NO_HANDOVER);
    }
    return done;
}

void gw_overlay_add(gw_overlay_draft *draft, gw_db *db, const gw_entries *entries,
                    const gw_entry *const *versions, size_t count, int64_t epoch, bool is_copy,
                    int64_t absorbed_ms)
{
    gw_block_writer block = {0};
    int64_t row[FIELDS] = {epoch, is_copy, absorbed_ms};
    for (size_t done = 0; done < count && !draft->rows.failed; done += (size_t)row[COUNT]) {
        gw_block_restart(&block);
        row[COUNT] = (int64_t)fill_chunk(&block, entries, versions + done, count - done, row);
        const size_t start = draft->rows.size;
        gw_buffer_add(&draft->rows, row, sizeof row);
        gw_blob_pack(gw_db_codec(db), gw_buffer_bytes(&block.plain), GW_BLOB_SMALL, &draft->rows);
        draft->rows.failed |= block.plain.failed;
        row[BLOB_SIZE] = (int64_t)(draft->rows.size - start - sizeof row);
        if (!draft->rows.failed) memcpy(draft->rows.data + start, row, sizeof row);
    }
    gw_block_free(&block);
}

gw_status gw_overlay_insert(const gw_overlay_draft *draft, gw_db *db, gw_error *err)
{
    if (draft->rows.failed) return gw_fail_memory(err);
    for (size_t at = 0; at < draft->rows.size;) {
        int64_t row[FIELDS];
        memcpy(row, draft->rows.data + at, sizeof row);
        const gw_bytes blob = {draft->rows.data + at + sizeof row, (size_t)row[BLOB_SIZE]};
        gw_rows *rows =
            gw_db_prepare(db, "INSERT INTO overlay VALUES (NULL,?,?,?,?,?,?,?,?)", row, BLOB_SIZE);
        gw_rows_run(gw_rows_with(rows, FIELDS, blob));
        at += sizeof row + blob.size;
    }
    return GW_OK;
}
