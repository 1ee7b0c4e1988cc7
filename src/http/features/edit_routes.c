/* Creating, replacing and deleting features, and clearing a type. */
#include "base/arena.h"
#include "base/hash.h"
#include "base/json.h"
#include "base/text.h"
#include "feature/convert.h"
#include "geo/transform.h"
#include "http/features/links.h"
#include "http/search.h"
#include "http/writers.h"

#include <inttypes.h>
#include <strings.h>

typedef struct {
    gw_http_request *request;
    gw_arena *arena;
    gw_type *type;
    const gw_schema *schema;
    gw_http_crs crs;
    const char *id;   /* NULL for a clear. */
    gw_value *values; /* NULL for a delete. */
    const char *label;
    bool must_be_new;
} edit;

static gw_status begin_edit(gw_http_request *request, bool is_change, edit *e, gw_error *err)
{
    *e = (edit){request, request->arena, .id = gw_http_path_value(request, "id")};
    gw_status status =
        gw_http_open_type(request, gw_http_path_value(request, "type"), &e->type, err);
    if (status == GW_OK) status = gw_http_check_writable(request, e->type, err);
    gw_http_parameter(request, "f");
    if (is_change) e->label = gw_http_parameter(request, "label");
    /* Whoever adds a filter to a clear expects it to spare something. */
    if (status == GW_OK) status = gw_http_refuse_unread(request, err);
    if (status == GW_OK) e->schema = gw_type_schema(e->type);
    return status;
}

static gw_status read_crs(edit *e, const gw_json *feature, gw_error *err)
{
    const char *header = gw_http_header(e->request, "Content-Crs");
    const gw_json *named =
        gw_json_get(gw_json_get(gw_json_get(feature, "crs"), "properties"), "name");
    if (!header && named && named->kind == GW_JSON_STRING) {
        const gw_status status =
            gw_http_parse_crs(e->request, "crs", named->text.data, e->schema, &e->crs, err);
        e->crs.is_north_first = false; /* However this member spells it, x comes first. */
        return status;
    }
    if (header) {
        header += *header == '<';
        header = gw_arena_copy(e->arena, header, strcspn(header, ">"));
        if (!header) return gw_fail_memory(err);
    }
    return gw_http_parse_crs(e->request, "Content-Crs", header, e->schema, &e->crs, err);
}

static gw_status read_value(const edit *e, const gw_json *json, int index, gw_error *err)
{
    const gw_attribute *attribute = &e->schema->attributes[index];
    gw_value given = {.kind = GW_GEOMETRY}, text;
    gw_status status;
    if (attribute->kind == GW_GEOMETRY && json->kind == GW_JSON_OBJECT) {
        status = gw_json_as_geometry(json, e->arena, &given.geometry, err);
    } else if ((status = gw_value_of_json(json, e->arena, &text, err)) == GW_OK) {
        given = text;
        if (attribute->kind == GW_GEOMETRY)
            status = gw_value_convert(&text, attribute, e->arena, &given, err);
    }
    if (status == GW_OK && given.kind == GW_GEOMETRY && e->crs.is_north_first)
        status = gw_geometry_swap_axes(&given.geometry, e->arena, err);
    if (status == GW_OK)
        return gw_value_fit(&given, e->schema, index, &e->crs.crs, e->arena, &e->values[index],
                            err);
    gw_error_prefix(err, "%s", attribute->name);
    return status;
}

static gw_status read_id(edit *e, const gw_json *id, gw_error *err)
{
    if (!id || id->kind == GW_JSON_NULL) return GW_OK;
    if ((id->kind != GW_JSON_STRING && id->kind != GW_JSON_NUMBER) ||
        strlen(id->text.data) != id->text.size)
        return gw_fail(err, GW_ERR_INVALID, "the id must be a number, or a string with no NUL");
    if (e->id && strcmp(e->id, id->text.data) != 0)
        return gw_fail(err, GW_ERR_INVALID, "the body has the id '%.*s', but the URL '%.60s'",
                       GW_QUOTED(id->text), e->id);
    e->id = id->text.data;
    return GW_OK;
}

static gw_status read_properties(const edit *e, const gw_json *properties, gw_error *err)
{
    if (!properties || properties->kind == GW_JSON_NULL) return GW_OK;
    if (properties->kind != GW_JSON_OBJECT)
        return gw_fail(err, GW_ERR_INVALID, "properties must be an object");
    gw_status status = GW_OK;
    for (const gw_json *json = properties->first; json && status == GW_OK; json = json->next) {
        int index;
        status = gw_schema_find(e->schema, json->key.data, &index, err);
        if (status == GW_OK) status = read_value(e, json, index, err);
    }
    return status;
}

static gw_status read_feature(edit *e, gw_error *err)
{
    const char *encoding = gw_http_header(e->request, "Content-Encoding");
    if (encoding && strcasecmp(encoding, "identity") != 0)
        return gw_http_fail(e->request, 415, err, "only an ingest takes a compressed body");
    gw_json *root;
    gw_status status =
        gw_json_parse(gw_without_bom(gw_buffer_text(&e->request->upload)), e->arena, &root, err);
    if (status != GW_OK) return status;
    const gw_json *kind = gw_json_get(root, "type"), *geometry = gw_json_get(root, "geometry");
    if (!kind || !gw_text_is(kind->text, "Feature"))
        return gw_fail(err, GW_ERR_INVALID,
                       "expected one GeoJSON Feature; send many to /collections/%s/ingest",
                       e->schema->name);
    const bool has_geometry = geometry && geometry->kind != GW_JSON_NULL;
    if (has_geometry && e->schema->geometry_index < 0)
        return gw_fail(err, GW_ERR_INVALID, "%s has no geometry", e->schema->name);
    e->values = gw_arena_alloc(e->arena, e->schema->attribute_count * sizeof *e->values);
    status = e->values ? read_crs(e, root, err) : gw_fail_memory(err);
    if (status == GW_OK) status = read_id(e, gw_json_get(root, "id"), err);
    if (status == GW_OK) status = read_properties(e, gw_json_get(root, "properties"), err);
    if (status == GW_OK && has_geometry)
        status = read_value(e, geometry, e->schema->geometry_index, err);
    return status;
}

static gw_status write_record(const edit *e, gw_writer *writer, gw_error *err)
{
    gw_status status = gw_writer_set_label(writer, e->label, err);
    if (status == GW_OK)
        status = e->values ? (e->must_be_new ? gw_writer_put_new : gw_writer_put)(
                                 writer, e->id, e->values, e->schema->attribute_count, err)
                 : e->id ? gw_writer_delete(writer, e->id, err)
                         : gw_writer_clear(writer, err);
    return status == GW_OK ? gw_writer_flush(writer, err) : status;
}

static gw_status apply(const edit *e, gw_error *err)
{
    gw_writers *writers = e->request->state;
    gw_writer *writer;
    gw_status status = gw_writers_take(writers, e->type, &writer, err);
    if (status != GW_OK) return status;
    gw_write_turn turn = {.type_id = e->schema->id, .id = e->id};
    gw_writers_await_turn(writers, &turn);
    status = write_record(e, writer, err);
    gw_writers_end_turn(writers, &turn);
    if (status == GW_OK || status == GW_ERR_DENIED || status == GW_ERR_EXISTS)
        gw_writers_return(writers, e->type, writer);
    else
        gw_writer_close(writer, NULL);
    if (status != GW_OK) return status;
    gw_http_await_writes(e->request);
    gw_http_respond(e->request, 204, NULL);
    return GW_OK;
}

/* A random UUID. */
static const char *new_id(gw_arena *arena)
{
    const uint64_t high = gw_random(), low = gw_random();
    char id[40];
    snprintf(id, sizeof id, "%08" PRIx64 "-%04" PRIx64 "-4%03" PRIx64 "-%04" PRIx64 "-%012" PRIx64,
             high >> 32, high >> 16 & 0xffff, high & 0xfff, low >> 50 | 0x8000,
             low & 0xffffffffffff);
    return gw_arena_string(arena, id);
}

static gw_status post_item(gw_http_request *request, gw_error *err)
{
    edit e;
    gw_status status = begin_edit(request, true, &e, err);
    if (status == GW_OK) status = read_feature(&e, err);
    e.must_be_new = e.id != NULL;
    if (status == GW_OK && !e.id && !(e.id = new_id(e.arena))) status = gw_fail_memory(err);
    if (status == GW_OK) status = apply(&e, err);
    if (status != GW_OK) return status;
    gw_buffer *body = &request->body;
    gw_add_url(body, request, &(gw_link){.path = "/items", e.schema->name, e.id});
    gw_move_to_header(request, "Location");
    gw_http_respond(request, 201, GW_JSON_TYPE);
    gw_json_add_after(body, "{\"id\":", e.id);
    gw_buffer_add_string(body, "}\n");
    return GW_OK;
}

static gw_status put_item(gw_http_request *request, gw_error *err)
{
    edit e;
    gw_status status = begin_edit(request, true, &e, err);
    if (status == GW_OK) status = read_feature(&e, err);
    return status == GW_OK ? apply(&e, err) : status;
}

/* A token that may only write has no view to look in. */
static gw_status check_exists(const edit *e, gw_error *err)
{
    if (!gw_http_may(e->request, GW_HTTP_READ, e->schema->name)) return GW_OK;
    bool is_seen;
    const gw_status status = gw_http_sees(e->request, e->id, &is_seen, err);
    if (status != GW_OK || is_seen) return status;
    return gw_fail(err, GW_ERR_NOT_FOUND, "%s has no feature '%.200s'", e->schema->name, e->id);
}

static gw_status remove_items(gw_http_request *request, gw_error *err)
{
    edit e;
    gw_status status = begin_edit(request, false, &e, err);
    if (status == GW_OK && e.id) status = check_exists(&e, err);
    return status == GW_OK ? apply(&e, err) : status;
}

const gw_http_module gw_http_edit_routes = {
    .routes =
        (const gw_http_route[]){
            {"POST", "/collections/{type}/items", post_item, .access = GW_HTTP_WRITE},
            {"PUT", "/collections/{type}/items/{id}", put_item, .access = GW_HTTP_WRITE},
            {"DELETE", "/collections/{type}/items/{id}", remove_items, .access = GW_HTTP_WRITE},
            {"POST", "/collections/{type}/clear", remove_items, .access = GW_HTTP_MANAGE},
            {0}},
    .state_size = sizeof(gw_writers),
    .open = gw_writers_open,
    .close = gw_writers_close,
    .tend = gw_writers_expire};
