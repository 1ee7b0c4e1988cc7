/* The inside of a store and its types. */
#ifndef GW_STORE_STORE_H
#define GW_STORE_STORE_H

#include "history/history.h"
#include "log/catalog.h"
#include "store/maintenance.h"
#include "wire/update.h"

#include <geowake/serving.h>

typedef struct gw_roster gw_roster;

struct gw_store {
    gw_notifier notifier;
    gw_connections connections; /* Reach them through the log. */
    gw_file_path data;
    gw_file_path stand_in; /* A copy of `data`, which the log uses in its place; or empty. */
    gw_log *log;
    gw_catalog *catalog;
    gw_store *lender; /* Whose log and catalog it has, if it was opened for another. */
    char *authorizations;
    bool must_hold_labels; /* Its writers may name only labels that it satisfies. */
    char *only_partitions; /* As given, without blanks. It goes with the log. */
    _Atomic int64_t refreshed_at_ms;

    pthread_mutex_t mutex; /* Guards the list. */
    gw_type **types;
    size_t type_count, type_capacity;
};

struct gw_type {
    gw_store *store;
    gw_type *source; /* Whose log and history it has: itself, unless it is a layer. */
    const gw_schema *_Atomic schema;
    _Atomic bool dropped;
    _Atomic int partitions;            /* Of the topic, to which others may add. */
    _Atomic uint32_t defined_revision; /* That the history is known to have. */
    _Atomic int branchings;            /* Goes up with each change of `branches`. */
    _Atomic bool has_upgraded;         /* The history is known to have no epochs. */
    _Atomic bool has_reread;           /* The history's last records have been found in Kafka. */
    /* Goes up when a view meets an erasure or may have missed one: earlier replays are then out of
     * date, whatever their moment. */
    _Atomic uint64_t erasures;
    gw_history history;
    gw_maintenance maintenance;

    pthread_mutex_t mutex; /* Guards the rest. */
    gw_positions written;  /* By this process. */
    /* By partition: the branch that readers are to be on, and the last whose loss was told. */
    uint16_t branches[GW_MAX_PARTITIONS], told_branches[GW_MAX_PARTITIONS];
    /* These two are kept only in the type that gw_type_shared gives. */
    gw_roster *roster;
    _Atomic gw_label_note label_note;
    char path[]; /* Of the history. */
};

/* Where a path of the log lies in the data directory, though the log may use a stand-in. */
gw_file_path gw_store_original_of(const gw_store *store, const char *path);

/* The store's one type with that schema's id. `type` may be NULL. */
gw_status gw_store_type_of(gw_store *store, const gw_schema *schema, gw_type **type, gw_error *err);

/* The same type in the store that owns the log. */
gw_status gw_type_shared(gw_type *type, gw_type **shared, gw_error *err);

/* gw_type_check, and GW_ERR_INVALID for a layer. */
gw_status gw_type_check_writable(gw_type *type, gw_error *err);

/* gw_type_check, after reading the catalog. */
gw_status gw_type_refresh(gw_type *type, gw_error *err);

typedef gw_status gw_file_fn(const char *path, void *ctx, gw_error *err);

/* Visits the histories that readers of some of its partitions keep in the data directory. */
gw_status gw_type_each_subset_file(gw_type *type, gw_file_fn *visit, void *ctx, gw_error *err);

/* With `reports`, the store's notice function hears of rejected records. */
gw_decoder gw_type_decoder(gw_type *type, bool reports);

/* How far this process's acknowledged records reach. */
void gw_type_note_written(gw_type *type, const gw_positions *written);

/* Where the topic ends, this process's own writes included, on the type's branches. Zero outside
 * the store's subset. */
gw_status gw_type_ends(gw_type *type, int64_t timeout_ms, gw_positions *ends, gw_error *err);

#endif
