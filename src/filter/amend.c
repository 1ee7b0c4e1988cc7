#include "filter/amend.h"

#include "base/clock.h"
#include "filter/tree.h"
#include "geo/transform.h"

static gw_node *subject(gw_tree_maker *builder, const char *attribute)
{
    return attribute ? gw_node_named(builder, GW_NODE_PROPERTY, gw_text_of(attribute), 0)
                     : gw_node_new(builder, GW_NODE_ID, 0);
}

static gw_status add_test(gw_filter *filter, gw_tree_maker *builder, const gw_requirement *wanted,
                          gw_node *operand, gw_error *err)
{
    gw_node *test =
        gw_node_binary(builder, wanted->relation, subject(builder, wanted->attribute), operand, 0);
    if (wanted->takes_null)
        test = gw_node_binary(
            builder, "OR", test,
            gw_node_unary(builder, "isNull", subject(builder, wanted->attribute), 0), 0);
    gw_node *all = filter->root;
    if (all->kind != GW_NODE_AND)
        all = gw_node_add(builder, gw_node_new(builder, GW_NODE_AND, 0), all);
    if (gw_node_add(builder, all, test)) filter->root = all;
    return gw_error_copy(err, &builder->report.error);
}

gw_status gw_filter_require(gw_filter *filter, gw_requirement wanted, gw_value value, gw_error *err)
{
    gw_tree_maker builder = {.report.source = filter->source, .arena = filter->arena};
    return add_test(filter, &builder, &wanted, gw_node_literal(&builder, value, 0), err);
}

gw_status gw_filter_require_ids(gw_filter *filter, const gw_text *ids, size_t count, gw_error *err)
{
    gw_tree_maker builder = {.report.source = filter->source, .arena = filter->arena};
    gw_node *list = gw_node_new(&builder, GW_NODE_ARRAY, 0);
    for (size_t i = 0; i < count; i++)
        list = gw_node_add(&builder, list,
                           gw_node_literal(&builder, (gw_value){GW_STRING, .text = ids[i]}, 0));
    return add_test(filter, &builder, &(gw_requirement){.relation = "IN"}, list, err);
}

gw_status gw_filter_of_ids(const gw_text *ids, size_t count, const char *text, gw_filter **filter,
                           gw_error *err)
{
    gw_status status = gw_filter_parse(text ? text : "INCLUDE", filter, err);
    if (status != GW_OK) return status;
    status = gw_filter_require_ids(*filter, ids, count, err);
    if (status == GW_OK) return GW_OK;
    gw_filter_free(*filter);
    *filter = NULL;
    return status;
}

gw_status gw_filter_require_box(gw_filter *filter, gw_requirement wanted, const gw_box *box,
                                const char *crs, gw_error *err)
{
    gw_tree_maker builder = {.report.source = filter->source, .arena = filter->arena};
    gw_node *literal = gw_node_named(&builder, GW_NODE_BOX, gw_text_of(crs), 0);
    if (literal) literal->box = *box;
    return add_test(filter, &builder, &wanted, literal, err);
}

void gw_filter_require_known_at(gw_filter *filter, int64_t log_time_ms)
{
    filter->known_at_ms = log_time_ms;
}

int64_t gw_filter_known_at(const gw_filter *filter)
{
    return filter ? filter->known_at_ms : INT64_MAX;
}

static gw_status swap_axes(gw_node *node, gw_arena *arena, gw_error *err)
{
    gw_status status = GW_OK;
    if (node->kind == GW_NODE_BOX && !node->name.size)
        node->box = (gw_box){node->box.south, node->box.west, node->box.north, node->box.east};
    else if (gw_node_is_literal(node, GW_GEOMETRY) && !node->name.size)
        status = gw_geometry_swap_axes(&node->value.geometry, arena, err);
    for (gw_node *child = node->first; child && status == GW_OK; child = child->next)
        status = swap_axes(child, arena, err);
    return status;
}

gw_status gw_filter_swap_axes(gw_filter *filter, gw_error *err)
{
    return swap_axes(filter->root, filter->arena, err);
}

void gw_filter_limit_time(gw_filter *filter, int64_t limit_ms)
{
    filter->deadline_ms = limit_ms ? gw_monotonic_ms() + limit_ms : 0;
}

void gw_filter_extend_time(gw_filter *filter, int64_t more_ms)
{
    if (filter->deadline_ms) filter->deadline_ms += more_ms;
}
