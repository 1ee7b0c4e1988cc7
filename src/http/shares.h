/* The server's limits, and each token's share of them. One rule serves for all: a token may hold
 * three quarters of what the other tokens leave free. So one that is alone has most of the server,
 * one that comes later always finds room, and tokens that all ask for more tend to equal parts.
 * Where there is only one share, it may hold everything. */
#ifndef GW_HTTP_SHARES_H
#define GW_HTTP_SHARES_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/queue.h>

typedef enum {
    GW_LIMIT_CONNECTIONS,
    GW_LIMIT_WORKERS,
    GW_LIMIT_REPLAYS,
    GW_LIMIT_FIRST_PAGES,
    GW_LIMIT_LISTINGS,
    GW_LIMIT_FILE_BYTES,
    GW_LIMIT_MEMORY,
    /* These are parts of the memory, and count there too. */
    GW_LIMIT_BODY_BYTES,
    GW_LIMIT_STREAM_BYTES,
    GW_LIMIT_PAGE_BYTES,
    GW_LIMIT_COUNT
} gw_limit;

typedef struct {
    const char *name, *lack; /* For metrics, and for errors. */
} gw_limit_words;

extern const gw_limit_words gw_limits[GW_LIMIT_COUNT];

typedef struct gw_share {
    struct gw_shares *all;
    _Atomic int64_t held[GW_LIMIT_COUNT];
    _Atomic int64_t slow_until_us; /* See gw_share_note_slow. */
    struct gw_streams *streams;

    /* Guarded by the mutex, and kept by work.c. */
    int cores, overruns;
    struct gw_work *largest;
    int64_t busy_bytes;
} gw_share;

/* Somebody waits for more of a limit. */
typedef struct gw_want {
    gw_share *share;
    gw_limit limit;
    LIST_ENTRY(gw_want) link;
} gw_want;

typedef struct gw_shares {
    gw_share *each;
    size_t count;
    int cores;
    _Atomic int64_t capacity[GW_LIMIT_COUNT], held[GW_LIMIT_COUNT];
    _Atomic int64_t waiting[GW_LIMIT_COUNT], refusals[GW_LIMIT_COUNT];
    _Atomic int64_t peak_memory, freed_memory;
    gw_share *_Atomic last_active;
    _Atomic int64_t contended_until_us;

    pthread_mutex_t mutex; /* Nothing else is locked under it. */
    LIST_HEAD(, gw_want) wants;
    TAILQ_HEAD(, gw_work) works; /* The eldest first. */
    int cores_taken;
} gw_shares;

/* Then set the capacities. False if memory has run out. */
bool gw_shares_init(gw_shares *shares, size_t count, int cores);
void gw_shares_free(gw_shares *shares);

/* Sets the capacity of the memory, and of its parts. */
void gw_shares_set_memory(gw_shares *shares, int64_t bytes);

/* The most that the share may hold now; and the most that it could, with the server to itself. */
int64_t gw_share_allowance(const gw_share *share, gw_limit limit);
int64_t gw_share_most(const gw_share *share, gw_limit limit);

bool gw_share_has_room(const gw_share *share, gw_limit limit, int64_t amount);

/* Never waits. False if that would be more than its allowance. */
bool gw_share_take(gw_share *share, gw_limit limit, int64_t amount);

/* For what it holds already, whatever its allowance; below zero, for what it gives back. */
void gw_share_count(gw_share *share, gw_limit limit, int64_t amount);

/* Sets `*counted`, which is part of what the share holds, to `amount`. */
void gw_share_recount(gw_share *share, gw_limit limit, int64_t *counted, int64_t amount);

/* Whether `holder` should give up something of the limit, so that `taker` can have more. */
bool gw_share_yields_to(const gw_share *holder, const gw_share *taker, gw_limit limit);

/* Between these two, those who should yield are asked to. */
void gw_want_begin(gw_want *want, gw_share *share, gw_limit limit);
void gw_want_end(gw_want *want);

/* The same with the mutex held. */
void gw_want_add(gw_want *want, gw_share *share, gw_limit limit);
void gw_want_remove(gw_want *want);

/* Whether somebody waits whom it should yield to. */
bool gw_share_must_yield(const gw_share *share, gw_limit limit);

/* The server is contended while more than one share has lately been active. */
void gw_share_note_active(gw_share *share, int64_t now_us);

static inline bool gw_shares_are_contended(const gw_shares *shares, int64_t now_us)
{
    return now_us < shares->contended_until_us;
}

/* The network threads serve everybody. So while the server is contended, a share may keep them for
 * long only now and then, and otherwise takes a worker even for what is quick. */
void gw_share_note_slow(gw_share *share, int64_t spent_us, int64_t now_us);

static inline bool gw_share_may_hurry(const gw_share *share, int64_t now_us)
{
    return now_us >= share->slow_until_us;
}

#endif
