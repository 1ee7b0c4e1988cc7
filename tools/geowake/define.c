/* create, alter and drop. */
#include "geowake/commands.h"

#include <strings.h>

static gw_status read_wire(const char *text, void *target, gw_error *err)
{
    const bool is_geomesa = strcasecmp(text, "geomesa") == 0;
    *(gw_wire *)target = is_geomesa ? GW_WIRE_GEOMESA : GW_WIRE_GEOWAKE;
    if (is_geomesa || strcasecmp(text, "geowake") == 0) return GW_OK;
    return fail(err, GW_ERR_INVALID, "'%s' is not geowake or geomesa", text);
}

#define THIN_AFTER_HELP "thin the versions that were written longer ago"
#define KEEP_EVERY_HELP "thinning keeps each feature's last version in each such interval"
#define EVENTS_HELP "its ids never repeat, so servers and the retention let old ones go"

int run_create(int argc, char **argv)
{
    gw_type_options wanted = {0};
    optional_integer expiry = {0}, retention = {0}, partitions = {0}, thin_after = {0},
                     keep_every = {0};
    const option options[] = {
        {"spec", "SPEC", read_text, &wanted.spec,
         "the attributes, as name:Type,...; * marks the default geometry"},
        {"time", "ATTR", read_text, &wanted.time_attribute,
         "replay by this Date attribute instead of by log time"},
        {"expire", "DURATION", read_limit, &expiry, "hide features that are silent for this long"},
        {"retention", "DURATION", read_limit, &retention,
         "let the log drop older records; default never"},
        {"thin-after", "DURATION", read_limit, &thin_after, THIN_AFTER_HELP "; default never"},
        {"keep-every", "DURATION", read_limit, &keep_every, KEEP_EVERY_HELP},
        {"events", NULL, read_flag, &wanted.of_events, EVENTS_HELP},
        {"crs", "CRS", read_text, &wanted.crs, "an EPSG code, or local; default EPSG:4326"},
        {"partitions", "N", read_count, &partitions, "default 1"},
        {"wire", "FORMAT", read_wire, &wanted.wire,
         "geowake (default), or geomesa for a type that GeoMesa reads too"},
        {0},
    };
    const usage how = {
        "geowake create",
        "TYPE --spec SPEC",
        1,
        1,
        "Makes a type. An attribute is a String, Integer, Long, Float, Double, Boolean, Date,\n"
        "Timestamp, UUID, Bytes, List[T], Map[K,V], Point, LineString, Polygon, MultiPoint,\n"
        "MultiLineString, MultiPolygon, GeometryCollection or Geometry.",
        "geowake create ships --spec 'name:String,sog:Double,dtg:Date,*geom:Point' --time dtg",
        options};
    const command_line line = parse_command_line(&how, argc, argv);
    if (!wanted.spec || !*wanted.spec) exit_wrong_usage(how.command, "expected --spec SPEC");
    if (partitions.value > GW_MAX_PARTITIONS)
        exit_wrong_usage(how.command, "--partitions: expected 1 to %d", GW_MAX_PARTITIONS);
    if (!thin_after.value != !keep_every.value)
        exit_wrong_usage(how.command, "expected both --thin-after and --keep-every, or neither");
    wanted.name = line.arguments[0];
    wanted.expiry_ms = expiry.value;
    wanted.retention_ms = retention.value;
    wanted.thin_after_ms = thin_after.value;
    wanted.keep_every_ms = keep_every.value;
    wanted.partitions = (int)partitions.value;

    gw_error err;
    gw_store *store = NULL;
    gw_type *type;
    gw_status status = gw_store_open(&line.store, &store, &err);
    if (status == GW_OK) status = gw_store_create_type(store, &wanted, &type, &err);
    if (status == GW_OK) say("Created %s.", wanted.name);
    gw_store_close(store);
    return exit_status(status, &err);
}

typedef struct {
    gw_alteration change;
    bool confirmed;
} alter_request;

/* A limit of 0 is none. */
static bool shortens(const int64_t *wanted_ms, int64_t limit_ms)
{
    return wanted_ms && *wanted_ms && (!limit_ms || *wanted_ms < limit_ms);
}

static bool thins_more(const gw_alteration *change, const gw_schema *schema)
{
    const int64_t *every_ms = change->keep_every_ms;
    return shortens(change->thin_after_ms, schema->thin_after_ms) ||
           (every_ms && *every_ms && schema->keep_every_ms % *every_ms != 0);
}

static bool agrees_to_losses(const alter_request *request, const gw_schema *schema)
{
    const gw_alteration *change = &request->change;
    const bool confirmed = request->confirmed || schema->layer_of;
    const bool loses_last_versions =
        change->of_events && *change->of_events && !schema->of_events &&
        (change->retention_ms ? *change->retention_ms : schema->retention_ms);
    return (!loses_last_versions ||
            agrees(confirmed, "Remove the features of %s that are older than its retention now?",
                   schema->name)) &&
           (!shortens(change->retention_ms, schema->retention_ms) ||
            agrees(confirmed, "Shorten the retention of %s, and remove its older records now?",
                   schema->name)) &&
           (!thins_more(change, schema) ||
            agrees(confirmed, "Thin the past of %s, and remove most of its older versions now?",
                   schema->name));
}

static gw_status alter(gw_type *type, void *ctx, gw_error *err)
{
    const alter_request *request = ctx;
    const gw_schema *schema = gw_type_schema(type);
    if (!agrees_to_losses(request, schema))
        return fail(err, GW_ERR_INVALID, "%s was not altered", schema->name);
    const gw_status status = gw_type_alter(type, &request->change, err);
    if (status == GW_OK)
        say("Altered %s; it is at revision %u.", schema->name, gw_type_schema(type)->revision);
    return status;
}

int run_alter(int argc, char **argv)
{
    gw_alteration change = {0};
    bool confirmed = false, events = false, no_events = false;
    optional_integer expiry = {0}, retention = {0}, thin_after = {0}, keep_every = {0};
    const option options[] = {
        {"add", "SPEC", read_text, &change.add, "append attributes; old records read as null"},
        {"widen", "SPEC", read_text, &change.widen,
         "Integer to Long or Double, Float to Double, a geometry to Geometry"},
        {"expire", "DURATION", read_limit, &expiry, "a new expiry, or never"},
        {"retention", "DURATION", read_limit, &retention, "a new retention, or never"},
        {"thin-after", "DURATION", read_limit, &thin_after, THIN_AFTER_HELP ", or never"},
        {"keep-every", "DURATION", read_limit, &keep_every, KEEP_EVERY_HELP},
        {"events", NULL, read_flag, &events, EVENTS_HELP},
        {"no-events", NULL, read_flag, &no_events, "undo --events"},
        {"yes", NULL, read_flag, &confirmed, "do not ask before removing old records"},
        {0},
    };
    const usage how = {"geowake alter",
                       "TYPE",
                       1,
                       1,
                       "Changes a type. Whatever is not named stays as it is.",
                       "geowake alter ships --add 'flag:String,draught:Double' --expire 30m",
                       options};
    const command_line line = parse_command_line(&how, argc, argv);
    change.expiry_ms = if_given(&expiry);
    change.retention_ms = if_given(&retention);
    change.thin_after_ms = if_given(&thin_after);
    change.keep_every_ms = if_given(&keep_every);
    change.of_events = events || no_events ? &events : NULL;
    if (events && no_events)
        exit_wrong_usage(how.command, "expected --events or --no-events, not both");
    if (!change.add && !change.widen && !expiry.given && !retention.given && !thin_after.given &&
        !keep_every.given && !change.of_events)
        exit_wrong_usage(how.command, "expected --add, --widen, --expire, --retention, "
                                      "--thin-after, --keep-every or --events");
    return act_on_types(&line, alter, &(alter_request){change, confirmed});
}

static gw_status drop(gw_type *type, void *confirmed, gw_error *err)
{
    const gw_schema *schema = gw_type_schema(type);
    const char *name = schema->name;
    const char *question =
        schema->layer_of   ? "Drop the layer %s?"
        : schema->attached ? "Drop %s and this machine's history of it? Its topic stays."
        : schema->wire == GW_WIRE_GEOMESA ? "Drop %s from GeoMesa too, and delete its topic?"
                                          : "Drop %s and all its history?";
    if (!agrees(*(const bool *)confirmed, question, name))
        return fail(err, GW_ERR_INVALID, "%s was not dropped", name);
    const gw_status status = gw_type_drop(type, err);
    if (status == GW_OK) say("Dropped %s.", name);
    return status;
}

int run_drop(int argc, char **argv)
{
    bool confirmed = false;
    const option options[] = {{"yes", NULL, read_flag, &confirmed, "do not ask first"}, {0}};
    const usage how = {
        "geowake drop",
        "TYPE",
        1,
        1,
        "Removes a type, its log and its history, for good. On a terminal it asks first.\n"
        "An attached type leaves its topic, and a layer its type.\n"
        "To remove the features but keep the past, use clear.",
        "geowake drop ships --yes",
        options};
    const command_line line = parse_command_line(&how, argc, argv);
    return act_on_types(&line, drop, &confirmed);
}
