/* The inside of a catalog, for the files that read it and write it. */
#ifndef GW_LOG_CATALOG_PARTS_H
#define GW_LOG_CATALOG_PARTS_H

#include "log/catalog.h"
#include "log/catalog_entry.h"

#include <pthread.h>

enum { GW_LONGEST_CATALOG = 80 };

struct gw_catalog {
    gw_log *log;
    char topic[GW_LONGEST_CATALOG + 1];

    pthread_mutex_t reading; /* Held while waiting for the log. Guards the next two. */
    gw_position position;
    bool has_read;

    pthread_mutex_t mutex; /* Never held while waiting. Guards the rest. */
    gw_arena *arena;
    gw_catalog_entry **entries; /* In log order. */
    size_t count, capacity;
    gw_catalog_entry **types; /* The newest revision of each, by name. */
    size_t type_count, type_capacity;
};

#endif
