/* The versions come in order of time. Each batch of them is cut by place into row groups, and a
 * group keeps the order of time. So a file of any size prunes by both, in bounded memory. */
#include "export/part.h"

#include "base/sort.h"
#include "geo/geometry.h"
#include "geo/rtree.h"
#include "parquet/output.h"
#include "parquet/sieve.h"
#include "store/versions.h"

#include <stdlib.h>
#include <unistd.h>

enum { GROUP_ROWS = 1 << 15, BATCH_ROWS = 32 * GROUP_ROWS, BATCH_BYTES = 64 << 20 };

/* In a batch, its id with a NUL and its packed attributes follow it. */
typedef struct {
    const gw_schema *schema;
    int64_t time_ms, log_time_ms;
} row_head;

typedef struct {
    gw_part_job *job;
    gw_output *output;
    gw_stamp stamp;
    gw_buffer batch;
    gw_rtree_order *order; /* Its handles are places in `batch`. NULL while that is empty. */
    size_t batch_rows;
    gw_error failure;
} part;

static gw_status write_row(part *p, uint32_t place, gw_error *err)
{
    row_head head;
    memcpy(&head, p->batch.data + place, sizeof head);
    const char *id = (const char *)p->batch.data + place + sizeof head;
    const gw_feature feature = gw_feature_of(head.schema, id, (const uint8_t *)id + strlen(id) + 1,
                                             head.time_ms, head.log_time_ms);
    return gw_output_add(p->output, &feature, err);
}

static gw_status write_batch(part *p, gw_error *err)
{
    enum { AHEAD = 8 };
    if (!p->order) return GW_OK;
    const uint32_t *handles = gw_rtree_order_finish(p->order, GROUP_ROWS);
    uint64_t *places = malloc(GROUP_ROWS * sizeof *places);
    gw_status status = places ? GW_OK : gw_fail_memory(err);
    for (size_t first = 0; status == GW_OK && first < p->batch_rows; first += GROUP_ROWS) {
        const size_t left = p->batch_rows - first, count = left < GROUP_ROWS ? left : GROUP_ROWS;
        for (size_t i = 0; i < count; i++)
            places[i] = handles[first + i];
        if (!gw_sort_numbers(places, count, 0)) status = gw_fail_memory(err);
        for (size_t i = 0; status == GW_OK && i < count; i++) {
            if (i + AHEAD < count) {
                __builtin_prefetch(p->batch.data + places[i + AHEAD]);
                __builtin_prefetch(p->batch.data + places[i + AHEAD] + 2 * sizeof(row_head));
            }
            status = write_row(p, (uint32_t)places[i], err);
        }
        if (status == GW_OK) status = gw_output_flush(p->output, err);
    }
    free(places);
    gw_rtree_order_free(p->order);
    p->order = NULL;
    p->batch.size = p->batch_rows = 0;
    return status;
}

static gw_status add_to_batch(part *p, const gw_held *held, gw_error *err)
{
    const gw_feature *feature = &held->feature;
    if (!p->order && !(p->order = gw_rtree_order_new(BATCH_ROWS))) return gw_fail_memory(err);
    const gw_value value = gw_feature_geometry(feature);
    gw_box box;
    if (value.kind == GW_NULL || !gw_geometry_bounds(&value.geometry, &box)) box = (gw_box){0};
    gw_rtree_order_add(p->order, &box, (uint32_t)p->batch.size);
    const row_head head = {feature->schema, feature->time_ms, feature->log_time_ms};
    gw_buffer_add(&p->batch, &head, sizeof head);
    gw_buffer_add(&p->batch, feature->id, strlen(feature->id) + 1);
    gw_buffer_add(&p->batch, feature->packed, held->packed_size);
    if (p->batch.failed) return gw_fail_memory(err);
    const bool is_full = ++p->batch_rows == BATCH_ROWS || p->batch.size >= BATCH_BYTES;
    return is_full ? write_batch(p, err) : GW_OK;
}

static bool take_version(const gw_feature *feature, void *ctx)
{
    part *p = ctx;
    const gw_held *held = (const gw_held *)feature;
    if (!gw_stamp_precedes(p->job->after, held->place)) return true;
    p->failure.status = !gw_stamp_add(&p->stamp, held->place) ? gw_fail_memory(&p->failure)
                        : p->job->schema->geometry_index < 0
                            ? gw_output_add(p->output, feature, &p->failure)
                            : add_to_batch(p, held, &p->failure);
    return p->failure.status == GW_OK;
}

static gw_status finish(gw_output *output, const gw_stamp *stamp, const gw_provenance *origin,
                        gw_error *err)
{
    GW_SCOPED(gw_buffer_free) gw_buffer json = {0};
    gw_stamp_write(stamp, origin, &json);
    const gw_status status =
        gw_parquet_add_note(output, GW_STAMP_KEY, gw_buffer_string(&json), err);
    return status == GW_OK ? gw_output_finish(output, err) : status;
}

static gw_status write_versions(part *p, gw_error *err)
{
    gw_part_job *job = p->job;
    const gw_history_query query = {&job->from_ms, &job->to_ms, .basis = &job->basis,
                                    .corrected = true};
    gw_status status = gw_type_list_held(job->type, &query, take_version, p, err);
    if (status == GW_OK) status = gw_error_copy(err, &p->failure);
    if (status == GW_OK) status = write_batch(p, err);
    if (status != GW_OK) return status;
    job->rows = p->stamp.digest.rows;
    return finish(p->output, &p->stamp, &job->origin, err);
}

static gw_status write_piece(gw_text piece, void *ctx, gw_error *err)
{
    const gw_named_file *to = ctx;
    return gw_file_sink(piece, to->file, NULL) == GW_OK ? GW_OK
                                                        : gw_fail_errno(err, "write", to->path);
}

static gw_status open_output(gw_named_file *to, const gw_schema *schema, const gw_basis *basis,
                             gw_output **output, gw_error *err)
{
    const gw_output_options options = {GW_OUTPUT_PARQUET, .with_time = true, .sink = write_piece,
                                       .sink_ctx = to,    .basis = basis,    .with_log_time = true};
    return gw_output_open(schema, &options, output, err);
}

static gw_status fill_part(gw_named_file *to, void *ctx, gw_error *err)
{
    gw_part_job *job = ctx;
    part p = {.job = job};
    gw_status status = open_output(to, job->schema, &job->basis, &p.output, err);
    if (status == GW_OK) status = write_versions(&p, err);
    gw_output_free(p.output);
    gw_rtree_order_free(p.order);
    gw_buffer_free(&p.batch);
    gw_stamp_free(&p.stamp);
    return status;
}

gw_status gw_draft_write(const char *path, gw_status (*fill)(gw_named_file *, void *, gw_error *),
                         void *ctx, gw_error *err)
{
    gw_named_file to = {path, fopen(path, "wxe")};
    if (!to.file) return gw_fail_errno(err, "write", path);
    gw_status status = fill(&to, ctx, err);
    if (status == GW_OK && (fflush(to.file) != 0 || ferror(to.file) || fsync(fileno(to.file)) != 0))
        status = gw_fail_errno(err, "write", path);
    fclose(to.file);
    return status;
}

gw_status gw_part_write(gw_part_job *job, const char *path, gw_error *err)
{
    return gw_draft_write(path, fill_part, job, err);
}

typedef struct {
    const char *path;
    const gw_schema *schema;
    const gw_provenance *origin;
    gw_stamp stamp;
} conversion;

static gw_status fill_converted(gw_named_file *to, void *ctx, gw_error *err)
{
    const conversion *c = ctx;
    gw_output *output = NULL;
    gw_status status = open_output(to, c->schema, NULL, &output, err);
    if (status == GW_OK) status = gw_sieve_convert(c->path, output, err);
    if (status == GW_OK) status = finish(output, &c->stamp, c->origin, err);
    gw_output_free(output);
    return status;
}

gw_status gw_part_convert(const char *path, const gw_schema *schema, const gw_provenance *origin,
                          const char *draft, uint64_t *converted, gw_error *err)
{
    conversion c = {path, schema, .origin = origin};
    gw_status status = gw_stamp_add_file(&c.stamp, origin, path, err);
    if (status == GW_OK && c.stamp.has_other_columns) {
        status = gw_draft_write(draft, fill_converted, &c, err);
        if (status == GW_OK) status = gw_draft_publish(draft, path, err);
        unlink(draft);
        *converted += status == GW_OK;
    }
    gw_stamp_free(&c.stamp);
    return status;
}

gw_status gw_draft_publish(const char *draft, const char *path, gw_error *err)
{
    return rename(draft, path) == 0 ? gw_sync_entry(path, err) : gw_fail_errno(err, "write", path);
}
