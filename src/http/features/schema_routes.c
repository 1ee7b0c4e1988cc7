/* A type's attributes, in the schema languages that clients read. */
#include "base/json.h"
#include "http/features/links.h"
#include "http/search.h"

/* `json` is never a list of types, even for null, which would hide the attribute from QGIS. */
static const struct {
    const char *json, *format, *xml;
} kinds[] = {[GW_STRING] = {"string", NULL, "string"},
             [GW_INTEGER] = {"integer", "int32", "int"},
             [GW_LONG] = {"integer", "int64", "long"},
             [GW_FLOAT] = {"number", "float", "double"},
             [GW_DOUBLE] = {"number", "double", "double"},
             [GW_BOOLEAN] = {"boolean", NULL, "boolean"},
             [GW_DATE] = {"string", "date-time", "dateTime"},
             [GW_TIMESTAMP] = {"string", "date-time", "dateTime"},
             [GW_UUID] = {"string", "uuid", "string"},
             [GW_BYTES] = {"string", "byte", "string"},
             [GW_LIST] = {"array", NULL, "string"},
             [GW_MAP] = {"object", NULL, "string"},
             [GW_GEOMETRY] = {"string", "wkt", "string"}};

static const struct {
    const char *json, *xml;
} shapes[] = {[GW_ANY_GEOMETRY] = {"any", "Geometry"},
              [GW_POINT] = {"point", "Point"},
              [GW_LINESTRING] = {"linestring", "LineString"},
              [GW_POLYGON] = {"polygon", "Polygon"},
              [GW_MULTIPOINT] = {"multipoint", "MultiPoint"},
              [GW_MULTILINESTRING] = {"multilinestring", "MultiLineString"},
              [GW_MULTIPOLYGON] = {"multipolygon", "MultiPolygon"},
              [GW_GEOMETRYCOLLECTION] = {"geometrycollection", "MultiGeometry"}};

void gw_add_json_schema_of(gw_buffer *text, gw_kind kind)
{
    gw_buffer_printf(text, "\"type\":\"%s\"", kinds[kind].json);
    if (kinds[kind].format) gw_buffer_printf(text, ",\"format\":\"%s\"", kinds[kind].format);
}

typedef enum { RETURNABLES, QUERYABLES, SORTABLES, FOR_GDAL, AS_XML } purpose;

static void add_geometry(gw_buffer *body, const gw_attribute *attribute, bool is_default)
{
    gw_buffer_printf(body, "\"format\":\"geometry-%s\"", shapes[attribute->geometry_type].json);
    if (is_default) gw_buffer_add_string(body, ",\"x-ogc-role\":\"primary-geometry\"");
}

static void add_property(gw_buffer *body, const gw_schema *schema, int index, purpose use)
{
    const gw_attribute *attribute = &schema->attributes[index];
    const bool is_default = index == schema->geometry_index;
    gw_json_separate(body);
    gw_json_add_after(body, "\n", attribute->name);
    gw_buffer_add_string(body, ":{");
    if (is_default || (attribute->kind == GW_GEOMETRY && use == QUERYABLES))
        add_geometry(body, attribute, is_default);
    else /* GDAL would cut a Long to 32 bits. */
        gw_add_json_schema_of(
            body, use == FOR_GDAL && attribute->kind == GW_LONG ? GW_STRING : attribute->kind);
    if (attribute->kind == GW_LIST || attribute->kind == GW_MAP) {
        gw_buffer_add_string(body, attribute->kind == GW_LIST ? ",\"items\":{"
                                                              : ",\"additionalProperties\":{");
        gw_add_json_schema_of(body, use == FOR_GDAL && attribute->item_kind == GW_LONG
                                        ? GW_STRING
                                        : attribute->item_kind);
        gw_buffer_add_char(body, '}');
    }
    if (index == gw_http_time_index(schema))
        gw_buffer_add_string(body, ",\"x-ogc-role\":\"primary-instant\"");
    gw_buffer_printf(body, ",\"x-ogc-propertySeq\":%d}", index);
}

static bool is_listed(const gw_schema *schema, int index, purpose use)
{
    const gw_attribute *attribute = &schema->attributes[index];
    return use == SORTABLES ? gw_http_is_plain(attribute)
                            : use != FOR_GDAL || index != schema->geometry_index;
}

/* The list says that it is complete, so it has the names that are no attributes too. */
static void add_built_in(gw_buffer *body, const gw_schema *schema, purpose use)
{
    if ((use == QUERYABLES || use == SORTABLES) && gw_schema_index(schema, "fid") < 0) {
        gw_json_separate(body);
        gw_buffer_add_string(body, "\n\"fid\":{\"type\":\"string\",\"x-ogc-role\":\"id\"}");
    }
    if (use == QUERYABLES) /* It has `fid` at least. */
        gw_buffer_add_string(body, ",\n\"" GW_LOG_TIME_ATTRIBUTE
                                   "\":{\"type\":\"string\",\"format\":\"date-time\","
                                   "\"description\":\"With =, chooses the log time to replay.\"}");
}

static void send_json_schema(gw_http_request *request, const gw_schema *schema, purpose use)
{
    /* GDAL insists on the type that it asked for. */
    const char *accepted = gw_http_header(request, "Accept");
    const bool wants_json =
        accepted && strstr(accepted, GW_JSON_TYPE) && !strstr(accepted, GW_SCHEMA_TYPE);
    gw_buffer *body = gw_http_respond(request, 200, wants_json ? GW_JSON_TYPE : GW_SCHEMA_TYPE);
    gw_buffer_add_string(
        body, "{\"$schema\":\"https://json-schema.org/draft/2020-12/schema\",\"$id\":\"");
    gw_add_url(body, request,
               &(gw_link){.path = strrchr(request->route->path, '/'), .collection = schema->name});
    gw_json_add_after(body, "\",\"title\":", schema->name);
    gw_buffer_add_string(body, ",\"type\":\"object\",");
    if (use != FOR_GDAL) gw_buffer_add_string(body, "\"additionalProperties\":false,");
    gw_buffer_add_string(body, "\"properties\":{");
    if (use == FOR_GDAL)
        gw_buffer_add_string(body, "\"properties\":{\"type\":\"object\",\"properties\":{");
    for (int i = 0; i < (int)schema->attribute_count; i++)
        if (is_listed(schema, i, use)) add_property(body, schema, i, use);
    add_built_in(body, schema, use);
    gw_buffer_add_string(body, use == FOR_GDAL ? "}}}}\n" : "}}\n");
}

static void add_element(gw_buffer *body, const gw_attribute *attribute, bool is_default_geometry)
{
    /* GDAL has no list of times. */
    const bool is_time = attribute->item_kind == GW_DATE || attribute->item_kind == GW_TIMESTAMP;
    gw_buffer_add_string(body, "<xs:element minOccurs=\"0\" nillable=\"true\" name=\"");
    for (const char *c = attribute->name; *c; c++)
        gw_buffer_printf(body, strchr("<>&\"", *c) ? "&#%d;" : "%c", *c);
    if (is_default_geometry)
        gw_buffer_printf(body, "\" type=\"gml:%sPropertyType\"/>\n",
                         shapes[attribute->geometry_type].xml);
    else if (attribute->kind == GW_LIST)
        gw_buffer_printf(body, "\" type=\"xs:%s\" maxOccurs=\"unbounded\"/>\n",
                         kinds[is_time ? GW_STRING : attribute->item_kind].xml);
    else
        gw_buffer_printf(body, "\" type=\"xs:%s\"/>\n", kinds[attribute->kind].xml);
}

static void send_xml_schema(gw_http_request *request, const gw_schema *schema)
{
    gw_buffer *body = gw_http_respond(request, 200, "application/xml");
    gw_buffer_add_string(body, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
                               "<xs:schema xmlns:xs=\"http://www.w3.org/2001/XMLSchema\" "
                               "xmlns:gml=\"http://www.opengis.net/gml\" xmlns:gw=\"urn:geowake\" "
                               "targetNamespace=\"urn:geowake\" elementFormDefault=\"qualified\">\n"
                               "<xs:element name=\"Feature\" type=\"gw:FeatureType\" "
                               "substitutionGroup=\"gml:_Feature\"/>\n"
                               "<xs:complexType name=\"FeatureType\"><xs:complexContent>"
                               "<xs:extension base=\"gml:AbstractFeatureType\"><xs:sequence>\n");
    for (int i = 0; i < (int)schema->attribute_count; i++)
        add_element(body, &schema->attributes[i], i == schema->geometry_index);
    gw_buffer_add_string(
        body, "</xs:sequence></xs:extension></xs:complexContent></xs:complexType></xs:schema>\n");
}

static gw_status get_schema(gw_http_request *request, gw_error *err)
{
    gw_type *type;
    gw_http_refresh_types(request);
    const gw_status status = gw_http_type(request, NULL, &type, err);
    if (status != GW_OK) return status;
    if (request->route->variant == AS_XML)
        send_xml_schema(request, gw_type_schema(type));
    else
        send_json_schema(request, gw_type_schema(type), (purpose)request->route->variant);
    return GW_OK;
}

const gw_http_module gw_http_schema_routes = {
    .routes = (const gw_http_route[]){
        {"GET", "/collections/{type}/schema", get_schema, .variant = RETURNABLES},
        {"GET", "/collections/{type}/queryables", get_schema, .variant = QUERYABLES},
        {"GET", "/collections/{type}/sortables", get_schema, .variant = SORTABLES},
        {"GET", "/collections/{type}/feature.json", get_schema, .variant = FOR_GDAL},
        {"GET", "/collections/{type}/feature.xsd", get_schema, .variant = AS_XML},
        {0}}};
