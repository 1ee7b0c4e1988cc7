/* What the first bytes of a file tell, if it is not text. */
#ifndef GW_FORMAT_SIGNATURE_H
#define GW_FORMAT_SIGNATURE_H

#include "base/buffer.h"

enum { GW_SIGNATURE_SIZE = 512 };

typedef enum {
    GW_FILE_TEXT, /* Or anything else. */
    GW_FILE_GZIP,
    GW_FILE_ZSTD,
    GW_FILE_XZ,
    GW_FILE_BZIP2,
    GW_FILE_ZIP,
    GW_FILE_TAR,
    GW_FILE_PARQUET,
    GW_FILE_SPREADSHEET, /* From here on, they are only named. */
    GW_FILE_SQLITE,
    GW_FILE_SHAPEFILE,
    GW_FILE_FLATGEOBUF,
} gw_file_kind;

/* `*is_sure` is false if more bytes could yet complete what `head` begins. */
gw_file_kind gw_file_kind_of(gw_text head, bool *is_sure);

const char *gw_file_kind_name(gw_file_kind kind);

/* Names the format, and the command that converts it. */
gw_status gw_fail_foreign(gw_file_kind kind, const char *path, gw_error *err);

#endif
