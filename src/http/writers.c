#include "http/writers.h"

#include "base/clock.h"

enum { LONGEST_IDLE_MS = 30000 };

gw_status gw_writers_open(gw_server *server, void *state, gw_error *err)
{
    (void)server, (void)err;
    gw_writers *writers = state;
    pthread_mutex_init(&writers->mutex, NULL);
    gw_cond_init(&writers->turn_ended);
    return GW_OK;
}

void gw_writers_close(void *state)
{
    const gw_writers *writers = state;
    for (size_t i = 0; i < writers->count; i++)
        gw_writer_close(writers->idle[i].writer, NULL);
}

static gw_writer *remove_at(gw_writers *writers, size_t i)
{
    gw_writer *writer = writers->idle[i].writer;
    memmove(writers->idle + i, writers->idle + i + 1,
            (--writers->count - i) * sizeof(gw_idle_writer));
    return writer;
}

gw_status gw_writers_take(gw_writers *writers, gw_type *type, gw_writer **writer, gw_error *err)
{
    *writer = NULL;
    pthread_mutex_lock(&writers->mutex);
    for (size_t i = writers->count; !*writer && i-- > 0;)
        if (writers->idle[i].type == type) *writer = remove_at(writers, i);
    pthread_mutex_unlock(&writers->mutex);
    return *writer ? GW_OK : gw_writer_open(type, writer, err);
}

void gw_writers_return(gw_writers *writers, gw_type *type, gw_writer *writer)
{
    gw_writer_reset(writer);
    pthread_mutex_lock(&writers->mutex);
    gw_writer *oldest = writers->count == GW_MOST_IDLE_WRITERS ? remove_at(writers, 0) : NULL;
    writers->idle[writers->count++] = (gw_idle_writer){type, writer, gw_monotonic_ms()};
    pthread_mutex_unlock(&writers->mutex);
    gw_writer_close(oldest, NULL);
}

static bool must_wait(const gw_write_turn *turn)
{
    for (const gw_write_turn *other = turn->earlier; other; other = other->earlier)
        if (strcmp(other->type_id, turn->type_id) == 0 &&
            (!other->id || !turn->id || strcmp(other->id, turn->id) == 0))
            return true;
    return false;
}

void gw_writers_await_turn(gw_writers *writers, gw_write_turn *turn)
{
    GW_LOCK_SCOPE(&writers->mutex);
    turn->earlier = writers->last_turn;
    writers->last_turn = turn;
    while (must_wait(turn))
        pthread_cond_wait(&writers->turn_ended, &writers->mutex);
}

void gw_writers_end_turn(gw_writers *writers, gw_write_turn *turn)
{
    GW_LOCK_SCOPE(&writers->mutex);
    gw_write_turn **link = &writers->last_turn;
    while (*link != turn)
        link = &(*link)->earlier;
    *link = turn->earlier;
    pthread_cond_broadcast(&writers->turn_ended);
}

void gw_writers_expire(void *state)
{
    gw_writers *writers = state;
    pthread_mutex_lock(&writers->mutex);
    const bool is_old =
        writers->count && gw_monotonic_ms() - writers->idle[0].since_ms > LONGEST_IDLE_MS;
    gw_writer *oldest = is_old ? remove_at(writers, 0) : NULL;
    pthread_mutex_unlock(&writers->mutex);
    gw_writer_close(oldest, NULL);
}
