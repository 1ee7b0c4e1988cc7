/* Distinct texts, numbered from 0 in the order in which they were added. */
#ifndef GW_BASE_TEXT_SET_H
#define GW_BASE_TEXT_SET_H

#include "base/buffer.h"
#include "base/id_map.h"

/* Zero is empty. */
typedef struct {
    gw_id_map slots;
    gw_buffer texts;
    size_t *ends; /* Of each in `texts`. */
    size_t count, capacity;
} gw_text_set;

/* GW_NO_NUMBER if it is not there. */
uint32_t gw_text_set_find(const gw_text_set *set, gw_text text);

/* Finds it, or adds a copy. GW_NO_NUMBER if memory has run out. */
uint32_t gw_text_set_add(gw_text_set *set, gw_text text);

/* It lasts until the next is added. */
gw_text gw_text_set_get(const gw_text_set *set, uint32_t number);

/* Leaves it empty. */
void gw_text_set_free(gw_text_set *set);

#endif
