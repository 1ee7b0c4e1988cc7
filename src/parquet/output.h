/* Features as GeoParquet 1.1, through carquet. docs/parquet.md gives the columns. */
#ifndef GW_PARQUET_OUTPUT_H
#define GW_PARQUET_OUTPUT_H

#include "format/output.h"

#define GW_BASIS_KEY "geowake:basis"

extern const gw_output_writer gw_parquet_output;

/* Adds to the metadata of the file that the output is writing. */
gw_status gw_parquet_add_note(gw_output *output, const char *key, const char *value, gw_error *err);

/* Appends that from a file. GW_ERR_NOT_FOUND if it has no such key, or is no Parquet file. */
gw_status gw_parquet_read_note(const char *path, const char *key, gw_buffer *value, gw_error *err);

#endif
