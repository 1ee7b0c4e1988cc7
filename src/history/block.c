#include "history/block.h"

enum { NEW_PARTITION = 1, CARRIED = 2, FLAG_BITS = 2 };

/* Most bytes of a version equal those of the one before, so the difference is mostly zeros. */
static void exclusive_or(uint8_t *out, const uint8_t *a, const uint8_t *b, size_t size)
{
    size_t i = 0;
    for (; i + 8 <= size; i += 8) {
        uint64_t x, y;
        memcpy(&x, a + i, 8);
        memcpy(&y, b + i, 8);
        memcpy(out + i, &(uint64_t){x ^ y}, 8);
    }
    for (; i < size; i++)
        out[i] = a[i] ^ b[i];
}

static void add_version(gw_buffer *plain, const gw_entry *entry, const gw_run_version *before,
                        const gw_entry *previous)
{
    uint8_t *at = gw_buffer_reserve(plain, 5 * GW_VARINT_MAX_SIZE + entry->value_size);
    if (!at) return;
    const bool moved = entry->partition != before->place.partition;
    at = gw_varint_put(at, (uint64_t)entry->value_size << FLAG_BITS |
                               (entry->flags & GW_ENTRY_CARRIED ? CARRIED : 0) |
                               (moved ? NEW_PARTITION : 0));
    if (moved) at = gw_varint_put(at, entry->partition);
    at = gw_varint_put(at, gw_step_between(before->time_ms, entry->time_ms));
    at =
        gw_varint_put(at, entry->log_time_ms == entry->time_ms
                              ? 0
                              : 1 + gw_step_between(before->place.log_time_ms, entry->log_time_ms));
    at = gw_varint_put(at, gw_step_between(before->place.offset, entry->offset));
    if (previous && previous->value_size == entry->value_size)
        exclusive_or(at, entry->value, previous->value, entry->value_size);
    else
        memcpy(at, entry->value, entry->value_size);
    plain->size = (size_t)(at - plain->data) + entry->value_size;
}

void gw_block_add_run(gw_block_writer *block, gw_text id, const gw_entry *const *versions,
                      size_t count, int64_t handover_ms)
{
    gw_buffer *plain = &block->plain;
    gw_buffer_add_varint(plain, id.size);
    gw_buffer_add(plain, id.data, id.size);
    gw_buffer_add_varint(plain, count << 1 | (handover_ms != GW_NO_HANDOVER));
    gw_run_version before = block->first;
    for (size_t i = 0; i < count; i++) {
        add_version(plain, versions[i], &before, i ? versions[i - 1] : NULL);
        before =
            (gw_run_version){.time_ms = versions[i]->time_ms, .place = gw_entry_place(versions[i])};
        if (i == 0) block->first = before;
    }
    if (handover_ms != GW_NO_HANDOVER)
        gw_buffer_add_varint(plain, gw_step_between(before.time_ms, handover_ms));
}

void gw_block_restart(gw_block_writer *block)
{
    gw_buffer_clear(&block->plain);
    block->first = (gw_run_version){0};
}

void gw_run_start(gw_run *run, gw_buffer *plain)
{
    run->unread = gw_unread_of(gw_buffer_bytes(plain));
    run->first = (gw_run_version){0};
}

/* Turns `version` from the one before into the next. */
static inline void take_version(gw_unread *unread, gw_run_version *version)
{
    const uint64_t head = gw_take_varint(unread);
    version->carried = head & CARRIED;
    if (head & NEW_PARTITION)
        version->place.partition = (int32_t)(gw_take_varint(unread) % GW_MAX_PARTITIONS);
    version->time_ms = gw_step_from(version->time_ms, gw_take_varint(unread));
    const uint64_t log_step = gw_take_varint(unread);
    version->place.log_time_ms =
        log_step ? gw_step_from(version->place.log_time_ms, log_step - 1) : version->time_ms;
    version->place.offset = gw_step_from(version->place.offset, gw_take_varint(unread));
    const gw_bytes value = gw_take_bytes(unread, head >> FLAG_BITS);
    version->value = (uint8_t *)value.data;
    version->value_size = value.size;
}

gw_status gw_run_next(gw_run *run, gw_error *err)
{
    gw_unread unread = run->unread;
    run->count = 0;
    if (unread.at == unread.end) return GW_OK;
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
    if (unread.failed) return gw_fail(err, GW_ERR_CORRUPT, "a run is cut short");
    run->unread = unread;
    run->first = run->versions[0];
    run->count = count;
    run->restored = 1;
    return GW_OK;
}

gw_bytes gw_run_value(gw_run *run, size_t index)
{
    for (; run->restored <= index; run->restored++) {
        const gw_run_version *version = &run->versions[run->restored];
        if (version->value_size == version[-1].value_size)
            exclusive_or(version->value, version->value, version[-1].value, version->value_size);
    }
    return (gw_bytes){run->versions[index].value, run->versions[index].value_size};
}
