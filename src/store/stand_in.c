#include "store/stand_in.h"

#include "segments/database.h"

#include <fnmatch.h>
#include <fts.h>
#include <stdlib.h>

typedef struct {
    const char *data, *copy;
    int64_t timeout_ms;
    bool has_old, has_current;
} survey;

typedef gw_status entry_fn(survey *job, const FTSENT *entry, gw_error *err);

static gw_status visit_logs(survey *job, entry_fn *visit, gw_error *err)
{
    gw_file_path embedded = gw_file_path_of("%s/embedded", job->data),
                 kafka = gw_file_path_of("%s/kafka", job->data);
    FTS *tree = fts_open((char *[]){embedded.text, kafka.text, NULL}, FTS_LOGICAL, NULL);
    if (!tree) return gw_fail_errno(err, "read", job->data);
    gw_status status = GW_OK;
    for (const FTSENT *entry; status == GW_OK && !job->has_current && (entry = fts_read(tree));)
        if (entry->fts_info == FTS_D || entry->fts_info == FTS_F) status = visit(job, entry, err);
    fts_close(tree);
    return status;
}

static bool is_database(const FTSENT *entry)
{
    return entry->fts_info == FTS_F && fnmatch("*.sqlite", entry->fts_name, 0) == 0;
}

/* A file that cannot be opened is left for its user to report. */
static gw_status note_format(survey *job, const FTSENT *entry, gw_error *err)
{
    (void)err;
    gw_db *db = NULL;
    if (is_database(entry) &&
        gw_db_open_source(entry->fts_path, job->timeout_ms, &db, NULL) == GW_OK)
        *(gw_db_is_old(db) ? &job->has_old : &job->has_current) = true;
    gw_db_close(db);
    return GW_OK;
}

static gw_status copy_entry(survey *job, const FTSENT *entry, gw_error *err)
{
    const gw_file_path twin =
        gw_file_path_of("%s%s", job->copy, entry->fts_path + strlen(job->data));
    if (entry->fts_info == FTS_D) return gw_make_directories(twin.text, 0700, err);
    if (!is_database(entry))
        return strstr(entry->fts_name, ".sqlite-") ? GW_OK
                                                   : gw_file_copy(entry->fts_path, twin.text, err);
    gw_db *db = NULL;
    gw_status status = gw_db_open_source(entry->fts_path, job->timeout_ms, &db, err);
    if (status == GW_OK) status = gw_db_copy(db, twin.text, err);
    gw_db_close(db);
    return status;
}

gw_status gw_stand_in_make(const char *data, int64_t timeout_ms, gw_file_path *copy, gw_error *err)
{
    survey job = {data, copy->text, .timeout_ms = timeout_ms};
    *copy->text = 0;
    const gw_status status = visit_logs(&job, note_format, err);
    if (status != GW_OK || !job.has_old || job.has_current) return status;
    gw_file_path folder = gw_file_path_of("%s/geowake-XXXXXX", gw_scratch_folder());
    if (!mkdtemp(folder.text))
        return gw_fail_errno(err, "make a directory in", gw_scratch_folder());
    *copy = folder;
    return visit_logs(&job, copy_entry, err);
}
