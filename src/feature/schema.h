/* Making schemas. */
#ifndef GW_FEATURE_SCHEMA_H
#define GW_FEATURE_SCHEMA_H

#include <geowake/schema.h>

/* Checks every option, and copies all that it keeps. Type names are 1 to 128 ASCII letters, digits,
 * `_`, `-` and `.`, starting with none of the last two. */
gw_status gw_schema_new(const gw_type_options *options, const char *topic, uint32_t revision,
                        gw_schema **schema, gw_error *err);

/* What a schema holds besides its options. */
typedef struct {
    const char *topic;
    const char *id; /* NULL: the topic. */
    uint32_t revision;
    bool attached;
    const char *layer_of, *layer_filter;
} gw_identity;

/* As gw_schema_new. A type in GeoMesa's catalog may have any printable name. */
gw_status gw_schema_with_identity(const gw_type_options *options, const gw_identity *identity,
                                  gw_schema **schema, gw_error *err);

/* The options that would make `schema`. They borrow from it. */
gw_type_options gw_schema_options(const gw_schema *schema);

typedef struct {
    char text[GW_MAX_NAME_SIZE + 2];
} gw_column_name;

/* For a column that joins the schema's: `wanted`, with `_` before it while an attribute has that
 * name. With `is_folder` the `_` comes after it and case is ignored, since readers of datasets pass
 * over a folder that begins with one. */
gw_column_name gw_schema_unused_name(const gw_schema *schema, const char *wanted, bool is_folder);

/* Whether `wide` has the same type as `narrow`, or one that holds all its values. */
bool gw_attribute_holds(const gw_attribute *wide, const gw_attribute *narrow);

/* The next revision. */
gw_status gw_schema_alter(const gw_schema *schema, const gw_alteration *alteration,
                          gw_schema **altered, gw_error *err);

/* The same, with GW_LOG_TIME_ATTRIBUTE (a Date) appended. */
gw_status gw_schema_with_log_time(const gw_schema *schema, gw_schema **extended, gw_error *err);

/* For rows that are worked out and never stored, which may have GW_LOG_TIME_ATTRIBUTE anywhere. */
gw_status gw_schema_of_results(const gw_type_options *options, gw_schema **schema, gw_error *err);

void gw_schema_free(gw_schema *schema);

/* As a spec writes it: `Integer`, `List`, `Geometry`. */
const char *gw_kind_name(gw_kind kind);

static inline bool gw_kind_is_whole(gw_kind kind)
{
    return kind == GW_INTEGER || kind == GW_LONG;
}

static inline bool gw_kind_is_real(gw_kind kind)
{
    return kind == GW_FLOAT || kind == GW_DOUBLE;
}

static inline bool gw_kind_is_number(gw_kind kind)
{
    return kind >= GW_INTEGER && kind <= GW_DOUBLE;
}

static inline bool gw_kind_is_time(gw_kind kind)
{
    return kind == GW_DATE || kind == GW_TIMESTAMP;
}

#endif
