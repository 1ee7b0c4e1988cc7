#include "parquet/sieve.h"

#include "arrow/column.h"
#include "base/arena.h"
#include "feature/convert.h"
#include "feature/feature.h"
#include "feature/packed.h"
#include "parquet/geo_column.h"
#include "parquet/output.h"
#include "parquet/writer.h"

enum { ID, TIME, LOG_TIME, KEYS };

typedef struct {
    const gw_sieve *sieve;
    FILE *file;
    carquet_reader_t *reader;
    struct ArrowSchema schema;
    struct ArrowArray group;
    int32_t keys[KEYS]; /* Their fields. */
    carquet_writer_t *writer;
} sifting;

static void drop_group(sifting *s)
{
    if (s->group.release) s->group.release(&s->group);
}

static void end_sifting(sifting *s)
{
    carquet_writer_abort(s->writer);
    drop_group(s);
    if (s->schema.release) s->schema.release(&s->schema);
    if (s->reader) carquet_reader_close(s->reader);
    if (s->file) fclose(s->file);
}

static gw_status check_read(const sifting *s, carquet_status_t status, gw_error *err)
{
    return gw_parquet_check(status, "read", s->sieve->path, err);
}

static gw_status check_write(const sifting *s, carquet_status_t status, gw_error *err)
{
    return gw_parquet_check(status, "write a copy of", s->sieve->path, err);
}

static bool has_format(const sifting *s, int32_t field, const char *start)
{
    return field >= 0 && field < s->schema.n_children && !s->schema.children[field]->dictionary &&
           strncmp(s->schema.children[field]->format, start, strlen(start)) == 0;
}

/* Their names depend on the attributes of the time, but their places do not. */
static gw_status open_file(sifting *s, gw_error *err)
{
    const char *path = s->sieve->path;
    if (!(s->file = fopen(path, "re"))) return gw_fail_errno(err, "read", path);
    carquet_error_t error = CARQUET_ERROR_INIT;
    if (!(s->reader = carquet_reader_open_file(s->file, NULL, &error)))
        return check_read(s, error.code ? error.code : CARQUET_ERROR_OUT_OF_MEMORY, err);
    const gw_status status = check_read(
        s, carquet_arrow_export_schema(carquet_reader_schema(s->reader), &s->schema, NULL), err);
    if (status != GW_OK) return status;
    const int32_t last = (int32_t)s->schema.n_children - 1;
    s->keys[LOG_TIME] = last - has_format(s, last, "+s");
    s->keys[TIME] = s->keys[LOG_TIME] - 1;
    if (has_format(s, s->keys[ID], "u") && has_format(s, s->keys[TIME], "tsm") &&
        has_format(s, s->keys[LOG_TIME], "tsm"))
        return GW_OK;
    return gw_fail(err, GW_ERR_INVALID, "%s lacks the columns of an export: move it away", path);
}

static int64_t time_at(const struct ArrowArray *times, int64_t row)
{
    return ((const int64_t *)times->buffers[1])[times->offset + row];
}

static bool drops(const sifting *s, const int32_t keys[KEYS], int64_t row)
{
    struct ArrowArray *const *columns = s->group.children;
    const struct ArrowArray *ids = columns[keys[ID]];
    const int32_t *start = (const int32_t *)ids->buffers[1] + ids->offset + row;
    const gw_text id = {(const char *)ids->buffers[2] + start[0], (size_t)(start[1] - start[0])};
    return s->sieve->drops(id, time_at(columns[keys[TIME]], row),
                           time_at(columns[keys[LOG_TIME]], row), s->sieve->ctx);
}

gw_status gw_sieve_count(const gw_sieve *sieve, uint64_t *count, gw_error *err)
{
    GW_SCOPED(end_sifting) sifting s = {.sieve = sieve};
    gw_status status = open_file(&s, err);
    *count = 0;
    for (int32_t i = 0; status == GW_OK && i < carquet_reader_num_row_groups(s.reader); i++) {
        status = check_read(
            &s, carquet_reader_read_arrow_fields(s.reader, i, s.keys, KEYS, NULL, &s.group, NULL),
            err);
        for (int64_t row = 0; status == GW_OK && row < s.group.length; row++)
            *count += drops(&s, (const int32_t[]){ID, TIME, LOG_TIME}, row);
        drop_group(&s);
    }
    return status;
}

static carquet_status_t write_group(const sifting *s)
{
    carquet_status_t status = CARQUET_OK;
    bool has_rows = false;
    for (int64_t first = 0, end = 0; status == CARQUET_OK && end < s->group.length; first = ++end) {
        while (end < s->group.length && !drops(s, s->keys, end))
            end++;
        if (end == first) continue;
        struct ArrowSchema schema = s->schema;
        struct ArrowArray slice = s->group;
        schema.release = gw_return_schema;
        slice.release = gw_return_array;
        slice.offset += first;
        slice.length = end - first;
        status = carquet_writer_write_arrow(s->writer, &slice, &schema, NULL);
        has_rows = true;
    }
    return status == CARQUET_OK && has_rows ? carquet_writer_new_row_group(s->writer) : status;
}

static carquet_status_t copy_notes(const sifting *s, const char *new_key, const char *new_value)
{
    GW_SCOPED(gw_buffer_free) gw_buffer geo = {0};
    carquet_status_t status = CARQUET_OK;
    for (int32_t i = 0; status == CARQUET_OK && i < carquet_reader_num_metadata(s->reader); i++) {
        const char *key, *value;
        status = carquet_reader_get_metadata(s->reader, i, &key, &value);
        /* PyArrow adds that one, with a copy of all the others. */
        if (status != CARQUET_OK || !value || strcmp(key, "ARROW:schema") == 0) continue;
        if (strcmp(key, new_key) == 0) value = new_value;
        if (strcmp(key, "geo") == 0) value = gw_geo_metadata_without_bounds(value, &geo);
        status = value ? carquet_writer_add_metadata(s->writer, key, value)
                       : CARQUET_ERROR_OUT_OF_MEMORY;
    }
    return status;
}

gw_status gw_sieve_copy(const gw_sieve *sieve, const char *key, const char *value, FILE *file,
                        gw_error *err)
{
    GW_SCOPED(end_sifting) sifting s = {.sieve = sieve};
    gw_status status = open_file(&s, err);
    if (status == GW_OK)
        status = check_write(&s, gw_parquet_open_writer(file, &s.schema, &s.writer), err);
    for (int32_t i = 0; status == GW_OK && i < carquet_reader_num_row_groups(s.reader); i++) {
        status = check_read(&s, carquet_reader_read_arrow(s.reader, i, NULL, &s.group, NULL), err);
        if (status == GW_OK) status = check_write(&s, write_group(&s), err);
        drop_group(&s);
    }
    if (status == GW_OK) status = check_write(&s, copy_notes(&s, key, value), err);
    if (status != GW_OK) return status;
    status = check_write(&s, carquet_writer_close(s.writer), err);
    s.writer = NULL;
    return status;
}

typedef struct {
    sifting from;
    gw_output *output;
    gw_arrow_column *columns; /* The id and the attributes. */
    gw_value *values;
    gw_arena *row_arena;
    gw_buffer packed;
} converting;

static void end_converting(converting *c)
{
    end_sifting(&c->from);
    gw_arena_free(c->row_arena);
    gw_buffer_free(&c->packed);
}

/* A column may have got `_` before its attribute's name. */
static bool is_column_of(const char *column, const gw_attribute *attribute)
{
    return strcmp(column + strspn(column, "_"), attribute->name + strspn(attribute->name, "_")) ==
           0;
}

static gw_status open_columns(converting *c, gw_error *err)
{
    const gw_schema *schema = c->output->schema;
    gw_arena *arena = c->output->arena;
    const size_t count = (size_t)c->from.keys[TIME];
    c->columns = gw_arena_alloc(arena, count * sizeof *c->columns);
    c->values = gw_arena_alloc(arena, (1 + schema->attribute_count) * sizeof *c->values);
    if (!c->columns || !c->values || !(c->row_arena = gw_arena_new())) return gw_fail_memory(err);
    gw_status status = GW_OK;
    for (size_t i = 0; status == GW_OK && i < count; i++) {
        const struct ArrowSchema *field = c->from.schema.children[i];
        if (i &&
            (i > schema->attribute_count || !is_column_of(field->name, &schema->attributes[i - 1])))
            return gw_fail(err, GW_ERR_INVALID, "%s lacks its column %s", schema->name,
                           field->name);
        status = gw_arrow_column_open(field, arena, &c->columns[i], err);
    }
    return status;
}

static gw_status convert_row(converting *c, int64_t row, gw_error *err)
{
    const gw_schema *schema = c->output->schema;
    const int32_t *keys = c->from.keys;
    struct ArrowArray *const *arrays = c->from.group.children;
    gw_arena_reset(c->row_arena);
    gw_buffer_clear(&c->packed);
    gw_status status = GW_OK;
    for (int32_t i = 0; status == GW_OK && i < keys[TIME]; i++) {
        gw_value read;
        status = gw_arrow_column_read(&c->columns[i], arrays[i], row, c->row_arena, &read, err);
        if (status == GW_OK && i == ID)
            c->values[ID] = read;
        else if (status == GW_OK)
            status = gw_value_convert(&read, &schema->attributes[i - 1], c->row_arena,
                                      &c->values[i], err);
    }
    if (status == GW_OK)
        status =
            gw_attributes_pack(schema, c->values + 1, schema->attribute_count, &c->packed, err);
    if (status != GW_OK) return status;
    if (c->values[ID].kind != GW_STRING) return gw_fail(err, GW_ERR_INVALID, "a row has no id");
    const char *id = gw_arena_copy(c->row_arena, c->values[ID].text.data, c->values[ID].text.size);
    if (!id) return gw_fail_memory(err);
    const gw_feature feature =
        gw_feature_of(schema, id, c->packed.data, time_at(arrays[keys[TIME]], row),
                      time_at(arrays[keys[LOG_TIME]], row));
    return gw_output_add(c->output, &feature, err);
}

gw_status gw_sieve_convert(const char *path, gw_output *output, gw_error *err)
{
    const gw_sieve sieve = {.path = path};
    GW_SCOPED(end_converting) converting c = {.from.sieve = &sieve, .output = output};
    sifting *s = &c.from;
    gw_status status = open_file(s, err);
    if (status != GW_OK) return status;
    status = open_columns(&c, err);
    for (int32_t i = 0; status == GW_OK && i < carquet_reader_num_row_groups(s->reader); i++) {
        status = check_read(s, carquet_reader_read_arrow(s->reader, i, NULL, &s->group, NULL), err);
        for (int64_t row = 0; status == GW_OK && row < s->group.length; row++)
            status = convert_row(&c, row, err);
        if (status == GW_OK) status = gw_output_flush(output, err);
        drop_group(s);
    }
    if (status == GW_ERR_INVALID)
        gw_error_prefix(err, "%s cannot get the type's columns, so move it away", path);
    const char *basis = carquet_reader_find_metadata(s->reader, GW_BASIS_KEY);
    return status == GW_OK && basis ? gw_parquet_add_note(output, GW_BASIS_KEY, basis, err)
                                    : status;
}
