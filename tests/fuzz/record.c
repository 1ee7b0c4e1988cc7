/* Any bytes as a record: what is accepted can be read, and is written back to the same values. */
#include "feature/feature.h"
#include "feature/schema.h"
#include "feature/value_text.h"
#include "wire/update.h"

#include <stdlib.h>

enum { ATTRIBUTES = 14 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void read_values(const gw_schema *schema, const gw_update *update, gw_value *values,
                        gw_buffer *text)
{
    gw_feature_get_all(&(gw_feature){schema, .packed = update->packed.data}, values, ATTRIBUTES);
    for (int i = 0; i < ATTRIBUTES; i++)
        gw_json_add_value(text, &values[i]);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static gw_schema *schema;
    const gw_type_options options = {
        "t",
        "*g:Geometry,t:Date,s:String,i:Integer,l:Long,f:Float,d:Double,b:Boolean,"
        "u:UUID,y:Bytes,a:List[String],m:Map[Long,UUID],n:List[Float],p:Polygon",
        .time_attribute = "t"};
    if (!schema && gw_schema_new(&options, "t", 1, &schema, NULL) != GW_OK) abort();
    gw_decoder decoder = {.schema = schema};
    gw_record record = {.key = GW_CLEAR_KEY, .value = {data, size}};
    gw_update update;
    if (gw_decode(&decoder, &record, &update, NULL) != GW_OK) abort();
    record.key = gw_text_bytes(gw_text_of("a"));
    if (gw_decode(&decoder, &record, &update, NULL) != GW_OK) abort();
    if (update.kind != GW_UPDATE_CHANGE) return 0;

    gw_value values[ATTRIBUTES];
    gw_buffer first = {0}, second = {0}, written = {0};
    read_values(schema, &update, values, &first);
    if (gw_encode_change(schema, values, ATTRIBUTES, &written, NULL) != GW_OK) abort();
    record.value = gw_buffer_bytes(&written);
    if (gw_decode(&decoder, &record, &update, NULL) != GW_OK || update.kind != GW_UPDATE_CHANGE)
        abort();
    read_values(schema, &update, values, &second);
    if (strcmp(gw_buffer_string(&first), gw_buffer_string(&second)) != 0) abort();
    gw_buffer_free(&first);
    gw_buffer_free(&second);
    gw_buffer_free(&written);
    return 0;
}
