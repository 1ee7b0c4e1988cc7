/** What a type's features look like. */
#ifndef GEOWAKE_SCHEMA_H
#define GEOWAKE_SCHEMA_H

#include <geowake/value.h>

#define GW_MAX_ATTRIBUTES 4096
#define GW_MAX_NAME_SIZE 1024 /**< Bytes in an attribute's name. */
#define GW_MAX_SPEC_SIZE (512 << 10)
#define GW_MAX_ID_SIZE 1024
#define GW_MAX_FEATURE_SIZE (16 << 20) /**< Encoded bytes. */
#define GW_MAX_PARTITIONS 1024

/** The attribute that a replay by log time adds to each feature. No type may declare it. */
#define GW_LOG_TIME_ATTRIBUTE "KafkaLogTime"

typedef struct {
    const char *name;
    const char *type_name; /**< As a spec writes it: `Integer`, `List[String]`, `Point`. */
    const char *options;   /**< As a spec writes them: `:srid=4326`. Empty if none. */
    gw_kind kind;
    gw_kind key_kind;               /**< Of a map's keys. */
    gw_kind item_kind;              /**< Of a list's items or a map's values. */
    gw_geometry_type geometry_type; /**< Of a geometry. */
} gw_attribute;

/** Whose records a type's topic holds. */
typedef enum { GW_WIRE_GEOWAKE, GW_WIRE_GEOMESA } gw_wire;

/** One revision of a type. Immutable, and made by the library only. */
typedef struct {
    const char *name;
    const char *spec; /**< The GeoMesa spec string in its plain form, with options and user data. */
    const gw_attribute *attributes;
    size_t attribute_count;
    int geometry_index; /**< The default geometry, or -1. */
    int time_index;     /**< The event-time attribute, or -1 for a type that goes by log time. */
    gw_crs crs;
    int64_t expiry_ms;    /**< 0: features never expire. */
    int64_t retention_ms; /**< 0: records are kept for ever. */
    int partitions;
    uint32_t revision; /**< From 1; each alteration adds one, or in GeoMesa's catalog more. */
    const char *topic;
    const gw_attribute *const *by_name; /**< The attributes again, in strcmp order. */
    const char *id; /**< Outlasts a rename, and differs from that of a dropped namesake. */
    gw_wire wire;
    bool attached;            /**< The topic is another's: dropping the type leaves it alone. */
    const char *layer_of;     /**< The name of the type that a layer shows. NULL for other types. */
    const char *layer_filter; /**< NULL if there is none. */
    int64_t thin_after_ms, keep_every_ms; /**< 0: the past is not thinned. */
    bool of_events;
} gw_schema;

/** How to make a type. Zero is the default for every field but `name` and `spec`. */
typedef struct {
    const char *name;
    const char *spec;           /**< `name:String,dtg:Date,*geom:Point:srid=4326` */
    const char *time_attribute; /**< A Date or Timestamp attribute. NULL: go by log time. */
    const char *crs;            /**< NULL: the spec's srid, or else WGS 84. */
    int64_t expiry_ms;
    int64_t retention_ms;
    int partitions; /**< 0: one. */
    gw_wire wire;   /**< GW_WIRE_GEOMESA makes a type that GeoMesa finds in the catalog too. */
    /** Give both or neither. Of the versions that were written more than `thin_after_ms` ago, each
     *  feature keeps the last in each interval of `keep_every_ms`. */
    int64_t thin_after_ms, keep_every_ms;
    /** Its ids never repeat. So a live view holds only the newest features, and the retention keeps
     *  no last versions. */
    bool of_events;
} gw_type_options;

/** How to change a type. Zero leaves a thing as it is. */
typedef struct {
    const char *add;   /**< A spec of attributes to append. Old records read as null there. */
    const char *widen; /**< A spec of attributes with wider types, which hold every old value:
                            Integer to Long or Double, Float to Double, a geometry to Geometry. */
    const int64_t *expiry_ms;     /**< Points at 0 to remove the expiry. */
    const int64_t *retention_ms;  /**< Points at 0 to keep records for ever. */
    const int64_t *thin_after_ms; /**< Points at 0 to thin no more. */
    const int64_t *keep_every_ms;
    const bool *of_events;
} gw_alteration;

/** The index of the attribute called `name`, or -1. */
GW_API int gw_schema_index(const gw_schema *schema, const char *name);

/** As gw_schema_index, but fails with a message that suggests the nearest name. */
GW_API gw_status gw_schema_find(const gw_schema *schema, const char *name, int *index,
                                gw_error *err);

/** Reads a value of `attribute` as results write it: WKT for a geometry, base64 for bytes, JSON
 *  for a list or map. Empty text is null, except for a string or bytes. The value borrows from
 * `text` and `arena`. */
GW_API gw_status gw_value_parse(const gw_attribute *attribute, gw_text text, gw_arena *arena,
                                gw_value *value, gw_error *err);

/** Reads the attribute at `index` as it would be read from a file or a record: a time in any
 *  spelling that means one thing, and `NA` as null. docs/mapping.md has the rule. */
GW_API gw_status gw_schema_parse_value(const gw_schema *schema, int index, gw_text text,
                                       gw_arena *arena, gw_value *value, gw_error *err);

#endif
