#include "feature/schema.h"
#include "base/buffer.h"
#include "support/support.h"

static gw_schema *schema, *altered;

static gw_status make_with(gw_type_options options)
{
    gw_schema_free(schema);
    schema = NULL;
    if (!options.name) options.name = "ships";
    return gw_schema_new(&options, "topic", 1, &schema, &failure);
}

static gw_status make(const char *spec)
{
    return make_with((gw_type_options){.spec = spec});
}

static gw_status alter(gw_alteration alteration)
{
    gw_schema_free(altered);
    altered = NULL;
    return gw_schema_alter(schema, &alteration, &altered, &failure);
}

Test(spec, has_a_plain_form_that_reads_back)
{
    static const char *const cases[][2] = {
        {"", ""},
        {" ; ", ""},
        {"a:string,b:java.lang.String,c:Int,d:0,e:long,f:0.0f,g:0.0,h:true,i:byte[],j:UUID",
         "a:String,b:String,c:Integer,d:Integer,e:Long,f:Float,g:Double,h:Boolean,i:Bytes,j:UUID"},
        {"a:list,b:java.util.Map,c:List[byte[]], d : Map [ int , Timestamp ] ",
         "a:List[String],b:Map[String,String],c:List[Bytes],d:Map[Integer,Timestamp]"},
        {"a:MultiPoint,b:Point", "*a:MultiPoint,b:Point"},
        {"a:Geometry,\n\t*b:GeometryCollection", "a:Geometry,*b:GeometryCollection"},
        {"größe(m);=:Date", "größe(m);=:Date"},
        {"a:String :index = \"true\" : x.y-z='6,1':index=full:e=''",
         "a:String:index=full:x.y-z='6,1':e=''"},
        {"a:String:srid=1;k=1, geomesa.index.dtg = a b ,k=\"it's\"",
         "a:String:srid=1;k='it\\'s',geomesa.index.dtg='a b '"},
        {";k='é😀\\u00e9\\u0041\\/\\\"\\\\\\b\\f\\n\\r\\t\\u0000'",
         ";k='\\u00E9\\uD83D\\uDE00\\u00E9A/\\\"\\\\\\b\\f\\n\\r\\t\\u0000'"},
    };
    for (size_t i = 0; i < GW_COUNT_OF(cases); i++) {
        for (int form = 0; form < 2; form++) {
            ASSERT_OK(make(cases[i][form]));
            cr_assert_str_eq(schema->spec, cases[i][1]);
        }
    }
}

Test(spec, errors_name_the_place)
{
    static const char *const cases[][2] = {
        {"é:String,b:Strng", "character 12: unknown type 'Strng'; did you mean String?"},
        {"g:point", "did you mean Point?"},
        {"a:varchar", "expected String, Integer"},
        {"a", "character 2: expected ':' and a type"},
        {"a b:String", "character 3: expected ':'"},
        {"a:String,", "character 10: expected an attribute"},
        {"a:String b:Date", "character 10: expected ','"},
        {"a:Date,*b:String", "character 8: * marks the default geometry"},
        {"* g:Point", "character 2"},
        {"a:String: index=true", "character 10: expected an option"},
        {"a:String:index", "expected '='"},
        {"a:List[Point]", "character 8: a list or map cannot hold a Geometry"},
        {"a:List[List]", "cannot hold a List"},
        {"a:Map[String]", "the value type"},
        {"a:List[String", "expected ']', but the spec ends"},
        {"a:String;k='v", "a closing quote"},
        {"a:String;k='\\x'", "character 13: expected an escape"},
        {"a:String;k='\\u12'", "expected an escape"},
        {"a:String;k='\n'", "control character"},
        {"a:String;k=it's", "character 14"},
        {"a\x1b:String", "control character"},
        {"\xff:String", "not UTF-8"},
        {"a:String,b:Date,a:Long", "two attributes are called a"},
        {"KafkaLogTime:Date", "replay adds it"},
        {"*a:Point,*b:Point", "both a and b"},
    };
    for (size_t i = 0; i < GW_COUNT_OF(cases); i++)
        ASSERT_FAILS(make(cases[i][0]), GW_ERR_INVALID, cases[i][1]);
}

Test(schema, an_srid_gives_the_crs_or_agrees_with_it)
{
    ASSERT_OK(make("g:Point"));
    cr_assert_str_eq(schema->crs.name, "EPSG:4326");
    ASSERT_OK(make("g:Point,h:Point:srid=32618"));
    cr_assert_str_eq(schema->crs.name, "EPSG:32618");
    ASSERT_OK(make_with((gw_type_options){.spec = "g:Point:srid=4326", .crs = "CRS84"}));
    ASSERT_FAILS(make_with((gw_type_options){.spec = "g:Point:srid=4326", .crs = "local"}),
                 GW_ERR_INVALID, "g has srid=4326, but the type's CRS is local");
    ASSERT_FAILS(make("g:Point:srid=4326,h:Point:srid=3857"), GW_ERR_INVALID, "h has srid=3857");
    ASSERT_FAILS(make("g:Point:srid=99"), GW_ERR_INVALID, "the srid of g");
}

Test(schema, checks_its_options)
{
    static const struct {
        gw_type_options options;
        const char *words;
    } cases[] = {
        {{.name = "../x", .spec = ""}, "not a type name"},
        {{.name = "-x", .spec = ""}, "not a type name"},
        {{.name = "", .spec = ""}, "not a type name"},
        {{.spec = NULL}, "needs a spec"},
        {{.spec = "", .partitions = GW_MAX_PARTITIONS + 1}, "expected 1 to 1024"},
        {{.spec = "", .expiry_ms = -1}, "expiry is negative"},
        {{.spec = "dtg:Date", .time_attribute = "dgt"}, "did you mean dtg?"},
        {{.spec = "a:Date,b:Date", .time_attribute = "when"}, "it has a, b"},
        {{.spec = "dtg:Long", .time_attribute = "dtg"}, "but dtg is a Long"},
    };
    for (size_t i = 0; i < GW_COUNT_OF(cases); i++)
        ASSERT_FAILS(make_with(cases[i].options), GW_ERR_INVALID, cases[i].words);
}

Test(schema, holds_the_most_attributes_and_no_more)
{
    gw_buffer spec = {0};
    for (int i = 0; i < GW_MAX_ATTRIBUTES; i++)
        gw_buffer_printf(&spec, "%sa%d:Long", i ? "," : "", i);
    ASSERT_OK(make(gw_buffer_string(&spec)));
    gw_buffer_free(&spec);
    for (int i = 0; i < GW_MAX_ATTRIBUTES; i++)
        cr_assert_eq(gw_schema_index(schema, formatted("a%d", i)), i);
    cr_assert_eq(gw_schema_index(schema, "A0"), -1);
    ASSERT_FAILS(alter((gw_alteration){.add = "b:Long"}), GW_ERR_INVALID, "more than 4096");
    ASSERT_OK(gw_schema_with_log_time(schema, &altered, &failure));
    cr_assert_eq(gw_schema_index(altered, GW_LOG_TIME_ATTRIBUTE), GW_MAX_ATTRIBUTES);
    cr_assert_eq(altered->attributes[GW_MAX_ATTRIBUTES].kind, GW_DATE);
    ASSERT_FAILS(make(formatted("%*s", GW_MAX_SPEC_SIZE + 1, "")), GW_ERR_INVALID, "512 KiB");
}

Test(schema, an_alteration_rewrites_the_spec_and_keeps_the_rest)
{
    ASSERT_OK(make_with((gw_type_options){"ships", "n:Int:index=true,t:Date,g:Point:srid=3857;k=v",
                                          "t", NULL, 1000, 2000, .partitions = 6}));
    ASSERT_OK(alter((gw_alteration){
        .add = "h:Polygon,tags:List", .widen = "g:Geometry,n:Double", .expiry_ms = &(int64_t){0}}));
    cr_assert_str_eq(altered->spec, "n:Double:index=true,t:Date,*g:Geometry:srid=3857,h:Polygon,"
                                    "tags:List[String];k='v'");
    cr_assert(altered->revision == 2 && altered->time_index == 1 && altered->geometry_index == 2 &&
              altered->expiry_ms == 0 && altered->retention_ms == 2000 && altered->partitions == 6);
    cr_assert_str_eq(altered->topic, "topic");
    cr_assert_str_eq(altered->crs.name, "EPSG:3857");
}

Test(schema, an_alteration_cannot_change_old_values)
{
    static const struct {
        gw_alteration alteration;
        const char *words;
    } cases[] = {
        {{.widen = "n:Double"}, "n cannot change from Long to Double"},
        {{.widen = "g:Polygon"}, "from Point to Polygon"},
        {{.widen = "m:Long"}, "no attribute 'm'"},
        {{.add = "n:Long"}, "already has an attribute called n"},
        {{.add = "*h:Point"}, "both g and h"},
        {{.add = "h:Point:srid=3857"}, "the type's CRS is EPSG:4326"},
        {{.add = "KafkaLogTime:Date"}, "replay adds it"},
        {{.add = "a:Long;k=v"}, "user data"},
    };
    ASSERT_OK(make("n:Long,g:Point"));
    for (size_t i = 0; i < GW_COUNT_OF(cases); i++)
        ASSERT_FAILS(alter(cases[i].alteration), GW_ERR_INVALID, cases[i].words);
}
