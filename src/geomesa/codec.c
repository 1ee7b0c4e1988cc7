/* The envelope around a feature, and the choice between Kryo and Avro. */
#include "geomesa/codec.h"

#include "base/text.h"
#include "feature/feature.h"
#include "feature/label.h"
#include "feature/packed.h"
#include "geomesa/avro.h"
#include "geomesa/kryo.h"

#include <stdlib.h>

/* Before GeoMesa 2.1 a key was 1, a letter for the action, and the producer's time. */
enum { OLD_KEY_SIZE = 10, OLD_KEY_VERSION = 1 };

struct gw_geomesa_codec {
    gw_kryo_type type;
    int native_version; /* What `avro-native` writes. */
    gw_java_reader in;
    gw_value *decoded;
    /* Encoding has its own memory, so that it can take a message that was just decoded. */
    gw_buffer packed, scratch;
    gw_arena *arena;
    gw_value *checked;
    bool is_json[];
};

static bool has_json_option(const gw_attribute *attribute)
{
    static const char option[] = ":json=true";
    const char *found = strcasestr(attribute->options, option);
    return attribute->kind == GW_STRING && found && strchr(":", found[sizeof option - 1]);
}

static int choose_native_version(const gw_schema *schema)
{
    int version = GW_AVRO_OPAQUE;
    for (size_t i = 0; i < schema->attribute_count; i++) {
        const gw_attribute *attribute = &schema->attributes[i];
        /* GeoMesa cannot write these natively, so its readers have seldom met them. */
        if (attribute->kind == GW_MAP && attribute->key_kind != GW_STRING) return GW_AVRO_OPAQUE;
        if (attribute->kind == GW_LIST || attribute->kind == GW_MAP) version = GW_AVRO_NATIVE;
    }
    return version;
}

gw_status gw_geomesa_codec_new(const gw_schema *schema, gw_geomesa_codec **codec, gw_error *err)
{
    const size_t count = schema->attribute_count;
    gw_geomesa_codec *made = calloc(1, sizeof *made + count * sizeof *made->is_json);
    if (!made || !(made->in.arena = gw_arena_new()) || !(made->arena = gw_arena_new()) ||
        !(made->decoded = calloc(2 * count + 1, sizeof(gw_value)))) {
        gw_geomesa_codec_free(made);
        return gw_fail_memory(err);
    }
    made->checked = made->decoded + count;
    made->type = (gw_kryo_type){schema, made->is_json};
    made->native_version = choose_native_version(schema);
    for (size_t i = 0; i < count; i++)
        made->is_json[i] = has_json_option(&schema->attributes[i]);
    *codec = made;
    return GW_OK;
}

void gw_geomesa_codec_free(gw_geomesa_codec *codec)
{
    if (!codec) return;
    gw_arena_free(codec->in.arena);
    gw_buffer_free(&codec->in.scratch);
    gw_buffer_free(&codec->in.raw);
    gw_buffer_free(&codec->in.gathered);
    gw_arena_free(codec->arena);
    gw_buffer_free(&codec->packed);
    gw_buffer_free(&codec->scratch);
    free(codec->decoded);
    free(codec);
}

/* With a null `key`, the value holds the id. */
static gw_status decode_change(gw_geomesa_codec *codec, gw_bytes key, gw_bytes value, bool kryo,
                               gw_geomesa_message *message, gw_error *err)
{
    if (value.size == 0) return gw_fail(err, GW_ERR_INVALID, "the value is empty");
    if (value.size > GW_MAX_FEATURE_SIZE)
        return gw_fail(err, GW_ERR_INVALID, "the value has %zu bytes; the limit is %d", value.size,
                       GW_MAX_FEATURE_SIZE);
    const gw_schema *schema = codec->type.schema;
    gw_java_reader *in = &codec->in;
    gw_arena_reset(in->arena);
    in->out_of_memory = false;
    *message =
        (gw_geomesa_message){GW_GEOMESA_CHANGE, gw_bytes_text(key), .values = codec->decoded};
    const gw_status status =
        kryo ? gw_kryo_read(in, &codec->type, value, !key.data, codec->decoded, message, err)
             : gw_avro_read(in, schema, value, codec->decoded, message, err);
    for (size_t i = message->written; i < schema->attribute_count; i++)
        codec->decoded[i].kind = GW_NULL;
    if (!message->label.data) message->label = gw_text_of("");
    if (!message->id.data) message->id = gw_text_of("");
    return status;
}

static gw_status decode_old_envelope(gw_geomesa_codec *codec, uint8_t letter, gw_bytes value,
                                     gw_geomesa_message *message, gw_error *err)
{
    if (letter == 'C') return decode_change(codec, (gw_bytes){NULL, 0}, value, true, message, err);
    if (letter == 'D' && value.size)
        *message = (gw_geomesa_message){GW_GEOMESA_DELETE, .id = gw_bytes_text(value)};
    else if (letter == 'X' && !value.size)
        *message = (gw_geomesa_message){.action = GW_GEOMESA_CLEAR};
    else
        return gw_fail(err, GW_ERR_INVALID, "the value does not suit its key");
    return GW_OK;
}

gw_status gw_geomesa_decode(gw_geomesa_codec *codec, gw_bytes key, gw_bytes value, gw_bytes header,
                            gw_geomesa_message *message, gw_error *err)
{
    if (!key.data) return gw_fail(err, GW_ERR_INVALID, "the key is null");
    const uint8_t version = header.size == 1 ? header.data[0] : 0;
    const bool says_kryo = version == gw_geomesa_header_of(GW_GEOMESA_KRYO);
    const bool says_avro = version == gw_geomesa_header_of(GW_GEOMESA_AVRO);
    if (!says_kryo && !says_avro && key.size == OLD_KEY_SIZE && key.data[0] == OLD_KEY_VERSION) {
        const gw_status status = decode_old_envelope(codec, key.data[1], value, message, err);
        if (status != GW_ERR_INVALID) return status;
    }
    if (!value.data || (key.size == 0 && value.size == 0)) {
        *message = (gw_geomesa_message){key.size ? GW_GEOMESA_DELETE : GW_GEOMESA_CLEAR,
                                        .id = gw_bytes_text(key)};
        return GW_OK;
    }
    const bool kryo = says_kryo || (!says_avro && value.size && value.data[0] <= GW_KRYO_LAYOUT);
    return decode_change(codec, key, value, kryo, message, err);
}

/* Packs the values and reads them back, so that they are held to the rules of every other writer
 * and have their attributes' own kinds. */
static gw_status check_values(gw_geomesa_codec *codec, const gw_value *values, size_t count,
                              gw_error *err)
{
    const gw_schema *schema = codec->type.schema;
    gw_buffer_clear(&codec->packed);
    const gw_status status = gw_attributes_pack(schema, values, count, &codec->packed, err);
    if (status == GW_OK)
        gw_feature_get_all(&(gw_feature){schema, .packed = codec->packed.data}, codec->checked,
                           schema->attribute_count);
    return status;
}

gw_status gw_geomesa_encode(gw_geomesa_codec *codec, gw_geomesa_form form, const gw_value *values,
                            size_t count, gw_text label, gw_buffer *out, gw_error *err)
{
    gw_status status = gw_label_check(label, err);
    if (status == GW_OK) status = check_values(codec, values, count, err);
    if (status != GW_OK) return status;
    const size_t start = out->size;
    const int version = form == GW_GEOMESA_AVRO_NATIVE ? codec->native_version : GW_AVRO_OPAQUE;
    gw_arena_reset(codec->arena);
    status = form == GW_GEOMESA_KRYO
                 ? gw_kryo_write(&codec->type, codec->checked, label, codec->arena, out, err)
                 : gw_avro_write(codec->type.schema, version, codec->checked, label,
                                 &codec->scratch, out, err);
    if (status == GW_OK) status = gw_buffer_status(out, err);
    if (status == GW_OK && out->size - start > GW_MAX_FEATURE_SIZE)
        status = gw_fail(err, GW_ERR_INVALID, "the feature takes %zu bytes; the limit is %d",
                         out->size - start, GW_MAX_FEATURE_SIZE);
    if (status != GW_OK) out->size = start;
    return status;
}
