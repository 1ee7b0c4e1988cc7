/** The past of a type: every version in a span of time, and the care of the files that hold it. */
#ifndef GEOWAKE_HISTORY_H
#define GEOWAKE_HISTORY_H

#include <geowake/query.h>

/** A version must meet every condition. Zero is the default for every field; a NULL query matches
 *  every version. With an `id`, the versions are that feature's track. */
typedef struct {
    const int64_t *from_ms; /**< Both ends are included. NULL: from the earliest time held. */
    const int64_t *to_ms;   /**< NULL: to the end of the log. */
    const char *id;
    const gw_box *box;
    const gw_filter *filter; /**< Its KafkaLogTime is each version's own. */
    const char *crs;         /**< Of `box` and the filter's geometries. NULL: the type's. */
    size_t limit;            /**< 0: no limit. */
    /** Set before the first visit to what the answer rests on. NULL: the store's notice function
     *  hears if that falls short. */
    gw_basis *basis;
    /** Of two versions with one id and event time, leaves out the earlier in the log. Lines and
     *  groups always do. */
    bool corrected;
    const char *sort; /**< For groups only, as in gw_query. */
} gw_history_query;

/** Visits the versions in order of time, then of the log, also those deleted or cleared since.
 *  `visit` runs on the caller's thread with no lock held.
 *  Fails with GW_ERR_GONE before any visit if `from_ms` is set and records of the span are gone. */
GW_API gw_status gw_type_history(gw_type *type, const gw_history_query *query, gw_feature_fn visit,
                                 void *ctx, gw_error *err);

/** How many versions gw_type_history would visit. It reads only the columns that it needs. */
GW_API gw_status gw_type_count(gw_type *type, const gw_history_query *query, uint64_t *count,
                               gw_error *err);

/** Groups the versions that match. Here `sort` and `limit` apply to the groups. A grouping may also
 *  name the versions' `time` and `KafkaLogTime`. */
GW_API gw_status gw_type_group(gw_type *type, const gw_history_query *query,
                               const gw_grouping *grouping, gw_groups **groups, gw_error *err);

/** One feature's versions, joined into a line. Opaque and immutable. */
typedef struct gw_track gw_track;

/** Joins the versions that match `query`, which must have an `id`. A spike and a version with no
 *  geometry are left out, and a geometry that is no point counts as the centre of its bounds. */
GW_API gw_status gw_type_track(gw_type *type, const gw_history_query *query, gw_track **track,
                               gw_error *err);

/** The sum of the legs, in metres to the millimetre: geodesic in a geographic CRS, otherwise on the
 *  plane. Silences do not count. */
GW_API double gw_track_distance(const gw_track *track);

/** `start_time`, `end_time`, `points`, `distance` (to the millimetre) and `geom`. */
GW_API const gw_schema *gw_track_schema(const gw_track *track);

/** The track as a feature of that schema, until the track is freed; NULL if it has no point.
 *  `geom` is a 2-D LineString; a MultiLineString if it is cut at a silence or the antimeridian; or
 * a Point if there is only one. */
GW_API const gw_feature *gw_track_feature(const gw_track *track);

GW_API void gw_track_free(gw_track *track);

typedef struct {
    gw_view_info log;
    uint64_t features;
    uint64_t lag;       /**< Offsets in Kafka that this machine's history lacked until this call. */
    uint64_t unindexed; /**< Records that are stored, but not yet indexed into slabs. */
    uint64_t epochs;    /**< The number of slabs. */
    uint64_t disk_bytes;
    /** GW_TIME_MAX; or, if Kafka cannot be read, the time until which the history is whole. */
    int64_t held_until_ms;
    bool erasing; /**< This machine's history has read an erasure, but its files are not clean yet.
                   */
} gw_type_info;

/** Brings the history up to date, if Kafka can be read, and describes it. */
GW_API gw_status gw_type_status(gw_type *type, gw_type_info *info, gw_error *err);

/** Reads all of this machine's history of the type, and checks that it holds each record once and
 *  undamaged. Tells `problem` (which may be NULL) of each fault, then fails with GW_ERR_CORRUPT. */
GW_API gw_status gw_type_verify(gw_type *type, gw_notice_fn problem, void *ctx, uint64_t *records,
                                gw_error *err);

/** Records that Kafka had acknowledged and that were read on this machine, but which Kafka has lost
 *  since: in a power cut, say, or an unclean election. Other records may have their offsets. */
typedef struct {
    int partition;
    int64_t first_offset, last_offset;
    int64_t found_ms; /**< When the loss was noticed. */
} gw_loss;

typedef void (*gw_loss_fn)(const gw_loss *loss, void *ctx);

/** Looks for a new loss, if Kafka can be read, and gives each that this machine has ever found. */
GW_API gw_status gw_type_each_loss(gw_type *type, gw_loss_fn visit, void *ctx, gw_error *err);

/** Copies the catalog and every type's history to `directory`, which must not exist, while others
 *  go on writing. The copy is a data directory: open it as one. It has that name only once whole
 *  and verified. */
GW_API gw_status gw_store_backup(gw_store *store, const char *directory, gw_error *err);

/** With Kafka: copies this machine's history of some partitions, as in `0-3,6,8-`, to `file`, which
 *  must not exist. NULL is all that the store reads. The file has that name only once whole. */
GW_API gw_status gw_type_backup(gw_type *type, const char *partitions, const char *file,
                                gw_error *err);

/** With Kafka: gives this machine's history of the type what it lacks of `file`, another machine's
 *  history of the same type: whole partitions, their newer records, and those in gaps. It takes all
 *  of that or nothing, and is safe to repeat. GW_ERR_CORRUPT for a damaged file; GW_ERR_INVALID for
 *  one of another type, or one that cannot be joined with what is held. `records`, which may be
 *  NULL, is how many the history has gained. Views that are open keep their state. */
GW_API gw_status gw_type_adopt(gw_type *type, const char *file, uint64_t *records, gw_error *err);

/** Makes a new type on the embedded log from a copy of a history file, of either log, with all its
 *  log times. It needs no catalog and no broker. `name` may be NULL, for the name that the type
 *  had. The new type has no retention. With Kafka, the type must exist, and adopts the file. */
GW_API gw_status gw_store_restore(gw_store *store, const char *file, const char *name,
                                  gw_type **type, gw_error *err);

/** Gives `path` each history file of this log and catalog that belongs to none of its types. */
GW_API gw_status gw_store_each_stray(gw_store *store, gw_notice_fn path, void *ctx, gw_error *err);

/* These pass the sizes of the structs: see GW_API. */
GW_API gw_status gw_type_history_sized(size_t query_size, gw_type *type,
                                       const gw_history_query *query, gw_feature_fn visit,
                                       void *ctx, gw_error *err);
GW_API gw_status gw_type_count_sized(size_t query_size, gw_type *type,
                                     const gw_history_query *query, uint64_t *count, gw_error *err);
GW_API gw_status gw_type_group_sized(size_t query_size, size_t grouping_size, gw_type *type,
                                     const gw_history_query *query, const gw_grouping *grouping,
                                     gw_groups **groups, gw_error *err);
GW_API gw_status gw_type_track_sized(size_t query_size, gw_type *type,
                                     const gw_history_query *query, gw_track **track,
                                     gw_error *err);
GW_API gw_status gw_type_status_sized(size_t info_size, gw_type *type, gw_type_info *info,
                                      gw_error *err);
#ifndef GW_LIBRARY
#define gw_type_history(...) gw_type_history_sized(sizeof(gw_history_query), __VA_ARGS__)
#define gw_type_count(...) gw_type_count_sized(sizeof(gw_history_query), __VA_ARGS__)
#define gw_type_group(...)                                                                         \
    gw_type_group_sized(sizeof(gw_history_query), sizeof(gw_grouping), __VA_ARGS__)
#define gw_type_track(...) gw_type_track_sized(sizeof(gw_history_query), __VA_ARGS__)
#define gw_type_status(...) gw_type_status_sized(sizeof(gw_type_info), __VA_ARGS__)
#endif

#endif
