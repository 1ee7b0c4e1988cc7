/* The messages of an object view, as JSON. */
#ifndef GW_PIPELINE_OBJECTS_MESSAGES_H
#define GW_PIPELINE_OBJECTS_MESSAGES_H

#include "pipeline/objects/table.h"
#include "pipeline/objects/view.h"

typedef struct {
    gw_text key;
    gw_text value;   /* `data` is NULL for a tombstone. */
    bool is_for_all; /* Every partition of the topic needs a copy. */
} gw_object_message;

typedef gw_status (*gw_object_send_fn)(const gw_object_message *message, void *ctx, gw_error *err);

/* The first failure is kept, and stops every later message. */
typedef struct {
    const gw_object_view *view;
    gw_object_send_fn send;
    void *ctx;
    int64_t sequence;
    gw_buffer key, value;
    gw_error failure;
} gw_object_sender;

void gw_object_send_discard(gw_object_sender *sender);

/* `type` is `ins`, `upd` or `del`, of the value now at `index`. `old` is for `upd`. */
void gw_object_send_event(gw_object_sender *sender, const gw_object *object, const char *type,
                          size_t property, size_t index, const char *old);

/* A tombstone, unless it is published. */
void gw_object_send_data(gw_object_sender *sender, const gw_object *object);

/* The whole object's arrival or departure, as events. */
void gw_object_announce(gw_object_sender *sender, const gw_object *object);
void gw_object_withdraw(gw_object_sender *sender, const gw_object *object);

/* `{"id":…,"val":{…}}` */
void gw_json_add_object(gw_buffer *out, const gw_object_view *view, const gw_object *object);

#endif
