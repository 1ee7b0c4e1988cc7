#include "format/signature.h"

#include "base/text.h"

#define START(bytes) (bytes), sizeof(bytes) - 1

enum { TAR_MARK = 257 };

/* A `?` stands for any byte. */
static const struct {
    const char *bytes;
    size_t size;
    gw_file_kind kind;
} signatures[] = {
    {START("\x1f\x8b"), GW_FILE_GZIP},
    {START("\x28\xb5\x2f\xfd"), GW_FILE_ZSTD},
    {START("P*M\x18"), GW_FILE_ZSTD},
    {START("\3757zXZ\0"), GW_FILE_XZ},
    {START("BZh?1AY&SY"), GW_FILE_BZIP2},
    {START("PK\3\4"), GW_FILE_ZIP},
    {START("PK\5\6"), GW_FILE_ZIP},
    {START("PAR1\x15"), GW_FILE_PARQUET},
    {START("\xd0\xcf\x11\xe0"), GW_FILE_SPREADSHEET},
    {START("SQLite format 3\0"), GW_FILE_SQLITE},
    {START("\0\0\x27\x0a"), GW_FILE_SHAPEFILE},
    {START("fgb\3"), GW_FILE_FLATGEOBUF},
};

gw_file_kind gw_file_kind_of(gw_text head, bool *is_sure)
{
    *is_sure = true;
    for (size_t i = 0; i < GW_COUNT_OF(signatures); i++) {
        const char *bytes = signatures[i].bytes;
        size_t at = 0;
        while (at < signatures[i].size && at < head.size &&
               (bytes[at] == '?' || bytes[at] == head.data[at]))
            at++;
        if (at == signatures[i].size) return *is_sure = true, signatures[i].kind;
        *is_sure &= at < head.size;
    }
    const bool is_tar = head.size >= GW_SIGNATURE_SIZE && memchr(head.data, 0, TAR_MARK) &&
                        memcmp(head.data + TAR_MARK, "ustar", 5) == 0;
    return is_tar ? GW_FILE_TAR : GW_FILE_TEXT;
}

const char *gw_file_kind_name(gw_file_kind kind)
{
    static const char *const names[] = {"text",          "gzip",
                                        "zstd",          "xz",
                                        "bzip2",         "zip",
                                        "tar",           "Parquet",
                                        "a spreadsheet", "a GeoPackage or SQLite database",
                                        "a Shapefile",   "FlatGeobuf"};
    return names[kind];
}

gw_status gw_fail_foreign(gw_file_kind kind, const char *path, gw_error *err)
{
    /* It is pasted into a shell, and an archive may have chosen it. */
    if (strchr(path, '\'') || *path == '-' || strcmp(path, "stdin") == 0) path = "FILE";
    return gw_fail(err, GW_ERR_INVALID,
                   "this is %s, which is not read directly: convert it with GDAL, by ogr2ogr %s "
                   "'%s%.300s', and load the result",
                   gw_file_kind_name(kind),
                   kind == GW_FILE_SPREADSHEET
                       ? "-f CSV out.csv"
                       : "-f GeoJSONSeq -lco COORDINATE_PRECISION=15 out.geojsonl",
                   strcasestr(path, ".zip/") ? "/vsizip/" : "", path);
}
