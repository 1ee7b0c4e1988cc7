/* A set of fences, by id and by place. For one thread at a time. */
#ifndef GW_FENCE_INDEX_H
#define GW_FENCE_INDEX_H

#include "base/error.h"
#include "base/id_map.h"
#include "fence/area.h"
#include "fence/reporter.h"
#include "filter/predicate.h"
#include "geo/rtree.h"

#include <geowake/fence.h>

typedef struct gw_fence_filter gw_fence_filter;

typedef struct {
    gw_box reach;            /* Covers all that it holds. */
    gw_area *area;           /* NULL if it holds nothing: it is empty, or cannot be used. */
    gw_fence_filter *filter; /* NULL: for every feature. */
    char *id;                /* NULL in a free place. */
    char *name;
    gw_fence_rules rules;
    uint64_t id_hash;     /* The same in every run. */
    uint64_t filter_hash; /* Likewise, of its text. */
    uint64_t stamp;       /* This and the next are the owner's to use, and start at zero. */
    uint32_t visits;
    uint32_t area_size; /* In bytes, to fetch it without waiting for its head. */
    gw_fence_direction direction;
    bool is_tripwire;
    bool is_reported; /* As one that cannot be used. */
} gw_fence;

typedef struct gw_fence_index {
    gw_fence *all; /* By handle. */
    size_t count, capacity;
    size_t filters; /* How many have one. */
    gw_handles found;
    uint64_t version;   /* Goes up with each edit. */
    gw_surface surface; /* Of the fences' CRS, in which every test is made. */
    gw_crs tested_crs;
    bool reprojects;
    gw_fence_rules rules;
    gw_fence_reporter reporter; /* May be zero. */
    const char *type_name;

    /* Private. */
    const gw_schema *tested;
    gw_pool pool;
    gw_id_map ids;
    gw_handles spare;
    gw_rtree *tree; /* Packed when it is first searched. */
    size_t inserted;
    unsigned reported;
} gw_fence_index;

/* Set `rules` afterwards. Free it after a failure too. */
gw_status gw_fence_index_init(gw_fence_index *index, const gw_schema *fences,
                              const gw_crs *tested_crs, gw_fence_reporter reporter, gw_error *err);
void gw_fence_index_free(gw_fence_index *index);

/* GW_NO_NUMBER if there is none. */
uint32_t gw_fence_index_find(const gw_fence_index *index, const char *id);

/* The same, but adds a fence that holds nothing. GW_NO_NUMBER if memory has run out. */
uint32_t gw_fence_index_add(gw_fence_index *index, const char *id);

/* Gives a fence the geometry and attributes of `feature`. One that makes no sense is reported, and
 * holds nothing. */
gw_status gw_fence_index_define(gw_fence_index *index, uint32_t handle, const gw_feature *feature,
                                gw_error *err);

void gw_fence_index_remove(gw_fence_index *index, uint32_t handle);

/* Appends to `found` the fences that may meet `box`, or else `step`. One can come twice. Once the
 * index has been searched, several threads may search it until it is next edited. */
gw_status gw_fence_index_search(gw_fence_index *index, const gw_box *box, const gw_edge *step,
                                gw_handles *found, gw_error *err);

/* The boxes of a fence with its radius. Returns how many. */
size_t gw_fence_boxes(const gw_fence_index *index, const gw_fence *fence, gw_box boxes[2]);

/* Moves a point into the fences' CRS. False if it has no place there. */
bool gw_fence_index_project(const gw_fence_index *index, gw_point *point);

/* Has the filters checked against the features' schema, now and as they come. */
void gw_fence_index_test(gw_fence_index *index, const gw_schema *tested);

bool gw_fence_test_filter(gw_fence_index *index, gw_fence *fence, const gw_feature *feature);

static inline bool gw_fence_admits(gw_fence_index *index, gw_fence *fence,
                                   const gw_feature *feature)
{
    return !fence->filter || gw_fence_test_filter(index, fence, feature);
}

/* The fence must have an area. */
static inline gw_zone gw_fence_zone(const gw_fence_index *index, const gw_fence *fence,
                                    double margin_m)
{
    return (gw_zone){fence->area, &index->surface, fence->rules.radius_m + margin_m};
}

/* For index.c, from definition.c. */

/* Reads all but the place in the tree. */
gw_status gw_fence_read(gw_fence_index *index, gw_fence *fence, const gw_feature *feature,
                        gw_error *err);

/* Frees all but the id. */
void gw_fence_clear(gw_fence_index *index, gw_fence *fence);

#endif
