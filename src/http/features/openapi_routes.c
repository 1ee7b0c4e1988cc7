/* The OpenAPI document: schemas/openapi.json, the query options of each route, and a path for
 * each type. */
#include "http/features/links.h"
#include "http/features/listing.h"
#include "http/parts.h"
#include "http/search.h"

static const uint8_t document[] = {
#include "openapi_json.inc"
};

#define ITEMS "/collections/{type}/items"

typedef struct {
    gw_buffer *body;
    const gw_json *items; /* The general operation for them. */
} path_writer;

/* What OGC API adds to the options of a topic. They are the document's components. */
static const struct {
    const char *name;
    int topic;
} ogc_parameters[] = {{"bbox-crs", GW_TOPIC_BOX},
                      {"datetime", GW_TOPIC_FILTER},
                      {"filter-lang", GW_TOPIC_FILTER},
                      {"filter-crs", GW_TOPIC_FILTER}};

static int topics_of(const char *path)
{
    for (const gw_http_module *const *module = gw_http_modules; *module; module++)
        for (const gw_http_route *route = (*module)->routes; route->method; route++)
            if (route->topics && strcmp(route->path, path) == 0) return route->topics;
    return 0;
}

static void add_option(gw_buffer *list, const gw_option_row *row, const char *name)
{
    const char *form = row->option.placeholder;
    const bool repeats = row->topic & (GW_TOPIC_IDS | GW_TOPIC_ID_LIST),
               is_list = repeats || (form && strchr(form, ','));
    gw_json_separate(list);
    gw_buffer_printf(list, "{\"in\":\"query\",\"name\":\"%s\",\"description\":", name);
    gw_json_add_string(list, gw_text_of(row->option.help));
    if (is_list)
        gw_buffer_printf(
            list,
            ",\"style\":\"form\",\"explode\":%s,\"schema\":{\"type\":\"array\",%s\"items\":"
            "{\"type\":\"%s\"}}}",
            repeats ? "true" : "false",
            row->topic == GW_TOPIC_BOX ? "\"minItems\":4,\"maxItems\":6," : "",
            row->topic & (GW_TOPIC_BOX | GW_TOPIC_NEAR) ? "number" : "string");
    else
        gw_buffer_printf(list, ",\"schema\":{\"type\":\"%s\"}}",
                         !form                          ? "boolean"
                         : row->topic == GW_TOPIC_LIMIT ? "integer"
                                                        : "string");
}

/* Opens the list, with what the operation has and what its route takes. For one type, it leaves out
 * the names that an attribute could have. */
static void add_parameters(gw_buffer *list, const char *path, const gw_json *operation,
                           bool is_of_one_type)
{
    /* A page has a limit of its own. */
    const int topics = topics_of(path) & ~(strcmp(path, ITEMS) == 0 ? GW_TOPIC_LIMIT : 0);
    const gw_json *own = gw_json_get(operation, "parameters");
    gw_buffer_add_string(list, "\"parameters\":[");
    for (const gw_json *each = own ? own->first : NULL; each; each = each->next) {
        gw_json_separate(list);
        gw_json_add(list, each);
    }
    for (const gw_option_row *row = gw_option_rows; row < gw_option_rows + GW_OPTIONS; row++) {
        if (!(row->topic & topics)) continue;
        if (row->parameter) add_option(list, row, row->parameter);
        if (!is_of_one_type && (!row->parameter || strcmp(row->parameter, row->option.name) != 0))
            add_option(list, row, row->option.name);
    }
    for (size_t i = 0; i < GW_COUNT_OF(ogc_parameters); i++)
        if (ogc_parameters[i].topic & topics)
            gw_buffer_printf(list, ",{\"$ref\":\"#/components/parameters/%s\"}",
                             ogc_parameters[i].name);
}

static bool is_parameter_of_items(const char *name)
{
    bool is_taken = !strcmp(name, "cursor") || !strcmp(name, "f") || !strcmp(name, "datetime");
    for (const gw_option_row *row = gw_option_rows; row < gw_option_rows + GW_OPTIONS; row++)
        is_taken |=
            row->parameter && strcmp(name, row->parameter) == 0 && row->topic & topics_of(ITEMS);
    return is_taken;
}

/* GDAL pushes a test of equality down only for a parameter that is listed like this. */
static void add_equality(gw_buffer *list, const gw_attribute *attribute)
{
    if (!gw_http_is_plain(attribute) || is_parameter_of_items(attribute->name)) return;
    gw_json_add_after(list, ",{\"in\":\"query\",\"name\":", attribute->name);
    gw_buffer_add_string(list, ",\"schema\":{");
    gw_add_json_schema_of(list, attribute->kind);
    gw_buffer_add_string(list, "}}");
}

static bool add_items_path(gw_type *type, void *ctx)
{
    const path_writer *writer = ctx;
    const gw_schema *schema = gw_type_schema(type);
    gw_buffer *body = writer->body;
    gw_buffer_add_string(body, ",\n\"/collections/");
    gw_buffer_add_url_part(body, schema->name);
    gw_buffer_add_string(body, "/items\":{\"get\":{\"responses\":{\"200\":{\"$ref\":\"#/components/"
                               "responses/Features\"}},");
    add_parameters(body, ITEMS, writer->items, true);
    for (size_t i = 0; i < schema->attribute_count; i++)
        add_equality(body, &schema->attributes[i]);
    gw_buffer_add_string(body, "]}}");
    return true;
}

static void set_number(const gw_json *json, size_t number, char text[24])
{
    snprintf(text, 24, "%zu", number);
    ((gw_json *)json)->text = gw_text_of(text);
}

/* Opens the object, with a comma after each member, so that the one called `without` can follow. */
static void add_open_object(gw_buffer *body, const gw_json *object, const char *without)
{
    gw_buffer_add_char(body, '{');
    for (const gw_json *member = object->first; member; member = member->next) {
        if (strcmp(member->key.data, without) == 0) continue;
        gw_json_add_string(body, member->key);
        gw_buffer_add_char(body, ':');
        gw_json_add(body, member);
        gw_buffer_add_string(body, ",\n");
    }
}

static void add_path(gw_buffer *body, const gw_json *path)
{
    gw_json_add_string(body, path->key);
    gw_buffer_add_char(body, ':');
    const gw_json *operation = gw_json_get(path, "get");
    if (!operation) {
        gw_json_add(body, path);
        return;
    }
    add_open_object(body, path, "get");
    gw_buffer_add_string(body, "\"get\":");
    add_open_object(body, operation, "parameters");
    add_parameters(body, path->key.data, operation, false);
    gw_buffer_add_string(body, "]}}");
}

static gw_status get_api(gw_http_request *request, gw_error *err)
{
    gw_json *root;
    gw_status status = gw_json_parse((gw_text){(const char *)document, sizeof document},
                                     request->arena, &root, err);
    if (status != GW_OK) return status;
    const gw_json *paths = gw_json_get(root, "paths");
    path_writer writer = {&request->body, gw_json_get(gw_json_get(paths, ITEMS), "get")};
    const gw_json *known = gw_json_get(gw_json_get(root, "components"), "parameters");
    const gw_json *limit = gw_json_get(gw_json_get(known, "limit"), "schema");
    const size_t most = request->server->settings.max_page;
    char maximum[24], usual[24];
    set_number(gw_json_get(limit, "maximum"), most, maximum);
    set_number(gw_json_get(limit, "default"), most < GW_DEFAULT_PAGE ? most : GW_DEFAULT_PAGE,
               usual);

    gw_buffer *body = gw_http_respond(request, 200, GW_OPENAPI_TYPE);
    add_open_object(body, root, "paths");
    const char *base = gw_http_base_url(request);
    gw_buffer_printf(body, "\"servers\":[{\"url\":\"%s\"}]", *base ? base : "/");
    if (request->token)
        gw_buffer_add_string(body, ",\"security\":[{\"bearer\":[]},{\"basic\":[]}]");
    gw_buffer_add_string(body, ",\n\"paths\":{");
    for (const gw_json *path = paths->first; path; path = path->next) {
        add_path(body, path);
        if (path->next) gw_buffer_add_string(body, ",\n");
    }
    status = gw_http_each_type(request, add_items_path, &writer, err);
    gw_buffer_add_string(body, "}}\n");
    return status;
}

const gw_http_module gw_http_openapi_routes = {
    .routes = (const gw_http_route[]){{"GET", "/api", get_api, .access = GW_HTTP_READ}, {0}}};
