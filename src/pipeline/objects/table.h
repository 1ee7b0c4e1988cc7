/* Objects by id, each with a list of values for each of its properties. */
#ifndef GW_PIPELINE_OBJECTS_TABLE_H
#define GW_PIPELINE_OBJECTS_TABLE_H

#include "base/id_map.h"

#include <geowake/text.h>

/* Zero is empty. It owns its strings. */
typedef struct {
    char **items;
    size_t count, capacity;
} gw_object_values;

/* Where `item` is, or would go, among values that are kept in strcmp order. */
size_t gw_object_values_seek(const gw_object_values *values, const char *item, bool *found);

/* False if memory has run out. */
bool gw_object_values_insert(gw_object_values *values, size_t index, const char *item);
void gw_object_values_remove(gw_object_values *values, size_t index);
void gw_object_values_free(gw_object_values *values);

typedef struct gw_object_table gw_object_table;

typedef struct gw_object {
    gw_object_table *table;
    const char *id;
    uint32_t number;
    bool exists; /* Otherwise it is only referred to. */
    bool in_cell, published, changed, touched, waiting;
    bool is_due; /* Its data, or its tombstone, is yet to be sent. */
    struct gw_object *next_touched, *next_waiting, *next_due;
    char *held_location; /* Newer than the property, and waiting for the period to end. */
    gw_object_values values[];
} gw_object;

/* Zero it, and set `width`. */
struct gw_object_table {
    size_t width; /* Lists in each object. */
    const char *type_name;
    gw_object **objects;
    size_t count, capacity;
    gw_id_map slots;
};

/* Finds or adds. NULL if memory has run out. */
gw_object *gw_object_ensure(gw_object_table *table, const char *id);

/* The last object takes its number. */
void gw_object_delete(gw_object *object);

void gw_object_table_free(gw_object_table *table);

#endif
