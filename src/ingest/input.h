/* An input that can be read twice: a file from its start again, a stream from a spooled copy. */
#ifndef GW_INGEST_INPUT_H
#define GW_INGEST_INPUT_H

#include "format/reader.h"

#include <geowake/ingest.h>

#include <stdio.h>

typedef struct gw_input {
    gw_ingest_input given;
    const char *name; /* For messages. */
    bool is_file;     /* Otherwise a stream. */
    uint64_t size;    /* Of the file, or of what is spooled. */
    bool ended;       /* The first reading reached the end. */
    uint64_t rows;    /* Those that the second reading has met. */
    uint64_t offset;  /* How far the file, or the spool, has been read. */
    gw_file_layout layout;
    int wait_ms;      /* The longest that a read of a stream waits. At first a tenth of a second. */
    const char *path; /* Of a file that can be opened again. */
    /* The files of an archive. Each has only a name, a layout, `ended` and `rows`. */
    struct gw_input *members, *next;
    struct gw_input *archive; /* That it is one of, or NULL. */
    /* Private. */
    struct gw_input *member;
    int fd;
    FILE *spool;
    uint64_t start;
    bool second_reading;
} gw_input;

/* Fails if there is no such file. Call gw_input_close whatever the result. */
gw_status gw_input_init(gw_input *input, const gw_ingest_input *given, gw_error *err);
void gw_input_close(gw_input *input);

/* For a reader's `on_member`. The second reading gets the members that the first has made. */
gw_status gw_input_enter(gw_input *input, const char *name, gw_input **member, gw_error *err);

/* For a reader's `names_position`. */
bool gw_names_position(gw_text key);

/* As a gw_read_fn. */
gw_status gw_input_read(gw_input *input, char *buffer, size_t capacity, size_t *size, bool *ended,
                        gw_error *err);

/* Reads a file that is open, from an offset before its end. Any thread may call it. */
gw_status gw_input_read_at(const gw_input *input, uint64_t offset, char *buffer, size_t capacity,
                           size_t *size, gw_error *err);

/* Starts the second reading, which goes on into whatever of a stream the first left unread. */
void gw_input_rewind(gw_input *input);

#endif
