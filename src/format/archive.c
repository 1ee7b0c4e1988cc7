/* The files of a zip or tar archive, or the one that zstd, xz or bzip2 has packed, through
 * libarchive. Each goes to a reader of its own. */
#include "format/parser.h"

#include "base/late_library.h"
#include "base/text.h"

#include <archive.h>
#include <archive_entry.h>

#include <errno.h>
#include <locale.h>
#include <stdlib.h>
#include <sys/stat.h>

enum { BLOCK_SIZE = 64 << 10, MAX_MEMBERS = 100000, SKIPS_NAMED = 5, TAR_BLOCK_SIZE = 512 };

#define FUNCTIONS(F)                                                                               \
    F(read_new)                                                                                    \
    F(read_free)                                                                                   \
    F(read_open1)                                                                                  \
    F(read_next_header)                                                                            \
    F(read_data)                                                                                   \
    F(read_set_read_callback)                                                                      \
    F(read_set_seek_callback)                                                                      \
    F(read_set_callback_data)                                                                      \
    F(read_support_filter_zstd)                                                                    \
    F(read_support_filter_xz)                                                                      \
    F(read_support_filter_bzip2)                                                                   \
    F(read_support_format_raw)                                                                     \
    F(read_support_format_tar)                                                                     \
    F(read_support_format_zip_seekable)                                                            \
    F(error_string)                                                                                \
    F(entry_pathname)                                                                              \
    F(entry_filetype)                                                                              \
    F(entry_size)                                                                                  \
    F(entry_hardlink)
#define POINTER(name) __typeof__(archive_##name) *(name);
#define FUNCTION(name) {"archive_" #name, &lib.name},

static struct {
    FUNCTIONS(POINTER)
    __typeof__(archive_errno) *error_code;
} lib;

/* An archive's files of the highest rank are read. */
typedef enum { RANK_NONE, RANK_ASIDE, RANK_UNKNOWN, RANK_FOREIGN, RANK_DATA } member_rank;

typedef struct {
    gw_whole_parser parser;
    gw_reader_options options;
    gw_file_kind kind;
    FILE *file;
    uint64_t size, read;
    struct archive *archive;
    locale_t utf8; /* In any other, libarchive loses names that are not ASCII. */
    member_rank wanted;
    gw_buffer name; /* Of the member, after that of the archive and a slash. */
    gw_reader *member;
    bool is_unpacked; /* The member has had all its bytes. */
    char packed[BLOCK_SIZE], unpacked[BLOCK_SIZE];
} archive_reader;

static bool has_members(const archive_reader *self)
{
    return self->kind >= GW_FILE_ZIP;
}

static la_ssize_t read_block(struct archive *archive, void *ctx, const void **block)
{
    archive_reader *self = ctx;
    (void)archive;
    *block = self->packed;
    const size_t size = fread(self->packed, 1, sizeof self->packed, self->file);
    self->read += size;
    if (!self->options.depth)
        self->options.allowance->packed = self->read < self->size ? self->read : self->size;
    return ferror(self->file) ? ARCHIVE_FATAL : (la_ssize_t)size;
}

static la_int64_t seek(struct archive *archive, void *ctx, la_int64_t offset, int whence)
{
    const archive_reader *self = ctx;
    (void)archive;
    return fseeko(self->file, offset, whence) == 0 ? ftello(self->file) : ARCHIVE_FATAL;
}

static gw_status fail_archive(const archive_reader *self, gw_error *err)
{
    if (ferror(self->file)) return gw_fail(err, GW_ERR_IO, "cannot read it");
    if (lib.error_code(self->archive) == ENOMEM) return gw_fail_memory(err);
    const char *cause = lib.error_string(self->archive);
    const gw_text text = gw_text_trim(gw_text_of(cause ? cause : "no cause is given"));
    return gw_fail(err, GW_ERR_INVALID, "the %s data is damaged, cut short or locked (%.*s)",
                   gw_file_kind_name(self->kind), (int)text.size, text.data);
}

static gw_status open_archive(archive_reader *self, gw_error *err)
{
    if (self->archive) lib.read_free(self->archive);
    struct archive *archive = self->archive = lib.read_new();
    if (!archive) return gw_fail_memory(err);
    const gw_file_kind kind = self->kind;
    /* Less than OK means that it would run another program. */
    int result = kind == GW_FILE_ZSTD    ? lib.read_support_filter_zstd(archive)
                 : kind == GW_FILE_XZ    ? lib.read_support_filter_xz(archive)
                 : kind == GW_FILE_BZIP2 ? lib.read_support_filter_bzip2(archive)
                 : kind == GW_FILE_TAR   ? lib.read_support_format_tar(archive)
                                         : lib.read_support_format_zip_seekable(archive);
    if (result == ARCHIVE_OK && !has_members(self)) result = lib.read_support_format_raw(archive);
    lib.read_set_read_callback(archive, read_block);
    lib.read_set_seek_callback(archive, seek);
    if (result == ARCHIVE_OK) result = lib.read_set_callback_data(archive, self);
    if (result == ARCHIVE_OK) result = (int)seek(archive, self, 0, SEEK_SET);
    if (result == ARCHIVE_OK) result = lib.read_open1(archive);
    return result == ARCHIVE_OK ? GW_OK : fail_archive(self, err);
}

static member_rank rank_of(const char *path)
{
    const char *slash = strrchr(path, '/'), *file = slash ? slash + 1 : path;
    if (*file == '.' || strstr(path, "__MACOSX/")) return RANK_NONE;
    if (gw_has_extension(file,
                         GW_JSON_EXTENSIONS " csv tsv gpx tcx kml kmz parquet geoparquet zip"))
        return RANK_DATA;
    if (gw_has_extension(file, "shp gpkg fgb xlsx xls ods")) return RANK_FOREIGN;
    return strcasestr(file, "readme") || strcasestr(file, "licen") ||
                   gw_has_extension(file, "md pdf htm html png jpg jpeg")
               ? RANK_ASIDE
               : RANK_UNKNOWN;
}

/* `*path` is NULL after the last. */
static gw_status next_member(archive_reader *self, const char **path, member_rank *rank,
                             uint64_t *size, gw_error *err)
{
    struct archive_entry *entry;
    const locale_t before = uselocale(self->utf8);
    const int result = lib.read_next_header(self->archive, &entry);
    const bool is_read = result == ARCHIVE_OK || result == ARCHIVE_WARN;
    *path = is_read ? lib.entry_pathname(entry) : NULL;
    const bool is_link = is_read && lib.entry_hardlink(entry);
    uselocale(before);
    if (!is_read) return result == ARCHIVE_EOF ? GW_OK : fail_archive(self, err);
    if (!*path) *path = "unnamed";
    const mode_t type = lib.entry_filetype(entry);
    *size = (uint64_t)lib.entry_size(entry);
    *rank = !has_members(self)                    ? RANK_DATA
            : S_ISDIR(type)                       ? RANK_NONE
            : is_link || !S_ISREG(type) || !*size ? RANK_ASIDE
                                                  : rank_of(*path);
    return GW_OK;
}

/* libarchive takes a tar that is cut between two files for whole. */
static bool ends_in_zeros(archive_reader *self)
{
    static const char zeros[TAR_BLOCK_SIZE];
    return fseeko(self->file, -TAR_BLOCK_SIZE, SEEK_END) == 0 &&
           fread(self->packed, sizeof zeros, 1, self->file) == 1 &&
           memcmp(self->packed, zeros, sizeof zeros) == 0;
}

/* Reads the names, for the rank of those that are wanted. */
static gw_status choose_members(archive_reader *self, gw_error *err)
{
    if (self->kind == GW_FILE_TAR && !ends_in_zeros(self))
        return gw_fail(err, GW_ERR_INVALID, "the tar data ends too soon");
    gw_status status = open_archive(self, err);
    gw_allowance stated[RANK_DATA + 1] = {0};
    const char *path = "";
    for (int count = 0; status == GW_OK; count++) {
        member_rank rank;
        uint64_t size;
        status = next_member(self, &path, &rank, &size, err);
        if (!path) break;
        if (count == MAX_MEMBERS)
            return gw_fail(err, GW_ERR_INVALID, "the archive has more than %d files", MAX_MEMBERS);
        if (strcmp(path, "xl/workbook.xml") == 0 || strcmp(path, "META-INF/manifest.xml") == 0)
            return gw_fail_foreign(GW_FILE_SPREADSHEET, self->options.name, err);
        if (rank > self->wanted) self->wanted = rank;
        stated[rank].packed = self->size;
        (void)gw_allow_unpacking(&stated[rank], size, NULL);
    }
    if (status == GW_OK && self->wanted <= RANK_ASIDE)
        return gw_fail(err, GW_ERR_INVALID, "the archive holds no file of data");
    return status == GW_OK ? gw_allow_unpacking(&stated[self->wanted], 0, err) : status;
}

static gw_status tell_skips(archive_reader *self, gw_error *err)
{
    GW_SCOPED(gw_buffer_free) gw_buffer names = {0};
    int count = 0;
    gw_status status = open_archive(self, err);
    for (const char *path = ""; status == GW_OK && path;) {
        member_rank rank;
        status = next_member(self, &path, &rank, &(uint64_t){0}, err);
        if (path && rank && rank < self->wanted && ++count <= SKIPS_NAMED)
            gw_buffer_printf(&names, "%s%.80s", count > 1 ? ", " : "", path);
    }
    if (count > SKIPS_NAMED) gw_buffer_printf(&names, ", and %d more", count - SKIPS_NAMED);
    if (status == GW_OK && count)
        gw_notify(&self->options.notifier, "Skipped in %s: %.*s.", self->options.name,
                  (int)names.size, gw_buffer_text(&names).data);
    return status;
}

static gw_status open_member(archive_reader *self, bool *done, gw_error *err)
{
    const char *path;
    member_rank rank;
    gw_status status = next_member(self, &path, &rank, &(uint64_t){0}, err);
    *done = !path;
    if (!path || rank < self->wanted) return status;
    gw_reader_options options = self->options;
    if (has_members(self)) {
        gw_buffer_clear(&self->name);
        gw_buffer_printf(&self->name, "%s/%s", options.name, path);
        if (!(options.name = gw_buffer_string(&self->name))) return gw_fail_memory(err);
        gw_utf8_mend((char *)self->name.data);
        status = options.on_member(options.name, &options.layout, options.ctx, err);
    }
    self->is_unpacked = false;
    return status == GW_OK ? gw_reader_open_inner(&options, &self->member, err) : status;
}

static gw_status read_on(gw_whole_parser *parser, bool *done, gw_error *err)
{
    archive_reader *self = (archive_reader *)parser;
    if (!self->member) return open_member(self, done, err);
    if (self->is_unpacked) {
        bool is_read;
        const gw_status status = gw_reader_finish(self->member, &is_read, err);
        if (is_read) gw_reader_free(self->member), self->member = NULL;
        return status;
    }
    const la_ssize_t size = lib.read_data(self->archive, self->unpacked, sizeof self->unpacked);
    if (size < 0) return fail_archive(self, err);
    self->is_unpacked = size == 0;
    return gw_reader_feed(self->member, (gw_text){self->unpacked, (size_t)size}, err);
}

static void close_archive(gw_whole_parser *parser)
{
    archive_reader *self = (archive_reader *)parser;
    gw_reader_free(self->member);
    if (self->archive) lib.read_free(self->archive);
    if (self->utf8) freelocale(self->utf8);
    gw_buffer_free(&self->name);
    free(self);
}

gw_status gw_archive_open(const gw_reader_options *options, gw_file_kind kind, FILE *file,
                          uint64_t size, gw_whole_parser **opened, gw_error *err)
{
    static const gw_late_function functions[] = {
        FUNCTIONS(FUNCTION){"archive_errno", &lib.error_code}};
    static gw_late_library library = {GW_ARCHIVE_PATH, functions, GW_COUNT_OF(functions),
                                      .start = NULL};
    gw_status status = gw_late_library_load(&library, err);
    if (status != GW_OK) return status;
    archive_reader *self = calloc(1, sizeof *self);
    if (!self) return gw_fail_memory(err);
    *opened = &self->parser;
    self->parser = (gw_whole_parser){read_on, close_archive};
    self->options = *options;
    self->kind = kind;
    self->file = file;
    self->size = size;
    if (has_members(self)) {
        self->utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
        status = choose_members(self, err);
        if (status == GW_OK && options->notifier.notice) status = tell_skips(self, err);
    }
    self->read = 0;
    return status == GW_OK ? open_archive(self, err) : status;
}
