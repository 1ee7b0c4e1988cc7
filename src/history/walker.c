#include "history/walker.h"

void gw_walker_free(gw_walker *walker)
{
    gw_buffer_free(&walker->plain);
    gw_run_free(&walker->run);
}

static gw_status report_span(gw_db *db, gw_status status, int64_t from_ms, int64_t to_ms,
                             gw_error *err)
{
    status = gw_db_status(db, status, err);
    char from[GW_TIME_TEXT_SIZE] = "the start", to[GW_TIME_TEXT_SIZE] = "now";
    if (status != GW_ERR_CORRUPT) return status;
    if (from_ms >= GW_TIME_MIN) gw_time_format(from_ms, from);
    if (to_ms <= GW_TIME_MAX) gw_time_format(to_ms, to);
    gw_error_prefix(err, "%s is damaged in a block of the span from %s to %s", gw_db_path(db), from,
                    to);
    return status;
}

gw_status gw_epoch_report(gw_db *db, gw_status status, const gw_epoch *epoch, gw_error *err)
{
    if (status == GW_OK) return GW_OK;
    const gw_epoch next = gw_epoch_from(db, epoch->ordinal + 1);
    return report_span(db, status, epoch->start_ms, next.id ? next.start_ms : INT64_MAX, err);
}

gw_status gw_epoch_read_part(gw_db *db, const gw_epoch *epoch, int64_t part, gw_buffer *plain,
                             gw_error *err)
{
    gw_rows *rows =
        gw_db_query(db, "SELECT data FROM parts WHERE id = ?1", gw_part_id(epoch, part));
    const gw_status status =
        gw_rows_next(rows) ? gw_blob_unpack(gw_db_codec(db), gw_rows_bytes(rows, 0), plain, err)
                           : gw_fail(err, GW_ERR_CORRUPT, "it is missing");
    return gw_epoch_report(db, status, epoch, err);
}

gw_status gw_walker_emit(gw_walker *walker, size_t version, gw_error *err)
{
    gw_run *run = &walker->run;
    gw_record record = {.place = run->versions[version].place, .key = gw_text_bytes(run->id)};
    gw_update *update = gw_batch_next(&walker->batch);
    gw_status status = gw_run_value(run, version, &record.value, err);
    if (status == GW_OK) status = gw_decode(walker->decoder, &record, update, err);
    if (status != GW_OK) return status;
    if (update->kind != GW_UPDATE_CHANGE || update->time_ms != run->versions[version].time_ms)
        return gw_fail(err, GW_ERR_CORRUPT, "it holds a record that does not fit the type");
    update->carried = run->versions[version].carried;
    return gw_batch_keep(&walker->batch, err);
}

static gw_status visit_runs(gw_walker *walker, gw_error *err)
{
    gw_status status;
    gw_run_start(&walker->run, &walker->plain);
    while ((status = gw_run_next(&walker->run, err)) == GW_OK && walker->run.count > 0)
        if ((status = walker->visit(walker, &walker->run, err)) != GW_OK) break;
    /* A failed look-up must not pass for an answer. */
    status = gw_db_status(walker->db, status, err);
    if (status != GW_OK) walker->batch.count = 0;
    return status == GW_OK ? gw_batch_flush(&walker->batch, err) : status;
}

gw_status gw_walk_block(gw_walker *walker, const gw_epoch *epoch, int64_t block, gw_error *err)
{
    const gw_status status =
        gw_epoch_read_part(walker->db, epoch, GW_FIRST_BLOCK_PART + block, &walker->plain, err);
    return status == GW_OK ? gw_epoch_report(walker->db, visit_runs(walker, err), epoch, err)
                           : status;
}

gw_status gw_walk_epoch(gw_walker *walker, const gw_epoch *epoch, gw_error *err)
{
    gw_status status = GW_OK;
    for (int64_t block = 0; status == GW_OK && block < epoch->blocks; block++)
        status = gw_walk_block(walker, epoch, block, err);
    return status;
}

gw_status gw_walk_overlay(gw_walker *walker, gw_rows *rows, gw_error *err)
{
    gw_db *db = walker->db;
    while (gw_rows_next(rows)) {
        gw_rows *chunk =
            gw_db_query(db, "SELECT data, min_time, absorbed_at FROM overlay WHERE id = ?1",
                        gw_rows_number(rows, 0));
        if (!gw_rows_next(chunk))
            return gw_db_status(
                db, gw_fail(err, GW_ERR_CORRUPT, "%s has a damaged index", gw_db_path(db)), err);
        gw_status status =
            gw_blob_unpack(gw_db_codec(db), gw_rows_bytes(chunk, 0), &walker->plain, err);
        if (status == GW_OK) status = visit_runs(walker, err);
        if (status != GW_OK)
            return report_span(db, status, gw_rows_number(chunk, 1), gw_rows_number(chunk, 2), err);
    }
    return gw_db_status(db, GW_OK, err);
}

gw_status gw_epoch_read_boxes(gw_db *db, const gw_epoch *epoch, gw_buffer *boxes, gw_error *err)
{
    gw_status status = gw_epoch_read_part(db, epoch, GW_BOXES_PART, boxes, err);
    if (status == GW_OK && boxes->size != (size_t)epoch->blocks * sizeof(gw_box))
        status = gw_epoch_report(
            db, gw_fail(err, GW_ERR_CORRUPT, "it has the wrong number of boxes"), epoch, err);
    if (status != GW_OK) gw_buffer_clear(boxes);
    return status;
}

static gw_status add_block(gw_handles *blocks, int64_t block, gw_error *err)
{
    if (!GW_RESERVE(blocks->handles, blocks->capacity, blocks->count + 1))
        return gw_fail_memory(err);
    blocks->handles[blocks->count++] = (uint32_t)block;
    return GW_OK;
}

gw_status gw_epoch_find_id(gw_walker *walker, const gw_epoch *epoch, gw_text id, gw_handles *blocks,
                           gw_error *err)
{
    const uint32_t hash = gw_directory_hash(id), wanted = gw_directory_line(epoch, hash, 0);
    gw_status status =
        gw_epoch_read_part(walker->db, epoch, gw_directory_part(epoch, hash), &walker->plain, err);
    for (size_t at = 0; status == GW_OK && at + sizeof(uint32_t) <= walker->plain.size;
         at += sizeof(uint32_t)) {
        uint32_t line;
        memcpy(&line, walker->plain.data + at, sizeof line);
        const uint32_t block = line ^ wanted;
        if (block >> gw_directory_block_bits(epoch)) continue;
        status = block < epoch->blocks
                     ? add_block(blocks, block, err)
                     : gw_epoch_report(
                           walker->db,
                           gw_fail(err, GW_ERR_CORRUPT, "it names a block that does not exist"),
                           epoch, err);
    }
    return status;
}

gw_status gw_epoch_find(gw_walker *walker, const gw_epoch *epoch, const gw_probe *probe,
                        gw_buffer *boxes, gw_handles *blocks, gw_error *err)
{
    /* Looking up an id costs about as much as reading a block. */
    const bool all = probe->all || (int64_t)probe->id_count > epoch->blocks;
    gw_status status = GW_OK;
    for (size_t i = 0; !all && status == GW_OK && i < probe->id_count; i++)
        status = gw_epoch_find_id(walker, epoch, probe->ids[i], blocks, err);
    if (!all && probe->box_count == 0) return status;
    if (!all && status == GW_OK && boxes->size == 0)
        status = gw_epoch_read_boxes(walker->db, epoch, boxes, err);
    for (int64_t block = 0; status == GW_OK && block < epoch->blocks; block++)
        if (all || gw_probe_meets(probe, (const gw_box *)boxes->data + block))
            status = add_block(blocks, block, err);
    return status;
}
