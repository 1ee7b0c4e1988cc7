/* The engine's movers and visits as bytes: a version, then each mover with its visits, in varints.
 * Fences are named, not kept. */
#include "base/varint.h"
#include "feature/packed.h"
#include "feature/value_bytes.h"
#include "fence/engine_parts.h"

#include <math.h>

enum { VERSION = 1 };
enum {
    IS_NEW = 1,
    HAS_EXPIRED = 2,
    IS_PLACED = 4,
    IS_ERASED = 8,
    IS_RENAMED = 16,
    IS_OF_BACKLOG = 32
};

static void add_numbers(gw_buffer *out, const uint64_t *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        gw_buffer_add_varint(out, numbers[i]);
}

static uint64_t take_up_to(gw_unread *in, uint64_t most)
{
    const uint64_t number = gw_take_varint(in);
    in->failed |= number > most;
    return number > most ? 0 : number;
}

static int64_t take_time(gw_unread *in)
{
    const int64_t time_ms = (int64_t)gw_take_varint(in);
    in->failed |= time_ms < -4 * GW_TIME_MAX || time_ms > 4 * GW_TIME_MAX;
    return in->failed ? 0 : time_ms;
}

static void write_visit(const char *fence, const visit *v, gw_buffer *out)
{
    gw_put_sized(out, fence, strlen(fence) + 1);
    uint64_t numbers[] = {0,
                          0,
                          v->phase,
                          v->direction,
                          v->has_dwelt,
                          v->change.reason,
                          (uint64_t)v->change.time_ms,
                          (uint64_t)v->change.own_ms,
                          v->change.cause,
                          (uint64_t)v->entered_ms,
                          (uint64_t)v->entered_own_ms,
                          v->entered_cause};
    memcpy(numbers, &v->change.position, sizeof v->change.position);
    add_numbers(out, numbers, GW_COUNT_OF(numbers));
}

/* Gives the id of the next visit's fence; NULL after the mover's last, or if it is damaged. */
static const char *take_fence(gw_unread *in)
{
    const gw_bytes name = gw_take_sized(in);
    in->failed |= name.size > 0 && name.data[name.size - 1] != '\0';
    return name.size > 0 && !in->failed ? (const char *)name.data : NULL;
}

static void take_visit(gw_unread *in, visit *v)
{
    uint64_t position[2];
    position[0] = gw_take_varint(in);
    position[1] = gw_take_varint(in);
    memcpy(&v->change.position, position, sizeof position);
    v->phase = (uint8_t)take_up_to(in, CROSSING);
    v->direction = (uint8_t)take_up_to(in, GW_FENCE_RIGHT_TO_LEFT);
    v->has_dwelt = take_up_to(in, 1);
    v->change.reason = (gw_fence_reason)take_up_to(in, GW_FENCE_REMOVED);
    v->change.time_ms = take_time(in);
    v->change.own_ms = take_time(in);
    v->change.cause = gw_take_varint(in);
    v->entered_ms = take_time(in);
    v->entered_own_ms = take_time(in);
    v->entered_cause = gw_take_varint(in);
}

/* Its visits are to follow, and then a zero. */
static void write_mover(const mover *m, gw_text id, gw_bytes packed, gw_buffer *out)
{
    gw_put_sized(out, id.data, id.size);
    gw_put_sized(out, packed.data, packed.size);
    const uint64_t numbers[] = {
        (m->is_new ? IS_NEW : 0U) | (m->has_expired ? HAS_EXPIRED : 0U) |
            (isnan(m->at.x) ? 0U : IS_PLACED) | (m->is_erased ? IS_ERASED : 0U) |
            (m->renamed_from ? IS_RENAMED : 0U) | (m->log_time_ms ? IS_OF_BACKLOG : 0U),
        m->partition,
        (uint64_t)m->placed_ms,
        (uint64_t)m->time_ms,
        (uint64_t)m->lag_ms,
        m->cause};
    add_numbers(out, numbers, GW_COUNT_OF(numbers));
    if (m->renamed_from || m->log_time_ms) gw_buffer_add_varint(out, m->renamed_from);
    if (m->log_time_ms)
        add_numbers(out, (uint64_t[]){(uint64_t)m->offset, (uint64_t)m->log_time_ms}, 2);
}

/* What follows its id and attributes. `at` then only tells whether it has a place. */
static void take_mover(gw_unread *in, mover *m)
{
    const uint64_t flags = gw_take_varint(in);
    m->is_new = flags & IS_NEW;
    m->has_expired = flags & HAS_EXPIRED;
    m->is_erased = flags & IS_ERASED;
    m->at = flags & IS_PLACED ? (gw_point){0} : NOWHERE;
    m->partition = (uint16_t)take_up_to(in, GW_MAX_PARTITIONS);
    m->placed_ms = take_time(in);
    m->time_ms = take_time(in);
    m->lag_ms = take_time(in);
    m->cause = gw_take_varint(in);
    m->renamed_from = flags & (IS_RENAMED | IS_OF_BACKLOG) ? gw_take_varint(in) : 0;
    m->offset = flags & IS_OF_BACKLOG ? (int64_t)gw_take_varint(in) : 0;
    m->log_time_ms = flags & IS_OF_BACKLOG ? take_time(in) : 0;
}

static void save_mover(const gw_fence_engine *engine, const mover *m, gw_buffer *out)
{
    write_mover(m, (gw_text){m->id, m->id_size},
                (gw_bytes){feature_of_mover(engine, m).packed, m->packed_size}, out);
    for (uint32_t i = m->visits; i; i = engine->visits[i].next)
        write_visit(engine->index.all[engine->visits[i].fence].id, &engine->visits[i], out);
    gw_buffer_add_varint(out, 0);
}

static void restore_visit(gw_fence_engine *engine, mover *m, const char *id, gw_unread *in)
{
    const bool is_known = gw_fence_index_find(&engine->index, id) != GW_NO_NUMBER;
    const uint32_t fence = gw_fence_index_add(&engine->index, id);
    visit *v = fence == GW_NO_NUMBER ? NULL : gw_visit_open(engine, m, fence, ENTERING);
    engine->out_of_memory |= !v;
    if (!v) return;
    if (!is_known) engine->index.all[fence].stamp = ONLY_REMEMBERED;
    take_visit(in, v);
}

static void restore_mover(gw_fence_engine *engine, gw_unread *in)
{
    const gw_text id = gw_bytes_text(gw_take_sized(in));
    const gw_bytes packed = gw_take_sized(in);
    gw_summary summary = {0};
    in->failed |= id.size > GW_MAX_ID_SIZE ||
                  (packed.size && gw_attributes_check(engine->schema, packed, &summary, NULL));
    if (in->failed) return;
    mover *m = gw_mover_find(engine, id);
    if (m) gw_mover_forget(engine, m);
    m = gw_mover_store(engine, NULL, id, packed);
    engine->out_of_memory |= !m;
    if (!m) return;
    take_mover(in, m);
    const bool is_placed = summary.has_bounds && !isnan(m->at.x);
    engine->has_renamed |= m->renamed_from != 0;
    if (m->is_erased) m->position = NOWHERE;
    if (summary.has_bounds) {
        const gw_feature feature = feature_of_mover(engine, m);
        const gw_value geometry = gw_feature_geometry(&feature);
        gw_mover_locate(engine, m, &geometry.geometry);
    }
    if (!is_placed) m->at = NOWHERE;
    gw_mover_note_move(engine, m);
    for (const char *fence; !engine->out_of_memory && (fence = take_fence(in));)
        restore_visit(engine, m, fence, in);
}

static bool is_in(const mover *m, int partition)
{
    return m && (partition < 0 || m->partition == partition);
}

gw_status gw_fence_engine_save(const gw_fence_engine *engine, int partition, gw_buffer *state,
                               gw_error *err)
{
    gw_buffer_add_varint(state, VERSION);
    for (size_t i = 0; i < engine->mover_count; i++)
        if (is_in(engine->movers[i], partition)) save_mover(engine, engine->movers[i], state);
    return gw_buffer_status(state, err);
}

gw_status gw_fence_engine_restore(gw_fence_engine *engine, int partition, gw_bytes state,
                                  gw_error *err)
{
    for (size_t i = 0; i < engine->mover_count; i++) {
        mover *m = engine->movers[i];
        if (!is_in(m, partition)) continue;
        const uint32_t own =
            is_proximity(engine) ? gw_fence_index_find(&engine->index, m->id) : GW_NO_NUMBER;
        if (own != GW_NO_NUMBER) engine->index.all[own].stamp = ONLY_REMEMBERED;
        gw_mover_forget(engine, m);
    }
    gw_unread in = gw_unread_of(state);
    in.failed = state.size > 0 && gw_take_varint(&in) != VERSION;
    while (in.at != in.end && !in.failed && !engine->out_of_memory)
        restore_mover(engine, &in);
    if (engine->out_of_memory) return gw_fail_memory(err);
    return in.failed ? gw_fail(err, GW_ERR_CORRUPT,
                               "the saved visits are damaged, or come from a later release")
                     : GW_OK;
}

static bool meets(const gw_erased *erased, uint64_t id_hash, int64_t time_ms)
{
    return gw_erased_meets(erased, id_hash, time_ms, time_ms);
}

static void erase_mover(gw_unread *in, const gw_erased *erased, gw_buffer *out)
{
    const gw_text id = gw_bytes_text(gw_take_sized(in));
    const gw_bytes packed = gw_take_sized(in);
    mover m;
    take_mover(in, &m);
    const uint64_t id_hash = m.renamed_from ? m.renamed_from : gw_id_hash(id);
    const bool goes = meets(erased, id_hash, m.placed_ms) || meets(erased, id_hash, m.time_ms);
    m.is_erased |= goes;
    if (goes) m.at = NOWHERE;
    write_mover(&m, id, goes ? (gw_bytes){0} : packed, out);
    for (const char *fence; (fence = take_fence(in));) {
        visit v;
        take_visit(in, &v);
        if (goes || meets(erased, id_hash, v.change.time_ms)) v.change.position = NOWHERE;
        write_visit(fence, &v, out);
    }
    gw_buffer_add_varint(out, 0);
}

bool gw_fence_state_erase(gw_bytes state, const gw_erased *erased, gw_buffer *out)
{
    if (state.size == 0) return true;
    gw_unread in = gw_unread_of(state);
    in.failed = gw_take_varint(&in) != VERSION;
    gw_buffer_add_varint(out, VERSION);
    while (in.at != in.end && !in.failed)
        erase_mover(&in, erased, out);
    return !in.failed;
}
