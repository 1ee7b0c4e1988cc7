#include "geowake/playback.h"

#include "geowake/commands.h"
#include "geowake/readers.h"

#include <time.h>

enum { TICK_MS = 10, SILENCE_MS = 1000, CHANGES_BETWEEN_CHECKS = 4096 };

typedef struct {
    const playback *past;
    const gw_listener *listener;
    gw_type *type;
    uint64_t changes;
    int64_t next_change_ms; /* The time of one that was seen ahead. */
} player;

void check_playback(const char *command, const playback *past, const char *type_name)
{
    if (!past->from.given && (past->to.given || past->speed > 0))
        exit_wrong_usage(command, "--%s needs --from", past->to.given ? "to" : "speed");
    if (!past->from.given) return;
    if (!type_name) exit_wrong_usage(command, "--from needs a TYPE");
    if (past->from.value > gw_now_ms()) exit_wrong_usage(command, "--from is in the future");
    check_span(command, &past->from, &past->to);
}

static void count_change(const gw_feature *before, const gw_feature *after, void *ctx)
{
    (void)before, (void)after;
    player *p = ctx;
    if (++p->changes % CHANGES_BETWEEN_CHECKS == 0) p->past->wait(p->past->ctx, 0);
}

static bool tell_if_at_start(const gw_feature *feature, void *ctx)
{
    const player *p = ctx;
    if (gw_feature_time(feature) == p->past->from.value)
        p->listener->changed(NULL, feature, p->listener->ctx);
    return true;
}

/* Opens the view just before `from`, so that the first step has the events of that instant. If
 * nothing earlier is held, the state at `from` gives them instead. */
static gw_status open_at_start(player *p, gw_view **view, gw_error *err)
{
    const int64_t from_ms = p->past->from.value, before_ms = from_ms - 1;
    gw_status status =
        from_ms == GW_TIME_MIN
            ? GW_ERR_GONE
            : gw_view_open_replay(p->type, &(gw_replay_options){.at_ms = &before_ms}, view, err);
    if (status != GW_ERR_GONE) return status;
    status = gw_view_open_replay(p->type, &(gw_replay_options){.at_ms = &from_ms}, view, err);
    if (status != GW_OK) return status;
    return gw_view_query(*view, &(gw_query){.filter = p->listener->filter}, tell_if_at_start, p,
                         err);
}

static bool keep_time(const gw_feature *feature, void *time_ms)
{
    *(int64_t *)time_ms = gw_feature_time(feature);
    return false;
}

/* A failure counts as yes: the step that comes to its cause reports it. */
static bool has_change_ahead(player *p, int64_t at_ms)
{
    const gw_history_query ahead = {.from_ms = &(int64_t){at_ms + 1}};
    return p->next_change_ms > at_ms ||
           gw_type_history(p->type, &ahead, keep_time, &p->next_change_ms, NULL) != GW_OK ||
           p->next_change_ms > at_ms;
}

static double steady_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static int64_t end_of(const playback *past)
{
    const int64_t now_ms = gw_now_ms();
    return past->to.given && past->to.value < now_ms ? past->to.value : now_ms;
}

/* Stops short of the end. With no `to`, it does not sit out the years since an old feed ended. */
static gw_status step_at_speed(player *p, gw_view *view, gw_error *err)
{
    const playback *past = p->past;
    const double start_ms = steady_ms();
    for (double busy_ms = start_ms;; past->wait(past->ctx, TICK_MS)) {
        const double clock_ms = steady_ms(), played_ms = (clock_ms - start_ms) * past->speed;
        if (played_ms >= (double)(end_of(past) - past->from.value)) return GW_OK;
        const int64_t at_ms = past->from.value + (int64_t)played_ms;
        const uint64_t changes = p->changes;
        const gw_status status = gw_view_step(view, at_ms, err);
        if (status != GW_OK) return status;
        if (p->changes == changes && clock_ms - busy_ms < SILENCE_MS) continue;
        if (p->changes == changes && !past->to.given && !has_change_ahead(p, at_ms)) return GW_OK;
        busy_ms = steady_ms();
    }
}

gw_status play_past(gw_type *type, const playback *past, const gw_listener *listener,
                    gw_view **view, gw_error *err)
{
    player p = {past, listener, type, .next_change_ms = INT64_MIN};
    const gw_listener counter = {.changed = count_change, .ctx = &p};
    gw_status status = open_at_start(&p, view, err);
    if (status == GW_OK) status = gw_view_listen(*view, listener, err);
    if (status == GW_OK) status = gw_view_listen(*view, &counter, err);
    if (status != GW_OK) return status;
    say_basis(gw_view_basis(*view), type);
    if (past->speed > 0) status = step_at_speed(&p, *view, err);
    if (status == GW_OK)
        status =
            past->to.given ? gw_view_step(*view, end_of(past), err) : gw_view_follow(*view, err);
    gw_view_unlisten(*view, &counter);
    return status;
}
