#include "common/stop.h"
#include "geowake/commands.h"
#include "geowake/playback.h"
#include "geowake/readers.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

enum { SEARCH_INTERVAL_MS = 200 };

typedef struct session session;

/* One type that is, or was, listened to. It stays listed so that it is not opened again. */
typedef struct subscription {
    session *session;
    gw_type *type;
    gw_view *view;
    gw_listener listener;
    gw_output *output; /* For GeoJSON lines, of `output_schema`. */
    const gw_schema *output_schema;
    gw_basis basis;
    bool dropped;
    struct subscription *next;
} subscription;

struct session {
    const char *type_name; /* NULL: every type. */
    gw_filter *filter;
    bool geojson, ready;
    subscription *subscriptions;

    /* Each view calls from its own thread. This guards the output, `view`, `dropped` and what
     * follows. */
    pthread_mutex_t lock;
    gw_error failure;
    bool reader_left;
};

static gw_status print_tutorial_lines(const char *event, const gw_feature *feature, gw_error *err)
{
    if (strcmp(event, "changed") == 0) {
        puts("Received FeatureEvent of Type: CHANGED");
        const gw_status status = gw_feature_print(feature, stdout, err);
        if (status != GW_OK) return status;
    } else {
        char id[GW_MAX_ID_SIZE + 1];
        snprintf(id, sizeof id, "%s", feature ? gw_feature_id(feature) : "");
        disarm_controls(id, false);
        printf("Received FeatureEvent of Type: REMOVED\nReceived Delete for filter: %s%s%s\n",
               feature ? "[ " : "Filter.INCLUDE", id, feature ? " ]" : "");
    }
    return gw_file_sink(gw_text_of(""), stdout, err);
}

static gw_status print_geojson(subscription *s, const char *event, const gw_feature *feature,
                               gw_error *err)
{
    gw_status status = GW_OK;
    const gw_schema *schema = feature ? gw_feature_schema(feature) : gw_type_schema(s->type);
    if (schema != s->output_schema) {
        gw_output_free(s->output);
        s->output = NULL;
        s->output_schema = schema;
        const gw_output_options options = {.format = GW_OUTPUT_GEOJSONL, .basis = &s->basis};
        status = gw_output_open(schema, &options, &s->output, err);
    }
    if (s->view) s->basis = gw_view_basis(s->view);
    if (status == GW_OK) status = gw_output_add_event(s->output, event, feature, err);
    return status == GW_OK ? gw_output_flush(s->output, err) : status;
}

static void print_event(subscription *s, const char *event, const gw_feature *feature)
{
    session *all = s->session;
    pthread_mutex_lock(&all->lock);
    if (all->failure.status == GW_OK && !stop_requested()) {
        const gw_status status = all->geojson ? print_geojson(s, event, feature, &all->failure)
                                              : print_tutorial_lines(event, feature, &all->failure);
        all->reader_left |= status == GW_ERR_IO && errno == EPIPE;
    }
    pthread_mutex_unlock(&all->lock);
}

static void on_changed(const gw_feature *before, const gw_feature *after, void *ctx)
{
    (void)before;
    print_event(ctx, "changed", after);
}

static void on_removed(const gw_feature *before, gw_removal cause, void *ctx)
{
    (void)cause;
    print_event(ctx, "removed", before);
}

static void on_expired(const gw_feature *before, void *ctx)
{
    print_event(ctx, "expired", before);
}

static void on_cleared(void *ctx)
{
    print_event(ctx, "cleared", NULL);
}

static void keep_failure(session *all, const gw_error *error)
{
    pthread_mutex_lock(&all->lock);
    if (all->failure.status == GW_OK) all->failure = *error;
    pthread_mutex_unlock(&all->lock);
}

static void on_failed(const gw_error *error, void *ctx)
{
    subscription *s = ctx;
    if (error->status != GW_ERR_NOT_FOUND) {
        keep_failure(s->session, error);
        return;
    }
    pthread_mutex_lock(&s->session->lock);
    s->dropped = true;
    pthread_mutex_unlock(&s->session->lock);
}

/* Once it is running, a listener outlasts an outage: the next search tries again. */
static bool is_outage(const session *all, gw_status status)
{
    return all->ready && status == GW_ERR_UNAVAILABLE;
}

static subscription *new_subscription(session *all, gw_type *type)
{
    subscription *s = calloc(1, sizeof *s);
    if (!s) {
        keep_failure(all, &(gw_error){GW_ERR_NOMEM, "out of memory"});
        return NULL;
    }
    s->session = all;
    s->type = type;
    s->listener = (gw_listener){on_changed, on_removed,  on_expired, on_cleared,
                                on_failed,  all->filter, .ctx = s};
    return s;
}

static bool subscribe_if_new(gw_type *type, void *ctx)
{
    session *all = ctx;
    const char *name = gw_type_schema(type)->name;
    if (all->type_name && strcmp(name, all->type_name) != 0) return true;
    for (const subscription *s = all->subscriptions; s; s = s->next)
        if (s->type == type) return true;

    subscription *s = new_subscription(all, type);
    if (!s) return false;
    /* All the records of a type that appeared since the start are news. */
    const gw_live_options options = {.listener = &s->listener, .listen_from_start = all->ready};
    gw_error err;
    gw_view *view;
    const gw_status status = gw_view_open_live(type, &options, &view, &err);
    pthread_mutex_lock(&all->lock);
    s->view = view;
    pthread_mutex_unlock(&all->lock);
    if (is_outage(all, status)) {
        gw_output_free(s->output);
        free(s);
        return false;
    }
    s->next = all->subscriptions;
    all->subscriptions = s;
    if (status == GW_OK) say_basis(gw_view_basis(s->view), type);
    if (status == GW_OK && all->ready) say("Listening to the new type %s.", name);
    if (status == GW_ERR_INVALID && all->filter && !all->type_name)
        say("Not listening to %s: %s", name, err.message);
    else if (status != GW_OK && status != GW_ERR_NOT_FOUND)
        keep_failure(all, &err);
    return !stop_requested();
}

static void close_dropped(session *all)
{
    for (subscription *s = all->subscriptions; s; s = s->next) {
        pthread_mutex_lock(&all->lock);
        const bool dropped = s->dropped;
        pthread_mutex_unlock(&all->lock);
        if (!dropped || !s->view) continue;
        gw_view_close(s->view);
        s->view = NULL;
        say("%s was dropped.", gw_type_schema(s->type)->name);
    }
}

/* Waits for the next search. False if it is time to end. */
static bool wait_and_go_on(session *all, int wait_ms)
{
    /* Asking for no event still reports a closed pipe, even while there is nothing to write. */
    struct pollfd output = {.fd = STDOUT_FILENO};
    const bool closed = poll(&output, 1, wait_ms) > 0;
    pthread_mutex_lock(&all->lock);
    all->reader_left |= closed;
    const bool go_on = all->failure.status == GW_OK && !all->reader_left;
    pthread_mutex_unlock(&all->lock);
    return go_on && !stop_requested();
}

static void say_ready(const session *all)
{
    if (!all->type_name)
        say("Listening to every type. Press Ctrl-C to stop.");
    else
        say("Listening to %s%s. Press Ctrl-C to stop.", all->type_name,
            all->subscriptions ? "" : ", which does not exist yet");
}

static void listen_until_stopped(gw_store *store, session *all)
{
    do {
        close_dropped(all);
        gw_error err;
        const gw_status status = gw_store_each_type(store, subscribe_if_new, all, &err);
        if (status != GW_OK && !is_outage(all, status)) keep_failure(all, &err);
        if (!all->ready && wait_and_go_on(all, 0)) say_ready(all);
        all->ready = true;
    } while (wait_and_go_on(all, SEARCH_INTERVAL_MS));
}

static int session_status(const session *all)
{
    return all->reader_left ? 0 : exit_status(all->failure.status, &all->failure);
}

/* A step through the past cannot be called off, and each line has been flushed. */
static void wait_or_exit(void *all, int wait_ms)
{
    if (!wait_and_go_on(all, wait_ms)) _exit(session_status(all));
}

/* True if the session is to go on live. */
static bool play(gw_store *store, session *all, const playback *past)
{
    gw_type *type;
    if (gw_store_open_type(store, all->type_name, &type, &all->failure) != GW_OK) return false;
    subscription *s = all->subscriptions = new_subscription(all, type);
    gw_error err;
    if (s && play_past(type, past, &s->listener, &s->view, &err) != GW_OK) keep_failure(all, &err);
    return !past->to.given && wait_and_go_on(all, 0);
}

static void close_subscriptions(session *all)
{
    while (all->subscriptions) {
        subscription *s = all->subscriptions;
        all->subscriptions = s->next;
        gw_view_close(s->view);
        gw_output_free(s->output);
        free(s);
    }
}

static gw_status read_format(const char *text, void *geojson, gw_error *err)
{
    *(bool *)geojson = strcmp(text, "geojsonl") == 0;
    if (*(bool *)geojson || strcmp(text, "text") == 0) return GW_OK;
    return fail(err, GW_ERR_INVALID, "expected text or geojsonl, found '%s'%s", text,
                strcmp(text, "parquet") ? ""
                                        : ", which needs an end: 'history' and 'export' write it");
}

int run_listen(int argc, char **argv)
{
    session all = {.lock = PTHREAD_MUTEX_INITIALIZER};
    playback past = {.wait = wait_or_exit, .ctx = &all};
    const option options[] = {
        {"from", "TIME", read_time, &past.from, "first play the past, from this time"},
        {"to", "TIME", read_time, &past.to, "end at this time, instead of going on live"},
        {"speed", "N", read_speed, &past.speed, "at N times the real pace; default at once"},
        {"format", "FORMAT", read_format, &all.geojson,
         "text (the default), or geojsonl: a Feature with its event on each line"},
        only_partitions_option(),
        {0},
    };
    const usage how = {
        "geowake listen",
        "[TYPE] [FILTER]",
        0,
        2,
        "Prints each change and removal from now on, until it is interrupted. With no TYPE it\n"
        "listens to them all. A type that is created later is heard from its first record.\n"
        "With --from, it first plays the past of one type.",
        "geowake listen ships 'sog > 20' --format geojsonl",
        options};
    const command_line line = parse_command_line(&how, argc, argv);
    const bool filter_only = line.count == 1 && strpbrk(line.arguments[0], " (){}<>=@");
    all.type_name = filter_only ? NULL : line.arguments[0];
    const char *filter = filter_only || line.count == 2 ? line.arguments[line.count - 1] : NULL;

    check_playback(how.command, &past, all.type_name);

    gw_store *store = NULL;
    char *text = NULL;
    if (filter && read_filter_text(filter, &text, &all.failure) == GW_OK)
        gw_filter_parse(text, &all.filter, &all.failure);
    free(text);
    if (all.filter && gw_filter_log_time(all.filter))
        exit_wrong_usage(how.command, GW_LOG_TIME_ATTRIBUTE " selects a past state: use query");
    catch_stop_signals();
    if (all.failure.status == GW_OK && gw_store_open(&line.store, &store, &all.failure) == GW_OK &&
        (!past.from.given || play(store, &all, &past)))
        listen_until_stopped(store, &all);
    close_subscriptions(&all);
    gw_store_close(store);
    gw_filter_free(all.filter);
    return session_status(&all);
}
