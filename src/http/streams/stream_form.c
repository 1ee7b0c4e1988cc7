#include "format/output.h"
#include "http/streams/stream_parts.h"

#include <stdlib.h>

static gw_status take_piece(gw_text piece, void *ctx, gw_error *err)
{
    gw_buffer *target = ((gw_stream_form *)ctx)->target;
    gw_buffer_add(target, piece.data, piece.size);
    return gw_buffer_status(target, err);
}

static gw_status open_output(gw_stream_form *form, gw_error *err)
{
    const gw_output_options options = {.format = GW_OUTPUT_GEOJSONL,
                                       .columns = form->columns,
                                       .crs = form->crs,
                                       .sink = take_piece,
                                       .sink_ctx = form};
    const gw_status status = gw_output_open(form->schema, &options, &form->output, err);
    return status == GW_OK ? gw_output_orient(form->output, form->is_north_first, err) : status;
}

gw_status gw_form_new(const gw_schema *schema, const gw_stream_order *order, gw_stream_form **form,
                      gw_error *err)
{
    gw_stream_form *made = calloc(1, sizeof *made);
    if (!made) return gw_fail_memory(err);
    made->schema = schema;
    made->is_north_first = order->is_north_first;
    const bool copied = (!order->columns || (made->columns = strdup(order->columns))) &&
                        (!order->crs || (made->crs = strdup(order->crs)));
    const gw_status status = copied ? open_output(made, err) : gw_fail_memory(err);
    if (status == GW_OK)
        *form = made;
    else
        gw_form_free(made);
    return status;
}

static bool is_same(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

bool gw_form_suits(const gw_stream_form *form, const gw_schema *schema,
                   const gw_stream_order *order)
{
    return form->schema == schema && form->is_north_first == order->is_north_first &&
           is_same(form->columns, order->columns) && is_same(form->crs, order->crs);
}

gw_status gw_form_add(gw_stream_form *form, const char *event, const gw_feature *feature,
                      gw_buffer *out, gw_error *err)
{
    const size_t start = out->size;
    form->target = out;
    gw_buffer_add_string(out, "event: ");
    gw_buffer_add_string(out, event);
    gw_buffer_add_string(out, "\ndata: ");
    gw_status status = form->output ? GW_OK : open_output(form, err);
    if (status == GW_OK) status = gw_output_add(form->output, feature, err);
    if (status == GW_OK) status = gw_output_flush(form->output, err);
    gw_buffer_add_char(out, '\n');
    if (status == GW_OK) return gw_buffer_status(out, err);
    /* An output that has failed stays so, and other channels need this one. */
    gw_output_free(form->output);
    form->output = NULL;
    out->size = start;
    return status;
}

void gw_form_free(gw_stream_form *form)
{
    if (!form) return;
    gw_output_free(form->output);
    free(form->columns);
    free(form->crs);
    free(form);
}
