/* A run's saved place, as one file: a checksum, then in varints a version, the features' type, the
 * clock, the start of the span and the positions in both logs, and then the engine's state. The
 * fences are read again from their history. */
#include "fence/bookmark.h"

#include "base/clock.h"
#include "base/hash.h"
#include "fence/run.h"
#include "wire/position.h"

#include <inttypes.h>

enum {
    VERSION = 3,
    FIRST_WITH_TYPE = 3,
    CLAIM_MS = 2000,   /* A run that was killed a moment ago may still hold the lock. */
    QUIET_MS = 5000,   /* Between saves while there are no events. */
    COSTS_BETWEEN = 20 /* So that saving takes a twentieth of the time at most. */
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

gw_status gw_run_claim(gw_fence_run *run, const char *name, gw_error *err)
{
    const gw_store *store = gw_run_features(run)->store;
    uint64_t key =
        hash_text(name, hash_text(store->authorizations ? store->authorizations : "", 0));
    for (int side = 0; side < GW_SIDES; side++) {
        gw_type *type = run->inputs[side].type;
        if (type) key = hash_text(gw_type_schema(type)->id, hash_text(history_name(type), key));
    }
    const gw_file_path folder = gw_bookmarks_folder(store);
    const gw_file_path path = gw_file_path_of("%s/%016" PRIx64, folder.text, key);
    gw_fence_bookmark *bookmark = &run->bookmark;
    gw_status status = gw_make_directories(folder.text, 0700, err);
    if (status == GW_OK)
        status = gw_lock_open(&bookmark->lock, gw_file_path_of("%s.lock", path.text).text, err);
    if (status == GW_OK) status = gw_lock_take(&bookmark->lock, CLAIM_MS, err);
    if (status == GW_ERR_UNAVAILABLE)
        return gw_fail(
            err, GW_ERR_EXISTS,
            "the same run on %s is already going: stop it, or give this one another name",
            gw_type_schema(gw_run_features(run))->name);
    if (status != GW_OK) return status;
    bookmark->path = path;
    gw_file_remove_drafts(path.text);
    return GW_OK;
}

static void add_positions(gw_buffer *out, const gw_positions *positions)
{
    gw_buffer_add_varint(out, (uint64_t)positions->count);
    for (const gw_position *p = positions->of; p < positions->of + positions->count; p++)
        gw_position_save(p, out);
}

static void take_positions(gw_unread *in, uint64_t version, gw_positions *positions)
{
    const uint64_t count = gw_take_varint(in);
    in->failed |= count > GW_MAX_PARTITIONS;
    positions->count = in->failed ? 0 : (int)count;
    for (int i = 0; i < positions->count; i++)
        positions->of[i] = gw_take_position(in, version);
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
    gw_positions done[GW_SIDES];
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
    for (int side = 0; side < GW_SIDES; side++)
        take_positions(&in, head->version, &head->done[side]);
    *state = (gw_bytes){in.at, (size_t)(in.end - in.at)};
    return !in.failed;
}

static gw_status write_file(const gw_fence_run *run, gw_error *err)
{
    gw_buffer file = {0};
    gw_buffer_add(&file, &(uint64_t){0}, sizeof(uint64_t));
    gw_buffer_add_varint(&file, VERSION);
    gw_buffer_add_varint(&file, hash_text(history_name(gw_run_features(run)), 0));
    gw_buffer_add_varint(&file, (uint64_t)run->clock_ms);
    gw_buffer_add_varint(&file, (uint64_t)run->from_ms);
    for (int side = 0; side < GW_SIDES; side++)
        add_positions(&file, &run->inputs[side].done);
    gw_status status = gw_fence_engine_save(run->engine, GW_FENCE_EVERY_PARTITION, &file, err);
    if (status == GW_OK) {
        seal(&file);
        status = gw_file_replace(run->bookmark.path.text, gw_buffer_bytes(&file), err);
    }
    gw_buffer_free(&file);
    return status;
}

gw_status gw_run_save(gw_fence_run *run, bool now, gw_error *err)
{
    gw_fence_bookmark *bookmark = &run->bookmark;
    const int64_t began_ms = gw_monotonic_ms(), waited_ms = began_ms - bookmark->saved_at_ms;
    const bool has_news = run->counts.events != bookmark->events ||
                          (run->steps != bookmark->steps && waited_ms >= QUIET_MS);
    if (!now && !bookmark->is_urgent &&
        !(has_news && waited_ms >= COSTS_BETWEEN * bookmark->cost_ms))
        return GW_OK;
    gw_status status = gw_run_flush(run, err);
    if (status == GW_OK && bookmark->path.text[0] && run->phase == GW_RUN_PRESENT)
        status = write_file(run, err);
    bookmark->is_urgent = false;
    bookmark->steps = run->steps;
    bookmark->events = run->counts.events;
    bookmark->saved_at_ms = gw_monotonic_ms();
    bookmark->cost_ms = bookmark->saved_at_ms - began_ms;
    return status;
}

/* As the run knew them, so that the edits made since fall between the right fixes. */
static gw_status load_fences(gw_fence_run *run, gw_error *err)
{
    const gw_positions *done = &run->inputs[GW_OF_FENCES].done;
    gw_moment then = {0};
    for (int i = 0; i < done->count; i++)
        if (done->of[i].log_time_ms > then.at_ms) then.at_ms = done->of[i].log_time_ms;
    then.known_ms = then.at_ms;
    const gw_status status = gw_run_load(run, GW_OF_FENCES, &then, err);
    return status == GW_ERR_GONE ? gw_run_load(run, GW_OF_FENCES, NULL, err) : status;
}

static gw_status read_file(gw_fence_run *run, const gw_buffer *file, gw_error *err)
{
    heading head;
    gw_bytes state;
    if (!take_heading(gw_buffer_bytes(file), &head, &state))
        return gw_fail(err, GW_ERR_CORRUPT,
                       "%s is damaged, or comes from a later release: start the run fresh",
                       run->bookmark.path.text);
    run->clock_ms = head.clock_ms;
    run->from_ms = head.from_ms;
    for (int side = 0; side < GW_SIDES; side++)
        run->inputs[side].done = head.done[side];
    const gw_status status = load_fences(run, err);
    return status == GW_OK
               ? gw_fence_engine_restore(run->engine, GW_FENCE_EVERY_PARTITION, state, err)
               : status;
}

gw_saved_kind gw_bookmark_erase(gw_bytes file, const gw_type *type, const gw_erased *erased,
                                gw_positions *reached, gw_buffer *out)
{
    heading head;
    gw_bytes state;
    if (!take_heading(file, &head, &state) || head.version < FIRST_WITH_TYPE)
        return GW_SAVED_UNKNOWN;
    if (head.type != hash_text(history_name(type), 0)) return GW_SAVED_OF_ANOTHER;
    *reached = head.done[GW_OF_FEATURES];
    gw_buffer_add(out, file.data, file.size - state.size);
    if (!gw_fence_state_erase(state, erased, out)) return GW_SAVED_UNKNOWN;
    seal(out);
    return GW_SAVED_OF_TYPE;
}

gw_status gw_run_restore(gw_fence_run *run, gw_error *err)
{
    gw_buffer file = {0};
    gw_status status = gw_file_read(run->bookmark.path.text, SIZE_MAX / 2, &file, err);
    run->counts.resumed = status == GW_OK;
    if (status == GW_ERR_NOT_FOUND) status = GW_OK;
    if (run->counts.resumed) status = read_file(run, &file, err);
    gw_buffer_free(&file);
    return status;
}
