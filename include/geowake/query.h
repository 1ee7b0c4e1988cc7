/** Queries, the same on live and replay views. Each sees one consistent state.
 *  Threads: callable from any thread. Callbacks run on the caller's thread with no lock held;
 *  they may query or write, but must not close the view. */
#ifndef GEOWAKE_QUERY_H
#define GEOWAKE_QUERY_H

#include <geowake/view.h>

/** A feature must meet every condition. Zero is the default for every field; a NULL query
 *  matches everything. */
typedef struct {
    const char *id;
    const gw_box *box; /**< The default geometry intersects it. */
    const gw_filter *filter;
    const gw_point *near;   /**< Orders by distance from here, nearest first. */
    const double *within_m; /**< With `near`: no farther than this. */
    const char *crs;        /**< Of `box`, `near` and the filter's geometries. NULL: the type's. */
    const char *sort;       /**< Attributes, `fid` or `distance`: `name,-speed`. Nulls come last. */
    size_t limit;           /**< 0: no limit. */
    bool box_takes_null;    /**< A null geometry meets `box` too, as in OGC API Features. */
} gw_query;

/** Visits each match once; in no set order unless the query has `sort` or `near`. */
GW_API gw_status gw_view_query(gw_view *view, const gw_query *query, gw_feature_fn visit, void *ctx,
                               gw_error *err);

GW_API gw_status gw_view_count(gw_view *view, const gw_query *query, uint64_t *count,
                               gw_error *err);

/** Writes how the query would run. */
GW_API gw_status gw_view_explain(gw_view *view, const gw_query *query, FILE *out, gw_error *err);

/** How many leaves of the R-tree a search of `box` (west <= east, in the type's CRS) reads. It
 *  shows whether moving features have worn the tree. */
GW_API gw_status gw_view_count_leaves(gw_view *view, const gw_box *box, uint64_t *count,
                                      gw_error *err);

/** What to work out for each group of features. Zero is the default for every field; a NULL
 *  grouping counts the matches. */
typedef struct {
    /** Attributes or `fid`: `flag,class`. Nulls form a group. NULL: all in one group. */
    const char *by;
    /** `count`; or `count`, `distinct`, `sum`, `mean`, `median`, `min`, `max`, `first` or `last` of
     *  an attribute or `fid`: `count,max(speed)`. Nulls and NaN are left out. NULL: `count`. */
    const char *measures;
    int64_t every_ms;      /**< Also groups by time, in buckets of this length. */
    const char *time_zone; /**< Whose clocks they follow: `Europe/Oslo` or `-05:00`. NULL: UTC. */
    double grid;           /**< Also groups by place, in square cells with this side. */
    const char *grid_crs;  /**< Of the cells, and of the groups' geometries. NULL: the type's. */
    gw_type *zones;        /**< For a history, in place of a grid: by the fences of this type. */
} gw_grouping;

/** Opaque and immutable. It does not need the view once it is made. */
typedef struct gw_groups gw_groups;

/** Groups the query's matches. Here `sort` and `limit` apply to the groups, which are otherwise
 *  in the order of their first columns. */
GW_API gw_status gw_view_group(gw_view *view, const gw_query *query, const gw_grouping *grouping,
                               gw_groups **groups, gw_error *err);

/** Writes how gw_view_group would run. */
GW_API gw_status gw_view_explain_groups(gw_view *view, const gw_query *query,
                                        const gw_grouping *grouping, FILE *out, gw_error *err);

/** As far as they apply: `start_time` and `end_time`; the `by` attributes; `cell_x` and `cell_y`,
 * or `zone` and `zone_name`; one for each measure, such as `max_speed`; and the cell's `geom`. */
GW_API const gw_schema *gw_groups_schema(const gw_groups *groups);

/** Visits each group as a feature of that schema. Its id is its place in the result, from 1. */
GW_API void gw_groups_each(const gw_groups *groups, gw_feature_fn visit, void *ctx);

GW_API void gw_groups_free(gw_groups *groups);

/* These pass the sizes of the structs: see GW_API. */
GW_API gw_status gw_view_query_sized(size_t query_size, gw_view *view, const gw_query *query,
                                     gw_feature_fn visit, void *ctx, gw_error *err);
GW_API gw_status gw_view_count_sized(size_t query_size, gw_view *view, const gw_query *query,
                                     uint64_t *count, gw_error *err);
GW_API gw_status gw_view_explain_sized(size_t query_size, gw_view *view, const gw_query *query,
                                       FILE *out, gw_error *err);
GW_API gw_status gw_view_group_sized(size_t query_size, size_t grouping_size, gw_view *view,
                                     const gw_query *query, const gw_grouping *grouping,
                                     gw_groups **groups, gw_error *err);
GW_API gw_status gw_view_explain_groups_sized(size_t query_size, size_t grouping_size,
                                              gw_view *view, const gw_query *query,
                                              const gw_grouping *grouping, FILE *out,
                                              gw_error *err);
#ifndef GW_LIBRARY
#define gw_view_query(...) gw_view_query_sized(sizeof(gw_query), __VA_ARGS__)
#define gw_view_count(...) gw_view_count_sized(sizeof(gw_query), __VA_ARGS__)
#define gw_view_explain(...) gw_view_explain_sized(sizeof(gw_query), __VA_ARGS__)
#define gw_view_group(...) gw_view_group_sized(sizeof(gw_query), sizeof(gw_grouping), __VA_ARGS__)
#define gw_view_explain_groups(...)                                                                \
    gw_view_explain_groups_sized(sizeof(gw_query), sizeof(gw_grouping), __VA_ARGS__)
#endif

#endif
