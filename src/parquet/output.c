/* Each row group is gathered as an Arrow table, and handed to carquet. */
#include "parquet/output.h"

#include "arrow/table.h"
#include "base/arena.h"
#include "base/basis.h"
#include "geo/geometry.h"
#include "parquet/geo_column.h"
#include "parquet/writer.h"

#include <strings.h>

/* Both are below the size at which a table starts a second batch. */
enum { GROUP_ROWS = 1 << 16, GROUP_BYTES = 16 << 20 };

typedef struct {
    gw_output *output;
    FILE *stream;             /* What carquet writes to it goes to the sink. */
    carquet_writer_t *writer; /* NULL once the file has ended. */
    gw_table *group;          /* The rows that carquet has not had. NULL if there are none. */
    gw_arena *row_arena;
    gw_geo_column *geometries, *primary;
    size_t geometry_count;
    /* With a `primary`, the output's last columns are its edges. The file has them in a struct. */
    gw_value edges[GW_BOX_EDGES];
    const char *covering;
    struct ArrowSchema **fields; /* Room for those of the file. */
    struct ArrowArray **arrays;
} parquet;

/* Whether the output is still sound. An earlier failure, as of the sink, is the cause. */
static bool check(gw_output *output, carquet_status_t status)
{
    gw_error *failure = &output->failure;
    if (failure->status == GW_OK)
        failure->status = gw_parquet_check(status, "write", "Parquet", failure);
    return failure->status == GW_OK;
}

static bool check_memory(gw_output *output, bool has_memory)
{
    return check(output, has_memory ? CARQUET_OK : CARQUET_ERROR_OUT_OF_MEMORY) && has_memory;
}

static ssize_t take_bytes(void *ctx, const char *data, size_t size)
{
    gw_output *output = ctx;
    for (size_t done = 0, piece; done < size; done += piece) {
        piece = size - done < GW_OUTPUT_PIECE_SIZE ? size - done : GW_OUTPUT_PIECE_SIZE;
        gw_buffer_add(&output->text, data + done, piece);
        if (output->text.size >= GW_OUTPUT_PIECE_SIZE) gw_output_send(output);
    }
    return output->failure.status == GW_OK ? (ssize_t)size : 0;
}

/* A table as Arrow has it, and the roots that carquet gets, which borrow from those. */
typedef struct {
    struct ArrowArrayStream stream;
    struct ArrowSchema table_schema, schema, box_schema;
    struct ArrowArray table_array, array, box_array;
} loan;

static void end_loan(loan *l)
{
    if (l->table_array.release) l->table_array.release(&l->table_array);
    if (l->table_schema.release) l->table_schema.release(&l->table_schema);
    if (l->stream.release) l->stream.release(&l->stream);
}

static bool lend_schema(parquet *p, loan *l)
{
    if (gw_table_export(p->group, &l->stream, NULL) != GW_OK ||
        l->stream.get_schema(&l->stream, &l->table_schema) != 0)
        return false;
    l->schema = l->table_schema;
    l->schema.release = gw_return_schema;
    if (!p->primary) return true;
    const int64_t own = l->schema.n_children - GW_BOX_EDGES;
    l->box_schema = (struct ArrowSchema){.format = "+s",
                                         .name = p->covering,
                                         .flags = ARROW_FLAG_NULLABLE,
                                         .n_children = GW_BOX_EDGES,
                                         .children = l->schema.children + own,
                                         .release = gw_return_schema};
    for (int64_t i = 0; i <= own; i++)
        p->fields[i] = i < own ? l->schema.children[i] : &l->box_schema;
    l->schema.children = p->fields;
    l->schema.n_children = own + 1;
    return true;
}

static bool lend_array(parquet *p, loan *l)
{
    if (l->stream.get_next(&l->stream, &l->table_array) != 0) return false;
    l->array = l->table_array;
    l->array.release = gw_return_array;
    if (!p->primary) return true;
    const int64_t own = l->array.n_children - GW_BOX_EDGES;
    l->box_array = *l->array.children[own]; /* It is null where its edges are. */
    l->box_array.n_buffers = 1;
    l->box_array.n_children = GW_BOX_EDGES;
    l->box_array.children = l->array.children + own;
    l->box_array.release = gw_return_array;
    for (int64_t i = 0; i <= own; i++)
        p->arrays[i] = i < own ? l->array.children[i] : &l->box_array;
    l->array.children = p->arrays;
    l->array.n_children = own + 1;
    return true;
}

static bool is_attribute(const gw_output *output, size_t column)
{
    return gw_output_attribute_of(output, column) >= 0;
}

/* DuckDB and other SQL engines ignore case. Of two such names an attribute's stays, and of two
 * attributes' the first. `own` may be the place of a column that is to come. */
static bool is_taken(const gw_output *output, size_t own, const char *name, bool is_changed)
{
    const bool is_own_attribute = own < output->column_count && is_attribute(output, own);
    for (size_t i = 0; i < output->column_count; i++)
        if (i != own && strcasecmp(output->columns[i].name, name) == 0 &&
            (is_changed || !is_own_attribute || (i < own && is_attribute(output, i))))
            return true;
    return false;
}

/* NULL if `name` is, or if memory has run out. */
static const char *distinct_name(gw_output *output, size_t column, const char *name)
{
    for (bool is_changed = false; name && is_taken(output, column, name, is_changed);
         is_changed = true) {
        const size_t size = strlen(name) + 2;
        char *longer = gw_arena_alloc(output->arena, size);
        if (longer) snprintf(longer, size, "_%s", name);
        name = longer;
    }
    return name;
}

static bool add_covering(parquet *p)
{
    gw_output *output = p->output;
    const size_t count = output->column_count + GW_BOX_EDGES;
    gw_output_column *columns = gw_arena_alloc(output->arena, count * sizeof *columns);
    p->fields = (struct ArrowSchema **)gw_arena_alloc(output->arena, count * sizeof(void *));
    p->arrays = (struct ArrowArray **)gw_arena_alloc(output->arena, count * sizeof(void *));
    p->covering =
        distinct_name(output, output->column_count, gw_output_unused_name(output, "bbox"));
    if (!columns || !p->fields || !p->arrays || !p->covering) return false;
    memcpy(columns, output->columns, output->column_count * sizeof *columns);
    output->columns = columns;
    for (size_t i = 0; i < GW_BOX_EDGES; i++)
        columns[output->column_count++] = (gw_output_column){
            .name = gw_box_edge_names[i], .kind = GW_DOUBLE, .value = &p->edges[i]};
    return true;
}

static bool choose_columns(parquet *p)
{
    gw_output *output = p->output;
    gw_output_column *id = output->columns;
    if (id->value == &output->id && !(id->name = gw_output_unused_name(output, id->name)))
        return false;
    p->geometries = gw_arena_alloc(output->arena, output->column_count * sizeof *p->geometries);
    if (!p->geometries) return false;
    for (size_t i = 0; i < output->column_count; i++) {
        gw_output_column *column = &output->columns[i];
        if (!(column->name = distinct_name(output, i, column->name))) return false;
        if (column->kind != GW_GEOMETRY) continue;
        gw_geo_column *geo = &p->geometries[p->geometry_count++];
        *geo = (gw_geo_column){column->name, column->value, .bounds = GW_NO_BOUNDS};
        if (!p->primary || column->value - output->values == output->schema->geometry_index)
            p->primary = geo;
    }
    return !p->primary || add_covering(p);
}

static void open_writer(parquet *p)
{
    GW_SCOPED(end_loan) loan l = {0};
    if (check_memory(p->output, lend_schema(p, &l)))
        check(p->output, gw_parquet_open_writer(p->stream, &l.schema, &p->writer));
}

static void begin(gw_output *output)
{
    if (!output->column_count) {
        gw_error_set(&output->failure, GW_ERR_INVALID, "a Parquet file needs a column");
        return;
    }
    parquet *p = output->state = gw_arena_alloc(output->arena, sizeof *p);
    if (!check_memory(output, p)) return;
    p->output = output;
    p->row_arena = gw_arena_new();
    p->stream = fopencookie(output, "w", (cookie_io_functions_t){.write = take_bytes});
    if (!check_memory(output, p->row_arena && p->stream && choose_columns(p) &&
                                  (p->group = gw_table_like(output))))
        return;
    setvbuf(p->stream, NULL, _IONBF, 0);
    open_writer(p);
}

static void end_group(gw_output *output)
{
    parquet *p = output->state;
    if (!p->group || !p->group->rows || output->failure.status != GW_OK) return;
    GW_SCOPED(end_loan) loan l = {0};
    if (check_memory(output, gw_table_seal(p->group) && lend_schema(p, &l) && lend_array(p, &l)) &&
        check(output, carquet_writer_write_arrow(p->writer, &l.array, &l.schema, NULL)))
        check(output, carquet_writer_new_row_group(p->writer));
    gw_table_free(p->group);
    p->group = NULL;
}

static void take_geometries(parquet *p)
{
    gw_arena_reset(p->row_arena);
    for (gw_geo_column *geo = p->geometries; geo < p->geometries + p->geometry_count; geo++) {
        gw_box box = {0};
        const bool has_box = gw_geo_column_take(geo, p->row_arena, &box, &p->output->failure);
        const double edges[] = {box.west, box.south, box.east, box.north};
        for (size_t i = 0; geo == p->primary && i < GW_BOX_EDGES; i++) {
            p->edges[i].kind = has_box ? GW_DOUBLE : GW_NULL;
            p->edges[i].real = edges[i];
        }
    }
}

static bool is_open(gw_output *output)
{
    const parquet *p = output->state;
    if (!p->writer && output->failure.status == GW_OK)
        gw_error_set(&output->failure, GW_ERR_INVALID, "the Parquet file is finished");
    return output->failure.status == GW_OK;
}

static void add_row(gw_output *output)
{
    parquet *p = output->state;
    if (!is_open(output)) return;
    if (!p->group && !check_memory(output, (p->group = gw_table_like(output)))) return;
    take_geometries(p);
    gw_table_add_row(p->group, output);
    const gw_table *group = p->group;
    if (group->rows == GROUP_ROWS ||
        group->batch_bytes + group->rows * group->field_count * sizeof(int64_t) >= GROUP_BYTES)
        end_group(output);
}

gw_status gw_parquet_add_note(gw_output *output, const char *key, const char *value, gw_error *err)
{
    const parquet *p = output->state;
    if (is_open(output) && check_memory(output, value))
        check(output, carquet_writer_add_metadata(p->writer, key, value));
    return gw_error_copy(err, &output->failure);
}

static void end(gw_output *output)
{
    parquet *p = output->state;
    end_group(output);
    if (!is_open(output)) return;
    gw_buffer *json = &output->cells;
    if (p->primary && gw_geo_metadata(p->geometries, p->geometry_count, p->primary, p->covering,
                                      &output->crs, json, &output->failure) == GW_OK)
        gw_parquet_add_note(output, "geo", gw_buffer_string(json), NULL);
    if (output->basis && !gw_basis_is_whole(output->basis)) {
        gw_buffer_clear(json);
        gw_json_add_basis_object(json, output->basis);
        gw_parquet_add_note(output, GW_BASIS_KEY, gw_buffer_string(json), NULL);
    }
    if (output->failure.status != GW_OK) return;
    check(output, carquet_writer_close(p->writer));
    p->writer = NULL;
}

static void free_state(void *state)
{
    parquet *p = state;
    carquet_writer_abort(p->writer);
    if (p->stream) fclose(p->stream);
    gw_table_free(p->group);
    gw_arena_free(p->row_arena);
}

const gw_output_writer gw_parquet_output = {"parquet", begin, add_row, end_group, end, free_state};
