/* Compares each day of the history with its files, and writes the days that differ. */
#include "base/basis.h"
#include "base/time.h"
#include "export/part.h"
#include "export/scrub.h"
#include "feature/schema.h"
#include "store/versions.h"

#include <geowake/export.h>

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

enum { DAY_MS = 86400000, DATE_SIZE = 10 };

typedef struct {
    int64_t start_ms;
    gw_stamp stored;   /* What its files hold. */
    int64_t next_part; /* 0 if it has no file. */
    gw_digest held;    /* What the history holds, */
    uint64_t fresh;    /* and how much of that came after the files. */
    uint64_t erased;   /* From its files, by this run. */
} day;

typedef struct {
    gw_type *type;
    const gw_schema *schema;
    gw_provenance origin;
    const char *directory;
    gw_column_name key; /* Before the `=` in a folder's name. Readers take it for a column. */
    gw_file_path draft; /* Readers pass over a name that begins with a dot. */
    int64_t from_ms, to_ms;
    pthread_mutex_t mutex; /* Guards `days` during the survey. */
    day *days;             /* In order. */
    size_t day_count, day_capacity;
    gw_scrubber scrubber;
    gw_export_report *report;
} exporting;

static int64_t start_of_day(int64_t time_ms)
{
    time_ms = time_ms < GW_TIME_MIN ? GW_TIME_MIN : time_ms > GW_TIME_MAX ? GW_TIME_MAX : time_ms;
    return time_ms - (time_ms - GW_TIME_MIN) % DAY_MS;
}

/* Adds it if need be. It lasts until the next call. NULL if memory has run out. */
static day *find_day(exporting *e, int64_t start_ms)
{
    size_t low = 0;
    for (size_t high = e->day_count; low < high;) {
        const size_t middle = (low + high) / 2;
        if (e->days[middle].start_ms == start_ms) return &e->days[middle];
        if (e->days[middle].start_ms < start_ms)
            low = middle + 1;
        else
            high = middle;
    }
    if (!GW_RESERVE(e->days, e->day_capacity, e->day_count + 1)) return NULL;
    memmove(e->days + low + 1, e->days + low, (e->day_count++ - low) * sizeof *e->days);
    e->days[low] = (day){.start_ms = start_ms};
    return &e->days[low];
}

static gw_file_path folder_of(const exporting *e, const day *d)
{
    char time[GW_TIME_TEXT_SIZE];
    return gw_file_path_of("%s/%s=%.*s", e->directory, e->key.text, DATE_SIZE,
                           gw_time_format(d->start_ms, time));
}

static gw_file_path path_of_part(const gw_file_path *folder, int64_t number)
{
    return gw_file_path_of("%s/part-%lld.parquet", folder->text, (long long)number);
}

/* -1 if it is not the name of one. */
static int64_t number_of_part(const char *name)
{
    const size_t start = strlen("part-");
    if (strncmp(name, "part-", start) != 0) return -1;
    const gw_text digits = {name + start, strspn(name + start, "0123456789")};
    int64_t number;
    const bool is_part = strcmp(digits.data + digits.size, ".parquet") == 0 &&
                         gw_integer_parse(digits, &number) && number < INT32_MAX;
    return is_part ? number : -1;
}

static gw_status read_day(const exporting *e, const char *name, day *d, gw_error *err)
{
    const gw_file_path folder = gw_file_path_of("%s/%s", e->directory, name);
    DIR *listing = opendir(folder.text);
    if (!listing) return gw_fail_errno(err, "read", folder.text);
    gw_status status = GW_OK;
    for (const struct dirent *entry; status == GW_OK && (entry = readdir(listing));) {
        const int64_t number = number_of_part(entry->d_name);
        if (number < 0) continue;
        if (d->next_part <= number) d->next_part = number + 1;
        status = gw_stamp_add_file(&d->stored, &e->origin,
                                   gw_file_path_of("%s/%s", folder.text, entry->d_name).text, err);
    }
    closedir(listing);
    if (status == GW_OK && strcmp(folder.text, folder_of(e, d).text) != 0)
        return gw_fail(err, GW_ERR_INVALID,
                       "%s has the name of one of the type's attributes: use another folder",
                       folder.text);
    return status;
}

static bool is_day(const char *name, int64_t *start_ms)
{
    if (strncmp(name, "day", strlen("day")) != 0) return false;
    name += strlen("day");
    name += strspn(name, "_");
    return *name++ == '=' && strlen(name) == DATE_SIZE &&
           gw_time_parse_iso(gw_text_of(name), start_ms) && *start_ms == start_of_day(*start_ms);
}

static bool is_wanted(const exporting *e, const day *d)
{
    return d->start_ms >= e->from_ms && d->start_ms <= e->to_ms;
}

static gw_status read_days(exporting *e, DIR *listing, gw_error *err)
{
    gw_status status = GW_OK;
    for (const struct dirent *entry; status == GW_OK && (entry = readdir(listing));) {
        int64_t start_ms;
        if (!is_day(entry->d_name, &start_ms)) continue;
        day *d = find_day(e, start_ms);
        if (!d) return gw_fail_memory(err);
        status = read_day(e, entry->d_name, d, err);
    }
    return status;
}

static gw_status survey_block(const gw_cells *cells, size_t thread, void *ctx, gw_error *err)
{
    (void)thread;
    exporting *e = ctx;
    gw_block *block = cells->block;
    gw_status status = gw_block_read(block, GW_COLUMN_TIME, err);
    if (status == GW_OK) status = gw_block_read_places(block, err);
    if (status != GW_OK) return status;
    const int64_t *times = gw_block_numbers(block, GW_COLUMN_TIME);
    day *d = NULL;
    pthread_mutex_lock(&e->mutex);
    for (size_t row = 0; row < block->rows; row++) {
        if (!block->chosen[row]) continue;
        if ((!d || (uint64_t)(times[row] - d->start_ms) >= DAY_MS) &&
            !(d = find_day(e, start_of_day(times[row])))) {
            status = gw_fail_memory(err);
            break;
        }
        const gw_place place = gw_block_place(block, row);
        gw_digest_add(&d->held, place);
        d->fresh += gw_stamp_precedes(&d->stored, place);
    }
    pthread_mutex_unlock(&e->mutex);
    return status;
}

/* Files that another machine wrote may hold what this one has not read. */
static gw_status refuse_stale(const exporting *e, const gw_basis *basis, gw_error *err)
{
    if (!basis->stale) return GW_OK;
    return gw_fail(err, GW_ERR_UNAVAILABLE,
                   "cannot export %s, since its log cannot be read to the end", e->schema->name);
}

static bool is_whole(const gw_basis *basis, const day *d)
{
    return !(basis->partial && basis->gone_before_ms > d->start_ms) &&
           !(basis->thinned && basis->thinned_before_ms > d->start_ms);
}

/* The last goes first, so that what a crash leaves is what an earlier export held. */
static gw_status remove_parts(const gw_file_path *folder, int64_t first, int64_t end, gw_error *err)
{
    while (end-- > first) {
        const gw_file_path path = path_of_part(folder, end);
        if (unlink(path.text) != 0 && errno != ENOENT)
            return gw_fail_errno(err, "remove", path.text);
    }
    return GW_OK;
}

static gw_status remove_day(exporting *e, const day *d, gw_error *err)
{
    const gw_file_path folder = folder_of(e, d);
    const gw_status status = remove_parts(&folder, 0, d->next_part, err);
    if (status != GW_OK) return status;
    e->report->days_removed += d->next_part > 0;
    /* The folder stays if it holds other people's files. */
    return gw_sync_entry(rmdir(folder.text) == 0 ? folder.text : path_of_part(&folder, 0).text,
                         err);
}

/* The draft becomes that part, and the day's last. */
static gw_status publish(exporting *e, const day *d, int64_t number, gw_error *err)
{
    const gw_file_path folder = folder_of(e, d), path = path_of_part(&folder, number);
    gw_status status = gw_make_directories(folder.text, 0777, err);
    if (status == GW_OK) status = remove_parts(&folder, number + 1, d->next_part, err);
    return status == GW_OK ? gw_draft_publish(e->draft.text, path.text, err) : status;
}

static gw_status scrub_day(exporting *e, day *d, gw_error *err)
{
    const uint64_t sum = gw_scrubber_sum(&e->scrubber, d->start_ms, d->start_ms + DAY_MS - 1);
    const gw_file_path folder = folder_of(e, d);
    gw_status status = GW_OK;
    bool has_file = false;
    for (int64_t number = 0; status == GW_OK && sum && number < d->next_part; number++) {
        const gw_file_path path = path_of_part(&folder, number);
        if (access(path.text, F_OK) != 0 && errno == ENOENT) continue;
        status = gw_scrub(&e->scrubber, path.text, sum, &d->erased, err);
        has_file |= access(path.text, F_OK) == 0;
    }
    e->report->rows_erased += d->erased;
    if (status != GW_OK || !d->erased || has_file || d->fresh) return status;
    status = remove_day(e, d, err);
    d->next_part = 0;
    return status;
}

static void count_unwritten(exporting *e, const day *d)
{
    e->report->days_unchanged += d->next_part > 0 && !d->erased && !d->stored.has_other_columns;
}

static gw_status write_day(exporting *e, day *d, bool replaces, gw_error *err)
{
    static const gw_stamp nothing;
    gw_part_job job = {e->type,
                       e->schema,
                       e->origin,
                       d->start_ms,
                       d->start_ms + DAY_MS - 1,
                       .after = replaces ? &nothing : &d->stored};
    gw_status status = gw_part_write(&job, e->draft.text, err);
    if (status == GW_OK) status = refuse_stale(e, &job.basis, err);
    /* Pruning or thinning may have reached the day since the survey. */
    const bool is_overtaken = replaces && d->next_part && !is_whole(&job.basis, d);
    if (status == GW_OK && job.rows && !is_overtaken)
        status = publish(e, d, replaces ? 0 : d->next_part, err);
    unlink(e->draft.text);
    if (status != GW_OK) return status;
    gw_basis_include(&e->report->basis, job.basis);
    if (is_overtaken)
        return (status = scrub_day(e, d, err)) == GW_OK ? write_day(e, d, false, err) : status;
    if (replaces && !job.rows) return remove_day(e, d, err);
    e->report->rows += job.rows;
    e->report->days_written += job.rows > 0;
    if (!job.rows) count_unwritten(e, d);
    return GW_OK;
}

/* Where the history has lost versions, the files may be their only copy, and are not replaced. */
static gw_status update_day(exporting *e, day *d, gw_error *err)
{
    const gw_digest *stored = &d->stored.digest;
    if (!is_wanted(e, d)) return scrub_day(e, d, err);
    if (!is_whole(&e->report->basis, d)) {
        const gw_status status = scrub_day(e, d, err);
        if (status != GW_OK) return status;
        e->report->days_kept += stored->rows - d->erased + d->fresh > d->held.rows;
        if (d->fresh) return write_day(e, d, false, err);
    } else if (!d->held.rows) {
        return remove_day(e, d, err);
    } else if (stored->rows != d->held.rows || stored->sum != d->held.sum ||
               d->stored.has_other_columns) {
        return write_day(e, d, true, err);
    }
    count_unwritten(e, d);
    return GW_OK;
}

/* Readers take a folder's columns from one of its files. */
static gw_status convert_day(exporting *e, const day *d, gw_error *err)
{
    const gw_file_path folder = folder_of(e, d);
    gw_status status = GW_OK;
    for (int64_t number = 0; status == GW_OK && number < d->next_part; number++) {
        const gw_file_path path = path_of_part(&folder, number);
        if (access(path.text, F_OK) != 0 && errno == ENOENT) continue;
        status = gw_part_convert(path.text, e->schema, &e->origin, e->draft.text,
                                 &e->report->files_converted, err);
    }
    return status;
}

static gw_status update_directory(exporting *e, DIR *listing, gw_error *err)
{
    if (flock(dirfd(listing), LOCK_EX | LOCK_NB) != 0)
        return errno == EWOULDBLOCK ? gw_fail(err, GW_ERR_UNAVAILABLE,
                                              "another export is writing to %s", e->directory)
                                    : gw_fail_errno(err, "lock", e->directory);
    unlink(e->draft.text);
    const gw_history_query query = {&e->from_ms, &e->to_ms, .basis = &e->report->basis,
                                    .corrected = true};
    gw_status status = read_days(e, listing, err);
    if (status == GW_OK)
        status = gw_type_scan_part(e->type, &query, &(gw_scan_part){0}, survey_block, e, err);
    if (status == GW_OK) status = refuse_stale(e, query.basis, err);
    if (status == GW_OK) status = gw_scrubber_open(&e->scrubber, e->type, err);
    for (size_t i = 0; status == GW_OK && i < e->day_count; i++)
        status = update_day(e, &e->days[i], err);
    if (status == GW_OK) status = gw_scrubber_save(&e->scrubber, err);
    /* Last, so that a file which does not fit holds up no erasure. */
    for (size_t i = 0; status == GW_OK && i < e->day_count; i++)
        if (e->days[i].stored.has_other_columns) status = convert_day(e, &e->days[i], err);
    return status;
}

gw_status gw_type_export(gw_type *type, const char *directory, const gw_export_options *options,
                         gw_export_report *report, gw_error *err)
{
    gw_export_report unasked;
    if (!report) report = &unasked;
    *report = (gw_export_report){0};
    if (!type || !directory || !*directory)
        return gw_fail(err, GW_ERR_INVALID, "an export needs a type and a directory");
    const int64_t from_ms = options && options->from_ms ? *options->from_ms : INT64_MIN,
                  to_ms = options && options->to_ms ? *options->to_ms : INT64_MAX;
    if (to_ms < from_ms) return gw_fail(err, GW_ERR_INVALID, "the span ends before it begins");
    gw_status status = gw_store_check_whole(type->store, "an export", err);
    if (status == GW_OK) status = gw_type_refresh(type, err);
    if (status == GW_OK) status = gw_make_directories(directory, 0777, err);
    if (status != GW_OK) return status;
    DIR *listing = opendir(directory);
    if (!listing) return gw_fail_errno(err, "open the directory", directory);
    const gw_schema *schema = gw_type_schema(type);
    exporting e = {.type = type,
                   .schema = schema,
                   .origin = gw_provenance_of(schema, gw_store_authorizations(type->store)),
                   .directory = directory,
                   .key = gw_schema_unused_name(schema, "day", true),
                   .draft = gw_file_path_of("%s/.geowake-draft", directory),
                   .from_ms = start_of_day(from_ms),
                   .to_ms = start_of_day(to_ms) + DAY_MS - 1,
                   .mutex = PTHREAD_MUTEX_INITIALIZER,
                   .report = report};
    e.scrubber = (gw_scrubber){directory, e.draft.text, .origin = &e.origin};
    status = update_directory(&e, listing, err);
    closedir(listing);
    for (size_t i = 0; i < e.day_count; i++)
        gw_stamp_free(&e.days[i].stored);
    free(e.days);
    gw_scrubber_free(&e.scrubber);
    return status;
}
