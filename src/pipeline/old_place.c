/* The file has a version, the topic's hash, the partition count, whether a change has been hidden,
 * then each partition's position and state. */
#include "pipeline/old_place.h"

#include "base/hash.h"
#include "feature/value_bytes.h"
#include "pipeline/engine.h"
#include "wire/position.h"

enum { LAST_VERSION = 3, FIRST_WITH_TOPIC = 3 };

typedef struct {
    uint64_t version, topic, count, secrecy;
} heading;

static heading take_heading(gw_unread *in)
{
    heading head = {.version = gw_take_varint(in)};
    if (head.version >= FIRST_WITH_TOPIC) head.topic = gw_take_varint(in);
    head.count = gw_take_varint(in);
    head.secrecy = gw_take_varint(in);
    in->failed |= head.version < 1 || head.version > LAST_VERSION || head.count > GW_MAX_PARTITIONS;
    return head;
}

gw_saved_kind gw_old_place_erase(gw_bytes file, const gw_type *type, const gw_erased *erased,
                                 gw_positions *reached, gw_buffer *out)
{
    gw_unread in = gw_unread_of(file);
    const heading head = take_heading(&in);
    if (in.failed || head.version < FIRST_WITH_TOPIC) return GW_SAVED_UNKNOWN;
    const char *topic = type->schema->topic;
    if (head.topic != gw_hash(topic, strlen(topic), 0)) return GW_SAVED_OF_ANOTHER;
    gw_buffer_add(out, file.data, (size_t)(in.at - file.data));
    gw_buffer state = {0};
    for (; !in.failed && reached->count < (int)head.count; reached->count++) {
        reached->of[reached->count] = gw_take_position(&in, head.version);
        gw_position_save(&reached->of[reached->count], out);
        gw_buffer_clear(&state);
        const bool is_sound = gw_pipeline_state_erase(gw_take_sized(&in), erased, &state);
        in.failed |= !is_sound;
        out->failed |= state.failed;
        gw_put_sized(out, state.data, state.size);
    }
    gw_buffer_free(&state);
    return in.failed ? GW_SAVED_UNKNOWN : GW_SAVED_OF_TYPE;
}

gw_file_path gw_old_places_folder(const gw_store *store)
{
    return gw_file_path_of("%s/pipelines", store->log->directory.text);
}

gw_status gw_old_place_restore(gw_pipeline *pipeline, const char *path, gw_error *err)
{
    gw_buffer file = {0}, bytes = {0};
    gw_status status = gw_file_read(path, SIZE_MAX - 1, &file, err);
    gw_unread in = gw_unread_of(gw_buffer_bytes(&file));
    const heading head = take_heading(&in);
    for (int i = 0; status == GW_OK && !in.failed && i < (int)head.count; i++) {
        const gw_position position = gw_take_position(&in, head.version);
        const gw_bytes state = gw_take_sized(&in);
        gw_buffer_clear(&bytes);
        gw_position_save(&position, &bytes);
        gw_buffer_add_varint(&bytes, head.secrecy);
        status = gw_buffer_status(&bytes, err);
        if (status == GW_OK)
            status = gw_pipeline_assign(pipeline, i, gw_buffer_bytes(&bytes), state, err);
    }
    gw_buffer_free(&file);
    gw_buffer_free(&bytes);
    if (status != GW_OK || !in.failed) return status;
    return gw_fail(err, GW_ERR_CORRUPT, "%s is damaged: delete it to start anew", path);
}
