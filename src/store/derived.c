#include "store/derived.h"

#include "store/store.h"
#include "view/sort.h"

static bool sorts_before(gw_text a, gw_text b)
{
    return gw_value_order(&(gw_value){GW_STRING, .text = a}, &(gw_value){GW_STRING, .text = b}) < 0;
}

/* The least authorization that sorts after `last`; empty if there is none. */
static gw_text next_authorization(const char *authorizations, gw_text last)
{
    gw_text next = {0};
    for (const char *at = authorizations; *at; at += *at == ',') {
        const gw_text name = {at, strcspn(at, ",")};
        at += name.size;
        if (sorts_before(last, name) && (!next.size || sorts_before(name, next))) next = name;
    }
    return next;
}

gw_status gw_store_derived_label(const gw_store *store, gw_buffer *label, gw_error *err)
{
    gw_text name = gw_text_of("");
    while ((name = next_authorization(store->authorizations, name)).size) {
        gw_buffer_add_string(label, label->size ? "&\"" : "\"");
        for (size_t i = 0; i < name.size; i++) {
            if (name.data[i] == '"' || name.data[i] == '\\') gw_buffer_add_char(label, '\\');
            gw_buffer_add_char(label, name.data[i]);
        }
        gw_buffer_add_char(label, '"');
    }
    return gw_buffer_string(label) ? gw_buffer_status(label, err) : gw_fail_memory(err);
}
