#include "http/access_log.h"

#include "base/number.h"

enum { WRITE_EVERY_MS = 100, MOST_UNWRITTEN = 16 << 20, LONGEST_WORD = 2048 };

static void *write_lines(void *argument)
{
    gw_access_log *log = argument;
    gw_buffer lines = {0};
    bool is_failing = false;
    for (bool is_last = false; !is_last;) {
        is_last = !gw_background_rest(&log->writer, gw_monotonic_ms() + WRITE_EVERY_MS);
        pthread_mutex_lock(&log->mutex);
        const gw_buffer taken = log->lines;
        log->lines = lines;
        lines = taken;
        pthread_mutex_unlock(&log->mutex);
        if (!lines.size) continue;
        gw_error problem;
        const bool fails = log->sink(gw_buffer_text(&lines), log->ctx, &problem) != GW_OK;
        if (fails && !is_failing) gw_notify(log->notifier, "access log: %s", problem.message);
        is_failing = fails;
        gw_buffer_clear(&lines);
    }
    gw_buffer_free(&lines);
    return NULL;
}

bool gw_access_log_open(gw_access_log *log, gw_sink_fn sink, void *ctx, const gw_notifier *notifier)
{
    *log = (gw_access_log){.sink = sink, .ctx = ctx, .notifier = notifier};
    pthread_mutex_init(&log->mutex, NULL);
    return !sink || gw_background_start(&log->writer, write_lines, log, NULL) == GW_OK;
}

/* Nothing that a client sends can begin another word or line, or steer a terminal. */
static void add_word(gw_buffer *lines, const char *word)
{
    if (!word || !*word) word = "-";
    const size_t size = strnlen(word, LONGEST_WORD);
    uint8_t *room = gw_buffer_reserve(lines, size + 1);
    if (!room) return;
    for (size_t i = 0; i < size; i++)
        room[i] = word[i] > ' ' && word[i] < 0x7f ? (uint8_t)word[i] : '?';
    room[size] = ' ';
    lines->size += size + 1;
}

void gw_access_log_add(gw_access_log *log, const gw_access *access)
{
    if (!log->sink) return;
    char time[GW_TIME_TEXT_SIZE];
    const char *words[] = {gw_time_format(gw_now_ms(), time), access->client, access->user,
                           access->method, access->path};
    GW_LOCK_SCOPE(&log->mutex);
    gw_buffer *lines = &log->lines;
    if (lines->size < MOST_UNWRITTEN) {
        for (size_t i = 0; i < GW_COUNT_OF(words); i++)
            add_word(lines, words[i]);
        gw_buffer_add_integer(lines, access->code);
        gw_buffer_add_char(lines, ' ');
        gw_buffer_add_integer(lines, (int64_t)access->bytes);
        gw_buffer_add_char(lines, ' ');
        gw_buffer_add_double(lines, (double)access->duration_us / 1000);
        gw_buffer_add_string(lines, "ms\n");
    } else {
        log->dropped++;
    }
}

void gw_access_log_close(gw_access_log *log)
{
    gw_background_stop(&log->writer);
    gw_buffer_free(&log->lines);
}
