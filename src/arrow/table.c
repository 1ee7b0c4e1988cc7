/* Adding features to a table. gw_output chooses the columns, and reprojects. */
#include "arrow/table.h"

#include "arrow/vector.h"
#include "base/arena.h"
#include "base/basis.h"
#include "base/pages.h"
#include "base/task.h"
#include "format/output.h"
#include "view/groups.h"

#include <stdlib.h>

/* With the largest feature added, a batch's offsets still fit 32 bits. */
enum { BATCH_BYTES = 1 << 28 };

enum { ROWS_BETWEEN_CHECKS = 1024 };

/* The first batch shows how much room a row takes. The others are large enough for huge pages. */
enum { FIRST_BATCH_ROWS = 1 << 17, GROWTH = 8, FIRST_ROOM = 1000 };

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
    gw_vector_add_offset(&vector, 0);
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

static int64_t batch_rows(const gw_table *table)
{
    return table->batch_count > 1 ? GROWTH * FIRST_BATCH_ROWS : FIRST_BATCH_ROWS;
}

bool gw_table_make_room(gw_table *table)
{
    const bool is_full = !table->batch_count ||
                         gw_table_last_batch(table)->values.length >= batch_rows(table) ||
                         table->batch_bytes > BATCH_BYTES;
    return !is_full || start_batch(table);
}

void gw_table_add_row(gw_table *table, gw_output *output)
{
    if (!gw_table_make_room(table)) {
        output->failure.status = gw_fail_memory(&output->failure);
        return;
    }
    gw_table_column *columns = gw_table_last_batch(table);
    size_t bytes = 0;
    for (size_t i = 0; i < table->field_count; i++) {
        const gw_kind kind = columns[i].values.kind;
        bytes += gw_vector_add(&columns[i].values, output->columns[i].value);
        if (kind == GW_LIST || kind == GW_MAP)
            bytes += gw_vector_add_items(&columns[i], output->columns[i].value);
    }
    table->batch_bytes += bytes;
    table->rows++;
}

static void add_row(gw_output *output)
{
    gw_table_add_row(output->sink_ctx, output);
}

int gw_table_attribute_of(const gw_table *table, size_t field)
{
    return gw_output_attribute_of(table->output, field);
}

static bool take_share(gw_table *table, gw_table *share)
{
    const size_t had = table->batch_count * table->field_count,
                 more = share->batch_count * table->field_count;
    if (!GW_RESERVE(table->columns, table->column_capacity, had + more)) return false;
    if (more) memcpy(table->columns + had, share->columns, more * sizeof *share->columns);
    table->batch_count += share->batch_count;
    table->rows += share->rows;
    share->batch_count = share->rows = 0;
    return true;
}

static gw_table *new_table(void)
{
    gw_table *table = calloc(1, sizeof *table);
    if (!table) return NULL;
    table->references = 1;
    if ((table->arena = gw_arena_new())) return table;
    free(table);
    return NULL;
}

static bool describe_fields(gw_table *table, const gw_output *output)
{
    table->crs = output->crs;
    table->fields = gw_arena_alloc(table->arena, output->column_count * sizeof *table->fields);
    for (size_t i = 0; table->fields && i < output->column_count; i++) {
        const gw_output_column *column = &output->columns[i];
        gw_table_field field = {gw_arena_string(table->arena, column->name), column->kind, {0}};
        if (!field.name) break;
        if (field.kind == GW_LIST || field.kind == GW_MAP) {
            const gw_attribute *attribute =
                &output->schema->attributes[gw_output_attribute_of(output, i)];
            field.item_kinds[0] = attribute->key_kind;
            field.item_kinds[field.kind == GW_MAP] = attribute->item_kind;
        }
        table->fields[table->field_count++] = field;
    }
    return table->field_count == output->column_count;
}

gw_table *gw_table_like(const gw_output *output)
{
    gw_table *table = new_table();
    if (!table || describe_fields(table, output)) return table;
    gw_table_free(table);
    return NULL;
}

static void begin(gw_output *output)
{
    if (!describe_fields(output->sink_ctx, output))
        output->failure.status = gw_fail_memory(&output->failure);
}

gw_status gw_table_open(const gw_schema *schema, const gw_output_options *options, gw_table **table,
                        gw_error *err)
{
    static const gw_output_writer writer = {"arrow", .begin = begin, .row = add_row};
    if (!table) return gw_fail(err, GW_ERR_INVALID, "table is NULL");
    gw_table *opened = new_table();
    if (!opened) return gw_fail_memory(err);
    gw_output_options chosen = options ? *options : (gw_output_options){0};
    chosen.format = GW_OUTPUT_CSV;
    chosen.sink_ctx = opened;
    gw_status status = gw_output_open_as(&writer, schema, &chosen, &opened->output, err);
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
static bool can_gather(const gw_table *table, const gw_groups *groups)
{
    for (size_t i = 0; i < table->field_count; i++) {
        const int attribute = gw_table_attribute_of(table, i);
        if (attribute < 0 || !gw_groups_can_gather(groups, (size_t)attribute)) return false;
    }
    return true;
}

static gw_status gather_batch(gw_table *table, const gw_groups *groups, size_t *first,
                              gw_error *err)
{
    if (!start_batch(table)) return gw_fail_memory(err);
    const size_t left = groups->row_count - *first, most = (size_t)batch_rows(table);
    const size_t count = left < most ? left : most;
    gw_gathered columns[GW_MOST_GROUP_COLUMNS];
    for (size_t i = 0; i < table->field_count; i++) {
        gw_vector *vector = &gw_table_last_batch(table)[i].values;
        int64_t *room = (int64_t *)gw_buffer_reserve(&vector->data, count * sizeof *room);
        if (!room) return gw_fail_memory(err);
        gw_pages_prefer_huge(room, count * sizeof *room);
        columns[i] = (gw_gathered){(size_t)gw_table_attribute_of(table, i), room};
        vector->data.size = count * sizeof *room;
        vector->length = (int64_t)count;
    }
    gw_groups_gather(groups, *first, count, columns, table->field_count);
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
    gw_output *output = table->output;
    gw_error *failure = &output->failure;
    if (can_gather(table, groups))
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

bool gw_table_seal(gw_table *table)
{
    gw_vector *vector;
    for (size_t i = 0; (vector = vector_at(table, i)); i++) {
        if (vector->null_count) gw_extend_bits(&vector->validity, vector->length);
        if (vector->kind == GW_BOOLEAN) gw_extend_bits(&vector->data, vector->length);
        if (vector->validity.failed || vector->offsets.failed || vector->data.failed) return false;
    }
    return true;
}

gw_status gw_table_finish(gw_table *table, gw_error *err)
{
    if (!table->output) return GW_OK;
    const gw_status status = gw_output_finish(table->output, err);
    if (status != GW_OK) return status;
    for (size_t i = 0; i < GW_MOST_THREADS; i++)
        if (table->shares[i] && !take_share(table, table->shares[i])) return gw_fail_memory(err);
    if (!gw_table_seal(table)) return gw_fail_memory(err);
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
    for (size_t i = 0; i < GW_MOST_THREADS; i++)
        gw_table_free(table->shares[i]);
    gw_output_free(table->output);
    gw_buffer_free(&table->basis);
    gw_arena_free(table->arena);
    free(table->columns);
    free(table);
}
