#include "base/arena.h"
#include "base/json.h"
#include "filter/times.h"
#include "filter/tree.h"
#include "filter/unicode.h"

#include <geowake/schema.h>

static bool is_log_time(const gw_node *node)
{
    return node->kind == GW_NODE_PROPERTY &&
           gw_text_equals(node->name, gw_text_of(GW_LOG_TIME_ATTRIBUTE));
}

/* The T of `KafkaLogTime = T`, or NULL if the node is something else. */
static const gw_node *log_time_operand(const gw_node *node)
{
    if (!(node->kind == GW_NODE_COMPARE && node->variant == GW_SAME) &&
        !(node->kind == GW_NODE_TEMPORAL && node->variant == GW_T_EQUALS))
        return NULL;
    const gw_node *other = is_log_time(node->first)  ? node->last
                           : is_log_time(node->last) ? node->first
                                                     : NULL;
    return other && other->kind == GW_NODE_LITERAL ? other : NULL;
}

static void set_log_time(gw_filter *filter, gw_report *report, const gw_node *literal)
{
    int64_t time_ms = 0;
    gw_error cause;
    if (gw_time_of_literal(&literal->value, &time_ms, &cause) != GW_OK)
        gw_report_cause(report, literal->at, &cause);
    else if (filter->has_log_time && filter->log_time_ms != time_ms)
        gw_report_at(report, literal->at,
                     "a filter cannot have two different times for " GW_LOG_TIME_ATTRIBUTE);
    filter->has_log_time = true;
    filter->log_time_ms = time_ms;
}

/* Finds each `KafkaLogTime = T`. True if everything that `node` matches must have that time. */
static bool find_log_time(gw_filter *filter, gw_report *report, gw_node *node)
{
    const gw_node *literal = log_time_operand(node);
    if (literal) {
        set_log_time(filter, report, literal);
        node->kind = GW_NODE_LOG_TIME;
        node->variant = GW_SAME;
        return true;
    }
    if (is_log_time(node))
        gw_report_at(report, node->at,
                     "%s selects the time to replay, so it can only equal a time: %s = "
                     "'2020-06-30T00:10:00Z'",
                     GW_LOG_TIME_ATTRIBUTE, GW_LOG_TIME_ATTRIBUTE);
    const gw_node *with = NULL, *without = NULL;
    for (gw_node *child = node->first; child; child = child->next)
        *(find_log_time(filter, report, child) ? &with : &without) = child;
    if (!with || node->kind == GW_NODE_AND) return with != NULL;
    if (node->kind != GW_NODE_OR)
        gw_report_at(report, node->at, GW_LOG_TIME_ATTRIBUTE " cannot be under %s",
                     node->kind == GW_NODE_NOT ? "NOT" : "any operator but AND and OR");
    else if (without)
        gw_report_at(report, without->at,
                     "this branch of the OR lacks the " GW_LOG_TIME_ATTRIBUTE " that another has");
    return true;
}

/* A history may compare KafkaLogTime in any way, so what selects no moment fails only later. */
static void note_log_time(gw_filter *filter, gw_report *report)
{
    gw_report moment = {.source = report->source};
    find_log_time(filter, &moment, filter->root);
    if (!gw_report_failed(&moment)) return;
    filter->has_log_time = false;
    filter->moment_fault = gw_arena_copy(filter->arena, &moment.error, sizeof moment.error);
    if (!filter->moment_fault) gw_report_memory(report);
}

static gw_node *parse(gw_tree_maker *builder)
{
    const gw_text source = builder->report.source;
    if (!gw_utf8_valid(source)) {
        gw_text rest = source;
        while (gw_utf8_take(&rest) >= 0)
            continue;
        return gw_report_at(&builder->report, source.size - rest.size - 1, "this is not UTF-8");
    }
    if (source.data[strspn(source.data, " \t\r\n")] == '{') return gw_parse_json(builder);

    gw_node *root = gw_parse_text(builder, false);
    if (root || !strstr(source.data, "\\'")) return root;
    /* CQL2 also allows `\'` for a quote. It comes second, so that a value that ends in a backslash
     * and was quoted by doubling can never run on into the filter around it. */
    gw_tree_maker again = {.report.source = source, .arena = builder->arena};
    root = gw_parse_text(&again, true);
    if (root) *builder = again;
    return root;
}

gw_status gw_filter_parse(const char *text, gw_filter **filter, gw_error *err)
{
    if (!text || !filter)
        return gw_fail(err, GW_ERR_INVALID, "filter: %s is NULL", text ? "filter" : "text");
    *filter = NULL;
    text = gw_without_bom((gw_text){text, strnlen(text, 3)}).data;
    const size_t size = strnlen(text, GW_MAX_FILTER_SIZE + 1);
    if (size > GW_MAX_FILTER_SIZE)
        return gw_fail(err, GW_ERR_INVALID, "a filter may be at most %d MiB long",
                       GW_MAX_FILTER_SIZE >> 20);

    gw_arena *arena = gw_arena_new();
    gw_filter *made = arena ? gw_arena_alloc(arena, sizeof *made) : NULL;
    const gw_text source = {made ? gw_arena_copy(arena, text, size) : NULL, size};
    if (!source.data) {
        gw_arena_free(arena);
        return gw_fail_memory(err);
    }
    gw_tree_maker builder = {.report.source = source, .arena = arena};
    *made = (gw_filter){
        .arena = arena, .source = source, .root = parse(&builder), .known_at_ms = INT64_MAX};
    if (made->root) note_log_time(made, &builder.report);
    if (gw_report_failed(&builder.report))
        gw_arena_free(arena);
    else
        *filter = made;
    return gw_error_copy(err, &builder.report.error);
}

void gw_filter_free(gw_filter *filter)
{
    if (filter) gw_arena_free(filter->arena);
}

const int64_t *gw_filter_log_time(const gw_filter *filter)
{
    return filter && filter->has_log_time ? &filter->log_time_ms : NULL;
}
