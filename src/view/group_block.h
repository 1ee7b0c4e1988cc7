/* A block whose rows have been dealt into groups of its own, and what its measures need of that. */
#ifndef GW_VIEW_GROUP_BLOCK_H
#define GW_VIEW_GROUP_BLOCK_H

#include "base/pages.h"
#include "view/grouper_parts.h"

/* The block's groups are numbered from 1. The rows that are not chosen are in 0. */
typedef struct {
    gw_grouper *grouper;
    const gw_cells *cells;
    gw_block *block;
    size_t group_count;
    uint32_t *group_of;       /* By row. */
    uint32_t *groups, *sizes; /* By the block's group: the grouper's, and how many rows it has. */
    int64_t *ids;             /* By run: its id's word, if `has_ids`. */
    bool has_ids;
    /* Each has room for an item for each row, and one more. */
    int64_t *spare_numbers;
    gw_number_total *spare_totals;
    uint32_t *spare[4];
} gw_dealt_block;

/* Reads the column of an attribute, GW_OF_TIME or GW_OF_LOG_TIME. */
gw_status gw_dealt_read(const gw_dealt_block *dealt, int index, const gw_column **column,
                        gw_error *err);

static inline bool gw_numbers_are_words(const gw_column *column, gw_kind kind)
{
    return column->form == GW_FORM_INTEGER &&
           (kind == GW_INTEGER || kind == GW_LONG || kind == GW_DATE || kind == GW_TIMESTAMP);
}

/* Of a source with a column. */
static inline gw_status gw_dealt_value(const gw_dealt_block *dealt, int index,
                                       const gw_column *column, size_t row, gw_value *value,
                                       gw_error *err)
{
    const gw_kind kind = gw_group_source_kind(dealt->grouper->plan.schema, index);
    if (!gw_numbers_are_words(column, kind) || !gw_column_has_number(column, row))
        return gw_cells_value(dealt->cells, index, row, value, err);
    value->kind = kind;
    value->integer = column->numbers[row];
    return GW_OK;
}

/* Turns to the column of another block. False if memory has run out. */
static inline bool gw_item_words_begin(gw_item_words *items, const gw_column *column)
{
    items->blocks++;
    return GW_RESERVE_PAGES(items->all, items->capacity, column->item_count + 1);
}

/* Unless `*is_known`, the caller fills it in. A number never is. */
static inline gw_item_word *gw_item_word_at(const gw_item_words *items, const gw_column *column,
                                            size_t row, bool *is_known)
{
    const size_t code = column->codes ? (size_t)column->codes[row] : 0;
    const size_t place = column->item_count - code;
    const uint64_t origin = place < column->shared_count ? ~column->dictionary : items->blocks;
    gw_item_word *item = &items->all[place];
    *is_known = code && item->origin == origin;
    item->origin = origin;
    return item;
}

/* Gives the runs with a chosen row their `ids`. */
gw_status gw_dealt_read_ids(gw_dealt_block *dealt, gw_error *err);

gw_status gw_dealt_add_measures(gw_dealt_block *dealt, gw_error *err);

#endif
