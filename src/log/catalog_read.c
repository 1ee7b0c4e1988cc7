/* Following the catalog's topics. */
#include "base/clock.h"
#include "geomesa/catalog.h"
#include "log/catalog_parts.h"
#include "log/scan.h"
#include "wire/update.h"

enum { MAX_COPY_SIZE = 1 << 30, CHECK_EVERY_MS = 1000 };

typedef struct {
    gw_catalog *catalog;
    int64_t timeout_ms;
    gw_catalog_progress progress;
    gw_buffer records;
    bool is_main, goes_on; /* Of the topic being read. */
    bool checks;           /* Whether a topic without news still holds what was read. */
    bool has_missed;       /* What was read before no longer leads to what the topics hold. */
} reading;

static void keep_field(gw_buffer *records, gw_bytes field)
{
    if (field.size)
        gw_buffer_add(records, field.data, strnlen((const char *)field.data, field.size));
    gw_buffer_add_char(records, 0);
}

static gw_status keep(reading *job, const gw_record *record, bool is_main, gw_error *err)
{
    bool taken = false;
    const gw_status status =
        is_main && job->catalog->log->is_remote
            ? gw_geomesa_types_take(&job->catalog->geomesa_types, record, &taken, err)
            : GW_OK;
    if (taken || record->key.size == 0) return status;
    job->progress.main_has_ours |= is_main && record->value.size && record->value.data[0] == '{' &&
                                   memchr(record->key.data, '/', record->key.size);
    keep_field(&job->records, record->key);
    keep_field(&job->records, record->value);
    return status;
}

/* A hole may be a removal that compaction has dropped since. */
static gw_status take(const gw_record *records, size_t count, void *ctx, gw_error *err)
{
    reading *job = ctx;
    gw_status status = GW_OK;
    for (size_t i = 0; status == GW_OK && i < count; i++) {
        job->has_missed |= job->goes_on && records[i].kind != GW_RECORD_DATA;
        status = keep(job, &records[i], job->is_main, err);
    }
    return status;
}

static gw_status read_until(reading *job, const char *topic, gw_position *position, int64_t end,
                            gw_error *err)
{
    gw_scan scan = {topic, {1, {*position}}, {1, {{.offset = end}}}, job->timeout_ms, take, job};
    job->is_main = topic == job->catalog->topic;
    job->goes_on = position->offset > 0;
    const gw_status status = gw_scan_run(&scan, job->catalog->log, err);
    job->has_missed |= status == GW_ERR_GONE && job->goes_on;
    *position = scan.from.of[0];
    return status;
}

static gw_status check_unchanged(reading *job, const char *topic, const gw_position *position,
                                 gw_error *err)
{
    gw_log *log = job->catalog->log;
    const gw_positions read = {1, {*position}};
    gw_changed changed = {0};
    const gw_status status = log->check_positions(log, topic, &read, &read, false, &changed, err);
    job->has_missed |= changed.any;
    return status;
}

static gw_status read_topic(reading *job, const char *topic, gw_position *position, gw_error *err)
{
    gw_log *log = job->catalog->log;
    gw_positions ends;
    const gw_status status = log->ends(log, topic, job->timeout_ms, &ends, err);
    /* A user who may read only GeoMesa's topics is not even told that there is no annex. */
    const bool is_absent =
        status == GW_ERR_NOT_FOUND ||
        (status == GW_ERR_UNAVAILABLE && topic == job->catalog->annex && position->offset == 0);
    if (status != GW_OK && !is_absent) return status;
    const int64_t end = is_absent ? 0 : ends.of[0].offset;
    job->has_missed |= end < position->offset;
    if (job->checks && end > 0 && end == position->offset)
        return check_unchanged(job, topic, position, err);
    return end > position->offset ? read_until(job, topic, position, end, err) : GW_OK;
}

static gw_status read_topics(reading *job, bool afresh, gw_error *err)
{
    gw_catalog *catalog = job->catalog;
    gw_catalog_progress *progress = &job->progress;
    if (afresh) gw_geomesa_types_free(&catalog->geomesa_types);
    *progress = afresh ? (gw_catalog_progress){0} : catalog->progress;
    gw_buffer_clear(&job->records);
    gw_status status = read_topic(job, catalog->topic, &progress->main, err);
    if (status == GW_OK && catalog->log->is_remote &&
        (!progress->main_has_ours || catalog->geomesa_types.count > 0 ||
         progress->annex.offset > 0))
        status = read_topic(job, catalog->annex, &progress->annex, err);
    return status == GW_OK
               ? gw_geomesa_types_tell(&catalog->geomesa_types, catalog->topic, &job->records, err)
               : status;
}

const char *gw_catalog_home(gw_catalog *catalog)
{
    pthread_mutex_lock(&catalog->reading);
    const bool is_geomesas =
        catalog->log->is_remote && !catalog->progress.main_has_ours &&
        strcmp(catalog->topic, GW_DEFAULT_CATALOG) != 0 &&
        (catalog->geomesa_types.count > 0 || strcmp(catalog->topic, GW_GEOMESA_CATALOG) == 0);
    const bool uses_annex = is_geomesas || catalog->progress.annex.offset > 0;
    pthread_mutex_unlock(&catalog->reading);
    return uses_annex ? catalog->annex : catalog->topic;
}

gw_file_path gw_catalog_file(const gw_catalog *catalog)
{
    if (!catalog->log->is_remote) return gw_log_file(catalog->log, catalog->topic);
    return gw_file_path_of("%s/%s.catalog", catalog->log->directory.text, catalog->topic);
}

/* A history is of no use without its type, so a copy is kept for when the brokers are down. */
static void save_copy(gw_catalog *catalog)
{
    gw_buffer copy = {0}, old = {0};
    gw_catalog_dump(catalog, &copy);
    gw_file_read(gw_catalog_file(catalog).text, MAX_COPY_SIZE, &old, NULL);
    /* If it cannot be written, neither can the history, which says so. */
    if (!copy.failed && !gw_text_equals(gw_buffer_text(&copy), gw_buffer_text(&old)))
        gw_file_replace(gw_catalog_file(catalog).text, gw_buffer_bytes(&copy), NULL);
    gw_buffer_free(&copy);
    gw_buffer_free(&old);
}

static gw_status read_news(reading *job, gw_error *err)
{
    gw_catalog *catalog = job->catalog;
    gw_status status = read_topics(job, !catalog->has_read, err);
    if (job->has_missed) {
        catalog->has_read = false;
        status = read_topics(job, true, err);
    }
    const bool has_news = !catalog->has_read || job->records.size > 0;
    if (status == GW_OK && has_news)
        status = gw_catalog_take(catalog, &job->records, !catalog->has_read, err);
    if (status != GW_OK) return status;
    catalog->progress = job->progress;
    catalog->has_read = true;
    /* A catalog that has vanished leaves its copy behind. */
    if (has_news && catalog->log->is_remote &&
        job->progress.main.offset + job->progress.annex.offset > 0)
        save_copy(catalog);
    return GW_OK;
}

static gw_status refresh(gw_catalog *catalog, int64_t timeout_ms, gw_error *err)
{
    reading job = {.catalog = catalog, .timeout_ms = timeout_ms};
    pthread_mutex_lock(&catalog->reading);
    job.checks = gw_ms_until(catalog->checks_at_ms) == 0;
    if (job.checks) catalog->checks_at_ms = gw_monotonic_ms() + CHECK_EVERY_MS;
    const gw_status status = read_news(&job, err);
    gw_buffer_clear(&job.records);
    if (status == GW_ERR_UNAVAILABLE && catalog->count == 0 &&
        gw_file_read(gw_catalog_file(catalog).text, MAX_COPY_SIZE, &job.records, NULL) == GW_OK)
        gw_catalog_take(catalog, &job.records, true, NULL);
    pthread_mutex_unlock(&catalog->reading);
    gw_buffer_free(&job.records);
    return status;
}

/* Callers that queue in an outage share one failure, or each would wait out those of all the rest.
 */
static gw_status await_turn(gw_catalog *catalog, int64_t timeout_ms, gw_error *err)
{
    const int64_t asked_ms = gw_monotonic_ms();
    gw_status status = GW_OK;
    pthread_mutex_lock(&catalog->mutex);
    while (status == GW_OK && catalog->is_refreshing) {
        pthread_cond_wait(&catalog->refreshed, &catalog->mutex);
        if (catalog->outage.began_ms > asked_ms && catalog->outage.timeout_ms >= timeout_ms)
            status = gw_error_copy(err, &catalog->outage.error);
    }
    if (status == GW_OK) catalog->is_refreshing = true;
    pthread_mutex_unlock(&catalog->mutex);
    return status;
}

gw_status gw_catalog_refresh(gw_catalog *catalog, int64_t timeout_ms, gw_error *err)
{
    const gw_status status = await_turn(catalog, timeout_ms, err);
    if (status != GW_OK) return status;
    const int64_t began_ms = gw_monotonic_ms();
    gw_error failure;
    failure.status = refresh(catalog, timeout_ms, &failure);
    pthread_mutex_lock(&catalog->mutex);
    catalog->is_refreshing = false;
    if (failure.status == GW_ERR_UNAVAILABLE) {
        catalog->outage.began_ms = began_ms;
        catalog->outage.timeout_ms = timeout_ms;
        catalog->outage.error = failure;
        pthread_cond_broadcast(&catalog->refreshed);
    }
    pthread_cond_signal(&catalog->refreshed);
    pthread_mutex_unlock(&catalog->mutex);
    return gw_error_copy(err, &failure);
}
