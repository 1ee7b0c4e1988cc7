#include "ingest/playlist.h"

#include "base/files.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct gw_playlist_entry {
    int64_t time_ms, offset;
    size_t size;
} entry;

static gw_status fail_file(gw_error *err)
{
    return gw_fail(err, GW_ERR_IO, "cannot keep the rows to be played in %s: %s",
                   gw_scratch_folder(), strerror(errno));
}

gw_status gw_playlist_add(gw_playlist *list, const gw_played *feature, gw_error *err)
{
    const gw_status status = list->file ? GW_OK : gw_scratch_file(&list->file, err);
    if (status != GW_OK) return status;
    gw_buffer *record = &list->record;
    gw_buffer_clear(record);
    gw_buffer_add(record, feature, sizeof *feature);
    for (int i = 0; i < GW_PLAYED_PARTS; i++) {
        if (feature->parts[i].size)
            gw_buffer_add(record, feature->parts[i].data, feature->parts[i].size);
        gw_buffer_add_char(record, 0);
    }
    if (record->failed || !GW_RESERVE(list->entries, list->capacity, list->count + 1))
        return gw_fail_memory(err);
    if (fwrite(record->data, record->size, 1, list->file) != 1) return fail_file(err);
    list->entries[list->count++] = (entry){feature->time_ms, list->size, record->size};
    list->size += (int64_t)record->size;
    return GW_OK;
}

static int by_time(const void *left, const void *right)
{
    const entry *a = left, *b = right;
    if (a->time_ms != b->time_ms) return a->time_ms < b->time_ms ? -1 : 1;
    return (a->offset > b->offset) - (a->offset < b->offset);
}

gw_status gw_playlist_sort(gw_playlist *list, gw_error *err)
{
    if (!list->count) return GW_OK;
    qsort(list->entries, list->count, sizeof *list->entries, by_time);
    return fflush(list->file) == 0 ? GW_OK : fail_file(err);
}

gw_status gw_playlist_get(gw_playlist *list, size_t index, gw_played *feature, gw_error *err)
{
    const entry *at = &list->entries[index];
    char *record = (char *)list->record.data; /* It has held the largest. */
    if (pread(fileno(list->file), record, at->size, at->offset) != (ssize_t)at->size)
        return fail_file(err);
    memcpy(feature, record, sizeof *feature);
    record += sizeof *feature;
    for (int i = 0; i < GW_PLAYED_PARTS; i++) {
        feature->parts[i].data = record;
        record += feature->parts[i].size + 1;
    }
    return GW_OK;
}

void gw_playlist_free(gw_playlist *list)
{
    if (list->file) fclose(list->file);
    free(list->entries);
    gw_buffer_free(&list->record);
}
