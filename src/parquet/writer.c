#include "parquet/writer.h"

#include <string.h>

void gw_return_schema(struct ArrowSchema *schema)
{
    schema->release = NULL;
}

void gw_return_array(struct ArrowArray *array)
{
    array->release = NULL;
}

static carquet_status_t choose_encoding(carquet_writer_t *writer, int32_t leaf, const char *format)
{
    switch (*format) {
    case 'u':
    case 'U':
        return carquet_writer_set_column_encoding(writer, leaf, CARQUET_ENCODING_RLE_DICTIONARY);
    case 't':
        return carquet_writer_set_column_encoding(writer, leaf,
                                                  CARQUET_ENCODING_DELTA_BINARY_PACKED);
    case 'z':
    case 'Z': return carquet_writer_set_column_statistics(writer, leaf, false);
    default: return CARQUET_OK;
    }
}

carquet_status_t gw_parquet_open_writer(FILE *stream, const struct ArrowSchema *schema,
                                        carquet_writer_t **writer)
{
    struct ArrowSchema lent = *schema;
    lent.release = gw_return_schema;
    carquet_schema_t *columns = NULL;
    carquet_status_t status = carquet_arrow_import_schema(&lent, &columns, NULL);
    if (status != CARQUET_OK) return status;
    carquet_writer_options_t options;
    carquet_writer_options_init(&options);
    options.compression = CARQUET_COMPRESSION_ZSTD;
    options.compression_level = 1;
    options.created_by = "geowake version " GW_VERSION;
    options.async_io = false; /* The stream belongs to the caller's thread. */
    carquet_error_t error = CARQUET_ERROR_INIT;
    *writer = carquet_writer_create_file(stream, columns, &options, &error);
    carquet_schema_free(columns);
    status = error.code == CARQUET_OK && !*writer ? CARQUET_ERROR_OUT_OF_MEMORY : error.code;
    /* Only the last column can be a struct. */
    for (int32_t i = 0, leaf = 0; status == CARQUET_OK && i < schema->n_children; i++) {
        const char *format = schema->children[i]->format;
        status = choose_encoding(*writer, leaf, format);
        leaf += strcmp(format, "+m") == 0 ? 2 : 1;
    }
    return status;
}

gw_status gw_parquet_check(carquet_status_t status, const char *verb, const char *what,
                           gw_error *err)
{
    if (status == CARQUET_OK) return GW_OK;
    return status == CARQUET_ERROR_OUT_OF_MEMORY ? gw_fail_memory(err)
                                                 : gw_fail(err, GW_ERR_IO, "cannot %s %s: %s", verb,
                                                           what, carquet_status_string(status));
}
