/* The OpenAPI document: schemas/openapi.json, the modules' paths, and a path for each type. */
#include "http/features/links.h"
#include "http/features/listing.h"
#include "http/features/schemas.h"
#include "http/parts.h"

static const uint8_t document[] = {
#include "openapi_json.inc"
};

typedef struct {
    gw_buffer *body;
    const gw_json *parameters; /* Of the general path for items. */
    const gw_json *known;      /* The components that those refer to. */
} path_writer;

/* GDAL pushes a test of equality down only for a parameter that is listed like this. */
static void add_equality(const path_writer *writer, const gw_attribute *attribute)
{
    if (!gw_http_is_plain(attribute) || gw_json_get(writer->known, attribute->name)) return;
    gw_buffer_add_string(writer->body, ",{\"in\":\"query\",\"name\":");
    gw_json_add_string(writer->body, gw_text_of(attribute->name));
    gw_buffer_add_string(writer->body, ",\"schema\":{");
    gw_add_json_schema_of(writer->body, attribute->kind);
    gw_buffer_add_string(writer->body, "}}");
}

static bool add_items_path(gw_type *type, void *ctx)
{
    const path_writer *writer = ctx;
    const gw_schema *schema = gw_type_schema(type);
    gw_buffer *body = writer->body;
    gw_buffer_add_string(body, ",\n\"/collections/");
    gw_buffer_add_url_part(body, schema->name);
    gw_buffer_add_string(body, "/items\":{\"get\":{\"responses\":{\"200\":{\"$ref\":\"#/components/"
                               "responses/Features\"}},\"parameters\":[");
    for (const gw_json *parameter = writer->parameters->first; parameter;
         parameter = parameter->next) {
        if (parameter != writer->parameters->first) gw_buffer_add_char(body, ',');
        gw_json_add(body, parameter);
    }
    for (size_t i = 0; i < schema->attribute_count; i++)
        add_equality(writer, &schema->attributes[i]);
    gw_buffer_add_string(body, "]}}");
    return true;
}

static void set_number(const gw_json *json, size_t number, char text[24])
{
    snprintf(text, 24, "%zu", number);
    ((gw_json *)json)->text = gw_text_of(text);
}

/* Without the closing brace, so that members can follow. */
static void add_open_object(gw_buffer *body, const gw_json *object, const gw_json *without)
{
    char separator = '{';
    for (const gw_json *member = object->first; member; member = member->next) {
        if (member == without) continue;
        gw_buffer_printf(body, "%c\n", separator);
        gw_json_add_string(body, member->key);
        gw_buffer_add_char(body, ':');
        gw_json_add(body, member);
        separator = ',';
    }
}

static gw_status get_api(gw_http_request *request, gw_error *err)
{
    gw_json *root;
    gw_status status = gw_json_parse((gw_text){(const char *)document, sizeof document},
                                     gw_http_arena(request), &root, err);
    if (status != GW_OK) return status;
    const gw_json *paths = gw_json_get(root, "paths");
    path_writer writer = {
        gw_http_body(request),
        gw_json_get(gw_json_get(gw_json_get(paths, "/collections/{type}/items"), "get"),
                    "parameters"),
        gw_json_get(gw_json_get(root, "components"), "parameters")};
    const gw_json *limit = gw_json_get(gw_json_get(writer.known, "limit"), "schema");
    const size_t most = request->server->settings.max_page;
    char maximum[24], usual[24];
    set_number(gw_json_get(limit, "maximum"), most, maximum);
    set_number(gw_json_get(limit, "default"), most < GW_DEFAULT_PAGE ? most : GW_DEFAULT_PAGE,
               usual);

    gw_buffer *body = writer.body;
    gw_http_respond(request, 200, GW_OPENAPI_TYPE);
    add_open_object(body, root, paths);
    const char *base = gw_http_base_url(request);
    gw_buffer_printf(body, ",\n\"servers\":[{\"url\":\"%s\"}]", *base ? base : "/");
    if (request->token)
        gw_buffer_add_string(body, ",\"security\":[{\"bearer\":[]},{\"basic\":[]}]");
    gw_buffer_add_string(body, ",\n\"paths\":");
    add_open_object(body, paths, NULL);
    for (const gw_http_module *const *module = gw_http_modules; *module; module++) {
        if ((*module)->openapi_paths) gw_buffer_printf(body, ",\n%s", (*module)->openapi_paths);
        if ((*module)->add_openapi_paths) (*module)->add_openapi_paths(body);
    }
    status = gw_http_each_type(request, add_items_path, &writer, err);
    gw_buffer_add_string(body, "}}\n");
    return status;
}

const gw_http_module gw_http_openapi_routes = {
    .routes = (const gw_http_route[]){{"GET", "/api", get_api, .access = GW_HTTP_READ}, {0}}};
