#include "history/block.h"

#include "base/arena.h"

#include <stdlib.h>

enum { NEW_PARTITION = 1, CARRIED = 2, FLAG_BITS = 2 };

/* Makes `version` that of the entry. */
static void add_version(gw_buffer *plain, const gw_entry *entry, gw_run_version *version)
{
    uint8_t *at = gw_buffer_reserve(plain, 4 * GW_VARINT_MAX_SIZE);
    if (!at) return;
    const bool moved = entry->partition != version->place.partition;
    at = gw_varint_put(at, gw_step_between(version->place.offset, entry->offset) << FLAG_BITS |
                               (entry->flags & GW_ENTRY_CARRIED ? CARRIED : 0) |
                               (moved ? NEW_PARTITION : 0));
    if (moved) at = gw_varint_put(at, entry->partition);
    at = gw_varint_put(at, gw_step_between(version->time_ms, entry->time_ms));
    at = gw_varint_put(at,
                       entry->log_time_ms == entry->time_ms
                           ? 0
                           : 1 + gw_step_between(version->place.log_time_ms, entry->log_time_ms));
    plain->size = (size_t)(at - plain->data);
    *version = (gw_run_version){.time_ms = entry->time_ms, .place = gw_entry_place(entry)};
}

static void add_value(gw_buffer *deltas, gw_fields *fields, const gw_entry *entry)
{
    gw_delta_add(deltas, fields, (gw_bytes){entry->value, entry->value_size}, entry->time_ms);
}

static void add_sized(gw_buffer *plain, gw_bytes bytes)
{
    gw_buffer_add_varint(plain, bytes.size);
    gw_buffer_add(plain, bytes.data, bytes.size);
}

void gw_block_add_run(gw_block_writer *block, gw_text id, const gw_entry *const *versions,
                      size_t count, int64_t handover_ms)
{
    gw_buffer *plain = &block->plain;
    if (plain->size == 0) add_value(plain, &block->model, versions[0]);
    add_sized(plain, gw_text_bytes(id));
    block->size += id.size;
    gw_buffer_add_varint(plain, count << 1 | (handover_ms != GW_NO_HANDOVER));
    gw_run_version version = block->first;
    gw_fields fields;
    gw_fields_copy(&fields, &block->model);
    gw_buffer_clear(&block->deltas);
    for (size_t i = 0; i < count; i++) {
        add_version(plain, versions[i], &version);
        if (i == 0) block->first = version;
        add_value(&block->deltas, &fields, versions[i]);
        block->size += versions[i]->value_size;
    }
    if (handover_ms != GW_NO_HANDOVER)
        gw_buffer_add_varint(plain, gw_step_between(version.time_ms, handover_ms));
    add_sized(plain, gw_buffer_bytes(&block->deltas));
    plain->failed |= block->deltas.failed;
}

void gw_block_restart(gw_block_writer *block)
{
    gw_buffer_clear(&block->plain);
    *block = (gw_block_writer){.plain = block->plain, .deltas = block->deltas};
}

void gw_block_free(gw_block_writer *block)
{
    gw_buffer_free(&block->plain);
    gw_buffer_free(&block->deltas);
}

void gw_run_start(gw_run *run, const gw_buffer *plain)
{
    run->unread = gw_unread_of(gw_buffer_bytes(plain));
    run->first = (gw_run_version){0};
    run->model.count = run->model.changed = 0;
    gw_delta_take(&run->unread, &run->model);
    if (run->arena) gw_arena_reset(run->arena);
}

/* Turns `version` from the one before into the next. */
static void take_version(gw_unread *unread, gw_run_version *version)
{
    const uint64_t head = gw_take_varint(unread);
    version->carried = head & CARRIED;
    version->place.offset = gw_step_from(version->place.offset, head >> FLAG_BITS);
    if (head & NEW_PARTITION)
        version->place.partition = (int32_t)(gw_take_varint(unread) % GW_MAX_PARTITIONS);
    version->time_ms = gw_step_from(version->time_ms, gw_take_varint(unread));
    const uint64_t log_step = gw_take_varint(unread);
    version->place.log_time_ms =
        log_step ? gw_step_from(version->place.log_time_ms, log_step - 1) : version->time_ms;
}

__attribute__((flatten)) gw_status gw_run_next(gw_run *run, gw_error *err)
{
    gw_unread unread = run->unread;
    run->count = 0;
    if (unread.at == unread.end && !unread.failed) return GW_OK;
    run->id = gw_bytes_text(gw_take_bytes(&unread, gw_take_varint(&unread)));
    const uint64_t head = gw_take_varint(&unread), count = head >> 1;
    if (count == 0 || count > (size_t)(unread.end - unread.at))
        return gw_fail(err, GW_ERR_CORRUPT, "a run has a wrong length");
    if (!GW_RESERVE(run->versions, run->capacity, count)) return gw_fail_memory(err);
    gw_run_version version = run->first;
    for (size_t i = 0; i < count; i++) {
        take_version(&unread, &version);
        run->versions[i] = version;
    }
    run->handover_ms =
        head & 1 ? gw_step_from(version.time_ms, gw_take_varint(&unread)) : GW_NO_HANDOVER;
    run->deltas = gw_take_bytes(&unread, gw_take_varint(&unread));
    if (unread.failed) return gw_fail(err, GW_ERR_CORRUPT, "a run is cut short");
    run->unread = unread;
    run->first = run->versions[0];
    run->count = count;
    run->applied = 0;
    run->values = NULL;
    return GW_OK;
}

static gw_status read_on_to(gw_run *run, size_t index, gw_bytes *value, gw_error *err)
{
    if (run->applied == 0) {
        run->unapplied = gw_unread_of(run->deltas);
        gw_fields_copy(&run->fields, &run->model);
    }
    for (; run->applied <= index; run->applied++)
        gw_delta_take(&run->unapplied, &run->fields);
    if (run->unapplied.failed) return gw_fail(err, GW_ERR_CORRUPT, "a value is cut short");
    *value = gw_fields_value(&run->fields, run->versions[index].time_ms, run->arena);
    return value->data ? GW_OK : gw_fail_memory(err);
}

/* Deltas only lead forwards, and starting over for each value would take quadratic time. */
static gw_status read_all(gw_run *run, gw_error *err)
{
    gw_bytes *values = gw_arena_alloc(run->arena, run->count * sizeof *values);
    gw_status status = values ? GW_OK : gw_fail_memory(err);
    run->applied = 0;
    for (size_t i = 0; status == GW_OK && i < run->count; i++)
        status = read_on_to(run, i, &values[i], err);
    if (status == GW_OK) run->values = values;
    return status;
}

gw_status gw_run_value(gw_run *run, size_t index, gw_bytes *value, gw_error *err)
{
    if (!run->arena && !(run->arena = gw_arena_new())) return gw_fail_memory(err);
    if (index >= run->applied) return read_on_to(run, index, value, err);
    const gw_status status = run->values ? GW_OK : read_all(run, err);
    if (run->values) *value = run->values[index];
    return status;
}

void gw_run_free(gw_run *run)
{
    free(run->versions);
    gw_arena_free(run->arena);
}
