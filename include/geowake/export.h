/** The history as GeoParquet, in a folder for each day. docs/parquet.md has the rules. */
#ifndef GEOWAKE_EXPORT_H
#define GEOWAKE_EXPORT_H

#include <geowake/basis.h>
#include <geowake/store.h>

/** Zero is the default for every field; a NULL options pointer means all defaults. */
typedef struct {
    const int64_t *from_ms; /**< Any time in the first day, in UTC. NULL: the earliest. */
    const int64_t *to_ms;   /**< Any time in the last day. NULL: the latest. */
} gw_export_options;

typedef struct {
    uint64_t rows; /**< In the files that were written. */
    uint64_t days_written, days_unchanged, days_removed;
    /** The days whose files hold versions that the history no longer has. */
    uint64_t days_kept;
    gw_basis basis;
    /** The erased versions that were taken out of files which the history could not write anew:
     *  those of days that it has lost, and of days outside the span. */
    uint64_t rows_erased;
    /** Such files that were given the type's present columns. */
    uint64_t files_converted;
} gw_export_report;

/** Brings `directory`, which it makes if need be, up to date with the history. Each file appears
 *  whole or not at all, so after any failure it can be called again. GW_ERR_INVALID if the
 * directory holds an export of another type or with other authorizations; GW_ERR_UNAVAILABLE if
 * another export is writing to it, or Kafka cannot be read. `report` may be NULL. */
GW_API gw_status gw_type_export(gw_type *type, const char *directory,
                                const gw_export_options *options, gw_export_report *report,
                                gw_error *err);

/* This passes the sizes of the structs: see GW_API. */
GW_API gw_status gw_type_export_sized(size_t options_size, size_t report_size, gw_type *type,
                                      const char *directory, const gw_export_options *options,
                                      gw_export_report *report, gw_error *err);
#ifndef GW_LIBRARY
#define gw_type_export(...)                                                                        \
    gw_type_export_sized(sizeof(gw_export_options), sizeof(gw_export_report), __VA_ARGS__)
#endif

#endif
