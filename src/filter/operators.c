/* What each operator's name means, and the calls that are really literals. */
#include "base/time.h"
#include "filter/tree.h"
#include "geo/shape.h"

typedef struct {
    const char *name;
    gw_node_kind kind;
    int variant;
    size_t least, most;
} operator_entry;

static const operator_entry operators[] = {
    {"OR", GW_NODE_OR, 0, 1, SIZE_MAX},
    {"AND", GW_NODE_AND, 0, 1, SIZE_MAX},
    {"NOT", GW_NODE_NOT, 0, 1, 1},
    {"=", GW_NODE_COMPARE, GW_SAME, 2, 2},
    {"<>", GW_NODE_COMPARE, GW_LESS | GW_GREATER, 2, 2},
    {"!=", GW_NODE_COMPARE, GW_LESS | GW_GREATER, 2, 2},
    {"<", GW_NODE_COMPARE, GW_LESS, 2, 2},
    {"<=", GW_NODE_COMPARE, GW_LESS | GW_SAME, 2, 2},
    {">", GW_NODE_COMPARE, GW_GREATER, 2, 2},
    {">=", GW_NODE_COMPARE, GW_GREATER | GW_SAME, 2, 2},
    {"BETWEEN", GW_NODE_BETWEEN, 0, 3, 3},
    {"IN", GW_NODE_IN, 0, 2, 2},
    {"LIKE", GW_NODE_LIKE, false, 2, 2},
    {"ILIKE", GW_NODE_LIKE, true, 2, 2},
    {"isNull", GW_NODE_IS_NULL, 0, 1, 1},
    {"EXISTS", GW_NODE_EXISTS, 0, 1, 1},
    {"INTERVAL", GW_NODE_INTERVAL, 0, 2, 2},
    {"S_INTERSECTS", GW_NODE_SPATIAL, GW_INTERSECTS, 2, 2},
    {"S_DISJOINT", GW_NODE_SPATIAL, GW_DISJOINT, 2, 2},
    {"S_EQUALS", GW_NODE_SPATIAL, GW_EQUALS, 2, 2},
    {"S_TOUCHES", GW_NODE_SPATIAL, GW_TOUCHES, 2, 2},
    {"S_CROSSES", GW_NODE_SPATIAL, GW_CROSSES, 2, 2},
    {"S_OVERLAPS", GW_NODE_SPATIAL, GW_OVERLAPS, 2, 2},
    {"S_WITHIN", GW_NODE_SPATIAL, GW_WITHIN, 2, 2},
    {"S_CONTAINS", GW_NODE_SPATIAL, GW_CONTAINS, 2, 2},
    {"RELATE", GW_NODE_RELATE, 0, 3, 3},
    {"DWITHIN", GW_NODE_DISTANCE, false, 3, 4},
    {"BEYOND", GW_NODE_DISTANCE, true, 3, 4},
    {"T_AFTER", GW_NODE_TEMPORAL, GW_T_AFTER, 2, 2},
    {"T_BEFORE", GW_NODE_TEMPORAL, GW_T_BEFORE, 2, 2},
    {"T_CONTAINS", GW_NODE_TEMPORAL, GW_T_CONTAINS, 2, 2},
    {"T_DISJOINT", GW_NODE_TEMPORAL, GW_T_DISJOINT, 2, 2},
    {"T_DURING", GW_NODE_TEMPORAL, GW_T_DURING, 2, 2},
    {"T_EQUALS", GW_NODE_TEMPORAL, GW_T_EQUALS, 2, 2},
    {"T_FINISHEDBY", GW_NODE_TEMPORAL, GW_T_FINISHED_BY, 2, 2},
    {"T_FINISHES", GW_NODE_TEMPORAL, GW_T_FINISHES, 2, 2},
    {"T_INTERSECTS", GW_NODE_TEMPORAL, GW_T_INTERSECTS, 2, 2},
    {"T_MEETS", GW_NODE_TEMPORAL, GW_T_MEETS, 2, 2},
    {"T_METBY", GW_NODE_TEMPORAL, GW_T_MET_BY, 2, 2},
    {"T_OVERLAPPEDBY", GW_NODE_TEMPORAL, GW_T_OVERLAPPED_BY, 2, 2},
    {"T_OVERLAPS", GW_NODE_TEMPORAL, GW_T_OVERLAPS, 2, 2},
    {"T_STARTEDBY", GW_NODE_TEMPORAL, GW_T_STARTED_BY, 2, 2},
    {"T_STARTS", GW_NODE_TEMPORAL, GW_T_STARTS, 2, 2},
    {"A_EQUALS", GW_NODE_SETS, GW_A_EQUALS, 2, 2},
    {"A_CONTAINS", GW_NODE_SETS, GW_A_CONTAINS, 2, 2},
    {"A_CONTAINEDBY", GW_NODE_SETS, GW_A_CONTAINED_BY, 2, 2},
    {"A_OVERLAPS", GW_NODE_SETS, GW_A_OVERLAPS, 2, 2},
};

/* ECQL writes the spatial operators without their `S_`. */
static const char *short_name(const operator_entry *entry)
{
    return entry->name + (entry->kind == GW_NODE_SPATIAL ? 2 : 0);
}

static const operator_entry *find_operator(gw_text name)
{
    for (size_t i = 0; i < GW_COUNT_OF(operators); i++)
        if (gw_text_is(name, operators[i].name) || gw_text_is(name, short_name(&operators[i])))
            return &operators[i];
    return NULL;
}

/* `(a OR b) OR c` becomes one node, so that a long chain is not a deep one. */
static gw_node *flatten(gw_tree_maker *builder, gw_node *node)
{
    gw_node *child = node->first;
    *node = (gw_node){.kind = node->kind, .at = node->at, .name = node->name};
    while (child && node) {
        gw_node *next = child->next;
        if (child->kind == node->kind) {
            *(node->last ? &node->last->next : &node->first) = child->first;
            node->last = child->last;
            node->count += child->count;
            if (node->height < child->height) node->height = child->height;
        } else {
            node = gw_node_add(builder, node, child);
        }
        child = next;
    }
    return node;
}

static gw_node *make_time(gw_tree_maker *builder, gw_node *call)
{
    const gw_kind kind = gw_text_is(call->name, "DATE") ? GW_DATE : GW_TIMESTAMP;
    const gw_node *text = call->first;
    gw_value time = {.kind = kind};
    if (call->count == 1 && gw_node_is_literal(text, GW_STRING) &&
        gw_time_parse_iso(text->value.text, &time.time_ms) &&
        (kind != GW_DATE || text->value.text.size == strlen("2020-06-30")))
        return gw_node_literal(builder, time, call->at);
    return gw_report_at(&builder->report, text ? text->at : call->at, "expected a real %s",
                        kind == GW_DATE ? "date such as '2020-06-30'"
                                        : "time such as '2020-06-30T00:10:00Z'");
}

/* Four numbers, or six with heights, and then perhaps a CRS. */
static gw_node *box_literal(gw_tree_maker *builder, const gw_node *edge, size_t at,
                            const char *usage)
{
    double edges[6];
    size_t count = 0;
    for (; edge && count < 6 && gw_node_real(edge, &edges[count]); edge = edge->next)
        count++;
    gw_text crs = {"", 0};
    if (edge && count >= 4 && gw_node_is_literal(edge, GW_STRING)) {
        crs = edge->value.text;
        edge = edge->next;
    }
    if (edge || (count != 4 && count != 6))
        return gw_report_at(&builder->report, edge ? edge->at : at, "expected numbers, as in %s",
                            usage);
    gw_node *box = gw_node_named(builder, GW_NODE_BOX, crs, at);
    if (box) box->box = (gw_box){edges[0], edges[1], edges[count / 2], edges[count / 2 + 1]};
    return box;
}

/* CQL2's BBOX is a box. ECQL's takes a geometry first, and is a test. */
static gw_node *make_bbox(gw_tree_maker *builder, gw_node *call)
{
    gw_node *subject = call->first;
    double number = 0;
    if (!subject || gw_node_real(subject, &number))
        return box_literal(builder, subject, call->at, "BBOX(west, south, east, north)");
    gw_node *box =
        call->count == 2 && subject->next->kind == GW_NODE_BOX
            ? subject->next
            : box_literal(builder, subject->next, call->at, "BBOX(geom, west, south, east, north)");
    return gw_node_binary(builder, "S_INTERSECTS", subject, box, call->at);
}

static gw_node *make_envelope(gw_tree_maker *builder, gw_node *call)
{
    gw_node *node = box_literal(builder, call->count == 4 ? call->first : NULL, call->at,
                                "ENVELOPE(west, east, north, south)");
    if (!node) return NULL;
    const gw_box read = node->box;
    /* GeoTools takes the last two in either order. */
    const bool north_first = read.east > read.north;
    node->box = (gw_box){.west = read.west,
                         .east = read.south,
                         .north = north_first ? read.east : read.north,
                         .south = north_first ? read.north : read.east};
    return node;
}

static const struct {
    const char *name;
    gw_node *(*make)(gw_tree_maker *builder, gw_node *call);
} constructors[] = {
    {"BBOX", make_bbox},
    {"ENVELOPE", make_envelope},
    {"DATE", make_time},
    {"TIMESTAMP", make_time},
};

gw_node *gw_node_call(gw_tree_maker *builder, gw_text name, gw_node *arguments, size_t at)
{
    if (!arguments) return NULL;
    gw_node *node = arguments;
    node->at = (uint32_t)at;
    const operator_entry *entry = find_operator(name);
    if (!entry) {
        node->kind = GW_NODE_FUNCTION;
        node->name = name;
        for (size_t i = 0; i < GW_COUNT_OF(constructors); i++)
            if (gw_text_is(name, constructors[i].name)) return constructors[i].make(builder, node);
        const gw_node *named = gw_node_named(builder, GW_NODE_FUNCTION, name, at);
        if (named) node->name = named->name;
        return named ? node : NULL;
    }
    if (node->count < entry->least || node->count > entry->most)
        return gw_report_at(&builder->report, at, "%.*s takes %zu%s argument%s, not %zu",
                            GW_QUOTED(name), entry->least,
                            entry->most == SIZE_MAX      ? " or more"
                            : entry->most > entry->least ? " or 4"
                                                         : "",
                            entry->most == 1 ? "" : "s", node->count);
    node->kind = entry->kind;
    node->variant = entry->variant;
    return node->kind == GW_NODE_AND || node->kind == GW_NODE_OR ? flatten(builder, node) : node;
}

void gw_suggest_operators(gw_suggestion *suggestion)
{
    for (size_t i = 0; i < GW_COUNT_OF(operators); i++) {
        if (operators[i].kind == GW_NODE_COMPARE) continue;
        gw_suggestion_offer(suggestion, operators[i].name);
        gw_suggestion_offer(suggestion, short_name(&operators[i]));
    }
    for (size_t i = 0; i < GW_COUNT_OF(constructors); i++)
        gw_suggestion_offer(suggestion, constructors[i].name);
}
