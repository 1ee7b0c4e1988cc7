/* Where a filter's matches must be. Each step leaves its ids and boxes on the end of two stacks, so
 * an OR only has to leave those of its branches there. */
#include "base/arena.h"
#include "base/buffer.h"
#include "filter/step.h"
#include "geo/geometry.h"

#include <math.h>

/* More pairs of boxes than this are not worth intersecting. */
enum { MOST_PAIRS = 256 };

typedef struct {
    gw_buffer ids, boxes;
    /* A line can meet two boxes and miss their intersection, but a point cannot. */
    bool only_points;
} stacks;

/* The sizes of the stacks, in bytes. */
typedef struct {
    size_t ids, boxes;
} mark;

static mark top(const stacks *s)
{
    return (mark){s->ids.size, s->boxes.size};
}

static void remove_bytes(gw_buffer *stack, size_t from, size_t to)
{
    if (from < to) memmove(stack->data + from, stack->data + to, stack->size - to);
    stack->size -= to - from;
}

static void drop(stacks *s, mark from, mark to)
{
    remove_bytes(&s->ids, from.ids, to.ids);
    remove_bytes(&s->boxes, from.boxes, to.boxes);
}

static gw_box box_at(const stacks *s, size_t offset)
{
    gw_box box;
    memcpy(&box, s->boxes.data + offset, sizeof box);
    return box;
}

static double area(const stacks *s, mark from, mark to)
{
    double sum = 0;
    for (size_t at = from.boxes; at < to.boxes; at += sizeof(gw_box)) {
        const gw_box box = box_at(s, at);
        sum += (box.east - box.west) * (box.north - box.south);
    }
    return sum;
}

static void push_intersections(stacks *s, mark first, mark second, mark end)
{
    for (size_t i = first.boxes; i < second.boxes; i += sizeof(gw_box)) {
        for (size_t j = second.boxes; j < end.boxes; j += sizeof(gw_box)) {
            const gw_box a = box_at(s, i), b = box_at(s, j);
            const gw_box both = {fmax(a.west, b.west), fmax(a.south, b.south), fmin(a.east, b.east),
                                 fmin(a.north, b.north)};
            if (gw_box_meets(&a, &b)) gw_buffer_add(&s->boxes, &both, sizeof both);
        }
    }
}

/* Makes one reach of the top two, both of which a match must be in. */
static void narrow(stacks *s, mark first, mark second)
{
    const mark end = top(s);
    const size_t first_ids = second.ids - first.ids, second_ids = end.ids - second.ids;
    const size_t first_boxes = (second.boxes - first.boxes) / sizeof(gw_box);
    const size_t second_boxes = (end.boxes - second.boxes) / sizeof(gw_box);
    if (s->only_points && !first_ids && !second_ids && first_boxes * second_boxes <= MOST_PAIRS) {
        push_intersections(s, first, second, end);
        drop(s, first, end);
        return;
    }
    /* Ids alone are best, as any box may hold everything. */
    const bool keep_first = first_boxes && second_boxes
                                ? area(s, first, second) <= area(s, second, end)
                            : first_boxes || second_boxes ? !first_boxes
                                                          : first_ids <= second_ids;
    if (keep_first)
        drop(s, second, end);
    else
        drop(s, first, second);
}

/* Pushes where `step` can be `wanted`. False, with nothing pushed, if that is anywhere. */
static bool push(stacks *s, const gw_step *step, bool wanted);

static bool push_any(stacks *s, const gw_step *step, bool wanted)
{
    const mark start = top(s);
    for (size_t i = 0; i < step->count; i++) {
        if (push(s, step->operands[i], wanted)) continue;
        drop(s, start, top(s));
        return false;
    }
    return true;
}

static bool push_all(stacks *s, const gw_step *step, bool wanted)
{
    const mark start = top(s);
    bool bounded = false;
    for (size_t i = 0; i < step->count; i++) {
        const mark before = top(s);
        if (!push(s, step->operands[i], wanted)) continue;
        if (bounded) narrow(s, start, before);
        bounded = true;
    }
    return bounded;
}

static bool push(stacks *s, const gw_step *step, bool wanted)
{
    if (gw_step_is_constant(step))
        return step->result.kind == GW_NULL || step->result.boolean != wanted;
    if (step->run == gw_run_not) return push(s, step->operands[0], !wanted);
    if (step->run == gw_run_and) return (wanted ? push_all : push_any)(s, step, wanted);
    if (step->run == gw_run_or) return (wanted ? push_any : push_all)(s, step, wanted);
    if (!wanted || !step->reach) return false;
    gw_buffer_add(&s->ids, step->reach->ids, step->reach->id_count * sizeof(gw_text));
    gw_buffer_add(&s->boxes, step->reach->boxes, step->reach->box_count * sizeof(gw_box));
    return true;
}

gw_probe gw_reach_of(gw_compiler *compiler, const gw_step *root)
{
    const gw_schema *schema = compiler->schema;
    stacks s = {.only_points =
                    schema->geometry_index >= 0 &&
                    schema->attributes[schema->geometry_index].geometry_type == GW_POINT};
    gw_probe reach = {.all = !push(&s, root, true)};
    reach.ids = gw_arena_copy(compiler->arena, s.ids.data, s.ids.size);
    reach.id_count = s.ids.size / sizeof(gw_text);
    reach.boxes = gw_arena_copy(compiler->arena, s.boxes.data, s.boxes.size);
    reach.box_count = s.boxes.size / sizeof(gw_box);
    if (s.ids.failed || s.boxes.failed || !reach.ids || !reach.boxes)
        gw_report_memory(&compiler->report);
    gw_buffer_free(&s.ids);
    gw_buffer_free(&s.boxes);
    return reach;
}
