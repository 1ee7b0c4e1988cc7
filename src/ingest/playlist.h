/* Features that wait in a scratch file, to be played in the order of their times. */
#ifndef GW_INGEST_PLAYLIST_H
#define GW_INGEST_PLAYLIST_H

#include "base/buffer.h"

#include <stdio.h>

/* What is kept of a feature. The last two are its row's, should the writer refuse it. */
enum { GW_PLAYED_ID, GW_PLAYED_VALUES, GW_PLAYED_HEADER, GW_PLAYED_SOURCE, GW_PLAYED_PARTS };

typedef struct {
    int64_t time_ms;
    struct gw_input *input;
    uint64_t line;
    gw_text parts[GW_PLAYED_PARTS];
} gw_played;

/* Zero is empty. */
typedef struct {
    size_t count;
    /* Private. */
    struct gw_playlist_entry *entries;
    size_t capacity;
    FILE *file;
    int64_t size;
    gw_buffer record;
} gw_playlist;

gw_status gw_playlist_add(gw_playlist *list, const gw_played *feature, gw_error *err);

/* Those of one time stay in the order in which they came. Nothing can be added afterwards. */
gw_status gw_playlist_sort(gw_playlist *list, gw_error *err);

/* The parts are lent until the next call, and a NUL follows each. */
gw_status gw_playlist_get(gw_playlist *list, size_t index, gw_played *feature, gw_error *err);

void gw_playlist_free(gw_playlist *list);

#endif
