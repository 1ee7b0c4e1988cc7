/* The mapping that the survey proposes. */
#include "ingest/loader.h"

#include "geo/transform.h"

#include <stdlib.h>

void gw_propose_input(gw_loader *loader, gw_rule *rule, gw_rule_input input, int column)
{
    if (column == GW_NO_COLUMN) return;
    rule->inputs[input] = &loader->cells[column];
    rule->paths[input] = column == GW_OWN_ID         ? "$id"
                         : column == GW_OWN_GEOMETRY ? "$geometry"
                                                     : loader->names->names[column].data;
}

static gw_rule *add_rule(gw_loader *loader, gw_attribute as, int column, gw_value *result)
{
    gw_rule *rule = &loader->rules[loader->mapping.count++];
    *rule = (gw_rule){.as = as, .result = result};
    gw_propose_input(loader, rule, GW_FROM, column);
    return rule;
}

/* A stray 250 among longitudes that are nowhere near 180, some of them west, is a mistake. */
static bool runs_to_360(const gw_place_survey *x)
{
    return x->past_180 ? !x->has_west || x->near_180 : !x->has_west && x->near_180;
}

static void propose_position(gw_loader *loader)
{
    const bool has_axes = gw_role_column(loader, GW_ROLE_LON);
    const int x = loader->roles[has_axes ? GW_ROLE_LON : GW_ROLE_GEOMETRY];
    const char *name =
        loader->schema ? loader->schema->attributes[loader->schema->geometry_index].name : "geom";
    gw_rule *rule =
        add_rule(loader, (gw_attribute){name, .kind = GW_GEOMETRY}, x, &loader->position);
    const bool is_in_degrees = gw_input_crs(loader, loader->inputs)->geographic;
    rule->on_null = loader->is_frame ? GW_NULL_STAYS : GW_NULL_SKIPS;
    rule->spares_literal = !has_axes;
    rule->is_ais = true;
    rule->longitudes =
        runs_to_360(&loader->survey.columns[x].place) ? GW_LONGITUDES_TO_360 : GW_LONGITUDES_SIGNED;
    /* Receivers that have no fix send zeros. */
    const gw_place_survey *y =
        &gw_role_column(loader, has_axes ? GW_ROLE_LAT : GW_ROLE_GEOMETRY)->place;
    rule->null_island =
        is_in_degrees && !loader->is_frame && y->at_zero && y->far_from_zero && !y->near_zero;
    rule->axis_order = loader->axis_order;
    if (!has_axes) return;
    gw_propose_input(loader, rule, GW_FROM_Y, loader->roles[GW_ROLE_LAT]);
    rule->signs[GW_FROM] = loader->signs[GW_ROLE_LON];
    rule->signs[GW_FROM_Y] = loader->signs[GW_ROLE_LAT];
    /* A comma between cells rules out decimal commas. */
    rule->spelling.decimal_comma =
        !is_in_degrees && loader->input->layout.separator && loader->input->layout.separator != ',';
    if (!is_in_degrees) return;
    rule->divisor = loader->survey.columns[x].divisor;
    gw_propose_input(loader, rule, GW_FROM_EAST_WEST, loader->roles[GW_ROLE_EAST_WEST]);
    gw_propose_input(loader, rule, GW_FROM_NORTH_SOUTH, loader->roles[GW_ROLE_NORTH_SOUTH]);
}

static void propose_time(gw_loader *loader)
{
    enum { DAY_MS = 86400000 }; /* No mistake in a zone comes to more. */
    const gw_attribute as = loader->time_index >= 0 ? loader->schema->attributes[loader->time_index]
                                                    : (gw_attribute){"$time", .kind = GW_DATE};
    gw_rule *rule = add_rule(loader, as, loader->roles[GW_ROLE_TIME], &loader->time);
    gw_propose_input(loader, rule, GW_FROM_CLOCK, loader->roles[GW_ROLE_CLOCK]);
    gw_propose_input(loader, rule, GW_FROM_CENTURY, loader->roles[GW_ROLE_CENTURY]);
    rule->is_event_time = true;
    /* Dated now, a row with no time would hide every true report. */
    rule->on_null = loader->is_frame ? GW_NULL_STAYS : GW_NULL_REJECTS;
    rule->spares_literal =
        !gw_role_column(loader, GW_ROLE_LON) || loader->input->layout.format == GW_INPUT_GPX;
    if (!loader->options->forecasts && !loader->is_frame) rule->max_ahead_ms = DAY_MS;
    gw_propose_times(loader, gw_role_column(loader, GW_ROLE_TIME), rule);
}

static void propose_id(gw_loader *loader)
{
    const int column = loader->roles[GW_ROLE_ID];
    gw_rule *rule = add_rule(loader, (gw_attribute){.name = "$id"}, column, &loader->id);
    rule->is_id = true;
    rule->on_null = GW_NULL_REJECTS;
    rule->otherwise = gw_string_value(loader->options->fixed_id);
    rule->is_own_id = column < GW_FIRST_NAMED_COLUMN;
    rule->numbers_rows = rule->is_own_id && !loader->options->fixed_id;
    /* Data frames write 17 as 17.0 once a column has a gap. It is still the same vehicle. */
    if (!rule->is_own_id &&
        (loader->survey.columns[column].seen & ~(GW_IS_INTEGER | GW_IS_MISSING)) == GW_IS_WHOLE)
        rule->as.kind = GW_LONG;
}

void gw_propose_mapping(gw_loader *loader)
{
    gw_mapping *mapping = &loader->mapping;
    mapping->rules = loader->rules;
    mapping->count = 0;
    if (loader->options->crs) mapping->from = loader->unstated_crs;
    mapping->otherwise = *gw_input_crs(loader, loader->input);
    mapping->to = loader->crs;
    if (gw_has_position(loader)) propose_position(loader);
    if (gw_role_column(loader, GW_ROLE_TIME)) propose_time(loader);
    propose_id(loader);
    loader->role_rule_count = mapping->count;
    for (uint32_t i = 0; i < loader->survey.count; i++) {
        const gw_column_use *target = &loader->targets[i];
        if (!target->attribute || target->consumed) continue;
        gw_rule *rule =
            add_rule(loader, *target->attribute, (int)i, &loader->values[target->index]);
        const gw_kind kind = rule->as.kind;
        if (gw_kind_is_time(kind)) gw_propose_times(loader, &loader->survey.columns[i], rule);
        if (gw_kind_is_number(kind))
            rule->spelling.decimal_comma =
                gw_has_decimal_commas(loader, &loader->survey.columns[i]);
    }
}

static void add_source(gw_buffer *json, const gw_loader *loader)
{
    gw_buffer_add_string(json, ",\n  \"source\": {\"file\": ");
    for (size_t i = 0; i < loader->input_count; i++) {
        const gw_ingest_input *given = &loader->inputs[i].given;
        const bool is_named = loader->inputs[i].is_file && strcmp(given->name, "-") != 0;
        char *path = is_named ? realpath(given->name, NULL) : NULL;
        gw_json_add_after(json, i ? ", " : "[", path ? path : "-");
        json->failed |= is_named && !path;
        free(path);
    }
    gw_buffer_add_string(json, "], \"format\": \"rows\"");
    if (loader->options->columns)
        gw_json_add_after(json, ", \"columns\": ", loader->options->columns);
    if (loader->options->encoding)
        gw_json_add_after(json, ", \"encoding\": ", loader->options->encoding);
    if (!loader->path_count || loader->inputs->layout.format != GW_INPUT_JSON) return;
    gw_buffer_add_string(json, ", \"paths\": ");
    for (size_t i = 0; i < loader->path_count; i++)
        gw_json_add_after(json, i ? ", " : "[", loader->paths[i]);
    gw_buffer_add_char(json, ']');
}

static void add_sink(gw_buffer *json, const gw_schema *schema, const char *label)
{
    char span[GW_TIME_TEXT_SIZE];
    gw_json_add_after(json, "},\n  \"sinks\": {\n    \"type\": ", schema->name);
    gw_json_add_after(json, ",\n    \"spec\": ", schema->spec);
    if (schema->time_index >= 0)
        gw_json_add_after(json, ",\n    \"time\": ", schema->attributes[schema->time_index].name);
    gw_json_add_after(json, ",\n    \"crs\": ", schema->crs.name);
    if (schema->expiry_ms)
        gw_json_add_after(json, ",\n    \"expire\": ", gw_duration_format(schema->expiry_ms, span));
    if (schema->retention_ms)
        gw_json_add_after(json,
                          ",\n    \"retention\": ", gw_duration_format(schema->retention_ms, span));
    if (label) gw_json_add_after(json, ",\n    \"label\": ", label);
    gw_buffer_printf(json, ",\n    \"partitions\": %d\n  }\n}", schema->partitions);
}

gw_status gw_print_mapping(gw_loader *loader, gw_error *err)
{
    const gw_status status = gw_settle_attributes(loader, false, err);
    if (status != GW_OK) return status;
    loader->input = loader->inputs;
    gw_propose_mapping(loader);
    const gw_schema *schema = loader->schema;
    /* A sink would date the feature by its record. */
    bool has_time = schema->time_index < 0 || loader->time_index >= 0;
    for (size_t i = 0; !has_time && i < loader->mapping.count; i++)
        has_time = loader->rules[i].result == &loader->values[schema->time_index];
    if (!has_time)
        add_rule(loader, schema->attributes[schema->time_index], GW_NO_COLUMN, NULL)->otherwise =
            gw_string_value("");
    for (size_t i = 1; i < loader->input_count; i++)
        if (!gw_crs_equals(gw_input_crs(loader, &loader->inputs[i]), &loader->mapping.otherwise))
            loader->mapping.otherwise = loader->unstated_crs;
    GW_SCOPED(gw_buffer_free) gw_buffer json = {0};
    gw_json_add_after(&json, "{\n  \"name\": ", schema->name);
    add_source(&json, loader);
    gw_buffer_add_string(&json, "},\n  \"stages\": {\"map\": ");
    gw_json_add_mapping(&json, &loader->mapping);
    add_sink(&json, schema, loader->options->label);
    const char *text = gw_buffer_string(&json);
    if (text) loader->options->print_mapping(text, loader->options->ctx);
    return gw_buffer_status(&json, err);
}
