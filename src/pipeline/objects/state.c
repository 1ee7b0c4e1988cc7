/* Events are sent as each value changes. An object arrives or goes once the feature has been taken
 * in. Its data waits for the flush, so that changes which are read together are one message. */
#include "pipeline/objects/state.h"

#include "base/number.h"
#include "feature/value_text.h"
#include "geo/geometry.h"
#include "pipeline/message.h"

#include <stdlib.h>

struct gw_objects {
    const gw_object_view *view;
    gw_arena *arena;
    gw_object_binding binding;
    gw_object_sender sender; /* Its failure is that of the whole state. */
    gw_object *touched, **touched_end, *waiting, *due, **due_end;
    gw_buffer text;
};

/* Keeps a lack of memory as the failure. */
static bool check(gw_objects *objects, bool has_memory)
{
    if (!has_memory) gw_error_set(&objects->sender.failure, GW_ERR_NOMEM, "out of memory");
    return has_memory;
}

static void touch(gw_objects *objects, gw_object *object)
{
    if (object->touched) return;
    object->touched = true;
    object->next_touched = NULL;
    *objects->touched_end = object;
    objects->touched_end = &object->next_touched;
}

static void tell(gw_objects *objects, gw_object *object, const char *type, size_t property,
                 size_t index, const char *old)
{
    object->changed = true;
    touch(objects, object);
    if (object->published && objects->view->change & GW_SEND_EVENTS)
        gw_object_send_event(&objects->sender, object, type, property, index, old);
}

static bool is_needed(const gw_object *object)
{
    bool needed = object->exists || object->in_cell || object->waiting || object->is_due;
    for (size_t i = 0; !needed && i < object->table->width; i++)
        needed = object->values[i].count > 0;
    return needed;
}

static void settle(gw_objects *objects, gw_object *object)
{
    const gw_object_view *view = objects->view;
    const bool shown = objects->sender.send && gw_object_is_shown(view, object);
    if (shown != object->published && view->change & GW_SEND_EVENTS)
        (shown ? gw_object_announce : gw_object_withdraw)(&objects->sender, object);
    if ((shown != object->published || (shown && object->changed)) && view->change & GW_SEND_DATA &&
        !object->is_due) {
        object->is_due = true;
        object->next_due = NULL;
        *objects->due_end = object;
        objects->due_end = &object->next_due;
    }
    object->published = shown;
    object->changed = object->touched = false;
    for (size_t i = 0; !object->exists && i < view->property_count; i++)
        if (view->properties[i].kind != GW_PROPERTY_RELATION)
            gw_object_values_free(&object->values[i]);
    if (!is_needed(object)) gw_object_delete(object);
}

static gw_status settle_touched(gw_objects *objects, gw_error *err)
{
    for (gw_object *object = objects->touched, *next; object; object = next) {
        next = object->next_touched;
        settle(objects, object);
    }
    objects->touched = NULL;
    objects->touched_end = &objects->touched;
    return gw_error_copy(err, &objects->sender.failure);
}

/* `json` is NULL for no value. */
static void set_value(gw_objects *objects, gw_object *object, size_t property, const char *json)
{
    gw_object_values *values = &object->values[property];
    const char *old = values->count ? values->items[0] : NULL;
    if (json && old ? strcmp(json, old) == 0 : json == old) return;
    if (json && !check(objects, gw_object_values_insert(values, 0, json))) return;
    tell(objects, object, !json ? "del" : old ? "upd" : "ins", property, 0, json ? old : NULL);
    if (old) gw_object_values_remove(values, values->count - 1);
}

static void relate(gw_object_link *link, const char *subject, const char *target, bool holds)
{
    gw_objects *objects = link->owner;
    const bool is_cell = link->property == GW_OBJECT_CELL;
    const bool by_target = !is_cell && objects->view->properties[link->property].keyed_by_target;
    gw_object *object = gw_object_ensure(&link->keyed->objects, by_target ? target : subject);
    if (!check(objects, object)) return;
    touch(objects, object);
    if (is_cell) {
        object->in_cell = holds;
        return;
    }
    gw_object_values *values = &object->values[link->property];
    const char *item = by_target ? subject : target;
    bool found = false;
    const size_t index = gw_object_values_seek(values, item, &found);
    if (holds ? !check(objects, gw_object_values_insert(values, index, item)) : !found) return;
    tell(objects, object, holds ? "ins" : "del", link->property, index, NULL);
    if (!holds) gw_object_values_remove(values, index);
}

static gw_status hear_fence(const gw_fence_event *event, void *link, gw_error *err)
{
    if (event->kind == GW_FENCE_ENTER || event->kind == GW_FENCE_EXIT)
        relate(link, event->feature, event->fence, event->kind == GW_FENCE_ENTER);
    return gw_error_copy(err, &((gw_object_link *)link)->owner->sender.failure);
}

static void add_target(gw_objects *objects, gw_object_values *targets, const gw_value *value)
{
    gw_buffer_clear(&objects->text);
    gw_buffer_add_value(&objects->text, value);
    const char *id = gw_buffer_string(&objects->text);
    if (!check(objects, id) || !*id) return;
    bool found = false;
    const size_t index = gw_object_values_seek(targets, id, &found);
    if (!found) check(objects, gw_object_values_insert(targets, index, id));
}

static void relate_missing(gw_object_link *link, const char *id, const gw_object_values *these,
                           const gw_object_values *from, bool holds)
{
    for (size_t i = 0; i < these->count; i++) {
        bool found = false;
        gw_object_values_seek(from, these->items[i], &found);
        if (!found) relate(link, id, these->items[i], holds);
    }
}

static void put_references(gw_object_link *link, const char *id, const gw_feature *feature)
{
    gw_object *subject = gw_object_ensure(&link->references, id);
    if (!check(link->owner, subject)) return;
    gw_object_values before = subject->values[0], now = {0};
    gw_value value = feature ? gw_feature_get(feature, link->attribute) : (gw_value){0};
    if (value.kind != GW_LIST) add_target(link->owner, &now, &value);
    for (gw_value item; value.kind == GW_LIST && gw_items_next(&value.items, &item);)
        add_target(link->owner, &now, &item);
    relate_missing(link, id, &before, &now, false);
    relate_missing(link, id, &now, &before, true);
    gw_object_values_free(&before);
    subject->values[0] = now;
    if (!now.count) gw_object_delete(subject);
}

static gw_status put_link(gw_object_link *link, const gw_object_input *input, const char *id,
                          const gw_feature *feature, gw_error *err)
{
    const gw_fence_origin origin = {0};
    if (input == link->fences &&
        (link->property != GW_OBJECT_CELL || strcmp(id, link->owner->view->cell) == 0))
        return gw_fence_engine_edit(link->engine, id, feature, &origin, err);
    if (input != link->subject) return GW_OK;
    if (link->fences)
        return feature ? gw_fence_engine_put(link->engine, feature, &origin, err)
                       : gw_fence_engine_remove(link->engine, id, GW_FENCE_DELETED, &origin, err);
    put_references(link, id, feature);
    return GW_OK;
}

static void add_location(gw_buffer *out, const gw_feature *feature, const gw_geometry *geometry)
{
    gw_point centre;
    if (!gw_geometry_centre(geometry, &gw_feature_schema(feature)->crs, &centre)) return;
    gw_buffer_add_string(out, "{\"x\":");
    gw_buffer_add_double(out, centre.x);
    gw_buffer_add_string(out, ",\"y\":");
    gw_buffer_add_double(out, centre.y);
    char time[GW_TIME_TEXT_SIZE];
    gw_buffer_printf(out, ",\"time\":\"%s\"}", gw_time_format(gw_feature_time(feature), time));
}

/* A location is the first property. */
static void hold_location(gw_objects *objects, gw_object *object, const char *json)
{
    free(object->held_location);
    object->held_location = NULL;
    /* One that is leaving the cell must not give away where it went. */
    if (object->published && !gw_object_is_shown(objects->view, object)) {
        settle(objects, object);
        object->touched = true;
    }
    if (!json || !object->published || !objects->view->period_ms) {
        set_value(objects, object, 0, json);
        return;
    }
    object->held_location = strdup(json);
    if (!check(objects, object->held_location) || object->waiting) return;
    object->waiting = true;
    object->next_waiting = objects->waiting;
    objects->waiting = object;
}

static void put_object(gw_objects *objects, gw_object_input *input, const char *id,
                       const gw_feature *feature)
{
    gw_object *object = gw_object_ensure(&input->objects, id);
    if (!check(objects, object)) return;
    object->exists = feature != NULL;
    touch(objects, object);
    for (size_t i = 0; feature && i < objects->view->property_count; i++) {
        if (input->attributes[i] < 0) continue;
        const bool is_location = objects->view->properties[i].kind == GW_PROPERTY_LOCATION;
        const gw_value value = gw_feature_get(feature, input->attributes[i]);
        gw_buffer *text = &objects->text;
        gw_buffer_clear(text);
        if (value.kind != GW_NULL && is_location)
            add_location(text, feature, &value.geometry);
        else if (value.kind != GW_NULL)
            gw_json_add_field_value(text, &value);
        const char *json = text->size ? gw_buffer_string(text) : NULL;
        if (!check(objects, !text->failed)) return;
        if (is_location)
            hold_location(objects, object, json);
        else
            set_value(objects, object, i, json);
    }
}

gw_status gw_objects_put(gw_objects *objects, gw_object_input *input, const char *id,
                         const gw_feature *feature, gw_error *err)
{
    for (gw_object_link *link = objects->binding.links; link; link = link->next) {
        const gw_status status = put_link(link, input, id, feature, err);
        if (status != GW_OK) return status;
    }
    if (input->is_key) put_object(objects, input, id, feature);
    return settle_touched(objects, err);
}

/* Data follows events here and everywhere, so that compaction keeps the data. */
gw_status gw_objects_flush(gw_objects *objects, gw_error *err)
{
    for (gw_object *object = objects->due, *next; object; object = next) {
        next = object->next_due;
        object->is_due = false;
        gw_object_send_data(&objects->sender, object);
        if (!is_needed(object)) gw_object_delete(object);
    }
    objects->due = NULL;
    objects->due_end = &objects->due;
    return gw_error_copy(err, &objects->sender.failure);
}

gw_status gw_objects_end_period(gw_objects *objects, gw_error *err)
{
    for (gw_object *object = objects->waiting; object; object = object->next_waiting) {
        if (object->exists && object->held_location)
            set_value(objects, object, 0, object->held_location);
        free(object->held_location);
        object->held_location = NULL;
        object->waiting = false;
        touch(objects, object);
    }
    objects->waiting = NULL;
    return settle_touched(objects, err);
}

gw_status gw_objects_establish(gw_objects *objects, gw_object_send_fn send, void *ctx,
                               gw_error *err)
{
    const gw_object_view *view = objects->view;
    gw_object_sender *sender = &objects->sender;
    sender->send = send;
    sender->ctx = ctx;
    /* Microseconds: more than the last run can have reached, and exact in JavaScript. */
    sender->sequence = gw_now_ms() * 1000;
    if (view->establish) gw_object_send_discard(sender);
    for (const gw_object_input *input = objects->binding.inputs; input; input = input->next) {
        for (size_t i = 0; i < input->objects.count; i++) {
            gw_object *object = input->objects.objects[i];
            object->published = gw_object_is_shown(view, object);
            if (object->published && view->establish & GW_SEND_EVENTS)
                gw_object_announce(sender, object);
            if (object->published && view->establish & GW_SEND_DATA)
                gw_object_send_data(sender, object);
        }
    }
    return gw_error_copy(err, &sender->failure);
}

gw_object_input *gw_objects_inputs(const gw_objects *objects)
{
    return objects->binding.inputs;
}

gw_status gw_objects_new(const gw_object_view *view, gw_store *store, gw_fence_reporter reporter,
                         gw_objects **objects, gw_error *err)
{
    gw_objects *made = *objects = malloc(sizeof *made);
    if (!made) return gw_fail_memory(err);
    *made = (gw_objects){view, gw_arena_new(), .sender.view = view, .touched_end = &made->touched,
                         .due_end = &made->due};
    gw_status status = made->arena ? gw_object_bind(view, store, made->arena, &made->binding, err)
                                   : gw_fail_memory(err);
    for (gw_object_link *link = made->binding.links; link && status == GW_OK; link = link->next) {
        link->owner = made;
        link->references.width = 1;
        if (!link->fences) continue;
        const gw_fence_engine_options options = {.features = gw_type_schema(link->subject->type),
                                                 .fences = gw_type_schema(link->fences->type),
                                                 .emit = hear_fence,
                                                 .ctx = link,
                                                 .reporter = reporter,
                                                 .immediate = true};
        status = gw_fence_engine_new(&options, &link->engine, err);
    }
    if (status == GW_OK) return GW_OK;
    gw_objects_free(made);
    *objects = NULL;
    return status;
}

void gw_objects_free(gw_objects *objects)
{
    if (!objects) return;
    for (gw_object_link *link = objects->binding.links; link; link = link->next) {
        if (link->engine) gw_fence_engine_free(link->engine);
        gw_object_table_free(&link->references);
    }
    for (gw_object_input *input = objects->binding.inputs; input; input = input->next)
        gw_object_table_free(&input->objects);
    gw_buffer_free(&objects->sender.key);
    gw_buffer_free(&objects->sender.value);
    gw_buffer_free(&objects->text);
    gw_arena_free(objects->arena);
    free(objects);
}
