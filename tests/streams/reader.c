#include "streams/reader.h"

#include "base/clock.h"
#include "base/json.h"
#include "support/support.h"

#include <stdatomic.h>
#include <stdlib.h>

enum { DEADLINE_MS = 60000, MOST_READERS = 4096 };

static gw_shares shares;
static _Atomic int holds;
static reader *readers[MOST_READERS];
static size_t reader_count;

stage open_stage(const gw_stream_limits *limits, int64_t expiry_ms)
{
    use_new_store(false);
    stage s = {.store = open_store(NULL)};
    const gw_type_options options = {
        .name = "points", .spec = "v:Long,*geom:Point", .expiry_ms = expiry_ms, .partitions = 3};
    ASSERT_OK(gw_store_create_type(s.store, &options, &s.type, &failure));
    s.writer = open_writer(s.type);
    ASSERT_OK(gw_view_open_live(s.type, NULL, &s.view, &failure));
    cr_assert(gw_shares_init(&shares, 1, 2));
    gw_shares_set_memory(&shares, (int64_t)4 << 30);
    ASSERT_OK(gw_streams_new(limits, shares.each, &s.streams, &failure));
    return s;
}

void close_stage(stage *s)
{
    for (size_t i = 0; i < reader_count; i++)
        hang_up(readers[i]);
    gw_streams_free(s->streams);
    cr_assert_eq(holds, 0);
    cr_assert_eq(shares.held[GW_LIMIT_MEMORY], 0);
    gw_shares_free(&shares);
    for (size_t i = 0; i < reader_count; i++) {
        gw_filter_free((gw_filter *)readers[i]->order.query.filter);
        gw_buffer_free(&readers[i]->transcript);
        free(readers[i]);
    }
    gw_writer_close(s->writer, NULL);
    gw_view_close(s->view);
    gw_store_close(s->store);
}

gw_stream_counts counts_of(const stage *s)
{
    gw_stream_counts counts = {0};
    gw_streams_count(s->streams, &counts);
    return counts;
}

void put(stage *s, int id, int64_t v, double x, double y)
{
    char name[16];
    snprintf(name, sizeof name, "%d", id);
    const gw_value values[] = {gw_integer_value(v), gw_point_value(x, y)};
    if (gw_writer_put(s->writer, name, values, 2, &failure) != GW_OK)
        cr_assert_fail("%s", failure.message);
}

void settle(stage *s)
{
    ASSERT_OK(gw_writer_flush(s->writer, &failure));
    ASSERT_OK(gw_view_sync(s->view, &failure));
}

static void wake(void *r)
{
    ((reader *)r)->is_woken = true;
}

static void hold(void *r)
{
    (void)r;
    holds++;
}

static void release(void *r)
{
    (void)r;
    holds--;
}

void resume(stage *s, reader *r)
{
    hang_up(r);
    memcpy(r->resumed_id, r->last_id, sizeof r->last_id);
    r->order.last_event_id = *r->resumed_id ? r->resumed_id : NULL;
    r->is_woken = true;
    r->has_ended = false;
    ASSERT_OK(gw_stream_open(s->streams, &r->order, &r->stream, &failure));
}

reader *open_reader(stage *s, const char *filter)
{
    reader *r = readers[reader_count++] = calloc(1, sizeof *r);
    gw_filter *parsed = NULL;
    if (filter) ASSERT_OK(gw_filter_parse(filter, &parsed, &failure));
    if (!r) abort();
    r->order = (gw_stream_order){.view = s->view,
                                 .query.filter = parsed,
                                 .key = filter ? filter : "",
                                 .client = {wake, hold, release, r}};
    resume(s, r);
    return r;
}

void hang_up(reader *r)
{
    gw_stream_close(r->stream);
    r->stream = NULL;
}

static const char *text_at(const gw_json *object, const char *key)
{
    const gw_json *member = gw_json_get(object, key);
    return member ? member->text.data : "";
}

static void take_event(reader *r, const char *event, const gw_json *data)
{
    const long id = strtol(text_at(data, "id"), NULL, 10);
    const bool in_snapshot = strcmp(event, "feature") == 0;
    if (in_snapshot || strcmp(event, "change") == 0) {
        const int64_t v = strtoll(text_at(gw_json_get(data, "properties"), "v"), NULL, 10);
        if (in_snapshot ? r->is_ready || r->shown[id] || v < r->latest[id]
                        : !r->is_ready || v <= r->latest[id])
            cr_assert_fail("%s %ld is out of order", event, id);
        r->shown[id] = r->latest[id] = v;
    } else if (strcmp(event, "remove") == 0) {
        if (!r->shown[id]) cr_assert_fail("%ld is removed, but was not there", id);
        r->shown[id] = 0;
    } else if (strcmp(event, "snapshot") == 0) {
        memset(r->shown, 0, sizeof r->shown);
        r->is_ready = false;
        r->snapshots++;
    }
    r->is_ready |= strcmp(event, "ready") == 0;
    if (in_snapshot) return;
    gw_buffer_add_string(&r->transcript, event);
    static const char *const keys[] = {"id", "cause", "reason", "features", "detail"};
    for (size_t i = 0; i < GW_COUNT_OF(keys); i++)
        if (gw_json_get(data, keys[i]))
            gw_buffer_printf(&r->transcript, ":%s", text_at(data, keys[i]));
    gw_buffer_add_char(&r->transcript, ' ');
}

void read_piece(reader *r)
{
    if (r->has_ended || !atomic_exchange(&r->is_woken, false)) return;
    gw_buffer piece = {0};
    r->has_ended = !gw_stream_pull(r->stream, &piece);
    if (piece.size) r->is_woken = true;
    if (piece.size > 17 << 10) cr_assert_fail("a piece has %zu bytes", piece.size);
    gw_arena *arena = gw_arena_new();
    const char *event = "";
    for (char *rest = (char *)gw_buffer_string(&piece), *line; (line = strsep(&rest, "\n"));) {
        gw_json *data = NULL;
        r->heartbeats += *line == ':';
        if (strncmp(line, "id:", 3) == 0)
            snprintf(r->last_id, sizeof r->last_id, "%s", line + strspn(line + 3, " ") + 3);
        if (strncmp(line, "event: ", 7) == 0) event = line + 7;
        if (strncmp(line, "data: ", 6) != 0) continue;
        if (gw_json_parse(gw_text_of(line + 6), arena, &data, &failure) != GW_OK)
            cr_assert_fail("%s", failure.message);
        take_event(r, event, data);
    }
    gw_arena_free(arena);
    gw_buffer_free(&piece);
}

static void read_more(reader *r, int64_t deadline_ms)
{
    if (r->has_ended || gw_ms_until(deadline_ms) == 0)
        cr_assert_fail("%s heard only: %.400s", r->order.key, gw_buffer_string(&r->transcript));
    if (!r->is_woken) gw_sleep_us(1000);
    read_piece(r);
}

const char *read_until(reader *r, const char *words)
{
    const int64_t deadline_ms = gw_monotonic_ms() + DEADLINE_MS;
    const gw_buffer *heard = &r->transcript;
    const size_t size = strlen(words);
    while (heard->size < size || memcmp(heard->data + heard->size - size, words, size) != 0)
        read_more(r, deadline_ms);
    const char *transcript = formatted("%s", gw_buffer_string(&r->transcript));
    gw_buffer_clear(&r->transcript);
    return transcript;
}

static bool note_value(const gw_feature *feature, void *values)
{
    ((int64_t *)values)[strtol(gw_feature_id(feature), NULL, 10)] =
        gw_feature_get(feature, 0).integer;
    return true;
}

void read_until_current(stage *s, reader *r)
{
    int64_t expected[IDS] = {0};
    ASSERT_OK(gw_view_query(s->view, &r->order.query, note_value, expected, &failure));
    const int64_t deadline_ms = gw_monotonic_ms() + DEADLINE_MS;
    while (!r->is_ready || memcmp(expected, r->shown, sizeof expected) != 0)
        read_more(r, deadline_ms);
}
