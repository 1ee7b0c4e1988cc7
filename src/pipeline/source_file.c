/* The lines of a file, or of standard input. */
#include "base/files.h"
#include "base/text.h"
#include "pipeline/kinds.h"
#include "pipeline/payload.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

enum { CHUNK_SIZE = 1 << 16, RECORD_SEPARATOR = 0x1e };

typedef struct {
    gw_source source;
    const char *path; /* NULL for standard input. */
    int file;
    int64_t unread; /* What a regular file gains while it is read, as from a sink, is left. */
    gw_payloads payloads;
    gw_buffer text; /* Starts with the present line. */
    size_t dropped; /* Of that line, once it is too long. */
    int64_t line;
    bool cr_ends_lines;
} file_source;

static const char *name_of(const file_source *self)
{
    return self->path ? self->path : "standard input";
}

static gw_status open_file(gw_source *source, gw_error *err)
{
    file_source *self = (file_source *)source;
    self->file = self->path ? open(self->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : STDIN_FILENO;
    struct stat facts;
    if (self->file < 0 || fstat(self->file, &facts) != 0)
        return gw_fail_errno(err, "read", name_of(self));
    self->unread = S_ISREG(facts.st_mode) ? facts.st_size : INT64_MAX;
    return GW_OK;
}

static bool starts_with(gw_text text, const char *start)
{
    return text.size >= strlen(start) && memcmp(text.data, start, strlen(start)) == 0;
}

/* What makes every line unreadable is said once. Some lines of a JSON document would even pass for
 * records. */
static gw_status check_first_line(const file_source *self, gw_text line, gw_error *err)
{
    const char *fault = NULL;
    const gw_text text = gw_text_trim(gw_without_bom(line));
    const bool opens_document = gw_text_is(text, "{") || gw_text_is(text, "[") ||
                                (starts_with(text, "[") && text.data[text.size - 1] == ',') ||
                                (starts_with(text, "{") && text.data[text.size - 1] == '[');
    if (starts_with(line, "\xff\xfe") || starts_with(line, "\xfe\xff"))
        fault = "is UTF-16: save it as UTF-8";
    else if (starts_with(line, "\x1f\x8b"))
        fault = "is compressed: pipe it through zcat, to the file -";
    else if (opens_document && self->payloads.format <= GW_PAYLOAD_GEOJSON)
        fault = "spreads JSON over several lines: put each record on one line, as `jq -c` does, or "
                "load it with `geowake ingest`";
    return fault ? gw_fail(err, GW_ERR_INVALID, "%s %s", name_of(self), fault) : GW_OK;
}

static gw_status take_line(file_source *self, gw_text line, int64_t now_ms, gw_error *err)
{
    const size_t dropped = self->dropped;
    self->dropped = 0;
    if (self->line++ == 0) {
        if (!dropped && check_first_line(self, line, err) != GW_OK) return err->status;
        line = gw_without_bom(line);
    }
    if (line.size && line.data[0] == RECORD_SEPARATOR)
        line = (gw_text){line.data + 1, line.size - 1};
    if (line.size && line.data[line.size - 1] == '\r') line.size--;
    if (!dropped && gw_text_trim(line).size == 0) return GW_OK;
    gw_message message = {.time_ms = now_ms,
                          .log_time_ms = now_ms,
                          .offset = self->line,
                          .payload = dropped ? gw_text_of("") : line};
    return gw_payloads_take(&self->payloads, self->source.pipeline, &message, dropped + line.size,
                            err);
}

static gw_status take_lines(file_source *self, size_t searched, bool is_last, gw_error *err)
{
    const int64_t now_ms = gw_now_ms();
    const char *start = (const char *)self->text.data, *end = start + self->text.size;
    gw_status status = GW_OK;
    for (const char *from = start + searched, *stop;
         status == GW_OK && (stop = memchr(from, '\n', (size_t)(end - from)));) {
        status = take_line(self, (gw_text){start, (size_t)(stop - start)}, now_ms, err);
        from = start = stop + 1;
    }
    const gw_text rest = {start, (size_t)(end - start)};
    if (status == GW_OK && is_last) return take_line(self, rest, now_ms, err);
    const bool is_too_long = self->dropped || rest.size > self->payloads.max_size + CHUNK_SIZE;
    if (is_too_long) self->dropped += rest.size;
    self->text.size = is_too_long ? 0 : rest.size;
    memmove(self->text.data, rest.data, self->text.size);
    return status;
}

/* If the first line ends in CR alone, every CR becomes LF. Gives where to look for line ends. */
static size_t translate_line_ends(file_source *self, size_t searched)
{
    uint8_t *text = self->text.data;
    const size_t size = self->text.size;
    if (self->line == 0 && self->payloads.format != GW_PAYLOAD_BYTES)
        for (size_t i = searched; !self->cr_ends_lines && i < size && text[i] != '\n'; i++)
            if (i && text[i - 1] == '\r' && text[i] != '\r') {
                self->cr_ends_lines = true;
                searched = 0;
            }
    for (size_t i = searched; self->cr_ends_lines && i < size; i++)
        if (text[i] == '\r') text[i] = '\n';
    return searched;
}

static gw_status poll_file(gw_source *source, int timeout_ms, gw_progress *progress, gw_error *err)
{
    file_source *self = (file_source *)source;
    const bool is_ready = poll(&(struct pollfd){self->file, POLLIN, 0}, 1, timeout_ms) > 0;
    progress->partition_count = 1;
    progress->of[0].assigned = true;
    progress->of[0].caught_up = !is_ready;
    if (!is_ready) return GW_OK;
    uint8_t *room = gw_buffer_reserve(&self->text, CHUNK_SIZE);
    if (!room) return gw_fail_memory(err);
    const ssize_t size =
        read(self->file, room, self->unread < CHUNK_SIZE ? (size_t)self->unread : CHUNK_SIZE);
    if (size < 0) return errno == EAGAIN ? GW_OK : gw_fail_errno(err, "read", name_of(self));
    const size_t searched = self->text.size;
    self->text.size += (size_t)size;
    self->unread -= size;
    progress->ended = size == 0;
    return take_lines(self, translate_line_ends(self, searched), progress->ended, err);
}

static void close_file(gw_source *source)
{
    file_source *self = (file_source *)source;
    if (self->path && self->file >= 0) close(self->file);
    gw_buffer_free(&self->text);
    gw_payloads_free(&self->payloads);
}

gw_source *gw_file_source_read(gw_config config)
{
    gw_config_allow(config, "file " GW_PAYLOAD_FIELDS);
    const gw_config file = gw_config_need(config, "file");
    file_source *self = gw_config_alloc(config, sizeof *self);
    if (!self) return NULL;
    self->source =
        (gw_source){.open = open_file, .poll = poll_file, .close = close_file, .has_lines = true};
    self->file = -1;
    if (strcmp(gw_config_string(file, ""), "-") != 0) self->path = gw_config_file(file);
    gw_payloads_read(config, &self->payloads);
    config.definition->ids_keep_partition = true;
    return &self->source;
}
