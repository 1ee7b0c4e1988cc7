/* Writers that are kept between requests: with Kafka, a new one takes several round trips. */
#ifndef GW_HTTP_WRITERS_H
#define GW_HTTP_WRITERS_H

#include <geowake/writer.h>

typedef struct gw_writers gw_writers;

/* NULL if memory has run out. */
gw_writers *gw_writers_new(void);
void gw_writers_free(gw_writers *writers);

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

/* Closes those that have long been idle. */
void gw_writers_expire(gw_writers *writers);

#endif
