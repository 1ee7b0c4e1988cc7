/* Calls to a script's child: one line in, one line out, and standard error to the log. */
#include "base/clock.h"
#include "base/text.h"
#include "pipeline/script_parts.h"
#include "pipeline/stage.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    CHUNK_SIZE = 1 << 16,
    WEIGH_EVERY_MS = 10,
    LEAST_LOAD_MS = 30000, /* Importing a large library takes longer than any call. */
    MAX_LOG_LINE = 700,
    MAX_RESULT_SIZE = 2 * GW_MAX_FEATURE_SIZE
};

bool gw_script_is_command(const gw_script *script)
{
    return !script->setup;
}

static void end_log_line(gw_script *script)
{
    const gw_text line = gw_buffer_text(&script->log);
    if (line.size) gw_pipeline_log(script->pipeline, "script: %.*s", (int)line.size, line.data);
    gw_buffer_clear(&script->log);
}

static void relay_log(gw_script *script)
{
    char chunk[CHUNK_SIZE];
    const ssize_t size = read(script->child.errors, chunk, sizeof chunk);
    for (ssize_t i = 0; i < size; i++) {
        if (chunk[i] == '\n')
            end_log_line(script);
        else if (script->log.size < MAX_LOG_LINE)
            gw_buffer_add_char(&script->log, chunk[i]);
    }
}

/* The calls that it has not answered go to the next child. */
static int stop_child(gw_script *script)
{
    if (script->child.pid) relay_log(script);
    end_log_line(script);
    script->unsent = script->unanswered;
    script->results.size = script->unread = script->searched = 0;
    script->has_ended = false;
    return gw_child_stop(&script->child);
}

static gw_status fail_ended(gw_script *script, gw_error *err)
{
    const int status = stop_child(script);
    if (WIFEXITED(status))
        return gw_fail(err, GW_ERR_INVALID, "the script exited with status %d",
                       WEXITSTATUS(status));
    return gw_fail(err, GW_ERR_INVALID, "the script ended on signal %d", WTERMSIG(status));
}

static gw_status check_limits(gw_script *script, int64_t deadline_ms, gw_error *err)
{
    const int64_t now_ms = gw_monotonic_ms();
    char timeout[GW_TIME_TEXT_SIZE];
    if (now_ms >= deadline_ms)
        return gw_fail(err, GW_ERR_INVALID, "the script was killed at its timeout of %s%s",
                       gw_duration_format(script->timeout_ms, timeout),
                       script->setup ? "" : " (does it write and flush one line for each?)");
    if (script->searched - script->unread > MAX_RESULT_SIZE)
        return gw_fail(err, GW_ERR_INVALID, "the script was killed, as its result is over %d MiB",
                       MAX_RESULT_SIZE >> 20);
    if (now_ms < script->weigh_at_ms) return GW_OK;
    script->weigh_at_ms = now_ms + WEIGH_EVERY_MS;
    if (gw_child_resident_size(&script->child) <= script->memory_limit) return GW_OK;
    return gw_fail(err, GW_ERR_INVALID,
                   "the script was killed at its memory limit of %" PRId64 " MiB",
                   script->memory_limit >> 20);
}

/* Waits a moment for the child, and moves what can be moved. */
static void exchange(gw_script *script, gw_bytes input, size_t *sent)
{
    const gw_child *child = &script->child;
    struct pollfd pipes[] = {{child->output, POLLIN, 0},
                             {child->errors, POLLIN, 0},
                             {*sent < input.size ? child->input : -1, POLLOUT, 0}};
    poll(pipes, GW_COUNT_OF(pipes), WEIGH_EVERY_MS);
    if (pipes[2].revents) {
        const ssize_t size = write(child->input, input.data + *sent, input.size - *sent);
        if (size > 0) *sent += (size_t)size;
        if (size < 0 && errno == EPIPE) *sent = input.size;
    }
    if (pipes[1].revents) relay_log(script);
    gw_buffer *results = &script->results;
    if (script->unread) {
        memmove(results->data, results->data + script->unread, results->size - script->unread);
        results->size -= script->unread;
        script->searched -= script->unread;
        script->unread = 0;
    }
    uint8_t *room = pipes[0].revents ? gw_buffer_reserve(results, CHUNK_SIZE) : NULL;
    const ssize_t size = room ? read(child->output, room, CHUNK_SIZE) : -1;
    if (size > 0) results->size += (size_t)size;
    script->has_ended = size == 0;
}

static bool take_line(gw_script *script, gw_text *line)
{
    const gw_text text = gw_buffer_text(&script->results);
    const char *end = memchr(text.data + script->searched, '\n', text.size - script->searched);
    script->searched = end ? (size_t)(end - text.data) + 1 : text.size;
    if (!end) return false;
    *line = (gw_text){text.data + script->unread, script->searched - script->unread - 1};
    script->unread = script->searched;
    return true;
}

static bool starts_with(gw_text line, const char *start)
{
    return line.size >= strlen(start) && memcmp(line.data, start, strlen(start)) == 0;
}

static gw_status fail_as_told(gw_text line, gw_status status, gw_error *err)
{
    gw_json_values reader = {0};
    gw_message reply = {0};
    if (gw_json_read_record(&reader, line, &reply, NULL) == GW_OK &&
        reply.fields->value.kind == GW_STRING)
        line = reply.fields->value.text;
    gw_error_set(err, status, "%.*s", (int)line.size, line.data);
    gw_json_values_free(&reader);
    return status;
}

static gw_status await_line(gw_script *script, gw_bytes input, size_t *sent, int64_t timeout_ms,
                            gw_text *line, gw_error *err)
{
    int64_t deadline_ms = 0;
    while (!take_line(script, line)) {
        if (script->results.failed) return gw_fail_memory(err);
        if (script->has_ended) return fail_ended(script, err);
        if (!deadline_ms) deadline_ms = gw_monotonic_ms() + timeout_ms + 1;
        const gw_status status = check_limits(script, deadline_ms, err);
        if (status != GW_OK) {
            stop_child(script);
            return status;
        }
        exchange(script, input, sent);
    }
    if (starts_with(*line, "{\"$error\"")) return fail_as_told(*line, GW_ERR_INVALID, err);
    return starts_with(*line, "{\"$retry\"") ? fail_as_told(*line, GW_ERR_UNAVAILABLE, err) : GW_OK;
}

gw_status gw_script_open(gw_script *script, gw_error *err)
{
    const gw_status status =
        gw_child_start(&script->child, script->command, script->directory, err);
    if (status != GW_OK || !script->setup) return status;
    const gw_bytes setup = {(const uint8_t *)script->setup, strlen(script->setup)};
    const int64_t timeout_ms =
        script->timeout_ms > LEAST_LOAD_MS ? script->timeout_ms : LEAST_LOAD_MS;
    gw_text ready;
    if (await_line(script, setup, &(size_t){0}, timeout_ms, &ready, err) == GW_OK) return GW_OK;
    gw_error_prefix(err, "the script does not load");
    return err->status = GW_ERR_IO; /* No record is at fault. */
}

void gw_script_send(gw_script *script, gw_text line)
{
    if (script->unanswered == script->calls.size) {
        script->calls.size = script->unanswered = script->unsent = 0;
        /* Otherwise each later call would get the result of an earlier one. */
        if (script->unread < script->results.size) {
            gw_pipeline_log(script->pipeline,
                            "the script wrote more lines than it read, and is restarted");
            stop_child(script);
        }
    }
    gw_buffer_add(&script->calls, line.data, line.size);
    gw_buffer_add_char(&script->calls, '\n');
}

gw_status gw_script_receive(gw_script *script, gw_text *result, gw_error *err)
{
    gw_status status = gw_buffer_status(&script->calls, err);
    if (status == GW_OK && !script->child.pid) status = gw_script_open(script, err);
    if (status != GW_OK) return status;
    const gw_bytes calls = gw_buffer_bytes(&script->calls);
    const gw_text text = gw_buffer_text(&script->calls);
    const char *end = memchr(text.data + script->unanswered, '\n', text.size - script->unanswered);
    script->unanswered = (size_t)(end - text.data) + 1;
    return await_line(script, calls, &script->unsent, script->timeout_ms, result, err);
}

gw_status gw_script_call(gw_script *script, gw_text arguments, gw_text *result, gw_error *err)
{
    gw_script_send(script, arguments);
    return gw_script_receive(script, result, err);
}

void gw_script_close(gw_script *script)
{
    if (!script) return;
    stop_child(script);
    gw_buffer_free(&script->calls);
    gw_buffer_free(&script->results);
    gw_buffer_free(&script->log);
}
