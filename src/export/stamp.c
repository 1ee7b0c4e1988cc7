#include "export/stamp.h"

#include "base/hash.h"
#include "base/json.h"
#include "parquet/output.h"

#include <inttypes.h>
#include <stdlib.h>

/* Raise it when a spec comes to give other columns. */
enum { COLUMNS_REVISION = 1 };

static uint64_t hash_of(const char *string, uint64_t seed)
{
    return gw_hash(string, strlen(string), seed);
}

gw_provenance gw_provenance_of(const gw_schema *schema, const char *authorizations)
{
    gw_provenance origin = {.type = hash_of(schema->id, 0),
                            .columns = hash_of(schema->spec, COLUMNS_REVISION)};
    /* A sum, since their order means nothing. */
    for (const char *rest = authorizations; *rest; rest += *rest == ',') {
        const gw_text whole = {rest, strcspn(rest, ",")}, name = gw_text_trim(whole);
        if (name.size) origin.authorizations += gw_hash(name.data, name.size, 0);
        rest += whole.size;
    }
    return origin;
}

static bool reach(gw_stamp *stamp, size_t partition, int64_t end)
{
    if (!GW_RESERVE(stamp->ends, stamp->end_capacity, partition + 1)) return false;
    while (stamp->end_count <= partition)
        stamp->ends[stamp->end_count++] = 0;
    if (stamp->ends[partition] < end) stamp->ends[partition] = end;
    return true;
}

bool gw_stamp_add(gw_stamp *stamp, gw_place place)
{
    gw_digest_add(&stamp->digest, place);
    return reach(stamp, (size_t)place.partition, place.offset + 1);
}

void gw_stamp_write(const gw_stamp *stamp, const gw_provenance *origin, gw_buffer *json)
{
    gw_buffer_printf(json,
                     "{\"type\":%" PRId64 ",\"authorizations\":%" PRId64 ",\"columns\":%" PRId64
                     ",\"rows\":%" PRId64 ",\"sum\":%" PRId64 ",\"ends\":[",
                     (int64_t)origin->type, (int64_t)origin->authorizations,
                     (int64_t)origin->columns, (int64_t)stamp->digest.rows,
                     (int64_t)stamp->digest.sum);
    for (size_t i = 0; i < stamp->end_count; i++)
        gw_buffer_printf(json, "%s%" PRId64, i ? "," : "", stamp->ends[i]);
    gw_buffer_add_string(json, "]}");
}

static bool read_number(const gw_json *json, uint64_t *number)
{
    return json && json->kind == GW_JSON_NUMBER && gw_integer_parse(json->text, (int64_t *)number);
}

static gw_status add_json(gw_stamp *stamp, const gw_json *json, gw_provenance *origin,
                          gw_error *err)
{
    gw_digest digest;
    const gw_json *ends = gw_json_get(json, "ends");
    if (!ends || !read_number(gw_json_get(json, "type"), &origin->type) ||
        !read_number(gw_json_get(json, "authorizations"), &origin->authorizations) ||
        !read_number(gw_json_get(json, "columns"), &origin->columns) ||
        !read_number(gw_json_get(json, "rows"), &digest.rows) ||
        !read_number(gw_json_get(json, "sum"), &digest.sum))
        return GW_ERR_INVALID;
    stamp->digest.rows += digest.rows;
    stamp->digest.sum += digest.sum;
    size_t partition = 0;
    for (const gw_json *each = ends->first; each; each = each->next) {
        uint64_t end;
        if (!read_number(each, &end)) return GW_ERR_INVALID;
        if (!reach(stamp, partition++, (int64_t)end)) return gw_fail_memory(err);
    }
    return GW_OK;
}

gw_status gw_stamp_add_file(gw_stamp *stamp, const gw_provenance *origin, const char *path,
                            gw_error *err)
{
    GW_SCOPED(gw_buffer_free) gw_buffer text = {0};
    gw_arena *arena = gw_arena_new();
    gw_json *json = NULL;
    gw_provenance found = {0};
    gw_status status =
        arena ? gw_parquet_read_note(path, GW_STAMP_KEY, &text, err) : gw_fail_memory(err);
    if (status == GW_OK) status = gw_json_parse(gw_buffer_text(&text), arena, &json, err);
    if (status == GW_OK) status = add_json(stamp, json, &found, err);
    gw_arena_free(arena);
    if (status == GW_ERR_NOT_FOUND || status == GW_ERR_INVALID)
        return gw_fail(err, GW_ERR_INVALID,
                       "%s is damaged, or was not written by an export: move it away", path);
    if (status != GW_OK) return status;
    if (found.type != origin->type || found.authorizations != origin->authorizations)
        return gw_fail(err, GW_ERR_INVALID, "%s was exported %s: use another folder", path,
                       found.type != origin->type ? "from another type"
                                                  : "with other authorizations");
    stamp->has_other_columns |= found.columns != origin->columns;
    return GW_OK;
}

void gw_stamp_free(gw_stamp *stamp)
{
    free(stamp->ends);
    *stamp = (gw_stamp){0};
}
