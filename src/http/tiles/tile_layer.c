#include "http/tiles/tile_layer.h"

#include "base/text.h"
#include "feature/value_text.h"

#include "vector_tile.pb-c.h"

static void pack(gw_buffer *out, const ProtobufCMessage *message)
{
    uint8_t *room = gw_buffer_reserve(out, protobuf_c_message_get_packed_size(message));
    if (room) out->size += protobuf_c_message_pack(message, room);
}

/* What a tile has no type for is written as results write it. */
static void pack_value(gw_tile_layer *layer, const gw_value *value)
{
    GwMvt__Value message = GW_MVT__VALUE__INIT;
    switch (value->kind) {
    case GW_INTEGER:
    case GW_LONG:
        message.has_integer = true;
        message.integer = value->integer;
        break;
    case GW_FLOAT:
        message.has_single = true;
        message.single = (float)value->real;
        break;
    case GW_DOUBLE:
        message.has_real = true;
        message.real = value->real;
        break;
    case GW_BOOLEAN:
        message.has_boolean = true;
        message.boolean = value->boolean;
        break;
    default:
        layer->text.size = 0;
        gw_buffer_add_value(&layer->text, value);
        message.has_text = true;
        message.text =
            (ProtobufCBinaryData){layer->text.size, (uint8_t *)gw_buffer_text(&layer->text).data};
    }
    layer->value.size = 0;
    pack(&layer->value, &message.base);
}

void gw_tile_layer_tag(gw_tile_layer *layer, size_t key, const gw_value *value)
{
    if (value->kind == GW_NULL) return;
    pack_value(layer, value);
    const uint32_t tag[] = {(uint32_t)key,
                            gw_text_set_add(&layer->values, gw_buffer_text(&layer->value))};
    layer->tags.failed |= tag[1] == GW_NO_NUMBER;
    gw_buffer_add(&layer->tags, tag, sizeof tag);
}

void gw_tile_layer_add(gw_tile_layer *layer, const gw_tile_pen *pen)
{
    for (gw_tile_kind kind = 0; kind < GW_TILE_KINDS; kind++) {
        const gw_buffer *words = &pen->drawings[kind].words;
        if (!words->size) continue;
        GwMvt__Feature feature = GW_MVT__FEATURE__INIT, *only = &feature;
        feature.tags = (uint32_t *)layer->tags.data;
        feature.n_tags = layer->tags.size / sizeof(uint32_t);
        feature.has_type = true;
        feature.type = kind + 1;
        feature.geometry = (uint32_t *)words->data;
        feature.n_geometry = words->size / sizeof(uint32_t);
        GwMvt__Layer piece = GW_MVT__LAYER__INIT;
        piece.features = &only;
        piece.n_features = 1;
        pack(&layer->features, &piece.base);
    }
    layer->tags.size = 0;
}

size_t gw_tile_layer_size(const gw_tile_layer *layer)
{
    return layer->features.size + layer->values.texts.size + 2 * layer->values.count;
}

gw_status gw_tile_layer_finish(gw_tile_layer *layer, const char *name, const char **keys,
                               size_t key_count, gw_buffer *tile, gw_error *err)
{
    if (layer->value.failed || layer->tags.failed || layer->text.failed) return gw_fail_memory(err);
    /* Readers recognise a tile by a name that comes first. */
    GW_SCOPED(gw_buffer_free) gw_buffer whole = {0};
    GwMvt__Layer head = GW_MVT__LAYER__INIT, tail = GW_MVT__LAYER__INIT;
    head.name = (char *)name;
    pack(&whole, &head.base);
    gw_buffer_add(&whole, layer->features.data, layer->features.size);
    for (uint32_t i = 0; i < layer->values.count; i++) {
        const gw_text value = gw_text_set_get(&layer->values, i);
        GwMvt__Layer piece = GW_MVT__LAYER__INIT;
        piece.values = &(ProtobufCBinaryData){value.size, (uint8_t *)value.data};
        piece.n_values = 1;
        pack(&whole, &piece.base);
    }
    tail.keys = (char **)keys;
    tail.n_keys = key_count;
    tail.has_extent = tail.has_version = true;
    tail.extent = GW_TILE_EXTENT;
    tail.version = 2;
    pack(&whole, &tail.base);

    GwMvt__Tile message = GW_MVT__TILE__INIT;
    message.layers = &(ProtobufCBinaryData){whole.size, whole.data};
    message.n_layers = 1;
    pack(tile, &message.base);
    return layer->features.failed || whole.failed || tile->failed ? gw_fail_memory(err) : GW_OK;
}

void gw_tile_layer_free(gw_tile_layer *layer)
{
    gw_buffer_free(&layer->features);
    gw_text_set_free(&layer->values);
    gw_buffer_free(&layer->value);
    gw_buffer_free(&layer->tags);
    gw_buffer_free(&layer->text);
    *layer = (gw_tile_layer){0};
}
