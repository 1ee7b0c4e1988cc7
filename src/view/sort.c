#include "view/sort.h"

#include "base/task.h"
#include "base/text.h"

#include <geowake/serving.h>

#include <stdlib.h>

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

int gw_value_order(const gw_value *a, const gw_value *b)
{
    if (a->kind == GW_NULL || b->kind == GW_NULL) return ORDER(b->kind, a->kind);
    switch (a->kind) {
    case GW_STRING: return gw_bytes_order(gw_text_bytes(a->text), gw_text_bytes(b->text));
    case GW_BYTES: return gw_bytes_order(a->bytes, b->bytes);
    case GW_UUID:
        return gw_bytes_order((gw_bytes){a->uuid, sizeof a->uuid},
                              (gw_bytes){b->uuid, sizeof b->uuid});
    case GW_BOOLEAN: return a->boolean - b->boolean;
    case GW_FLOAT:
    case GW_DOUBLE:
        if (isnan(a->real) || isnan(b->real)) return !isnan(b->real) - !isnan(a->real);
        return ORDER(a->real, b->real);
    default: return ORDER(a->integer, b->integer); /* A time is in the same place. */
    }
}

gw_status gw_list_split(const char *list, gw_text items[GW_MAX_KEYS], size_t *count, gw_error *err)
{
    *count = 0;
    if (!list || !gw_text_trim(gw_text_of(list)).size) return GW_OK;
    for (const char *at = list;; at++) {
        if (*count == GW_MAX_KEYS)
            return gw_fail(err, GW_ERR_INVALID, "more than %d items", GW_MAX_KEYS);
        const gw_text item = {at, strcspn(at, ",")};
        items[*count] = gw_text_trim(item);
        if (!items[(*count)++].size)
            return gw_fail(err, GW_ERR_INVALID, "item %zu is empty", *count);
        at += item.size;
        if (!*at) return GW_OK;
    }
}

gw_status gw_key_find(const gw_schema *schema, gw_text name, bool ordered, int *index,
                      gw_error *err)
{
    char *string = strndup(name.data, name.size);
    const gw_status status =
        string ? gw_schema_find(schema, string, index, err) : gw_fail_memory(err);
    free(string);
    if (status != GW_OK || !ordered) return status;
    const gw_attribute *a = &schema->attributes[*index];
    if (a->kind != GW_LIST && a->kind != GW_MAP && a->kind != GW_GEOMETRY) return GW_OK;
    return gw_fail(err, GW_ERR_INVALID, "%s is a %s, which has no order", a->name, a->type_name);
}

void gw_sorter_add_key(gw_sorter *sorter, gw_sort_key key)
{
    sorter->keys[sorter->key_count++] = key;
    sorter->value_count += key.index >= 0;
}

static bool names(gw_text name, const char *built_in, const gw_schema *schema)
{
    return gw_text_equals(name, gw_text_of(built_in)) && gw_schema_index(schema, built_in) < 0;
}

/* Reads `-a`, `+a`, `a DESC` or `a ASC`, and leaves the name. */
static bool take_direction(gw_text *item)
{
    const char sign = *item->data, *space = memrchr(item->data, ' ', item->size);
    if (sign == '-' || sign == '+') {
        *item = (gw_text){item->data + 1, item->size - 1};
        return sign == '-';
    }
    if (!space) return false;
    const size_t before = (size_t)(space - item->data);
    const gw_text word = {space + 1, item->size - before - 1};
    const bool descending = gw_text_is(word, "desc");
    if (descending || gw_text_is(word, "asc")) *item = gw_text_trim((gw_text){item->data, before});
    return descending;
}

gw_status gw_sorter_parse(gw_sorter *sorter, const char *text, const gw_schema *schema,
                          bool has_distance, gw_error *err)
{
    gw_text items[GW_MAX_KEYS];
    size_t count;
    gw_status status = gw_list_split(text, items, &count, err);
    for (size_t i = 0; i < count && status == GW_OK; i++) {
        gw_text name = items[i];
        gw_sort_key key = {.descending = take_direction(&name)};
        if (names(name, "fid", schema) || names(name, GW_ORDER_OF_IDS, schema))
            key.index = GW_SORT_BY_ID;
        else if (!names(name, "distance", schema))
            status = gw_key_find(schema, name, true, &key.index, err);
        else if (has_distance)
            key.index = GW_SORT_BY_DISTANCE;
        else
            status =
                gw_fail(err, GW_ERR_INVALID, "only the features of a near query have a distance");
        gw_sorter_add_key(sorter, key);
    }
    if (status != GW_OK) gw_error_prefix(err, "sort");
    return status;
}

static size_t row_size(const gw_sorter *sorter)
{
    return sizeof(gw_sort_row) + sorter->value_count * sizeof(gw_value);
}

const gw_sort_row *gw_sorter_row(const gw_sorter *sorter, size_t index)
{
    return (const gw_sort_row *)(sorter->rows.data + index * row_size(sorter));
}

static int row_order(const void *first, const void *second, void *ctx)
{
    const gw_sorter *sorter = ctx;
    const gw_sort_row *a = first, *b = second;
    const gw_value *value_a = a->values, *value_b = b->values;
    for (const gw_sort_key *key = sorter->keys; key < sorter->keys + sorter->key_count; key++) {
        int order;
        bool reversed = key->descending;
        if (key->index == GW_SORT_BY_DISTANCE) {
            order = ORDER(a->distance_m, b->distance_m);
        } else if (key->index == GW_SORT_BY_ID) {
            order = strcmp(a->stored->id, b->stored->id);
        } else {
            reversed &= value_a->kind != GW_NULL && value_b->kind != GW_NULL;
            order = gw_value_order(value_a++, value_b++);
        }
        if (order) return reversed ? -order : order;
    }
    return strcmp(a->stored->id, b->stored->id);
}

/* The R-tree gives the nearest all but in order, which suits an insertion sort. False, with the
 * rows in any order, as soon as they prove not to be. */
static bool sort_nearest(gw_sorter *sorter)
{
    enum { MOVES_PER_ROW = 16 };
    const gw_sort_key key = sorter->keys[0];
    if (sorter->key_count != 1 || key.index != GW_SORT_BY_DISTANCE || key.descending) return false;
    gw_sort_row *rows = (gw_sort_row *)sorter->rows.data;
    for (size_t i = 1, moves = 0; i < sorter->count; i++) {
        const gw_sort_row row = rows[i];
        size_t to = i;
        for (; to && rows[to - 1].distance_m >= row.distance_m; to--) {
            if (rows[to - 1].distance_m == row.distance_m &&
                row_order(&rows[to - 1], &row, sorter) < 0)
                break;
            rows[to] = rows[to - 1];
        }
        rows[to] = row;
        moves += i - to;
        if (moves > MOVES_PER_ROW * i) return false;
    }
    return true;
}

static gw_status sort_rows(gw_sorter *sorter, gw_error *err)
{
    if (!sorter->count || sort_nearest(sorter)) return GW_OK;
    return gw_task_sort(sorter->rows.data, sorter->count, row_size(sorter), row_order, sorter, err);
}

gw_status gw_sorter_finish(gw_sorter *sorter, gw_error *err)
{
    const gw_status status = sort_rows(sorter, err);
    sorter->trimmed = sorter->limit && sorter->count >= sorter->limit;
    if (sorter->trimmed) sorter->count = sorter->limit;
    sorter->rows.size = sorter->count * row_size(sorter);
    return status;
}

gw_status gw_sorter_add(gw_sorter *sorter, const gw_stored *stored, const gw_feature *feature,
                        gw_error *err)
{
    gw_sort_row *row = (gw_sort_row *)gw_buffer_reserve(&sorter->rows, row_size(sorter));
    if (!row) return gw_fail_memory(err);
    row->stored = stored;
    row->distance_m = feature->distance_m;
    gw_value *value = row->values;
    for (size_t i = 0; i < sorter->key_count; i++)
        if (sorter->keys[i].index >= 0) *value++ = gw_feature_get(feature, sorter->keys[i].index);
    if (sorter->trimmed && row_order(row, gw_sorter_row(sorter, sorter->limit - 1), sorter) > 0)
        return GW_OK;
    sorter->rows.size += row_size(sorter);
    /* Sorting each time the rows reach twice the limit costs what a heap would. */
    return ++sorter->count / 2 >= sorter->limit && sorter->limit ? gw_sorter_finish(sorter, err)
                                                                 : GW_OK;
}

void gw_sorter_clear(gw_sorter *sorter)
{
    gw_buffer_free(&sorter->rows);
    sorter->count = 0;
    sorter->trimmed = false;
}
