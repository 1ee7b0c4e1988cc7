/* Adding features to a table. gw_output chooses the columns, and reprojects. */
#include "arrow/table.h"

#include "base/arena.h"
#include "base/basis.h"
#include "base/pages.h"
#include "base/task.h"
#include "feature/value_text.h"
#include "format/output.h"
#include "geo/wkb.h"
#include "view/groups.h"

#include <stdlib.h>

/* With the largest feature added, a batch's offsets still fit 32 bits. */
enum { BATCH_BYTES = 1 << 28 };

enum { ROWS_BETWEEN_CHECKS = 1024 };

/* The first batch shows how much room a row takes. The others are large enough for huge pages. */
enum { FIRST_BATCH_ROWS = 1 << 17, GROWTH = 8, FIRST_ROOM = 1000 };

/* Bits are 1 unless they are cleared, so a column without nulls spends nothing on them. */
static void extend_bits(gw_buffer *bits, int64_t count)
{
    const size_t more = (size_t)(count + 7) / 8 - bits->size;
    uint8_t *room = gw_buffer_reserve(bits, more);
    if (!room) return;
    memset(room, 0xff, more);
    bits->size += more;
}

static void clear_bit(gw_buffer *bits, int64_t index)
{
    extend_bits(bits, index + 1);
    if (!bits->failed) bits->data[index / 8] &= (uint8_t) ~(1 << index % 8);
}

static inline void add_offset(gw_vector *vector, size_t offset)
{
    gw_buffer_add(&vector->offsets, &(int32_t){(int32_t)offset}, sizeof(int32_t));
}

static void add_geometry(gw_buffer *data, const gw_geometry *geometry)
{
    if (geometry->wkb.data) {
        gw_buffer_add(data, geometry->wkb.data, geometry->wkb.size);
        return;
    }
    gw_wkb_add_head(data, GW_POINT, false, false);
    gw_wkb_add_point(data, geometry->point);
}

/* A null takes the room of a zero. A list's or map's offset is left to the caller. Returns the
 * bytes of a value of varying size. */
__attribute__((always_inline)) static inline size_t add_value(gw_vector *vector,
                                                              const gw_value *value)
{
    static const gw_value zero;
    const int64_t index = vector->length++;
    if (value->kind == GW_NULL) {
        clear_bit(&vector->validity, index);
        vector->null_count++;
        value = &zero;
    }
    gw_buffer *data = &vector->data;
    const size_t before = data->size;
    switch (vector->kind) {
    case GW_INTEGER: gw_buffer_add(data, &(int32_t){(int32_t)value->integer}, 4); return 0;
    case GW_FLOAT: gw_buffer_add(data, &(float){(float)value->real}, 4); return 0;
    case GW_LONG:
    case GW_DOUBLE:
    case GW_DATE:
    case GW_TIMESTAMP: gw_buffer_add(data, &value->integer, 8); return 0;
    case GW_BOOLEAN:
        if (!value->boolean) clear_bit(data, index);
        return 0;
    case GW_STRING:
    case GW_BYTES: gw_buffer_add(data, value->bytes.data, value->bytes.size); break;
    case GW_UUID: gw_buffer_add_value(data, value); break;
    case GW_GEOMETRY:
        if (value != &zero) add_geometry(data, &value->geometry);
        break;
    default: return 0;
    }
    add_offset(vector, data->size);
    return data->size - before;
}

/* Each item counts as a byte more, since offsets number them too. */
static size_t add_items(gw_table_column *column, const gw_value *value)
{
    const bool is_map = column->values.kind == GW_MAP;
    gw_items items = value->kind == GW_NULL ? (gw_items){0} : value->items;
    size_t bytes = items.count;
    gw_value item;
    for (size_t i = 0; gw_items_next(&items, &item); i++)
        bytes += add_value(&column->items[is_map && i % 2], &item);
    add_offset(&column->values, (size_t)column->items[0].length);
    return bytes;
}

/* Growing would copy, so it starts with a little more room than `before` makes likely. */
static void make_room(gw_buffer *buffer, const gw_buffer *before, size_t growth)
{
    if (gw_buffer_reserve(buffer, before ? before->size / 8 * 9 * growth : FIRST_ROOM))
        gw_pages_prefer_huge(buffer->data, buffer->capacity);
}

static gw_vector new_vector(gw_kind kind, const gw_vector *before, size_t growth)
{
    gw_vector vector = {.kind = kind};
    if (kind != GW_NULL) make_room(&vector.data, before ? &before->data : NULL, growth);
    if (!gw_kind_varies(kind)) return vector;
    make_room(&vector.offsets, before ? &before->offsets : NULL, growth);
    add_offset(&vector, 0);
    return vector;
}

static bool start_batch(gw_table *table)
{
    const size_t start = table->batch_count * table->field_count;
    if (!GW_RESERVE(table->columns, table->column_capacity, start + table->field_count))
        return false;
    const bool grows = table->batch_count == 1 && table->batch_bytes < BATCH_BYTES / GROWTH;
    for (size_t i = 0; i < table->field_count; i++) {
        const gw_table_field *field = &table->fields[i];
        gw_table_column *column = &table->columns[start + i];
        const gw_vector *before = start ? &(column - table->field_count)->values : NULL;
        column->values = new_vector(field->kind, before, grows ? GROWTH : 1);
        column->items[0] = new_vector(field->item_kinds[0], NULL, 1);
        column->items[1] = new_vector(field->item_kinds[1], NULL, 1);
    }
    table->batch_count++;
    table->batch_bytes = 0;
    return true;
}

static gw_table_column *last_batch(gw_table *table)
{
    return &table->columns[(table->batch_count - 1) * table->field_count];
}

static int64_t batch_rows(const gw_table *table)
{
    return table->batch_count > 1 ? GROWTH * FIRST_BATCH_ROWS : FIRST_BATCH_ROWS;
}

static void add_row(gw_output *output)
{
    gw_table *table = output->sink_ctx;
    const bool is_full = !table->batch_count ||
                         last_batch(table)->values.length == batch_rows(table) ||
                         table->batch_bytes > BATCH_BYTES;
    if (is_full && !start_batch(table)) {
        output->failure.status = gw_fail_memory(&output->failure);
        return;
    }
    gw_table_column *columns = last_batch(table);
    size_t bytes = 0;
    for (size_t i = 0; i < table->field_count; i++) {
        const gw_kind kind = columns[i].values.kind;
        bytes += add_value(&columns[i].values, output->columns[i].value);
        if (kind == GW_LIST || kind == GW_MAP)
            bytes += add_items(&columns[i], output->columns[i].value);
    }
    table->batch_bytes += bytes;
    table->rows++;
}

static void describe_fields(gw_output *output)
{
    gw_table *table = output->sink_ctx;
    table->crs = output->crs;
    table->fields = gw_arena_alloc(table->arena, output->column_count * sizeof *table->fields);
    for (size_t i = 0; table->fields && i < output->column_count; i++) {
        const gw_output_column *column = &output->columns[i];
        gw_table_field field = {gw_arena_string(table->arena, column->name), column->kind, {0}};
        if (!field.name) break;
        if (field.kind == GW_LIST || field.kind == GW_MAP) {
            const gw_attribute *attribute =
                &output->schema->attributes[gw_schema_index(output->schema, field.name)];
            field.item_kinds[0] = attribute->key_kind;
            field.item_kinds[field.kind == GW_MAP] = attribute->item_kind;
        }
        table->fields[table->field_count++] = field;
    }
}

/* The writer adds no text, so nothing is ever sent. */
static gw_status send_nothing(gw_text piece, void *ctx, gw_error *err)
{
    (void)piece, (void)ctx, (void)err;
    return GW_OK;
}

gw_status gw_table_open(const gw_schema *schema, const gw_output_options *options, gw_table **table,
                        gw_error *err)
{
    static const gw_output_writer writer = {"arrow", .begin = describe_fields, .row = add_row};
    if (!table) return gw_fail(err, GW_ERR_INVALID, "table is NULL");
    gw_table *opened = calloc(1, sizeof *opened);
    if (!opened) return gw_fail_memory(err);
    opened->references = 1;
    opened->arena = gw_arena_new();
    gw_output_options chosen = options ? *options : (gw_output_options){0};
    chosen.format = GW_OUTPUT_CSV;
    chosen.sink = send_nothing;
    chosen.sink_ctx = opened;
    gw_status status = opened->arena
                           ? gw_output_open_as(&writer, schema, &chosen, &opened->output, err)
                           : gw_fail_memory(err);
    if (status == GW_OK && opened->field_count < opened->output->column_count)
        status = gw_fail_memory(err);
    if (status == GW_OK && !opened->field_count)
        status = gw_fail(err, GW_ERR_INVALID, "a table needs a column");
    if (status == GW_OK)
        *table = opened;
    else
        gw_table_free(opened);
    return status;
}

bool gw_table_visit(const gw_feature *feature, void *table)
{
    gw_output *output = ((gw_table *)table)->output;
    return output && gw_output_visit(feature, output);
}

/* Whether each column is an attribute that the groups can give as Arrow has it. */
static bool can_gather(const gw_output *output, const gw_groups *groups)
{
    for (size_t i = 0; i < output->column_count; i++) {
        const int attribute = gw_schema_index(output->schema, output->columns[i].name);
        if (attribute < 0 || output->columns[i].value != &output->values[attribute] ||
            !gw_groups_can_gather(groups, (size_t)attribute))
            return false;
    }
    return true;
}

static gw_status gather_batch(gw_table *table, const gw_groups *groups, size_t *first,
                              gw_error *err)
{
    if (!start_batch(table)) return gw_fail_memory(err);
    const gw_output *output = table->output;
    const size_t left = groups->row_count - *first, most = (size_t)batch_rows(table);
    const size_t count = left < most ? left : most;
    for (size_t i = 0; i < table->field_count; i++) {
        gw_vector *vector = &last_batch(table)[i].values;
        int64_t *room = (int64_t *)gw_buffer_reserve(&vector->data, count * sizeof *room);
        if (!room) return gw_fail_memory(err);
        gw_pages_prefer_huge(room, count * sizeof *room);
        gw_groups_gather(groups, (size_t)(output->columns[i].value - output->values), *first, count,
                         room);
        vector->data.size = count * sizeof *room;
        vector->length = (int64_t)count;
    }
    table->rows += count;
    *first += count;
    return gw_task_check(err);
}

static bool visit_group(const gw_feature *group, void *ctx)
{
    gw_output *output = ctx;
    return gw_output_visit(group, output) &&
           (output->rows % ROWS_BETWEEN_CHECKS ||
            (output->failure.status = gw_task_check(&output->failure)) == GW_OK);
}

gw_status gw_table_add_groups(gw_table *table, const gw_groups *groups, gw_error *err)
{
    gw_output *output = table ? table->output : NULL;
    if (!output || !groups || output->schema != groups->schema)
        return gw_fail(err, GW_ERR_INVALID,
                       "groups need an unfinished table that was opened with their schema");
    gw_error *failure = &output->failure;
    if (can_gather(output, groups))
        for (size_t first = 0; failure->status == GW_OK && first < groups->row_count;)
            failure->status = gather_batch(table, groups, &first, failure);
    else
        gw_groups_each(groups, visit_group, output);
    return gw_error_copy(err, failure);
}

static gw_vector *vector_at(gw_table *table, size_t index)
{
    if (index >= table->batch_count * table->field_count * 3) return NULL;
    gw_table_column *column = &table->columns[index / 3];
    return index % 3 ? &column->items[index % 3 - 1] : &column->values;
}

gw_status gw_table_finish(gw_table *table, gw_error *err)
{
    if (!table->output) return GW_OK;
    const gw_status status = gw_output_finish(table->output, err);
    if (status != GW_OK) return status;
    gw_vector *vector;
    for (size_t i = 0; (vector = vector_at(table, i)); i++) {
        if (vector->null_count) extend_bits(&vector->validity, vector->length);
        if (vector->kind == GW_BOOLEAN) extend_bits(&vector->data, vector->length);
        if (vector->validity.failed || vector->offsets.failed || vector->data.failed)
            return gw_fail_memory(err);
    }
    const gw_basis *basis = table->output->basis;
    if (basis && !gw_basis_is_whole(basis)) gw_json_add_basis_object(&table->basis, basis);
    if (table->basis.failed) return gw_fail_memory(err);
    gw_output_free(table->output);
    table->output = NULL;
    return GW_OK;
}

uint64_t gw_table_rows(const gw_table *table)
{
    return table->rows;
}

void gw_table_free(gw_table *table)
{
    if (!table || atomic_fetch_sub(&table->references, 1) > 1) return;
    gw_vector *vector;
    for (size_t i = 0; (vector = vector_at(table, i)); i++) {
        gw_buffer_free(&vector->validity);
        gw_buffer_free(&vector->offsets);
        gw_buffer_free(&vector->data);
    }
    gw_output_free(table->output);
    gw_buffer_free(&table->basis);
    gw_arena_free(table->arena);
    free(table->columns);
    free(table);
}
