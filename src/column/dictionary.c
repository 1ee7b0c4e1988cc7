#include "column/dictionary.h"

enum {
    ITEMS_ON_TRUST = 128,
    MOST_BYTES = 64 << 10, /* Even the smallest query reads them all. */
    LONGEST_ITEM = 256,
    BLOCKS_ON_TRUST = 8,
    LEAST_SHARE_REUSED = 16
};

bool gw_dictionary_begin_block(gw_dictionary *dictionary)
{
    pthread_mutex_lock(&dictionary->mutex);
    const size_t count = dictionary->items.count;
    const bool is_useful = ++dictionary->blocks <= BLOCKS_ON_TRUST || count < ITEMS_ON_TRUST ||
                           (size_t)dictionary->reused * LEAST_SHARE_REUSED >= count;
    if (!is_useful) gw_dictionary_end_block(dictionary);
    return is_useful;
}

void gw_dictionary_end_block(gw_dictionary *dictionary)
{
    pthread_mutex_unlock(&dictionary->mutex);
}

/* Among n draws from N items, about n * n / 2N come again. So the reuses tell whether all would
 * fit. */
static bool has_room(const gw_dictionary *dictionary, gw_text item)
{
    const size_t count = dictionary->items.count;
    return item.size <= LONGEST_ITEM && dictionary->items.texts.size < MOST_BYTES &&
           count < GW_MOST_SHARED_ITEMS &&
           (count < ITEMS_ON_TRUST ||
            count * count < (size_t)dictionary->reused * 2 * GW_MOST_SHARED_ITEMS);
}

uint32_t gw_dictionary_number(gw_dictionary *dictionary, gw_text item)
{
    gw_buffer *first_blocks = &dictionary->first_blocks;
    const size_t count = dictionary->items.count;
    const uint32_t number =
        has_room(dictionary, item) && gw_buffer_reserve(first_blocks, sizeof(uint32_t))
            ? gw_text_set_add(&dictionary->items, item)
            : gw_text_set_find(&dictionary->items, item);
    if (number == count) gw_buffer_add(first_blocks, &dictionary->blocks, sizeof(uint32_t));
    if (number >= first_blocks->size / sizeof(uint32_t) || !first_blocks->data) return number;
    uint32_t *first_block = (uint32_t *)first_blocks->data + number;
    if (*first_block && *first_block != dictionary->blocks) {
        dictionary->reused++;
        *first_block = 0;
    }
    return number;
}

void gw_dictionary_free(gw_dictionary *dictionary)
{
    gw_text_set_free(&dictionary->items);
    gw_buffer_free(&dictionary->first_blocks);
}
