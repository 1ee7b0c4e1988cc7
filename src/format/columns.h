/* The column names that readers have met. Each keeps its number, across rows and inputs. */
#ifndef GW_FORMAT_COLUMNS_H
#define GW_FORMAT_COLUMNS_H

#include "base/id_map.h"

#include <geowake/schema.h>

/* What a format itself gives a row, as opposed to what it holds under a name. No look-up finds
 * these two, so a property may share their names. */
enum { GW_OWN_ID, GW_OWN_GEOMETRY, GW_FIRST_NAMED_COLUMN };

enum { GW_MAX_COLUMNS = GW_MAX_ATTRIBUTES + GW_FIRST_NAMED_COLUMN, GW_MAX_COLUMN_NAME = 1024 };

typedef struct {
    gw_text names[GW_MAX_COLUMNS]; /* A NUL follows each. */
    uint32_t count;
    struct {
        gw_kind kind, key_kind, item_kind; /* Null unless the files give one, and agree. */
        bool is_disputed, is_position;
    } declared[GW_MAX_COLUMNS];
    /* Private. */
    gw_id_map by_name;
    gw_arena *arena;
} gw_columns;

/* NULL if memory has run out. */
gw_columns *gw_columns_new(void);
void gw_columns_free(gw_columns *columns);

/* GW_NO_NUMBER if there is none. */
uint32_t gw_columns_find(const gw_columns *columns, gw_text name);

/* Finds the name, or else adds it. */
gw_status gw_columns_add(gw_columns *columns, gw_text name, uint32_t *column, gw_error *err);

/* For a format whose columns have types. */
void gw_columns_declare(gw_columns *columns, uint32_t column, gw_attribute type);

#endif
