/* A grouping, checked against a schema: what makes a group, and the columns of the result. */
#ifndef GW_VIEW_GROUP_PLAN_H
#define GW_VIEW_GROUP_PLAN_H

#include "aggregate/buckets.h"
#include "aggregate/function.h"
#include "view/sort.h"

#include <geowake/query.h>

/* An attribute's index, or one of these. */
enum { GW_OF_NOTHING = -1, GW_OF_ID = -2, GW_OF_TIME = -3, GW_OF_LOG_TIME = -4 };

typedef struct {
    int index;
    const char *name, *type_name;
} gw_group_source;

static inline gw_kind gw_group_source_kind(const gw_schema *schema, int index)
{
    return index >= 0 ? schema->attributes[index].kind : index == GW_OF_ID ? GW_STRING : GW_DATE;
}

typedef struct {
    gw_aggregate_function function;
    gw_group_source source;
    bool overflows; /* A sum of integers, of which some group's does not fit 64 bits. */
} gw_measure;

/* A row has the bucket's start and end, the `by` values, the cell's x and y or the zone's id and
 * name, the measures, and the cell's outline. */
enum { GW_MOST_GROUP_COLUMNS = 2 * GW_MAX_KEYS + 5 };

typedef struct {
    const gw_schema *schema;
    gw_buckets buckets; /* Of length 0 if there are none. */
    gw_group_source by[GW_MAX_KEYS];
    size_t by_count;
    double grid;
    gw_crs crs; /* Of the grid, and of the result's geometries. */
    bool has_zones;
    gw_measure measures[GW_MAX_KEYS];
    size_t measure_count;
} gw_group_plan;

/* Versions have `time` and KafkaLogTime as columns. Close its buckets after a failure too. */
gw_status gw_group_plan_open(gw_group_plan *plan, const gw_schema *schema, bool of_versions,
                             const gw_grouping *grouping, gw_error *err);

/* How many of a row's first columns tell its group. */
size_t gw_group_plan_keys(const gw_group_plan *plan);

gw_status gw_group_plan_schema(const gw_group_plan *plan, gw_schema **schema, gw_error *err);

#endif
