/* Grouping by hash. Each group ends as a stored feature, which is then sorted like any other. */
#include "base/arena.h"
#include "base/hash.h"
#include "feature/packed.h"
#include "feature/schema.h"
#include "view/group_measure.h"
#include "view/plan.h"
#include "view/query.h"
#include "view/sort.h"

#include <stdlib.h>

struct gw_groups {
    gw_schema *schema;
    gw_arena *arena; /* Holds the rows' features. */
    gw_sorter sorter;
};

typedef struct {
    uint64_t hash;
    gw_value *key; /* Borrows from the group's first feature. */
    gw_tally tallies[];
} group;

typedef struct {
    int by[GW_MAX_KEYS];
    gw_measure measures[GW_MAX_KEYS];
    size_t by_count, measure_count;
    gw_arena *arena; /* Holds the groups. */
    group **slots;   /* Open addressing, at most half full. */
    size_t slot_count, group_count;
    uint64_t seed;
} table;

static gw_status parse_grouping(table *t, const gw_grouping *grouping, const gw_schema *schema,
                                gw_error *err)
{
    gw_text items[GW_MAX_KEYS];
    gw_status status = gw_list_split(grouping->by, items, &t->by_count, err);
    for (size_t i = 0; i < t->by_count && status == GW_OK; i++)
        status = gw_key_find(schema, items[i], true, &t->by[i], err);
    if (status != GW_OK) {
        gw_error_prefix(err, "group by");
        return status;
    }
    status = gw_list_split(grouping->measures, items, &t->measure_count, err);
    if (!t->measure_count) items[t->measure_count++] = gw_text_of("count");
    for (size_t i = 0; i < t->measure_count && status == GW_OK; i++)
        status = gw_measure_parse(items[i], schema, &t->measures[i], err);
    if (status != GW_OK) gw_error_prefix(err, "measures");
    return status;
}

static bool is_grouped_by(const table *t, const gw_schema *source, const char *name)
{
    for (size_t i = 0; i < t->by_count; i++)
        if (strcmp(name, source->attributes[t->by[i]].name) == 0) return true;
    return false;
}

static gw_status make_schema(const table *t, const gw_schema *source, gw_schema **schema,
                             gw_error *err)
{
    gw_buffer spec = {0};
    for (size_t i = 0; i < t->by_count; i++) {
        const gw_attribute *a = &source->attributes[t->by[i]];
        gw_buffer_printf(&spec, "%s:%s,", a->name, a->type_name);
    }
    for (size_t i = 0; i < t->measure_count; i++) {
        const size_t start = spec.size;
        gw_measure_add_name(&t->measures[i], &spec);
        while (gw_buffer_string(&spec) &&
               is_grouped_by(t, source, gw_buffer_text(&spec).data + start))
            gw_buffer_add_char(&spec, '_');
        gw_buffer_printf(&spec, ":%s%s", gw_measure_type_name(&t->measures[i]),
                         i + 1 < t->measure_count ? "," : "");
    }
    const gw_type_options options = {.name = source->name, .spec = gw_buffer_string(&spec)};
    const gw_status status =
        options.spec ? gw_schema_of_results(&options, schema, err) : gw_fail_memory(err);
    if (status != GW_OK) gw_error_prefix(err, "the groups' columns");
    gw_buffer_free(&spec);
    return status;
}

/* Equal for values that gw_value_order finds equal. */
static uint64_t hash_value(const gw_value *value, uint64_t seed)
{
    switch (value->kind) {
    case GW_NULL: return seed + 1;
    case GW_BOOLEAN: return gw_hash(&value->boolean, sizeof value->boolean, seed);
    case GW_STRING: return gw_hash(value->text.data, value->text.size, seed);
    case GW_BYTES: return gw_hash(value->bytes.data, value->bytes.size, seed);
    case GW_UUID: return gw_hash(value->uuid, sizeof value->uuid, seed);
    case GW_FLOAT:
    case GW_DOUBLE:
        if (value->real == 0 || isnan(value->real)) return seed + 2;
        return gw_hash(&value->real, sizeof value->real, seed);
    default: return gw_hash(&value->integer, sizeof value->integer, seed);
    }
}

static bool has_key(const table *t, const group *g, const gw_value *key)
{
    for (size_t i = 0; i < t->by_count; i++)
        if (gw_value_order(&g->key[i], &key[i]) != 0) return false;
    return true;
}

static group **find_slot(const table *t, uint64_t hash, const gw_value *key)
{
    for (size_t i = hash;; i++) {
        group **slot = &t->slots[i & (t->slot_count - 1)];
        if (!*slot || ((*slot)->hash == hash && has_key(t, *slot, key))) return slot;
    }
}

static bool grow(table *t)
{
    const size_t old_count = t->slot_count, new_count = old_count ? 2 * old_count : 64;
    group **old = t->slots, **slots = calloc(new_count, sizeof *slots);
    if (!slots) return false;
    t->slots = slots;
    t->slot_count = new_count;
    for (size_t i = 0; i < old_count; i++)
        if (old[i]) *find_slot(t, old[i]->hash, old[i]->key) = old[i];
    free(old);
    return true;
}

/* Makes the group if it is new. NULL if memory has run out. */
static group *find_group(table *t, const gw_value *key)
{
    if (2 * t->group_count >= t->slot_count && !grow(t)) return NULL;
    uint64_t hash = t->seed;
    for (size_t i = 0; i < t->by_count; i++)
        hash = hash_value(&key[i], hash);
    group **slot = find_slot(t, hash, key);
    if (*slot) return *slot;
    group *g = gw_arena_alloc(t->arena, sizeof *g + t->measure_count * sizeof *g->tallies);
    if (!g || !(g->key = gw_arena_copy(t->arena, key, t->by_count * sizeof *key))) return NULL;
    g->hash = hash;
    t->group_count++;
    return *slot = g;
}

static gw_status tally(gw_sink *sink, const gw_stored *stored, const gw_feature *feature,
                       gw_error *err)
{
    (void)stored;
    table *t = sink->ctx;
    gw_value key[GW_MAX_KEYS];
    for (size_t i = 0; i < t->by_count; i++)
        key[i] = gw_feature_get(feature, t->by[i]);
    group *g = find_group(t, key);
    if (!g) return gw_fail_memory(err);
    for (size_t i = 0; i < t->measure_count; i++)
        gw_tally_add(&g->tallies[i], &t->measures[i], feature);
    return GW_OK;
}

static gw_status add_row(gw_groups *groups, const table *t, const group *g, gw_buffer *packed,
                         gw_error *err)
{
    gw_value values[2 * GW_MAX_KEYS];
    memcpy(values, g->key, t->by_count * sizeof *values);
    gw_status status = GW_OK;
    for (size_t i = 0; i < t->measure_count && status == GW_OK; i++)
        status = gw_tally_result(&g->tallies[i], &t->measures[i], &values[t->by_count + i], err);
    gw_buffer_clear(packed);
    if (status == GW_OK)
        status =
            gw_attributes_pack(groups->schema, values, t->by_count + t->measure_count, packed, err);
    if (status == GW_OK) status = gw_buffer_status(packed, err);
    if (status != GW_OK) return status;
    /* Its id is empty: it is numbered after the sort. */
    gw_stored *stored = gw_arena_alloc(groups->arena, sizeof *stored + 1 + packed->size);
    if (!stored) return gw_fail_memory(err);
    memcpy(stored->id + 1, packed->data, packed->size);
    const gw_feature feature = gw_stored_feature(stored, groups->schema, NULL);
    return gw_sorter_add(&groups->sorter, stored, &feature, err);
}

static gw_status fill(gw_groups *groups, table *t, const gw_plan *plan, gw_error *err)
{
    /* As in SQL, the one group of an ungrouped query is there even if nothing matches. */
    if (!t->by_count && !find_group(t, &(gw_value){0})) return gw_fail_memory(err);
    gw_selection selection;
    gw_status status = plan->scope->select(plan->scope, &plan->probe, &selection, err);
    if (status == GW_OK)
        status = gw_plan_scan(plan, &selection, 0, &(gw_sink){.take = tally, .ctx = t}, err);
    gw_buffer packed = {0};
    for (size_t i = 0; i < t->slot_count && status == GW_OK; i++)
        if (t->slots[i]) status = add_row(groups, t, t->slots[i], &packed, err);
    gw_buffer_free(&packed);
    gw_state_release(plan->scope->state, &selection);
    return status == GW_OK ? gw_sorter_finish(&groups->sorter, err) : status;
}

static gw_status set_order(gw_groups *groups, const table *t, const gw_query *query, gw_error *err)
{
    groups->sorter.limit = query->limit;
    const gw_status status =
        gw_sorter_parse(&groups->sorter, query->sort, groups->schema, false, err);
    for (size_t i = 0; i < t->by_count; i++)
        gw_sorter_add_key(&groups->sorter, (gw_sort_key){.index = (int)i});
    return status;
}

/* With `explanation`, it writes the plan there and leaves the groups empty. */
static gw_status make_groups(const gw_scope *scope, const gw_query *query,
                             const gw_grouping *grouping, FILE *explanation, gw_groups **groups,
                             gw_error *err)
{
    gw_plan plan;
    gw_status status = gw_plan_open(&plan, scope, query, err);
    table t = {.arena = gw_arena_new(), .seed = gw_random()};
    gw_groups *made = calloc(1, sizeof *made);
    if (!t.arena || !made || !(made->arena = gw_arena_new())) status = gw_fail_memory(err);
    if (status == GW_OK)
        status = parse_grouping(&t, grouping ? grouping : &(gw_grouping){0}, scope->schema, err);
    if (status == GW_OK) status = make_schema(&t, scope->schema, &made->schema, err);
    if (status == GW_OK) status = set_order(made, &t, &plan.query, err);
    if (status == GW_OK)
        status = explanation ? gw_plan_explain(&plan, &made->sorter, made->schema, explanation, err)
                             : fill(made, &t, &plan, err);
    if (status == GW_OK)
        *groups = made;
    else
        gw_groups_free(made);
    free(t.slots);
    gw_arena_free(t.arena);
    gw_plan_close(&plan);
    return status;
}

gw_status gw_scope_group(const gw_scope *scope, const gw_query *query, const gw_grouping *grouping,
                         gw_groups **groups, gw_error *err)
{
    return make_groups(scope, query, grouping, NULL, groups, err);
}

gw_status gw_scope_explain_groups(const gw_scope *scope, const gw_query *query,
                                  const gw_grouping *grouping, FILE *out, gw_error *err)
{
    gw_groups *groups = NULL;
    const gw_status status = make_groups(scope, query, grouping, out, &groups, err);
    gw_groups_free(groups);
    return status;
}

const gw_schema *gw_groups_schema(const gw_groups *groups)
{
    return groups->schema;
}

void gw_groups_each(const gw_groups *groups, gw_feature_fn visit, void *ctx)
{
    for (size_t i = 0; i < groups->sorter.count; i++) {
        char id[24];
        snprintf(id, sizeof id, "%zu", i + 1);
        gw_feature feature =
            gw_stored_feature(gw_sorter_row(&groups->sorter, i)->stored, groups->schema, NULL);
        feature.id = id;
        if (!visit(&feature, ctx)) break;
    }
}

void gw_groups_free(gw_groups *groups)
{
    if (!groups) return;
    gw_sorter_clear(&groups->sorter);
    gw_arena_free(groups->arena);
    gw_schema_free(groups->schema);
    free(groups);
}
