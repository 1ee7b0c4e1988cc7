/** Writing changes, deletes, clears and erasures. A write is done only once a flush or close
 * succeeds. */
#ifndef GEOWAKE_WRITER_H
#define GEOWAKE_WRITER_H

#include <geowake/store.h>

/** Opaque. For one thread at a time; open one for each thread that writes. */
typedef struct gw_writer gw_writer;

/** What became of the records taken so far. The rest are still on their way. */
typedef struct {
    uint64_t taken;
    uint64_t acknowledged;
    uint64_t failed;     /**< Certainly not in the log. */
    uint64_t uncertain;  /**< Timed out, or not synced: they may be in the log. */
    int64_t log_time_ms; /**< The latest log time acknowledged; 0 if none. */
} gw_writer_counts;

GW_API gw_status gw_writer_open(gw_type *type, gw_writer **writer, gw_error *err);

/** Queues a whole feature; it is sent at once, in the background. `values` are in the order of the
 *  schema, and attributes past `count` are null. Keeps none of its arguments.
 *
 *  GW_ERR_INVALID refuses this feature only. So does GW_ERR_DENIED, for an id whose label the
 *  writer cannot see. Once the log has failed a record, this and every later call on the writer
 *  returns that failure: close it and open another. */
GW_API gw_status gw_writer_put(gw_writer *writer, const char *id, const gw_value *values,
                               size_t count, gw_error *err);

/** Gives the features put from now on a visibility label, such as `admin&(night|day)`: only stores
 *  whose authorizations satisfy it see them. With NULL, as in a new writer, each feature keeps
 *  the label that it has, and a late version also gets those of its own time; "" removes them.
 *  The label is copied.
 *
 *  A writer can see the labels that its store satisfies, and those that it has been given here. */
GW_API gw_status gw_writer_set_label(gw_writer *writer, const char *label, gw_error *err);

/** GW_ERR_DENIED, for this feature only, if the writer cannot see its label. */
GW_API gw_status gw_writer_delete(gw_writer *writer, const char *id, gw_error *err);

/** Removes every feature written before it. The past stays. Safe to repeat. GW_ERR_DENIED, and
 *  nothing is removed, if the writer cannot see the label of one of them. */
GW_API gw_status gw_writer_clear(gw_writer *writer, gw_error *err);

/** Removes for good the versions of these ids that have a time from `from_ms` to `to_ms`, both
 *  included; NULL leaves that end open. They leave every view and every history, at every log time.
 *  Versions written later stay. When it succeeds, this machine's histories and its stopped jobs no
 *  longer hold them. Safe to repeat, which also finishes one that has failed. The store's notice
 *  function hears of ids of which this machine's history had no such version.
 *
 *  Nothing is erased after GW_ERR_DENIED, for a version whose label the store does not satisfy, or
 *  GW_ERR_INVALID, as for a layer or a GeoMesa topic. */
GW_API gw_status gw_type_erase(gw_type *type, const char *const *ids, size_t count,
                               const int64_t *from_ms, const int64_t *to_ms, gw_error *err);

/** Waits until the log has acknowledged or failed every record taken. */
GW_API gw_status gw_writer_flush(gw_writer *writer, gw_error *err);

GW_API gw_writer_counts gw_writer_count(gw_writer *writer);

/** Flushes, then frees the writer whatever the result. */
GW_API gw_status gw_writer_close(gw_writer *writer, gw_error *err);

/* These pass the sizes of the structs: see GW_API. */
GW_API void gw_writer_count_sized(size_t size, gw_writer *writer, gw_writer_counts *result);
static inline gw_writer_counts gw_writer_count_returned(gw_writer *writer)
{
    gw_writer_counts result;
    gw_writer_count_sized(sizeof result, writer, &result);
    return result;
}
#ifndef GW_LIBRARY
#define gw_writer_count(...) gw_writer_count_returned(__VA_ARGS__)
#endif

#endif
