/* From a group of a closed window to a message. */
#include "pipeline/window/stage.h"

#include "aggregate/grid.h"
#include "base/arena.h"
#include "base/text.h"
#include "filter/order.h"
#include "pipeline/window/shares.h"

/* The key, the window's start and end, and three for a cell. */
enum { MOST_OWN_FIELDS = 6 };

typedef struct {
    gw_window_stage *window;
    gw_unread key;
    gw_member *fields;
    size_t count;
} result;

static void add_field(result *r, const char *name, gw_value value)
{
    r->fields[r->count++] = (gw_member){gw_text_of(name), value};
}

/* After the key, which is spelt as it is, so that no two groups have the same id. */
static void add_escaped(gw_buffer *id, gw_text text)
{
    for (const char *c = text.data; c < text.data + text.size; c++)
        if (*c == '/' || *c == '%')
            gw_buffer_printf(id, "%%%02X", *c);
        else
            gw_buffer_add_char(id, *c);
}

/* Takes the next part of the group's key, which is a part of the message's id too. */
static gw_value add_key_part(result *r, const char *name)
{
    const gw_value value = gw_take_value(&r->key, r->window->result_arena);
    if (!name) return value;
    gw_buffer *id = &r->window->id;
    if (r->count) gw_buffer_add_char(id, '/');
    if (r->count && value.kind == GW_STRING)
        add_escaped(id, value.text);
    else
        gw_spell_key(id, &value);
    add_field(r, name, value);
    return value;
}

static gw_status add_cell(result *r, const gw_crs *crs, gw_error *err)
{
    const gw_value x = add_key_part(r, "cell_x"), y = add_key_part(r, "cell_y");
    gw_outline_room *room = gw_arena_alloc(r->window->result_arena, sizeof *room);
    if (!room) return gw_fail_memory(err);
    const gw_point cell = {gw_real_of(&x), gw_real_of(&y)};
    add_field(r, "geom",
              (gw_value){GW_GEOMETRY,
                         .geometry = gw_grid_outline(cell, r->window->plan.grid, crs, room)});
    return GW_OK;
}

/* The stage's own fields and the aggregates win over those of the same name. */
static void add_reduced(result *r, const gw_member *reduced, size_t count)
{
    const size_t own = r->count;
    for (size_t i = 0; i < count; i++) {
        size_t same = 0;
        while (same < own && !gw_text_equals(r->fields[same].name, reduced[i].name))
            same++;
        if (same == own) r->fields[r->count++] = reduced[i];
    }
}

gw_status gw_window_emit(gw_bucket span, const gw_window_group *group, void *ctx, gw_error *err)
{
    gw_window_stage *window = ctx;
    const gw_window_plan *plan = &window->plan;
    gw_window_columns_report(&window->columns, &window->stage);
    const gw_crs *crs = &window->closing->crs;
    const gw_member *reduced = NULL;
    size_t reduced_count = 0;
    gw_status status = group->reduced.size && !group->is_spoiled
                           ? gw_json_read_fields(&window->reader, gw_buffer_text(&group->reduced),
                                                 &reduced, &reduced_count, err)
                           : GW_OK;
    if (status == GW_ERR_INVALID) status = err->status = GW_ERR_CORRUPT;
    if (status != GW_OK) return status;
    gw_arena_reset(window->result_arena);
    gw_buffer_clear(&window->id);
    const size_t most = MOST_OWN_FIELDS + plan->aggregate_count + reduced_count;
    result r = {window, gw_unread_of(group->key),
                gw_arena_alloc(window->result_arena, most * sizeof(gw_member)), 0};
    if (!r.fields) return gw_fail_memory(err);

    const gw_value key = add_key_part(&r, plan->key ? plan->key_name.data : NULL);
    const bool is_of_one =
        plan->tracks_shares && key.kind == GW_STRING && gw_field_path_is_id(plan->key);
    if (plan->fences) add_key_part(&r, "fence");
    if (plan->grid > 0) status = add_cell(&r, crs, err);
    if (!r.count) gw_buffer_add_string(&window->id, "all");
    const int64_t end_ms = span.end_ms;
    add_field(&r, "window_start", gw_time_value(span.start_ms));
    add_field(&r, "window_end", gw_time_value(end_ms));
    bool whole = !r.key.failed && !window->id.failed;
    for (size_t i = 0; whole && i < plan->aggregate_count; i++) {
        gw_member *field = &r.fields[r.count++];
        *field = (gw_member){.name = plan->aggregates[i].name};
        if (group->is_spoiled && gw_aggregate_keeps_values(plan->aggregates[i].function)) continue;
        whole = gw_total_result(&group->totals[i], plan->aggregates[i].function,
                                window->result_arena, &field->value);
    }
    if (status != GW_OK || !whole) return gw_fail_memory(err);
    add_reduced(&r, reduced, reduced_count);
    const gw_message message = {.id = gw_buffer_text(&window->id),
                                .origin_hash =
                                    gw_hash(window->id.data, window->id.size, (uint64_t)end_ms),
                                .fields = r.fields,
                                .count = r.count,
                                /* Its last instant, so that a further window holds it. */
                                .time_ms = end_ms - 1,
                                .log_time_ms = end_ms - 1,
                                .partition = window->closing_partition,
                                .offset = -1,
                                .crs = crs,
                                .ancestor = {is_of_one ? gw_id_hash(key.text) : 0, end_ms - 1}};
    return gw_emit(&window->stage, &message, err);
}
