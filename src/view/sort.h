/* Putting features in order, and keeping only the first few if there is a limit. */
#ifndef GW_VIEW_SORT_H
#define GW_VIEW_SORT_H

#include "base/buffer.h"
#include "view/stored.h"

enum { GW_SORT_BY_ID = -1, GW_SORT_BY_DISTANCE = -2 };

/* Of a sort, a grouping or its measures. */
enum { GW_MAX_KEYS = 64 };

/* Those asked for, then all that tell a group. */
enum { GW_MOST_SORT_KEYS = 2 * GW_MAX_KEYS + 4 };

typedef struct {
    int index; /* Of an attribute, or else a GW_SORT_BY constant. */
    bool descending;
} gw_sort_key;

typedef struct {
    const gw_stored *stored;
    double distance_m;
    gw_value values[]; /* One for each key that is an attribute. */
} gw_sort_row;

/* Zero it, set `limit` and add the keys, then add features. Ties go by id. */
typedef struct {
    size_t limit; /* 0: none. */
    gw_sort_key keys[GW_MOST_SORT_KEYS];
    size_t key_count, value_count;
    gw_buffer rows;
    size_t count;
    bool trimmed; /* The first `limit` rows are in order, and nothing after the last can stay. */
} gw_sorter;

void gw_sorter_add_key(gw_sorter *sorter, gw_sort_key key);

/* Adds the keys of `name,-speed`, which may be NULL. An attribute hides `fid` or `distance`. */
gw_status gw_sorter_parse(gw_sorter *sorter, const char *text, const gw_schema *schema,
                          bool has_distance, gw_error *err);

/* Borrows `stored`, of which `feature` was made. */
gw_status gw_sorter_add(gw_sorter *sorter, const gw_stored *stored, const gw_feature *feature,
                        gw_error *err);

/* Leaves `count` rows, in order. */
gw_status gw_sorter_finish(gw_sorter *sorter, gw_error *err);
const gw_sort_row *gw_sorter_row(const gw_sorter *sorter, size_t index);

/* Drops the rows, and keeps the keys. */
void gw_sorter_clear(gw_sorter *sorter);

/* Of two values of one attribute that has an order. NaN follows every number, and null follows
 * everything. Text goes by code point. */
int gw_value_order(const gw_value *a, const gw_value *b);

/* Takes the items of a list, trimmed, from between its commas. NULL and blank are empty lists. */
gw_status gw_list_split(const char *list, gw_text items[GW_MAX_KEYS], size_t *count, gw_error *err);

/* Finds an attribute, and if `ordered` refuses one whose values have no order. */
gw_status gw_key_find(const gw_schema *schema, gw_text name, bool ordered, int *index,
                      gw_error *err);

#endif
