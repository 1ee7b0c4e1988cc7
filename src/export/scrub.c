#include "export/scrub.h"

#include "export/part.h"
#include "parquet/sieve.h"

#include <unistd.h>

static gw_file_path path_of_list(const gw_scrubber *scrubber)
{
    return gw_file_path_of("%s/.geowake-clean", scrubber->directory);
}

gw_status gw_scrubber_open(gw_scrubber *scrubber, gw_type *type, gw_error *err)
{
    gw_status status = gw_type_read_erasures(type, 0, &scrubber->erasures, err);
    if (status != GW_OK || !scrubber->erasures.count) return status;
    const gw_file_path path = path_of_list(scrubber);
    gw_file_remove_drafts(path.text);
    status = gw_file_read(path.text, INT32_MAX, &scrubber->were_clean, err);
    return status == GW_ERR_NOT_FOUND ? GW_OK : status;
}

uint64_t gw_scrubber_sum(const gw_scrubber *scrubber, int64_t from_ms, int64_t to_ms)
{
    gw_digest digest = {0};
    for (size_t i = 0; i < scrubber->erasures.count; i++) {
        const gw_erasure erasure = gw_erasures_get(&scrubber->erasures, i);
        if (erasure.from_ms <= to_ms && erasure.to_ms >= from_ms)
            gw_digest_add(&digest, gw_erasures_place(&scrubber->erasures, i));
    }
    return digest.sum + digest.rows;
}

typedef struct {
    const gw_erasures *erasures;
    gw_stamp stamp;
    gw_provenance origin;
    gw_sieve sieve;
} scrubbing;

/* A row does not say where it was in the log. But a file that ends before an erasure has only what
 * was written before that, and in one that goes beyond it the log times tell. So they do once a
 * topic has gained partitions: each then has the erasure, and the row may be of any. */
static bool is_erased(gw_text id, int64_t time_ms, int64_t log_time_ms, void *ctx)
{
    const scrubbing *s = ctx;
    gw_place erasure;
    int partition = -1;
    bool ends_before = false, is_in_several = false;
    for (uint32_t at = 0; gw_erasures_next(s->erasures, id, time_ms, &at, &erasure);) {
        const bool precedes = gw_stamp_precedes(&s->stamp, erasure);
        if (log_time_ms < erasure.log_time_ms + precedes) return true;
        ends_before |= precedes;
        is_in_several |= partition >= 0 && partition != erasure.partition;
        partition = erasure.partition;
    }
    return ends_before && !is_in_several;
}

static gw_status copy_rest(gw_named_file *to, void *ctx, gw_error *err)
{
    const scrubbing *s = ctx;
    GW_SCOPED(gw_buffer_free) gw_buffer json = {0};
    gw_stamp_write(&s->stamp, &s->origin, &json);
    const char *note = gw_buffer_string(&json);
    return note ? gw_sieve_copy(&s->sieve, GW_STAMP_KEY, note, to->file, err) : gw_fail_memory(err);
}

/* The stamp keeps its sum, which no history that has read the erasure can match. */
static gw_status replace(const gw_scrubber *scrubber, scrubbing *s, gw_error *err)
{
    const char *path = s->sieve.path;
    if (s->stamp.digest.rows == 0)
        return unlink(path) == 0 ? gw_sync_entry(path, err) : gw_fail_errno(err, "remove", path);
    gw_status status = gw_draft_write(scrubber->draft, copy_rest, s, err);
    if (status == GW_OK) status = gw_draft_publish(scrubber->draft, path, err);
    unlink(scrubber->draft);
    return status;
}

static uint64_t number_of(const gw_stamp *stamp, uint64_t sum)
{
    return gw_hash(&stamp->digest, sizeof stamp->digest, sum);
}

static bool was_clean(const gw_scrubber *scrubber, uint64_t number)
{
    const gw_buffer *list = &scrubber->were_clean;
    return list->size &&
           bsearch(&number, list->data, list->size / sizeof number, sizeof number, gw_hash_order);
}

gw_status gw_scrub(gw_scrubber *scrubber, const char *path, uint64_t sum, uint64_t *erased,
                   gw_error *err)
{
    scrubbing s = {&scrubber->erasures, .origin = *scrubber->origin,
                   .sieve = {path, is_erased, &s}};
    uint64_t count = 0;
    gw_status status = gw_stamp_add_file(&s.stamp, &s.origin, path, err);
    /* It keeps its columns, and must go on saying so. */
    s.origin.columns += s.stamp.has_other_columns;
    if (status == GW_OK && !was_clean(scrubber, number_of(&s.stamp, sum)))
        status = gw_sieve_count(&s.sieve, &count, err);
    s.stamp.digest.rows -= count;
    if (status == GW_OK && count) status = replace(scrubber, &s, err);
    const uint64_t number = number_of(&s.stamp, sum);
    gw_stamp_free(&s.stamp);
    if (status != GW_OK) return status;
    *erased += count;
    gw_buffer_add(&scrubber->are_clean, &number, sizeof number);
    return gw_buffer_status(&scrubber->are_clean, err);
}

gw_status gw_scrubber_save(gw_scrubber *scrubber, gw_error *err)
{
    gw_buffer *list = &scrubber->are_clean;
    if (!list->size) return GW_OK;
    qsort(list->data, list->size / sizeof(uint64_t), sizeof(uint64_t), gw_hash_order);
    if (gw_text_equals(gw_buffer_text(list), gw_buffer_text(&scrubber->were_clean))) return GW_OK;
    return gw_file_replace(path_of_list(scrubber).text, gw_buffer_bytes(list), err);
}

void gw_scrubber_free(gw_scrubber *scrubber)
{
    gw_erasures_free(&scrubber->erasures);
    gw_buffer_free(&scrubber->were_clean);
    gw_buffer_free(&scrubber->are_clean);
}
