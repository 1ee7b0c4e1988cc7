/* The items of one column that a slab's blocks share, while the slab is made. It grows only as long
 * as its items come again in other blocks. */
#ifndef GW_COLUMN_DICTIONARY_H
#define GW_COLUMN_DICTIONARY_H

#include "base/text_set.h"

#include <pthread.h>

enum { GW_MOST_SHARED_ITEMS = 8192 };

/* Zero is empty. */
typedef struct {
    pthread_mutex_t mutex;
    gw_text_set items;
    gw_buffer first_blocks; /* By item: the block that added it, or 0 once another has used it. */
    uint32_t blocks, reused;
} gw_dictionary;

/* One block at a time has it. False, with nothing to end, once it has proved useless. */
bool gw_dictionary_begin_block(gw_dictionary *dictionary);
void gw_dictionary_end_block(gw_dictionary *dictionary);

/* Finds the item, or adds it if there is room. Otherwise GW_NO_NUMBER. */
uint32_t gw_dictionary_number(gw_dictionary *dictionary, gw_text item);

void gw_dictionary_free(gw_dictionary *dictionary);

#endif
