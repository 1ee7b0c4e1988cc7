/* The engine's movers and visits as bytes: a version, then each mover with its visits, in varints.
 * Fences are named, not kept. */
#include "base/varint.h"
#include "feature/packed.h"
#include "feature/value_bytes.h"
#include "fence/proximity.h"

#include <math.h>

/* Version 1 lacks the round of proximity after the version, and has no flags past IS_OF_BACKLOG. */
enum { VERSION = 2 };
enum {
    IS_NEW = 1,
    HAS_EXPIRED = 2,
    IS_PLACED = 4,
    IS_ERASED = 8,
    IS_RENAMED = 16,
    IS_OF_BACKLOG = 32,
    HAS_CADENCE = 64,
    IS_SILENT = 128,
    HAS_LEGS = 256
};

/* What is saved with a mover, and kept apart from it. */
typedef struct {
    gw_cadence cadence;
    gw_bytes legs; /* Of proximity. */
} aside;

static void add_numbers(gw_buffer *out, const uint64_t *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        gw_buffer_add_varint(out, numbers[i]);
}

static void write_visit(const char *fence, const visit *v, gw_buffer *out)
{
    gw_put_sized(out, fence, strlen(fence) + 1);
    uint64_t numbers[] = {0,
                          0,
                          v->phase,
                          v->direction,
                          (uint64_t)v->has_dwelt | (uint64_t)v->is_started << 1,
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
    const uint64_t flags = take_up_to(in, 3);
    v->has_dwelt = flags & 1;
    v->is_started = flags & 2;
    v->change.reason = (gw_fence_reason)take_up_to(in, GW_FENCE_REMOVED);
    v->change.time_ms = gw_take_time(in);
    v->change.own_ms = gw_take_time(in);
    v->change.cause = gw_take_varint(in);
    v->entered_ms = gw_take_time(in);
    v->entered_own_ms = gw_take_time(in);
    v->entered_cause = gw_take_varint(in);
}

/* Its visits are to follow, and then a zero. */
static void write_mover(const mover *m, gw_text id, gw_bytes packed, const aside *more,
                        gw_buffer *out)
{
    gw_put_sized(out, id.data, id.size);
    gw_put_sized(out, packed.data, packed.size);
    const uint64_t numbers[] = {
        (m->is_new ? IS_NEW : 0U) | (m->has_expired ? HAS_EXPIRED : 0U) |
            (isnan(m->at.x) ? 0U : IS_PLACED) | (m->is_erased ? IS_ERASED : 0U) |
            (m->renamed_from ? IS_RENAMED : 0U) | (m->log_time_ms ? IS_OF_BACKLOG : 0U) |
            (more->cadence.count ? HAS_CADENCE : 0U) | (m->is_silent ? IS_SILENT : 0U) |
            (more->legs.size ? HAS_LEGS : 0U),
        m->partition,
        (uint64_t)m->placed_ms,
        (uint64_t)m->time_ms,
        (uint64_t)m->lag_ms,
        m->cause};
    add_numbers(out, numbers, GW_COUNT_OF(numbers));
    if (m->renamed_from || m->log_time_ms) gw_buffer_add_varint(out, m->renamed_from);
    if (m->log_time_ms)
        add_numbers(out, (uint64_t[]){(uint64_t)m->offset, (uint64_t)m->log_time_ms}, 2);
    if (more->cadence.count) gw_cadence_save(&more->cadence, out);
    if (more->legs.size) gw_put_sized(out, more->legs.data, more->legs.size);
}

/* What follows its id and attributes. `at` then only tells whether it has a place. */
static aside take_mover(gw_unread *in, mover *m)
{
    const uint64_t flags = gw_take_varint(in);
    m->is_new = flags & IS_NEW;
    m->has_expired = flags & HAS_EXPIRED;
    m->is_erased = flags & IS_ERASED;
    m->is_silent = flags & IS_SILENT;
    m->at = flags & IS_PLACED ? (gw_point){0} : NOWHERE;
    m->partition = (uint16_t)take_up_to(in, GW_MAX_PARTITIONS);
    m->placed_ms = gw_take_time(in);
    m->time_ms = gw_take_time(in);
    m->lag_ms = gw_take_time(in);
    m->cause = gw_take_varint(in);
    m->renamed_from = flags & (IS_RENAMED | IS_OF_BACKLOG) ? gw_take_varint(in) : 0;
    m->offset = flags & IS_OF_BACKLOG ? (int64_t)gw_take_varint(in) : 0;
    m->log_time_ms = flags & IS_OF_BACKLOG ? gw_take_time(in) : 0;
    aside more = {0};
    if (flags & HAS_CADENCE) gw_cadence_restore(&more.cadence, in);
    if (flags & HAS_LEGS) more.legs = gw_take_sized(in);
    return more;
}

static proximity_round take_head(gw_unread *in)
{
    const uint64_t version = take_up_to(in, VERSION);
    in->failed |= version == 0;
    proximity_round round = {.fixes = version > 1 ? take_up_to(in, INT64_MAX) : 0};
    if (round.fixes) round.start_ms = gw_take_time(in);
    return round;
}

static void save_mover(const gw_fence_engine *engine, const mover *m, gw_buffer *legs,
                       gw_buffer *out)
{
    gw_buffer_clear(legs);
    if (engine->near) gw_neighbour_save(engine->near, m, legs);
    out->failed |= legs->failed;
    write_mover(m, (gw_text){m->id, m->id_size},
                (gw_bytes){feature_of_mover(engine, m).packed, m->packed_size},
                &(aside){gw_mover_cadence(engine, m), gw_buffer_bytes(legs)}, out);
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
    in->failed |= m && engine->near;
    if (m) gw_mover_forget(engine, m);
    m = gw_mover_store(engine, NULL, id, packed);
    engine->out_of_memory |= !m;
    if (!m) return;
    const aside more = take_mover(in, m);
    if (more.cadence.count) gw_mover_keep_cadence(engine, m, &more.cadence);
    m->is_placed = summary.has_bounds && !m->has_expired;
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
    if (engine->near && more.legs.size && !gw_neighbour_restore(engine, m, more.legs))
        in->failed = true;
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
    const gw_proximity *near = engine->near;
    if (near && near->step_count)
        return gw_fail(err, GW_ERR_IO, "meetings cannot be saved before their events are given");
    add_numbers(state, (uint64_t[]){VERSION, near ? near->round.fixes : 0}, 2);
    if (near && near->round.fixes) gw_put_time(state, near->round.start_ms);
    GW_SCOPED(gw_buffer_free) gw_buffer legs = {0};
    for (size_t i = 0; i < engine->mover_count; i++)
        if (is_in(engine->movers[i], partition))
            save_mover(engine, engine->movers[i], &legs, state);
    return gw_buffer_status(state, err);
}

gw_status gw_fence_engine_restore(gw_fence_engine *engine, int partition, gw_bytes state,
                                  gw_error *err)
{
    for (size_t i = 0; i < engine->mover_count; i++)
        if (is_in(engine->movers[i], partition)) gw_mover_forget(engine, engine->movers[i]);
    const gw_status status = engine->near ? gw_proximity_open(engine, err) : GW_OK;
    if (status != GW_OK) return status;
    gw_unread in = gw_unread_of(state);
    const proximity_round round = state.size > 0 ? take_head(&in) : (proximity_round){0};
    if (engine->near) engine->near->round = round;
    while (in.at != in.end && !in.failed && !engine->out_of_memory)
        restore_mover(engine, &in);
    if (engine->near && !in.failed) in.failed = !gw_neighbours_link(engine);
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
    aside more = take_mover(in, &m);
    const uint64_t id_hash = m.renamed_from ? m.renamed_from : gw_id_hash(id);
    const bool goes = meets(erased, id_hash, m.placed_ms) || meets(erased, id_hash, m.time_ms);
    m.is_erased |= goes;
    if (goes) m.at = NOWHERE;
    GW_SCOPED(gw_buffer_free) gw_buffer legs = {0};
    if (more.legs.size && !gw_neighbour_erase(more.legs, erased, id_hash, goes, &legs))
        in->failed = true;
    out->failed |= legs.failed;
    more.legs = gw_buffer_bytes(&legs);
    if (goes) more.cadence = (gw_cadence){0};
    write_mover(&m, id, goes ? (gw_bytes){0} : packed, &more, out);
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
    take_head(&in);
    gw_buffer_add(out, state.data, (size_t)(in.at - state.data));
    while (in.at != in.end && !in.failed)
        erase_mover(&in, erased, out);
    return !in.failed;
}
