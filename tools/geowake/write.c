/* put, delete, clear and erase. */
#include "geowake/commands.h"

#include <stdlib.h>

/* Reads ATTR=VALUE. `named` marks the attributes that are set already. */
static gw_status assign(const gw_schema *schema, char *assignment, gw_arena *arena,
                        gw_value *values, bool *named, gw_error *err)
{
    char *equals = strchr(assignment, '=');
    *equals = 0;
    const char *text = equals + 1;
    int index;
    gw_status status = gw_schema_find(schema, assignment, &index, err);
    if (status != GW_OK) return status;
    if (named[index]) return fail(err, GW_ERR_INVALID, "%s is given twice", assignment);
    named[index] = true;
    const gw_kind kind = schema->attributes[index].kind;
    status = gw_schema_parse_value(schema, index, gw_text_of(text), arena, &values[index], err);
    /* A person may also write `now` or `-5m`. */
    if (status != GW_ERR_INVALID || (kind != GW_DATE && kind != GW_TIMESTAMP) ||
        gw_time_parse(text, &values[index].time_ms, NULL) != GW_OK)
        return status;
    values[index].kind = kind;
    return GW_OK;
}

static bool is_assignment(const char *argument)
{
    const bool is_wkt = strncmp(argument, "SRID=", 5) == 0 && strchr(argument, ';');
    return strchr(argument, '=') && !is_wkt;
}

static gw_status read_values(const gw_schema *schema, char **arguments, gw_arena *arena,
                             gw_value *values, gw_error *err)
{
    bool named[GW_MAX_ATTRIBUTES] = {0};
    gw_status status = GW_OK;
    const int geometry = schema->geometry_index;
    if (*arguments && !is_assignment(*arguments)) {
        if (geometry < 0)
            return fail(err, GW_ERR_INVALID, "%s has no geometry: expected ATTR=VALUE, found '%s'",
                        schema->name, *arguments);
        named[geometry] = true;
        status = gw_schema_parse_value(schema, geometry, gw_text_of(*arguments++), arena,
                                       &values[geometry], err);
    }
    for (; status == GW_OK && *arguments; arguments++)
        status = assign(schema, *arguments, arena, values, named, err);
    if (status == GW_OK && geometry >= 0 && !named[geometry])
        return fail(err, GW_ERR_INVALID,
                    "expected a geometry after the id, as in 'POINT (-74 40.7)', or '' for none");
    return status;
}

/* Closes the writer, and gives the first failure. */
static gw_status finish_writing(gw_writer *writer, gw_status status, gw_error *err)
{
    const gw_status closed = gw_writer_close(writer, status == GW_OK ? err : NULL);
    return status == GW_OK ? closed : status;
}

typedef struct {
    char **arguments;
    const char *label;
} put_request;

static gw_status put(gw_type *type, void *ctx, gw_error *err)
{
    const put_request *request = ctx;
    char **arguments = request->arguments;
    const gw_schema *schema = gw_type_schema(type);
    gw_value *values = calloc(schema->attribute_count + 1, sizeof *values);
    gw_arena *arena = gw_arena_new();
    gw_writer *writer = NULL;
    gw_status status = values && arena ? read_values(schema, arguments + 1, arena, values, err)
                                       : fail(err, GW_ERR_NOMEM, "out of memory");
    if (status == GW_OK) status = gw_writer_open(type, &writer, err);
    if (status == GW_OK) status = gw_writer_set_label(writer, request->label, err);
    if (status == GW_OK)
        status = gw_writer_put(writer, arguments[0], values, schema->attribute_count, err);
    gw_arena_free(arena);
    free(values);
    return finish_writing(writer, status, err);
}

int run_put(int argc, char **argv)
{
    const char *label = NULL;
    const option options[] = {{"label", "LABEL", read_text, &label,
                               "whose --auths may see it, or '' for all; default: as before"},
                              {0}};
    const usage how = {
        .command = "geowake put",
        .options = options,
        .arguments = "TYPE ID WKT [ATTR=VALUE...]",
        .least = 2,
        .most = ANY_NUMBER,
        .about = "Writes a whole feature, in place of any with that id. Attributes that are not\n"
                 "named are null. Lists and maps are JSON, and bytes are base64. A type without a\n"
                 "geometry takes no WKT.",
        .example = "geowake put ships 367000140 'POINT (-74.02 40.68)' name=Ada sog=8.5 dtg=now"};
    const command_line line = parse_command_line(&how, argc, argv);
    for (int i = 3; i < line.count; i++)
        if (!is_assignment(line.arguments[i]))
            exit_wrong_usage(how.command,
                             "expected ATTR=VALUE, found '%s' (a value with spaces needs quotes)",
                             line.arguments[i]);
    return act_on_types(&line, put, &(put_request){line.arguments + 1, label});
}

static gw_status delete_features(gw_type *type, void *ctx, gw_error *err)
{
    char **ids = ctx;
    gw_writer *writer = NULL;
    gw_status status = gw_writer_open(type, &writer, err);
    int taken = 0;
    while (status == GW_OK && ids[taken]) {
        status = gw_writer_delete(writer, ids[taken], err);
        taken += status == GW_OK;
    }
    if ((status == GW_ERR_INVALID || status == GW_ERR_DENIED) && taken > 0 &&
        gw_writer_flush(writer, NULL) == GW_OK)
        set_error(err, status, "id %d: %s; the ids before it were deleted", taken + 1,
                  err->message);
    return finish_writing(writer, status, err);
}

int run_delete(int argc, char **argv)
{
    const usage how = {.command = "geowake delete",
                       .arguments = "TYPE ID...",
                       .least = 2,
                       .most = ANY_NUMBER,
                       .about =
                           "Removes features from now on. Their past stays: erase removes that.",
                       .example = "geowake delete ships 367000140 366999618"};
    const command_line line = parse_command_line(&how, argc, argv);
    return act_on_types(&line, delete_features, line.arguments + 1);
}

static gw_status clear(gw_type *type, void *ctx, gw_error *err)
{
    (void)ctx;
    gw_writer *writer = NULL;
    gw_status status = gw_writer_open(type, &writer, err);
    if (status == GW_OK) status = gw_writer_clear(writer, err);
    return finish_writing(writer, status, err);
}

int run_clear(int argc, char **argv)
{
    const usage how = {.command = "geowake clear",
                       .arguments = "TYPE",
                       .least = 1,
                       .most = 1,
                       .about = "Removes every feature from now on. The type and its past stay.",
                       .example = "geowake clear ships"};
    const command_line line = parse_command_line(&how, argc, argv);
    return act_on_types(&line, clear, NULL);
}

typedef struct {
    const char *const *ids;
    size_t count;
    optional_integer from, to;
    bool confirmed;
} erase_request;

static gw_status erase(gw_type *type, void *ctx, gw_error *err)
{
    const erase_request *request = ctx;
    const char *name = gw_type_schema(type)->name;
    char from[GW_TIME_TEXT_SIZE], to[GW_TIME_TEXT_SIZE], what[512];
    snprintf(what, sizeof what, "the versions of %zu id%s of %s%s%s%s%s", request->count,
             request->count == 1 ? "" : "s", name, request->from.given ? " from " : "",
             request->from.given ? gw_time_format(request->from.value, from) : "",
             request->to.given ? " to " : "",
             request->to.given ? gw_time_format(request->to.value, to) : "");
    if (!agrees(request->confirmed, "Erase %s from every history?", what))
        return fail(err, GW_ERR_INVALID, "nothing was erased");
    const gw_status status = gw_type_erase(type, request->ids, request->count,
                                           if_given(&request->from), if_given(&request->to), err);
    if (status == GW_OK)
        say("Erased %s. Any Kafka topic, backups, derived types and sinks keep their own copies.",
            what);
    return status;
}

int run_erase(int argc, char **argv)
{
    erase_request request = {0};
    const option options[] = {
        {"from", "TIME", read_time, &request.from, "only versions of this time or later"},
        {"to", "TIME", read_time, &request.to, "only versions of this time or earlier"},
        {"yes", NULL, read_flag, &request.confirmed, "do not ask first"},
        {0}};
    const usage how = {
        .command = "geowake erase",
        .options = options,
        .arguments = "TYPE ID...",
        .least = 2,
        .most = ANY_NUMBER,
        .about =
            "Removes features' versions from the present, from every machine's history and from\n"
            "its files, for good. On a terminal it asks first. Versions written later stay.\n"
            "Kafka's topic, backups, derived types and sinks keep their own copies.",
        .example = "geowake erase ships 367000140 --from 2020-06-30 --yes"};
    const command_line line = parse_command_line(&how, argc, argv);
    request.ids = (const char *const *)line.arguments + 1;
    request.count = (size_t)line.count - 1;
    return act_on_types(&line, erase, &request);
}
