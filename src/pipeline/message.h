/* What flows between stages: a flat array of named values. All of it is lent for one call. */
#ifndef GW_PIPELINE_MESSAGE_H
#define GW_PIPELINE_MESSAGE_H

#include "format/reader.h"
#include "wire/erasure.h"

#include <geowake/feature.h>

/* From JSON come GW_NULL, GW_BOOLEAN, GW_LONG, GW_DOUBLE, GW_STRING, and GW_LIST and GW_MAP of any
 * of these. A type or a mapping gives the other kinds too. */
typedef struct {
    gw_text name;
    gw_value value;
} gw_member;

typedef enum {
    GW_MESSAGE_CHANGE,
    GW_MESSAGE_DELETE, /* Of `id`. No fields. */
    GW_MESSAGE_CLEAR,  /* Of all that came before it in its partition. No id and no fields. */
    /* No fields: sinks write `payload` as it is, and `id` as its key. For a topic, NULL data is a
     * tombstone, and the partition GW_ALL_PARTITIONS gives each partition a copy. */
    GW_MESSAGE_TEXT,
    GW_MESSAGE_ERASURE /* No fields. Every stage passes it on, and no sink gets it. */
} gw_message_kind;

/* The version of a type's feature that a message was made from, whatever stages have done to its
 * id and time. */
typedef struct {
    uint64_t id_hash; /* 0 if there is none. */
    int64_t time_ms;
} gw_ancestor;

typedef struct {
    gw_message_kind kind;
    gw_text id; /* The feature's id, or the Kafka key. NULL data if there is none. */
    const gw_member *fields;
    size_t count;
    int64_t time_ms;     /* The feature's time, or the Kafka timestamp, or when it was read. */
    int64_t log_time_ms; /* The same, but a feature's log time. */
    int partition;       /* Of the source, below GW_MAX_PARTITIONS. */
    int64_t offset;      /* In a file, the line. -1 for a message that a stage made up. */
    gw_text payload;     /* As a topic or file held it, for dead letters. Otherwise NULL data. */
    gw_text key;         /* Likewise. */
    const gw_feature *feature; /* Not NULL while the fields are exactly this feature's. */
    const gw_row *row;         /* If it is straight from a row of a file. Otherwise NULL. */
    const gw_value *key_value; /* The key, if it is a JSON object or array. Otherwise NULL. */
    const gw_crs *crs; /* Of its geometries. NULL if no one has said: WGS 84, or a type's. */
    gw_ancestor ancestor;
    gw_text topic_key; /* For a topic, if it is not the id. Otherwise NULL data. */
    /* Tells a message that a stage made up from its others, and is the same when it is made again.
     */
    uint64_t origin_hash;
    const gw_erasure *erasure; /* Only of that kind. */
    bool id_is_key;            /* The id is a Kafka key that no stage has replaced. */
    bool is_hidden;  /* A delete that stands for a change at `time_ms` to a version out of sight. */
    bool is_renamed; /* A delete or clear of records to which a stage gave ids that it lacks. */
} gw_message;

/* For whoever would act on a delete. */
static inline gw_status gw_message_check_delete(const gw_message *message, gw_error *err)
{
    if (message->kind != GW_MESSAGE_DELETE || !message->is_renamed) return GW_OK;
    return gw_fail(err, GW_ERR_INVALID,
                   "a stage takes $id from a record's fields, and a delete has none: nothing was "
                   "deleted");
}

/* The one field of a record that is no JSON object. */
#define GW_VALUE_FIELD "$value"

/* NULL if there is no such field. */
const gw_value *gw_message_get(const gw_message *message, gw_text name);

/* The feature's default geometry, or else the first field that is a geometry, or else the first
 * that is GeoJSON and has yet to be converted, or NULL. */
const gw_value *gw_message_geometry(const gw_message *message);

/* A change with the feature's id, times and attributes. `fields` has room for all of these. */
gw_message gw_message_of_feature(const gw_feature *feature, gw_member *fields);

/* A string if the bytes are UTF-8, otherwise bytes; null for NULL data. */
gw_value gw_value_of_payload(gw_text payload);

/* As one object. Geometries are GeoJSON, and times ISO 8601. */
void gw_json_add_fields(gw_buffer *buffer, const gw_member *fields, size_t count);
void gw_json_add_field_value(gw_buffer *buffer, const gw_value *value);

/* Reads JSON into values, and allocates nothing once it is warm. Zero is ready. */
typedef struct {
    gw_json_stream *stream;
    gw_arena *arena;
    gw_text text, key;
    gw_member *stack;
    size_t count, capacity, open;
} gw_json_values;

/* Both results borrow from `text`, and last until the next call. An integer beyond 64 bits becomes
 * a string. For gw_json_read_fields, the document must be an object. */
gw_status gw_json_read_value(gw_json_values *reader, gw_text text, gw_value *value, gw_error *err);
gw_status gw_json_read_fields(gw_json_values *reader, gw_text text, const gw_member **fields,
                              size_t *count, gw_error *err);
/* Takes any document: one that is no object becomes the field GW_VALUE_FIELD. */
gw_status gw_json_read_record(gw_json_values *reader, gw_text text, gw_message *message,
                              gw_error *err);
void gw_json_values_free(gw_json_values *reader);

/* For a stage that reads named fields. Fails if the record is no JSON object, and so has none. */
gw_status gw_message_check_object(const gw_message *message, gw_error *err);

#endif
