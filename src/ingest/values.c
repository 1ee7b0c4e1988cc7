/* Turning a cell into a value of its attribute. */
#include "ingest/job.h"

#include "base/arena.h"
#include "base/text.h"
#include "geo/transform.h"

#include <math.h>

static gw_status refuse(gw_text text, const gw_attribute *attribute, gw_error *err)
{
    return gw_fail(err, GW_ERR_INVALID, "'%.*s' does not fit the type %s unchanged",
                   GW_QUOTED(text), attribute->type_name);
}

static bool read_integer(bool commas, gw_text text, gw_kind kind, int64_t *integer)
{
    double real;
    const unsigned class = gw_number_read(text, &real);
    if (class == GW_IS_HUGE) return kind == GW_LONG && gw_cell_integer_parse(text, integer);
    const unsigned decimals = commas ? GW_IS_COMMA : GW_IS_WHOLE | GW_IS_REAL;
    if (class != GW_IS_INTEGER && (!(class & (GW_IS_LONG | decimals)) || real != trunc(real) ||
                                   fabs(real) > (kind == GW_LONG ? 0x1p53 : INT32_MAX)))
        return false;
    *integer = (int64_t)real;
    return true;
}

static bool read_real(bool commas, gw_text text, double *real)
{
    if (commas && memchr(text.data, '.', text.size)) return false;
    if (commas && gw_comma_parse(text, real)) return true;
    if (!gw_real_parse(text, real) && !gw_cell_real_parse(text, real)) return false;
    /* What is short, and starts with no sign or zero that could be lost, is safe. */
    const bool plain = text.size < 16 && text.data[0] != '+' &&
                       (text.data[0] != '0' || text.size == 1 || text.data[1] == '.');
    return plain || (gw_number_class(text) & ~GW_IS_HUGE) ||
           (text.size < 16 && memchr(text.data, '.', text.size));
}

static gw_status read_geometry(gw_job *job, const gw_cell *cell, gw_geometry *geometry,
                               gw_error *err)
{
    const gw_status status = gw_cell_geometry(cell, job->arena, geometry, err);
    return status != GW_OK ? status
                           : gw_transform_geometry(gw_input_crs(job, job->input), &job->crs,
                                                   geometry, job->arena, geometry, err);
}

/* The rest is read as results write it. */
static gw_status read_other(gw_job *job, gw_text text, const gw_attribute *attribute,
                            gw_value *value, gw_error *err)
{
    gw_attribute unnamed = *attribute;
    unnamed.name = NULL;
    return gw_value_parse(&unnamed, text, job->arena, value, err);
}

gw_status gw_read_value(gw_job *job, const gw_cell *cell, const gw_attribute *attribute,
                        gw_value *value, gw_error *err)
{
    gw_text text = cell->text;
    const gw_kind kind = value->kind = attribute->kind;
    if ((cell->kind == GW_CELL_NESTED || cell->kind == GW_CELL_GEOMETRY) && kind != GW_GEOMETRY) {
        gw_buffer_clear(&job->text);
        gw_json_add(&job->text, cell->json);
        text = (gw_text){gw_arena_copy(job->arena, job->text.data, job->text.size), job->text.size};
        if (!text.data || job->text.failed) return gw_fail_memory(err);
    }
    const bool commas = gw_has_decimal_commas(job, &job->survey.columns[cell->column]);
    gw_status status = GW_OK;
    switch (kind) {
    case GW_STRING: value->text = text; return GW_OK;
    case GW_INTEGER:
    case GW_LONG:
        if (read_integer(commas, text, kind, &value->integer)) return GW_OK;
        status = refuse(text, attribute, err);
        break;
    case GW_FLOAT:
    case GW_DOUBLE:
        if (read_real(commas, text, &value->real)) return GW_OK;
        /* NaN and the infinities. */
        if (text.size > 1 && gw_is_letter(text.data[1]) && gw_is_letter(text.data[text.size - 1]) &&
            read_other(job, text, attribute, value, NULL) == GW_OK)
            return GW_OK;
        status = refuse(text, attribute, err);
        break;
    case GW_DATE:
    case GW_TIMESTAMP: status = gw_read_time(job, cell, NULL, &value->time_ms, err); break;
    case GW_GEOMETRY: status = read_geometry(job, cell, &value->geometry, err); break;
    default: status = read_other(job, text, attribute, value, err);
    }
    const bool is_missing = (text.size == 0 && cell->kind == GW_CELL_STRING) ||
                            (status == GW_ERR_INVALID && gw_cell_says_missing(text));
    if (status == GW_OK || !is_missing) return status;
    value->kind = GW_NULL;
    return GW_OK;
}
