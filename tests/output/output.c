#include "feature/feature.h"
#include "feature/packed.h"
#include "feature/schema.h"
#include "support/support.h"

#include <geowake/output.h>

#include <math.h>
#include <stdlib.h>

static gw_schema *schema;
static gw_output *output;
static gw_arena *arena;
static gw_buffer sent, packed;
static size_t largest_piece;

static gw_status collect(gw_text piece, void *ctx, gw_error *err)
{
    (void)ctx, (void)err;
    gw_buffer_add(&sent, piece.data, piece.size);
    if (piece.size > largest_piece) largest_piece = piece.size;
    return GW_OK;
}

static gw_status open_output(const char *spec, gw_output_options options)
{
    gw_output_free(output);
    gw_schema_free(schema);
    output = NULL;
    gw_buffer_clear(&sent);
    if (!arena) arena = gw_arena_new();
    ASSERT_OK(
        gw_schema_new(&(gw_type_options){.name = "t", .spec = spec}, "t", 1, &schema, &failure));
    if (!options.sink) options.sink = collect;
    return gw_output_open(schema, &options, &output, &failure);
}

/* From the text of each attribute; NULL is null. It lasts until the next is made. */
static const gw_feature *feature_of(const char *id, const char *const texts[16])
{
    static gw_feature feature;
    gw_value values[16] = {0};
    for (size_t i = 0; i < schema->attribute_count; i++)
        if (texts[i] && gw_value_parse(&schema->attributes[i], gw_text_of(texts[i]), arena,
                                       &values[i], &failure) != GW_OK)
            cr_assert_fail("%s", failure.message);
    gw_buffer_clear(&packed);
    if (gw_attributes_pack(schema, values, schema->attribute_count, &packed, &failure) != GW_OK)
        cr_assert_fail("%s", failure.message);
    feature =
        (gw_feature){.schema = schema, .id = id, .packed = packed.data, .distance_m = 12.3456};
    return &feature;
}

#define FEATURE(id, ...) feature_of((id), (const char *const[16]){__VA_ARGS__})
#define ADD(...) ASSERT_OK(gw_output_add(output, FEATURE(__VA_ARGS__), &failure))

static const char *finished(void)
{
    ASSERT_OK(gw_output_finish(output, &failure));
    return formatted("%s", gw_buffer_string(&sent));
}

Test(csv, keeps_each_kind)
{
    ASSERT_OK(open_output("s:String,n:Long,d:Double,b:Boolean,t:Date,y:Bytes,l:List,g:Geometry",
                          (gw_output_options){0}));
    ADD("007", "", "-5", "-20", "true", "2020-06-30", "+w==", "[\"a\"]", "POINT (1 -2)");
    ADD("b", NULL);
    ADD("c", "x", "0", "0.5", "false", NULL, "", "[]", "LINESTRING (0 0, 1 1)");
    cr_assert_str_eq(
        finished(),
        "fid,s,n,d,b,t,y,l,g\n"
        "007,\"\",-5,-20.0,true,2020-06-30T00:00:00Z,\"'+w==\",\"[\"\"a\"\"]\",POINT (1 -2)\n"
        "b,,,,,,,,\n"
        "c,x,0,0.5,false,,\"\",[],\"LINESTRING (0 0, 1 1)\"\n");
}

Test(csv, text_stays_text)
{
    static const char *const cases[][2] = {
        {"Queen Mary", "Queen Mary"},
        {"IMO9074729", "IMO9074729"},
        {"Zoë", "Zoë"},
        {"007", "\"007\""},
        {"1e5", "\"1e5\""},
        {"TRUE", "\"TRUE\""},
        {"NaN", "\"NaN\""},
        {"2020-06-30", "\"2020-06-30\""},
        {"[1]", "\"[1]\""},
        {"POINT EMPTY", "\"POINT EMPTY\""},
        {"pad ", "\"pad \""},
        {"a;=b", "\"a;=b\""},
        {"a\nb", "\"a\nb\""},
        {"say \"hi\"", "\"say \"\"hi\"\"\""},
        {"=1+1", "\"'=1+1\""},
        {"+1", "\"'+1\""},
        {"-1", "\"'-1\""},
        {"@a", "\"'@a\""},
        {"\ta", "\"'\ta\""},
        {"\ra", "\"'\ra\""},
        {"'a", "\"''a\""},
    };
    for (size_t i = 0; i < GW_COUNT_OF(cases); i++) {
        ASSERT_OK(open_output("=s:String", (gw_output_options){0}));
        ADD("@id", cases[i][0]);
        cr_assert_str_eq(finished(), formatted("fid,'=s\n'@id,%s\n", cases[i][1]));
    }
}

Test(columns, are_chosen_by_name)
{
    const char *spec = "name:String,sog:Long,g:Point";
    ASSERT_OK(open_output(
        spec, (gw_output_options){.columns = "sog, distance,fid,name", .with_distance = true}));
    ADD("a", "Ada", "5", "POINT (1 2)");
    cr_assert_str_eq(finished(), "fid,sog,distance,name\na,5,12.346,Ada\n");
    ASSERT_FAILS(open_output(spec, (gw_output_options){.columns = "nmae"}), GW_ERR_INVALID,
                 "did you mean name?");
    ASSERT_FAILS(open_output(spec, (gw_output_options){.columns = "sog,sog"}), GW_ERR_INVALID,
                 "named twice");
    ASSERT_FAILS(open_output(spec, (gw_output_options){.columns = "distance"}), GW_ERR_INVALID,
                 "no attribute 'distance'");
}

Test(columns, attributes_called_fid_or_distance_keep_their_names)
{
    const char *spec = "fid:Long,distance:Long,_distance:Long";
    ASSERT_OK(open_output(spec, (gw_output_options){.with_distance = true}));
    ADD("a", "1", "2", "3");
    cr_assert_str_eq(finished(), "fid,fid,distance,_distance,__distance\na,1,2,3,12.346\n");
    ASSERT_OK(open_output(spec, (gw_output_options){.columns = "distance,fid"}));
    ADD("a", "1", "2", "3");
    cr_assert_str_eq(finished(), "fid,distance,fid\na,2,1\n");
}

Test(table, aligns_and_escapes)
{
    ASSERT_OK(open_output("name:String,n:Long,note:String",
                          (gw_output_options){.format = GW_OUTPUT_TABLE}));
    ADD("a\x1b", "Zoë", "5", "x\ny");
    ADD("b", NULL, "1000");
    cr_assert_str_eq(finished(), "fid      name     n  note\n"
                                 "a\\u001b  Zoë      5  x\\ny\n"
                                 "b              1000\n");
}

Test(table, shortens_long_geometries_only)
{
    ASSERT_OK(
        open_output("g:LineString,note:String", (gw_output_options){.format = GW_OUTPUT_TABLE}));
    const char *line = "0 0", *note = formatted("%0200d", 7);
    for (int i = 0; i < 30; i++)
        line = formatted("%s, 1 1", line);
    ADD("a", formatted("LINESTRING (%s)", line), note);
    ASSERT_HOLDS(finished(), formatted("a    LINESTRING (%.45s...  %s\n", line, note));
}

Test(geojson, is_a_collection_even_when_empty)
{
    const char *spec = "d:Double,*g:Point,h:Point";
    ASSERT_OK(open_output(spec, (gw_output_options){.format = GW_OUTPUT_GEOJSON}));
    cr_assert_str_eq(finished(), "{\"type\":\"FeatureCollection\",\"features\":[\n]}\n");
    ASSERT_OK(open_output(spec, (gw_output_options){.format = GW_OUTPUT_GEOJSON}));
    ADD("\"", "29", "POINT (1 2)", "POINT (3 4)");
    ADD("2", NULL);
    cr_assert_str_eq(finished(),
                     "{\"type\":\"FeatureCollection\",\"features\":[\n"
                     "{\"type\":\"Feature\",\"id\":\"\\\"\",\"geometry\":{\"type\":\"Point\","
                     "\"coordinates\":[1,2]},\"properties\":{\"d\":29.0,\"h\":\"POINT (3 4)\"}},\n"
                     "{\"type\":\"Feature\",\"id\":\"2\",\"geometry\":null,"
                     "\"properties\":{\"d\":null,\"h\":null}}\n]}\n");
}

Test(geojson, lines_may_carry_events)
{
    ASSERT_OK(open_output("n:Long", (gw_output_options){.format = GW_OUTPUT_GEOJSONL}));
    ASSERT_OK(gw_output_add_event(output, "changed", FEATURE("a", "1"), &failure));
    ASSERT_OK(gw_output_add_event(output, "cleared", NULL, &failure));
    cr_assert_str_eq(finished(), "{\"type\":\"Feature\",\"event\":\"changed\",\"typeName\":\"t\","
                                 "\"id\":\"a\",\"geometry\":null,\"properties\":{\"n\":1}}\n"
                                 "{\"type\":\"Feature\",\"event\":\"cleared\",\"typeName\":\"t\","
                                 "\"geometry\":null,\"properties\":null}\n");
}

static double number_after(const char *text, const char *words)
{
    const char *found = strstr(text, words);
    cr_assert(found, "no %s in %s", words, text);
    return strtod(found + strlen(words), NULL);
}

Test(output, reprojects_every_geometry)
{
    const double quarter_equator_m = 6378137 * M_PI / 2;
    ASSERT_OK(open_output("g:Point,h:Point",
                          (gw_output_options){.format = GW_OUTPUT_GEOJSON, .crs = "EPSG:3857"}));
    ADD("a", "POINT (90 0)", "POINT (-90 0)");
    const char *text = finished();
    cr_assert(strstr(text, "\"name\":\"urn:ogc:def:crs:EPSG::3857\""));
    cr_assert_float_eq(number_after(text, "\"coordinates\":["), quarter_equator_m, 1e-6);
    cr_assert_float_eq(number_after(text, "POINT ("), -quarter_equator_m, 1e-6);

    ASSERT_OK(open_output("g:Point:srid=3857", (gw_output_options){.format = GW_OUTPUT_GEOJSONL}));
    ADD("a", formatted("POINT (%.9f 0)", quarter_equator_m));
    cr_assert_float_eq(number_after(finished(), "\"coordinates\":["), 90, 1e-9);
    ASSERT_FAILS(open_output("g:Point", (gw_output_options){.crs = "local"}), GW_ERR_INVALID,
                 "local");
}

Test(output, streams_in_small_pieces)
{
    enum { ROWS = 20000 };
    const char *long_text = formatted("%050d", 1);
    static const size_t other_lines[] = {[GW_OUTPUT_CSV] = 1,
                                         [GW_OUTPUT_TABLE] = 1,
                                         [GW_OUTPUT_GEOJSON] = 2,
                                         [GW_OUTPUT_GEOJSONL] = 0};
    for (gw_output_format format = GW_OUTPUT_CSV; format <= GW_OUTPUT_GEOJSONL; format++) {
        ASSERT_OK(open_output("s:String", (gw_output_options){.format = format}));
        const gw_feature *feature = FEATURE("a", long_text);
        for (int i = 0; i < ROWS; i++)
            gw_output_visit(feature, output);
        size_t lines = 0;
        for (const char *c = finished(); *c; c++)
            lines += *c == '\n';
        cr_assert_eq(lines, ROWS + other_lines[format]);
        cr_assert_lt(largest_piece, sent.size / 3);
    }
}

Test(output, a_full_disk_is_a_failure)
{
    FILE *full = fopen("/dev/full", "w");
    ASSERT_OK(open_output("n:Long", (gw_output_options){.sink = gw_file_sink, .sink_ctx = full}));
    ADD("a", "1");
    ASSERT_FAILS(gw_output_finish(output, &failure), GW_ERR_IO, "No space left");
    cr_assert_not(gw_output_visit(FEATURE("b", "2"), output));
    fclose(full);
}

Test(output, parquet_is_sent_a_row_group_at_a_time)
{
    enum { SIZE = 1 << 20, ROWS = 17 };
    static char noise[SIZE + 1];
    for (uint32_t i = 0, random = 1; i < SIZE; i++)
        noise[i] = (char)('0' + ((random = random * 1664525 + 1013904223) >> 26));
    ASSERT_OK(open_output("s:String", (gw_output_options){.format = GW_OUTPUT_PARQUET}));
    const gw_feature *feature = FEATURE("a", noise);
    for (int i = 0; i < ROWS; i++)
        ASSERT_OK(gw_output_add(output, feature, &failure));
    cr_assert_gt(sent.size, SIZE / 2);
    ASSERT_OK(gw_output_finish(output, &failure));
    cr_assert_lt(largest_piece, SIZE / 4);
    cr_assert_arr_eq(sent.data + sent.size - 4, "PAR1", 4);
    ASSERT_FAILS(gw_output_add(output, feature, &failure), GW_ERR_INVALID, "is finished");

    FILE *full = fopen("/dev/full", "w");
    ASSERT_OK(open_output("s:String", (gw_output_options){GW_OUTPUT_PARQUET, .sink = gw_file_sink,
                                                          .sink_ctx = full}));
    ADD("a", noise);
    ASSERT_FAILS(gw_output_finish(output, &failure), GW_ERR_IO, "No space left");
    fclose(full);
}

Test(output, a_feature_prints_on_one_line)
{
    ASSERT_OK(open_output("name:String,age:Int,geom:Point", (gw_output_options){0}));
    FILE *file = fopen(scratch_path("line"), "w");
    ASSERT_OK(gw_feature_print(FEATURE("1\r", "Ja\nmes", NULL, "POINT (180 90)"), file, &failure));
    fclose(file);
    cr_assert_str_eq(read_file(scratch_path("line")).data,
                     "fid:1\\r | name:Ja\\nmes | age:null | geom:POINT (180 90)\n");
}
