/* Any spec that is accepted has a plain form that gives the same schema. */
#include "feature/schema.h"

#include <stdlib.h>

static void require(bool holds)
{
    if (!holds) abort();
}

static void require_same(const gw_schema *a, const gw_schema *b)
{
    require(strcmp(a->spec, b->spec) == 0 && strcmp(a->crs.name, b->crs.name) == 0 &&
            a->attribute_count == b->attribute_count && a->geometry_index == b->geometry_index);
    for (size_t i = 0; i < a->attribute_count; i++) {
        const gw_attribute *x = &a->attributes[i], *y = &b->attributes[i];
        require(gw_schema_index(b, x->name) == (int)i && strcmp(x->type_name, y->type_name) == 0 &&
                strcmp(x->options, y->options) == 0);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *spec = strndup((const char *)data, size);
    gw_error err;
    gw_schema *schema = NULL, *again = NULL, *widened = NULL;
    if (gw_schema_new(&(gw_type_options){.name = "t", .spec = spec}, "t", 1, &schema, &err) ==
        GW_OK) {
        const gw_type_options plain = {.name = "t", .spec = schema->spec};
        require(gw_schema_new(&plain, "t", 1, &again, &err) == GW_OK);
        require_same(schema, again);
        /* Widening each attribute to its own type changes nothing. */
        if (gw_schema_alter(schema, &(gw_alteration){.widen = spec}, &widened, &err) == GW_OK)
            require_same(schema, widened);
    }
    gw_schema_free(widened);
    gw_schema_free(again);
    gw_schema_free(schema);
    free(spec);
    return 0;
}
