#include "store/lens.h"

#include "feature/label.h"
#include "store/label_note.h"

#include <math.h>
#include <stdlib.h>

static void forget_source(gw_lens *lens)
{
    gw_predicate_free(lens->predicate);
    free(lens->columns);
    free(lens->values);
    lens->source = NULL;
    lens->predicate = NULL;
    lens->columns = NULL;
    lens->values = NULL;
}

void gw_lens_free(gw_lens *lens)
{
    forget_source(lens);
    gw_filter_free(lens->filter);
    gw_buffer_free(&lens->packed);
}

static gw_status map_columns(gw_lens *lens, const gw_schema *source, const gw_schema *layer,
                             gw_error *err)
{
    if (strcmp(source->spec, layer->spec) == 0) return GW_OK;
    lens->columns = malloc(layer->attribute_count * sizeof *lens->columns);
    lens->values =
        malloc((source->attribute_count + layer->attribute_count) * sizeof *lens->values);
    if (!lens->columns || !lens->values) return gw_fail_memory(err);
    for (size_t i = 0; i < layer->attribute_count; i++)
        lens->columns[i] = gw_schema_index(source, layer->attributes[i].name);
    return GW_OK;
}

static gw_status focus_layer(gw_lens *lens, const gw_schema *source, const gw_schema **layer,
                             gw_error *err)
{
    *layer = gw_type_schema(lens->type);
    const char *filter = (*layer)->layer_filter;
    gw_status status = gw_catalog_project(lens->type->store->catalog, source, layer, err);
    if (status != GW_OK) return status;
    if (filter && !lens->filter) status = gw_filter_parse(filter, &lens->filter, err);
    if (status == GW_OK && filter)
        status = gw_predicate_compile(lens->filter, source, NULL, &lens->predicate, err);
    if (status != GW_OK) gw_error_prefix(err, "the filter of the layer %s", (*layer)->name);
    return status == GW_OK ? map_columns(lens, source, *layer, err) : status;
}

gw_status gw_lens_focus(gw_lens *lens, const gw_schema *source, gw_error *err)
{
    if (lens->source == source) return GW_OK;
    forget_source(lens);
    const gw_schema *schema = source;
    const gw_status status =
        lens->type->source == lens->type ? GW_OK : focus_layer(lens, source, &schema, err);
    if (status != GW_OK) return status;
    lens->source = source;
    lens->schema = schema;
    return GW_OK;
}

static bool allows(const gw_lens *lens, gw_text label)
{
    return label.size == 0 || gw_label_allows(label, lens->type->store->authorizations);
}

/* A feature on which the filter fails is not known to match it. */
static gw_status is_shown(gw_lens *lens, const gw_feature *feature, gw_text label, bool *shown,
                          gw_error *err)
{
    *shown = allows(lens, label);
    if (!*shown || !lens->predicate) return GW_OK;
    const gw_status status = gw_predicate_test(lens->predicate, feature, shown, err);
    *shown &= status == GW_OK;
    return status == GW_ERR_NOMEM ? status : GW_OK;
}

static gw_status add_columns(gw_lens *lens, const gw_feature *feature, gw_error *err)
{
    gw_value *chosen = lens->values + lens->source->attribute_count;
    gw_feature_get_all(feature, lens->values, lens->source->attribute_count);
    for (size_t i = 0; i < lens->schema->attribute_count; i++)
        chosen[i] = lens->values[lens->columns[i]];
    return gw_attributes_pack(lens->schema, chosen, lens->schema->attribute_count, &lens->packed,
                              err);
}

gw_status gw_lens_project(gw_lens *lens, gw_feature *feature, gw_error *err)
{
    gw_status status = GW_OK;
    if (lens->columns) {
        gw_buffer_clear(&lens->packed);
        status = add_columns(lens, feature, err);
        feature->packed = lens->packed.data;
    }
    feature->schema = lens->schema;
    return status;
}

static gw_status pass_change(gw_lens *lens, gw_update *change, gw_error *err)
{
    char id[GW_MAX_ID_SIZE + 1];
    *(char *)mempcpy(id, change->key.data, change->key.size) = 0;
    const gw_feature feature = {.schema = lens->source,
                                .id = id,
                                .packed = change->packed.data,
                                .time_ms = change->time_ms,
                                .log_time_ms = change->place.log_time_ms,
                                .distance_m = NAN};
    bool shown;
    gw_status status = is_shown(lens, &feature, change->label, &shown, err);
    if (!shown) {
        change->packed.size = 0;
        change->summary.has_bounds = false;
    } else if (lens->columns) {
        const size_t start = lens->packed.size;
        status = add_columns(lens, &feature, err);
        change->packed.size = lens->packed.size - start;
    }
    return status;
}

bool gw_updates_have_labels(const gw_update *updates, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (updates[i].kind == GW_UPDATE_CHANGE && updates[i].label.size > 0) return true;
    return false;
}

/* Another producer may have written them with no word to the catalog. */
static void note_labels(gw_lens *lens)
{
    if (!lens->has_met_labels && gw_type_label_note(lens->type) == GW_LABELS_NONE)
        gw_type_note_found(lens->type, GW_LABELS_SOME);
    lens->has_met_labels = true;
}

static gw_status sift_by_label(gw_lens *lens, gw_block *block, gw_error *err)
{
    note_labels(lens);
    gw_status status = gw_block_read(block, GW_COLUMN_HEAD, err);
    if (status != GW_OK) return status;
    const gw_column *heads = &block->columns[GW_COLUMN_HEAD];
    gw_buffer_clear(&lens->packed);
    uint8_t *shown = gw_buffer_reserve(&lens->packed, heads->item_count);
    if (!shown) return gw_fail_memory(err);
    for (size_t i = 0; status == GW_OK && i < heads->item_count; i++) {
        gw_text label;
        status = gw_decode_label(heads->items[i], &label, err);
        shown[i] = status == GW_OK && allows(lens, label);
    }
    for (size_t row = 0; status == GW_OK && row < block->rows; row++)
        block->chosen[row] &= shown[heads->codes[row] - 1];
    return status;
}

gw_status gw_lens_sift(gw_lens *lens, gw_cells *cells, bool has_labels, gw_error *err)
{
    gw_status status = has_labels ? sift_by_label(lens, cells->block, err) : GW_OK;
    if (status == GW_OK && lens->predicate)
        status = gw_predicate_sift(lens->predicate, cells, true, err);
    cells->indexes = lens->columns;
    return status;
}

gw_status gw_lens_pass(gw_lens *lens, const gw_update **updates, size_t count, gw_error *err)
{
    const bool is_labelled = gw_updates_have_labels(*updates, count);
    if (!lens->predicate && !lens->columns && !is_labelled) return GW_OK;
    if (is_labelled) note_labels(lens);
    gw_update *passed = memcpy(lens->passed, *updates, count * sizeof *passed);
    *updates = passed;
    gw_buffer_clear(&lens->packed);
    for (size_t i = 0; i < count; i++) {
        const gw_status status =
            passed[i].kind == GW_UPDATE_CHANGE ? pass_change(lens, &passed[i], err) : GW_OK;
        if (status != GW_OK) return status;
    }
    /* Only now has the buffer stopped moving. */
    for (size_t i = 0, at = 0; lens->columns && i < count; i++) {
        if (passed[i].kind != GW_UPDATE_CHANGE || gw_update_is_hidden(&passed[i])) continue;
        passed[i].packed.data = lens->packed.data + at;
        at += passed[i].packed.size;
    }
    return GW_OK;
}
