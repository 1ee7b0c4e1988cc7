#include "store/merge.h"

#include "base/pages.h"

#include <stdlib.h>

/* Its key, a NUL, its attributes and its label lie at `start` of the bytes. An erasure has its id
 * and its span in place of a key and attributes. */
struct gw_held_update {
    int64_t arrival_ms;
    gw_place place;
    int64_t time_ms;
    size_t start;
    uint32_t packed_size, label_size;
    uint16_t key_size;
    uint8_t side, kind;
    bool is_sweep;
};

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static int by_arrival(const void *left, const void *right)
{
    const gw_held_update *a = left, *b = right;
    int order = COMPARE(a->arrival_ms, b->arrival_ms);
    if (!order) order = a->side - b->side;
    if (!order) order = a->place.partition - b->place.partition;
    return order ? order : COMPARE(a->place.offset, b->place.offset);
}

gw_status gw_merge_hold(gw_merge *merge, gw_side side, const gw_update *update, int64_t arrival_ms,
                        gw_error *err)
{
    if (!GW_RESERVE_PAGES(merge->all, merge->capacity, merge->count + 1))
        return gw_fail_memory(err);
    const bool is_change = update->kind == GW_UPDATE_CHANGE;
    gw_bytes key = is_change || update->kind == GW_UPDATE_DELETE ? update->key : (gw_bytes){0};
    gw_bytes packed = is_change ? update->packed : (gw_bytes){0};
    if (update->kind == GW_UPDATE_ERASURE) {
        key = gw_text_bytes(update->erasure.id);
        packed = (gw_bytes){(const uint8_t *)&update->erasure, sizeof update->erasure};
    }
    gw_held_update *held = &merge->all[merge->count++];
    *held = (gw_held_update){.arrival_ms = arrival_ms,
                             .place = update->place,
                             .time_ms = update->time_ms,
                             .start = merge->bytes.size,
                             .packed_size = (uint32_t)packed.size,
                             .label_size = is_change ? (uint32_t)update->label.size : 0,
                             .key_size = (uint16_t)key.size,
                             .side = (uint8_t)side,
                             .kind = (uint8_t)update->kind,
                             .is_sweep = update->kind == GW_UPDATE_CLEAR && update->is_sweep};
    gw_buffer_add(&merge->bytes, key.data, key.size);
    gw_buffer_add_char(&merge->bytes, '\0');
    gw_buffer_add(&merge->bytes, packed.data, packed.size);
    if (is_change) gw_buffer_add(&merge->bytes, update->label.data, held->label_size);
    if (merge->count == 1 || arrival_ms < merge->first_ms) merge->first_ms = arrival_ms;
    merge->is_unsorted |= merge->count > 1 && by_arrival(held - 1, held) > 0;
    return gw_buffer_status(&merge->bytes, err);
}

static gw_update update_of(const gw_merge *merge, const gw_held_update *held)
{
    const uint8_t *key = merge->bytes.data + held->start, *packed = key + held->key_size + 1;
    gw_update update = {.kind = (gw_update_kind)held->kind,
                        .place = held->place,
                        .time_ms = held->time_ms,
                        .key = {key, held->key_size}};
    if (update.kind == GW_UPDATE_CHANGE) {
        update.packed = (gw_bytes){packed, held->packed_size};
        update.label = (gw_text){(const char *)packed + held->packed_size, held->label_size};
    } else if (update.kind == GW_UPDATE_ERASURE) {
        memcpy(&update.erasure, packed, sizeof update.erasure);
        update.erasure.id = gw_bytes_text(update.key);
    } else {
        update.is_sweep = held->is_sweep;
    }
    return update;
}

static void drop_first(gw_merge *merge, size_t count)
{
    gw_buffer kept = merge->spare;
    gw_buffer_clear(&kept);
    merge->left = merge->count -= count;
    for (size_t i = 0; i < merge->count; i++) {
        gw_held_update held = merge->all[count + i];
        const uint8_t *bytes = merge->bytes.data + held.start;
        held.start = kept.size;
        gw_buffer_add(&kept, bytes, (size_t)held.key_size + 1 + held.packed_size + held.label_size);
        merge->all[i] = held;
    }
    merge->spare = merge->bytes;
    merge->bytes = kept;
    merge->first_ms = merge->all->arrival_ms;
}

gw_status gw_merge_release(gw_merge *merge, int64_t until_ms, gw_release_fn *release, void *ctx,
                           gw_error *err)
{
    if (merge->count == 0 || merge->first_ms > until_ms) return GW_OK;
    if (merge->is_unsorted) qsort(merge->all, merge->count, sizeof *merge->all, by_arrival);
    merge->is_unsorted = false;
    gw_status status = GW_OK;
    const gw_held_update *held = merge->all, *end = held + merge->count;
    gw_update batch[GW_UPDATE_BATCH];
    while (status == GW_OK && held < end && held->arrival_ms <= until_ms) {
        const gw_side side = held->side;
        size_t count = 0;
        while (count < GW_UPDATE_BATCH && held < end && held->arrival_ms <= until_ms &&
               held->side == side)
            batch[count++] = update_of(merge, held++);
        status = release(side, batch, count, ctx, err);
    }
    drop_first(merge, (size_t)(held - merge->all));
    return status == GW_OK ? gw_buffer_status(&merge->bytes, err) : status;
}

void gw_merge_free(gw_merge *merge)
{
    GW_FREE_PAGES(merge->all, merge->capacity);
    gw_buffer_free(&merge->bytes);
    gw_buffer_free(&merge->spare);
}
