/* Giving each column an attribute, and making or altering the type to suit. */
#include "ingest/loader.h"

#include "base/arena.h"
#include "base/text.h"
#include "wire/dialect.h"

#include <stdlib.h>

/* Others may make or alter the type at the same moment. Then the draft is drawn up again. */
enum { ATTEMPTS = 8 };

enum { RENAMINGS_SHOWN = 10 };

typedef struct {
    gw_loader *loader;
    gw_arena *arena;
    bool more;
    const char *geometry;              /* The name of the default geometry. */
    const char *names[GW_MAX_COLUMNS]; /* Of each column's attribute, or NULL. */
    gw_kind new_kinds[GW_MAX_COLUMNS]; /* Of those that are to be added. */
    gw_buffer add, widen, name;
} draft;

static bool is_taken(const draft *d, const char *name)
{
    const gw_schema *schema = d->loader->schema;
    const int index = gw_schema_index(schema, name);
    if (strcmp(name, GW_LOG_TIME_ATTRIBUTE) == 0 || (d->geometry && strcmp(name, d->geometry) == 0))
        return true;
    if (index >= 0 && index == schema->time_index && gw_role_column(d->loader, GW_ROLE_TIME))
        return true;
    for (uint32_t i = 0; i < d->loader->survey.count; i++)
        if (d->names[i] && strcmp(name, d->names[i]) == 0) return true;
    return false;
}

/* True if the column's role carries its values, so that it needs no attribute of its own. */
static bool is_consumed(const gw_loader *loader, int column)
{
    const int *roles = loader->roles;
    /* GeoMesa takes no attribute called `id`. */
    if (column == roles[GW_ROLE_ID])
        return column == GW_OWN_ID || (loader->schema && gw_dialect_of(loader->schema).is_foreign);
    return column == roles[GW_ROLE_LON] || column == roles[GW_ROLE_LAT] ||
           column == roles[GW_ROLE_GEOMETRY] ||
           (column == roles[GW_ROLE_TIME] && loader->schema && loader->schema->time_index >= 0);
}

static bool awaits_name(const draft *d, uint32_t i)
{
    const gw_column_survey *column = &d->loader->survey.columns[i];
    if (d->names[i] || (int)i == d->loader->roles[GW_ROLE_GEOMETRY]) return false;
    if (i < GW_FIRST_NAMED_COLUMN) return column->filled && !is_consumed(d->loader, (int)i);
    return column->listed &&
           (column->filled || !d->more || (int)i == d->loader->roles[GW_ROLE_TIME]);
}

/* NULL if memory has run out. */
static const char *plain_name(draft *d, uint32_t column, int copy)
{
    gw_buffer_clear(&d->name);
    if (column == GW_OWN_ID) gw_buffer_add_string(&d->name, "source_"); /* It is not the id now. */
    gw_buffer_add_attribute_name(&d->name, d->loader->names->names[column]);
    if (copy > 1) gw_buffer_printf(&d->name, "_%d", copy);
    return d->name.failed ? NULL : gw_arena_copy(d->arena, d->name.data, d->name.size);
}

static const char *name_in_other_case(const draft *d, const char *name)
{
    const gw_schema *schema = d->loader->schema;
    if (!schema || gw_schema_index(schema, name) >= 0) return NULL;
    for (size_t i = 0; i < schema->attribute_count; i++) {
        const char *other = schema->attributes[i].name;
        if (gw_text_is(gw_text_of(name), other) && !is_taken(d, other)) return other;
    }
    return NULL;
}

/* Columns that can keep their names go first. */
static gw_status name_columns(draft *d, gw_error *err)
{
    const gw_loader *loader = d->loader;
    for (int round = 0; round < 2; round++)
        for (uint32_t i = 0; i < loader->survey.count; i++) {
            if (!awaits_name(d, i)) continue;
            const char *name = plain_name(d, i, 1);
            if (!name) return gw_fail_memory(err);
            const char *other = name_in_other_case(d, name);
            if (round == 0 && (other || i < GW_FIRST_NAMED_COLUMN || is_taken(d, name) ||
                               strcmp(name, loader->names->names[i].data) != 0))
                continue;
            if (other) name = other;
            if (is_consumed(loader, (int)i) && is_taken(d, name)) continue;
            for (int copy = 2; name && is_taken(d, name); copy++)
                name = plain_name(d, i, copy);
            if (!name) return gw_fail_memory(err);
            if (!is_consumed(loader, (int)i) || gw_schema_index(loader->schema, name) >= 0)
                d->names[i] = name;
        }
    return GW_OK;
}

static void start_entry(gw_buffer *spec, const char *star, const char *name)
{
    gw_buffer_printf(spec, "%s%s%s:", spec->size ? "," : "", star, name);
}

static void add_widening(draft *d, int index, const gw_column_survey *column)
{
    const gw_attribute *attribute = &d->loader->schema->attributes[index];
    const char *wider = gw_wider_type(d->loader, attribute, column);
    if (!wider || d->loader->is_frame) return;
    start_entry(&d->widen, "", attribute->name);
    gw_buffer_add_string(&d->widen, wider);
}

static void add_default_geometry(draft *d)
{
    const gw_loader *loader = d->loader;
    const gw_column_survey *column = gw_role_column(loader, GW_ROLE_GEOMETRY);
    if (loader->schema) {
        add_widening(d, loader->schema->geometry_index,
                     column ? column : gw_role_column(loader, GW_ROLE_LON));
        return;
    }
    start_entry(&d->add, "*", d->geometry);
    if (column)
        gw_buffer_add_inferred_type(&d->add, loader, column);
    else
        gw_buffer_add_string(&d->add, "Point");
    const char *code = strchr(loader->crs.name, ':');
    if (code && !loader->is_frame) gw_buffer_printf(&d->add, ":srid=%s", code + 1);
}

static gw_status draw_up(draft *d, gw_error *err)
{
    gw_loader *loader = d->loader;
    const gw_schema *schema = loader->schema;
    const int geometry = loader->roles[GW_ROLE_GEOMETRY];
    /* The column whose place the geometry takes. Without one, it comes last. */
    const int place = loader->is_frame && geometry < 0 ? loader->roles[GW_ROLE_LON] : geometry;
    if (gw_has_position(loader)) {
        d->geometry = schema
                          ? schema->attributes[schema->geometry_index].name
                          : plain_name(d, geometry >= 0 ? (uint32_t)geometry : GW_OWN_GEOMETRY, 1);
        if (!d->geometry) return gw_fail_memory(err);
    }
    for (uint32_t i = 0; i < loader->survey.count; i++)
        d->names[i] = loader->targets[i].attribute ? loader->targets[i].attribute->name : NULL;
    gw_status status = name_columns(d, err);
    for (uint32_t i = 0; status == GW_OK && i < loader->survey.count; i++) {
        const gw_column_survey *column = &loader->survey.columns[i];
        const int index = gw_schema_index(schema, d->names[i]);
        if ((int)i == place && i >= GW_FIRST_NAMED_COLUMN) add_default_geometry(d);
        if (schema && index >= 0) {
            const gw_kind kind = schema->attributes[index].kind;
            if (!loader->writer && gw_kind_is_time(kind))
                status = gw_check_times(loader, column, err);
            add_widening(d, index, column);
        } else if (d->names[i]) {
            start_entry(&d->add, "", d->names[i]);
            d->new_kinds[i] = gw_buffer_add_inferred_type(&d->add, loader, column);
        }
    }
    if (gw_has_position(loader) && place < GW_FIRST_NAMED_COLUMN) add_default_geometry(d);
    return status;
}

static gw_status commit(draft *d, gw_error *err)
{
    gw_loader *loader = d->loader;
    const char *add = gw_buffer_string(&d->add), *widen = gw_buffer_string(&d->widen);
    if (!add || !widen) return gw_fail_memory(err);
    gw_type_options options = loader->options->type;
    const int time = loader->roles[GW_ROLE_TIME];
    options.spec = add;
    options.time_attribute = time == GW_NO_COLUMN ? NULL : d->names[time];
    options.crs = loader->crs.name;
    const gw_alteration change = {.add = *add ? add : NULL, .widen = *widen ? widen : NULL};
    if (loader->type && !*add && !*widen) return GW_OK;
    const bool only_plans = loader->only_plans, is_new = !loader->type;
    gw_status status;
    if (only_plans)
        status = is_new ? gw_schema_new(&options, options.name, 1, &loader->planned, err)
                        : gw_schema_alter(loader->schema, &change, &loader->planned, err);
    else if (is_new)
        status = gw_store_create_type(loader->store, &options, &loader->type, err);
    else if (loader->options->only_features)
        status = gw_fail(err, GW_ERR_DENIED,
                         "altering %s takes the right to manage it, and these rows would %s %.300s",
                         options.name, *add ? "add" : "widen", *add ? add : widen);
    else
        status = gw_type_alter(loader->type, &change, err);
    if (status != GW_OK) return status;
    if (is_new && !only_plans)
        gw_inform(&loader->notifier, "Created %s: %.600s%s", options.name, add,
                  d->add.size > 600 ? "..." : "");
    if (!is_new && *add)
        gw_inform(&loader->notifier, "%s to %s: %s", only_plans ? "First add" : "Added",
                  options.name, add);
    if (*widen)
        gw_inform(&loader->notifier, "%s in %s: %s", only_plans ? "First widen" : "Widened",
                  options.name, widen);
    return GW_OK;
}

static void set_targets(draft *d)
{
    gw_loader *loader = d->loader;
    const gw_schema *schema = loader->schema =
        loader->only_plans && loader->planned ? loader->planned : gw_type_schema(loader->type);
    GW_SCOPED(gw_buffer_free) gw_buffer renamed = {0};
    int renamings = 0;
    for (uint32_t i = 0; i < loader->survey.count; i++) {
        gw_column_use *target = &loader->targets[i];
        const gw_column_survey *column = &loader->survey.columns[i];
        if (d->names[i] && !target->attribute && strcmp(d->names[i], column->name.data) != 0 &&
            ++renamings <= RENAMINGS_SHOWN)
            gw_buffer_printf(&renamed, "%s'%s' to %s", renamed.size ? ", " : "", column->name.data,
                             d->names[i]);
        if (d->new_kinds[i] && !loader->is_frame && !column->declared.kind)
            gw_explain_inference(loader, column, d->new_kinds[i]);
        target->index = gw_schema_index(schema, d->names[i]);
        const gw_kind kind = target->index >= 0 ? schema->attributes[target->index].kind : GW_NULL;
        if (!target->attribute && gw_kind_is_time(kind) && (int)i != loader->roles[GW_ROLE_TIME])
            gw_announce_zone(loader, column);
        target->attribute = target->index >= 0 ? &schema->attributes[target->index] : NULL;
        target->consumed = !target->attribute && is_consumed(loader, (int)i);
    }
    if (renamings > RENAMINGS_SHOWN)
        gw_buffer_printf(&renamed, ", and %d more", renamings - RENAMINGS_SHOWN);
    if (renamed.size)
        gw_inform(&loader->notifier, "Renamed %.*s.", (int)renamed.size,
                  gw_buffer_text(&renamed).data);

    /* The row's time is read once, with its time of day and its century. */
    gw_column_use *time =
        gw_role_column(loader, GW_ROLE_TIME) ? &loader->targets[loader->roles[GW_ROLE_TIME]] : NULL;
    loader->time_index = time ? schema->time_index : -1;
    if (time && time->attribute && gw_kind_is_time(time->attribute->kind) &&
        (schema->time_index < 0 || schema->time_index == time->index)) {
        loader->time_index = time->index;
        time->consumed = true;
    }
}

/* After a failure: true if another process changed the type meanwhile, in a way that can be met. */
static bool lost_race(gw_loader *loader, gw_status status)
{
    if (status != GW_ERR_EXISTS && status != GW_ERR_INVALID) return false;
    gw_type *type;
    if (gw_store_open_type(loader->store, loader->options->type.name, &type, NULL) != GW_OK)
        return false;
    const gw_schema *schema = gw_type_schema(type);
    if (schema == loader->schema || (loader->type && type != loader->type) ||
        strcmp(schema->crs.name, loader->crs.name) != 0 ||
        (gw_has_position(loader) && schema->geometry_index < 0))
        return false;
    loader->type = type;
    loader->schema = schema;
    return true;
}

gw_status gw_settle_attributes(gw_loader *loader, bool more, gw_error *err)
{
    gw_status status = GW_OK;
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        draft *d = calloc(1, sizeof *d);
        if (!d) return gw_fail_memory(err);
        d->loader = loader;
        d->more = more;
        d->arena = gw_arena_new();
        status = d->arena ? draw_up(d, err) : gw_fail_memory(err);
        if (status == GW_OK) status = commit(d, err);
        if (status == GW_OK) set_targets(d);
        gw_buffer_free(&d->add);
        gw_buffer_free(&d->widen);
        gw_buffer_free(&d->name);
        gw_arena_free(d->arena);
        free(d);
        if (loader->only_plans || !lost_race(loader, status)) break;
    }
    loader->survey.changed = false;
    return status;
}
