/* The inside of the streams.
 *
 *   live view ─► subscription ─► selectors ─► journal of events ─► channel's queue ─► streams
 *           its thread │          the dispatcher's thread          │ network threads
 *
 * Streams that ask the same share a channel. An event is encoded once, into one journal of bounded
 * size. A stream is only a position in its channel's queue, so a slow one holds nothing back: when
 * what it needs has left the journal, it starts again from a snapshot.
 *
 * Each share has all of this to itself, so that no token's filters delay another's events.
 *
 * `routing` is taken before any other lock. Network threads never take it. */
#ifndef GW_HTTP_STREAM_PARTS_H
#define GW_HTTP_STREAM_PARTS_H

#include "base/basis.h"
#include "base/clock.h"
#include "http/streams/stream.h"
#include "http/work.h"

#include <geowake/output.h>
#include <geowake/serving.h>
#include <geowake/subscription.h>

#include <pthread.h>
#include <sys/queue.h>

typedef uint64_t gw_stream_position; /* As in gw_news. */

/* stream_form.c: features as events. */

typedef struct gw_stream_form {
    const gw_schema *schema;
    char *columns, *crs;
    bool is_north_first;
    gw_output *output;
    gw_buffer *target;
    /* For one that channels share. */
    LIST_ENTRY(gw_stream_form) link;
    size_t users;
    struct gw_stream_event *event; /* Of the change at `position`. */
    gw_stream_position position;
} gw_stream_form;

gw_status gw_form_new(const gw_schema *schema, const gw_stream_order *order, gw_stream_form **form,
                      gw_error *err);
bool gw_form_suits(const gw_stream_form *form, const gw_schema *schema,
                   const gw_stream_order *order);
gw_status gw_form_add(gw_stream_form *form, const char *event, const gw_feature *feature,
                      gw_buffer *out, gw_error *err);
void gw_form_free(gw_stream_form *form);

/* stream_journal.c: all under `mutex`. */

typedef struct gw_stream_event {
    struct gw_stream_event *next;
    uint64_t number;
    size_t size, cost;
    char text[]; /* Without its id, which depends on the channel. */
} gw_stream_event;

typedef struct {
    gw_stream_event *oldest, *newest;
    uint64_t added, dropped;
    size_t bytes; /* The queues' entries count too. */
} gw_journal;

typedef struct {
    gw_stream_position position;
    uint64_t number; /* Tells whether `event` is still in the journal. */
    const gw_stream_event *event;
} gw_queued;

typedef struct {
    gw_queued *entries;
    size_t count, capacity;
    gw_stream_position lost; /* A stream that is before this has missed something. */
} gw_queue;

/* NULL if memory has run out. */
gw_stream_event *gw_journal_add(gw_journal *journal, gw_text text);

/* Drops the oldest events until it is within `bytes`. */
void gw_journal_trim(gw_journal *journal, size_t bytes);

/* `event` is NULL if it could not be made, and is then lost. */
void gw_queue_add(gw_queue *queue, gw_journal *journal, gw_stream_event *event,
                  gw_stream_position position);

/* Forgets what has left the journal. */
void gw_queue_trim(gw_queue *queue, const gw_journal *journal);

/* The index of the first entry after `position`. False if one after it has been lost. */
bool gw_queue_find(const gw_queue *queue, const gw_journal *journal, gw_stream_position position,
                   size_t *index);

/* stream_channel.c: under `routing`. */

typedef struct gw_hub gw_hub;

typedef struct gw_channel {
    gw_hub *hub;
    gw_stream_order order; /* That of its first stream, whose client holds it. */
    char id_prefix[24];    /* Random, so that no id means anything to another channel. */
    const gw_schema *schema;
    gw_stream_form *form;
    LIST_ENTRY(gw_channel) link;
    int64_t paid_at_ms; /* When half of the time will have covered what its filter has taken. */

    pthread_mutex_t testing; /* Guards the selector, which snapshots use too. */
    gw_selector *selector;
    _Atomic size_t stream_count;

    /* Under `mutex`. */
    gw_queue queue;
    LIST_HEAD(, gw_stream) streams;
    int64_t idle_since_ms;
    uint64_t erasures;         /* The type's count of them, when it was last looked at. */
    gw_stream_position erased; /* The events up to here may tell of erased versions. */
    gw_basis basis;            /* At the last round. */
    gw_error end; /* Why its streams must end, if they must. Set under `routing` too. */
    bool has_news;
    SLIST_ENTRY(gw_channel) news_link;
} gw_channel;

/* The channels of one view. It lasts as long as it has any. */
struct gw_hub {
    gw_streams *owner;
    gw_view *view;
    gw_subscription *subscription;
    size_t queued_bytes; /* In that. Only its callback uses this. */
    LIST_ENTRY(gw_hub) link;
    LIST_HEAD(, gw_channel) channels;
    LIST_HEAD(, gw_stream_form) forms;
    bool is_active; /* In this round. */
};

struct gw_streams {
    gw_stream_limits limits;
    gw_share *share;
    _Atomic size_t filter_count;

    pthread_mutex_t routing;
    pthread_t dispatcher;
    bool has_dispatcher, is_dispatching; /* The first stays true until it is joined. */
    LIST_HEAD(, gw_hub) hubs;
    /* The dispatcher's own. */
    gw_buffer text;
    gw_work work;
    int64_t paced_from_us;        /* A round that is over by then takes no turn on a core. */
    int64_t lingering_paid_at_ms; /* As a channel's `paid_at_ms`, for all that have no stream. */
    int64_t counted_bytes;

    pthread_mutex_t inbox_mutex;
    pthread_cond_t arrived;
    bool has_arrivals, is_closing;
    _Atomic size_t inbox_bytes; /* Of all the hubs, and of what is being dispatched. */

    pthread_mutex_t mutex;
    gw_journal journal;
    SLIST_HEAD(, gw_channel) news; /* Those whose streams are to be woken. */
    uint64_t woken_at;             /* How many events the journal had taken then. */
    size_t snapshot_features;
    TAILQ_HEAD(, gw_stream) waiting; /* For room among those. */
    size_t stream_count;
    uint64_t resyncs;
};

struct gw_stream {
    gw_streams *owner;
    gw_channel *channel;
    gw_stream_client client;

    /* Under `mutex`. */
    LIST_ENTRY(gw_stream) link;
    bool owes_heartbeat;
    size_t awaited_features; /* While its snapshot waits for room. */
    TAILQ_ENTRY(gw_stream) waiting_link;

    enum { GW_STREAM_STARTING, GW_STREAM_IN_SNAPSHOT, GW_STREAM_FOLLOWING } phase;
    const char *reason; /* For the next snapshot. */
    int falls;          /* Behind, since it was last up to date. */
    gw_basis basis;     /* As the client was last told. */
    gw_stream_position position;
    gw_view_snapshot *snapshot;
    size_t charge, sent;
    const gw_feature *const *unsent; /* Of those that the snapshot last gave. */
    size_t unsent_count;
    int64_t snapshot_deadline_ms;
    gw_stream_form *form;
};

/* Finds or makes the order's channel. If it resumes one, `*resumed` is what follows the prefix in
 * its last event's id; otherwise NULL. */
gw_status gw_channel_for(gw_streams *streams, const gw_stream_order *order, gw_channel **channel,
                         const char **resumed, gw_error *err);
void gw_channel_free(gw_channel *channel);

/* Has the dispatcher wake its streams. Under `mutex`. */
void gw_channel_alert(gw_channel *channel);

/* Brings `erased` up to date. Under `mutex`. */
void gw_channel_note_erasures(gw_channel *channel);

/* Ends its streams. Takes `mutex`. */
void gw_channel_end(gw_channel *channel, const gw_error *why);

/* stream_hub.c: under `routing`. */

gw_status gw_hub_for(gw_streams *streams, gw_view *view, gw_hub **hub, gw_error *err);
void gw_hub_free_if_unused(gw_hub *hub);

/* Turns what its subscription has queued into events. */
void gw_hub_dispatch(gw_hub *hub);

/* stream_dispatcher.c */

/* Starts its thread, unless that runs. Under `routing`. */
gw_status gw_streams_start(gw_streams *streams, gw_error *err);

/* `limit`, or one of so many `parts` of the share's allowance if that is less. */
size_t gw_streams_room(const gw_streams *streams, size_t limit, int parts);

/* Between tests: waits for a turn on a core, once the round has become long. */
void gw_streams_pace(gw_streams *streams);

/* Between changes: keeps the journal within its size, and wakes streams if enough is waiting. */
void gw_streams_deliver(gw_streams *streams, bool at_once);

#endif
