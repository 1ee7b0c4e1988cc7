/* A table through Arrow's C stream interface. A consumer may move any child out of its parent, so
 * each node holds its own reference to the table. */
#include "arrow/table.h"

#include <errno.h>
#include <stdlib.h>

typedef struct {
    gw_table *table;
    gw_buffer metadata;
    struct ArrowSchema children[]; /* And then a pointer to each. */
} schema_node;

typedef struct {
    gw_table *table;
    const void *buffers[3];
    struct ArrowArray children[]; /* And then a pointer to each. */
} array_node;

typedef struct {
    gw_table *table;
    size_t next_batch;
} cursor;

static gw_table *hold(gw_table *table)
{
    table->references++;
    return table;
}

static void release_schema(struct ArrowSchema *schema)
{
    schema_node *node = schema->private_data;
    for (int64_t i = 0; i < schema->n_children; i++)
        if (node->children[i].release) node->children[i].release(&node->children[i]);
    gw_buffer_free(&node->metadata);
    gw_table_free(node->table);
    free(node);
    schema->release = NULL;
}

static bool make_schema(gw_table *table, const char *format, const char *name, bool nullable,
                        size_t count, struct ArrowSchema *out)
{
    schema_node *node = calloc(1, sizeof *node + count * (sizeof *out + sizeof(void *)));
    if (!node) return false;
    node->table = hold(table);
    *out = (struct ArrowSchema){.format = format,
                                .name = name,
                                .flags = nullable ? ARROW_FLAG_NULLABLE : 0,
                                .n_children = (int64_t)count,
                                .children = (struct ArrowSchema **)(node->children + count),
                                .release = release_schema,
                                .private_data = node};
    for (size_t i = 0; i < count; i++)
        out->children[i] = &node->children[i];
    return true;
}

/* `texts` are keys and values in turn. */
static bool set_metadata(struct ArrowSchema *schema, const gw_text *texts, size_t count)
{
    gw_buffer *metadata = &((schema_node *)schema->private_data)->metadata;
    gw_buffer_add(metadata, &(int32_t){(int32_t)(count / 2)}, sizeof(int32_t));
    for (size_t i = 0; i < count; i++) {
        gw_buffer_add(metadata, &(int32_t){(int32_t)texts[i].size}, sizeof(int32_t));
        gw_buffer_add(metadata, texts[i].data, texts[i].size);
    }
    schema->metadata = (const char *)metadata->data;
    return !metadata->failed;
}

/* GeoArrow puts x first whatever the CRS says, as we do. */
static bool mark_as_geometry(const gw_crs *crs, struct ArrowSchema *schema)
{
    char details[96] = "{}";
    if (strcmp(crs->name, "local") != 0)
        snprintf(details, sizeof details, "{\"crs\":\"%s\",\"crs_type\":\"authority_code\"}",
                 crs->name);
    const gw_text texts[] = {gw_text_of("ARROW:extension:name"), gw_text_of("geoarrow.wkb"),
                             gw_text_of("ARROW:extension:metadata"), gw_text_of(details)};
    return set_metadata(schema, texts, GW_COUNT_OF(texts));
}

static bool describe_field(gw_table *table, const gw_table_field *field, struct ArrowSchema *out)
{
    static const char *const formats[] = {
        [GW_STRING] = "u",  [GW_INTEGER] = "i", [GW_LONG] = "l",       [GW_FLOAT] = "f",
        [GW_DOUBLE] = "g",  [GW_BOOLEAN] = "b", [GW_DATE] = "tsm:UTC", [GW_TIMESTAMP] = "tsm:UTC",
        [GW_UUID] = "u",    [GW_BYTES] = "z",   [GW_LIST] = "+l",      [GW_MAP] = "+m",
        [GW_GEOMETRY] = "z"};
    const bool has_items = field->kind == GW_LIST || field->kind == GW_MAP;
    if (!make_schema(table, formats[field->kind], field->name, true, has_items, out)) return false;
    if (field->kind == GW_GEOMETRY) return mark_as_geometry(&table->crs, out);
    if (!has_items) return true;
    struct ArrowSchema *item = out->children[0];
    const char *first = formats[field->item_kinds[0]];
    if (field->kind == GW_LIST) return make_schema(table, first, "item", true, 0, item);
    return make_schema(table, "+s", "entries", false, 2, item) &&
           make_schema(table, first, "key", false, 0, item->children[0]) &&
           make_schema(table, formats[field->item_kinds[1]], "value", true, 0, item->children[1]);
}

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out)
{
    gw_table *table = ((cursor *)stream->private_data)->table;
    if (!make_schema(table, "+s", "", false, table->field_count, out)) return ENOMEM;
    const gw_text basis[] = {gw_text_of("geowake:basis"), gw_buffer_text(&table->basis)};
    bool is_made = !table->basis.size || set_metadata(out, basis, GW_COUNT_OF(basis));
    for (size_t i = 0; is_made && i < table->field_count; i++)
        is_made = describe_field(table, &table->fields[i], out->children[i]);
    if (!is_made) release_schema(out);
    return is_made ? 0 : ENOMEM;
}

static void release_array(struct ArrowArray *array)
{
    array_node *node = array->private_data;
    for (int64_t i = 0; i < array->n_children; i++)
        if (node->children[i].release) node->children[i].release(&node->children[i]);
    gw_table_free(node->table);
    free(node);
    array->release = NULL;
}

static bool make_struct(gw_table *table, int64_t length, size_t count, struct ArrowArray *out)
{
    array_node *node = calloc(1, sizeof *node + count * (sizeof *out + sizeof(void *)));
    if (!node) return false;
    node->table = hold(table);
    *out = (struct ArrowArray){.length = length,
                               .n_buffers = 1,
                               .n_children = (int64_t)count,
                               .buffers = node->buffers,
                               .children = (struct ArrowArray **)(node->children + count),
                               .release = release_array,
                               .private_data = node};
    for (size_t i = 0; i < count; i++)
        out->children[i] = &node->children[i];
    return true;
}

static bool lend_vector(gw_table *table, const gw_vector *vector, struct ArrowArray *out)
{
    static const int64_t nothing; /* Some consumers refuse a NULL buffer, even an empty one. */
    const bool has_items = vector->kind == GW_LIST || vector->kind == GW_MAP;
    if (!make_struct(table, vector->length, has_items, out)) return false;
    out->null_count = vector->null_count;
    out->buffers[0] = vector->null_count ? vector->validity.data : NULL;
    if (gw_kind_varies(vector->kind)) out->buffers[out->n_buffers++] = vector->offsets.data;
    if (!has_items)
        out->buffers[out->n_buffers++] = vector->data.data ? (void *)vector->data.data : &nothing;
    return true;
}

static bool lend_column(gw_table *table, const gw_table_column *column, struct ArrowArray *out)
{
    if (!lend_vector(table, &column->values, out)) return false;
    if (!out->n_children) return true;
    struct ArrowArray *item = out->children[0];
    if (column->values.kind == GW_LIST) return lend_vector(table, &column->items[0], item);
    return make_struct(table, column->items[0].length, 2, item) &&
           lend_vector(table, &column->items[0], item->children[0]) &&
           lend_vector(table, &column->items[1], item->children[1]);
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *out)
{
    cursor *at = stream->private_data;
    gw_table *table = at->table;
    *out = (struct ArrowArray){0};
    if (at->next_batch == table->batch_count) return 0;
    const gw_table_column *columns = &table->columns[at->next_batch * table->field_count];
    if (!make_struct(table, columns->values.length, table->field_count, out)) return ENOMEM;
    for (size_t i = 0; i < table->field_count; i++) {
        if (lend_column(table, &columns[i], out->children[i])) continue;
        release_array(out);
        return ENOMEM;
    }
    at->next_batch++;
    return 0;
}

static const char *get_last_error(struct ArrowArrayStream *stream)
{
    (void)stream;
    return "out of memory";
}

static void release_stream(struct ArrowArrayStream *stream)
{
    gw_table_free(((cursor *)stream->private_data)->table);
    free(stream->private_data);
    stream->release = NULL;
}

gw_status gw_table_export(gw_table *table, struct ArrowArrayStream *stream, gw_error *err)
{
    if (!table || !stream || table->output)
        return gw_fail(err, GW_ERR_INVALID, "export needs a finished table and a stream");
    cursor *at = malloc(sizeof *at);
    if (!at) return gw_fail_memory(err);
    *at = (cursor){.table = hold(table)};
    *stream = (struct ArrowArrayStream){get_schema, get_next, get_last_error, release_stream, at};
    return GW_OK;
}
