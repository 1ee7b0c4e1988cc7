/* Reading a file's metadata. */
#include "base/files.h"
#include "parquet/output.h"

#include <carquet/carquet.h>

gw_status gw_parquet_read_note(const char *path, const char *key, gw_buffer *value, gw_error *err)
{
    FILE *file = fopen(path, "re");
    if (!file) return gw_fail_errno(err, "read", path);
    carquet_error_t error = CARQUET_ERROR_INIT;
    carquet_reader_t *reader = carquet_reader_open_file(file, NULL, &error);
    const char *found = reader ? carquet_reader_find_metadata(reader, key) : NULL;
    const bool is_found = found != NULL;
    if (is_found) gw_buffer_add_string(value, found);
    if (reader) carquet_reader_close(reader);
    fclose(file);
    if (error.code == CARQUET_ERROR_OUT_OF_MEMORY || value->failed) return gw_fail_memory(err);
    return is_found ? GW_OK : gw_fail(err, GW_ERR_NOT_FOUND, "%s has no metadata %s", path, key);
}
