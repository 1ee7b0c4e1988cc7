#include "filter/tree.h"

#include "base/arena.h"

gw_node *gw_node_new(gw_tree_maker *builder, gw_node_kind kind, size_t at)
{
    if (++builder->node_count > GW_MAX_FILTER_TERMS)
        return gw_report_at(&builder->report, at, "a filter may have at most %d terms",
                            GW_MAX_FILTER_TERMS);
    gw_node *node = gw_report_alloc(&builder->report, builder->arena, 1, sizeof *node);
    if (node) *node = (gw_node){.kind = kind, .at = (uint32_t)at, .name = {"", 0}};
    return node;
}

static gw_node *with_text(gw_tree_maker *builder, gw_node *node, gw_text *field, gw_text text)
{
    *field = (gw_text){gw_arena_copy(builder->arena, text.data, text.size), text.size};
    return field->data ? node : gw_report_memory(&builder->report);
}

gw_node *gw_node_named(gw_tree_maker *builder, gw_node_kind kind, gw_text name, size_t at)
{
    gw_node *node = gw_node_new(builder, kind, at);
    return node ? with_text(builder, node, &node->name, name) : NULL;
}

gw_node *gw_node_literal(gw_tree_maker *builder, gw_value value, size_t at)
{
    gw_node *node = gw_node_new(builder, GW_NODE_LITERAL, at);
    if (!node) return NULL;
    node->value = value;
    return value.kind == GW_STRING ? with_text(builder, node, &node->value.text, value.text) : node;
}

gw_node *gw_node_number(gw_tree_maker *builder, gw_text digits, size_t at)
{
    gw_node *node = gw_node_named(builder, GW_NODE_LITERAL, digits, at);
    if (!node) return NULL;
    if (gw_integer_parse(digits, &node->value.integer))
        node->value.kind = GW_LONG;
    else if (gw_real_parse(digits, &node->value.real))
        node->value.kind = GW_DOUBLE;
    else
        return gw_report_at(&builder->report, at, "%.*s is not a finite number", GW_QUOTED(digits));
    return node;
}

bool gw_node_real(const gw_node *node, double *real)
{
    const bool whole = gw_node_is_literal(node, GW_LONG);
    if (!whole && !gw_node_is_literal(node, GW_DOUBLE)) return false;
    *real = whole ? (double)node->value.integer : node->value.real;
    return true;
}

gw_node *gw_too_deep(gw_tree_maker *builder, size_t at)
{
    return gw_report_at(&builder->report, at, "a filter may be nested at most %d deep",
                        GW_MAX_FILTER_DEPTH);
}

gw_node *gw_node_add(gw_tree_maker *builder, gw_node *parent, gw_node *child)
{
    if (!parent || !child) return NULL;
    *(parent->last ? &parent->last->next : &parent->first) = child;
    parent->last = child;
    child->next = NULL;
    parent->count++;
    if (parent->height <= child->height) parent->height = child->height + 1;
    return parent->height > GW_MAX_FILTER_DEPTH ? gw_too_deep(builder, child->at) : parent;
}

gw_node *gw_node_array(gw_tree_maker *builder, gw_node *first)
{
    return first ? gw_node_add(builder, gw_node_new(builder, GW_NODE_ARRAY, first->at), first)
                 : NULL;
}

gw_node *gw_node_unary(gw_tree_maker *builder, const char *name, gw_node *operand, size_t at)
{
    return gw_node_call(builder, gw_text_of(name), gw_node_array(builder, operand), at);
}

gw_node *gw_node_binary(gw_tree_maker *builder, const char *name, gw_node *left, gw_node *right,
                        size_t at)
{
    gw_node *pair = gw_node_add(builder, gw_node_array(builder, left), right);
    return gw_node_call(builder, gw_text_of(name), pair, at);
}
