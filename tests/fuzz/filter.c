/* Parses a filter, compiles it, and tests features of every attribute kind against it. */
#include "base/arena.h"
#include "base/text.h"
#include "feature/packed.h"
#include "feature/schema.h"
#include "filter/predicate.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const char spec[] = "s:String,i:Integer,l:Long,f:Float,d:Double,b:Boolean,t:Date,u:UUID,"
                           "y:Bytes,a:List[String],m:Map[String,Long],*g:Geometry,p:Point";

static const char *const cells[] = {
    "Straße 5%",
    "-7",
    "9223372036854775807",
    "0.1",
    "NaN",
    "true",
    "2020-01-31T12:00:00Z",
    "123e4567-e89b-12d3-a456-426614174000",
    "aGk=",
    "[\"x\",\"é\"]",
    "{\"k\":1}",
    "POLYGON ((0 0, 4 0, 4 4, 0 0))",
    "POINT (180 90)",
};

static gw_schema *schema;
static gw_buffer records[2]; /* Every attribute set, and none. */

static void require(bool holds)
{
    if (!holds) abort();
}

static void prepare(gw_arena *arena)
{
    const gw_type_options options = {.name = "things", .spec = spec};
    require(gw_schema_new(&options, "things", 1, &schema, NULL) == GW_OK);
    gw_value values[GW_COUNT_OF(cells)];
    for (size_t i = 0; i < GW_COUNT_OF(cells); i++)
        require(gw_value_parse(&schema->attributes[i], gw_text_of(cells[i]), arena, &values[i],
                               NULL) == GW_OK);
    require(gw_attributes_pack(schema, values, GW_COUNT_OF(cells), &records[0], NULL) == GW_OK);
    require(gw_attributes_pack(schema, values, 0, &records[1], NULL) == GW_OK);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    gw_arena *arena = gw_arena_new();
    if (!schema) prepare(arena);
    gw_filter *filter = NULL;
    gw_predicate *predicate = NULL;
    gw_error err;
    if (gw_filter_parse(gw_arena_copy(arena, data, size), &filter, &err) != GW_OK ||
        gw_predicate_compile(filter, schema, NULL, &predicate, &err) != GW_OK) {
        /* A mistake is always pointed at, in a message that is whole. */
        const gw_text message = gw_text_of(err.message);
        require(err.status != GW_ERR_INVALID ||
                (gw_utf8_valid(message) && message.data[message.size - 1] == '^'));
    }
    for (size_t i = 0; predicate && i < GW_COUNT_OF(records); i++) {
        const gw_feature feature = {.schema = schema, .id = "1", .packed = records[i].data};
        bool matches = false;
        (void)gw_predicate_test(predicate, &feature, &matches, NULL);
        const gw_probe reach = gw_predicate_probe(predicate);
        require(!matches || reach.all || reach.id_count || reach.box_count);
    }
    gw_predicate_free(predicate);
    gw_filter_free(filter);
    gw_arena_free(arena);
    return 0;
}
