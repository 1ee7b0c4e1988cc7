/* The inside of a grouper. */
#ifndef GW_VIEW_GROUPER_PARTS_H
#define GW_VIEW_GROUPER_PARTS_H

#include "aggregate/keys.h"
#include "aggregate/members.h"
#include "aggregate/numbers.h"
#include "view/grouper.h"
#include "view/groups.h"

/* A key has a word for the bucket's start, for each `by` value, and for the cell's x and y or the
 * zone's id and name. If a `by` value can be a number, a last word has a bit for each null one. */
enum { GW_MOST_KEY_WORDS = GW_MAX_KEYS + 4 };

/* One measure, by group, in the least that holds it. The members hold a count of the ids. */
typedef struct {
    enum { GW_IN_COUNTS, GW_IN_NUMBERS, GW_IN_TOTALS, GW_IN_MEMBERS } form;
    gw_number_measure of_numbers;
    int64_t *counts;
    gw_number_total *numbers;
    gw_total *totals;
    size_t capacity;
} gw_measure_column;

typedef struct {
    uint64_t origin; /* The block or the dictionary that it is from. */
    int64_t word;
    bool is_absent;
} gw_item_word;

/* What is known of a column's items, so that each is read only once. */
typedef struct {
    gw_item_word *all; /* From the last, so that those of a dictionary keep their places. */
    size_t capacity;
    uint64_t blocks;
} gw_item_words;

struct gw_grouper {
    gw_grouper_options options;
    gw_group_plan plan;
    gw_schema *schema;               /* Of the groups. */
    gw_sorter sorter;                /* Only its keys and its limit. */
    size_t first_by, first_place;    /* Where those words are in a key. */
    bool is_text[GW_MOST_KEY_WORDS]; /* Such a word is from `words`. */
    bool marks_nulls;
    gw_words words;
    gw_keys keys; /* By group. */
    gw_measure_column measures[GW_MAX_KEYS];
    gw_members members; /* If a measure counts the ids. */
    bool counts_ids;
    uint64_t seed;
    gw_handles zones; /* That were last found. */
    gw_buffer work;   /* The rest are for grouping blocks. */
    gw_item_words by_items[GW_MAX_KEYS], measured_items[GW_MAX_KEYS];
};

/* The word of a value that is not null. */
int64_t gw_grouper_word(gw_grouper *self, const gw_value *value);

/* Puts the word of a `by` value in a key whose last word began as zero. */
static inline void gw_grouper_put_by(const gw_grouper *self, int64_t *key, size_t number,
                                     bool is_null, int64_t word)
{
    key[self->first_by + number] = is_null ? GW_NO_WORD : word;
    if (is_null && !self->is_text[self->first_by + number])
        key[self->keys.width - 1] |= (int64_t)(UINT64_C(1) << number);
}

/* Puts a zone's two words in a key. */
void gw_grouper_put_zone(gw_grouper *self, int64_t *key, uint32_t zone);

gw_status gw_grouper_find_cell(const gw_grouper *self, gw_point position, int64_t cell[2],
                               gw_error *err);

/* Gives the group of each key, which is made if it is new. False if memory has run out. */
bool gw_grouper_find_groups(gw_grouper *self, const int64_t *keys, size_t count, uint32_t *groups);

#endif
