/* Posts a queue of records to a URL, in order, on a thread of its own. No message quotes the URL,
 * which often holds a token. */
#ifndef GW_PIPELINE_POSTER_H
#define GW_PIPELINE_POSTER_H

#include "base/web_client.h"
#include "pipeline/message.h"

#include <pthread.h>

enum { GW_POST_KEY_SIZE = 32 };

/* One block from malloc, with the texts after it. */
typedef struct gw_post gw_post;
struct gw_post {
    gw_post *next;
    size_t size;
    bool is_in_flight;
    long answer; /* The HTTP status by which it was refused. */

    gw_text key, body;           /* The first is its idempotency key. */
    gw_text source_key, payload; /* The rest is for a dead letter, or an erasure. */
    int partition;
    int64_t offset;
    gw_ancestor ancestor;
    const char *label;
    int holder;     /* The partition in whose state it is saved. */
    uint64_t spill; /* Not 0 if it is no record, but stands for those of that spill. */
};

typedef struct {
    gw_post *first, *last;
    size_t size;
} gw_posts;

typedef struct {
    gw_web_options web;
    struct curl_slist *headers;
    size_t batch; /* The most records in a request. 0: one, and not in a list. */
    int64_t give_up_ms;

    CURL *client;
    pthread_t thread;
    bool is_running;

    pthread_mutex_t mutex; /* Guards the rest. */
    pthread_cond_t changed;
    bool is_stopping;
    gw_posts waiting, refused;
    int64_t failures; /* In a row, */
    gw_error failure; /* and the last of them. */
} gw_poster;

void gw_posts_add(gw_posts *posts, gw_post *post);
gw_post *gw_posts_take(gw_posts *posts); /* The first, or NULL. */
void gw_posts_free(gw_posts *posts);

/* Once libcurl is loaded. */
gw_status gw_poster_start(gw_poster *poster, gw_error *err);

/* Waits for the answer to a request that is on its way. */
void gw_poster_stop(gw_poster *poster);

#endif
