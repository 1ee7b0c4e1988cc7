#include "pipeline/objects/table.h"

#include "base/buffer.h"
#include "base/hash.h"

#include <stdlib.h>

size_t gw_object_values_seek(const gw_object_values *values, const char *item, bool *found)
{
    size_t low = 0, high = values->count;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (strcmp(values->items[middle], item) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    *found = low < values->count && strcmp(values->items[low], item) == 0;
    return low;
}

bool gw_object_values_insert(gw_object_values *values, size_t index, const char *item)
{
    /* Most lists hold one item, so they start smaller than GW_RESERVE would make them. */
    if (values->count == values->capacity) {
        const size_t capacity = values->capacity * 2 + 1;
        char **items = (char **)realloc((void *)values->items, capacity * sizeof *items);
        if (!items) return false;
        values->items = items;
        values->capacity = capacity;
    }
    char *copy = strdup(item), **place = values->items + index;
    if (!copy) return false;
    memmove((void *)(place + 1), (void *)place, (values->count++ - index) * sizeof *place);
    *place = copy;
    return true;
}

void gw_object_values_remove(gw_object_values *values, size_t index)
{
    char **place = values->items + index;
    free(*place);
    memmove((void *)place, (void *)(place + 1), (--values->count - index) * sizeof *place);
}

void gw_object_values_free(gw_object_values *values)
{
    for (size_t i = 0; i < values->count; i++)
        free(values->items[i]);
    free((void *)values->items);
    *values = (gw_object_values){0};
}

gw_object *gw_object_ensure(gw_object_table *table, const char *id)
{
    const uint32_t hash = gw_key_hash(gw_text_of(id));
    uint32_t number;
    GW_ID_MAP_FIND(&table->slots, hash, number, strcmp(table->objects[number]->id, id) == 0);
    if (number != GW_NO_NUMBER) return table->objects[number];
    if (!GW_RESERVE(table->objects, table->capacity, table->count + 1) ||
        !gw_id_map_reserve(&table->slots, 1))
        return NULL;
    const size_t id_size = strlen(id) + 1;
    gw_object *object =
        calloc(1, sizeof *object + table->width * sizeof(gw_object_values) + id_size);
    if (!object) return NULL;
    object->table = table;
    object->id = memcpy(object->values + table->width, id, id_size);
    object->number = (uint32_t)table->count++;
    table->objects[object->number] = object;
    gw_id_map_add(&table->slots, hash, object->number);
    return object;
}

static void free_object(gw_object *object)
{
    for (size_t i = 0; i < object->table->width; i++)
        gw_object_values_free(&object->values[i]);
    free(object->held_location);
    free(object);
}

void gw_object_delete(gw_object *object)
{
    gw_object_table *table = object->table;
    gw_object *last = table->objects[--table->count];
    gw_id_map_remove(&table->slots, gw_key_hash(gw_text_of(object->id)), object->number);
    if (last != object) {
        const uint32_t hash = gw_key_hash(gw_text_of(last->id));
        gw_id_map_remove(&table->slots, hash, last->number);
        last->number = object->number;
        table->objects[last->number] = last;
        gw_id_map_add(&table->slots, hash, last->number);
    }
    free_object(object);
}

void gw_object_table_free(gw_object_table *table)
{
    for (size_t i = 0; i < table->count; i++)
        free_object(table->objects[i]);
    free((void *)table->objects);
    gw_id_map_free(&table->slots);
}
