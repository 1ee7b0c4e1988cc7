/* The file readers: the rows must not depend on where the bytes are cut. */
#include "base/hash.h"
#include "ingest/input.h"

#include <stdlib.h>

static gw_status digest_row(gw_row *row, void *ctx, gw_error *err)
{
    (void)err;
    uint64_t *digest = ctx;
    *digest = gw_hash(&row->line, sizeof row->line, *digest + (row->fault != NULL));
    for (const gw_cell *cell = row->cells; !row->fault && cell < row->cells + row->count; cell++)
        *digest =
            gw_hash(cell->text.data, cell->text.size, *digest + cell->column * 8 + cell->kind);
    return GW_OK;
}

static gw_status enter_member(const char *name, gw_file_layout **layout, void *ctx, gw_error *err)
{
    static gw_file_layout own;
    (void)name, (void)ctx, (void)err;
    own = (gw_file_layout){0};
    *layout = &own;
    return GW_OK;
}

/* 0 if the file is refused. */
static uint64_t digest_file(gw_text file, size_t chunk_size, gw_file_layout *layout)
{
    uint64_t digest = 1;
    gw_error err;
    gw_columns *columns = gw_columns_new();
    gw_track_names tracks = {0};
    gw_reader *reader = gw_reader_new(&(gw_reader_options){.name = "f",
                                                           .layout = layout,
                                                           .columns = columns,
                                                           .on_row = digest_row,
                                                           .ctx = &digest,
                                                           .tracks = &tracks,
                                                           .names_position = gw_names_position,
                                                           .on_member = enter_member});
    gw_status status = GW_OK;
    for (size_t at = 0; at < file.size && status == GW_OK; at += chunk_size) {
        const size_t left = file.size - at;
        status = gw_reader_feed(
            reader, (gw_text){file.data + at, left < chunk_size ? left : chunk_size}, &err);
    }
    for (bool done = false; status == GW_OK && !done;)
        status = gw_reader_finish(reader, &done, &err);
    gw_reader_free(reader);
    gw_track_names_free(&tracks);
    gw_columns_free(columns);
    return status == GW_OK ? digest : 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const gw_text file = {(const char *)data, size};
    gw_file_layout layout = {0};
    const uint64_t whole = digest_file(file, size, &layout);
    if (whole && whole != digest_file(file, 1 + size % 7, &layout)) abort();
    return 0;
}
