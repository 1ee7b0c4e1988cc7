#include "base/files.h"

#include "base/hash.h"

#include <dirent.h>
#include <fcntl.h>
#include <ftw.h>
#include <inttypes.h>
#include <libgen.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

gw_file_path gw_file_path_of(const char *format, ...)
{
    gw_file_path path;
    va_list arguments;
    va_start(arguments, format);
    const int size = vsnprintf(path.text, sizeof path.text, format, arguments);
    va_end(arguments);
    if (size >= (int)sizeof path.text)
        memset(path.text + PATH_MAX - NAME_MAX - 2, '_', NAME_MAX + 1);
    return path;
}

gw_status gw_sync_entry(const char *path, gw_error *err)
{
    gw_file_path copy = gw_file_path_of("%s", path);
    const char *parent = dirname(copy.text);
    const int directory = open(parent, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (directory < 0) return gw_fail_errno(err, "open", parent);
    const gw_status status = fsync(directory) == 0 ? GW_OK : gw_fail_errno(err, "sync", parent);
    close(directory);
    return status;
}

/* One slash is enough, since libraries for paths make one of two. */
gw_status gw_refuse_url(const char *path, gw_error *err)
{
    const size_t scheme =
        strspn(path, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+-");
    if (scheme < 2 || strncmp(path + scheme, ":/", 2) != 0) return GW_OK;
    return gw_fail(err, GW_ERR_INVALID,
                   "cannot write to a URL (%.*s://): name a local folder, and then copy that with "
                   "a tool such as rclone",
                   (int)scheme, path);
}

gw_status gw_make_directories(const char *path, mode_t mode, gw_error *err)
{
    if (gw_refuse_url(path, err) != GW_OK) return GW_ERR_INVALID;
    int result = mkdir(path, mode);
    if (result != 0 && errno == ENOENT && strchr(path, '/')) {
        gw_file_path copy = gw_file_path_of("%s", path);
        const gw_status status = gw_make_directories(dirname(copy.text), 0777, err);
        if (status != GW_OK) return status;
        result = mkdir(path, mode);
    }
    if (result == 0) return gw_sync_entry(path, err);
    return errno == EEXIST ? GW_OK : gw_fail_errno(err, "make the directory", path);
}

gw_status gw_file_read(const char *path, size_t limit, gw_buffer *contents, gw_error *err)
{
    FILE *file = fopen(path, "re");
    if (!file && errno == ENOENT)
        return gw_fail(err, GW_ERR_NOT_FOUND, "there is no file %s", path);
    if (!file) return gw_fail_errno(err, "read", path);
    char chunk[1 << 14];
    for (size_t size; contents->size <= limit && (size = fread(chunk, 1, sizeof chunk, file));)
        gw_buffer_add(contents, chunk, size);
    const gw_status status = ferror(file) ? gw_fail_errno(err, "read", path) : GW_OK;
    fclose(file);
    if (status != GW_OK) return status;
    if (contents->size > limit)
        return gw_fail(err, GW_ERR_INVALID, "%s is over the limit of %zu bytes", path, limit);
    return gw_buffer_status(contents, err);
}

gw_status gw_file_replace(const char *path, gw_bytes contents, gw_error *err)
{
    const gw_file_path draft = gw_file_path_of("%s.%" PRIx64, path, gw_random());
    FILE *file = fopen(draft.text, "wxe");
    if (!file) return gw_fail_errno(err, "write", path);
    const bool done = (contents.size == 0 || fwrite(contents.data, contents.size, 1, file) == 1) &&
                      fflush(file) == 0 && fsync(fileno(file)) == 0 &&
                      rename(draft.text, path) == 0;
    const gw_status status = done ? GW_OK : gw_fail_errno(err, "write", path);
    fclose(file);
    if (!done) unlink(draft.text);
    return status;
}

static bool visit_drafts(const char *path, int (*visit)(const char *draft))
{
    gw_file_path folder = gw_file_path_of("%s", path);
    const char *name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
    const size_t size = strlen(name);
    DIR *directory = opendir(dirname(folder.text));
    bool found = false;
    for (const struct dirent *entry; directory && (entry = readdir(directory));) {
        if (strncmp(entry->d_name, name, size) != 0 || entry->d_name[size] != '.') continue;
        const char *digits = entry->d_name + size + 1;
        if (digits[strspn(digits, "0123456789abcdef")]) continue;
        found = true;
        if (visit) visit(gw_file_path_of("%s.%s", path, digits).text);
    }
    if (directory) closedir(directory);
    return found;
}

bool gw_file_has_drafts(const char *path)
{
    return visit_drafts(path, NULL);
}

void gw_file_remove_drafts(const char *path)
{
    visit_drafts(path, unlink);
}

const char *gw_scratch_folder(void)
{
    const char *folder = getenv("TMPDIR");
    return folder && *folder ? folder : "/tmp";
}

gw_status gw_scratch_file(FILE **file, gw_error *err)
{
    const char *folder = gw_scratch_folder();
    gw_file_path path = gw_file_path_of("%s/geowake-XXXXXX", folder);
    const int fd = mkostemp(path.text, O_CLOEXEC);
    if (fd < 0) return gw_fail_errno(err, "make a temporary file in", folder);
    unlink(path.text);
    *file = fdopen(fd, "w+");
    if (*file) return GW_OK;
    close(fd);
    return gw_fail_memory(err);
}

static int remove_entry(const char *path, const struct stat *info, int kind, struct FTW *walk)
{
    (void)info, (void)kind, (void)walk;
    return remove(path);
}

void gw_remove_tree(const char *path)
{
    nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

gw_status gw_file_copy(const char *path, const char *copy, gw_error *err)
{
    GW_SCOPED(gw_buffer_free) gw_buffer contents = {0};
    gw_status status = gw_file_read(path, SIZE_MAX / 2, &contents, err);
    if (status == GW_OK) status = gw_file_replace(copy, gw_buffer_bytes(&contents), err);
    return status == GW_OK ? gw_sync_entry(copy, err) : status;
}
