#include "ingest/input.h"

#include "base/files.h"
#include "ingest/names.h"

#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { WAIT_MS = 100 };

bool gw_names_position(gw_text key)
{
    return gw_name_rank(key, GW_ROLE_LON) || gw_name_rank(key, GW_ROLE_LAT) ||
           gw_name_rank(key, GW_ROLE_GEOMETRY);
}

static bool is_standard_input(const gw_input *input)
{
    return !input->given.read && strcmp(input->given.name, "-") == 0;
}

gw_status gw_input_init(gw_input *input, const gw_ingest_input *given, gw_error *err)
{
    *input = (gw_input){.given = *given, .name = given->name, .wait_ms = WAIT_MS, .fd = -1};
    if (given->read) return GW_OK;
    const bool standard = is_standard_input(input);
    if (standard) input->name = "stdin";
    struct stat facts;
    if ((standard ? fstat(STDIN_FILENO, &facts) : stat(given->name, &facts)) != 0)
        return gw_fail_errno(err, "read", "it");
    if (S_ISDIR(facts.st_mode))
        return gw_fail(err, GW_ERR_INVALID, "this is a directory: name the files in it");
    input->is_file = S_ISREG(facts.st_mode);
    if (input->is_file && !standard) input->path = given->name;
    const off_t start = standard && input->is_file ? lseek(STDIN_FILENO, 0, SEEK_CUR) : 0;
    if (input->is_file && start >= 0 && start <= facts.st_size) {
        input->start = (uint64_t)start;
        input->size = (uint64_t)(facts.st_size - start);
    }
    return GW_OK;
}

static void close_source(gw_input *input)
{
    if (input->fd >= 0) close(input->fd);
    input->fd = -1;
}

void gw_input_close(gw_input *input)
{
    close_source(input);
    if (input->spool) fclose(input->spool);
    input->spool = NULL;
    for (gw_input *member; (member = input->members); free(member))
        input->members = member->next;
}

gw_status gw_input_enter(gw_input *input, const char *name, gw_input **member, gw_error *err)
{
    gw_input **next = input->member ? &input->member->next : &input->members;
    if (!*next) {
        if (!(*next = calloc(1, sizeof **next + strlen(name) + 1))) return gw_fail_memory(err);
        (*next)->name = memcpy(*next + 1, name, strlen(name) + 1);
        (*next)->archive = input;
    }
    *member = input->member = *next;
    input->member->ended = input->ended;
    return GW_OK;
}

void gw_input_rewind(gw_input *input)
{
    input->second_reading = true;
    input->offset = 0;
    input->member = NULL;
}

/* A file is open only while it is read, so that there can be thousands. */
static gw_status open_if_closed(gw_input *input, gw_error *err)
{
    if (input->fd < 0)
        input->fd = is_standard_input(input)
                        ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                        : open(input->given.name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    return input->fd >= 0 ? GW_OK : gw_fail_errno(err, "read", "it");
}

static gw_status read_stream(gw_input *input, char *buffer, size_t capacity, size_t *size,
                             bool *ended, gw_error *err)
{
    const gw_ingest_input *given = &input->given;
    if (given->read)
        return given->read(buffer, capacity, input->wait_ms, size, ended, given->read_ctx, err);
    const gw_status status = open_if_closed(input, err);
    if (status != GW_OK) return status;
    const int ready = poll(&(struct pollfd){.fd = input->fd, .events = POLLIN}, 1, input->wait_ms);
    if (ready == 0) return GW_OK;
    const ssize_t count = ready > 0 ? read(input->fd, buffer, capacity) : -1;
    if (count < 0)
        return errno == EINTR || errno == EAGAIN ? GW_OK : gw_fail_errno(err, "read", "it");
    *size = (size_t)count;
    *ended = count == 0;
    return GW_OK;
}

static gw_status spool(gw_input *input, const char *data, size_t size, gw_error *err)
{
    if (!size) return GW_OK;
    const gw_status status = input->spool ? GW_OK : gw_scratch_file(&input->spool, err);
    if (status != GW_OK) return status;
    if (fwrite(data, 1, size, input->spool) != size || fflush(input->spool) != 0)
        return gw_fail_errno(err, "keep a copy of the stream in", "TMPDIR");
    input->size += size;
    return GW_OK;
}

/* Both readings stop at the same size, even if the file grows. */
gw_status gw_input_read_at(const gw_input *input, uint64_t offset, char *buffer, size_t capacity,
                           size_t *size, gw_error *err)
{
    const uint64_t left = input->size - offset;
    const ssize_t count = pread(input->is_file ? input->fd : fileno(input->spool), buffer,
                                left < capacity ? left : capacity, (off_t)(input->start + offset));
    *size = count > 0 ? (size_t)count : 0;
    if (count < 0) return errno == EINTR ? GW_OK : gw_fail_errno(err, "read", "it");
    return count ? GW_OK : gw_fail(err, GW_ERR_IO, "the file shrank while it was being read");
}

gw_status gw_input_read(gw_input *input, char *buffer, size_t capacity, size_t *size, bool *ended,
                        gw_error *err)
{
    *size = 0;
    *ended = false;
    gw_status status = GW_OK;
    if ((input->is_file || input->second_reading) && input->offset < input->size) {
        if (input->is_file) status = open_if_closed(input, err);
        if (status == GW_OK)
            status = gw_input_read_at(input, input->offset, buffer, capacity, size, err);
        input->offset += *size;
        return status;
    }
    if (input->is_file || input->ended)
        *ended = true;
    else
        status = read_stream(input, buffer, capacity, size, ended, err);
    if (!input->second_reading && status == GW_OK) status = spool(input, buffer, *size, err);
    if (input->second_reading && input->spool) fclose(input->spool), input->spool = NULL;
    if (*ended) close_source(input);
    input->ended |= *ended && !input->second_reading;
    return status;
}
