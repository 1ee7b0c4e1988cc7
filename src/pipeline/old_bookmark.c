/* The file has a checksum, then in varints a version, the features' type, the clock, the start of
 * the span and the positions in both logs, and then the engine's state. */
#include "pipeline/old_bookmark.h"

#include "base/hash.h"
#include "fence/engine.h"
#include "pipeline/engine.h"
#include "wire/position.h"

#include <inttypes.h>

enum {
    VERSION = 3,
    FIRST_WITH_TYPE = 3,
    CLAIM_MS = 2000 /* A run that was killed a moment ago may still hold the lock. */
};

static uint64_t hash_text(const char *text, uint64_t seed)
{
    return gw_hash(text, strlen(text), seed);
}

/* The history's file name tells stores apart, and a type from a dropped namesake. */
static const char *history_name(const gw_type *type)
{
    return strrchr(type->source->path, '/');
}

gw_file_path gw_bookmarks_folder(const gw_store *store)
{
    return gw_file_path_of("%s/fences", store->data.text);
}

gw_status gw_bookmark_claim(gw_bookmark *bookmark, gw_type *type, gw_type *fences, const char *name,
                            gw_error *err)
{
    const gw_store *store = type->store;
    uint64_t key = bookmark->identity =
        hash_text(name, hash_text(store->authorizations ? store->authorizations : "", 0));
    gw_type *const both[] = {fences, type};
    for (size_t i = !fences; i < GW_COUNT_OF(both); i++) {
        const char *id = gw_type_schema(both[i])->id;
        key = hash_text(id, hash_text(history_name(both[i]), key));
        bookmark->identity = hash_text(id, bookmark->identity);
    }
    const gw_file_path folder = gw_bookmarks_folder(store);
    const gw_file_path path = gw_file_path_of("%s/%016" PRIx64, folder.text, key);
    gw_status status = gw_make_directories(folder.text, 0700, err);
    if (status == GW_OK)
        status = gw_lock_open(&bookmark->lock, gw_file_path_of("%s.lock", path.text).text, err);
    if (status == GW_OK) status = gw_lock_take(&bookmark->lock, CLAIM_MS, err);
    if (status == GW_ERR_UNAVAILABLE)
        return gw_fail(
            err, GW_ERR_EXISTS,
            "the same run on %s is already going: stop it, or give this one another name",
            gw_type_schema(type)->name);
    if (status != GW_OK) return status;
    bookmark->path = path;
    gw_file_remove_drafts(path.text);
    return GW_OK;
}

void gw_bookmark_release(gw_bookmark *bookmark)
{
    gw_lock_close(&bookmark->lock);
}

static uint64_t checksum(gw_bytes file)
{
    return htole64(gw_hash(file.data + sizeof(uint64_t), file.size - sizeof(uint64_t), 0));
}

static void seal(gw_buffer *file)
{
    if (!file->failed)
        memcpy(file->data, &(uint64_t){checksum(gw_buffer_bytes(file))}, sizeof(uint64_t));
}

typedef struct {
    uint64_t version, type;
    int64_t clock_ms, from_ms;
    gw_positions fences, features;
} heading;

/* False if the file is damaged, or of a later release. */
static bool take_heading(gw_bytes file, heading *head, gw_bytes *state)
{
    gw_unread in = gw_unread_of(file);
    const gw_bytes sum = gw_take_bytes(&in, sizeof(uint64_t));
    *head = (heading){.version = gw_take_varint(&in)};
    in.failed = in.failed || memcmp(sum.data, &(uint64_t){checksum(file)}, sum.size) != 0 ||
                head->version > VERSION;
    if (head->version >= FIRST_WITH_TYPE) head->type = gw_take_varint(&in);
    head->clock_ms = (int64_t)gw_take_varint(&in);
    head->from_ms = (int64_t)gw_take_varint(&in);
    gw_take_positions(&in, head->version, &head->fences);
    gw_take_positions(&in, head->version, &head->features);
    *state = (gw_bytes){in.at, (size_t)(in.end - in.at)};
    return !in.failed;
}

gw_saved_kind gw_bookmark_erase(gw_bytes file, const gw_type *type, const gw_erased *erased,
                                gw_positions *reached, gw_buffer *out)
{
    heading head;
    gw_bytes state;
    if (!take_heading(file, &head, &state) || head.version < FIRST_WITH_TYPE)
        return GW_SAVED_UNKNOWN;
    if (head.type != hash_text(history_name(type), 0)) return GW_SAVED_OF_ANOTHER;
    *reached = head.features;
    gw_buffer_add(out, file.data, file.size - state.size);
    if (!gw_fence_state_erase(state, erased, out)) return GW_SAVED_UNKNOWN;
    seal(out);
    return GW_SAVED_OF_TYPE;
}

static gw_status restore(gw_pipeline *job, gw_type *fences, const heading *head, gw_bytes state,
                         gw_error *err)
{
    const gw_place_in_order order = {.until_ms = head->clock_ms,
                                     .from_ms = head->from_ms,
                                     .beside_tag =
                                         gw_place_tag(fences ? gw_type_schema(fences) : NULL),
                                     .beside = head->fences};
    GW_SCOPED(gw_buffer_free) gw_buffer place = {0};
    gw_status status = GW_OK;
    for (int i = 0; status == GW_OK && (i == 0 || i < head->features.count); i++) {
        gw_buffer_clear(&place);
        gw_position_save(&head->features.of[i], &place);
        gw_buffer_add_varint(&place, UINT8_MAX); /* Whether a change was hidden is not known. */
        if (i == 0) gw_place_in_order_save(&order, &place);
        status = gw_buffer_status(&place, err);
        if (status == GW_OK)
            status = gw_pipeline_assign(job, i, gw_buffer_bytes(&place), (gw_bytes){0}, err);
    }
    gw_stage *stage = job->parts.stages;
    return status == GW_OK ? stage->restore(stage, GW_ALL_PARTITIONS, state, err) : status;
}

gw_status gw_bookmark_adopt(const gw_bookmark *bookmark, gw_pipeline *job, gw_type *fences,
                            gw_file_path *file, gw_error *err)
{
    GW_SCOPED(gw_buffer_free) gw_buffer bytes = {0};
    heading head;
    gw_bytes state;
    gw_status status = gw_file_read(bookmark->path.text, SIZE_MAX / 2, &bytes, err);
    const bool exists = status != GW_ERR_NOT_FOUND;
    if (status == GW_OK)
        status = take_heading(gw_buffer_bytes(&bytes), &head, &state)
                     ? restore(job, fences, &head, state, err)
                     : gw_fail(err, GW_ERR_CORRUPT, "%s is damaged", bookmark->path.text);
    if (status == GW_OK) *file = bookmark->path;
    return exists ? status : GW_OK;
}
