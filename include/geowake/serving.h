/** For a program that serves a store to many clients, and so keeps views and writers for reuse.
 *  Threads: as for the object that each call takes. */
#ifndef GEOWAKE_SERVING_H
#define GEOWAKE_SERVING_H

#include <geowake/view.h>
#include <geowake/writer.h>

/** A gw_query's `sort` by id, which no attribute can hide as one that is called `fid` does. */
#define GW_ORDER_OF_IDS "*id"

/** What the store may see, as in its options. Empty for none. */
GW_API const char *gw_store_authorizations(const gw_store *store);

/** Its writers may then name only labels that it satisfies. Call it before sharing the store. */
GW_API void gw_store_restrict_labels(gw_store *store);

/** GW_ERR_INVALID, naming `user`, if the store reads only some partitions. */
GW_API gw_status gw_store_check_whole(const gw_store *store, const char *user, gw_error *err);

/** Reads the catalog, and gives each open type its newest schema. */
GW_API gw_status gw_store_refresh(gw_store *store, int64_t timeout_ms, gw_error *err);

/** gw_store_each_type, without reading the catalog. */
GW_API gw_status gw_store_each_known_type(gw_store *store, gw_type_fn visit, void *ctx,
                                          gw_error *err);

/** The store that opened it. */
GW_API gw_store *gw_type_store(const gw_type *type);

/** GW_ERR_NOT_FOUND if the type is known to be dropped. Never waits. */
GW_API gw_status gw_type_check(gw_type *type, gw_error *err);

/** What every answer about it rests on: the partitions that the store reads, unless that is all. */
GW_API gw_basis gw_type_basis(gw_type *type);

/** Goes up when a live view of the type meets an erasure, or may have missed one. What was read
 *  before that, at whatever moment, may hold erased versions. */
GW_API uint64_t gw_type_erasure_count(const gw_type *type);

/** How many changes a type has had in each slice of time. Set the first four, and zero the rest. */
typedef struct {
    int64_t from_ms, step_ms; /**< Slice i begins at from_ms + i * step_ms. */
    double *counts;           /**< Zeroed by the caller. */
    size_t slices;
    bool is_estimate;          /**< Of `counts`. */
    double total;              /**< This and the times are of the whole history. */
    int64_t first_ms, last_ms; /**< The first is the greater if there is no change. */
    int64_t reserved[4];
} gw_activity;

/** Its cost does not grow with the changes: those of a busy span are estimated from a sample. It
 *  leaves out the changes that labels, or a layer's filter, hide. */
GW_API gw_status gw_type_activity(gw_type *type, gw_activity *activity, gw_error *err);

/** The type or layer that it was opened on. */
GW_API gw_type *gw_view_type(const gw_view *view);

/** Fails, as its queries do, if it is a live view that has stopped, or a replay that ran out of
 *  memory while it read. */
GW_API gw_status gw_view_check(gw_view *view, gw_error *err);

/** How many features it has in memory. Unlike gw_view_count, it looks at none of them. */
GW_API size_t gw_view_size(gw_view *view);

/** The bytes that the server's queries have read into a replay since the last call. */
GW_API int64_t gw_view_take_growth(gw_view *view);

/** Whether it can be stepped and has been read whole. Opening a replay reads next to nothing, so
 *  that is better than stepping while queries need only a part. Never waits. */
GW_API bool gw_view_is_ready_to_step(const gw_view *view);

/** gw_view_step; but false if it would take longer than reading that moment afresh, or has failed.
 *  The view is then good only for closing. */
GW_API bool gw_view_step_if_near(gw_view *view, int64_t to_ms);

/** gw_writer_put; but GW_ERR_EXISTS, for this feature only, if the type has one with that id. */
GW_API gw_status gw_writer_put_new(gw_writer *writer, const char *id, const gw_value *values,
                                   size_t count, gw_error *err);

/** For a flushed writer that passes to another user: it forgets its labels, and reads afresh. */
GW_API void gw_writer_reset(gw_writer *writer);

#endif
