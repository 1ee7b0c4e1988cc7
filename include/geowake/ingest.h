/** Loading CSV, JSON, GeoJSON, Parquet, GPX, KML and TCX, plain or packed. See docs/ingest.md. */
#ifndef GEOWAKE_INGEST_H
#define GEOWAKE_INGEST_H

#include <geowake/store.h>

/** Waits up to `timeout_ms` for bytes, and stores how many it put in `buffer`, perhaps none. Sets
 *  `*ended` once no more will come. A failure ends the ingest, without loading a half-read row. */
typedef gw_status (*gw_read_fn)(void *buffer, size_t capacity, int timeout_ms, size_t *size,
                                bool *ended, void *ctx, gw_error *err);

typedef struct {
    const char *name; /**< A path, or `-` for standard input. With `read`, only for messages. */
    gw_read_fn read;  /**< For a stream that is no file. Otherwise NULL. */
    void *read_ctx;
} gw_ingest_input;

/** Lent for one call. */
typedef struct {
    const char *input;
    uint64_t line;
    const char *reason; /**< The kind of fault: `bad time`. */
    const char *detail; /**< This one: `'soon' is not a time`. */
    gw_text header;     /**< Of CSV; otherwise empty. */
    gw_text text;       /**< The row, in a form that can be put right and loaded again. */
} gw_rejected_row;

/** A failure ends the ingest. */
typedef gw_status (*gw_reject_fn)(const gw_rejected_row *row, void *ctx, gw_error *err);

typedef enum {
    GW_INGEST_SURVEYING, /**< Nothing has been written. */
    GW_INGEST_LOADING,
    GW_INGEST_FINISHING /**< The log and the history catch up. Told once; it cannot be stopped. */
} gw_ingest_stage;

typedef struct {
    gw_ingest_stage stage;
    uint64_t rows, bytes; /**< Read so far in this stage. */
    uint64_t total_bytes; /**< 0 if unknown. */
} gw_ingest_progress;

/** Called about ten times a second, also while a feed is silent. Return false to stop. */
typedef bool (*gw_progress_fn)(const gw_ingest_progress *progress, void *ctx);

/** Zero is the default for every field but `type.name`. A column that is not named is looked for.
 *  A path such as `position.lat` or `coordinates.0` reaches into nested JSON. */
typedef struct {
    /** The type to load, and how to make it if it is missing. The inputs give its attributes, so
     *  `spec` and `time_attribute` stay NULL. `crs` is WGS 84, or `local` for a local input. */
    gw_type_options type;

    const char *id;          /**< `none`: each row is a feature of its own. */
    const char *fixed_id;    /**< Instead of `id`: every row is a version of this one feature. */
    const char *time;        /**< `none`: go by log time. */
    const char *time_of_day; /**< If `time` holds only the date. */
    const char
        *time_format;    /**< `dmy`, `mdy`, `ymd`, `compact`, `excel`, `epoch-s`, `epoch-ms`,
                            `epoch-us`,    `epoch-ns`, or a strptime pattern with %f for a fraction. */
    const char *century; /**< For two-digit years: the first of the hundred years that they
                              mean, or a column whose values start with a year near each. */
    const char *lon, *lat;
    const char *geometry; /**< WKT or GeoJSON. `none`: the rows have no position. */
    const char *crs;      /**< Of the inputs' coordinates. */

    double speed; /**< Plays the rows at this many times their own pace. 0: as fast as it can. */
    bool whole;   /**< Surveys a stream to its end, however slowly it comes. */

    gw_notice_fn notice; /**< Hears what was chosen, renamed, converted or altered. */
    gw_reject_fn reject;
    gw_progress_fn progress;
    void *ctx; /**< For all three, which run on the caller's thread. */

    /** `UTC`, `-05:00`, `America/New_York` or a column of such, for times to which neither their
     *  own text nor their column gives a zone. */
    const char *time_zone;

    const char *label; /**< Of every row, as for gw_writer_set_label. NULL: each keeps its own. */
    /** GW_ERR_DENIED, if the type would have to be made or altered. */
    bool only_features;
    /** If set, nothing is made or written. After the survey, this gets the JSON of a pipeline that
     *  would write the same features, whose one stage is the mapping that was chosen. */
    gw_notice_fn print_mapping;
    /** Takes rows whose event time is over a day ahead, which are otherwise rejected. */
    bool forecasts;
    /** `lat-lon` or `lon-lat`, for a column of positions such as `33.5,-118.25`. */
    const char *axis_order;
    /** Names the columns of CSV, with commas between. They replace a header, if there is one. */
    const char *columns;
    /** Of text with no byte order mark, as iconv names it. NULL: what XML declares, or UTF-8. */
    const char *encoding;
} gw_ingest_options;

#define GW_REJECT_REASONS 16
#define GW_REJECT_PLACES 5

typedef struct {
    char reason[96];
    char first_detail[256];
    uint64_t count;
    struct {
        const char *input; /**< Borrowed from the inputs. */
        uint64_t line;
    } first[GW_REJECT_PLACES]; /**< As many as `count`. */
} gw_reject_count;

/** rows = written + skipped + rejected + failed + uncertain */
typedef struct {
    uint64_t rows;      /**< Those that the load reached. */
    uint64_t written;   /**< Acknowledged by the log. */
    uint64_t skipped;   /**< They have no position. */
    uint64_t rejected;  /**< They cannot be used, for the `reasons`. */
    uint64_t failed;    /**< Refused by the log. */
    uint64_t uncertain; /**< Timed out: they may be in the log. */
    bool live;          /**< A stream proved to be a live feed, and was loaded as it came. */
    bool stopped;       /**< By the progress callback. */
    size_t reason_count;
    gw_reject_count reasons[GW_REJECT_REASONS]; /**< The last gathers all that find no room. */
} gw_ingest_report;

/** Surveys the inputs, makes the type or extends it, and writes their rows in order.
 *
 *  Fails with GW_ERR_INVALID before it changes anything if the inputs are malformed or ambiguous;
 *  the message names the option that settles it. Skipped and rejected rows are no failure.
 *  A row whose id has a label that the store cannot see is among the rejected.
 *  `report` is filled in whatever the result, and a failure's message says what was written. */
GW_API gw_status gw_ingest(gw_store *store, const gw_ingest_input *inputs, size_t input_count,
                           const gw_ingest_options *options, gw_ingest_report *report,
                           gw_error *err);

/* These pass the sizes of the structs: see GW_API. */
GW_API gw_status gw_ingest_sized(size_t options_size, size_t type_size, size_t report_size,
                                 gw_store *store, const gw_ingest_input *inputs, size_t input_count,
                                 const gw_ingest_options *options, gw_ingest_report *report,
                                 gw_error *err);
#ifndef GW_LIBRARY
#define gw_ingest(...)                                                                             \
    gw_ingest_sized(sizeof(gw_ingest_options), sizeof(gw_type_options), sizeof(gw_ingest_report),  \
                    __VA_ARGS__)
#endif

#endif
