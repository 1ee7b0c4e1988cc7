/* The syntax tree. Text and JSON give the same one, as both build it through gw_node_call. */
#ifndef GW_FILTER_TREE_H
#define GW_FILTER_TREE_H

#include "base/text.h"
#include "filter/place.h"

#include <geowake/filter.h>
#include <geowake/value.h>

typedef enum {
    GW_NODE_LITERAL,  /* `value`; for a number `name` as written, for a geometry its CRS. */
    GW_NODE_BOX,      /* `box`, and its CRS in `name`. */
    GW_NODE_PROPERTY, /* `name` */
    GW_NODE_ID,       /* The feature id, even if an attribute is called `fid`. */
    GW_NODE_ARRAY,    /* From here on, the operands are children. */
    GW_NODE_INTERVAL, /* Start and end. The text `..` leaves one open. */
    GW_NODE_FUNCTION, /* `name`, which arithmetic has too. */
    GW_NODE_AND,
    GW_NODE_OR,
    GW_NODE_NOT,
    GW_NODE_COMPARE, /* The variant is a set of gw_order. */
    GW_NODE_BETWEEN,
    GW_NODE_IN,   /* A value and an array. */
    GW_NODE_LIKE, /* The variant is whether to ignore case. */
    GW_NODE_IS_NULL,
    GW_NODE_EXISTS,
    GW_NODE_SPATIAL, /* The variant is a gw_relation. */
    GW_NODE_RELATE,
    GW_NODE_DISTANCE, /* The variant is whether it must be beyond. */
    GW_NODE_TEMPORAL, /* The variant is a gw_time_relation. */
    GW_NODE_SETS,     /* The variant is a gw_set_relation. */
    GW_NODE_LOG_TIME  /* `KafkaLogTime = T` */
} gw_node_kind;

/* Bits, so that `<=` is GW_LESS | GW_SAME. */
typedef enum { GW_UNORDERED = 0, GW_LESS = 1, GW_SAME = 2, GW_GREATER = 4 } gw_order;

typedef enum {
    GW_T_AFTER,
    GW_T_BEFORE,
    GW_T_CONTAINS,
    GW_T_DISJOINT,
    GW_T_DURING,
    GW_T_EQUALS,
    GW_T_FINISHED_BY,
    GW_T_FINISHES,
    GW_T_INTERSECTS,
    GW_T_MEETS,
    GW_T_MET_BY,
    GW_T_OVERLAPPED_BY,
    GW_T_OVERLAPS,
    GW_T_STARTED_BY,
    GW_T_STARTS
} gw_time_relation;

typedef enum { GW_A_EQUALS, GW_A_CONTAINS, GW_A_CONTAINED_BY, GW_A_OVERLAPS } gw_set_relation;

typedef struct gw_node {
    gw_node_kind kind;
    int variant;
    uint32_t at; /* The byte of the filter that an error points at. */
    int height;
    gw_text name; /* A NUL follows it, and the text of a literal. */
    union {
        gw_value value;
        gw_box box;
    };
    size_t count;
    struct gw_node *first, *last, *next;
} gw_node;

struct gw_filter {
    gw_arena *arena; /* Holds the filter itself too. */
    gw_text source;
    gw_node *root;
    bool has_log_time;
    int64_t log_time_ms;
    const gw_error *moment_fault; /* Why its KafkaLogTime selects no moment, or NULL. */
    int64_t known_at_ms;          /* No version with a later log time matches. */
    _Atomic int64_t deadline_ms;  /* On the monotonic clock; 0 for none. */
};

typedef struct {
    gw_report report;
    gw_arena *arena;
    size_t node_count;
} gw_tree_maker;

/* Each returns NULL once it has reported a failure, or if it is given a NULL node. */

gw_node *gw_node_new(gw_tree_maker *builder, gw_node_kind kind, size_t at);

/* Copies `name`. */
gw_node *gw_node_named(gw_tree_maker *builder, gw_node_kind kind, gw_text name, size_t at);

/* Copies the text of a string. */
gw_node *gw_node_literal(gw_tree_maker *builder, gw_value value, size_t at);
gw_node *gw_node_number(gw_tree_maker *builder, gw_text digits, size_t at);

/* Returns `parent`. */
gw_node *gw_node_add(gw_tree_maker *builder, gw_node *parent, gw_node *child);

/* An array that starts with `first`, and at its place. */
gw_node *gw_node_array(gw_tree_maker *builder, gw_node *first);

/* Turns the array `arguments` into the operator or function called `name`, in any letter case. */
gw_node *gw_node_call(gw_tree_maker *builder, gw_text name, gw_node *arguments, size_t at);

/* The same, of one operand and of two. */
gw_node *gw_node_unary(gw_tree_maker *builder, const char *name, gw_node *operand, size_t at);
gw_node *gw_node_binary(gw_tree_maker *builder, const char *name, gw_node *left, gw_node *right,
                        size_t at);

gw_node *gw_too_deep(gw_tree_maker *builder, size_t at);

static inline bool gw_node_is_literal(const gw_node *node, gw_kind kind)
{
    return node->kind == GW_NODE_LITERAL && node->value.kind == kind;
}

/* False unless the node is a number as written. */
bool gw_node_real(const gw_node *node, double *real);

/* Offers the name of each operator that is written like a function. */
void gw_suggest_operators(gw_suggestion *suggestion);

/* With `backslash_quotes`, `\'` in a string is a quote, as `''` always is. */
gw_node *gw_parse_text(gw_tree_maker *builder, bool backslash_quotes);
gw_node *gw_parse_json(gw_tree_maker *builder);

#endif
