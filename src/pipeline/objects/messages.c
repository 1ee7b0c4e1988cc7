#include "pipeline/objects/messages.h"

#include "base/number.h"

/* A relation's values are ids. The others are JSON already. */
static void add_item(gw_buffer *out, const gw_object_property *property, const char *item)
{
    if (property->kind == GW_PROPERTY_RELATION)
        gw_json_add_string(out, gw_text_of(item));
    else
        gw_buffer_add_string(out, item);
}

static void add_document(gw_buffer *out, const gw_object_view *view, const gw_object *object)
{
    gw_buffer_add_string(out, ",\"val\":{");
    const char *separator = "";
    for (size_t i = 0; i < view->property_count; i++) {
        const gw_object_property *property = &view->properties[i];
        const gw_object_values *values = &object->values[i];
        const bool is_list = property->kind == GW_PROPERTY_RELATION;
        if (!is_list && !values->count) continue;
        gw_json_add_after(out, separator, property->name);
        separator = ",";
        gw_buffer_add_string(out, is_list ? ":[" : ":");
        for (size_t j = 0; j < values->count; j++) {
            if (j) gw_buffer_add_char(out, ',');
            add_item(out, property, values->items[j]);
        }
        if (is_list) gw_buffer_add_char(out, ']');
    }
    gw_buffer_add_char(out, '}');
}

static void add_identity(gw_buffer *out, const gw_object *object)
{
    gw_json_add_after(out, "\"id\":", object->id);
    if (object->table->type_name) gw_json_add_after(out, ",\"type\":", object->table->type_name);
}

void gw_json_add_object(gw_buffer *out, const gw_object_view *view, const gw_object *object)
{
    gw_buffer_add_char(out, '{');
    add_identity(out, object);
    add_document(out, view, object);
    gw_buffer_add_char(out, '}');
}

/* Opens the value with its sequence number. */
static gw_buffer *begin(gw_object_sender *sender)
{
    gw_buffer_clear(&sender->value);
    gw_buffer_add_string(&sender->value, "{\"seq\":");
    gw_buffer_add_integer(&sender->value, ++sender->sequence);
    return &sender->value;
}

/* `object` is NULL for a message about the whole view. An empty value is a tombstone. */
static void send(gw_object_sender *sender, const gw_object *object)
{
    gw_buffer *key = &sender->key, *value = &sender->value;
    gw_error *err = &sender->failure;
    if (err->status != GW_OK) return;
    gw_buffer_clear(key);
    gw_json_add_after(key, "{\"cell\":", sender->view->cell);
    gw_buffer_add_char(key, ',');
    if (object)
        add_identity(key, object);
    else
        gw_json_add_after(key, "\"view\":", sender->view->name);
    gw_buffer_add_char(key, '}');
    if (value->size) gw_buffer_add_char(value, '}');
    const gw_object_message message = {gw_buffer_text(key),
                                       value->size ? gw_buffer_text(value) : (gw_text){0}, !object};
    err->status = key->failed || value->failed ? gw_fail_memory(err)
                                               : sender->send(&message, sender->ctx, err);
}

void gw_object_send_discard(gw_object_sender *sender)
{
    gw_buffer *out = begin(sender);
    gw_json_add_after(out, ",\"cell\":", sender->view->cell);
    gw_json_add_after(out, ",\"type\":\"discard\",\"view\":", sender->view->name);
    send(sender, NULL);
}

void gw_object_send_event(gw_object_sender *sender, const gw_object *object, const char *type,
                          size_t property, size_t index, const char *old)
{
    const gw_object_property *definition = &sender->view->properties[property];
    gw_buffer *out = begin(sender);
    gw_json_add_after(out, ",\"view\":", sender->view->name);
    gw_json_add_after(out, ",\"type\":", type);
    gw_json_add_after(out, ",\"prop\":", definition->name);
    if (definition->kind == GW_PROPERTY_RELATION) gw_buffer_printf(out, ",\"idx\":%zu", index);
    gw_buffer_add_string(out, ",\"val\":");
    add_item(out, definition, object->values[property].items[index]);
    if (old) {
        gw_buffer_add_string(out, ",\"old\":");
        add_item(out, definition, old);
    }
    send(sender, object);
}

void gw_object_send_data(gw_object_sender *sender, const gw_object *object)
{
    gw_buffer_clear(&sender->value);
    if (object->published) {
        gw_buffer *out = begin(sender);
        gw_json_add_after(out, ",\"cell\":", sender->view->cell);
        if (sender->view->shares_topic) gw_json_add_after(out, ",\"view\":", sender->view->name);
        add_document(out, sender->view, object);
    }
    send(sender, object);
}

void gw_object_announce(gw_object_sender *sender, const gw_object *object)
{
    for (size_t i = 0; i < sender->view->property_count; i++)
        for (size_t j = 0; j < object->values[i].count; j++)
            gw_object_send_event(sender, object, "ins", i, j, NULL);
}

void gw_object_withdraw(gw_object_sender *sender, const gw_object *object)
{
    for (size_t i = 0; i < sender->view->property_count; i++)
        for (size_t j = object->values[i].count; j > 0; j--)
            gw_object_send_event(sender, object, "del", i, j - 1, NULL);
}
