#include "history/draft.h"

#include "history/upgrade.h"
#include "history/upkeep.h"
#include "history/verify.h"

static gw_status prepare(const char *path, gw_decoder *decoder, gw_db **draft, gw_error *err)
{
    gw_connections connections = {.mutex = PTHREAD_MUTEX_INITIALIZER};
    const gw_history history = {&connections, .file = {.path = path}};
    gw_status status = gw_db_open(&history.file, draft, err);
    if (status == GW_OK) status = gw_history_upgrade(&history, *draft, decoder, NULL, err);
    if (status == GW_OK)
        status = gw_history_verify(&history, decoder, false, NULL, &(uint64_t){0}, err);
    gw_connections_close(&connections);
    return status == GW_OK ? gw_history_index_all(*draft, decoder, err) : status;
}

gw_status gw_draft_make(gw_db *original, const char *path, gw_decoder *decoder, gw_db **draft,
                        gw_error *err)
{
    *draft = NULL;
    gw_status status = gw_db_remove(path, err);
    if (status == GW_OK) status = gw_db_copy(original, path, err);
    if (status == GW_OK) status = prepare(path, decoder, draft, err);
    if (status == GW_OK) return GW_OK;
    if (status == GW_ERR_CORRUPT)
        gw_error_prefix(err, "%s fails verification", gw_db_path(original));
    gw_db_close(*draft);
    *draft = NULL;
    gw_db_remove(path, NULL);
    return status;
}

void gw_draft_discard(gw_db *draft)
{
    if (!draft) return;
    const gw_file_path path = gw_file_path_of("%s", gw_db_path(draft));
    gw_db_close(draft);
    gw_db_remove(path.text, NULL);
}
