/* Writers that are kept between requests: with Kafka, a new one takes several round trips. */
#ifndef GW_HTTP_WRITERS_H
#define GW_HTTP_WRITERS_H

#include "http/http.h"

#include <geowake/writer.h>

enum { GW_MOST_IDLE_WRITERS = 32 };

typedef struct {
    gw_type *type;
    gw_writer *writer;
    int64_t since_ms;
} gw_idle_writer;

typedef struct {
    pthread_mutex_t mutex;
    gw_idle_writer idle[GW_MOST_IDLE_WRITERS]; /* The oldest first. */
    size_t count;
    struct gw_write_turn *last_turn;
    pthread_cond_t turn_ended;
} gw_writers;

/* For a module whose state they are. The last closes those that have long been idle. */
gw_status gw_writers_open(gw_server *server, void *state, gw_error *err);
void gw_writers_close(void *state);
void gw_writers_expire(void *state);

gw_status gw_writers_take(gw_writers *writers, gw_type *type, gw_writer **writer, gw_error *err);

/* Only for one that is flushed, and has not failed. */
void gw_writers_return(gw_writers *writers, gw_type *type, gw_writer *writer);

/* A request's claim on one feature, or on a whole type. Set the first two. */
typedef struct gw_write_turn {
    const char *type_id;
    const char *id; /* NULL for a clear. */
    struct gw_write_turn *earlier;
} gw_write_turn;

/* Requests that bear on the same feature take turns in the order of their coming, so that each is
 * checked against what the last one wrote. */
void gw_writers_await_turn(gw_writers *writers, gw_write_turn *turn);
void gw_writers_end_turn(gw_writers *writers, gw_write_turn *turn);

#endif
