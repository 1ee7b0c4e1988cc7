#include "feature/schema.h"

#include "base/arena.h"
#include "base/text.h"
#include "feature/spec.h"

#include <stdio.h>
#include <stdlib.h>

enum { LONGEST_TYPE_NAME = 128 };

/* A schema lives in its own arena. */
typedef struct {
    gw_schema schema;
    gw_arena *arena;
} owned_schema;

static int compare_names(const void *a, const void *b)
{
    return strcmp((*(const gw_attribute *const *)a)->name, (*(const gw_attribute *const *)b)->name);
}

int gw_schema_index(const gw_schema *schema, const char *name)
{
    if (!schema || !name) return -1;
    const gw_attribute wanted = {.name = name}, *key = &wanted;
    const gw_attribute *const *found =
        bsearch(&key, schema->by_name, schema->attribute_count, sizeof key, compare_names);
    return found ? (int)(*found - schema->attributes) : -1;
}

static bool has_name(const gw_schema *schema, const char *name, bool in_any_case)
{
    for (size_t i = 0; in_any_case && i < schema->attribute_count; i++)
        if (strcasecmp(schema->attributes[i].name, name) == 0) return true;
    return gw_schema_index(schema, name) >= 0;
}

gw_column_name gw_schema_unused_name(const gw_schema *schema, const char *wanted, bool is_folder)
{
    gw_column_name name = {0};
    snprintf(name.text, sizeof name.text, "%s", wanted);
    for (size_t size = strlen(name.text); has_name(schema, name.text, is_folder); size++) {
        if (!is_folder) memmove(name.text + 1, name.text, size);
        name.text[is_folder ? size : 0] = '_';
    }
    return name;
}

gw_status gw_schema_find(const gw_schema *schema, const char *name, int *index, gw_error *err)
{
    if (!schema || !name)
        return gw_fail(err, GW_ERR_INVALID, "find: %s is NULL", schema ? "name" : "schema");
    *index = gw_schema_index(schema, name);
    if (*index >= 0) return GW_OK;
    gw_suggestion nearest = {.wanted = gw_text_of(name)};
    for (size_t i = 0; i < schema->attribute_count; i++)
        gw_suggestion_offer(&nearest, schema->attributes[i].name);
    GW_SCOPED(gw_buffer_free) gw_buffer hint = {0};
    if (nearest.best) gw_buffer_printf(&hint, "; did you mean %s?", nearest.best);
    for (size_t i = 0; !nearest.best && i < schema->attribute_count; i++) {
        const bool enough = hint.size > 200;
        gw_buffer_printf(&hint, "%s%s", i ? ", " : "; it has ",
                         enough ? "..." : schema->attributes[i].name);
        if (enough) break;
    }
    return gw_fail(err, GW_ERR_INVALID, "%s has no attribute '%.*s'%.*s", schema->name,
                   GW_QUOTED(nearest.wanted), (int)hint.size, gw_buffer_text(&hint).data);
}

static bool is_type_name(const char *name)
{
    for (const char *c = name; *c; c++)
        if (!gw_is_letter(*c) && !gw_is_digit(*c) && *c != '_' && (c == name || !strchr("-.", *c)))
            return false;
    return *name && strlen(name) <= LONGEST_TYPE_NAME;
}

static bool is_printable(const char *name)
{
    for (const char *c = name; *c; c++)
        if ((uint8_t)*c < ' ' || *c == 0x7f) return false;
    return *name && strlen(name) <= GW_MAX_NAME_SIZE && gw_utf8_valid(gw_text_of(name));
}

static gw_status check_durations(const gw_type_options *options, gw_error *err)
{
    const struct {
        const char *name;
        int64_t ms;
    } durations[] = {{"expiry", options->expiry_ms},
                     {"retention", options->retention_ms},
                     {"age at which versions are thinned", options->thin_after_ms},
                     {"interval of thinning", options->keep_every_ms}};
    for (size_t i = 0; i < GW_COUNT_OF(durations); i++)
        if (durations[i].ms < 0 || durations[i].ms > GW_TIME_MAX - GW_TIME_MIN)
            return gw_fail(err, GW_ERR_INVALID, "the %s is negative or over 9999 years",
                           durations[i].name);
    if (!options->thin_after_ms == !options->keep_every_ms) return GW_OK;
    return gw_fail(err, GW_ERR_INVALID,
                   "thinning %s needs both an age to thin after and an interval to keep a version "
                   "in, each above 0",
                   options->name);
}

static gw_status check_options(const gw_type_options *options, bool takes_any_name, gw_error *err)
{
    if (!options->name) return gw_fail(err, GW_ERR_INVALID, "a type needs a name");
    if (!(takes_any_name ? is_printable : is_type_name)(options->name))
        return gw_fail(err, GW_ERR_INVALID,
                       "'%.*s' is not a type name: expected 1 to %d ASCII letters, digits, _, - "
                       "and ., starting with neither - nor .",
                       GW_QUOTED(gw_text_of(options->name)), LONGEST_TYPE_NAME);
    if (options->wire != GW_WIRE_GEOWAKE && options->wire != GW_WIRE_GEOMESA)
        return gw_fail(err, GW_ERR_INVALID, "wire is %d, expected a gw_wire", (int)options->wire);
    if (!options->spec) return gw_fail(err, GW_ERR_INVALID, "a type needs a spec");
    if (options->partitions < 0 || options->partitions > GW_MAX_PARTITIONS)
        return gw_fail(err, GW_ERR_INVALID, "partitions is %d, expected 1 to %d",
                       options->partitions, GW_MAX_PARTITIONS);
    return check_durations(options, err);
}

/* Stars it in `spec` too, if it is only implied. */
static gw_status choose_geometry(gw_spec *spec, int *index, gw_error *err)
{
    gw_spec_attribute *chosen = NULL;
    for (size_t i = 0; i < spec->count; i++) {
        gw_spec_attribute *a = &spec->attributes[i];
        if (a->starred && chosen && chosen->starred)
            return gw_fail(err, GW_ERR_INVALID, "both %s and %s are marked as the default geometry",
                           chosen->attribute.name, a->attribute.name);
        if (a->starred || (!chosen && a->attribute.kind == GW_GEOMETRY)) chosen = a;
    }
    if (chosen) chosen->starred = true;
    *index = chosen ? (int)(chosen - spec->attributes) : -1;
    return GW_OK;
}

static gw_status choose_crs(const gw_spec *spec, const char *named, gw_crs *crs, gw_error *err)
{
    gw_status status = gw_crs_parse(named, crs, err);
    const char *agreed = NULL;
    for (size_t i = 0; status == GW_OK && i < spec->count; i++) {
        const char *srid = spec->attributes[i].srid, *name = spec->attributes[i].attribute.name;
        if (!srid || (agreed && strcmp(srid, agreed) == 0)) continue;
        gw_crs own;
        status = gw_crs_parse(srid, &own, err);
        if (status != GW_OK)
            gw_error_prefix(err, "the srid of %s", name);
        else if ((named || agreed) && strcmp(own.name, crs->name) != 0)
            status = gw_fail(err, GW_ERR_INVALID, "%s has srid=%s, but the type's CRS is %s", name,
                             srid, crs->name);
        else
            *crs = own;
        agreed = srid;
    }
    return status;
}

static gw_status choose_time(gw_schema *schema, const char *name, gw_error *err)
{
    schema->time_index = -1;
    if (!name) return GW_OK;
    const gw_status status = gw_schema_find(schema, name, &schema->time_index, err);
    if (status != GW_OK) return status;
    const gw_attribute *time = &schema->attributes[schema->time_index];
    if (gw_kind_is_time(time->kind)) return GW_OK;
    return gw_fail(err, GW_ERR_INVALID,
                   "the event time must be a Date or Timestamp, but %s is a %s", name,
                   time->type_name);
}

static gw_status set_attributes(gw_schema *schema, const gw_spec *spec, gw_arena *arena,
                                gw_error *err)
{
    gw_attribute *attributes = gw_arena_alloc(arena, spec->count * sizeof *attributes);
    const gw_attribute **by_name = gw_arena_alloc(arena, spec->count * sizeof *by_name);
    GW_SCOPED(gw_buffer_free) gw_buffer plain = {0};
    gw_buffer_add_spec(&plain, spec);
    schema->spec = plain.failed ? NULL : gw_arena_copy(arena, plain.data, plain.size);
    if (!attributes || !by_name || !schema->spec) return gw_fail_memory(err);
    for (size_t i = 0; i < spec->count; i++) {
        attributes[i] = spec->attributes[i].attribute;
        by_name[i] = &attributes[i];
    }
    qsort(by_name, spec->count, sizeof *by_name, compare_names);
    for (size_t i = 1; i < spec->count; i++)
        if (compare_names(&by_name[i - 1], &by_name[i]) == 0)
            return gw_fail(err, GW_ERR_INVALID, "two attributes are called %s", by_name[i]->name);
    schema->attributes = attributes;
    schema->attribute_count = spec->count;
    schema->by_name = by_name;
    return GW_OK;
}

static gw_status append(gw_spec *spec, gw_spec_attribute attribute, gw_error *err)
{
    if (!GW_RESERVE(spec->attributes, spec->capacity, spec->count + 1)) return gw_fail_memory(err);
    spec->attributes[spec->count++] = attribute;
    return GW_OK;
}

static gw_status check_declared(const gw_schema *schema, gw_error *err)
{
    if (gw_schema_index(schema, GW_LOG_TIME_ATTRIBUTE) >= 0)
        return gw_fail(err, GW_ERR_INVALID,
                       "no attribute may be called " GW_LOG_TIME_ATTRIBUTE ": replay adds it");
    if (strlen(schema->spec) > GW_MAX_SPEC_SIZE)
        return gw_fail(err, GW_ERR_INVALID, "the spec, in its plain form, is longer than %d KiB",
                       GW_MAX_SPEC_SIZE >> 10);
    return GW_OK;
}

typedef enum { FOR_TYPE, FOR_REPLAY, FOR_RESULTS } purpose;

/* False if memory has run out. */
static bool set_identity(gw_schema *schema, const gw_identity *identity, gw_arena *arena)
{
    schema->topic = gw_arena_string(arena, identity->topic ? identity->topic : "");
    schema->id = identity->id ? gw_arena_string(arena, identity->id) : schema->topic;
    schema->revision = identity->revision;
    schema->attached = identity->attached;
    if (identity->layer_of) schema->layer_of = gw_arena_string(arena, identity->layer_of);
    if (identity->layer_filter)
        schema->layer_filter = gw_arena_string(arena, identity->layer_filter);
    return schema->topic && schema->id && !schema->layer_of == !identity->layer_of &&
           !schema->layer_filter == !identity->layer_filter;
}

static gw_status make(const gw_type_options *options, const gw_identity *identity, purpose use,
                      gw_schema **made, gw_error *err)
{
    static const gw_spec_attribute log_time = {
        .attribute = {
            .name = GW_LOG_TIME_ATTRIBUTE, .type_name = "Date", .options = "", .kind = GW_DATE}};
    if (!options) return gw_fail(err, GW_ERR_INVALID, "a type needs a name");
    const bool is_geomesas =
        options->wire == GW_WIRE_GEOMESA && !identity->attached && !identity->layer_of;
    gw_status status = check_options(options, use != FOR_TYPE || is_geomesas, err);
    if (status != GW_OK) return status;
    gw_arena *arena = gw_arena_new();
    owned_schema *owned = arena ? gw_arena_alloc(arena, sizeof *owned) : NULL;
    if (!owned) {
        gw_arena_free(arena);
        return gw_fail_memory(err);
    }
    owned->arena = arena;
    gw_schema *schema = &owned->schema;
    *schema = (gw_schema){.name = gw_arena_string(arena, options->name),
                          .expiry_ms = options->expiry_ms,
                          .retention_ms = options->retention_ms,
                          .partitions = options->partitions ? options->partitions : 1,
                          .wire = options->wire,
                          .thin_after_ms = options->thin_after_ms,
                          .keep_every_ms = options->keep_every_ms,
                          .of_events = options->of_events};
    GW_SCOPED(gw_spec_free) gw_spec spec = {0};
    status = schema->name && set_identity(schema, identity, arena)
                 ? gw_spec_parse(options->spec, arena, &spec, err)
                 : gw_fail_memory(err);
    if (status == GW_OK && use == FOR_REPLAY) status = append(&spec, log_time, err);
    if (status == GW_OK) status = choose_geometry(&spec, &schema->geometry_index, err);
    if (status == GW_OK) status = set_attributes(schema, &spec, arena, err);
    if (status == GW_OK && use == FOR_TYPE) status = check_declared(schema, err);
    if (status == GW_OK) status = choose_time(schema, options->time_attribute, err);
    if (status == GW_OK) status = choose_crs(&spec, options->crs, &schema->crs, err);
    if (status == GW_OK)
        *made = schema;
    else
        gw_arena_free(arena);
    return status;
}

gw_status gw_schema_new(const gw_type_options *options, const char *topic, uint32_t revision,
                        gw_schema **schema, gw_error *err)
{
    return make(options, &(gw_identity){.topic = topic, .revision = revision}, FOR_TYPE, schema,
                err);
}

gw_status gw_schema_with_identity(const gw_type_options *options, const gw_identity *identity,
                                  gw_schema **schema, gw_error *err)
{
    return make(options, identity, FOR_TYPE, schema, err);
}

static gw_identity identity_of(const gw_schema *schema)
{
    return (gw_identity){schema->topic,    schema->id,       schema->revision,
                         schema->attached, schema->layer_of, schema->layer_filter};
}

gw_status gw_schema_of_results(const gw_type_options *options, gw_schema **schema, gw_error *err)
{
    return make(options, &(gw_identity){.revision = 1}, FOR_RESULTS, schema, err);
}

void gw_schema_free(gw_schema *schema)
{
    if (schema) gw_arena_free(((owned_schema *)schema)->arena);
}

gw_type_options gw_schema_options(const gw_schema *schema)
{
    return (gw_type_options){
        .name = schema->name,
        .spec = schema->spec,
        .time_attribute =
            schema->time_index < 0 ? NULL : schema->attributes[schema->time_index].name,
        .crs = schema->crs.name,
        .expiry_ms = schema->expiry_ms,
        .retention_ms = schema->retention_ms,
        .partitions = schema->partitions,
        .wire = schema->wire,
        .thin_after_ms = schema->thin_after_ms,
        .keep_every_ms = schema->keep_every_ms,
        .of_events = schema->of_events,
    };
}

gw_status gw_schema_with_log_time(const gw_schema *schema, gw_schema **extended, gw_error *err)
{
    const gw_type_options options = gw_schema_options(schema);
    const gw_identity identity = identity_of(schema);
    return make(&options, &identity, FOR_REPLAY, extended, err);
}

bool gw_attribute_holds(const gw_attribute *wide, const gw_attribute *narrow)
{
    return strcmp(wide->type_name, narrow->type_name) == 0 ||
           (wide->kind == GW_LONG && narrow->kind == GW_INTEGER) ||
           (wide->kind == GW_DOUBLE && (narrow->kind == GW_INTEGER || narrow->kind == GW_FLOAT)) ||
           (wide->kind == GW_GEOMETRY && narrow->kind == GW_GEOMETRY &&
            wide->geometry_type == GW_ANY_GEOMETRY);
}

static gw_status widen(const gw_schema *schema, const gw_spec_attribute *wide, gw_arena *arena,
                       gw_spec *spec, gw_error *err)
{
    int index;
    const gw_status status = gw_schema_find(schema, wide->attribute.name, &index, err);
    if (status != GW_OK) return status;
    gw_attribute *old = &spec->attributes[index].attribute;
    if (!gw_attribute_holds(&wide->attribute, old))
        return gw_fail(err, GW_ERR_INVALID,
                       "%s cannot change from %s to %s: Integer widens to Long or Double, Float to "
                       "Double, and a geometry to Geometry",
                       old->name, old->type_name, wide->attribute.type_name);
    if (schema->wire == GW_WIRE_GEOMESA && wide->attribute.kind != old->kind)
        return gw_fail(err, GW_ERR_INVALID,
                       "%s cannot change from %s to %s: GeoMesa would misread the old records",
                       old->name, old->type_name, wide->attribute.type_name);
    if (wide->starred && index != schema->geometry_index)
        return gw_fail(err, GW_ERR_INVALID, "the default geometry cannot change to %s", old->name);
    GW_SCOPED(gw_buffer_free) gw_buffer options = {0};
    gw_buffer_printf(&options, "%s%s", old->options, wide->attribute.options);
    *old = wide->attribute;
    old->options = options.failed ? NULL : gw_arena_copy(arena, options.data, options.size);
    return old->options ? GW_OK : gw_fail_memory(err);
}

/* Widens or appends the attributes that `text` names. */
static gw_status alter_spec(const gw_schema *schema, const char *text, bool widening,
                            gw_arena *arena, gw_spec *spec, gw_error *err)
{
    if (!text) return GW_OK;
    GW_SCOPED(gw_spec_free) gw_spec change;
    gw_status status = gw_spec_parse(text, arena, &change, err);
    if (status == GW_OK && change.user_data)
        status = gw_fail(err, GW_ERR_INVALID, "the user data of a type cannot be altered");
    for (size_t i = 0; status == GW_OK && i < change.count; i++) {
        const gw_spec_attribute *a = &change.attributes[i];
        if (widening)
            status = widen(schema, a, arena, spec, err);
        else if (gw_schema_index(schema, a->attribute.name) >= 0)
            status = gw_fail(err, GW_ERR_INVALID, "%s already has an attribute called %s",
                             schema->name, a->attribute.name);
        else
            status = append(spec, *a, err);
    }
    return status;
}

static void alter_settings(const gw_alteration *alteration, gw_type_options *options)
{
    if (alteration->expiry_ms) options->expiry_ms = *alteration->expiry_ms;
    if (alteration->retention_ms) options->retention_ms = *alteration->retention_ms;
    if (alteration->thin_after_ms) options->thin_after_ms = *alteration->thin_after_ms;
    if (!options->thin_after_ms) options->keep_every_ms = 0;
    if (alteration->keep_every_ms) options->keep_every_ms = *alteration->keep_every_ms;
    if (alteration->of_events) options->of_events = *alteration->of_events;
}

gw_status gw_schema_alter(const gw_schema *schema, const gw_alteration *alteration,
                          gw_schema **altered, gw_error *err)
{
    if (!alteration) return gw_fail(err, GW_ERR_INVALID, "alter: alteration is NULL");
    gw_arena *arena = gw_arena_new();
    if (!arena) return gw_fail_memory(err);
    GW_SCOPED(gw_spec_free) gw_spec spec;
    GW_SCOPED(gw_buffer_free) gw_buffer text = {0};
    gw_status status = gw_spec_parse(schema->spec, arena, &spec, err);
    if (status == GW_OK) status = alter_spec(schema, alteration->widen, true, arena, &spec, err);
    if (status == GW_OK) status = alter_spec(schema, alteration->add, false, arena, &spec, err);
    if (status == GW_OK) {
        gw_buffer_add_spec(&text, &spec);
        gw_type_options options = gw_schema_options(schema);
        options.spec = gw_buffer_string(&text);
        alter_settings(alteration, &options);
        gw_identity identity = identity_of(schema);
        identity.revision++;
        status =
            options.spec ? make(&options, &identity, FOR_TYPE, altered, err) : gw_fail_memory(err);
    }
    gw_arena_free(arena);
    return status;
}
