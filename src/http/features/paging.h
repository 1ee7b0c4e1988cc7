/* What lets a client page through features that move, at a cost in proportion to the features.
 *
 * Pages in the order of ids need no memory: a cursor names the last id. But each would scan the
 * type, so several are written ahead to a temporary file, more each time.
 *
 * Pages in any other order need to know which features the first one had. The second then writes
 * all the rest ahead, from one moment. */
#ifndef GW_HTTP_PAGING_H
#define GW_HTTP_PAGING_H

#include "http/http.h"

typedef struct {
    uint64_t end; /* Of its text in the file. */
    size_t count;
    size_t last_id_at; /* In `ids`. */
} gw_page;

/* Pages that were written ahead, or else what a first page had. Immutable once it is shared. */
typedef struct gw_page_set {
    gw_share *share;
    uint64_t key, first_number;
    FILE *file;
    int64_t file_bytes, memory; /* As counted for the share. */
    gw_page *pages;
    size_t page_count, page_capacity;
    gw_buffer ids; /* The last of each page; or the hashes of all on a first page. */
    bool has_more; /* After its last page. */
    _Atomic size_t holders;

    /* Guarded by the mutex. */
    int64_t used_at_ms;
    TAILQ_ENTRY(gw_page_set) link;
} gw_page_set;

typedef struct {
    uint64_t seed;
    _Atomic uint64_t serial;
    pthread_mutex_t mutex;             /* Guards the rest. */
    TAILQ_HEAD(, gw_page_set) batches; /* The longest unused first. */
} gw_paging;

/* For a module whose state it is. The last drops the batches that nobody has come back for, and
 * some whose files are in the way. */
gw_status gw_paging_open(gw_server *server, void *state, gw_error *err);
void gw_paging_close(void *state);
void gw_paging_expire(void *state);

/* To be released. NULL if memory has run out. */
gw_page_set *gw_page_set_new(gw_share *share, uint64_t key, uint64_t first_number);

/* The batch that has that page, to be released; or NULL. Number 0 is a first page. */
gw_page_set *gw_paging_find(gw_paging *paging, uint64_t key, uint64_t number);

/* Holds `batch`, in place of any like it with its key. If its share then has too much, the longest
 * unused batch of the share that has most makes way. */
void gw_paging_keep(gw_paging *paging, gw_page_set *batch);

/* Drops the pages that were written ahead under that key. */
void gw_paging_drop(gw_paging *paging, uint64_t key);

void gw_page_set_release(gw_page_set *batch);

#endif
