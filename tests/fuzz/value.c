/* Any text that is accepted as a value is written as text that reads back the same. */
#include "feature/schema.h"
#include "feature/value_text.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const gw_type_options options = {
        .name = "t",
        .spec = "a:Long,b:Float,c:Double,d:Date,e:UUID,f:Bytes,g:List[String],h:Map[Date,Double]"};
    static gw_schema *schema;
    if (!schema && gw_schema_new(&options, "t", 1, &schema, NULL) != GW_OK) abort();
    gw_arena *arena = gw_arena_new();
    for (size_t i = 0; i < schema->attribute_count; i++) {
        const gw_attribute *attribute = &schema->attributes[i];
        gw_value value;
        gw_error err;
        if (gw_value_parse(attribute, (gw_text){(const char *)data, size}, arena, &value, &err))
            continue;
        gw_buffer first = {0}, second = {0};
        gw_buffer_add_value(&first, &value);
        if (gw_value_parse(attribute, gw_buffer_text(&first), arena, &value, &err)) abort();
        gw_buffer_add_value(&second, &value);
        if (strcmp(gw_buffer_string(&first), gw_buffer_string(&second)) != 0) abort();
        gw_buffer_free(&first);
        gw_buffer_free(&second);
    }
    gw_arena_free(arena);
    return 0;
}
